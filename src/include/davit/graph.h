/* Graphs: a stream's calls, recorded once and launched many times. Part of davit.h.
 *
 * A recorded call is checked, and its views, pageable scalars and fill values are read, but its
 * work runs at each launch instead. One that cannot be recorded is DAVIT_ERROR_STATE, and the
 * recording goes on without it: a call on pageable memory or on another device, a wait for the
 * stream, a resize, or the free of an array from before the recording.
 *
 * Another stream joins the recording by waiting for an event that was recorded in it. */
#ifndef DAVIT_GRAPH_H
#define DAVIT_GRAPH_H

#include "stream.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_graph_handle *davit_graph;

/* From now on, Davit's calls on the stream are recorded. The vendor's own calls are not.
 * Errors: DAVIT_ERROR_HANDLE without a stream, given or current; DAVIT_ERROR_STATE if the stream
 * records already, or is in a capture of the vendor's. */
davit_status davit_graph_begin(davit_stream stream);

/* Ends the recording, on the stream that began it and on those that joined, also if the graph then
 * cannot be made. The graph needs none of them any more. Release it with davit_graph_destroy().
 * Errors: DAVIT_ERROR_STATE if the stream has begun no recording; those of a launch. */
davit_status davit_graph_end(davit_graph *graph, davit_stream stream);

/* Queues all of the graph's work, on any stream of its device, after its earlier launches.
 * Errors: DAVIT_ERROR_POINTER if one of its arrays has been freed; DAVIT_ERROR_HANDLE if a module,
 * a texture or an awaited event has been destroyed; DAVIT_ERROR_DEVICE; DAVIT_ERROR_STATE on a
 * stream that records. */
davit_status davit_graph_launch(davit_graph graph, davit_stream stream);

/* Waits for the streams of its launches, and releases the graph and its scratch memory even if that
 * work failed. */
davit_status davit_graph_destroy(davit_graph graph);

#ifdef __cplusplus
}
#endif

#endif
