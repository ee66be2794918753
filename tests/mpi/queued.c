/* Queued communication: its values, what it leaves the host free to do, and its errors. It is built
 * with and without MPI's threads. */
#include "tests/mpi/queued_errors.h"
#include "tests/mpi/queued_late.h"

/* Values. */

enum { BURST = 50 };

/* Each rank chooses its own delays, and where it splits. */
static void queue_burst(const rig *r, const davit_view *log, const davit_view *sums, int first)
{
    for (int k = 0; k < BURST; k++) {
        const unsigned choice = (unsigned)((first + k) * 64 + world_rank()) * 2654435761U >> 12;
        const davit_view entry = field_at((double *)log->data + (size_t)k * CELLS);
        const davit_view sum = part_of(sums, k, 1, 1);
        davit_view cell = sum;

        if (choice % 37 == 0)
            usleep(choice % 500);
        queue_step(r, first + k, choice & 64);
        assert_ok(davit_copy(&entry, &r->field, r->stream));
        cell.data = (double *)r->field.data + ROWS;
        assert_ok(davit_allreduce(&sum, &cell, DAVIT_OP_SUM, r->ring.comm, r->stream));
    }
}

static void changing_values(const rig *r)
{
    const char *wanted = getenv("DAVIT_TEST_EXCHANGES");
    const int steps = wanted ? (int)strtol(wanted, NULL, 10) : 4 * BURST;
    const davit_view log = line_in(DAVIT_MEMORY_PINNED, DAVIT_TYPE_DOUBLE, (int64_t)BURST * CELLS);
    const davit_view sums = line_in(DAVIT_MEMORY_PINNED, DAVIT_TYPE_DOUBLE, BURST);
    size_t warm[3] = {0};

    for (int first = 0; first < steps; first += BURST) {
        queue_burst(r, &log, &sums, first);
        assert_ok(davit_stream_sync(r->stream));
        for (int k = 0; k < BURST; k++) {
            check_cells((double *)log.data + (size_t)k * CELLS, &r->ring, first + k);
            assert_true(((double *)sums.data)[k] ==
                        1000.0 * (first + k) * world_size() + rank_sum());
        }

        const size_t now[] = {(size_t)davit__heap_live(), pool_info(DAVIT_MEMORY_DEVICE).used_bytes,
                              pool_info(DAVIT_MEMORY_PINNED).used_bytes};
        /* The plan's cache fills first, and the pools' books of free blocks come and go. */
        if (first <= 2 * BURST || first <= steps / 10)
            memcpy(warm, now, sizeof warm);
        else
            assert_true(now[0] <= warm[0] + 500 && now[1] <= warm[1] && now[2] <= warm[2]);
    }
    assert_ok(davit_free(log.data, NULL));
    assert_ok(davit_free(sums.data, NULL));
}

static void values_that_change_arrive_in_step(void **unused)
{
    (void)unused;
    /* Addresses that are held back from reuse would fill the engine's caches only slowly. */
    assert_ok(davit_setting_set("CHECK_QUARANTINE", "0"));
    on_setups(changing_values, NULL, "");
    assert_ok(davit_setting_set("CHECK_QUARANTINE", NULL));
}

static void other_streams(const rig *r)
{
    davit_stream streams[] = {r->stream, NULL, NULL};
    const davit_view fields[] = {field_alloc(0), field_alloc(0), field_alloc(0)};

    assert_ok(davit_stream_create(&streams[1], NULL));
    for (int step = 0; step < 12; step++) {
        const int k = (step + world_rank()) % 3;

        assert_ok(field_stamp(&fields[k], step, streams[k]));
        assert_ok(ring_exchange(&r->ring, &fields[k], step % 4 == 1, streams[k]));
        for (int back = 0; back < 3 && step % 3 == 2; back++)
            field_check(&fields[(k + 3 - back) % 3], &r->ring, step - back, NULL);
    }
    assert_ok(davit_stream_destroy(streams[1]));
    for (int k = 0; k < 3; k++)
        assert_ok(davit_free(fields[k].data, NULL));
}

static void a_plan_may_change_its_stream(void **unused)
{
    (void)unused;
    on_setups(other_streams, NULL, "");
}

static void fill_line(const davit_view *view, int64_t *host, int rank, davit_stream stream)
{
    davit_view source;

    for (int64_t k = 0; k < view->extent[0]; k++)
        host[k] = (k + 1) * (rank + 1);
    assert_ok(davit_view_init(&source, host, DAVIT_TYPE_INT64, 1, view->extent));
    assert_ok(davit_copy(view, &source, stream));
}

