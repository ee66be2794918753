/* The calls that complete requests. Each is a loop around one poll, which waits for no rank. */
#include "mpi/message/message.h"

void dvt_request_free(dvt_user_request *request)
{
    davit__hold_release(request->holds[0]);
    davit__hold_release(request->holds[1]);
    request->messenger->comm->users--;
    davit__heap_free(request);
}

/* A send still arrives. */
static void abandon(void *object)
{
    dvt_user_request *request = object;

    if (request->kind)
        request->kind->abandon(request->task);
    dvt_send_detach(&request->send);
    davit__quiet_begin();
    if (request->receives && !request->receive.outcome.done)
        dvt_receive_cancel(&request->receive);
    davit__quiet_end();
    dvt_request_free(request);
}

const dvt_class dvt_request_class = {"request", abandon};

/* Whom an incomplete request waits for. */
typedef struct hold_up {
    dvt_waiter waiter;
    int rank;
} hold_up;

static bool poll_message(dvt_user_request *request, hold_up *cause)
{
    dvt_messenger *messenger = request->messenger;

    dvt_messenger_lock(messenger);
    if (request->receives)
        dvt_receive_poll(&request->receive);
    if (request->sends && !request->send.outcome.done) {
        dvt_messenger_progress(messenger); /* a receive of this rank's may be what it waits for */
        dvt_send_poll(&request->send);
    }

    const bool receiving = request->receives && !request->receive.outcome.done;
    const bool sending = request->sends && !request->send.outcome.done;
    if (receiving)
        dvt_messenger_progress(messenger);
    if (receiving || sending) {
        cause->waiter.comm = messenger->comm;
        cause->waiter.what = receiving ? "a receive" : "a send";
        cause->rank = receiving ? request->receive.source : request->send.dest;
    }
    dvt_messenger_unlock(messenger);
    return !receiving && !sending;
}

static bool poll_task(dvt_user_request *request, hold_up *cause)
{
    dvt_messenger *messenger = request->messenger;

    if (request->task_ready || (request->task_ready = request->kind->poll(request->task)))
        return true;
    dvt_messenger_lock(messenger);
    dvt_messenger_progress(messenger);
    dvt_messenger_unlock(messenger);
    cause->waiter.comm = messenger->comm;
    cause->waiter.what = request->kind->what;
    cause->rank = MPI_ANY_SOURCE;
    return false;
}

static bool poll_request(dvt_user_request *request, hold_up *cause)
{
    return request->kind ? poll_task(request, cause) : poll_message(request, cause);
}

static void give_way(hold_up *cause)
{
    if (dvt_waiter_turn(&cause->waiter))
        dvt_waiter_report(&cause->waiter, cause->rank);
}

/* The outcome of a request that is complete. */
static davit_status conclude(dvt_user_request *request, davit_message_info *info)
{
    const dvt_outcome *sent = &request->send.outcome;
    const dvt_outcome *received = &request->receive.outcome;
    const dvt_outcome *outcome =
        !sent->status && (request->receives || received->status) ? received : sent;

    dvt_messenger_lock(request->messenger);
    dvt_sends_advance(request->messenger);
    dvt_exports_tidy(request->messenger->exports);
    dvt_messenger_unlock(request->messenger);
    if (outcome->status != DAVIT_SUCCESS)
        return davit__fail(outcome->status, "%s", outcome->cause);
    if (info)
        davit__result_write(info, &outcome->info, sizeof outcome->info);
    return DAVIT_SUCCESS;
}

davit_status dvt_request_wait(dvt_user_request *request, davit_message_info *info)
{
    hold_up cause = {0};

    if (request->receives)
        dvt_receive_commit(&request->receive);
    while (!poll_request(request, &cause))
        give_way(&cause);
    return conclude(request, info);
}

/* Arrays of handles. A single request is an array of one. */

static dvt_user_request *request_of(davit_request handle)
{
    return handle ? davit__handle_get(&dvt_request_class, handle) : NULL;
}

static davit_status mark(davit_request handle, int position)
{
    dvt_user_request *request = request_of(handle);

    if (!request)
        return handle ? DAVIT_ERROR_HANDLE : DAVIT_SUCCESS;
    if (request->listed)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "request %d repeats an earlier one", position);
    if (request->messenger->closed)
        return davit__fail(DAVIT_ERROR_MPI, "MPI is not running: MPI_Finalize has been called");
    request->listed = true;
    return DAVIT_SUCCESS;
}

static davit_status check_all(const davit_request *requests, int count,
                              const davit_message_info *info)
{
    davit_status status = DAVIT_SUCCESS;
    int marked = 0;

    if (count < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "count is %d, which is negative", count);
    if (count > 0)
        DVT_NEED(requests);
    if (count > 0 && info)
        DVT_TRY(davit__result_check(info));
    while (marked < count && (status = mark(requests[marked], marked)) == DAVIT_SUCCESS)
        marked++;
    for (int k = 0; k < marked; k++)
        if (requests[k])
            request_of(requests[k])->listed = false;
    return status;
}

