/* Non-blocking reductions. Each is two of MPI's collectives, the agreement and the data, and both
 * start at once, so that they go on in any call of MPI.
 *
 * The data thus travels before the ranks are known to agree. These keep that safe:
 *
 * - It is a copy, and reaches dst only after the verdict.
 * - Each rank starts exactly one collective for it, even one that has failed or is in another call.
 * - The copy is a single element for MPI, so the pattern of messages does not depend on its length.
 *   Unequal lengths are then only a message that is too long or too short.
 * - Its type has a gap, so MPI unpacks what arrives, up to the type's end. Open MPI reads a long
 *   contiguous message straight into the receiver's buffer, however short that is.
 * - It begins with its length and type, and is combined only with its like. */
#include "mpi/message/request.h"
#include "mpi/plan/collective/collective.h"
#include "mpi/plan/collective/combine.h"
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { UNIT_BYTES = 1024 };

typedef struct copy_head {
    int64_t bytes;
    int32_t type, op;
} copy_head;

typedef struct dvt_host_copy {
    copy_head head;
    size_t units;                       /* that it has room for */
    _Alignas(16) char data[UNIT_BYTES]; /* or longer */
} dvt_host_copy;

typedef struct reduction {
    struct reduction *next; /* of the orphans */
    dvt_call call;
    dvt_hold *hold; /* on dst; src has been read */
    dvt_agreeing agreeing;
    MPI_Request request; /* for the copy */
    int code;            /* of its failure */
    dvt_host_copy *copy;
    dvt_host_copy short_copy;
} reduction;

/* The copy, as MPI sees it. */

davit_status dvt_copy_type_create(MPI_Datatype *type, int units)
{
    const int counts[] = {sizeof(copy_head), units};
    const MPI_Aint offsets[] = {0, offsetof(dvt_host_copy, data)};
    MPI_Datatype parts[] = {MPI_BYTE, MPI_DATATYPE_NULL};

    DVT_TRY(DVT_MPI(MPI_Type_contiguous, UNIT_BYTES, MPI_BYTE, &parts[1]));
    const davit_status status = DVT_MPI(MPI_Type_create_struct, 2, counts, offsets, parts, type);
    MPI_Type_free(&parts[1]);
    return status ? status : DVT_MPI(MPI_Type_commit, type);
}

/* After a mismatch, MPI's temporaries may hold anything. */
// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
void dvt_combine_copies(void *other, void *total, int *count, MPI_Datatype *type)
{
    MPI_Count room = 0;
    copy_head head;

    memcpy(&head, total, sizeof head);
    MPI_Type_size_x(*type, &room);
    if (*count == 1 && memcmp(&head, other, sizeof head) == 0 && head.type > DAVIT_TYPE_OPAQUE &&
        head.type <= DAVIT_TYPE_COMPLEX_DOUBLE &&
        (uint64_t)head.bytes <= (uint64_t)room - sizeof head)
        dvt_combine_bytes((char *)total + offsetof(dvt_host_copy, data),
                          (char *)other + offsetof(dvt_host_copy, data), (size_t)head.bytes,
                          head.type, head.op);
}

static void start_copy(reduction *job, MPI_Datatype type, const dvt_comm *comm)
{
    job->code =
        MPI_Iallreduce(MPI_IN_PLACE, job->copy, 1, type,
                       dvt_collectives_of(comm)->ops[DVT_OP_COPIES], comm->mpi, &job->request);
}

/* MPI cannot cancel a collective, and one that the ranks disagree about may never end. Its memory
 * is kept until it has, beyond davit_finalize() if need be. */

static pthread_mutex_t orphans_lock = PTHREAD_MUTEX_INITIALIZER;
static reduction *orphans;

static bool has_ended(MPI_Request *request)
{
    int done = *request == MPI_REQUEST_NULL;

    if (!done)
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done;
}

static void free_ended(void)
{
    for (reduction **place = &orphans; *place;) {
        reduction *job = *place;

        if (has_ended(&job->agreeing.request) && has_ended(&job->request)) {
            *place = job->next;
            free(job->copy == &job->short_copy ? NULL : job->copy);
            free(job);
        } else {
            place = &job->next;
        }
    }
}

/* MPI libraries raise a request's error on MPI_COMM_WORLD, where it would end the job. */
void dvt_reductions_reap(void)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;

    pthread_mutex_lock(&orphans_lock);
    if (orphans && MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler) == MPI_SUCCESS) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        free_ended();
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
        MPI_Errhandler_free(&handler);
    }
    pthread_mutex_unlock(&orphans_lock);
}

static void orphan(reduction *job)
{
    pthread_mutex_lock(&orphans_lock);
    job->next = orphans;
    orphans = job;
    pthread_mutex_unlock(&orphans_lock);
    dvt_reductions_reap();
}

static void begin(reduction *job)
{
    job->agreeing.request = job->request = MPI_REQUEST_NULL;
    job->copy = &job->short_copy;
}

void dvt_reduction_pass(const dvt_comm *comm)
{
    static reduction last_resort;
    reduction *own = calloc(1, sizeof *own);
    reduction *job = own ? own : &last_resort;

    begin(job);
    start_copy(job, dvt_collectives_of(comm)->short_type, comm);
    if (own)
        orphan(own);
}

/* The request. */

