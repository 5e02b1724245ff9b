import pytest
from hypothesis import settings

from proofgauge import Checker
from proofgauge.lean.toolchain import default_toolchain

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def toolchain():
    return default_toolchain()


@pytest.fixture(scope="session")
def checker():
    with Checker(jobs=2, timeout=20) as checker:
        yield checker


@pytest.fixture(scope="session")
def strict_checker():
    """One lane and tight limits, so that what one answer does would reach the next."""
    with Checker(jobs=1, timeout=3, answer_memory_mb=400) as checker:
        yield checker
