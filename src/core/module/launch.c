/* Launches. One without arrays, scalars or results takes no memory. */
#include "core/module/launch.h"
#include <inttypes.h>
#include <string.h>

typedef struct job {
    dvt_kernel *kernel;
    dvt_stream *stream;
    dvt_shape shape;
    dvt_packed packed;
} job;

static davit_status queue(job *work, dvt_launch *launch, const davit__range *range, bool fast)
{
    const dvt_queue on = work->stream->queue;

    if (work->kernel->rank)
        memcpy(work->packed.parameters, range, sizeof *range);
    launch->parameters = work->packed.parameters;
    launch->parameter_bytes = work->packed.bytes;
    launch->addresses = work->packed.addresses;
    launch->address_count = work->packed.address_count;
    return dvt_table->module->launch(fast ? work->kernel->entries[on.device].fast
                                          : work->kernel->entries[on.device].any,
                                     launch, on);
}

static davit_status queue_points(job *work)
{
    dvt_launch launch = {.shared_bytes = work->shape.shared_bytes};
    davit__range part = {0};
    int64_t at[3] = {0};

    memcpy(launch.block, work->shape.threads, sizeof launch.block);
    for (bool more = work->shape.points > 0; more;) {
        more = dvt_shape_cut(launch.grid, &part, at, &work->shape);
        DVT_TRY(queue(work, &launch, &part, work->packed.fast));
    }
    return DAVIT_SUCCESS;
}

/* Each result has `bytes` of the scratch memory: a slot for itself, and then its parts. */
static davit_status queue_reduction(job *work, char *scratch, int64_t bytes, int64_t parts)
{
    dvt_packed *packed = &work->packed;
    dvt_launch combine = {.grid = {1, 1, 1}, .block = {256, 1, 1}};

    for (int k = 0; k < packed->result_count; k++) {
        const dvt_result *result = &packed->results[k];
        char *own = scratch + k * bytes;

        dvt_packed_address(packed, result->offset, own + DVT_RESULT_BYTES, -DVT_RESULT_BYTES,
                           bytes - DVT_RESULT_BYTES);
        dvt_packed_address(packed, result->offset + sizeof(void *),
                           result->pageable ? own : result->destination, 0, (int64_t)result->bytes);
    }
    DVT_TRY(queue_points(work));
    DVT_TRY(queue(work, &combine, &(davit__range){.parts = parts ? parts : -1}, false));
    for (int k = 0; k < packed->result_count; k++)
        if (packed->results[k].pageable)
            DVT_TRY(dvt_table->memory->copy(packed->results[k].destination, scratch + k * bytes,
                                            packed->results[k].bytes, work->stream->queue));
    return DAVIT_SUCCESS;
}

/* A pageable result must be complete on return, so it takes the handle away. */
static davit_status reduce(job *work, davit_stream *handle)
{
    const int64_t *blocks = work->shape.blocks;
    const int64_t parts = blocks[0] * blocks[1] * blocks[2];
    int64_t bytes, all;
    void *scratch;

    if (__builtin_mul_overflow(parts + 1, DVT_RESULT_BYTES, &bytes) ||
        __builtin_mul_overflow(bytes, work->packed.result_count, &all))
        return davit__fail(DAVIT_ERROR_OVERFLOW, "%" PRId64 " blocks are too many to reduce",
                           parts);
    DVT_TRY(davit__buffer_alloc(&scratch, (size_t)all, DAVIT_MEMORY_DEVICE,
                                work->stream->queue.device, "reduction", work->stream));
    const davit_status status = queue_reduction(work, scratch, bytes, parts);

    davit__buffer_free(scratch, work->stream);
    for (int k = 0; k < work->packed.result_count; k++)
        if (work->packed.results[k].pageable)
            *handle = NULL;
    return status;
}

/* A launch with no stream follows the queued work on its memory. A queued one notes its own. */
static davit_status order(const job *work, bool blocking)
{
    const dvt_packed *packed = &work->packed;
    const size_t count = packed->address_count + (size_t)packed->result_count;

    for (size_t k = 0; k <= count; k++) {
        dvt_range range =
            dvt_module_token(work->kernel->member.module, work->stream->queue.device, blocking);

        if (k < packed->address_count) {
            const dvt_address *array = &packed->addresses[k];
            uintptr_t first;

            memcpy(&first, packed->parameters + array->offset, sizeof first);
            range = (dvt_range){first + (uintptr_t)array->low, first + (uintptr_t)array->high};
        } else if (k < count) {
            const dvt_result *result = &packed->results[k - packed->address_count];

            range = dvt_range_of(result->destination, result->bytes);
        }
        DVT_TRY(blocking ? dvt_range_await(range, work->stream)
                         : dvt_range_use(range, work->stream));
    }
    return DAVIT_SUCCESS;
}

