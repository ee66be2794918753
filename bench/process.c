/* What the benchmark needs from the operating system: child processes, cores and a clock. */
#include "bench.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { GRACE_SECONDS = 5 }; /* for a launcher to take its ranks down */

double process_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int process_cores(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return (int)sysconf(_SC_NPROCESSORS_ONLN);
    return CPU_COUNT(&cores);
}

size_t process_resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return 0;
    const char *second = fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;
    fclose(file);
    return second ? strtoul(second, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}

bool process_bind_to_one_core(void)
{
    const int core = sched_getcpu();
    if (core < 0)
        return false;
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);
    return sched_setaffinity(0, sizeof cores, &cores) == 0;
}

/* Returns 0 or an errno. The child gets no input, because launchers swallow their caller's. */
static int start(pid_t *child, int *output, char *const *argv)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (!error) {
        error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        if (!error)
            error =
                posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        if (!error)
            error = posix_spawnp(child, argv[0], &actions, NULL, argv, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    close(ends[1]);
    if (error)
        close(ends[0]);
    *output = ends[0];
    return error;
}

/* Returns the deadline as it stands at the end. */
static double read_lines(int output, double seconds, bool (*take_line)(const char *, void *),
                         void *context)
{
    char line[2 * NOTE_SIZE], byte;
    size_t length = 0;
    double deadline = process_clock() + seconds;
    while (process_clock() < deadline) {
        struct pollfd watched = {.fd = output, .events = POLLIN};
        if (poll(&watched, 1, 100) <= 0)
            continue;
        if (read(output, &byte, 1) != 1)
            break;
        if (byte == '\n') {
            line[length] = '\0';
            if (take_line(line, context))
                deadline = process_clock() + seconds;
            length = 0;
        } else if (length + 1 < sizeof line) {
            line[length++] = byte;
        }
    }
    return deadline;
}

static bool reap(int *status, pid_t child, double deadline)
{
    const struct timespec pause = {.tv_nsec = 2000000};
    while (waitpid(child, status, WNOHANG) != child) {
        if (process_clock() > deadline)
            return false;
        nanosleep(&pause, NULL);
    }
    return true;
}

static void stop(pid_t child)
{
    int status;
    kill(child, SIGTERM);
    if (reap(&status, child, process_clock() + GRACE_SECONDS))
        return;
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
}

bool process_run(char *const *argv, double seconds, bool (*take_line)(const char *, void *),
                 void *context, char why[NOTE_SIZE])
{
    pid_t child = -1;
    int output = -1, status = 0;
    signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, there would be no status to reap */
    const int error = start(&child, &output, argv);
    if (error) {
        snprintf(why, NOTE_SIZE, "cannot start '%s': %s", argv[0], strerror(error));
        return false;
    }
    const double deadline = read_lines(output, seconds, take_line, context);
    const bool ended = reap(&status, child, deadline);
    if (!ended) {
        stop(child);
        snprintf(why, NOTE_SIZE, "stopped at the time limit of %g s", seconds);
    } else if (WIFSIGNALED(status)) {
        snprintf(why, NOTE_SIZE, "'%s' died of signal %d", argv[0], WTERMSIG(status));
    } else if (status != 0) {
        snprintf(why, NOTE_SIZE, "'%s' exited with status %d", argv[0], WEXITSTATUS(status));
    }
    close(output);
    return ended && status == 0;
}
