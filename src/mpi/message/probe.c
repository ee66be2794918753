/* Probes: a look at the header that a receive would get. */
#include "mpi/message/message.h"
#include <string.h>

/* One turn. Like any wait, it moves the communicator's other messages on. */
static davit_status look(bool *found, dvt_receive *wanted, bool waits)
{
    dvt_messenger *messenger = wanted->messenger;

    if ((*found = dvt_match_peek(wanted)))
        return DAVIT_SUCCESS;
    dvt_messenger_progress(messenger);

    const davit_status status = dvt_match_arrivals(messenger);
    if ((*found = dvt_match_peek(wanted)))
        return DAVIT_SUCCESS;
    return status || !waits ? status : dvt_match_check_source(wanted);
}

static davit_status await(bool *found, dvt_receive *wanted, bool waits)
{
    dvt_messenger *messenger = wanted->messenger;
    dvt_waiter waiter = {.comm = messenger->comm, .what = "a probe"};

    for (bool report = false;; report = dvt_waiter_turn(&waiter)) {
        dvt_messenger_lock(messenger);

        /* A need is named before the look, which may count the very message as received. */
        davit_status status = report && !dvt_match_peek(wanted)
                                  ? dvt_waiter_need_message(&waiter, wanted->source, wanted->tag)
                                  : DAVIT_SUCCESS;
        if (status == DAVIT_SUCCESS)
            status = look(found, wanted, waits);
        dvt_messenger_unlock(messenger);
        if (status != DAVIT_SUCCESS || *found || !waits)
            return status;
    }
}

static davit_status probe(bool *found, int source, int tag, davit_comm comm,
                          davit_message_info *info, bool waits)
{
    dvt_receive wanted;
    bool there = source == MPI_PROC_NULL;

    memset(&wanted, 0, offsetof(dvt_receive, header.body));
    DVT_NEED(found);
    DVT_TRY(dvt_messenger_find(&wanted.messenger, comm));
    DVT_TRY(dvt_address_check(wanted.messenger->comm, source, tag, true));
    if (info)
        DVT_TRY(davit__result_check(info));
    wanted.source = source;
    wanted.tag = tag;
    wanted.outcome.info = (davit_message_info){.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};
    if (!there)
        DVT_TRY(await(&there, &wanted, waits));
    if (there && info)
        davit__result_write(info, &wanted.outcome.info, sizeof wanted.outcome.info);
    *found = there;
    return DAVIT_SUCCESS;
}

davit_status davit_probe(int source, int tag, davit_comm comm, davit_message_info *info)
{
    bool found = false;

    return DVT_CALL(probe(&found, source, tag, comm, info, true), "source=%d, tag=%d", source, tag);
}

davit_status davit_iprobe(bool *found, int source, int tag, davit_comm comm,
                          davit_message_info *info)
{
    return DVT_CALL(probe(found, source, tag, comm, info, false), "source=%d, tag=%d", source, tag);
}
