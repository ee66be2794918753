/* The core's calls on mapped arrays. The host copies keep their first values, so a call that took
 * the wrong copy gives a wrong number. */
#include "tests/support.h"

#include "tests/interop/imitation.h"
#include <pthread.h>

enum { N = 128, MANY = 64 };

static int32_t a[N], b[N];

static davit_view line(int32_t *data, int64_t count)
{
    return (davit_view){data, DAVIT_TYPE_INT32, 1, sizeof *data, {count}, {sizeof *data}};
}

#define LINE(data, count) ((const davit_view[]){line(data, count)})

static int32_t sum_of(const davit_view *view)
{
    int32_t sum = -1;

    assert_ok(davit_reduce(LINE(&sum, 1), view, DAVIT_OP_SUM, NULL));
    return sum;
}

static void set_all(int32_t *data, int32_t first, int32_t step)
{
    for (int k = 0; k < N; k++)
        data[k] = first + k * step;
}

static void restart(int acc_devices, int omp_devices)
{
    assert_ok(davit_finalize());
    imitate(acc_devices, omp_devices);
    if (on_backend("host"))
        skip_because("the host back end has no device copies");
}

/* On the device a is 0, 1, 2, ... and b is 1. On the host both are -1. */
static void start(void **state)
{
    const bool openacc = *state != NULL;

    restart(openacc ? MANY : 0, openacc ? 0 : MANY);
    assert_ok(davit_interop_init());
    set_all(a, 0, 1);
    set_all(b, 1, 0);
    imitation_map(a, sizeof a);
    imitation_map(b, sizeof b);
    set_all(a, -1, 0);
    set_all(b, -1, 0);
}

static void finish(void)
{
    for (int k = 0; k < N; k++)
        assert_true(a[k] == -1 && b[k] == -1);
    imitation_unmap(a);
    imitation_unmap(b);
}

static void copies_and_fills_take_the_device_copy(void **state)
{
    davit_view back = line(a, N);
    int32_t picked[2] = {0, 0};

    start(state);
    assert_ok(davit_view_slice(&back, &back, 0, 40, 4, -10));
    assert_ok(davit_copy(LINE(b, 4), &back, NULL));
    assert_ok(davit_copy_scaled(LINE(b + 4, 1), LINE(a + 3, 1), 2, NULL));
    assert_ok(davit_memcpy(b + 5, a + N - 1, sizeof *a, NULL));
    assert_ok(davit_fill(LINE(b + 6, 1), &(int32_t){9}, DAVIT_TYPE_INT32, NULL));
    assert_ok(davit_fill_bytes(LINE(b + 7, 1), 0, NULL));
    assert_ok(davit_memset(b + 8, 0, sizeof *b, NULL));
    assert_ok(davit_copy_batch((const davit_view[]){line(picked, 1), line(b + 9, 1)},
                               (const davit_view[]){line(a + 5, 1), line(a + 6, 1)}, 2, NULL));
    assert_int_equal(picked[0], 5);
    assert_ok(
        davit_gather(LINE(b + 10, 1), LINE(a + 50, 9), LINE(a + 2, 1), 0, DAVIT_OP_REPLACE, NULL));
    assert_ok(
        davit_scatter(LINE(b + 11, 3), LINE(a + 7, 1), LINE(a + 1, 1), 0, DAVIT_OP_SUM, NULL));
    finish();
    assert_memory_equal(b, ((const int32_t[]){40, 30, 20, 10, 6, N - 1, 9, 0, 0, 6, 52, 1, 8, 1}),
                        14 * sizeof *b);
}

static void reductions_read_and_write_it(void **state)
{
    const davit_view square = {a, DAVIT_TYPE_INT32, 2, 4, {2, 2}, {4, 8}};

    start(state);
    assert_ok(davit_reduce(LINE(b, 1), LINE(a, 5), DAVIT_OP_SUM, NULL));
    assert_ok(davit_dot(LINE(b + 1, 1), LINE(a, 3), LINE(a + 1, 3), NULL));
    assert_ok(davit_reduce_along(LINE(b + 2, 2), &square, 0, DAVIT_OP_SUM, NULL));
    finish();
    assert_memory_equal(b, ((const int32_t[]){10, 8, 1, 5}), 4 * sizeof *b);
}

