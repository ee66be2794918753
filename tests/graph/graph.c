/* Graphs, as a program uses them. */
#include "harness.h"

#include <pthread.h>

static void launch_times(davit_graph graph, int times, davit_stream stream)
{
    while (times-- > 0)
        assert_ok(davit_graph_launch(graph, stream));
}

static void runs_at_each_launch_only(void **state)
{
    davit_stream stream = new_stream();
    int32_t *u = new_array(1), *v = new_array(0);

    (void)state;
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_copy(INTS(v, N), INTS(u, N), stream));
    assert_ok(davit_copy_scaled(INTS(u, N), INTS(v, N), 1, stream));
    assert_ok(davit_reduce(INTS(u, 1), INTS(v, N), DAVIT_OP_SUM, stream));
    davit_graph graph = ended(stream);

    assert_ok(davit_stream_destroy(stream));
    assert_int_equal(value_at(u), 1);
    assert_int_equal(value_at(v), 0);
    launch_times(graph, 1, NULL);
    assert_int_equal(value_at(u), N);
    launch_times(graph, 2, new_stream());
    launch_times(graph, 1, DAVIT_STREAM_DEFAULT);
    launch_times(graph, 1, new_stream());
    assert_int_equal(value_at(u), N + 4 * (N - 1));
    launch_times(graph, 1, new_stream());
    assert_ok(davit_graph_destroy(graph));
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).allocations, 2);
    assert_int_equal(value_at(u), N + 5 * (N - 1));
    assert_error(davit_graph_launch(graph, NULL), DAVIT_ERROR_HANDLE, "stale");
}

static void may_be_empty(void **state)
{
    (void)state;
    assert_ok(davit_stream_set(DAVIT_STREAM_DEFAULT));
    assert_ok(davit_graph_begin(NULL));
    assert_ok(davit_memcpy(NULL, NULL, 0, NULL));
    launch_times(ended(NULL), 2, NULL);
    assert_ok(davit_graph_begin(NULL)); /* for davit_finalize() to drop */
}

static void holds_kernels_symbols_and_textures(void **state)
{
    davit_stream stream = new_stream();
    davit_module module = new_module();
    int32_t *u = new_array(0), *ones = new_array(1), *v = new_array(0);
    int32_t *pinned = new_ints(3, DAVIT_MEMORY_PINNED, 0);
    davit_symbol offset;
    davit_texture texture;

    (void)state;
    assert_ok(davit_symbol_get(&offset, module, "offset"));
    assert_ok(davit_texture_create(&texture, ARRAY(u, INT32, N, 1), NULL));
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_symbol_write(offset, 0, INTS(pinned, 1), stream));
    assert_ok(add(module, u, 2, ones, stream));
    assert_ok(davit_texture_update(texture, ARRAY(u, INT32, N, 1), stream));
    assert_ok(davit_launch_count(kernel_of(module, "fetch"), N, ARGS(INTS(v, N), TEXTURE(texture)),
                                 stream));
    assert_ok(davit_launch_count(kernel_of(module, "total"), N,
                                 ARGS(INTS(v, N), SCALAR(pinned + 1, INT32)), stream));
    assert_ok(davit_symbol_read(INTS(pinned + 2, 1), offset, 0, stream));
    davit_graph graph = ended(stream);

    assert_int_equal(value_at(u), 0);
    for (int k = 1, expected = 0; k <= 3; k++) {
        pinned[0] = 10 * k;
        launch_times(graph, 1, stream);
        assert_ok(davit_stream_sync(stream));
        expected += 2 + 10 * k;
        assert_int_equal(value_at(u), expected);
        assert_int_equal(value_at(v), expected);
        assert_int_equal(pinned[1], N * expected);
        assert_int_equal(pinned[2], 10 * k);
    }
    assert_ok(davit_texture_destroy(texture));
    assert_error(davit_graph_launch(graph, stream), DAVIT_ERROR_HANDLE, "the texture");

    assert_ok(davit_graph_begin(stream));
    assert_ok(add(module, u, 2, ones, stream));
    graph = ended(stream);
    assert_ok(davit_module_destroy(module));
    assert_error(davit_graph_launch(graph, stream), DAVIT_ERROR_HANDLE, "the kernel");
}

