/* Calls inside a capture that the program began with the vendor. Their work goes straight into that
 * capture. Their temporaries are leased to the program's graph, until the vendor says it has gone.
 */
#include "backend/graph.h"
#include "core/graph/graph.h"
#include <stdlib.h>

/* The vendor may let go after davit_finalize(), so this is not from the library's heap. */
typedef struct lease {
    atomic_int holders;
    dvt_keeper keeper;
    struct lease *next;
} lease;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static lease *leases;
static _Thread_local lease *running; /* the present call's */
static atomic_bool any_exposed;

void dvt_stream_expose(dvt_stream *stream)
{
    if (dvt_table->graph && stream->queue.native)
        stream->exposed = any_exposed = true;
}

bool dvt_stream_is_captured(const dvt_stream *stream)
{
    return stream->exposed && dvt_table->graph->is_captured(stream->queue);
}

static davit_status refuse_wait(void)
{
    return davit__fail(DAVIT_ERROR_STATE,
                       "it would wait for a stream that is in a capture of the vendor's: make the "
                       "call before or after the capture");
}

davit_status dvt_stream_may_wait(const dvt_stream *stream)
{
    return dvt_stream_is_captured(stream) ? refuse_wait() : DAVIT_SUCCESS;
}

davit_status dvt_device_may_wait(int device)
{
    bool captured = false;

    if (!any_exposed)
        return DAVIT_SUCCESS;
    pthread_mutex_lock(&dvt_order_lock);
    for (const dvt_stream *stream = dvt_order_streams; stream; stream = stream->order.next)
        if (device < 0 || stream->queue.device == device)
            captured = captured || dvt_stream_is_captured(stream);
    pthread_mutex_unlock(&dvt_order_lock);
    return captured ? refuse_wait() : DAVIT_SUCCESS;
}

static void let_go(void *data)
{
    lease *held = data;

    if (--held->holders == 0)
        free(held);
}

davit_status dvt_lease_open(dvt_keeper **keeper, const dvt_stream *stream)
{
    if (!dvt_table->graph->attach)
        return dvt_record_forbid("a call that takes memory, on this platform",
                                 "record it with davit_graph_begin");
    dvt_leases_collect(false);

    lease *made = calloc(1, sizeof *made);

    if (!made)
        return davit__fail(DAVIT_ERROR_OUT_OF_MEMORY, "the host has no memory left");
    made->holders = 2;
    made->keeper.number = dvt_keeper_number();

    const davit_status status = dvt_table->graph->attach(let_go, made, stream->queue);

    if (status != DAVIT_SUCCESS) {
        let_go(made);
        return status;
    }
    running = made;
    *keeper = &made->keeper;
    return DAVIT_SUCCESS;
}

dvt_keeper *dvt_lease_keeper(void)
{
    return running ? &running->keeper : NULL;
}

void dvt_lease_end_call(void)
{
    if (!running)
        return;
    pthread_mutex_lock(&lock);
    running->next = leases;
    leases = running;
    pthread_mutex_unlock(&lock);
    running = NULL;
}

void dvt_leases_collect(bool all)
{
    pthread_mutex_lock(&lock);
    for (lease **link = &leases; *link;) {
        lease *held = *link;

        if (!all && held->holders > 1) {
            link = &held->next;
            continue;
        }
        *link = held->next;
        dvt_keeper_close(&held->keeper);
        let_go(held);
    }
    pthread_mutex_unlock(&lock);
}
