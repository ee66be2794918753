/* The kernels that a marked loop has been compiled to. */
#include "loop.h"
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* For making sites and variants. Neither changes once it is published. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The modules have handles of their own. */
static void site_free(void *object)
{
    dvt_loop_site *site = object;

    for (dvt_loop_variant *variant = site->newest, *older; variant; variant = older) {
        older = variant->older;
        davit__heap_free(variant);
    }
    davit__heap_free(site->text.data);
    davit__heap_free(site);
}

static const dvt_class site_class = {"marked loop", site_free};

dvt_loop_site *dvt_loop_site_find(void *handle)
{
    davit__quiet_begin();
    dvt_loop_site *site = handle ? davit__handle_get(&site_class, handle) : NULL;

    davit__quiet_end();
    return site;
}

static davit_status site_make(dvt_loop_frame *frame)
{
    void *handle;

    frame->site = dvt_loop_site_find(*frame->handle); /* another thread's */
    if (frame->site)
        return DAVIT_SUCCESS;
    dvt_loop_site *site = frame->text.failed ? NULL : davit__heap_alloc(1, sizeof *site);

    if (!site)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    site->text = frame->text;
    frame->text = (dvt_loop_text){0};
    DVT_TRY(davit__handle_finish(&handle, &site_class, site, DAVIT_SUCCESS));
    frame->site = site;
    *frame->handle = handle;
    return DAVIT_SUCCESS;
}

static bool same_facts(const dvt_loop_form *form, const dvt_loop_operand *operand)
{
    return memcmp(&form->facts, &operand->facts, operand->fact_bytes) == 0;
}

static bool fits(const dvt_loop_variant *variant, const dvt_loop_frame *frame)
{
    if (variant->count != frame->count)
        return false;
    for (int k = 0; k < frame->count; k++) {
        const dvt_loop_operand *operand = &frame->operands[k];
        const dvt_loop_form *form = &variant->forms[k];

        if (form->place != operand->place || form->index != operand->index ||
            form->member != operand->member)
            return false;
        if (operand->fact_bytes &&
            (form->fixed ? !same_facts(form, operand) : operand->count > form->capacity))
            return false;
    }
    return true;
}

static const dvt_loop_variant *find(const dvt_loop_frame *frame)
{
    const dvt_loop_variant *variant = frame->site ? frame->site->newest : NULL;

    while (variant && !fits(variant, frame))
        variant = variant->older;
    return variant;
}

static bool has_changed(const dvt_loop_frame *frame, int k)
{
    const dvt_loop_operand *operand = &frame->operands[k];

    for (const dvt_loop_variant *old = frame->site->newest; old; old = old->older)
        if (old->count == frame->count && old->forms[k].place == operand->place &&
            !(old->forms[k].fixed && same_facts(&old->forms[k], operand)))
            return true;
    return false;
}

/* Every member of the given values starts on a multiple of 8 bytes. */
static size_t reserve(dvt_loop_variant *variant, size_t bytes)
{
    const size_t start = variant->given_bytes;

    variant->given_bytes += (bytes + 7) / 8 * 8;
    return start;
}

static void choose_form(dvt_loop_variant *variant, const dvt_loop_frame *frame, int k)
{
    const dvt_loop_operand *operand = &frame->operands[k];
    const davit_view *view = &operand->array.view;
    dvt_loop_form *form = &variant->forms[k];

    form->member = operand->member;
    form->place = operand->place;
    form->index = operand->index;
    if (!operand->fact_bytes)
        return;
    form->fixed = operand->constant && !has_changed(frame, k);
    memcpy(&form->facts, &operand->facts, operand->fact_bytes);
    if (operand->place == DVT_LOOP_MEMORY) {
        form->capacity = INT64_MAX;
        if (!form->fixed || operand->facts.likeness.lower_of == k)
            form->lower_at = reserve(variant, (size_t)view->rank * sizeof(int64_t));
        return;
    }
    form->capacity = form->fixed && operand->count ? operand->count : 1;
    while (form->capacity < operand->count)
        form->capacity *= 2;
    if (!form->fixed)
        form->facts_at = reserve(variant, operand->fact_bytes);
    if (operand->place == DVT_LOOP_VALUE && view->rank)
        form->elements_at = reserve(variant, (size_t)form->capacity * view->element_size);
}

