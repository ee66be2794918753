/* The stages of the fault sweep; workload.h has the rules. */
#include "tests/check/workload.h"

enum { N = JOB_NUMBERS, BYTES = N * sizeof(double) };

#define DOUBLES(data) LINE(data, DOUBLE, N)

static const char source[] =
    "#include <davit_kernel.h>\n"
    "DAVIT_CONSTANT(double, factor);\n"
    "DAVIT_KERNEL(scale, over(i), inout(double, 1, u), sum(double, total))\n"
    "{ DAVIT_AT(u, i) *= factor; DAVIT_SUM(total, DAVIT_AT(u, i)); }\n"
    "DAVIT_KERNEL(look_up, over(i), out(double, 1, u), texture(double, 1, line),\n"
    "             texture(double, 2, plane))\n"
    "{ DAVIT_AT(u, i) = davit_fetch(line, i) + davit_sample_2d(plane, i % 40 + 0.5f, i / 40 + "
    "0.5f); }\n";

static davit_status take(job *j, double **array, davit_memory memory, davit_stream stream)
{
    assert_in_range(j->buffer_count, 0, JOB_BUFFERS - 1);
    DVT_TRY(davit_alloc(&j->buffers[j->buffer_count], BYTES, memory, stream));
    *array = j->buffers[j->buffer_count++];
    return DAVIT_SUCCESS;
}

/* A free that fails has still released the memory. */
static davit_status free_last(job *j, davit_stream stream)
{
    return davit_free(j->buffers[--j->buffer_count], stream);
}

/* Makes the first stream, and an array on it that holds what `in` does. */
static davit_status upload(job *j, double **u)
{
    DVT_TRY(davit_stream_create(&j->streams[0], NULL));
    DVT_TRY(take(j, u, DAVIT_MEMORY_DEVICE, j->streams[0]));
    return davit_memcpy(*u, j->in, BYTES, j->streams[0]);
}

static void assert_ramp(const double *values, double first, double step)
{
    for (int i = 0; i < N; i++)
        if (values[i] != first + step * i)
            fail_msg("element %d is %g, not %g", i, values[i], first + step * i);
}

static davit_status expect_ramp(job *j, const double *u, double first, double step)
{
    DVT_TRY(davit_memcpy(j->out, u, BYTES, j->streams[0]));
    assert_ramp(j->out, first, step);
    return DAVIT_SUCCESS;
}

static davit_view reversed(const double *data)
{
    return (davit_view){(void *)(data + N - 1), DAVIT_TYPE_DOUBLE, 1, 8, {N}, {-8}};
}

static davit_status devices(job *j)
{
    davit_device_info info = {.size = sizeof info};
    davit_pointer_info pointer = {.size = sizeof pointer};
    size_t free_bytes, total_bytes;

    DVT_TRY(davit_device_set(0));
    DVT_TRY(davit_device_query(&info, 0));
    DVT_TRY(davit_device_query_memory(&free_bytes, &total_bytes, 0));
    assert_true(info.name[0] && free_bytes <= total_bytes);
    DVT_TRY(davit_pointer_query(&pointer, j->in));
    assert_int_equal(pointer.memory, DAVIT_MEMORY_HOST);
    return davit_device_sync();
}

static void add_one(void *number)
{
    *(double *)number += 1;
}

static davit_status streams_and_events(job *j)
{
    const davit_event_options timing = {.size = sizeof timing, .timing = true};
    double *u, *pinned, seconds = -1;
    bool done = false;

    DVT_TRY(davit_timer_create(&j->timer));
    DVT_TRY(take(j, &pinned, DAVIT_MEMORY_PINNED, NULL));
    DVT_TRY(upload(j, &u));
    DVT_TRY(davit_stream_create(&j->streams[1], NULL));
    DVT_TRY(davit_timer_tic(j->timer, j->streams[0]));
    for (int k = 0; k < 2; k++) {
        DVT_TRY(davit_event_create(&j->events[k], &timing));
        DVT_TRY(davit_event_record(j->events[k], j->streams[0]));
    }
    DVT_TRY(davit_stream_wait(j->streams[1], j->events[1]));
    DVT_TRY(davit_memcpy(pinned, u, BYTES, j->streams[1]));
    DVT_TRY(davit_stream_call(j->streams[1], add_one, &pinned[0]));
    DVT_TRY(davit_event_query(&done, j->events[0]));
    do
        DVT_TRY(davit_stream_query(&done, j->streams[1]));
    while (!done);
    assert_true(pinned[0] == 1 && pinned[N - 1] == N - 1);
    DVT_TRY(davit_event_elapsed(&seconds, j->events[0], j->events[1]));
    DVT_TRY(davit_timer_toc(&seconds, j->timer, j->streams[0]));
    assert_true(seconds >= 0);
    return DAVIT_SUCCESS;
}

