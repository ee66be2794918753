/* Who lies around a rank, whether they all see it the same way, and what they then exchange. */
#include "backend/move.h"
#include "mpi/plan/halo/halo.h"
#include <inttypes.h>

static davit_status ask_topology(dvt_halo *halo)
{
    MPI_Comm mpi = halo->front.comm->mpi;
    int *neighbours = halo->site.neighbours;
    int topology = MPI_UNDEFINED;
    int dimensions = 0;

    DVT_TRY(DVT_MPI(MPI_Topo_test, mpi, &topology));
    if (topology != MPI_CART)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "the communicator is not Cartesian, and no neighbours are given");
    DVT_TRY(DVT_MPI(MPI_Cartdim_get, mpi, &dimensions));
    if (dimensions != halo->axes)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "there are widths for %d axes, but the communicator has %d dimensions",
                           halo->axes, dimensions);
    for (int axis = 0; axis < halo->axes; axis++)
        DVT_TRY(DVT_MPI(MPI_Cart_shift, mpi, axis, 1, &neighbours[dvt_face(axis, DVT_LOWER)],
                        &neighbours[dvt_face(axis, DVT_UPPER)]));
    return DAVIT_SUCCESS;
}

davit_status dvt_halo_find_faces(dvt_halo *halo, const int *given)
{
    if (!given)
        return ask_topology(halo);
    for (int k = 0; k < 2 * halo->axes; k++) {
        if (given[k] != MPI_PROC_NULL && (given[k] < 0 || given[k] >= halo->front.comm->size))
            return davit__fail(DAVIT_ERROR_ARGUMENT, "the neighbour %d is no rank among %d",
                               given[k], halo->front.comm->size);
        halo->site.neighbours[dvt_face(k / 2, k % 2)] = given[k];
    }
    return DAVIT_SUCCESS;
}

typedef struct meeting {
    dvt_halo *halo;
    dvt_halo_site own; /* as it was sent in this round */
} meeting;

static davit_status disagree(const dvt_halo *halo, const dvt_letter *letter, int direction)
{
    return davit__fail(DAVIT_ERROR_MISMATCH,
                       "rank %d takes rank %d for its neighbour at (%d, %d, %d), but not the other "
                       "way round",
                       letter->rank, halo->front.comm->rank, dvt_offset(direction, 0),
                       dvt_offset(direction, 1), dvt_offset(direction, 2));
}

static davit_status check_blocks(const meeting *met, const dvt_letter *letter, int direction)
{
    const dvt_halo_site *other = letter->data;

    for (int axis = 0; axis < met->halo->axes; axis++)
        if (dvt_offset(direction, axis) == 0 && other->block[axis] != met->own.block[axis])
            return davit__fail(DAVIT_ERROR_MISMATCH,
                               "the blocks of ranks %d and %d lie side by side, but have %" PRId64
                               " and %" PRId64 " cells on decomposed axis %d of %d",
                               met->halo->front.comm->rank, letter->rank, met->own.block[axis],
                               other->block[axis], axis + 1, met->halo->axes);
    return DAVIT_SUCCESS;
}

/* Where a wall ends between two blocks, only one of them has ghosts along it. */
static davit_status check_walls(const meeting *met, const dvt_letter *letter, int direction)
{
    const dvt_halo *halo = met->halo;
    const dvt_halo_site *other = letter->data;

    for (int k = 0; k < 2 * halo->axes && halo->along_walls; k++) {
        const int axis = k / 2;
        const int face = dvt_face(axis, k % 2);
        if (dvt_offset(direction, axis) == 0 && halo->width[axis][k % 2] > 0 &&
            (other->neighbours[face] == MPI_PROC_NULL) !=
                (met->own.neighbours[face] == MPI_PROC_NULL))
            return davit__fail(DAVIT_ERROR_MISMATCH,
                               "along_walls needs whole walls, but one on decomposed axis %d of %d "
                               "ends between ranks %d and %d",
                               axis + 1, halo->axes, halo->front.comm->rank, letter->rank);
    }
    return DAVIT_SUCCESS;
}

/* A diagonal neighbour is reached by a step across a face and then steps along other axes. Any such
 * path counts, so that the relation is symmetric around the inner corner of an L too. */
static void learn(dvt_halo *halo, const dvt_halo_site *other, int face)
{
    for (int onward = 0; onward < DVT_DIRECTIONS; onward++) {
        bool sideways = other->neighbours[onward] != MPI_PROC_NULL;
        for (int axis = 0; axis < DVT_AXES; axis++)
            sideways = sideways && (dvt_offset(face, axis) == 0 || dvt_offset(onward, axis) == 0);
        if (sideways)
            halo->site.neighbours[face + onward - DVT_CENTRE] = other->neighbours[onward];
    }
}

