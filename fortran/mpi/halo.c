/* Halo plans, whose fields are plain Fortran arguments. */
#include "arguments.h"
#include <inttypes.h>
#include <limits.h>

enum { MOST_AXES = 3 };

#define PARAMETERS                                                                         \
    DVT_FIELD_PARAMETERS, const davit_stream *stream, dvt_actual fields, dvt_actual depth, \
        dvt_actual upper_depth, dvt_actual shared, dvt_actual field_axes

typedef struct keywords {
    dvt_actual plain[DVT_MOST_FIELDS];
    dvt_actual fields, depth, upper_depth, shared, field_axes;
} keywords;

typedef struct exchange {
    dvt_fields fields;
    int *tables; /* from the heap, if there are any */
    int depth[MOST_AXES], upper_depth[MOST_AXES];
    davit_halo_exchange_options options;
} exchange;

/* Reads an integer of any kind for each axis into `room`, at which `list` then points. */
static davit_status read_list(const int **list, int *room, dvt_actual actual, int axes,
                              const char *what)
{
    int64_t values[MOST_AXES];

    if (!actual)
        return DAVIT_SUCCESS;
    if (actual->dim[0].extent != axes)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %td elements, and the halo has %d axes", what,
                           actual->dim[0].extent, axes);
    DVT_TRY(davit__fortran_integers(values, axes, actual, what));
    for (int axis = 0; axis < axes; axis++) {
        if (values[axis] < 0 || values[axis] > INT_MAX)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "%s holds %" PRId64 ", which is out of range",
                               what, values[axis]);
        room[axis] = (int)values[axis];
    }
    *list = room;
    return DAVIT_SUCCESS;
}

typedef struct plan {
    dvt_actual width, upper_width, field_axes, neighbours, block, faces_only, along_walls, as_float;
    /* What is read from those. */
    int axes, widths[2][MOST_AXES], dimensions[MOST_AXES], ranks[2 * MOST_AXES];
    int64_t cells[MOST_AXES];
    const int *lower_width;
    davit_halo_options options;
} plan;

static davit_status check_shapes(plan *p)
{
    static const char *const names[] = {"upper_width", "field_axes", "block"};
    const dvt_actual lists[] = {p->upper_width, p->field_axes, p->block};
    const CFI_index_t axes = p->width->dim[0].extent;

    if (axes < 1 || axes > MOST_AXES)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "a halo has 1 to 3 axes, not %td", axes);
    for (size_t k = 0; k < sizeof names / sizeof *names; k++)
        if (lists[k] && lists[k]->dim[0].extent != axes)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "%s must have as many elements as width",
                               names[k]);
    if (p->neighbours &&
        (p->neighbours->dim[0].extent != 2 || p->neighbours->dim[1].extent != axes))
        return davit__fail(DAVIT_ERROR_ARGUMENT, "neighbours must be 2 by size(width)");
    p->axes = (int)axes;
    return DAVIT_SUCCESS;
}

static davit_status read_flag(bool *flag, dvt_actual actual, const char *what)
{
    return actual ? dvt_flags_read(flag, 1, actual, what) : DAVIT_SUCCESS;
}

static davit_status read_plan(plan *p)
{
    davit_halo_options *options = &p->options;

    DVT_TRY(check_shapes(p));
    DVT_TRY(read_list(&p->lower_width, p->widths[0], p->width, p->axes, "width"));
    DVT_TRY(read_list(&options->upper_width, p->widths[1], p->upper_width, p->axes, "upper_width"));
    DVT_TRY(read_list(&options->field_axes, p->dimensions, p->field_axes, p->axes, "field_axes"));
    for (int axis = 0; p->field_axes && axis < p->axes; axis++)
        if (--p->dimensions[axis] < 0)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "field_axes counts dimensions from 1");
    DVT_TRY(davit__fortran_integers(p->cells, p->axes, p->block, "block"));
    options->block = p->block ? p->cells : NULL;
    if (p->neighbours) {
        DVT_TRY(dvt_values_read(p->ranks, DAVIT_TYPE_INT32, 2 * (int64_t)p->axes, p->neighbours,
                                false, "neighbours"));
        options->neighbours = p->ranks;
    }
    DVT_TRY(read_flag(&options->faces_only, p->faces_only, "faces_only"));
    DVT_TRY(read_flag(&options->along_walls, p->along_walls, "along_walls"));
    return read_flag(&options->as_float, p->as_float, "as_float");
}

