/* Programs that end in plain MPI end here too. A failure of these is a hang. */
#include "tests/message/support.h"
#include <unistd.h>

/* Even ranks send to the next one. The repeat finds its memory mapped, and so takes another way. */
static void in_pairs(davit_comm comm, void (*sender)(const array *, int, davit_comm),
                     void (*receiver)(const array *, int, davit_comm))
{
    static const int64_t counts[] = {SHORT, MEDIUM, MEDIUM, SEGMENTS};
    const int peer = (world_rank() ^ 1) < world_size() ? world_rank() ^ 1 : MPI_PROC_NULL;
    const bool sends = world_rank() % 2 == 0;

    for (int k = 0; k < (int)COUNT_OF(counts); k++) {
        const array load = array_make(counts[k], DAVIT_MEMORY_DEVICE, DENSE);

        array_set(&load, k, sends ? counts[k] : 0);
        if (sends) {
            sender(&load, peer, comm);
            array_set(&load, 0, 0);
        } else {
            receiver(&load, peer, comm);
            array_expect(&load, k, counts[k]);
        }
        array_free(&load);
    }
}

static void isend_barrier_wait(const array *load, int peer, davit_comm comm)
{
    davit_request request = NULL;

    assert_ok(davit_isend(&load->view, peer, 0, comm, &request, NULL));
    MPI_Barrier(MPI_COMM_WORLD);
    assert_ok(davit_wait(request, NULL));
}

