/* Checking a launch's arguments, and laying them out as davit/kernel/abi.h says. */
#include "core/module/launch.h"
#include <inttypes.h>
#include <string.h>

/* An argument whose view has been checked. */
typedef struct argument {
    const davit_view *view;
    const int64_t *lbounds;
    int64_t count, low, high;
} argument;

typedef struct packer {
    dvt_packed *packed;
    dvt_stream *stream;
    int device;
    bool blocking;
    size_t arrays;
    struct {
        uintptr_t start, end;
        bool written;
    } spans[DAVIT__MAX_PARAMETERS];
} packer;

static davit_status check_place(const dvt_place *place, const void *address, int device)
{
    if (dvt_table->synchronous)
        return DAVIT_SUCCESS;
    if (place->memory == DAVIT_MEMORY_HOST)
        return davit__fail(DAVIT_ERROR_POINTER,
                           "%p is pageable host memory, which kernels cannot reach", address);
    if (place->memory == DAVIT_MEMORY_DEVICE && !dvt_peer_enabled(device, place->device))
        return davit__fail(DAVIT_ERROR_POINTER,
                           "%p is on device %d, which device %d cannot reach without peer access",
                           address, place->device, device);
    return DAVIT_SUCCESS;
}

davit_status dvt_reach_check(const void *address, size_t bytes, int device)
{
    dvt_place place;

    DVT_TRY(davit__locate(&place, address, bytes));
    return check_place(&place, address, device);
}

void dvt_packed_address(dvt_packed *packed, size_t offset, const void *address, int64_t low,
                        int64_t high)
{
    memcpy(packed->parameters + offset, (const void *)&address, sizeof address);
    packed->addresses[packed->address_count++] = (dvt_address){offset, low, high};
}

/* With no stream, a launch also comes after the default stream of a peer whose memory it uses. */
static davit_status admit_other(const packer *all, const dvt_place *place, const void *address)
{
    DVT_TRY(dvt_record_admit(place));
    DVT_TRY(check_place(place, address, all->device));
    if (all->blocking && place->memory == DAVIT_MEMORY_DEVICE && place->device != all->device)
        return davit__stream_follow(all->stream, dvt_stream_default(place->device));
    return DAVIT_SUCCESS;
}

static inline davit_status admit(const packer *all, const dvt_place *place, const void *address)
{
    return place->memory == DAVIT_MEMORY_DEVICE && place->device == all->device
               ? DAVIT_SUCCESS
               : admit_other(all, place, address);
}

static inline davit_status pack_address(packer *all, size_t offset, const argument *arg)
{
    if (arg->count) {
        const char *start = (const char *)arg->view->data + arg->low;
        dvt_place place;

        DVT_TRY(davit__locate(&place, start, (size_t)(arg->high - arg->low)));
        DVT_TRY(admit(all, &place, start));
    }
    dvt_packed_address(all->packed, offset, arg->count ? arg->view->data : NULL,
                       arg->count ? arg->low : 0, arg->count ? arg->high : 0);
    return DAVIT_SUCCESS;
}

static bool is_dense(const argument *arg)
{
    return arg->count == 0 || arg->view->extent[0] == 1 ||
           arg->view->stride[0] == (int64_t)arg->view->element_size;
}

static inline davit_status check_elements(const argument *arg, const davit__parameter *parameter)
{
    const davit_view *view = arg->view;
    uint64_t bits = (uintptr_t)view->data;

    if (view->element_size != parameter->size ||
        (view->type != parameter->type && !dvt_type_passes(view->type, parameter->type)))
        return dvt_type_refuse(view, parameter);
    for (int axis = 0; axis < view->rank; axis++)
        if (view->extent[axis] > 1)
            bits |= (uint64_t)view->stride[axis];
    if (arg->count && bits & (parameter->alignment - 1U))
        return davit__fail(DAVIT_ERROR_POINTER, "its elements are not all aligned to %d bytes",
                           parameter->alignment);
    return DAVIT_SUCCESS;
}

static davit_status check_rank(const argument *arg, int rank)
{
    return arg->view->rank == rank
               ? DAVIT_SUCCESS
               : davit__fail(DAVIT_ERROR_SHAPE, "it has rank %d, but the kernel takes rank %d",
                             arg->view->rank, rank);
}

/* An axis of one element gets the stride that the fast entry assumes. */
static davit__axis axis_of(const argument *arg, int k)
{
    const davit_view *view = arg->view;

    return (davit__axis){arg->lbounds ? arg->lbounds[k] : 0, view->extent[k],
                         view->extent[k] == 1 ? (int64_t)view->element_size : view->stride[k]};
}

/* Turns the address that was packed last into that of the element whose indices are all 0, as
 * davit/kernel/array.h has it on a GPU. That may lie anywhere, so the arithmetic wraps. */
