"""The flags of MA-ProofBench's `evaluation.main`, which are argparse's and are read by argparse."""

import argparse
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from proofgauge.api import ma_proofbench as benchmark
from proofgauge.core.options.checking import CheckerOptions
from proofgauge.models.options import ModelOptions


@dataclass(frozen=True, kw_only=True)
class _Asking(ModelOptions):
    """The benchmark's own settings give way to a server. Those that the user typed do not."""

    typed: Mapping[str, str]

    def given_flags(self) -> Mapping[str, str]:
        return self.typed


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="proofgauge ma-proofbench",
        description="MA-ProofBench with its own flags and files. The endpoint is EXTERNAL_API_URL, "
        "and its key EXTERNAL_API_KEY.",
    )
    add = parser.add_argument
    add("--mode", choices=("infer", "eval"), default="eval")
    add("--model_path", default=os.environ.get("EVAL_MODEL_PATH"), help="default: EVAL_MODEL_PATH")
    add("--dataset_path", type=Path, nargs="+", default=[Path("benchmark/ma_proofbench.jsonl")])
    add("--output_path", "-o", type=Path, required=True)
    add("--predictions_path", type=Path)
    add("--split", nargs="+", choices=("all", "level1", "level2"), default=["all"])
    add("--num_samples", type=int, default=8)
    add("--limit", type=int)
    add("--eval_max_tokens", type=int, help="default: 2048")
    add("--eval_temperature", type=float, help="default: 0.6")
    add("--timeout", type=float, default=480, help="seconds that the server may stay silent")
    add("--prompt_template", default="goedelv2")
    add("--no_think", action="store_true", help="take the whole reply as the Lean candidate")
    add("--api_max_workers", type=int, default=64)
    add = parser.add_argument_group("proofgauge's own").add_argument
    add("--project", type=Path, help="default: the Mathlib that `setup mathlib` installed")
    add("--keep-replies", action="store_true", help="go on from another program's output")
    add("--jobs", type=int)
    add("--lean-timeout", type=float, default=180)
    add("--answer-memory-mb", type=int, default=CheckerOptions().answer_memory_mb)
    add("--allow-native", action="store_true")
    add("--no-sandbox", action="store_true")
    return parser


def run(arguments: Sequence[str]) -> int:
    """Gives the number of samples that are left without a reply or a verdict."""
    parser = _parser()
    flags = parser.parse_args(arguments)
    if flags.mode == "infer" and not flags.model_path:
        parser.error("--mode infer needs --model_path")
    if flags.mode == "eval" and not flags.predictions_path:
        parser.error("--mode eval needs --predictions_path")
    problems = benchmark.read_benchmark(flags.dataset_path, flags.split, flags.limit)
    if flags.mode == "eval":
        options = CheckerOptions(
            project=flags.project,
            jobs=flags.jobs,
            timeout=flags.lean_timeout,
            answer_memory_mb=flags.answer_memory_mb,
            allow_native=flags.allow_native,
            no_sandbox=flags.no_sandbox,
        )
        return benchmark.evaluate(
            problems, flags.predictions_path, flags.output_path, flags.num_samples, options
        )
    model_options = _Asking(
        typed={
            name: f"--eval_{name}"
            for name in ("max_tokens", "temperature")
            if getattr(flags, f"eval_{name}") is not None
        },
        model=flags.model_path,
        base_url=os.environ.get("EXTERNAL_API_URL"),
        api_key_env="EXTERNAL_API_KEY",
        max_tokens=2048 if flags.eval_max_tokens is None else flags.eval_max_tokens,
        temperature=0.6 if flags.eval_temperature is None else flags.eval_temperature,
        top_p=0.95,
        reasoning_effort="high",
        concurrency=flags.api_max_workers,
        request_timeout=max(flags.timeout, 4 * 3600),
        idle_timeout=flags.timeout,
    )
    return benchmark.infer(
        problems,
        flags.output_path,
        flags.num_samples,
        flags.prompt_template,
        flags.no_think,
        model_options,
        flags.keep_replies,
    )
