/* Launches, whose arguments are plain Fortran arguments. */
#include "binding.h"
#include "core/interop.h"
#include <stdio.h>

enum { MOST_ARGUMENTS = 32 };

#define ARGUMENTS                                                                              \
    a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18, a19, a20, \
        a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32
#define PARAMETERS                                                                            \
    dvt_actual a1, dvt_actual a2, dvt_actual a3, dvt_actual a4, dvt_actual a5, dvt_actual a6, \
        dvt_actual a7, dvt_actual a8, dvt_actual a9, dvt_actual a10, dvt_actual a11,          \
        dvt_actual a12, dvt_actual a13, dvt_actual a14, dvt_actual a15, dvt_actual a16,       \
        dvt_actual a17, dvt_actual a18, dvt_actual a19, dvt_actual a20, dvt_actual a21,       \
        dvt_actual a22, dvt_actual a23, dvt_actual a24, dvt_actual a25, dvt_actual a26,       \
        dvt_actual a27, dvt_actual a28, dvt_actual a29, dvt_actual a30, dvt_actual a31,       \
        dvt_actual a32

typedef struct arguments {
    int count;
    davit_arg args[MOST_ARGUMENTS];
    dvt_array arrays[MOST_ARGUMENTS];
} arguments;

static davit_status refuse_bounds(const dvt_array *array, const dvt_dummy *dummy, int k)
{
    char what[192];

    snprintf(what, sizeof what, "kernel \"%.64s\": argument %d (%.64s)", dummy->kernel, k + 1,
             dummy->name);
    return dvt_bounds_need(array, what,
                           "declare lbounds(...) after its name in the kernel, or pass "
                           "davit_view(array, lbounds=[...])");
}

/* A solver's own array seldom counts from 1, and only its declaration says where it does. */
static davit_status check_mapped(const dvt_array *array, const dvt_dummy *dummy, int k)
{
    dvt_bounds known;

    if (array->given || !davit__view_is_mapped(&array->view) ||
        davit__bounds_get(&known, array->view.data))
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_BOUNDS,
                       "kernel \"%.64s\": argument %d (%.64s) is mapped by directives, and Davit "
                       "does not know its bounds: declare lbounds(...) after its name in the "
                       "kernel, or pass davit_view(array, lbounds=lbound(array))",
                       dummy->kernel, k + 1, dummy->name);
}

static davit_status read_argument(arguments *read, int k, dvt_actual actual, const dvt_dummy *dummy,
                                  davit_stream stream)
{
    dvt_array *array = &read->arrays[k];
    const bool inferred = dummy->rank > 0 && !dummy->declares_bounds;
    __typeof__(davit__fortran_array) *reader =
        inferred ? davit__fortran_bounded : davit__fortran_array;
    char what[32];

    /* Naming the argument costs more than reading it, so only a failure does. */
    if (reader(array, actual, "an argument") != DAVIT_SUCCESS) {
        snprintf(what, sizeof what, "argument %d", k + 1);
        DVT_TRY(reader(array, actual, what));
    }
    if (array->family == DVT_FAMILY_OTHER_NUMBER)
        return davit__fail(DAVIT_ERROR_TYPE,
                           "argument %d has a kind of %zu bytes that devices lack", k + 1,
                           array->view.element_size);
    if (dummy->logical_size == sizeof(bool))
        (void)davit__fortran_as_logical(array);
    read->args[k] = (davit_arg){.view = &array->view, .lbounds = array->lower};
    /* The launch itself converts scalars, and reports a wrong rank. */
    if (dummy->rank == 0 || array->view.rank != dummy->rank)
        return DAVIT_SUCCESS;
    if (inferred)
        DVT_TRY(check_mapped(array, dummy, k));
    return inferred && array->unknown
               ? refuse_bounds(array, dummy, k)
               : dvt_logicals_narrow(array, dummy->logical_size, dummy->written, stream);
}

