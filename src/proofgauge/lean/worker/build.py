"""Builds our Lean programs, once for each toolchain and each version of its source."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

from proofgauge.core import SetupError
from proofgauge.core.files.cache import cache_dir, fill_once, is_complete
from proofgauge.lean.toolchain.install import TESTED_VERSION, Toolchain

log = logging.getLogger("proofgauge")
SOURCES = Path(__file__).parent / "src"
SHIM = sorted(SOURCES.glob("*.c"))


class BackendUnavailable(SetupError):
    """A back end does not work on this toolchain."""


def folder_for(kind: str, toolchain: Toolchain) -> Path:
    digest = hashlib.sha256(f"{toolchain.prefix} {toolchain.commit}".encode())
    for path in sorted(SOURCES.rglob("*.*")):
        digest.update(path.read_bytes())
    return cache_dir() / kind / f"{toolchain.version}-{digest.hexdigest()[:12]}"


def built_once(
    kind: str, title: str, toolchain: Toolchain, build: Callable[[Path], None], retry: bool
) -> Path:
    """A failure is remembered too, since it may take as long."""
    folder = folder_for(kind, toolchain)
    failure = folder.with_name(f"{folder.name}.failed")
    if not retry and not is_complete(folder) and failure.exists():
        raise BackendUnavailable(
            f"{title} did not build on Lean {toolchain.version}: see {failure}. "
            "`proofgauge doctor` tries again."
        )

    def fill(folder: Path) -> None:
        try:
            build(folder)
        except SetupError as error:
            with suppress(OSError):
                failure.write_text(f"{error}\n", "utf-8")
            raise BackendUnavailable(
                f"{title} does not build on Lean {toolchain.version} ({toolchain.prefix}); "
                f"it is known to build on {TESTED_VERSION}.\n{error}"
            ) from None

    return fill_once(folder, fill)


def worker_for(toolchain: Toolchain, retry: bool = True) -> Path:
    folder = built_once("workers", "The worker", toolchain, partial(_build, toolchain), retry)
    return folder / "proofgauge-worker"


def _import_graph(module: str) -> dict[str, list[str]]:
    text = (SOURCES / f"{module.replace('.', '/')}.lean").read_text("utf-8")
    graph = {module: re.findall(r"^import (Worker\.\w+)", text, re.MULTILINE)}
    for needed in graph[module]:
        graph |= _import_graph(needed)
    return graph


def imports_of(module: str) -> list[str]:
    """Our modules that it needs, in an order that they can be built in, and last itself."""
    return list(TopologicalSorter(_import_graph(module)).static_order())


def missing_sandbox(worker: Path) -> str | None:
    """Why this system has no sandbox, if it has none."""
    probe = subprocess.run([worker, "probe"], capture_output=True, text=True, env={}, check=False)
    return (probe.stderr.strip() or "the probe was killed") if probe.returncode else None


def _build(toolchain: Toolchain, folder: Path) -> None:
    log.info("Building the worker for Lean %s (once, about two minutes)", toolchain.version)
    scratch = folder / f"build-{os.getpid()}"
    (scratch / "Worker").mkdir(parents=True)
    toolchain.run("cc", "--version")
    link(toolchain, [*_compile(toolchain, scratch), *SHIM], folder / "proofgauge-worker")
    shutil.rmtree(scratch)


def link(toolchain: Toolchain, parts: Sequence[Path], program: Path) -> None:
    """One compiler compiles the C among `parts` and links, so its headers fit its C library.

    The compiler that elan's toolchains bundle has no system headers, and links an old glibc that
    lacks symbols to which a newer one's headers lead, such as `__isoc23_strtol` for `atoi`.
    """
    parts_of_lean = sorted(toolchain.library.glob("libleanshared*"), reverse=True)
    toolchain.run(
        "cc", "-O1", "-I", toolchain.prefix / "include", *parts, "-L", toolchain.library,
        "-lInit_shared", *(f"-l{path.stem.removeprefix('lib')}" for path in parts_of_lean),
        "-lm", "-pthread", f"-Wl,-rpath,{toolchain.library}", "-o", program,
    )  # fmt: skip


def _compile(toolchain: Toolchain, scratch: Path) -> list[Path]:
    imports = _import_graph("Worker.Main")
    translated: dict[str, Future[Path]] = {}

    def translate(module: str) -> Path:
        for needed in imports[module]:
            translated[needed].result()
        path = module.replace(".", "/")
        stem = scratch / path
        toolchain.run(
            "lean", f"{path}.lean", "-o", f"{stem}.olean", "-c", f"{stem}.c",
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

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4) + 1) as pool:
        order = imports_of("Worker.Main")
        for module in order:
            translated[module] = pool.submit(translate, module)
        objects = [pool.submit(assemble, module) for module in order]
        return [future.result() for future in objects]
