/* A worker: runs the tasks that the driver named, and prints a line for each. */
#include "worker.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double task_began;
const struct side *partner;
static double partner_seconds, partner_value, running_outcome;
static int running_task;
static char running_note[NOTE_SIZE];

static void print_result(enum state state, double seconds)
{
    for (char *letter = running_note; *letter; letter++)
        if ((unsigned char)*letter < ' ')
            *letter = ' ';
    printf(RESULT_MARK "%d %d %.9e %.17g %d %s\n", running_task, (int)state, seconds,
           running_outcome, process_cores(), running_note);
    fflush(stdout);
}

void fail(const char *format, ...)
{
    const int used =
        ranks.count > 1 ? snprintf(running_note, NOTE_SIZE, "rank %d: ", ranks.rank) : 0;
    va_list args;
    va_start(args, format);
    vsnprintf(running_note + used, (size_t)(NOTE_SIZE - used), format, args);
    va_end(args);
    print_result(FAILED, 0);
    ranks_abort();
}

void note(const char *format, ...)
{
    const size_t used = strlen(running_note);
    char text[NOTE_SIZE];
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (!strstr(running_note, text)) /* a sweep makes its remarks at every size */
        snprintf(running_note + used, NOTE_SIZE - used, "%s%.*s", used ? ", " : "", length, text);
}

void outcome(double value)
{
    running_outcome = value;
}

static void print_point(int task, const char *label, double value, const char *unit)
{
    if (ranks.rank == 0)
        printf(POINT_MARK "%d %.9e %s;%s\n", task, value, unit, label);
    fflush(stdout);
}

void point(const char *label, double value, const char *unit)
{
    print_point(running_task, label, value, unit);
}

void partner_point_time(const char *label, double seconds)
{
    print_point(running_task + BASELINE, label, 1e6 * seconds, "us");
}

void partner_result(double seconds)
{
    partner_seconds = seconds;
}

void partner_outcome(double value)
{
    partner_value = value;
}

void point_time(const char *label, double seconds)
{
    point(label, 1e6 * seconds, "us");
}

/* The side that runs the task, or NULL with a note of why none can. */
static const struct side *open_side(const struct bench_case *c, enum role role)
{
    if (role == DAVIT)
        return side_open_davit(c->setup);
    if (c->setup == HOST_RANKS || c->setup == ANY_RANKS)
        return side_open_host();
    if (processes_for(c, role) == AWARE_RANKS && !ranks_gpu_aware())
        return NULL;
#if DAVIT_HAVE_CUDA
    return side_open_cuda();
#else
    note("built without CUDA");
    return NULL;
#endif
}

/* If the baseline cannot run, its own task says why. */
static void open_partner(const struct bench_case *c)
{
    const size_t noted = strlen(running_note);
    partner = c->order == IN_TURNS && !options.davit_only ? open_side(c, BASELINE) : NULL;
    running_note[noted] = '\0';
    if (ranks_max(partner ? 0 : 1) > 0 && partner)
        fail("another rank cannot run the baseline");
}

static void close_partner(void)
{
    if (partner->close)
        partner->close();
    partner = NULL;
    running_task += BASELINE;
    running_note[0] = '\0';
    running_outcome = partner_value;
    print_result(VERIFIED, partner_seconds);
}

/* Returns whether the case's other tasks are left to do. */
static bool run_task(const struct bench_case *c, enum role role)
{
    running_note[0] = '\0';
    running_outcome = partner_value = 0;
    task_began = process_clock();
    const struct side *side = open_side(c, role);
    const bool skip = ranks_max(side ? 0 : 1) > 0;
    if (skip && side)
        note("another rank cannot run it");
    if (!skip && role == DAVIT)
        open_partner(c);
    const double seconds = skip ? NO_FIGURE : c->measure[role](side);
    if (side && side->close)
        side->close();
    ranks_barrier(); /* past it, every rank's check has passed */
    if (ranks.rank == 0)
        print_result(seconds < 0 ? SKIPPED : VERIFIED, seconds);
    if (!partner)
        return seconds >= 0;
    close_partner();
    return false;
}

/* Moves to the next task of the list, and returns its case, or NULL at the end. */
static const struct bench_case *next_task(const char **list)
{
    char *end;
    if (!**list)
        return NULL;
    const long task = strtol(*list, &end, 10);
    if (end == *list || task < 0 || task / ROLES >= bench_case_count ||
        !bench_cases[task / ROLES].measure[task % ROLES])
        fail("--worker is for the benchmark's own use, and has no task '%s'", *list);
    *list = end + (*end == ',');
    running_task = (int)task;
    return &bench_cases[task / ROLES];
}

int worker_main(void)
{
    const char *list = options.worker;
    const struct bench_case *c = next_task(&list), *settled = NULL;
    if (c && c->setup == ONE_CORE && !process_bind_to_one_core())
        fail("cannot bind the process to one core");
    if (c && uses_mpi(c->setup))
        ranks_start(processes_for(c, (enum role)(running_task % ROLES)) == THREADED_RANKS);
    for (; c; c = next_task(&list)) {
        if (ranks.count != c->ranks || ranks.mpi != uses_mpi(c->setup))
            fail("the case needs %d ranks and has %d: is the launcher from another MPI?", c->ranks,
                 ranks.count);
        if (c != settled && !run_task(c, (enum role)(running_task % ROLES)))
            settled = c;
    }
    side_finalize_davit();
    ranks_stop();
    return 0;
}
