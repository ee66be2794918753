/* Where the block lies in each field of a halo exchange. */
#include "backend/move.h"
#include "core/copy/private.h"
#include "core/memory/pitch.h"
#include "mpi/plan/halo/halo.h"
#include <inttypes.h>

/* Up to this block, the levels of a multigrid differ by one cell, as faces and cells do. */
enum { COARSEST = 2 };

davit_status dvt_halo_key_padding(dvt_engine *engine, const dvt_halo_job *job)
{
    /* Another allocation may come to lie at the same address, with the same pitch. */
    for (int field = 0; field < job->count; field++) {
        dvt_row row;
        if (davit__row_find(&row, job->fields[field].data))
            DVT_TRY(dvt_key_add(engine, (int64_t[]){field, row.offset, row.bytes},
                                3 * sizeof(int64_t)));
    }
    return DAVIT_SUCCESS;
}

static int64_t extent_of(const dvt_halo_job *job, int field, const dvt_line *along)
{
    return job->fields[field].extent[along->axis] -
           davit__view_padding(&job->fields[field], along->axis);
}

static int64_t ghosts_of(const dvt_halo *halo, int axis)
{
    return (int64_t)halo->width[axis][DVT_LOWER] + halo->width[axis][DVT_UPPER];
}

static bool is_wall(const dvt_halo *halo, int axis, int side)
{
    return halo->site.neighbours[dvt_face(axis, side)] == MPI_PROC_NULL;
}

static davit_status misfit(const dvt_halo_job *job, int field, const dvt_line *along,
                           const char *what, int64_t needed)
{
    return davit__fail(DAVIT_ERROR_SHAPE,
                       "field %d of %d has extent %" PRId64 " on axis %d of %d, but needs %" PRId64
                       " for %s",
                       field + 1, job->count, extent_of(job, field, along), along->axis + 1,
                       job->fields[field].rank, needed, what);
}

static davit_status find_axis(dvt_line *lines, const dvt_halo_job *job, int field, int axis)
{
    const int *own = job->options.field_axes;
    const int chosen = own ? own[field * job->halo->axes + axis] : job->halo->field_axes[axis];

    if (chosen < 0 || chosen >= job->fields[field].rank)
        return davit__fail(DAVIT_ERROR_SHAPE, "field %d of %d has %d axes, and so no axis %lld",
                           field + 1, job->count, job->fields[field].rank, chosen + 1LL);
    for (int earlier = 0; earlier < axis; earlier++)
        if (lines[earlier].axis == chosen)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "field_axes names an axis of field %d twice",
                               field + 1);
    lines[axis].axis = chosen;
    return DAVIT_SUCCESS;
}

static davit_status measure(dvt_line *along, const dvt_halo_job *job, int field, int axis)
{
    const dvt_halo *halo = job->halo;
    const davit_view *view = &job->fields[field];
    const int64_t padding = davit__view_padding(view, along->axis);
    const int64_t skipped = view->stride[along->axis] < 0 ? padding : 0;
    const int64_t ghosts = ghosts_of(halo, axis);
    const int64_t block = halo->site.block[axis];

    along->first = skipped + halo->width[axis][DVT_LOWER];
    along->shared = job->options.shared ? job->options.shared[field * halo->axes + axis] : 0;
    along->inner = block < 0 ? view->extent[along->axis] - padding - ghosts : block + along->shared;
    if (along->shared < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "field %d has %" PRId64 " shared planes",
                           field + 1, along->shared);
    if (along->inner < 0 || skipped + along->inner + ghosts > view->extent[along->axis])
        return misfit(job, field, along, block < 0 ? "its ghosts" : "the block and its ghosts",
                      ghosts + (block < 0 ? 0 : along->inner));

    /* The neighbour on one side fills its ghosts of the other side from this block. */
    for (int side = DVT_LOWER; side <= DVT_UPPER && !halo->traced; side++) {
        const int64_t reach =
            dvt_least(job->depth[axis][!side], dvt_wraps(halo, axis) ? 1 : ghosts);
        if (!is_wall(halo, axis, side) && reach > 0 && reach + along->shared > along->inner)
            return misfit(job, field, along,
                          "a block that is as wide as its halo; for a narrower one, give a "
                          "Cartesian plan its `block`, or make it on a grid",
                          ghosts + reach + along->shared);
    }
    return DAVIT_SUCCESS;
}

/* Where nothing crosses an axis, it travels whole. */
static bool is_crossed(const dvt_halo_job *job, int axis)
{
    return !(is_wall(job->halo, axis, DVT_LOWER) && is_wall(job->halo, axis, DVT_UPPER)) &&
           (job->depth[axis][DVT_LOWER] > 0 || job->depth[axis][DVT_UPPER] > 0);
}

