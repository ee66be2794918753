/* The queues of the check back end. Work runs on a thread that waits for it, with no lock held;
 * only work that other processes need also runs unasked. */
#ifndef DVT_CHECK_QUEUE_H
#define DVT_CHECK_QUEUE_H

#include "backend/check/race.h"
#include <sys/queue.h>

/* A point in a stream: its work up to that number. It may outlive the stream. Zeros are a point
 * that has passed. */
typedef struct dvt_mark {
    uint64_t stream;
    uint64_t number;
} dvt_mark;

typedef struct dvt_check_event {
    int device;
    bool timing;
    dvt_mark mark;         /* of the latest record */
    struct dvt_work *work; /* that record, while it is queued */
    double seconds;        /* when it ran */
    unsigned polls;
    dvt_clock *clock; /* what is before that record */
    uint64_t capture; /* the number of the one that has the latest record instead; else 0 */
    struct dvt_node *node;
} dvt_check_event;

typedef struct dvt_work {
    STAILQ_ENTRY(dvt_work) link;
    uint64_t number; /* rises over all streams, in the order of queueing */
    dvt_mark after;
    dvt_check_event *event;
    void (*run)(void *payload, int device); /* may be NULL */
    bool on_host;                           /* it is not a device's work */
    bool (*ready)(const void *payload);     /* NULL, or whether other processes have let it run */
    bool unattended;                        /* it runs even if nobody waits for it */
    dvt_precedence order;
    char what[DVT_WHAT_BYTES];
    size_t bytes; /* of the payload */
    max_align_t payload[];
} dvt_work;

/* A NULL `payload` is zeros. NULL comes with the error line set. Release work that was never
 * submitted with heap_free. */
dvt_work *dvt_work_create(const char *what, void (*run)(void *payload, int device),
                          const void *payload, size_t bytes);

/* Takes `work`, also on failure, which means that the queue does not exist. The work first waits
 * for the latest record of `awaited`, and becomes that of `recorded`; both may be NULL. */
davit_status dvt_work_submit(dvt_work *work, dvt_queue queue, const dvt_check_event *awaited,
                             dvt_check_event *recorded);

/* graph.c. The first takes work that belongs in a capture, also on failure. The second ruins the
 * capture that a wait of the host would meet; what it is not for is NULL or -1. */
davit_status dvt_capture_submit(bool *taken, dvt_work *work, dvt_queue queue,
                                const dvt_check_event *awaited, dvt_check_event *recorded);
davit_status dvt_capture_check_wait(const dvt_queue *queue, const dvt_check_event *event,
                                    int device);

/* The name of the device's work that this thread is running, or NULL. */
const char *dvt_work_running(void);

void dvt_queues_open(void);
void dvt_queues_close(void);

davit_status dvt_queue_create(void **native, bool blocking, int device);
void dvt_queue_destroy(dvt_queue queue);

/* With `done`, these are queries, which say no a few times before they wait. They never wait for
 * another process. */
davit_status dvt_queue_wait(bool *done, dvt_queue queue);
void dvt_queue_wait_event(bool *done, dvt_check_event *event);
void dvt_queue_wait_device(int device);

/* Whether the event's latest record has run, and when. */
bool dvt_queue_event_time(double *seconds, const dvt_check_event *event);
void dvt_queue_forget_event(dvt_check_event *event);

extern const dvt_stream_ops dvt_check_stream_ops;
extern const dvt_event_ops dvt_check_event_ops;

#endif
