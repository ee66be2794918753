/* Misuse, on every back end: each kind gets its status and a line that names the cause, and the
 * library works afterwards. */
#include "tests/check/harness.h"

static const char source[] = "#include <davit_kernel.h>\n"
                             "DAVIT_GLOBAL(int, counter);\n"
                             "DAVIT_KERNEL(clear, over(i), out(double, 1, a))\n"
                             "{ DAVIT_AT(a, i) = 0; }\n";

static void assert_working(void)
{
    const int in[3] = {1, 2, 3};
    double out[3] = {0};
    davit_stream stream;
    float *device;

    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(DAVIT_ALLOC(&device, 3, DAVIT_MEMORY_DEVICE, stream));
    assert_ok(davit_copy(LINE(device, FLOAT, 3), LINE(in, INT32, 3), stream));
    assert_ok(davit_copy(LINE(out, DOUBLE, 3), LINE(device, FLOAT, 3), stream));
    assert_ok(davit_free(device, stream));
    assert_ok(davit_stream_destroy(stream));
    assert_true(out[0] == 1 && out[1] == 2 && out[2] == 3);
}

/* The line starts with the call's name and is one line. */
static void assert_line_of(const char *call)
{
    const size_t length = strcspn(call, "(");

    if (strncmp(davit_last_error(), call, length) != 0 || davit_last_error()[length] != ':' ||
        strchr(davit_last_error(), '\n'))
        fail_msg("%s gave the line: %s", call, davit_last_error());
}

