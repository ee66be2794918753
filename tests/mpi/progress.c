/* Halo plans under the least that the standard promises: an MPI that buffers nothing, and fills a
 * receive's buffer bit by bit. A failure here is mostly a hang. */
#include "tests/mpi/grid.h"

#include <pthread.h>

/* MPI's profiling interface puts this in the place of the library's sends too. */
int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    return PMPI_Issend(buffer, count, type, dest, tag, comm, request);
}

/* While it is `wanted`, the next receive lacks its last byte for a while after the rest has come.
 */
static struct {
    bool wanted;
    const MPI_Request *request;
    unsigned char *buffer;
    double until;
} slow;

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (slow.wanted) {
        slow.wanted = false;
        slow.request = request;
        slow.buffer = buffer;
    }
    return PMPI_Irecv(buffer, count, type, source, tag, comm, request);
}

int MPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
    MPI_Status envelope;
    int bytes = 0;

    if (request != slow.request)
        return PMPI_Test(request, done, status);
    MPI_Request_get_status(*request, done, &envelope);
    if (!*done)
        return MPI_SUCCESS;
    *done = 0;
    MPI_Get_count(&envelope, MPI_BYTE, &bytes);
    if (slow.until == 0) {
        slow.buffer[bytes - 1] ^= 1;
        slow.until = MPI_Wtime() + 0.05;
    } else if (MPI_Wtime() > slow.until) {
        slow.buffer[bytes - 1] ^= 1;
        slow.request = NULL;
    }
    return MPI_SUCCESS;
}

static void a_header_does_not_vouch_for_its_data(void **unused)
{
    const ring r = ring_open("staged");
    const davit_view field = field_alloc(0);

    (void)unused;
    ring_step(&r, &field, 0, false);
    slow.wanted = true;
    ring_step(&r, &field, 1, false);
    assert_true(slow.until > 0 && !slow.request);
    ring_close(&r);
    assert_ok(davit_free(field.data, NULL));
}

enum { PLANS = 3 };

typedef struct job {
    ring ring;
    davit_view field;
} job;

static void open_jobs(job *jobs, const char *transport)
{
    for (int k = 0; k < PLANS; k++) {
        jobs[k] = (job){k == 0 ? ring_open(transport) : jobs[0].ring, field_alloc(0)};
        if (k > 0)
            assert_ok(ring_plan(&jobs[k].ring));
    }
}

static void close_jobs(const job *jobs)
{
    for (int k = 0; k < PLANS; k++) {
        assert_ok(davit_halo_destroy(jobs[k].ring.halo));
        assert_ok(davit_free(jobs[k].field.data, NULL));
    }
    assert_ok(davit_comm_destroy(jobs[0].ring.comm));
}

/* Each rank chooses for itself which plans it splits, and in which order it finishes them. The
 * barrier shows that a blocking exchange needs no more than its neighbours' start. */
static void mixed_step(const job *jobs, int step)
{
    const unsigned choice = (unsigned)(step * 64 + world_rank() + 1) * 2654435761U >> 16;

    for (int k = 0; k < PLANS; k++) {
        const job *j = &jobs[k];
        assert_ok(field_stamp(&j->field, step * PLANS + k, NULL));
        assert_ok(choice >> k & 1 ? davit_halo_start(j->ring.halo, &j->field, 1, NULL, NULL)
                                  : davit_halo_exchange(j->ring.halo, &j->field, 1, NULL, NULL));
    }
    if (step % 2)
        MPI_Barrier(MPI_COMM_WORLD);
    for (unsigned turn = 0; turn < PLANS; turn++) {
        const int k = (int)((choice / 8 + turn) % PLANS);
        if (choice >> k & 1)
            assert_ok(davit_halo_finish(jobs[k].ring.halo, NULL));
        field_check(&jobs[k].field, &jobs[k].ring, step * PLANS + k, NULL);
    }
}

static void plans_mix_blocking_and_split_in_any_order(void **unused)
{
    job jobs[PLANS];

    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        open_jobs(jobs, *transport);
        for (int step = 0; step < 24; step++)
            mixed_step(jobs, step);
        close_jobs(jobs);
    }
}

/* cmocka's assertions belong to the main thread, so a failure here ends the job. */
static void *exchange_alone(void *argument)
{
    const job *j = argument;
    double cells[CELLS] = {0};

    for (int step = 0; step < 20; step++) {
        if (field_stamp(&j->field, step, NULL) != DAVIT_SUCCESS ||
            ring_exchange(&j->ring, &j->field, step / 3 % 2, NULL) != DAVIT_SUCCESS ||
            davit_memcpy(cells, j->field.data, sizeof cells, NULL) != DAVIT_SUCCESS) {
            print_error("%s\n", davit_last_error());
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
        if (cells[0] != step_value(j->ring.left, step) ||
            cells[CELLS - 1] != step_value(j->ring.right, step)) {
            print_error("rank %d, step %d: stale ghosts\n", world_rank(), step);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    return NULL;
}

static void threads_have_a_plan_each(void **unused)
{
    pthread_t threads[PLANS];
    job jobs[PLANS];
    int level = 0;

    (void)unused;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        skip_because("MPI does not provide MPI_THREAD_MULTIPLE");
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        open_jobs(jobs, *transport);
        for (int k = 0; k < PLANS; k++)
            assert_int_equal(pthread_create(&threads[k], NULL, exchange_alone, &jobs[k]), 0);
        for (int k = 0; k < PLANS; k++)
            assert_int_equal(pthread_join(threads[k], NULL), 0);
        close_jobs(jobs);
    }
}

static void finalize_and_restart(void)
{
    assert_ok(davit_setting_set("LEAKS", "off"));
    assert_ok(davit_finalize());
    assert_int_equal(davit__heap_live(), 0);
    assert_ok(davit_mpi_select_device(MPI_COMM_WORLD));
}

/* A solver's way out after an error: rank 0 never finishes, and nobody destroys the plan. */
static void finalize_follows_a_failed_start(void **unused)
{
    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        const ring r = ring_open(*transport);
        const davit_view field = field_alloc(0);
        const davit_status status = ring_exchange(&r, world_rank() ? &field : NULL, true, NULL);

        assert_error(status,
                     world_rank() == 0             ? DAVIT_ERROR_ARGUMENT
                     : r.left == 0 || r.right == 0 ? DAVIT_ERROR_REMOTE
                                                   : DAVIT_SUCCESS,
                     NULL);
        finalize_and_restart();
    }
}

/* Finish needs only the neighbours' start, even if that was the last that they did. */
static void data_outlives_a_neighbour_that_finalizes(void **unused)
{
    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        const ring r = ring_open(*transport);
        const davit_view field = field_alloc(0);

        assert_ok(field_stamp(&field, 1, NULL));
        assert_ok(davit_halo_start(r.halo, &field, 1, NULL, NULL));
        if (world_rank() > 0) {
            assert_ok(davit_halo_finish(r.halo, NULL));
            field_check(&field, &r, 1, NULL);
        }
        finalize_and_restart();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_header_does_not_vouch_for_its_data),
        cmocka_unit_test(plans_mix_blocking_and_split_in_any_order),
        cmocka_unit_test(threads_have_a_plan_each),
        cmocka_unit_test(finalize_follows_a_failed_start),
        cmocka_unit_test(data_outlives_a_neighbour_that_finalizes),
    };
    int level = 0;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    return RUN_UNDER_MPI(tests);
}
