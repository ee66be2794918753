/* Building the tables of a flow. */
#include "core/interop.h"
#include "mpi/plan/scatter/gs.h"

static void open_tables(dvt_groups *groups)
{
    groups->firsts = groups->members = groups->runs = DVT_RECORDS(int64_t);
    dvt_group_end(groups);
}

static void free_tables(dvt_groups *groups)
{
    dvt_records_free(&groups->firsts);
    dvt_records_free(&groups->members);
    dvt_records_free(&groups->runs);
}

davit_status dvt_pattern_open(dvt_pattern *pattern, size_t neighbours)
{
    pattern->spans = davit__heap_alloc(neighbours, sizeof *pattern->spans);
    if (!pattern->spans)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (int way = 0; way < DVT_WAYS; way++)
        open_tables(&pattern->groups[way]);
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
        free_tables(&pattern->groups[way]);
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
    davit_status status = davit__upload_aside(table->data, groups->firsts.at, head, device);
    if (status == DAVIT_SUCCESS)
        status = davit__upload_aside(table->data + head, groups->members.at, tail, device);
    if (status != DAVIT_SUCCESS)
        dvt_buffer_free(table);
    return status;
}

/* Alike groups are brought together within stretches of a field that fit a core's cache. */
enum { STRETCH = 1 << 16 };

typedef struct ranked {
    int64_t stretch;
    int64_t likeness; /* equal for alike groups */
    int64_t entry;
    int64_t group;
} ranked;

static ranked rank_group(const dvt_groups *groups, int64_t group)
{
    const int64_t *first = (const int64_t *)groups->firsts.at + group;
    const int64_t *members = groups->members.at;
    const bool few = first[1] - first[0] <= DVT_ALIKE_MOST;
    ranked r = {.likeness = few, .group = group};

    for (int64_t k = first[1] - 1; k >= first[0]; k--) {
        if (few)
            r.likeness = r.likeness * DVT_MEMBER_ROLES + members[k] % DVT_MEMBER_ROLES;
        if (!(members[k] & DVT_MEMBER_BUFFERED))
            r.entry = members[k] / DVT_MEMBER_ROLES;
    }
    r.stretch = r.entry / STRETCH;
    return r;
}

static davit_status copy_in_order(dvt_groups *to, const dvt_groups *from, const dvt_records *order)
{
    const int64_t *firsts = from->firsts.at;
    const int64_t *members = from->members.at;
    const ranked *all = order->at;

    dvt_records_reserve(&to->firsts, order->count);
    dvt_records_reserve(&to->members, from->members.count);
    for (size_t k = 0; k < order->count; k++) {
        for (int64_t m = firsts[all[k].group]; m < firsts[all[k].group + 1]; m++)
            DVT_RECORDS_ADD(&to->members, int64_t, members[m]);
        dvt_group_end(to);
        if (k + 1 == order->count || all[k + 1].likeness != all[k].likeness)
            DVT_RECORDS_ADD(&to->runs, int64_t, (int64_t)k + 1);
    }
    DVT_TRY(to->firsts.status);
    DVT_TRY(to->members.status);
    return to->runs.status;
}

/* Puts the groups in the order that suits a CPU, which changes no result: in runs of alike ones,
 * and within a run by their place in the field. */
static davit_status arrange(dvt_groups *groups)
{
    const size_t count = groups->firsts.count - 1;
    dvt_records order = DVT_RECORDS(ranked);
    dvt_groups other = {.uploaded = groups->uploaded};

    if (dvt_records_reserve(&order, count))
        for (size_t k = 0; k < count; k++)
            ((ranked *)order.at)[order.count++] = rank_group(groups, (int64_t)k);
    dvt_records_sort(&order, offsetof(ranked, entry));
    dvt_records_sort(&order, offsetof(ranked, likeness));
    davit_status status = dvt_records_sort(&order, offsetof(ranked, stretch));
    if (status == DAVIT_SUCCESS) {
        open_tables(&other);
        status = copy_in_order(&other, groups, &order);
    }
    dvt_records_free(&order);
    free_tables(status == DAVIT_SUCCESS ? groups : &other);
    if (status == DAVIT_SUCCESS)
        *groups = other;
    return status;
}

davit_status dvt_groups_provide(dvt_merging *job, dvt_groups *groups, bool on_cpu, int device)
{
    if (on_cpu && groups->firsts.count > 1 && groups->runs.count == 0)
        DVT_TRY(arrange(groups));
    job->runs = on_cpu ? groups->runs.at : NULL;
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

    DVT_TRY(davit__views_translate(&view, 1, what));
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
