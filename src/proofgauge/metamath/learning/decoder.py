"""GPT-f: a decoder that writes proof steps, and learns from its own searches."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from proofgauge.core import Model, NoReply, Turn
from proofgauge.core.model import seed_from
from proofgauge.core.options.search import SearchOptions
from proofgauge.metamath import _native
from proofgauge.metamath.database.model import Database
from proofgauge.metamath.learning.experience import explore, outcomes
from proofgauge.metamath.proving import steps
from proofgauge.metamath.proving.proof_env import MetamathProofEnv
from proofgauge.metamath.proving.step_policy import step_policy
from proofgauge.models.pretrained import loading
from proofgauge.training.causal import Pair

END, UNKNOWN = "<end>", "<unknown>"
HEAD_WIDTH = 32
SAMPLES_A_GOAL = 8


def write_blank_decoder(
    folder: Path, database: Database, layers: int, width: int, window: int, seed: int
) -> None:
    """A small model with random weights, and a token for each of the database's symbols."""
    symbols = {s for one in database.of_kinds("feap") for s in database.formula(one).split()}
    words = [UNKNOWN, END, *sorted(symbols | set(steps.KEYWORDS))]
    with loading("from scratch"):
        import tokenizers
        import torch
        import transformers

        inner = tokenizers.Tokenizer(
            tokenizers.models.WordLevel({word: n for n, word in enumerate(words)}, UNKNOWN)
        )
        inner.normalizer = tokenizers.normalizers.Replace("\n", f" {END}")
        inner.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=inner,
            eos_token=END,
            unk_token=UNKNOWN,
            clean_up_tokenization_spaces=False,
        )
        heads = -(-width // HEAD_WIDTH)
        config = transformers.LlamaConfig(
            vocab_size=len(words),
            hidden_size=heads * HEAD_WIDTH,
            intermediate_size=3 * heads * HEAD_WIDTH,
            num_hidden_layers=layers,
            num_attention_heads=heads,
            max_position_embeddings=window,
            tie_word_embeddings=True,
            bos_token_id=None,
            eos_token_id=words.index(END),
        )
        torch.manual_seed(seed)
        transformers.LlamaForCausalLM(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)


def pairs_of(database: Database, theorems: Iterable[int], most: int, seed: int) -> Iterator[Pair]:
    """Up to `most` steps of each one's own proof."""
    for theorem in theorems:
        with suppress(_native.Refusal):
            pairs = list(steps.notation_of(database).pairs_of(theorem, in_short=True))
            yield from random.Random(f"{seed} {theorem}").sample(pairs, min(most, len(pairs)))


def searched(
    database: Database,
    theorem: int,
    model: Model,
    limits: SearchOptions,
    knows_outcomes: bool,
    seed: int,
) -> tuple[bool, list[Pair]]:
    """Whether the model proves it, and what there is to learn from the search."""
    env = MetamathProofEnv(database, theorem)

    def turns_for(state: str) -> Sequence[Turn]:
        return [Turn("user", state)]

    policy = step_policy(
        env,
        lambda prompts, call: model.sample(prompts, SAMPLES_A_GOAL, seed_from(seed, call), "\n"),
        turns_for,
        limits.expansions,
        knows_outcomes,
    )
    try:
        graph, proof = explore(env, policy, "best-first", limits)
    except NoReply:
        return False, []
    hypotheses = steps.in_brackets(database, theorem)
    pairs = [
        (
            steps.prompt_of(hypotheses, goal.text.partition("\n")[0], steps.OUTCOME),
            f" {steps.PROVED if is_proved else steps.UNPROVED}\n",
        )
        for goal, is_proved in list(outcomes(graph))[: limits.expansions]
    ]
    pairs += steps.notation_of(database).pairs_of(theorem, proof, in_short=True) if proof else []
    return proof is not None, pairs
