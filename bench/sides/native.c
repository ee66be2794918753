/* The baselines of one process, written against the CUDA runtime. */
#include "native.h"
#include "../worker.h"

cudaStream_t native_stream;
static cudaMemPool_t pool; /* set by the first allocation from it */
static struct cudaMemcpy3DParms section_copy;
static struct pack_list section_pack;
static struct stencil stencil;

static const enum cudaMemcpyKind kinds[] = {[UPLOAD] = cudaMemcpyHostToDevice,
                                            [DOWNLOAD] = cudaMemcpyDeviceToHost,
                                            [ON_DEVICE] = cudaMemcpyDeviceToDevice};

static void *alloc(enum place place, size_t bytes)
{
    void *memory;
    if (place == PINNED)
        CUDA(cudaMallocHost(&memory, bytes));
    else
        CUDA(cudaMalloc(&memory, bytes));
    return memory;
}

static void release(enum place place, void *memory)
{
    if (place == PINNED)
        CUDA(cudaFreeHost(memory));
    else
        CUDA(cudaFree(memory));
}

static void copy(void *dst, const void *src, size_t bytes, enum direction direction)
{
    CUDA(cudaMemcpy(dst, src, bytes, kinds[direction]));
    if (direction != DOWNLOAD) /* these may return before the data has arrived */
        CUDA(cudaStreamSynchronize(NULL));
}

static void wait_for_stream(void)
{
    CUDA(cudaStreamSynchronize(native_stream));
}

static void poison(void *device, size_t bytes)
{
    CUDA(cudaMemsetAsync(device, POISON, bytes, native_stream));
    wait_for_stream();
}

static size_t device_bytes_used(void)
{
    size_t free_bytes, total_bytes;
    CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
    return total_bytes - free_bytes;
}

struct pack_list pack_list_start(int nx, int ny)
{
    return (struct pack_list){.row = (unsigned)nx / 2, .plane = (unsigned)(nx / 2 * ny)};
}

void pack_list_add(struct pack_list *list, const int first[3], const int extent[3], double *packed)
{
    const unsigned b = list->count++;
    list->box[b].packed = packed;
    list->box[b].field_offset =
        (unsigned)first[0] / 2 + (unsigned)first[1] * list->row + (unsigned)first[2] * list->plane;
    list->box[b].nx = (unsigned)extent[0] / 2;
    list->box[b].ny = (unsigned)extent[1];
    list->box[b].size = (unsigned)(extent[0] * extent[1] * extent[2]) / 2;
    list->first_block[b] = list->blocks;
    list->blocks += (list->box[b].size + PACK_THREADS - 1) / PACK_THREADS;
}

/* A section is copied by the runtime from the host, and by a kernel on the device. */
static void set_section(void *dst, void *src, const struct section *section)
{
    const int corner = (int)section->first;
    const int64_t *extent = section->extent;
    section_pack = pack_list_start((int)section->edge, (int)section->edge);
    pack_list_add(&section_pack, (int[]){corner, corner, corner},
                  (int[]){(int)extent[0], (int)extent[1], (int)extent[2]}, dst);

    const size_t edge = (size_t)section->edge, first = (size_t)section->first;
    const size_t width = (size_t)section->extent[0] * sizeof(double);
    const size_t height = (size_t)section->extent[1], pitch = edge * sizeof(double);
    section_copy = (struct cudaMemcpy3DParms){
        .srcPtr = {.ptr = src, .pitch = pitch, .xsize = pitch, .ysize = edge},
        .srcPos = {.x = first * sizeof(double), .y = first, .z = first},
        .dstPtr = {.ptr = dst, .pitch = width, .xsize = width, .ysize = height},
        .extent = {.width = width, .height = height, .depth = (size_t)section->extent[2]},
        .kind = kinds[section->direction]};
}

static void queue_section(void)
{
    if (section_copy.kind == cudaMemcpyDeviceToDevice)
        CUDA(native_pack(section_copy.srcPtr.ptr, &section_pack, native_stream));
    else
        CUDA(cudaMemcpy3DAsync(&section_copy, native_stream));
}

static void set_stencil(const struct stencil *given)
{
    stencil = *given;
}

static void queue_stencil(void)
{
    CUDA(native_stencil(&stencil, native_stream));
}

static void queue_sum(double *total, const double *terms, int64_t count)
{
    CUDA(native_sum(total, SUM_BLOCKS, terms, count, native_stream));
}

/* By default the pool gives its memory back at every wait, and is then much slower. */
static void keep_pool_memory(void)
{
    int device;
    uint64_t threshold = UINT64_MAX;
    CUDA(cudaGetDevice(&device));
    CUDA(cudaDeviceGetDefaultMemPool(&pool, device));
    CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

static void *queue_alloc(enum place place, size_t bytes)
{
    void *memory;
    if (place == PINNED)
        return alloc(place, bytes);
    if (!pool)
        keep_pool_memory();
    CUDA(cudaMallocAsync(&memory, bytes, native_stream));
    return memory;
}

static void queue_free(enum place place, void *memory)
{
    if (place == PINNED)
        release(place, memory);
    else
        CUDA(cudaFreeAsync(memory, native_stream));
}

static void queue_copy(void *dst, const void *src, size_t bytes, enum direction direction)
{
    CUDA(cudaMemcpyAsync(dst, src, bytes, kinds[direction], native_stream));
}

static void queue_empty(void)
{
    CUDA(native_empty(native_stream));
}

static void queue_store(double *dst, double value)
{
    CUDA(native_store(dst, value, native_stream));
}

static void close_side(void)
{
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaStreamDestroy(native_stream));
    if (pool)
        CUDA(cudaMemPoolTrimTo(pool, 0));
    pool = NULL;
}

const struct side *side_open_cuda(void)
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
                                     .wait = wait_for_stream,
                                     .close = close_side};
    int devices = 0;
    const cudaError_t error = cudaGetDeviceCount(&devices);
    if (error != cudaSuccess || devices == 0) {
        note("no CUDA device: %s", cudaGetErrorString(error));
        return NULL;
    }
    CUDA(cudaSetDevice(ranks.node_rank % devices));
    CUDA(cudaStreamCreateWithFlags(&native_stream, cudaStreamNonBlocking));
    return &side;
}
