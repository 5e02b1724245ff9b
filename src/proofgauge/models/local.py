"""A Hugging Face model in this process. For many samples, a server such as vLLM is far faster."""

import os
import threading
from collections.abc import Sequence
from typing import Any

import msgspec

from proofgauge.core import NoReply, PromptTooLong, Reply, Settings, SetupError, Turn, Usage
from proofgauge.core.errors import needing_extra
from proofgauge.models import Sampling


class LocalModel:
    def __init__(self, name: str, sampling: Sampling) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        with needing_extra("local", "a local model"):
            import torch
            import transformers
        self._name = name
        self._sampling = sampling
        self._lock = threading.Lock()
        self._closed = False
        place = name.removeprefix("hf:")
        transformers.logging.set_verbosity_error()
        try:
            config = transformers.AutoConfig.from_pretrained(place, trust_remote_code=False)
            kind: Any = (
                transformers.AutoModelForSeq2SeqLM
                if config.is_encoder_decoder
                else transformers.AutoModelForCausalLM
            )
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
                place, trust_remote_code=False
            )
            on_gpu = torch.cuda.is_available()
            model = kind.from_pretrained(
                place, dtype="auto" if on_gpu else torch.float32, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise SetupError(f"the model {name} cannot be loaded: {error}") from None
        self._model = model.to("cuda" if on_gpu else "cpu").eval()

    @property
    def settings(self) -> Settings:
        return {"model": self._name, **msgspec.to_builtins(self._sampling)}

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer(text, add_special_tokens=False)["input_ids"])

    def _encode(self, turns: Sequence[Turn]) -> Any:
        if self._sampling.api == "chat" and self._tokenizer.chat_template:
            return self._tokenizer.apply_chat_template(
                msgspec.to_builtins(list(turns)),
                add_generation_prompt=True,
                return_dict=True,
                return_tensors="pt",
            )
        return self._tokenizer("".join(turn.content for turn in turns), return_tensors="pt")

    def complete(self, turns: Sequence[Turn], seed: int | None) -> Reply:
        import torch

        model, sampling = self._model, self._sampling
        with self._lock, torch.inference_mode():
            if self._closed:
                raise NoReply("the run was stopped")
            inputs = self._encode(turns).to(model.device)
            prompt_tokens = inputs["input_ids"].shape[1]
            echoed = 1 if model.config.is_encoder_decoder else prompt_tokens
            window = getattr(model.config, "max_position_embeddings", None)
            room = min(sampling.max_tokens, window - echoed) if window else sampling.max_tokens
            if room < 1:
                raise PromptTooLong(
                    f"the prompt has {prompt_tokens} tokens, and the model takes {window}"
                )
            if seed is None:
                torch.seed()
            else:
                torch.manual_seed(seed)
            # As at an endpoint: no top-k unless it is asked for.
            random = {
                "temperature": sampling.temperature or 1.0,
                "top_p": sampling.top_p or 1.0,
                "top_k": 0,
            }
            how = (
                {"do_sample": False} if sampling.temperature == 0 else {"do_sample": True, **random}
            )
            try:
                written = model.generate(
                    inputs["input_ids"],
                    attention_mask=inputs["attention_mask"],
                    max_new_tokens=room,
                    stopping_criteria=[lambda *_, **__: self._closed],
                    **how | sampling.extra_body,
                )[0, echoed:].tolist()
            except torch.OutOfMemoryError:
                raise NoReply("the GPU ran out of memory") from None
            except ValueError as error:
                raise SetupError(f"the model refuses its settings: {error}") from None
            if self._closed:
                raise NoReply("the run was stopped")
            ends = model.generation_config.eos_token_id
            ended = written[-1] in (ends if isinstance(ends, list) else [ends])
            text = self._tokenizer.decode(written, skip_special_tokens=True)
            if (stop := sampling.stop_for(turns)) and stop in text:
                text, ended = text.partition(stop)[0], True
            return Reply(
                text=text,
                finish_reason="stop" if ended else "length",
                usage=Usage(calls=1, prompt_tokens=prompt_tokens, completion_tokens=len(written)),
            )

    def close(self) -> None:
        self._closed = True
        # Python cannot exit cleanly while another thread is inside PyTorch.
        with self._lock:
            pass
