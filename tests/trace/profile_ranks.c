/* DAVIT_PROFILE gives one table for ranks that end in different ways, at different times. */
#include "tests/mpi/support.h"

#include "tests/trace/table.h"

enum { N = 1000 };

static void end_mpi(void)
{
    MPI_Finalize();
}

static void end_davit(void)
{
    assert_ok(davit_finalize());
}

static void exchange_twice(davit_view *u)
{
    MPI_Comm ring;
    davit_comm comm;
    davit_halo halo;

    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){world_size()}, (int[]){1}, 0, &ring);
    assert_ok(davit_comm_create(&comm, ring));
    assert_ok(davit_halo_create(&halo, comm, 1, (int[]){N / 4}, NULL));
    assert_ok(davit_halo_exchange(halo, u, 1, NULL, NULL));
    assert_ok(davit_halo_exchange(halo, u, 1, NULL, NULL));
    assert_ok(davit_halo_destroy(halo));
    assert_ok(davit_comm_destroy(comm));
    MPI_Comm_free(&ring);
}

static void the_ranks_print_one_table(void **state)
{
    const int rank = world_rank(), size = world_size();
    davit_view u = {NULL, DAVIT_TYPE_DOUBLE, 1, sizeof(double), {N}, {sizeof(double)}};
    char head[64];

    (void)state;
    assert_ok(davit_setting_set("PROFILE", "on"));
    assert_ok(davit_mpi_select_device(MPI_COMM_WORLD));
    assert_ok(davit_alloc(&u.data, N * sizeof(double), DAVIT_MEMORY_DEVICE, NULL));
    exchange_twice(&u);
    for (int k = 0; k < size && rank == size - 1; k++)
        assert_ok(davit_memset(u.data, 0, N * sizeof(double), NULL));
    assert_ok(davit_free(u.data, NULL));
    /* The first rank ends Davit while the others still wait for its message. */
    if (rank == 0 && size > 1)
        assert_string_equal(printed_by(end_davit), "");
    MPI_Barrier(MPI_COMM_WORLD);

    const char *text = printed_by(size > 1 ? end_mpi : end_davit);
    const row plan = row_of(text, "halo_exchange plan 1"), fill = row_of(text, "memset");

    snprintf(head, sizeof head, "the mean of %d rank", size);
    if (rank == 0) {
        assert_non_null(strstr(text, head));
        assert_true(plan.calls == 2 && plan.megabytes == 0.008);
        assert_true(plan.least > 0 && plan.least <= plan.ms && plan.ms <= plan.most);
        assert_true(fill.calls == 1 && fill.most > 0 && (size == 1 || fill.least == 0));
    } else {
        assert_string_equal(text, "");
    }
    assert_string_equal(printed_by(size > 1 ? end_davit : end_mpi), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_ranks_print_one_table)};

    MPI_Init(NULL, NULL);
    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