static davit_status perform(job *work, const davit_arg *args, int count, davit_stream handle)
{
    const dvt_kernel *kernel = work->kernel;
    dvt_aliases *aliases = NULL;
    davit_status status = DAVIT_SUCCESS;
    uint64_t inputs = 0;

    if (kernel->rank && !kernel->keeps_overlaps)
        DVT_TRY(dvt_aliases_find(&inputs, kernel, args, &work->packed));
    if (!handle)
        DVT_TRY(order(work, true));
    if (inputs)
        status = dvt_aliases_open(&aliases, inputs, args, count, work->stream);
    if (inputs && status == DAVIT_SUCCESS)
        status =
            dvt_arguments_pack(&work->packed, kernel, aliases->args, count, work->stream, false);

    const size_t arrays = work->packed.address_count; /* a reduction adds its scratch memory */

    if (status == DAVIT_SUCCESS)
        status = kernel->results ? reduce(work, &handle) : queue_points(work);
    dvt_aliases_close(aliases, work->stream);
    work->packed.address_count = arrays;
    for (int k = 0; handle && inputs >> k && status == DAVIT_SUCCESS; k++)
        if (inputs >> k & 1)
            status = davit__view_use(args[k].view, work->stream);
    if (handle && status == DAVIT_SUCCESS)
        status = order(work, false);
    return dvt_stream_finish(status, work->stream, handle);
}

static davit_status run(dvt_kernel *kernel, const davit_grid *grid, const davit_range *range,
                        const davit_arg *args, int count, davit_stream stream)
{
    job work; /* too large to zero */

    work.kernel = kernel;
    DVT_TRY(davit__stream_find(&work.stream, stream, davit__device_current()));
    const int device = work.stream->queue.device;

    DVT_TRY(dvt_shape_choose(&work.shape, grid, range, kernel->rank, dvt_table->module->on_cpu));
    DVT_TRY(dvt_arguments_pack(&work.packed, kernel, args, count, work.stream, !stream));
    if (!kernel->entries[device].fast)
        DVT_TRY(dvt_kernel_load(kernel, device));
    return perform(&work, args, count, stream);
}

static davit_status launch_named(davit_kernel handle, const davit_grid *grid,
                                 const davit_range *range, const davit_arg *args, int count,
                                 davit_stream stream)
{
    dvt_kernel *kernel = davit__handle_get(&dvt_kernel_class, handle);

    if (!kernel)
        return DAVIT_ERROR_HANDLE;
    const davit_status status = run(kernel, grid, range, args, count, stream);

    return status == DAVIT_SUCCESS
               ? status
               : davit__fail(status, "kernel \"%s\": %s", kernel->member.name, davit__cause());
}

static davit_status launch_range(davit_kernel kernel, const davit_range *range,
                                 const davit_arg *args, int count, davit_stream stream)
{
    DVT_NEED(range);
    return launch_named(kernel, NULL, range, args, count, stream);
}

davit_status davit_launch(davit_kernel kernel, const davit_range *range, const davit_arg *args,
                          int arg_count, davit_stream stream)
{
    return DVT_CALL(launch_range(kernel, range, args, arg_count, stream),
                    "kernel=%p, range=%p, arg_count=%d, stream=%p", (void *)kernel,
                    (const void *)range, arg_count, (void *)stream);
}

static davit_status launch_count(davit_kernel kernel, int64_t elements, const davit_arg *args,
                                 int count, davit_stream stream)
{
    if (elements < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%" PRId64 " elements are fewer than none",
                           elements);
    return launch_named(kernel, NULL, &(davit_range){1, {0}, {elements - 1}}, args, count, stream);
}

davit_status davit_launch_count(davit_kernel kernel, int64_t elements, const davit_arg *args,
                                int arg_count, davit_stream stream)
{
    return DVT_CALL(launch_count(kernel, elements, args, arg_count, stream),
                    "kernel=%p, elements=%" PRId64 ", arg_count=%d, stream=%p", (void *)kernel,
                    elements, arg_count, (void *)stream);
}

static davit_status launch_grid(davit_kernel kernel, const davit_grid *grid,
                                const davit_range *range, const davit_arg *args, int count,
                                davit_stream stream)
{
    davit_grid known;

    DVT_TRY(davit__options_read(&known, sizeof known, grid));
    return launch_named(kernel, &known, range, args, count, stream);
}

davit_status davit_launch_grid(davit_kernel kernel, const davit_grid *grid,
                               const davit_range *range, const davit_arg *args, int arg_count,
                               davit_stream stream)
{
    return DVT_CALL(launch_grid(kernel, grid, range, args, arg_count, stream),
                    "kernel=%p, grid=%p, range=%p, arg_count=%d, stream=%p", (void *)kernel,
                    (const void *)grid, (const void *)range, arg_count, (void *)stream);
}