static davit_status check_room(const dvt_loop_variant *variant, const dvt_loop_frame *frame)
{
    size_t bytes = sizeof(davit__range) + sizeof(void *) + variant->given_bytes;
    int count = 0;

    for (int k = 0; k < frame->count; k++) {
        const dvt_loop_operand *operand = &frame->operands[k];
        const size_t rank = operand->array.view.rank ? (size_t)operand->array.view.rank : 1;

        if (operand->place == DVT_LOOP_MEMORY)
            bytes += sizeof(void *) + rank * sizeof(davit__axis);
        if (dvt_loop_reduces(operand))
            bytes += 2 * sizeof(void *) + (operand->array.view.element_size + 7) / 8 * 8;
        count += (operand->place == DVT_LOOP_MEMORY) + dvt_loop_reduces(operand);
    }
    if (count < DAVIT__MAX_PARAMETERS && bytes <= DAVIT__MAX_PARAMETER_BYTES)
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_UNSUPPORTED,
                       "it has %d arrays and reductions, and parameters of %zu bytes, but a launch "
                       "takes %d, and %d bytes: split the loop, or give its small arrays twins",
                       count, bytes, DAVIT__MAX_PARAMETERS - 1, DAVIT__MAX_PARAMETER_BYTES);
}

/* Whether `address` is that of one of the operand's elements, as far as forward strides tell. */
static bool holds(const dvt_loop_operand *operand, const void *address)
{
    const davit_view *view = &operand->array.view;
    uint64_t rest = (uintptr_t)address - (uintptr_t)operand->address;

    for (int k = view->rank - 1; k >= 0; k--) {
        const uint64_t stride = (uint64_t)view->stride[k];

        if (view->stride[k] > 0 && rest / stride < (uint64_t)view->extent[k])
            rest %= stride;
    }
    return rest == 0;
}

static bool share_memory(const dvt_loop_operand *own, const dvt_loop_operand *other)
{
    return own->address && other->address && other->count > 0 &&
           (holds(own, other->address) || holds(other, own->address));
}

/* What reads a private variable by another name would get its value from before the loop, and a
 * routine that reads the left side of an assignment would get new elements. */
static void check_names(const dvt_loop_frame *frame)
{
    const dvt_loop_operand *const end = frame->operands + frame->count;

    for (const dvt_loop_operand *own = frame->operands; own < end && own->part == 0; own++)
        for (const dvt_loop_operand *other = frame->operands; other < end; other++) {
            const char *why = NULL;

            if (own->role >= DVT_LOOP_PRIVATE)
                why = "each iteration has its own copy of this variable, which the loop also reads "
                      "by another name or in a routine: use one name, and pass it as an argument";
            else if (frame->assignment && own == frame->operands && other->part > 0)
                why = "a routine on the right side reads this array: assign to another one";
            if (why && other->role < DVT_LOOP_PRIVATE && share_memory(own, other))
                dvt_loop_stop(davit__fail(DAVIT_ERROR_ARGUMENT, "%s", why), frame, own);
        }
}

static davit_status compile(dvt_loop_variant *variant, const dvt_loop_frame *frame)
{
    const dvt_loop_part *nest = frame->parts;
    dvt_loop_text source = {0};
    davit_module module;
    char name[128];

    (void)snprintf(name, sizeof name, "%.*s", nest->name_length, nest->name);
    dvt_loop_source(&source, frame, variant);
    const davit_module_options options = {.size = sizeof options, .name = name};
    const davit_status status = source.failed ? DAVIT_ERROR_OUT_OF_MEMORY
                                              : davit_module_create(&module, source.data, &options);

    if (davit__setting(DVT_SETTING_LOOPS_SOURCE) && !source.failed)
        (void)fprintf(stderr, "%s", source.data);
    davit__heap_free(source.data);
    DVT_TRY(status);
    DVT_TRY(davit_kernel_get(&variant->kernel, module, name));
    /* In a loop, arrays that overlap are the same elements. An assignment reads the old ones. */
    return frame->assignment ? DAVIT_SUCCESS : davit__kernel_keep_overlaps(variant->kernel);
}

static davit_status make(const dvt_loop_variant **made, dvt_loop_frame *frame)
{
    if (!frame->site)
        DVT_TRY(site_make(frame));
    *made = find(frame);
    if (*made)
        return DAVIT_SUCCESS;
    dvt_loop_variant *variant =
        davit__heap_alloc(1, sizeof *variant + (size_t)frame->count * sizeof *variant->forms);

    if (!variant)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    variant->count = frame->count;
    variant->given_bytes = sizeof frame->origin;
    for (int k = 0; k < frame->count; k++)
        choose_form(variant, frame, k);
    davit_status status = check_room(variant, frame);

    if (status == DAVIT_SUCCESS)
        status = compile(variant, frame);
    if (status != DAVIT_SUCCESS) {
        davit__heap_free(variant);
        return status;
    }
    variant->older = frame->site->newest;
    frame->site->newest = variant;
    *made = variant;
    return DAVIT_SUCCESS;
}

davit_status dvt_loop_variant_get(const dvt_loop_variant **variant, dvt_loop_frame *frame)
{
    *variant = find(frame);
    if (*variant)
        return DAVIT_SUCCESS;
    check_names(frame);
    pthread_mutex_lock(&lock);
    const davit_status status = make(variant, frame);

    pthread_mutex_unlock(&lock);
    return status;
}
