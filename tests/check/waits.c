/* The waits that the core makes on a caller's behalf. Work on check runs only when it is waited
 * for, so a case fails if its wait is taken out. The sweep does the same for those on error paths.
 */
#include "tests/check/harness.h"

enum { N = 4096, BYTES = N * sizeof(double) };

#define DOUBLES(data) LINE(data, DOUBLE, N)

static const char source[] = "#include <davit_kernel.h>\n"
                             "DAVIT_KERNEL(look_up, over(i), out(double, 1, u), "
                             "texture(double, 1, t)) { DAVIT_AT(u, i) = davit_fetch(t, i); }\n"
                             "DAVIT_KERNEL(scale, over(i), out(double, 1, y), in(double, 1, x), "
                             "value(double, a)) { DAVIT_AT(y, i) = a * DAVIT_AT(x, i); }\n";

static double ramp[N], pageable[N];
static double *pinned; /* for results */
static double *u;      /* on device 0; `stream` has queued its filling with the ramp */
static davit_stream stream;

static double *array_on(int device)
{
    assert_ok(davit_device_set(device));
    double *array = allocate(BYTES, DAVIT_MEMORY_DEVICE, NULL, NULL);
    assert_ok(davit_device_set(0));
    return array;
}

static double *pinned_ramp(void)
{
    return memcpy(allocate(BYTES, DAVIT_MEMORY_PINNED, NULL, NULL), ramp, BYTES);
}

static int set_up(void **state)
{
    fresh_start(state);
    set_number("COPY_CHUNK", 2048);
    set_number("COPY_CHUNKS", 3);
    set_number("COPY_PIN", 0);
    for (int i = 0; i < N; i++) {
        ramp[i] = i;
        pageable[i] = -1;
    }
    pinned = allocate(BYTES, DAVIT_MEMORY_PINNED, NULL, NULL);
    u = array_on(0);
    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_memcpy(u, pinned_ramp(), BYTES, stream));
    return 0;
}

static void assert_ramp(const double *values)
{
    for (int i = 0; i < N; i++)
        if (values[i] != i)
            fail_msg("element %d is %g", i, values[i]);
}

static void download(const double *array)
{
    assert_ok(davit_memcpy(pinned, array, BYTES, stream));
}

static void assert_stream_leaves_ramp(const double *array)
{
    download(array);
    assert_ok(davit_stream_sync(stream));
    assert_ramp(pinned);
}

static void write_ramp(void *array)
{
    memcpy(array, ramp, BYTES);
}

static void a_call_with_no_stream_is_complete(void **state)
{
    (void)state;
    assert_ok(davit_stream_sync(stream));
    assert_ok(davit_memcpy(pinned, u, BYTES, NULL));
    assert_ramp(pinned);
}

static void a_blocking_upload_reads_after_the_default_stream(void **state)
{
    (void)state;
    double *v = array_on(0);

    assert_ok(davit_stream_call(DAVIT_STREAM_DEFAULT, write_ramp, pageable));
    assert_ok(davit_memcpy(v, pageable, BYTES, NULL));
    assert_stream_leaves_ramp(v);
}

static void a_blocking_copy_follows_the_default_stream_of_its_source(void **state)
{
    (void)state;
    double *far = array_on(1), *v = array_on(0);

    assert_ok(davit_device_set(1));
    assert_ok(davit_memcpy(far, pinned_ramp(), BYTES, DAVIT_STREAM_DEFAULT));
    assert_ok(davit_device_set(0));
    assert_ok(davit_memcpy(v, far, BYTES, NULL));
    assert_stream_leaves_ramp(v);
}

static void a_copy_on_the_cpu_follows_its_stream(void **state)
{
    (void)state;
    download(u);
    assert_ok(davit_memcpy(pageable, pinned, BYTES, stream));
    assert_ramp(pageable);
}

static void a_download_of_one_chunk_is_complete(void **state)
{
    (void)state;
    set_number("COPY_CHUNK", BYTES);
    assert_ok(davit_memcpy(pageable, u, BYTES, stream));
    assert_ramp(pageable);
}

static void a_pipeline_waits_for_each_chunk(void **state)
{
    (void)state;
    double *v = array_on(0);

    assert_ok(davit_memcpy(pageable, u, BYTES, stream));
    assert_ramp(pageable);
    assert_ok(davit_memcpy(v, pageable, BYTES, stream));
    assert_stream_leaves_ramp(v);
}

static void memory_that_is_pinned_in_place_is_done_with(void **state)
{
    (void)state;
    set_number("COPY_PIN", 1);
    assert_ok(davit_memcpy(pageable, u, BYTES, stream));
    assert_ramp(pageable);
}

