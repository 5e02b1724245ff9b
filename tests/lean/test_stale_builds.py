import os
import shutil
from contextlib import closing

import pytest
from helpers import task, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from serving import is_valid, serving

from proofgauge import Checker, ProofgaugeError, Task
from proofgauge.api.backends import open_backend
from proofgauge.api.check import check
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.domains import LEAN
from proofgauge.lean.syntax.imports import imports_in
from proofgauge.lean.toolchain.install import Toolchain
from proofgauge.lean.toolchain.staleness import BuildWatch
from proofgauge.lean.toolchain.workspace import open_workspace
from proofgauge.remote.node import Node

LAKEFILE = """name = "tiny"
[[lean_lib]]
name = "Tiny"
[[require]]
name = "dep"
path = "dep"
"""
STALE = r"module Dep: the build is out of date.*`lake build Tiny`"


def limit_is(value):
    return task(f"theorem goal : limit = {value}", "import Tiny\n")


def change(project):
    """Neither the size nor the date tells."""
    source = project / "dep" / "Dep.lean"
    before = source.stat()
    source.write_text("def limit := 20\n")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(scope="module")
def built(tmp_path_factory, toolchain):
    root = tmp_path_factory.mktemp("built")
    for name, text in {
        "lakefile.toml": LAKEFILE,
        "Tiny.lean": "import Tiny.Middle\n",
        "Tiny/Middle.lean": "/- import Nothing -/ import Dep\n",
        "Tiny/Other.lean": "def other := 1\n",
        "dep/lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n',
        "dep/Dep.lean": "def limit := 10\n",
    }.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    toolchain.run("lake", "build", "Tiny", "Tiny.Other", cwd=root)
    return root


@pytest.fixture
def project(built, tmp_path):
    """As in a fresh clone with a downloaded build, the sources are the newer files."""
    root = shutil.copytree(built, tmp_path / "project")
    for source in root.rglob("*.lean"):
        source.touch()
    return root


def test_stale_dependency_is_refused_before_any_output(project, tmp_path):
    change(project)
    row = {"id": "t", "header": "import Tiny\n", "statement": "theorem goal : limit = 10"}
    tasks = write_jsonl(tmp_path / "tasks.jsonl", [row])
    answers = write_jsonl(tmp_path / "answers.jsonl", [{"task_id": "t", "text": "rfl"}])
    options = CheckerOptions(project=project)
    with pytest.raises(ProofgaugeError, match=STALE):
        check(str(tasks), answers, tmp_path / "results.jsonl", options)
    assert not (tmp_path / "results.jsonl").exists()


def test_cluster_node_refuses_a_stale_build(project):
    change(project)
    refusal = Node().start(LEAN, CheckerOptions(project=project, jobs=1), [limit_is(10)])
    assert refusal.text.startswith("module Dep: the build is out of date")


def test_lake_is_asked_once_and_only_about_what_is_imported(project, monkeypatch):
    (project / "Tiny" / "Other.lean").write_text("def other := 2\n")
    watch = BuildWatch(open_workspace(project))
    watch.require(["Init", "Tiny", "Nowhere"])
    monkeypatch.setattr(Toolchain, "lake", None)
    watch.require(["Tiny", "Dep", "Tiny.Middle", "Lean"])
    monkeypatch.undo()
    with pytest.raises(ProofgaugeError, match=r"module Tiny\.Other: the build is out of date"):
        watch.require(["Tiny.Other"])


def test_deleted_source_and_changed_options_are_refused(project):
    watch = BuildWatch(open_workspace(project))
    watch.require(["Tiny", "Tiny.Other"])
    (project / "Tiny" / "Middle.lean").unlink()
    with pytest.raises(ProofgaugeError, match=r"module Tiny\.Middle: the source is gone"):
        watch.require(["Tiny"])
    watch.require(["Tiny.Other"])
    (project / "lakefile.toml").write_text(f"leanOptions = {{autoImplicit = false}}\n{LAKEFILE}")
    with pytest.raises(ProofgaugeError, match=r"module Tiny\.Other: the build is out of date"):
        watch.require(["Tiny.Other"])


