/* Whose memory a message comes from, how much the library takes, and faults that others shipped. */
#include "tests/message/support.h"

/* From rank 0 to rank 1, with a sender that waits for its receiver however loaded the machine is.
 * Gives both ranks the transport that the receiver reports. */
static davit_transport deliver(const davit_view *out, const davit_view *in, davit_comm comm)
{
    davit_message_info info = {.size = sizeof info};
    int transport = DAVIT_TRANSPORT_NONE;

    set("SEND_PATIENCE", "100000000");
    if (world_rank() == 0)
        assert_ok(davit_send(out, 1, 0, comm, NULL));
    if (world_rank() == 1)
        assert_ok(davit_recv(in, 0, 0, comm, &info, NULL));
    set("SEND_PATIENCE", NULL);
    transport = (int)info.transport;
    MPI_Bcast(&transport, 1, MPI_INT, 1, MPI_COMM_WORLD);
    return (davit_transport)transport;
}

static davit_view bytes_at(void *data, int64_t count)
{
    davit_view view;

    assert_ok(davit_view_init(&view, data, DAVIT_TYPE_UINT8, 1, &count));
    return view;
}

static int64_t copies(davit_direction direction)
{
    davit_counter_info info = {.size = sizeof info};

    assert_ok(davit_counter_query(&info, direction));
    return info.copies;
}

ON_EACH_TRANSPORT(a_message_takes_its_pairs_transport)
{
    for (layout shape = 0; shape < LAYOUTS; shape++) {
        const array out = array_full(CHUNKS, DAVIT_MEMORY_DEVICE, shape, 1);
        const array in = array_blank(CHUNKS, DAVIT_MEMORY_DEVICE, shape);

        assert_ok(davit_counter_reset());
        const davit_transport taken = deliver(&out.view, &in.view, comm);
        assert_int_equal(taken, transport_to(comm, 1 - world_rank()));
        if (taken == DAVIT_TRANSPORT_IPC || taken == DAVIT_TRANSPORT_AWARE)
            assert_int_equal(copies(DAVIT_DIRECTION_DEVICE_TO_HOST), 0);
        if (taken == DAVIT_TRANSPORT_IPC)
            assert_int_equal(copies(DAVIT_DIRECTION_DEVICE_TO_DEVICE), world_rank());
        array_expect(&in, 1, world_rank() == 1 ? CHUNKS : 0);
        array_free(&out);
        array_free(&in);
    }
}

ON_EACH_TRANSPORT(awkward_sizes_arrive)
{
    static const int64_t sizes[] = {1, 65, 3584, 3585, MIB, MIB + 1, 2097275, 2267136};
    enum { WORDS = 600000 };
    const array out = array_full(WORDS, DAVIT_MEMORY_DEVICE, DENSE, 5);
    const array in = array_make(WORDS, DAVIT_MEMORY_DEVICE, DENSE);
    int32_t *image = array_image(&out, 5, WORDS);
    unsigned char *got = malloc((size_t)WORDS * 4);

    for (size_t k = 0; k < COUNT_OF(sizes); k++) {
        const davit_view from = bytes_at((char *)out.view.data + 1, sizes[k]);
        const davit_view to = bytes_at(in.view.data, WORDS * 4);

        array_set(&in, 0, 0);
        deliver(&from, &to, comm);
        assert_ok(davit_memcpy(got, to.data, (size_t)sizes[k] + 1, NULL));
        if (world_rank() == 1)
            assert_memory_equal(got, (char *)(image + 1) + 1, (size_t)sizes[k]);
        assert_int_equal(got[sizes[k]], 0xff);
    }
    free(got);
    free(image);
    array_free(&out);
    array_free(&in);
}

static void expect_all(const davit_view *view, int64_t value)
{
    static const davit_op ops[] = {DAVIT_OP_MIN, DAVIT_OP_MAX};
    int64_t found = -1;
    davit_view result;

    assert_ok(davit_view_init(&result, &found, DAVIT_TYPE_INT64, 0, NULL));
    for (size_t k = 0; k < COUNT_OF(ops); k++) {
        assert_ok(davit_reduce(&result, view, ops[k], NULL));
        assert_int_equal(found, value);
    }
}

