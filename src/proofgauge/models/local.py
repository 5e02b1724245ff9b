"""A Hugging Face model in this process. For many samples, a server such as vLLM is far faster."""

import inspect
import threading
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from proofgauge.core import NoReply, PromptTooLong, Reply, Settings, SetupError, Turn, Usage
from proofgauge.core.model import NoToolCalls, ToolSpec
from proofgauge.models import Sampling
from proofgauge.models.pretrained import identity_of, load_language_model, window_of


class _Writing:
    """Follows a batch token by token, since keeping every step's logits takes gigabytes."""

    def __init__(self, rows: int, is_over: Callable[[list[int]], bool]) -> None:
        self.tokens: list[list[int]] = [[] for _ in range(rows)]
        self.log_probabilities = [0.0] * rows
        self.ended = [False] * rows
        self._is_over = is_over
        self._odds: Any = None

    def see_logits(self, _: Any, logits: Any) -> Any:
        self._odds = logits.log_softmax(-1)
        return logits

    def see_tokens(self, sequences: Any, *_: Any, **__: Any) -> Any:
        chosen = self._odds.gather(1, sequences[:, -1:])[:, 0].tolist()
        for row, token in enumerate(sequences[:, -1].tolist()):
            if not self.ended[row]:
                self.tokens[row].append(token)
                self.log_probabilities[row] += chosen[row]
                self.ended[row] = self._is_over(self.tokens[row])
        return sequences.new_tensor(self.ended).bool()


