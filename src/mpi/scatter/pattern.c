/* Building the tables of a flow. */
#include "mpi/scatter/gs.h"

davit_status dvt_pattern_open(dvt_pattern *pattern, size_t neighbours)
{
    pattern->spans = davit__heap_alloc(neighbours, sizeof *pattern->spans);
    if (!pattern->spans)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (int way = 0; way < DVT_WAYS; way++) {
        pattern->groups[way].firsts = pattern->groups[way].members = DVT_RECORDS(int64_t);
        dvt_group_end(&pattern->groups[way]);
    }
    return DAVIT_SUCCESS;
}

void dvt_pattern_lay_out(dvt_pattern *pattern, size_t neighbours)
{
    for (size_t k = 0; k < neighbours; k++) {
        for (int way = 0; way < DVT_WAYS; way++) {
            pattern->spans[k][way].first = pattern->slots;
            /* An even count keeps spans of doubles aligned for the widest copies. */
            pattern->slots += (pattern->spans[k][way].count + 1) / 2 * 2;
        }
    }
}

davit_status dvt_pattern_status(const dvt_pattern *pattern)
{
    for (int way = 0; way < DVT_WAYS; way++) {
        DVT_TRY(pattern->groups[way].firsts.status);
        DVT_TRY(pattern->groups[way].members.status);
    }
    return DAVIT_SUCCESS;
}

void dvt_pattern_free(dvt_pattern *pattern)
{
    for (int way = 0; way < DVT_WAYS; way++) {
        dvt_records_free(&pattern->groups[way].firsts);
        dvt_records_free(&pattern->groups[way].members);
        dvt_buffer_free(&pattern->groups[way].uploaded);
    }
    davit__heap_free(pattern->spans);
}

void dvt_group_add(dvt_groups *groups, int64_t position, int roles)
{
    DVT_RECORDS_ADD(&groups->members, int64_t, position * DVT_MEMBER_ROLES + roles);
}

void dvt_group_end(dvt_groups *groups)
{
    DVT_RECORDS_ADD(&groups->firsts, int64_t, (int64_t)groups->members.count);
}

static davit_status upload(dvt_groups *groups, int device)
{
    const size_t head = groups->firsts.count * sizeof(int64_t);
    const size_t tail = groups->members.count * sizeof(int64_t);
    dvt_buffer *table = &groups->uploaded;

    DVT_TRY(dvt_buffer_alloc(table, head + tail, DAVIT_MEMORY_DEVICE, device));
    davit_status status = davit_memcpy(table->data, groups->firsts.at, head, NULL);
    if (status == DAVIT_SUCCESS)
        status = davit_memcpy(table->data + head, groups->members.at, tail, NULL);
    if (status != DAVIT_SUCCESS)
        dvt_buffer_free(table);
    return status;
}

davit_status dvt_groups_provide(dvt_merging *job, dvt_groups *groups, bool on_cpu, int device)
{
    job->groups = (int64_t)groups->firsts.count - 1;
    job->member_count = (int64_t)groups->members.count;
    job->firsts = groups->firsts.at;
    job->members = groups->members.at;
    if (on_cpu || job->groups == 0)
        return DAVIT_SUCCESS;
    if (!groups->uploaded.data)
        DVT_TRY(upload(groups, device));
    job->firsts = (const int64_t *)groups->uploaded.data;
    job->members = job->firsts + groups->firsts.count;
    return DAVIT_SUCCESS;
}

davit_status dvt_integers_read(int64_t **values, int64_t *count, const davit_view *view,
                               const char *what)
{
    int64_t low = 0;
    int64_t high = 0;
    davit_view line;

    DVT_TRY(davit__view_check(count, &low, &high, view, what));
    if (view->type < DAVIT_TYPE_INT8 || view->type > DAVIT_TYPE_UINT64)
        return davit__fail(DAVIT_ERROR_TYPE, "%s has type %s, and must hold integers", what,
                           davit__type_name(view->type));
    *values = davit__heap_alloc((size_t)*count, sizeof **values);
    if (!*values)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(davit_view_init(&line, *values, DAVIT_TYPE_INT64, 1, count));
    return davit_copy(&line, view, NULL);
}
