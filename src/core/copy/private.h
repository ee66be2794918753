/* What messages and collectives need from the copy engine, on the terms of core/private.h. */
#ifndef DVT_COPY_PRIVATE_H
#define DVT_COPY_PRIVATE_H

#include "backend/exchange.h"
#include "backend/move_merge.h"
#include "backend/move_migrate.h"
#include "core/private.h"

/* Checks a view as davit_copy() does, as its dst if `written`, and finds its memory. */
davit_status davit__view_locate(int64_t *count, dvt_place *place, const davit_view *view,
                                bool written, const char *what);

/* False only if two checked views have no byte in common. Exact for sections of one array. */
bool davit__views_may_overlap(const davit_view *a, const davit_view *b);

/* davit_copy() on a stream and a wait: for a short copy on the device, 3 us less. */
davit_status davit__copy_complete(const davit_view *dst, const davit_view *src, dvt_stream *stream);

/* A queued davit_copy() that notes nothing. */
davit_status davit__copy_queue(const davit_view *dst, const davit_view *src, dvt_stream *stream);

/* Queues the vendor's copy between buffers of the library's that are not pageable. */
davit_status davit__memcpy_queue(void *dst, const void *src, size_t bytes, dvt_stream *stream);

/* Queues a copy of a few bytes to the stream's device. `src` has been read on return. */
davit_status davit__upload(void *dst, const void *src, size_t bytes, dvt_stream *stream);

/* Fills a new buffer at once, beside all streams, also in a call that is being recorded. */
davit_status davit__upload_aside(void *dst, const void *src, size_t bytes, int device);

/* davit__upload() into a new buffer, for davit__buffer_free(). */
davit_status davit__table_create(void **table, const void *data, size_t bytes, dvt_stream *stream);

/* What a pair of a batch does, if not just dst = src. */
typedef struct dvt_effect {
    bool negates, adds; /* numbers */
    bool fills; /* with `value`: dst has aligned elements of 1, 2, 4, 8 or 16 bytes, and is src too
                 */
    int pass;   /* pairs run in the order of their passes, from 0, and may overlap across them */
    dvt_bits value;
} dvt_effect;

/* davit__batch_create() with an effect for each pair. Each pass is a kernel. */
davit_status davit__batch_create_with(dvt_batch **batch, const davit_view *dst,
                                      const davit_view *src, const dvt_effect *effects,
                                      size_t count, dvt_stream *stream);

/* Queues the halves of an exchange, after filling in its programs. Either batch may be NULL, and
 * `pack` has one pass. A hopeful one that is too large for that only sends, and is changed to say
 * so. */
davit_status davit__exchange_queue(dvt_exchange *exchange, const dvt_batch *pack,
                                   const dvt_batch *unpack, dvt_stream *stream);

/* davit__batch_run(), which changes nothing if `skip` points to a word that is not 0 by then. */
davit_status davit__batch_run_unless(const dvt_batch *batch, const uint32_t *skip,
                                     dvt_stream *stream);

/* Refuses an op that is no reduction, or elements that it cannot combine into their like. Logicals
 * get the type of the unsigned integers of their size. */
davit_status davit__op_admit(davit_view *view, davit_op op, const char *what);

/* Queues a fold, unless its count is 0. */
davit_status davit__fold(const dvt_folding *folding, dvt_stream *stream);

/* Queues a merge of at least one group, all of whose memory the stream's device reaches. With
 * `on_cpu` it is the host's memory: the call waits for the stream, and does the work. */
davit_status davit__merge(const dvt_merging *job, bool on_cpu, dvt_stream *stream);

/* Queues a pass that can have an item, and all of whose memory the stream's device reaches. */
davit_status davit__migrate(const dvt_migrating *job, dvt_stream *stream);

#endif
