/* Recording: the calls on a stream become a list of steps. record.h has the scheme. */
#include "core/graph/graph.h"
#include <string.h>

/* It guards the open recordings, and a recorded call holds it throughout. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_graph *recordings;
static atomic_uint_fast64_t last_number;

/* The lengths of the lists before the running call. */
static _Thread_local struct {
    size_t steps, claims, needs;
} before;

/* The list, with room for one more item, or NULL. */
static void *with_room(void *at, size_t count, size_t *room, size_t size)
{
    if (count < *room)
        return at;
    at = davit__heap_resize(at, 2 * count + 4, size);
    if (at)
        *room = 2 * count + 4;
    return at;
}

#define MAKE_ROOM(list)                                                                    \
    do {                                                                                   \
        void *grown = with_room((list).at, (list).count, &(list).room, sizeof *(list).at); \
        if (!grown)                                                                        \
            return DAVIT_ERROR_OUT_OF_MEMORY;                                              \
        (list).at = grown;                                                                 \
    } while (0)

uint64_t dvt_keeper_number(void)
{
    return ++last_number;
}

/* The start and the end of a call. */

/* The caller holds the lock, which the call now keeps. */
static void engage(dvt_graph *graph, dvt_stream *stream)
{
    dvt_this_thread.recorded = stream;
    dvt_this_thread.graph = graph;
    before.steps = graph->steps.count;
    before.claims = graph->claims.count;
    before.needs = graph->needs.count;
}

void dvt_record_enter(dvt_stream *stream)
{
    if (dvt_this_thread.recorded)
        return;
    if (stream->graph) {
        pthread_mutex_lock(&lock);
        if (stream->graph)
            engage(stream->graph, stream);
        else
            pthread_mutex_unlock(&lock);
    } else if (dvt_stream_is_captured(stream)) {
        dvt_this_thread.recorded = stream;
    }
}

void dvt_step_release(const dvt_step *step, int device)
{
    if (step->class) {
        if (step->class->release)
            step->class->release(step->data);
    } else if (step->kind != DVT_STEP_MARK) {
        davit__heap_free(step->data);
    } else if (step->data) {
        dvt_table->event->destroy(step->data, device);
    }
}

void dvt_record_leave(davit_status status)
{
    dvt_graph *graph = dvt_this_thread.graph;

    if (graph && status != DAVIT_SUCCESS) {
        davit__quiet_begin();
        while (graph->steps.count > before.steps)
            dvt_step_release(&graph->steps.at[--graph->steps.count], graph->device);
        davit__quiet_end();
        graph->claims.count = before.claims;
        graph->needs.count = before.needs;
    }
    dvt_this_thread.recorded = NULL;
    dvt_this_thread.graph = NULL;
    if (graph)
        pthread_mutex_unlock(&lock);
    else
        dvt_lease_end_call();
}

/* For what may happen inside a recorded call, or outside. */
static void lock_unless_held(void)
{
    if (!dvt_this_thread.graph)
        pthread_mutex_lock(&lock);
}

static void unlock_unless_held(void)
{
    if (!dvt_this_thread.graph)
        pthread_mutex_unlock(&lock);
}

/* What cannot be recorded. */

davit_status dvt_record_forbid(const char *what, const char *cure)
{
    if (!dvt_this_thread.recorded)
        return DAVIT_SUCCESS;
    if (dvt_this_thread.graph)
        return davit__fail(DAVIT_ERROR_STATE,
                           "the stream records a graph, which cannot hold %s: %s", what,
                           cure ? cure
                                : "make the call before davit_graph_begin or after "
                                  "davit_graph_end");
    return davit__fail(DAVIT_ERROR_STATE,
                       "the stream is in a capture of the vendor's, which cannot hold %s: %s", what,
                       cure ? cure : "make the call before or after the capture");
}

davit_status dvt_record_admit(const dvt_place *place)
{
    return place->memory == DAVIT_MEMORY_HOST
               ? dvt_record_forbid("an ordinary array or variable",
                                   "use device memory, or pinned memory from davit_alloc")
               : DAVIT_SUCCESS;
}

static bool uses(const dvt_graph *graph, dvt_range range)
{
    for (size_t k = 0; k < graph->claims.count; k++)
        if (graph->claims.at[k].range.start < range.end &&
            range.start < graph->claims.at[k].range.end)
            return true;
    return false;
}

/* Another thread's recording is left out: whether it is open would be a matter of timing. */
davit_status dvt_recordings_avoid(dvt_range range)
{
    bool any = false;
    bool used = false;

    lock_unless_held();
    for (const dvt_graph *graph = recordings; graph; graph = graph->next) {
        if (pthread_equal(graph->thread, pthread_self())) {
            any = true;
            used = used || uses(graph, range);
        }
    }
    unlock_unless_held();
    dvt_this_thread.began = any;
    return used ? davit__fail(DAVIT_ERROR_STATE,
                              "it would run at once, on data that the graph which is being "
                              "recorded uses: give it the recording stream, or make the call "
                              "after davit_graph_end")
                : DAVIT_SUCCESS;
}

