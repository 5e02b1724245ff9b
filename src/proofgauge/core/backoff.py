from tenacity import wait_exponential, wait_random_exponential
from tenacity.wait import wait_base


def backoff(first: float, longest: float) -> wait_base:
    """Doubles each time. Half of each wait is random, so that clients do not return together."""
    return wait_exponential(first / 2, longest / 2) + wait_random_exponential(
        first / 2, longest / 2
    )
