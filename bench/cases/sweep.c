/* Contiguous copies and messages at many sizes, each with its own wait. */
#include "cases.h"
#ifdef BENCH_MPI
#include "../sides/traffic.h"
#endif

#include <stdio.h>
#include <string.h>

enum { K = 1 << 10, M = 1 << 20, PIECE_BYTES = 4 * M };
enum { DST_SKEW = 1, SRC_SKEW = 3, GUARD = 64, SLACK = 2 * GUARD };

/* The odd sizes also start at odd addresses. */
static const size_t sizes[] = {8,       65,     512,    4 * K,    4099,    16 * K,
                               32 * K,  64 * K, 65537,  128 * K,  256 * K, 1 * M,
                               2097275, 4 * M,  16 * M, 33554467, 128 * M, 1024 * M};

enum kind { ON_GPU = DEVICE, IN_PINNED = PINNED, PAGEABLE };

struct buffer {
    enum kind kind;
    char *start; /* NULL if it is another rank's */
};

struct sweep {
    const struct side *side;
    const struct method *method; /* for messages */
    enum direction direction;
    struct buffer to, from;
    char *piece; /* pinned, to read the device through */
    size_t bytes, dst_skew, src_skew;
};

/* 1 GiB at the full size. */
static size_t largest(void)
{
    const size_t edge = 2 * (size_t)options.size, bytes = edge * edge * edge * sizeof(double);
    return bytes < 1024 * M ? bytes : 1024 * M;
}

/* What every source holds. It takes long to make, so it is kept. */
static char *reference(void)
{
    static char *data;
    if (!data) {
        const struct pattern all = pattern_contiguous(8, (int64_t)(largest() + SLACK) / 64, 1);
        data = host_alloc(pattern_bytes(&all));
        pattern_write(&all, data, NULL);
    }
    return data;
}

static void poison(void *context)
{
    const struct sweep *s = context;
    const size_t bytes = s->dst_skew + s->bytes + GUARD;
    if (s->to.start && s->to.kind == ON_GPU)
        s->side->poison(s->to.start, bytes);
    else if (s->to.start)
        memset(s->to.start, POISON, bytes);
}

static const char *read_back(const struct sweep *s, size_t offset, size_t bytes)
{
    if (s->to.kind != ON_GPU)
        return s->to.start + offset;
    memset(s->piece, 0, bytes);
    s->side->copy(s->piece, s->to.start + offset, bytes, DOWNLOAD);
    return s->piece;
}

static void check_untouched(const struct sweep *s, size_t offset, size_t bytes)
{
    const char *found = read_back(s, offset, bytes);
    for (size_t i = 0; i < bytes; i++)
        if ((unsigned char)found[i] != POISON)
            fail("wrong result: a copy of %zu bytes wrote beside its destination", s->bytes);
}

static void check(void *context)
{
    const struct sweep *s = context;
    if (!s->to.start)
        return;
    for (size_t at = 0; at < s->bytes; at += PIECE_BYTES) {
        const size_t bytes = s->bytes - at < PIECE_BYTES ? s->bytes - at : PIECE_BYTES;
        if (memcmp(read_back(s, s->dst_skew + at, bytes), reference() + s->src_skew + at, bytes) !=
            0)
            fail("wrong result: a copy of %zu bytes differs after byte %zu", s->bytes, at);
    }
    check_untouched(s, 0, s->dst_skew);
    check_untouched(s, s->dst_skew + s->bytes, GUARD);
}

static void make_source(struct sweep *s)
{
    const size_t bytes = largest() + SLACK;
    if (s->from.kind == PAGEABLE) {
        s->from.start = reference();
        return;
    }
    s->from.start = s->side->alloc((enum place)s->from.kind, bytes);
    if (s->from.kind == ON_GPU)
        s->side->copy(s->from.start, reference(), bytes, UPLOAD);
    else
        memcpy(s->from.start, reference(), bytes);
}

static void make_destination(struct sweep *s)
{
    const size_t bytes = largest() + SLACK;
    s->to.start = s->to.kind == PAGEABLE ? host_scratch(bytes)
                                         : s->side->alloc((enum place)s->to.kind, bytes);
}

static void release(const struct sweep *s, const struct buffer *buffer)
{
    if (buffer->start && buffer->kind != PAGEABLE)
        s->side->release((enum place)buffer->kind, buffer->start);
}

static void name_size(char *label, size_t bytes)
{
    if (bytes % 2)
        snprintf(label, LABEL_SIZE, "%zu B unaligned", bytes);
    else if (bytes < K)
        snprintf(label, LABEL_SIZE, "%zu B", bytes);
    else
        snprintf(label, LABEL_SIZE, "%zu %ciB", bytes / (bytes < M ? K : M), bytes < M ? 'K' : 'M');
}

