"""Tests and fuzzes the native core under the address and undefined-behaviour sanitizers."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))
from databases import CASES, LOGIC, opening, saved  # noqa: E402

SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]


def included(source: Path) -> str:
    """Its constants get names of their own, since another file may have the same ones."""
    declarations = "".join(re.findall(r"(?m)^constexpr [^;]*;", source.read_text()))
    names = re.findall(r"(\w+) =", declarations) if source.suffix == ".cpp" else []
    defined = "".join(f"#define {name} {name}_{source.stem}\n" for name in names)
    return f'{defined}#include "{source}"\n' + "".join(f"#undef {name}\n" for name in names)


def build(folder: Path) -> None:
    """As one translation unit, since most of the time goes to the standard library's templates."""
    sources = [path for path in ROOT.glob("native/*/*.*") if path.parent.name != "bindings"]
    sources.sort(key=lambda path: (path.suffix != ".h", path))
    unit = saved(folder, "".join(map(included, [*sources, ROOT / "bench/mm_fuzz.cpp"])), "all.cpp")
    flags = ["-std=c++17", "-g1", *SANITIZED, "-pthread", "-I", ROOT / "native"]
    subprocess.run(["g++", *flags, unit, "-o", folder / "fuzz"], check=True)


def seeds_in(folder: Path) -> list[str]:
    """A name that is given more often is mutated more often."""
    names = []
    for case in CASES:
        verdict = "valid" if case["valid"] else "invalid"
        names.append(saved(folder, case["text"], f"{verdict}-{case['id']}.mm").name)
    for name, text, weight in [("logic", LOGIC, 30), ("hol", opening("hol", 20_000), 5)]:
        names += [saved(folder, text, f"library-{name}.mm").name] * weight
    return [*names, saved(folder, opening("iset", 60_000), "library-iset.mm").name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="mutant.mm there is the last mutant that was read"
    )
    parser.add_argument("--count", type=int, default=100_000)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    seeds = seeds_in(options.folder)
    build(options.folder)
    sys.exit(subprocess.call(["./fuzz", str(options.count), *seeds], cwd=options.folder))


if __name__ == "__main__":
    main()
