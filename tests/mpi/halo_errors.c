/* Bad input and faults in a halo plan: every rank that is concerned hears of it, and none hangs. */
#include "tests/mpi/grid.h"

#include "backend/check/check.h"
#include <glob.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_last(void)
{
    return world_rank() == world_size() - 1;
}

static bool is_beside_last(const ring *r)
{
    return r->left == world_size() - 1 || r->right == world_size() - 1;
}

static const char *last_rank(void)
{
    static char words[32];

    snprintf(words, sizeof words, "rank %d", world_size() - 1);
    return words;
}

static void need_ranks(int count)
{
    if (world_size() < count)
        skip_because("it needs more ranks");
}

static void bad_plan_fails_everywhere(void **unused)
{
    ring r = ring_place();
    const int ends[] = {r.left, r.right};
    const davit_halo_options good = {.size = sizeof good, .neighbours = ends};
    davit_halo_options options = good;

    (void)unused;
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_error(davit_halo_create(&r.halo, r.comm, 1, (const int[]){1}, NULL),
                 DAVIT_ERROR_ARGUMENT, "not Cartesian");
    assert_error(davit_halo_create(&r.halo, r.comm, is_last() ? 4 : 1, (const int[]){1}, &good),
                 DAVIT_ERROR_ARGUMENT, last_rank());
    assert_error(davit_halo_create(&r.halo, r.comm, 1, (const int[]){is_last() ? -1 : 1}, &good),
                 DAVIT_ERROR_ARGUMENT, "negative");
    assert_error(davit_halo_create(is_last() ? NULL : &r.halo, r.comm, 1, (const int[]){1}, &good),
                 DAVIT_ERROR_ARGUMENT, "NULL");
    options.block = (const int64_t[]){is_last() ? 1 : 5};
    if (world_size() > 1) /* a lone rank has all that a deep halo needs */
        assert_error(davit_halo_create(&r.halo, r.comm, 1, (const int[]){2}, &options),
                     DAVIT_ERROR_SHAPE, last_rank());
    options = (davit_halo_options){.size = sizeof options,
                                   .neighbours = (const int[]){r.left, is_last() ? 999 : r.right}};
    assert_error(davit_halo_create(&r.halo, r.comm, 1, (const int[]){1}, &options),
                 DAVIT_ERROR_ARGUMENT, "999");
    options.neighbours = (const int[]){r.left, is_last() ? MPI_PROC_NULL : r.right};
    assert_error(davit_halo_create(&r.halo, r.comm, 1, (const int[]){1}, &options),
                 DAVIT_ERROR_MISMATCH, "not the other way round");
    assert_null(r.halo);
    assert_ok(ring_plan(&r));
    assert_error(davit_comm_destroy(r.comm), DAVIT_ERROR_STATE, "still alive");
    ring_close(&r);
    assert_error(davit_halo_destroy(r.halo), DAVIT_ERROR_HANDLE, "stale");
    assert_error(ring_plan(&r), DAVIT_ERROR_HANDLE, "stale");
    assert_error(davit_comm_create(&r.comm, MPI_COMM_NULL), DAVIT_ERROR_ARGUMENT, "MPI_COMM_NULL");
}

static void ranks_that_disagree_are_named(void **unused)
{
    ring r = ring_place();
    const int ends[] = {r.left, r.right, MPI_PROC_NULL, MPI_PROC_NULL};
    davit_halo_options options = {.size = sizeof options, .neighbours = ends};

    (void)unused;
    need_ranks(2);
    assert_ok(davit_setting_set("TRANSPORT", is_last() ? "staged" : "ipc"));
    assert_error(davit_comm_create(&r.comm, MPI_COMM_WORLD), DAVIT_ERROR_MISMATCH, last_rank());
    assert_ok(davit_setting_set("TRANSPORT", NULL));
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_error(davit_halo_create(&r.halo, r.comm, 1, (const int[]){1 + is_last()}, &options),
                 DAVIT_ERROR_MISMATCH, last_rank());
    options.block = (const int64_t[]){4, 4 + is_last()};
    assert_error(davit_halo_create(&r.halo, r.comm, 2, (const int[]){1, 1}, &options),
                 DAVIT_ERROR_MISMATCH, "side by side");
    assert_ok(davit_comm_destroy(r.comm));
}

