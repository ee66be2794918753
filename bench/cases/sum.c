/* The sum of 2^27 doubles at the full size: exact through Davit, and ordinary by hand. */
#include "cases.h"

struct sum {
    const struct side *side;
    double *terms, *total;
    int64_t count;
    double wanted;
};

static void run(void *context)
{
    const struct sum *sum = context;
    sum->side->queue_sum(sum->total, sum->terms, sum->count);
}

static void reset(void *context)
{
    const struct sum *sum = context;
    sum->side->poison(sum->total, sizeof(double));
}

static void check(void *context)
{
    const struct sum *sum = context;
    const double margin = sum->side->sums_exactly ? 0 : 1e-12 * sum->wanted;
    double got;
    sum->side->copy(&got, sum->total, sizeof got, DOWNLOAD);
    if (!(got >= sum->wanted - margin && got <= sum->wanted + margin))
        fail("wrong result: the sum is %a, and not %a", got, sum->wanted);
}

/* The pattern's values are multiples of 2^-54 below 2^33, so 128 bits hold their sum. */
static double exact_sum(int64_t count)
{
    __extension__ unsigned __int128 total = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t whole = (uint64_t)pattern_value(i);
        total += (__typeof__(total))whole << 54;
        total += (uint64_t)((pattern_value(i) - (double)whole) * 0x1p54);
    }
    return (double)total * 0x1p-54;
}

double case_sum(const struct side *side)
{
    const int64_t edge = 2 * options.size;
    const struct pattern values = pattern_contiguous(edge, edge, edge);
    struct sum sum = {.side = side,
                      .terms = side->alloc(DEVICE, pattern_bytes(&values)),
                      .total = side->alloc(DEVICE, (2 + SUM_BLOCKS) * sizeof(double)),
                      .count = edge * edge * edge,
                      .wanted = exact_sum(edge * edge * edge)};
    pattern_write(&values, sum.terms, side);
    const double seconds = trial_measure(&(struct trial){.run = run,
                                                         .wait = side->wait,
                                                         .reset = reset,
                                                         .check = check,
                                                         .context = &sum,
                                                         .least_batch = 8});
    side->release(DEVICE, sum.terms);
    side->release(DEVICE, sum.total);
    return seconds;
}
