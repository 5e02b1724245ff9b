/* What Lean cannot do by itself: supervise, fork, and pass descriptors.

   Usage: worker probe | worker (sandboxed|open) CHANNEL_FD READABLE_PATH...

   The first process only supervises. Its standard input is a pipe from the harness, and when that
   closes, however the harness ended, it kills the process group that holds all the others. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <lean/lean.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

#include "sandbox.h"

int lean_worker_main(int argc, char **argv);
void _ZN4lean15reset_heartbeatEv(void); /* lean::reset_heartbeat() */
void lean_finalize_task_manager(void);
void lean_init_task_manager_using(unsigned threads);

enum { CHANNEL = 3 };
struct frame { uint32_t kind, text_bytes, data_bytes; };

static int sandboxed;
static int out_of_the_way = 100;
static int passed[2] = {-1, -1}; /* the channel and the output pipe of the next fork */

static void die(const char *why) {
    fprintf(stderr, "%s\n", why);
    _exit(70);
}

static lean_obj_res done(void) { return lean_io_result_mk_ok(lean_box(0)); }

/* At each fork libuv closes two low descriptors that it takes for its own. */
static void keep_descriptors(struct cmsghdr *rights) {
    int low[2];
    memcpy(low, CMSG_DATA(rights), sizeof low);
    for (int i = 0; i < 2; i++) {
        passed[i] = fcntl(low[i], F_DUPFD, out_of_the_way);
        close(low[i]);
    }
}

static void receive_exactly(void *buffer, size_t count) {
    while (count > 0) {
        union { struct cmsghdr aligned; char bytes[CMSG_SPACE(sizeof passed)]; } control;
        struct iovec part = {buffer, count};
        struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1,
                                 .msg_control = &control, .msg_controllen = sizeof control};
        ssize_t got = recvmsg(CHANNEL, &message, 0);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) _exit(0);
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        if (rights) keep_descriptors(rights);
        buffer = (char *)buffer + got;
        count -= got;
    }
}

static void send_exactly(const void *buffer, size_t count) {
    while (count > 0) {
        ssize_t sent = write(CHANNEL, buffer, count);
        if (sent < 0 && errno == EINTR) continue;
        if (sent <= 0) _exit(0);
        buffer = (const char *)buffer + sent;
        count -= sent;
    }
}

static lean_obj_res receive_bytes(size_t count) {
    lean_object *bytes = lean_alloc_sarray(1, count, count);
    receive_exactly(lean_sarray_cptr(bytes), count);
    return bytes;
}

lean_obj_res proofgauge_receive(void) {
    struct frame frame;
    receive_exactly(&frame, sizeof frame);
    lean_object *pair = lean_alloc_ctor(0, 2, 0);
    lean_ctor_set(pair, 0, receive_bytes(frame.text_bytes));
    lean_ctor_set(pair, 1, receive_bytes(frame.data_bytes));
    return lean_io_result_mk_ok(pair);
}

lean_obj_res proofgauge_send(uint32_t kind, b_lean_obj_arg text, b_lean_obj_arg data) {
    struct frame frame = {kind, lean_string_size(text) - 1, lean_sarray_size(data)};
    send_exactly(&frame, sizeof frame);
    send_exactly(lean_string_cstr(text), frame.text_bytes);
    send_exactly(lean_sarray_cptr(data), frame.data_bytes);
    return done();
}

static void close_from(int first) {
#ifdef __linux__
    if (syscall(436 /* close_range */, first, ~0U, 0) == 0) return;
#endif
    for (int fd = first; fd < 1024; fd++) close(fd);
}

/* Seldom, so that the harness has time to read what a fork died of. */
static void bury_the_dead(void) {
    static time_t last;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (now.tv_sec == last) return;
    last = now.tv_sec;
    while (waitpid(-1, NULL, WNOHANG) > 0) {}
}

/* Gives 1 in the copy, whose only descriptors are then the two that came with the request. */
lean_obj_res proofgauge_fork(void) {
    lean_finalize_task_manager(); /* its threads would not survive */
    bury_the_dead();
    pid_t pid = fork();
    if (pid == 0) {
        dup2(passed[0], CHANNEL);
        dup2(passed[1], STDOUT_FILENO);
        dup2(passed[1], STDERR_FILENO);
        close_from(CHANNEL + 1);
    } else {
        close(passed[0]);
        close(passed[1]);
    }
    lean_init_task_manager_using(1);
    return lean_io_result_mk_ok(lean_box(pid == 0));
}

lean_obj_res proofgauge_reset_kernel_heartbeats(void) {
    _ZN4lean15reset_heartbeatEv();
    return done();
}

lean_obj_res proofgauge_cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return lean_io_result_mk_ok(lean_box_float(now.tv_sec + now.tv_nsec / 1e9));
}

lean_obj_res proofgauge_confine_thread(void) {
    const char *missing = sandboxed ? confine_task() : NULL;
    if (missing) die(missing);
    return done();
}

lean_obj_res proofgauge_end_threads(void) {
    lean_finalize_task_manager();
    lean_init_task_manager_using(1);
    return done();
}

static int supervise(pid_t group) {
    char byte;
    setpgid(group, group);
    close(CHANNEL);
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR) {}
    kill(-group, SIGKILL);
    while (wait(NULL) > 0 || errno == EINTR) {}
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "probe") == 0) {
        const char *missing = confine_snapshot(NULL, 0);
        if (!missing) missing = confine_task();
        if (missing) die(missing);
        _exit(0);
    }
    if (argc < 3) die("this program is started by proofgauge");
    sandboxed = strcmp(argv[1], "open") != 0;
    dup2(atoi(argv[2]), CHANNEL);
    close_from(CHANNEL + 1);
    long most_files = sysconf(_SC_OPEN_MAX);
    if (most_files > 0 && most_files - 2 < out_of_the_way) out_of_the_way = most_files - 2;
    signal(SIGCHLD, SIG_IGN);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifdef __linux__
    prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
    pid_t pid = fork();
    if (pid < 0) die("no process could be started");
    if (pid > 0) return supervise(pid);

    setpgid(0, 0);
    signal(SIGCHLD, SIG_DFL);
    int nothing = open("/dev/null", O_RDONLY);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
    const char *missing = sandboxed ? confine_snapshot(argv + 3, argc - 3) : NULL;
    if (missing) die(missing);
    return lean_worker_main(1, argv);
}
