/* The parts of each field that a halo exchange sends and receives. */
#include "core/copy/private.h"
#include "mpi/halo/halo.h"
#include <inttypes.h>

/* A field along one decomposed axis: ghosts, then `inner` cells from `first` on, then ghosts. */
typedef struct line {
    int axis; /* of the field */
    int64_t first;
    int64_t inner;
    int64_t shared;
} line;

static davit_status misfit(const dvt_halo_job *job, int field, const line *along, const char *what,
                           int64_t needed)
{
    return davit__fail(DAVIT_ERROR_SHAPE,
                       "field %d of %d has extent %" PRId64 " on axis %d of %d, but needs %" PRId64
                       " for %s",
                       field + 1, job->count, job->fields[field].extent[along->axis],
                       along->axis + 1, job->fields[field].rank, needed, what);
}

static davit_status find_axis(line *lines, const dvt_halo_job *job, int field, int axis)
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

static davit_status measure(line *along, const dvt_halo_job *job, int field, int axis)
{
    const dvt_halo *halo = job->halo;
    const int64_t extent = job->fields[field].extent[along->axis];
    const int64_t ghosts = (int64_t)halo->width[axis][DVT_LOWER] + halo->width[axis][DVT_UPPER];
    const int64_t block = halo->site.block[axis];

    along->first = halo->width[axis][DVT_LOWER];
    along->shared = job->options.shared ? job->options.shared[field * halo->axes + axis] : 0;
    along->inner = block < 0 ? extent - ghosts : block + along->shared;
    if (along->shared < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "field %d has %" PRId64 " shared planes",
                           field + 1, along->shared);
    if (along->inner < 0 || along->inner + ghosts > extent)
        return misfit(job, field, along, block < 0 ? "its ghosts" : "the block and its ghosts",
                      ghosts + (block < 0 ? 0 : along->inner));

    /* The neighbour on one side fills its ghosts of the other side from this block. */
    for (int side = DVT_LOWER; side <= DVT_UPPER; side++) {
        const int64_t reach = job->depth[axis][!side];
        if (halo->site.neighbours[dvt_face(axis, side)] != MPI_PROC_NULL && reach > 0 &&
            reach + along->shared > along->inner)
            return misfit(job, field, along, "a block that is as wide as its halo",
                          ghosts + reach + along->shared);
    }
    return DAVIT_SUCCESS;
}

static int64_t wall_depth(const dvt_halo_job *job, int axis, int side)
{
    const dvt_halo *halo = job->halo;
    const bool wall = halo->site.neighbours[dvt_face(axis, side)] == MPI_PROC_NULL;

    return wall && halo->along_walls ? job->depth[axis][side] : 0;
}

/* The ghosts that lie in a direction, or the cells that the neighbour there needs for its own. */
static dvt_piece cut(const dvt_halo_job *job, int field, const line *lines, int direction,
                     bool ghosts)
{
    const davit_view *whole = &job->fields[field];
    const bool rounds = job->halo->as_float && whole->type == DAVIT_TYPE_DOUBLE;
    dvt_piece piece = {job->halo->site.neighbours[direction], *whole,
                       rounds ? DAVIT_TYPE_FLOAT : whole->type, false};
    int64_t start = 0;

    for (int axis = 0; axis < job->halo->axes; axis++) {
        const line *along = &lines[axis];
        const int offset = dvt_offset(direction, axis);
        int64_t first = along->first;
        int64_t count = job->depth[axis][(offset > 0) == ghosts];
        if (offset == 0) {
            first -= wall_depth(job, axis, DVT_LOWER);
            count =
                along->inner + wall_depth(job, axis, DVT_LOWER) + wall_depth(job, axis, DVT_UPPER);
        } else if (offset < 0) {
            first += ghosts ? -count : along->shared;
        } else {
            first += ghosts ? along->inner : along->inner - along->shared - count;
        }
        piece.view.extent[along->axis] = count;
        start += first * whole->stride[along->axis];
    }
    for (int axis = 0; axis < whole->rank; axis++)
        if (piece.view.extent[axis] == 0)
            return piece;
    piece.view.data = (char *)whole->data + start;
    return piece;
}

static davit_status list_field(dvt_engine *engine, const dvt_halo_job *job, int field)
{
    const int *neighbours = job->halo->site.neighbours;
    line lines[DVT_AXES] = {{0}};
    dvt_place place;
    int64_t count = 0;

    /* Ghosts that are also cells would be written while they are read. */
    DVT_TRY(davit__view_locate(&count, &place, &job->fields[field], true, "a field"));
    for (int axis = 0; axis < job->halo->axes; axis++) {
        DVT_TRY(find_axis(lines, job, field, axis));
        DVT_TRY(measure(&lines[axis], job, field, axis));
    }
    /* What leaves in a direction arrives from the opposite one: both ends list it at one place. */
    for (int direction = 0; direction < DVT_DIRECTIONS; direction++) {
        if (neighbours[direction] != MPI_PROC_NULL) {
            const dvt_piece piece = cut(job, field, lines, direction, false);
            DVT_TRY(dvt_engine_send(engine, &piece));
        }
        if (neighbours[dvt_opposite(direction)] != MPI_PROC_NULL) {
            const dvt_piece piece = cut(job, field, lines, dvt_opposite(direction), true);
            DVT_TRY(dvt_engine_receive(engine, &piece));
        }
    }
    return DAVIT_SUCCESS;
}

/* Pieces of equal shapes may be the wrong cells, so neighbours also compare what chose them. */
static uint64_t mark_of(const dvt_halo_job *job)
{
    const uint64_t prime = UINT64_C(0x100000001B3);
    const size_t planes = (size_t)job->count * (size_t)job->halo->axes;
    uint64_t mark = 0;

    for (int axis = 0; axis < job->halo->axes; axis++)
        for (int side = DVT_LOWER; side <= DVT_UPPER; side++)
            mark = mark * prime + (uint64_t)job->depth[axis][side];
    for (size_t k = 0; k < planes; k++)
        mark = mark * prime + (uint64_t)(job->options.shared ? job->options.shared[k] : 0);
    return mark;
}

davit_status dvt_halo_list(dvt_engine *engine, const void *job)
{
    dvt_engine_stages(engine, &(dvt_stages){.mark = mark_of(job)});
    for (int field = 0; field < ((const dvt_halo_job *)job)->count; field++)
        DVT_TRY(list_field(engine, job, field));
    return DAVIT_SUCCESS;
}
