"""What flags and keyword arguments choose. Each docstring is the help of its flags."""

import math

from proofgauge.core.errors import InputError


def require_positive(flag: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise InputError(f"{flag} must be a positive number, not {value}")
