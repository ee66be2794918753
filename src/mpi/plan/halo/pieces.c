/* From the transfers of a halo exchange to the pieces that the engine sends and receives. */
#include "backend/move.h"
#include "mpi/plan/halo/halo.h"

typedef struct listing {
    dvt_engine *engine;
    const dvt_halo_job *job;
    dvt_line (*lines)[DVT_AXES]; /* of each array */
} listing;

static size_t array_of(const dvt_halo *halo, int block, int field)
{
    return (size_t)block * (size_t)halo->field_count + (size_t)field;
}

/* Choosing the transfers. */

/* Leaves out the layers beyond the exchange's depth. False if that is all. */
static bool trim(dvt_transfer *transfer, const dvt_halo_job *job)
{
    for (int axis = 0; axis < job->halo->axes; axis++) {
        const int offset = dvt_offset(transfer->direction, axis);
        const int64_t spare =
            transfer->layer[axis] + transfer->extent[axis] - job->depth[axis][offset > 0];

        if (offset != 0 && spare > 0) {
            transfer->extent[axis] -= spare;
            transfer->from[axis] += offset < 0 ? spare * transfer->step[axis] : 0;
        }
        if (transfer->extent[axis] <= 0)
            return false;
    }
    return true;
}

/* Ghosts that copy one point cannot be added to it all at once. */
static void add_by_layers(dvt_records *chosen, dvt_transfer transfer, int axes)
{
    for (int axis = 0; axis < axes; axis++) {
        const int64_t layers = transfer.extent[axis];

        if (transfer.step[axis] == 0 && layers > 1) {
            transfer.extent[axis] = 1;
            for (int64_t k = 0; k < layers; k++, transfer.layer[axis]++)
                add_by_layers(chosen, transfer, axes);
            return;
        }
    }
    dvt_records_add(chosen, &transfer, sizeof transfer);
}

static davit_status choose(dvt_records *chosen, const dvt_records *all, const dvt_halo_job *job)
{
    DVT_TRY(all->status);
    for (size_t k = 0; k < all->count; k++) {
        dvt_transfer transfer = ((const dvt_transfer *)all->at)[k];

        if (!trim(&transfer, job))
            continue;
        if (!job->reverse)
            dvt_records_add(chosen, &transfer, sizeof transfer);
        else if (transfer.rank != MPI_PROC_NULL)
            add_by_layers(chosen, transfer, job->halo->axes);
    }
    return chosen->status;
}

/* The points of an array that a transfer adds to. */
typedef struct target {
    int64_t array, transfer;
    int64_t low[DVT_AXES], high[DVT_AXES];
    int64_t barred; /* for the array's nth target: the last transfer that cannot have pass n */
} target;

static target target_of(const dvt_transfer *transfer, size_t number, const dvt_halo *halo)
{
    target found = {.array = (int64_t)array_of(halo, transfer->owner_block, transfer->owner_field),
                    .transfer = (int64_t)number,
                    .barred = -1};

    for (int axis = 0; axis < halo->axes; axis++) {
        const int64_t span = (transfer->extent[axis] - 1) * transfer->step[axis];

        found.low[transfer->axis[axis]] = transfer->from[axis] + dvt_least(span, 0);
        found.high[transfer->axis[axis]] = found.low[transfer->axis[axis]] + dvt_magnitude(span);
    }
    return found;
}

static bool targets_meet(const target *a, const target *b)
{
    for (int axis = 0; axis < DVT_AXES; axis++)
        if (a->high[axis] < b->low[axis] || b->high[axis] < a->low[axis])
            return false;
    return true;
}

/* Gives each transfer the first pass in which no earlier one adds to any of its points. */
static davit_status assign_passes(dvt_records *gives, const dvt_halo *halo)
{
    dvt_transfer *transfers = gives->at;
    dvt_records targets = DVT_RECORDS(target);

    for (size_t k = 0; k < gives->count; k++) {
        const target next = target_of(&transfers[k], k, halo);
        dvt_records_add(&targets, &next, sizeof next);
    }

    const davit_status status = dvt_records_sort(&targets, offsetof(target, array));
    target *all = targets.at;
    for (size_t k = 0, first = 0; k < targets.count && status == DAVIT_SUCCESS; k++) {
        int32_t pass = 0;

        first = all[first].array == all[k].array ? first : k;
        for (size_t other = first; other < k; other++)
            if (targets_meet(&all[other], &all[k]))
                all[first + (size_t)transfers[all[other].transfer].pass].barred = all[k].transfer;
        while (all[first + (size_t)pass].barred == all[k].transfer)
            pass++;
        transfers[all[k].transfer].pass = pass;
    }
    dvt_records_free(&targets);
    return status;
}

/* Listing them. */

