/* Who else holds an id. Each id has a home rank, which hears from its holders and answers them. */
#include "mpi/scatter/gs.h"
#include <inttypes.h>

/* Runs of ids have one home, so a mesh whose numbering is local writes to few ranks. The hash
 * spreads the runs evenly, however sparse the ids are. */
enum { RUN_BITS = 10 };

static int64_t home_of(int64_t id, int ranks)
{
    uint64_t hash = ((uint64_t)id >> RUN_BITS) * UINT64_C(0x9E3779B97F4A7C15);

    hash = (hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    return (int64_t)((hash >> 32) * (uint64_t)ranks >> 32);
}

static int claims_by_id(const void *left, const void *right)
{
    const dvt_claim *a = left;
    const dvt_claim *b = right;

    return a->id != b->id ? dvt_order(a->id, b->id) : dvt_order(a->rank, b->rank);
}

static int shares_by_id(const void *left, const void *right)
{
    const dvt_share *a = left;
    const dvt_share *b = right;

    return a->id != b->id ? dvt_order(a->id, b->id) : dvt_order(a->other, b->other);
}

static davit_status find_owner(int *owner, const dvt_claim *claims, size_t count)
{
    const dvt_claim *marked = NULL;
    bool marks = false;

    for (const dvt_claim *claim = claims; claim < claims + count; claim++) {
        if (claim->owned > 1 || (claim->owned == 1 && marked))
            return davit__fail(DAVIT_ERROR_MISMATCH,
                               "the id %" PRId64 " is owned twice: by rank %" PRId64
                               " and by rank %" PRId64,
                               claim->id, (marked ? marked : claim)->rank, claim->rank);
        marked = claim->owned == 1 ? claim : marked;
        marks = marks || claim->owned >= 0;
    }
    if (marks && !marked)
        return davit__fail(DAVIT_ERROR_MISMATCH,
                           "rank %" PRId64 " holds the id %" PRId64 ", which no rank owns",
                           claims->rank, claims->id);
    *owner = (int)(marked ? marked : claims)->rank;
    return DAVIT_SUCCESS;
}

static davit_status answer(dvt_records *answers, const dvt_records *heard)
{
    const dvt_claim *claims = heard->at;

    dvt_records_sort(heard, claims_by_id);
    for (size_t first = 0, end = 0; first < heard->count; first = end) {
        int owner = 0;
        while (end < heard->count && claims[end].id == claims[first].id)
            end++;
        DVT_TRY(find_owner(&owner, claims + first, end - first));
        for (size_t to = first; to < end; to++)
            for (size_t about = first; about < end; about++)
                if (about != to)
                    dvt_records_add(answers, &(dvt_share){claims[to].rank, claims[to].id,
                                                          (int)claims[about].rank, owner});
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_shares_find(dvt_records *shares, const dvt_comm *comm, davit_status status,
                             dvt_records *claims)
{
    dvt_records heard = DVT_RECORDS(dvt_claim);
    dvt_records answers = DVT_RECORDS(dvt_share);
    dvt_claim *own = claims->at;

    for (size_t k = 0; k < claims->count; k++)
        own[k].rank = home_of(own[k].id, comm->size);
    status = dvt_records_post(&heard, comm, status, claims);

    const davit_status answered = status == DAVIT_SUCCESS ? answer(&answers, &heard) : status;
    dvt_records_free(&heard);
    DVT_TRY(status);
    DVT_TRY(dvt_records_post(shares, comm, answered, &answers));
    dvt_records_sort(shares, shares_by_id);
    return DAVIT_SUCCESS;
}
