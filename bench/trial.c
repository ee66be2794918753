/* The one timing loop, for both sides of every case. Each decision rests on the slowest rank's
 * time, which all ranks know, so they run the same number of samples. */
#include "worker.h"

#include <stdlib.h>

enum { MIN_SAMPLES = 5, MAX_SAMPLES = 100001 };

/* Queued work is batched up to this long, so that the wait and the clock count for little. */
static const double batch_seconds = 1e-3;

static double sample(const struct trial *trial, long batch)
{
    ranks_barrier();
    const double start = process_clock();
    for (long i = 0; i < batch; i++)
        trial->run(trial->context);
    if (trial->wait)
        trial->wait();
    return ranks_max(process_clock() - start);
}

/* Lets modules load, pools fill and clocks rise. Returns the batch size. */
static long warm_up(const struct trial *trial)
{
    long batch = 1;
    sample(trial, batch);
    for (double spent = 0;;) {
        const double seconds = sample(trial, batch);
        spent += seconds;
        if (trial->wait && seconds < batch_seconds)
            batch *= 2;
        else if (spent >= options.seconds / 3)
            return batch;
    }
}

static int compare_seconds(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double trial_measure(const struct trial *trial)
{
    static double samples[MAX_SAMPLES];
    const long batch = warm_up(trial);
    size_t count = 0;
    double spent = 0;
    while (count < MAX_SAMPLES - 1 &&
           (count < MIN_SAMPLES - 1 || spent < options.seconds || count % 2)) {
        samples[count] = sample(trial, batch);
        spent += samples[count++];
    }

    /* The last sample starts from poison, so that no earlier one can have left the right answer. */
    if (trial->reset)
        trial->reset(trial->context);
    samples[count++] = sample(trial, batch);
    trial->check(trial->context);

    qsort(samples, count, sizeof *samples, compare_seconds);
    return samples[count / 2] / (double)batch;
}
