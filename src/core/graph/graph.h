/* A graph is a list of Davit's own steps, in the order of their recording.
 *
 * Each step belongs to a lane, which is one of the streams that took part; lane 0 began the
 * recording. Steps that only the host can take cut the list into pieces. A piece forks its lanes
 * from lane 0 and joins them at its end, so the pieces and the host's steps follow each other on
 * the stream of a launch.
 *
 * Where the back end has graphs, each piece is played once under its capture, on private streams.
 * The result is a variant: the callers' steps may capture differently from launch to launch.
 * Elsewhere each launch plays the pieces themselves.
 */
#ifndef DVT_GRAPH_H
#define DVT_GRAPH_H

#include "core/graph/record.h"
#include "core/interop.h"

typedef davit_status (*dvt_issue)(const void *data, dvt_queue queue);

typedef enum dvt_step_kind {
    DVT_STEP_WORK,      /* an entry of the table, and a copy of its parameters */
    DVT_STEP_HOST_WORK, /* the same, but no capture takes it */
    DVT_STEP_MARK,      /* a place that other lanes may wait for */
    DVT_STEP_WAIT,
    DVT_STEP_CALLER, /* from davit__graph_add() */
    DVT_STEP_NOTE    /* a caller's that queues nothing, and so runs before all others */
} dvt_step_kind;

typedef struct dvt_step {
    dvt_step_kind kind;
    size_t lane;
    dvt_issue issue;
    const dvt_step_class *class;
    void *data;  /* for either; of a mark, the back end's event if anything waits for it */
    size_t mark; /* the step that a wait is for */
} dvt_step;

typedef struct dvt_need {
    const dvt_class *class;
    const void *handle;
} dvt_need;

/* A list that grows. */
#define DVT_LIST(type)      \
    struct {                \
        type *at;           \
        size_t count, room; \
    }

typedef struct dvt_graph_lane {
    dvt_stream *recorder; /* until the recording ends */
    dvt_stream own;       /* from then on: a private stream, which is on no list */
    bool open;            /* that exists */
    bool forked;          /* in the piece that is being played */
} dvt_graph_lane;

/* How many sets of the back end's graphs are kept. */
enum { DVT_VARIANTS = 8 };

typedef struct dvt_graph {
    dvt_keeper keeper; /* whose number is the recording's */
    int device;
    DVT_LIST(dvt_step) steps;
    DVT_LIST(dvt_graph_lane) lanes;
    DVT_LIST(dvt_claim) claims;
    DVT_LIST(dvt_need) needs;
    DVT_LIST(dvt_mapping) mappings;
    dvt_strays *strays;

    /* While it records. */
    struct dvt_graph *next;
    pthread_t thread;

    /* Afterwards, under its lock. */
    pthread_mutex_t lock;
    DVT_LIST(const dvt_step *) callers;
    DVT_LIST(dvt_range) ranges; /* the claims', with neighbours joined */
    bool pooled;                /* only its allocations from pools need checking */
    uint64_t checked;           /* dvt_claims_broken, when those were last found alive */
    const dvt_stream *last;     /* of the latest launch; only ever compared */
    uint64_t noted;             /* the time that its ranges bear on that stream */
    void *gate;                 /* the event of forks and joins */
    struct dvt_variant *variants[DVT_VARIANTS];
    size_t variants_made;
} dvt_graph;

/* record.c */

davit_status dvt_recording_begin(dvt_stream *stream);
/* Gives the graph, which its streams have let go of. */
davit_status dvt_recording_end(dvt_graph **graph, dvt_stream *stream);

/* Adds work, and takes `data`, which is from the heap or NULL for a lack of memory. */
davit_status dvt_record_work(dvt_step_kind kind, dvt_issue issue, void *data, dvt_stream *stream);

uint64_t dvt_keeper_number(void);
void dvt_step_release(const dvt_step *step, int device);

/* graph.c: releases a graph that no work uses any more, however far its making got. */
void dvt_graph_release(void *object);

/* play.c */

/* Makes what launches need, also the back end's graphs if no caller has a say in them. */
davit_status dvt_play_open(dvt_graph *graph);
void dvt_play_close(dvt_graph *graph);

/* Queues one launch on a stream that has followed all earlier ones. */
davit_status dvt_play(dvt_graph *graph, dvt_stream *stream);

/* foreign.c, for a call in the program's capture. */

davit_status dvt_lease_open(dvt_keeper **keeper, const dvt_stream *stream);
dvt_keeper *dvt_lease_keeper(void);
void dvt_lease_end_call(void);

#endif
