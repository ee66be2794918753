/* The transpose plan, as its files share it. */
#ifndef DVT_MPI_TRANSPOSE_H
#define DVT_MPI_TRANSPOSE_H

#include "mpi/plan/plan.h"

enum { DVT_FROM, DVT_TO, DVT_SIDES };

/* The cells of this rank's box on one side that another rank holds on the other side. */
typedef struct dvt_overlap {
    int64_t rank; /* for dvt_records_post() */
    int side;
    int other;
    davit_box box;
} dvt_overlap;

typedef struct dvt_transpose {
    dvt_plan_base front;
    davit_box boxes[DVT_SIDES];
    int axes[DVT_SIDES][3];
    dvt_records overlaps;

    /* For transposes in place. */
    bool is_lent;
    davit_view lent; /* a line of bytes */
    dvt_buffer own;
    davit_view parked, target; /* of the cells that stay, in the present exchange */
} dvt_transpose;

/* box.c */

/* After this, no sum of the box's numbers overflows, nor does its count of cells. */
davit_status dvt_box_check(const davit_box *box, const char *what);
int64_t dvt_box_cells(const davit_box *box);

/* Whether two boxes have cells in common, and which. */
bool dvt_box_meet(davit_box *both, const davit_box *a, const davit_box *b);

/* The same for the two boxes of this rank. */
bool dvt_transpose_stays(davit_box *both, const dvt_transpose *plan);

/* overlaps.c: collective, and it ends in dvt_agree(). Finds the overlaps and the neighbours. */
davit_status dvt_overlaps_find(dvt_transpose *plan);

/* arrays.c: checks the arrays, and prepares the engine for their exchange. */
davit_status dvt_transpose_prepare(dvt_transpose *plan, const davit_view *dst,
                                   const davit_view *src, davit_flow flow);

/* workspace.c */

/* Takes the caller's workspace, or NULL. */
davit_status dvt_workspace_lend(dvt_transpose *plan, const davit_view *workspace);

/* Makes `parked` an array like `target` in the workspace, and adds it to the engine's key. */
davit_status dvt_workspace_provide(dvt_transpose *plan, const davit_view *dst,
                                   const davit_view *src);

#endif
