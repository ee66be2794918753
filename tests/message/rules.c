/* MPI's rules for messages, and bad input. Ranks send around a ring. */
#include "tests/message/support.h"

static const int64_t counts[] = {SHORT, MEDIUM, CHUNKS};

static davit_view scalar(int32_t *value)
{
    davit_view view;

    assert_ok(davit_view_init(&view, value, DAVIT_TYPE_INT32, 0, NULL));
    return view;
}

ON_EACH_TRANSPORT(a_short_message_fills_the_first_elements)
{
    for (size_t k = 0; k < COUNT_OF(counts); k++) {
        const array out = array_full(counts[k], DAVIT_MEMORY_DEVICE, TRANSPOSED, world_rank());
        const array in = array_blank(counts[k] + 11, DAVIT_MEMORY_DEVICE, PADDED);
        davit_message_info info = {.size = sizeof info};

        assert_ok(davit_sendrecv(&out.view, next_rank(), 7, &in.view, MPI_ANY_SOURCE, MPI_ANY_TAG,
                                 comm, &info, NULL));
        assert_int_equal(info.source, previous_rank());
        assert_int_equal(info.tag, 7);
        assert_int_equal(info.count, counts[k]);
        array_expect(&in, previous_rank(), counts[k]);
        array_free(&out);
        array_free(&in);
    }
}

ON_EACH_TRANSPORT(a_long_or_mistyped_message_is_dropped)
{
    for (size_t k = 0; k < COUNT_OF(counts); k++) {
        const array in = array_blank(counts[k], DAVIT_MEMORY_DEVICE, DENSE);
        davit_view small = in.view;
        davit_view real = in.view;

        small.extent[0]--;
        real.type = DAVIT_TYPE_FLOAT;
        for (int seed = 1; seed <= 3; seed++)
            send_new(counts[k], seed, next_rank(), comm);
        assert_error(davit_recv(&small, previous_rank(), 0, comm, NULL, NULL),
                     DAVIT_ERROR_TRUNCATED, "has room for");
        assert_error(davit_recv(&real, previous_rank(), 0, comm, NULL, NULL), DAVIT_ERROR_TYPE,
                     "int32 elements");
        array_expect(&in, 0, 0);
        receive_new(counts[k], 3, previous_rank(), comm);
        array_free(&in);
    }
}

/* Each message takes a quicker way than the one before. */
ON_EACH_TRANSPORT(wildcards_keep_each_senders_order)
{
    static const int64_t sizes[] = {CHUNKS, MEDIUM, SHORT, 0};
    const array in = array_make(CHUNKS, DAVIT_MEMORY_HOST, DENSE);
    int *next = calloc((size_t)world_size(), sizeof *next);

    for (int k = 0; k < (int)COUNT_OF(sizes); k++)
        send_new(sizes[k], world_rank() * 10 + k, 0, comm);
    for (int n = 0; world_rank() == 0 && n < world_size() * (int)COUNT_OF(sizes); n++) {
        davit_message_info info = {.size = sizeof info};

        array_set(&in, 0, 0);
        assert_ok(davit_recv(&in.view, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &info, NULL));
        const int k = next[info.source]++;
        assert_int_equal(info.count, sizes[k]);
        array_expect(&in, info.source * 10 + k, sizes[k]);
    }
    free(next);
    array_free(&in);
}