/* Where the fields tell the block, they must tell the same one. */
static davit_status check_same_block(dvt_line (*lines)[DVT_AXES], const dvt_halo_job *job, int axis)
{
    const dvt_halo *halo = job->halo;
    const bool last = is_wall(halo, axis, DVT_UPPER);

    for (int field = 1; field < job->count; field++) {
        const int64_t first = lines[0][axis].inner - lines[0][axis].shared;
        const int64_t cells = lines[field][axis].inner - lines[field][axis].shared;
        /* The last rank may hold the face on the wall too. If all have one more, the others say. */
        if (dvt_magnitude(cells - first) > (last ? 1 : 0))
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "fields 1 and %d have blocks of %" PRId64 " and %" PRId64
                               " cells on decomposed axis %d of %d: state a staggered field's "
                               "planes with `shared`, give the plan a `block` for padded fields, "
                               "and exchange other grids apart",
                               field + 1, first, cells, axis + 1, halo->axes);
    }
    return DAVIT_SUCCESS;
}

static bool has_block(const dvt_blocks *told, int64_t cells)
{
    for (int k = 0; k < DVT_BLOCKS_KEPT; k++)
        if (told->cells[k] == cells)
            return true;
    return false;
}

/* Faces and cells may come in separate calls. The last rank cannot tell, but the others do. */
static davit_status check_earlier_blocks(const dvt_line *along, const dvt_halo_job *job, int axis)
{
    const dvt_blocks *told = &job->halo->told[axis];
    const int64_t cells = along->inner;

    if (job->options.shared || is_wall(job->halo, axis, DVT_UPPER) || cells <= COARSEST ||
        has_block(told, cells))
        return DAVIT_SUCCESS;
    for (int64_t other = cells - 1; other <= cells + 1; other += 2)
        if (has_block(told, other))
            return davit__fail(
                DAVIT_ERROR_SHAPE,
                "the fields have a block of %" PRId64 " cells on decomposed axis %d of %d, "
                "and an earlier exchange of the plan had %" PRId64 ": pass `shared`, with 1 "
                "for a staggered field or 0 if the block has changed",
                cells, axis + 1, job->halo->axes, other);
    return DAVIT_SUCCESS;
}

static void remember_block(dvt_blocks *told, int64_t cells)
{
    if (cells > COARSEST && !has_block(told, cells))
        told->cells[told->count++ % DVT_BLOCKS_KEPT] = cells;
}

/* Where the plan has the block, one plane more than the block or than the shortest field may be
 * padding or a shared face. Only `shared` says which. */
static davit_status check_no_spare_plane(dvt_line (*lines)[DVT_AXES], const dvt_halo_job *job,
                                         int axis)
{
    const int64_t needed = job->halo->site.block[axis] + ghosts_of(job->halo, axis);
    int64_t shortest = INT64_MAX;

    for (int field = 0; field < job->count; field++) {
        const int64_t extent = extent_of(job, field, &lines[field][axis]);
        shortest = extent < shortest ? extent : shortest;
    }
    for (int field = 0; field < job->count; field++) {
        const int64_t extent = extent_of(job, field, &lines[field][axis]);
        if (extent - 1 == needed || extent - 1 == shortest)
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "field %d of %d has one plane more than %s on decomposed axis %d of "
                               "%d: pass `shared`, with 1 for a staggered field or 0 for padding",
                               field + 1, job->count,
                               extent - 1 == needed ? "the block and its ghosts" : "another field",
                               axis + 1, job->halo->axes);
    }
    return DAVIT_SUCCESS;
}

static davit_status fit_undescribed(dvt_line (*lines)[DVT_AXES], const dvt_halo_job *job)
{
    for (int field = 0; field < job->count; field++) {
        for (int axis = 0; axis < job->halo->axes; axis++) {
            DVT_TRY(find_axis(lines[field], job, field, axis));
            DVT_TRY(measure(&lines[field][axis], job, field, axis));
        }
    }
    for (int axis = 0; axis < job->halo->axes; axis++) {
        if (job->halo->site.block[axis] >= 0) {
            if (!job->options.shared)
                DVT_TRY(check_no_spare_plane(lines, job, axis));
        } else if (job->count > 0 && is_crossed(job, axis)) {
            DVT_TRY(check_same_block(lines, job, axis));
            DVT_TRY(check_earlier_blocks(&lines[0][axis], job, axis));
        }
    }
    for (int axis = 0; job->count > 0 && axis < job->halo->axes; axis++)
        if (is_crossed(job, axis))
            remember_block(&job->halo->told[axis], lines[0][axis].inner - lines[0][axis].shared);
    return DAVIT_SUCCESS;
}

