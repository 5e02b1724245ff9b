"""All extraction from a module, against the time that `lean` takes for it, each on one core."""

import argparse
import tempfile
import time
from pathlib import Path

from common import keep_to_cores, proofgauge

from proofgauge.lean.toolchain.install import default_toolchain
from proofgauge.lean.toolchain.modules import toolchain_modules

MODULES = ("Init.Data.Nat.Gcd", "Init.Data.List.Sublist", "Init.Data.List.Lemmas")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=MODULES)
    options = parser.parse_args()
    keep_to_cores(1)
    toolchain = default_toolchain()
    for name in options.modules:
        (module,) = (m for m in toolchain_modules(toolchain, name) if m.name == name)
        started = time.perf_counter()
        toolchain.run("lean", f"--root={toolchain.sources}", module.path)
        lean = time.perf_counter() - started
        with tempfile.TemporaryDirectory() as folder:
            command = (
                "extract",
                f"lean:{name}",
                "--data",
                Path(folder, "data"),
                "-o",
                Path(folder, "t"),
            )
            ours, again = proofgauge(*command), proofgauge(*command)
            size = sum(path.stat().st_size for path in Path(folder).rglob("*.*")) >> 20
        print(
            f"{name}: lean {lean:.1f} s, ours {ours:.1f} s ({ours / lean:.2f}×), "
            f"{size} MB, unchanged {again:.1f} s"
        )


if __name__ == "__main__":
    main()