static void the_legs_of_a_copy_between_devices_wait_for_each_other(void **state)
{
    (void)state;
    double *far = array_on(1);

    assert_ok(davit_copy(LINE(far, FLOAT, N), DOUBLES(u), stream));
    assert_ok(davit_memset(u, 0, BYTES, stream));
    assert_ok(davit_copy(DOUBLES(u), LINE(far, FLOAT, N), stream));
    assert_stream_leaves_ramp(u);
}

static void work_on_another_device_keeps_its_place_in_the_stream(void **state)
{
    (void)state;
    double *far = array_on(1), *farther = array_on(1);

    assert_ok(davit_memcpy(far, u, BYTES, stream));
    assert_ok(davit_copy(LINE(farther, FLOAT, N), DOUBLES(far), stream));
    assert_ok(davit_copy(DOUBLES(pinned), LINE(farther, FLOAT, N), stream));
    assert_ok(davit_stream_sync(stream));
    assert_ramp(pinned);
}

static void a_planned_batch_is_ready_for_any_stream(void **state)
{
    (void)state;
    davit_view dst[2], src[2];
    dvt_stream *found;
    dvt_batch *batch;

    for (int k = 0; k < 2; k++) {
        dst[k] = line_of(pinned + k * N / 2, DAVIT_TYPE_DOUBLE, N / 2);
        src[k] = line_of(u + k * N / 2, DAVIT_TYPE_DOUBLE, N / 2);
    }
    assert_ok(davit__stream_find(&found, stream, 0));
    assert_ok(davit__batch_create(&batch, dst, src, 2, found));
    assert_ok(davit__batch_run(batch, found));
    assert_ok(davit_stream_sync(stream));
    davit__batch_destroy(batch, NULL);
    assert_ramp(pinned);
}

static void a_free_with_no_stream_waits_for_all_streams(void **state)
{
    (void)state;
    download(u);
    assert_ok(davit_free(u, NULL));
    assert_ramp(pinned);
}

static void a_trim_waits_for_queued_frees(void **state)
{
    (void)state;
    download(u);
    assert_ok(davit_free(u, stream));
    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    assert_ramp(pinned);
}

static void a_resize_with_no_stream_waits_for_all_streams(void **state)
{
    (void)state;
    assert_ok(davit_resize((void **)&u, 2 * (size_t)BYTES, NULL));
    assert_stream_leaves_ramp(u);
}

static void a_partly_pinned_array_is_read_after_the_copies_into_it(void **state)
{
    (void)state;
    double *v = array_on(0);

    write_ramp(pageable);
    memset(pageable, 0, BYTES / 2);
    assert_ok(davit_pin(pageable, BYTES / 2));
    assert_ok(davit_memcpy(pageable, u, BYTES / 2, stream));
    set_number("COPY_CHUNK", BYTES);
    assert_ok(davit_memcpy(v, pageable, BYTES, stream));
    assert_stream_leaves_ramp(v);
}

/* A launch with no stream, which must give the ramp. */
static void assert_scales_to_ramp(double *x, double *a, void (*queue_input)(double *x, double *a))
{
    const davit_arg args[] = {
        {DOUBLES(pinned), NULL}, {DOUBLES(x), NULL}, {SCALAR(a, DOUBLE), NULL}};
    davit_module module;
    davit_kernel kernel;

    assert_ok(davit_module_create(&module, source, NULL));
    assert_ok(davit_kernel_get(&kernel, module, "scale"));
    assert_ok(davit_stream_sync(stream));
    queue_input(x, a);
    assert_ok(davit_launch_count(kernel, N, args, 3, NULL));
    assert_ramp(pinned);
}

static void queue_factor(double *x, double *a)
{
    assert_ok(davit_memcpy(a, x + 1, sizeof *a, DAVIT_STREAM_DEFAULT));
}

static void a_blocking_launch_reads_pinned_scalars_after_the_default_stream(void **state)
{
    (void)state;
    assert_scales_to_ramp(u, allocate(sizeof(double), DAVIT_MEMORY_PINNED, NULL, NULL),
                          queue_factor);
}

static void queue_ramp_on_device_1(double *x, double *a)
{
    *a = 1;
    assert_ok(davit_device_set(1));
    assert_ok(davit_memcpy(x, pinned_ramp(), BYTES, DAVIT_STREAM_DEFAULT));
    assert_ok(davit_device_set(0));
}

static void a_blocking_launch_follows_the_default_stream_of_a_peer(void **state)
{
    (void)state;
    assert_ok(davit_peer_enable(0, 1));
    assert_scales_to_ramp(array_on(1), pageable, queue_ramp_on_device_1);
}

/* Work that the program queues with the vendor's own calls. */
static void queue_foreign_ramp(double *array, int device)
{
    assert_ok(table()->stream->call((dvt_queue){NULL, device}, write_ramp, array));
}

