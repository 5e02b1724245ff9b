"""Starts a program in a sandbox: `python -I -S confine.py PLAN.json`.

It has the two layers of `worker/src/sandbox.c`, with no C compiler. It imports nothing of ours.
"""

import ctypes
import json
import os
import resource
import signal
import stat
import struct
import sys

REFUSED = 125
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = (1 << bit for bit in range(4))
REMOVE_FILE, MAKE_FILE, TRUNCATE = 1 << 5, 1 << 8, 1 << 14
LANDLOCK_CREATE, LANDLOCK_ADD, LANDLOCK_RESTRICT = 444, 445, 446
SET_DEATH_SIGNAL, SET_SECCOMP, SET_NO_NEW_PRIVILEGES = 1, 22, 38

libc = ctypes.CDLL(None, use_errno=True)


class Missing(Exception):
    """What this system lacks."""


def _call(number: int, *arguments: object) -> int:
    wide = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    return int(libc.syscall(ctypes.c_long(number), *wide))


def _prctl(option: int, first: int, second: object = None) -> int:
    return int(libc.prctl(option, ctypes.c_ulong(first), second, None, None))


def _restrict_files(rights: dict[str, int]) -> None:
    version = _call(LANDLOCK_CREATE, None, 0, 1)
    if version < 1:
        raise Missing("this kernel has no Landlock (Linux 5.13 or later, switched on)")
    handled = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    rules = _call(LANDLOCK_CREATE, struct.pack("=Q", handled), 8, 0)
    for path, allowed in rights.items():
        try:
            handle = os.open(path, os.O_PATH)
        except OSError:
            continue
        listing = READ_DIR if stat.S_ISDIR(os.fstat(handle).st_mode) else 0
        if _call(
            LANDLOCK_ADD, rules, 1, struct.pack("=Qi", (allowed | listing) & handled, handle), 0
        ):
            raise Missing("Landlock refused a path")
        os.close(handle)
    if _call(LANDLOCK_RESTRICT, rules, 0):
        raise Missing("Landlock could not be enforced")
    os.close(rules)


def confine(readable: list[str], writable: list[str], programs: list[str], calls: bytes) -> None:
    if _prctl(SET_NO_NEW_PRIVILEGES, 1):
        raise Missing("privileges could not be dropped")
    _restrict_files(
        dict.fromkeys(readable, READ_FILE)
        | dict.fromkeys(programs, READ_FILE | EXECUTE)
        | dict.fromkeys(writable, READ_FILE | WRITE_FILE | MAKE_FILE | REMOVE_FILE | TRUNCATE)
    )
    code = ctypes.create_string_buffer(calls)
    if _prctl(SET_SECCOMP, 2, struct.pack("HP", len(calls) // 8, ctypes.addressof(code))):
        raise Missing("this kernel has no seccomp")


def main() -> None:
    with open(sys.argv[1], "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        plan = json.load(file)
    if sys.platform == "linux":
        _prctl(SET_DEATH_SIGNAL, signal.SIGKILL)
    if os.getppid() != plan["harness"]:
        os._exit(REFUSED)
    for name, wanted in plan["limits"].items():
        hard = resource.getrlimit(getattr(resource, name))[1]
        value = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(getattr(resource, name), (value, value))
    try:
        if plan["calls"] is not None:
            confine(
                plan["readable"], plan["writable"], plan["programs"], bytes.fromhex(plan["calls"])
            )
        if plan["command"]:
            os.execve(plan["command"][0], plan["command"], plan["environment"])
    except (Missing, OSError) as error:
        os.write(2, str(error).encode())
        os._exit(REFUSED)
    os._exit(0)


if __name__ == "__main__":
    main()
