/* Halo exchanges, whose fields are plain Fortran arguments. */
#include "join.h"
#include <stdio.h>

enum { MOST_FIELDS = 16 };

#define FIELDS f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16
#define PARAMETERS                                                                               \
    dvt_actual f1, dvt_actual f2, dvt_actual f3, dvt_actual f4, dvt_actual f5, dvt_actual f6,    \
        dvt_actual f7, dvt_actual f8, dvt_actual f9, dvt_actual f10, dvt_actual f11,             \
        dvt_actual f12, dvt_actual f13, dvt_actual f14, dvt_actual f15, dvt_actual f16,          \
        const davit_stream *stream, dvt_actual fields, dvt_actual depth, dvt_actual upper_depth, \
        dvt_actual shared, dvt_actual field_axes

typedef struct keywords {
    dvt_actual plain[MOST_FIELDS];
    dvt_actual fields, depth, upper_depth, shared, field_axes;
} keywords;

typedef struct exchange {
    int count;
    davit_view *views; /* `room`, or from the heap for a long list */
    int *lists;        /* from the heap, if there are options */
    davit_halo_exchange_options options;
    davit_view room[MOST_FIELDS];
} exchange;

static davit_status read_listed(exchange *read, dvt_actual list)
{
    const CFI_index_t length = list->dim[0].extent;

    if (length > INT32_MAX / 8)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "there are too many fields");
    if (length > MOST_FIELDS)
        read->views = davit__heap_alloc(length, sizeof *read->views);
    if (!read->views)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    read->count = (int)length;
    for (int k = 0; k < read->count; k++) {
        dvt_array array = {0};

        DVT_TRY(davit__fortran_list_item(&array, list, k, "an element of fields"));
        read->views[k] = array.view;
    }
    return DAVIT_SUCCESS;
}

static davit_status read_fields(exchange *read, const keywords *given)
{
    DVT_TRY(davit__fortran_present(&read->count, given->plain, MOST_FIELDS, "field"));
    if (given->fields && read->count > 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "give the fields one by one or as fields=, not both");
    if (given->fields)
        return read_listed(read, given->fields);
    if (read->count == 0)
        return davit__fail(DAVIT_ERROR_POINTER,
                           "field 1 is absent, not allocated or not associated");
    for (int k = 0; k < read->count; k++) {
        char what[32];

        snprintf(what, sizeof what, "field %d", k + 1);
        DVT_TRY(davit__fortran_view(&read->views[k], given->plain[k], what));
    }
    return DAVIT_SUCCESS;
}

/* Copies a list of `axes` integers, or a table of one such column for each field, less `origin`. */
static davit_status read_list(const int **list, int **room, dvt_actual actual, int axes, int fields,
                              int origin, const char *what)
{
    if (!actual)
        return DAVIT_SUCCESS;

    const bool table = actual->rank == 2;
    if (actual->dim[0].extent != axes)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %td %s, and the halo has %d axes", what,
                           actual->dim[0].extent, table ? "rows" : "elements", axes);
    if (table && actual->dim[1].extent != fields)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %td columns, and there are %d fields", what,
                           actual->dim[1].extent, fields);
    *list = *room;
    for (int field = 0; field < (table ? fields : 1); field++) {
        const char *column =
            (const char *)actual->base_addr + (table ? field * actual->dim[1].sm : 0);

        for (int axis = 0; axis < axes; axis++) {
            const int value = *(const int *)(column + axis * actual->dim[0].sm);

            if (value < origin)
                return davit__fail(DAVIT_ERROR_ARGUMENT, "%s holds %d, which is less than %d", what,
                                   value, origin);
            *(*room)++ = value - origin;
        }
    }
    return DAVIT_SUCCESS;
}

static davit_status read_options(exchange *read, const keywords *given, int axes)
{
    davit_halo_exchange_options *options = &read->options;
    const int count = read->count;

    /* A handle that has no axes is reported by the call itself. */
    if (axes == 0 || !(given->depth || given->upper_depth || given->shared || given->field_axes))
        return DAVIT_SUCCESS;
    int *room = read->lists = davit__heap_alloc(2 + 2 * count, axes * sizeof *room);
    if (!room)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(read_list(&options->depth, &room, given->depth, axes, count, 0, "depth"));
    DVT_TRY(
        read_list(&options->upper_depth, &room, given->upper_depth, axes, count, 0, "upper_depth"));
    DVT_TRY(read_list(&options->shared, &room, given->shared, axes, count, 0, "shared"));
    return read_list(&options->field_axes, &room, given->field_axes, axes, count, 1, "field_axes");
}

static davit_status run(__typeof__(davit_halo_exchange) *call, davit_halo halo,
                        const keywords *given, davit_stream stream, const int *stat)
{
    exchange read;

    read.views = read.room;
    read.lists = NULL;
    read.options = (davit_halo_exchange_options){.size = sizeof read.options};

    davit_status status = read_fields(&read, given);
    if (status == DAVIT_SUCCESS)
        status = read_options(&read, given, davit__halo_axes(halo));
    if (status == DAVIT_SUCCESS)
        status = call(halo, read.views, read.count, &read.options, stream);
    else
        DVT_JOIN_TO_FAIL(call(halo, NULL, 1, NULL, stream));
    if (read.views != read.room)
        davit__heap_free(read.views);
    davit__heap_free(read.lists);
    return status;
}

DVT_ENTRY(halo_exchange, const davit_halo *halo, PARAMETERS)
{
    const keywords given = {{FIELDS}, fields, depth, upper_depth, shared, field_axes};

    DVT_FINISH(halo_exchange, run(davit_halo_exchange, *halo, &given, DVT_STREAM(stream), stat));
}

DVT_ENTRY(halo_start, const davit_halo *halo, PARAMETERS)
{
    const keywords given = {{FIELDS}, fields, depth, upper_depth, shared, field_axes};

    DVT_FINISH(halo_start, run(davit_halo_start, *halo, &given, DVT_STREAM(stream), stat));
}
