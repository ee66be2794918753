/* Messages and streams, by every way that a message can take. The first rank sends to the last. */
#include "tests/message/support.h"
#include <stdatomic.h>
#include <time.h>

/* Counts of int32 that are eager, go in a short chunk, and take a real wait. */
enum { LONG = 70000 };
static const int64_t counts[] = {SHORT, MEDIUM, LONG};

typedef enum ending { BLOCKING, WAITING, TESTING, ENDINGS } ending;

/* One message. The end under test has slow work on `busy`, and names that stream as `given`. */
typedef struct passage {
    davit_comm comm;
    array tested;
    array other; /* the other end's */
    array spare; /* in device memory, for the slow work */
    davit_stream busy;
    davit_stream given;
    davit_stream idle;
    ending end;
    int32_t seed;
} passage;

static int last_rank(void)
{
    return world_size() - 1;
}

static void doze(void *unused)
{
    (void)unused;
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

/* On check, queued work runs as late as it may, and need not be slow. */
static void hold_up(davit_stream stream)
{
    assert_ok(davit_stream_call(stream, on_gpu() ? doze : do_nothing, NULL));
}

static void end_request(davit_request request, ending end)
{
    if (end == WAITING)
        assert_ok(davit_wait(request, NULL));
    for (bool done = end != TESTING; !done;)
        assert_ok(davit_test(&done, request, NULL));
}

static void send_by(ending end, const davit_view *data, davit_comm comm, davit_stream stream)
{
    davit_request request = NULL;

    assert_ok(end == BLOCKING ? davit_send(data, last_rank(), 0, comm, stream)
                              : davit_isend(data, last_rank(), 0, comm, &request, stream));
    end_request(request, end);
}

static void receive_by(ending end, const davit_view *data, davit_comm comm, davit_stream stream)
{
    davit_request request = NULL;

    assert_ok(end == BLOCKING ? davit_recv(data, 0, 0, comm, NULL, stream)
                              : davit_irecv(data, 0, 0, comm, &request, stream));
    end_request(request, end);
}

/* A patient sender's data is taken from its view, and an impatient one's from its buffers. */
static void with_each_call(passage *trip, davit_stream own, void (*body)(const passage *))
{
    const bool patient_first = trip->seed / 100 % 2;

    for (int k = 0; k < 2 * ENDINGS; k++, trip->seed++) {
        trip->end = (ending)(k / 2);
        trip->busy = k % 2 ? own : DAVIT_STREAM_DEFAULT;
        trip->given = k % 2 ? own : NULL;
        set("SEND_PATIENCE", (k % 4 == 0 || k % 4 == 3) == patient_first ? "100000000" : "0");
        body(trip);
    }
    set("SEND_PATIENCE", NULL);
}

/* A failure names the seed, whose hundreds are `k` here and whose rest is with_each_call()'s. */
static void on_each_way(davit_comm comm, void (*body)(const passage *))
{
    static const davit_memory kinds[] = {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_PINNED,
                                         DAVIT_MEMORY_MANAGED};
    passage trip = {.comm = comm};
    davit_stream own = NULL;

    assert_ok(davit_stream_create(&own, NULL));
    assert_ok(davit_stream_create(&trip.idle, NULL));
    for (int k = 0; k < 3 * 3 * 2 * 2; k++) {
        const int64_t count = counts[k % 3];

        trip.tested = array_blank(count, kinds[k / 3 % 3], k / 9 % 2 ? PADDED : DENSE);
        trip.other = array_blank(count, k / 18 ? DAVIT_MEMORY_HOST : DAVIT_MEMORY_DEVICE, DENSE);
        trip.spare = array_blank(count, DAVIT_MEMORY_DEVICE, DENSE);
        trip.seed = 100 * k;
        with_each_call(&trip, own, body);
        array_free(&trip.tested);
        array_free(&trip.other);
        array_free(&trip.spare);
    }
    assert_ok(davit_stream_destroy(own));
    assert_ok(davit_stream_destroy(trip.idle));
}

static void send_after_work(const passage *trip)
{
    if (world_rank() == 0) {
        array_set(&trip->spare, trip->seed, trip->spare.count);
        hold_up(trip->busy);
        assert_ok(davit_copy(&trip->tested.view, &trip->spare.view, trip->busy));
        send_by(trip->end, &trip->tested.view, trip->comm, trip->given);
    }
    if (world_rank() == last_rank()) {
        receive_by(BLOCKING, &trip->other.view, trip->comm, trip->idle);
        array_expect(&trip->other, trip->seed, trip->other.count);
    }
}

ON_EACH_TRANSPORT(a_send_takes_what_slow_work_writes)
{
    on_each_way(comm, send_after_work);
}

static void receive_after_work(const passage *trip)
{
    const int64_t count = trip->tested.count;

    if (world_rank() == 0)
        array_set(&trip->other, trip->seed, count);
    if (world_rank() == last_rank()) {
        array_set(&trip->tested, ~trip->seed, count);
        hold_up(trip->busy);
        assert_ok(davit_copy(&trip->spare.view, &trip->tested.view, trip->busy));
        assert_ok(davit_fill_bytes(&trip->tested.view, 9, trip->busy));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 0)
        send_by(BLOCKING, &trip->other.view, trip->comm, trip->idle);
    if (world_rank() == last_rank()) {
        receive_by(trip->end, &trip->tested.view, trip->comm, trip->given);
        assert_ok(davit_stream_sync(trip->busy));
        array_expect(&trip->spare, ~trip->seed, count);
        array_expect(&trip->tested, trip->seed, count);
    }
}

ON_EACH_TRANSPORT(a_receive_follows_slow_work_that_reads_and_writes_its_view)
{
    on_each_way(comm, receive_after_work);
}

static void raise_flag(void *flag)
{
    *(atomic_bool *)flag = true;
}

static void flag_after_work(atomic_bool *flag, davit_stream stream)
{
    *flag = false;
    hold_up(stream);
    assert_ok(davit_stream_call(stream, raise_flag, flag));
}

/* Such a message is a signal, and no copy of its own waits for the stream. */
ON_EACH_TRANSPORT(a_message_that_copies_nothing_still_waits)
{
    const array load = array_blank(SHORT, DAVIT_MEMORY_DEVICE, DENSE);
    davit_view nothing = load.view;
    static atomic_bool flag;

    nothing.extent[0] = 0;
    for (ending end = 0; end < ENDINGS; end++) {
        if (world_rank() == 0) {
            flag_after_work(&flag, DAVIT_STREAM_DEFAULT);
            send_by(end, &nothing, comm, NULL);
            assert_true(flag);
        }
        if (world_rank() == last_rank()) {
            flag_after_work(&flag, DAVIT_STREAM_DEFAULT);
            receive_by(end, &load.view, comm, NULL);
            assert_true(flag);
        }
    }
    if (world_rank() == 0)
        send_new(SHORT + 1, 1, last_rank(), comm);
    if (world_rank() == last_rank()) {
        flag_after_work(&flag, DAVIT_STREAM_DEFAULT);
        assert_int_equal(davit_recv(&load.view, 0, 0, comm, NULL, NULL), DAVIT_ERROR_TRUNCATED);
        assert_true(flag);
    }
    array_free(&load);
}

static void wait_on_another_device(davit_comm comm)
{
    int devices = 0;
    int own = 0;

    assert_ok(davit_device_count(&devices));
    assert_ok(davit_device_get(&own));
    for (int k = 0; k < 3 * 2; k++) {
        const int64_t count = counts[k % 3];
        const array in =
            array_blank(count + 37, k / 3 ? DAVIT_MEMORY_DEVICE : DAVIT_MEMORY_MANAGED, PADDED);
        davit_request request = NULL;

        if (world_rank() == 0)
            send_new(count, k, last_rank(), comm);
        if (world_rank() == last_rank()) {
            hold_up(DAVIT_STREAM_DEFAULT);
            assert_ok(davit_fill_bytes(&in.view, (unsigned char)BLANK, DAVIT_STREAM_DEFAULT));
            assert_ok(davit_irecv(&in.view, 0, 0, comm, &request, NULL));
            assert_ok(davit_device_set((own + 1) % devices));
            assert_ok(davit_wait(request, NULL));
            assert_ok(davit_device_set(own));
            array_expect(&in, k, count);
        }
        array_free(&in);
    }
}

static void a_receive_follows_the_default_stream_of_its_start(void **state)
{
    int devices = 0;

    (void)state;
    assert_ok(davit_device_count(&devices));
    if (on_any_rank(devices < 2))
        skip_because("it takes two devices");
    on_each_transport(wait_on_another_device);
}

/* Around the ring. The turn's number is the message, and `seen` is read before anything waits. */
static void expect_current(const passage *trip, int32_t turn)
{
    const int32_t *seen = trip->spare.view.data;
    davit_request request = NULL;

    assert_ok(davit_fill(&trip->other.view, &turn, DAVIT_TYPE_INT32, trip->busy));
    assert_ok(davit_isendrecv(&trip->other.view, next_rank(), 0, &trip->tested.view,
                              previous_rank(), 0, trip->comm, &request, trip->busy));
    assert_ok(davit_wait(request, NULL));
    assert_ok(davit_copy(&trip->spare.view, &trip->tested.view, trip->idle));
    assert_ok(davit_stream_sync(trip->idle));
    for (int64_t k = 0; k < trip->spare.count; k++)
        if (seen[k] != turn)
            fail_msg("message %d: element %lld of %lld is %d", turn, (long long)k,
                     (long long)trip->spare.count, seen[k]);
}

ON_EACH_TRANSPORT(values_are_current_on_another_stream)
{
    const int32_t turns = on_gpu() ? 100 : 5;
    passage trip = {.comm = comm};

    assert_ok(davit_stream_create(&trip.busy, NULL));
    assert_ok(davit_stream_create(&trip.idle, NULL));
    for (int k = 0; k < 3 * 2 * 2; k++) {
        const int64_t count = counts[k % 3];

        trip.tested = array_blank(count, DAVIT_MEMORY_DEVICE, k / 3 % 2 ? PADDED : DENSE);
        trip.other = array_blank(count, k / 6 ? DAVIT_MEMORY_PINNED : DAVIT_MEMORY_DEVICE, DENSE);
        trip.spare = array_blank(count, DAVIT_MEMORY_PINNED, DENSE);
        for (int32_t turn = 0; turn < turns; turn++)
            expect_current(&trip, 1000 * k + turn);
        array_free(&trip.tested);
        array_free(&trip.other);
        array_free(&trip.spare);
    }
    assert_ok(davit_stream_destroy(trip.busy));
    assert_ok(davit_stream_destroy(trip.idle));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_send_takes_what_slow_work_writes),
        cmocka_unit_test(a_receive_follows_slow_work_that_reads_and_writes_its_view),
        cmocka_unit_test(values_are_current_on_another_stream),
        cmocka_unit_test(a_receive_follows_the_default_stream_of_its_start),
        cmocka_unit_test(a_message_that_copies_nothing_still_waits),
    };

    return RUN_UNDER_MPI(tests);
}
