/* Launches. One without arrays, scalars or results takes no memory. */
#include "core/module/launch.h"
#include "core/copy/copying.h"
#include "core/interop.h"
#include "core/trace.h"
#include <inttypes.h>
#include <string.h>

/* Such a launch takes little longer than an empty one. */
enum { SMALL_POINTS = 1 << 16 };

typedef struct job {
    dvt_kernel *kernel;
    dvt_stream *stream;
    dvt_shape shape;
    dvt_packed packed;
    void *entry;
    char *pinned; /* NULL, or where the kernel leaves the pageable results */
} job;

static davit_status queue(job *work, dvt_launch *launch, const davit__range *range)
{
    if (work->kernel->rank)
        memcpy(work->packed.parameters, range, sizeof *range);
    launch->parameters = work->packed.parameters;
    launch->parameter_bytes = work->packed.bytes;
    launch->addresses = work->packed.addresses;
    launch->address_count = work->packed.address_count;
    return dvt_submit_launch(work->entry, launch, work->stream);
}

/* A launch that starts early hides up to a microsecond. The caches
 * of constants and textures are promised to be fresh only for one that does not. */
static bool may_start_early(const job *work)
{
    const dvt_kernel *kernel = work->kernel;
    bool may = kernel->rank > 0 && !kernel->member.module->has_symbols;

    for (int k = 0; may && k < kernel->count; k++)
        may = kernel->parameters[k].role != DAVIT__ROLE_TEXTURE;
    return may;
}

/* A stream's large launches take turns; loop.h says why. With a grid of the caller's, a kernel may
 * rely on which block has which index. */
static bool goes_backwards(const job *work)
{
    const dvt_shape *shape = &work->shape;

    if (dvt_table->module->on_cpu || !work->kernel->rank || shape->given ||
        shape->points <= SMALL_POINTS)
        return false;
    for (int axis = 0; axis < 3; axis++)
        if (shape->blocks[axis] > shape->most[axis])
            return false;
    return atomic_fetch_add_explicit(&work->stream->sweeps, 1, memory_order_relaxed) % 2;
}

static davit_status queue_points(job *work)
{
    dvt_launch launch = {.shared_bytes = work->shape.shared_bytes, .early = may_start_early(work)};
    davit__range part = {0};
    int64_t at[3] = {0};

    if (goes_backwards(work))
        work->shape.range.davit__key |= DAVIT__BACKWARDS;
    memcpy(launch.block, work->shape.threads, sizeof launch.block);
    for (bool more = work->shape.points > 0; more;) {
        more = dvt_shape_cut(launch.grid, &part, at, &work->shape);
        DVT_TRY(queue(work, &launch, &part));
    }
    return DAVIT_SUCCESS;
}

static void *destination_of(const job *work, int k)
{
    const dvt_result *result = &work->packed.results[k];

    return result->pageable ? work->pinned + (size_t)k * DVT_RESULT_BYTES : result->destination;
}

static int64_t states_of(int64_t parts)
{
    return dvt_table->module->on_cpu && parts > 0 ? parts : DAVIT__GPU_STATES;
}

/* A result's share of the scratch memory; reduce.h and totals.h of davit/kernel say what for. */
static int64_t scratch_of(const dvt_result *result, int64_t parts)
{
    const int64_t all_levels = parts + parts / (DAVIT__FAN_IN - 1) + 8;

    if (result->role == DAVIT__ROLE_EXACT_SUM)
        return states_of(parts) * (int64_t)sizeof(davit_exact_sum);
    return all_levels * 2 * (result->role >= DAVIT__ROLE_MINLOC ? 32 : 16);
}

static davit_status queue_blocks(job *work, int64_t parts)
{
    static atomic_uint_fast64_t launches;
    const bool on_cpu = dvt_table->module->on_cpu;
    dvt_launch single = {.grid = {1, 1, 1}, .block = {1, 1, 1}};

    /* An odd factor makes each key another, and none 0 or a number that data is likely to hold. */
    work->shape.range.davit__key = ++launches * UINT64_C(0x9e3779b97f4a7c15) & ~DAVIT__BACKWARDS;
    work->shape.range.parts = parts;
    DVT_TRY(queue_points(work));
    if (on_cpu)
        return queue(work, &single, &(davit__range){.first_part = parts, .parts = parts});
    return parts ? DAVIT_SUCCESS : queue(work, &single, &(davit__range){.parts = 1});
}

