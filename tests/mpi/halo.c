/* Halo exchanges: their order against streams and ranks, and the lives of their mappings. */
#include "tests/mpi/grid.h"

#define MIB ((size_t)1 << 20)

static void need_ipc(void)
{
    if (on_backend("host") || world_size() == 1)
        skip_because("there is no IPC on the host back end or with one rank");
}

static void shared_column_is_not_sent(void **unused)
{
    /* Columns 1 to 5, of which each neighbour also holds an outer one, and two ghosts a side. */
    int32_t row[9] = {0, 0, 1, 2, 3, 4, 5, 0, 0};
    const davit_halo_exchange_options options = {.size = sizeof options,
                                                 .shared = (const int[]){1}};
    ring r = ring_place();
    const davit_halo_options plan = {.size = sizeof plan,
                                     .neighbours = (const int[]){r.left, r.right}};
    davit_view view;

    (void)unused;
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_ok(davit_halo_create(&r.halo, r.comm, 1, (const int[]){2}, &plan));
    assert_ok(davit_view_init(&view, row, DAVIT_TYPE_INT32, 1, (const int64_t[]){9}));
    assert_ok(davit_halo_exchange(r.halo, &view, 1, &options, NULL));
    assert_memory_equal(row, ((const int32_t[]){3, 4, 1, 2, 3, 4, 5, 2, 3}), sizeof row);
    ring_close(&r);
}

static void corner_of_an_l_is_found(void **unused)
{
    /* Rank 1 is right of rank 0 and rank 2 above it, so 1 and 2 touch only at a corner. */
    const int none = MPI_PROC_NULL;
    const int faces[][4] = {
        {none, 1, none, 2}, {0, none, none, none}, {none, none, 0, none}, {none, none, none, none}};
    const int rank = world_rank();
    const davit_halo_options options = {.size = sizeof options,
                                        .neighbours = faces[rank < 3 ? rank : 3]};
    int32_t cells[3][3] = {{-1, -1, -1}, {-1, rank, -1}, {-1, -1, -1}};
    davit_view view;
    ring r;

    (void)unused;
    if (world_size() < 3)
        skip_because("an L has three ranks");
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_ok(davit_halo_create(&r.halo, r.comm, 2, (const int[]){1, 1}, &options));
    assert_ok(davit_view_init(&view, cells, DAVIT_TYPE_INT32, 2, (const int64_t[]){3, 3}));
    assert_ok(davit_halo_exchange(r.halo, &view, 1, NULL, NULL));
    assert_int_equal(cells[2][0], rank == 1 ? 2 : -1);
    assert_int_equal(cells[0][2], rank == 2 ? 1 : -1);
    assert_int_equal(cells[2][2], -1);
    ring_close(&r);
}

/* The fill before each exchange and the copy before the next fill are still queued when it begins,
 * and the ghosts are read on another stream as soon as it ends. */
static void values_are_current(void **unused)
{
    const int steps = on_gpu() && world_size() > 2 ? 100 : 1000;
    const davit_view fields[] = {field_alloc(0), field_alloc(0)};
    davit_stream work = NULL;
    davit_stream reader = NULL;
    double *late = NULL;

    (void)unused;
    assert_ok(davit_stream_create(&work, NULL));
    assert_ok(davit_stream_create(&reader, NULL));
    assert_ok(DAVIT_ALLOC(&late, CELLS, DAVIT_MEMORY_PINNED, NULL));
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        const ring r = ring_open(*transport);
        for (int step = 0; step < steps; step++) {
            const davit_view *field = &fields[step / 3 % 2];
            assert_ok(field_stamp(field, step, work));
            assert_ok(ring_exchange(&r, field, step / 7 % 2, work));
            field_check(field, &r, step, reader);
            if (step > 0)
                check_cells(late, &r, step - 1);
            assert_ok(davit_memcpy(late, field->data, CELLS * sizeof *late, work));
        }
        assert_ok(davit_stream_sync(work));
        ring_close(&r);
    }
    assert_ok(davit_free(late, NULL));
    assert_ok(davit_free(fields[0].data, NULL));
    assert_ok(davit_free(fields[1].data, NULL));
    assert_ok(davit_stream_destroy(work));
    assert_ok(davit_stream_destroy(reader));
}

static void barrier_if(bool now)
{
    if (now)
        MPI_Barrier(MPI_COMM_WORLD);
}

/* Even ranks finish before a barrier that odd ranks pass before they finish, and odd ranks start
 * only after a barrier that even ranks reach when they have started. */
