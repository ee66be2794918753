/* The table of DAVIT_PROFILE. It lies outside the heap, since it may outlast the library's run. */
#include "core/trace/escape.h"
#include "core/trace/parts.h"
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_profile own;
static pid_t owner; /* a forked child has the table too, and must not print it */
static atomic_bool deferred;

/* The last two rows are kept for the work and the waits that find no room. */
static dvt_profile_row *row_of(dvt_profile *profile, const char *name, bool is_wait)
{
    dvt_profile_row *row = profile->rows;
    const dvt_profile_row *const end = row + profile->count;
    const dvt_profile_row *rest = NULL;
    static const char others[] = "(others)";

    for (; row < end; row++) {
        if (row->is_wait == is_wait && strncmp(row->name, name, sizeof row->name - 1) == 0)
            return row;
        if (row->is_wait == is_wait && *row->name == *others)
            rest = row;
    }
    if (rest)
        return &profile->rows[rest - profile->rows];
    *row = (dvt_profile_row){.is_wait = is_wait};
    (void)snprintf(row->name, sizeof row->name, "%.127s",
                   profile->count++ < DVT_PROFILE_ROWS - 2 ? name : others);
    return row;
}

void dvt_profile_add(const char *name, bool is_wait, int64_t bytes, int64_t nanoseconds)
{
    pthread_mutex_lock(&lock);
    dvt_profile_row *row = row_of(&own, name, is_wait);

    if (!owner)
        owner = getpid();
    row->ranks = 1;
    row->calls++;
    row->bytes += bytes;
    row->least = row->most = row->nanoseconds += nanoseconds;
    pthread_mutex_unlock(&lock);
}

void davit__profile_merge(dvt_profile *into, const dvt_profile *other)
{
    for (const dvt_profile_row *from = other->rows; from < other->rows + other->count; from++) {
        dvt_profile_row *row = row_of(into, from->name, from->is_wait);

        if (row->ranks == 0 || from->least < row->least)
            row->least = from->least;
        if (from->most > row->most)
            row->most = from->most;
        row->ranks += from->ranks;
        row->calls += from->calls;
        row->bytes += from->bytes;
        row->nanoseconds += from->nanoseconds;
    }
    into->ranks += other->ranks;
}

static int longest_first(const void *left, const void *right)
{
    const dvt_profile_row *a = left, *b = right;

    if (a->is_wait != b->is_wait)
        return a->is_wait ? 1 : -1;
    if (a->nanoseconds != b->nanoseconds)
        return a->nanoseconds > b->nanoseconds ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* A rank that lacks a row has spent no time on it. */
static void print_row(FILE *out, const dvt_profile_row *row, int64_t ranks)
{
    const double share = 1.0 / (double)ranks;
    char name[4 * sizeof row->name];

    dvt_escape(name, sizeof name, row->name, false);
    (void)fprintf(out, "%10.*f %11.3f %11.3f %11.3f", row->calls % ranks ? 1 : 0,
                  (double)row->calls * share, 1e-6 * (double)row->nanoseconds * share,
                  row->ranks < ranks ? 0 : 1e-6 * (double)row->least, 1e-6 * (double)row->most);
    if (row->bytes && row->nanoseconds)
        (void)fprintf(out, " %12.3f %8.1f", 1e-6 * (double)row->bytes * share,
                      (double)row->bytes / (double)row->nanoseconds);
    else if (!row->is_wait)
        (void)fprintf(out, " %12s %8s", "-", "-");
    (void)fprintf(out, "  %s\n", name);
}

static void print(FILE *out, const dvt_profile *profile)
{
    (void)fprintf(out, "davit[%ld] profile, the mean of %" PRId64 " rank%s\n", dvt_process_number(),
                  profile->ranks, profile->ranks == 1 ? "" : "s");
    for (int64_t k = 0; k < profile->count; k++) {
        const dvt_profile_row *row = &profile->rows[k];

        if (k == 0 && !row->is_wait)
            (void)fprintf(out, "%10s %11s %11s %11s %12s %8s  %s\n", "calls", "device ms", "least",
                          "most", "MB", "GB/s", "work");
        if (row->is_wait && (k == 0 || !row[-1].is_wait))
            (void)fprintf(out, "%10s %11s %11s %11s  %s\n", "waits", "host ms", "least", "most",
                          "caused by");
        print_row(out, row, profile->ranks);
    }
}

/* In one write, so that the tables of several processes do not mix. */
void davit__profile_print(dvt_profile *profile)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *memory = open_memstream(&text, &bytes);

    qsort(profile->rows, (size_t)profile->count, sizeof *profile->rows, longest_first);
    print(memory ? memory : stderr, profile);
    if (memory && fclose(memory) == 0)
        (void)fwrite(text, 1, bytes, stderr);
    free(text);
}

void davit__profile_defer(void)
{
    deferred = true;
}

void davit__profile_take(dvt_profile *taken)
{
    dvt_profile_collect();
    pthread_mutex_lock(&lock);
    taken->ranks = 1;
    taken->count = own.count;
    memcpy(taken->rows, own.rows, (size_t)own.count * sizeof *own.rows);
    own.count = 0;
    deferred = false;
    pthread_mutex_unlock(&lock);
}

/* Also for programs that end without davit_finalize() or MPI_Finalize(). */
__attribute__((destructor)) static void print_own(void)
{
    if (owner != getpid())
        return;
    pthread_mutex_lock(&lock);
    own.ranks = 1;
    if (own.count)
        davit__profile_print(&own);
    own.count = 0;
    pthread_mutex_unlock(&lock);
}

void dvt_profile_report(void)
{
    if (!deferred)
        print_own();
}