davit_status dvt_recordings_forbid_wait(int device)
{
    bool open = false;

    if (!dvt_this_thread.began)
        return DAVIT_SUCCESS;
    pthread_mutex_lock(&lock);
    for (const dvt_graph *graph = recordings; graph; graph = graph->next)
        open = open || (graph->device == device && pthread_equal(graph->thread, pthread_self()));
    pthread_mutex_unlock(&lock);
    return open ? davit__fail(DAVIT_ERROR_STATE,
                              "this thread records a graph, whose work has not run: wait after "
                              "davit_graph_launch")
                : DAVIT_SUCCESS;
}

/* What a graph depends on. */

davit_status dvt_record_use(dvt_range range)
{
    dvt_graph *graph = dvt_this_thread.graph;

    if (!graph || range.start == range.end)
        return DAVIT_SUCCESS;
    MAKE_ROOM(graph->claims);
    DVT_TRY(dvt_claim_make(&graph->claims.at[graph->claims.count], range));
    graph->claims.count++;
    return DAVIT_SUCCESS;
}

bool davit__call_is_recorded(void)
{
    return dvt_this_thread.recorded != NULL;
}

davit_status davit__graph_use(const davit_view *view)
{
    const dvt_range range = dvt_range_of_view(view);
    dvt_claim claim;

    if (!dvt_this_thread.recorded || range.start == range.end)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_claim_make(&claim, range));
    DVT_TRY(dvt_record_admit(&(dvt_place){.memory = claim.memory}));
    return dvt_record_use(range);
}

davit_status davit__graph_need(const dvt_class *class, const void *handle)
{
    dvt_graph *graph = dvt_this_thread.graph;

    if (!graph)
        return DAVIT_SUCCESS;
    MAKE_ROOM(graph->needs);
    graph->needs.at[graph->needs.count++] = (dvt_need){class, handle};
    return DAVIT_SUCCESS;
}

davit_status dvt_record_mapping(dvt_mapping mapping)
{
    dvt_graph *graph = dvt_this_thread.graph;

    if (!graph)
        return DAVIT_SUCCESS;
    for (size_t k = 0; k < graph->mappings.count; k++) {
        const dvt_mapping *known = &graph->mappings.at[k];

        if (known->host == mapping.host && known->device == mapping.device &&
            known->bytes >= mapping.bytes)
            return DAVIT_SUCCESS;
    }
    MAKE_ROOM(graph->mappings);
    graph->mappings.at[graph->mappings.count++] = mapping;
    return DAVIT_SUCCESS;
}

davit_status dvt_record_keeper(dvt_keeper **keeper)
{
    *keeper = dvt_record_keeper_now();
    return *keeper ? DAVIT_SUCCESS : dvt_lease_open(keeper, dvt_this_thread.recorded);
}

dvt_keeper *dvt_record_keeper_now(void)
{
    return dvt_this_thread.graph ? &dvt_this_thread.graph->keeper : dvt_lease_keeper();
}

davit_status dvt_record_strays(dvt_strays **strays)
{
    dvt_graph *graph = dvt_this_thread.graph;

    if (!graph)
        return dvt_record_forbid("a gather or scatter, whose bad indices Davit would not hear of",
                                 "record it with davit_graph_begin");
    if (!graph->strays)
        DVT_TRY(dvt_strays_take(&graph->strays, graph->device));
    *strays = graph->strays;
    return DAVIT_SUCCESS;
}

/* Steps. */

static davit_status append(dvt_graph *graph, dvt_step step, const dvt_stream *stream)
{
    MAKE_ROOM(graph->steps);
    while (graph->lanes.at[step.lane].recorder != stream)
        step.lane++;
    graph->steps.at[graph->steps.count++] = step;
    return DAVIT_SUCCESS;
}

/* Takes the step's data, also when it fails. */
static davit_status add(dvt_step step, const dvt_stream *stream)
{
    const davit_status status =
        dvt_lists(stream) ? append(dvt_this_thread.graph, step, stream)
                          : dvt_record_forbid("this call", "record it with davit_graph_begin");

    if (status != DAVIT_SUCCESS) {
        davit__quiet_begin();
        dvt_step_release(&step, stream->queue.device);
        davit__quiet_end();
    }
    return status;
}

davit_status dvt_record_work(dvt_step_kind kind, dvt_issue issue, void *data, dvt_stream *stream)
{
    return data ? add((dvt_step){.kind = kind, .issue = issue, .data = data}, stream)
                : DAVIT_ERROR_OUT_OF_MEMORY;
}

bool davit__stream_records(const dvt_stream *stream)
{
    return dvt_records(stream);
}

davit_status davit__graph_add(dvt_stream *stream, const dvt_step_class *class, void *data)
{
    return add((dvt_step){.kind = DVT_STEP_CALLER, .class = class, .data = data}, stream);
}

/* Forks. */

uint64_t dvt_record_number(void)
{
    return dvt_this_thread.graph->keeper.number;
}

static dvt_graph *recording_of(uint64_t number)
{
    dvt_graph *graph = recordings;

    while (graph && graph->keeper.number != number)
        graph = graph->next;
    return graph;
}

