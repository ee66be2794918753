/* Reductions and broadcasts as a fixed series of exchanges, so that they can be queued.
 *
 * The data is cut into one segment a leader. Leader n of a node is its nth rank, and each node has
 * as many as the smallest has ranks. Small data all goes to leader 0.
 *
 *   in     Within each node, segment n goes to leader n, which folds the parts.
 *   up     The nth leaders of DVT_RADIX nodes fold at their first, and so do groups of those.
 *          In the top group, all members fold.
 *   down   The firsts hand the result to their groups.
 *   out    Within each node, the leaders hand their segments to all ranks.
 *
 * A broadcast takes the same steps: on the way up, the member above the root sends to its group.
 * Parts are folded in the order of their ranks, so every rank has the same bits. On one node, small
 * data needs only `in`, with all of it going to all ranks. Ranks that disagree learn so in that
 * first step, and on several nodes the steps do not depend on the call, so none is left waiting.
 * A scan is queued only on one node, where it is `in` alone: each rank sends to those after it.
 */
#ifndef DVT_MPI_TREE_H
#define DVT_MPI_TREE_H

#include "mpi/plan/collective/collective.h"

enum { DVT_RADIX = 8, DVT_MOST_LEVELS = 12 };

/* The ranks that this one meets in a step: its node on level 0, and else a group of leaders. */
typedef struct dvt_level {
    dvt_engine *engine;
    int ranks[DVT_RADIX];
    int size;      /* 0 if this rank has no part in the level */
    int own;       /* its position */
    int64_t first; /* the first node below the group */
    int64_t span;  /* the nodes below each member */
} dvt_level;

typedef struct dvt_tree {
    int leaders;
    int *node_of; /* each rank's node; NULL if there is one */
    int height;   /* the levels above 0 */
    dvt_level levels[DVT_MOST_LEVELS];
    int64_t calls;
    bool spoilt;
} dvt_tree;

/* tree.c */

/* Collective the first time. */
davit_status dvt_tree_find(dvt_tree **tree, dvt_comm *comm, bool queued);

/* How many calls this rank has queued, or -1 if one has failed: ranks hear of that at different
 * calls. Ranks whose counts differ would pair the wrong blocking calls. */
int64_t dvt_tree_queued_calls(const dvt_comm *comm);

/* Gives the error of its queued work, if nobody has had that. Takes NULL. */
davit_status dvt_tree_destroy(dvt_tree *tree);

/* tree_run.c */

/* Collective. Carries out a call whose reading went as `status` says. */
davit_status dvt_tree_run(dvt_call *call, davit_status status, bool queued);

/* Records a queued call that has been read. It is collective only if it makes the tree. */
davit_status dvt_tree_record(dvt_call *call);

#endif
