/* Halo exchanges on block-structured grids. Part of davit_mpi.h. */
#ifndef DAVIT_HALO_H
#define DAVIT_HALO_H

#include "comm.h"
#include "transpose.h"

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
 * neighbour; DAVIT_ERROR_SHAPE for a block that is narrower than its halo on a divided axis, in a
 * plan with `neighbours` or `along_walls`. */
davit_status davit_halo_create(davit_halo *halo, davit_comm comm, int axis_count, const int *width,
                               const davit_halo_options *options);

/* Where a field's points lie along an axis, in a block of n cells. */
typedef enum davit_stagger {
    DAVIT_STAGGER_NONE = 0,  /* in the n cells */
    DAVIT_STAGGER_BOTH = 1,  /* on all n + 1 faces: neighbours each hold the one between them */
    DAVIT_STAGGER_LOWER = 2, /* on the lower face of each cell */
    DAVIT_STAGGER_UPPER = 3  /* on the upper face of each cell */
} davit_stagger;

/* What the ghosts beyond a wall get. */
typedef enum davit_wall {
    DAVIT_WALL_KEEP = 0,     /* nothing */
    DAVIT_WALL_CONSTANT = 1, /* the wall's value */
    DAVIT_WALL_COPY = 2,     /* the block's last point */
    DAVIT_WALL_EVEN = 3,     /* their mirror image in the wall */
    DAVIT_WALL_ODD = 4       /* minus that */
} davit_wall;

/* What one field of an exchange is; it names no array. All zeros are a scalar in the cells, whose
 * walls are left alone. Entries for axes that the grid lacks are ignored. */
typedef struct davit_halo_field {
    davit_stagger stagger[3];
    /* The array's axis, from 0, that each of the grid's is. All zeros are its first ones. */
    int axes[3];
    /* The lower and the upper wall of each axis, in every panel, and their constants. */
    davit_wall walls[3][2];
    double values[3][2]; /* of the constant walls, and 0 for the others */
    /* Fields with the same `vector`, unless that is 0, are its components along the grid's axes,
     * from 0. They trade places at a seam that swaps axes, and change sign at one that reverses
     * theirs. */
    int vector, component;
    bool keeps_sign; /* for components such as the lengths of a cell's sides */
    bool padded;     /* the array may go on after its upper ghosts */
    char reserved[22];
} davit_halo_field;

/* Joins two faces, each all or part of a panel's side, in both directions. They may be the same
 * face, as in a fold. */
typedef struct davit_halo_seam {
    /* A face has extent 0 along its normal. There, `first` is the panel's first cell for a lower
     * side, and one past its last for an upper side. */
    davit_box faces[2];
    int panels[2]; /* from 0 */
    /* The axis of the second panel, as 1, 2 or 3, that each of the first runs along; negative if it
     * runs against it. */
    int axes[3];
    int shared; /* layers of cells that both sides hold: 1 for a fold through the cells' centres */
    char reserved[8];
} davit_halo_seam;

/* A grid is one or more panels, each a box of cells with indices of its own. Any part of a panel's
 * side that is in no seam is a wall. Ranks give the same grid, apart from their blocks. */
typedef struct davit_halo_grid {
    size_t size;
    const davit_box *panels;
    /* For each axis, whether a seam joins the two sides of every panel. NULL is none. */
    const bool *periodic;
    const davit_halo_seam *seams;
    /* This rank's blocks, and the panel that each lies in; NULL is the first. No two blocks
     * overlap. They need not cover the panels: a ghost whose cell is in no block is left alone. */
    const davit_box *blocks;
    const int *block_panels;
    int axis_count, panel_count, seam_count, block_count;
} davit_halo_grid;

/* Collective. As davit_halo_create(), on any communicator, for blocks that are given by their place
 * in a grid. Every exchange then takes the `field_count` fields that are described here, in their
 * order: the arrays of the rank's first block, then those of its second, and so on; or one array a
 * field, whose last axis counts the blocks. It takes no `shared` or `field_axes`. Of the options,
 * only upper_width, faces_only and as_float apply. A width is at most 256.
 *
 * A block with no cells gets no ghosts. A wall's value is converted to the field's type, and
 * must be 0 unless the wall is constant.
 * Errors: DAVIT_ERROR_ARGUMENT for a wrong description; DAVIT_ERROR_MISMATCH if ranks disagree
 * about it, or blocks overlap; DAVIT_ERROR_OVERFLOW for more than 2^24 blocks, panels or seams, or
 * indices beyond 2^40. */
davit_status davit_halo_create_on_grid(davit_halo *halo, davit_comm comm,
                                       const davit_halo_grid *grid, const int *width,
                                       const davit_halo_field *fields, int field_count,
                                       const davit_halo_options *options);

/* Collective over neighbours. Fills the ghosts of `count` fields, in one message a neighbour.
 * The fields may differ from call to call.
 *
 * Without `shared`, these look like staggered fields and are refused: in a plan without a
 * `block`, a block that is one cell off one of the plan's last 32, unless either has 2 cells or
 * fewer; in a plan with one, a field that has just one plane more than the block and its ghosts,
 * or than the shortest field.
 * Errors: DAVIT_ERROR_SHAPE for a field that does not fit the plan, or whose block is not that of
 * the others or, without `shared`, one cell off an earlier exchange's; DAVIT_ERROR_ARGUMENT for
 * fields that overlap; DAVIT_ERROR_MISMATCH if a neighbour's faces or types differ;
 * DAVIT_ERROR_TYPE for an opaque field that must change sign, or get a constant other than 0;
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

/* Collective over neighbours. The reverse of davit_halo_exchange(), and its adjoint: adds each
 * ghost to the point that would fill it, with the same sign. The ghosts keep their values. The
 * order of the additions is the same in every run.
 *
 * That order does not depend on where the blocks' ranks are. On a grid, ghosts that would get a
 * constant or be left alone add nothing.
 * Errors: as davit_halo_exchange(), and DAVIT_ERROR_TYPE for an opaque field. After an error the
 * points that ghosts mirror are undefined. */
davit_status davit_halo_accumulate(davit_halo halo, const davit_view *fields, int count,
                                   const davit_halo_exchange_options *options, davit_stream stream);

/* Its first half, as davit_halo_start(). This reads the ghosts, and davit_halo_finish() adds. */
davit_status davit_halo_start_accumulate(davit_halo halo, const davit_view *fields, int count,
                                         const davit_halo_exchange_options *options,
                                         davit_stream stream);

/* The second half, which waits for the neighbours' start but not for their finish.
 * Errors: as davit_halo_exchange(), and DAVIT_ERROR_STATE if nothing was started. */
davit_status davit_halo_finish(davit_halo halo, davit_stream stream);

/* The transport to the neighbour at `offset`, which holds -1, 0 or 1 for each axis, or
 * DAVIT_TRANSPORT_NONE at a wall. On a grid, it is to a rank that fills ghosts of the first block
 * there. The reason holds until the plan's next call. Set `info->size` first. Not collective. */
davit_status davit_halo_query(davit_transport_info *info, davit_halo halo, const int *offset);

/* Collective over neighbours, and not over the whole communicator as the making is. Releases the
 * plan, its buffers and its mappings, even if it fails. A started exchange is dropped, and
 * leaves the ghosts undefined. */
davit_status davit_halo_destroy(davit_halo halo);

#ifdef __cplusplus
}
#endif

#endif