/* Sends all of `out` at once, holding 1, 2, 3 and so on, and says how many went by IPC. */
static int deliver_together(const davit_view *out, int count, davit_comm comm)
{
    davit_request requests[100];
    int by_ipc = 0;

    if (world_rank() == 0) {
        for (int k = 0; k < count; k++) {
            assert_ok(davit_fill_bytes(&out[k], (unsigned char)(k + 1), NULL));
            assert_ok(davit_isend(&out[k], 1, 0, comm, &requests[k], NULL));
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int k = 0; world_rank() == 1 && k < count; k++) {
        davit_message_info info = {.size = sizeof info};

        assert_ok(davit_fill_bytes(&out[k], 0, NULL));
        assert_ok(davit_recv(&out[k], 0, 0, comm, &info, NULL));
        expect_all(&out[k], k + 1);
        by_ipc += info.transport == DAVIT_TRANSPORT_IPC;
    }
    MPI_Bcast(&by_ipc, 1, MPI_INT, 1, MPI_COMM_WORLD);
    if (world_rank() == 0)
        assert_ok(davit_wait_all(requests, count, NULL, NULL));
    return by_ipc;
}

ON_EACH_TRANSPORT(slices_of_one_allocation_stay_apart)
{
    davit_view slices[4];
    char *data = NULL;

    assert_ok(DAVIT_ALLOC(&data, 4 * MIB, DAVIT_MEMORY_DEVICE, NULL));
    for (int k = 0; k < 4; k++)
        slices[k] = bytes_at(data + k * MIB, MIB);
    deliver_together(slices, 4, comm);
    assert_int_equal(deliver_together(slices, 4, comm),
                     transport_to(comm, 1 - world_rank()) == DAVIT_TRANSPORT_IPC ? 4 : 0);
    assert_ok(davit_free(data, NULL));
}

/* Each of these has a slab of its own, and only its start is touched. */
enum { SLAB = 33 * MIB, TOUCHED = 8192 };

static davit_comm comm_with_ipc(void)
{
    if (on_backend("host"))
        skip_because("the host back end has no IPC");
    return comm_with("ipc");
}

static void more_slabs_in_flight_than_mappings_arrive(void **state)
{
    enum { SLABS = 70 };
    davit_comm comm = comm_with_ipc();
    davit_view views[SLABS];

    (void)state;
    set("CHECK_POISON", "4K");
    for (int k = 0; k < SLABS; k++) {
        void *data = NULL;

        assert_ok(
            davit_alloc(&data, world_rank() == 0 ? SLAB : TOUCHED, DAVIT_MEMORY_DEVICE, NULL));
        views[k] = bytes_at(data, TOUCHED);
    }
    deliver_together(views, SLABS, comm);
    assert_in_range(deliver_together(views, SLABS, comm), 1, SLABS - 1);

    /* The slabs that found no place get one as the others fall idle. */
    for (int turn = 0; deliver(&views[SLABS - 1], &views[0], comm) != DAVIT_TRANSPORT_IPC; turn++)
        assert_true(turn < 4);
    assert_ok(davit_comm_destroy(comm));
    for (int k = 0; k < SLABS; k++)
        assert_ok(davit_free(views[k].data, NULL));
    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    set("CHECK_POISON", NULL);
}

/* Closing a mapping may wait for every stream. On check, work stays queued for two queries. */
static void expect_mapped_beside_work(const array *note, size_t slabs, davit_comm comm)
{
    const array busy = array_blank(1, DAVIT_MEMORY_PINNED, DENSE);
    davit_stream stream = NULL;

    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_fill_bytes(&busy.view, 1, stream));
    for (int k = 0; k < 2; k++) {
        assert_ok(davit_send(&note->view, MPI_PROC_NULL, 0, comm, NULL));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (world_rank() == 0)
        assert_ok(davit_send(&note->view, MPI_PROC_NULL, 0, comm, NULL));
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).slabs, slabs);
    assert_ok(davit_stream_destroy(stream));
    array_free(&busy);
}

