/* Who else holds an id. Each id has a home rank, which hears from its holders and answers them. */
#include "mpi/plan/scatter/gs.h"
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

void dvt_claims_add(dvt_records *claims, int64_t id, int owned)
{
    if (claims->count > 0 && id % (1 << RUN_BITS) != 0) {
        dvt_claim *last = (dvt_claim *)claims->at + claims->count - 1;
        if (last->owned == owned && last->id + last->count == id) {
            last->count++;
            return;
        }
    }
    DVT_RECORDS_ADD(claims, dvt_claim, 0, id, 1, owned);
}

static davit_status owned_twice(int64_t id, int64_t one, int64_t other)
{
    return davit__fail(DAVIT_ERROR_MISMATCH,
                       "the id %" PRId64 " is owned twice: by rank %" PRId64
                       " and by rank %" PRId64,
                       id, one < other ? one : other, one < other ? other : one);
}

/* The claims begin with the same id. */
static davit_status find_owner(int64_t *owner, const dvt_claim *claims, size_t count)
{
    const dvt_claim *marked = NULL;
    int64_t lowest = claims->rank;
    bool marks = false;

    for (const dvt_claim *claim = claims; claim < claims + count; claim++) {
        if (claim->owned > 1 || (claim->owned == 1 && marked))
            return owned_twice(claim->id, (marked ? marked : claim)->rank, claim->rank);
        marked = claim->owned == 1 ? claim : marked;
        marks = marks || claim->owned >= 0;
        lowest = claim->rank < lowest ? claim->rank : lowest;
    }
    if (marks && !marked)
        return davit__fail(DAVIT_ERROR_MISMATCH,
                           "rank %" PRId64 " holds the id %" PRId64 ", which no rank owns", lowest,
                           claims->id);
    *owner = marked ? marked->rank : lowest;
    return DAVIT_SUCCESS;
}

/* Tells the holders of the first `ids` of these claims of each other. */
static davit_status introduce(dvt_records *answers, const dvt_claim *claims, size_t count, int ids)
{
    int64_t owner = 0;

    DVT_TRY(find_owner(&owner, claims, count));
    for (size_t to = 0; to < count; to++)
        for (size_t about = 0; about < count; about++)
            for (int k = 0; k < ids && about != to; k++)
                DVT_RECORDS_ADD(answers, dvt_share, claims[to].rank, claims->id + k,
                                claims[about].rank, owner);
    return answers->status;
}

/* Takes `ids` off the front of each claim, and moves those that are left to the end. Gives how many
 * are used up. */
static size_t use_up(dvt_claim *claims, size_t count, int ids)
{
    size_t used = count;

    for (size_t k = count; k-- > 0;) {
        const dvt_claim claim = claims[k];
        if (claim.count > ids)
            claims[--used] =
                (dvt_claim){claim.rank, claim.id + ids, claim.count - ids, claim.owned};
    }
    return used;
}

/* Sweeps through the ids, in stretches over which the holders stay the same. */
static davit_status answer(dvt_records *answers, dvt_records *heard)
{
    DVT_TRY(dvt_records_sort(heard, offsetof(dvt_claim, id)));

    dvt_claim *claims = heard->at;
    for (size_t first = 0; first < heard->count;) {
        const int64_t id = claims[first].id;
        int ids = claims[first].count;
        size_t end = first;

        for (; end < heard->count && claims[end].id == id; end++)
            ids = claims[end].count < ids ? claims[end].count : ids;
        if (end < heard->count && claims[end].id <= id + (ids - 1))
            ids = (int)(claims[end].id - id);
        DVT_TRY(introduce(answers, claims + first, end - first, ids));
        first += use_up(claims + first, end - first, ids);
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
    return dvt_records_post(shares, comm, answered, &answers);
}