static void measure_size(struct sweep *sweeps, int count, size_t bytes, void (*run)(void *))
{
    struct trial trials[2];
    double seconds[2];
    char label[LABEL_SIZE];
    for (int i = 0; i < count; i++) {
        sweeps[i].bytes = bytes;
        sweeps[i].dst_skew = bytes % 2 ? DST_SKEW : 0;
        sweeps[i].src_skew = bytes % 2 ? SRC_SKEW : 0;
        trials[i] =
            (struct trial){.run = run, .reset = poison, .check = check, .context = &sweeps[i]};
    }
    trial_measure_in_turns(seconds, trials, count);
    name_size(label, bytes);
    point_time(label, seconds[0]);
    if (partner)
        partner_point_time(label, seconds[1]);
}

static void measure_sizes(const struct sweep *plan, const struct method *partner_method,
                          void (*run)(void *))
{
    const int count = partner ? 2 : 1;
    struct sweep sweeps[2] = {*plan, *plan};
    sweeps[1].side = partner;
    sweeps[1].method = partner_method;
    for (struct sweep *s = sweeps; s < sweeps + count; s++) {
        s->piece = s->side->alloc(PINNED, PIECE_BYTES);
        if (ranks.rank == 0)
            make_source(s);
        if (ranks.rank == ranks.count - 1)
            make_destination(s);
    }
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes && sizes[i] <= largest(); i++)
        measure_size(sweeps, count, sizes[i], run);
    for (const struct sweep *s = sweeps; s < sweeps + count; s++) {
        release(s, &s->from);
        release(s, &s->to);
        s->side->release(PINNED, s->piece);
    }
}

static void run_blocking(void *context)
{
    const struct sweep *s = context;
    s->side->copy(s->to.start + s->dst_skew, s->from.start + s->src_skew, s->bytes, s->direction);
}

static void run_queued(void *context)
{
    const struct sweep *s = context;
    s->side->queue_copy(s->to.start + s->dst_skew, s->from.start + s->src_skew, s->bytes,
                        s->direction);
    s->side->wait();
}

static double sweep_copies(const struct side *side, enum kind to, enum kind from,
                           void (*run)(void *))
{
    struct sweep s = {.side = side, .to.kind = to, .from.kind = from, .direction = ON_DEVICE};
    if (to != from)
        s.direction = to == ON_GPU ? UPLOAD : DOWNLOAD;
    measure_sizes(&s, NULL, run);
    return 0;
}

double case_sweep_upload(const struct side *side)
{
    return sweep_copies(side, ON_GPU, PAGEABLE, run_blocking);
}

double case_sweep_upload_queued(const struct side *side)
{
    return sweep_copies(side, ON_GPU, PAGEABLE, run_queued);
}

double case_sweep_download(const struct side *side)
{
    return sweep_copies(side, PAGEABLE, ON_GPU, run_blocking);
}

double case_sweep_upload_pinned(const struct side *side)
{
    return sweep_copies(side, ON_GPU, IN_PINNED, run_queued);
}

double case_sweep_download_pinned(const struct side *side)
{
    return sweep_copies(side, IN_PINNED, ON_GPU, run_queued);
}

double case_sweep_device(const struct side *side)
{
    return sweep_copies(side, ON_GPU, ON_GPU, run_queued);
}

#ifdef BENCH_MPI
static void run_message(void *context)
{
    const struct sweep *s = context;
    s->method->run(&(struct load){.dst = s->to.start ? s->to.start + s->dst_skew : NULL,
                                  .src = s->from.start ? s->from.start + s->src_skew : NULL,
                                  .bytes = s->bytes});
}

static double sweep_messages(const struct side *side, const struct method *method, enum kind kind,
                             const struct method *partner_method)
{
    struct sweep s = {.side = side, .method = method, .to.kind = kind, .from.kind = kind};
    method->create(&(struct load){.bytes = largest()});
    if (partner && partner_method)
        partner_method->create(&(struct load){.bytes = largest()});
    measure_sizes(&s, partner_method, run_message);
    if (partner && partner_method)
        partner_method->destroy();
    method->destroy();
    return 0;
}

double case_sweep_send_davit(const struct side *side)
{
    return sweep_messages(side, &send_davit, ON_GPU, NULL);
}

double case_sweep_send_davit_staged(const struct side *side)
{
#if DAVIT_HAVE_CUDA
    return sweep_messages(side, &send_davit_staged, ON_GPU, &send_staging);
#else
    return sweep_messages(side, &send_davit_staged, ON_GPU, NULL);
#endif
}

double case_sweep_send_davit_host(const struct side *side)
{
    return sweep_messages(side, &send_davit, PAGEABLE, &send_mpi);
}

double case_sweep_send_host(const struct side *side)
{
    return sweep_messages(side, &send_mpi, PAGEABLE, NULL);
}

#if DAVIT_HAVE_CUDA
double case_sweep_send_aware(const struct side *side)
{
    return sweep_messages(side, &send_mpi, ON_GPU, NULL);
}

double case_sweep_send_staging(const struct side *side)
{
    return sweep_messages(side, &send_staging, ON_GPU, NULL);
}
#endif
#endif
