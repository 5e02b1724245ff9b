"""From flags to what a prover is shown beside the statement."""

import dataclasses
import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from proofgauge.core import InputError, Session, Settings, SetupError, Task
from proofgauge.core.lean_text import declarations
from proofgauge.core.search import EnvFault
from proofgauge.lean.context import Ablation, Cut, Fit
from proofgauge.lean.policy import Sight
from proofgauge.lean.proof_env import LeanProofEnv
from proofgauge.lean.session import LeanSession
from proofgauge.lean.surroundings import Surroundings, query_for
from proofgauge.provers.retrieval import Embedder
from proofgauge.workflows.options import LocalOptions
from proofgauge.workflows.progress import progress

log = logging.getLogger("proofgauge")
DEFAULT_CONTEXT_TOKENS = 8000


@dataclass(frozen=True, kw_only=True)
class ContextOptions:
    """What a prover sees.

    Parameters
    ----------
    context
        What a prover sees beside the goal: nothing (state), the file before it, or that and
        premises retrieved from the imports. Default: file for a model, else premises.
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

    def embedder(self, sight: Sight) -> Embedder | None:
        if self.retriever == "bm25":
            return None
        if sight != "premises":
            raise InputError("--retriever is for --context premises")
        from proofgauge.models.embedding import EmbeddingModel

        return EmbeddingModel(self.retriever)

    def fit(self, window: int | None, usual: int = DEFAULT_CONTEXT_TOKENS) -> Fit:
        default = min(usual, window // 3) if window else usual
        without = tuple(sorted(set(self.without)))
        return Fit(tokens=self.context_tokens or default, cut=self.context_cut, without=without)

    def prompt_settings(self, fit: Fit) -> Settings:
        retrieval = {"premises": self.premises, "retriever": self.retriever}
        return {
            "context": self.context or "file",
            "context_tokens": fit.tokens,
            "context_cut": fit.cut,
            "without": list(fit.without),
            **(retrieval if self.context == "premises" else {}),
        }

    def premises_of(self, around: Surroundings, env: LeanProofEnv, task: Task) -> list[str]:
        root = env.root
        facts = env.facts(root)
        symbols = [*facts.get("symbols", ()), *facts.get("given_symbols", ())]
        return around.premises_in_words(query_for(root.text, symbols, name_of(task)), self.premises)

    def retrieve_for(self, tasks: Sequence[Task], options: LocalOptions) -> dict[str, list[str]]:
        """By task, for whole proofs. It needs Lean here, wherever the answers are checked."""
        embedder = self.embedder(self.context or "file")
        if self.context != "premises" or tasks[0].is_edit:
            return {}

        def retrieve(session: Session) -> list[str]:
            assert isinstance(session, LeanSession)
            try:
                with closing(session.proof_env(with_index=False)) as env:
                    return self.premises_of(Surroundings(session, embedder), env, session.task)
            except EnvFault as fault:
                if session.check("").reason != "broken_task":
                    raise SetupError(
                        f"no premises could be retrieved for {session.task.id}: {fault}"
                    ) from None
                log.warning("%s does not elaborate, so it gets no premises.", session.task.id)
                return []

        with closing(
            dataclasses.replace(options, backend="auto").start_worker("retrieval", tasks)
        ) as checker:
            found = checker.gather([(task, retrieve) for task in tasks], progress, "Retrieving")
        return {task.id: premises for task, premises in zip(tasks, found, strict=True)}


def name_of(task: Task) -> str:
    """In full, where the task's id tells the namespace."""
    written = next((d.full_name for d in reversed(declarations(task.statement))), "")
    from_id = task.id.partition(":")[2]
    return from_id if written and from_id.endswith(written) else written
