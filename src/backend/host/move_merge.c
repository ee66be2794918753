/* Merges on the CPU. Within a run of alike groups, what a member is for is decided once, and the
 * loops of the common sizes, types and ops are compiled for them. */
#include "kernels/move_merge.h"
#include "backend/host/move_access.h"

/* So many groups go through all components before the next ones do, and stay in cache for it. */
enum { BATCH = 256 };

/* One unit of one component of some alike groups. */
typedef struct batch {
    const int64_t *members, *end;
    int count;              /* of a group's members */
    unsigned reads, writes; /* a bit for each of them */
    char *base[DVT_ALIKE_MOST];
    int64_t stride[DVT_ALIKE_MOST];
    bool plain; /* all are read and written, in a contiguous field */
} batch;

typedef void batch_loop(const batch *given);

/* The batch comes by value, because a store through char could change the caller's. */
DVT_INLINE void merge_alike(const batch b, int count, bool plain, int op, int type, int unit)
{
    for (const int64_t *members = b.members; members < b.end; members += count) {
        char *at[DVT_ALIKE_MOST] = {0};
        dvt_bits value = {0, 0};
        bool any = false;

#pragma GCC unroll 8
        for (int k = 0; k < DVT_ALIKE_MOST; k++) {
            if (k >= count)
                break;
            const int64_t position = (int64_t)((uint64_t)members[k] / DVT_MEMBER_ROLES);
            at[k] = plain ? b.base[0] + position * unit : b.base[k] + position * b.stride[k];
            if (plain || b.reads >> k & 1) {
                const dvt_bits x = dvt_host_load(at[k], (size_t)unit);
                value = any && op != DAVIT_OP_REPLACE ? dvt_update(value, x, op, type) : x;
                any = true;
            }
        }
#pragma GCC unroll 8
        for (int k = 0; k < DVT_ALIKE_MOST; k++)
            if (k < count && (plain || b.writes >> k & 1))
                dvt_host_store(at[k], value, (size_t)unit);
    }
}

#define BATCH_LOOP(name, op, type, unit)                      \
    static void name(const batch *b)                          \
    {                                                         \
        if (b->plain && b->count == 2)                        \
            merge_alike(*b, 2, true, op, type, unit);         \
        else if (b->plain && b->count == 4)                   \
            merge_alike(*b, 4, true, op, type, unit);         \
        else if (b->plain)                                    \
            merge_alike(*b, b->count, true, op, type, unit);  \
        else if (b->count == 2)                               \
            merge_alike(*b, 2, false, op, type, unit);        \
        else                                                  \
            merge_alike(*b, b->count, false, op, type, unit); \
    }
BATCH_LOOP(sum_doubles, DAVIT_OP_SUM, DAVIT_TYPE_DOUBLE, 8)
BATCH_LOOP(sum_floats, DAVIT_OP_SUM, DAVIT_TYPE_FLOAT, 4)
BATCH_LOOP(replace_8, DAVIT_OP_REPLACE, DAVIT_TYPE_OPAQUE, 8)
BATCH_LOOP(replace_4, DAVIT_OP_REPLACE, DAVIT_TYPE_OPAQUE, 4)

/* NULL if none is made for the job. */
static batch_loop *loop_for(const dvt_merging *job)
{
    if (job->op == DAVIT_OP_REPLACE)
        return job->unit == 8 ? replace_8 : job->unit == 4 ? replace_4 : NULL;
    if (job->op == DAVIT_OP_SUM && job->type == DAVIT_TYPE_DOUBLE)
        return sum_doubles;
    return job->op == DAVIT_OP_SUM && job->type == DAVIT_TYPE_FLOAT ? sum_floats : NULL;
}

static batch describe(const dvt_merging *job, const int64_t *group, int count)
{
    const int64_t reads = DVT_MEMBER_READ | (job->op == DAVIT_OP_REPLACE ? 0 : DVT_MEMBER_UPDATED);
    batch b = {.count = count, .plain = job->entry_stride == job->unit};

    for (int k = 0; k < count; k++) {
        const bool buffered = group[k] & DVT_MEMBER_BUFFERED;
        const bool read = group[k] & reads;
        const bool written = group[k] & (DVT_MEMBER_WRITTEN | DVT_MEMBER_UPDATED);

        b.reads |= (unsigned)read << k;
        b.writes |= (unsigned)written << k;
        b.stride[k] = buffered ? job->components * job->size : job->entry_stride;
        b.plain = b.plain && read && written && !buffered;
    }
    return b;
}

static void merge_components(const dvt_merging *job, batch *b, batch_loop *loop)
{
    for (int64_t component = 0; component < job->components; component++) {
        for (int64_t at = 0; at < job->size; at += job->unit) {
            for (int k = 0; k < b->count; k++)
                b->base[k] = b->members[k] & DVT_MEMBER_BUFFERED
                                 ? job->buffer + component * job->size + at
                                 : job->field + component * job->component_stride + at;
            loop(b);
        }
    }
}

/* Without a loop, the groups need not be alike. */
static void merge_run(const dvt_merging *job, int64_t first, int64_t end, batch_loop *loop)
{
    const int64_t count = loop ? job->firsts[first + 1] - job->firsts[first] : 0;

    if (!loop || count > DVT_ALIKE_MOST) {
        for (int64_t group = first; group < end; group++)
            dvt_merge_group(job, group);
        return;
    }
    batch b = describe(job, job->members + job->firsts[first], (int)count);
    for (int64_t group = first; group < end; group += BATCH) {
        b.members = job->members + job->firsts[first] + (group - first) * count;
        b.end = b.members + dvt_least(BATCH, end - group) * count;
        merge_components(job, &b, loop);
    }
}

void dvt_host_merge(const dvt_merging *merging)
{
    const dvt_merging job = *merging;
    batch_loop *loop = job.runs ? loop_for(&job) : NULL;

    for (int64_t first = 0, run = 0; first < job.groups; run++) {
        const int64_t end = loop ? job.runs[run] : job.groups;

        merge_run(&job, first, end, loop);
        first = end;
    }
}
