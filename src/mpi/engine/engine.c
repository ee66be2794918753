/* Making and releasing engines. */
#include "core/trace.h"
#include "mpi/engine/link.h"
#include <stdio.h>
#include <stdlib.h>

dvt_link *dvt_link_find(const dvt_engine *engine, int rank)
{
    /* A link begins with its rank. */
    return bsearch(&rank, engine->links, engine->link_count, sizeof(dvt_link), dvt_by_rank);
}

static davit_status open_link(dvt_link *link, const dvt_comm *comm, int rank)
{
    const char *reason = NULL;

    link->rank = rank;
    link->transport = dvt_comm_transport(comm, rank, &reason);
    snprintf(link->reason, sizeof link->reason, "%s", reason);
    DVT_LOG(MPI, "plan to rank %d: %s, because %s", rank, davit_transport_name(link->transport),
            reason);
    for (int k = 0; k < DVT_REQUESTS; k++)
        link->requests[k] = MPI_REQUEST_NULL;
    link->parked = MPI_REQUEST_NULL;
    link->note_bytes = sizeof(dvt_note) + DVT_CAUSE_BYTES;
    if (link->transport == DAVIT_TRANSPORT_IPC) {
        link->note_bytes +=
            DVT_SLOTS * sizeof(davit_ipc_handle) + DVT_TARGET_WORDS * sizeof(int64_t);
        link->mappings = davit__heap_alloc(1, sizeof *link->mappings);
        link->ready = davit__heap_alloc(1, link->note_bytes);
        link->spare = davit__heap_alloc(1, link->note_bytes);
        if (!link->mappings || !link->ready || !link->spare)
            return DAVIT_ERROR_OUT_OF_MEMORY;
    }
    link->in = davit__heap_alloc(1, link->note_bytes);
    link->out = davit__heap_alloc(1, link->note_bytes);
    return link->in && link->out ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY;
}

static void free_link(dvt_link *link)
{
    for (int k = 0; k < 2; k++) {
        dvt_buffer_free(&link->inboxes[k]);
        dvt_late_free(&link->late[k]);
    }
    dvt_buffer_free(&link->outbox);
    dvt_buffer_free(&link->landing);
    davit__heap_free(link->mappings);
    davit__heap_free(link->in);
    davit__heap_free(link->ready);
    davit__heap_free(link->out);
    davit__heap_free(link->spare);
}

/* Sorts the ranks, and keeps each other rank once. */
static size_t keep_neighbours(int *ranks, size_t count, int own)
{
    size_t kept = 0;

    qsort(ranks, count, sizeof *ranks, dvt_by_rank);
    for (size_t k = 0; k < count; k++)
        if (ranks[k] != MPI_PROC_NULL && ranks[k] != own && (!kept || ranks[kept - 1] != ranks[k]))
            ranks[kept++] = ranks[k];
    return kept;
}

static davit_status open_links(dvt_engine *engine, const int *ranks, size_t count)
{
    int *sorted = davit__heap_alloc(count, sizeof *sorted);

    if (!sorted)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (size_t k = 0; k < count; k++)
        sorted[k] = ranks[k];
    count = keep_neighbours(sorted, count, engine->comm->rank);
    engine->links = davit__heap_alloc(count, sizeof *engine->links);
    engine->spots = davit__heap_alloc(count, sizeof *engine->spots);
    davit_status status =
        engine->links && engine->spots ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY;
    for (size_t k = 0; k < count && status == DAVIT_SUCCESS; k++)
        status = open_link(&engine->links[engine->link_count++], engine->comm, sorted[k]);
    davit__heap_free(sorted);
    return status;
}

static void free_engine(dvt_engine *engine)
{
    for (int k = 0; k < DVT_SCHEDULES; k++)
        dvt_schedule_destroy(engine->schedules[k], engine);
    for (size_t k = 0; k < engine->link_count; k++)
        free_link(&engine->links[k]);
    davit__heap_free(engine->links);
    davit__heap_free(engine->spots);
    davit__heap_free(engine->key);
    davit__heap_free(engine->arrays);
    davit__heap_free(engine);
}

static bool tag_is_taken(const dvt_comm *comm, int tag)
{
    const dvt_engine *engine = comm->engines;

    while (engine && engine->tag != tag)
        engine = engine->next;
    return engine != NULL;
}

