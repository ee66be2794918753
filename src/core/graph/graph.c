/* Graphs: the calls, and what keeps a launch safe. */
#include "core/graph/graph.h"
#include "core/trace.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void dvt_graph_release(void *object)
{
    dvt_graph *graph = object;

    dvt_play_close(graph);
    while (graph->steps.count > 0)
        dvt_step_release(&graph->steps.at[--graph->steps.count], graph->device);
    dvt_keeper_close(&graph->keeper);
    if (graph->strays)
        davit__unwatch(graph->strays);
    dvt_strays_return(graph->strays);
    davit__heap_free(graph->steps.at);
    davit__heap_free(graph->lanes.at);
    davit__heap_free(graph->claims.at);
    davit__heap_free(graph->needs.at);
    davit__heap_free(graph->mappings.at);
    davit__heap_free(graph->ranges.at);
    davit__heap_free(graph);
}

static const dvt_class graph_class = {"graph", dvt_graph_release};

/* Launches note it as used, and so can be followed. */
static dvt_range token_of(const dvt_graph *graph)
{
    return dvt_range_of(graph, 1);
}

static davit_status find_recorder(dvt_stream **stream, davit_stream handle)
{
    if (!handle)
        return davit__fail(DAVIT_ERROR_HANDLE,
                           "a graph is recorded on a stream: give one, or call davit_stream_set");
    return davit__stream_find(stream, handle, davit__device_current());
}

static davit_status begin(davit_stream handle)
{
    dvt_stream *stream = NULL;

    DVT_TRY(find_recorder(&stream, handle));
    return dvt_recording_begin(stream);
}

davit_status davit_graph_begin(davit_stream stream)
{
    return DVT_CALL(begin(davit__stream_given(stream)), "stream=%p", (void *)stream);
}

static int compare(uintptr_t a, uintptr_t b)
{
    return (a > b) - (a < b);
}

static int by_start(const void *a, const void *b)
{
    return compare(((const dvt_claim *)a)->range.start, ((const dvt_claim *)b)->range.start);
}

static int by_handle(const void *a, const void *b)
{
    return compare((uintptr_t)((const dvt_need *)a)->handle,
                   (uintptr_t)((const dvt_need *)b)->handle);
}

static void widen(dvt_range *range, dvt_range other)
{
    if (range->end < other.end)
        range->end = other.end;
}

/* A launch then takes time by the arrays and kernels, and not by their uses. */
static davit_status condense(dvt_graph *graph)
{
    dvt_claim *claims = graph->claims.at;
    dvt_need *needs = graph->needs.at;
    dvt_range *ranges = graph->ranges.at =
        davit__heap_alloc(graph->claims.count + 1, sizeof *ranges);
    size_t kept = 0;
    size_t joined = 0;

    if (!ranges)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (claims)
        qsort(claims, graph->claims.count, sizeof *claims, by_start);
    graph->pooled = true;
    for (size_t k = 0; claims && k < graph->claims.count; k++) {
        const dvt_claim claim = claims[k];

        if (joined > 0 && claim.range.start <= ranges[joined - 1].end)
            widen(&ranges[joined - 1], claim.range);
        else
            ranges[joined++] = claim.range;
        if (claim.memory == DAVIT_MEMORY_HOST) /* a token, or a symbol on the CPU */
            continue;
        graph->pooled &= claim.number != 0;
        if (kept > 0 && claim.number == claims[kept - 1].number &&
            (claim.number || claim.range.start < claims[kept - 1].range.end))
            widen(&claims[kept - 1].range, claim.range);
        else
            claims[kept++] = claim;
    }
    ranges[joined] = token_of(graph);
    graph->ranges.count = joined + 1;
    graph->claims.count = kept;

    if (needs)
        qsort(needs, graph->needs.count, sizeof *needs, by_handle);
    kept = 0;
    for (size_t k = 0; needs && k < graph->needs.count; k++)
        if (kept == 0 || needs[k].handle != needs[kept - 1].handle)
            needs[kept++] = needs[k];
    graph->needs.count = kept;
    return DAVIT_SUCCESS;
}