static void reads_scalars_at_each_launch(void **state)
{
    davit_stream stream = new_stream();
    davit_module module = new_module();
    davit_kernel kernel = kernel_of(module, "add");
    int32_t *u = new_array(0), *ones = new_array(1), *device = new_array(1);
    int32_t *pinned = new_ints(1, DAVIT_MEMORY_PINNED, 0);

    (void)state;
    assert_ok(davit_graph_begin(stream));
    for (int k = 0; k < 2; k++)
        assert_ok(davit_launch_count(
            kernel, N, ARGS(INTS(u, N), INTS(ones, N), SCALAR(k ? pinned : device, INT32)),
            stream));
    assert_ok(davit_launch_count(kernel_of(module, "total"), N,
                                 ARGS(INTS(u, N), SCALAR(device, INT32)), stream));
    assert_error(
        davit_launch_count(
            kernel, N, ARGS(INTS(u, N), INTS(ones, N), SCALAR((int16_t *)pinned, INT16)), stream),
        DAVIT_ERROR_STATE, "of its own");
    davit_graph graph = ended(stream);

    for (int k = 1, expected = 0, total = 1; k <= 3; k++) {
        *pinned = k;
        launch_times(graph, 1, stream);
        expected += total + k;
        total = N * expected;
        assert_int_equal(value_at(u), expected);
        assert_int_equal(value_at(device), total);
    }
}

/* Random programs give what their calls give. */

enum { CELLS = 1 << 15, KINDS = 8 };

typedef struct world {
    int32_t *array[3]; /* on the device, pinned, and managed */
    int32_t *index;
    davit_stream streams[3];
    davit_event event;
} world;

static int draw(uint64_t *seed, int bound)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((*seed >> 33) % (uint64_t)bound);
}

static davit_view strided(int32_t *data, int64_t count, int64_t step)
{
    davit_view view = *INTS(data, count);

    view.stride[0] *= step;
    return view;
}

static davit_status batch_of_pairs(int32_t *dst, int32_t *src, davit_stream stream)
{
    enum { PAIRS = 200 }; /* too many for a kernel's parameters */
    davit_view to[PAIRS], from[PAIRS];

    for (int64_t k = 0; k < PAIRS; k++) {
        to[k] = strided(dst + 16 * k, 3, 2);
        from[k] = strided(src + 16 * (PAIRS - k) + 8, 3, 1);
    }
    return davit_copy_batch(to, from, PAIRS, stream);
}

static davit_status random_call(const world *w, uint64_t *seed, davit_stream stream)
{
    int32_t *dst = w->array[draw(seed, 3)], *src = w->array[draw(seed, 3)];
    const int32_t value[3] = {draw(seed, 100), 7, -7};
    const int first = draw(seed, N);
    const davit_view every_other = strided(dst + first, N, 2);
    const davit_view triples = {dst + first, DAVIT_TYPE_OPAQUE, 1, sizeof value, {5}, {12}};

    switch (draw(seed, KINDS)) {
    case 0: /* long or short, and overlapping in one array */
        return davit_memcpy(dst + 1, src, sizeof *src * (first % 2 ? CELLS - 1 : N), stream);
    case 1:
        return davit_copy(&every_other, INTS(src, N), stream);
    case 2:
        return davit_fill(&every_other, value, DAVIT_TYPE_INT32, stream);
    case 3:
        return davit_fill(&triples, value, DAVIT_TYPE_OPAQUE, stream);
    case 4:
        return davit_reduce(INTS(dst + first, 1), INTS(src + N, CELLS - N), DAVIT_OP_MAX, stream);
    case 5:
        return davit_gather(&every_other, INTS(src, CELLS), INTS(w->index, N), 0, DAVIT_OP_REPLACE,
                            stream);
    case 6:
        return davit_scatter(INTS(dst, CELLS), INTS(src, N), INTS(w->index, N), 0, DAVIT_OP_REPLACE,
                             stream);
    default:
        return batch_of_pairs(dst, src, stream);
    }
}

