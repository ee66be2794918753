/* Non-blocking reductions. Their vote is one of MPI's, which goes on in any MPI call, and is all
 * that a small one needs. Larger data must wait for the verdict, because MPI's reduction of unequal
 * counts may hang or write out of bounds. */
#include "mpi/collective/collective.h"
#include "mpi/message/request.h"

typedef enum phase { VOTING, MOVING, DONE } phase;

typedef struct dvt_pending {
    struct dvt_pending *next;
    phase phase;
    int code;         /* of MPI's first failure */
    dvt_scratch copy; /* empty for a small one */
    MPI_Request vote;
    MPI_Request *portions;
    int portion_count;
    dvt_hold *hold; /* on dst; src has been read */
    dvt_ballot result;
    dvt_call call;
} dvt_pending;

static int start_vote(MPI_Request *request, dvt_ballot *result, const dvt_ballot *own,
                      const dvt_comm *comm)
{
    const dvt_collectives *state = dvt_collectives_of(comm);

    return MPI_Iallreduce(own, result, 1, state->ballot_type, state->ballot_op, comm->mpi, request);
}

static void start_portions(dvt_pending *job)
{
    job->phase = MOVING;
    for (int k = 0; k < job->portion_count && job->code == MPI_SUCCESS; k++)
        job->code = dvt_portion_start(&job->portions[k], job->copy.data, k, &job->result.terms,
                                      job->call.comm);
}

static void advance(dvt_pending *job)
{
    int done = 0;

    if (job->phase == VOTING && job->code == MPI_SUCCESS)
        job->code = MPI_Test(&job->vote, &done, MPI_STATUS_IGNORE);
    if (done && job->copy.data && job->result.status == DAVIT_SUCCESS) {
        start_portions(job);
        done = 0;
    }
    if (job->phase == MOVING && job->code == MPI_SUCCESS)
        job->code = MPI_Testall(job->portion_count, job->portions, &done, MPI_STATUSES_IGNORE);
    if (done || job->code != MPI_SUCCESS)
        job->phase = DONE;
}

/* No reduction passes an earlier one that is still voting, so all ranks post them in one order. */
static void advance_all(const dvt_collectives *state)
{
    for (dvt_pending *job = state->pending; job; job = job->next) {
        advance(job);
        if (job->phase == VOTING)
            return;
    }
}

/* Ranks may wait for the reductions of two communicators in opposite orders, so every wait moves
 * those of all. */
static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_collectives *all_states;

void dvt_pending_enlist(dvt_collectives *state)
{
    pthread_mutex_lock(&all_lock);
    state->next = all_states;
    all_states = state;
    pthread_mutex_unlock(&all_lock);
}

void dvt_pending_delist(const dvt_collectives *state)
{
    dvt_collectives **place = &all_states;

    pthread_mutex_lock(&all_lock);
    while (*place != state)
        place = &(*place)->next;
    *place = state->next;
    pthread_mutex_unlock(&all_lock);
}

void dvt_collectives_advance(void)
{
    if (pthread_mutex_trylock(&all_lock) != 0)
        return;
    for (dvt_collectives *state = all_states; state; state = state->next) {
        if (pthread_mutex_trylock(&state->lock) == 0) {
            advance_all(state);
            pthread_mutex_unlock(&state->lock);
        }
    }
    pthread_mutex_unlock(&all_lock);
}

static bool poll(void *task)
{
    const dvt_pending *job = task;
    dvt_collectives *state = dvt_collectives_of(job->call.comm);

    pthread_mutex_lock(&state->lock);
    advance_all(state);
    const bool done = job->phase == DONE;
    pthread_mutex_unlock(&state->lock);
    return done;
}

/* Puts `job` in the place of `old` in the list; NULL stands for its end, and for nothing. */
static void replace(const dvt_comm *comm, const dvt_pending *old, dvt_pending *job)
{
    dvt_collectives *state = dvt_collectives_of(comm);
    dvt_pending **place = &state->pending;

    pthread_mutex_lock(&state->lock);
    while (*place != old)
        place = &(*place)->next;
    *place = job ? job : old->next;
    pthread_mutex_unlock(&state->lock);
}

static void swap_with_spare(dvt_scratch *scratch, const dvt_comm *comm)
{
    dvt_collectives *state = dvt_collectives_of(comm);
    const dvt_scratch given = *scratch;

    pthread_mutex_lock(&state->lock);
    *scratch = state->spare;
    state->spare = given;
    pthread_mutex_unlock(&state->lock);
}