static davit_status queue_reduction(job *work, char *scratch, int64_t parts)
{
    dvt_packed *packed = &work->packed;
    char *share = scratch;

    for (int k = 0; k < packed->result_count; k++) {
        const dvt_result *result = &packed->results[k];

        dvt_packed_address(packed, result->offset, share, 0, scratch_of(result, parts));
        dvt_packed_address(packed, result->offset + sizeof(void *), destination_of(work, k), 0,
                           (int64_t)result->bytes);
        if (result->role == DAVIT__ROLE_EXACT_SUM)
            DVT_TRY(dvt_exact_sums_clear(share, states_of(parts), work->stream));
        share += scratch_of(result, parts);
    }
    DVT_TRY(queue_blocks(work, parts));
    for (int k = 0; k < packed->result_count; k++) {
        if (packed->results[k].role == DAVIT__ROLE_EXACT_SUM)
            DVT_TRY(dvt_exact_sums_merge(destination_of(work, k), scratch, states_of(parts),
                                         work->stream));
        scratch += scratch_of(&packed->results[k], parts);
    }
    return DAVIT_SUCCESS;
}

/* A pageable result must be complete on return, so it takes the handle away. */
static davit_status reduce(job *work, davit_stream *handle)
{
    const int64_t *blocks = work->shape.blocks;
    const int64_t parts = blocks[0] * blocks[1] * blocks[2];
    const int count = work->packed.result_count, device = work->stream->queue.device;
    int64_t all = 0;
    void *scratch;

    if (parts > INT64_MAX / DAVIT__MAX_PARAMETERS / DVT_RESULT_BYTES)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "%" PRId64 " blocks are too many to reduce",
                           parts);
    for (int k = 0; k < count; k++)
        all += scratch_of(&work->packed.results[k], parts);
    for (int k = 0; k < count && !work->pinned; k++)
        if (work->packed.results[k].pageable) {
            DVT_TRY(davit__buffer_alloc(&scratch, (size_t)count * DVT_RESULT_BYTES,
                                        DAVIT_MEMORY_PINNED, device, "results", work->stream));
            work->pinned = scratch;
            *handle = NULL;
        }
    DVT_TRY(davit__buffer_alloc(&scratch, (size_t)all, DAVIT_MEMORY_DEVICE, device, "reduction",
                                work->stream));
    const davit_status status = queue_reduction(work, scratch, parts);

    davit__buffer_free(scratch, work->stream);
    return status;
}

/* After the wait. Pinned memory spares the vendor's copy, which takes longer than a small kernel.
 */
static davit_status deliver(davit_status status, const job *work)
{
    for (size_t k = 0; status == DAVIT_SUCCESS && k < (size_t)work->packed.result_count; k++) {
        const dvt_result *result = &work->packed.results[k];

        if (result->pageable)
            memcpy(result->destination, work->pinned + k * DVT_RESULT_BYTES, result->bytes);
    }
    davit__buffer_free(work->pinned, work->stream);
    return status;
}

/* Gives the number of ranges that the launch uses, leaving out the empty ones. */
static size_t list_ranges(dvt_range *ranges, const job *work, bool blocking)
{
    const dvt_packed *packed = &work->packed;
    size_t count = 0;

    for (size_t k = 0; k < packed->address_count; k++) {
        const dvt_address *array = &packed->addresses[k];
        uintptr_t first;

        memcpy(&first, packed->parameters + array->offset, sizeof first);
        ranges[count] = (dvt_range){first + (uintptr_t)array->low, first + (uintptr_t)array->high};
        count += array->low != array->high;
    }
    for (int k = 0; k < packed->result_count; k++)
        ranges[count++] = dvt_range_of(packed->results[k].destination, packed->results[k].bytes);
    ranges[count++] =
        dvt_module_token(work->kernel->member.module, work->stream->queue.device, blocking);
    return count;
}

/* A launch with no stream follows the queued work on its memory. A queued one notes its own. */
static davit_status order(const job *work, bool blocking)
{
    dvt_range ranges[3 * DAVIT__MAX_PARAMETERS + 1];
    const size_t count = list_ranges(ranges, work, blocking);

    if (!blocking && !dvt_records(work->stream))
        return davit__ranges_use(ranges, count, work->stream);
    for (size_t k = 0; k < count; k++)
        DVT_TRY(blocking ? dvt_range_await(ranges[k], work->stream)
                         : dvt_range_use(ranges[k], work->stream));
    return DAVIT_SUCCESS;
}

