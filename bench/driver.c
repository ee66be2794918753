/* Runs the chosen cases. A task is one side of one case, and a job is one start of workers.
 * Starting on a GPU is slow, so a job takes every task that wants the same processes. A failed task
 * ends its job, and the tasks behind it go to another. */
#include "bench.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TASKS = MAX_CASES * ROLES };

struct job {
    int tasks[MAX_TASKS];
    int count;
    struct result *results; /* of all tasks */
};

static const struct bench_case *case_of(int task)
{
    return &bench_cases[task / ROLES];
}

static enum setup setup_of(int task)
{
    return processes_for(case_of(task), (enum role)(task % ROLES));
}

static void show_progress(int task, const struct result *result)
{
    fprintf(stderr, "  %-21s %-9s", case_of(task)->name,
            task % ROLES == DAVIT ? "Davit" : "baseline");
    if (result->state == VERIFIED && case_of(task)->suite != CASES)
        fprintf(stderr, "%8d points  %s\n", result->point_count, result->note);
    else if (result->state == VERIFIED)
        fprintf(stderr, "%12.3f us  %s\n", 1e6 * result->seconds, result->note);
    else
        fprintf(stderr, "%s: %s\n", result->state == FAILED ? "FAILED" : "skipped", result->note);
}

static void settle(struct result *results, int task, enum state state, const char *note)
{
    results[task].state = state;
    snprintf(results[task].note, NOTE_SIZE, "%s", note);
    show_progress(task, &results[task]);
    /* A baseline is of no use without Davit's figure. */
    if (task % ROLES == DAVIT && state == SKIPPED)
        results[task + BASELINE].state = results[task + RIVAL].state = SKIPPED;
}

static void take_point(struct result *results, const char *text)
{
    char *rest;
    const long task = strtol(text, &rest, 10);
    const double value = strtod(rest, &rest);
    const char *unit = rest + strspn(rest, " "), *end = strchr(unit, ';');
    if (task < 0 || task >= MAX_TASKS || !end || results[task].point_count == MAX_POINTS)
        return;
    struct point *point = &results[task].points[results[task].point_count++];
    point->value = value;
    snprintf(point->unit, LABEL_SIZE, "%.*s", (int)(end - unit), unit);
    snprintf(point->label, LABEL_SIZE, "%s", end + 1);
}

/* Returns whether the line shows that the job has moved on. */
static bool take_line(const char *line, void *context)
{
    const struct job *job = context;
    const char *mark = strstr(line, RESULT_MARK); /* a launcher may put a tag before it */
    const char *point = strstr(line, POINT_MARK);
    if (point)
        take_point(job->results, point + strlen(POINT_MARK));
    else if (!mark)
        fprintf(stderr, "%s\n", line);
    if (!mark)
        return point != NULL;
    char *rest;
    const long task = strtol(mark + strlen(RESULT_MARK), &rest, 10);
    const long state = strtol(rest, &rest, 10);
    if (task < 0 || task >= MAX_TASKS || state <= PENDING || state > FAILED ||
        job->results[task].state != PENDING)
        return false;
    job->results[task].seconds = strtod(rest, &rest);
    job->results[task].outcome = strtod(rest, &rest);
    job->results[task].cores = (int)strtol(rest, &rest, 10);
    settle(job->results, (int)task, (enum state)state, rest + strspn(rest, " "));
    return true;
}

/* Open MPI's versions differ in how they bind ranks and when they yield, which would tilt the
 * comparison. Give both launchers the same defaults; the user's flags and variables still win. */
static void set_launcher_defaults(int ranks)
{
    static const char yield[] = "OMPI_MCA_mpi_yield_when_idle";
    static bool yield_is_ours;
    setenv("OMPI_MCA_hwloc_base_binding_policy", "none", 0);
    setenv("PRTE_MCA_hwloc_default_binding_policy", "none", 0);
    setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", 0);
    setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", 0);
    yield_is_ours = yield_is_ours || !getenv(yield);
    setenv(yield, ranks > process_cores() ? "1" : "0", yield_is_ours);
}

