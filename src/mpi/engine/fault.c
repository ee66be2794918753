/* Errors: those of a call, those that kernels find, and those that end an engine. */
#include "core/copy/private.h"
#include "mpi/engine/link.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void dvt_engine_note(dvt_engine *engine, davit_status status)
{
    if (status != DAVIT_SUCCESS && dvt_engine_is_well(engine)) {
        engine->failure = status;
        snprintf(engine->cause, sizeof engine->cause, "%s", davit__cause());
    }
}

davit_status dvt_engine_break(dvt_engine *engine, davit_status status)
{
    if (status != DAVIT_SUCCESS && engine->breakage == DAVIT_SUCCESS) {
        snprintf(engine->breakage_cause, sizeof engine->breakage_cause, "%s", davit__cause());
        engine->breakage = status;
    }
    return status;
}

davit_status dvt_engine_breakage(const dvt_engine *engine)
{
    const davit_status status = engine->breakage;

    return status ? davit__fail(status, "%s", engine->breakage_cause) : status;
}

static davit_status wrong_length(int sender, uint64_t sent, int receiver, uint64_t expected,
                                 const char *when)
{
    return davit__fail(DAVIT_ERROR_MISMATCH,
                       "%srank %d sends %" PRIu64 " bytes, but rank %d expects %" PRIu64, when,
                       sender, sent, receiver, expected);
}

static davit_status blame(const dvt_control *heard, const dvt_port *port, uint64_t number, int own,
                          const char *when)
{
    const dvt_envelope *header = &heard->header;
    const int peer = (int)port->rank;

    if (header->number != number)
        return davit__fail(DAVIT_ERROR_MISMATCH,
                           "%srank %d has destroyed the plan, given it up after an error, or ended",
                           when, peer);
    if (header->kind == DVT_HEADER_SPOILT)
        return davit__fail(DAVIT_ERROR_REMOTE, "%srank %d has met an error in an earlier step",
                           when, peer);
    if (header->kind == DVT_HEADER_CONTROL && heard->status != DAVIT_SUCCESS)
        return davit__fail(DAVIT_ERROR_REMOTE, "%srank %d failed with %s: %s", when, peer,
                           davit_status_name(heard->status), heard->cause);
    if (header->sends != port->receives)
        return wrong_length(peer, header->sends, own, port->receives, when);
    if (header->receives != port->sends)
        return wrong_length(own, port->sends, peer, header->receives, when);
    return davit__fail(DAVIT_ERROR_MISMATCH,
                       "%srank %d has other shapes or types than rank %d, or differs in the "
                       "operation",
                       when, peer, own);
}

davit_status dvt_header_blame(const dvt_control *heard, const dvt_port *port, uint64_t number,
                              const dvt_engine *engine)
{
    return blame(heard, port, number, engine->comm->rank, "");
}

static davit_status provide_tally(dvt_engine *engine, dvt_stream *stream)
{
    static const dvt_tally fresh;
    void *tally = NULL;

    if (engine->tally)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__buffer_alloc(&tally, sizeof fresh, DAVIT_MEMORY_DEVICE, engine->device,
                                "MPI buffer", NULL));

    const davit_status status = davit__upload(tally, &fresh, sizeof fresh, stream);
    if (status == DAVIT_SUCCESS)
        engine->tally = tally;
    else
        davit__buffer_free(tally, stream);
    return status;
}

davit_status dvt_failed_find(uint32_t **failed, dvt_engine *engine, dvt_stream *stream)
{
    DVT_TRY(provide_tally(engine->head, stream));
    *failed = &engine->head->tally->failed;
    return DAVIT_SUCCESS;
}

davit_status dvt_signals_make(dvt_signals *signals, dvt_engine *engine)
{
    dvt_engine *head = engine->head;

    DVT_TRY(provide_tally(engine, engine->stream));
    DVT_TRY(provide_tally(head, engine->stream));
    if (!head->fault && (engine->mode == DVT_STREAM_WAITS || engine->hopeful)) {
        dvt_fault *fault = NULL;

        DVT_TRY(davit__buffer_alloc((void **)&fault, sizeof *fault, DAVIT_MEMORY_PINNED,
                                    engine->device, "MPI error word", NULL));
        memset(fault, 0, sizeof *fault);
        head->fault = fault;
    }
    *signals = (dvt_signals){.tally = engine->tally,
                             .failed = &head->tally->failed,
                             .fault = head->fault,
                             .number = engine->number,
                             .port_count = (int32_t)engine->link_count,
                             .sticky = engine->chained,
                             .hopeful = engine->hopeful};
    return DAVIT_SUCCESS;
}

bool dvt_engine_is_spoilt(const dvt_engine *engine)
{
    const dvt_fault *fault = engine->head->fault;

    return engine->chained && (engine->head->aborted || (fault && dvt_flag_get(&fault->raised)));
}

davit_status dvt_fault_ask(void *head)
{
    dvt_engine *engine = head;
    dvt_fault *fault = engine->fault;
    dvt_control heard;
    char when[80];

    if (!fault || !dvt_flag_get(&fault->raised) || atomic_exchange(&engine->asked, true))
        return DAVIT_SUCCESS;
    /* Another thread may have had it between the two tests. */
    davit_status status = DAVIT_SUCCESS;
    if (dvt_flag_get(&fault->raised)) {
        memcpy(&heard, fault->slot, sizeof heard);
        snprintf(when, sizeof when, "in %s that was queued: ", engine->what);
        status = engine->breakage
                     ? dvt_engine_breakage(engine)
                     : blame(&heard, &fault->port, fault->number, engine->comm->rank, when);
    }
    if (!engine->chained) {
        if (status != DAVIT_SUCCESS)
            dvt_flag_set(&fault->raised, 0);
        engine->asked = false;
    }
    return status;
}

davit_status dvt_chain_failure(const dvt_engine *engine)
{
    DVT_TRY(dvt_fault_ask(engine->head));
    return davit__fail(DAVIT_ERROR_STATE,
                       "a queued collective call has failed, so the communicator queues no more: "
                       "leave out the stream, or make a new communicator");
}
