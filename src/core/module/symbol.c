/* Variables in device and constant memory. */
#include "core/interop.h"
#include "core/module/launch.h"
#include <inttypes.h>

/* An adopted symbol has no module, and an address on one device only. */
typedef struct dvt_symbol {
    dvt_member member;
    davit_type type;
    size_t element_size; /* 0 if the type is not known */
    size_t logical_size;
    struct {
        void *address;
        size_t bytes;
    } on[DVT_MAX_DEVICES];
} dvt_symbol;

static void release(void *object)
{
    if (!((const dvt_member *)object)->module)
        davit__heap_free(object);
}

static const dvt_class symbol_class = {"symbol", release};

/* The caller holds the module's lock. */
static davit_status find(dvt_symbol *symbol, int device)
{
    void *loaded;

    if (symbol->on[device].address)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_module_on(&loaded, symbol->member.module, device));
    return dvt_table->module->find_symbol(&symbol->on[device].address, &symbol->on[device].bytes,
                                          loaded, symbol->member.name, device);
}

static davit_status resolve(dvt_symbol **found, davit_symbol handle, int device)
{
    dvt_symbol *symbol = davit__handle_get(&symbol_class, handle);

    if (!symbol)
        return DAVIT_ERROR_HANDLE;
    *found = symbol;
    if (!symbol->member.module)
        return symbol->on[device].address
                   ? DAVIT_SUCCESS
                   : davit__fail(DAVIT_ERROR_DEVICE, "the symbol was not adopted on device %d",
                                 device);
    pthread_mutex_lock(&symbol->member.module->lock);
    const davit_status status = find(symbol, device);

    pthread_mutex_unlock(&symbol->member.module->lock);
    return status;
}

static davit_status fill(dvt_member *member)
{
    dvt_symbol *symbol = (dvt_symbol *)member;
    const int device = davit__device_current();
    davit__parameter record;
    size_t count;

    member->module->has_symbols = true;
    DVT_TRY(find(symbol, device));
    DVT_TRY(dvt_member_record(&record, &count, 1, member, "_davit_type", device));
    if (count) {
        symbol->type = record.type < DAVIT__TYPE_BOOL ? (davit_type)record.type : DAVIT_TYPE_OPAQUE;
        symbol->element_size = record.size;
        symbol->logical_size = dvt_logical_size(&record);
    }
    return DAVIT_SUCCESS;
}

static davit_status get(davit_symbol *symbol, davit_module module, const char *name)
{
    void *handle;

    DVT_NEED(symbol);
    DVT_TRY(dvt_member_get(&handle, module, name, &symbol_class, sizeof(dvt_symbol), fill));
    *symbol = handle;
    return DAVIT_SUCCESS;
}

davit_status davit_symbol_get(davit_symbol *symbol, davit_module module, const char *name)
{
    return DVT_CALL(get(symbol, module, name), "module=%p, name=%s", (void *)module,
                    name ? name : "NULL");
}

static davit_status adopt(davit_symbol *symbol, void *address, size_t bytes)
{
    const int device = davit__device_current();
    void *handle;

    DVT_NEED(symbol);
    if (!address)
        return davit__fail(DAVIT_ERROR_POINTER,
                           "the address is NULL: the runtime did not find the variable");
    DVT_TRY(dvt_reach_check(address, bytes, device));
    dvt_symbol *made = davit__heap_alloc(1, sizeof *made);

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    made->member.name = "(adopted)";
    made->on[device].address = address;
    made->on[device].bytes = bytes;
    DVT_TRY(davit__handle_finish(&handle, &symbol_class, made, DAVIT_SUCCESS));
    *symbol = handle;
    return DAVIT_SUCCESS;
}

davit_status davit_symbol_adopt(davit_symbol *symbol, void *address, size_t bytes)
{
    return DVT_CALL(adopt(symbol, address, bytes), "address=%p, bytes=%zu", address, bytes);
}

static davit_status destroy(davit_symbol handle)
{
    const dvt_member *member = davit__handle_get(&symbol_class, handle);

    if (!member)
        return DAVIT_ERROR_HANDLE;
    if (member->module)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "symbol \"%s\" belongs to its module",
                           member->name);
    davit__heap_free(davit__handle_take(&symbol_class, handle));
    return DAVIT_SUCCESS;
}

davit_status davit_symbol_destroy(davit_symbol symbol)
{
    return DVT_CALL(destroy(symbol), "symbol=%p", (void *)symbol);
}

static davit_status query(davit_symbol_info *info, davit_symbol handle)
{
    const int device = davit__device_current();
    dvt_symbol *symbol;

    DVT_TRY(davit__result_check(info));
    DVT_TRY(resolve(&symbol, handle, device));
    const davit_symbol_info found = {.address = symbol->on[device].address,
                                     .bytes = symbol->on[device].bytes};

    davit__result_write(info, &found, sizeof found);
    return DAVIT_SUCCESS;
}

davit_status davit_symbol_query(davit_symbol_info *info, davit_symbol symbol)
{
    return DVT_CALL(query(info, symbol), "symbol=%p", (void *)symbol);
}

size_t davit__symbol_logical_size(davit_symbol handle)
{
    const dvt_symbol *symbol = davit__handle_get(&symbol_class, handle);

    return symbol ? symbol->logical_size : 0;
}

