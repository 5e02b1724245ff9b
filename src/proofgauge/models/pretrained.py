"""Loading Hugging Face models, from the Hub or from a folder. None may bring code of its own."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from proofgauge.core import ProofgaugeError, SetupError
from proofgauge.core.errors import needing_extra

SAMPLED_BYTES = 1 << 16


def place_of(name: str) -> str:
    return name.removeprefix("hf:")


def identity_of(name: str) -> str:
    """A folder's also changes with its weights, of which the end and the middle are read."""
    if name.startswith("hf:") or not Path(name).is_dir():
        return name
    digest = hashlib.sha256()
    for path in sorted([*Path(name).glob("*.safetensors"), *Path(name).glob("*.bin")]):
        size = path.stat().st_size
        with path.open("rb") as file:
            for start in (size // 2, max(0, size - SAMPLED_BYTES)):
                file.seek(start)
                digest.update(file.read(SAMPLED_BYTES))
    return f"{Path(name).resolve().name}@{digest.hexdigest()[:12]}"


@contextmanager
def loading(name: str) -> Iterator[None]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    with needing_extra("local", "a local model"):
        import torch  # noqa: F401
        import transformers
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except ProofgaugeError:
        raise
    # Each library under these loaders has errors of its own for a damaged file.
    except Exception as error:
        raise SetupError(f"the model {name} cannot be loaded: {error}") from None


def load_language_model(name: str, full_precision: bool = False) -> tuple[Any, Any]:
    """The model, on the GPU if there is one, and its tokenizer."""
    with loading(name):
        import torch
        import transformers

        place, on_gpu = place_of(name), torch.cuda.is_available()
        config = transformers.AutoConfig.from_pretrained(place, trust_remote_code=False)
        kind: Any = (
            transformers.AutoModelForSeq2SeqLM
            if config.is_encoder_decoder
            else transformers.AutoModelForCausalLM
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, trust_remote_code=False)
        dtype = "auto" if on_gpu and not full_precision else torch.float32
        model = kind.from_pretrained(place, dtype=dtype, trust_remote_code=False)
        return model.to("cuda" if on_gpu else "cpu").eval(), tokenizer


def window_of(model: Any) -> int | None:
    window: int | None = getattr(model.config, "max_position_embeddings", None)
    return window
