/* Playing a graph's steps: on a stream, or under the back end's capture. graph.h has the scheme. */
#include "backend/graph.h"
#include "core/graph/graph.h"
#include "core/trace.h"

/* The steps from `first` up to `end`: one of the host's, or a run of the others. */
typedef struct piece {
    size_t first, end;
    bool on_host;
    bool works;   /* it has more than marks and waits */
    void *native; /* in a variant, the back end's graph of such a run */
} piece;

/* What the callers' steps have said of a launch. */
typedef struct key {
    bool captured; /* else all of them are the host's */
    uint64_t word;
} key;

typedef struct dvt_variant {
    key key;
    size_t count;
    piece pieces[];
} variant;

/* A wait for a device ruins every capture on it. A capture never waits for this lock, since that
 * wait may last until this very launch has reached another rank. */
static pthread_rwlock_t capturing = PTHREAD_RWLOCK_INITIALIZER;

davit_status dvt_device_sync_between_captures(int device)
{
    const bool locked = pthread_rwlock_rdlock(&capturing) == 0;
    const davit_status status = dvt_table->device->sync(device);

    if (locked)
        pthread_rwlock_unlock(&capturing);
    return status;
}

static bool is_the_hosts(const dvt_step *step, bool captured)
{
    return step->kind == DVT_STEP_HOST_WORK ||
           (step->kind == DVT_STEP_CALLER && !(captured && step->class->probe));
}

static piece piece_at(const dvt_graph *graph, size_t first, bool captured)
{
    const dvt_step *steps = graph->steps.at;
    piece found = {.first = first, .end = first};

    if (is_the_hosts(&steps[first], captured))
        return (piece){.first = first, .end = first + 1, .on_host = true};
    for (; found.end < graph->steps.count && !is_the_hosts(&steps[found.end], captured);
         found.end++)
        found.works |=
            steps[found.end].kind == DVT_STEP_WORK || steps[found.end].kind == DVT_STEP_CALLER;
    return found;
}

static davit_status take_step(const dvt_graph *graph, const dvt_step *step, const piece *within,
                              dvt_stream *stream)
{
    switch (step->kind) {
    case DVT_STEP_WORK:
    case DVT_STEP_HOST_WORK:
        return step->issue(step->data, stream->queue);
    case DVT_STEP_MARK:
        return step->data ? dvt_table->event->record(step->data, stream->queue) : DAVIT_SUCCESS;
    case DVT_STEP_WAIT:
        /* An earlier piece has been joined. A needless wait stops a kernel from starting early. */
        return step->mark < within->first || graph->steps.at[step->mark].lane == step->lane
                   ? DAVIT_SUCCESS
                   : dvt_table->stream->wait(stream->queue, graph->steps.at[step->mark].data);
    case DVT_STEP_CALLER:
        return (within->on_host ? step->class->run : step->class->capture)(step->data, stream);
    default:
        return DAVIT_SUCCESS;
    }
}

static davit_status fork_lanes(dvt_graph *graph, const piece *run, const dvt_stream *origin)
{
    bool recorded = false;

    for (size_t k = run->first; graph->gate && k < run->end; k++) {
        dvt_graph_lane *lane = &graph->lanes.at[graph->steps.at[k].lane];

        if (lane == graph->lanes.at || lane->forked)
            continue;
        if (!recorded)
            DVT_TRY(dvt_table->event->record(graph->gate, origin->queue));
        recorded = true;
        DVT_TRY(dvt_table->stream->wait(lane->own.queue, graph->gate));
        lane->forked = true;
    }
    return DAVIT_SUCCESS;
}

/* Passes a failed `status` on. A lane that cannot be joined is waited for, unless it is captured.
 */
static davit_status join_lanes(davit_status status, dvt_graph *graph, const dvt_stream *origin)
{
    for (dvt_graph_lane *lane = graph->lanes.at + 1; lane < graph->lanes.at + graph->lanes.count;
         lane++) {
        if (!lane->forked)
            continue;
        lane->forked = false;
        if (status == DAVIT_SUCCESS)
            status = dvt_table->event->record(graph->gate, lane->own.queue);
        if (status == DAVIT_SUCCESS)
            status = dvt_table->stream->wait(origin->queue, graph->gate);
        if (status != DAVIT_SUCCESS && origin != &graph->lanes.at[0].own)
            davit__stream_drain(&lane->own);
    }
    return status;
}

