"""Fuzzes the native core under the address and undefined-behaviour sanitizers."""

import argparse
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))
from databases import CASES, LOGIC, opening, saved  # noqa: E402

SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="after a finding, mutant.mm there is its input")
    parser.add_argument("--count", type=int, default=100_000)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    texts = [case["text"] for case in CASES] + [LOGIC] * 30 + [opening("hol", 20_000)] * 5
    seeds = [saved(options.folder, text, f"{n}.mm").name for n, text in enumerate(texts)]
    sources = [path for path in (ROOT / "native").glob("*/*.cpp") if "bind" not in path.parent.name]
    build = [
        "g++",
        "-std=c++17",
        "-g1",
        *SANITIZED,
        "-pthread",
        "-I",
        ROOT / "native",
        "-o",
        "fuzz",
    ]
    subprocess.run([*build, ROOT / "bench/mm_fuzz.cpp", *sources], cwd=options.folder, check=True)
    sys.exit(subprocess.call(["./fuzz", str(options.count), *seeds], cwd=options.folder))


if __name__ == "__main__":
    main()
