/* A plan's neighbours, engine and handle, and what holds for the fields of every plan. */
#include "mpi/plan/plan.h"
#include "core/copy/private.h"
#include <stdlib.h>

size_t dvt_plan_place(const dvt_plan_base *front, int rank)
{
    size_t low = 0;

    for (size_t high = front->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (front->ranks[middle] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool dvt_plan_has(const dvt_plan_base *front, int rank)
{
    const size_t place = dvt_plan_place(front, rank);

    return place < front->count && front->ranks[place] == rank;
}

davit_status dvt_plan_add(dvt_plan_base *front, int rank)
{
    if (dvt_plan_has(front, rank))
        return DAVIT_SUCCESS;
    if (front->count == front->room) {
        int *grown = davit__heap_resize(front->ranks, 2 * front->room + 8, sizeof rank);
        if (!grown)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        front->ranks = grown;
        front->room = 2 * front->room + 8;
    }
    const size_t place = dvt_plan_place(front, rank);
    memmove(front->ranks + place + 1, front->ranks + place, (front->count++ - place) * sizeof rank);
    front->ranks[place] = rank;
    return DAVIT_SUCCESS;
}

davit_status dvt_plan_open(void **handle, const dvt_class *class, dvt_plan_base *draft, size_t size,
                           const char *what)
{
    static atomic_int plans;
    /* All that can fail comes before the engine, whose making is the last agreement. */
    void *plan = davit__heap_alloc(1, size);
    void *made = plan ? davit__handle_create(class, plan) : NULL;
    const dvt_engine_options options = {
        .what = what, .plan = ++plans, .ranks = draft->ranks, .count = draft->count};
    const davit_status status = dvt_engine_create(
        &draft->engine, draft->comm, made ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY, &options);

    if (status == DAVIT_SUCCESS && made) {
        draft->class = class;
        draft->handle = made;
        memcpy(plan, draft, size);
        draft->comm->users++;
        *handle = made;
        return DAVIT_SUCCESS;
    }
    if (made)
        davit__handle_take(class, made);
    davit__heap_free(plan);
    return status;
}

davit_status dvt_plan_close(dvt_plan_base *front)
{
    const davit_status status = dvt_engine_destroy(front->engine);

    if (front->engine)
        front->comm->users--;
    davit__heap_free(front->ranks);
    return status;
}

davit_status dvt_plan_destroy(void *plan, davit_status (*empty)(void *plan))
{
    const davit_status status = plan ? empty(plan) : DAVIT_ERROR_HANDLE;

    davit__heap_free(plan);
    return status;
}

davit_status dvt_plan_begin(const dvt_plan_base *front, davit_stream given)
{
    DVT_TRY(dvt_engine_begin(front->engine, davit__stream_given(given)));
    return davit__graph_need(front->class, front->handle);
}

davit_status dvt_plan_finish(const dvt_plan_base *front, davit_stream handle)
{
    handle = davit__stream_given(handle);
    return front ? dvt_engine_finish(front->engine, handle) : DAVIT_ERROR_HANDLE;
}

davit_status dvt_plan_query(davit_transport_info *info, const dvt_plan_base *front, int rank)
{
    if (!front)
        return DAVIT_ERROR_HANDLE;

    const bool stranger = rank >= 0 && rank < front->comm->size && rank != front->comm->rank &&
                          !dvt_plan_has(front, rank);
    return dvt_engine_query(info, front->engine, stranger ? MPI_PROC_NULL : rank);
}

/* The addresses that a field spans. */
typedef struct span {
    uintptr_t low, high;
    int field;
} span;

static int by_address(const void *left, const void *right)
{
    const span *a = left;
    const span *b = right;

    return (a->low > b->low) - (a->low < b->low);
}

static davit_status check_spans(span *spans, const davit_view *fields, int count)
{
    for (int k = 0; k < count; k++) {
        const uintptr_t data = (uintptr_t)fields[k].data;
        int64_t elements = 0;
        int64_t low = 0;
        int64_t high = 0;
        DVT_TRY(davit__view_check(&elements, &low, &high, &fields[k], "a field"));
        spans[k] = (span){data + (uintptr_t)low, data + (uintptr_t)high, k};
    }
    qsort(spans, (size_t)count, sizeof *spans, by_address);
    for (const span *a = spans; a < spans + count; a++)
        for (const span *b = a + 1; b < spans + count && b->low < a->high; b++)
            if (davit__views_may_overlap(&fields[a->field], &fields[b->field]))
                return davit__fail(DAVIT_ERROR_ARGUMENT,
                                   "fields %d and %d of %d overlap in memory: pass each element "
                                   "once, or make two exchanges",
                                   1 + (a->field < b->field ? a : b)->field,
                                   1 + (a->field < b->field ? b : a)->field, count);
    return DAVIT_SUCCESS;
}

davit_status dvt_fields_check_apart(const davit_view *fields, int count)
{
    enum { FEW = 64 };
    span few[FEW];

    if (count < 2)
        return DAVIT_SUCCESS;
    if (count <= FEW)
        return check_spans(few, fields, count);

    span *many = davit__heap_alloc((size_t)count, sizeof *many);
    const davit_status status = many ? check_spans(many, fields, count) : DAVIT_ERROR_OUT_OF_MEMORY;
    davit__heap_free(many);
    return status;
}