static davit_status pools(job *j)
{
    const davit_alloc_options zeroed = {.size = sizeof zeroed, .label = "zeros", .zero = true};
    double *u, *v;

    DVT_TRY(upload(j, &u));
    DVT_TRY(davit_stream_create(&j->streams[1], NULL));
    for (int kind = DAVIT_MEMORY_DEVICE; kind <= DAVIT_MEMORY_WRITE_COMBINED; kind++) {
        for (int k = 0; k < 2; k++) {
            DVT_TRY(davit_alloc_array(&j->buffers[j->buffer_count], N, sizeof *v,
                                      (davit_memory)kind, &zeroed, j->streams[1]));
            v = j->buffers[j->buffer_count++];
            DVT_TRY(davit_memcpy(j->out, v, BYTES, j->streams[1]));
            assert_ramp(j->out, 0, 0);
            DVT_TRY(free_last(j, k ? NULL : j->streams[1]));
        }
        DVT_TRY(davit_pool_trim((davit_memory)kind, 0));
    }
    return expect_ramp(j, u, 0, 1);
}

/* A resize that fails leaves the old allocation, which the sweep then frees. */
static davit_status resizing(job *j)
{
    double *u;
    size_t pitch;

    DVT_TRY(upload(j, &u));
    DVT_TRY(davit_clone(&j->buffers[1], u, j->streams[0]));
    j->buffer_count++;
    DVT_TRY(davit_resize(&j->buffers[1], 3 << 20, j->streams[0]));
    DVT_TRY(davit_resize(&j->buffers[1], BYTES, NULL));
    DVT_TRY(davit_alloc_pitched(&j->buffers[2], &pitch, BYTES, 2, DAVIT_MEMORY_DEVICE, NULL, NULL));
    double *row = (double *)j->buffers[j->buffer_count++] + pitch / sizeof *row;
    DVT_TRY(davit_memcpy(row, j->buffers[1], BYTES, NULL));
    return expect_ramp(j, row, 0, 1);
}

static davit_status mirrors(job *j)
{
    const davit_view *host = DOUBLES(j->in);
    davit_view twin;

    DVT_TRY(davit_stream_create(&j->streams[0], NULL));
    DVT_TRY(davit_mirror_create(host, NULL, j->streams[0]));
    j->mirror = *host;
    DVT_TRY(davit_mirror_find(&twin, host));
    DVT_TRY(davit_copy_scaled(&twin, &twin, 2, j->streams[0]));
    DVT_TRY(davit_mirror_upload(LINE(j->in, DOUBLE, 1), j->streams[0]));
    DVT_TRY(davit_mirror_download(host, j->streams[0]));
    assert_ramp(j->in, 0, 2);
    return DAVIT_SUCCESS;
}

static davit_status pinning_and_prefetching(job *j)
{
    static double own[N];
    double *u, *managed;

    memset(own, 0, sizeof own);
    DVT_TRY(upload(j, &u));
    DVT_TRY(davit_pin(own, sizeof own));
    j->pinned = own;
    DVT_TRY(take(j, &managed, DAVIT_MEMORY_MANAGED, j->streams[0]));
    DVT_TRY(davit_memcpy(managed, u, BYTES, j->streams[0]));
    DVT_TRY(davit_prefetch(managed, BYTES, DAVIT_MEMORY_HOST, j->streams[0]));
    DVT_TRY(davit_memcpy(own, managed, BYTES, j->streams[0]));
    DVT_TRY(davit_stream_sync(j->streams[0]));
    assert_ramp(own, 0, 1);
    return DAVIT_SUCCESS;
}

