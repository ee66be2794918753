/* A plan from index lists for each neighbour. Every index has a slot of its own. */
#include "mpi/plan/scatter/gs.h"
#include <inttypes.h>

/* A neighbour's lists. Each neighbour is told of its own. */
typedef struct peer {
    int64_t rank;
    dvt_span lists[DVT_WAYS];
    int64_t mutual;
} peer;

typedef struct builder {
    dvt_gs *gs;
    bool mutual;
    int64_t *indices[DVT_WAYS]; /* from 0; one array for mutual lists */
    dvt_records peers;          /* by rank, as the neighbours are */
} builder;

typedef struct arrival {
    int64_t entry;
    int64_t slot;
} arrival;

static const char *const names[DVT_WAYS] = {"send", "receive"};

static davit_status read_span(dvt_span *span, builder *b, const dvt_gs_listing *given, int k,
                              int way, int64_t total)
{
    span->first += span->count;
    span->count = given->lists[way]->counts[k];
    if (span->count < 0 || span->count > total - span->first)
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "the %s list for rank %d cannot have %" PRId64 " of the %" PRId64
                           " indices that are left",
                           names[way], given->ranks[k], span->count, total - span->first);
    for (int64_t at = span->first; at < span->first + span->count; at++) {
        const int64_t index = b->indices[way][at];
        if (__builtin_sub_overflow(index, given->base, &b->indices[way][at]) ||
            b->indices[way][at] < 0 || b->indices[way][at] >= b->gs->entries)
            return davit__fail(DAVIT_ERROR_BOUNDS,
                               "the index %" PRId64 " in the %s list for rank %d is outside the "
                               "%" PRId64 " entries from %" PRId64 " on",
                               index, names[way], given->ranks[k], b->gs->entries, given->base);
    }
    return DAVIT_SUCCESS;
}

static davit_status read_peers(builder *b, const dvt_gs_listing *given, const int64_t *totals)
{
    const int ways = b->mutual ? 1 : DVT_WAYS;
    peer next = {.mutual = b->mutual};

    for (int k = 0; k < given->neighbours; k++) {
        next.rank = given->ranks[k];
        if (next.rank < 0 || next.rank >= b->gs->front.comm->size)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "the neighbour %d is no rank among %d",
                               given->ranks[k], b->gs->front.comm->size);
        for (int way = 0; way < ways; way++)
            DVT_TRY(read_span(&next.lists[way], b, given, k, way, totals[way]));
        next.lists[DVT_RECEIVE] = next.lists[ways - 1];
        if (next.lists[DVT_SEND].count + next.lists[DVT_RECEIVE].count == 0)
            continue;
        if (dvt_plan_has(&b->gs->front, given->ranks[k]))
            return davit__fail(DAVIT_ERROR_ARGUMENT, "the neighbour %d is listed twice",
                               given->ranks[k]);
        DVT_TRY(dvt_plan_add(&b->gs->front, given->ranks[k]));
        dvt_records_add(&b->peers, &next, sizeof next);
    }
    for (int way = 0; way < ways; way++)
        if (next.lists[way].first + next.lists[way].count != totals[way])
            return davit__fail(
                DAVIT_ERROR_SHAPE,
                "the %s counts add up to %" PRId64 ", but there are %" PRId64 " indices",
                names[way], next.lists[way].first + next.lists[way].count, totals[way]);
    return dvt_records_sort(&b->peers, offsetof(peer, rank));
}

static davit_status read_lists(builder *b, const dvt_gs_listing *given)
{
    int64_t totals[DVT_WAYS] = {0};

    if (b->gs->entries < 0 || b->gs->entries > INT64_MAX / DVT_MEMBER_ROLES)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "there cannot be %" PRId64 " entries",
                           b->gs->entries);
    if (given->neighbours < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "there cannot be %d neighbours",
                           given->neighbours);
    if (given->neighbours > 0 && !(given->ranks && given->lists[DVT_SEND]))
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%s is NULL", given->ranks ? "send" : "ranks");
    for (int way = 0; way < DVT_WAYS; way++) {
        const davit_gs_lists *lists = given->lists[way];
        if (lists && !lists->counts && given->neighbours > 0)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "the %s counts are NULL", names[way]);
        if (lists)
            DVT_TRY(dvt_integers_read(&b->indices[way], &totals[way], &lists->indices, names[way]));
    }
    return read_peers(b, given, totals);
}

static davit_status compare(void *context, const dvt_letter *letter)
{
    static const peer stranger = {0};
    const builder *b = context;
    const dvt_plan_base *front = &b->gs->front;
    const peer *told = letter->data;
    const peer *own = dvt_plan_has(front, letter->rank)
                          ? (const peer *)b->peers.at + dvt_plan_place(front, letter->rank)
                          : &stranger;

    for (int way = 0; way < DVT_WAYS; way++)
        if (told->lists[way].count != own->lists[!way].count)
            return davit__fail(DAVIT_ERROR_MISMATCH,
                               "rank %d has %" PRId64 " indices in its %s list for rank %d, which "
                               "has %" PRId64 " in its %s list",
                               letter->rank, told->lists[way].count, names[way], front->comm->rank,
                               own->lists[!way].count, names[!way]);
    if (told->mutual != own->mutual)
        return davit__fail(DAVIT_ERROR_MISMATCH, "only one of ranks %d and %d has receive lists",
                           letter->rank, front->comm->rank);
    return DAVIT_SUCCESS;
}