/* What the kernel moves if each point uses one element of each array. */
static int64_t bytes_of(const job *work, const davit_arg *args)
{
    int64_t bytes = 0;

    for (int k = 0; k < work->kernel->count; k++) {
        const davit__parameter *parameter = &work->kernel->parameters[k];
        int64_t count = 1;

        if (parameter->role != DAVIT__ROLE_IN && parameter->role != DAVIT__ROLE_OUT)
            continue;
        for (int axis = 0; axis < parameter->rank; axis++)
            count *= args[k].view->extent[axis];
        bytes += (count < work->shape.points ? count : work->shape.points) * parameter->size *
                 (work->kernel->updated >> k & 1 ? 2 : 1);
    }
    return bytes;
}

/* A sum has few loads in flight for each thread, so a large one needs all the threads it can get.
 */
static dvt_version version_of(const job *work)
{
    enum { FILLING_POINTS = 1 << 20 };
    const dvt_packed *packed = &work->packed;
    const bool lean =
        work->kernel->results && work->shape.points >= FILLING_POINTS && !dvt_table->module->on_cpu;

    if (!packed->fast)
        return DVT_ANY;
    if (packed->indirect)
        return lean ? DVT_LEAN_INDIRECT : DVT_INDIRECT;
    return lean ? DVT_LEAN_FAST : DVT_FAST;
}

/* A compilation is no part of the kernel's time. */
static davit_status find_entry(job *work, const davit_arg *args)
{
    DVT_TRY(
        dvt_kernel_entry(&work->entry, work->kernel, version_of(work), work->stream->queue.device));
    if (dvt_is_watched()) {
        davit__watch_subject(NULL, bytes_of(work, args));
        dvt_profile_begin(work->stream, true);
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
        status = find_entry(work, args);
    if (status == DAVIT_SUCCESS)
        status = kernel->results ? reduce(work, &handle) : queue_points(work);
    dvt_aliases_close(aliases, work->stream);
    work->packed.address_count = arrays;
    for (int k = 0; handle && inputs >> k && status == DAVIT_SUCCESS; k++)
        if (inputs >> k & 1)
            status = davit__view_use(args[k].view, work->stream);
    if (handle && status == DAVIT_SUCCESS)
        status = order(work, false);
    if (status == DAVIT_SUCCESS && work->pinned && work->shape.points <= SMALL_POINTS &&
        (status = davit__stream_sync_brief(work->stream)) == DAVIT_SUCCESS)
        status = davit__stream_report(work->stream);
    else
        status = dvt_stream_finish(status, work->stream, handle);
    return work->pinned ? deliver(status, work) : status;
}

static davit_status run(dvt_kernel *kernel, const davit_grid *grid, const davit_range *range,
                        const davit_arg *args, int count, davit_stream stream)
{
    job work; /* too large to zero */

    work.kernel = kernel;
    work.pinned = NULL;
    DVT_TRY(davit__stream_find(&work.stream, stream, davit__device_current()));
    DVT_TRY(dvt_shape_choose(&work.shape, grid, range, kernel, dvt_table->module->on_cpu));
    if (count <= 2 * DAVIT__MAX_PARAMETERS && (!kernel->rank || count == kernel->count))
        DVT_TRY(dvt_args_translate(&args, count)); /* a wrong count is refused next */
    DVT_TRY(dvt_arguments_pack(&work.packed, kernel, args, count, work.stream, !stream));
    return perform(&work, args, count, stream);
}

static davit_status launch_named(davit_kernel handle, const davit_grid *grid,
                                 const davit_range *range, const davit_arg *args, int count,
                                 davit_stream stream)
{
    dvt_kernel *kernel = davit__handle_get(&dvt_kernel_class, handle);

    if (!kernel)
        return DAVIT_ERROR_HANDLE;
    if (dvt_is_watched())
        davit__watch_subject(kernel->member.name, 0);
    DVT_TRY(davit__graph_need(&dvt_kernel_class, handle));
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
    return DVT_CALL(launch_range(kernel, range, args, arg_count, davit__stream_given(stream)),
                    "range=%p, arg_count=%d, stream=%p", (const void *)range, arg_count,
                    (void *)stream);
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
    return DVT_CALL(launch_count(kernel, elements, args, arg_count, davit__stream_given(stream)),
                    "elements=%" PRId64 ", arg_count=%d, stream=%p", elements, arg_count,
                    (void *)stream);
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
    return DVT_CALL(launch_grid(kernel, grid, range, args, arg_count, davit__stream_given(stream)),
                    "grid=%p, range=%p, arg_count=%d, stream=%p", (const void *)grid,
                    (const void *)range, arg_count, (void *)stream);
}
