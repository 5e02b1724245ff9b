"""Finds elan, which fetches the Lean that a project pins, or installs one into the cache."""

import logging
import os
import platform
import shutil
import sys
import tarfile
from io import BytesIO
from pathlib import Path

import httpx

from proofgauge.core import SetupError
from proofgauge.core.files.cache import cache_dir, fill_once, is_complete
from proofgauge.lean.toolchain.programs import output_of

log = logging.getLogger("proofgauge")
RELEASE = "https://github.com/leanprover/elan/releases/download/v4.2.3"


def users_elan() -> str | None:
    home = Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")
    return shutil.which("elan") or shutil.which("elan", path=home / "bin")


def _home() -> Path:
    return cache_dir() / "elan"


def _with_own_home() -> dict[str, str]:
    return os.environ | {"ELAN_HOME": str(_home())}


def pinned_lean(project: Path, pin: str) -> str | None:
    """elan downloads it if need be. Our own elan serves only the projects that we fetched."""
    elan, environment = users_elan(), None
    if not elan and is_complete(_home()) and project.is_relative_to(cache_dir()):
        elan, environment = str(_home() / "bin" / "elan"), _with_own_home()
    if not elan:
        return None
    log.info("Asking elan for %s", pin)
    return output_of([elan, "which", "lean"], project, environment).strip()


def install_elan() -> None:
    """It changes no file outside the cache."""
    machine = platform.machine().replace("arm64", "aarch64")
    system = "apple-darwin" if sys.platform == "darwin" else "unknown-linux-gnu"
    url = f"{RELEASE}/elan-{machine}-{system}.tar.gz"

    def fill(folder: Path) -> None:
        log.info("Installing elan from %s into %s", url, folder)
        installer = folder / "elan-init"
        try:
            archive = httpx.get(url, follow_redirects=True, timeout=60).raise_for_status().content
            with tarfile.open(fileobj=BytesIO(archive)) as files:
                installer.write_bytes((files.extractfile(installer.name) or BytesIO()).read())
        except (httpx.HTTPError, tarfile.TarError, KeyError) as error:
            cause = str(error).partition("\n")[0]
            raise SetupError(f"cannot download elan: {cause}. Install it, and try again.") from None
        installer.chmod(0o755)
        flags = ["-y", "--no-modify-path", "--default-toolchain", "none"]
        output_of([installer, *flags], folder, _with_own_home())
        installer.unlink()

    fill_once(_home(), fill)
