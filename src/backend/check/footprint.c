/* The bytes that Davit's own kernels use. */
#include "backend/check/footprint.h"
#include "backend/check/race.h"
#include "backend/host/move_access.h"

/* Goes through one side of a move in the order of its addresses, so that a page is visited once. */
static void note_side(const dvt_move *move, bool dst, bool write)
{
    const char *start = dst ? move->dst : move->src;
    int64_t run = dst ? move->dst_size : move->src_size;
    dvt_move sorted = {.rank = 0};
    dvt_walk walk = {0};
    int first = 0;

    if (!start || !dvt_precedence_running())
        return;
    for (int k = 0; k < move->rank; k++) {
        const int64_t extent = move->axis[k].extent;
        const int64_t stride = dst ? move->axis[k].dst : move->axis[k].src;
        int place = 0;

        if (stride < 0)
            start += (extent - 1) * stride;
        while (place < k && sorted.axis[place].dst <= dvt_magnitude(stride))
            place++;
        sorted.axis[sorted.rank++] = (dvt_axis){extent, dvt_magnitude(stride), 0};
        dvt_move_promote(&sorted, k, place);
    }
    for (; first < sorted.rank && sorted.axis[first].dst <= run; first++)
        run += (sorted.axis[first].extent - 1) * sorted.axis[first].dst;
    do
        dvt_history_note(start + walk.dst, (size_t)run, write);
    while (dvt_walk_next(&walk, &sorted, first));
}

static void note_line(const void *start, int64_t count, int64_t stride, int64_t size, bool write)
{
    const dvt_move line = {.src = start, .src_size = size, .rank = 1, .axis = {{count, 0, stride}}};

    note_side(&line, false, write);
}

void dvt_footprint_move(const dvt_move *move)
{
    note_side(move, false, false);
    note_side(move, true, true);
}

/* All streams may share the words for a stray index, so those are left out. */
void dvt_footprint_index(const dvt_indexing *indexing)
{
    dvt_indexing job = *indexing;
    const int64_t index_size = dvt_integer_size(job.index_type);

    if (!dvt_precedence_running())
        return;
    job.stray = NULL;
    note_line(job.index, job.count, job.index_stride, index_size, false);
    note_line(job.list, job.count, job.list_stride, job.size, !job.scatter);
    for (int64_t k = 0; k < job.count; k++) {
        const int64_t position = dvt_position(
            &job, dvt_host_load(job.index + k * job.index_stride, (size_t)index_size).lo);

        if (position >= 0)
            dvt_history_note(job.array + position * job.array_stride, (size_t)job.size,
                             job.scatter);
    }
}

void dvt_footprint_reduce(const dvt_reduction *reduction)
{
    note_side(&reduction->terms, false, false);
    note_side(&reduction->terms, true, reduction->along);
    if (!reduction->along)
        dvt_history_note(reduction->scratch, DVT_REDUCE_BYTES, true);
}

void dvt_footprint_fold(const dvt_folding *folding)
{
    const int64_t bytes = folding->count * dvt_fold_size(folding);

    for (int k = 0; k < folding->part_count; k++)
        dvt_history_note(folding->parts[k], (size_t)bytes, false);
    dvt_history_note(folding->dst, (size_t)bytes, true);
}

void dvt_footprint_merge(const dvt_merging *job)
{
    const int64_t slot_bytes = job->components * job->size;

    if (!dvt_precedence_running())
        return;
    note_line(job->firsts, job->groups + 1, 8, 8, false);
    note_line(job->members, job->member_count, 8, 8, false);
    for (int64_t k = job->firsts[0]; k < job->firsts[job->groups]; k++) {
        const int64_t member = job->members[k], position = member / DVT_MEMBER_ROLES;
        const bool write = member & (DVT_MEMBER_WRITTEN | DVT_MEMBER_UPDATED);

        if (!write && !(member & DVT_MEMBER_READ))
            continue;
        if (member & DVT_MEMBER_BUFFERED)
            dvt_history_note(job->buffer + position * slot_bytes, (size_t)slot_bytes, write);
        else
            for (int64_t c = 0; c < job->components; c++)
                dvt_history_note(job->field + position * job->entry_stride +
                                     c * job->component_stride,
                                 (size_t)job->size, write);
    }
}

dvt_move dvt_particle_field_move(const dvt_migrating *job, int k)
{
    const dvt_particle_field *field = &job->fields[k];

    return (dvt_move){
        .dst = field->data,
        .dst_size = field->size,
        .rank = 2,
        .axis = {{job->length, field->stride, 0}, {field->components, field->component_stride, 0}}};
}

/* Any particle may move, so whole arrays count. The ledger stands for all of the plan's buffers. */
void dvt_footprint_migrate(const dvt_migrating *job)
{
    note_line(job->ledger, dvt_row_at(job, DVT_LEDGER_ROWS), 8, 8, true);
    if (job->pass == DVT_PASS_COUNT || job->pass == DVT_PASS_LIST)
        note_line(job->destinations, job->length, job->destination_stride, job->destination_size,
                  false);
    for (int k = 0; k < job->field_count; k++) {
        const dvt_move field = dvt_particle_field_move(job, k);

        note_side(&field, true, job->pass == DVT_PASS_FILL);
    }
}