/* The ghosts of a transfer, or the points that fill them, in the order of the ghosts. */
static dvt_piece cut(const listing *list, const dvt_transfer *transfer, bool ghosts)
{
    const dvt_halo *halo = list->job->halo;
    const size_t array = ghosts ? array_of(halo, transfer->block, transfer->field)
                                : array_of(halo, transfer->owner_block, transfer->owner_field);
    const davit_view whole = dvt_halo_array(list->job, array);
    const dvt_line *lines = list->lines[array];
    const bool rounds = halo->as_float && whole.type == DAVIT_TYPE_DOUBLE;
    dvt_piece piece = {(int)transfer->rank, whole, rounds ? DAVIT_TYPE_FLOAT : whole.type, false};
    int64_t start = 0;

    for (int axis = 0; axis < halo->axes; axis++) {
        const dvt_line *along = &lines[ghosts ? axis : transfer->axis[axis]];
        const int offset = dvt_offset(transfer->direction, axis);
        const int64_t layer = transfer->layer[axis];
        const int64_t ghost =
            offset < 0 ? -layer - transfer->extent[axis] : layer + offset * along->inner;
        const int64_t stride = whole.stride[along->axis];

        start += (along->first + (ghosts ? ghost : transfer->from[axis])) * stride;
        piece.view.extent[lines[axis].axis] = transfer->extent[axis];
        piece.view.stride[lines[axis].axis] = ghosts ? stride : stride * transfer->step[axis];
    }
    for (int axis = 0; axis < whole.rank; axis++)
        if (piece.view.extent[axis] == 0)
            return piece;
    piece.view.data = (char *)whole.data + start;
    return piece;
}

static davit_status not_a_number(const dvt_transfer *transfer, const char *what)
{
    return davit__fail(DAVIT_ERROR_TYPE, "field %d is opaque, and so cannot %s",
                       transfer->field + 1, what);
}

static davit_status list_constant(const listing *list, const dvt_transfer *transfer)
{
    const davit_view view = cut(list, transfer, true).view;

    if (view.type != DAVIT_TYPE_OPAQUE) {
        const dvt_bits number = dvt_convert(dvt_bits_of(dvt_double_bits(transfer->value), 0),
                                            view.type, DAVIT_TYPE_DOUBLE);
        return dvt_engine_fill(list->engine, &view, &number);
    }
    if (transfer->value != 0)
        return not_a_number(transfer, "get a constant other than 0");

    void *zeros = davit__heap_alloc(1, view.element_size);
    const davit_status status =
        zeros ? dvt_engine_fill(list->engine, &view, zeros) : DAVIT_ERROR_OUT_OF_MEMORY;
    davit__heap_free(zeros);
    return status;
}

static davit_status list_end(const listing *list, const dvt_transfer *transfer, bool ghosts)
{
    const bool reverse = list->job->reverse;

    if (transfer->rank == MPI_PROC_NULL)
        return list_constant(list, transfer);

    const dvt_piece piece = cut(list, transfer, ghosts);
    if (ghosts == reverse)
        return dvt_engine_send(list->engine, &piece);
    if (transfer->negates && piece.view.type == DAVIT_TYPE_OPAQUE)
        return not_a_number(transfer, "change sign");
    return dvt_engine_receive_with(
        list->engine, &piece,
        &(dvt_effect){.negates = transfer->negates, .adds = reverse, .pass = transfer->pass});
}

static davit_status list_side(const listing *list, const dvt_records *all, bool ghosts)
{
    dvt_records chosen = DVT_RECORDS(dvt_transfer);
    davit_status status = choose(&chosen, all, list->job);

    if (status == DAVIT_SUCCESS && list->job->reverse && !ghosts)
        status = assign_passes(&chosen, list->job->halo);
    for (size_t k = 0; k < chosen.count && status == DAVIT_SUCCESS; k++)
        status = list_end(list, (const dvt_transfer *)chosen.at + k, ghosts);
    dvt_records_free(&chosen);
    return status;
}

static davit_status list_all(const listing *list, dvt_transfers *made)
{
    const dvt_halo_job *job = list->job;
    const dvt_transfers *transfers = job->halo->described ? &job->halo->transfers : made;

    DVT_TRY(dvt_halo_fit(list->lines, job));
    for (int field = 0; field < job->count && transfers == made; field++)
        dvt_halo_surround(made, job, field, list->lines[field]);
    DVT_TRY(list_side(list, &transfers->gives, false));
    return list_side(list, &transfers->takes, true);
}

/* Pieces of equal shapes may be the wrong cells, so neighbours also compare what chose them. */
static uint64_t mark_of(const dvt_halo_job *job)
{
    const size_t planes = job->halo->described ? 0 : (size_t)job->count * (size_t)job->halo->axes;
    uint64_t mark = job->reverse;

    for (int axis = 0; axis < job->halo->axes; axis++)
        for (int side = DVT_LOWER; side <= DVT_UPPER; side++)
            mark = dvt_mix(mark, (uint64_t)job->depth[axis][side]);
    for (size_t k = 0; k < planes; k++)
        mark = dvt_mix(mark, (uint64_t)(job->options.shared ? job->options.shared[k] : 0));
    return mark;
}

davit_status dvt_halo_list(dvt_engine *engine, const void *context)
{
    const dvt_halo_job *job = context;
    const listing list = {engine, job, davit__heap_alloc(dvt_halo_arrays(job), sizeof *list.lines)};
    dvt_transfers made = DVT_TRANSFERS;

    dvt_engine_stages(engine, &(dvt_stages){.mark = mark_of(job)});

    const davit_status status = list.lines ? list_all(&list, &made) : DAVIT_ERROR_OUT_OF_MEMORY;
    dvt_transfers_free(&made);
    davit__heap_free(list.lines);
    return status;
}
