import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

from proofgauge.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text("utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
for name in ("agents", "metamath", "curation", "editing", "preparing", "proving", "scoring"):
    import_module(f"proofgauge.cli.{name}")


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_commands_are_well_formed_and_links_lead_somewhere(page):
    for block in re.findall(r"```sh\n(.*?)```", PAGES[page], re.DOTALL):
        for line in re.findall(r"^(?:\w+=\S+ )?proofgauge (.*)", block, re.MULTILINE):
            app.parse_args(shlex.split(line, comments=True), exit_on_error=False)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = page.parent / target if target else page
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]