class LocalModel:
    def __init__(
        self, name: str, sampling: Sampling, loaded: tuple[Any, Any] | None = None
    ) -> None:
        """`loaded` is a model in training, with its tokenizer."""
        self._model, self._tokenizer = loaded or load_language_model(name)
        self._name = name
        self._weights = name if loaded else identity_of(name)
        self._sampling = sampling
        self._lock = threading.Lock()
        self._closed = False
        self._is_causal = not self._model.config.is_encoder_decoder
        self.window = window_of(self._model) if self._is_causal else None

    @property
    def settings(self) -> Settings:
        named = {"model": self._name, "weights": self._weights}
        return {**named, **msgspec.to_builtins(self._sampling)}

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer(text, add_special_tokens=False)["input_ids"])

    def _encode(self, turns: Sequence[Turn]) -> list[int]:
        if self._sampling.api == "chat" and self._tokenizer.chat_template:
            encoded = self._tokenizer.apply_chat_template(
                msgspec.to_builtins(list(turns)), add_generation_prompt=True, return_dict=True
            )
        else:
            encoded = self._tokenizer("".join(turn.content for turn in turns))
        return list(encoded["input_ids"])

    def complete(
        self, turns: Sequence[Turn], seed: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Reply:
        if tools:
            raise NoToolCalls("a model in this process makes no native tool calls")
        ((reply,),) = self.sample([turns], 1, seed, self._sampling.stop_for(turns))
        if isinstance(reply, NoReply):
            raise reply
        return reply

    def sample(
        self, prompts: Sequence[Sequence[Turn]], count: int, seed: int | None, stop: str | None
    ) -> list[list[Reply | NoReply]]:
        import torch

        count = 1 if self._sampling.temperature == 0 else count
        with self._lock, torch.inference_mode():
            torch.manual_seed(torch.seed() if seed is None else seed)
            encoded = [self._encode(turns) for turns in prompts]
            fitting = [tokens for tokens in encoded if self._room_after(tokens) > 0]
            # Padding is no gain on a CPU, and would take from a short prompt's room.
            is_one_batch = self._model.device.type != "cpu" and all(
                self._room_after(tokens) == self._sampling.max_tokens for tokens in fitting
            )
            batches = [fitting] if is_one_batch and fitting else [[tokens] for tokens in fitting]
            written = (replies for batch in batches for replies in self._write(batch, count, stop))
            return [
                next(written) if self._room_after(tokens) > 0 else [self._too_long(tokens)]
                for tokens in encoded
            ]

    def _room_after(self, tokens: list[int]) -> int:
        most = self._sampling.max_tokens
        return min(most, self.window - len(tokens)) if self.window else most

    def _too_long(self, tokens: list[int]) -> PromptTooLong:
        return PromptTooLong(
            f"the prompt has {len(tokens)} tokens, and the model takes {self.window} "
            "with its reply: lower --context-tokens or --max-tokens"
        )

    def _write(
        self, prompts: list[list[int]], count: int, stop: str | None
    ) -> list[list[Reply | NoReply]]:
        import torch

        ends = self._model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]

        def text_of(tokens: list[int]) -> str:
            return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

        def is_over(tokens: list[int]) -> bool:
            has_stop = stop is not None and stop in text_of(tokens[-len(stop) - 2 :])
            return self._closed or tokens[-1] in ends or has_stop

        writing = _Writing(len(prompts) * count, is_over)
        try:
            if not self._closed:
                self._generate(prompts, count, writing)
        except torch.OutOfMemoryError:
            return [[NoReply("the GPU ran out of memory")] for _ in prompts]
        except ValueError as error:
            raise SetupError(f"the model refuses its settings: {error}") from None
        if self._closed:
            return [[NoReply("the run was stopped")] for _ in prompts]
        is_cramped = min(map(self._room_after, prompts)) < self._sampling.max_tokens
        replies: list[Reply | NoReply] = [
            self._too_long(prompts[row // count])
            if is_cramped and not writing.ended[row]
            else Reply(
                text=text_of(tokens).partition(stop)[0] if stop else text_of(tokens),
                finish_reason="stop" if writing.ended[row] else "length",
                log_probability=writing.log_probabilities[row],
                usage=Usage(
                    calls=1,
                    prompt_tokens=0 if row % count else len(prompts[row // count]),
                    completion_tokens=len(tokens),
                ),
            )
            for row, tokens in enumerate(writing.tokens)
        ]
        return [replies[start : start + count] for start in range(0, len(replies), count)]

    def _generate(self, prompts: list[list[int]], count: int, writing: _Writing) -> None:
        import torch

        model, sampling, longest = self._model, self._sampling, max(map(len, prompts))
        padded = [[0] * (longest - len(tokens)) + tokens for tokens in prompts]
        seen = [[0] * (longest - len(tokens)) + [1] * len(tokens) for tokens in prompts]
        tokens, mask = (torch.tensor(rows, device=model.device) for rows in (padded, seen))
        how: dict[str, Any] = {"do_sample": sampling.temperature != 0, "num_beams": 1}
        if how["do_sample"]:
            # As at an endpoint: no top-k unless it is asked for.
            how |= {"temperature": sampling.temperature or 1.0, "top_p": sampling.top_p or 1.0}
            how |= {"top_k": 0}
        if count > 1 and longest > 1 and self._is_causal:
            # Each prompt is read once for all of its samples.
            places = (mask.cumsum(-1) - 1).clamp(min=0)
            cache = model.base_model(
                tokens[:, :-1],
                attention_mask=mask[:, :-1],
                position_ids=places[:, :-1],
                use_cache=True,
            ).past_key_values
            cache.batch_repeat_interleave(count)
            # Transformers has renamed it.
            is_new = "cache" in inspect.signature(model.prepare_inputs_for_generation).parameters
            how["cache" if is_new else "past_key_values"] = cache
        model.generate(
            tokens.repeat_interleave(count, 0),
            attention_mask=mask.repeat_interleave(count, 0),
            max_new_tokens=min(map(self._room_after, prompts)),
            logits_processor=[writing.see_logits],
            stopping_criteria=[writing.see_tokens],
            pad_token_id=self._tokenizer.pad_token_id or 0,
            **how | sampling.extra_body,
        )

    def close(self) -> None:
        self._closed = True
        # Python cannot exit cleanly while another thread is inside PyTorch.
        with self._lock:
            pass
