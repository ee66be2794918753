/* A plan from global ids. A rank first makes one value of its own copies of an id, so one slot
 * travels between any two holders. */
#include "mpi/plan/scatter/gs.h"

typedef struct copy {
    int64_t id;
    int64_t entry;
} copy;

typedef struct builder {
    dvt_gs *gs;
    const bool *owned;
    dvt_records copies; /* by id and entry */
    dvt_records shares; /* by id and rank */
    davit_flow flow;
    dvt_pattern *pattern;
} builder;

/* One id on this rank. */
typedef struct node {
    const copy *copies;
    size_t copy_count;
    const dvt_share *shares;
    size_t share_count;
    const copy *owner; /* NULL if that is on another rank */
} node;

static davit_status read_copies(builder *b, const davit_view *ids)
{
    int64_t *values = NULL;

    DVT_NEED(ids);
    const davit_status status = dvt_integers_read(&values, &b->gs->entries, ids, "ids");
    if (status == DAVIT_SUCCESS && dvt_records_reserve(&b->copies, (size_t)b->gs->entries))
        for (int64_t k = 0; k < b->gs->entries; k++)
            if (values[k] >= 0 || ids->type == DAVIT_TYPE_UINT64)
                DVT_RECORDS_ADD(&b->copies, copy, values[k], k);
    davit__heap_free(values);
    DVT_TRY(status);
    return dvt_records_sort(&b->copies, offsetof(copy, id));
}

static davit_status check_flags(const bool *owned, int64_t count)
{
    dvt_place place = {.memory = DAVIT_MEMORY_HOST};

    if (count > 0)
        DVT_TRY(davit__locate(&place, owned, (size_t)count * sizeof *owned));
    if (place.memory == DAVIT_MEMORY_DEVICE)
        return davit__fail(DAVIT_ERROR_POINTER, "owned is on a device, and must be on the host");
    return DAVIT_SUCCESS;
}

static void claim(dvt_records *claims, const builder *b)
{
    const copy *copies = b->copies.at;

    for (size_t k = 0; k < b->copies.count;) {
        const int64_t id = copies[k].id;
        int owned = b->owned ? 0 : -1;
        for (; k < b->copies.count && copies[k].id == id; k++)
            owned += b->owned && owned < 2 && b->owned[copies[k].entry];
        dvt_claims_add(claims, id, owned);
    }
}

static bool travels(const builder *b, const dvt_share *share, int way)
{
    const bool from_owner = (b->flow == DAVIT_FLOW_FORWARD) == (way == DVT_SEND);

    return b->flow == DAVIT_FLOW_BOTH ||
           share->owner == (from_owner ? b->gs->front.comm->rank : share->other);
}

static dvt_span *span_of(const builder *b, const dvt_share *share, int way)
{
    return &b->pattern->spans[dvt_plan_place(&b->gs->front, (int)share->other)][way];
}

/* Both ends go through their ids in order, and so number the slots of a span alike. */
static int64_t next_slot(const builder *b, const dvt_share *share, int way)
{
    dvt_span *span = span_of(b, share, way);

    return span->first + span->count++;
}

static void add_slots(const builder *b, const node *n, size_t first, size_t end, int way)
{
    const int roles = way == DVT_SEND ? DVT_MEMBER_WRITTEN : DVT_MEMBER_READ;

    for (size_t k = first; k < end; k++)
        if (travels(b, &n->shares[k], way))
            dvt_group_add(&b->pattern->groups[way], next_slot(b, &n->shares[k], way),
                          roles | DVT_MEMBER_BUFFERED);
}

static void add_copies(dvt_groups *groups, const node *n, const copy *except, int roles)
{
    for (const copy *c = n->copies; c < n->copies + n->copy_count; c++)
        if (c != except)
            dvt_group_add(groups, c->entry, roles);
}

/* The shares of lower ranks, whose values come before this rank's. */
static size_t count_lower(const builder *b, const node *n)
{
    size_t lower = 0;

    while (lower < n->share_count && n->shares[lower].other < b->gs->front.comm->rank)
        lower++;
    return lower;
}

static void add_forward(const builder *b, const node *n)
{
    dvt_groups *before = &b->pattern->groups[DVT_SEND];
    dvt_groups *after = &b->pattern->groups[DVT_RECEIVE];
    const int roles = DVT_MEMBER_READ | (n->owner ? 0 : DVT_MEMBER_BUFFERED);
    int64_t source = n->owner ? n->owner->entry : 0;

    if (n->owner && n->share_count > 0) {
        dvt_group_add(before, source, DVT_MEMBER_READ);
        add_slots(b, n, 0, n->share_count, DVT_SEND);
        dvt_group_end(before);
    }
    for (size_t k = 0; k < n->share_count; k++)
        if (travels(b, &n->shares[k], DVT_RECEIVE))
            source = next_slot(b, &n->shares[k], DVT_RECEIVE);
    for (const copy *c = n->copies; c < n->copies + n->copy_count; c++) {
        if (c == n->owner)
            continue;
        dvt_group_add(after, c->entry, DVT_MEMBER_UPDATED);
        dvt_group_add(after, source, roles);
        dvt_group_end(after);
    }
}

