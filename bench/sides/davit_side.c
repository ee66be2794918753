/* Davit's side of the cases of one process. */
#include "davit_side.h"

#include <string.h>
#ifdef BENCH_MPI
#include <davit_mpi.h>
#endif

davit_stream bench_stream;
static davit_view section_dst, section_src;
static davit_module module; /* compiled by the first launch */
static davit_kernel empty_kernel, store_kernel;

static const davit_memory memories[] = {
    [DEVICE] = DAVIT_MEMORY_DEVICE, [PINNED] = DAVIT_MEMORY_PINNED};

static const davit_range one_index = {.rank = 1};

static const char kernel_source[] =
    "#include <davit_kernel.h>\n"
    "DAVIT_KERNEL(empty, over(i)) {}\n"
    "DAVIT_KERNEL(store, over(i), out(double, 1, dst), value(double, x))\n"
    "{ DAVIT_AT(dst, i) = x; }\n";

#define QUOTE(...) #__VA_ARGS__
#define EXPANDED(...) QUOTE(__VA_ARGS__)

static const char stencil_source[] =
    "#include <davit_kernel.h>\n"
    "#define AT DAVIT_AT\n"
    "#define IN(name) in(double, 2, name)\n"
    "DAVIT_KERNEL(accelerate, over(i, j), IN(DENSITY), IN(VOLUME), IN(PRESSURE), IN(VISCOSITY),\n"
    "             IN(X_AREA), IN(Y_AREA), IN(U_OLD), IN(V_OLD), out(double, 2, U_NEW),\n"
    "             out(double, 2, V_NEW), value(double, dt))\n"
    "{" EXPANDED(STENCIL_BODY) "; AT(U_NEW, i, j) = u; AT(V_NEW, i, j) = v; }\n";

static struct {
    davit_module module;
    davit_kernel kernel;
    davit_range nodes;
    double dt;
    davit_view views[ARRAYS + 1];
    davit_arg args[ARRAYS + 1];
} stencil;

static void *alloc(enum place place, size_t bytes)
{
    void *memory;
    TRY(davit_alloc(&memory, bytes, memories[place], NULL));
    return memory;
}

static void release(enum place place, void *memory)
{
    (void)place;
    TRY(davit_free(memory, NULL));
}

static void copy(void *dst, const void *src, size_t bytes, enum direction direction)
{
    (void)direction;
    TRY(davit_memcpy(dst, src, bytes, NULL));
}

static void poison(void *device, size_t bytes)
{
    TRY(davit_memset(device, POISON, bytes, NULL));
}

static size_t device_bytes_used(void)
{
    size_t free_bytes, total_bytes;
    int device;
    TRY(davit_device_get(&device));
    TRY(davit_device_query_memory(&free_bytes, &total_bytes, device));
    return total_bytes - free_bytes;
}

static void set_section(void *dst, void *src, const struct section *section)
{
    const int64_t cube[3] = {section->edge, section->edge, section->edge};
    TRY(davit_view_init(&section_src, src, DAVIT_TYPE_DOUBLE, 3, cube));
    if (section->swap_xz)
        TRY(davit_view_permute(&section_src, &section_src, (int[]){2, 1, 0}));
    for (int axis = 0; axis < 3; axis++)
        TRY(davit_view_slice(&section_src, &section_src, axis, section->first,
                             section->extent[axis], 1));
    TRY(davit_view_init(&section_dst, dst, section->to_float ? DAVIT_TYPE_FLOAT : DAVIT_TYPE_DOUBLE,
                        3, section->extent));
}

static void queue_section(void)
{
    TRY(davit_copy(&section_dst, &section_src, bench_stream));
}

static void set_stencil(const struct stencil *given)
{
    const int64_t n = given->n;
    if (!stencil.module)
        TRY(davit_module_create(&stencil.module, stencil_source, NULL));
    TRY(davit_kernel_get(&stencil.kernel, stencil.module, "accelerate"));
    stencil.nodes = (davit_range){2, {1, 1}, {n - 1, n - 1}};
    stencil.dt = given->dt;
    for (int a = 0; a < ARRAYS; a++)
        TRY(davit_view_init(&stencil.views[a], given->array[a], DAVIT_TYPE_DOUBLE, 2,
                            (int64_t[]){n + 1, n + 1}));
    TRY(davit_view_init(&stencil.views[ARRAYS], &stencil.dt, DAVIT_TYPE_DOUBLE, 0, NULL));
    for (int a = 0; a <= ARRAYS; a++)
        stencil.args[a].view = &stencil.views[a];
}

static void queue_stencil(void)
{
    TRY(davit_launch(stencil.kernel, &stencil.nodes, stencil.args, ARRAYS + 1, bench_stream));
}

