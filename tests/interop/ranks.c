/* Messages, collectives and plans on mapped arrays, between two ranks. The host copies are -1. */
#include "tests/mpi/support.h"

#include "tests/interop/imitation.h"

enum { N = 8 };

static int32_t a[N], b[N];
static davit_comm comm;
static int me, other;

static davit_view line(int32_t *data, int64_t count)
{
    return (davit_view){data, DAVIT_TYPE_INT32, 1, sizeof *data, {count}, {sizeof *data}};
}

#define LINE(data, count) ((const davit_view[]){line(data, count)})
#define assert_starts(data, ...)                                \
    assert_memory_equal(data, ((const int32_t[]){__VA_ARGS__}), \
                        sizeof((const int32_t[]){__VA_ARGS__}))

/* On the device a is 10 * rank + 0, 1, 2, ... and b is 0. */
static void map_both(void)
{
    for (int k = 0; k < N; k++) {
        a[k] = 10 * me + k;
        b[k] = 0;
    }
    imitation_map(a, sizeof a);
    imitation_map(b, sizeof b);
    memset(a, -1, sizeof a);
    memset(b, -1, sizeof b);
}

static void unmap_both(void)
{
    for (int k = 0; k < N; k++)
        assert_true(a[k] == -1 && b[k] == -1);
    imitation_unmap(a);
    imitation_unmap(b);
}

static void start(void)
{
    MPI_Comm ring;

    me = world_rank();
    other = 1 - me;
    imitate(64, 0);
    assert_ok(davit_interop_init());
    MPI_Cart_create(MPI_COMM_WORLD, 1, (const int[]){2}, (const int[]){1}, 0, &ring);
    assert_ok(davit_comm_create(&comm, ring));
    MPI_Comm_free(&ring);
    map_both();
}

static void messages_and_collectives(void **state)
{
    const davit_view in_place = line(a + 7, 1);
    davit_request request;

    (void)state;
    start();
    assert_ok(
        davit_isendrecv(LINE(a + 1, 1), other, 0, LINE(b, 1), other, 0, comm, &request, NULL));
    assert_ok(davit_wait(request, NULL));
    assert_ok(davit_allreduce(LINE(b + 1, 1), LINE(a + 2, 1), DAVIT_OP_SUM, comm, NULL));
    assert_ok(davit_iallreduce(LINE(b + 2, 1), LINE(a + 3, 1), DAVIT_OP_MAX, comm, &request, NULL));
    assert_ok(davit_wait(request, NULL));
    assert_ok(davit_allgather(LINE(b + 3, 2), LINE(a + 4, 1), comm, NULL));
    assert_ok(davit_allreduce(&in_place, &in_place, DAVIT_OP_SUM, comm, NULL));
    unmap_both();
    assert_starts(b, 10 * other + 1, 14, 13, 4, 14);
    assert_int_equal(a[7], 24);
    assert_ok(davit_comm_destroy(comm));
}

static void a_message_keeps_the_copy_that_it_started_with(void **state)
{
    davit_view apart = line(b, N);
    davit_request request;

    (void)state;
    start();
    assert_ok(davit_view_slice(&apart, &apart, 0, 0, 2, 2));
    assert_ok(davit_interop_pause());
    assert_ok(davit_irecv(&apart, other, 0, comm, &request, NULL));
    assert_ok(davit_interop_resume());
    assert_ok(davit_send(LINE(a, 2), other, 0, comm, NULL));
    assert_ok(davit_wait(request, NULL));
    assert_starts(b, 10 * other, -1, 10 * other + 1);
    memset(b, -1, sizeof b);
    unmap_both();
    assert_starts(b, 0, 0, 0);
    assert_ok(davit_comm_destroy(comm));
}

/* The host's address is the same in all three exchanges. */
static void a_halo_plan_follows_the_mapping(void **state)
{
    davit_halo halo;

    (void)state;
    start();
    assert_ok(davit_halo_create(&halo, comm, 1, (const int[]){1}, NULL));
    for (int round = 0; round < 2; round++) {
        assert_ok(davit_halo_exchange(halo, LINE(a, N), 1, NULL, NULL));
        unmap_both();
        assert_true(a[0] == 10 * other + N - 2 && a[N - 1] == 10 * other + 1);
        a[1] = 77;
        assert_ok(davit_halo_exchange(halo, LINE(a, N), 1, NULL, NULL));
        assert_int_equal(a[N - 1], 77);
        if (round == 0)
            map_both();
    }
    assert_ok(davit_halo_destroy(halo));
    assert_ok(davit_comm_destroy(comm));
}

