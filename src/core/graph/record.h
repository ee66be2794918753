/* What the rest of the core knows of graphs.
 *
 * A public call is *recorded* if the stream that it is given records a graph of Davit's, or is in a
 * capture that the program began with the vendor. davit__stream_given() finds that out, and it
 * holds until the call returns. Whatever else touches that stream meanwhile, such as a pool or an
 * older request, sees an ordinary one.
 *
 * A recorded call checks, plans, compiles and allocates as any other. Its work goes through the
 * dvt_submit functions into the graph's list, or else to the vendor's capture. It never waits, and
 * its temporaries outlive it. If it fails, its steps are taken off the list again.
 */
#ifndef DVT_RECORD_H
#define DVT_RECORD_H

#include "backend/module.h"
#include "backend/move.h"
#include "backend/move_merge.h"
#include "core/core.h"

/* Whether the running call is recorded, on this stream. It takes NULL. */
static inline bool dvt_records(const dvt_stream *stream)
{
    return stream && dvt_this_thread.recorded == stream;
}

/* The same, but only for a graph of Davit's. */
static inline bool dvt_lists(const dvt_stream *stream)
{
    return dvt_records(stream) && dvt_this_thread.graph;
}

/* record.c */

/* The start and the end of a call on a stream that records or is exposed. */
void dvt_record_enter(dvt_stream *stream);
void dvt_record_leave(davit_status status);

/* DAVIT_ERROR_STATE if the running call is recorded. Without a cure, it gives the general one. */
davit_status dvt_record_forbid(const char *what, const char *cure);

/* Refuses pageable memory if the running call is recorded. */
davit_status dvt_record_admit(const dvt_place *place);

/* dvt_range_use() for a recorded call. */
davit_status dvt_record_use(dvt_range range);

/* Refuses a call that runs at once, on a range that a recording of this thread uses. */
davit_status dvt_recordings_avoid(dvt_range range);

/* Refuses the program's wait for a device on which this thread records. */
davit_status dvt_recordings_forbid_wait(int device);

/* The owner of a recorded call's temporaries. The second is NULL if it has none so far. */
davit_status dvt_record_keeper(dvt_keeper **keeper);
dvt_keeper *dvt_record_keeper_now(void);

/* The graph's words for an index that is out of range. */
davit_status dvt_record_strays(dvt_strays **strays);

/* The number of the running call's recording; numbers are never reused. */
uint64_t dvt_record_number(void);
bool dvt_recording_is_open(uint64_t number);

/* Marks the stream's place, and adds a step that tells the world outside, as davit__graph_add(). */
davit_status dvt_record_mark(dvt_cue *cue, dvt_stream *stream, const dvt_step_class *tell,
                             void *data);

/* If the cue's recording is open, makes the stream wait for it, and a part of that recording.
 * `instead`, unless NULL, replaces the step that tells by one that runs before each launch. */
davit_status dvt_record_wait(bool *open, dvt_stream *stream, dvt_cue cue,
                             const dvt_step_class *instead);

/* For davit_finalize(): drops the recordings that were never ended. */
void dvt_recordings_close(void);

/* submit.c: the table's entries for queued work, by way of the recording if there is one. */

davit_status dvt_submit_copy(void *dst, const void *src, size_t bytes, dvt_stream *stream);
davit_status dvt_submit_launch(void *kernel, const dvt_launch *launch, dvt_stream *stream);
/* No more moves than the back end takes directly. */
davit_status dvt_submit_moves(const dvt_move *moves, size_t count, dvt_stream *stream);
davit_status dvt_submit_program(const dvt_program *program, dvt_stream *stream);
davit_status dvt_submit_index(const dvt_move_ops *ops, const dvt_indexing *job, dvt_stream *stream);
davit_status dvt_submit_reduce(const dvt_move_ops *ops, const dvt_reduction *job,
                               dvt_stream *stream);
davit_status dvt_submit_merge(const dvt_merging *job, dvt_stream *stream);
davit_status dvt_submit_texture(void *array, const davit_texture_data *data, dvt_stream *stream);
davit_status dvt_submit_prefetch(const void *address, size_t bytes, bool to_host,
                                 dvt_stream *stream);
davit_status dvt_submit_call(davit_callback callback, void *data, dvt_stream *stream);

/* foreign.c: captures that the program has begun. */

/* Notes that the program can reach the stream with the vendor's calls. */
void dvt_stream_expose(dvt_stream *stream);
bool dvt_stream_is_captured(const dvt_stream *stream);

/* Both refuse a wait that would ruin a capture: for one stream, or for a device; -1 is all. */
davit_status dvt_stream_may_wait(const dvt_stream *stream);
davit_status dvt_device_may_wait(int device);

/* Takes back the temporaries of the program's graphs that are gone, or with `all`, of any. */
void dvt_leases_collect(bool all);

/* play.c: the table's wait for a device, which must not meet a capture of Davit's own. */
davit_status dvt_device_sync_between_captures(int device);

/* memory/claim.c */

/* Allocates at once, for a recorded call. */
davit_status dvt_keeper_alloc(void **buffer, size_t bytes, davit_memory memory, int device,
                              const char *label);
/* Frees what it has kept, which no work uses any more. */
void dvt_keeper_close(dvt_keeper *keeper);

/* A range that a graph uses, and what was there when it was recorded. */
typedef struct dvt_claim {
    dvt_range range;
    uint64_t number; /* of an allocation from a pool; else 0 */
    davit_memory memory;
    char label[48];
} dvt_claim;

/* It rises whenever an allocation that has a number is freed. */
extern atomic_uint_fast64_t dvt_claims_broken;

davit_status dvt_claim_make(dvt_claim *claim, dvt_range range);
/* DAVIT_ERROR_POINTER if that memory has gone. */
davit_status dvt_claim_check(const dvt_claim *claim);

#endif
