/* Messages of host memory within a node. A send in chunks keeps buffers of the host pool until it
 * is received, and one on a tray keeps none, which tells the two ways apart. */
#include "tests/message/cargo.h"

/* Counts of int32: the least that is not inline, one cell and a bit, and half of a tray. */
enum { LEAST = 897, ODD = 1025, MOST = 32768 };

static bool sends(void)
{
    return world_rank() == 0;
}

static size_t host_bytes(void)
{
    return pool_info(DAVIT_MEMORY_HOST).used_bytes;
}

/* Rank 0 sends while rank 1 is not listening, and spoils its data at once. */
static bool goes_on_tray(int64_t count, layout shape, int32_t seed, davit_comm comm)
{
    const cargo out = cargo_full(count, DAVIT_MEMORY_HOST, shape, seed);
    const size_t before = host_bytes();

    assert_ok(davit_send(&out.view, 1, seed, comm, NULL));
    const bool on_tray = host_bytes() <= before;
    cargo_set(&out, 0, 0);
    cargo_free(&out);
    return on_tray;
}

static void take(int64_t count, davit_memory memory, layout shape, int32_t seed, davit_comm comm)
{
    const cargo in = cargo_blank(count + 37, memory, shape);

    assert_ok(davit_recv(&in.view, 0, seed, comm, NULL, NULL));
    cargo_expect(&in, seed, count);
    cargo_free(&in);
}

static void any_layout_arrives_in_any_memory(void **state)
{
    static const int64_t counts[] = {LEAST, ODD, MOST};
    static const davit_memory kinds[] = {DAVIT_MEMORY_HOST, DAVIT_MEMORY_DEVICE};
    davit_comm comm = comm_with("auto");

    (void)state;
    for (int k = 0; k < LAYOUTS * LAYOUTS * 2; k++) {
        const int64_t count = counts[k % COUNT_OF(counts)];

        if (sends())
            assert_true(goes_on_tray(count, (layout)(k % LAYOUTS), k, comm));
        if (k % 2) /* else the receiver reads while the sender writes */
            MPI_Barrier(MPI_COMM_WORLD);
        if (!sends())
            take(count, kinds[k / (LAYOUTS * LAYOUTS)], (layout)(k / LAYOUTS % LAYOUTS), k, comm);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    assert_ok(davit_comm_destroy(comm));
}

static void a_full_tray_leaves_the_rest_to_chunks(void **state)
{
    enum { FITTING = 32, SENT = 40 };
    davit_comm comm = comm_with("auto");

    (void)state;
    for (int round = 0; round < 2; round++) {
        for (int k = 0; sends() && k < SENT; k++)
            assert_int_equal(goes_on_tray(ODD, DENSE, k, comm), k < FITTING);
        MPI_Barrier(MPI_COMM_WORLD);
        for (int k = SENT - 1; !sends() && k >= 0; k--)
            take(ODD, DAVIT_MEMORY_HOST, DENSE, k, comm);
        MPI_Barrier(MPI_COMM_WORLD);
        /* Any call lets go of what has been delivered. */
        for (const davit_view nothing = {0}; host_bytes() > 0;)
            assert_ok(davit_send(&nothing, MPI_PROC_NULL, 0, comm, NULL));
    }
    assert_ok(davit_comm_destroy(comm));
}

static void a_dropped_message_gives_its_room_back(void **state)
{
    const cargo small = cargo_blank(SHORT, DAVIT_MEMORY_HOST, DENSE);
    davit_comm comm = comm_with("auto");

    (void)state;
    for (int k = 0; k < 5; k++) {
        if (sends())
            assert_true(goes_on_tray(MOST, DENSE, k, comm));
        MPI_Barrier(MPI_COMM_WORLD);
        if (!sends() && k < 4) /* the last one stays for davit_comm_destroy() */
            assert_int_equal(davit_recv(&small.view, 0, k, comm, NULL, NULL),
                             DAVIT_ERROR_TRUNCATED);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    cargo_expect(&small, 0, 0);
    cargo_free(&small);
    assert_ok(davit_comm_destroy(comm));
}

static void long_messages_and_a_forced_transport_use_no_tray(void **state)
{
    (void)state;
    for (int forced = 0; forced < 2; forced++) {
        davit_comm comm = comm_with(forced ? "staged" : "auto");
        const int64_t count = forced ? ODD : MOST + 1;

        if (sends())
            assert_false(goes_on_tray(count, DENSE, 1, comm));
        MPI_Barrier(MPI_COMM_WORLD);
        if (!sends())
            take(count, DAVIT_MEMORY_HOST, DENSE, 1, comm);
        assert_ok(davit_comm_destroy(comm));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_layout_arrives_in_any_memory),
        cmocka_unit_test(a_full_tray_leaves_the_rest_to_chunks),
        cmocka_unit_test(a_dropped_message_gives_its_room_back),
        cmocka_unit_test(long_messages_and_a_forced_transport_use_no_tray),
    };

    return RUN_UNDER_MPI(tests);
}