/* Sections, conversion, overlap and scaling, between all kinds of memory. */
static davit_status copies(job *j)
{
    double *u, *floats, *pinned, *managed;

    DVT_TRY(upload(j, &u));
    davit_stream stream = j->streams[0];
    DVT_TRY(take(j, &floats, DAVIT_MEMORY_DEVICE, stream));
    DVT_TRY(take(j, &pinned, DAVIT_MEMORY_PINNED, stream));
    DVT_TRY(take(j, &managed, DAVIT_MEMORY_MANAGED, stream));
    const davit_view back = reversed(u), from_in = reversed(j->in), to_out = reversed(j->out);
    DVT_TRY(davit_copy(DOUBLES(u), &back, stream));
    DVT_TRY(davit_copy_scaled(DOUBLES(pinned), DOUBLES(u), 2, stream));
    DVT_TRY(davit_copy(DOUBLES(managed), DOUBLES(pinned), stream));
    DVT_TRY(davit_copy(&to_out, DOUBLES(managed), stream));
    assert_ramp(j->out, 0, 2);
    DVT_TRY(davit_copy(LINE(floats, FLOAT, N), &from_in, stream));
    DVT_TRY(davit_copy(&to_out, LINE(floats, FLOAT, N), stream));
    assert_ramp(j->out, 0, 1);
    DVT_TRY(davit_fill(&back, &(int){5}, DAVIT_TYPE_INT32, stream));
    return expect_ramp(j, u, 5, 0);
}

static davit_status blocking_copies(job *j)
{
    double *u;

    DVT_TRY(take(j, &u, DAVIT_MEMORY_DEVICE, NULL));
    const davit_view back = reversed(u), to_out = reversed(j->out);
    DVT_TRY(davit_copy(&back, DOUBLES(j->in), NULL));
    DVT_TRY(davit_copy(&to_out, DOUBLES(u), NULL));
    assert_ramp(j->out, 0, 1);
    DVT_TRY(davit_memcpy(u, j->in, BYTES, NULL));
    return expect_ramp(j, u, 0, 1);
}

static davit_status pinning_in_place(job *j)
{
    double *u;

    set_number("COPY_PIN", 1);
    DVT_TRY(upload(j, &u));
    return expect_ramp(j, u, 0, 1);
}

/* Large enough for threads to share the packing. */
static davit_status threaded_copies(job *j)
{
    enum { LARGE = 3 << 19 };
    const davit_memory kinds[] = {DAVIT_MEMORY_HOST, DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_HOST};

    set_number("COPY_CHUNK", LARGE / 3);
    set_number("COPY_THREADS", 2);
    for (; j->buffer_count < 3; j->buffer_count++)
        DVT_TRY(davit_alloc(&j->buffers[j->buffer_count], LARGE, kinds[j->buffer_count], NULL));
    int *in = j->buffers[0], *out = j->buffers[2];
    for (int i = 0; i < LARGE / 4; i++)
        out[i] = ~(in[i] = i);
    DVT_TRY(davit_memcpy(j->buffers[1], in, LARGE, NULL));
    DVT_TRY(davit_memcpy(out, j->buffers[1], LARGE, NULL));
    assert_true(memcmp(in, out, LARGE) == 0);
    return DAVIT_SUCCESS;
}

/* More pairs than fit in a kernel's arguments, one of them from pageable memory. */
static davit_status batches(job *j)
{
    enum { PAIRS = 40, EACH = N / PAIRS };
    davit_view dst[PAIRS], src[PAIRS];
    double *u, *v;

    DVT_TRY(upload(j, &u));
    DVT_TRY(take(j, &v, DAVIT_MEMORY_DEVICE, j->streams[0]));
    for (int k = 0; k < PAIRS; k++) {
        dst[k] = line_of(v + k * EACH, DAVIT_TYPE_DOUBLE, EACH);
        src[k] = reversed((k ? u : j->in) - k * EACH);
        src[k].extent[0] = EACH;
    }
    DVT_TRY(davit_copy_batch(dst, src, PAIRS, j->streams[0]));
    return expect_ramp(j, v, N - 1, -1);
}

