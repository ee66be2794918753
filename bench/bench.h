/* The benchmark's cases, and the driver that runs them. The driver touches neither the GPU nor MPI:
 * it starts copies of its own program as workers, and reads a line from them for each figure. */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stddef.h>

enum {
    FULL_SIZE = 256, /* the --size that the cases are described at */
    MAX_CASES = 48,
    MAX_POINTS = 24,
    LABEL_SIZE = 40,
    NOTE_SIZE = 320
};

/* A rival is a second baseline, under the plain launcher. The faster of the two counts. */
enum role { DAVIT, BASELINE, RIVAL, ROLES };

/* A case gives one figure, and the others a list of points. */
enum suite { CASES, SWEEPS, FOOTPRINT };

/* What a case asks of the processes that run it. */
enum setup {
    ONE_PROCESS,    /* no MPI */
    ONE_CORE,       /* no MPI, and bound to one core */
    NEW_PROCESS,    /* no MPI, and no other task before it */
    GPU_RANKS,      /* both sides under the plain launcher */
    THREADED_RANKS, /* the same, with MPI_THREAD_MULTIPLE for Davit's progress thread */
    AWARE_RANKS,    /* the baseline under the GPU-aware launcher */
    BOTH_AWARE,     /* both sides under it */
    ANY_RANKS,      /* the data is on the host, so any back end will do */
    HOST_RANKS      /* on the CPU, whatever the machine has */
};

/* Two sides that run in the same processes can take turns within one timing loop. */
enum order { APART, IN_TURNS };

struct side;

struct bench_case {
    const char *name;
    int ranks;
    enum setup setup;
    /* Each gives the seconds of one checked operation. NULL if this build lacks what it needs. */
    double (*measure[ROLES])(const struct side *side);
    const char *baseline;
    enum suite suite;
    enum order order;
};

extern const struct bench_case bench_cases[];
extern const int bench_case_count;

static inline bool uses_mpi(enum setup setup)
{
    return setup >= GPU_RANKS;
}

/* The processes that one side of a case runs in. Sides with the same answer can share them. */
static inline enum setup processes_for(const struct bench_case *c, enum role role)
{
    switch (c->setup) {
    case THREADED_RANKS:
        return role == DAVIT ? THREADED_RANKS : GPU_RANKS;
    case AWARE_RANKS:
        return role == BASELINE ? AWARE_RANKS : GPU_RANKS;
    case BOTH_AWARE:
        return AWARE_RANKS;
    case ANY_RANKS:
        return GPU_RANKS;
    default:
        return c->setup;
    }
}

struct options {
    bool chosen[MAX_CASES];
    enum suite suite;
    bool csv, davit_only;
    int size;
    double seconds, time_limit;
    const char *mpiexec, *mpiexec_flags;
    const char *aware_mpiexec, *aware_mpiexec_flags;
    const char *worker; /* in a worker, its tasks as "0,1,6": each is case * ROLES + role */
};

/* Set once, from the command line. */
extern struct options options;

enum state { PENDING, VERIFIED, SKIPPED, FAILED };

struct point {
    double value;
    char unit[LABEL_SIZE], label[LABEL_SIZE];
};

/* What became of one side of one case. */
struct result {
    enum state state;
    double seconds;
    double outcome; /* a number that both sides must arrive at, or 0 */
    int cores;      /* that the first rank could run on */
    char note[NOTE_SIZE];
    int point_count;
    struct point points[MAX_POINTS];
};

/* A worker's line is this mark, then the task, state, seconds, outcome, cores and note. */
#define RESULT_MARK "davit-bench-result "

/* Before that come its points: this mark, the task, the value, and "unit;label". */
#define POINT_MARK "davit-bench-point "

/* Fills in `options`. Exits after --help and --list, and with status 2 on a bad argument. */
void options_parse(int argc, char **argv);

/* Each returns the exit status. */
int driver_main(void);
int worker_main(void);

/* Prints the chosen cases from results[case * ROLES + role]. Returns whether none failed. */
bool report_print(const struct result *results);

/* Runs `argv` with no shell, and hands over each line of its output. Unless it exits with 0,
 * returns false and says why. It has `seconds` to end, which start again when `take_line` returns
 * true. */
bool process_run(char *const *argv, double seconds, bool (*take_line)(const char *, void *),
                 void *context, char why[NOTE_SIZE]);

/* The number of cores that this process may run on. */
int process_cores(void);

/* Binds this process, and the threads that it starts later, to one of its cores. */
bool process_bind_to_one_core(void);

/* The host memory that this process occupies, or 0 if the system does not say. */
size_t process_resident_bytes(void);

/* Seconds on a monotonic clock. */
double process_clock(void);

#endif
