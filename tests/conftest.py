import os
import signal

import pytest
from hypothesis import settings
from scripted_server import ScriptedServer
from serving import serving

from proofgauge import Checker
from proofgauge.core.files.cache import cache_dir
from proofgauge.lean.toolchain.install import default_toolchain

# Tests run side by side, where the threads of PyTorch would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# No test may fetch Mathlib or a benchmark from its home.
os.environ["GIT_ALLOW_PROTOCOL"] = "file"
# A shell makes its background jobs ignore Ctrl-C, and our commands would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def _is_left_out(item, config):
    if item.get_closest_marker("slow") and not config.getoption("--slow"):
        return True
    mark, case = item.get_closest_marker("exhaustive"), item.name.partition("[")[2]
    is_exhaustive = mark and any(part in case for part in mark.args or [""])
    return is_exhaustive and not os.environ.get("PROOFGAUGE_ALL_CASES")


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if _is_left_out(item, config)])
    items[:] = [item for item in items if not _is_left_out(item, config)]


@pytest.fixture(scope="session")
def toolchain():
    return default_toolchain()


@pytest.fixture(scope="session")
def checker():
    with Checker(jobs=2, timeout=20, backend="worker") as checker:
        yield checker


@pytest.fixture(scope="session")
def strict_checker():
    """One slot and tight limits, so that what one answer does would reach the next."""
    with Checker(jobs=1, timeout=3, answer_memory_mb=400) as checker:
        yield checker


@pytest.fixture(scope="session")
def lean_server():
    with serving("--jobs", 2) as server:
        yield server


@pytest.fixture
def server():
    """It proves everything by `omega` until a test gives it another script."""
    with ScriptedServer(lambda exchange: exchange.say("```lean\nby omega\n```")) as server:
        yield server


@pytest.fixture(autouse=True)
def no_real_endpoint(monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "EXTERNAL_API_URL", "EXTERNAL_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("PROOFGAUGE_API_KEY", "LEAN_SERVER_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture(scope="session")
def own_cache(tmp_path_factory, checker):
    """Snapshots go to a cache of their own, which shares the user's Lean and worker."""
    folder = tmp_path_factory.mktemp("cache")
    for entry in cache_dir().iterdir():
        if entry.name in ("toolchains", "workers", "trials", "portable"):
            (folder / entry.name).symlink_to(entry)
    return folder