/* It moves from stream to stream, and ends on the first. */
static void random_program(const world *w, uint64_t seed)
{
    davit_stream stream = w->streams[0];

    for (int calls = 12; calls-- > 0;) {
        davit_stream next = w->streams[calls ? draw(&seed, 3) : 0];

        assert_ok(random_call(w, &seed, stream));
        assert_ok(davit_event_record(w->event, stream));
        assert_ok(davit_stream_wait(next, w->event));
        stream = next;
    }
}

static void equals_its_calls(void **state)
{
    static const davit_memory kinds[] = {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_PINNED,
                                         DAVIT_MEMORY_MANAGED};
    static int32_t start[CELLS], got[2][3][CELLS];
    world w = {.index = new_array(0), .event = new_event(false)};

    (void)state;
    for (int k = 0; k < CELLS; k++)
        start[k] = k * 37 % CELLS;
    assert_ok(davit_copy(INTS(w.index, N), INTS(start, N), NULL));
    for (int k = 0; k < 3; k++) {
        w.array[k] = new_ints(CELLS, kinds[k], 0);
        w.streams[k] = new_stream();
    }
    for (uint64_t seed = 1; seed <= 8; seed++) {
        assert_ok(davit_graph_begin(w.streams[0]));
        random_program(&w, seed);
        davit_graph graph = ended(w.streams[0]);

        for (int recorded = 0; recorded < 2; recorded++) {
            for (int k = 0; k < 3; k++)
                assert_ok(davit_memcpy(w.array[k], start, sizeof start, NULL));
            for (int k = 0; k < 2 && !recorded; k++)
                random_program(&w, seed);
            launch_times(graph, 2 * recorded, w.streams[1]);
            for (int k = 0; k < 3; k++)
                assert_ok(davit_memcpy(got[recorded][k], w.array[k], sizeof start, NULL));
        }
        for (int k = 0; k < 3 * CELLS; k++)
            if (got[1][k / CELLS][k % CELLS] != got[0][k / CELLS][k % CELLS])
                fail_msg("seed %d: element %d of array %d is %d, and the calls give %d", (int)seed,
                         k % CELLS, k / CELLS, got[1][k / CELLS][k % CELLS],
                         got[0][k / CELLS][k % CELLS]);
        assert_ok(davit_graph_destroy(graph));
    }
}

static void joins_its_forks(void **state)
{
    davit_stream stream = new_stream(), side = new_stream();
    davit_event fork = new_event(false);
    int32_t *u = new_array(1), *v = new_array(0), *pinned = new_ints(N, DAVIT_MEMORY_PINNED, 0);
    int order = 0;

    (void)state;
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_event_record(fork, stream));
    assert_ok(davit_stream_wait(side, fork));
    assert_ok(davit_copy(INTS(v, N), INTS(u, N), side));
    assert_ok(davit_stream_call(side, slowly_append_1, &order));
    assert_ok(davit_copy(INTS(pinned, N), INTS(v, N), side));
    assert_error(davit_stream_sync(side), DAVIT_ERROR_STATE, "davit_graph_end");
    assert_error(davit_event_sync(fork), DAVIT_ERROR_STATE, "being recorded");
    assert_error(davit_stream_wait(NULL, fork), DAVIT_ERROR_STATE, "being recorded");
    assert_error(davit_graph_end(&(davit_graph){0}, side), DAVIT_ERROR_STATE, "only joined");
    davit_graph graph = ended(stream);

    assert_ok(davit_stream_sync(side));
    assert_int_equal(order, 0);
    launch_times(graph, 2, stream);
    assert_ok(davit_stream_call(stream, append_2, &order));
    assert_ok(davit_stream_sync(stream));
    assert_int_equal(order, 112);
    assert_int_equal(pinned[N - 1], 1);

    assert_error(davit_event_sync(fork), DAVIT_ERROR_STATE, "record an event after the launch");
    assert_ok(davit_event_record(fork, stream));
    assert_ok(davit_event_sync(fork));
    assert_ok(davit_event_destroy(fork));
    launch_times(graph, 1, NULL);
    assert_int_equal(order, 1121);
}

