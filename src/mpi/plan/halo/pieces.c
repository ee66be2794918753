/* The parts of each field that a halo exchange sends and receives. */
#include "mpi/plan/halo/halo.h"

static int64_t wall_depth(const dvt_halo_job *job, int axis, int side)
{
    const dvt_halo *halo = job->halo;
    const bool wall = halo->site.neighbours[dvt_face(axis, side)] == MPI_PROC_NULL;

    return wall && halo->along_walls ? job->depth[axis][side] : 0;
}

/* The ghosts that lie in a direction, or the cells that the neighbour there needs for its own. */
static dvt_piece cut(const dvt_halo_job *job, int field, const dvt_line *lines, int direction,
                     bool ghosts)
{
    const davit_view *whole = &job->fields[field];
    const bool rounds = job->halo->as_float && whole->type == DAVIT_TYPE_DOUBLE;
    dvt_piece piece = {job->halo->site.neighbours[direction], *whole,
                       rounds ? DAVIT_TYPE_FLOAT : whole->type, false};
    int64_t start = 0;

    for (int axis = 0; axis < job->halo->axes; axis++) {
        const dvt_line *along = &lines[axis];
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

static davit_status list_field(dvt_engine *engine, const dvt_halo_job *job, int field,
                               const dvt_line *lines)
{
    const int *neighbours = job->halo->site.neighbours;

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

davit_status dvt_halo_list(dvt_engine *engine, const void *context)
{
    const dvt_halo_job *job = context;
    dvt_line(*lines)[DVT_AXES] = davit__heap_alloc((size_t)job->count, sizeof *lines);
    davit_status status = lines ? dvt_halo_fit(lines, job) : DAVIT_ERROR_OUT_OF_MEMORY;

    dvt_engine_stages(engine, &(dvt_stages){.mark = mark_of(job)});
    for (int field = 0; field < job->count && status == DAVIT_SUCCESS; field++)
        status = list_field(engine, job, field, lines[field]);
    davit__heap_free(lines);
    return status;
}
