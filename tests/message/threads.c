/* Threads that share a communicator or a device, and a program that ends without destroying its
 * communicator. */
#include "tests/message/support.h"
#include <pthread.h>

enum { THREADS = 4, TURNS = 24 };

typedef struct worker {
    pthread_t thread;
    davit_comm comm;
    int tag;
    davit_stream stream;
    array out;
    array in;
} worker;

/* Each thread has a tag, and goes around the ring in its own rhythm. */
static void *work(void *argument)
{
    const worker *own = argument;

    for (int turn = 0; turn < TURNS; turn++) {
        const int32_t seed = own->tag * TURNS + turn;
        davit_request request = NULL;

        array_set(&own->out, seed, own->out.count);
        if (turn % 2) {
            assert_ok(davit_irecv(&own->in.view, MPI_ANY_SOURCE, own->tag, own->comm, &request,
                                  own->stream));
            assert_ok(davit_send(&own->out.view, next_rank(), own->tag, own->comm, own->stream));
        } else {
            assert_ok(davit_isend(&own->out.view, next_rank(), own->tag, own->comm, &request,
                                  own->stream));
            assert_ok(
                davit_recv(&own->in.view, previous_rank(), own->tag, own->comm, NULL, own->stream));
        }
        assert_ok(davit_wait(request, NULL));
        array_expect(&own->in, seed, own->in.count);
    }
    return NULL;
}

static void run_threads(davit_comm comm)
{
    static const int64_t counts[THREADS] = {SHORT, MEDIUM, MEDIUM, CHUNKS};
    worker workers[THREADS];

    for (int k = 0; k < THREADS; k++) {
        workers[k] =
            (worker){.comm = comm,
                     .tag = k,
                     .out = array_blank(counts[k], DAVIT_MEMORY_DEVICE, DENSE),
                     .in = array_blank(counts[k], DAVIT_MEMORY_DEVICE, k == 1 ? SPACED : DENSE)};
        if (k % 2)
            assert_ok(davit_stream_create(&workers[k].stream, NULL));
    }
    for (int k = 0; k < THREADS; k++)
        assert_int_equal(pthread_create(&workers[k].thread, NULL, work, &workers[k]), 0);
    for (int k = 0; k < THREADS; k++) {
        assert_int_equal(pthread_join(workers[k].thread, NULL), 0);
        if (workers[k].stream)
            assert_ok(davit_stream_destroy(workers[k].stream));
        array_free(&workers[k].out);
        array_free(&workers[k].in);
    }
}

static void need_threads(void)
{
    int level = MPI_THREAD_SINGLE;

    MPI_Query_thread(&level);
    if (level < MPI_THREAD_MULTIPLE)
        skip_because("this MPI does not give MPI_THREAD_MULTIPLE");
}

static void threads_share_a_communicator(void **state)
{
    (void)state;
    need_threads();
    on_each_transport(run_threads);
}

/* A periodic block that is its own neighbour. On a GPU its exchange ends by a flag. */
typedef struct torus {
    pthread_t thread;
    int device;
    davit_halo halo;
    int64_t side; /* with the ghosts */
    davit_stream stream;
} torus;