static bool poll(void *task)
{
    reduction *job = task;
    int done = 1;

    if (!dvt_agreeing_test(&job->agreeing, job->call.comm))
        return dvt_comm_is_revoked(job->call.comm);
    if (dvt_agreeing_has_passed(&job->agreeing) && job->code == MPI_SUCCESS)
        job->code = MPI_Test(&job->request, &done, MPI_STATUS_IGNORE);
    return done || job->code != MPI_SUCCESS;
}

/* The next poll finds out if this fails. */
static void name_needs(void *task, dvt_waiter *waiter)
{
    const reduction *job = task;

    waiter->comm = job->call.comm;
    waiter->what = "davit_iallreduce";
    davit__quiet_begin();
    dvt_waiter_need_agreement(waiter, job->agreeing.number);
    davit__quiet_end();
}

static davit_status deliver(reduction *job)
{
    dvt_call *call = &job->call;

    DVT_TRY(dvt_agreeing_verdict(&job->agreeing, call->comm, &dvt_call_wording));
    DVT_TRY(dvt_mpi_status(job->code, "MPI_Iallreduce"));
    DVT_TRY(davit__stream_find(&call->order.stream, call->order.handle, davit__device_current()));
    return dvt_payload_copy_host(&call->dst, job->copy->data, &call->order);
}

static void retire(void *task)
{
    reduction *job = task;
    dvt_host_copy *copy = job->copy == &job->short_copy ? NULL : job->copy;

    davit__hold_release(job->hold);
    dvt_call_close(&job->call);
    if (dvt_mpi_running() &&
        (job->agreeing.request != MPI_REQUEST_NULL || job->request != MPI_REQUEST_NULL)) {
        davit__heap_disown(copy);
        davit__heap_disown(job);
        orphan(job);
        return;
    }
    if (copy && copy->units <= DVT_PORTION_BYTES / UNIT_BYTES)
        copy = atomic_exchange(&dvt_collectives_of(job->call.comm)->spare, copy);
    davit__heap_free(copy);
    davit__heap_free(job);
}

static davit_status finish(void *task)
{
    const davit_status status = deliver(task);

    retire(task);
    return status;
}

static const dvt_task_kind reduction_kind = {.what = "davit_iallreduce",
                                             .poll = poll,
                                             .name_needs = name_needs,
                                             .finish = finish,
                                             .abandon = retire};

/* Starting. */

/* Fresh pages cost more than the reduction does, so the last long copy is used again. */
static davit_status make_room(reduction *job, MPI_Datatype *type, size_t units)
{
    if (units > INT_MAX)
        return davit__fail(DAVIT_ERROR_OVERFLOW,
                           "the data has 2 TiB or more, which only davit_allreduce() takes");

    dvt_host_copy *copy = atomic_exchange(&dvt_collectives_of(job->call.comm)->spare, NULL);
    if (!copy || copy->units < units) {
        davit__heap_free(copy);
        copy = davit__heap_resize(NULL, offsetof(dvt_host_copy, data) + units * UNIT_BYTES, 1);
        if (!copy)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        copy->units = units;
    }
    job->copy = copy;
    return dvt_copy_type_create(type, (int)units);
}

static davit_status take_data(reduction *job, MPI_Datatype *type)
{
    const dvt_call *call = &job->call;
    const int64_t bytes = call->agreement.largest;

    if (bytes > UNIT_BYTES)
        DVT_TRY(make_room(job, type, ((size_t)bytes - 1) / UNIT_BYTES + 1));
    job->copy->head = (copy_head){bytes, dvt_combined_type(&call->terms), call->terms.op};
    DVT_TRY(dvt_payload_copy_host(&call->src, job->copy->data, &call->order));
    dvt_combine_alone(job->copy->data, call);
    return DAVIT_SUCCESS;
}

/* With no request to end it later, the agreement is waited for. */
static davit_status refuse(const dvt_comm *comm, davit_status status)
{
    dvt_agreement agreement = {.flags = DVT_NONBLOCKING};

    return dvt_agreement_reach(&agreement, status, comm, reduction_kind.what, &dvt_call_wording);
}

davit_status dvt_reduction_start(davit_request *request, dvt_comm *comm,
                                 const dvt_arguments *arguments)
{
    MPI_Datatype short_type = dvt_collectives_of(comm)->short_type;
    MPI_Datatype type = short_type;

    if (!request)
        return refuse(comm, davit__fail(DAVIT_ERROR_ARGUMENT, "request is NULL"));

    reduction *job = davit__heap_alloc(1, sizeof *job);
    davit_status status =
        job ? dvt_request_create(request, comm, &reduction_kind, job) : DAVIT_ERROR_OUT_OF_MEMORY;
    if (status != DAVIT_SUCCESS) {
        davit__heap_free(job);
        return refuse(comm, status);
    }
    begin(job);
    status = dvt_call_open(&job->call, comm, arguments);
    if (status == DAVIT_SUCCESS)
        status = take_data(job, &type);
    job->hold = davit__view_hold(&job->call.dst.view);
    job->call.agreement.flags = DVT_NONBLOCKING;
    dvt_agreeing_start(&job->agreeing, &job->call.agreement, status, comm);
    start_copy(job, type, comm);
    if (type != short_type)
        MPI_Type_free(&type);
    /* Each step of MPI's costs as much as there are open collectives, so none is left to pile up.
     */
    poll(job);
    return DAVIT_SUCCESS;
}