/* The last rank passes `bad`; afterwards the plan works, and nothing beyond a field was written. */
static void expect_failure(const ring *r, const davit_view *good, const davit_view *bad, bool split,
                           davit_status own, davit_status beside)
{
    const davit_status status = ring_exchange(r, is_last() ? bad : good, split, NULL);

    if (is_last())
        assert_error(status, own, NULL);
    else if (is_beside_last(r))
        assert_error(status, beside, last_rank());
    else
        assert_ok(status);
    ring_step(r, good, 1, split);
}

static void bad_field_fails_its_neighbours(void **unused)
{
    const davit_view good = field_alloc(0);
    const davit_view large = field_alloc(8 * sizeof(double) * CELLS);
    davit_view narrow = good;
    davit_view beyond = good;
    davit_view tall = large;
    davit_view other = good;

    (void)unused;
    narrow.extent[1] = 2;
    beyond.extent[1]++;
    tall.extent[0] *= 8;
    tall.stride[1] *= 8;
    other.type = DAVIT_TYPE_INT64;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        const ring r = ring_open(*transport);
        for (int split = 0; split < 2; split++) {
            expect_failure(&r, &good, NULL, split, DAVIT_ERROR_ARGUMENT, DAVIT_ERROR_REMOTE);
            expect_failure(&r, &good, &narrow, split, DAVIT_ERROR_SHAPE, DAVIT_ERROR_REMOTE);
            expect_failure(&r, &good, &beyond, split, DAVIT_ERROR_BOUNDS, DAVIT_ERROR_REMOTE);
            if (world_size() == 1)
                continue;
            expect_failure(&r, &good, &tall, split, DAVIT_ERROR_MISMATCH, DAVIT_ERROR_MISMATCH);
            expect_failure(&r, &good, &other, split, DAVIT_ERROR_MISMATCH, DAVIT_ERROR_MISMATCH);
        }
        ring_close(&r);
    }
    assert_ok(davit_free(good.data, NULL));
    assert_ok(davit_free(large.data, NULL));
}

/* Faces of equal sizes that are not the same cells. */
static void other_cells_of_the_same_count_are_refused(void **unused)
{
    const int one[] = {1};
    const int none[] = {0};
    const davit_halo_exchange_options staggered = {.size = sizeof staggered,
                                                   .shared = is_last() ? one : NULL};
    const davit_halo_exchange_options one_end = {.size = sizeof one_end,
                                                 .depth = is_last() ? one : none,
                                                 .upper_depth = is_last() ? none : one};
    const davit_halo_exchange_options unshared = {.size = sizeof unshared,
                                                  .shared = is_last() ? none : NULL};

    (void)unused;
    need_ranks(2);
    const ring r = ring_open("auto");
    const davit_view field = field_alloc(0);
    const davit_status expected =
        is_last() || is_beside_last(&r) ? DAVIT_ERROR_MISMATCH : DAVIT_SUCCESS;
    assert_ok(field_stamp(&field, 0, NULL));
    assert_error(davit_halo_exchange(r.halo, &field, 1, &staggered, NULL), expected, NULL);
    assert_error(davit_halo_exchange(r.halo, &field, 1, &one_end, NULL), expected, NULL);
    assert_ok(davit_halo_exchange(r.halo, &field, 1, &unshared, NULL));
    field_check(&field, &r, 0, NULL);
    ring_close(&r);
    assert_ok(davit_free(field.data, NULL));
}