DVT_ENTRY(halo_create, davit_halo *halo, const davit_comm *comm, dvt_actual width,
          dvt_actual upper_width, dvt_actual field_axes, dvt_actual neighbours, dvt_actual block,
          dvt_actual faces_only, dvt_actual along_walls, dvt_actual as_float)
{
    plan p = {width,       upper_width, field_axes,
              neighbours,  block,       faces_only,
              along_walls, as_float,    .options.size = sizeof p.options};
    davit_status status = read_plan(&p);

    if (status == DAVIT_SUCCESS)
        status = davit_halo_create(halo, *comm, p.axes, p.lower_width, &p.options);
    else
        DVT_JOIN_TO_FAIL(davit_halo_create(halo, *comm, 0, NULL, NULL));
    DVT_FINISH(halo_create, status);
}

/* Copies a table with a column of `axes` integers for each field, less `origin`. */
static davit_status read_table(const int **list, int **room, dvt_actual actual, int axes,
                               int fields, int origin, const char *what)
{
    if (!actual)
        return DAVIT_SUCCESS;
    if (actual->dim[0].extent != axes)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %td rows, and the halo has %d axes", what,
                           actual->dim[0].extent, axes);
    if (actual->dim[1].extent != fields)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %td columns, and there are %d fields", what,
                           actual->dim[1].extent, fields);
    *list = *room;
    for (int field = 0; field < fields; field++) {
        const char *column = (const char *)actual->base_addr + field * actual->dim[1].sm;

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
    const int count = read->fields.count;

    /* A handle that has no axes is reported by the call itself. */
    if (axes == 0)
        return DAVIT_SUCCESS;
    DVT_TRY(read_list(&options->depth, read->depth, given->depth, axes, "depth"));
    DVT_TRY(read_list(&options->upper_depth, read->upper_depth, given->upper_depth, axes,
                      "upper_depth"));
    if (!given->shared && !given->field_axes)
        return DAVIT_SUCCESS;

    int *room = read->tables = davit__heap_alloc(2 * (size_t)count, axes * sizeof *room);
    if (!room)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(read_table(&options->shared, &room, given->shared, axes, count, 0, "shared"));
    return read_table(&options->field_axes, &room, given->field_axes, axes, count, 1, "field_axes");
}

static davit_status run(__typeof__(davit_halo_exchange) *call, davit_halo halo,
                        const keywords *given, davit_stream stream, const int *stat)
{
    exchange read;

    read.tables = NULL;
    read.options = (davit_halo_exchange_options){.size = sizeof read.options};

    davit_status status = dvt_fields_read(&read.fields, given->plain, given->fields);
    if (status == DAVIT_SUCCESS)
        status = read_options(&read, given, davit__halo_axes(halo));
    if (status == DAVIT_SUCCESS)
        status = call(halo, read.fields.views, read.fields.count, &read.options, stream);
    else
        DVT_JOIN_TO_FAIL(call(halo, NULL, 1, NULL, stream));
    dvt_fields_release(&read.fields);
    davit__heap_free(read.tables);
    return status;
}

DVT_ENTRY(halo_exchange, const davit_halo *halo, PARAMETERS)
{
    const keywords given = {{DVT_FIELDS}, fields, depth, upper_depth, shared, field_axes};

    DVT_FINISH(halo_exchange, run(davit_halo_exchange, *halo, &given, DVT_STREAM(stream), stat));
}

DVT_ENTRY(halo_start, const davit_halo *halo, PARAMETERS)
{
    const keywords given = {{DVT_FIELDS}, fields, depth, upper_depth, shared, field_axes};

    DVT_FINISH(halo_start, run(davit_halo_start, *halo, &given, DVT_STREAM(stream), stat));
}