static void shift_to_origin(dvt_packed *packed, const argument *arg)
{
    dvt_address *last = &packed->addresses[packed->address_count - 1];
    uint64_t shift = 0;

    for (int k = 0; k < arg->view->rank; k++)
        shift += (uint64_t)axis_of(arg, k).lower * (uint64_t)axis_of(arg, k).stride;

    const uintptr_t origin = (uintptr_t)arg->view->data - shift;

    memcpy(packed->parameters + last->offset, &origin, sizeof origin);
    last->low = (int64_t)((uint64_t)last->low + shift);
    last->high = (int64_t)((uint64_t)last->high + shift);
}

static davit_status pack_axes(char *field, const argument *arg, bool written)
{
    for (int k = 0; k < arg->view->rank; k++) {
        const davit__axis axis = axis_of(arg, k);
        int64_t end;

        if (axis.lower == INT64_MIN || __builtin_add_overflow(axis.lower, axis.extent, &end))
            return davit__fail(DAVIT_ERROR_OVERFLOW,
                               "the lower bound %lld leaves no room for "
                               "an upper one",
                               axis.lower);
        if (written && arg->count && axis.extent > 1 && axis.stride == 0)
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "the kernel writes it, but axis %d has a stride of 0", k);
        memcpy(field + (size_t)k * sizeof axis, &axis, sizeof axis);
    }
    return DAVIT_SUCCESS;
}

/* The fast entry promises the compiler that what is written overlaps no other array. */
static void note_span(packer *all, const argument *arg, bool written)
{
    const uintptr_t start = (uintptr_t)arg->view->data + (uintptr_t)arg->low;
    const uintptr_t end = arg->count ? start + (uintptr_t)(arg->high - arg->low) : 0;

    for (size_t k = 0; k < all->arrays; k++)
        if ((written || all->spans[k].written) && start < all->spans[k].end &&
            all->spans[k].start < end)
            all->packed->fast = false;
    if (!is_dense(arg))
        all->packed->fast = false;
    all->spans[all->arrays].start = start;
    all->spans[all->arrays].end = end;
    all->spans[all->arrays++].written = written;
}

static davit_status pack_array(packer *all, const argument *arg, const dvt_kernel *kernel, int k)
{
    const davit__parameter *parameter = &kernel->parameters[k];
    const bool written = parameter->role == DAVIT__ROLE_OUT;

    DVT_TRY(check_rank(arg, parameter->rank));
    DVT_TRY(check_elements(arg, parameter));
    DVT_TRY(pack_axes(all->packed->parameters + kernel->offsets[k], arg, written));
    DVT_TRY(pack_address(all, kernel->addresses + all->arrays * sizeof(void *), arg));
    if (arg->lbounds && !dvt_table->module->on_cpu && !parameter->declares_bounds)
        shift_to_origin(all->packed, arg);
    note_span(all, arg, written);
    return DAVIT_SUCCESS;
}

static davit_status check_scalar(const packer *all, const argument *arg)
{
    DVT_TRY(check_rank(arg, 0));
    return dvt_value_await(arg->view, all->stream, all->blocking);
}

static davit_status pack_value(packer *all, const argument *arg, const dvt_kernel *kernel, int k)
{
    const davit__parameter *parameter = &kernel->parameters[k];
    const size_t field = kernel->offsets[k];
    bool indirect;

    if (arg->count != 1)
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "it has rank %d and %" PRId64 " elements, but the kernel takes a scalar",
                           arg->view->rank, arg->count);
    DVT_TRY(dvt_value_choose(&indirect, arg->view, parameter, all->stream, all->blocking));
    if (!indirect)
        return dvt_scalar_convert(all->packed->parameters + dvt_value_offset(field, parameter),
                                  arg->view, parameter);
    DVT_TRY(check_elements(arg, parameter));
    all->packed->indirect |= UINT64_C(1) << k;
    return pack_address(all, field, arg);
}

static davit_status pack_texture(packer *all, const argument *arg,
                                 const davit__parameter *parameter, size_t offset)
{
    davit_texture texture;
    davit_texture_data data;

    DVT_TRY(check_scalar(all, arg));
    if (arg->view->type != DAVIT_TYPE_OPAQUE || arg->view->element_size != sizeof(davit_texture))
        return davit__fail(DAVIT_ERROR_TYPE, "it is %s, but the kernel takes a davit_texture",
                           davit__type_name(arg->view->type));
    memcpy((void *)&texture, arg->view->data, sizeof(davit_texture));
    DVT_TRY(dvt_texture_bind(&data, texture, (davit_type)parameter->type, parameter->rank,
                             all->device));
    memcpy(all->packed->parameters + offset, &data, sizeof data);
    dvt_packed_address(all->packed, offset + offsetof(davit_texture_data, elements), data.elements,
                       0, data.extent[0] * data.extent[1] * data.extent[2] * parameter->size);
    return DAVIT_SUCCESS;
}