static davit_status read_arguments(arguments *read, davit_kernel kernel, const dvt_actual *actuals,
                                   davit_stream stream)
{
    static const dvt_dummy none;
    const dvt_dummy *dummies;
    const int known = davit__kernel_dummies(&dummies, kernel);

    DVT_TRY(davit__fortran_present(&read->count, actuals, MOST_ARGUMENTS, "argument"));
    for (int k = 0; k < read->count; k++)
        DVT_TRY(read_argument(read, k, actuals[k], k < known ? &dummies[k] : &none, stream));
    return DAVIT_SUCCESS;
}

static davit_status read_rank(int *rank, dvt_actual list, const char *what)
{
    const CFI_index_t count = list->dim[0].extent;

    if (count < 1 || count > 3)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %td elements, and must have 1, 2 or 3", what,
                           count);
    *rank = (int)count;
    return DAVIT_SUCCESS;
}

static davit_status read_range(davit_range *range, dvt_actual ubounds, dvt_actual lbounds)
{
    *range = (davit_range){.lower = {1, 1, 1}, .upper = {1, 1, 1}};
    DVT_TRY(read_rank(&range->rank, ubounds, "ubounds"));
    DVT_TRY(davit__fortran_integers(range->upper, range->rank, ubounds, "ubounds"));
    return davit__fortran_integers(range->lower, range->rank, lbounds, "lbounds");
}

static davit_status read_axes(int64_t *axes, dvt_actual list, const char *what)
{
    int rank = 0;

    if (!list)
        return DAVIT_SUCCESS;
    DVT_TRY(read_rank(&rank, list, what));
    return davit__fortran_integers(axes, rank, list, what);
}

/* The keywords that shape a launch. */
typedef struct shape {
    dvt_actual ubounds, lbounds, blocks, threads;
    const int *shared_bytes;
} shape;

static davit_status read_grid(davit_grid *grid, const shape *given)
{
    const int shared_bytes = given->shared_bytes ? *given->shared_bytes : 0;

    if (shared_bytes < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "shared_bytes is %d", shared_bytes);
    *grid = (davit_grid){.size = sizeof *grid, .shared_bytes = (size_t)shared_bytes};
    DVT_TRY(read_axes(grid->blocks, given->blocks, "blocks"));
    return read_axes(grid->threads, given->threads, "threads");
}

static davit_status launch(davit_kernel kernel, const shape *given, const dvt_actual *actuals,
                           davit_stream stream)
{
    davit_range range;
    davit_grid grid;
    arguments read;

    if (given->ubounds)
        DVT_TRY(read_range(&range, given->ubounds, given->lbounds));
    DVT_TRY(read_arguments(&read, kernel, actuals, stream));
    if (!given->threads && !given->shared_bytes)
        return davit_launch(kernel, &range, read.args, read.count, stream);
    DVT_TRY(read_grid(&grid, given));
    return davit_launch_grid(kernel, &grid, given->ubounds ? &range : NULL, read.args, read.count,
                             stream);
}

DVT_ENTRY(launch, const davit_kernel *kernel, dvt_actual ubounds, PARAMETERS,
          const davit_stream *stream, dvt_actual lbounds, dvt_actual threads,
          const int *shared_bytes)
{
    const dvt_actual actuals[MOST_ARGUMENTS] = {ARGUMENTS};
    const shape given = {ubounds, lbounds, NULL, threads, shared_bytes};

    DVT_FINISH(launch, launch(*kernel, &given, actuals, DVT_STREAM(stream)));
}

DVT_ENTRY(launch_grid, const davit_kernel *kernel, dvt_actual blocks, dvt_actual threads,
          PARAMETERS, const davit_stream *stream, const int *shared_bytes)
{
    const dvt_actual actuals[MOST_ARGUMENTS] = {ARGUMENTS};
    const shape given = {NULL, NULL, blocks, threads, shared_bytes};

    DVT_FINISH(launch_grid, launch(*kernel, &given, actuals, DVT_STREAM(stream)));
}