/* Every turn has a value of its own, which another stream must find in all of the ghosts. */
static void *exchange_alone(void *argument)
{
    const torus *own = argument;
    const int64_t extent[] = {own->side, own->side};
    const int32_t turns = on_gpu() ? 500 : 10;
    davit_stream reader = NULL;
    davit_view field;
    davit_view block;

    assert_ok(davit_device_set(own->device));
    assert_ok(davit_stream_create(&reader, NULL));
    const array cells = array_blank(own->side * own->side, DAVIT_MEMORY_DEVICE, DENSE);
    const array copy = array_blank(cells.count, DAVIT_MEMORY_PINNED, DENSE);
    const int32_t *seen = copy.view.data;

    assert_ok(davit_view_init(&field, cells.view.data, DAVIT_TYPE_INT32, 2, extent));
    assert_ok(davit_view_slice(&block, &field, 0, 1, own->side - 2, 1));
    assert_ok(davit_view_slice(&block, &block, 1, 1, own->side - 2, 1));
    for (int32_t turn = 0; turn < turns; turn++) {
        assert_ok(davit_fill(&block, &turn, DAVIT_TYPE_INT32, own->stream));
        assert_ok(davit_halo_exchange(own->halo, &field, 1, NULL, own->stream));
        assert_ok(davit_copy(&copy.view, &cells.view, reader));
        assert_ok(davit_stream_sync(reader));
        for (int64_t k = 0; k < cells.count; k++)
            if (seen[k] != turn)
                fail_msg("side %d, turn %d: cell %d is %d", (int)own->side, turn, (int)k, seen[k]);
    }
    assert_ok(davit_stream_destroy(reader));
    array_free(&cells);
    array_free(&copy);
    return NULL;
}

static void threads_exchange_halos_of_one_rank_at_once(void **state)
{
    static const int64_t sides[THREADS] = {3, 34, 131, 300};
    torus tori[THREADS] = {0};
    MPI_Comm grid = MPI_COMM_NULL;
    davit_comm comm = NULL;

    (void)state;
    need_threads();
    MPI_Cart_create(MPI_COMM_SELF, 2, (int[]){1, 1}, (int[]){1, 1}, 0, &grid);
    assert_ok(davit_comm_create(&comm, grid));
    for (int k = 0; k < THREADS; k++) {
        tori[k].side = sides[k];
        assert_ok(davit_device_get(&tori[k].device));
        assert_ok(davit_halo_create(&tori[k].halo, comm, 2, (int[]){1, 1}, NULL));
        if (k > 0)
            assert_ok(davit_stream_create(&tori[k].stream, NULL));
    }
    for (int k = 0; k < THREADS; k++)
        assert_int_equal(pthread_create(&tori[k].thread, NULL, exchange_alone, &tori[k]), 0);
    for (int k = 0; k < THREADS; k++)
        assert_int_equal(pthread_join(tori[k].thread, NULL), 0);
    for (int k = 0; k < THREADS; k++) {
        assert_ok(davit_halo_destroy(tori[k].halo));
        if (tori[k].stream)
            assert_ok(davit_stream_destroy(tori[k].stream));
    }
    assert_ok(davit_comm_destroy(comm));
    MPI_Comm_free(&grid);
}

static void sends_outlive_the_way_into_mpi_finalize(void **state)
{
    davit_comm comm = comm_with("auto");
    davit_view nothing = {.type = DAVIT_TYPE_INT32, .rank = 1, .element_size = 4};
    davit_request request = NULL;

    (void)state;
    send_new(CHUNKS, 1, next_rank(), comm);
    receive_new(CHUNKS, 1, previous_rank(), comm);
    assert_ok(davit_irecv(&nothing, MPI_PROC_NULL, 0, comm, &request, NULL));
    if (world_rank() == 0)
        send_new(CHUNKS, 2, next_rank(), comm);
    MPI_Barrier(MPI_COMM_WORLD);
    if (previous_rank() == 0)
        receive_new(CHUNKS, 2, 0, comm);
    MPI_Finalize();
    assert_error(davit_wait(request, NULL), DAVIT_ERROR_MPI, "MPI is not running");
    assert_error(davit_send(&nothing, 0, 0, comm, NULL), DAVIT_ERROR_MPI, "MPI is not running");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_communicator),
        cmocka_unit_test(threads_exchange_halos_of_one_rank_at_once),
        cmocka_unit_test(sends_outlive_the_way_into_mpi_finalize),
    };
    int level = MPI_THREAD_SINGLE;

    /* cmocka cannot return from a failure on another thread. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    return cmocka_run_group_tests(tests, select_device, finalize_and_balance);
}