/* Tags, and not a communicator a plan, whose cost would grow with the job. Every rank makes the
 * same plans in the same order, and so counts alike. */
static int next_tag(dvt_comm *comm)
{
    const unsigned choices = (unsigned)(comm->most_tag - DVT_FIRST_PLAN_TAG) / DVT_PLAN_TAGS;
    int tag = -1;

    pthread_mutex_lock(&comm->lock);
    for (unsigned k = 0; k < choices && tag < 0; k++) {
        tag = DVT_FIRST_PLAN_TAG + DVT_PLAN_TAGS * (int)(comm->plans_made++ % choices);
        if (tag_is_taken(comm, tag))
            tag = -1;
    }
    pthread_mutex_unlock(&comm->lock);
    return tag;
}

/* Only speed depends on it, so a device that does not answer counts as nobody else's. */
static uint64_t identify_gpu(const dvt_engine *engine)
{
    davit_device_info info = {.size = sizeof info};
    uint64_t hash = 0;

    if (engine->comm->ipc && engine->comm->node_size > 1 &&
        davit_device_query(&info, engine->device) == DAVIT_SUCCESS)
        for (const char *c = info.bus_id; *c; c++)
            hash = hash * 131 + (unsigned char)*c;
    return hash;
}

static davit_status open_engine(dvt_engine **engine, const dvt_engine *draft, const int *ranks,
                                size_t count)
{
    if (draft->tag < 0)
        return davit__fail(DAVIT_ERROR_OUT_OF_MEMORY,
                           "the communicator has no tags left for a plan");
    *engine = davit__heap_alloc(1, sizeof **engine);
    if (!*engine)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    **engine = *draft;
    (*engine)->gpu = identify_gpu(draft);
    return open_links(*engine, ranks, count);
}

davit_status dvt_engine_create(dvt_engine **engine, dvt_comm *comm, davit_status status,
                               const int *ranks, size_t count, const char *what)
{
    const dvt_engine draft = {
        .comm = comm, .what = what, .device = davit__device_current(), .tag = next_tag(comm)};
    const dvt_term term = {"the number of this plan", draft.tag};
    dvt_engine *made = NULL;

    if (status == DAVIT_SUCCESS)
        status = open_engine(&made, &draft, ranks, count);
    status = dvt_agree(comm, status, &term, 1);
    if (!made)
        return status;
    if (status != DAVIT_SUCCESS) {
        free_engine(made);
        return status;
    }
    pthread_mutex_lock(&comm->lock);
    made->next = comm->engines;
    comm->engines = made;
    pthread_mutex_unlock(&comm->lock);
    *engine = made;
    return DAVIT_SUCCESS;
}

davit_status dvt_engine_destroy(dvt_engine *engine, bool together)
{
    if (!engine)
        return DAVIT_SUCCESS;

    dvt_engine_hold(engine, false);
    const davit_status status = dvt_engine_leave(engine, together);
    pthread_mutex_lock(&engine->comm->lock);
    dvt_engine **place = &engine->comm->engines;
    while (*place != engine)
        place = &(*place)->next;
    *place = engine->next;
    pthread_mutex_unlock(&engine->comm->lock);
    free_engine(engine);
    return status;
}

void dvt_engine_stages(dvt_engine *engine, const dvt_stages *stages)
{
    engine->stages = *stages;
}

int dvt_engine_device(const dvt_engine *engine)
{
    return engine->device;
}

davit_status dvt_engine_stream(dvt_stream **stream, const dvt_engine *engine, davit_stream handle)
{
    DVT_TRY(davit__stream_find(stream, handle, engine->device));
    if (davit__stream_device(*stream) != engine->device)
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "the stream is on device %d, but the plan was made on device %d",
                           davit__stream_device(*stream), engine->device);
    return DAVIT_SUCCESS;
}

davit_status dvt_engine_query(davit_transport_info *info, const dvt_engine *engine, int rank)
{
    const dvt_link *link = dvt_link_find(engine, rank);

    if (!link)
        return dvt_comm_query(info, engine->comm, rank);
    const davit_transport_info found = {.reason = link->reason, .transport = link->transport};

    DVT_TRY(davit__result_check(info));
    davit__result_write(info, &found, sizeof found);
    return DAVIT_SUCCESS;
}
