/* Graphs: a stream's calls, recorded once and launched many times. Part of davit.h.
 *
 * A recorded call is checked, and its views, pageable scalars and fill values are read, but its
 * work runs at each launch instead. One that cannot be recorded is DAVIT_ERROR_STATE, and the
 * recording goes on without it: a call on pageable memory or on another device, a wait for the
 * stream, a resize, or the free of an array from before the recording.
 *
 * Another stream joins the recording by waiting for an event that was recorded in it.
 *
 * An event in a graph is one of these:
 * - Recorded and waited for in the graph. It only orders the graph's streams, at no cost. A wait
 *   from outside is an error until the event is recorded again.
 * - Recorded in the graph and not waited for there, or made with timing. Each launch records it,
 *   for the host and for other streams.
 * - Waited for in the graph and recorded outside. Each launch waits for its latest record.
 *
 * The last two are queued from the host, as callbacks are. That orders them against all of the
 * graph's streams, so they are cheapest at its ends.
 *
 * Work on pinned arrays alone runs on the device, so a sum may round differently from the
 * unrecorded call's. An allocation for the host is recorded only if it names the stream, and a
 * clone copies at each launch. No two calls of a graph share scratch memory. In the caller's own
 * capture, scratch memory lasts as long as that graph and its instances, at most until
 * davit_finalize(), and returns to the pool in a later davit_device_sync() or captured call. */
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
 * stream that records. If it fails midway, the MPI calls that it has left out fail on the other
 * ranks too, and their plans may be DAVIT_ERROR_STATE from then on. */
davit_status davit_graph_launch(davit_graph graph, davit_stream stream);

/* Waits for the streams of its launches, and releases the graph and its scratch memory even if that
 * work failed. */
davit_status davit_graph_destroy(davit_graph graph);

#ifdef __cplusplus
}
#endif

#endif