/* Data goes only from rank 0 to rank 1, so nothing that rank 0 receives is amiss. */
static void sender_hears_that_its_data_does_not_fit(void **unused)
{
    const davit_halo_exchange_options upwards = {.size = sizeof upwards,
                                                 .upper_depth = (const int[]){0}};
    ring r = {.left = world_rank() == 1 ? 0 : MPI_PROC_NULL,
              .right = world_rank() == 0 ? 1 : MPI_PROC_NULL};

    (void)unused;
    need_ranks(2);
    const davit_view field = field_alloc(0);
    davit_view other = field;
    other.type = world_rank() == 1 ? DAVIT_TYPE_INT64 : other.type;
    assert_ok(field_stamp(&field, 0, NULL));
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_ok(ring_plan(&r));
    assert_ok(davit_halo_exchange(r.halo, &field, 1, &upwards, NULL));
    assert_error(davit_halo_exchange(r.halo, &other, 1, &upwards, NULL),
                 world_rank() < 2 ? DAVIT_ERROR_MISMATCH : DAVIT_SUCCESS, NULL);
    ring_close(&r);
    assert_ok(davit_free(field.data, NULL));
}

/* Rank 0 has a wall above it and rank 1 one below, so their faces would be equal but shifted. */
static void wall_that_ends_has_no_ghosts_along_it(void **unused)
{
    const int none = MPI_PROC_NULL;
    const int faces[][4] = {{none, 1, 2, none},
                            {0, none, none, 3},
                            {none, none, none, 0},
                            {none, none, 1, none},
                            {none, none, none, none}};
    const davit_halo_options options = {.size = sizeof options,
                                        .neighbours = faces[world_rank() < 4 ? world_rank() : 4],
                                        .faces_only = true,
                                        .along_walls = true};
    ring r;

    (void)unused;
    need_ranks(4);
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_error(davit_halo_create(&r.halo, r.comm, 2, (const int[]){1, 1}, &options),
                 DAVIT_ERROR_MISMATCH, "along_walls");
    assert_ok(davit_comm_destroy(r.comm));
}

static void field_that_overlaps_itself_is_refused(void **unused)
{
    const ring r = ring_open("auto");
    davit_view field = field_alloc(0);

    (void)unused;
    field.stride[1] = field.stride[0];
    assert_error(ring_exchange(&r, &field, false, NULL), DAVIT_ERROR_ARGUMENT, "overlap");
    ring_close(&r);
    assert_ok(davit_free(field.data, NULL));
}

static void freed_field_is_noticed_by_a_warm_plan(void **unused)
{
    const ring r = ring_open("auto");
    const davit_view field = field_alloc(0);

    (void)unused;
    ring_step(&r, &field, 0, false);
    assert_ok(davit_free(field.data, NULL));
    assert_error(ring_exchange(&r, &field, false, NULL), DAVIT_ERROR_POINTER, "freed");
    ring_close(&r);
}

static void halves_out_of_order(void **unused)
{
    const ring r = ring_open("auto");
    const davit_view field = field_alloc(0);

    (void)unused;
    assert_error(davit_halo_finish(r.halo, NULL), DAVIT_ERROR_STATE, "started");
    assert_ok(field_stamp(&field, 5, NULL));
    assert_ok(davit_halo_start(r.halo, &field, 1, NULL, NULL));
    assert_error(davit_halo_start(r.halo, &field, 1, NULL, NULL), DAVIT_ERROR_STATE, "finished");
    assert_error(ring_exchange(&r, NULL, false, NULL), DAVIT_ERROR_STATE, "finished");
    assert_ok(davit_halo_finish(r.halo, NULL));
    field_check(&field, &r, 5, NULL);
    assert_ok(davit_halo_start(r.halo, &field, 1, NULL, NULL));
    ring_close(&r);
    assert_ok(davit_free(field.data, NULL));
}

static void neighbour_that_destroys_is_an_error(void **unused)
{
    (void)unused;
    need_ranks(2);
    const davit_view field = field_alloc(0);
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        for (int variant = 0; variant < 4; variant++) {
            const bool split = variant % 2;
            const ring r = ring_open(*transport);
            if (variant >= 2)
                ring_step(&r, &field, 0, split);
            for (int again = 0; again < 2 && world_rank() == 0; again++)
                assert_error(ring_exchange(&r, &field, split, NULL), DAVIT_ERROR_MISMATCH,
                             "destroyed");
            ring_close(&r);
        }
    }
    assert_ok(davit_free(field.data, NULL));
}

