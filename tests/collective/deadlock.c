/* Ranks that wait for each other, or for one that has ended, all get an error that names the cause.
 * A rank that is only slow gets none. The last rank is the one that strays. */
#include "tests/collective/setups.h"
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

enum { LONG_ENOUGH = 700000 }; /* microseconds in which a deadlock would have been found */
enum { CELLS = 6 };

typedef struct job {
    davit_comm comm;
    davit_halo halos[2]; /* on a ring */
    davit_view field, scalar;
    davit_stream stream; /* NULL unless the communicator is queued */
} job;

static bool strays(void)
{
    return world_rank() + 1 == world_size();
}

static davit_status exchange(const job *j, int plan)
{
    return davit_halo_exchange(j->halos[plan], &j->field, 1, NULL, j->stream);
}

static davit_status sum(const job *j, davit_stream stream)
{
    return davit_allreduce(&j->scalar, NULL, DAVIT_OP_SUM, j->comm, stream);
}

/* All has been used once, and is warm. */
static job open_job(bool queued, const char *transport)
{
    const davit_comm_options options = {.size = sizeof options, .queued = queued};
    const int size = world_size();
    const int ends[] = {(world_rank() + size - 1) % size, (world_rank() + 1) % size};
    const davit_halo_options ring = {.size = sizeof ring, .neighbours = ends};
    job j = {.field = doubles_in(DAVIT_MEMORY_DEVICE, CELLS, 1),
             .scalar = doubles_in(DAVIT_MEMORY_DEVICE, 1, 0)};

    assert_ok(davit_setting_set("TRANSPORT", transport));
    assert_ok(davit_comm_create_with(&j.comm, MPI_COMM_WORLD, &options));
    assert_ok(davit_setting_set("TRANSPORT", NULL));
    if (queued)
        assert_ok(davit_stream_create(&j.stream, NULL));
    for (int k = 0; k < 2; k++) {
        assert_ok(davit_halo_create(&j.halos[k], j.comm, 1, (const int[]){1}, &ring));
        assert_ok(exchange(&j, k));
    }
    assert_ok(sum(&j, j.stream));
    assert_ok(davit_device_sync());
    return j;
}

/* Work that is still queued may have errors of its own. */
static void close_job(const job *j)
{
    davit_halo_destroy(j->halos[0]);
    davit_halo_destroy(j->halos[1]);
    davit_comm_destroy(j->comm);
    assert_error(sum(j, NULL), DAVIT_ERROR_HANDLE, "communicator");
    if (j->stream)
        assert_ok(davit_stream_destroy(j->stream));
    assert_ok(davit_free(j->field.data, NULL));
    assert_ok(davit_free(j->scalar.data, NULL));
    MPI_Barrier(MPI_COMM_WORLD);
}

static void assert_names(davit_status status, const char *first, const char *second)
{
    if (status != DAVIT_ERROR_MISMATCH || !strstr(davit_last_error(), first) ||
        !strstr(davit_last_error(), second))
        fail_msg("rank %d: %s is not about \"%s\" and \"%s\": %s", world_rank(),
                 davit_status_name(status), first, second, davit_last_error());
}

static void need_queues(void)
{
    if (on_backend("host"))
        skip_because("the host back end queues nothing");
}

static void a_rank_skips_a_sum_for_an_exchange(void **state)
{
    const job j = open_job(false, NULL);

    (void)state;
    assert_names(strays() ? exchange(&j, 0) : sum(&j, NULL), "in davit_allreduce",
                 "in a halo exchange");
    assert_error(sum(&j, NULL), DAVIT_ERROR_STATE, "ranks wait for each other");
    assert_error(exchange(&j, 1), DAVIT_ERROR_STATE, "ranks wait for each other");
    close_job(&j);
}

