"""Finds a Lean, or installs one."""

import asyncio
import logging
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from proofgauge.core import SetupError
from proofgauge.core.files.cache import cache_dir, fill_once, is_complete
from proofgauge.core.text import decoded
from proofgauge.lean.syntax.text import release_of
from proofgauge.lean.toolchain.elan import pinned_lean
from proofgauge.lean.toolchain.programs import output_of, run_program

log = logging.getLogger("proofgauge")
# The oldest Lean on conda-forge, and one that our programs are tested on.
TESTED_VERSION = "4.33"
RECENT_LAKE = 28


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    commit: str
    origin: str

    @property
    def minor(self) -> int:
        found = re.match(r"4\.(\d+)", self.version)
        return int(found[1]) if found else 0

    @property
    def has_recent_lake(self) -> bool:
        """One that is known to have `query` and `--log-level`."""
        return self.minor >= RECENT_LAKE

    @property
    def quiet_lake(self) -> list[str]:
        return ["--log-level=error"] * self.has_recent_lake

    @property
    def library(self) -> Path:
        return self.prefix / "lib" / "lean"

    @property
    def sources(self) -> Path:
        return self.prefix / "src" / "lean"

    def run(self, tool: str, *arguments: str | Path, cwd: Path | None = None, **env: str) -> str:
        """Runs one of the toolchain's programs, and gives its output."""
        return output_of([self._program(tool), *arguments], cwd, self._environment() | env)

    def run_until(self, stop: threading.Event, tool: str, *arguments: str | Path) -> None:
        output_of([self._program(tool), *arguments], env=self._environment(), stop=stop)

    def lake(
        self, *arguments: str, cwd: Path, aloud: bool = False
    ) -> subprocess.CompletedProcess[bytes]:
        command = [self._program("lake"), *arguments]
        return run_program(command, cwd, self._environment(), aloud=aloud)

    def lake_aloud(self, *arguments: str, cwd: Path) -> None:
        """For what takes minutes: Lake's own progress goes to stderr."""
        if self.lake(*arguments, cwd=cwd, aloud=True).returncode != 0:
            raise SetupError(f"`lake {' '.join(arguments)}` failed in {cwd}")

    def _program(self, tool: str) -> str | Path:
        program = self.prefix / "bin" / tool
        return program if program.exists() else tool

    def _environment(self) -> dict[str, str]:
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith("LEAN_") or k == "LEAN_CC"
        }
        path = f"{self.prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        return inherited | {"PATH": path}


def _inspect(lean: str | Path, origin: str, cwd: Path | None = None) -> Toolchain:
    """`lean` may be elan's proxy, which chooses by the folder that it runs in."""
    banner = output_of([lean, "--version"], cwd)
    found = re.search(r"Lean \(version (4\.[^,)\s]+)", banner)
    if not found:
        raise SetupError(f"{lean} is not Lean 4: it says {banner.strip()[:80]!r}")
    commit = re.search(r"commit (\w+)", banner)
    prefix = Path(output_of([lean, "--print-prefix"], cwd).strip()).resolve()
    return Toolchain(prefix, found[1], commit[1] if commit else "", origin)


def default_toolchain(release: str | None = None) -> Toolchain:
    if chosen := os.environ.get("PROOFGAUGE_LEAN"):
        path = Path(chosen).expanduser()
        lean = path / "bin" / "lean" if path.is_dir() else path
        if not lean.is_file():
            raise SetupError(f"PROOFGAUGE_LEAN is set, and there is no {lean}")
        return _inspect(lean, "PROOFGAUGE_LEAN")
    named = (Path(folder, "lean") for folder in os.get_exec_path() if folder)
    # One that may not be run, or a link to nothing, was meant to be used too.
    unusable = (path for path in named if os.path.lexists(path) and not path.is_dir())
    if on_path := shutil.which("lean") or next(unusable, None):
        try:
            return _inspect(on_path, "PATH")
        except SetupError as error:
            raise SetupError(
                f"the `lean` on the PATH, {on_path}, does not work: {error}\n"
                "Mend it, take it off the PATH, or set PROOFGAUGE_LEAN to another Lean's folder."
            ) from None
    return conda_toolchain(release)


