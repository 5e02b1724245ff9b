"""An embedding model in this process, for retrieval."""

import threading
from collections.abc import Sequence
from typing import Any

from proofgauge.core.errors import needing_extra
from proofgauge.models.pretrained import identity_of, loading, place_of


class EmbeddingModel:
    def __init__(self, name: str) -> None:
        with loading(name):
            with needing_extra("embed", "retrieval by an embedding model"):
                from sentence_transformers import SentenceTransformer
            self._model = SentenceTransformer(place_of(name), trust_remote_code=False)
        self.name = identity_of(name)
        self._lock = threading.Lock()

    def of_documents(self, texts: Sequence[str]) -> Any:
        with self._lock:
            return self._model.encode_document(
                list(texts), normalize_embeddings=True, show_progress_bar=False
            )

    def of_query(self, text: str) -> Any:
        with self._lock:
            return self._model.encode_query(
                text, normalize_embeddings=True, show_progress_bar=False
            )
