/* The part of the table that captures queued work into graphs. Without it, the core replays its own
 * list of steps at each launch.
 *
 * Between `begin` and `end`, the work of that queue is captured and does not run. So is the work of
 * a queue that has waited for an event which was recorded there. Such a queue must be waited for by
 * the first before the end. A capture takes launches, copies, moves, exchanges, records and waits.
 * Any wait of the host for its queues, their events or their device ruins it.
 */
#ifndef DVT_BACKEND_GRAPH_H
#define DVT_BACKEND_GRAPH_H

#include "backend/backend.h"

typedef struct dvt_graph_ops {
    /* Whether the core may capture. If not, only the program's own captures matter. */
    bool trusted;
    /* The queue is a stream that is not blocking. */
    davit_status (*begin)(dvt_queue queue);
    /* Either ends the capture, whatever happens. The first gives a graph that is ready to launch.
     */
    davit_status (*end)(void **graph, dvt_queue queue);
    void (*abandon)(dvt_queue queue);
    davit_status (*launch)(void *graph, dvt_queue queue);
    void (*destroy)(void *graph, int device);
    /* Whether the queue is in anybody's capture. It sets no error. */
    bool (*is_captured)(dvt_queue queue);
    /* NULL, or it has `release(data)` called once, on any thread, when the graph that the queue is
     * captured into, its copies and their launches are all gone. Also if it fails. */
    davit_status (*attach)(void (*release)(void *data), void *data, dvt_queue queue);
} dvt_graph_ops;

extern const dvt_graph_ops dvt_check_graph_ops;
extern const dvt_graph_ops dvt_gpu_graph_ops;

#endif