static void kernels_symbols_and_textures_take_it(void **state)
{
    static const char source[] =
        "#include <davit_kernel.h>\n"
        "DAVIT_CONSTANT(int, weights)[2];\n"
        "DAVIT_KERNEL(mix, over(i), out(int, 1, y), in(int, 1, x), value(int, c),\n"
        "             texture(int, 1, t), sum(int, total))\n"
        "{ DAVIT_AT(y, i) = c * DAVIT_AT(x, i) + weights[1] + davit_fetch(t, i);\n"
        "  DAVIT_SUM(total, DAVIT_AT(x, i)); }\n";
    davit_module module;
    davit_kernel kernel;
    davit_symbol symbol;
    davit_texture texture;

    start(state);

    const davit_view views[] = {line(b, 2),
                                line(a + 1, 2),
                                line(a + 100, 1),
                                {&texture, DAVIT_TYPE_OPAQUE, 0, sizeof(davit_texture), {0}, {0}},
                                line(b + 2, 1)};
    davit_arg args[5];

    for (int k = 0; k < 5; k++)
        args[k] = (davit_arg){&views[k], NULL};
    assert_ok(davit_module_create(&module, source, NULL));
    assert_ok(davit_kernel_get(&kernel, module, "mix"));
    assert_ok(davit_symbol_get(&symbol, module, "weights"));
    assert_ok(davit_symbol_write(symbol, 0, LINE(a + 9, 2), NULL));
    assert_ok(davit_symbol_read(LINE(b + 3, 1), symbol, 0, NULL));
    for (int way = 0; way < 3; way++) {
        int32_t *elements = a + 20 * (way + 1);

        if (way == 0)
            assert_ok(davit_texture_adopt(&texture, LINE(elements, 2)));
        else
            assert_ok(davit_texture_create(&texture, LINE(way == 1 ? elements : a, 2), NULL));
        if (way == 2)
            assert_ok(davit_texture_update(texture, LINE(elements, 2), NULL));
        assert_ok(davit_launch_count(kernel, 2, args, 5, NULL));
        assert_int_equal(sum_of(LINE(b, 1)), 110 + 20 * (way + 1));
        assert_ok(davit_texture_destroy(texture));
    }
    assert_ok(davit_module_destroy(module));
    finish();
    assert_memory_equal(b, ((const int32_t[]){170, 271, 3, 9}), 4 * sizeof *b);
}

static void a_partly_mapped_array_is_refused(void **state)
{
    static const int parts[][2] = {{0, N - 1}, {1, N - 1}, {1, N - 2}, {N / 2 + 1, N / 32}};
    int32_t c[N] = {0};
    davit_view found;

    start(state);
    for (size_t k = 0; k < sizeof parts / sizeof *parts; k++) {
        imitation_map(c + parts[k][0], (size_t)parts[k][1] * sizeof *c);
        assert_error(davit_copy(LINE(a, N), LINE(c, N), NULL), DAVIT_ERROR_BOUNDS,
                     "src is only partly mapped");
        assert_error(davit_memset(c, 1, sizeof c, NULL), DAVIT_ERROR_BOUNDS, "partly mapped");
        assert_error(davit_interop_find(&found, LINE(c, N)), DAVIT_ERROR_BOUNDS, "partly mapped");
        assert_int_equal(sum_of(LINE(c + parts[k][0], parts[k][1])), 0);
        imitation_unmap(c + parts[k][0]);
    }
    imitation_map(c, sizeof c / 2);
    assert_int_equal(sum_of(LINE(c + N / 2, N / 2)), 0); /* its neighbour is not mapped */
    imitation_map(c + N / 2, sizeof c / 2);
    assert_error(davit_fill_bytes(LINE(c, N), 0, NULL), DAVIT_ERROR_BOUNDS, "several pieces");
    imitation_unmap(c);
    imitation_unmap(c + N / 2);
    assert_error(davit_copy(NULL, LINE(a, N), NULL), DAVIT_ERROR_ARGUMENT, "dst is NULL");
    assert_error(davit_copy(LINE(a, -1), LINE(a, N), NULL), DAVIT_ERROR_ARGUMENT, "negative");
    assert_ok(davit_copy(LINE(a + N, 0), LINE(NULL, 0), NULL));
    finish();
}