bool dvt_recording_is_open(uint64_t number)
{
    if (number == 0)
        return false;
    lock_unless_held();
    const bool open = recording_of(number) != NULL;
    unlock_unless_held();
    return open;
}

davit_status davit__graph_mark(dvt_cue *cue, dvt_stream *stream)
{
    const dvt_graph *graph = dvt_this_thread.graph;

    DVT_TRY(add((dvt_step){.kind = DVT_STEP_MARK}, stream));
    *cue = (dvt_cue){graph->keeper.number, graph->steps.count - 1};
    return DAVIT_SUCCESS;
}

davit_status dvt_record_mark(dvt_cue *cue, dvt_stream *stream, const dvt_step_class *tell,
                             void *data)
{
    const davit_status status = davit__graph_mark(cue, stream);

    if (status != DAVIT_SUCCESS) {
        tell->release(data);
        return status;
    }
    return davit__graph_add(stream, tell, data);
}

static davit_status add_lane(dvt_graph *graph, dvt_stream *stream)
{
    if (stream->graph)
        return davit__fail(DAVIT_ERROR_STATE,
                           "the stream already records a graph: end that with davit_graph_end");
    if (dvt_stream_is_captured(stream))
        return davit__fail(DAVIT_ERROR_STATE,
                           "the stream is in a capture of the vendor's: end that first");
    if (stream->queue.device != graph->device)
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "the graph is recorded on device %d, and cannot take in a stream of "
                           "device %d: record a graph for each device",
                           graph->device, stream->queue.device);
    MAKE_ROOM(graph->lanes);
    graph->lanes.at[graph->lanes.count++] = (dvt_graph_lane){.recorder = stream};
    stream->graph = graph;
    return DAVIT_SUCCESS;
}

/* All that can fail comes before the stream joins. */
static davit_status wait_in(dvt_graph *graph, dvt_stream *stream, size_t mark,
                            const dvt_step_class *instead)
{
    MAKE_ROOM(graph->steps);

    dvt_step *steps = graph->steps.at;

    if (!steps[mark].data)
        DVT_TRY(dvt_table->event->create(&steps[mark].data, false, graph->device));
    if (stream->graph != graph)
        DVT_TRY(add_lane(graph, stream));
    if (instead) {
        steps[mark + 1].kind = DVT_STEP_NOTE;
        steps[mark + 1].class = instead;
    }
    return append(graph, (dvt_step){.kind = DVT_STEP_WAIT, .mark = mark}, stream);
}

davit_status dvt_record_wait(bool *open, dvt_stream *stream, dvt_cue cue,
                             const dvt_step_class *instead)
{
    *open = false;
    if (cue.recording == 0)
        return DAVIT_SUCCESS;
    lock_unless_held();
    dvt_graph *graph = recording_of(cue.recording);
    const davit_status status = graph ? wait_in(graph, stream, cue.step, instead) : DAVIT_SUCCESS;
    unlock_unless_held();
    *open = graph != NULL;
    return status;
}

bool davit__graph_holds(dvt_cue cue)
{
    return dvt_this_thread.graph && dvt_this_thread.graph->keeper.number == cue.recording;
}

davit_status davit__graph_follow(dvt_stream *stream, dvt_cue cue)
{
    return davit__graph_holds(cue) ? wait_in(dvt_this_thread.graph, stream, cue.step, NULL)
                                   : DAVIT_SUCCESS;
}

/* The start and the end of a recording. */

davit_status dvt_recording_begin(dvt_stream *stream)
{
    dvt_graph *graph = davit__heap_alloc(1, sizeof *graph);

    if (!graph)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    graph->keeper.number = dvt_keeper_number();
    graph->device = stream->queue.device;
    graph->thread = pthread_self();
    graph->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    lock_unless_held();
    const davit_status status = add_lane(graph, stream);
    if (status == DAVIT_SUCCESS) {
        graph->next = recordings;
        recordings = graph;
        dvt_this_thread.began = true;
    }
    unlock_unless_held();
    if (status != DAVIT_SUCCESS)
        dvt_graph_release(graph);
    return status;
}

static dvt_graph *let_go(dvt_graph *graph)
{
    dvt_graph **link = &recordings;

    while (*link != graph)
        link = &(*link)->next;
    *link = graph->next;
    for (size_t k = 0; k < graph->lanes.count; k++) {
        graph->lanes.at[k].recorder->graph = NULL;
        graph->lanes.at[k].recorder = NULL;
    }
    return graph;
}

davit_status dvt_recording_end(dvt_graph **graph, dvt_stream *stream)
{
    if (!dvt_lists(stream))
        return davit__fail(DAVIT_ERROR_STATE,
                           "the stream records no graph: call davit_graph_begin first");
    if (dvt_this_thread.graph->lanes.at[0].recorder != stream)
        return davit__fail(DAVIT_ERROR_STATE, "the stream has only joined the recording: end that "
                                              "on the stream that began it");
    *graph = let_go(dvt_this_thread.graph);
    dvt_record_leave(DAVIT_SUCCESS);
    return DAVIT_SUCCESS;
}

void dvt_recordings_close(void)
{
    while (recordings)
        dvt_graph_release(let_go(recordings));
}
