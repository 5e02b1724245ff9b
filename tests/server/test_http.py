"""Keys, limits, hang-ups, draining, and the server's own routes."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from helpers import FALSE, TRUE, cli, living, wait_until
from prometheus_client.parser import text_string_to_metric_families
from serving import SPIN, is_valid, kimina_client, pending, serving

from proofgauge.lean.toolchain.workspace import TOOLCHAIN_SCHEME

KEY = "a-key-for-these-tests"
TASKS = [{"id": "true", "statement": TRUE}, {"id": 2, "statement": FALSE, "extra": 1}]


@pytest.fixture(scope="module")
def small():
    limits = ("--jobs", 1, "--max-body-mb", 1, "--max-batch", 4, "--max-queue", 6)
    with serving(*limits, env={"PROOFGAUGE_API_KEY": KEY}) as server:
        server.http.headers["Authorization"] = f"Bearer {KEY}"
        yield server
    assert KEY not in "".join(server.log)


def snippets(*codes, **settings):
    return {"snippets": [{"id": str(n), "code": c} for n, c in enumerate(codes)], **settings}


def test_own_route_gives_full_verdicts_in_order(lean_server):
    texts = [
        ("true", "omega"),
        (2, "by sorry"),
        ("true", "rfl"),
        ("2", f"axiom a : False\n{FALSE} := a.elim"),
    ]
    answers = [{"task_id": name, "text": text} for name, text in texts]
    reply = lean_server.http.post(
        "/v1/check", json={"tasks": TASKS, "answers": answers, "timeout": 9}
    ).json()
    assert [(v["accepted"], v["reason"], v["guarantee"]) for v in reply["verdicts"]] == [
        (True, None, "replay"),
        (False, "hole", "replay"),
        (False, "error", "replay"),
        (False, "axiom", "replay"),
    ]
    assert reply["settings"]["timeout"] == 9


@pytest.mark.parametrize("name", ["Init/Core.lean", "Init/Absent.lean"])
def test_wrong_source_is_named_without_the_servers_folder(lean_server, toolchain, name):
    source = {"path": TOOLCHAIN_SCHEME + name, "offset": 0, "sha256": "0" * 64}
    tasks = [{"id": "t", "statement": TRUE, "source": source}]
    answers = [{"task_id": "t", "text": "omega"}]
    said = lean_server.http.post("/v1/check", json={"tasks": tasks, "answers": answers}).text
    assert f"{source['path']}: " in said
    assert str(toolchain.prefix) not in said


def test_key_is_needed_for_all_but_health_and_the_docs(small):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é".encode()}):
        with httpx.Client(base_url=small.url, headers=headers, trust_env=False) as stranger:
            for path in ("/api/check", "/verify", "/v1/check", "/v1/outline"):
                assert stranger.post(path, json={}).status_code == 401
            paths = ("/metrics", "/v1/info", "/health", "/docs")
            assert [stranger.get(path).status_code for path in paths] == [401, 401, 200, 200]
    kimina_client().KiminaClient(small.url, api_key=KEY).test()


def test_key_reaches_no_snippet(small):
    result = small.result('#eval IO.getEnv "PROOFGAUGE_API_KEY"')
    assert result["response"]["messages"][0]["data"] == "none"


def test_another_address_needs_a_key():
    assert "needs a key" in cli("serve", "--host", "0.0.0.0", "--port", 0, status=2).stderr


def test_port_in_use_is_told(small):
    assert "cannot listen" in cli("serve", "--port", httpx.URL(small.url).port, status=2).stderr


def test_web_page_cannot_post_to_a_server_with_no_key(lean_server):
    headers = {"Origin": "https://example.org"}
    assert (
        lean_server.http.post("/api/check", json=snippets(""), headers=headers).status_code == 403
    )


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/api/check", b"", "not JSON"),
        ("/api/check", b"\xff\xfe{", "not JSON"),
        ("/api/check", b'{"x":' + b"[" * 100_000, "nested"),
        ("/api/check", {"snippets": []}, "snippets"),
        ("/api/check", {"snippets": [{"id": "a", "code": ""}] * 2}, "unique"),
        ("/api/check", {"snippets": [{"id": "a", "code": 1}]}, "snippets[0].code"),
        ("/api/check", snippets("", timeout=-1), "timeout"),
        ("/api/check", snippets("", infotree="all"), "infotree"),
        ("/verify", {"codes": [{"custom_id": "a"}]}, "neither"),
        ("/v1/check", {"answers": [{"task_id": "x", "text": ""}]}, "answers[0]"),
        ("/v1/check", {"tasks": [{"id": "x"}], "answers": []}, "tasks[0]"),
        ("/v1/check", {"tasks": TASKS, "answers": [], "timeout": 1e6}, "limit of 600"),
        (
            "/v1/check",
            {
                "tasks": [{**TASKS[0], "source": {"path": "lean:../x", "sha256": "", "offset": 0}}],
                "answers": [{"task_id": "true", "text": ""}],
            },
            "outside",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_request_is_told_its_fault(small, path, body, words):
    reply = small.http.post(path, content=body if isinstance(body, bytes) else json.dumps(body))
    assert reply.status_code == 422
    assert words in reply.json()["detail"]


def test_bom_unknown_fields_and_half_a_surrogate_pair_are_taken(small):
    body = "\ufeff" + json.dumps(snippets("\ufeff#check Nat\r\n-- \ud83d", gc=True))
    assert is_valid(small.http.post("/api/check", content=body.encode()).json()["results"][0])


def test_too_much_at_once_gets_413(small):
    assert small.http.post("/api/check", json=snippets(*"abcde")).status_code == 413
    assert small.http.post("/api/check", json=snippets("-" * (1 << 20))).status_code == 413
    assert small.http.post("/api/check", content=iter([b" " * 600_000] * 2)).status_code == 413


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/check", snippets(*(SPIN + " " * n for n in range(4)), timeout=600)),
        ("/verify", {"codes": [{"custom_id": n, "proof": SPIN} for n in range(4)]}),
        (
            "/v1/check",
            {"tasks": TASKS, "answers": [{"task_id": "true", "text": SPIN}] * 4, "timeout": 600},
        ),
        (
            "/v1/check",
            {
                "tasks": [{**TASKS[0], "header": SPIN + "-- \n" * 1000}],
                "answers": [{"task_id": "true", "text": ""}] * 4,
            },
        ),
    ],
    ids=["check", "verify", "answer", "header"],
)
def test_full_queue_gets_429_until_its_client_hangs_up(small, path, body):
    with pending(small, path, body):
        wait_until(lambda: small.metric("proofgauge_queued") == 4)
        refused = small.http.post("/api/check", json=snippets(*"abc"))
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    wait_until(lambda: small.metric("proofgauge_queued") == 0)
    # The only worker slot would be taken for minutes if the work had gone on.
    assert is_valid(small.result("#check Nat"))


def test_time_limit_of_the_server_caps_all_others():
    with serving("--max-timeout", 0.5) as server:
        assert server.result(SPIN, timeout=600)["error"].endswith("timed out in 0.5 seconds")
        assert server.http.get("/v1/info").json()["settings"]["timeout"] == 0.5


def test_large_batch_does_not_starve_a_small_one():
    with serving("--jobs", 1) as server:
        many = snippets(*(f"#eval IO.sleep 200 -- {n}" for n in range(1000)))
        with pending(server, "/api/check", many):
            wait_until(lambda: server.metric("proofgauge_queued"))
            assert is_valid(server.result("#check Nat"))
            assert server.metric("proofgauge_queued") == 1000


@pytest.mark.parametrize(("signals", "status"), [(1, 200), (2, 503)])
def test_sigterm_drains_and_a_second_one_gives_up(signals, status):
    with serving("--jobs", 1) as server, ThreadPoolExecutor() as threads:
        body = snippets(
            *(f"#eval IO.sleep {700 * signals**6} -- {n}" for n in range(3)), timeout=99
        )
        reply = threads.submit(server.http.post, "/api/check", json=body)
        wait_until(lambda: server.metric("proofgauge_cached_imports"))
        workers = server.workers()
        for _ in range(signals):
            server.process.send_signal(signal.SIGTERM)
            wait_until(lambda: "Finishing" in "".join(server.log))
        assert reply.result().status_code == status
        assert status != 200 or all(map(is_valid, reply.result().json()["results"]))
        assert server.process.wait(30) == 0
        assert not living(workers)


def test_every_example_of_the_openapi_description_runs(lean_server):
    description = lean_server.http.get("/openapi.json").json()
    assert {"/api/check", "/verify", "/health", "/v1/check", "/metrics"} <= set(
        description["paths"]
    )
    page = lean_server.http.get("/docs").text
    for path, methods in description["paths"].items():
        ((method, operation),) = methods.items()
        body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
        reply = lean_server.http.request(method, path, json=body.get("example"))
        assert reply.status_code == 200, path
        assert path in page
        if schema := operation["responses"]["200"]["content"].get("application/json"):
            fields = description["components"]["schemas"][
                schema["schema"]["$ref"].rpartition("/")[2]
            ]
            assert set(fields["required"]) <= set(reply.json()) <= set(fields["properties"])


def test_metrics_count_checks_by_outcome(small):
    def counts():
        families = text_string_to_metric_families(small.http.get("/metrics").text)
        samples = [s for f in families for s in f.samples if s.name == "proofgauge_checks_total"]
        return {sample.labels["outcome"]: sample.value for sample in samples}

    before = counts()
    small.results("example : False := sorry", "example : False := rfl", "example : 1 = 2 := rfl")
    after = counts()
    assert [after[key] - before.get(key, 0) for key in ("sorry", "error")] == [1, 2]


def query(server, task, **asked):
    reply = server.http.post("/v1/query", json={"task": task, "query": asked})
    assert reply.status_code == 200, reply.text
    return reply.json()


@pytest.mark.parametrize("text", [None, ""])
def test_path_of_an_edits_new_file_cannot_leave_the_project(small, tmp_path, text):
    (outside := tmp_path / "outside.lean").write_text("private line\n")
    for path in (str(outside), "../" * 9 + str(outside)[1:], "x" * 5000):
        edit = {"id": "e", "instruction": "Write it.", "files": {path: text}}
        told = query(small, edit, type="UseTool", changed={}, tool="search", text="line")
        assert "not within the project" in told["fault"]
        answers = [{"task_id": "e", "text": "```diff\n-private line\n+other\n```"}]
        reply = small.http.post("/v1/check", json={"tasks": [edit], "answers": answers})
        assert reply.json()["verdicts"][0]["reason"] == "broken_task"


def test_query_may_be_about_a_deep_state(small):
    route = [[f"have h{n} : True := trivial", 0] for n in range(260)]
    told = query(small, TASKS[0], type="Apply", route=route, steps=["omega"], seconds=60)
    assert told["reply"][0]["goals"] == []


def test_query_stops_when_its_client_hangs_up(small):
    steps = {"type": "Apply", "route": [], "steps": ["sleep 500000"], "seconds": 600}
    earlier = set(small.workers())
    with pending(small, "/v1/query", {"task": TASKS[0], "query": steps | {"cache": "left"}}):
        wait_until(lambda: set(small.workers()) - earlier)
    (stepped,) = query(small, TASKS[0], **steps | {"steps": ["omega"]})["reply"]
    assert stepped["goals"] == []


def test_query_is_answered_by_its_own_search_settings(small):
    both = {"id": "both", "statement": "theorem both (p q : Prop) : p ∧ q"}
    asked = {"type": "Apply", "route": [], "steps": ["constructor"], "seconds": 60}
    for splits, count in ((True, 2), (False, 1)):
        (stepped,) = query(small, both, **asked, search={"splits_goals": splits})["reply"]
        assert len(stepped["goals"]) == count
