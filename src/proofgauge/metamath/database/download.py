"""`setup metamath`: one fixed version of set.mm, so that users' splits and scores agree."""

import hashlib
from pathlib import Path

import httpx

from proofgauge.core import SetupError
from proofgauge.core.files.cache import cache_dir, fill_once

COMMIT = "da128d578f8b6bee36938624b149f689bdfccf51"
# The file's name in git, which is a hash of its content.
BLOB = "9360adfa7d07fa13ab131cc43f7c907523c20a26"
URL = f"https://raw.githubusercontent.com/metamath/set.mm/{COMMIT}/set.mm"
MAX_BYTES = 200 << 20


def pinned_set_mm(url: str | None = None, blob: str = BLOB) -> Path:
    def fill(folder: Path) -> None:
        data = _download(url or URL)
        if hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest() != blob:
            raise SetupError(f"what was downloaded is not set.mm as of commit {COMMIT[:12]}")
        (folder / "set.mm").write_bytes(data)

    return fill_once(cache_dir() / "metamath" / blob[:12], fill) / "set.mm"


def _download(url: str) -> bytes:
    data = bytearray()
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response:
            if response.is_error:
                raise SetupError(f"cannot download set.mm: status {response.status_code}")
            for piece in response.iter_bytes():
                data += piece
                if len(data) > MAX_BYTES:
                    raise SetupError("cannot download set.mm: the file is far too large")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SetupError(f"cannot download set.mm: {error}. --url names a mirror.") from None
    return bytes(data)
