/* What the collectives need from the copy engine, on the terms of core/private.h. */
#ifndef DVT_COPY_PRIVATE_H
#define DVT_COPY_PRIVATE_H

#include "core/private.h"
/* Checks a view as davit_copy() does, as its dst if `written`, and finds its memory. */
davit_status davit__view_locate(int64_t *count, dvt_place *place, const davit_view *view,
                                bool written, const char *what);

/* Queues one kernel that combines `parts` contiguous arrays, element by element and in their order,
 * into the first. They lie `stride` bytes apart in memory of the stream's device, aligned to 16
 * bytes. The op is one that davit_reduce() takes for the type, and is done as there. */
davit_status davit__fold(void *data, int64_t stride, int parts, int64_t count, davit_type type,
                         davit_op op, dvt_stream *stream);

#endif
