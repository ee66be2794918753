/* Putting the device copies of mapped variables in their place; core/interop.h has the scheme. */
#include "core/core.h"
#include "core/interop.h"
#include <string.h>

typedef struct dvt_translation {
    struct dvt_translation *next;
    max_align_t list[];
} dvt_translation;

static bool looks_up(void)
{
    return dvt_directives_state == DVT_DIRECTIVES_ON_DEVICE && dvt_this_thread.pauses == 0;
}

static bool translates(void)
{
    return looks_up() && dvt_this_thread.depth == 1;
}

static void *copy_for_call(const void *list, size_t bytes)
{
    dvt_translation *made = davit__heap_alloc(1, sizeof *made + bytes);

    if (!made)
        return NULL;
    made->next = dvt_this_thread.translations;
    dvt_this_thread.translations = made;
    return memcpy(made->list, list, bytes);
}

void dvt_translations_release(void)
{
    for (dvt_translation *top; (top = dvt_this_thread.translations); davit__heap_free(top))
        dvt_this_thread.translations = top->next;
}

/* With `enter data` on a dummy or a local pointer, gfortran maps the pointer or the descriptor too.
 * That mapping outlives the procedure, and any later variable on the stack may lie in it. */
enum { DESCRIPTOR_HEAD = 40, DESCRIPTOR_AXIS = 24, MOST_LEFT = 40 + 24 * DAVIT_MAX_RANK };

/* How many further bytes in a direction lie in the mapping around `byte`, up to MOST_LEFT. */
static size_t reach(const char *byte, bool down)
{
    size_t inside = 0;

    for (size_t outside = MOST_LEFT + 1; outside - inside > 1;) {
        const size_t middle = (inside + outside) / 2;

        *(dvt_directives_find(down ? byte - middle : byte, middle + 1) ? &inside : &outside) =
            middle;
    }
    return inside;
}

/* The size of the mapping around a mapped byte, if that is small and on the stack; else 0. */
static size_t small_local_size(const char *byte)
{
    if (!dvt_is_on_own_stack((uintptr_t)byte))
        return 0;

    const size_t size = reach(byte, true) + 1 + reach(byte, false);

    return size <= MOST_LEFT ? size : 0;
}

static bool may_be_left_over(size_t size)
{
    return size == sizeof(void *) ||
           (size > DESCRIPTOR_HEAD && (size - DESCRIPTOR_HEAD) % DESCRIPTOR_AXIS == 0);
}

/* To overlook a real mapping is worse than to refuse an array, so high ranks get no benefit. */
static bool is_mapped_data(const char *byte)
{
    enum { USUAL_RANK = 7 };

    if (!dvt_directives_find(byte, 1))
        return false;

    const size_t size = small_local_size(byte);

    return !may_be_left_over(size) || size > DESCRIPTOR_HEAD + DESCRIPTOR_AXIS * USUAL_RANK;
}

static const char *element_at(const davit_view *view, int64_t index)
{
    const char *element = view->data;

    for (int k = 0; k < view->rank; index /= view->extent[k++])
        element += index % view->extent[k] * view->stride[k];
    return element;
}

/* No runtime says whether a range meets a mapping, so this samples. The ends are not enough: an
 * array may be mapped without its ghost planes. */
static bool meets_mapping(const davit_view *view, int64_t count, const dvt_mapping *span)
{
    enum { PARTS = 32 };
    const int64_t parts = count < PARTS ? count : PARTS;

    if (is_mapped_data(span->host) || is_mapped_data(span->host + span->bytes - 1))
        return true;
    for (int64_t k = 1; k < parts; k++)
        if (is_mapped_data(element_at(view, count / parts * k + count % parts * k / parts)))
            return true;
    return false;
}

typedef enum extent { NOTHING, UNMAPPED, PARTLY, WHOLLY, IN_DOUBT } extent;

static extent look_up(dvt_mapping *span, const davit_view *view)
{
    int64_t count = 0, low = 0, high = 0;

    davit__quiet_begin();
    const davit_status status = davit__view_check(&count, &low, &high, view, "");
    davit__quiet_end();
    if (status != DAVIT_SUCCESS || low == high)
        return NOTHING;
    if (davit__memory_known(view->data) == DAVIT_MEMORY_DEVICE)
        return UNMAPPED;
    *span = (dvt_mapping){.host = (const char *)view->data + low, .bytes = (size_t)(high - low)};
    if ((span->device = dvt_directives_find(span->host, span->bytes)))
        return WHOLLY;
    return meets_mapping(view, count, span) ? PARTLY : UNMAPPED;
}

/* What a call takes the view for. Local scalars are too common to be refused for a leftover, and
 * stay on the host, where directives also take them from by default. */
static extent judge(dvt_mapping *span, const davit_view *view)
{
    const extent mapped = look_up(span, view);

    if (mapped != WHOLLY)
        return mapped;
    if (span->device == span->host) /* memory that both share */
        return UNMAPPED;

    const size_t local = span->bytes <= MOST_LEFT ? small_local_size(span->host) : 0;

    if (local && span->bytes == view->element_size)
        return UNMAPPED;
    return may_be_left_over(local) ? IN_DOUBT : WHOLLY;
}

