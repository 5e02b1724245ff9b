"""Builds the worker, once for each toolchain and each version of its source."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor
from graphlib import TopologicalSorter
from pathlib import Path

from proofgauge.core import SetupError
from proofgauge.lean.cache import cache_dir, fill_once
from proofgauge.lean.toolchain import CONDA_VERSION, Toolchain

log = logging.getLogger("proofgauge")
SOURCES = Path(__file__).parent / "worker"


def worker_for(toolchain: Toolchain) -> Path:
    digest = hashlib.sha256(f"{toolchain.prefix} {toolchain.commit}".encode())
    for path in sorted(SOURCES.rglob("*.*")):
        digest.update(path.read_bytes())
    folder = cache_dir() / "workers" / f"{toolchain.version}-{digest.hexdigest()[:12]}"
    return fill_once(folder, lambda folder: _build(toolchain, folder)) / "proofgauge-worker"


def missing_sandbox(worker: Path) -> str | None:
    """Why this system has no sandbox, if it has none."""
    probe = subprocess.run([worker, "probe"], capture_output=True, text=True, env={}, check=False)
    return (probe.stderr.strip() or "the probe was killed") if probe.returncode else None


def _build(toolchain: Toolchain, folder: Path) -> None:
    log.info("Building the worker for Lean %s (once, about half a minute)", toolchain.version)
    scratch = folder / f"build-{os.getpid()}"
    (scratch / "Worker").mkdir(parents=True)
    try:
        objects = _compile(toolchain, scratch)
        toolchain.run(
            "leanc", "-leanshared", *objects, "-lInit_shared", "-lleanshared",
            f"-Wl,-rpath,{toolchain.library}", "-o", folder / "proofgauge-worker",
        )  # fmt: skip
    except SetupError as error:
        raise SetupError(
            f"The worker does not build on Lean {toolchain.version} ({toolchain.prefix}); "
            f"it is known to build on {CONDA_VERSION}.\n{error}"
        ) from None
    shutil.rmtree(scratch)


def _compile(toolchain: Toolchain, scratch: Path) -> list[Path]:
    imports = {
        path.stem: re.findall(r"^import Worker\.(\w+)", path.read_text("utf-8"), re.MULTILINE)
        for path in (SOURCES / "Worker").glob("*.lean")
    }
    translated: dict[str, Future[Path]] = {}

    def translate(module: str) -> Path:
        for needed in imports[module]:
            translated[needed].result()
        stem = scratch / "Worker" / module
        toolchain.run(
            "lean", f"Worker/{module}.lean", "-o", f"{stem}.olean", "-c", f"{stem}.c",
            cwd=SOURCES, LEAN_PATH=str(scratch),
        )  # fmt: skip
        return stem.with_suffix(".c")

    def assemble(module: str) -> Path:
        source = translated[module].result()
        target = source.with_suffix(".o")
        toolchain.run(
            "leanc", "-c", "-O1", "-DNDEBUG", "-Dmain=lean_worker_main", source, "-o", target
        )
        return target

    def shim(source: Path) -> Path:
        # The compiler that elan's toolchains bundle has no system headers.
        target = scratch / f"{source.stem}.o"
        include = toolchain.prefix / "include"
        toolchain.run("cc", "-c", "-O1", "-fPIC", "-I", include, source, "-o", target)
        return target

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4) + 1) as pool:
        order = list(TopologicalSorter(imports).static_order())
        for module in order:
            translated[module] = pool.submit(translate, module)
        objects = [pool.submit(shim, source) for source in sorted(SOURCES.glob("*.c"))]
        objects += [pool.submit(assemble, module) for module in order]
        return [future.result() for future in objects]
