/* Reads what a marked loop names, and decides how the kernel gets it. */
#include "core/interop.h"
#include "loop.h"
#include <string.h>

/* The entries' only declarations are their Fortran interfaces. */
void davit_fortran_loop_scalar(const dvt_loop_call *call, int role, dvt_actual name,
                               dvt_actual scalar, const void *again);
void davit_fortran_loop_array(const dvt_loop_call *call, int role, dvt_actual name,
                              dvt_actual array, const int64_t *lower, const int64_t *member);
void davit_fortran_loop_absent(const dvt_loop_call *call, int role, dvt_actual name,
                               dvt_actual sample, int rank);
void davit_fortran_loop_inner(const dvt_loop_call *call, dvt_actual array, const int64_t *lower);
void davit_fortran_loop_ends(const dvt_loop_call *call, const void *first, const void *last);

static dvt_loop_operand *add(dvt_loop_frame *frame, int role, dvt_actual name)
{
    if (frame->count == frame->room) {
        const int room = 2 * frame->room + 32;
        dvt_loop_operand *more = davit__heap_resize(frame->operands, (size_t)room, sizeof *more);

        if (!more)
            dvt_loop_stop(DAVIT_ERROR_OUT_OF_MEMORY, frame, NULL);
        frame->operands = more;
        frame->room = room;
    }
    dvt_loop_operand *operand = &frame->operands[frame->count++];

    /* The rest is too large to zero. */
    operand->address = NULL;
    operand->name = name->base_addr;
    operand->name_length = (int)name->elem_len;
    operand->part = frame->part_count - 1;
    operand->role = (dvt_loop_role)role;
    operand->place = DVT_LOOP_NOWHERE;
    operand->constant = operand->member = false;
    operand->index = operand->count = 0;
    operand->fact_bytes = 0;
    operand->array.view.rank = 0;
    return operand;
}

/* A kernel holds a logical as the integer of its size. */
static davit_status read_type(dvt_array *array, dvt_actual actual)
{
    if (!actual) { /* some compilers say no more of what is not allocated */
        array->family = DVT_FAMILY_NUMBER;
        array->view.type = DAVIT_TYPE_INT32;
        array->view.element_size = sizeof(int32_t);
        return DAVIT_SUCCESS;
    }
    DVT_TRY(dvt_type_read(array, actual, "it"));
    switch (array->family) {
    case DVT_FAMILY_NUMBER:
        return DAVIT_SUCCESS;
    case DVT_FAMILY_LOGICAL:
        array->view.type = (davit_type)(DAVIT_TYPE_INT8 + __builtin_ctzll(actual->elem_len));
        return DAVIT_SUCCESS;
    case DVT_FAMILY_OTHER_NUMBER:
        return davit__fail(DAVIT_ERROR_TYPE,
                           "its kind has %zu bytes, and devices have none such (beside "
                           "-fdefault-real-8, double precision needs -fdefault-double-8)",
                           actual->elem_len);
    default:
        return davit__fail(DAVIT_ERROR_TYPE, "a marked loop takes numbers and logicals: name the "
                                             "components of a derived type one by one");
    }
}

/* One that is not in ordinary memory is read by the kernel, in its stream's order, as an array is.
 */
static davit_status place_scalar(dvt_loop_operand *operand)
{
    davit_view *view = &operand->array.view;

    operand->count = 1;
    if (operand->address) {
        const bool mapped = davit__view_is_mapped(view);

        if (!mapped)
            DVT_TRY(davit__mirror_swap(view));
        if (mapped || davit__memory_known(view->data) != DAVIT_MEMORY_HOST) {
            operand->place = DVT_LOOP_MEMORY;
            return DAVIT_SUCCESS;
        }
    }
    operand->place = DVT_LOOP_VALUE;
    operand->constant = !operand->address && view->type <= DAVIT_TYPE_INT64;
    operand->fact_bytes = view->element_size;
    memcpy(operand->facts.value, view->data, view->element_size);
    return DAVIT_SUCCESS;
}

/* A variable has one address, and a named constant is given a new one each time it is passed. */
static davit_status read_scalar(dvt_loop_operand *operand, dvt_actual scalar, const void *again)
{
    DVT_TRY(read_type(&operand->array, scalar));
    operand->array.view.data = (void *)again;
    if (scalar && scalar->base_addr == again)
        operand->address = again;
    if (operand->role == DVT_LOOP_PRIVATE || operand->role == DVT_LOOP_TYPE)
        return DAVIT_SUCCESS;
    if (again)
        return place_scalar(operand);
    return dvt_loop_reduces(operand)
               ? davit__fail(DAVIT_ERROR_POINTER, "it is absent, or not allocated or associated")
               : DAVIT_SUCCESS;
}

void davit_fortran_loop_scalar(const dvt_loop_call *call, int role, dvt_actual name,
                               dvt_actual scalar, const void *again)
{
    dvt_loop_operand *operand = add(call->frame, role, name);

    dvt_loop_check(read_scalar(operand, scalar, again), call->frame, operand);
}

