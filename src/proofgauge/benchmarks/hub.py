"""Data sets on the Hugging Face Hub. Only their data files are fetched, and no script is run."""

import os
import re
from pathlib import Path

from proofgauge.core import InputError
from proofgauge.core.errors import needing_extra

ADDRESS = re.compile(r"hf:(?P<name>[\w.-]+/[\w.-]+)(?:@(?P<revision>[\w.-]+))?(?:/(?P<part>.+))?")
SPLIT = re.compile(r"(?<![a-z])(train|validation|valid|dev|test)(?![a-z])")


def download(address: str) -> list[tuple[Path, str | None]]:
    """Each data file, with the split that its path names."""
    parsed = ADDRESS.fullmatch(address)
    if not parsed:
        raise InputError("a data set is hf:owner/name, then @revision and /path if wanted", address)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with needing_extra("data", "an hf: data set"):
        from huggingface_hub import snapshot_download
    part = parsed["part"] or ""
    # A data set's other .json files describe it.
    kinds = (".parquet", ".jsonl", ".csv", *([".json"] if part.endswith(".json") else []))
    patterns = [part if part.endswith(kind) else f"{part}*{kind}" for kind in kinds]
    try:
        folder = Path(
            snapshot_download(
                parsed["name"],
                repo_type="dataset",
                revision=parsed["revision"],
                allow_patterns=patterns,
            )
        )
    except Exception as error:  # its errors share no base class
        raise InputError(f"cannot be downloaded: {error}", address) from None
    # Where several kinds are there, they hold the same rows.
    for kind in kinds:
        names = sorted(str(path.relative_to(folder)) for path in folder.rglob(f"*{kind}"))
        if names := [name for name in names if name.startswith(part)]:
            return [
                (folder / name, found[1] if (found := SPLIT.search(name)) else None)
                for name in names
            ]
    raise InputError("it has no Parquet, JSON Lines or CSV file", address)