/* The ranks in between have begun the reduction, and wait for something else. */
static void a_rank_skips_a_non_blocking_sum(void **state)
{
    const job j = open_job(false, NULL);
    davit_request request = NULL;

    (void)state;
    if (!strays())
        assert_ok(davit_iallreduce(&j.scalar, NULL, DAVIT_OP_SUM, j.comm, &request, NULL));
    if (world_rank() > 0) {
        davit_status status = exchange(&j, 0);

        while (status == DAVIT_SUCCESS)
            status = exchange(&j, 0);
        assert_non_null(strstr(davit_last_error(), "ranks wait for each other"));
    }
    if (request)
        assert_names(davit_wait(request, NULL), "wait for each other", "in a halo exchange");
    close_job(&j);
}

static void a_cycle_runs_through_two_communicators(void **state)
{
    const job jobs[] = {open_job(false, NULL), open_job(false, NULL)};

    (void)state;
    assert_names(sum(&jobs[strays()], NULL), "wait for each other", "in davit_allreduce");
    close_job(&jobs[0]);
    close_job(&jobs[1]);
}

/* These meet in their agreement, and leave a communicator that works. */
static void a_rank_skips_a_sum_for_another_collective_call(void **state)
{
    const job j = open_job(false, NULL);
    davit_request request = NULL;
    davit_comm bare = NULL;

    (void)state;
    assert_names(strays() ? davit_broadcast(&j.scalar, 0, j.comm, NULL) : sum(&j, NULL),
                 "is in davit_allreduce", "in davit_broadcast");
    if (strays())
        assert_ok(davit_iallreduce(&j.scalar, NULL, DAVIT_OP_SUM, j.comm, &request, NULL));
    assert_names(request ? davit_wait(request, NULL) : sum(&j, NULL), "is in davit_allreduce",
                 "in davit_iallreduce");
    assert_ok(sum(&j, NULL));
    close_job(&j);

    const davit_comm_options options = {.size = sizeof options, .queued = true};
    const job k = {.scalar = doubles_in(DAVIT_MEMORY_DEVICE, 1, 1)};
    assert_ok(davit_comm_create_with(&bare, MPI_COMM_WORLD, &options));
    assert_names(strays() ? davit_comm_destroy(bare)
                          : davit_allreduce(&k.scalar, NULL, DAVIT_OP_SUM, bare, NULL),
                 "is in davit_allreduce", "in davit_comm_destroy");
    if (!on_backend("host"))
        assert_names(davit_allreduce(&k.scalar, NULL, DAVIT_OP_SUM, bare,
                                     strays() ? DAVIT_STREAM_DEFAULT : NULL),
                     "is in davit_allreduce", "with a stream");
    assert_ok(davit_allreduce(&k.scalar, NULL, DAVIT_OP_SUM, bare, NULL));
    assert_all_equal(&k.scalar, world_size());
    assert_ok(davit_free(k.scalar.data, NULL));
    assert_ok(davit_comm_destroy(bare));
}

static davit_status wait_for_stream(const job *j)
{
    return davit_stream_sync(j->stream);
}

static davit_status wait_for_device(const job *j)
{
    (void)j;
    return davit_device_sync();
}

/* By an event, on a second stream. */
static davit_status wait_at_a_remove(const job *j)
{
    davit_stream other = NULL;
    davit_event event = NULL;

    assert_ok(davit_stream_create(&other, NULL));
    assert_ok(davit_event_create(&event, NULL));
    assert_ok(davit_event_record(event, j->stream));
    assert_ok(davit_stream_wait(other, event));
    assert_ok(davit_event_record(event, other));

    const davit_status status = davit_event_sync(event);
    assert_ok(davit_event_destroy(event));
    assert_ok(davit_stream_destroy(other));
    return status;
}