static void add_axes(dvt_array *array, dvt_actual actual, const int64_t *lower)
{
    davit_view *view = &array->view;

    for (int k = 0; k < actual->rank && view->rank < DAVIT_MAX_RANK; k++) {
        array->lower[view->rank] = lower ? lower[k] : 0;
        view->extent[view->rank] = actual->dim[k].extent > 0 ? actual->dim[k].extent : 0;
        view->stride[view->rank++] = actual->dim[k].sm;
    }
}

/* An array of assumed size ends where its allocation does. The translator says which these are,
 * since gfortran also gives a last extent of -1 to the empty a(1:-1). */
static davit_status assume_size(davit_view *view)
{
    const int last = view->rank - 1;
    dvt_place place;

    view->extent[last] = 1;
    if (davit__view_is_mapped(view))
        return davit__fail(DAVIT_ERROR_SHAPE, "the directives do not tell the size of this "
                                              "assumed-size array: declare its last bound");
    DVT_TRY(davit__mirror_swap(view));
    DVT_TRY(davit__locate(&place, view->data, 0));
    if (!place.base)
        return davit__fail(
            DAVIT_ERROR_SHAPE,
            "the size of this assumed-size array is unknown: declare its last bound, "
            "or allocate it with davit_alloc, or give it a twin");
    const int64_t rest = (const char *)place.base + place.bytes - (const char *)view->data;

    view->extent[last] = view->stride[last] ? rest / view->stride[last] : 0;
    return DAVIT_SUCCESS;
}

static void describe_densely(dvt_loop_operand *operand)
{
    const davit_view *view = &operand->array.view;
    int64_t stride = (int64_t)view->element_size;

    for (int k = 0; k < view->rank; k++) {
        operand->facts.axis[k] = (davit__axis){operand->array.lower[k], view->extent[k], stride};
        stride *= view->extent[k];
    }
    operand->fact_bytes = (size_t)view->rank * sizeof(davit__axis);
    operand->constant = true;
}

static void keep_elements(char *to, const davit_view *view, int64_t count)
{
    const size_t size = view->element_size;
    const char *from = view->data;
    int64_t at[DAVIT_MAX_RANK] = {0};

    for (; count > 0; count--, to += size) {
        memcpy(to, from, size);
        for (int k = 0; k < view->rank; k++) {
            if (++at[k] < view->extent[k]) {
                from += view->stride[k];
                break;
            }
            from -= (at[k] - 1) * view->stride[k];
            at[k] = 0;
        }
    }
}

static davit_status find_pageable(bool *pageable, dvt_loop_frame *frame, const void *address)
{
    enum { KEPT = sizeof frame->pageable / sizeof *frame->pageable };
    const void **kept = &frame->pageable[(uintptr_t)address / 4 % (KEPT - 1)];
    dvt_place place;

    *pageable = davit__memory_known(address) == DAVIT_MEMORY_HOST;
    if (!*pageable || *kept == address)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__locate(&place, address, 0));
    *pageable = place.memory == DAVIT_MEMORY_HOST;
    *kept = *pageable ? address : NULL;
    return DAVIT_SUCCESS;
}

static bool same_strides(const davit_view *a, const davit_view *b)
{
    bool same = a->element_size == b->element_size;

    for (int k = 0; same && k < a->rank; k++) /* a launch may change those that do not count */
        same = a->stride[k] == b->stride[k] && (a->extent[k] > 1) == (b->extent[k] > 1);
    return same;
}

/* Bounds that are far from 0 tend to differ from rank to rank, and are not worth a kernel each. */
static void find_likeness(dvt_loop_operand *operand, const dvt_loop_frame *frame)
{
    enum { NEAR = 16 };
    const dvt_array *array = &operand->array;
    const int rank = array->view.rank, own = (int)(operand - frame->operands);
    dvt_loop_likeness *likeness = &operand->facts.likeness;
    bool near = true;

    for (int k = 0; k < rank; k++)
        near &= array->lower[k] >= -NEAR && array->lower[k] <= NEAR;
    for (int k = 0; k < rank; k++)
        likeness->lower[k] = (signed char)(near ? array->lower[k] : 0);
    likeness->strides_of = own;
    likeness->lower_of = near ? -1 : own;
    /* The launch of an assignment may put a dense copy in the place of any array that it reads. */
    for (int k = 0; k < own && !frame->assignment; k++) {
        const dvt_array *other = &frame->operands[k].array;

        if (!dvt_loop_is_memory_array(&frame->operands[k]) || other->view.rank != rank)
            continue;
        if (likeness->strides_of == own && same_strides(&array->view, &other->view))
            likeness->strides_of = k;
        if (likeness->lower_of == own &&
            memcmp(array->lower, other->lower, (size_t)rank * sizeof *array->lower) == 0)
            likeness->lower_of = k;
        if (likeness->strides_of < own && likeness->lower_of < own)
            break;
    }
    operand->fact_bytes = offsetof(dvt_loop_likeness, lower) + (size_t)rank;
    operand->constant = true;
}

/* A small array on the host goes with the launch, as a scalar does. One that directives have mapped
 * is left for the launch to replace. */