/* Describes the elements of a symbol that go with the view `other`. */
static davit_status view_part(davit_view *part, davit_symbol handle, int64_t first,
                              const davit_view *other, const char *what, const dvt_stream *on)
{
    int64_t count, low, high;
    dvt_symbol *symbol;

    DVT_TRY(davit__view_check(&count, &low, &high, other, what));
    DVT_TRY(resolve(&symbol, handle, on->queue.device));
    DVT_TRY(davit__graph_need(&symbol_class, handle));
    const bool typed = symbol->element_size != 0;
    const size_t size = typed ? symbol->element_size : other->element_size;
    const int64_t held = size ? (int64_t)(symbol->on[on->queue.device].bytes / size) : 0;

    if (first < 0 || first > held || count > held - first)
        return davit__fail(DAVIT_ERROR_BOUNDS,
                           "%" PRId64 " elements from element %" PRId64
                           " do not fit in symbol \"%s\", which has %" PRId64 " of %zu bytes",
                           count, first, symbol->member.name, held, size);
    *part =
        (davit_view){.data = (char *)symbol->on[on->queue.device].address + (size_t)first * size,
                     .type = typed ? symbol->type : other->type,
                     .rank = 1,
                     .element_size = size,
                     .extent = {count},
                     .stride = {(int64_t)size}};
    if (other->element_size == size && dvt_type_passes(other->type, part->type))
        part->type = other->type;
    return DAVIT_SUCCESS;
}

/* A call with no stream follows the queued work on the part, and the kernels of its module. A
 * queued one notes its own work, for those. */
static davit_status order(davit_symbol handle, const davit_view *part, dvt_stream *on,
                          bool blocking)
{
    const dvt_member *member = davit__handle_get(&symbol_class, handle);

    if (!member)
        return DAVIT_ERROR_HANDLE;
    if (member->module) {
        const dvt_range token = dvt_module_token(member->module, on->queue.device, !blocking);

        DVT_TRY(blocking ? dvt_range_await(token, on) : dvt_range_use(token, on));
    }
    return blocking ? dvt_range_await(dvt_range_of_view(part), on) : davit__view_use(part, on);
}

/* A kernel may not write constant memory, so the last step is always the vendor's own copy. */
static davit_status write_part(davit_symbol symbol, int64_t first, const davit_view *src,
                               davit_stream stream)
{
    davit_view part = {0};
    dvt_stream *on;

    DVT_TRY(davit__stream_find(&on, stream, davit__device_current()));
    DVT_TRY(davit__views_translate(&src, 1, "src"));
    DVT_TRY(view_part(&part, symbol, first, src, "src", on));
    const size_t bytes = (size_t)part.extent[0] * part.element_size;
    davit_view staged = part;

    if (!stream)
        DVT_TRY(order(symbol, &part, on, true));
    if ((dvt_table->synchronous && !dvt_records(on)) || bytes == 0)
        return davit_copy(&part, src, stream);
    DVT_TRY(davit__buffer_alloc(&staged.data, bytes, DAVIT_MEMORY_DEVICE, on->queue.device,
                                "symbol", stream ? on : NULL));
    davit_status status = davit_copy(&staged, src, stream);

    if (status == DAVIT_SUCCESS)
        status = dvt_submit_copy(part.data, staged.data, bytes, on);
    davit__buffer_free(staged.data, on);
    if (stream && status == DAVIT_SUCCESS)
        status = order(symbol, &part, on, false);
    return dvt_stream_finish(status, on, stream);
}

davit_status davit_symbol_write(davit_symbol symbol, int64_t first, const davit_view *src,
                                davit_stream stream)
{
    return DVT_CALL(write_part(symbol, first, src, davit__stream_given(stream)),
                    "symbol=%p, first=%" PRId64 ", src=%p, stream=%p", (void *)symbol, first,
                    (const void *)src, (void *)stream);
}

/* On the CPU a symbol looks like an ordinary array, which a graph would refuse. */
static davit_status read_staged(const davit_view *dst, const davit_view *part, dvt_stream *on)
{
    const size_t bytes = (size_t)part->extent[0] * part->element_size;
    davit_view staged = *part;

    DVT_TRY(davit__buffer_alloc(&staged.data, bytes, DAVIT_MEMORY_DEVICE, on->queue.device,
                                "symbol", on));
    davit_status status = dvt_submit_copy(staged.data, part->data, bytes, on);

    if (status == DAVIT_SUCCESS)
        status = davit_copy(dst, &staged, davit__stream_handle(on));
    davit__buffer_free(staged.data, on);
    return status;
}

static davit_status read_part(const davit_view *dst, davit_symbol symbol, int64_t first,
                              davit_stream stream)
{
    davit_view part = {0};
    dvt_stream *on;

    DVT_TRY(davit__stream_find(&on, stream, davit__device_current()));
    DVT_TRY(davit__views_translate(&dst, 1, "dst"));
    DVT_TRY(view_part(&part, symbol, first, dst, "dst", on));
    if (!stream)
        DVT_TRY(order(symbol, &part, on, true));
    DVT_TRY(dvt_table->synchronous && dvt_records(on) ? read_staged(dst, &part, on)
                                                      : davit_copy(dst, &part, stream));
    return stream ? order(symbol, &part, on, false) : DAVIT_SUCCESS;
}

davit_status davit_symbol_read(const davit_view *dst, davit_symbol symbol, int64_t first,
                               davit_stream stream)
{
    return DVT_CALL(read_part(dst, symbol, first, davit__stream_given(stream)),
                    "dst=%p, symbol=%p, first=%" PRId64 ", stream=%p", (const void *)dst,
                    (void *)symbol, first, (void *)stream);
}
