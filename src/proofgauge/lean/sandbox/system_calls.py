"""The system calls that a sandboxed program may make, as a seccomp filter."""

import errno
import os
import sys
import tempfile
from functools import cache

from proofgauge.lean.sandbox.confine import Missing

# libseccomp passes over those that a machine does not have.
ALWAYS = """
    read write writev pread64 close lseek exit exit_group execve brk munmap mremap mprotect madvise
    futex set_robust_list rseq set_tid_address arch_prctl sched_yield sched_getaffinity rt_sigaction
    rt_sigprocmask rt_sigreturn sigaltstack restart_syscall clock_gettime gettimeofday nanosleep
    clock_nanosleep getpid gettid uname getrandom getrusage getcwd getdents64 stat lstat fstat
    newfstatat statx access faccessat faccessat2 readlink readlinkat rename renameat unlink unlinkat
    epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 pipe2 poll ppoll
"""
CLONE_THREAD, MAP_SHARED_OR_GROWSDOWN = 0x10000, 0x101
# A call, the number of an argument, a mask, and what that argument must be under the mask.
SOMETIMES = [
    ("clone", 0, CLONE_THREAD, CLONE_THREAD),  # threads, but no processes
    ("mmap", 3, MAP_SHARED_OR_GROWSDOWN, 0),  # only what counts as private memory
    ("fcntl", 1, 0xFFFFFFF8, 0),  # no F_SETOWN, which could signal others
    ("prlimit64", 2, (1 << 64) - 1, 0),  # to read
    # Before Linux 6.2, Landlock lets a file that may be read be truncated.
    ("openat", 2, os.O_TRUNC, 0),
    ("openat", 2, os.O_ACCMODE, os.O_WRONLY),
    ("openat", 2, os.O_ACCMODE, os.O_RDWR),
]


@cache
def allowed_calls() -> bytes:
    if sys.platform != "linux" or os.uname().machine not in ("x86_64", "aarch64"):
        raise Missing("the sandbox needs Linux on x86-64 or ARM64")
    try:
        import pyseccomp as seccomp

        calls = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
        calls.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
        for name in ALWAYS.split():
            calls.add_rule(seccomp.ALLOW, name)
        for name, argument, mask, value in SOMETIMES:
            calls.add_rule(
                seccomp.ALLOW, name, seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)
            )
        # clone3 hides its flags behind a pointer. Told that it is absent, libc uses clone.
        calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    except (RuntimeError, OSError) as error:
        raise Missing(f"libseccomp 2.5 or later is needed ({error})") from None
    with tempfile.TemporaryFile() as file:
        calls.export_bpf(file)
        file.seek(0)
        return file.read()