static void check_line(const davit_view *view, int64_t *host, double factor, davit_stream stream)
{
    davit_view copy;

    assert_ok(davit_view_init(&copy, host, DAVIT_TYPE_INT64, 1, view->extent));
    assert_ok(davit_copy(&copy, view, stream));
    for (int64_t k = 0; k < view->extent[0]; k++)
        if (host[k] != (k + 1) * (int64_t)factor)
            fail_msg("element %d of %d is %d", (int)k, (int)view->extent[0], (int)host[k]);
}

/* Ranks differ in their kinds of memory and their strides. */
static void collectives(const rig *r)
{
    static const davit_memory kinds[] = {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_PINNED,
                                         DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_HOST};
    static const int64_t counts[] = {1, 0, 300, 70001, 5, 9000, 1};
    int64_t *host = calloc(70001, sizeof *host);

    for (int round = 0; round < (int)(sizeof counts / sizeof *counts); round++) {
        const int own = round + world_rank();
        const int root = round * 5 % world_size();
        const int64_t count = counts[round];
        const davit_view a = line_in(kinds[own % 4], DAVIT_TYPE_INT64, 2 * count);
        const davit_view b = line_in(kinds[own / 2 % 4], DAVIT_TYPE_INT64, 2 * count);
        const davit_view dst = part_of(&a, 0, count, own % 3 == 2 ? 2 : 1);
        const davit_view src = own % 2 ? part_of(&b, 0, count, own % 5 == 1 ? 2 : 1) : dst;

        fill_line(&src, host, world_rank(), r->stream);
        assert_ok(davit_allreduce(&dst, &src, DAVIT_OP_SUM, r->ring.comm, r->stream));
        check_line(&dst, host, rank_sum(), r->stream);
        fill_line(&dst, host, world_rank(), r->stream);
        assert_ok(davit_broadcast(&dst, root, r->ring.comm, r->stream));
        check_line(&dst, host, root + 1, NULL);
        fill_line(&dst, host, -world_rank() - 2, r->stream);
        assert_ok(davit_allreduce(&dst, NULL, DAVIT_OP_MAX_ABS, r->ring.comm, r->stream));
        check_line(&dst, host, world_size(), r->stream);
        assert_ok(davit_free(a.data, NULL));
        assert_ok(davit_free(b.data, NULL));
    }
    free(host);
}

static void reductions_and_broadcasts_of_any_view(void **unused)
{
    (void)unused;
    on_setups(collectives, NULL, "");
}

/* The host. */

/* Rank 0 queues all while the others wait for it in MPI, and then waits there while they run. */
static void ahead(const rig *r)
{
    const davit_view sum = line_in(DAVIT_MEMORY_PINNED, DAVIT_TYPE_DOUBLE, 1);
    davit_view cell = sum;

    cell.data = (double *)r->field.data + ROWS;
    warm_up(r);
    assert_ok(davit_allreduce(&sum, &cell, DAVIT_OP_SUM, r->ring.comm, r->stream));
    if (world_rank() > 0)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 2; step < 8; step++) {
        queue_step(r, step, step % 2);
        assert_ok(davit_allreduce(&sum, &cell, DAVIT_OP_SUM, r->ring.comm, r->stream));
    }
    if (world_rank() == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    else
        assert_ok(davit_stream_sync(r->stream));
    MPI_Barrier(MPI_COMM_WORLD);
    field_check(&r->field, &r->ring, 7, r->stream);
    assert_true(*(double *)sum.data == 7000.0 * world_size() + rank_sum());
    assert_ok(davit_free(sum.data, NULL));
}

static void work_goes_on_while_its_rank_is_in_mpi(void **unused)
{
    (void)unused;
    on_setups(ahead, queues, NOTHING_QUEUES);
}

static void messages(const rig *r)
{
    davit_view wide = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_DOUBLE, 3 << 17);
    int expected = 0;

    assert_ok(davit_view_init(&wide, wide.data, DAVIT_TYPE_DOUBLE, 2, (int64_t[]){1 << 17, 3}));
    assert_ok(ring_exchange(&r->ring, &wide, false, r->stream));
    warm_up(r);
    for (int side = -1; side <= (r->ring.left == r->ring.right ? -1 : 1); side += 2) {
        davit_transport_info info = {.size = sizeof info};

        assert_ok(davit_halo_query(&info, r->ring.halo, &side));
        expected +=
            info.transport == DAVIT_TRANSPORT_STAGED || info.transport == DAVIT_TRANSPORT_AWARE;
    }
    sends = 0;
    for (int step = 0; step < 5; step++)
        queue_step(r, step, step % 2);
    assert_ok(davit_stream_sync(r->stream));
    assert_int_equal(sends, 5 * expected);
    assert_ok(davit_free(wide.data, NULL));
}

