/* Ranks that end without destroying their communicator, and messages that can never come. */
#include "tests/message/support.h"
#include <unistd.h>

static void restart(void)
{
    set("LEAKS", "off");
    finalize_and_balance(NULL);
    set("LEAKS", NULL);
    select_device(NULL);
}

static davit_status receive_status(int source, int tag, davit_comm comm)
{
    const array in = array_blank(MEDIUM, DAVIT_MEMORY_DEVICE, DENSE);

    return davit_recv(&in.view, source, tag, comm, NULL, NULL);
}

/* Rank 1 hears of rank 0's end before it asks for the messages, of which one was never waited for.
 */
static void what_a_rank_has_sent_outlives_it(void **state)
{
    static const int64_t counts[] = {SHORT, MEDIUM, CHUNKS};
    static const char *const transports[] = {"staged", "ipc"};

    (void)state;
    for (size_t t = 0; t < COUNT_OF(transports); t++) {
        davit_comm comm = comm_with(transports[t]);
        const array open = array_full(MEDIUM, DAVIT_MEMORY_DEVICE, DENSE, 8);
        const array never = array_blank(MEDIUM, DAVIT_MEMORY_DEVICE, DENSE);
        davit_request requests[2];

        send_new(MEDIUM, 1, next_rank(), comm);
        receive_new(MEDIUM, 1, previous_rank(), comm);
        assert_ok(davit_irecv(&never.view, previous_rank(), 9, comm, &requests[0], NULL));
        for (int k = 0; world_rank() == 0 && k < 3; k++)
            send_new(counts[k], k, 1, comm);
        if (world_rank() == 0)
            assert_ok(davit_isend(&open.view, 1, 0, comm, &requests[1], NULL));
        if (world_rank() == 1) {
            assert_error(davit_wait(requests[0], NULL), DAVIT_ERROR_REMOTE, "rank 0 has ended");
            for (int k = 0; k < 3; k++)
                receive_new(counts[k], k, 0, comm);
            receive_new(MEDIUM, 8, 0, comm);
            assert_error(receive_status(0, MPI_ANY_TAG, comm), DAVIT_ERROR_REMOTE, "has ended");
        }
        restart();
    }
}

static void a_send_to_a_rank_that_has_ended_fails(void **state)
{
    static const char *const transports[] = {"staged", "ipc"};

    (void)state;
    for (size_t t = 0; t < COUNT_OF(transports); t++) {
        davit_comm comm = comm_with(transports[t]);
        const array out =
            array_full(world_rank() == 1 ? MEDIUM : SHORT, DAVIT_MEMORY_DEVICE, DENSE, 1);
        davit_status status = DAVIT_SUCCESS;

        /* A short send does not wait, and so hears of the end only when the answer has come. */
        set("SEND_PATIENCE", "100000000");
        while (world_rank() > 0 && !(status = davit_send(&out.view, 0, 0, comm, NULL)))
            assert_true(world_rank() == 2 && usleep(1000) == 0);
        if (world_rank() > 0)
            assert_error(status, DAVIT_ERROR_REMOTE, "rank 0 has ended");
        set("SEND_PATIENCE", NULL);
        restart();
    }
}

/* Rank 0 ends at once, and rank 2 sends when rank 1 knows of that. */
static void a_wildcard_fails_when_no_rank_is_left(void **state)
{
    davit_comm comm = comm_with("auto");
    const array in = array_blank(SHORT, DAVIT_MEMORY_HOST, DENSE);
    davit_request requests[2];
    davit_status status = DAVIT_SUCCESS;

    (void)state;
    if (world_rank() == 1) {
        assert_ok(davit_irecv(&in.view, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0], NULL));
        assert_ok(davit_irecv(&in.view, 0, 0, comm, &requests[1], NULL));
        for (bool done = false; !done;)
            status = davit_test(&done, requests[1], NULL);
        assert_error(status, DAVIT_ERROR_REMOTE, "rank 0 has ended");
        send_new(SHORT, 1, 2, comm);
        assert_ok(davit_wait(requests[0], NULL));
        array_expect(&in, 2, SHORT);
        send_new(SHORT, 3, 1, comm);
        receive_new(SHORT, 3, MPI_ANY_SOURCE, comm);
        assert_error(receive_status(MPI_ANY_SOURCE, 0, comm), DAVIT_ERROR_MISMATCH,
                     "all others have ended");
        assert_error(receive_status(1, 0, comm), DAVIT_ERROR_STATE, "can only be destroyed");
    } else if (world_rank() == 2) {
        receive_new(SHORT, 1, 1, comm);
        send_new(SHORT, 2, 1, comm);
    }
    restart();
}

/* Each has sent a message that its neighbour does not ask for, with a tag of the same class. */
static void ranks_that_all_receive_first_get_an_error(void **state)
{
    davit_comm comm = comm_with("auto");
    const array in = array_blank(SHORT, DAVIT_MEMORY_HOST, DENSE);

    (void)state;
    send_new(CHUNKS, 1, next_rank(), comm);
    assert_error(davit_recv(&in.view, previous_rank(), 8, comm, NULL, NULL), DAVIT_ERROR_MISMATCH,
                 "ranks wait for each other");
    array_free(&in);
    assert_ok(davit_comm_destroy(comm));
}

/* The others still wait for rank 0 in MPI when it has ended, and one has sent to it in vain. */
static void finalizing_is_not_collective(void **state)
{
    davit_comm comm = comm_with("staged");

    (void)state;
    if (world_rank() == 1)
        send_new(CHUNKS, 1, 0, comm);
    MPI_Barrier(MPI_COMM_WORLD);
    set("LEAKS", "off");
    if (world_rank() == 0)
        finalize_and_balance(NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    restart();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_rank_has_sent_outlives_it),
        cmocka_unit_test(a_send_to_a_rank_that_has_ended_fails),
        cmocka_unit_test(a_wildcard_fails_when_no_rank_is_left),
        cmocka_unit_test(ranks_that_all_receive_first_get_an_error),
        cmocka_unit_test(finalizing_is_not_collective),
    };

    return RUN_UNDER_MPI(tests);
}