static void queue_sum(double *total, const double *terms, int64_t count)
{
    davit_view result, src;
    TRY(davit_view_init(&result, total, DAVIT_TYPE_DOUBLE, 0, NULL));
    TRY(davit_view_init(&src, terms, DAVIT_TYPE_DOUBLE, 1, &count));
    TRY(davit_reduce(&result, &src, DAVIT_OP_EXACT_SUM, bench_stream));
}

static void *queue_alloc(enum place place, size_t bytes)
{
    void *memory;
    TRY(davit_alloc(&memory, bytes, memories[place], bench_stream));
    return memory;
}

static void queue_free(enum place place, void *memory)
{
    (void)place;
    TRY(davit_free(memory, bench_stream));
}

static void queue_copy(void *dst, const void *src, size_t bytes, enum direction direction)
{
    (void)direction;
    TRY(davit_memcpy(dst, src, bytes, bench_stream));
}

static void load_kernels(void)
{
    TRY(davit_module_create(&module, kernel_source, NULL));
    TRY(davit_kernel_get(&empty_kernel, module, "empty"));
    TRY(davit_kernel_get(&store_kernel, module, "store"));
}

static void queue_empty(void)
{
    if (!module)
        load_kernels();
    TRY(davit_launch(empty_kernel, &one_index, NULL, 0, bench_stream));
}

static void queue_store(double *dst, double value)
{
    davit_view array, scalar;
    if (!module)
        load_kernels();
    TRY(davit_view_init(&array, dst, DAVIT_TYPE_DOUBLE, 1, (int64_t[]){1}));
    TRY(davit_view_init(&scalar, &value, DAVIT_TYPE_DOUBLE, 0, NULL));
    const davit_arg args[] = {{.view = &array}, {.view = &scalar}};
    TRY(davit_launch(store_kernel, &one_index, args, 2, bench_stream));
}

static void wait_for_stream(void)
{
    TRY(davit_stream_sync(bench_stream));
}

/* Gives the memory back, so that the baseline and the next case start from the same state. */
static void close_side(void)
{
    TRY(davit_stream_destroy(bench_stream));
    TRY(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    TRY(davit_pool_trim(DAVIT_MEMORY_PINNED, 0));
}

static void start_library(bool on_host)
{
    if (on_host)
        TRY(davit_setting_set("BACKEND", "host"));
    TRY(davit_init());
#ifdef BENCH_MPI
    if (ranks.mpi)
        TRY(davit_mpi_select_device(MPI_COMM_WORLD));
#endif
}

/* Says what the figure is measured on. */
static void note_gpu(void)
{
    davit_device_info info = {.size = sizeof info};
    int device, devices;
    TRY(davit_device_get(&device));
    TRY(davit_device_count(&devices));
    TRY(davit_device_query(&info, device));
    note("%s", info.name);
    if (ranks.node_count > devices)
        note("%d ranks share %d GPU%s", ranks.node_count, devices, devices > 1 ? "s" : "");
}

const struct side *side_open_davit(enum setup setup)
{
    static const struct side side = {.alloc = alloc,
                                     .release = release,
                                     .copy = copy,
                                     .poison = poison,
                                     .device_bytes_used = device_bytes_used,
                                     .set_section = set_section,
                                     .set_stencil = set_stencil,
                                     .queue_alloc = queue_alloc,
                                     .queue_free = queue_free,
                                     .queue_copy = queue_copy,
                                     .queue_section = queue_section,
                                     .queue_stencil = queue_stencil,
                                     .queue_empty = queue_empty,
                                     .queue_store = queue_store,
                                     .queue_sum = queue_sum,
                                     .sums_exactly = true,
                                     .wait = wait_for_stream,
                                     .close = close_side};
    static bool started;
    const char *backend;
    if (!started)
        start_library(setup == HOST_RANKS);
    started = true;
    TRY(davit_backend_name(&backend));
    const bool gpu = strcmp(backend, "host") != 0 && strcmp(backend, "check") != 0;
    if (!gpu && setup != HOST_RANKS && setup != ANY_RANKS && !options.davit_only) {
        note("needs a GPU and the back end is %s (see --davit-only)", backend);
        return NULL;
    }
    if (gpu && setup == BOTH_AWARE && !ranks_gpu_aware())
        return NULL;
    note("%s", backend);
    if (gpu)
        note_gpu();
    note("%d core%s", process_cores(), process_cores() > 1 ? "s" : "");
    if (options.size != FULL_SIZE)
        note("--size %d", options.size);
    TRY(davit_stream_create(&bench_stream, NULL));
    return &side;
}

void side_finalize_davit(void)
{
    if (module)
        TRY(davit_module_destroy(module));
    if (stencil.module)
        TRY(davit_module_destroy(stencil.module));
    TRY(davit_finalize());
}
