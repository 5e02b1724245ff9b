"""A Ray cluster on loopback: a head with no CPUs, and nodes of one CPU that can be killed."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from proofgauge.core.files.cache import cache_dir

HOLD_A_CLUSTER = """
import sys
from ray.cluster_utils import Cluster

small = {"num_gpus": 0, "object_store_memory": 100_000_000}
cluster = Cluster()
cluster.add_node(num_cpus=0, include_dashboard=False, **small)
nodes = [cluster.add_node(num_cpus=1, **small) for _ in range(int(sys.argv[1]))]
pids = [node.all_processes["raylet"][0].process.pid for node in nodes]
print("ready", cluster.address, *pids, flush=True)
sys.stdin.read()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def kill_with_descendants(pid):
    """As a power cut would, with no notice."""
    with suppress(psutil.Error):
        top = psutil.Process(pid)
        for process in [top, *top.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()


@dataclass
class Cluster:
    address: str
    nodes: list[int]
    # What a driver needs in its environment.
    token: dict[str, str]


@contextmanager
def ray_cluster(nodes):
    # Ray's socket paths must be short.
    folder = Path(tempfile.mkdtemp(prefix="ray"))
    # Without this file in its home, Ray's head asks cloud metadata addresses where it runs.
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    environment = {
        "HOME": str(folder),
        "RAY_TMPDIR": str(folder),
        "PROOFGAUGE_CACHE": str(cache_dir()),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Keeps Ray to loopback, and from looking for a route to a public server.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_A_CLUSTER, str(nodes)],
        env=os.environ | environment | token,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as holder:
        try:
            _, address, *pids = next(s for s in holder.stdout if s.startswith("ready")).split()
            yield Cluster(address, list(map(int, pids)), token)
        finally:
            kill_with_descendants(holder.pid)
            shutil.rmtree(folder, ignore_errors=True)