def project_toolchain(root: Path, strict: bool = True) -> Toolchain:
    """Unless `strict`, any Lean stands in for one that cannot be had."""
    pin_file = root / "lean-toolchain"
    pin = decoded(pin_file.read_bytes()).strip() if pin_file.is_file() else ""
    if pin and not os.environ.get("PROOFGAUGE_LEAN") and (lean := pinned_lean(root, pin)):
        return _inspect(lean, "elan", root)
    toolchain = default_toolchain(release_of(pin))
    wanted = pin.rpartition(":")[2].removeprefix("v")
    if not strict or release_of(pin) in (None, release_of(toolchain.version)):
        if pin and wanted != toolchain.version:
            asker = pin_file if strict else "A commit"
            log.warning("%s asks for %s, and Lean %s is used.", asker, pin, toolchain.version)
    else:
        raise SetupError(
            f"{pin_file} asks for {pin}, and the Lean here is {toolchain.version}. "
            "Install elan, or set PROOFGAUGE_LEAN to that toolchain's folder."
        )
    return toolchain


def _installed() -> dict[str, Path]:
    """By version, the newest last."""
    records = (cache_dir() / "toolchains").glob("lean-*/conda-meta/lean4-4.*.json")
    found = {record.name.split("-")[1]: record.parents[1] for record in records}
    in_order = sorted(found, key=lambda version: list(map(int, re.findall(r"\d+", version))))
    return {version: found[version] for version in in_order if is_complete(found[version])}


def has_lean() -> bool:
    return bool(os.environ.get("PROOFGAUGE_LEAN") or shutil.which("lean") or _installed())


def conda_toolchain(release: str | None = None) -> Toolchain:
    """Of those installed, one of that `release`, or else the newest."""
    installed = _installed()
    fitting = [version for version in installed if release_of(version) == release] or [*installed]
    prefix = installed[fitting[-1]] if fitting else install_newest()
    return _inspect(prefix / "bin" / "lean", "conda-forge")


def install_newest() -> Path:
    """Each release mends the kernel."""
    import rattler

    records: list[rattler.RepoDataRecord] = []

    async def solve() -> None:
        with tempfile.TemporaryDirectory(prefix="proofgauge-") as index:
            records[:] = await rattler.solve(
                ["conda-forge"],
                [f"lean4 >={TESTED_VERSION},<5"],
                gateway=rattler.Gateway(cache_dir=Path(index)),
                virtual_packages=rattler.VirtualPackage.detect(),
            )

    def install(prefix: Path) -> None:
        log.info("Installing Lean %s from conda-forge into %s", version, prefix)
        megabytes = sum(record.size or 0 for record in records) >> 20
        log.info("Downloading %d packages (%d MB)", len(records), megabytes)
        # Downloads lie inside the unfinished folder, so that a torn one goes with it.
        downloads = prefix / ".downloads"
        _from_conda(rattler.install(records, prefix, cache_dir=downloads, show_progress=True))
        shutil.rmtree(downloads, ignore_errors=True)

    _from_conda(solve())
    version = next(str(record.version) for record in records if record.name.normalized == "lean4")
    folder = cache_dir() / "toolchains" / f"lean-{version}"
    return _installed().get(version) or fill_once(folder, install)


def _from_conda(work: Coroutine[None, None, None]) -> None:
    try:
        _run_to_end(work)
    except Exception as error:  # rattler's errors share no base class
        raise SetupError(
            f"Lean could not be installed from conda-forge: {error}\n"
            "Run the command again, or put a Lean 4 on the PATH."
        ) from None


def _run_to_end(work: Coroutine[None, None, None]) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        asyncio.run(work)
    else:
        # A notebook's thread has a loop of its own.
        with ThreadPoolExecutor(1) as other_thread:
            other_thread.submit(asyncio.run, work).result()
