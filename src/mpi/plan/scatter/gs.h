/* The gather-scatter plan, as its files share it.
 *
 * Each field has a buffer of slots. One merge gathers the field into slots, the engine moves spans
 * of slots between ranks, and a second merge combines the slots with the field. The tables of the
 * two fix the order of every sum, so nothing is atomic and nothing is sorted in an exchange. */
#ifndef DVT_MPI_GS_H
#define DVT_MPI_GS_H

#include "core/copy/private.h"
#include "mpi/plan/plan.h"

enum { DVT_FLOWS = DAVIT_FLOW_BOTH + 1 };

/* The groups of a merge. */
typedef struct dvt_groups {
    dvt_records firsts, members;
    dvt_records runs;    /* once a field on the CPU has needed them */
    dvt_buffer uploaded; /* the first two, once a field on the device has needed them */
} dvt_groups;

typedef struct dvt_span {
    int64_t first, count;
} dvt_span;

/* What one flow does. */
typedef struct dvt_pattern {
    dvt_span (*spans)[DVT_WAYS]; /* of slots, for each neighbour */
    int64_t slots;
    dvt_groups groups[DVT_WAYS]; /* before the slots leave, and after they have arrived */
} dvt_pattern;

typedef struct dvt_gs_field {
    davit_view given;
    davit_view dense; /* what the merges work on: `given`, or its copy in the buffer */
    dvt_merging job;  /* all but the groups */
    bool on_cpu;
    dvt_buffer buffers[2]; /* on the device, and on the host */
} dvt_gs_field;

typedef struct dvt_gs {
    dvt_plan_base front;
    int64_t entries;
    bool components_first;
    bool base_assumed;
    int flows; /* the patterns that there are; one serves every flow */
    dvt_pattern patterns[DVT_FLOWS];

    /* The latest exchange. */
    dvt_pattern *pattern;
    dvt_gs_field *fields;
    int count, room;
    int apart; /* so many of the first fields are known not to overlap */
} dvt_gs;

/* pattern.c */

/* Starts a pattern whose spans are empty. The caller sets their counts, and then lays them out. */
davit_status dvt_pattern_open(dvt_pattern *pattern, size_t neighbours);
void dvt_pattern_lay_out(dvt_pattern *pattern, size_t neighbours);
davit_status dvt_pattern_status(const dvt_pattern *pattern);
void dvt_pattern_free(dvt_pattern *pattern);

/* A group is its members, with roles of backend/move_merge.h, and then an end. */
void dvt_group_add(dvt_groups *groups, int64_t position, int roles);
void dvt_group_end(dvt_groups *groups);

/* Points a merge to the groups, on a device or on the host. */
davit_status dvt_groups_provide(dvt_merging *job, dvt_groups *groups, bool on_cpu, int device);

/* Copies a view of integers to the heap. The caller frees `values`, whatever the status. */
davit_status dvt_integers_read(int64_t **values, int64_t *count, const davit_view *view,
                               const char *what);

/* sharing.c */

/* Consecutive ids that this rank holds. */
typedef struct dvt_claim {
    int64_t rank;
    int64_t id; /* the first */
    int count;
    int owned; /* the copies of each that are marked so, up to 2; -1 where there are no marks */
} dvt_claim;

/* Claims one more id, which is above the earlier ones. */
void dvt_claims_add(dvt_records *claims, int64_t id, int owned);

/* Another rank that holds an id too. */
typedef struct dvt_share {
    int64_t rank;
    int64_t id;
    int64_t other;
    int64_t owner;
} dvt_share;

/* Collective. Turns claims, which it frees, into shares in no set order. */
davit_status dvt_shares_find(dvt_records *shares, const dvt_comm *comm, davit_status status,
                             dvt_records *claims);

/* ids.c and lists.c: collective, and they end in dvt_agree(). They give a draft its neighbours and
 * its patterns. */

davit_status dvt_gs_from_ids(dvt_gs *gs, const davit_view *ids, const bool *owned);

typedef struct dvt_gs_listing {
    int neighbours;
    const int *ranks;
    const davit_gs_lists *lists[DVT_WAYS];
    int64_t base;
} dvt_gs_listing;

davit_status dvt_gs_from_lists(dvt_gs *gs, const dvt_gs_listing *given);

/* fields.c */

/* The axis at which a field's entries end and its components begin, or the reverse. -1 if none. */
int dvt_gs_cut(const dvt_gs *gs, const davit_view *view);

/* Checks the fields, and prepares the engine for their exchange. */
davit_status dvt_gs_prepare(dvt_gs *gs, const davit_view *fields, int count, davit_flow flow,
                            davit_op op);

#endif