static davit_status place_array(dvt_loop_operand *operand, dvt_loop_frame *frame)
{
    davit_view *view = &operand->array.view;
    const size_t bytes = (size_t)operand->count * view->element_size;
    const bool mapped = davit__view_is_mapped(view);
    bool pageable = false;

    if (!mapped)
        DVT_TRY(davit__mirror_swap(view));
    operand->place = DVT_LOOP_MEMORY;
    if (!mapped && operand->role == DVT_LOOP_READ && bytes > 0 && bytes <= DVT_LOOP_SMALL_BYTES &&
        bytes <= sizeof frame->tables - frame->table_bytes && frame->copies_tables)
        DVT_TRY(find_pageable(&pageable, frame, view->data));
    if (!pageable) {
        find_likeness(operand, frame);
        return DAVIT_SUCCESS;
    }
    operand->place = DVT_LOOP_VALUE;
    operand->table = frame->table_bytes;
    frame->table_bytes += bytes;
    keep_elements(frame->tables + operand->table, view, operand->count);
    describe_densely(operand);
    return DAVIT_SUCCESS;
}

/* gfortran describes p%x by the declared type of p, and at times by another component. */
static davit_status check_ends(dvt_loop_frame *frame, dvt_actual actual)
{
    const char *first = frame->ends[0], *last = actual->base_addr;

    frame->ends[0] = NULL;
    for (int k = 0; first && k < actual->rank; k++)
        last += (actual->dim[k].extent - 1) * actual->dim[k].sm;
    return !first || (first == actual->base_addr && last == frame->ends[1])
               ? DAVIT_SUCCESS
               : davit__fail(DAVIT_ERROR_UNSUPPORTED,
                             "the compiler misplaces this component of a polymorphic array: put "
                             "the loop in a procedure that declares the array with type()");
}

static davit_status read_array(dvt_loop_operand *operand, dvt_loop_frame *frame, dvt_actual actual,
                               const int64_t *lower)
{
    dvt_array *array = &operand->array;
    davit_view *view = &array->view;

    if (!actual)
        return davit__fail(DAVIT_ERROR_POINTER, "it is not allocated or associated");
    if (actual->rank == 0)
        return read_scalar(operand, actual, actual->base_addr);
    if (!lower && !frame->assignment && actual->rank > 3)
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "give an array of rank %d its subscripts, such as (:)",
                           (int)actual->rank);
    if (actual->base_addr && operand->role != DVT_LOOP_PRIVATE && operand->role != DVT_LOOP_TYPE)
        DVT_TRY(davit__fortran_strides_check(actual, "it"));
    DVT_TRY(check_ends(frame, actual));
    if (frame->inner.view.rank) {
        *array = frame->inner;
        frame->inner.view.rank = 0;
    }
    DVT_TRY(read_type(array, actual));
    add_axes(array, actual, lower);
    operand->address = view->data = actual->base_addr;
    if (!view->data)
        return operand->role == DVT_LOOP_PRIVATE
                   ? davit__fail(DAVIT_ERROR_POINTER, "a private array takes its bounds from the "
                                                      "original, which is not allocated")
                   : DAVIT_SUCCESS;
    if (operand->role == DVT_LOOP_READ_ON || operand->role == DVT_LOOP_WRITE_ON) {
        operand->role = operand->role == DVT_LOOP_READ_ON ? DVT_LOOP_READ : DVT_LOOP_WRITE;
        DVT_TRY(assume_size(view));
    }
    operand->count = 1;
    for (int k = 0; k < view->rank; k++)
        operand->count *= view->extent[k];
    if (operand->role != DVT_LOOP_PRIVATE)
        return place_array(operand, frame);
    describe_densely(operand);
    return (size_t)operand->count * view->element_size <= DVT_LOOP_PRIVATE_BYTES
               ? DAVIT_SUCCESS
               : davit__fail(DAVIT_ERROR_UNSUPPORTED,
                             "a private array may have %d bytes: give this one a dimension for "
                             "each parallel loop, and allocate it with davit_alloc",
                             DVT_LOOP_PRIVATE_BYTES);
}

void davit_fortran_loop_array(const dvt_loop_call *call, int role, dvt_actual name,
                              dvt_actual array, const int64_t *lower, const int64_t *member)
{
    dvt_loop_operand *operand = add(call->frame, role, name);

    operand->member = member != NULL;
    operand->index = member ? *member : 0;
    dvt_loop_check(read_array(operand, call->frame, array, lower), call->frame, operand);
}

void davit_fortran_loop_absent(const dvt_loop_call *call, int role, dvt_actual name,
                               dvt_actual sample, int rank)
{
    dvt_loop_operand *operand = add(call->frame, role, name);

    dvt_loop_check(read_type(&operand->array, sample), call->frame, operand);
    operand->array.view.rank = rank;
}

void davit_fortran_loop_inner(const dvt_loop_call *call, dvt_actual array, const int64_t *lower)
{
    add_axes(&call->frame->inner, array, lower);
}

void davit_fortran_loop_ends(const dvt_loop_call *call, const void *first, const void *last)
{
    call->frame->ends[0] = first;
    call->frame->ends[1] = last;
}
