/* One end of a message: the caller's view, read or written as a run of bytes in element order. */
#ifndef DVT_MESSAGE_SIDE_H
#define DVT_MESSAGE_SIDE_H

#include "mpi/comm.h"

/* A header with this much data stays below the 4 KiB that MPI libraries send without asking. */
enum { DVT_INLINE_BYTES = 3584 };

typedef struct dvt_side {
    davit_view view;
    int64_t count;
    size_t bytes;
    dvt_place place;
    bool on_host; /* the CPU reaches it, and no device holds it */
    bool contiguous;
    davit_stream stream; /* never NULL */
    int device;          /* that was current in the caller's call */
    bool busy;           /* a copy may still be queued ... */
    int busy_device;     /* ... by a thread that had this device */
} dvt_side;

/* Checks a view and a stream of the caller's. The side arrives zeroed. */
davit_status dvt_side_open(dvt_side *side, const davit_view *view, davit_stream stream,
                           bool written);

/* Waits for the work that the message comes after, or only asks whether that is complete. */
davit_status dvt_side_settle(const dvt_side *side);
davit_status dvt_side_query(bool *settled, const dvt_side *side);

/* Whether a wait for a copy of the side is as good as dvt_side_settle(). */
bool dvt_side_copies_wait(const dvt_side *side);

/* The device for a side's buffers. */
int dvt_side_home(const dvt_side *side);

/* A contiguous view of `count` elements like the side's. */
davit_view dvt_side_line(const dvt_side *side, void *data, int64_t count);

/* These take `bytes` from byte `first` on. They queue copies, which dvt_side_drain() must wait for,
 * whether they fail or not. */
davit_status dvt_side_pack(void *packed, dvt_side *side, size_t first, size_t bytes);
davit_status dvt_side_unpack(dvt_side *side, const void *packed, size_t first, size_t bytes);

/* Fills the first elements from a view of `count` in device memory, and waits. */
davit_status dvt_side_pull(dvt_side *side, const davit_view *source, int64_t count);

/* Packing and unpacking a short message in pageable memory. Both are complete on return.
 * They allocate `pinned` if they need it, and the caller keeps it for the next message. */
davit_status dvt_side_read(void *pageable, dvt_side *side, dvt_buffer *pinned);
davit_status dvt_side_write(dvt_side *side, const void *pageable, size_t bytes, dvt_buffer *pinned);

/* Passes a failed `status` on. */
davit_status dvt_side_drain(davit_status status, dvt_side *side);

#endif