static void a_warm_exchange_is_one_message_a_neighbour(void **unused)
{
    (void)unused;
    on_setups(messages, NULL, "");
}

static void obstacle(const rig *r)
{
    davit_transport_info info = {.size = sizeof info};

    assert_ok(davit_halo_query(&info, r->ring.halo, &(int){1}));
    if (on_backend("host"))
        assert_non_null(strstr(info.obstacle, "host back end"));
    else if (info.transport == DAVIT_TRANSPORT_AWARE)
        assert_non_null(strstr(info.obstacle, "GPU-aware"));
    else if (info.transport == DAVIT_TRANSPORT_STAGED && !WITH_THREADS)
        assert_non_null(strstr(info.obstacle, "MPI_THREAD_MULTIPLE"));
    else
        assert_true(info.queued);
    if (!on_backend("host") && strcmp(r->setup.transport, "auto") != 0)
        assert_string_equal(davit_transport_name(info.transport), r->setup.transport);
}

static void the_query_says_what_makes_calls_wait(void **unused)
{
    (void)unused;
    on_setups(obstacle, NULL, "");
}

static bool reports(const rig *r)
{
    return queues(r) && world_size() == 2 && strcmp(r->setup.transport, "ipc") == 0;
}

/* Rank 1 holds back until it sees rank 0's report, through the file that they share. */
static void report(const rig *r)
{
    FILE *log = tmpfile();
    const int saved = dup(STDERR_FILENO);
    int where[] = {getpid(), log ? fileno(log) : -1};
    struct stat file = {0};
    char text[256] = "";

    warm_up(r);
    assert_ok(davit_setting_set("WAIT_REPORT", "1"));
    dup2(where[1], STDERR_FILENO);
    MPI_Bcast(where, 2, MPI_INT, 0, MPI_COMM_WORLD);
    snprintf(text, sizeof text, "/proc/%d/fd/%d", where[0], where[1]);
    while (world_rank() == 1 && stat(text, &file) == 0 && file.st_size == 0)
        usleep(10000);
    const davit_status status = ring_exchange(&r->ring, &r->field, false, r->stream);
    MPI_Barrier(MPI_COMM_WORLD);
    dup2(saved, STDERR_FILENO);
    close(saved);
    assert_ok(status);
    rewind(log);
    if (world_rank() == 0) {
        assert_non_null(fgets(text, sizeof text, log));
        assert_non_null(strstr(text, "a stream of rank 0 (0 in MPI_COMM_WORLD) has waited"));
        assert_non_null(strstr(text, "for rank 1 in a halo exchange"));
    }
    fclose(log);
    assert_ok(davit_setting_set("WAIT_REPORT", NULL));
}

static void the_rank_that_a_stream_waits_for_is_reported(void **unused)
{
    (void)unused;
    on_setups(report, reports, "it takes a second, and runs once: on two ranks over ipc");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reductions_and_broadcasts_of_any_view),
        cmocka_unit_test(ranks_that_disagree_in_a_reduction_all_fail),
        cmocka_unit_test(values_that_change_arrive_in_step),
        cmocka_unit_test(a_plan_may_change_its_stream),
        cmocka_unit_test(work_goes_on_while_its_rank_is_in_mpi),
        cmocka_unit_test(a_warm_exchange_is_one_message_a_neighbour),
        cmocka_unit_test(a_late_stream_has_its_message_asked_for),
        cmocka_unit_test(a_stream_goes_one_exchange_past_a_slow_send),
        cmocka_unit_test(the_query_says_what_makes_calls_wait),
        cmocka_unit_test(the_rank_that_a_stream_waits_for_is_reported),
        cmocka_unit_test(a_bad_exchange_unpacks_nothing_and_is_reported_once),
        cmocka_unit_test(an_error_is_kept_for_the_plans_next_call),
        cmocka_unit_test(a_block_that_was_refused_does_not_count_against_the_next),
        cmocka_unit_test(a_failure_of_mpi_in_the_thread_reaches_the_wait),
        cmocka_unit_test(a_failure_beside_an_early_receive_reaches_the_wait),
        cmocka_unit_test(a_finish_that_cannot_follow_its_start_still_ends),
        cmocka_unit_test(ranks_must_agree_on_queuing),
        cmocka_unit_test(each_injected_failure_ends_in_an_error),
        cmocka_unit_test(a_neighbour_that_ends_leaves_no_kernel_waiting),
        cmocka_unit_test(an_abort_of_ccl_unpacks_no_part_of_a_message),
    };

    start_mpi(WITH_THREADS);
    /* So many ranks are there for a tree of two levels, which only the first two tests climb. */
    return run_under_mpi(tests, world_size() > 8 ? 2 : sizeof tests / sizeof *tests);
}
