/* Seeded random calls of every kind against a serial reference. */
#include "tests/collective/trial.h"

static uint64_t seed = 1;

/* Fewer where ranks take turns on a GPU or on the cores. */
static int rounds(void)
{
    const char *asked = getenv("DAVIT_TEST_ROUNDS");

    if (asked)
        return (int)strtol(asked, NULL, 10);
    return world_size() > (on_gpu() ? 1 : 3) ? 1 : 3;
}

/* No stream, the default one, one of this device, and one of the next device. */
static void make_streams(davit_stream streams[4])
{
    int devices = 1;
    int device = 0;

    streams[0] = NULL;
    streams[1] = DAVIT_STREAM_DEFAULT;
    assert_ok(davit_stream_create(&streams[2], NULL));
    assert_ok(davit_device_count(&devices));
    assert_ok(davit_device_get(&device));
    assert_ok(davit_device_set((device + 1) % devices));
    assert_ok(davit_stream_create(&streams[3], NULL));
    assert_ok(davit_device_set(device));
}

ON_EACH_SETUP(every_call_matches_the_reference)
{
    static const int homes[] = {HOMES, HOMES, HOME_DEVICE, HOME_DEVICE, HOME_PAGEABLE};
    davit_stream streams[4];

    make_streams(streams);
    for (int k = 0; k < rounds() * KINDS * SCALES; k++) {
        const int where = homes[draw(&seed, sizeof homes / sizeof *homes)];
        uint64_t own = seed + (uint64_t)world_rank();

        try_once(comm, seed, (kind)(k % KINDS), (scale)(k / KINDS % SCALES), where,
                 streams[draw(&own, 4)]);
    }
    assert_ok(davit_stream_destroy(streams[2]));
    assert_ok(davit_stream_destroy(streams[3]));
}

/* Each rank ends them in an order of its own, with blocking calls in between. */
ON_ONE_SETUP(many_reductions_may_be_in_flight)
{
    enum { FLIGHTS = 9 };
    static trial runs[FLIGHTS];
    davit_request requests[FLIGHTS];

    for (int k = 0; k < FLIGHTS; k++) {
        draw(&seed, 1);
        trial_open(&runs[k], seed, IALLREDUCE, (scale)(k % SCALES), HOMES, NULL);
        assert_ok(trial_start(&requests[k], &runs[k], comm));
        if (k % 4 == 3)
            try_once(comm, seed + 1, ALLREDUCE, MEDIUM, HOMES, NULL);
    }
    for (int k = 0; k < FLIGHTS; k++) {
        const int next = (world_rank() + 4 * k) % FLIGHTS;

        assert_ok(davit_wait(requests[next], NULL));
        trial_check(&runs[next]);
        trial_close(&runs[next]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_call_matches_the_reference),
                                       cmocka_unit_test(many_reductions_may_be_in_flight)};

    return RUN_UNDER_MPI(tests);
}
