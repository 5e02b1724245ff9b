from dataclasses import dataclass
from typing import Literal

from proofgauge.core.verdict import Settings

Sight = Literal["state", "file", "premises"]
Ablation = Literal["proofs", "lemmas", "definitions", "comments"]
Cut = Literal["declarations", "middle"]
CONTEXT_TOKENS = 8000


@dataclass(frozen=True, kw_only=True)
class ContextOptions:
    """What a prover sees.

    Parameters
    ----------
    context
        What a prover sees beside the goal: nothing (state), the file before it, or that and
        premises retrieved from the imports. Default: file for a model on Lean, else premises.
    context_tokens
        A longer file is cut to this. Default: 8000, or a third of a local model's window.
    context_cut
        Keep whole declarations, first those that the statement uses, or drop the file's middle.
    without
        Leave these out of the file. Repeat it for more.
    premises
        How many retrieved premises a prompt shows.
    retriever
        bm25, or an embedding model: a local folder or hf:owner/name.
    """

    context: Sight | None = None
    context_tokens: int | None = None
    context_cut: Cut = "declarations"
    without: tuple[Ablation, ...] = ()
    premises: int = 16
    retriever: str = "bm25"

    def tokens_within(self, window: int | None, usual: int = CONTEXT_TOKENS) -> int:
        return self.context_tokens or (min(usual, window // 3) if window else usual)

    def prompt_settings(self, window: int | None) -> Settings:
        retrieval = {"premises": self.premises, "retriever": self.retriever}
        return {
            "context": self.context or "file",
            "context_tokens": self.tokens_within(window),
            "context_cut": self.context_cut,
            "without": sorted(set(self.without)),
            **(retrieval if self.context == "premises" else {}),
        }