/* On check, releasing a slab that another process maps would end the program. */
static void a_trimmed_slab_returns_once_its_mapping_is_gone(void **state)
{
    davit_comm comm = comm_with_ipc();
    const array note = array_blank(1, DAVIT_MEMORY_HOST, DENSE);

    (void)state;
    set("CHECK_POISON", "4K");
    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    const size_t others = pool_info(DAVIT_MEMORY_DEVICE).slabs;
    for (int turn = 0; turn < 3; turn++) {
        void *data = NULL;

        assert_ok(davit_alloc(&data, SLAB, DAVIT_MEMORY_DEVICE, NULL));
        const davit_view view = bytes_at(data, TOUCHED);
        assert_ok(davit_fill_bytes(&view, (unsigned char)(world_rank() ? 99 : turn), NULL));
        assert_int_equal(deliver(&view, &view, comm), DAVIT_TRANSPORT_IPC);
        expect_all(&view, turn);
        assert_ok(davit_free(data, NULL));
        assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
        assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).slabs, others + (world_rank() == 0));

        if (turn == 0 && on_backend("check"))
            expect_mapped_beside_work(&note, others + (world_rank() == 0), comm);

        /* One message each to ask, to let go, and to see that. */
        for (int k = 0; k < 3; k++)
            deliver(&note.view, &note.view, comm);
        assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).slabs, others);
    }
    set("CHECK_POISON", NULL);
    array_free(&note);
    assert_ok(davit_comm_destroy(comm));
}

/* The first message stays unreceived while every other slab that can be taken back is. */
static void a_mapping_in_use_is_never_evicted(void **state)
{
    enum { SLABS = 66 };
    davit_comm comm = comm_with_ipc();
    davit_message_info info = {.size = sizeof info};
    davit_request request = NULL;
    davit_view views[SLABS];

    (void)state;
    set("CHECK_POISON", "4K");
    for (int k = 0; k < SLABS; k++) {
        void *data = NULL;

        assert_ok(davit_alloc(&data, world_rank() ? TOUCHED : SLAB, DAVIT_MEMORY_DEVICE, NULL));
        views[k] = bytes_at(data, TOUCHED);
        assert_ok(davit_fill_bytes(&views[k], (unsigned char)(world_rank() ? 99 : k + 1), NULL));
        assert_int_equal(deliver(&views[k], &views[k], comm), DAVIT_TRANSPORT_IPC);
        if (k == 0 && world_rank() == 0)
            assert_ok(davit_isend(&views[0], 1, 1, comm, &request, NULL));
    }
    if (world_rank() == 1) {
        if (on_backend("check")) /* a mapping that was closed cannot come back */
            fail_calls("ipc_open", 1, true);
        assert_ok(davit_recv(&views[1], 0, 1, comm, &info, NULL));
        fail_calls(NULL, 0, false);
        assert_int_equal(info.transport, DAVIT_TRANSPORT_IPC);
        expect_all(&views[1], 1);
    }
    set("SEND_PATIENCE", "100000000");
    assert_ok(davit_wait_all(&request, 1, NULL, NULL));
    set("SEND_PATIENCE", NULL);
    assert_ok(davit_comm_destroy(comm));
    for (int k = 0; k < SLABS; k++)
        assert_ok(davit_free(views[k].data, NULL));
    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    set("CHECK_POISON", NULL);
}

/* A buffered send still names the slab that it came from, and its receiver will map that. */
static void a_trimmed_slab_stays_while_a_message_names_it(void **state)
{
    davit_comm comm = comm_with_ipc();
    const array note = array_blank(1, DAVIT_MEMORY_HOST, DENSE);
    void *data = NULL;

    (void)state;
    set("CHECK_POISON", "4K");
    assert_ok(davit_alloc(&data, SLAB, DAVIT_MEMORY_DEVICE, NULL));
    const davit_view view = bytes_at(data, TOUCHED);
    assert_ok(davit_fill_bytes(&view, (unsigned char)(world_rank() ? 99 : 7), NULL));
    if (world_rank() == 0) {
        assert_ok(davit_send(&view, 1, 1, comm, NULL));
        assert_ok(davit_free(data, NULL));
        assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    }
    for (int k = 0; k < 3; k++)
        deliver(&note.view, &note.view, comm);
    if (world_rank() == 1) {
        assert_ok(davit_recv(&view, 0, 1, comm, NULL, NULL));
        expect_all(&view, 7);
        assert_ok(davit_free(data, NULL));
        assert_int_equal(transport_to(comm, 0), DAVIT_TRANSPORT_IPC);
    }
    set("CHECK_POISON", NULL);
    array_free(&note);
    assert_ok(davit_comm_destroy(comm));
}

/* The stream of a receive that is to stop in the middle of its copy. */
static davit_stream pausing;