static void shares_events_with_other_streams(void **state)
{
    davit_stream stream = new_stream(), other = new_stream();
    davit_event ready = new_event(false), start = new_event(true), stop = new_event(true);
    int32_t *u = new_array(0), *pinned = new_ints(2, DAVIT_MEMORY_PINNED, 0);
    int unused = 0;
    double seconds = 0;

    (void)state;
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_stream_wait(stream, ready));
    assert_ok(davit_event_record(start, stream));
    assert_ok(davit_copy(INTS(u, 1), INTS(pinned, 1), stream));
    assert_ok(davit_stream_call(stream, slowly_append_1, &unused));
    assert_ok(davit_copy(INTS(pinned + 1, 1), INTS(u, 1), stream));
    assert_ok(davit_event_record(stop, stream));
    davit_graph graph = ended(stream);

    for (int expected = 1; expected <= 11; expected += 10) {
        assert_ok(davit_stream_call(other, slowly_append_1, pinned));
        assert_ok(davit_event_record(ready, other));
        launch_times(graph, 1, stream);
        assert_ok(davit_event_elapsed(&seconds, start, stop));
        assert_int_equal(pinned[1], expected);
        assert_true(seconds > PAUSE_SECONDS / 2);
    }
    assert_ok(davit_event_destroy(ready));
    assert_error(davit_graph_launch(graph, stream), DAVIT_ERROR_HANDLE, "the event");
}

static void reports_a_bad_index_at_each_launch(void **state)
{
    davit_stream stream = new_stream(), other = new_stream();
    int32_t *u = new_array(0), *v = new_array(0), *index = new_array(N);

    (void)state;
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_gather(INTS(v, N), INTS(u, N), INTS(index, N), 0, DAVIT_OP_REPLACE, stream));
    davit_graph graph = ended(stream);

    assert_ok(davit_stream_destroy(stream));
    launch_times(graph, 1, other);
    assert_error(davit_stream_sync(other), DAVIT_ERROR_BOUNDS, "index 64");
    assert_error(davit_graph_launch(graph, NULL), DAVIT_ERROR_BOUNDS, "index 64");
    launch_times(graph, 1, other);
    assert_error(davit_graph_destroy(graph), DAVIT_ERROR_BOUNDS, "index 64");
    assert_ok(davit_stream_sync(other));
}

static void keeps_the_arrays_that_it_frees(void **state)
{
    const davit_alloc_options zeroed = {.size = sizeof zeroed, .zero = true};
    davit_stream stream = new_stream();
    int32_t *u = new_array(3), *temporary, *lasting;

    (void)state;
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_alloc_array((void **)&temporary, N, 4, DAVIT_MEMORY_DEVICE, &zeroed, stream));
    assert_ok(davit_copy(INTS(temporary + 1, N - 1), INTS(u, N - 1), stream));
    assert_ok(davit_copy(INTS(u, N), INTS(temporary, N), stream));
    assert_ok(davit_free(temporary, stream));
    assert_error(davit_free(temporary, stream), DAVIT_ERROR_POINTER, "already freed");
    assert_ok(davit_clone((void **)&lasting, u, stream));
    davit_graph graph = ended(stream);

    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).allocations, 3);
    launch_times(graph, 2, stream);
    assert_ok(davit_graph_destroy(graph));
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).allocations, 2);
    assert_int_equal(value_at(lasting + 1), 0);
    assert_int_equal(value_at(lasting + 2), 3);
}

static davit_graph graph_of_a_copy(int32_t *dst, const int32_t *src)
{
    davit_stream stream = new_stream();

    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_copy(INTS(dst, N), INTS(src, N), stream));
    return ended(stream);
}

