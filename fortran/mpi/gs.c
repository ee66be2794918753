/* Gather-scatter on Fortran arrays. */
#include "arguments.h"

enum { SEND, RECEIVE };

static davit_status read_options(davit_gs_options *options, dvt_actual components_first)
{
    *options = (davit_gs_options){.size = sizeof *options, .base = 1};
    return components_first
               ? dvt_flags_read(&options->components_first, 1, components_first, "components_first")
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
    return *flags ? dvt_flags_read(*flags, count, owned, "owned") : DAVIT_ERROR_OUT_OF_MEMORY;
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
        DVT_TRY(dvt_values_read(&l->options.base, DAVIT_TYPE_INT64, 1, l->base, false, "base"));
    DVT_TRY(dvt_values_read(&l->entry_count, DAVIT_TYPE_INT64, 1, l->entries, false, "entries"));
    l->neighbours = (int)neighbours;
    l->rank_list = davit__heap_alloc((size_t)neighbours, sizeof *l->rank_list);
    l->count_lists = davit__heap_alloc(2 * (size_t)neighbours, sizeof *l->count_lists);
    if (!l->rank_list || !l->count_lists)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(dvt_values_read(l->rank_list, DAVIT_TYPE_INT32, neighbours, l->ranks, false, "ranks"));
    for (int way = SEND; way <= (l->counts[RECEIVE] ? RECEIVE : SEND); way++) {
        int64_t *counts = l->count_lists + way * neighbours;
        DVT_TRY(dvt_values_read(counts, DAVIT_TYPE_INT64, neighbours, l->counts[way], false,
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

static davit_status run(__typeof__(davit_gs_exchange) *call, davit_gs gs, const dvt_actual *plain,
                        dvt_actual list, davit_flow flow, davit_op op, davit_stream stream,
                        const int *stat)
{
    dvt_fields fields;
    davit_status status = dvt_fields_read(&fields, plain, list);

    if (status == DAVIT_SUCCESS)
        status = call(gs, fields.views, fields.count, flow, op, stream);
    else
        DVT_JOIN_TO_FAIL(call(gs, NULL, 1, flow, op, stream));
    dvt_fields_release(&fields);
    return status;
}

DVT_ENTRY(gs_exchange, const davit_gs *gs, int flow, int op, DVT_FIELD_PARAMETERS,
          const davit_stream *stream, dvt_actual fields)
{
    const dvt_actual plain[] = {DVT_FIELDS};

    DVT_FINISH(gs_exchange,
               run(davit_gs_exchange, *gs, plain, fields, flow, op, DVT_STREAM(stream), stat));
}

DVT_ENTRY(gs_start, const davit_gs *gs, int flow, int op, DVT_FIELD_PARAMETERS,
          const davit_stream *stream, dvt_actual fields)
{
    const dvt_actual plain[] = {DVT_FIELDS};

    DVT_FINISH(gs_start,
               run(davit_gs_start, *gs, plain, fields, flow, op, DVT_STREAM(stream), stat));
}
