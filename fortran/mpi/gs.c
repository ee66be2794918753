/* Gather-scatter on Fortran arrays. */
#include "join.h"
#include <inttypes.h>

enum { SEND, RECEIVE, FEW_FIELDS = 16 };

/* Reads `count` integers, or logicals, of any kind and in any memory, as integers of `type`. */
static davit_status read_values(void *values, davit_type type, int64_t count, dvt_actual actual,
                                bool logical, const char *what)
{
    dvt_array array;
    davit_view line;
    int64_t found = 0;
    int64_t low = 0;
    int64_t high = 0;

    DVT_TRY(davit__fortran_array(&array, actual, what));
    if (logical && array.family == DVT_FAMILY_LOGICAL && array.view.element_size <= 8)
        array.view.type = (davit_type)(DAVIT_TYPE_INT8 + __builtin_ctzll(array.view.element_size));
    else if (logical || array.view.type < DAVIT_TYPE_INT8 || array.view.type > DAVIT_TYPE_INT64)
        return davit__fail(DAVIT_ERROR_TYPE, "%s must be %s", what,
                           logical ? "logical" : "integer");
    DVT_TRY(davit__view_check(&found, &low, &high, &array.view, what));
    if (found != count)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %" PRId64 " elements, and needs %" PRId64,
                           what, found, count);
    DVT_TRY(davit_view_init(&line, values, type, 1, &count));
    return davit_copy(&line, &array.view, NULL);
}

static davit_status read_flags(bool *flags, int64_t count, dvt_actual actual, const char *what)
{
    unsigned char *bytes = (unsigned char *)flags;

    DVT_TRY(read_values(bytes, DAVIT_TYPE_UINT8, count, actual, true, what));
    for (int64_t k = 0; k < count; k++)
        flags[k] = bytes[k] != 0;
    return DAVIT_SUCCESS;
}

static davit_status read_options(davit_gs_options *options, dvt_actual components_first)
{
    *options = (davit_gs_options){.size = sizeof *options, .base = 1};
    return components_first
               ? read_flags(&options->components_first, 1, components_first, "components_first")
               : DAVIT_SUCCESS;
}

static davit_status read_ids(davit_view *view, bool **flags, dvt_actual ids, dvt_actual owned)
{
    int64_t count = 0;
    int64_t low = 0;
    int64_t high = 0;

    DVT_TRY(davit__fortran_view(view, ids, "ids"));
    if (!owned)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__view_check(&count, &low, &high, view, "ids"));
    *flags = davit__heap_alloc((size_t)count, sizeof **flags);
    return *flags ? read_flags(*flags, count, owned, "owned") : DAVIT_ERROR_OUT_OF_MEMORY;
}

DVT_ENTRY(gs_create, davit_gs *gs, const davit_comm *comm, dvt_actual ids, dvt_actual owned,
          dvt_actual components_first)
{
    davit_gs_options options;
    davit_view view;
    bool *flags = NULL;
    davit_status status = read_options(&options, components_first);

    if (status == DAVIT_SUCCESS)
        status = read_ids(&view, &flags, ids, owned);
    options.owned = flags;
    if (status == DAVIT_SUCCESS)
        status = davit_gs_create(gs, *comm, &view, &options);
    else
        DVT_JOIN_TO_FAIL(davit_gs_create(gs, *comm, NULL, NULL));
    davit__heap_free(flags);
    DVT_FINISH(gs_create, status);
}

typedef struct listing {
    dvt_actual entries, ranks, counts[2], indices[2], base, components_first;
    /* What is read from those. */
    int64_t entry_count;
    int neighbours;
    int *rank_list;
    int64_t *count_lists;
    davit_gs_lists lists[2];
    davit_gs_options options;
} listing;

