/* What reductions promise: their bits, where they run, and how the non-blocking ones move on. */
#include "tests/collective/array.h"
#include <math.h>

static const int64_t counts[] = {FEW, SOME, MANY};
enum { COUNTS = sizeof counts / sizeof *counts };

/* Magnitudes so far apart that every order of addition rounds in its own way. */
static double awkward(int rank, int64_t element)
{
    const uint64_t bits = hash((uint64_t)element * 64 + (uint64_t)rank);

    return ((double)(bits >> 11) - 4e15) / (double)(UINT64_C(1) << bits % 40) / 3;
}

static davit_view awkward_numbers(davit_memory memory, int64_t count)
{
    const davit_view view = doubles_in(memory, count, 0);
    double *values = fetch(&view);

    for (int64_t k = 0; k < count; k++)
        values[k] = awkward(world_rank(), k);
    assert_ok(davit_memcpy(view.data, values, (size_t)count * sizeof *values, NULL));
    free(values);
    return view;
}

static void assert_same_everywhere(const double *own, int64_t count)
{
    double *first = malloc((size_t)count * sizeof *first);

    assert_non_null(first);
    memcpy(first, own, (size_t)count * sizeof *first);
    MPI_Bcast(first, (int)count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    assert_memory_equal(own, first, (size_t)count * sizeof *first);
    free(first);
}

static double *sum_of(const davit_view *src, bool blocking, davit_comm comm)
{
    const davit_view dst = doubles_in(DAVIT_MEMORY_DEVICE, src->extent[0], 0);
    davit_request request = NULL;

    assert_ok(blocking ? davit_allreduce(&dst, src, DAVIT_OP_SUM, comm, NULL)
                       : davit_iallreduce(&dst, src, DAVIT_OP_SUM, comm, &request, NULL));
    if (request)
        assert_ok(davit_wait(request, NULL));
    double *sum = fetch(&dst);
    assert_ok(davit_free(dst.data, NULL));
    return sum;
}

ON_EACH_SETUP(every_rank_and_every_run_gets_the_same_bits)
{
    for (int k = 0; k < 2 * COUNTS; k++) {
        const int64_t count = counts[k / 2];
        const davit_view src =
            awkward_numbers(world_rank() % 2 ? DAVIT_MEMORY_HOST : DAVIT_MEMORY_DEVICE, count);
        double *first = sum_of(&src, k % 2, comm);
        double *second = sum_of(&src, k % 2, comm);

        assert_memory_equal(first, second, (size_t)count * sizeof *first);
        assert_same_everywhere(first, count);
        free(first);
        free(second);
        assert_ok(davit_free(src.data, NULL));
    }
}

static void compare_with_queued(davit_type type, davit_op op, int64_t count, davit_memory memory,
                                davit_comm comm)
{
    const davit_view numbers = awkward_numbers(DAVIT_MEMORY_HOST, count);
    const davit_view room[] = {doubles_in(DAVIT_MEMORY_DEVICE, count, 0),
                               doubles_in(memory, count, 0)};
    void *results[2];

    for (int k = 0; k < 2; k++) {
        const davit_view data = line_of(room[k].data, type, count);

        assert_ok(davit_copy(&data, &numbers, NULL));
        assert_ok(davit_allreduce(&data, NULL, op, comm, k == 0 ? DAVIT_STREAM_DEFAULT : NULL));
        results[k] = fetch(&room[k]);
        assert_ok(davit_free(room[k].data, NULL));
    }
    assert_memory_equal(results[0], results[1], (size_t)count * sizeof(double));
    free(results[0]);
    free(results[1]);
    assert_ok(davit_free(numbers.data, NULL));
}

ON_EACH_SETUP(a_stream_does_not_change_the_bits)
{
    const davit_comm_options options = {.size = sizeof options, .queued = true};

    assert_ok(davit_comm_create_with(&comm, MPI_COMM_WORLD, &options));
    for (int k = 0; k < COUNTS; k++) {
        const int64_t count = k == 0 ? 16 : counts[k];

        compare_with_queued(DAVIT_TYPE_DOUBLE, DAVIT_OP_SUM, count, DAVIT_MEMORY_HOST, comm);
        compare_with_queued(DAVIT_TYPE_FLOAT, DAVIT_OP_SUM, count, DAVIT_MEMORY_DEVICE, comm);
    }
    compare_with_queued(DAVIT_TYPE_DOUBLE, DAVIT_OP_PRODUCT, 16, DAVIT_MEMORY_HOST, comm);
    assert_ok(davit_comm_destroy(comm));
}

static int64_t bytes_copied(davit_direction direction)
{
    davit_counter_info info = {.size = sizeof info};

    assert_ok(davit_counter_query(&info, direction));
    return info.bytes;
}

/* Where they do not, ipc falls back to staging. */
static bool devices_reach_each_other(void)
{
    bool possible = true;
    int devices = 1;

    assert_ok(davit_device_count(&devices));
    for (int pair = 0; pair < devices * devices && possible; pair++)
        if (pair / devices != pair % devices)
            possible = peer_info(pair / devices, pair % devices).possible;
    return possible;
}

ON_ONE_SETUP(a_node_adds_in_rank_order_on_its_devices)
{
    davit_transport_info way = {.size = sizeof way};
    const davit_view data = awkward_numbers(DAVIT_MEMORY_DEVICE, MANY);

    assert_ok(davit_comm_query(&way, comm, (world_rank() + 1) % world_size()));
    assert_ok(davit_counter_reset());
    assert_ok(davit_allreduce(&data, NULL, DAVIT_OP_SUM, comm, NULL));
    const int64_t downloaded = bytes_copied(DAVIT_DIRECTION_DEVICE_TO_HOST);

    double *got = fetch(&data);
    for (int64_t k = 0; k < MANY; k++) {
        double sum = 0;
        for (int rank = 0; rank < world_size(); rank++)
            sum += awkward(rank, k);
        assert_memory_equal(&got[k], &sum, sizeof sum);
    }
    if (way.transport == DAVIT_TRANSPORT_LOCAL ||
        (way.transport == DAVIT_TRANSPORT_IPC && devices_reach_each_other()))
        assert_int_equal(downloaded, 0);
    free(got);
    assert_ok(davit_free(data.data, NULL));
}

static void large_device_data_stays_on_the_devices(void **state)
{
    if (on_backend("host"))
        skip_because("the host back end has no device of its own");
    a_node_adds_in_rank_order_on_its_devices(state);
}

/* The first element of the result, when the last rank has `odd` and the others have `usual`. */
static double combined(double usual, double odd, davit_op op, int64_t count, davit_comm comm)
{
    const davit_view data =
        doubles_in(DAVIT_MEMORY_DEVICE, count, world_rank() + 1 == world_size() ? odd : usual);

    assert_ok(davit_allreduce(&data, NULL, op, comm, NULL));
    double *got = fetch(&data);
    const double first = got[0];
    assert_same_everywhere(got, count);
    free(got);
    assert_ok(davit_free(data.data, NULL));
    return first;
}

ON_EACH_SETUP(nans_and_zeros_mean_the_same_at_every_size)
{
    for (int k = 0; k < COUNTS; k++) {
        assert_true(isnan(combined(1, NAN, DAVIT_OP_MAX, counts[k], comm)));
        assert_true(isnan(combined(NAN, -NAN, DAVIT_OP_SUM, counts[k], comm)));
        assert_true(signbit(combined(0.0, -0.0, DAVIT_OP_MIN, counts[k], comm)));
        assert_true(combined(2, -3, DAVIT_OP_MAX_ABS, counts[k], comm) == 3);
    }
}

/* Every pairing of the patterns that are special in some type, and then any bits. */
static void fill_with_edges(char *data, size_t size, int count)
{
    static const uint64_t tops[] = {0,      0x8000, 0x7ff0, 0xfff0, 0x7f80,
                                    0xff80, 0x7fff, 0xffff, 0x3ff0};
    enum { EDGES = 2 * sizeof tops / sizeof *tops };

    for (int k = 0; k < count; k++) {
        const int edge = world_rank() % 2 ? k % EDGES : k / EDGES;
        const uint64_t bits = k < EDGES * EDGES
                                  ? tops[edge / 2] << (8 * size - 16) | (uint64_t)edge % 2
                                  : hash((uint64_t)k * 64 + (uint64_t)world_rank());
        memcpy(data + (size_t)k * size,
               size == 4 ? (const void *)&(uint32_t){(uint32_t)bits} : &bits, size);
    }
}

/* Arrays are combined in vectors, and a single number by the rules of the kernels. */
ON_ONE_SETUP(an_array_gets_the_bits_of_its_single_numbers)
{
    static const davit_type types[] = {DAVIT_TYPE_INT32,  DAVIT_TYPE_INT64, DAVIT_TYPE_UINT32,
                                       DAVIT_TYPE_UINT64, DAVIT_TYPE_FLOAT, DAVIT_TYPE_DOUBLE};
    enum { TYPES = sizeof types / sizeof *types, COUNT = 403 };
    char whole[COUNT * 8];
    char singles[COUNT * 8];

    for (int k = 0; k < TYPES * (DAVIT_OP_MAX_ABS + 1); k++) {
        const davit_op op = (davit_op)(k / TYPES);
        const davit_view all = line_of(whole, types[k % TYPES], COUNT);
        const size_t size = all.element_size;

        fill_with_edges(whole, size, COUNT);
        memcpy(singles, whole, COUNT * size);
        assert_ok(davit_allreduce(&all, NULL, op, comm, NULL));
        for (size_t at = 0; at < COUNT * size; at += size) {
            const davit_view one = scalar_of(singles + at, all.type);
            assert_ok(davit_allreduce(&one, NULL, op, comm, NULL));
        }
        assert_memory_equal(whole, singles, COUNT * size);
    }
}

static void vectors_follow_the_rules(void **state)
{
    if (world_size() != 2)
        skip_because("only 2 ranks add in one order at every size");
    an_array_gets_the_bits_of_its_single_numbers(state);
}

/* GPU-aware MPIs have crashed on this. */
ON_EACH_SETUP(a_non_blocking_sum_of_ones_counts_the_ranks)
{
    const davit_view one = doubles_in(DAVIT_MEMORY_DEVICE, 1, 1);
    double *sum = sum_of(&one, false, comm);

    assert_true(*sum == world_size());
    free(sum);
    assert_ok(davit_free(one.data, NULL));
}

ON_ONE_SETUP(the_ranks_add_up_in_place)
{
    int sum = world_rank();
    const davit_view view = scalar_of(&sum, DAVIT_TYPE_INT32);
    const int64_t live = davit__heap_live();

    davit__heap_fail(1, true); /* a scalar needs no memory */
    const davit_status status = davit_allreduce(&view, NULL, DAVIT_OP_SUM, comm, NULL);
    davit__heap_fail(0, false);
    assert_ok(status);
    assert_int_equal(sum, world_size() * (world_size() - 1) / 2);
    assert_int_equal(davit__heap_live(), live);
}

ON_ONE_SETUP(dst_may_overlap_src)
{
    for (int k = 0; k < 2 * COUNTS; k++) {
        const int64_t count = counts[k / 2];
        const davit_view all =
            doubles_in(k % 2 ? DAVIT_MEMORY_HOST : DAVIT_MEMORY_DEVICE, count + 1, 1);
        const davit_view src = line_of(all.data, DAVIT_TYPE_DOUBLE, count);
        const davit_view dst = line_of((double *)all.data + 1, DAVIT_TYPE_DOUBLE, count);

        assert_ok(davit_allreduce(&dst, &src, DAVIT_OP_SUM, comm, NULL));
        assert_all_equal(&dst, world_size());
        assert_ok(davit_free(all.data, NULL));
    }
}

/* MPI wants all ranks in place or none, and may choose its algorithm by that. */
ON_ONE_SETUP(one_rank_alone_may_work_in_place)
{
    const davit_view src = doubles_in(DAVIT_MEMORY_HOST, 1 << 14, 1);
    const davit_view dst = doubles_in(DAVIT_MEMORY_HOST, 1 << 14, 1);

    assert_ok(davit_allreduce(&dst, world_rank() == 0 ? NULL : &src, DAVIT_OP_SUM, comm, NULL));
    assert_all_equal(&dst, world_size());
    assert_all_equal(&src, 1);
    assert_ok(davit_free(src.data, NULL));
    assert_ok(davit_free(dst.data, NULL));
}

ON_ONE_SETUP(any_root_may_work_in_place)
{
    for (int root = 0; root < world_size(); root++) {
        const davit_view data = doubles_in(DAVIT_MEMORY_HOST, MANY, 1);

        assert_ok(davit_reduce_to(&data, NULL, DAVIT_OP_SUM, root, comm, NULL));
        assert_all_equal(&data, world_rank() == root ? world_size() : 1);
        assert_ok(davit_free(data.data, NULL));
    }
}

static void plain_barrier(davit_comm comm)
{
    (void)comm;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void empty_broadcast(davit_comm comm)
{
    const davit_view nothing = line_of(&comm, DAVIT_TYPE_DOUBLE, 0);

    assert_ok(davit_broadcast(&nothing, 0, comm, NULL));
}

static void message_from_rank_0(davit_comm comm)
{
    int word = 0;
    const davit_view view = scalar_of(&word, DAVIT_TYPE_INT32);

    for (int rank = 1; rank < world_size() && world_rank() == 0; rank++)
        assert_ok(davit_send(&view, rank, 0, comm, NULL));
    if (world_rank() > 0)
        assert_ok(davit_recv(&view, 0, 0, comm, NULL, NULL));
}

/* Rank 0 waits before `meet`, and the others after it. */
static void wait_around(void (*meet)(davit_comm), int64_t count, davit_comm comm)
{
    const davit_view data = doubles_in(DAVIT_MEMORY_DEVICE, count, 1);
    davit_request request = NULL;

    assert_ok(davit_iallreduce(&data, NULL, DAVIT_OP_SUM, comm, &request, NULL));
    if (world_rank() > 0)
        meet(comm);
    assert_ok(davit_wait(request, NULL));
    if (world_rank() == 0)
        meet(comm);
    assert_all_equal(&data, world_size());
    assert_ok(davit_free(data.data, NULL));
}

ON_ONE_SETUP(a_reduction_moves_on_in_other_calls)
{
    wait_around(plain_barrier, FEW, comm);
    wait_around(plain_barrier, 129, comm);
    wait_around(plain_barrier, 1 << 17, comm);
    wait_around(empty_broadcast, MANY, comm);
    wait_around(message_from_rank_0, MANY, comm);
}

ON_ONE_SETUP(many_reductions_end_in_any_order)
{
    enum { COUNT = 100, EACH = 129 };
    static double values[COUNT][EACH];
    davit_request requests[COUNT];

    for (int k = 0; k < COUNT; k++) {
        const davit_view view = line_of(values[k], DAVIT_TYPE_DOUBLE, k % 2 ? EACH : 1);

        values[k][0] = k;
        assert_ok(davit_iallreduce(&view, NULL, DAVIT_OP_SUM, comm, &requests[k], NULL));
    }
    for (int step = 0; step < COUNT; step++) {
        const int k = world_rank() % 2 ? step : COUNT - 1 - step;

        assert_ok(davit_wait(requests[k], NULL));
        assert_true(values[k][0] == k * world_size());
    }
}

ON_ONE_SETUP(reductions_of_two_communicators_end_in_any_order)
{
    const davit_view data[] = {doubles_in(DAVIT_MEMORY_DEVICE, MANY, 1),
                               doubles_in(DAVIT_MEMORY_DEVICE, MANY, 2)};
    const int first = world_rank() % 2;
    davit_request requests[2];
    davit_comm other = NULL;

    assert_ok(davit_comm_create(&other, MPI_COMM_WORLD));
    assert_ok(davit_iallreduce(&data[0], NULL, DAVIT_OP_SUM, comm, &requests[0], NULL));
    assert_ok(davit_iallreduce(&data[1], NULL, DAVIT_OP_SUM, other, &requests[1], NULL));
    assert_ok(davit_wait(requests[first], NULL));
    assert_ok(davit_wait(requests[!first], NULL));
    for (int k = 0; k < 2; k++) {
        assert_all_equal(&data[k], (k + 1) * world_size());
        assert_ok(davit_free(data[k].data, NULL));
    }
    assert_ok(davit_comm_destroy(other));
}

ON_ONE_SETUP(starting_waits_for_nobody_and_consumes_src)
{
    const davit_view src = doubles_in(DAVIT_MEMORY_DEVICE, MANY, 1);
    const davit_view dst = doubles_in(DAVIT_MEMORY_DEVICE, MANY, 0);
    davit_request request = NULL;
    bool done = false;

    if (world_rank() > 0)
        plain_barrier(comm);
    assert_ok(davit_iallreduce(&dst, &src, DAVIT_OP_SUM, comm, &request, NULL));
    assert_ok(davit_free(src.data, NULL));
    if (world_rank() == 0 && world_size() > 1) {
        assert_ok(davit_test(&done, request, NULL));
        assert_false(done);
    }
    if (world_rank() == 0)
        plain_barrier(comm);
    while (!done)
        assert_ok(davit_test(&done, request, NULL));
    assert_all_equal(&dst, world_size());
    assert_ok(davit_free(dst.data, NULL));
}

ON_ONE_SETUP(reductions_end_together_with_messages)
{
    int values[] = {1, 2, 3, 0};
    davit_view views[4];
    davit_request requests[4];
    int index = 0;

    for (int k = 0; k < 4; k++)
        views[k] = scalar_of(&values[k], DAVIT_TYPE_INT32);
    for (int k = 0; k < 2; k++)
        assert_ok(davit_iallreduce(&views[k], NULL, DAVIT_OP_SUM, comm, &requests[k], NULL));
    assert_error(davit_comm_destroy(comm), DAVIT_ERROR_STATE, "still alive");
    assert_ok(davit_wait_any(&index, requests, 2, NULL));
    assert_null(requests[index]);
    assert_int_equal(values[index], (index + 1) * world_size());
    assert_ok(davit_isend(&views[2], world_rank(), 0, comm, &requests[2], NULL));
    assert_ok(davit_irecv(&views[3], world_rank(), 0, comm, &requests[3], NULL));
    assert_ok(davit_wait_all(requests, 4, NULL, NULL));
    assert_int_equal(values[0], world_size());
    assert_int_equal(values[1], 2 * world_size());
    assert_int_equal(values[3], 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_and_every_run_gets_the_same_bits),
        cmocka_unit_test(a_stream_does_not_change_the_bits),
        cmocka_unit_test(large_device_data_stays_on_the_devices),
        cmocka_unit_test(nans_and_zeros_mean_the_same_at_every_size),
        cmocka_unit_test(vectors_follow_the_rules),
        cmocka_unit_test(a_non_blocking_sum_of_ones_counts_the_ranks),
        cmocka_unit_test(the_ranks_add_up_in_place),
        cmocka_unit_test(dst_may_overlap_src),
        cmocka_unit_test(one_rank_alone_may_work_in_place),
        cmocka_unit_test(any_root_may_work_in_place),
        cmocka_unit_test(a_reduction_moves_on_in_other_calls),
        cmocka_unit_test(many_reductions_end_in_any_order),
        cmocka_unit_test(reductions_of_two_communicators_end_in_any_order),
        cmocka_unit_test(starting_waits_for_nobody_and_consumes_src),
        cmocka_unit_test(reductions_end_together_with_messages)};

    return RUN_UNDER_MPI(tests);
}