/* gfortran leaves a pointer of 8 bytes or a descriptor of 64, 88, ... mapped on the stack. */
static void leftovers_on_the_stack_capture_nothing(void **state)
{
    int32_t local[N];
    davit_view found;

    start(state);
    for (size_t bytes = 8; bytes <= 88; bytes += 80) {
        set_all(local, 0, 0);
        imitation_map(local, bytes);
        set_all(local, 1, 0);
        assert_int_equal(sum_of(LINE(local, N)), N);
        assert_ok(davit_reduce(LINE(local + 1, 1), LINE(b, N), DAVIT_OP_SUM, NULL));
        assert_int_equal(local[1], N);
        assert_error(davit_fill_bytes(LINE(local, 2), 0, NULL), DAVIT_ERROR_POINTER, "static");
        assert_ok(davit_interop_find(&found, LINE(local, 2)));
        assert_int_equal(sum_of(&found), 0);
        imitation_unmap(local);
    }
    for (size_t bytes = 12; bytes <= 404; bytes += 392) {
        set_all(local, 5, 0);
        imitation_map(local, bytes);
        set_all(local, 1, 0);
        assert_int_equal(sum_of(LINE(local, 3)), 15);
        assert_int_equal(sum_of(LINE(local + 2, 1)), bytes > 400 ? 5 : 1);
        imitation_unmap(local);
    }
    finish();
}

static void *sum_b(void *sum)
{
    return davit_reduce(LINE(sum, 1), LINE(b, N), DAVIT_OP_SUM, NULL) ? NULL : sum;
}

static void a_pause_and_mirrors_name_the_host_copy(void **state)
{
    davit_view device, twin;
    pthread_t thread;
    int32_t sum = 0;

    start(state);
    assert_ok(davit_interop_pause());
    assert_ok(davit_interop_pause());
    assert_ok(davit_interop_resume());
    assert_int_equal(sum_of(LINE(b, N)), -N);
    assert_int_equal(pthread_create(&thread, NULL, sum_b, &sum), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(sum, N);
    assert_ok(davit_interop_find(&device, LINE(a + 4, 2)));
    assert_int_equal(sum_of(&device), 9);
    assert_ok(davit_interop_resume());
    assert_error(davit_interop_resume(), DAVIT_ERROR_STATE, "davit_interop_pause");
    assert_error(davit_interop_find(&device, LINE(&sum, 1)), DAVIT_ERROR_NOT_FOUND, "not mapped");

    assert_ok(davit_mirror_create(LINE(b, N), NULL, NULL));
    assert_ok(davit_mirror_find(&twin, LINE(b, N)));
    assert_int_equal(sum_of(&twin), -N);
    assert_int_equal(sum_of(LINE(b, N)), N);
    assert_ok(davit_mirror_destroy(LINE(b, N), NULL));
    finish();
}

static void a_graph_needs_its_mappings(void **state)
{
    davit_stream stream;
    davit_graph graph;

    start(state);
    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_copy(LINE(b, N), LINE(a, N), stream));
    assert_ok(davit_graph_end(&graph, stream));
    assert_ok(davit_graph_launch(graph, stream));
    assert_ok(davit_stream_sync(stream));
    finish();
    assert_memory_equal(a, b, sizeof a);
    assert_error(davit_graph_launch(graph, stream), DAVIT_ERROR_POINTER, "unmapped or moved");
    assert_ok(davit_graph_destroy(graph));
    assert_ok(davit_stream_destroy(stream));
}

static void nothing_is_asked_before_the_call_or_after_finalizing(void **state)
{
    davit_view found;
    davit_stream stream;

    start(state);
    finish();
    restart(MANY, MANY);
    set_all(a, 1, 0);
    imitation_map(a, sizeof a);
    set_all(a, 2, 0);
    assert_ok(davit_device_set(0));
    assert_int_equal(sum_of(LINE(a, N)), 2 * N);
    assert_error(davit_interop_find(&found, LINE(a, N)), DAVIT_ERROR_STATE, "davit_interop_init");
    assert_error(davit_interop_stream(&stream, 3), DAVIT_ERROR_STATE, "davit_interop_init");
    assert_int_equal(imitated.calls, 0);
    imitation_unmap(a);
}