def test_checker_and_server_follow_a_new_build_and_a_run_stops(project, toolchain):
    batch = [(limit_is(10), "rfl"), (limit_is(20), "rfl")]
    snippets = [f"import Tiny\nexample : limit = {value} := rfl" for value in (10, 20)]
    with (
        Checker(project, jobs=1) as checker,
        serving("--project", project, "--jobs", 1) as server,
        closing(open_backend(CheckerOptions(project=project, jobs=1), [limit_is(10)])) as run,
    ):
        assert checker.rewards(batch) == [1.0, 0.0]
        assert list(map(is_valid, server.results(*snippets))) == [True, False]
        first_build = server.http.get("/v1/info").json()["settings"]["project_build"]

        change(project)
        with pytest.raises(ProofgaugeError, match=STALE):
            checker.rewards(batch)
        reply = server.http.post("/verify", json={"codes": [{"custom_id": 1, "code": snippets[0]}]})
        assert reply.status_code == 422
        assert reply.json()["detail"].startswith("module Dep: the build is out of date")

        toolchain.run("lake", "build", "Tiny", cwd=project)
        assert checker.rewards(batch) == [0.0, 1.0]
        assert list(map(is_valid, server.results(*snippets))) == [False, True]
        assert server.http.get("/v1/info").json()["settings"]["project_build"] != first_build
        with pytest.raises(ProofgaugeError, match=r"modules Dep, .* built again while this ran"):
            run.submit([(limit_is(20), lambda session: session.check("rfl"))])


@pytest.mark.exhaustive
def test_checker_follows_a_new_build_for_edits_too(project, toolchain):
    edit = Task(id="e", instruction="State the limit.", files={"Note.lean": "import Tiny\n"})
    diff = "@@ -1 +1,2 @@\n import Tiny\n+theorem t : limit = {} := rfl\n"
    batch = [(edit, diff.format(value)) for value in (10, 20)]
    with Checker(project, jobs=1) as checker:
        assert checker.rewards(batch) == [1.0, 0.0]
        change(project)
        with pytest.raises(ProofgaugeError, match=STALE):
            checker.rewards(batch)
        toolchain.run("lake", "build", "Tiny", cwd=project)
        assert checker.rewards(batch) == [0.0, 1.0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("import A import B.C--x\nopen D\nimport E", ["Init", "A", "B.C"]),
        ("\ufeff/- a /- import X -/ -/module\npublic meta import all A/--/\n", ["Init", "A"]),
        ("prelude\r\nimport\n  «A b».C\r\n/-! doc -/ import D", ["«A b».C"]),
        ("import A@[simp] theorem", ["Init", "A"]),
        ("/- import A", ["Init"]),
    ],
)
def test_imports_are_read_as_lean_reads_them(text, names):
    assert imports_in(text) == names


GAPS = st.sampled_from([" ", "\n", "\r\n", " -- import X\n", "/- import /- X -/ Y -/", "\n\n  "])
NAMES = st.lists(st.sampled_from(["A", "b'", "«c -- d»", "«e.f»", "É1"]), min_size=1, max_size=3)


@given(st.lists(st.tuples(GAPS, GAPS, NAMES.map(".".join)), max_size=4), st.text(max_size=20))
def test_imports_are_found_between_any_comments_and_before_any_text(imports, rest):
    text = "".join(f"{before}import{between}{name}" for before, between, name in imports)
    assert imports_in(f"{text}\nopen {rest}") == ["Init", *(name for *_, name in imports)]


def test_what_was_loaded_before_a_refusal_serves_no_verdict(project, toolchain):
    """Lake's cache of artifacts brings a build back with the very same files, as here."""
    source, build = project / "dep" / "Dep.lean", project / "dep" / ".lake"
    of_dep = task("theorem goal : limit = 20", "import Dep\n")
    with Checker(project, jobs=1) as checker:
        assert checker.check(limit_is(10), "rfl")
        build.rename(project / "aside")
        change(project)
        toolchain.run("lake", "build", "Dep", cwd=project)
        (project / "aside" / "build").rename(project / "first")
        source.write_text("def limit := 30\n")
        with pytest.raises(ProofgaugeError, match="out of date"):
            checker.check(of_dep, "rfl")
        # With one slot, this waits for the imports that were being loaded.
        assert checker.check(task(), "omega")
        source.write_text("def limit := 10\n")
        shutil.rmtree(build / "build")
        (project / "first").rename(build / "build")
        assert checker.check(of_dep, "rfl").reason == "error"


def test_checker_follows_a_build_from_nothing(project, toolchain):
    with Checker(project, jobs=1) as checker:
        assert checker.check(limit_is(10), "rfl")
        change(project)
        for folder in (project, project / "dep"):
            shutil.rmtree(folder / ".lake" / "build")
        toolchain.run("lake", "build", "Tiny", cwd=project)
        assert checker.check(limit_is(20), "rfl")
