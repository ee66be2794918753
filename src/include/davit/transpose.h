/* Transposes between two decompositions of a 3D array. Part of davit_mpi.h. */
#ifndef DAVIT_TRANSPOSE_H
#define DAVIT_TRANSPOSE_H

#include "comm.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_transpose_handle *davit_transpose;

/* A rank's part of the global array, along x, y and z. It may be empty. A davit_range, by
 * contrast, has a lower and an upper bound. */
typedef struct davit_box {
    int64_t first[3];
    int64_t extent[3];
} davit_box;

/* Each list names the axis of an array, from 0, that x, y and z are: {1, 0, 2} is an array that is
 * contiguous in y. By default they are its first three. Ranks must agree on them. */
typedef struct davit_transpose_options {
    size_t size;
    const int *from_axes;
    const int *to_axes;
} davit_transpose_options;

/* The box of `rank` when an array of global[3] cells, counted from 0, is cut into pencils along
 * `axis`: 0, 1 or 2. The lower of the other two axes is cut into grid[0] parts and the higher
 * into grid[1], so a grid with a 1 gives slabs. Ranks are placed as by MPI_Cart_create(), and
 * where a split is uneven the first parts are one cell longer. It needs neither MPI nor a
 * device.
 * Errors: DAVIT_ERROR_OVERFLOW. */
davit_status davit_box_init_pencil(davit_box *box, const int64_t *global, int axis, const int *grid,
                                   int rank);

/* Which parts of an uneven split are one cell longer. */
typedef enum davit_split {
    DAVIT_SPLIT_LONG_FIRST = 0,
    DAVIT_SPLIT_LONG_LAST = 1 /* as in 2DECOMP&FFT */
} davit_split;

/* davit_box_init_pencil() with either split. */
davit_status davit_box_init_pencil_split(davit_box *box, const int64_t *global, int axis,
                                         const int *grid, int rank, davit_split split);

/* Collective. Plans, on the current device, the move from the decomposition in which this rank
 * holds `from` to the one in which it holds `to`. Release it with davit_transpose_destroy().
 * Errors: DAVIT_ERROR_MISMATCH if two boxes of a decomposition overlap, if the two do not cover the
 * same cells, or if ranks disagree about options; DAVIT_ERROR_OVERFLOW. */
davit_status davit_transpose_create(davit_transpose *transpose, davit_comm comm,
                                    const davit_box *from, const davit_box *to,
                                    const davit_transpose_options *options);

/* Collective over neighbours. With DAVIT_FLOW_FORWARD, `src` holds the box `from` and `dst` gets
 * the box `to`; DAVIT_FLOW_REVERSE goes back. Each has its box's extents, unless both it and the
 * box are empty. Further axes travel whole, in their order. The arrays have one type, and may
 * differ from call to call. They may overlap in any way, and the transpose is then in place.
 * Errors: DAVIT_ERROR_BOUNDS if it is, and a lent workspace is too small; DAVIT_ERROR_ARGUMENT if
 * that overlaps an array;
 * DAVIT_ERROR_SHAPE for an array that does not fit the plan; DAVIT_ERROR_TYPE;
 * DAVIT_ERROR_MISMATCH if a neighbour's flow, type or further axes differ; DAVIT_ERROR_DEVICE;
 * DAVIT_ERROR_STATE while a started exchange is unfinished. After an error `dst` is undefined. */
davit_status davit_transpose_exchange(davit_transpose transpose, const davit_view *dst,
                                      const davit_view *src, davit_flow flow, davit_stream stream);

/* Collective over neighbours. The first half of davit_transpose_exchange(). It waits for the
 * stream but for no other rank, and has read `src` on return. Until davit_transpose_finish(),
 * leave `dst` alone and keep both arrays allocated. A start that failed needs no finish.
 * Errors: as davit_transpose_exchange(), but it is the finish that tells of a neighbour's
 * failure or mismatch. */
davit_status davit_transpose_start(davit_transpose transpose, const davit_view *dst,
                                   const davit_view *src, davit_flow flow, davit_stream stream);

/* The second half, which waits for the neighbours' start but not for their finish.
 * Errors: as davit_transpose_exchange(), and DAVIT_ERROR_STATE if nothing was started. */
davit_status davit_transpose_finish(davit_transpose transpose, davit_stream stream);

/* A transpose in place keeps the cells that stay on this rank in a workspace. This gives their
 * number; each takes the elements of its further axes. Not collective. */
davit_status davit_transpose_workspace_query(int64_t *cells, davit_transpose transpose);

/* Lends the plan a contiguous array of any type as that workspace, and frees the plan's own. With
 * NULL, the plan allocates one again when it needs one. Only transposes in place touch the array,
 * from their start to their finish, and it must live until the last of them. Not collective.
 * Errors: DAVIT_ERROR_SHAPE if it is not contiguous; DAVIT_ERROR_STATE during a started exchange.
 */
davit_status davit_transpose_workspace_set(davit_transpose transpose, const davit_view *workspace);

/* The transport to a rank, as davit_gs_query() gives it. Not collective. */
davit_status davit_transpose_query(davit_transport_info *info, davit_transpose transpose, int rank);

/* Collective over neighbours, and not over the whole communicator as the making is. Releases the
 * plan, its buffers and its mappings, even if it fails. A started exchange is dropped, and
 * leaves `dst` undefined. */
davit_status davit_transpose_destroy(davit_transpose transpose);

#ifdef __cplusplus
}
#endif

#endif
