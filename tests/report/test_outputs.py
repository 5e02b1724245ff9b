import csv
import io
import json
import shutil

import pytest
from helpers import FALSE, TRUE, cli, write_jsonl

MARKUP = '</script><img src=x onerror="window.hacked=1"><!-- |*[a](b) \\input{x} $_%&'
FORMULA = '=HYPERLINK("x")'


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    tasks = [
        {"id": "comm", "statement": TRUE, "split": "test", "tags": [FORMULA]},
        {"id": MARKUP, "statement": f"{FALSE} -- {MARKUP}", "split": MARKUP, "tags": [MARKUP]},
    ]
    answers = [
        ("comm", "/- 😀 -/ exact nope"),
        ("comm", "omega"),
        (MARKUP, f"-- {MARKUP}\naxiom a : False\n{FALSE} := a.elim"),
        (MARKUP, f"by fail {json.dumps(MARKUP)}"),
    ]
    predictions = write_jsonl(
        folder / "p", ({"task_id": name, "text": text} for name, text in answers)
    )
    cli("check", write_jsonl(folder / "t", tasks), predictions, "-o", folder / "r")
    return folder / "r"


def test_score_that_compiling_would_give_stands_beside_ours(results):
    figures = json.loads(cli("report", results, "--json").stdout)
    assert (figures["pass_at_k"]["2"]["value"], figures["compiles_at_k"]["2"]["value"]) == (
        0.5,
        1.0,
    )
    assert figures["disagreements"] == [
        {"task_id": MARKUP, "sample": 0, "compiles": True, "verdict": "axiom"}
    ]
    assert figures["tags"][FORMULA]["pass_at_k"]["1"]["value"] == 0.5


def test_csv_holds_no_formula(results):
    rows = list(csv.DictReader(io.StringIO(cli("report", results, "--csv").stdout)))
    assert {row["group"] for row in rows} == {
        "all",
        "split: test",
        f"split: {MARKUP}",
        f"'{FORMULA}",
        MARKUP,
    }
    assert next(row["value"] for row in rows if row["metric"] == "pass@1") == "0.25"


def test_markdown_shows_markup_as_it_was_written(results):
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().enable("table").parse(cli("report", results, "--markdown").stdout)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert MARKUP in [child.content for child in inline]


def test_latex_escapes_every_special_character(results):
    shown = cli("report", results, "--latex").stdout
    assert r"\textbackslash{}input\{x\} \$\_\%\&" in shown
    assert r"pass@1 & 25.0\%" in shown


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = (
        shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium")
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_page_in_a_browser(width, scheme, results, browser, tmp_path):
    cli("report", results, results, "--html", tmp_path / "page.html")
    page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator(".big").first.inner_text() == "25.0%"

    page.get_by_label("Search").fill("COMM")
    page.locator("details.task > summary").click()
    page.get_by_text("Sample 0").click()
    assert page.locator("mark").inner_text() == "nope"
    assert "Unknown identifier" in page.locator(".line + .message").inner_text()

    page.get_by_label("Search").fill("")
    page.get_by_label("Filter").select_option("Compiling and checking disagree")
    assert page.locator("details.task .name").inner_text() == MARKUP
    page.locator("details.task > summary").click()
    assert page.locator(".line").first.inner_text() == f"-- {MARKUP}"
    assert page.evaluate("() => [window.hacked, document.images.length]") == [None, 0]
    assert page.evaluate("() => document.documentElement.scrollWidth") <= width
    assert (complaints, len(requests)) == ([], 1)


def test_page_shows_an_edit_with_its_votes_and_steps_as_text(browser, tmp_path):
    change = {"how": "added", "name": MARKUP, "kind": "theorem", "module": "A"}
    row = {
        "format": 1,
        "task_id": "t",
        "sample": 0,
        "accepted": True,
        "edit": {
            "diff": f"--- a/A.lean\n+++ b/A.lean\n@@ -1 +1 @@\n-old\n+{MARKUP}\n",
            "changes": [change],
        },
        "votes": [{"judge": "j", "number": 0, "grade": "good", "text": f"Because {MARKUP}"}],
        "steps": [{"action": "check", "observation": f"Saw {MARKUP}"}],
        "earlier_replies": [{"text": "ACTION: check"}],
    }
    cli("report", write_jsonl(tmp_path / "rows", [row]), "--html", tmp_path / "page.html")
    page = browser.new_page()
    complaints = []
    page.on("pageerror", lambda error: complaints.append(error))
    page.goto((tmp_path / "page.html").as_uri())
    page.locator("details.task > summary").click()
    assert page.locator(".added").inner_text() == f"+{MARKUP}"
    for summary, text in (("j: good", "Because"), ("Step 1: check", "Saw")):
        page.get_by_text(summary).click()
        assert page.get_by_text(f"{text} <").inner_text() == f"{text} {MARKUP}"
    assert page.get_by_text("pass@1, judged").count() == 1
    assert (page.evaluate("() => document.images.length"), complaints) == (0, [])