static davit_status conclude_task(const dvt_user_request *request, davit_message_info *info)
{
    const davit_message_info nothing = {.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};

    DVT_TRY(request->kind->finish(request->task));
    if (info)
        davit__result_write(info, &nothing, sizeof nothing);
    return DAVIT_SUCCESS;
}

static davit_status release(davit_request *handle, davit_message_info *info)
{
    dvt_user_request *request = davit__handle_take(&dvt_request_class, *handle);
    const davit_status status =
        request->kind ? conclude_task(request, info) : conclude(request, info);

    dvt_request_free(request);
    *handle = NULL;
    return status;
}

static davit_status release_all(davit_request *requests, int count, davit_message_info *infos,
                                davit_status *statuses)
{
    dvt_outcome first = {0};

    for (int k = 0; k < count; k++) {
        davit_status status = DAVIT_SUCCESS;
        davit_message_info *info = infos ? (void *)((char *)infos + (size_t)k * infos->size) : NULL;

        if (info)
            info->size = infos->size;
        if (requests[k])
            status = release(&requests[k], info);
        if (statuses)
            statuses[k] = status;
        dvt_outcome_note(&first, status);
    }
    return first.status ? davit__fail(first.status, "%s", first.cause) : DAVIT_SUCCESS;
}

static bool poll_all(const davit_request *requests, int count, hold_up *cause)
{
    bool done = true;

    for (int k = 0; k < count; k++)
        if (requests[k] && !poll_request(request_of(requests[k]), cause))
            done = false;
    return done;
}

static davit_status complete_all(bool *done, davit_request *requests, int count,
                                 davit_message_info *infos, davit_status *statuses, bool wait)
{
    hold_up cause = {0};

    DVT_NEED(done);
    DVT_TRY(check_all(requests, count, infos));
    for (int k = 0; wait && k < count; k++)
        if (requests[k] && request_of(requests[k])->receives)
            dvt_receive_commit(&request_of(requests[k])->receive);
    while (!(*done = poll_all(requests, count, &cause)) && wait)
        give_way(&cause);
    if (!*done)
        dvt_collectives_advance(); /* a loop of tests stands in for a wait */
    return *done ? release_all(requests, count, infos, statuses) : DAVIT_SUCCESS;
}

static davit_status complete_one(bool *done, davit_request request, davit_message_info *info,
                                 bool wait)
{
    if (!davit__handle_get(&dvt_request_class, request))
        return DAVIT_ERROR_HANDLE;
    return complete_all(done, &request, 1, info, NULL, wait);
}

/* True if one is complete, or if all are NULL. */
static bool poll_any(int *index, const davit_request *requests, int count, hold_up *cause)
{
    bool none = true;

    for (*index = 0; *index < count; ++*index) {
        if (requests[*index] && poll_request(request_of(requests[*index]), cause))
            return true;
        none = none && !requests[*index];
    }
    return none;
}

static davit_status complete_any(bool *done, int *index, davit_request *requests, int count,
                                 davit_message_info *info, bool wait)
{
    hold_up cause = {0};

    DVT_NEED(done);
    DVT_NEED(index);
    DVT_TRY(check_all(requests, count, info));
    while (!(*done = poll_any(index, requests, count, &cause)) && wait)
        give_way(&cause);
    if (!*done)
        dvt_collectives_advance(); /* a loop of tests stands in for a wait */
    return *index < count ? release(&requests[*index], info) : DAVIT_SUCCESS;
}

davit_status davit_wait(davit_request request, davit_message_info *info)
{
    bool done = false;

    return DVT_CALL(complete_one(&done, request, info, true), "request=%p", (void *)request);
}

davit_status davit_test(bool *done, davit_request request, davit_message_info *info)
{
    return DVT_CALL(complete_one(done, request, info, false), "request=%p", (void *)request);
}

davit_status davit_wait_all(davit_request *requests, int count, davit_message_info *infos,
                            davit_status *statuses)
{
    bool done = false;

    return DVT_CALL(complete_all(&done, requests, count, infos, statuses, true), "count=%d", count);
}

davit_status davit_test_all(bool *done, davit_request *requests, int count,
                            davit_message_info *infos, davit_status *statuses)
{
    return DVT_CALL(complete_all(done, requests, count, infos, statuses, false), "count=%d", count);
}

davit_status davit_wait_any(int *index, davit_request *requests, int count,
                            davit_message_info *info)
{
    bool done = false;

    return DVT_CALL(complete_any(&done, index, requests, count, info, true), "count=%d", count);
}

davit_status davit_test_any(bool *done, int *index, davit_request *requests, int count,
                            davit_message_info *info)
{
    return DVT_CALL(complete_any(done, index, requests, count, info, false), "count=%d", count);
}