static void notices_freed_arrays(void **state)
{
    const davit_alloc_options labelled = {.size = sizeof labelled, .label = "pressure"};
    static int32_t own[4096];
    int32_t *u = new_array(1), *v = new_array(0), *p;

    (void)state;
    assert_ok(davit_setting_set("CHECK_QUARANTINE", "0"));
    assert_ok(davit_alloc_array((void **)&p, N, 4, DAVIT_MEMORY_DEVICE, &labelled, NULL));
    davit_graph graph = graph_of_a_copy(p, u), bystander = graph_of_a_copy(v, u);

    launch_times(graph, 1, NULL);
    assert_ok(davit_free(p, NULL));
    assert_ptr_equal(new_array(5), p); /* a new array at its address is not the graph's */
    for (int k = 0; k < 2; k++)
        assert_error(davit_graph_launch(graph, NULL), DAVIT_ERROR_POINTER, "array pressure");
    assert_int_equal(value_at(p), 5);
    launch_times(bystander, 1, NULL);
    assert_ok(davit_resize((void **)&u, 8, NULL));
    assert_error(davit_graph_launch(bystander, NULL), DAVIT_ERROR_POINTER, "freed or resized");

    assert_ok(davit_pin(own, sizeof own));
    graph = graph_of_a_copy(own, v);
    launch_times(graph, 1, NULL);
    assert_int_equal(own[N - 1], 1);
    assert_ok(davit_unpin(own));
    assert_error(davit_graph_launch(graph, NULL), DAVIT_ERROR_POINTER, "unpinned");
}

#define assert_refused(call, words) assert_error(call, DAVIT_ERROR_STATE, words)

static void refuses_what_it_cannot_hold(void **state)
{
    davit_stream stream = new_stream();
    davit_module module = new_module();
    int32_t *u = new_array(1), *v = new_array(0), *spare = new_array(0);
    int32_t *pinned = new_ints(1, DAVIT_MEMORY_PINNED, 0);
    int32_t own[N] = {0};
    davit_graph other = graph_of_a_copy(spare, u);
    davit_timer timer;

    (void)state;
    assert_ok(davit_timer_create(&timer));
    assert_error(davit_graph_begin(NULL), DAVIT_ERROR_HANDLE, "davit_stream_set");
    assert_refused(davit_graph_end(&other, stream), "davit_graph_begin first");
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_copy(INTS(v, 1), INTS(u, 1), stream));

    assert_refused(davit_copy(INTS(own, N), INTS(u, N), stream),
                   "davit_copy: the stream records a graph, which cannot hold an ordinary array or "
                   "variable: use device memory, or pinned");
    assert_refused(davit_copy(INTS(v, N), INTS(own, N), stream), "ordinary");
    assert_refused(davit_copy_batch((davit_view[]){*INTS(v, N), *INTS(own, N)},
                                    (davit_view[]){*INTS(u, N), *INTS(u, N)}, 2, stream),
                   "ordinary");
    assert_refused(davit_reduce(INTS(own, 1), INTS(u, N), DAVIT_OP_SUM, stream), "ordinary");
    assert_refused(davit_dot(INTS(v, 1), INTS(u, N), INTS(own, N), stream), "ordinary");
    assert_refused(davit_gather(INTS(v, N), INTS(u, N), INTS(own, N), 0, DAVIT_OP_SUM, stream),
                   "ordinary");
    assert_refused(davit_launch_count(kernel_of(module, "total"), N,
                                      ARGS(INTS(u, N), SCALAR(own, INT32)), stream),
                   "argument 2 (s): the stream records");
    assert_refused(davit_fill(INTS(v, N), pinned, DAVIT_TYPE_INT32, stream), "use davit_copy");
    assert_refused(davit_free(spare, stream), "davit_free: the stream records");
    assert_refused(davit_resize((void **)&spare, 8, stream), "a resize");
    assert_refused(davit_mirror_create(INTS(own, N), NULL, stream), "mirror");
    assert_refused(davit_timer_toc(&(double){0}, timer, stream), "two events");
    assert_refused(davit_graph_launch(other, stream), "that graph's calls");
    assert_refused(davit_graph_begin(stream), "already records");
    assert_refused(davit_stream_sync(stream), "davit_stream_sync: the stream records");
    assert_refused(davit_stream_query(&(bool){0}, stream), "davit_graph_end");
    assert_refused(davit_stream_native(&(void *){0}, stream), "the vendor's own calls");
    assert_refused(davit_stream_destroy(stream), "davit_graph_end");
    assert_refused(davit_device_sync(), "has not run");
    assert_refused(davit_copy(INTS(own, N), INTS(v, N), NULL), "it would run at once");
    assert_int_equal(value_at(spare), 0);

    assert_ok(davit_copy(INTS(v + 1, 1), INTS(v, 1), stream));
    launch_times(ended(stream), 1, stream);
    assert_ok(davit_stream_sync(stream));
    assert_int_equal(value_at(v + 1), 1);
    assert_int_equal(value_at(v + 2), 0);
    assert_int_equal(own[0], 0);
}