/* Described fields. */

size_t dvt_halo_arrays(const dvt_halo_job *job)
{
    const dvt_halo *halo = job->halo;

    return halo->described ? (size_t)halo->block_count * (size_t)halo->field_count
                           : (size_t)job->count;
}

static bool is_stacked(const dvt_halo_job *job)
{
    return dvt_halo_arrays(job) > (size_t)job->count;
}

davit_view dvt_halo_array(const dvt_halo_job *job, size_t array)
{
    davit_view view = job->fields[array % (size_t)job->count];

    if (is_stacked(job)) {
        view.rank--;
        if (view.data)
            view.data =
                (char *)view.data + (int64_t)(array / (size_t)job->count) * view.stride[view.rank];
    }
    return view;
}

static davit_status check_count(const dvt_halo_job *job)
{
    const dvt_halo *halo = job->halo;

    if (job->options.shared || job->options.field_axes)
        return davit__fail(
            DAVIT_ERROR_ARGUMENT,
            "the plan has described its fields: leave `shared` and `field_axes` out");
    if (halo->block_count > 0 && job->count != halo->field_count &&
        (size_t)job->count != dvt_halo_arrays(job))
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "there are %d arrays, but the plan has %d fields on each of %d blocks",
                           job->count, halo->field_count, halo->block_count);
    for (int field = 0; field < job->count && is_stacked(job); field++) {
        const davit_view *view = &job->fields[field];
        if (view->rank <= halo->axes || view->extent[view->rank - 1] != halo->block_count)
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "field %d of %d needs a last axis for the rank's %d blocks; or pass "
                               "an array for each block",
                               field + 1, job->count, halo->block_count);
    }
    return DAVIT_SUCCESS;
}

static davit_status fit_described(dvt_line *lines, const dvt_halo_job *job, size_t array)
{
    const dvt_halo *halo = job->halo;
    const int block = (int)(array / (size_t)halo->field_count);
    const int field = (int)(array % (size_t)halo->field_count);
    const davit_halo_field *described = &halo->described[field];
    const davit_view view = dvt_halo_array(job, array);

    for (int axis = 0; axis < halo->axes; axis++) {
        const int own = described->axes[axis];
        if (own >= view.rank)
            return davit__fail(DAVIT_ERROR_SHAPE, "field %d of %d has %d axes, and so no axis %d",
                               field + 1, halo->field_count, view.rank, own + 1);

        const int64_t padding = davit__view_padding(&view, own);
        const int64_t extent = view.extent[own] - padding;
        const int64_t shared = described->stagger[axis] == DAVIT_STAGGER_BOTH;
        const int64_t inner = halo->blocks[block].extent[axis] + shared;
        const int64_t needed = inner + ghosts_of(halo, axis);
        if (extent < needed || (extent > needed && !described->padded))
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "field %d of %d has extent %" PRId64 " on axis %d of %d, but block "
                               "%d of %d and its ghosts have %" PRId64 " points%s",
                               field + 1, halo->field_count, extent, own + 1, view.rank, block + 1,
                               halo->block_count, needed,
                               extent > needed ? ": describe its stagger, or that it is padded"
                                               : "");
        lines[axis] =
            (dvt_line){own, (view.stride[own] < 0 ? padding : 0) + halo->width[axis][DVT_LOWER],
                       inner, shared};
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_halo_fit(dvt_line (*lines)[DVT_AXES], const dvt_halo_job *job)
{
    for (int field = 0; field < job->count; field++) {
        dvt_place place;
        int64_t count = 0;
        /* Ghosts that are also cells would be written while they are read. */
        DVT_TRY(davit__view_locate(&count, &place, &job->fields[field], true, "a field"));
        if (job->reverse && job->fields[field].type == DAVIT_TYPE_OPAQUE)
            return davit__fail(DAVIT_ERROR_TYPE, "field %d of %d is opaque, and cannot be added",
                               field + 1, job->count);
    }
    DVT_TRY(dvt_fields_check_apart(job->fields, job->count));
    if (!job->halo->described)
        return fit_undescribed(lines, job);
    DVT_TRY(check_count(job));
    for (size_t array = 0; array < dvt_halo_arrays(job); array++)
        DVT_TRY(fit_described(lines[array], job, array));
    return DAVIT_SUCCESS;
}
