/* Halo exchanges on block-structured grids. Part of davit_mpi.h. */
#ifndef DAVIT_HALO_H
#define DAVIT_HALO_H

#include "comm.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_halo_handle *davit_halo;

/* A list has one entry for each decomposed axis unless its comment says otherwise. Lists are read
 * during the call, and NULL is the default. */
typedef struct davit_halo_options {
    size_t size;
    /* Ghost layers at the upper end of each axis, where they differ from the lower end's. */
    const int *upper_width;
    /* The axis of a field, from 0, that each decomposed axis is. By default they are its first. */
    const int *field_axes;
    /* The lower and the upper neighbour on each axis, two ranks an axis, with MPI_PROC_NULL for a
     * wall. The communicator then needs no topology. Diagonal neighbours are worked out. */
    const int *neighbours;
    /* The cells of this rank's block. They are checked against the neighbours' when the plan is
     * made, and fields may then be padded at their upper ends. By default, a block is what a
     * field has between its ghosts, less the padding of davit_alloc_pitched(). */
    const int64_t *block;
    /* Leave the ghosts on edges and corners alone. */
    bool faces_only;
    /* Also exchange the ghosts that run along a wall, which hold boundary values. */
    bool along_walls;
    /* Send doubles as floats. Every ghost is then rounded alike, a rank's own too. */
    bool as_float;
    char reserved[5];
} davit_halo_options;

/* What may differ from one exchange to the next. Neighbours must agree on it. */
typedef struct davit_halo_exchange_options {
    size_t size;
    /* How many layers to fill, next to the block, at both ends of each axis; 0 leaves an end out.
     * By default, all. */
    const int *depth;
    /* The same for the upper ends, where they differ. */
    const int *upper_depth;
    /* For each field in turn, on each axis: the planes that both neighbours hold, 1 for a
     * staggered field. They come on top of the block's cells, and are not sent. In a plan with
     * a `block`, it is needed for a field that has just one plane to spare: 0 for padding. */
    const int *shared;
    /* For each field in turn, its own field_axes. */
    const int *field_axes;
} davit_halo_exchange_options;

/* Collective. Plans halo exchanges on the current device, for fields that are decomposed along 1
 * to 3 axes and have width[k] ghost layers at each end of axis k; their other axes travel whole.
 * By default the communicator is Cartesian, with `axis_count` dimensions, and says which are
 * periodic. Blocks may be uneven. Ghosts beyond a wall stay untouched. Release it with
 * davit_halo_destroy().
 * Errors: DAVIT_ERROR_MISMATCH if ranks disagree about widths, options, blocks or who is whose
 * neighbour; DAVIT_ERROR_SHAPE for a block that is narrower than its halo. */
davit_status davit_halo_create(davit_halo *halo, davit_comm comm, int axis_count, const int *width,
                               const davit_halo_options *options);

/* Collective over neighbours. Fills the ghosts of `count` fields, in one message a neighbour.
 * The fields may differ from call to call.
 * Errors: DAVIT_ERROR_SHAPE for a field that does not fit the plan, or whose block is not that of
 * the others or, without `shared`, one cell off an earlier exchange's; DAVIT_ERROR_ARGUMENT for
 * fields that overlap; DAVIT_ERROR_MISMATCH if a neighbour's faces or types differ;
 * DAVIT_ERROR_DEVICE; DAVIT_ERROR_STATE while a started exchange is unfinished. After an error the
 * ghosts are undefined. */
davit_status davit_halo_exchange(davit_halo halo, const davit_view *fields, int count,
                                 const davit_halo_exchange_options *options, davit_stream stream);

/* Collective over neighbours. The first half of davit_halo_exchange(). It waits for the stream
 * but for no other rank, and has read the fields on return. Until davit_halo_finish(), leave the
 * ghosts alone and keep the fields allocated. A start that failed needs no finish.
 * Errors: as davit_halo_exchange(), but it is the finish that tells of a neighbour's failure or
 * mismatch. */
davit_status davit_halo_start(davit_halo halo, const davit_view *fields, int count,
                              const davit_halo_exchange_options *options, davit_stream stream);

/* The second half, which waits for the neighbours' start but not for their finish.
 * Errors: as davit_halo_exchange(), and DAVIT_ERROR_STATE if nothing was started. */
davit_status davit_halo_finish(davit_halo halo, davit_stream stream);

/* The transport to the neighbour at `offset`, which holds -1, 0 or 1 for each axis, or
 * DAVIT_TRANSPORT_NONE at a wall. The reason holds until the plan's next call. Set `info->size`
 * first. Not collective. */
davit_status davit_halo_query(davit_transport_info *info, davit_halo halo, const int *offset);

/* Collective over neighbours, and not over the whole communicator as the making is. Releases the
 * plan, its buffers and its mappings, even if it fails. A started exchange is dropped, and
 * leaves the ghosts undefined. */
davit_status davit_halo_destroy(davit_halo halo);

#ifdef __cplusplus
}
#endif

#endif