static void arm(int64_t nth, bool lasting, const char *entries)
{
    char text[32];

    snprintf(text, sizeof text, "%d", (int)nth);
    assert_ok(davit_setting_set("CHECK_FAIL_ENTRIES", entries));
    assert_ok(davit_setting_set("CHECK_FAIL_LASTING", lasting ? "on" : "off"));
    davit__check_faults();
    assert_ok(davit_setting_set("CHECK_FAIL_CALL", text));
}

static void need_check(void)
{
    if (!on_backend("check"))
        skip_because("only the check back end fails on demand");
}

static void failed_mapping_falls_back_on_both_ends(void **unused)
{
    static const char *const entries[] = {"ipc_open", "ipc_export"};

    (void)unused;
    need_check();
    need_ranks(2);
    const davit_view field = field_alloc(0);
    for (int variant = 0; variant < 4; variant++) {
        const ring r = ring_open("ipc");
        davit_transport_info way = {.size = sizeof way};
        arm(is_last(), true, entries[variant / 2]);
        for (int step = 0; step < 5; step++)
            ring_step(&r, &field, step, variant % 2);
        arm(0, false, NULL);
        assert_ok(davit_halo_query(&way, r.halo, (const int[]){1}));
        const bool hit = is_last() || r.right == world_size() - 1;
        assert_int_equal(way.transport, hit ? DAVIT_TRANSPORT_STAGED : DAVIT_TRANSPORT_IPC);
        assert_non_null(strstr(way.reason, hit ? "IPC failed" : "share a node"));
        ring_close(&r);
    }
    assert_ok(davit_free(field.data, NULL));
}

/* The inboxes in shared memory that this process maps, and those of which it holds a descriptor. */
static void count_inboxes(int *mapped, int *held)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    glob_t files;

    assert_non_null(maps);
    for (*mapped = 0; fgets(line, sizeof line, maps);)
        *mapped += strstr(line, "davit-inbox") != NULL;
    fclose(maps);
    assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &files), 0);
    *held = 0;
    for (size_t k = 0; k < files.gl_pathc; k++) {
        char target[64] = "";

        *held += readlink(files.gl_pathv[k], target, sizeof target - 1) > 0 &&
                 strstr(target, "davit-inbox");
    }
    globfree(&files);
}

/* Under `ulimit -f`, a file that is too long raises a signal. */
static void host_inboxes_fall_back_and_leave_nothing(void **unused)
{
    struct rlimit usual;
    int mapped = 0;
    int held = 0;

    (void)unused;
    if (!on_backend("host"))
        skip_because("only the host back end has inboxes in shared memory");
    need_ranks(2);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    const davit_view field = field_alloc(0);
    for (int variant = 0; variant < 4; variant++) {
        const bool limited = variant / 2;
        const struct rlimit tight = {limited && is_last() ? 1024 : usual.rlim_cur, usual.rlim_max};
        const ring r = ring_open("auto");
        const bool hit = limited && (is_last() || r.right == world_size() - 1);
        davit_transport_info way = {.size = sizeof way};

        assert_int_equal(setrlimit(RLIMIT_FSIZE, &tight), 0);
        for (int step = 0; step < 5; step++)
            ring_step(&r, &field, step, variant % 2);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
        assert_ok(davit_halo_query(&way, r.halo, (const int[]){1}));
        assert_int_equal(way.transport, hit ? DAVIT_TRANSPORT_STAGED : DAVIT_TRANSPORT_IPC);
        assert_non_null(strstr(way.reason, hit ? "cannot reserve an inbox" : "share a node"));
        count_inboxes(&mapped, &held);
        assert_true(held == 0 && (hit || mapped >= 2));
        ring_close(&r);
        count_inboxes(&mapped, &held);
        assert_true(held == 0 && mapped == 0);
    }
    assert_ok(davit_free(field.data, NULL));
}