static void stays_on_one_device(void **state)
{
    (void)state;
    need_two_devices();

    davit_stream stream = new_stream();
    davit_event event = new_event(false);

    assert_ok(davit_device_set(1));

    davit_stream far = new_stream();
    int32_t *there = new_array(0);

    assert_ok(davit_graph_begin(stream));
    assert_refused(davit_memset(there, 1, 4, stream), "a graph for each device");
    assert_ok(davit_event_record(event, stream));
    assert_error(davit_stream_wait(far, event), DAVIT_ERROR_DEVICE, "a graph for each device");
    assert_ok(davit_stream_sync(far));
    davit_graph graph = ended(stream);

    assert_error(davit_graph_launch(graph, far), DAVIT_ERROR_DEVICE, "recorded on device 0");
    launch_times(graph, 1, NULL);
}

typedef struct worker {
    davit_graph shared;
    int32_t *own;
    char error[1024];
} worker;

/* Records while the others launch, wait for the device, and record too. */
static davit_status record_and_launch(worker *w)
{
    davit_stream stream;
    davit_graph graph;

    DVT_TRY(davit_stream_create(&stream, NULL));
    for (int k = 0; k < 20; k++) {
        DVT_TRY(davit_graph_begin(stream));
        DVT_TRY(davit_reduce(INTS(w->own, 1), INTS(w->own, 2), DAVIT_OP_SUM, stream));
        DVT_TRY(davit_graph_end(&graph, stream));
        DVT_TRY(davit_graph_launch(graph, stream));
        DVT_TRY(davit_graph_launch(w->shared, stream));
        DVT_TRY(davit_device_sync());
        DVT_TRY(davit_graph_destroy(graph));
    }
    return davit_stream_destroy(stream);
}

static void *work(void *data)
{
    worker *w = data;

    if (record_and_launch(w) != DAVIT_SUCCESS)
        snprintf(w->error, sizeof w->error, "%s", davit_last_error());
    return NULL;
}

static void serves_several_threads(void **state)
{
    enum { THREADS = 3 };
    davit_stream stream = new_stream();
    int32_t *count = new_array(1);
    pthread_t threads[THREADS];
    worker workers[THREADS];

    (void)state;
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_reduce(INTS(count, 1), INTS(count, 2), DAVIT_OP_SUM, stream));
    davit_graph shared = ended(stream);

    for (int k = 0; k < THREADS; k++) {
        workers[k] = (worker){shared, new_array(1), ""};
        assert_int_equal(pthread_create(&threads[k], NULL, work, &workers[k]), 0);
    }
    for (int k = 0; k < THREADS; k++)
        assert_int_equal(pthread_join(threads[k], NULL), 0);
    for (int k = 0; k < THREADS; k++) {
        assert_string_equal(workers[k].error, "");
        assert_int_equal(value_at(workers[k].own), 21);
    }
    assert_int_equal(value_at(count), 1 + 20 * THREADS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(runs_at_each_launch_only),
        BOTH_WAYS(may_be_empty),
        BOTH_WAYS(holds_kernels_symbols_and_textures),
        BOTH_WAYS(reads_scalars_at_each_launch),
        BOTH_WAYS(equals_its_calls),
        BOTH_WAYS(joins_its_forks),
        BOTH_WAYS(shares_events_with_other_streams),
        CASE(reports_a_bad_index_at_each_launch),
        CASE(keeps_the_arrays_that_it_frees),
        CASE(notices_freed_arrays),
        CASE(refuses_what_it_cannot_hold),
        CASE(stays_on_one_device),
        CASE(serves_several_threads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