/* `origin` stands for lane 0, and takes the host's steps of every lane. */
static davit_status play_piece(dvt_graph *graph, const piece *run, dvt_stream *origin)
{
    if (run->on_host)
        return take_step(graph, &graph->steps.at[run->first], run, origin);
    if (!run->works)
        return DAVIT_SUCCESS;

    davit_status status = fork_lanes(graph, run, origin);

    for (size_t k = run->first; k < run->end && status == DAVIT_SUCCESS; k++) {
        const dvt_step *step = &graph->steps.at[k];

        status =
            take_step(graph, step, run, step->lane ? &graph->lanes.at[step->lane].own : origin);
    }
    return join_lanes(status, graph, origin);
}

/* `*taken` counts the steps that have been queued, or have failed by themselves. */
static davit_status replay(size_t *taken, dvt_graph *graph, dvt_stream *stream)
{
    for (piece run = {0}; run.end < graph->steps.count;) {
        run = piece_at(graph, run.end, false);
        *taken = run.end;
        DVT_TRY(play_piece(graph, &run, stream));
    }
    return DAVIT_SUCCESS;
}

/* Variants. */

static bool captures(void)
{
    return dvt_table->graph && dvt_table->graph->trusted && davit__setting(DVT_SETTING_GRAPHS);
}

static void variant_release(variant *gone, int device)
{
    for (size_t k = 0; gone && k < gone->count; k++)
        if (gone->pieces[k].native)
            dvt_table->graph->destroy(gone->pieces[k].native, device);
    davit__heap_free(gone);
}

static davit_status capture_piece(dvt_graph *graph, piece *run)
{
    dvt_stream *origin = &graph->lanes.at[0].own;

    DVT_TRY(dvt_table->graph->begin(origin->queue));

    const davit_status status = play_piece(graph, run, origin);

    if (status == DAVIT_SUCCESS)
        return dvt_table->graph->end(&run->native, origin->queue);
    dvt_table->graph->abandon(origin->queue);
    return status;
}