static davit_status read_listing(listing *l)
{
    static const char *const names[][2] = {{"send_counts", "send"}, {"receive_counts", "receive"}};
    const int64_t neighbours = l->ranks->dim[0].extent > 0 ? l->ranks->dim[0].extent : 0;

    if (!l->counts[RECEIVE] != !l->indices[RECEIVE])
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "give both receive_counts and receive, or neither");
    if (neighbours > INT32_MAX)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "there are too many ranks");
    DVT_TRY(read_options(&l->options, l->components_first));
    if (l->base)
        DVT_TRY(read_values(&l->options.base, DAVIT_TYPE_INT64, 1, l->base, false, "base"));
    DVT_TRY(read_values(&l->entry_count, DAVIT_TYPE_INT64, 1, l->entries, false, "entries"));
    l->neighbours = (int)neighbours;
    l->rank_list = davit__heap_alloc((size_t)neighbours, sizeof *l->rank_list);
    l->count_lists = davit__heap_alloc(2 * (size_t)neighbours, sizeof *l->count_lists);
    if (!l->rank_list || !l->count_lists)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(read_values(l->rank_list, DAVIT_TYPE_INT32, neighbours, l->ranks, false, "ranks"));
    for (int way = SEND; way <= (l->counts[RECEIVE] ? RECEIVE : SEND); way++) {
        int64_t *counts = l->count_lists + way * neighbours;
        DVT_TRY(read_values(counts, DAVIT_TYPE_INT64, neighbours, l->counts[way], false,
                            names[way][0]));
        DVT_TRY(davit__fortran_view(&l->lists[way].indices, l->indices[way], names[way][1]));
        l->lists[way].counts = counts;
    }
    return DAVIT_SUCCESS;
}

DVT_ENTRY(gs_create_lists, davit_gs *gs, const davit_comm *comm, dvt_actual entries,
          dvt_actual ranks, dvt_actual send_counts, dvt_actual send, dvt_actual receive_counts,
          dvt_actual receive, dvt_actual base, dvt_actual components_first)
{
    listing l = {.entries = entries,
                 .ranks = ranks,
                 .counts = {send_counts, receive_counts},
                 .indices = {send, receive},
                 .base = base,
                 .components_first = components_first};
    davit_status status = read_listing(&l);

    if (status == DAVIT_SUCCESS)
        status =
            davit_gs_create_lists(gs, *comm, l.entry_count, l.neighbours, l.rank_list,
                                  &l.lists[SEND], receive ? &l.lists[RECEIVE] : NULL, &l.options);
    else
        DVT_JOIN_TO_FAIL(davit_gs_create_lists(gs, *comm, 0, 1, NULL, NULL, NULL, NULL));
    davit__heap_free(l.rank_list);
    davit__heap_free(l.count_lists);
    DVT_FINISH(gs_create_lists, status);
}

/* `views` has room for FEW_FIELDS, and becomes memory of the heap for more. */
static davit_status read_fields(davit_view **views, int *count, dvt_actual field, dvt_actual fields)
{
    if (field && fields)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "give one field or fields=, not both");
    if (!field && !fields)
        return davit__fail(DAVIT_ERROR_POINTER, "field is absent, not allocated or not associated");
    if (field)
        return davit__fortran_view(*views, field, "field");
    if (fields->dim[0].extent > INT32_MAX)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "fields has too many elements");
    *count = fields->dim[0].extent > 0 ? (int)fields->dim[0].extent : 0;
    if (*count > FEW_FIELDS && !(*views = davit__heap_alloc((size_t)*count, sizeof **views)))
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (int k = 0; k < *count; k++) {
        dvt_array item;
        DVT_TRY(davit__fortran_list_item(&item, fields, k, "an element of fields"));
        (*views)[k] = item.view;
    }
    return DAVIT_SUCCESS;
}

static davit_status run(__typeof__(davit_gs_exchange) *call, davit_gs gs, dvt_actual field,
                        dvt_actual fields, davit_flow flow, davit_op op, davit_stream stream,
                        const int *stat)
{
    davit_view few[FEW_FIELDS];
    davit_view *views = few;
    int count = 1;
    davit_status status = read_fields(&views, &count, field, fields);

    if (status == DAVIT_SUCCESS)
        status = call(gs, views, count, flow, op, stream);
    else
        DVT_JOIN_TO_FAIL(call(gs, NULL, 1, flow, op, stream));
    if (views != few)
        davit__heap_free(views);
    return status;
}

DVT_ENTRY(gs_exchange, const davit_gs *gs, dvt_actual field, int flow, int op,
          const davit_stream *stream, dvt_actual fields)
{
    DVT_FINISH(gs_exchange,
               run(davit_gs_exchange, *gs, field, fields, flow, op, DVT_STREAM(stream), stat));
}

DVT_ENTRY(gs_start, const davit_gs *gs, dvt_actual field, int flow, int op,
          const davit_stream *stream, dvt_actual fields)
{
    DVT_FINISH(gs_start,
               run(davit_gs_start, *gs, field, fields, flow, op, DVT_STREAM(stream), stat));
}