/* Appends the words of `text`, which it cuts up, and returns the new end of the list. */
static char **append_words(char **end, char *text)
{
    char *rest;
    for (char *word = strtok_r(text, " \t\n", &rest); word; word = strtok_r(NULL, " \t\n", &rest))
        *end++ = word;
    return end;
}

static bool format_launcher(char *text, size_t size, int task)
{
    const bool aware = setup_of(task) == AWARE_RANKS;
    const int length =
        snprintf(text, size, "%s %s -n %d", aware ? options.aware_mpiexec : options.mpiexec,
                 aware ? options.aware_mpiexec_flags : options.mpiexec_flags, case_of(task)->ranks);
    return length >= 0 && (size_t)length < size;
}

static void format_arguments(char *text, size_t size, const struct job *job)
{
    size_t used = (size_t)snprintf(text, size, "--size %d --seconds %g %s --worker ", options.size,
                                   options.seconds, options.davit_only ? "--davit-only" : "");
    for (int i = 0; i < job->count; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%d", i ? "," : "", job->tasks[i]);
}

static bool launch(struct job *job, char *program, char why[NOTE_SIZE])
{
    char launcher[4096] = "", arguments[128 + 4 * MAX_TASKS];
    char *argv[(sizeof launcher + sizeof arguments) / 2 + 2];
    const int first = job->tasks[0];
    if (uses_mpi(setup_of(first))) {
        if (!format_launcher(launcher, sizeof launcher, first)) {
            snprintf(why, NOTE_SIZE, "the launcher and its flags exceed %zu bytes",
                     sizeof launcher);
            return false;
        }
        set_launcher_defaults(case_of(first)->ranks);
    }
    fprintf(stderr, "davit-bench: starting %s\n", *launcher ? launcher : "one process");
    format_arguments(arguments, sizeof arguments, job);
    char **end = append_words(argv, launcher);
    *end++ = program;
    *append_words(end, arguments) = NULL;
    return process_run(argv, options.time_limit, take_line, job, why);
}

/* Settles at least `first`. */
static void run_job(struct result *results, int first, char *program)
{
    struct job job = {.results = results};
    for (int task = first; task < bench_case_count * ROLES; task++)
        if (results[task].state == PENDING && setup_of(task) == setup_of(first) &&
            case_of(task)->ranks == case_of(first)->ranks &&
            (task == first || setup_of(task) != NEW_PROCESS))
            job.tasks[job.count++] = task;

    char why[NOTE_SIZE] = "the workers ended without a result";
    const bool clean_exit = launch(&job, program, why);

    /* Unless a task owned up, blame the one that was running, or else the last. */
    for (int i = 0; i < job.count; i++) {
        const enum state state = results[job.tasks[i]].state;
        if (state == FAILED)
            return;
        if (state == PENDING || (i == job.count - 1 && !clean_exit)) {
            settle(results, job.tasks[i], FAILED, why);
            return;
        }
    }
}

int driver_main(void)
{
    static struct result results[MAX_TASKS];
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
        perror("davit-bench: cannot find its own program in /proc/self/exe");
        return 1;
    }
    for (int task = 0; task < MAX_TASKS; task++)
        if (!options.chosen[task / ROLES] || (options.davit_only && task % ROLES != DAVIT) ||
            (task % ROLES == RIVAL && !case_of(task)->measure[RIVAL]))
            results[task].state = SKIPPED;

    const double start = process_clock();
    for (int task = 0; task < bench_case_count * ROLES; task++) {
        if (results[task].state != PENDING)
            continue;
        if (case_of(task)->measure[task % ROLES])
            run_job(results, task, program);
        else
            settle(results, task, SKIPPED,
                   task % ROLES != DAVIT                 ? "built without CUDA"
                   : case_of(task)->setup == ONE_PROCESS ? "built without davit-loops"
                                                         : "built without MPI");
    }
    fprintf(stderr, "davit-bench: done in %.1f s\n", process_clock() - start);

    const bool passed = report_print(results);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("davit-bench: cannot write the results");
        return 1;
    }
    return passed ? 0 : 1;
}
