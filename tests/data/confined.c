/* Usage: confined (none|snapshot|task) FOLDER PORT PID
   Confines itself as a worker does, then prints the name of each deed that succeeds. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox.h"

static void say(const char *deed, int succeeded) {
    if (succeeded) dprintf(STDOUT_FILENO, "%s\n", deed);
}

static const char *folder;

static char *at(const char *name) {
    char *path;
    return asprintf(&path, "%s/%s", folder, name) < 0 ? NULL : path;
}

int main(int argc, char **argv) {
    if (argc == 1) return say("exec", 1), 0;
    folder = argv[2];
    char *readable[] = {at("library")};
    if (strcmp(argv[1], "none") != 0 && confine_snapshot(readable, 1)) return 1;
    if (strcmp(argv[1], "task") == 0 && confine_task()) return 1;

    say("read-library", open(at("library/module"), O_RDONLY) >= 0);
    say("write-library", open(at("library/module"), O_WRONLY) >= 0);
    say("read-secret", open(at("secret"), O_RDONLY) >= 0);
    say("create", open(at("made"), O_CREAT | O_WRONLY, 0600) >= 0);
    say("chmod", chmod(at("secret"), 0600) == 0);
    say("truncate", truncate(at("secret"), 0) == 0);
    say("unlink", unlink(at("secret")) == 0);
    struct sockaddr_in server = {AF_INET, htons(atoi(argv[3])), {htonl(INADDR_LOOPBACK)}};
    say("connect", connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&server, sizeof server) == 0);
    say("unix-socket", socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
    say("signal", kill(atoi(argv[4]), 0) == 0);
    say("signal-by-descriptor", fcntl(STDOUT_FILENO, F_SETOWN, atoi(argv[4])) == 0);
    say("set-limit", setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    say("leave-group", setsid() >= 0);
    say("shared-memory", mmap(0, 4096, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    pid_t pid = fork();
    if (pid == 0) _exit(0);
    say("fork", pid > 0);
    execl(argv[0], argv[0], NULL);
    return 0;
}