static davit_status scatters_and_reductions(job *j)
{
    const davit_view backwards = reversed(j->in);
    double *u, *v, *index, sum = 0, dot = 0;

    DVT_TRY(upload(j, &u));
    davit_stream stream = j->streams[0];
    DVT_TRY(take(j, &v, DAVIT_MEMORY_DEVICE, stream));
    DVT_TRY(take(j, &index, DAVIT_MEMORY_DEVICE, stream));
    const davit_view *indices = LINE(index, INT32, N);
    DVT_TRY(davit_copy(indices, &backwards, stream));
    DVT_TRY(davit_gather(DOUBLES(v), DOUBLES(u), indices, 0, DAVIT_OP_REPLACE, stream));
    DVT_TRY(davit_scatter(DOUBLES(v), DOUBLES(j->in), indices, 0, DAVIT_OP_SUM, stream));
    DVT_TRY(expect_ramp(j, v, 2 * (N - 1), -2));
    DVT_TRY(davit_gather(DOUBLES(j->out), DOUBLES(v), indices, 0, DAVIT_OP_REPLACE, NULL));
    assert_ramp(j->out, 0, 2);
    DVT_TRY(davit_reduce(SCALAR(&sum, DOUBLE), DOUBLES(u), DAVIT_OP_SUM, stream));
    DVT_TRY(davit_dot(SCALAR(&dot, DOUBLE), DOUBLES(u), DOUBLES(j->in), NULL));
    assert_true(sum == N * (N - 1) / 2.0 && dot == (N - 1.0) * N * (2 * N - 1) / 6);
    return DAVIT_SUCCESS;
}

/* A copy to another device and back: staged first, and then with peer access. */
static davit_status peers(job *j)
{
    double *u, *far;
    int count;

    DVT_TRY(davit_device_count(&count));
    DVT_TRY(davit_device_set(count - 1));
    DVT_TRY(take(j, &far, DAVIT_MEMORY_DEVICE, NULL));
    DVT_TRY(davit_device_set(0));
    DVT_TRY(upload(j, &u));
    const davit_view back = reversed(far);
    for (int round = 0; round < 2; round++) {
        DVT_TRY(round ? davit_peer_enable(0, count - 1) : davit_peer_disable(0, count - 1));
        DVT_TRY(davit_copy_scaled(&back, DOUBLES(u), 2, j->streams[0]));
        DVT_TRY(davit_copy(DOUBLES(u), &back, j->streams[0]));
    }
    return expect_ramp(j, u, 0, 4);
}

static davit_status exports(job *j)
{
    double *u;

    DVT_TRY(upload(j, &u));
    if (on_backend("host"))
        return expect_ramp(j, u, 0, 1);
    DVT_TRY(davit_ipc_export(&j->export, u));
    j->exported = true;
    DVT_TRY(davit_ipc_import(&j->imported, &j->export));
    return expect_ramp(j, j->imported, 0, 1);
}

/* The compiler and the writing of the cache, which the other stages mostly pass by. */
static davit_status compiling(job *j)
{
    static int versions;
    char define[32];
    const davit_module_options options = {.size = sizeof options,
                                          .defines = (const char *const[]){define, NULL}};
    const int version = j->armed ? ++versions : 0;
    davit_symbol symbol;
    int found = -1;

    snprintf(define, sizeof define, "VERSION=%d", version);
    DVT_TRY(davit_module_create(
        &j->module, "#include <davit_kernel.h>\nDAVIT_GLOBAL(int, version) = VERSION;\n",
        &options));
    DVT_TRY(davit_symbol_get(&symbol, j->module, "version"));
    DVT_TRY(davit_symbol_read(SCALAR(&found, INT32), symbol, 0, NULL));
    assert_int_equal(found, version);
    return DAVIT_SUCCESS;
}

static davit_status kernels_and_symbols(job *j)
{
    double *u, total = 0;
    float factor = 0;
    davit_kernel kernel;
    davit_symbol symbol;

    DVT_TRY(upload(j, &u));
    DVT_TRY(davit_module_create(&j->module, source, NULL));
    DVT_TRY(davit_kernel_get(&kernel, j->module, "scale"));
    DVT_TRY(davit_symbol_get(&symbol, j->module, "factor"));
    DVT_TRY(davit_symbol_write(symbol, 0, SCALAR(&(int){3}, INT32), j->streams[0]));
    const davit_arg args[] = {{DOUBLES(u), NULL}, {SCALAR(&total, DOUBLE), NULL}};
    DVT_TRY(davit_launch_count(kernel, N, args, 2, j->streams[0]));
    DVT_TRY(davit_symbol_read(SCALAR(&factor, FLOAT), symbol, 0, j->streams[0]));
    assert_true(factor == 3 && total == 3 * N * (N - 1) / 2.0);
    return expect_ramp(j, u, 0, 3);
}

