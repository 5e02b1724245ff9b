"""A Hugging Face causal model, taught to complete prompts."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from proofgauge.core import InputError, SetupError
from proofgauge.core.errors import needing_extra
from proofgauge.core.files.jsonl import writing
from proofgauge.models.pretrained import load_language_model, window_of

# A prompt and its completion.
Pair = tuple[str, str]
Encoded = tuple[list[int], list[int]]
UNSCORED = -100


class Student:
    def __init__(
        self, base: str, lora_rank: int | None = None, seed: int = 0, rows_at_once: int = 1
    ) -> None:
        self.model, self.tokenizer = load_language_model(base, full_precision=not lora_rank)
        if self.model.config.is_encoder_decoder:
            raise InputError(
                f"{base} is an encoder and a decoder, and `train` needs a causal model"
            )
        self.window = window_of(self.model)
        self._rows_at_once = rows_at_once
        self._has_adapters = bool(lora_rank)
        if lora_rank:
            with needing_extra("local", "LoRA"):
                import peft
            torch.manual_seed(seed)
            adapters = peft.LoraConfig(
                r=lora_rank, lora_alpha=2 * lora_rank, target_modules="all-linear"
            )
            # It tells of a setting that it then corrects itself.
            warnings.filterwarnings("ignore", "fan_in_fan_out")
            self.model = peft.get_peft_model(self.model, adapters)

    def count_tokens(self, text: str) -> int:
        return len(self.tokenizer(text, add_special_tokens=False)["input_ids"])

    def _encode(self, pair: Pair) -> Encoded:
        """Apart, as the model will meet them when it writes."""
        completion = self.tokenizer(pair[1], add_special_tokens=False)["input_ids"]
        return self.tokenizer(pair[0])["input_ids"], completion

    def _summed_losses(self, rows: Sequence[Encoded]) -> Any:
        """For each row, over its completion. Padding is on the left, so few logits are needed."""
        device = self.model.device
        length, kept = max(len(p) + len(c) for p, c in rows), max(len(c) for _, c in rows)

        def padded(lists: Sequence[list[int]], size: int, blank: int) -> Any:
            return torch.tensor([[blank] * (size - len(one)) + one for one in lists], device=device)

        tokens = padded([p + c for p, c in rows], length, 0)[:, :-1]
        mask = padded([[1] * (len(p) + len(c)) for p, c in rows], length, 0)[:, :-1]
        has_bfloat = device.type == "cuda" and torch.cuda.is_bf16_supported()
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat):
            logits = self.model(
                input_ids=tokens,
                attention_mask=mask,
                position_ids=(mask.cumsum(-1) - 1).clamp(min=0),
                logits_to_keep=kept,
                use_cache=False,
            ).logits[:, -kept:]
        wanted = padded([c for _, c in rows], kept, UNSCORED)
        losses = torch.nn.functional.cross_entropy(
            logits.float().flatten(0, 1), wanted.flatten(), reduction="none"
        )
        return losses.view(len(rows), kept).sum(-1)

    def losses_of(self, pairs: Sequence[Pair]) -> Iterator[Any]:
        """In parts that add up to the mean loss of a completion's token."""
        rows = sorted(map(self._encode, pairs), key=lambda row: len(row[0]))
        tokens = sum(len(completion) for _, completion in rows)
        for start in range(0, len(rows), self._rows_at_once):
            try:
                yield self._summed_losses(rows[start : start + self._rows_at_once]).sum() / tokens
            except torch.OutOfMemoryError:
                raise SetupError(
                    "the GPU ran out of memory: lower --micro-batch, or use --lora"
                ) from None

    def measure(self, pair: Pair) -> tuple[float, int]:
        """The completion's summed loss, and its tokens."""
        row = self._encode(pair)
        with torch.inference_mode():
            return self._summed_losses([row]).item(), len(row[1])

    def assess(self, pairs: Sequence[Pair]) -> dict[str, float]:
        was_training = self.model.training
        self.model.eval()
        measured = list(map(self.measure, pairs))
        self.model.train(was_training)
        tokens = sum(count for _, count in measured)
        return {"loss": sum(total for total, _ in measured) / tokens} if pairs else {}

    def save(self, folder: Path) -> None:
        """With any adapters merged in, so that every tool can load it."""
        whole = self.model.merge_and_unload() if self._has_adapters else self.model
        with writing(folder):
            whole.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