static void recv_barrier(const array *load, int peer, davit_comm comm)
{
    assert_ok(davit_recv(&load->view, peer, 0, comm, NULL, NULL));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void send_barrier(const array *load, int peer, davit_comm comm)
{
    assert_ok(davit_send(&load->view, peer, 0, comm, NULL));
    array_set(load, 0, 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void isend_test_barrier(const array *load, int peer, davit_comm comm)
{
    davit_request request = NULL;

    assert_ok(davit_isend(&load->view, peer, 0, comm, &request, NULL));
    for (bool done = false; !done;)
        assert_ok(davit_test(&done, request, NULL));
    array_set(load, 0, 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void irecv_barrier_wait(const array *load, int peer, davit_comm comm)
{
    davit_request request = NULL;

    assert_ok(davit_irecv(&load->view, peer, 0, comm, &request, NULL));
    MPI_Barrier(MPI_COMM_WORLD);
    assert_ok(davit_wait(request, NULL));
}

ON_EACH_TRANSPORT(a_receive_ends_while_its_sender_is_in_a_barrier)
{
    in_pairs(comm, isend_barrier_wait, recv_barrier);
}

ON_EACH_TRANSPORT(a_send_ends_while_its_receiver_is_in_a_barrier)
{
    in_pairs(comm, send_barrier, irecv_barrier_wait);
    set("SEND_DEVICE_LIMIT", "0");
    in_pairs(comm, isend_test_barrier, irecv_barrier_wait);
    set("SEND_DEVICE_LIMIT", NULL);
}

static void a_failed_mapping_needs_no_help_from_the_sender(void **state)
{
    static const char *const entries[] = {"ipc_open", "ipc_export"};

    (void)state;
    if (!on_backend("check"))
        skip_because("only check fails calls on demand");
    for (size_t k = 0; k < 3 * COUNT_OF(entries); k++) {
        davit_comm comm = comm_with("ipc");
        davit_transport_info way = {.size = sizeof way};

        fail_calls(entries[k / 3], 1, true);
        set("SEND_PATIENCE", k % 3 == 2 ? "100000000" : NULL);
        in_pairs(comm, k % 3 ? send_barrier : isend_barrier_wait,
                 k % 3 == 1 ? irecv_barrier_wait : recv_barrier);
        set("SEND_PATIENCE", NULL);
        assert_true(on_any_rank(davit__check_faults() > 0));
        fail_calls(NULL, 0, false);
        assert_ok(davit_comm_query(&way, comm, world_rank() == 0));
        if (world_rank() < 2)
            assert_true(way.transport == DAVIT_TRANSPORT_STAGED &&
                        strstr(way.reason, "IPC failed"));
        assert_ok(davit_comm_destroy(comm));
    }
}

/* More than a rank has offers for. */
ON_EACH_TRANSPORT(many_sends_wait_for_receives_in_reverse)
{
    enum { MANY = 300, COUNT = 1000 };
    const array out = array_full(MANY * COUNT, DAVIT_MEMORY_DEVICE, DENSE, 3);
    const array in = array_blank(MANY * COUNT, DAVIT_MEMORY_DEVICE, DENSE);
    davit_request requests[MANY];
    davit_view part;

    send_new(MEDIUM, 1, next_rank(), comm);
    receive_new(MEDIUM, 1, previous_rank(), comm);
    for (int k = 0; k < MANY; k++) {
        assert_ok(davit_view_slice(&part, &out.view, 0, k * COUNT, COUNT, 1));
        assert_ok(davit_isend(&part, next_rank(), k, comm, &requests[k], NULL));
    }
    for (int k = MANY - 1; k >= 0; k--) {
        assert_ok(davit_view_slice(&part, &in.view, 0, k * COUNT, COUNT, 1));
        assert_ok(davit_recv(&part, previous_rank(), k, comm, NULL, NULL));
    }
    assert_ok(davit_wait_all(requests, MANY, NULL, NULL));
    array_expect(&in, 3, MANY * COUNT);
    array_free(&out);
    array_free(&in);
}

static void unreceived_messages(davit_comm comm)
{
    send_new(MEDIUM, 1, next_rank(), comm);
    receive_new(MEDIUM, 1, previous_rank(), comm);
    send_new(SHORT, 2, next_rank(), comm);
    send_new(MEDIUM, 3, next_rank(), comm);
    send_new(CHUNKS, 4, next_rank(), comm);
    assert_int_equal(davit_send(NULL, next_rank(), 0, comm, NULL), DAVIT_ERROR_ARGUMENT);
}

static void destroying_drops_unreceived_messages(void **state)
{
    (void)state;
    on_each_transport(unreceived_messages);
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).used_bytes, 0);
    assert_int_equal(pool_info(DAVIT_MEMORY_PINNED).used_bytes, 0);
    assert_int_equal(pool_info(DAVIT_MEMORY_HOST).used_bytes, 0);
}

/* Rank 1 sends only once rank 0 has printed that it waits for it. */
static void a_long_wait_is_reported(void **state)
{
    davit_comm comm = comm_with("auto");
    char path[64] = "/tmp/davit-report-XXXXXX";
    char line[256] = "";

    (void)state;
    const int file = world_rank() == 0 ? mkstemp(path) : -1;
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (world_rank() == 0) {
        const int errors = dup(STDERR_FILENO);

        assert_true(dup2(file, STDERR_FILENO) >= 0);
        set("WAIT_REPORT", "1");
        receive_new(SHORT, 1, 1, comm);
        set("WAIT_REPORT", NULL);
        assert_true(dup2(errors, STDERR_FILENO) >= 0);
        assert_true(close(errors) == 0 && close(file) == 0 && unlink(path) == 0);
    } else if (world_rank() == 1) {
        FILE *report = fopen(path, "r");

        assert_non_null(report);
        for (; !fgets(line, sizeof line, report); clearerr(report))
            usleep(10000);
        assert_int_equal(fclose(report), 0);
        assert_non_null(strstr(line, "for rank 1 in a receive"));
        send_new(SHORT, 1, 0, comm);
    }
    assert_ok(davit_comm_destroy(comm));
}

static void host_sends_end_whatever_the_receiver_does(void **state)
{
    enum { BLOCKS, TESTS_AND_LEAVES, COMES_LATE, WAYS };
    const int peer = (world_rank() ^ 1) < world_size() ? world_rank() ^ 1 : MPI_PROC_NULL;
    const bool sends = world_rank() % 2 == 0;
    davit_comm comm = comm_with("auto");

    (void)state;
    for (int way = 0; way < WAYS; way++) {
        const array load = array_make(SEGMENTS, DAVIT_MEMORY_HOST, DENSE);
        davit_request request = NULL;
        bool done = way != TESTS_AND_LEAVES || sends;

        array_set(&load, way, sends ? SEGMENTS : 0);
        if (!done)
            assert_ok(davit_irecv(&load.view, peer, 0, comm, &request, NULL));
        MPI_Barrier(MPI_COMM_WORLD);
        if (sends) {
            assert_ok(davit_send(&load.view, peer, 0, comm, NULL));
            array_set(&load, 0, 0);
        } else if (way == BLOCKS) {
            assert_ok(davit_recv(&load.view, peer, 0, comm, NULL, NULL));
        }
        for (int k = 0; k < 100 && !done; k++)
            assert_ok(davit_test(&done, request, NULL));
        MPI_Barrier(MPI_COMM_WORLD);
        if (!done)
            assert_ok(davit_wait(request, NULL));
        if (!sends && way == COMES_LATE)
            assert_ok(davit_recv(&load.view, peer, 0, comm, NULL, NULL));
        if (!sends)
            array_expect(&load, way, SEGMENTS);
        MPI_Barrier(MPI_COMM_WORLD);
        array_free(&load);
    }
    assert_ok(davit_comm_destroy(comm));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_receive_ends_while_its_sender_is_in_a_barrier),
        cmocka_unit_test(a_send_ends_while_its_receiver_is_in_a_barrier),
        cmocka_unit_test(host_sends_end_whatever_the_receiver_does),
        cmocka_unit_test(a_failed_mapping_needs_no_help_from_the_sender),
        cmocka_unit_test(many_sends_wait_for_receives_in_reverse),
        cmocka_unit_test(destroying_drops_unreceived_messages),
        cmocka_unit_test(a_long_wait_is_reported),
    };

    return RUN_UNDER_MPI(tests);
}