static void one_rank_alone_gives_a_stream(void **state)
{
    static const char *const transports[] = {"ipc", "staged", "ipc", "ccl"};
    davit_status (*const waits[])(const job *) = {wait_for_stream, wait_for_device,
                                                  wait_at_a_remove, wait_for_stream};
    const bool ccl = on_gpu() && getenv("DAVIT_TEST_CCL"); /* its imitation blocks the host */

    (void)state;
    need_queues();
    for (int k = 0; k < (ccl ? 4 : 3); k++) {
        const job j = open_job(true, transports[k]);
        davit_status status = sum(&j, strays() ? j.stream : NULL);

        if (strays() && status == DAVIT_SUCCESS)
            status = waits[k](&j);
        assert_names(status, "in davit_allreduce", "in a collective call");
        close_job(&j);
    }
}

/* It never waits for its stream, so its next sum would meet the others' first. */
static void a_queued_sum_is_not_taken_for_a_later_one(void **state)
{
    double value = 1;
    const davit_view view = scalar_of(&value, DAVIT_TYPE_DOUBLE);

    (void)state;
    need_queues();

    const job j = open_job(true, NULL);
    if (strays())
        assert_ok(sum(&j, j.stream));
    assert_names(davit_allreduce(&view, NULL, DAVIT_OP_SUM, j.comm, NULL), "given a stream",
                 "has 2");
    assert_true(value == 1);
    if (!strays())
        assert_ok(sum(&j, j.stream));
    assert_ok(davit_stream_sync(j.stream));
    close_job(&j);
}

/* A value that names a plan's exchange and its sender. */
static double stamp(int plan, int round, int rank)
{
    return 1000 * round + 100 * plan + (rank + world_size()) % world_size();
}

/* Row k of the log gets the field after this rank's exchange k. */
static davit_status exchange_in_turn(const job *j, const davit_view *log)
{
    for (int k = 0; k < 2 * world_size(); k++) {
        const int plan = (k + strays()) % 2;
        const double own = stamp(plan, k / 2, world_rank());
        const davit_view row = line_of((double *)log->data + CELLS * k, DAVIT_TYPE_DOUBLE, CELLS);

        DVT_TRY(davit_fill(&j->field, &own, DAVIT_TYPE_DOUBLE, j->stream));
        DVT_TRY(exchange(j, plan));
        DVT_TRY(davit_copy(&row, &j->field, j->stream));
    }
    return davit_stream_sync(j->stream);
}

/* Every host has done its part, and only the streams are stuck. Those that fail go on sending, so a
 * rank that is late to hear of the deadlock may have got all of its data by then. */
static void streams_take_two_plans_in_different_orders(void **state)
{
    (void)state;
    need_queues();
    for (int staged = 0; staged < 2; staged++) {
        const job j = open_job(true, staged ? "staged" : "ipc");
        const davit_view log = doubles_in(DAVIT_MEMORY_PINNED, 2 * world_size() * CELLS, -1);
        const davit_status status = exchange_in_turn(&j, &log);
        int failed = status != DAVIT_SUCCESS;

        if (failed)
            assert_names(status, "wait for each other", "in a halo exchange");
        for (int k = 0; k < 2 * world_size() && !failed; k++) {
            const double *row = (double *)log.data + CELLS * k;

            assert_true(row[0] == stamp((k + strays()) % 2, k / 2, world_rank() - 1));
            assert_true(row[CELLS - 1] == stamp((k + strays()) % 2, k / 2, world_rank() + 1));
        }
        close_job(&j);
        assert_ok(davit_free(log.data, NULL));
        MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        assert_true(failed > 0);
    }
}

/* A rank that hears of a deadlock lets its neighbours' streams run ahead, so they may overwrite an
 * inbox while its own stream unpacks that. The second plan has nothing that was not waited for. */
static void an_exchange_that_is_queued_in_a_deadlock_fails(void **state)
{
    (void)state;
    need_queues();

    const job j = open_job(true, "ipc");
    assert_ok(exchange(&j, 0));
    assert_names(davit_recv(&j.scalar, (world_rank() + 1) % world_size(), 0, j.comm, NULL, NULL),
                 "wait for each other", "in a receive");
    assert_names(davit_stream_sync(j.stream), "wait for each other", "in a receive");
    assert_ok(davit_halo_destroy(j.halos[1]));
    close_job(&j);
}