static davit_status meet(builder *b, davit_status status)
{
    const peer *peers = b->peers.at;
    dvt_records letters = DVT_RECORDS(dvt_letter);

    for (size_t k = 0; k < b->peers.count && status == DAVIT_SUCCESS; k++) {
        DVT_RECORDS_ADD(&letters, dvt_letter, (int)peers[k].rank, sizeof *peers, &peers[k]);
        status = letters.status;
    }
    status = dvt_post(b->gs->front.comm, status, letters.at, letters.count, compare, b);
    dvt_records_free(&letters);
    return status;
}

/* An entry's own value has its rank's place among those that arrive, so that mutual lists give
 * every holder the same sum. `higher` is the first slot that is not a lower rank's. */
static void add_arrivals(dvt_groups *groups, const dvt_records *records, int64_t higher)
{
    const arrival *all = records->at;

    for (size_t k = 0; k < records->count;) {
        const int64_t entry = all[k].entry;
        for (; k < records->count && all[k].entry == entry && all[k].slot < higher; k++)
            dvt_group_add(groups, all[k].slot, DVT_MEMBER_READ | DVT_MEMBER_BUFFERED);
        dvt_group_add(groups, entry, DVT_MEMBER_UPDATED);
        for (; k < records->count && all[k].entry == entry; k++)
            dvt_group_add(groups, all[k].slot, DVT_MEMBER_READ | DVT_MEMBER_BUFFERED);
        dvt_group_end(groups);
    }
}

/* `out` is the list that leaves in this flow. */
static davit_status build_pattern(dvt_pattern *pattern, const builder *b, int out)
{
    const dvt_plan_base *front = &b->gs->front;
    const peer *peers = b->peers.at;
    const int64_t *leaving = b->indices[out];
    const int64_t *arriving = b->indices[b->mutual ? out : !out];
    dvt_records arrivals = DVT_RECORDS(arrival);
    int64_t higher = 0;

    DVT_TRY(dvt_pattern_open(pattern, front->count));
    for (size_t k = 0; k < front->count; k++) {
        pattern->spans[k][DVT_SEND].count = peers[k].lists[out].count;
        pattern->spans[k][DVT_RECEIVE].count = peers[k].lists[!out].count;
    }
    dvt_pattern_lay_out(pattern, front->count);
    for (size_t k = 0; k < front->count; k++) {
        const dvt_span *spans = pattern->spans[k];
        dvt_groups *before = &pattern->groups[DVT_SEND];
        for (int64_t at = 0; at < spans[DVT_SEND].count; at++) {
            dvt_group_add(before, leaving[peers[k].lists[out].first + at], DVT_MEMBER_READ);
            dvt_group_add(before, spans[DVT_SEND].first + at,
                          DVT_MEMBER_WRITTEN | DVT_MEMBER_BUFFERED);
            dvt_group_end(before);
        }
        for (int64_t at = 0; at < spans[DVT_RECEIVE].count; at++)
            DVT_RECORDS_ADD(&arrivals, arrival, arriving[peers[k].lists[!out].first + at],
                            spans[DVT_RECEIVE].first + at);
        if (peers[k].rank < front->comm->rank)
            higher = spans[DVT_RECEIVE].first + spans[DVT_RECEIVE].count;
    }

    const davit_status status = dvt_records_sort(&arrivals, offsetof(arrival, entry));
    if (status == DAVIT_SUCCESS)
        add_arrivals(&pattern->groups[DVT_RECEIVE], &arrivals, higher);
    dvt_records_free(&arrivals);
    return status != DAVIT_SUCCESS ? status : dvt_pattern_status(pattern);
}

static davit_status build(const builder *b)
{
    b->gs->flows = b->mutual ? 1 : 2;
    DVT_TRY(build_pattern(&b->gs->patterns[DAVIT_FLOW_FORWARD], b, DVT_SEND));
    return b->mutual ? DAVIT_SUCCESS
                     : build_pattern(&b->gs->patterns[DAVIT_FLOW_REVERSE], b, DVT_RECEIVE);
}

davit_status dvt_gs_from_lists(dvt_gs *gs, const dvt_gs_listing *given)
{
    builder b = {.gs = gs, .mutual = !given->lists[DVT_RECEIVE], .peers = DVT_RECORDS(peer)};
    davit_status status = meet(&b, read_lists(&b, given));

    if (status == DAVIT_SUCCESS)
        status = dvt_agree(gs->front.comm, build(&b), NULL, 0);
    dvt_records_free(&b.peers);
    davit__heap_free(b.indices[DVT_SEND]);
    davit__heap_free(b.indices[DVT_RECEIVE]);
    return status;
}