/* A start that may not wait learns only in a later exchange that its peer has connected. */
static void plans_that_were_used_once_hold_few_descriptors(void **unused)
{
    enum { PLANS = 40, FILES = 128 };
    struct rlimit usual;
    ring plans[PLANS];
    int mapped = 0;
    int held = 0;

    (void)unused;
    if (!on_backend("host"))
        skip_because("only the host back end has inboxes in shared memory");
    need_ranks(2);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    const davit_view field = field_alloc(0);
    const ring r = ring_open("auto");
    for (int k = 0; k < PLANS; k++) {
        plans[k] = r;
        assert_ok(ring_plan(&plans[k]));
        ring_step(&plans[k], &field, k, true);
    }
    count_inboxes(&mapped, &held);
    assert_true(mapped >= 2 * PLANS && held <= 4);
    for (int k = 0; k < PLANS; k++) {
        assert_ok(davit_halo_destroy(plans[k].halo));
        assert_ok(ring_plan(&plans[k]));
    }

    /* No peer connects before its finish. */
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FILES, usual.rlim_max}), 0);
    assert_ok(field_stamp(&field, 0, NULL));
    for (int k = 0; k < PLANS; k++)
        assert_ok(davit_halo_start(plans[k].halo, &field, 1, NULL, NULL));
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    count_inboxes(&mapped, &held);
    assert_in_range(held, 0, FILES / 4);
    for (int k = 0; k < PLANS; k++) {
        assert_ok(davit_halo_finish(plans[k].halo, NULL));
        field_check(&field, &r, 0, NULL);
    }
    for (int k = 0; k < PLANS; k++)
        assert_ok(davit_halo_destroy(plans[k].halo));
    ring_close(&r);
    assert_ok(davit_free(field.data, NULL));
}

/* Whatever fails, a rank that is told of success has the right ghosts. */
static void faulty_workload(bool *arrived, const davit_view *fields, int count)
{
    ring r = ring_place();

    if (davit_comm_create(&r.comm, MPI_COMM_WORLD) != DAVIT_SUCCESS)
        return;
    if (ring_plan(&r) == DAVIT_SUCCESS) {
        for (int step = 0; step < count; step++)
            arrived[step] = ring_exchange(&r, &fields[step], step % 4 > 1, NULL) == DAVIT_SUCCESS;
        assert_ok(davit_halo_destroy(r.halo));
    }
    assert_ok(davit_comm_destroy(r.comm));
}

static size_t live_allocations(void)
{
    return pool_info(DAVIT_MEMORY_DEVICE).allocations + pool_info(DAVIT_MEMORY_PINNED).allocations +
           pool_info(DAVIT_MEMORY_HOST).allocations;
}

static bool sweep_once(int64_t nth, bool heap, bool lasting)
{
    enum { STEPS = 5 };
    const ring r = ring_place();
    davit_view fields[STEPS];
    bool arrived[STEPS] = {false};

    for (int step = 0; step < STEPS; step++) {
        fields[step] = field_alloc(0);
        assert_ok(field_stamp(&fields[step], step, NULL));
    }
    const size_t live = live_allocations();
    if (is_last() && heap)
        davit__heap_fail(nth, lasting);
    else if (is_last())
        arm(nth, lasting, NULL);
    faulty_workload(arrived, fields, STEPS);
    int fired = heap ? davit__heap_fail(0, false) >= nth : davit__check_faults() > 0;
    arm(0, false, NULL);
    assert_int_equal(live_allocations(), live);
    for (int step = 0; step < STEPS; step++) {
        assert_true(arrived[step] || fired || !is_last());
        if (arrived[step])
            field_check(&fields[step], &r, step, NULL);
        assert_ok(davit_free(fields[step].data, NULL));
    }
    MPI_Bcast(&fired, 1, MPI_INT, world_size() - 1, MPI_COMM_WORLD);
    return fired;
}

