/* Two layers, each of which holds alone for files. Landlock names what may be read. seccomp lists
   the system calls that may be made: one that is not listed fails with EPERM, so a call that a
   future kernel adds is closed by default. */
#define _GNU_SOURCE
#include "sandbox.h"

#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Spelled out, since a toolchain's kernel headers may predate them. */
enum { CALL_STATX_X86 = 332, CALL_RSEQ_X86 = 334, CALL_STATX_ARM = 291, CALL_RSEQ_ARM = 293 };
enum { CALL_CLONE3 = 435, CALL_CLOSE_RANGE = 436, CALL_FACCESSAT2 = 439 };
enum { CALL_LANDLOCK_CREATE = 444, CALL_LANDLOCK_ADD = 445, CALL_LANDLOCK_RESTRICT = 446 };
enum { ACCESS_READ_FILE = 1 << 2, ACCESS_READ_DIR = 1 << 3, RULE_PATH_BENEATH = 1 };
struct path_beneath { uint64_t allowed; int32_t fd; } __attribute__((packed));

#ifdef __x86_64__
#define THIS_ARCH AUDIT_ARCH_X86_64
#define CALL_STATX CALL_STATX_X86
#define CALL_RSEQ CALL_RSEQ_X86
#else
#define THIS_ARCH AUDIT_ARCH_AARCH64
#define CALL_STATX CALL_STATX_ARM
#define CALL_RSEQ CALL_RSEQ_ARM
#endif
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const int computing[] = {
    SYS_read, SYS_write, SYS_writev, SYS_recvmsg, SYS_close, SYS_exit, SYS_exit_group,
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
    SYS_futex, SYS_set_robust_list, CALL_RSEQ, SYS_sched_yield, SYS_sched_getaffinity,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
    SYS_clock_gettime, SYS_gettimeofday, SYS_nanosleep, SYS_clock_nanosleep,
    SYS_getpid, SYS_gettid, SYS_getrandom, SYS_getrusage,
};

static const int importing_and_forking[] = {
    SYS_fstat, SYS_newfstatat, CALL_STATX, SYS_lseek, SYS_pread64, SYS_getdents64,
    SYS_readlinkat, SYS_faccessat, CALL_FACCESSAT2, SYS_getcwd, SYS_mmap,
    SYS_clone, SYS_wait4, SYS_dup3, CALL_CLOSE_RANGE, SYS_prctl,
    CALL_LANDLOCK_CREATE, CALL_LANDLOCK_RESTRICT,
    /* Lean starts an event loop. */
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2, SYS_pipe2,
#ifdef __x86_64__
    SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_dup2, SYS_epoll_wait,
#endif
};

static struct sock_filter program[256];
static unsigned short length;

static void emit(unsigned short code, uint32_t k, unsigned char yes, unsigned char no) {
    program[length++] = (struct sock_filter){code, yes, no, k};
}
static void load(uint32_t offset) { emit(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0); }
static void finish(uint32_t action) { emit(BPF_RET | BPF_K, action, 0, 0); }

static void on_call(int call, uint32_t action) {
    emit(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1);
    finish(action);
}

/* Allows `call` only where the low half of an argument, under `mask`, equals `value`. */
static void allow_where(int call, int argument, uint32_t mask, uint32_t value) {
    emit(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 5);
    load(offsetof(struct seccomp_data, args) + 8 * argument);
    emit(BPF_ALU | BPF_AND | BPF_K, mask, 0, 0);
    emit(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1);
    finish(SECCOMP_RET_ALLOW);
    load(offsetof(struct seccomp_data, nr));
}

static void begin_filter(void) {
    length = 0;
    load(offsetof(struct seccomp_data, arch));
    emit(BPF_JMP | BPF_JEQ | BPF_K, THIS_ARCH, 1, 0);
    finish(SECCOMP_RET_KILL);
    load(offsetof(struct seccomp_data, nr));
    for (size_t i = 0; i < COUNT(computing); i++) on_call(computing[i], SECCOMP_RET_ALLOW);
    /* clone3 hides its flags behind a pointer. Told that it is absent, libc uses clone. */
    on_call(CALL_CLONE3, SECCOMP_RET_ERRNO | ENOSYS);
}

static const char *install_filter(void) {
    finish(SECCOMP_RET_ERRNO | EPERM);
    struct sock_fprog filter = {length, program};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) ? "this kernel has no seccomp" : NULL;
}

static const char *allow_reading_only(char **paths, int count) {
    long abi = syscall(CALL_LANDLOCK_CREATE, NULL, 0, 1);
    if (abi < 1) return "this kernel has no Landlock (Linux 5.13 or later, switched on)";
    int rights = abi >= 5 ? 16 : abi >= 3 ? 15 : abi == 2 ? 14 : 13;
    uint64_t handled = (1ULL << rights) - 1;
    int rules = syscall(CALL_LANDLOCK_CREATE, &handled, sizeof handled, 0);
    if (rules < 0) return "Landlock refused a rule set";
    for (int i = 0; i < count; i++) {
        struct stat status;
        struct path_beneath rule = {ACCESS_READ_FILE, open(paths[i], O_PATH | O_CLOEXEC)};
        if (rule.fd < 0) continue;
        if (fstat(rule.fd, &status) == 0 && S_ISDIR(status.st_mode)) rule.allowed |= ACCESS_READ_DIR;
        if (syscall(CALL_LANDLOCK_ADD, rules, RULE_PATH_BENEATH, &rule, 0)) return "Landlock refused a path";
        close(rule.fd);
    }
    if (syscall(CALL_LANDLOCK_RESTRICT, rules, 0)) return "Landlock could not be enforced";
    close(rules);
    return NULL;
}

const char *confine_snapshot(char **paths, int count) {
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) return "privileges could not be dropped";
    const char *missing = allow_reading_only(paths, count);
    if (missing) return missing;
    begin_filter();
    for (size_t i = 0; i < COUNT(importing_and_forking); i++)
        on_call(importing_and_forking[i], SECCOMP_RET_ALLOW);
    /* Before Linux 6.2, Landlock lets a file that may be read be truncated. */
    allow_where(SYS_openat, 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY);
#ifdef __x86_64__
    allow_where(SYS_open, 1, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY);
#endif
    /* Descriptor flags only: F_SETOWN would let a process signal others. */
    allow_where(SYS_fcntl, 1, ~7u, 0);
    /* Limits may be read. Both halves of the pointer to new ones must be null. */
    emit(BPF_JMP | BPF_JEQ | BPF_K, SYS_prlimit64, 0, 5);
    load(offsetof(struct seccomp_data, args) + 8 * 2);
    emit(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 3);
    load(offsetof(struct seccomp_data, args) + 8 * 2 + 4);
    emit(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1);
    finish(SECCOMP_RET_ALLOW);
    return install_filter();
}

const char *confine_task(void) {
    const char *missing = allow_reading_only(NULL, 0);
    if (missing) return missing;
    begin_filter();
    allow_where(SYS_clone, 0, CLONE_THREAD, CLONE_THREAD);
    /* Shared and stack-like mappings would escape the limit on private memory. */
    allow_where(SYS_mmap, 3, MAP_SHARED | MAP_GROWSDOWN, 0);
    return install_filter();
}

#else

const char *confine_snapshot(char **paths, int count) {
    return "the sandbox needs Linux on x86-64 or ARM64";
}
const char *confine_task(void) { return confine_snapshot(0, 0); }

#endif