static void a_free_waits_for_a_device_that_was_only_selected(void **state)
{
    (void)state;
    assert_ok(davit_device_set(1));
    queue_foreign_ramp(pageable, 1);
    assert_ok(davit_free(pinned, NULL));
    assert_ramp(pageable);
}

static void unpinning_waits_when_pinning_was_the_only_call(void **state)
{
    (void)state;
    assert_ok(davit_finalize());
    assert_ok(davit_pin(pageable, BYTES));
    queue_foreign_ramp(pageable, 0);
    assert_ok(davit_unpin(pageable));
    assert_ramp(pageable);
}

static void unpinning_waits(void **state)
{
    (void)state;
    assert_ok(davit_pin(pageable, BYTES));
    assert_ok(davit_memcpy(pageable, u, BYTES, stream));
    assert_ok(davit_unpin(pageable));
    assert_ramp(pageable);
}

static void closing_an_import_waits(void **state)
{
    (void)state;
    davit_ipc_handle handle;
    void *imported;

    assert_ok(davit_ipc_export(&handle, u));
    assert_ok(davit_ipc_import(&imported, &handle));
    download(imported);
    assert_ok(davit_ipc_close(imported));
    assert_ok(davit_ipc_release(&handle));
    assert_ramp(pinned);
}

static void disabling_peer_access_waits(void **state)
{
    (void)state;
    double *far = array_on(1);

    assert_ok(davit_peer_enable(0, 1));
    assert_ok(davit_copy(LINE(far, FLOAT, N), DOUBLES(u), stream));
    assert_ok(davit_peer_disable(0, 1));
    assert_ok(davit_copy(DOUBLES(pageable), LINE(far, FLOAT, N), stream));
    assert_ramp(pageable);
}

static void destroying_a_stream_waits(void **state)
{
    (void)state;
    download(u);
    assert_ok(davit_stream_destroy(stream));
    assert_ramp(pinned);
}

static void queue_look_up(davit_module *module, davit_texture *texture)
{
    const davit_arg args[] = {{DOUBLES(pinned), NULL}, {SCALAR(texture, OPAQUE), NULL}};
    davit_kernel kernel;

    assert_ok(davit_texture_create(texture, DOUBLES(ramp), NULL));
    assert_ok(davit_module_create(module, source, NULL));
    assert_ok(davit_kernel_get(&kernel, *module, "look_up"));
    assert_ok(davit_launch_count(kernel, N, args, 2, stream));
}

static void destroying_a_module_waits(void **state)
{
    (void)state;
    davit_module module;
    davit_texture texture;

    queue_look_up(&module, &texture);
    assert_ok(davit_module_destroy(module));
    assert_ramp(pinned);
}

static void destroying_a_texture_waits(void **state)
{
    (void)state;
    davit_module module;
    davit_texture texture;

    queue_look_up(&module, &texture);
    assert_ok(davit_texture_destroy(texture));
    assert_ramp(pinned);
}

static void finalizing_waits(void **state)
{
    (void)state;
    assert_ok(davit_stream_call(stream, write_ramp, pageable));
    assert_ok(davit_finalize());
    assert_ramp(pageable);
}

#define wait_test(name) cmocka_unit_test_setup_teardown(name, set_up, nothing_left)

int main(void)
{
    const struct CMUnitTest tests[] = {
        wait_test(a_call_with_no_stream_is_complete),
        wait_test(a_blocking_upload_reads_after_the_default_stream),
        wait_test(a_blocking_copy_follows_the_default_stream_of_its_source),
        wait_test(a_copy_on_the_cpu_follows_its_stream),
        wait_test(a_download_of_one_chunk_is_complete),
        wait_test(a_pipeline_waits_for_each_chunk),
        wait_test(memory_that_is_pinned_in_place_is_done_with),
        wait_test(the_legs_of_a_copy_between_devices_wait_for_each_other),
        wait_test(work_on_another_device_keeps_its_place_in_the_stream),
        wait_test(a_planned_batch_is_ready_for_any_stream),
        wait_test(a_free_with_no_stream_waits_for_all_streams),
        wait_test(a_trim_waits_for_queued_frees),
        wait_test(a_resize_with_no_stream_waits_for_all_streams),
        wait_test(a_partly_pinned_array_is_read_after_the_copies_into_it),
        wait_test(a_blocking_launch_reads_pinned_scalars_after_the_default_stream),
        wait_test(a_blocking_launch_follows_the_default_stream_of_a_peer),
        wait_test(a_free_waits_for_a_device_that_was_only_selected),
        wait_test(unpinning_waits_when_pinning_was_the_only_call),
        wait_test(unpinning_waits),
        wait_test(closing_an_import_waits),
        wait_test(disabling_peer_access_waits),
        wait_test(destroying_a_stream_waits),
        wait_test(destroying_a_module_waits),
        wait_test(destroying_a_texture_waits),
        wait_test(finalizing_waits),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
