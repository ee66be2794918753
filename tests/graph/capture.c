/* Davit's calls inside a capture that the program has begun: through the back end's table, or with
 * BY_CUDA_RUNTIME in the runtime's global mode, which forbids the most. */
#include "harness.h"

#include "backend/graph.h"

#ifdef BY_CUDA_RUNTIME
#include <cuda_runtime_api.h>

#define assert_cuda(call) assert_string_equal(cudaGetErrorName(call), "cudaSuccess")

static void begin(void *native)
{
    assert_cuda(cudaStreamBeginCapture(native, cudaStreamCaptureModeGlobal));
}

static void *end(void *native)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;

    assert_cuda(cudaStreamEndCapture(native, &graph));
    assert_cuda(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    assert_cuda(cudaGraphDestroy(graph));
    return executable;
}

#define launch(graph, native) assert_cuda(cudaGraphLaunch(graph, native))
#define destroy(graph) assert_cuda(cudaGraphExecDestroy(graph))
#else
static void begin(void *native)
{
    assert_ok(davit__backend()->graph->begin((dvt_queue){native, 0}));
}

static void *end(void *native)
{
    void *graph;

    assert_ok(davit__backend()->graph->end(&graph, (dvt_queue){native, 0}));
    return graph;
}

#define launch(made, native) \
    assert_ok(davit__backend()->graph->launch(made, (dvt_queue){native, 0}))
#define destroy(made) davit__backend()->graph->destroy(made, 0)
#endif

static void *native_of(davit_stream stream)
{
    const dvt_graph_ops *ops = davit__backend()->graph;
    void *native;

#ifdef BY_CUDA_RUNTIME
    if (!ops->attach)
        skip_because("the device is not NVIDIA's");
#endif
    if (!ops->trusted)
        skip_because("this runtime does not capture a module's launches");
    assert_ok(davit_stream_native(&native, stream));
    return native;
}

static void takes_kernels_copies_and_forks(void **state)
{
    davit_stream stream = new_stream(), side = new_stream();
    davit_event event = new_event(false);
    davit_module module = new_module();
    int32_t *u = new_array(0), *ones = new_array(1), *v = new_array(0), own;
    void *native = native_of(stream);

    (void)state;
    kernel_of(module, "add");
    begin(native);
    assert_ok(add(module, u, 3, ones, stream));
    assert_ok(davit_event_record(event, stream));
    assert_ok(davit_stream_wait(side, event));
    assert_ok(davit_copy(INTS(v, N), INTS(u, N), side));
    assert_error(davit_memcpy(&own, v, sizeof own, side), DAVIT_ERROR_STATE, "in a capture");
    assert_ok(davit_event_record(event, side));
    assert_ok(davit_stream_wait(stream, event));
    assert_ok(davit_memset(v, 0, sizeof *v, stream));
    void *graph = end(native);

    assert_int_equal(value_at(u), 0);
    launch(graph, native);
    launch(graph, native);
    assert_ok(davit_stream_sync(stream));
    assert_int_equal(value_at(v), 0);
    assert_int_equal(value_at(v + 1), 6);
    destroy(graph);
}

static void lends_scratch_memory_until_the_graph_is_gone(void **state)
{
    const int32_t triple[3] = {1, 2, 3};
    davit_stream stream = new_stream();
    int32_t *u = new_array(1), *total = new_ints(1, DAVIT_MEMORY_PINNED, 0), *large;
    const davit_view triples = {u, DAVIT_TYPE_OPAQUE, 1, sizeof triple, {2}, {sizeof triple}};
    void *native = native_of(stream);

    (void)state;
    if (!davit__backend()->graph->attach)
        skip_because("this runtime ties no memory to a graph");
    begin(native);
    assert_ok(davit_fill(&triples, triple, DAVIT_TYPE_OPAQUE, stream));
    assert_ok(davit_reduce(INTS(total, 1), INTS(u, N), DAVIT_OP_SUM, stream));
    assert_ok(DAVIT_ALLOC(&large, 8 << 20, DAVIT_MEMORY_DEVICE, stream)); /* a new slab */
    void *graph = end(native);

    assert_ok(davit_free(large, NULL));
    assert_ok(davit_device_sync());
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).allocations, 3);
    launch(graph, native);
    assert_ok(davit_stream_sync(stream));
    assert_int_equal(*total, N + 6);
    destroy(graph);
    /* The vendor lets go on a thread of its own. */
    for (int k = 0; k < 500 && pool_info(DAVIT_MEMORY_DEVICE).allocations > 1; k++) {
        pause_a_while();
        assert_ok(davit_device_sync());
    }
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).allocations, 1);
}

#define assert_refused(call) assert_error(call, DAVIT_ERROR_STATE, "capture of the vendor's")

static void refuses_what_would_ruin_it(void **state)
{
    davit_stream owner = new_stream(), stream;
    davit_event earlier = new_event(false), inside = new_event(false);
    int32_t *u = new_array(1), *v = new_array(0), *spare = new_array(0), own = 0;
    void *native = native_of(owner);

    (void)state;
    assert_ok(davit_stream_adopt(&stream, native));
    assert_ok(davit_event_record(earlier, stream));
    assert_ok(davit_memset(spare, 0, 4, stream));
    assert_ok(davit_free(new_array(0), stream));
    begin(native);
    assert_ok(davit_event_record(inside, stream));
    assert_refused(davit_event_sync(inside));
    assert_refused(davit_stream_wait(stream, earlier));
    assert_refused(davit_reduce(INTS(&own, 1), INTS(u, N), DAVIT_OP_SUM, stream));
    assert_refused(davit_gather(INTS(v, N), INTS(u, N), INTS(u, N), 0, DAVIT_OP_SUM, stream));
    assert_refused(davit_stream_call(stream, append_2, &own));
    assert_refused(davit_stream_sync(stream));
    assert_refused(davit_stream_query(&(bool){0}, stream));
    assert_refused(davit_stream_destroy(stream));
    assert_refused(davit_device_sync());
    assert_refused(davit_free(spare, NULL));
    assert_refused(davit_free(spare, stream));
    assert_refused(davit_memcpy(&own, spare, sizeof own, NULL));
    assert_refused(davit_graph_begin(stream));
    assert_refused(davit_unpin(&own));
    assert_ok(DAVIT_ALLOC(&spare, 1 << 20, DAVIT_MEMORY_DEVICE, NULL)); /* it polls the streams */
    assert_ok(davit_copy(INTS(v, N), INTS(u, N), stream));
    void *graph = end(native);

    launch(graph, native);
    assert_ok(davit_stream_sync(stream));
    assert_int_equal(value_at(v), 1);
    assert_int_equal(own, 0);
    destroy(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(takes_kernels_copies_and_forks),
        CASE(lends_scratch_memory_until_the_graph_is_gone),
        CASE(refuses_what_would_ruin_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
