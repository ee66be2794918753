/* Halo plans, whose fields are plain Fortran arguments. */
#include "arguments.h"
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

/* Reads numbers of layers or planes into `room`, at which `list` then points. */
static davit_status read_list(const int **list, int *room, dvt_actual actual, int count,
                              const char *what)
{
    *list = actual ? room : NULL;
    return davit__fortran_ints(room, count, actual, 0, what);
}

static davit_status check_table(dvt_actual table, int rows, int columns, const char *what)
{
    if (table && (table->dim[0].extent != rows || table->dim[1].extent != columns))
        return davit__fail(DAVIT_ERROR_SHAPE, "%s is %td by %td, and must be %d by %d", what,
                           table->dim[0].extent, table->dim[1].extent, rows, columns);
    return DAVIT_SUCCESS;
}

typedef struct plan {
    dvt_actual width, upper_width, field_axes, neighbours, block, faces_only, along_walls, as_float;
    /* What is read from those. */
    int axes, widths[2][MOST_AXES], dimensions[MOST_AXES], ranks[2 * MOST_AXES];
    int64_t cells[MOST_AXES];
    davit_halo_options options;
} plan;

static davit_status read_plan(plan *p)
{
    davit_halo_options *options = &p->options;
    const CFI_index_t axes = p->width->dim[0].extent;

    if (axes < 1 || axes > MOST_AXES)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "a halo has 1 to 3 axes, not %td", axes);
    p->axes = (int)axes;
    DVT_TRY(davit__fortran_ints(p->widths[0], p->axes, p->width, 0, "width"));
    DVT_TRY(read_list(&options->upper_width, p->widths[1], p->upper_width, p->axes, "upper_width"));
    DVT_TRY(
        dvt_axes_read(&options->field_axes, p->dimensions, p->axes, p->field_axes, "field_axes"));
    DVT_TRY(davit__fortran_integers(p->cells, p->axes, p->block, "block"));
    options->block = p->block ? p->cells : NULL;
    DVT_TRY(check_table(p->neighbours, 2, p->axes, "neighbours"));
    DVT_TRY(davit__fortran_ints(p->ranks, 2 * p->axes, p->neighbours, INT_MIN, "neighbours"));
    options->neighbours = p->neighbours ? p->ranks : NULL;
    DVT_TRY(davit__fortran_flag(&options->faces_only, p->faces_only, "faces_only"));
    DVT_TRY(davit__fortran_flag(&options->along_walls, p->along_walls, "along_walls"));
    return davit__fortran_flag(&options->as_float, p->as_float, "as_float");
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
        status = davit_halo_create(halo, *comm, p.axes, p.widths[0], &p.options);
    else
        DVT_JOIN_TO_FAIL(davit_halo_create(halo, *comm, 0, NULL, NULL));
    DVT_FINISH(halo_create, status);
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

    const int entries = axes * count;

    DVT_TRY(check_table(given->shared, axes, count, "shared"));
    DVT_TRY(check_table(given->field_axes, axes, count, "field_axes"));
    read->tables = davit__heap_alloc(2 * (size_t)entries, sizeof *read->tables);
    if (!read->tables)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(read_list(&options->shared, read->tables, given->shared, entries, "shared"));
    return dvt_axes_read(&options->field_axes, read->tables + entries, entries, given->field_axes,
                         "field_axes");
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

#define EXCHANGE(name)                                                                         \
    DVT_ENTRY(name, const davit_halo *halo, PARAMETERS)                                        \
    {                                                                                          \
        const keywords given = {{DVT_FIELDS}, fields, depth, upper_depth, shared, field_axes}; \
        DVT_FINISH(name, run(davit_##name, *halo, &given, DVT_STREAM(stream), stat));          \
    }
EXCHANGE(halo_exchange)
EXCHANGE(halo_start)
EXCHANGE(halo_accumulate)
EXCHANGE(halo_start_accumulate)

davit_status davit__fortran_halo_query(davit_transport_info *info, davit_halo halo,
                                       dvt_actual offset);
davit_status davit__fortran_halo_query(davit_transport_info *info, davit_halo halo,
                                       dvt_actual offset)
{
    const int axes = davit__halo_axes(halo);
    int steps[MOST_AXES] = {0};

    if (axes > 0)
        DVT_TRY(davit__blame("davit_halo_query",
                             davit__fortran_ints(steps, axes, offset, -1, "offset")));
    return davit_halo_query(info, halo, steps);
}