static davit_status capture(variant **made, dvt_graph *graph, key wanted)
{
    size_t count = 0;

    for (size_t end = 0; end < graph->steps.count; count++)
        end = piece_at(graph, end, wanted.captured).end;
    *made = davit__heap_alloc(1, sizeof **made + count * sizeof(piece));
    if (!*made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    (*made)->key = wanted;
    DVT_LOG(SYNC, "a graph of %zu steps is captured, in %zu pieces", graph->steps.count, count);
    for (size_t end = 0; end < graph->steps.count;) {
        piece *run = &(*made)->pieces[(*made)->count++];

        *run = piece_at(graph, end, wanted.captured);
        end = run->end;
        if (run->works)
            DVT_TRY(capture_piece(graph, run));
    }
    return DAVIT_SUCCESS;
}

/* Gives NULL if no capture can be made just now. `stream` has followed all launches so far. */
static davit_status variant_for(const variant **found, dvt_graph *graph, key wanted,
                                dvt_stream *stream)
{
    variant **oldest = &graph->variants[graph->variants_made % DVT_VARIANTS];
    variant *made = NULL;

    for (size_t k = 0; k < DVT_VARIANTS && graph->variants[k]; k++) {
        *found = graph->variants[k];
        if ((*found)->key.captured == wanted.captured && (*found)->key.word == wanted.word)
            return DAVIT_SUCCESS;
    }
    *found = NULL;
    if (*oldest)
        DVT_TRY(davit__stream_sync(stream));
    if (pthread_rwlock_trywrlock(&capturing) != 0)
        return DAVIT_SUCCESS;

    const davit_status status = capture(&made, graph, wanted);

    pthread_rwlock_unlock(&capturing);
    variant_release(status == DAVIT_SUCCESS ? *oldest : made, graph->device);
    if (status != DAVIT_SUCCESS)
        return davit__fail(status,
                           "%s, while the graph was captured; DAVIT_GRAPHS=off does "
                           "without that",
                           davit__cause());
    *found = *oldest = made;
    graph->variants_made++;
    return DAVIT_SUCCESS;
}

static davit_status launch_variant(size_t *taken, dvt_graph *graph, const variant *chosen,
                                   dvt_stream *stream)
{
    size_t next = 0; /* of the callers */

    for (const piece *run = chosen->pieces; run < chosen->pieces + chosen->count; run++) {
        *taken = run->on_host ? run->end : run->first;
        for (; next < graph->callers.count && graph->callers.at[next] < graph->steps.at + run->end;
             next++) {
            const dvt_step *step = graph->callers.at[next];

            if (!run->on_host && step->kind == DVT_STEP_CALLER && step->class->launched)
                DVT_TRY(step->class->launched(step->data, stream));
        }
        DVT_TRY(run->native ? dvt_table->graph->launch(run->native, stream->queue)
                            : play_piece(graph, run, stream));
    }
    return DAVIT_SUCCESS;
}

static key probe(const dvt_graph *graph, dvt_stream *stream)
{
    key said = {.captured = true};

    for (size_t k = 0; k < graph->callers.count; k++) {
        const dvt_step *step = graph->callers.at[k];

        if (step->class->probe && !step->class->probe(step->data, stream, &said.word))
            said.captured = false;
    }
    return said.captured ? said : (key){0};
}

static davit_status run_notes(const dvt_graph *graph, dvt_stream *stream)
{
    for (size_t k = 0; k < graph->callers.count; k++)
        if (graph->callers.at[k]->kind == DVT_STEP_NOTE)
            DVT_TRY(graph->callers.at[k]->class->run(graph->callers.at[k]->data, stream));
    return DAVIT_SUCCESS;
}

davit_status dvt_play(dvt_graph *graph, dvt_stream *stream)
{
    const variant *chosen = NULL;
    size_t taken = 0;
    davit_status status =
        captures() ? variant_for(&chosen, graph, probe(graph, stream), stream) : DAVIT_SUCCESS;

    if (status == DAVIT_SUCCESS)
        status = run_notes(graph, stream);
    if (status == DAVIT_SUCCESS)
        status =
            chosen ? launch_variant(&taken, graph, chosen, stream) : replay(&taken, graph, stream);
    if (status == DAVIT_SUCCESS)
        return status;
    davit__quiet_begin();
    for (const dvt_step *step = graph->steps.at + taken;
         step < graph->steps.at + graph->steps.count; step++)
        if (step->class && step->class->omit)
            step->class->omit(step->data, stream, status, chosen && chosen->key.captured);
    davit__quiet_end();
    return status;
}

static davit_status list_callers(bool *probed, dvt_graph *graph)
{
    graph->callers.at = davit__heap_alloc(graph->steps.count + 1, sizeof(const dvt_step *));
    if (!graph->callers.at)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (size_t k = 0; k < graph->steps.count; k++) {
        const dvt_step *step = &graph->steps.at[k];

        if (step->class)
            graph->callers.at[graph->callers.count++] = step;
        *probed |= step->class && step->class->probe;
    }
    return DAVIT_SUCCESS;
}

/* The streams are made here, since the vendor may wait for the device when it makes one. */
davit_status dvt_play_open(dvt_graph *graph)
{
    const variant *made = NULL;
    bool probed = false;

    DVT_TRY(list_callers(&probed, graph));
    for (size_t k = 0; k < graph->lanes.count; k++) {
        dvt_graph_lane *lane = &graph->lanes.at[k];

        lane->own.queue.device = graph->device;
        DVT_TRY(dvt_table->stream->create(&lane->own.queue.native, 0, false, graph->device));
        lane->open = true;
    }
    if (graph->lanes.count > 1)
        DVT_TRY(dvt_table->event->create(&graph->gate, false, graph->device));
    return captures() && !probed ? variant_for(&made, graph, (key){.captured = true}, NULL)
                                 : DAVIT_SUCCESS;
}

void dvt_play_close(dvt_graph *graph)
{
    for (size_t k = 0; k < DVT_VARIANTS; k++)
        variant_release(graph->variants[k], graph->device);
    if (graph->gate)
        dvt_table->event->destroy(graph->gate, graph->device);
    for (size_t k = 0; k < graph->lanes.count; k++) {
        dvt_graph_lane *lane = &graph->lanes.at[k];

        if (lane->open)
            dvt_table->stream->destroy(lane->own.queue);
        dvt_ranges_free(&lane->own.order.uses);
        davit__heap_free(lane->own.order.deferred);
    }
    davit__heap_free((void *)graph->callers.at);
}
