/* Making and freeing engines and their channels. */
#include "core/trace.h"
#include "mpi/engine/link.h"
#include "mpi/transport/node.h"
#include <stdio.h>
#include <stdlib.h>

dvt_link *dvt_link_find(const dvt_engine *engine, int rank)
{
    /* A link begins with its rank. */
    return bsearch(&rank, engine->links, engine->link_count, sizeof(dvt_link), dvt_by_rank);
}

davit_status dvt_channel_open(dvt_channel **channel, dvt_endpoint *endpoint,
                              const dvt_channel *wanted, dvt_stream *stream)
{
    *channel = davit__heap_alloc(1, wanted->transport->channel_bytes);
    if (!*channel)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    **channel = *wanted;
    return wanted->transport->open(*channel, endpoint, stream);
}

void dvt_channel_disconnect(dvt_channel *channel)
{
    if (channel && channel->transport->disconnect)
        channel->transport->disconnect(channel);
}

void dvt_channel_free(dvt_channel *channel)
{
    dvt_channel_disconnect(channel);
    if (channel)
        channel->transport->release(channel);
    davit__heap_free(channel);
}

/* Its first channel has no room, and needs nothing of the peer's. */
static davit_status open_link(dvt_link *link, const dvt_engine *engine, int rank)
{
    const dvt_channel first = {.transport = &dvt_staged_transport,
                               .comm = engine->comm,
                               .rank = rank,
                               .tag = engine->tag,
                               .device = engine->device};
    const char *reason = NULL;
    dvt_endpoint unused;

    link->rank = rank;
    link->transport = dvt_comm_link_transport(engine->comm, rank, &reason);
    link->on_device = engine->comm->queued;
    snprintf(link->reason, sizeof link->reason, "%s", reason);
    DVT_LOG(MPI, "plan to rank %d: %s, because %s", rank, davit_transport_name(link->transport),
            reason);
    return dvt_channel_open(&link->channel, &unused, &first, NULL);
}

/* Sorts the ranks, and keeps each neighbour once. */
static size_t keep_neighbours(int *ranks, size_t count, const dvt_comm *comm)
{
    size_t kept = 0;

    qsort(ranks, count, sizeof *ranks, dvt_by_rank);
    for (size_t k = 0; k < count; k++)
        if (ranks[k] != MPI_PROC_NULL && (ranks[k] != comm->rank || comm->looped) &&
            (!kept || ranks[kept - 1] != ranks[k]))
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
    count = keep_neighbours(sorted, count, engine->comm);
    engine->links = davit__heap_alloc(count, sizeof *engine->links);
    davit_status status = engine->links ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY;
    for (size_t k = 0; k < count && status == DAVIT_SUCCESS; k++)
        status = open_link(&engine->links[engine->link_count++], engine, sorted[k]);
    davit__heap_free(sorted);
    return status;
}

void dvt_engine_free(dvt_engine *engine)
{
    EACH_LINK (link, engine) {
        dvt_channel_free(link->channel);
        dvt_channel_free(link->draft);
        dvt_channel_free(link->retired);
        dvt_buffer_free(&link->landing);
    }
    davit__heap_free(engine->links);
    davit__heap_free(engine);
}

static bool holds_tag(const dvt_engine *list, int tag)
{
    while (list && list->tag != tag)
        list = list->next;
    return list != NULL;
}

/* Tags, and not a communicator a plan, whose cost would grow with the job. Every rank makes the
 * same plans in the same order, and so counts alike. Once the count has come round, ranks may
 * differ in the tags that they still hold, so they agree to skip any that one of them does. */
static davit_status choose_tag(int *tag, const dvt_comm *comm)
{
    dvt_engines *engines = dvt_engines_of(comm);
    const unsigned choices = (unsigned)(comm->most_tag - DVT_FIRST_PLAN_TAG) / DVT_PLAN_TAGS;

    for (unsigned k = 0; k < choices; k++) {
        *tag = DVT_FIRST_PLAN_TAG + DVT_PLAN_TAGS * (int)(engines->made % choices);
        if (engines->made++ < choices)
            return DAVIT_SUCCESS;
        pthread_mutex_lock(&engines->closing_lock);
        const bool taken = holds_tag(engines->open, *tag) || holds_tag(engines->closing, *tag);
        pthread_mutex_unlock(&engines->closing_lock);
        davit__quiet_begin();
        const davit_status agreed =
            dvt_agree(comm, taken ? DAVIT_ERROR_STATE : DAVIT_SUCCESS, NULL, 0);
        davit__quiet_end();
        if (agreed == DAVIT_SUCCESS)
            return DAVIT_SUCCESS;
        if (agreed != DAVIT_ERROR_STATE)
            break;
    }
    return davit__fail(DAVIT_ERROR_OUT_OF_MEMORY, "the communicator has no tags left for a plan");
}

static davit_status open_engine(dvt_engine **made, dvt_comm *comm, int tag,
                                const dvt_engine_options *options)
{
    dvt_engine *engine = *made = davit__heap_alloc(1, sizeof *engine);

    if (!engine)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    engine->comm = comm;
    engine->what = options->what;
    engine->plan = options->plan;
    engine->device = options->head ? options->head->device : davit__device_current();
    engine->tag = tag;
    engine->blocking = options->blocking;
    engine->chained = options->chained;
    engine->head = options->head ? options->head : engine;
    engine->shares_device = comm->forced != DAVIT_TRANSPORT_CCL && !comm->denies_sharing &&
                            dvt_node_shares_device(comm, engine->device);
    engine->epoch = 1;
    return open_links(engine, options->ranks, options->count);
}

davit_status dvt_engine_create(dvt_engine **engine, dvt_comm *comm, davit_status status,
                               const dvt_engine_options *options)
{
    dvt_engines *engines = dvt_engines_of(comm);
    dvt_engine *made = NULL;
    int tag = 0;
    const davit_status chosen = choose_tag(&tag, comm);
    const dvt_term term = {"the number of this plan", tag};

    if (status == DAVIT_SUCCESS)
        status = chosen ? chosen : open_engine(&made, comm, tag, options);
    status = dvt_agree(comm, status, &term, 1);
    if (!made)
        return status;
    if (status != DAVIT_SUCCESS) {
        dvt_engine_free(made);
        return status;
    }
    dvt_engine *last = made->head;
    while (last->follower)
        last = last->follower;
    if (last != made)
        last->follower = made;
    dvt_engines_advance(comm);
    dvt_engines_lock(engines);
    made->next = engines->open;
    engines->open = made;
    pthread_mutex_unlock(&engines->lock);
    *engine = made;
    return DAVIT_SUCCESS;
}

void dvt_engine_stages(dvt_engine *engine, const dvt_stages *stages)
{
    engine->stages = *stages;
}

int dvt_engine_device(const dvt_engine *engine)
{
    return engine->device;
}

davit_status dvt_engine_query(davit_transport_info *info, const dvt_engine *engine, int rank)
{
    const dvt_link *link = dvt_link_find(engine, rank);

    if (!link)
        return dvt_comm_query(info, engine->comm, rank);
    davit_transport_info found = {.reason = link->reason, .transport = link->transport};

    DVT_TRY(davit__result_check(info));
    dvt_comm_query_queuing(&found, engine->comm);
    /* A closed link may have lost its channel. */
    if (found.queued && !engine->closing && link->channel->on_device && !link->channel->reachable) {
        found.queued = false;
        found.obstacle = "the plan's buffers are pageable: raise DAVIT_STAGING_LIMIT";
    }
    davit__result_write(info, &found, sizeof found);
    return DAVIT_SUCCESS;
}
