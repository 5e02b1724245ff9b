"""Starts a program in a sandbox: `python -I -S confine.py PLAN.json`.

It has the two layers of `worker/sandbox.c`, with no C compiler. It imports nothing of ours.
"""

import ctypes
import errno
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
LANDLOCK_CREATE, LANDLOCK_ADD, LANDLOCK_RESTRICT, CLONE3 = 444, 445, 446, 435
SET_DEATH_SIGNAL, SET_SECCOMP, SET_NO_NEW_PRIVILEGES = 1, 22, 38
LOAD, AND, IF_EQUAL, RETURN = 0x20, 0x54, 0x15, 0x06
ALLOW, FAIL, KILL = 0x7FFF0000, 0x00050000, 0x80000000
CLONE_THREAD, MAP_SHARED_OR_GROWSDOWN = 0x10000, 0x101

# Each system call's number on x86-64 and on ARM64, and each machine's name in seccomp.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
# fmt: off
ALWAYS = {
    "read": (0, 63), "write": (1, 64), "writev": (20, 66), "pread64": (17, 67), "close": (3, 57),
    "lseek": (8, 62), "exit": (60, 93), "exit_group": (231, 94), "execve": (59, 221),
    "brk": (12, 214), "munmap": (11, 215), "mremap": (25, 216), "mprotect": (10, 226),
    "madvise": (28, 233), "futex": (202, 98), "set_robust_list": (273, 99), "rseq": (334, 293),
    "set_tid_address": (218, 96), "arch_prctl": (158, None), "sched_yield": (24, 124),
    "sched_getaffinity": (204, 123), "rt_sigaction": (13, 134), "rt_sigprocmask": (14, 135),
    "rt_sigreturn": (15, 139), "sigaltstack": (131, 132), "restart_syscall": (219, 128),
    "clock_gettime": (228, 113), "gettimeofday": (96, 169), "nanosleep": (35, 101),
    "clock_nanosleep": (230, 115), "getpid": (39, 172), "gettid": (186, 178), "uname": (63, 160),
    "getrandom": (318, 278), "getrusage": (98, 165), "getcwd": (79, 17), "getdents64": (217, 61),
    "stat": (4, None), "lstat": (6, None), "fstat": (5, 80), "newfstatat": (262, 79),
    "statx": (332, 291), "access": (21, None), "faccessat": (269, 48), "faccessat2": (439, 439),
    "readlink": (89, None), "readlinkat": (267, 78), "rename": (82, None), "renameat": (264, 38),
    "unlink": (87, None), "unlinkat": (263, 35), "epoll_create1": (291, 20), "epoll_ctl": (233, 21),
    "epoll_wait": (232, None), "epoll_pwait": (281, 22), "eventfd2": (290, 19), "pipe2": (293, 59),
    "poll": (7, None), "ppoll": (271, 73),
}
# These are allowed where all of some tests hold: the offset of an argument's half, a mask, a value.
SOMETIMES = [
    ((56, 220), [(16, CLONE_THREAD, CLONE_THREAD)]),  # clone: threads, but no processes
    ((9, 222), [(40, MAP_SHARED_OR_GROWSDOWN, 0)]),  # mmap: only what counts as private memory
    ((72, 25), [(24, 0xFFFFFFF8, 0)]),  # fcntl: no F_SETOWN, which could signal others
    ((302, 261), [(32, 0xFFFFFFFF, 0), (36, 0xFFFFFFFF, 0)]),  # prlimit64: to read
    # openat: before Linux 6.2, Landlock lets a file that may be read be truncated.
    ((257, 56), [(32, os.O_TRUNC, 0)]),
    ((257, 56), [(32, 3, os.O_WRONLY)]),
    ((257, 56), [(32, 3, os.O_RDWR)]),
]
# fmt: on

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


def _filter(column: int, machine: int) -> list[tuple[int, int, int, int]]:
    program = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, machine), (RETURN, 0, 0, KILL), (LOAD, 0, 0, 0)]
    for numbers in ALWAYS.values():
        if (number := numbers[column]) is not None:
            program += [(IF_EQUAL, 0, 1, number), (RETURN, 0, 0, ALLOW)]
    # clone3 hides its flags behind a pointer. Told that it is absent, libc uses clone.
    program += [(IF_EQUAL, 0, 1, CLONE3), (RETURN, 0, 0, FAIL | errno.ENOSYS)]
    for pair, tests in SOMETIMES:
        everything = [(0, 0xFFFFFFFF, pair[column]), *tests]
        for done, (offset, mask, value) in enumerate(everything, 1):
            past_the_rule = 3 * (len(everything) - done) + 1
            program += [
                (LOAD, 0, 0, offset),
                (AND, 0, 0, mask),
                (IF_EQUAL, 0, past_the_rule, value),
            ]
        program.append((RETURN, 0, 0, ALLOW))
    return [*program, (RETURN, 0, 0, FAIL | errno.EPERM)]


def confine(readable: list[str], writable: list[str], programs: list[str]) -> None:
    if sys.platform != "linux" or os.uname().machine not in MACHINES:
        raise Missing("the sandbox needs Linux on x86-64 or ARM64")
    if _prctl(SET_NO_NEW_PRIVILEGES, 1):
        raise Missing("privileges could not be dropped")
    _restrict_files(
        dict.fromkeys(readable, READ_FILE)
        | dict.fromkeys(programs, READ_FILE | EXECUTE)
        | dict.fromkeys(writable, READ_FILE | WRITE_FILE | MAKE_FILE | REMOVE_FILE | TRUNCATE)
    )
    program = _filter(*MACHINES[os.uname().machine])
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *step) for step in program))
    if _prctl(SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code))):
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
        if plan["sandbox"]:
            confine(plan["readable"], plan["writable"], plan["programs"])
        if plan["command"]:
            os.execve(plan["command"][0], plan["command"], plan["environment"])
    except (Missing, OSError) as error:
        os.write(2, str(error).encode())
        os._exit(REFUSED)
    os._exit(0)


if __name__ == "__main__":
    main()