static void halves_need_no_more_than_they_promise(void **unused)
{
    const bool even = world_rank() % 2 == 0;
    void *data = NULL;
    davit_view field;

    (void)unused;
    /* Faces too large for MPI to send eagerly, and more than one chunk. */
    const int64_t extent[] = {150000, 3};
    assert_ok(davit_alloc(&data, 450000 * sizeof(double), DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_view_init(&field, data, DAVIT_TYPE_DOUBLE, 2, extent));
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        const ring r = ring_open(*transport);
        for (int step = 0; step < 3; step++) {
            double ends[2];
            assert_ok(field_stamp(&field, step, NULL));
            barrier_if(!even);
            assert_ok(davit_halo_start(r.halo, &field, 1, NULL, NULL));
            barrier_if(even);
            barrier_if(!even);
            assert_ok(davit_halo_finish(r.halo, NULL));
            barrier_if(even);
            assert_ok(davit_memcpy(&ends[0], data, sizeof(double), NULL));
            assert_ok(davit_memcpy(&ends[1], (double *)data + 449999, sizeof(double), NULL));
            assert_true(ends[0] == step_value(r.left, step) &&
                        ends[1] == step_value(r.right, step));
        }
        ring_close(&r);
    }
    assert_ok(davit_free(data, NULL));
}

/* Faces that grow past the inbox, fill all of its slices, and then only some. */
static void large_faces_of_changing_sizes(void **unused)
{
    enum { MOST = 70001 };
    static const int64_t rows[] = {20000, 20000, MOST, MOST, MOST, 33333, 1, MOST};
    int64_t *cells = malloc(sizeof(int64_t) * 3 * MOST);
    void *data = NULL;

    (void)unused;
    assert_ok(davit_alloc(&data, sizeof(int64_t) * 3 * MOST, DAVIT_MEMORY_DEVICE, NULL));
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        const ring r = ring_open(*transport);
        const int owners[] = {r.left, world_rank(), r.right};
        for (int64_t step = 0; step < 8; step++) {
            const int64_t n = rows[step];
            davit_view field;
            for (int64_t k = 0; k < 3 * n; k++)
                cells[k] = k / n == 1 ? ((k % n) * 8 + step) * 1000 + world_rank() : -1;
            assert_ok(davit_view_init(&field, data, DAVIT_TYPE_INT64, 2, (int64_t[]){n, 3}));
            assert_ok(davit_memcpy(data, cells, sizeof(int64_t) * 3 * (size_t)n, NULL));
            assert_ok(ring_exchange(&r, &field, step % 2, NULL));
            assert_ok(davit_memcpy(cells, data, sizeof(int64_t) * 3 * (size_t)n, NULL));
            for (int64_t k = 0; k < 3 * n; k++)
                assert_int_equal(cells[k], ((k % n) * 8 + step) * 1000 + owners[k / n]);
        }
        ring_close(&r);
    }
    assert_ok(davit_free(data, NULL));
    free(cells);
}

/* A rank that is its own neighbour learns of the end from the kernel, here one of many blocks. */
static void own_ghosts_are_whole_at_once(void **unused)
{
    enum { LONG = 1 << 18, STRIDE = 1021, SAMPLES = LONG / STRIDE };
    ring r = {.left = world_rank(), .right = world_rank()};
    davit_stream streams[2] = {NULL, NULL};
    double *seen = NULL;
    void *data = NULL;
    davit_view field;
    davit_view some;
    davit_view copy;

    (void)unused;
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_ok(ring_plan(&r));
    assert_ok(davit_stream_create(&streams[0], NULL));
    assert_ok(davit_stream_create(&streams[1], NULL));
    assert_ok(davit_alloc(&data, sizeof(double) * 3 * LONG, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(DAVIT_ALLOC(&seen, (size_t)3 * SAMPLES, DAVIT_MEMORY_PINNED, NULL));
    assert_ok(davit_view_init(&field, data, DAVIT_TYPE_DOUBLE, 2, (int64_t[]){LONG, 3}));
    assert_ok(davit_view_slice(&some, &field, 0, LONG - 1, SAMPLES, -STRIDE));
    assert_ok(davit_view_init(&copy, seen, DAVIT_TYPE_DOUBLE, 2, (int64_t[]){SAMPLES, 3}));
    for (int step = 0; step < (on_gpu() ? 1000 / world_size() / world_size() : 4); step++) {
        davit_view block;
        assert_ok(davit_view_slice(&block, &field, 1, 1, 1, 1));
        assert_ok(field_stamp(&block, step, streams[0]));
        assert_ok(ring_exchange(&r, &field, step % 2, streams[0]));
        assert_ok(davit_copy(&copy, &some, streams[1]));
        assert_ok(davit_stream_sync(streams[1]));
        for (int k = 0; k < 3 * SAMPLES; k++)
            assert_true(seen[k] == step_value(world_rank(), step));
    }
    assert_ok(davit_free(seen, NULL));
    assert_ok(davit_free(data, NULL));
    assert_ok(davit_stream_destroy(streams[0]));
    assert_ok(davit_stream_destroy(streams[1]));
    ring_close(&r);
}

static void warm_exchanges_allocate_nothing(void **unused)
{
    const int steps = on_gpu() ? 200 : world_size() == 2 ? 100000 : 1000;
    const davit_view fields[] = {field_alloc(0), field_alloc(0)};

    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        const ring r = ring_open(*transport);
        for (int step = 0; step < 32; step++)
            assert_ok(ring_exchange(&r, &fields[step / 2 % 2], step / 4 % 2, NULL));
        const int64_t heap = davit__heap_live();
        const davit_pool_info device = pool_info(DAVIT_MEMORY_DEVICE);
        const davit_pool_info pinned = pool_info(DAVIT_MEMORY_PINNED);
        if (!on_backend("check")) /* whose queues are on the heap */
            davit__heap_fail(1, true);
        for (int step = 0; step < steps; step++)
            assert_ok(ring_exchange(&r, &fields[step / 3 % 2], step / 5 % 2, NULL));
        assert_int_equal(davit__heap_fail(0, false), 0);
        assert_int_equal(davit__heap_live(), heap);
        assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).used_bytes, device.used_bytes);
        assert_int_equal(pool_info(DAVIT_MEMORY_PINNED).used_bytes, pinned.used_bytes);
        ring_step(&r, &fields[0], 1, false);
        ring_close(&r);
    }
    assert_ok(davit_free(fields[0].data, NULL));
    assert_ok(davit_free(fields[1].data, NULL));
}