static davit_status pack_result(packer *all, const argument *arg, const davit__parameter *parameter,
                                size_t offset)
{
    dvt_packed *packed = all->packed;
    dvt_place place;

    if (arg->count != 1)
        return davit__fail(DAVIT_ERROR_SHAPE, "it has %" PRId64 " elements, but a result has one",
                           arg->count);
    DVT_TRY(check_elements(arg, parameter));
    DVT_TRY(davit__locate(&place, arg->view->data, parameter->size));
    const bool pageable = place.memory == DAVIT_MEMORY_HOST && !dvt_table->synchronous;

    DVT_TRY(pageable ? dvt_record_admit(&place) : admit(all, &place, arg->view->data));
    dvt_result_start(packed->parameters + offset + 2 * sizeof(void *), parameter);
    packed->results[packed->result_count++] =
        (dvt_result){offset, parameter->size, arg->view->data, pageable, parameter->role};
    return DAVIT_SUCCESS;
}

static davit_status pack_declared(packer *all, const argument *arg, const dvt_kernel *kernel, int k)
{
    const davit__parameter *parameter = &kernel->parameters[k];

    switch (parameter->role) {
    case DAVIT__ROLE_IN:
    case DAVIT__ROLE_OUT:
        return pack_array(all, arg, kernel, k);
    case DAVIT__ROLE_VALUE:
        return pack_value(all, arg, kernel, k);
    case DAVIT__ROLE_TEXTURE:
        return pack_texture(all, arg, parameter, kernel->offsets[k]);
    default:
        return pack_result(all, arg, parameter, kernel->offsets[k]);
    }
}

/* A complex number is aligned as its parts are, and a struct as its size allows. */
static size_t plain_alignment(const davit_view *view)
{
    const size_t size = view->element_size | sizeof(void *);

    if (view->rank)
        return sizeof(void *);
    return view->type == DAVIT_TYPE_COMPLEX_FLOAT ? sizeof(float) : size & -size;
}

static davit_status pack_plain(packer *all, const argument *arg)
{
    dvt_packed *packed = all->packed;
    const size_t size = arg->view->rank ? sizeof(void *) : arg->view->element_size;
    const size_t padding = -packed->bytes & (plain_alignment(arg->view) - 1);
    const size_t offset = packed->bytes + padding;

    if (size > sizeof packed->parameters - offset)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the arguments take more than %zu bytes",
                           sizeof packed->parameters);
    memset(packed->parameters + packed->bytes, 0, padding);
    packed->bytes = offset + size;
    if (arg->view->rank == 0) {
        DVT_TRY(check_scalar(all, arg));
        memcpy(packed->parameters + offset, arg->view->data, size);
        return DAVIT_SUCCESS;
    }
    if (!is_dense(arg))
        return davit__fail(DAVIT_ERROR_SHAPE, "a plain kernel is given no strides, so an array "
                                              "must be contiguous along its first axis");
    return pack_address(all, offset, arg);
}

static davit_status pack_one(packer *all, const dvt_kernel *kernel, const davit_arg *given, int k)
{
    argument arg = {.view = given->view, .lbounds = given->lbounds};

    DVT_TRY(davit__view_check(&arg.count, &arg.low, &arg.high, arg.view, "its view"));
    return kernel->rank ? pack_declared(all, &arg, kernel, k) : pack_plain(all, &arg);
}

static uint64_t endangered_values(const packer *all, const davit_arg *args)
{
    uint64_t found = 0;

    for (uint64_t left = all->packed->indirect; left; left &= left - 1) {
        const davit_view *view = args[__builtin_ctzll(left)].view;
        const dvt_range value = dvt_range_of(view->data, view->element_size);

        for (size_t k = 0; k < all->arrays; k++)
            if (all->spans[k].written && value.start < all->spans[k].end &&
                all->spans[k].start < value.end)
                found |= left & (0 - left);
    }
    return found;
}

davit_status dvt_arguments_pack(dvt_packed *packed, const dvt_kernel *kernel, const davit_arg *args,
                                int count, dvt_stream *stream, bool blocking)
{
    packer all; /* not zeroed, like `packed`: both are large, and mostly unused */

    if (kernel->rank && count != kernel->count)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "it takes %d arguments, but is given %d",
                           kernel->count, count);
    if (count < 0 || count > 2 * DAVIT__MAX_PARAMETERS)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "it cannot be given %d arguments", count);
    if (count)
        DVT_NEED(args);
    all.packed = packed;
    all.device = stream->queue.device;
    all.stream = stream;
    all.blocking = blocking;
    all.arrays = 0;
    memset(packed->parameters, 0, kernel->bytes);
    packed->bytes = kernel->bytes;
    packed->address_count = 0;
    packed->result_count = 0;
    packed->fast = true;
    packed->indirect = 0;
    for (int k = 0; k < count; k++) {
        const davit_status status = pack_one(&all, kernel, &args[k], k);

        if (status != DAVIT_SUCCESS)
            return davit__fail(status, "argument %d (%s): %s", k + 1,
                               kernel->rank ? kernel->parameters[k].name : "unnamed",
                               davit__cause());
    }
    packed->endangered = endangered_values(&all, args);
    return DAVIT_SUCCESS;
}