static void the_runtimes_follow_the_device(void **state)
{
    int devices;

    (void)state;
    restart(MANY, MANY);
    assert_ok(davit_device_count(&devices));
    if (devices < 2)
        skip_because("there is one device");
    assert_ok(davit_device_set(1));
    assert_ok(davit_interop_init());
    assert_true(imitated.acc_device == 1 && imitated.omp_device == 1);
    assert_ok(davit_device_set(0));
    assert_true(imitated.acc_device == 0 && imitated.omp_device == 0);
    assert_ok(davit_interop_init());

    for (int openacc = 0; openacc < 2; openacc++) {
        restart(openacc, !openacc);
        imitated.memory_device = 1;
        assert_error(davit_interop_init(), DAVIT_ERROR_DEVICE, "device 0 is Davit's device 1");
        imitated.memory_device = -2;
        assert_error(davit_interop_init(), DAVIT_ERROR_DEVICE, "the same kind of GPU");
        assert_ok(davit_device_set(1));
        assert_error(davit_interop_init(), DAVIT_ERROR_DEVICE, "has only 1");
    }
    restart(0, 0);
    assert_error(davit_interop_init(), DAVIT_ERROR_UNSUPPORTED, "would run on the CPU");
}

static void a_queue_is_a_stream(void **state)
{
    davit_stream stream;
    void *native[2];

    start(state);
    assert_error(davit_interop_stream(&stream, -2), DAVIT_ERROR_ARGUMENT, "async clause");
    if (!*state) {
        assert_error(davit_interop_stream(&stream, 3), DAVIT_ERROR_UNSUPPORTED, "no queues");
        finish();
        return;
    }
    imitated.gives_streams = false;
    assert_error(davit_interop_stream(&stream, 3), DAVIT_ERROR_UNSUPPORTED, "gives no stream");
    imitated.gives_streams = true;
    assert_ok(davit_interop_stream(&stream, 3));
    assert_ok(davit_stream_native(&native[0], stream));
    assert_ok(davit_stream_native(&native[1], imitated.queue));
    assert_ptr_equal(native[0], native[1]);
    assert_ok(davit_stream_destroy(stream));
    assert_ok(davit_stream_destroy(imitated.queue));
    finish();
}

static void the_host_back_end_keeps_directives_on_the_cpu(void **state)
{
    davit_view found;
    davit_stream stream;

    (void)state;
    if (!on_backend("host"))
        skip_because("it is about the host back end");
    imitate(2, 2);
    assert_ok(davit_interop_init());
    assert_true(imitated.acc_type == IMITATED_HOST && imitated.omp_device == 2);
    assert_ok(davit_interop_find(&found, LINE(a, N)));
    assert_ptr_equal(found.data, a);
    assert_ok(davit_interop_stream(&stream, 3));
    assert_ok(davit_stream_destroy(stream));
}

#define WITH_BOTH(test)                      \
    {#test "_acc", test, NULL, NULL, a},     \
    {                                        \
#test "_omp", test, NULL, NULL, NULL \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_BOTH(copies_and_fills_take_the_device_copy),
        WITH_BOTH(a_partly_mapped_array_is_refused),
        WITH_BOTH(leftovers_on_the_stack_capture_nothing),
        WITH_BOTH(a_pause_and_mirrors_name_the_host_copy),
        WITH_BOTH(a_graph_needs_its_mappings),
        WITH_BOTH(a_queue_is_a_stream),
        cmocka_unit_test(reductions_read_and_write_it),
        cmocka_unit_test(kernels_symbols_and_textures_take_it),
        cmocka_unit_test(nothing_is_asked_before_the_call_or_after_finalizing),
        cmocka_unit_test(the_runtimes_follow_the_device),
        cmocka_unit_test(the_host_back_end_keeps_directives_on_the_cpu),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