static void a_slow_rank_is_not_blamed(void **state)
{
    const job j = open_job(true, NULL);

    (void)state;
    if (strays())
        usleep(LONG_ENOUGH);
    for (int k = 0; k < 3; k++)
        assert_ok(exchange(&j, k % 2));
    assert_ok(davit_stream_sync(j.stream));
    if (world_rank() == 0)
        usleep(LONG_ENOUGH);
    assert_ok(sum(&j, NULL));
    close_job(&j);
}

static pthread_t old_thread;
static sem_t summoned;
static job *old_threads_job;

static void *sum_late(void *unused)
{
    sem_wait(&summoned);
    if (!old_threads_job)
        return unused;
    usleep(2 * LONG_ENOUGH);
    return (void *)(intptr_t)sum(old_threads_job, NULL);
}

/* The thread is older than MPI's own, and has made no call by the time that the waits form a cycle.
 */
static void a_rank_with_another_thread_is_not_blamed(void **state)
{
    int level = MPI_THREAD_SINGLE;
    job j = open_job(false, NULL);
    void *status = NULL;

    (void)state;
    MPI_Query_thread(&level);
    old_threads_job = strays() && level == MPI_THREAD_MULTIPLE ? &j : NULL;
    sem_post(&summoned);
    if (!old_threads_job) {
        pthread_join(old_thread, NULL);
        assert_ok(sum(&j, NULL));
    }
    assert_ok(exchange(&j, 0));
    if (old_threads_job)
        pthread_join(old_thread, &status);
    assert_null(status);
    close_job(&j);
    if (level != MPI_THREAD_MULTIPLE)
        skip_because("MPI has no MPI_THREAD_MULTIPLE");
}

/* The program's teardown finalizes Davit, and then MPI. */
static void a_rank_ends_a_step_early(void **state)
{
    const job j = open_job(false, NULL);
    char ended[32];

    (void)state;
    assert_ok(davit_free(j.field.data, NULL));
    snprintf(ended, sizeof ended, "rank %d has ended", world_size() - 1);
    if (!strays())
        assert_names(sum(&j, NULL), ended, "in davit_allreduce");
    assert_ok(davit_free(j.scalar.data, NULL));
}

/* MPI's first thread gets this one's stack, with what it leaves there. A sanitizer starts every
 * thread itself, so that Davit has only the stack to go by. */
static void *litter(void *unused)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    volatile uintptr_t words[1024];

    for (size_t k = 0; k < sizeof words / sizeof *words; k++)
        words[k] = (uintptr_t)litter;
#endif
    return unused;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_with_another_thread_is_not_blamed),
        cmocka_unit_test(a_rank_skips_a_sum_for_an_exchange),
        cmocka_unit_test(a_rank_skips_a_non_blocking_sum),
        cmocka_unit_test(a_cycle_runs_through_two_communicators),
        cmocka_unit_test(a_rank_skips_a_sum_for_another_collective_call),
        cmocka_unit_test(one_rank_alone_gives_a_stream),
        cmocka_unit_test(a_queued_sum_is_not_taken_for_a_later_one),
        cmocka_unit_test(streams_take_two_plans_in_different_orders),
        cmocka_unit_test(an_exchange_that_is_queued_in_a_deadlock_fails),
        cmocka_unit_test(a_slow_rank_is_not_blamed),
        cmocka_unit_test(a_rank_ends_a_step_early)};
    pthread_t gone;
    int level = 0;

    if (sem_init(&summoned, 0, 0) != 0 || pthread_create(&old_thread, NULL, sum_late, NULL) != 0)
        return 1;
    if (pthread_create(&gone, NULL, litter, NULL) != 0 || pthread_join(gone, NULL) != 0)
        return 1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    return RUN_UNDER_MPI(tests);
}
