/* Fails each allocation and each call of the back end in turn, on the sender and on the receiver.
 * No rank may hang, no message may arrive wrong, and the next messages must be in their places. */
#include "tests/message/support.h"

enum { SENDER, RECEIVER };

typedef struct fault {
    int rank;
    bool heap;
    bool lasting;
    int64_t nth;
} fault;

typedef struct voyage {
    int64_t count;
    layout from;
    layout to;
    bool blocking; /* the send then ends before the receiver looks; else the two race */
    bool pinned;   /* the sender's memory */
} voyage;

static const voyage voyages[] = {
    {SHORT, SPACED, DENSE, false, false},   {MEDIUM, DENSE, PADDED, true, false},
    {MEDIUM, PADDED, SPACED, false, false}, {CHUNKS, DENSE, REVERSED, true, false},
    {MEDIUM, PADDED, DENSE, false, true},
};

static void arm(const fault *what)
{
    if (what->rank == world_rank() && what->heap)
        davit__heap_fail(what->nth, what->lasting);
    else if (what->rank == world_rank())
        fail_calls("all", what->nth, what->lasting);
}

/* Whether the fault happened. */
static bool disarm(const fault *what)
{
    const bool fired =
        what->heap ? davit__heap_fail(0, false) >= what->nth : davit__check_faults() > 0;

    fail_calls(NULL, 0, false);
    return on_any_rank(fired && what->rank == world_rank());
}

static davit_status send_one(const array *load, bool blocking, davit_comm comm)
{
    davit_request request = NULL;
    const davit_status status = blocking
                                    ? davit_send(&load->view, RECEIVER, 0, comm, NULL)
                                    : davit_isend(&load->view, RECEIVER, 0, comm, &request, NULL);

    MPI_Barrier(MPI_COMM_WORLD);
    return request ? davit_wait(request, NULL) : status;
}

static davit_status receive_one(bool *posted, const array *load, davit_comm comm)
{
    davit_request request = NULL;
    const davit_status status = davit_irecv(&load->view, SENDER, 0, comm, &request, NULL);

    *posted = status == DAVIT_SUCCESS;
    MPI_Barrier(MPI_COMM_WORLD);
    return *posted ? davit_wait(request, NULL) : status;
}

static bool sail(const voyage *plan, const fault *what, davit_comm comm)
{
    const bool sends = world_rank() == SENDER;
    const int32_t seed = (int32_t)what->nth;
    const davit_memory memory = sends && plan->pinned ? DAVIT_MEMORY_PINNED : DAVIT_MEMORY_DEVICE;
    const array load = array_make(plan->count, memory, sends ? plan->from : plan->to);
    int statuses[2];
    bool posted = true;

    array_set(&load, seed, sends ? plan->count : 0);
    arm(what);
    const int own =
        sends ? send_one(&load, plan->blocking, comm) : receive_one(&posted, &load, comm);
    const bool fired = disarm(what);
    MPI_Allgather(&own, 1, MPI_INT, statuses, 1, MPI_INT, MPI_COMM_WORLD);

    const int stricken = statuses[what->rank];
    assert_true(!stricken || (fired && (stricken == DAVIT_ERROR_OUT_OF_MEMORY ||
                                        stricken == DAVIT_ERROR_RUNTIME)));
    assert_int_equal(statuses[1 - what->rank],
                     what->rank == SENDER && stricken ? DAVIT_ERROR_REMOTE : DAVIT_SUCCESS);
    if (!posted)
        assert_ok(davit_recv(&load.view, SENDER, 0, comm, NULL, NULL));
    if (!sends && (!posted || own == DAVIT_SUCCESS))
        array_expect(&load, seed, plan->count);
    if (sends)
        send_new(MEDIUM, -seed, RECEIVER, comm);
    else
        receive_new(MEDIUM, -seed, SENDER, comm);
    array_free(&load);
    return fired;
}

/* A pair whose IPC has failed stays staged, so it gets a new communicator. */
static bool sail_on(davit_comm *comm, const voyage *plan, const fault *what)
{
    const davit_transport before = transport_to(*comm, 1 - world_rank());
    MPI_Barrier(MPI_COMM_WORLD);
    const bool fired = sail(plan, what, *comm);

    if (on_any_rank(transport_to(*comm, 1 - world_rank()) != before)) {
        assert_ok(davit_comm_destroy(*comm));
        *comm = comm_with(davit_transport_name(before));
    }
    return fired;
}

static void fail_in_turn(const char *transport)
{
    davit_comm comm = comm_with(transport);

    set("SEND_PATIENCE", "0");
    for (size_t k = 0; k < COUNT_OF(voyages); k++)
        for (int mode = 0; mode < 8; mode++) {
            fault what = {mode & 1, mode & 2, mode & 4, 1};

            while (sail_on(&comm, &voyages[k], &what))
                what.nth++;
            assert_true(what.nth > 1);
        }
    set("SEND_PATIENCE", NULL);
    assert_ok(davit_comm_destroy(comm));
}

static void no_fault_hangs_or_disorders_messages(void **state)
{
    (void)state;
    for (const char *const *transport = usable_transports(); *transport; transport++)
        fail_in_turn(*transport);
}

static void no_lack_of_memory_splits_the_ranks_in_making_a_communicator(void **state)
{
    fault what = {RECEIVER, true, true, 0};

    (void)state;
    for (bool fired = true; fired;) {
        davit_comm comm = NULL;

        what.nth++;
        arm(&what);
        const davit_status status = davit_comm_create(&comm, MPI_COMM_WORLD);
        fired = disarm(&what);
        assert_int_equal(status, fired ? DAVIT_ERROR_OUT_OF_MEMORY : DAVIT_SUCCESS);
        if (comm)
            assert_ok(davit_comm_destroy(comm));
    }
    assert_true(what.nth > 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_fault_hangs_or_disorders_messages),
        cmocka_unit_test(no_lack_of_memory_splits_the_ranks_in_making_a_communicator),
    };

    return RUN_UNDER_MPI(tests);
}