static void more_slabs_than_slots(void **unused)
{
    enum { SLABS = 70 };
    davit_view fields[SLABS];

    (void)unused;
    need_ipc();
    if (world_size() > 3)
        skip_because("each rank holds 1.2 GiB");
    if (on_backend("check"))
        assert_ok(davit_setting_set("CHECK_POISON", "4k"));
    const ring r = ring_open("ipc");
    for (int k = 0; k < SLABS; k++)
        fields[k] = field_alloc(17 * MIB);
    for (int step = 0; step < 2 * SLABS; step++)
        ring_step(&r, &fields[step % SLABS], step, false);

    for (int k = 0; k < SLABS; k++)
        assert_ok(field_stamp(&fields[k], k, NULL));
    assert_ok(davit_halo_exchange(r.halo, fields, SLABS, NULL, NULL));
    for (int k = 0; k < SLABS; k++)
        field_check(&fields[k], &r, k, NULL);
    ring_close(&r);
    for (int k = 0; k < SLABS; k++)
        assert_ok(davit_free(fields[k].data, NULL));
    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    assert_ok(davit_setting_set("CHECK_POISON", NULL));
}

static void transport_is_the_one_asked_for(void **unused)
{
    const davit_view field = field_alloc(0);

    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        const ring r = ring_open(*transport);
        davit_transport_info way = {.size = sizeof way};
        for (int step = 0; step < 4; step++)
            ring_step(&r, &field, step, step > 1);
        assert_ok(davit_halo_query(&way, r.halo, (const int[]){1}));
        if (strcmp(davit_transport_name(way.transport), world_size() == 1 ? "local" : *transport) !=
            0)
            fail_msg("asked for %s, got %s: %s", *transport, davit_transport_name(way.transport),
                     way.reason);
        ring_close(&r);
    }
    assert_ok(davit_free(field.data, NULL));
}

static void own_ghosts_are_counted_as_copies(void **unused)
{
    davit_counter_info counted = {.size = sizeof counted};
    MPI_Comm alone;
    davit_comm comm;
    davit_halo halo;
    davit_view view;
    double *cells;

    (void)unused;
    MPI_Cart_create(MPI_COMM_SELF, 2, (const int[]){1, 1}, (const int[]){1, 1}, 0, &alone);
    assert_ok(davit_comm_create(&comm, alone));
    assert_ok(davit_halo_create(&halo, comm, 2, (const int[]){1, 1}, NULL));
    assert_ok(DAVIT_ALLOC(&cells, 12 * 7, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_view_init(&view, cells, DAVIT_TYPE_DOUBLE, 2, (const int64_t[]){12, 7}));
    assert_ok(davit_counter_reset());
    assert_ok(davit_halo_exchange(halo, &view, 1, NULL, NULL));
    assert_ok(davit_counter_query(&counted, DAVIT_DIRECTION_DEVICE_TO_DEVICE));
    assert_int_equal(counted.copies, 8);
    assert_int_equal(counted.bytes, (12 * 7 - 10 * 5) * sizeof *cells);
    assert_ok(davit_free(cells, NULL));
    assert_ok(davit_halo_destroy(halo));
    assert_ok(davit_comm_destroy(comm));
    MPI_Comm_free(&alone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transport_is_the_one_asked_for),
        cmocka_unit_test(shared_column_is_not_sent),
        cmocka_unit_test(corner_of_an_l_is_found),
        cmocka_unit_test(values_are_current),
        cmocka_unit_test(halves_need_no_more_than_they_promise),
        cmocka_unit_test(large_faces_of_changing_sizes),
        cmocka_unit_test(own_ghosts_are_whole_at_once),
        cmocka_unit_test(own_ghosts_are_counted_as_copies),
        cmocka_unit_test(warm_exchanges_allocate_nothing),
        cmocka_unit_test(more_slabs_than_slots),
    };

    return RUN_UNDER_MPI(tests);
}