static davit_status textures(job *j)
{
    const davit_view plane = {j->out, DAVIT_TYPE_DOUBLE, 2, 8, {40, N / 40}, {8, 320}};
    double *u, *v;
    davit_kernel kernel;

    DVT_TRY(upload(j, &u));
    DVT_TRY(take(j, &v, DAVIT_MEMORY_DEVICE, j->streams[0]));
    DVT_TRY(davit_texture_adopt(&j->textures[0], DOUBLES(u)));
    DVT_TRY(davit_texture_create(&j->textures[1], &plane, NULL));
    DVT_TRY(davit_texture_update(j->textures[1], DOUBLES(j->in), j->streams[0]));
    DVT_TRY(davit_module_create(&j->module, source, NULL));
    DVT_TRY(davit_kernel_get(&kernel, j->module, "look_up"));
    const davit_arg args[] = {{DOUBLES(v), NULL},
                              {SCALAR(&j->textures[0], OPAQUE), NULL},
                              {SCALAR(&j->textures[1], OPAQUE), NULL}};
    DVT_TRY(davit_launch_count(kernel, N, args, 3, j->streams[0]));
    return expect_ramp(j, v, 0, 2);
}

/* Each launch reverses and doubles the array, on a fork that a callback cuts in two. */
static davit_status graphs(job *j)
{
    static double calls;
    const double triple[3] = {1, 2, 3};
    double *u, *v;

    DVT_TRY(upload(j, &u));
    DVT_TRY(take(j, &v, DAVIT_MEMORY_DEVICE, NULL));
    DVT_TRY(davit_stream_create(&j->streams[1], NULL));
    DVT_TRY(davit_event_create(&j->events[0], NULL));
    DVT_TRY(davit_graph_begin(j->streams[0]));
    j->recording = true;
    DVT_TRY(davit_fill(&(davit_view){v, DAVIT_TYPE_OPAQUE, 1, 24, {2}, {24}}, triple,
                       DAVIT_TYPE_OPAQUE, j->streams[0]));
    DVT_TRY(davit_event_record(j->events[0], j->streams[0]));
    DVT_TRY(davit_stream_wait(j->streams[1], j->events[0]));
    DVT_TRY(davit_copy(DOUBLES(u), (davit_view[]){reversed(u)}, j->streams[1]));
    DVT_TRY(davit_stream_call(j->streams[1], add_one, &calls));
    DVT_TRY(davit_copy_scaled(DOUBLES(u), DOUBLES(u), 2, j->streams[1]));
    j->recording = false;
    DVT_TRY(davit_graph_end(&j->graph, j->streams[0]));
    DVT_TRY(davit_graph_launch(j->graph, j->streams[0]));
    DVT_TRY(davit_setting_set("GRAPHS", "off"));
    const davit_status status = davit_graph_launch(j->graph, j->streams[0]);
    assert_ok(davit_setting_set("GRAPHS", "on"));
    DVT_TRY(status);
    return expect_ramp(j, u, 0, 4);
}

/* Leaves objects and queued work to davit_finalize, which releases them even if it fails. */
static davit_status finalizing(job *j)
{
    double *u, *v;

    DVT_TRY(upload(j, &u));
    DVT_TRY(davit_timer_create(&j->timer));
    DVT_TRY(davit_module_create(&j->module, source, NULL));
    DVT_TRY(take(j, &v, DAVIT_MEMORY_PINNED, j->streams[0]));
    DVT_TRY(davit_memcpy(v, u, BYTES, j->streams[0]));
    DVT_TRY(free_last(j, j->streams[0]));
    *j = (job){0};
    const davit_status status = davit_finalize();
    assert_int_equal(davit__heap_live(), 0);
    return status;
}

#define STAGE(name) \
    {               \
#name, name \
    }

const stage stages[] = {
    STAGE(devices),
    STAGE(streams_and_events),
    STAGE(pools),
    STAGE(resizing),
    STAGE(mirrors),
    STAGE(pinning_and_prefetching),
    STAGE(copies),
    STAGE(blocking_copies),
    STAGE(pinning_in_place),
    STAGE(threaded_copies),
    STAGE(batches),
    STAGE(scatters_and_reductions),
    STAGE(peers),
    STAGE(exports),
    STAGE(compiling),
    STAGE(kernels_and_symbols),
    STAGE(textures),
    STAGE(graphs),
    STAGE(finalizing),
};
const size_t stage_count = sizeof stages / sizeof *stages;