static void destroy(dvt_pending *job)
{
    if (job->copy.data && job->copy.bytes <= DVT_PORTION_BYTES)
        swap_with_spare(&job->copy, job->call.comm);
    dvt_call_close(&job->call);
    davit__heap_free(job->portions);
    davit__heap_free(job->copy.data);
    davit__heap_free(job);
}

static davit_status deliver(dvt_pending *job)
{
    dvt_call *call = &job->call;

    DVT_TRY(dvt_mpi_status(job->code, "MPI_Iallreduce"));
    DVT_TRY(dvt_ballot_verdict(&call->ballot));
    DVT_TRY(dvt_ballot_verdict(&job->result));
    DVT_TRY(davit__stream_find(&call->order.stream, call->order.handle, davit__device_current()));
    return dvt_cargo_copy_host(&call->dst, job->copy.data ? job->copy.data : job->result.data,
                               &call->order);
}

/* MPI cannot cancel a collective, so one that may still run keeps its memory. */
static void retire(dvt_pending *job)
{
    replace(job->call.comm, job, NULL);
    davit__hold_release(job->hold);
    if (!dvt_mpi_running() || (job->phase == DONE && job->code == MPI_SUCCESS))
        destroy(job);
}

static davit_status finish(void *task)
{
    const davit_status status = deliver(task);

    retire(task);
    return status;
}

static void abandon(void *task)
{
    if (dvt_mpi_running())
        poll(task);
    retire(task);
}

static const dvt_task_kind reduction_kind = {
    .what = "a non-blocking reduction", .poll = poll, .finish = finish, .abandon = abandon};

static davit_status take_data(dvt_pending *job)
{
    const dvt_call *call = &job->call;
    const size_t bytes = dvt_cargo_bytes(&call->src);

    job->portion_count = (int)dvt_portions(&call->ballot.terms);
    job->portions = davit__heap_alloc((size_t)job->portion_count, sizeof(MPI_Request));
    swap_with_spare(&job->copy, call->comm);
    if (job->copy.bytes < bytes) {
        davit__heap_free(job->copy.data);
        job->copy = (dvt_scratch){davit__heap_resize(NULL, bytes, 1), bytes};
    }
    if (!job->portions || !job->copy.data)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(dvt_cargo_copy_host(&call->src, job->copy.data, &call->order));
    dvt_combine_alone(job->copy.data, &call->ballot.terms, call->comm);
    return DAVIT_SUCCESS;
}

/* With no request to end it later, the vote is waited for. */
static davit_status refuse(const dvt_comm *comm, davit_status status)
{
    MPI_Request request = MPI_REQUEST_NULL;
    dvt_ballot own = {0};
    dvt_ballot result = {0};

    dvt_ballot_begin(&own, comm, status);
    DVT_TRY(dvt_mpi_status(start_vote(&request, &result, &own, comm), "MPI_Iallreduce"));
    DVT_TRY(dvt_wait_all(comm, &request, 1, reduction_kind.what, MPI_ANY_SOURCE));
    return dvt_ballot_verdict(&own);
}

davit_status dvt_pending_start(davit_request *request, dvt_comm *comm,
                               const dvt_arguments *arguments)
{
    if (!request)
        return refuse(comm, davit__fail(DAVIT_ERROR_ARGUMENT, "request is NULL"));

    dvt_pending *job = davit__heap_alloc(1, sizeof *job);
    davit_status status =
        job ? dvt_request_create(request, comm, &reduction_kind, job) : DAVIT_ERROR_OUT_OF_MEMORY;
    if (status != DAVIT_SUCCESS) {
        davit__heap_free(job);
        return refuse(comm, status);
    }

    dvt_ballot *ballot = &job->call.ballot;
    dvt_call_open(&job->call, comm, arguments);
    if (ballot->status == DAVIT_SUCCESS && !dvt_call_is_small(&job->call))
        status = take_data(job);
    if (status != DAVIT_SUCCESS)
        dvt_ballot_begin(ballot, comm, status);
    job->hold = davit__view_hold(&job->call.dst.view);
    job->code = start_vote(&job->vote, &job->result, ballot, comm);
    replace(comm, NULL, job);
    return DAVIT_SUCCESS;
}
