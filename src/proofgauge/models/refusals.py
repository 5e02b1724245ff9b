"""What a server's error means, whether it came with an HTTP status or inside a 200."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from proofgauge.core.text import decoded

UNSUPPORTED = (
    r"unsupported|not support|unknown|unrecognized|unexpected|not (permitted|allowed|enabled)"
    r"|only .*(default|allowed|supported)|must be verified|deprecated|cannot both"
)
OUT_OF_RANGE = r"invalid\b|must be|should be|in range|range of|too large|at most|maximum allowed"
TOO_LONG = (
    r"context.(length|size|window|limit)|too long|too many tokens|max_model_len|input token count"
    r"|maximum (allowed|model|prompt) length|`inputs` (tokens|must have)"
)
MODERATED = r"moderation|flagged|content.(management.)?(policy|filter)"
HOPELESS = (
    r"model_not_found|api.key|model\b.*(not found|not exist|is invalid)|(invalid|unknown) model"
)
NO_TOOLS = (
    r"enable-auto-tool-choice|tool-call-parser|requires --jinja"
    r"|(not support|no endpoints found that support|unsupported|unknown|unrecognized|unexpected)"
    r"[^.]{0,60}\b(tools?|tool.(use|call\w*)|function.call\w*)\b"
    r"|\b(tools|tool.(use|call\w*)|function.call\w*)\b[^.]{0,40}"
    r"(unsupported|not (supported|permitted|allowed|enabled))"
)
BAD_REQUEST = (200, 400, 422)


class Refusal(Exception):
    """Its status is 200 if it came inside a reply and names none."""

    def __init__(self, body: object, status: int = 200) -> None:
        # Gemini sends a list of one, and vLLM and SGLang may leave out the outer object.
        body = body[0] if isinstance(body, list) and body else body
        error = body.get("error") or body if isinstance(body, dict) else body
        fields: dict[str, Any] = error if isinstance(error, dict) else {}
        message = fields.get("message", error)
        message = message if isinstance(message, str) else json.dumps(message)
        self.metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
        self.is_inside_a_reply = status == 200
        code = fields.get("code")
        self.status = (
            code if status == 200 and isinstance(code, int) and 400 <= code < 600 else status
        )
        labels = dict.fromkeys(str(fields[k]) for k in ("param", "type", "code") if fields.get(k))
        words = message + (f" ({', '.join(labels)})" if labels else "")
        # OpenRouter passes on a provider's own words in `raw`. Other fields may quote the prompt.
        self._words = f"{words} {self.metadata.get('raw', '')}"[:4000]
        shown = f" {json.dumps(self.metadata, ensure_ascii=False)}" if self.metadata else ""
        super().__init__(words + shown)

    @staticmethod
    def in_bytes(data: bytes, status: int = 200) -> "Refusal":
        text = decoded(data)
        with suppress(ValueError, RecursionError):
            return Refusal(json.loads(text), status)
        return Refusal(text, status)

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self._words, re.IGNORECASE)

    @property
    def is_spent_quota(self) -> bool:
        return bool(self.says("insufficient_quota"))

    @property
    def is_overflow(self) -> bool:
        return self.status == 413 or (self.status in BAD_REQUEST and bool(self.says(TOO_LONG)))

    @property
    def is_moderation(self) -> bool:
        is_flagged = self.metadata.keys() & {"reasons", "flagged_input", "patterns"}
        return self.status in (400, 403) and bool(is_flagged or self.says(MODERATED))

    @property
    def is_of_tools(self) -> bool:
        """Servers say so with a 400, a 404 or a 500."""
        return bool(self.says(NO_TOOLS))

    @property
    def is_hopeless(self) -> bool:
        return bool(self.says(HOPELESS))

    def unsupported(self, settings: Iterable[str]) -> list[str]:
        """Those of `settings` that the server does not take at all."""
        return self._named(settings) if self.says(UNSUPPORTED) else []

    def objected_to(self, settings: Iterable[str]) -> list[str]:
        """Also those whose values it does not take."""
        return self._named(settings) if self.says(f"{UNSUPPORTED}|{OUT_OF_RANGE}") else []

    def _named(self, settings: Iterable[str]) -> list[str]:
        """Servers write `top_p`, `top-p` or `topP`. OpenAI refuses `logprobs` with a 403."""
        if self.status not in (*BAD_REQUEST, 403):
            return []
        return [
            name
            for name in settings
            if self.says(rf"\b{'[_ .-]?'.join(map(re.escape, name.split('_')))}\b")
        ]
