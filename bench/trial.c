/* The one timing loop, for both sides of every case. Each decision rests on the slowest rank's
 * time, which all ranks know, so they run the same number of samples. */
#include "worker.h"

#include <stdlib.h>

enum { MIN_SAMPLES = 5, MAX_SAMPLES = 100001 };

/* Queued work is batched up to this long, so that the wait and the clock count for little. */
static const double batch_seconds = 1e-3;

static const double turn_seconds = 1e-3;

void nothing_queued(void)
{
}

static double sampling_seconds(const struct trial *trial)
{
    return trial->brief ? options.seconds / 3 : options.seconds;
}

static double sample(const struct trial *trial, long batch)
{
    if (trial->prepare)
        trial->prepare(trial->context);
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
    long batch = trial->least_batch > 1 ? trial->least_batch : 1;
    sample(trial, 1);
    for (double spent = 0;;) {
        const double seconds = sample(trial, batch);
        spent += seconds;
        if (trial->wait && seconds < batch_seconds)
            batch *= 2;
        else if (spent >= sampling_seconds(trial) / 3)
            return batch;
    }
}

static int compare_seconds(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

struct series {
    long batch;
    size_t count;
    double spent, allowed;
    double samples[MAX_SAMPLES];
};

/* With one more to come, which makes the count odd. */
static bool is_complete(const struct series *s)
{
    return s->count >= MAX_SAMPLES - 1 ||
           (s->count >= MIN_SAMPLES - 1 && s->spent >= s->allowed && s->count % 2 == 0);
}

static void take_turn(struct series *s, const struct trial *trial)
{
    for (const double until = s->spent + turn_seconds; s->spent < until && !is_complete(s);) {
        s->samples[s->count] = sample(trial, s->batch);
        s->spent += s->samples[s->count++];
    }
}

/* The last sample starts from poison, so that no earlier one can have left the right answer. */
static double conclude(struct series *s, const struct trial *trial)
{
    if (trial->reset)
        trial->reset(trial->context);
    s->samples[s->count++] = sample(trial, s->batch);
    trial->check(trial->context);
    qsort(s->samples, s->count, sizeof *s->samples, compare_seconds);
    return s->samples[s->count / 2] / (double)s->batch;
}

void trial_measure_in_turns(double *seconds, const struct trial *trials, int count)
{
    static struct series all[2];
    for (int i = 0; i < count; i++) {
        all[i].batch = warm_up(&trials[i]);
        all[i].count = 0;
        all[i].spent = 0;
        all[i].allowed = sampling_seconds(&trials[i]);
    }
    while (!is_complete(&all[0]) || !is_complete(&all[count - 1]))
        for (int i = 0; i < count; i++)
            take_turn(&all[i], &trials[i]);
    for (int i = 0; i < count; i++)
        seconds[i] = conclude(&all[i], &trials[i]);
}

double trial_measure(const struct trial *trial)
{
    double seconds;
    trial_measure_in_turns(&seconds, trial, 1);
    return seconds;
}