/* Pools say when one of the graph's allocations goes. Of other memory, only a look tells. */
static davit_status check_alive(dvt_graph *graph)
{
    const uint64_t broken = dvt_claims_broken;
    const bool all = graph->checked != broken;

    for (size_t k = 0; k < graph->needs.count; k++)
        if (!dvt_handle_peek(graph->needs.at[k].class, graph->needs.at[k].handle))
            return davit__fail(DAVIT_ERROR_HANDLE,
                               "the %s %p, which the graph uses, has been destroyed: record the "
                               "graph again",
                               graph->needs.at[k].class->name, graph->needs.at[k].handle);
    for (size_t k = 0; k < graph->mappings.count; k++)
        DVT_TRY(dvt_mapping_check(&graph->mappings.at[k]));
    for (size_t k = 0; (all || !graph->pooled) && k < graph->claims.count; k++)
        if (all || graph->claims.at[k].number == 0)
            DVT_TRY(dvt_claim_check(&graph->claims.at[k]));
    graph->checked = broken;
    return DAVIT_SUCCESS;
}

static davit_status prepare(dvt_graph *graph)
{
    DVT_TRY(condense(graph));
    DVT_TRY(check_alive(graph));
    return dvt_play_open(graph);
}

static davit_status end(davit_graph *made, davit_stream handle)
{
    dvt_stream *stream = NULL;
    dvt_graph *graph = NULL;
    void *created = NULL;

    DVT_TRY(find_recorder(&stream, handle));
    DVT_NEED(made);
    DVT_TRY(dvt_recording_end(&graph, stream));
    DVT_TRY(davit__handle_finish(&created, &graph_class, graph, prepare(graph)));
    *made = created;
    return DAVIT_SUCCESS;
}

davit_status davit_graph_end(davit_graph *graph, davit_stream stream)
{
    return DVT_CALL(end(graph, davit__stream_given(stream)), "stream=%p", (void *)stream);
}

/* While the clock stands still, what the previous launch has noted holds for this one too. */
static davit_status note(dvt_graph *graph, dvt_stream *stream)
{
    const uint64_t now = dvt_order_now();

    if (graph->last != stream || graph->noted != now)
        DVT_TRY(davit__ranges_use(graph->ranges.at, graph->ranges.count, stream));
    graph->last = stream;
    graph->noted = now;
    return graph->strays ? dvt_strays_watch(graph->strays, stream) : DAVIT_SUCCESS;
}

static davit_status queue(dvt_graph *graph, dvt_stream *stream, bool blocking)
{
    DVT_TRY(check_alive(graph));
    for (size_t k = 0; blocking && k < graph->ranges.count; k++)
        DVT_TRY(dvt_range_await(graph->ranges.at[k], stream));
    if (graph->last != stream) /* launches share the graph's temporaries */
        DVT_TRY(dvt_range_follow(token_of(graph), stream));

    const davit_status status = dvt_play(graph, stream);

    if (status == DAVIT_SUCCESS)
        return note(graph, stream);
    davit__quiet_begin();
    note(graph, stream);
    davit__quiet_end();
    return status;
}

static davit_status launch(dvt_graph *graph, davit_stream handle)
{
    dvt_stream *stream = NULL;

    if (!graph)
        return DAVIT_ERROR_HANDLE;
    if (dvt_is_watched()) {
        char name[32];

        (void)snprintf(name, sizeof name, "graph %" PRIu64, graph->keeper.number);
        davit__watch_subject(name, 0);
    }
    DVT_TRY(dvt_record_forbid("the launch of a graph", "record that graph's calls instead"));
    DVT_TRY(davit__stream_find(
        &stream, handle, handle == DAVIT_STREAM_DEFAULT ? davit__device_current() : graph->device));
    if (stream->queue.device != graph->device)
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "the stream is on device %d, but the graph was recorded on device %d",
                           stream->queue.device, graph->device);
    pthread_mutex_lock(&graph->lock);
    const davit_status status = queue(graph, stream, !handle);
    pthread_mutex_unlock(&graph->lock);
    return dvt_stream_finish(status, stream, handle);
}

davit_status davit_graph_launch(davit_graph graph, davit_stream stream)
{
    return DVT_CALL(launch(davit__handle_get(&graph_class, graph), davit__stream_given(stream)),
                    "graph=%p, stream=%p", (void *)graph, (void *)stream);
}

static davit_status destroy(davit_graph handle)
{
    DVT_TRY(dvt_device_may_wait(-1));

    dvt_graph *graph = davit__handle_take(&graph_class, handle);

    if (!graph)
        return DAVIT_ERROR_HANDLE;

    const davit_status status = dvt_range_await(token_of(graph), NULL);

    davit__quiet_begin();
    if (status != DAVIT_SUCCESS) /* which may have come before the last of the waits */
        dvt_device_sync(graph->device);
    dvt_graph_release(graph);
    davit__quiet_end();
    return status;
}

davit_status davit_graph_destroy(davit_graph graph)
{
    return DVT_CALL(destroy(graph), "graph=%p", (void *)graph);
}
