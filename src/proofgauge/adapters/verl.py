"""verl's custom reward function."""

from typing import Any

from proofgauge.adapters.reward import Reward

# verl adds these where it also runs a reward model.
OF_A_REWARD_MODEL = ("reward_router_address", "reward_model_tokenizer")


def compute_score(
    data_source: object,
    solution_str: str,
    ground_truth: object,
    extra_info: object = None,
    **options: Any,
) -> dict[str, float]:
    """`ground_truth` is the task, and `options` are those of `Reward`. verl cannot leave a sample
    out, so one with no verdict scores 0 and is counted in `no_verdict`."""
    reward = Reward(**{k: v for k, v in options.items() if k not in OF_A_REWARD_MODEL})
    (verdict,) = reward.verdicts([(ground_truth, solution_str)])
    return {
        "score": reward.of(verdict) or 0.0,
        "acc": verdict.reward or 0.0,
        "no_verdict": float(verdict.accepted is None),
    }
