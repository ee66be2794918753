/* Memory: it stays flat, it is given back, and its size is not bound by MPI's counts. */
#include "tests/collective/trial.h"

static size_t used_in(davit_memory memory)
{
    davit_pool_info info = {.size = sizeof info};

    assert_ok(davit_pool_query(&info, memory));
    return info.used_bytes;
}

static size_t used_in_pools(void)
{
    return used_in(DAVIT_MEMORY_DEVICE) + used_in(DAVIT_MEMORY_PINNED) + used_in(DAVIT_MEMORY_HOST);
}

static void repeat(const trial *runs, int count, int rounds, davit_comm comm)
{
    for (int k = 0; k < rounds * count; k++)
        assert_ok(trial_call(&runs[k % count], comm));
}

ON_EACH_SETUP(repeated_calls_leave_memory_flat)
{
    enum { RUNS = 2 * KINDS };
    static trial runs[RUNS];

    /* Addresses that are held back from reuse would fill the engine's caches only slowly. */
    assert_ok(davit_setting_set("CHECK_QUARANTINE", "0"));
    for (int k = 0; k < RUNS; k++)
        trial_open(&runs[k], (uint64_t)k, (kind)(k / 2), k % 2 ? LARGE : TINY, HOME_DEVICE, NULL);
    repeat(runs, RUNS, 8, comm);

    const int rounds = on_gpu() ? 4 : 12;
    bool flat = false;
    /* A cache or a pool may still fill in one spell, but a leak would add in every round. */
    for (int spell = 0; spell < 3; spell++) {
        const int64_t objects = davit__heap_live();
        const size_t bytes = used_in_pools();

        repeat(runs, RUNS, rounds, comm);
        flat |= davit__heap_live() - objects < rounds / 2 && used_in_pools() == bytes;
    }
    assert_true(flat);
    for (int k = 0; k < RUNS; k++)
        trial_close(&runs[k]);
    assert_ok(davit_setting_set("CHECK_QUARANTINE", NULL));
}

static void the_communicators_gave_everything_back(void **state)
{
    (void)state;
    assert_int_equal(used_in_pools(), 0);
}

ON_ONE_SETUP(staging_works_without_pinned_memory)
{
    assert_ok(davit_setting_set("STAGING_LIMIT", "0"));
    for (int call = 0; call < KINDS; call++)
        try_once(comm, 50 + (uint64_t)call, (kind)call, MEDIUM, HOME_DEVICE, NULL);
    assert_ok(davit_setting_set("STAGING_LIMIT", NULL));
}

/* MPI gets such data in portions, and the last of them is short. */
ON_ONE_SETUP(long_data_arrives_whole)
{
    const int64_t count = (8 << 20) + 3;
    const davit_view data = doubles_in(DAVIT_MEMORY_HOST, count, world_rank() + 1);
    const double ranks = world_size();
    davit_request request = NULL;

    assert_ok(davit_broadcast(&data, 0, comm, NULL));
    assert_ok(davit_allreduce(&data, NULL, DAVIT_OP_SUM, comm, NULL));
    assert_ok(davit_iallreduce(&data, NULL, DAVIT_OP_SUM, comm, &request, NULL));
    assert_ok(davit_wait(request, NULL));
    assert_all_equal(&data, ranks * ranks);
    assert_ok(davit_free(data.data, NULL));
}

/* The source repeats one row, so only the root's dst and the buffers take memory. */
static void gather_over_2_gib(davit_comm comm)
{
    enum { ROW = 4099, ROWS = 1 << 19 };
    static unsigned char row[ROW];
    const int64_t count = (int64_t)ROW * ROWS;
    const int64_t counts[] = {0, count};
    const bool root = world_rank() == 0;
    const davit_view src = {row, DAVIT_TYPE_UINT8, 2, 1, {ROW, root ? 0 : ROWS}, {1, 0}};
    unsigned char *all = malloc(root ? (size_t)count : 1);

    assert_non_null(all);
    for (int k = 0; k < ROW; k++)
        row[k] = (unsigned char)hash((uint64_t)k);
    const davit_view dst = line_of(all, DAVIT_TYPE_UINT8, root ? count : 0);
    assert_ok(davit_gatherv_to(&dst, counts, NULL, &src, 0, comm, NULL));
    for (int64_t at = 0; at < dst.extent[0]; at += ROW)
        assert_true(memcmp(all + at, row, ROW) == 0);
    free(all);
}

static void counts_have_64_bits(void **state)
{
    (void)state;
    if (!getenv("DAVIT_TEST_HUGE") || world_size() != 2)
        skip_because("it takes 10 GiB, and runs on 2 ranks if DAVIT_TEST_HUGE is set");
    on_default_setup(gather_over_2_gib);
}

/* The teardown of the program finds any memory that this leaves. */
static void finalize_releases_engines_and_requests(void **state)
{
    double value = 1;
    const davit_view view = scalar_of(&value, DAVIT_TYPE_DOUBLE);
    davit_request requests[2];
    davit_comm comm = NULL;

    (void)state;
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    try_once(comm, 7, ALLREDUCE, LARGE, HOME_DEVICE, NULL);
    for (int k = 0; k < 2; k++)
        assert_ok(davit_iallreduce(&view, NULL, DAVIT_OP_SUM, comm, &requests[k], NULL));
    assert_ok(davit_wait(requests[1], NULL));
    assert_true(value == world_size());
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(repeated_calls_leave_memory_flat),
                                       cmocka_unit_test(the_communicators_gave_everything_back),
                                       cmocka_unit_test(staging_works_without_pinned_memory),
                                       cmocka_unit_test(long_data_arrives_whole),
                                       cmocka_unit_test(counts_have_64_bits),
                                       cmocka_unit_test(finalize_releases_engines_and_requests)};

    return RUN_UNDER_MPI(tests);
}