static void each_call_and_allocation_fails_in_turn(void **unused)
{
    (void)unused;
    need_check();
    if (world_size() > 3)
        skip_because("more ranks add time and no new path");
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        assert_ok(davit_setting_set("TRANSPORT", *transport));
        for (int variant = 0; variant < 4; variant++) {
            int64_t nth = 1;
            while (sweep_once(nth, variant / 2, variant % 2))
                nth++;
            assert_true(nth > 5);
        }
    }
    assert_ok(davit_setting_set("TRANSPORT", NULL));
}

static void long_wait_is_reported(void **unused)
{
    char text[256] = "";

    (void)unused;
    if (world_size() != 2 || !on_backend("host"))
        skip_because("it takes seconds, and runs once: on two ranks of the host back end");
    const ring r = ring_open("auto");
    const davit_view field = field_alloc(0);
    FILE *log = tmpfile();
    const int kept = dup(STDERR_FILENO);
    assert_non_null(log);
    assert_ok(davit_setting_set("WAIT_REPORT", "1"));
    dup2(fileno(log), STDERR_FILENO);

    /* Rank 1 holds back until it sees rank 0's report, through the file that they share. */
    int where[] = {getpid(), fileno(log)};
    MPI_Bcast(where, 2, MPI_INT, 0, MPI_COMM_WORLD);
    snprintf(text, sizeof text, "/proc/%d/fd/%d", where[0], where[1]);
    struct stat file = {0};
    while (is_last() && stat(text, &file) == 0 && file.st_size == 0)
        usleep(10000);
    const davit_status status = ring_exchange(&r, &field, false, NULL);
    dup2(kept, STDERR_FILENO);
    close(kept);
    assert_ok(status);
    rewind(log);
    if (!is_last()) {
        assert_non_null(fgets(text, sizeof text, log));
        assert_non_null(strstr(text, "rank 0 (0 in MPI_COMM_WORLD) has waited"));
        assert_non_null(strstr(text, "for rank 1 in a halo exchange"));
    }
    fclose(log);
    assert_ok(davit_setting_set("WAIT_REPORT", NULL));
    assert_ok(davit_free(field.data, NULL));
    ring_close(&r);
}

static void finalize_releases_a_forgotten_plan(void **unused)
{
    const ring r = ring_open("auto");
    const davit_view field = field_alloc(0);

    (void)unused;
    for (int step = 0; step < 4; step++)
        ring_step(&r, &field, step, step > 1);
    assert_ok(davit_setting_set("LEAKS", "off"));
    assert_ok(davit_finalize());
    assert_int_equal(davit__heap_live(), 0);
    assert_error(davit_halo_destroy(r.halo), DAVIT_ERROR_HANDLE, "stale");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_plan_fails_everywhere),
        cmocka_unit_test(ranks_that_disagree_are_named),
        cmocka_unit_test(bad_field_fails_its_neighbours),
        cmocka_unit_test(other_cells_of_the_same_count_are_refused),
        cmocka_unit_test(sender_hears_that_its_data_does_not_fit),
        cmocka_unit_test(wall_that_ends_has_no_ghosts_along_it),
        cmocka_unit_test(field_that_overlaps_itself_is_refused),
        cmocka_unit_test(freed_field_is_noticed_by_a_warm_plan),
        cmocka_unit_test(halves_out_of_order),
        cmocka_unit_test(neighbour_that_destroys_is_an_error),
        cmocka_unit_test(failed_mapping_falls_back_on_both_ends),
        cmocka_unit_test(host_inboxes_fall_back_and_leave_nothing),
        cmocka_unit_test(plans_that_were_used_once_hold_few_descriptors),
        cmocka_unit_test(each_call_and_allocation_fails_in_turn),
        cmocka_unit_test(long_wait_is_reported),
        cmocka_unit_test(finalize_releases_a_forgotten_plan),
    };

    return RUN_UNDER_MPI(tests);
}
