"""Joins a Ray cluster."""

import ipaddress
import logging
import os
import socket
from typing import Any

from proofgauge.core.errors import InputError, SetupError, needing_extra


def connect(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address != "auto":
        host, _, port = address.removeprefix("ray://").rpartition(":")
        if not (host and port.isdecimal() and int(port) < 1 << 16):
            raise InputError(f"--ray takes auto, HOST:PORT or ray://HOST:PORT, not {address!r}")
        # Ray itself would try for minutes.
        try:
            with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as probe:
                own_address = ipaddress.ip_address(probe.getsockname()[0])
        except (OSError, UnicodeError) as failure:
            raise SetupError(f"no Ray cluster answers at {address}: {failure}") from None
        if own_address.is_loopback:
            # Ray would otherwise look for this machine's address on the route to a public server.
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    with needing_extra("ray", "--ray"):
        import ray
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError) as failure:
        raise SetupError(f"the Ray cluster at {address} cannot be joined: {failure}") from None
    return ray