/* Chunks end within elements, and within every axis. */
ON_EACH_TRANSPORT(opaque_elements_of_odd_sizes_arrive)
{
    enum {
        SIZE = 1001,
        ROWS = 7,
        COLUMNS = 9,
        PLANES = 40,
        BYTES = SIZE * ROWS * COLUMNS * PLANES
    };
    static unsigned char sent[BYTES];
    static unsigned char got[BYTES];
    davit_view out;
    davit_view in;
    void *device = NULL;

    for (int k = 0; k < BYTES; k++)
        sent[k] = (unsigned char)(value_of(1, k) % 251);
    assert_ok(davit_alloc(&device, BYTES, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_view_init_opaque(&out, sent, SIZE, 3, (int64_t[]){ROWS, COLUMNS, PLANES}));
    assert_ok(davit_view_permute(&out, &out, (int[]){2, 0, 1}));
    assert_ok(davit_view_init_opaque(&in, device, SIZE, 2, (int64_t[]){ROWS * COLUMNS, PLANES}));
    assert_ok(davit_view_permute(&in, &in, (int[]){1, 0}));
    assert_ok(davit_sendrecv(&out, next_rank(), 0, &in, previous_rank(), 0, comm, NULL, NULL));
    assert_ok(davit_memcpy(got, device, BYTES, NULL));
    assert_memory_equal(got, sent, BYTES);
    assert_ok(davit_free(device, NULL));
}

ON_EACH_TRANSPORT(pageable_memory_is_consumed_by_isend)
{
    const array out = array_full(CHUNKS, DAVIT_MEMORY_HOST, DENSE, 4);
    davit_request request = NULL;

    assert_ok(davit_isend(&out.view, next_rank(), 0, comm, &request, NULL));
    array_set(&out, 0, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    receive_new(CHUNKS, 4, previous_rank(), comm);
    assert_ok(davit_wait(request, NULL));
    array_free(&out);
}

/* On check, queued work runs as late as it may. */
ON_EACH_TRANSPORT(messages_come_after_their_streams_work)
{
    static const davit_memory kinds[] = {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_PINNED};
    davit_stream streams[2];

    assert_ok(davit_stream_create(&streams[0], NULL));
    assert_ok(davit_stream_create(&streams[1], NULL));
    for (int k = 0; k < 4; k++) {
        const int64_t count = counts[k / 2];
        const array source = array_full(count, DAVIT_MEMORY_DEVICE, DENSE, k);
        const array out = array_blank(count, kinds[k % 2], DENSE);
        const array in = array_blank(count, kinds[k % 2], DENSE);
        davit_request requests[2];

        assert_ok(davit_fill_bytes(&in.view, 9, streams[0]));
        assert_ok(davit_irecv(&in.view, previous_rank(), 0, comm, &requests[0], streams[0]));
        assert_ok(davit_copy(&out.view, &source.view, streams[1]));
        assert_ok(davit_isend(&out.view, next_rank(), 0, comm, &requests[1], streams[1]));
        for (bool done = false; !done;)
            assert_ok(davit_test_all(&done, requests, 2, NULL, NULL));
        assert_ok(davit_stream_sync(streams[0]));
        array_expect(&in, k, count);
        array_free(&source);
        array_free(&out);
        array_free(&in);
    }
    assert_ok(davit_stream_destroy(streams[0]));
    assert_ok(davit_stream_destroy(streams[1]));
}

/* The data is on one device and the caller on another, with work on the data's default stream. */
ON_EACH_TRANSPORT(data_may_be_on_another_device)
{
    int devices = 0;
    int own = 0;

    assert_ok(davit_device_count(&devices));
    assert_ok(davit_device_get(&own));
    for (int turn = 0; turn < 2; turn++) {
        assert_ok(davit_device_set((own + 1) % devices));
        const array source = array_full(MEDIUM, DAVIT_MEMORY_DEVICE, DENSE, turn);
        const array out = array_blank(MEDIUM, DAVIT_MEMORY_DEVICE, turn ? SPACED : DENSE);
        const array in = array_blank(MEDIUM, DAVIT_MEMORY_DEVICE, turn ? PADDED : DENSE);

        assert_ok(davit_copy(&out.view, &source.view, DAVIT_STREAM_DEFAULT));
        assert_ok(davit_device_set(own));
        assert_ok(davit_sendrecv(&out.view, next_rank(), 0, &in.view, previous_rank(), 0, comm,
                                 NULL, NULL));
        array_expect(&in, turn, MEDIUM);
        array_free(&source);
        array_free(&out);
        array_free(&in);
    }
}

/* The two views are the same, or half a view apart. */
ON_EACH_TRANSPORT(a_receive_spares_what_a_send_has_yet_to_read)
{
    enum { SENDRECV, ISENDRECV, IRECV_FIRST, ISEND_FIRST, CALLS };
    static const int64_t sizes[] = {SHORT, MEDIUM, MEDIUM, SEGMENTS + CHUNKS};
    const int to = next_rank();
    const int from = previous_rank();

    for (int k = 0; k < CALLS * (int)COUNT_OF(sizes); k++) {
        const int64_t count = sizes[k / CALLS];
        const int64_t shift = k / CALLS % 2 ? count / 2 : 0;
        const array all = array_blank(count + shift, DAVIT_MEMORY_DEVICE, DENSE);
        const array got = array_blank(count, DAVIT_MEMORY_HOST, DENSE);
        davit_request requests[2] = {NULL};
        davit_view out;
        davit_view in;

        array_set(&all, 100 * k + world_rank(), count);
        assert_ok(davit_view_slice(&out, &all.view, 0, 0, count, 1));
        assert_ok(davit_view_slice(&in, &all.view, 0, shift, count, 1));
        if (k % CALLS == SENDRECV) {
            assert_ok(davit_sendrecv(&out, to, 0, &in, from, 0, comm, NULL, NULL));
        } else if (k % CALLS == ISENDRECV) {
            assert_ok(davit_isendrecv(&out, to, 0, &in, from, 0, comm, requests, NULL));
        } else if (k % CALLS == IRECV_FIRST) {
            assert_ok(davit_irecv(&in, from, 0, comm, requests, NULL));
            assert_ok(davit_send(&out, to, 0, comm, NULL));
        } else {
            assert_ok(davit_isend(&out, to, 0, comm, requests, NULL));
            assert_ok(davit_recv(&in, from, 0, comm, NULL, NULL));
        }
        assert_ok(davit_wait_all(requests, 2, NULL, NULL));
        assert_ok(davit_copy(&got.view, &in, NULL));
        array_expect(&got, 100 * k + from, count);
        array_free(&all);
        array_free(&got);
    }
}

/* Headers that come early and receives that come early pair off alike. */
static void receives_match_in_the_order_of_their_posting(void **state)
{
    static const int sent_tags[] = {5, 6, 5, 7};
    static const int wanted_tags[] = {6, MPI_ANY_TAG, MPI_ANY_TAG, 7};
    davit_comm comm = comm_with("auto");

    (void)state;
    for (int early = 0; early < 2; early++) {
        int32_t got[4] = {0};
        davit_request requests[4];

        for (int step = 0; step < 2; step++) {
            for (int32_t k = 0; k < 4; k++) {
                const davit_view view = scalar(step == early ? &got[k] : &k);

                assert_ok(step == early
                              ? davit_irecv(&view, k % 2 ? MPI_ANY_SOURCE : previous_rank(),
                                            wanted_tags[k], comm, &requests[k], NULL)
                              : davit_send(&view, next_rank(), sent_tags[k], comm, NULL));
            }
            MPI_Barrier(MPI_COMM_WORLD);
            if (step == 0 && early == 1) { /* this one takes the four in */
                const davit_view view = scalar(got);

                assert_ok(davit_sendrecv(&view, next_rank(), 9, &view, previous_rank(), 9, comm,
                                         NULL, NULL));
            }
        }
        assert_ok(davit_wait_all(requests, 4, NULL, NULL));
        assert_memory_equal(got, ((int32_t[]){1, 0, 2, 3}), sizeof got);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    assert_ok(davit_comm_destroy(comm));
}

static void traffic_never_meets_the_users(void **state)
{
    davit_comm comm = comm_with("auto");
    MPI_Request plain = MPI_REQUEST_NULL;
    int value = 0;
    int met = 0;

    (void)state;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &plain);
    send_new(CHUNKS, 1, next_rank(), comm);
    receive_new(CHUNKS, 1, previous_rank(), comm);
    MPI_Test(&plain, &met, MPI_STATUS_IGNORE);
    assert_false(met);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Send(&(int){5}, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD);
    MPI_Wait(&plain, MPI_STATUS_IGNORE);
    assert_int_equal(value, 5);
    assert_ok(davit_comm_destroy(comm));
}

static void the_null_rank_takes_and_gives_nothing(void **state)
{
    davit_comm comm = comm_with("auto");
    int32_t values[] = {1, 2};
    const davit_view out = scalar(&values[0]);
    const davit_view in = scalar(&values[1]);
    davit_message_info info = {.size = sizeof info, .count = 9};
    davit_request request = NULL;

    (void)state;
    assert_ok(davit_send(&out, MPI_PROC_NULL, 0, comm, NULL));
    assert_ok(davit_isendrecv(&out, MPI_PROC_NULL, 0, &in, MPI_PROC_NULL, 3, comm, &request, NULL));
    assert_ok(davit_wait(request, &info));
    assert_int_equal(info.source, MPI_PROC_NULL);
    assert_int_equal(info.tag, MPI_ANY_TAG);
    assert_int_equal(info.count, 0);
    assert_int_equal(info.transport, DAVIT_TRANSPORT_NONE);
    assert_int_equal(values[1], 2);
    assert_ok(davit_comm_destroy(comm));
}

static void arrays_of_requests_tell_of_each(void **state)
{
    davit_comm comm = comm_with("auto");
    int32_t values[] = {0, 0, 8};
    const davit_view views[] = {scalar(&values[0]), scalar(&values[1]), scalar(&values[2])};
    davit_message_info infos[3] = {{.size = sizeof *infos}};
    davit_request requests[3] = {NULL};
    davit_status statuses[3];
    int index = 0;
    bool done = true;

    (void)state;
    assert_ok(davit_irecv(&views[0], world_rank(), 0, comm, &requests[0], NULL));
    assert_ok(davit_irecv(&views[1], world_rank(), 1, comm, &requests[2], NULL));
    assert_ok(davit_test_any(&done, &index, requests, 3, NULL));
    assert_true(!done && index == 3);
    assert_error(davit_comm_destroy(comm), DAVIT_ERROR_STATE, "still alive");
    requests[1] = requests[0];
    assert_error(davit_wait_all(requests, 3, NULL, NULL), DAVIT_ERROR_ARGUMENT,
                 "request 1 repeats");
    requests[1] = NULL;

    assert_ok(davit_send(&views[2], world_rank(), 1, comm, NULL));
    assert_ok(davit_test_all(&done, requests, 3, infos, statuses));
    assert_true(!done && requests[2]);
    send_new(2, 0, world_rank(), comm);
    davit_request stale = requests[0];
    assert_error(davit_wait_all(requests, 3, infos, statuses), DAVIT_ERROR_TRUNCATED, "tag 0");
    assert_true(statuses[0] == DAVIT_ERROR_TRUNCATED && !statuses[1] && !statuses[2]);
    assert_true(infos[2].tag == 1 && infos[2].count == 1 && values[1] == 8);
    assert_true(!requests[0] && !requests[2]);
    assert_ok(davit_wait_any(&index, requests, 3, NULL));
    assert_int_equal(index, 3);
    assert_error(davit_wait(stale, NULL), DAVIT_ERROR_HANDLE, "stale");
    assert_error(davit_test(&done, NULL, NULL), DAVIT_ERROR_HANDLE, "null");
    assert_error(davit_wait_all(NULL, 1, NULL, NULL), DAVIT_ERROR_ARGUMENT, "requests is NULL");
    assert_error(davit_wait_all(requests, -1, NULL, NULL), DAVIT_ERROR_ARGUMENT, "negative");
    assert_ok(davit_comm_destroy(comm));
}

static void a_bad_send_reaches_its_receiver(void **state)
{
    davit_comm comm = comm_with("auto");
    const array load = array_blank(MEDIUM, DAVIT_MEMORY_DEVICE, DENSE);
    const int to = next_rank();
    davit_view beyond = load.view;
    davit_request request = NULL;

    (void)state;
    beyond.stride[0] = -4;
    assert_error(davit_send(&load.view, world_size(), 0, comm, NULL), DAVIT_ERROR_ARGUMENT, "rank");
    assert_error(davit_send(&load.view, to, MPI_ANY_TAG, comm, NULL), DAVIT_ERROR_ARGUMENT, "tag");
    assert_error(davit_send(&load.view, to, 0, NULL, NULL), DAVIT_ERROR_HANDLE, "communicator");

    assert_error(davit_send(NULL, to, 0, comm, NULL), DAVIT_ERROR_ARGUMENT, "data is NULL");
    assert_error(davit_isend(&beyond, to, 0, comm, &request, NULL), DAVIT_ERROR_BOUNDS, "before");
    assert_error(davit_isend(&load.view, to, 0, comm, NULL, NULL), DAVIT_ERROR_ARGUMENT, "request");
    assert_null(request);
    send_new(MEDIUM, 6, to, comm);
    for (int k = 0; k < 3; k++)
        assert_error(davit_recv(&load.view, previous_rank(), 0, comm, NULL, NULL),
                     DAVIT_ERROR_REMOTE, "failed to send");
    array_expect(&load, 0, 0);
    receive_new(MEDIUM, 6, previous_rank(), comm);
    array_free(&load);
    assert_ok(davit_comm_destroy(comm));
}

/* More than the room that is set aside for telling of them. */
static void many_bad_sends_to_oneself_all_arrive(void **state)
{
    enum { MANY = 600 };
    davit_comm comm = comm_with("auto");
    int32_t value = 0;
    const davit_view view = scalar(&value);

    (void)state;
    for (int k = 0; k < MANY; k++)
        assert_error(davit_send(NULL, world_rank(), 0, comm, NULL), DAVIT_ERROR_ARGUMENT, "NULL");
    for (int k = 0; k < MANY; k++)
        assert_error(davit_recv(&view, world_rank(), 0, comm, NULL, NULL), DAVIT_ERROR_REMOTE, "");
    assert_ok(davit_comm_destroy(comm));
}

static void a_refused_receive_takes_no_message(void **state)
{
    davit_comm comm = comm_with("auto");
    const array load = array_full(MEDIUM, DAVIT_MEMORY_DEVICE, DENSE, 2);
    const int from = previous_rank();
    davit_view beyond = load.view;
    davit_view repeated = load.view;
    davit_message_info unsized = {0};
    davit_request request = NULL;

    (void)state;
    beyond.extent[0] *= 2;
    repeated.stride[0] = 0;
    assert_error(davit_sendrecv(&load.view, next_rank(), 0, &beyond, from, 0, comm, NULL, NULL),
                 DAVIT_ERROR_BOUNDS, "");
    assert_error(davit_irecv(&repeated, from, 0, comm, &request, NULL), DAVIT_ERROR_ARGUMENT,
                 "twice");
    assert_error(davit_recv(&load.view, from, 0, comm, &unsized, NULL), DAVIT_ERROR_ARGUMENT,
                 "size field");
    assert_error(davit_recv(NULL, from, 0, comm, NULL, NULL), DAVIT_ERROR_ARGUMENT, "data is NULL");
    assert_error(davit_recv(&load.view, -77, 0, comm, NULL, NULL), DAVIT_ERROR_ARGUMENT, "-77");
    receive_new(MEDIUM, 2, from, comm);
    array_free(&load);
    assert_ok(davit_comm_destroy(comm));
}

/* An eager message, a failed one, and one in chunks, which are probed out of their order. */
static void a_probe_describes_what_a_receive_would_get(void **unused)
{
    static const int64_t probed[] = {SHORT, 0, CHUNKS};
    const int right = (world_rank() + 1) % world_size();
    const int left = (world_rank() + world_size() - 1) % world_size();
    const array sent = array_make(CHUNKS, DAVIT_MEMORY_DEVICE, DENSE);
    const array got = array_make(CHUNKS, DAVIT_MEMORY_DEVICE, DENSE);
    davit_message_info info = {.size = sizeof info};
    davit_request request = NULL;
    davit_comm comm = NULL;
    davit_view part = sent.view;
    bool found = true;

    (void)unused;
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    assert_ok(davit_iprobe(&found, MPI_ANY_SOURCE, 9, comm, &info));
    assert_false(found);
    assert_ok(davit_probe(MPI_PROC_NULL, 0, comm, &info));
    assert_int_equal(info.source, MPI_PROC_NULL);
    assert_error(davit_probe(world_size(), 0, comm, NULL), DAVIT_ERROR_ARGUMENT, "no rank");

    part.extent[0] = SHORT;
    assert_ok(davit_send(&part, right, 0, comm, NULL));
    assert_error(davit_send(NULL, right, 1, comm, NULL), DAVIT_ERROR_ARGUMENT, NULL);
    assert_ok(davit_isend(&sent.view, right, 2, comm, &request, NULL));
    for (int tag = 2; tag >= 0; tag--) {
        assert_ok(davit_probe(MPI_ANY_SOURCE, tag, comm, &info));
        assert_true(info.source == left && info.tag == tag && info.count == probed[tag]);
    }
    for (int tag = 0; tag < 3; tag++) {
        assert_ok(davit_iprobe(&found, left, MPI_ANY_TAG, comm, &info));
        assert_true(found && info.tag == tag);
        assert_int_equal(davit_recv(&got.view, left, tag, comm, NULL, NULL),
                         tag == 1 ? DAVIT_ERROR_REMOTE : DAVIT_SUCCESS);
    }
    assert_ok(davit_iprobe(&found, left, MPI_ANY_TAG, comm, NULL));
    assert_false(found);
    assert_ok(davit_wait(request, NULL));
    assert_ok(davit_comm_destroy(comm));
    assert_ok(davit_free(sent.base, NULL));
    assert_ok(davit_free(got.base, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_message_fills_the_first_elements),
        cmocka_unit_test(a_long_or_mistyped_message_is_dropped),
        cmocka_unit_test(wildcards_keep_each_senders_order),
        cmocka_unit_test(opaque_elements_of_odd_sizes_arrive),
        cmocka_unit_test(pageable_memory_is_consumed_by_isend),
        cmocka_unit_test(messages_come_after_their_streams_work),
        cmocka_unit_test(data_may_be_on_another_device),
        cmocka_unit_test(a_receive_spares_what_a_send_has_yet_to_read),
        cmocka_unit_test(receives_match_in_the_order_of_their_posting),
        cmocka_unit_test(traffic_never_meets_the_users),
        cmocka_unit_test(the_null_rank_takes_and_gives_nothing),
        cmocka_unit_test(arrays_of_requests_tell_of_each),
        cmocka_unit_test(a_bad_send_reaches_its_receiver),
        cmocka_unit_test(many_bad_sends_to_oneself_all_arrive),
        cmocka_unit_test(a_refused_receive_takes_no_message),
        cmocka_unit_test(a_probe_describes_what_a_receive_would_get),
    };

    return RUN_UNDER_MPI(tests);
}
