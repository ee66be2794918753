/* The links whose transport carries an exchange's messages together, on a stream. */
#include "mpi/engine/link.h"

bool dvt_link_is_carried(const dvt_link *link)
{
    return link->channel->transport->carry && !link->gone;
}

bool dvt_engine_is_carried(const dvt_engine *engine)
{
    EACH_LINK (link, engine) {
        if (dvt_link_is_carried(link))
            return true;
    }
    return false;
}

/* Chains the channels whose latest message has not had a step, and may mark it as done. */
static dvt_channel *take_due(dvt_engine *engine, bool collecting, bool marks)
{
    dvt_channel *first = NULL;
    dvt_channel **last = &first;

    EACH_LINK (link, engine) {
        uint64_t *done = collecting ? &link->collected : &link->carried;

        if (!dvt_link_is_carried(link) || *done == link->number)
            continue;
        *done = marks ? link->number : *done;
        *last = link->channel;
        last = &link->channel->next;
    }
    *last = NULL;
    return first;
}

davit_status dvt_engine_carry(dvt_engine *engine, dvt_carriage how)
{
    dvt_channel *first = take_due(engine, false, true);

    return first ? first->transport->carry(first, how, engine->stream) : DAVIT_SUCCESS;
}

davit_status dvt_engine_collect(dvt_engine *engine, dvt_stream *stream)
{
    dvt_channel *first = take_due(engine, true, !stream);

    return first ? first->transport->collect(first, stream) : DAVIT_SUCCESS;
}
