/* What messages and collectives need from the copy engine, on the terms of core/private.h. */
#ifndef DVT_COPY_PRIVATE_H
#define DVT_COPY_PRIVATE_H

#include "backend/move_merge.h"
#include "core/private.h"

/* Checks a view as davit_copy() does, as its dst if `written`, and finds its memory. */
davit_status davit__view_locate(int64_t *count, dvt_place *place, const davit_view *view,
                                bool written, const char *what);

/* False only if two checked views have no byte in common. Exact for sections of one array. */
bool davit__views_may_overlap(const davit_view *a, const davit_view *b);

/* davit_copy() on a stream and a wait: for a short copy on the device, 3 us less. */
davit_status davit__copy_complete(const davit_view *dst, const davit_view *src, dvt_stream *stream);

/* Queues one kernel that combines `parts` contiguous arrays, element by element and in their order,
 * into the first. They lie `stride` bytes apart in memory of the stream's device, aligned to 16
 * bytes. The op is one that davit_reduce() takes for the type, and is done as there. */
davit_status davit__fold(void *data, int64_t stride, int parts, int64_t count, davit_type type,
                         davit_op op, dvt_stream *stream);

/* Queues a merge of at least one group, all of whose memory the stream's device reaches. With
 * `on_cpu` it is the host's memory: the call waits for the stream, and does the work. */
davit_status davit__merge(const dvt_merging *job, bool on_cpu, dvt_stream *stream);

#endif
