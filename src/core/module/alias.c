/* Arguments of a launch that share elements. One array that is passed twice is one array under two
 * names. Any other overlap would make points race, so an array that is only read is put aside
 * first, which gives what an array assignment would. Two that are written have no such meaning. */
#include "core/copy/copying.h"
#include "core/module/launch.h"

static dvt_meeting meet(const davit_view *a, const davit_view *b)
{
    const dvt_range spans[2] = {dvt_range_of_view(a), dvt_range_of_view(b)};
    dvt_move moves[2];

    if (spans[0].end <= spans[1].start || spans[1].end <= spans[0].start)
        return DVT_APART;
    dvt_move_pair(&moves[0], a, a);
    dvt_move_pair(&moves[1], b, b);
    return dvt_sides_meet(&moves[0], true, &moves[1], true);
}

static bool is_same_array(const davit_arg *a, const davit_arg *b)
{
    const davit_view *x = a->view;
    const davit_view *y = b->view;
    bool same = x->data == y->data && x->rank == y->rank && x->element_size == y->element_size;

    for (int k = 0; same && k < x->rank; k++)
        same = x->extent[k] == y->extent[k] && x->stride[k] == y->stride[k] &&
               (a->lbounds ? a->lbounds[k] : 0) == (b->lbounds ? b->lbounds[k] : 0);
    return same;
}

/* An adopted texture reads the caller's memory, and its units cannot be given a copy. */
static davit_status check_texture(const dvt_kernel *kernel, const davit_arg *args,
                                  const dvt_packed *packed, int k)
{
    const davit__parameter *parameters = kernel->parameters;
    davit_texture_data data;

    memcpy(&data, packed->parameters + kernel->offsets[k], sizeof data);

    const davit_view elements =
        dvt_view_line(data.elements, DAVIT_TYPE_OPAQUE, parameters[k].size, data.extent[0]);

    for (int j = 0; j < kernel->count; j++)
        if (parameters[j].role == DAVIT__ROLE_OUT && meet(args[j].view, &elements) == DVT_MEET)
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "the kernel writes elements of %s that its texture %s reads: make "
                               "the texture with davit_texture_create, which copies them",
                               parameters[j].name, parameters[k].name);
    return DAVIT_SUCCESS;
}

davit_status dvt_aliases_find(uint64_t *inputs, const dvt_kernel *kernel, const davit_arg *args,
                              const dvt_packed *packed)
{
    const davit__parameter *parameters = kernel->parameters;

    for (int k = 0; k < kernel->count; k++)
        if (parameters[k].role == DAVIT__ROLE_TEXTURE)
            DVT_TRY(check_texture(kernel, args, packed, k));
    for (int j = 0; packed->endangered >> j; j++)
        for (int k = 0; packed->endangered >> j & 1 && k < kernel->count; k++)
            if (parameters[k].role == DAVIT__ROLE_OUT &&
                meet(args[k].view, args[j].view) != DVT_APART)
                *inputs |= UINT64_C(1) << j;
    if (packed->fast && packed->result_count < 2) /* no written span meets another */
        return DAVIT_SUCCESS;
    for (int k = 0; k < kernel->count; k++) {
        const bool array = parameters[k].role == DAVIT__ROLE_OUT;

        for (int j = 0; j < kernel->count && (array || dvt_is_result(&parameters[k])); j++) {
            const int role = parameters[j].role;

            if (array && is_same_array(&args[k], &args[j]))
                continue;
            if (array && role == DAVIT__ROLE_IN && meet(args[k].view, args[j].view) != DVT_APART)
                *inputs |= UINT64_C(1) << j;
            if (j > k && (array ? role == DAVIT__ROLE_OUT : dvt_is_result(&parameters[j])) &&
                meet(args[k].view, args[j].view) == DVT_MEET)
                return davit__fail(DAVIT_ERROR_ARGUMENT,
                                   "arguments %d (%s) and %d (%s) share elements, and the kernel "
                                   "writes both: give it parts that do not overlap",
                                   k + 1, parameters[k].name, j + 1, parameters[j].name);
        }
    }
    return DAVIT_SUCCESS;
}

static davit_status put_aside(davit_view *copy, const davit_view *view, dvt_stream *stream)
{
    davit_view dense = *view;
    size_t bytes = view->element_size;

    for (int k = 0; k < view->rank; k++) {
        dense.stride[k] = (int64_t)bytes;
        bytes *= (size_t)view->extent[k];
    }
    DVT_TRY(davit__buffer_alloc(&dense.data, bytes, DAVIT_MEMORY_DEVICE, stream->queue.device,
                                "input of a kernel", stream));
    *copy = dense;
    return davit__copy_queue(copy, view, stream);
}

davit_status dvt_aliases_open(dvt_aliases **aliases, uint64_t inputs, const davit_arg *args,
                              int count, dvt_stream *stream)
{
    dvt_aliases *made = *aliases = davit__heap_alloc(1, sizeof *made);

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (int k = 0; k < count; k++) {
        made->args[k] = args[k];
        if (inputs >> k & 1) {
            made->args[k].view = &made->copies[k];
            DVT_TRY(put_aside(&made->copies[k], args[k].view, stream));
        }
    }
    return DAVIT_SUCCESS;
}

void dvt_aliases_close(dvt_aliases *aliases, dvt_stream *stream)
{
    for (int k = 0; aliases && k < DAVIT__MAX_PARAMETERS; k++)
        davit__buffer_free(aliases->copies[k].data, stream);
    davit__heap_free(aliases);
}