static void add_reverse(const builder *b, const node *n)
{
    dvt_groups *groups = &b->pattern->groups[n->owner ? DVT_RECEIVE : DVT_SEND];
    const size_t lower = n->owner ? count_lower(b, n) : 0;

    if (n->owner) {
        dvt_group_add(groups, n->owner->entry, DVT_MEMBER_UPDATED);
        add_slots(b, n, 0, lower, DVT_RECEIVE);
    }
    add_copies(groups, n, n->owner, DVT_MEMBER_READ);
    add_slots(b, n, lower, n->share_count, n->owner ? DVT_RECEIVE : DVT_SEND);
    dvt_group_end(groups);
}

/* Every holder combines the same values, one for each rank, in the order of the ranks. */
static void add_both(const builder *b, const node *n)
{
    dvt_groups *before = &b->pattern->groups[DVT_SEND];
    dvt_groups *after = &b->pattern->groups[DVT_RECEIVE];
    const size_t lower = count_lower(b, n);
    int64_t sent = 0;

    if (n->share_count > 0) {
        const dvt_span *span = span_of(b, n->shares, DVT_SEND);
        sent = span->first + span->count;
        add_copies(before, n, NULL, DVT_MEMBER_READ);
        add_slots(b, n, 0, n->share_count, DVT_SEND);
        dvt_group_end(before);
    }
    add_slots(b, n, 0, lower, DVT_RECEIVE);
    if (n->share_count > 0)
        dvt_group_add(after, sent, DVT_MEMBER_READ | DVT_MEMBER_BUFFERED);
    add_slots(b, n, lower, n->share_count, DVT_RECEIVE);
    add_copies(after, n, NULL, DVT_MEMBER_WRITTEN | (n->share_count > 0 ? 0 : DVT_MEMBER_READ));
    dvt_group_end(after);
}

static const copy *find_owner(const builder *b, const node *n)
{
    if (n->share_count > 0 && n->shares->owner != b->gs->front.comm->rank)
        return NULL;
    for (size_t k = 0; b->owned && k < n->copy_count; k++)
        if (b->owned[n->copies[k].entry])
            return &n->copies[k];
    return n->copies;
}

static void add_nodes(const builder *b)
{
    static void (*const add[DVT_FLOWS])(const builder *, const node *) = {add_forward, add_reverse,
                                                                          add_both};
    const copy *copies = b->copies.at;
    const dvt_share *shares = b->shares.at;

    for (size_t c = 0, s = 0; c < b->copies.count;) {
        node n = {.copies = &copies[c], .shares = s < b->shares.count ? &shares[s] : NULL};
        for (; c < b->copies.count && copies[c].id == n.copies->id; c++)
            n.copy_count++;
        for (; s < b->shares.count && shares[s].id == n.copies->id; s++)
            n.share_count++;
        n.owner = find_owner(b, &n);
        if (n.copy_count + n.share_count > 1)
            add[b->flow](b, &n);
    }
}

static davit_status build_pattern(const builder *b)
{
    const dvt_share *shares = b->shares.at;
    const size_t neighbours = b->gs->front.count;

    DVT_TRY(dvt_pattern_open(b->pattern, neighbours));
    for (size_t k = 0; k < b->shares.count; k++)
        for (int way = 0; way < DVT_WAYS; way++)
            span_of(b, &shares[k], way)->count += travels(b, &shares[k], way);
    dvt_pattern_lay_out(b->pattern, neighbours);
    for (size_t k = 0; k < neighbours; k++) /* next_slot() counts them again */
        b->pattern->spans[k][DVT_SEND].count = b->pattern->spans[k][DVT_RECEIVE].count = 0;
    add_nodes(b);
    return dvt_pattern_status(b->pattern);
}

static davit_status build(builder *b)
{
    DVT_TRY(dvt_records_sort(&b->shares, offsetof(dvt_share, other)));
    DVT_TRY(dvt_records_sort(&b->shares, offsetof(dvt_share, id)));

    const dvt_share *shares = b->shares.at;
    for (size_t k = 0; k < b->shares.count; k++)
        DVT_TRY(dvt_plan_add(&b->gs->front, (int)shares[k].other));
    b->gs->flows = DVT_FLOWS;
    for (int flow = 0; flow < DVT_FLOWS; flow++) {
        b->flow = (davit_flow)flow;
        b->pattern = &b->gs->patterns[flow];
        DVT_TRY(build_pattern(b));
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_gs_from_ids(dvt_gs *gs, const davit_view *ids, const bool *owned)
{
    builder b = {
        .gs = gs, .owned = owned, .copies = DVT_RECORDS(copy), .shares = DVT_RECORDS(dvt_share)};
    dvt_records claims = DVT_RECORDS(dvt_claim);
    davit_status status = read_copies(&b, ids);

    if (status == DAVIT_SUCCESS && owned)
        status = check_flags(owned, gs->entries);
    if (status == DAVIT_SUCCESS)
        claim(&claims, &b);
    status = dvt_shares_find(&b.shares, gs->front.comm, status, &claims);
    if (status == DAVIT_SUCCESS)
        status = dvt_agree(gs->front.comm, build(&b), NULL, 0);
    dvt_records_free(&b.copies);
    dvt_records_free(&b.shares);
    return status;
}
