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

static bool poll_request(dvt_user_request *request)
{
    dvt_messenger *messenger = request->messenger;

    if (request->kind && !request->task_ready)
        request->task_ready = request->kind->poll(request->task);
    dvt_messenger_lock(messenger);
    if (request->receives)
        dvt_receive_poll(&request->receive);

    const bool receiving = request->receives && !request->receive.outcome.done;
    const bool working = request->kind && !request->task_ready;
    if (receiving || working || (request->sends && !request->send.outcome.done))
        dvt_messenger_progress(messenger); /* before the send, which a receive here may take */
    if (request->sends)
        dvt_send_poll(&request->send);

    const bool done = !receiving && !working && (!request->sends || request->send.outcome.done);
    dvt_messenger_unlock(messenger);
    return done;
}

/* One turn of a wait for a request that is not complete. Unless that is `needed`, the wait could
 * end without it. A send needs no rank, since it is buffered at last. */
static void give_way(dvt_waiter *waiter, dvt_user_request *request, bool needed)
{
    dvt_receive *receive = &request->receive;

    waiter->comm = request->messenger->comm;
    waiter->what = request->kind ? request->kind->what : request->receives ? "a receive" : "a send";
    if (!dvt_waiter_turn(waiter))
        return;
    if (request->kind && needed) {
        request->kind->name_needs(request->task, waiter);
        return;
    }
    dvt_messenger_lock(request->messenger);

    const bool receiving = request->receives && !receive->outcome.done;
    if (!receiving)
        dvt_waiter_report(waiter, request->kind ? MPI_ANY_SOURCE : request->send.dest);
    else if (receive->matched || !needed)
        dvt_waiter_report(waiter, receive->source);
    else if (!dvt_outcome_note(&receive->outcome,
                               dvt_waiter_need_message(waiter, receive->source, receive->tag)))
        dvt_receive_cancel(receive);
    dvt_messenger_unlock(request->messenger);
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
    dvt_waiter waiter = {0};

    if (request->receives)
        dvt_receive_settle(&request->receive);
    while (!poll_request(request))
        give_way(&waiter, request, true);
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

/* Gives the first that is not complete, or NULL. */
static dvt_user_request *poll_all(const davit_request *requests, int count)
{
    dvt_user_request *first = NULL;

    for (int k = 0; k < count; k++) {
        dvt_user_request *request = request_of(requests[k]);

        if (request && !poll_request(request) && !first)
            first = request;
    }
    return first;
}

static davit_status complete_all(bool *done, davit_request *requests, int count,
                                 davit_message_info *infos, davit_status *statuses, bool wait)
{
    dvt_waiter waiter = {0};
    dvt_user_request *open = NULL;

    DVT_NEED(done);
    DVT_TRY(check_all(requests, count, infos));
    for (int k = 0; wait && k < count; k++)
        if (requests[k] && request_of(requests[k])->receives)
            dvt_receive_settle(&request_of(requests[k])->receive);
    while ((open = poll_all(requests, count)) && wait)
        give_way(&waiter, open, true);
    *done = !open;
    return *done ? release_all(requests, count, infos, statuses) : DAVIT_SUCCESS;
}

static davit_status complete_one(bool *done, davit_request request, davit_message_info *info,
                                 bool wait)
{
    if (!davit__handle_get(&dvt_request_class, request))
        return DAVIT_ERROR_HANDLE;
    return complete_all(done, &request, 1, info, NULL, wait);
}

static davit_status complete_any(bool *done, int *index, davit_request *requests, int count,
                                 davit_message_info *info, bool wait)
{
    dvt_waiter waiter = {0};

    DVT_NEED(done);
    DVT_NEED(index);
    DVT_TRY(check_all(requests, count, info));
    for (;;) {
        dvt_user_request *last = NULL;
        int open = 0;

        *done = true;
        for (*index = 0; *index < count; ++*index) {
            if (!requests[*index])
                continue;
            if (poll_request(last = request_of(requests[*index])))
                return release(&requests[*index], info);
            open++;
        }
        *done = !last;
        if (!last || !wait)
            return DAVIT_SUCCESS;
        give_way(&waiter, last, open == 1);
    }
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
