"""Compares the server's messages, sorries and info trees with the community REPL's."""

import argparse
import json
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from common import Repl, lake_environment

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from mixed_snippets import SNIPPETS
from serving import serving

from proofgauge.lean.toolchain.install import default_toolchain

LIBRARY_FILES = ("Data/Nat/MinMax", "Data/Nat/Gcd", "Data/List/Count", "Data/List/Zip", "WF")
DETAILS = ("original", "tactics", "substantive", "full")


def comparable(response: dict[str, Any]) -> dict[str, Any]:
    """Without the numbers of the REPL's own states."""
    sorries = [
        {key: value for key, value in hole.items() if key != "proofState"}
        for hole in response.get("sorries", ())
    ]
    return {
        "messages": response.get("messages", []),
        "sorries": sorries,
        "infotree": response.get("infotree"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repl", type=Path, required=True, help="the REPL's program")
    options = parser.parse_args()
    sources = default_toolchain().sources / "Init"
    # With the first proof by `simp` left open.
    files = [
        (sources / f"{name}.lean").read_text("utf-8").replace("by simp\n", "by sorry\n", 1)
        for name in LIBRARY_FILES
    ]
    snippets = SNIPPETS + files
    environment = lake_environment(None)
    with serving("--compile-only") as server:
        plain = server.results(*snippets, timeout=120, debug=True)
        differing = {"messages": 0, "sorries": 0, "infotree": 0}
        for number, (code, result) in enumerate(zip(snippets, plain, strict=True)):
            detail = DETAILS[number % len(DETAILS)] if code in SNIPPETS else "original"
            with closing(Repl(options.repl, environment)) as repl:
                theirs = comparable(repl.ask({"cmd": code, "infotree": detail}))
            ours = comparable(result["response"])
            ours["infotree"] = server.result(code, infotree=detail)["response"].get("infotree")
            for key in differing:
                if ours[key] != theirs[key]:
                    differing[key] += 1
                    print(f"{key} differ for snippet {number} ({detail}): {code[-200:]!r}")
                    for who, said in (("ours", ours), ("REPL", theirs)):
                        print(f"  {who}: {json.dumps(said[key], ensure_ascii=False)[:600]}")
    said = [result["response"] for result in plain]
    print(
        f"{len(snippets)} snippets, {sum(len(s.get('messages', ())) for s in said)} messages, "
        f"{sum(len(s.get('sorries', ())) for s in said)} sorries; "
        f"{sum(r['diagnostics']['shared_characters'] > 0 for r in plain)} from a prefix snapshot"
    )
    for key, count in differing.items():
        print(f"{key}: equal for {len(snippets) - count}")


if __name__ == "__main__":
    main()
