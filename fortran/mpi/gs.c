/* Gather-scatter on Fortran arrays. */
#include "arguments.h"
#include "core/interop.h"
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum { SEND, RECV };

static davit_status read_options(davit_gs_options *options, dvt_actual components_first)
{
    *options = (davit_gs_options){.size = sizeof *options, .base = 1};
    return davit__fortran_flag(&options->components_first, components_first, "components_first");
}

/* As a nested call, the copy is on no current stream. */
static davit_status download(const davit_view *line, const davit_view *owned)
{
    DVT_TRY(davit__views_translate(&owned, 1, "owned"));
    return davit_copy(line, owned, NULL);
}

/* Reads `count` logicals of any kind, in any memory. */
static davit_status read_owned(bool *flags, int64_t count, dvt_actual owned)
{
    unsigned char *bytes = (unsigned char *)flags;
    dvt_array array;
    davit_view line;
    int64_t found = 0, low = 0, high = 0;

    DVT_TRY(davit__fortran_array(&array, owned, "owned"));
    if (!davit__fortran_as_logical(&array))
        return davit__fail(DAVIT_ERROR_TYPE, "owned must be logicals of 1 to 8 bytes");
    array.view.type = (davit_type)(DAVIT_TYPE_INT8 + __builtin_ctzll(array.view.element_size));
    DVT_TRY(davit__view_check(&found, &low, &high, &array.view, "owned"));
    if (found != count)
        return davit__fail(DAVIT_ERROR_SHAPE, "owned has %" PRId64 " elements, and needs %" PRId64,
                           found, count);
    DVT_TRY(davit_view_init(&line, bytes, DAVIT_TYPE_UINT8, 1, &count));
    DVT_TRY(DVT_CALL(download(&line, &array.view), "%s", ""));
    for (int64_t k = 0; k < count; k++)
        flags[k] = bytes[k] != 0;
    return DAVIT_SUCCESS;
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
    return *flags ? read_owned(*flags, count, owned) : DAVIT_ERROR_OUT_OF_MEMORY;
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
    static const char *const names[][2] = {{"send_counts", "send"}, {"recv_counts", "recv"}};
    const int64_t neighbours = l->ranks->dim[0].extent > 0 ? l->ranks->dim[0].extent : 0;

    if (!l->counts[RECV] != !l->indices[RECV])
        return davit__fail(DAVIT_ERROR_ARGUMENT, "give both recv_counts and recv, or neither");
    if (neighbours > INT32_MAX)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "there are too many ranks");
    DVT_TRY(read_options(&l->options, l->components_first));
    DVT_TRY(davit__fortran_integers(&l->options.base, 1, l->base, "base"));
    DVT_TRY(davit__fortran_integers(&l->entry_count, 1, l->entries, "entries"));
    l->neighbours = (int)neighbours;
    l->rank_list = davit__heap_alloc((size_t)neighbours, sizeof *l->rank_list);
    l->count_lists = davit__heap_alloc(2 * (size_t)neighbours, sizeof *l->count_lists);
    if (!l->rank_list || !l->count_lists)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(davit__fortran_ints(l->rank_list, l->neighbours, l->ranks, INT_MIN, "ranks"));
    for (int way = SEND; way <= (l->counts[RECV] ? RECV : SEND); way++) {
        int64_t *counts = l->count_lists + way * neighbours;
        DVT_TRY(davit__fortran_integers(counts, l->neighbours, l->counts[way], names[way][0]));
        DVT_TRY(davit__fortran_view(&l->lists[way].indices, l->indices[way], names[way][1]));
        l->lists[way].counts = counts;
    }
    return DAVIT_SUCCESS;
}

DVT_ENTRY(gs_create_lists, davit_gs *gs, const davit_comm *comm, dvt_actual entries,
          dvt_actual ranks, dvt_actual send_counts, dvt_actual send, dvt_actual recv_counts,
          dvt_actual recv, dvt_actual base, dvt_actual components_first)
{
    listing l = {.entries = entries,
                 .ranks = ranks,
                 .counts = {send_counts, recv_counts},
                 .indices = {send, recv},
                 .base = base,
                 .components_first = components_first};
    davit_status status = read_listing(&l);

    if (status == DAVIT_SUCCESS)
        status = davit_gs_create_lists(gs, *comm, l.entry_count, l.neighbours, l.rank_list,
                                       &l.lists[SEND], recv ? &l.lists[RECV] : NULL, &l.options);
    else
        DVT_JOIN_TO_FAIL(davit_gs_create_lists(gs, *comm, 0, 1, NULL, NULL, NULL, NULL));
    if (status == DAVIT_SUCCESS && !base)
        davit__gs_assume_base(*gs);
    davit__heap_free(l.rank_list);
    davit__heap_free(l.count_lists);
    DVT_FINISH(gs_create_lists, status);
}

/* Lists are made before any field is seen, so only here can their indices turn out to be in doubt.
 */
static davit_status check_bounds(davit_gs gs, const dvt_actual *plain, dvt_actual list, int count)
{
    const char *cure = "give davit_gs_create_lists base=, the index of the first entry";

    for (int k = 0; k < count; k++) {
        dvt_array field = {0};
        char what[32];
        int first, end;

        snprintf(what, sizeof what, "field %d", k + 1);
        DVT_TRY(list ? davit__fortran_list_item(&field, list, k, what)
                     : davit__fortran_bounded(&field, plain[k], what));
        if (davit__gs_entry_axes(&first, &end, gs, &field.view))
            DVT_TRY(davit__fortran_from_one(&field, first, end, what, cure));
    }
    return DAVIT_SUCCESS;
}

static davit_status run(__typeof__(davit_gs_exchange) *call, davit_gs gs, const dvt_actual *plain,
                        dvt_actual list, davit_flow flow, davit_op op, davit_stream stream,
                        const int *stat)
{
    dvt_fields fields;
    davit_status status = dvt_fields_read(&fields, plain, list);

    if (status == DAVIT_SUCCESS && davit__gs_base_assumed(gs))
        status = check_bounds(gs, plain, list, fields.count);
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