static davit_status take(void *context, const dvt_letter *letter)
{
    const meeting *met = context;
    const dvt_halo_site *other = letter->data;

    for (int direction = 0; direction < DVT_DIRECTIONS; direction++) {
        const int back = dvt_opposite(direction);
        if (other->neighbours[direction] != met->halo->front.comm->rank)
            continue;
        if (met->own.neighbours[back] != letter->rank)
            return disagree(met->halo, letter, direction);
        DVT_TRY(check_blocks(met, letter, direction));
        DVT_TRY(check_walls(met, letter, direction));
        if (dvt_is_face(back) && !met->halo->faces_only)
            learn(met->halo, other, back);
    }
    return dvt_plan_add(&met->halo->front, letter->rank);
}

davit_status dvt_halo_meet(dvt_halo *halo)
{
    /* The rounds check the faces, the edges and the corners, and each finds the next. */
    for (int round = 0; round < (halo->faces_only ? 1 : halo->axes); round++) {
        meeting met = {halo, halo->site};
        dvt_letter letters[DVT_DIRECTIONS];
        size_t count = 0;
        for (int direction = 0; direction < DVT_DIRECTIONS; direction++) {
            const int rank = met.own.neighbours[direction];
            size_t known = 0;
            while (known < count && letters[known].rank != rank)
                known++;
            if (rank != MPI_PROC_NULL && known == count)
                letters[count++] = (dvt_letter){rank, sizeof met.own, &met.own};
        }
        DVT_TRY(dvt_post(halo->front.comm, DAVIT_SUCCESS, letters, count, take, &met));
        if (round + 1 == halo->axes)
            halo->site = met.own; /* what the last round learnt has not been checked */
    }
    return DAVIT_SUCCESS;
}

/* Transfers. */

static int64_t wall_depth(const dvt_halo_job *job, int axis, int side)
{
    const dvt_halo *halo = job->halo;
    const bool wall = halo->site.neighbours[dvt_face(axis, side)] == MPI_PROC_NULL;

    return wall && halo->along_walls ? job->depth[axis][side] : 0;
}

/* Fills in the axes from `axis` on. Ghosts beyond the block's length go round it again. */
static void mirror(dvt_records *list, dvt_transfer transfer, const dvt_halo_job *job,
                   const dvt_line *lines, int axis)
{
    if (axis == job->halo->axes) {
        dvt_records_add(list, &transfer, sizeof transfer);
        return;
    }

    const int offset = dvt_offset(transfer.direction, axis);
    const int64_t cells = lines[axis].inner - lines[axis].shared;
    const int64_t depth = job->depth[axis][offset > 0];

    if (offset == 0) {
        transfer.layer[axis] = transfer.from[axis] = -wall_depth(job, axis, DVT_LOWER);
        transfer.extent[axis] =
            lines[axis].inner - transfer.from[axis] + wall_depth(job, axis, DVT_UPPER);
        mirror(list, transfer, job, lines, axis + 1);
        return;
    }

    const int64_t lap = dvt_wraps(job->halo, axis) ? cells : depth;
    for (int64_t layer = 0; layer < depth; layer += lap) {
        transfer.layer[axis] = layer;
        transfer.extent[axis] = dvt_least(lap, depth - layer);
        transfer.from[axis] = offset < 0 ? cells - transfer.extent[axis] : lines[axis].shared;
        mirror(list, transfer, job, lines, axis + 1);
    }
}

/* What was traced for a field in the cells holds for one with shared planes, which only come
 * between the block's cells and its upper ghosts. */
static void stretch(dvt_records *list, const dvt_records *traced, int field, const dvt_line *lines,
                    int axes)
{
    for (size_t k = 0; k < traced->count; k++) {
        dvt_transfer transfer = ((const dvt_transfer *)traced->at)[k];

        transfer.field = transfer.owner_field = field;
        for (int axis = 0; axis < axes; axis++) {
            const int offset = dvt_offset(transfer.direction, axis);
            transfer.extent[axis] += offset == 0 ? lines[axis].shared : 0;
            transfer.from[axis] += offset > 0 ? lines[axis].shared : 0;
        }
        dvt_records_add(list, &transfer, sizeof transfer);
    }
}

void dvt_halo_surround(dvt_transfers *transfers, const dvt_halo_job *job, int field,
                       const dvt_line *lines)
{
    const dvt_halo *halo = job->halo;

    if (halo->traced) {
        stretch(&transfers->takes, &halo->transfers.takes, field, lines, halo->axes);
        stretch(&transfers->gives, &halo->transfers.gives, field, lines, halo->axes);
        return;
    }
    /* The ghosts in a direction are filled from there, and the opposite neighbour's from here. */
    for (int direction = DVT_DIRECTIONS - 1; direction >= 0; direction--) {
        dvt_transfer transfer = {.rank = halo->site.neighbours[direction],
                                 .field = field,
                                 .owner_field = field,
                                 .axis = {0, 1, 2},
                                 .step = {1, 1, 1},
                                 .direction = (int8_t)direction};

        if (transfer.rank != MPI_PROC_NULL)
            mirror(&transfers->takes, transfer, job, lines, 0);
        transfer.rank = halo->site.neighbours[dvt_opposite(direction)];
        if (transfer.rank != MPI_PROC_NULL)
            mirror(&transfers->gives, transfer, job, lines, 0);
    }
}