static davit_status refuse_part(const dvt_mapping *span, const char *what)
{
    return davit__fail(DAVIT_ERROR_BOUNDS,
                       "%s is only partly mapped by the directives, or in several pieces (%zu "
                       "bytes at %p): map all of it at once, or pass the section that is mapped",
                       what, span->bytes, (const void *)span->host);
}

static void *device_data(const davit_view *view, const dvt_mapping *span)
{
    return (char *)span->device + ((const char *)view->data - span->host);
}

/* Gives the view's own data unless it is mapped. */
static davit_status translate(void **data, const davit_view *view, const char *what)
{
    dvt_mapping span;
    const extent mapped = judge(&span, view);

    *data = mapped == WHOLLY ? device_data(view, &span) : view->data;
    if (mapped == PARTLY)
        return refuse_part(&span, what);
    if (mapped == IN_DOUBT)
        return davit__fail(DAVIT_ERROR_POINTER,
                           "%s is a small local array in a mapping that could be its own, or one "
                           "that the compiler has left on the stack: make it allocatable or static",
                           what);
    return mapped == WHOLLY ? dvt_record_mapping(span) : DAVIT_SUCCESS;
}

davit_status davit__views_translate(const davit_view **views, int count, const char *what)
{
    davit_view *list = NULL;

    if (!translates() || !*views)
        return DAVIT_SUCCESS;
    for (int k = 0; k < count; k++) {
        void *data;

        DVT_TRY(translate(&data, &(*views)[k], what));
        if (data == (*views)[k].data)
            continue;
        if (!list && !(list = copy_for_call(*views, (size_t)count * sizeof *list)))
            return DAVIT_ERROR_OUT_OF_MEMORY;
        list[k].data = data;
    }
    if (list)
        *views = list;
    return DAVIT_SUCCESS;
}

davit_status davit__pair_translate(const davit_view **dst, const davit_view **src)
{
    if (!translates())
        return DAVIT_SUCCESS;

    const bool in_place = *dst == *src;

    DVT_TRY(davit__views_translate(dst, 1, "dst"));
    if (in_place)
        *src = *dst;
    return in_place ? DAVIT_SUCCESS : davit__views_translate(src, 1, "src");
}

davit_status dvt_args_translate(const davit_arg **args, int count)
{
    if (!translates() || !*args || count <= 0)
        return DAVIT_SUCCESS;

    davit_arg *list = copy_for_call(*args, (size_t)count * sizeof *list);

    if (!list)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (int k = 0; k < count; k++) {
        const davit_status status = davit__views_translate(&list[k].view, 1, "it");

        if (status != DAVIT_SUCCESS)
            return davit__fail(status, "argument %d: %s", k + 1, davit__cause());
    }
    *args = list;
    return DAVIT_SUCCESS;
}

davit_status dvt_bytes_translate(const void **address, size_t bytes, const char *what)
{
    if (!translates())
        return DAVIT_SUCCESS;

    const davit_view line = {(void *)*address, DAVIT_TYPE_UINT8, 1, 1, {(int64_t)bytes}, {1}};

    return translate((void **)address, &line, what);
}

bool davit__view_is_mapped(const davit_view *view)
{
    dvt_mapping span;

    return looks_up() && judge(&span, view) > UNMAPPED;
}

davit_status dvt_mapping_check(const dvt_mapping *mapping)
{
    if (dvt_directives_find(mapping->host, mapping->bytes) == mapping->device)
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_POINTER,
                       "the directives have unmapped or moved the array at %p, which the graph "
                       "uses: keep it mapped, or record the graph again",
                       (const void *)mapping->host);
}

static davit_status find(davit_view *device, const davit_view *host)
{
    int64_t count, low, high;
    dvt_mapping span;

    DVT_NEED(device);
    DVT_TRY(davit__view_check(&count, &low, &high, host, "host"));
    DVT_TRY(dvt_directives_need());

    const extent mapped = dvt_table->synchronous ? NOTHING : look_up(&span, host);

    if (mapped == PARTLY)
        return refuse_part(&span, "host");
    if (mapped == UNMAPPED)
        return davit__fail(DAVIT_ERROR_NOT_FOUND, "the directives have not mapped the array at %p",
                           host->data);

    void *data = mapped == WHOLLY ? device_data(host, &span) : host->data;

    *device = *host;
    device->data = data;
    return DAVIT_SUCCESS;
}

davit_status davit_interop_find(davit_view *device, const davit_view *host)
{
    return DVT_CALL(find(device, host), "host=%p", host ? host->data : NULL);
}

static davit_status add_pauses(int more)
{
    if (dvt_this_thread.pauses + more < 0)
        return davit__fail(DAVIT_ERROR_STATE, "this thread has not called davit_interop_pause");
    dvt_this_thread.pauses += more;
    return DAVIT_SUCCESS;
}

davit_status davit_interop_pause(void)
{
    return DVT_CALL(add_pauses(1), "%s", "");
}

davit_status davit_interop_resume(void)
{
    return DVT_CALL(add_pauses(-1), "%s", "");
}