static void let_the_sender_act(void *unused)
{
    (void)unused;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* A receive first waits for its stream, and then polls MPI. So this work comes before its copy. */
int MPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
    davit_stream stream = pausing;

    if (stream) {
        pausing = NULL;
        assert_ok(davit_stream_call(stream, let_the_sender_act, NULL));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return PMPI_Test(request, done, status);
}

/* The sender has no patience, but it is too late to buffer what the receiver has begun to copy. */
static void a_send_lasts_until_its_receiver_has_copied(void **state)
{
    davit_request request = NULL;
    davit_stream stream = NULL;
    bool done = false;

    (void)state;
    if (!on_backend("check"))
        skip_because("only on check does a callback run on the thread that may call MPI");

    davit_comm comm = comm_with_ipc();
    const array load = array_full(MEDIUM, DAVIT_MEMORY_DEVICE, DENSE, 1);
    assert_ok(davit_stream_create(&stream, NULL));
    assert_int_equal(deliver(&load.view, &load.view, comm), DAVIT_TRANSPORT_IPC);
    set("SEND_PATIENCE", "0");
    if (world_rank() == 0) {
        array_set(&load, 2, MEDIUM);
        MPI_Barrier(MPI_COMM_WORLD);
        assert_ok(davit_isend(&load.view, 1, 0, comm, &request, NULL));
        MPI_Barrier(MPI_COMM_WORLD);
        assert_ok(davit_test(&done, request, NULL));
        if (done)
            array_set(&load, 3, MEDIUM);
        MPI_Barrier(MPI_COMM_WORLD);
    } else {
        assert_ok(davit_irecv(&load.view, 0, 0, comm, &request, stream));
        pausing = stream;
    }
    if (!done)
        assert_ok(davit_wait(request, NULL));
    if (world_rank() == 1)
        array_expect(&load, 2, MEDIUM);
    set("SEND_PATIENCE", NULL);
    assert_ok(davit_stream_destroy(stream));
    array_free(&load);
    assert_ok(davit_comm_destroy(comm));
}

static void *foreign;

static void send_foreign(davit_comm comm)
{
    const davit_view view = bytes_at(foreign, MIB);

    for (int turn = 1; turn <= 2; turn++) {
        assert_ok(davit_fill_bytes(&view, (unsigned char)(world_rank() ? 99 : turn), NULL));
        assert_int_equal(deliver(&view, &view, comm), transport_to(comm, 1 - world_rank()));
        expect_all(&view, turn);
    }
}

static void foreign_device_memory_arrives(void **state)
{
    const dvt_memory_ops *memory = davit__backend()->memory;
    const int device = davit__device_current();

    (void)state;
    assert_ok(memory->alloc(&foreign, MIB, DAVIT_MEMORY_DEVICE, device));
    on_each_transport(send_foreign);
    memory->free(foreign, DAVIT_MEMORY_DEVICE, device);
}

static void memory_of_the_vendors_ordered_pool_arrives(void **state)
{
    const bool cuda = on_backend("cuda");
    int (*allocate)(void **pointer, size_t bytes, void *stream) = NULL;
    int (*release)(void *pointer, void *stream) = NULL;

    (void)state;
    if (!cuda && !on_backend("hip"))
        skip_because("only a GPU's runtime has such a pool");
    void *library = dlopen(cuda ? "libcuda.so.1" : "libamdhip64.so", RTLD_NOW);
    if (!library)
        skip_because("the vendor's library is not on the search path");
    void *symbols[] = {dlsym(library, cuda ? "cuMemAllocAsync" : "hipMallocAsync"),
                       dlsym(library, cuda ? "cuMemFreeAsync" : "hipFreeAsync")};
    memcpy((void *)&allocate, (const void *)&symbols[0], sizeof allocate);
    memcpy((void *)&release, (const void *)&symbols[1], sizeof release);
    assert_ok(davit_device_set(davit__device_current()));
    assert_ok(davit_device_sync());
    if (on_any_rank(!allocate || !release || allocate(&foreign, MIB, NULL) != 0))
        skip_because("the vendor's pool gives no memory here");
    assert_ok(davit_device_sync());
    on_each_transport(send_foreign);
    assert_true(release && release(foreign, NULL) == 0);
}

static size_t reserved_bytes(void)
{
    return pool_info(DAVIT_MEMORY_DEVICE).reserved_bytes +
           pool_info(DAVIT_MEMORY_HOST).reserved_bytes +
           pool_info(DAVIT_MEMORY_PINNED).reserved_bytes;
}

/* The slack is for what happens to be in flight, and for a pool's first buffer of a kind. */
ON_EACH_TRANSPORT(memory_stays_flat)
{
    const int turns = on_backend("host") ? 100000 : on_backend("check") ? 5000 : 1000;
    const array out = array_full(4000, DAVIT_MEMORY_DEVICE, DENSE, 1);
    const array in = array_blank(4000, DAVIT_MEMORY_DEVICE, DENSE);
    int64_t live = 0;
    size_t reserved = 0;

    for (int turn = -100; turn < turns; turn++) {
        davit_request request = NULL;

        if (turn == 0) {
            live = davit__heap_live();
            reserved = reserved_bytes();
        }
        assert_ok(davit_isendrecv(&out.view, next_rank(), 0, &in.view, previous_rank(), 0, comm,
                                  &request, NULL));
        assert_ok(davit_wait(request, NULL));
    }
    assert_in_range(davit__heap_live(), 0, live + 100);
    assert_in_range(reserved_bytes(), 0, reserved + 8 * MIB);
    array_expect(&in, 1, 4000);
    array_free(&out);
    array_free(&in);
}

/* All of the message is buffered when isend returns. */
ON_EACH_TRANSPORT(buffered_sends_keep_to_the_caps)
{
    const array out = array_full(SEGMENTS, DAVIT_MEMORY_DEVICE, DENSE, 1);
    const size_t before = pool_info(DAVIT_MEMORY_DEVICE).used_bytes;

    set("STAGING_LIMIT", "2M");
    set("SEND_DEVICE_LIMIT", "1M");
    assert_ok(davit_send(&out.view, next_rank(), 0, comm, NULL));
    assert_in_range(pool_info(DAVIT_MEMORY_PINNED).used_bytes, 0, 2 * MIB);
    assert_in_range(pool_info(DAVIT_MEMORY_DEVICE).used_bytes - before, 0, MIB);
    assert_in_range(pool_info(DAVIT_MEMORY_HOST).used_bytes, SEGMENTS * 4 - 3 * MIB, SEGMENTS * 4);
    MPI_Barrier(MPI_COMM_WORLD);
    receive_new(SEGMENTS, 1, previous_rank(), comm);
    set("STAGING_LIMIT", NULL);
    set("SEND_DEVICE_LIMIT", NULL);
    array_free(&out);
}

/* Each part of 257 MiB holds its own number, so a chunk that is lost or misplaced shows. */
static void send_over_2_gib(davit_comm comm)
{
    enum { PARTS = 9, PART = 257 * MIB + 3 };
    char *data = NULL;

    assert_ok(DAVIT_ALLOC(&data, (size_t)PARTS * PART, DAVIT_MEMORY_DEVICE, NULL));
    const davit_view whole = bytes_at(data, (int64_t)PARTS * PART);
    for (int64_t k = 0; k < PARTS; k++)
        assert_ok(
            davit_memset(data + k * PART, (unsigned char)(world_rank() ? 99 : k), PART, NULL));
    assert_int_equal(deliver(&whole, &whole, comm), transport_to(comm, 1 - world_rank()));
    for (int64_t k = 0; k < PARTS; k++) {
        const davit_view part = bytes_at(data + k * PART, PART);
        expect_all(&part, k);
    }
    assert_ok(davit_free(data, NULL));
}

static void a_message_over_2_gib_arrives(void **state)
{
    (void)state;
    if (!on_gpu())
        skip_because("it takes 5 GiB, and so runs only on a GPU");
    on_each_transport(send_over_2_gib);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_takes_its_pairs_transport),
        cmocka_unit_test(awkward_sizes_arrive),
        cmocka_unit_test(slices_of_one_allocation_stay_apart),
        cmocka_unit_test(more_slabs_in_flight_than_mappings_arrive),
        cmocka_unit_test(a_trimmed_slab_returns_once_its_mapping_is_gone),
        cmocka_unit_test(a_mapping_in_use_is_never_evicted),
        cmocka_unit_test(a_trimmed_slab_stays_while_a_message_names_it),
        cmocka_unit_test(a_send_lasts_until_its_receiver_has_copied),
        cmocka_unit_test(foreign_device_memory_arrives),
        cmocka_unit_test(memory_of_the_vendors_ordered_pool_arrives),
        cmocka_unit_test(memory_stays_flat),
        cmocka_unit_test(buffered_sends_keep_to_the_caps),
        cmocka_unit_test(a_message_over_2_gib_arrives),
    };

    return RUN_UNDER_MPI(tests);
}