#define assert_refused(call, status, words)              \
    do {                                                 \
        assert_error(call, DAVIT_ERROR_##status, words); \
        assert_line_of(#call);                           \
    } while (0)

static int works_and_balances(void **state)
{
    davit_pool_info pool = {.size = sizeof pool};

    assert_working();
    assert_ok(davit_pool_query(&pool, DAVIT_MEMORY_HOST));
    assert_int_equal(pool.allocations, 0);
    return finalize_and_balance(state);
}

static void nothing(void *data)
{
    (void)data;
}

/* Every call that takes a stream, where NULL would mean none. */
static void use_stream(davit_stream stream, const char *words)
{
    double *array = allocate(sizeof *array, DAVIT_MEMORY_DEVICE, NULL, NULL), one = 1;
    const davit_view *view = LINE(array, DOUBLE, 1), *index = LINE(&(int){0}, INT32, 1);
    void *pointer = &one;
    davit_event event;

    assert_ok(davit_event_create(&event, NULL));
    assert_refused(davit_alloc(&pointer, 8, DAVIT_MEMORY_DEVICE, stream), HANDLE, words);
    assert_ptr_equal(pointer, &one);
    assert_refused(davit_free(array, stream), HANDLE, words);
    assert_refused(davit_memcpy(array, &one, 8, stream), HANDLE, words);
    assert_refused(davit_memcpy(array, &one, 0, stream), HANDLE, words);
    assert_refused(davit_memset(array, 0, 8, stream), HANDLE, words);
    assert_refused(davit_copy(view, SCALAR(&one, DOUBLE), stream), HANDLE, words);
    assert_refused(davit_copy_batch(view, SCALAR(&one, DOUBLE), 1, stream), HANDLE, words);
    assert_refused(davit_fill(view, &one, DAVIT_TYPE_DOUBLE, stream), HANDLE, words);
    assert_refused(davit_scatter(view, SCALAR(&one, DOUBLE), index, 0, DAVIT_OP_SUM, stream),
                   HANDLE, words);
    assert_refused(davit_reduce(SCALAR(&one, DOUBLE), view, DAVIT_OP_SUM, stream), HANDLE, words);
    assert_refused(davit_stream_wait(stream, event), HANDLE, words);
    assert_refused(davit_stream_call(stream, nothing, NULL), HANDLE, words);
    assert_refused(davit_event_record(event, stream), HANDLE, words);
    assert_ok(davit_event_destroy(event));
    assert_ok(davit_free(array, NULL));
}

typedef struct handles {
    davit_stream stream;
    davit_event event;
    davit_timer timer;
    davit_module module;
    davit_kernel kernel;
    davit_symbol symbol;
    davit_texture texture;
} handles;

static handles make_handles(void)
{
    handles h;

    assert_ok(davit_stream_create(&h.stream, NULL));
    assert_ok(davit_event_create(&h.event, NULL));
    assert_ok(davit_timer_create(&h.timer));
    assert_ok(davit_module_create(&h.module, source, NULL));
    assert_ok(davit_kernel_get(&h.kernel, h.module, "clear"));
    assert_ok(davit_symbol_get(&h.symbol, h.module, "counter"));
    assert_ok(davit_texture_create(&h.texture, LINE(&(float){1}, FLOAT, 1), NULL));
    return h;
}

static void destroy_handles(handles h)
{
    assert_ok(davit_stream_destroy(h.stream));
    assert_ok(davit_event_destroy(h.event));
    assert_ok(davit_timer_destroy(h.timer));
    assert_ok(davit_module_destroy(h.module));
    assert_ok(davit_texture_destroy(h.texture));
}

static void use_handles(handles h, const char *words)
{
    davit_texture_info info = {.size = sizeof info};
    davit_kernel kernel;
    double seconds;
    int value = 0;
    bool done;

    assert_refused(davit_stream_sync(h.stream), HANDLE, words);
    assert_refused(davit_stream_query(&done, h.stream), HANDLE, words);
    assert_refused(davit_stream_destroy(h.stream), HANDLE, words);
    assert_refused(davit_event_record(h.event, NULL), HANDLE, words);
    assert_refused(davit_event_sync(h.event), HANDLE, words);
    assert_refused(davit_event_query(&done, h.event), HANDLE, words);
    assert_refused(davit_event_elapsed(&seconds, h.event, h.event), HANDLE, words);
    assert_refused(davit_stream_wait(DAVIT_STREAM_DEFAULT, h.event), HANDLE, words);
    assert_refused(davit_event_destroy(h.event), HANDLE, words);
    assert_refused(davit_timer_tic(h.timer, NULL), HANDLE, words);
    assert_refused(davit_timer_toc(&seconds, h.timer, NULL), HANDLE, words);
    assert_refused(davit_timer_destroy(h.timer), HANDLE, words);
    assert_refused(davit_kernel_get(&kernel, h.module, "clear"), HANDLE, words);
    assert_refused(davit_module_destroy(h.module), HANDLE, words);
    assert_refused(davit_launch_count(h.kernel, 1, NULL, 0, NULL), HANDLE, words);
    assert_refused(davit_symbol_write(h.symbol, 0, SCALAR(&value, INT32), NULL), HANDLE, words);
    assert_refused(davit_texture_query(&info, h.texture), HANDLE, words);
    assert_refused(davit_texture_destroy(h.texture), HANDLE, words);
    if (h.stream)
        use_stream(h.stream, words);
}

static void null_handles(void **state)
{
    (void)state;
    use_handles((handles){0}, "is null");
}

static void stale_handles(void **state)
{
    (void)state;
    const handles destroyed = make_handles();

    destroy_handles(destroyed);
    const handles finalized = make_handles(); /* these take the places of the first */
    use_handles(destroyed, "stale");
    assert_ok(davit_finalize());
    const handles live = make_handles();
    use_handles(finalized, "stale");
    destroy_handles(live);
}

static void handles_of_another_kind(void **state)
{
    (void)state;
    const handles h = make_handles();

    use_handles((handles){(davit_stream)h.event, (davit_event)h.timer, (davit_timer)h.module,
                          (davit_module)h.kernel, (davit_kernel)h.symbol, (davit_symbol)h.texture,
                          (davit_texture)h.stream},
                "another kind");
    destroy_handles(h);
}

static void null_arguments(void **state)
{
    (void)state;
    double one = 1;
    davit_module module;

    assert_refused(davit_alloc(NULL, 8, DAVIT_MEMORY_DEVICE, NULL), ARGUMENT, "NULL");
    assert_refused(davit_stream_create(NULL, NULL), ARGUMENT, "NULL");
    assert_refused(davit_event_create(NULL, NULL), ARGUMENT, "NULL");
    assert_refused(davit_device_count(NULL), ARGUMENT, "NULL");
    assert_refused(davit_stream_call(NULL, NULL, NULL), ARGUMENT, "NULL");
    assert_refused(davit_memcpy(NULL, &one, 8, NULL), ARGUMENT, "NULL");
    assert_refused(davit_memcpy(&one, NULL, 8, NULL), ARGUMENT, "NULL");
    assert_refused(davit_copy(SCALAR(&one, DOUBLE), NULL, NULL), ARGUMENT, "NULL");
    assert_refused(davit_fill(SCALAR(&one, DOUBLE), NULL, DAVIT_TYPE_DOUBLE, NULL), ARGUMENT,
                   "NULL");
    assert_refused(davit_module_create(&module, NULL, NULL), ARGUMENT, "NULL");
}

static void bad_frees(void **state)
{
    (void)state;
    char local, *foreign = malloc(1);

    for (int kind = DAVIT_MEMORY_DEVICE; kind <= DAVIT_MEMORY_WRITE_COMBINED; kind++) {
        for (int queued = 0; queued < 2; queued++) {
            davit_stream stream = queued ? DAVIT_STREAM_DEFAULT : NULL;
            char *u = allocate(1000, (davit_memory)kind, "u", NULL);

            assert_refused(davit_free(u + 256, stream), POINTER, "interior pointer, at offset 256");
            assert_refused(davit_resize(&(void *){u + 256}, 1, stream), POINTER, "interior");
            assert_ok(davit_free(u, stream));
            assert_refused(davit_clone(&(void *){NULL}, u, stream), POINTER, "already freed");
            assert_refused(davit_free(u, stream), POINTER, "already freed");
            assert_refused(davit_memset(u, 0, 1, stream), POINTER, "already freed");
        }
    }
    assert_refused(davit_free(&local, NULL), POINTER, "did not come from davit_alloc");
    assert_refused(davit_free(foreign, NULL), POINTER, "did not come from davit_alloc");
    free(foreign);
}

static void copies_past_an_allocation(void **state)
{
    (void)state;
    const double given[5] = {1, 2, 3, 4, 5};
    double back[5] = {0};

    for (int kind = DAVIT_MEMORY_DEVICE; kind <= DAVIT_MEMORY_WRITE_COMBINED; kind++) {
        double *u = allocate(4 * sizeof *u, (davit_memory)kind, "velocity", NULL);
        const davit_view wide = {u, DAVIT_TYPE_DOUBLE, 1, 8, {2}, {32}};
        const davit_view reversed = {u, DAVIT_TYPE_DOUBLE, 1, 8, {2}, {-8}};

        assert_ok(davit_memcpy(u, given, 32, NULL));
        assert_refused(davit_memcpy(u, back, 33, NULL), BOUNDS, "velocity of 32 bytes");
        assert_refused(davit_memcpy(back, u + 1, 32, NULL), BOUNDS, "velocity of 32 bytes");
        assert_refused(davit_memset(u + 3, 0, 9, NULL), BOUNDS, "velocity of 32 bytes");
        assert_refused(davit_copy(&wide, LINE(back, DOUBLE, 2), NULL), BOUNDS, "past the end");
        assert_refused(davit_fill(&wide, back, DAVIT_TYPE_DOUBLE, NULL), BOUNDS, "past the end");
        assert_refused(davit_copy(&reversed, LINE(back, DOUBLE, 2), NULL), BOUNDS,
                       "8 bytes before the allocation");
        assert_ok(davit_memcpy(back, u, 32, NULL));
        assert_memory_equal(back, given, 32);
        memset(back, 0, sizeof back);
        assert_ok(davit_free(u, NULL));
    }
}

static void overflowing_sizes(void **state)
{
    (void)state;
    const int64_t big = INT64_C(1) << 40;
    double one = 1;
    const davit_view many = {&one, DAVIT_TYPE_DOUBLE, 2, 8, {big, big}, {0, 0}};
    const davit_view far = {&one, DAVIT_TYPE_DOUBLE, 1, 8, {big}, {big}};
    davit_view view;
    void *pointer;

    assert_refused(davit_alloc(&pointer, SIZE_MAX, DAVIT_MEMORY_DEVICE, NULL), OVERFLOW, "63 bits");
    assert_refused(davit_alloc_array(&pointer, big, big, DAVIT_MEMORY_DEVICE, NULL, NULL), OVERFLOW,
                   "63 bits");
    assert_refused(davit_view_init(&view, &one, DAVIT_TYPE_DOUBLE, 2, many.extent), OVERFLOW,
                   "overflows");
    assert_refused(davit_memcpy(&one, &one, SIZE_MAX, NULL), OVERFLOW, "overflows");
    assert_refused(davit_copy(&many, &many, NULL), OVERFLOW, "overflows");
    assert_refused(davit_copy(&far, &far, NULL), OVERFLOW, "overflows");
    assert_refused(davit_alloc(&pointer, INT64_MAX, DAVIT_MEMORY_DEVICE, NULL), OUT_OF_MEMORY,
                   "9223372036854775807 bytes");
}

static void bad_device_numbers(void **state)
{
    (void)state;
    davit_device_info info = {.size = sizeof info};
    davit_peer_info access = {.size = sizeof access};
    int count, current;

    assert_ok(davit_device_count(&count));
    const int wrong[] = {-1, count, INT32_MAX, INT32_MIN};
    for (size_t k = 0; k < sizeof wrong / sizeof *wrong; k++) {
        char words[40];

        snprintf(words, sizeof words, "no device %d", wrong[k]);
        assert_refused(davit_device_set(wrong[k]), DEVICE, words);
        assert_refused(davit_device_query(&info, wrong[k]), DEVICE, words);
        assert_refused(davit_device_query_memory(NULL, NULL, wrong[k]), DEVICE, words);
        assert_refused(davit_peer_query(&access, 0, wrong[k]), DEVICE, words);
        assert_refused(davit_peer_enable(wrong[k], 0), DEVICE, words);
        assert_refused(davit_peer_disable(0, wrong[k]), DEVICE, words);
    }
    assert_ok(davit_device_get(&current));
    assert_int_equal(current, 0);
}

static void bad_settings(void **state)
{
    (void)state;
    void *pointer;

    assert_refused(davit_setting_set("NO_SUCH", "1"), SETTING, "NO_SUCH");
    assert_refused(davit_setting_set("BACKEND", "metal"), SETTING, "DAVIT_BACKEND");
    assert_refused(davit_setting_set("BACKEND", "two\nlines"), SETTING, "cuda");
    assert_refused(davit_setting_set("CHECK_DEVICES", "65"), SETTING, "64");
    assert_refused(davit_setting_set("CHECK_FAIL_ENTRIES", "alloc,x"), SETTING, "ipc_open");
    assert_ok(davit_init());
    assert_refused(davit_setting_set("CHECK_DEVICES", "63"), STATE, "DAVIT_CHECK_DEVICES");

    assert_ok(davit_finalize());
    setenv("DAVIT_POOL_THRESHOLD", "4 bananas", 1);
    assert_refused(davit_init(), SETTING, "DAVIT_POOL_THRESHOLD");
    assert_refused(davit_alloc(&pointer, 8, DAVIT_MEMORY_DEVICE, NULL), SETTING, "4 bananas");
    unsetenv("DAVIT_POOL_THRESHOLD");
}

#define misuse(name) cmocka_unit_test_teardown(name, works_and_balances)

int main(void)
{
    const struct CMUnitTest tests[] = {
        misuse(null_handles),      misuse(stale_handles),      misuse(handles_of_another_kind),
        misuse(null_arguments),    misuse(bad_frees),          misuse(copies_past_an_allocation),
        misuse(overflowing_sizes), misuse(bad_device_numbers), misuse(bad_settings),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
