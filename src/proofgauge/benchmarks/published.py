"""Benchmarks that load by name, each at a fixed commit and with the Mathlib that it pins."""

import logging
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from proofgauge.core import Task
from proofgauge.core.files.cache import cache_dir, fill_once
from proofgauge.lean.toolchain.git import check_out
from proofgauge.lean.toolchain.pins import DEEPSEEK, MINICTX, Pin

log = logging.getLogger("proofgauge")


@dataclass(frozen=True)
class Published:
    name_on_github: str
    commit: str
    path: str
    # Where the benchmark's own files do not say. Mathlib's tag for a Lean needs no `project`.
    toolchain: str | None = None
    project: Pin | None = None

    def download(self) -> Path:
        def fill(folder: Path) -> None:
            log.info("Fetching %s into %s", repository, folder)
            check_out(folder, repository, self.commit)

        repository = f"https://github.com/{self.name_on_github}"
        name = f"{Path(self.name_on_github).name}-{self.commit[:12]}"
        return fill_once(cache_dir() / "benchmarks" / name, fill) / self.path

    def pinned(self, task: Task) -> Task:
        project = str(self.project) if self.project else None
        return replace(task, toolchain=task.toolchain or self.toolchain, project=project)


_DEEPSEEK = ("deepseek-ai/DeepSeek-Prover-V1.5", "2c4ba9119eef74d0d611f494261b2c5bae98c69a")
_GOEDEL = ("Goedel-LM/Goedel-Prover-V2", "2e9036e118464aa96a8bebaf9f5b9d091aa3585c")
_MINICTX = ("cmu-l3/minictx-eval", "d6efa10daffb43c03d3e4dd4912f73bda879e4f8")
_PUTNAM = ("trishullab/PutnamBench", "3c9b9268ebd132d482938b8e9d242dd71fc1ebc0")
_MA = ("OpenBMB/MA-ProofBench", "31bab4c78fd1b0c464e767d62e9202163d1e9029")
PUBLISHED = {
    "minif2f": Published(*_DEEPSEEK, "datasets/minif2f.jsonl", "4.9", DEEPSEEK),
    "proofnet": Published(*_DEEPSEEK, "datasets/proofnet.jsonl", "4.9", DEEPSEEK),
    "minif2f-goedel": Published(*_GOEDEL, "dataset/minif2f.jsonl", "4.9", DEEPSEEK),
    "mobench": Published(*_GOEDEL, "dataset/MOBench.jsonl", "4.9", DEEPSEEK),
    "putnambench": Published(*_PUTNAM, "lean4/src"),
    "ma-proofbench": Published(*_MA, "benchmark/ma_proofbench.jsonl"),
    **{
        f"minictx-{name}": Published(*_MINICTX, f"data/minictx/{name}.jsonl", project=pin)
        for name, pin in MINICTX.items()
    },
}


def named(source: str) -> Published | None:
    """A file or folder of that name comes first."""
    benchmark = PUBLISHED.get(source.lower())
    return None if not benchmark or Path(source).exists() else benchmark
