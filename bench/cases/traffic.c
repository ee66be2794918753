/* A message, a sum, a transpose and a gather-scatter between the ranks of a node. */
#include "../sides/traffic.h"
#include "cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_BATCH = 8 };

struct traffic {
    const struct side *side;
    const struct method *method;
    enum place place;
    struct load load;
    struct pattern source, result;
    bool in_place; /* the source is in `dst` */
    bool batched;  /* the calls may be queued, and one wait follows several */
    bool one_way;  /* rank 0 has only the source, and rank 1 only the result */
};

/* For the patterns, which reach pinned memory directly. */
static const struct side *holder(const struct traffic *t)
{
    return t->place == DEVICE ? t->side : NULL;
}

static void run(void *context)
{
    struct traffic *t = context;
    t->method->run(&t->load);
    t->load.runs++;
}

static void reset(void *context)
{
    struct traffic *t = context;
    t->load.runs = 0;
    if (t->one_way && ranks.rank == 0)
        return;
    if (t->in_place)
        pattern_write(&t->source, t->load.dst, holder(t));
    else if (holder(t))
        t->side->poison(t->load.dst, t->load.bytes);
    else
        memset(t->load.dst, POISON, t->load.bytes);
}

static void check(void *context)
{
    const struct traffic *t = context;
    if (!t->one_way || ranks.rank == 1)
        pattern_check(&t->result, t->load.dst, holder(t));
}

static double measure(struct traffic *t)
{
    struct load *load = &t->load;
    load->bytes = pattern_bytes(&t->result);
    load->dst = t->side->alloc(t->place, load->bytes);
    load->src = t->in_place || t->one_way ? load->dst : t->side->alloc(t->place, load->bytes);
    if (!t->one_way || ranks.rank == 0)
        pattern_write(&t->source, load->src, holder(t));

    t->method->create(load);
    const double seconds =
        trial_measure(&(struct trial){.run = run,
                                      .wait = t->batched ? t->side->wait : NULL,
                                      .least_batch = t->batched ? LEAST_BATCH : 1,
                                      .reset = reset,
                                      .check = check,
                                      .context = t});
    t->method->destroy();

    if (load->src != load->dst)
        t->side->release(t->place, load->src);
    t->side->release(t->place, load->dst);
    return seconds;
}

/* 256 MiB at the full size. */
static double measure_send(const struct side *side, const struct method *method, enum place place)
{
    const int64_t n = options.size;
    const struct pattern data = pattern_contiguous(n > FULL_SIZE ? 2 * FULL_SIZE : 2 * n, n, n);
    return measure(&(struct traffic){.side = side,
                                     .method = method,
                                     .place = place,
                                     .source = data,
                                     .result = data,
                                     .one_way = true});
}

/* The sum of the arrays of both ranks, of which the second follows the first in the pattern. */
static void make_sum_row(void *row, const struct pattern *pattern, int64_t j, int64_t k)
{
    const int64_t *n = pattern->extent, first = n[0] * (j + n[1] * k), count = n[0] * n[1] * n[2];
    for (int64_t i = 0; i < n[0]; i++)
        ((double *)row)[i] = pattern_value(first + i) + pattern_value(count + first + i);
}

/* 64 MiB at the full size. */
static double measure_allreduce(const struct side *side, const struct method *method)
{
    const int64_t n = options.size;
    struct traffic t = {
        .side = side, .method = method, .source = pattern_contiguous(n / 2, n, n), .batched = true};
    t.source.first = ranks.rank * (n / 2 * n * n);
    t.result = t.source;
    t.result.make_row = make_sum_row;
    return measure(&t);
}

static double measure_transpose(const struct side *side, const struct method *method)
{
    const int64_t n = options.size, stride[3] = {1, 2 * n, 4 * n * n};
    const int64_t across = ranks.rank / 2 * n, up = ranks.rank % 2 * n * stride[2];
    return measure(&(struct traffic){
        .side = side,
        .method = method,
        .batched = true,
        .load.half = options.size,
        .source = pattern_strided((int64_t[]){2 * n, n, n}, sizeof(double), across * stride[1] + up,
                                  stride),
        .result = pattern_strided((int64_t[]){n, 2 * n, n}, sizeof(double), across + up, stride)});
}

static double entry_value(const struct load *load, int rank, int64_t id)
{
    return pattern_value(id + (int64_t)rank * 2 * load->entries);
}

static void make_entries(void *row, const struct pattern *pattern, int64_t j, int64_t k)
{
    const struct load *load = pattern->context;
    (void)j, (void)k;
    for (int i = 0; i < load->entries; i++)
        ((double *)row)[i] = entry_value(load, ranks.rank, load->ids[i]);
}