static void other_plans(void **state)
{
    const davit_box from = {{2 * me, 0, 0}, {2, 1, 1}}, to = {{2 * other, 0, 0}, {2, 1, 1}};
    const davit_view src = {a, DAVIT_TYPE_INT32, 3, 4, {2, 1, 1}, {4, 8, 8}};
    const davit_view dst = {b, DAVIT_TYPE_INT32, 3, 4, {2, 1, 1}, {4, 8, 8}};
    davit_transpose transpose;
    davit_migration migration;
    davit_gs gs;

    (void)state;
    start();
    assert_ok(davit_transpose_create(&transpose, comm, &from, &to, NULL));
    assert_ok(davit_transpose_exchange(transpose, &dst, &src, DAVIT_FLOW_FORWARD, NULL));
    assert_ok(davit_transpose_destroy(transpose));

    /* The ids are 0 on the device, and the host's -1 would leave the entry out. */
    assert_ok(davit_gs_create(&gs, comm, LINE(b + 2, 1), NULL));
    assert_ok(davit_gs_exchange(gs, LINE(a + 2, 1), 1, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, NULL));
    assert_ok(davit_gs_destroy(gs));

    /* Each rank has one particle, and sends it to rank 0. */
    assert_ok(davit_fill(LINE(b + 3, 1), &(int32_t){1}, DAVIT_TYPE_INT32, NULL));
    assert_ok(davit_migration_create(&migration, comm, 1, &other, NULL));
    assert_ok(davit_migration_exchange(migration, LINE(b + 3, 1), LINE(b + 4, 2), LINE(a + 4, 2), 1,
                                       NULL));
    assert_ok(davit_migration_destroy(migration));
    unmap_both();
    assert_starts(b, 10 * other, 10 * other + 1, 0, me == 0 ? 2 : 0);
    assert_int_equal(a[2], 14);
    assert_int_equal(a[5], me == 0 ? 14 : 15);
    assert_ok(davit_comm_destroy(comm));
}

static void the_other_rank_hears_of_a_partly_mapped_array(void **state)
{
    const davit_status expected = world_rank() == 0 ? DAVIT_ERROR_BOUNDS : DAVIT_ERROR_REMOTE;
    const char *words = world_rank() == 0 ? "partly mapped" : NULL;
    davit_request request;
    davit_halo halo;

    (void)state;
    start();
    unmap_both();
    imitation_map(a, me == 0 ? sizeof a / 2 : sizeof a);
    assert_error(davit_allreduce(LINE(a, N), NULL, DAVIT_OP_SUM, comm, NULL), DAVIT_ERROR_BOUNDS,
                 "partly mapped");
    assert_ok(davit_iallreduce(LINE(a, N), NULL, DAVIT_OP_SUM, comm, &request, NULL));
    assert_error(davit_wait(request, NULL), DAVIT_ERROR_BOUNDS, "partly mapped");
    assert_error(me == 0 ? davit_send(LINE(a, N), 1, 0, comm, NULL)
                         : davit_recv(LINE(a, N), 0, 0, comm, NULL, NULL),
                 expected, words);
    assert_ok(davit_halo_create(&halo, comm, 1, (const int[]){1}, NULL));
    assert_error(davit_halo_exchange(halo, LINE(a, N), 1, NULL, NULL), expected, words);
    assert_ok(davit_halo_destroy(halo));
    imitation_unmap(a);
    assert_ok(davit_comm_destroy(comm));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_and_collectives),
        cmocka_unit_test(a_message_keeps_the_copy_that_it_started_with),
        cmocka_unit_test(a_halo_plan_follows_the_mapping),
        cmocka_unit_test(other_plans),
        cmocka_unit_test(the_other_rank_hears_of_a_partly_mapped_array),
    };

    return RUN_UNDER_MPI(tests);
}