/* Each run after the first doubles the shared entries. */
static void make_summed_entries(void *row, const struct pattern *pattern, int64_t j, int64_t k)
{
    const struct load *load = pattern->context;
    make_entries(row, pattern, j, k);
    for (int i = 0; i < load->entries; i++)
        if (load->ids[i] < load->shared)
            ((double *)row)[i] =
                ldexp(((double *)row)[i] + entry_value(load, 1 - ranks.rank, load->ids[i]),
                      load->runs - 1);
}

/* The shared ids and as many of the rank's own, in an order that differs between the ranks. */
static int64_t *shuffled_ids(int shared)
{
    int64_t *ids = host_alloc(2 * (size_t)shared * sizeof *ids);
    uint64_t state = (uint64_t)ranks.rank + 1;
    for (int i = 0; i < 2 * shared; i++) {
        const uint32_t other = pattern_draw(&state) % (uint32_t)(i + 1);
        ids[i] = other < (uint32_t)i ? ids[other] : 0;
        ids[other] = i < shared ? i : i + ranks.rank * shared;
    }
    return ids;
}

/* A million shared entries at the full size. */
static double measure_gather_scatter(const struct side *side, const struct method *method)
{
    const double scale = (double)options.size / FULL_SIZE;
    const int shared = (int)(1e6 * scale * scale * scale);
    int64_t *ids = shuffled_ids(shared);
    struct traffic t = {.side = side,
                        .method = method,
                        .load = {.ids = ids, .entries = 2 * shared, .shared = shared},
                        .in_place = true,
                        .batched = true};
    t.source = (struct pattern){.extent = {t.load.entries, 1, 1},
                                .element_size = sizeof(double),
                                .make_row = make_entries,
                                .context = &t.load};
    t.result = t.source;
    t.result.make_row = make_summed_entries;
    const double seconds = measure(&t);
    free(ids);
    return seconds;
}

/* A sum of one double in host memory. Its value changes from call to call. */

struct small_sum {
    const struct method *method;
    struct load load;
    double mine, total;
    long calls;
};

static void run_small_sum(void *context)
{
    struct small_sum *s = context;
    s->mine = (double)(++s->calls * (ranks.rank + 1));
    s->method->run(&s->load);
}

static void check_small_sum(void *context)
{
    const struct small_sum *s = context;
    const double right = (double)s->calls * ranks.count * (ranks.count + 1) / 2;
    if (s->total != right)
        fail("wrong result: the sum is %.17g and should be %.17g", s->total, right);
}

static double measure_small_sum(const struct method *method)
{
    const int count = partner ? 2 : 1;
    struct small_sum sums[2] = {{.method = method}, {.method = &allreduce_mpi}};
    struct trial trials[2];
    double seconds[2] = {0};
    for (int i = 0; i < count; i++) {
        struct small_sum *s = &sums[i];
        s->load = (struct load){.dst = &s->total, .src = &s->mine, .bytes = sizeof s->mine};
        s->method->create(&s->load);
        trials[i] = (struct trial){
            .run = run_small_sum, .wait = nothing_queued, .check = check_small_sum, .context = s};
    }
    trial_measure_in_turns(seconds, trials, count);
    for (int i = 0; i < count; i++)
        sums[i].method->destroy();
    partner_result(seconds[1]);
    return seconds[0];
}

double case_allreduce_small_davit(const struct side *side)
{
    (void)side;
    return measure_small_sum(&allreduce_davit_host);
}

double case_allreduce_small_mpi(const struct side *side)
{
    (void)side;
    return measure_small_sum(&allreduce_mpi);
}

double case_send_davit(const struct side *side)
{
    return measure_send(side, &send_davit, DEVICE);
}

double case_send_davit_staged(const struct side *side)
{
    return measure_send(side, &send_davit_staged, DEVICE);
}

double case_allreduce_davit(const struct side *side)
{
    return measure_allreduce(side, &allreduce_davit);
}

double case_transpose_davit(const struct side *side)
{
    return measure_transpose(side, &transpose_davit);
}

double case_gather_scatter_davit(const struct side *side)
{
    return measure_gather_scatter(side, &gather_scatter_davit);
}

#if DAVIT_HAVE_CUDA
double case_send_aware(const struct side *side)
{
    return measure_send(side, &send_mpi, DEVICE);
}

double case_send_pinned(const struct side *side)
{
    return measure_send(side, &send_mpi, PINNED);
}

double case_allreduce_aware(const struct side *side)
{
    return measure_allreduce(side, &allreduce_mpi);
}

double case_allreduce_staging(const struct side *side)
{
    note("pinned staging");
    return measure_allreduce(side, &allreduce_staging);
}

double case_transpose_aware(const struct side *side)
{
    return measure_transpose(side, &transpose_mpi);
}

double case_gather_scatter_aware(const struct side *side)
{
    return measure_gather_scatter(side, &gather_scatter_mpi);
}
#endif
