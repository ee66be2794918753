/* Coming to one verdict on every rank; agree.h has the scheme. */
#include "mpi/detector.h"
#include "mpi/plan/collective/combine.h"
#include "mpi/transport/node.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { CAUSE_BYTES = 512, POSTS_A_PROGRESS = 4 };

/* The first two ranks that were found to differ. The first's call is the agreement's. */
typedef struct dispute {
    int term; /* or -1 for the call */
    int ranks[2];
    int64_t values[2];
    char call[DVT_CALL_BYTES];
} dispute;

/* Merging. */

static bool is_same_call(const dvt_agreement *a, const dvt_agreement *b)
{
    return memcmp(a->call, b->call, sizeof a->call) == 0 && a->names == b->names &&
           a->term_count == b->term_count;
}

static bool find_dispute(dvt_agreement *first, const dvt_agreement *next)
{
    int term = is_same_call(first, next) ? 0 : -1;

    while (term >= 0 && term < first->term_count && first->words[term] == next->words[term])
        term++;
    if (term == first->term_count)
        return false;

    dispute found = {.term = term, .ranks = {first->rank, next->rank}};
    if (term >= 0) {
        found.values[0] = first->words[term];
        found.values[1] = next->words[term];
    }
    memcpy(found.call, next->call, sizeof found.call);
    memcpy(first->words, &found, sizeof found);
    first->disputed = true;
    return true;
}

/* Adds the agreement of the ranks that come next. */
static void merge(dvt_agreement *first, dvt_agreement *next)
{
    const uint8_t flags = first->flags | next->flags;

    if (!first->status && (next->status || (next->disputed && !first->disputed)))
        *first = *next;
    first->flags = flags;
    if (first->status || first->disputed || find_dispute(first, next))
        return;
    first->balance += next->balance;
    if (next->largest > first->largest)
        first->largest = next->largest;
    if (next->bytes > 0 && first->type != DAVIT_TYPE_OPAQUE) {
        dvt_combine_bytes(dvt_agreement_data(first), dvt_agreement_data(next), next->bytes,
                          first->type, first->op);
    } else if (next->bytes > 0) { /* the terms agree, so all that the ranks send fits */
        memcpy(dvt_agreement_data(first) + first->bytes, dvt_agreement_data(next), next->bytes);
        first->bytes += next->bytes;
    }
}

static void merge_gathered(dvt_agreeing *agreeing, const dvt_comm *comm)
{
    for (int rank = 1; rank < comm->size; rank++)
        merge(agreeing->all, &agreeing->all[rank]);
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
static void merge_for_mpi(void *first, void *next, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int k = 0; k < *count; k++) {
        dvt_agreement merged = ((dvt_agreement *)first)[k];

        merge(&merged, (dvt_agreement *)next + k);
        ((dvt_agreement *)next)[k] = merged;
    }
}

static MPI_Datatype mpi_type;
static MPI_Op mpi_op;
static bool has_mpi_objects;

static void make_mpi_objects(void)
{
    has_mpi_objects =
        !MPI_Type_contiguous(sizeof(dvt_agreement) / sizeof(int64_t), MPI_INT64_T, &mpi_type) &&
        !MPI_Type_commit(&mpi_type) && !MPI_Op_create(merge_for_mpi, false, &mpi_op) &&
        !dvt_hook_mpi_finalize();
}

void dvt_agreements_end(void)
{
    if (has_mpi_objects) {
        MPI_Type_free(&mpi_type);
        MPI_Op_free(&mpi_op);
    }
    has_mpi_objects = false;
}

/* A blocking collective of MPI's could not be left if a rank never came. Among a few ranks, a
 * gather takes one step where a non-blocking reduction takes up to six. */
static int start_collective(dvt_agreeing *agreeing, const dvt_comm *comm)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (dvt_agrees_in_rank_order(comm))
        return MPI_Iallgather(&agreeing->own, sizeof agreeing->own, MPI_BYTE, agreeing->all,
                              sizeof agreeing->own, MPI_BYTE, comm->mpi, &agreeing->request);
    pthread_once(&once, make_mpi_objects);
    return has_mpi_objects ? MPI_Iallreduce(&agreeing->own, agreeing->all, 1, mpi_type, mpi_op,
                                            comm->mpi, &agreeing->request)
                           : MPI_ERR_NO_MEM;
}

static void begin(dvt_agreeing *agreeing, const dvt_agreement *own, davit_status status,
                  const dvt_comm *comm)
{
    agreeing->own = *own;
    agreeing->own.rank = comm->rank;
    agreeing->own.status = (int32_t)status;
    if (status != DAVIT_SUCCESS)
        snprintf((char *)agreeing->own.words, sizeof own->words, "%s", davit__cause());
    agreeing->number = comm->detector ? ++comm->detector->agreements : 0;
    agreeing->request = MPI_REQUEST_NULL;
    agreeing->code = MPI_SUCCESS;
}

static void start(dvt_agreeing *agreeing, const dvt_comm *comm)
{
    if (comm->size == 1)
        *agreeing->all = agreeing->own;
    else
        agreeing->code = start_collective(agreeing, comm);
}

static bool has_boards(const dvt_comm *comm)
{
    return comm->detector && comm->size > 1 && dvt_agrees_in_rank_order(comm) &&
           dvt_node_board_of(comm, comm->rank);
}

void dvt_agreeing_start(dvt_agreeing *agreeing, const dvt_agreement *own, davit_status status,
                        const dvt_comm *comm)
{
    begin(agreeing, own, status, comm);
    if (has_boards(comm))
        dvt_node_board_of(comm, comm->rank)->by_mpi = agreeing->number;
    start(agreeing, comm);
}

bool dvt_agreeing_test(dvt_agreeing *agreeing, const dvt_comm *comm)
{
    int done = 0;

    if (agreeing->request == MPI_REQUEST_NULL || agreeing->code != MPI_SUCCESS)
        return true;
    agreeing->code = MPI_Test(&agreeing->request, &done, MPI_STATUS_IGNORE);
    if (agreeing->code != MPI_SUCCESS)
        return true;
    if (done && dvt_agrees_in_rank_order(comm))
        merge_gathered(agreeing, comm);
    return done;
}

/* The verdict. */

static void spell(char text[DVT_CALL_BYTES], const dvt_wording *wording, int term, int64_t value)
{
    const char *name = wording->spell ? wording->spell(term, value) : NULL;

    if (name)
        snprintf(text, DVT_CALL_BYTES, "%s", name);
    else
        snprintf(text, DVT_CALL_BYTES, "%" PRId64, value);
}

static davit_status explain(const dvt_agreement *all, const dvt_agreement *own,
                            const dvt_wording *wording)
{
    char texts[2][DVT_CALL_BYTES];
    dispute found;

    memcpy(&found, all->words, sizeof found);
    if (found.term >= 0 && !is_same_call(all, own)) { /* only other ranks know that term */
        found = (dispute){.term = -1, .ranks = {all->rank, own->rank}};
        memcpy(found.call, own->call, sizeof found.call);
    }
    if (found.term < 0)
        return davit__fail(
            DAVIT_ERROR_MISMATCH,
            "the ranks disagree about the call: rank %d is in %s, and rank %d in %s%s",
            found.ranks[0], all->call, found.ranks[1], found.call,
            strcmp(all->call, found.call) == 0 ? " of another kind" : "");
    spell(texts[0], wording, found.term, found.values[0]);
    spell(texts[1], wording, found.term, found.values[1]);
    return davit__fail(
        DAVIT_ERROR_MISMATCH, "the ranks disagree about %s: rank %d has %s, and rank %d has %s",
        wording->terms[found.term].name, found.ranks[0], texts[0], found.ranks[1], texts[1]);
}

davit_status dvt_agreeing_verdict(const dvt_agreeing *agreeing, const dvt_comm *comm,
                                  const dvt_wording *wording)
{
    const dvt_agreement *failed = agreeing->own.status ? &agreeing->own : agreeing->all;

    if (agreeing->code != MPI_SUCCESS)
        return dvt_mpi_status(agreeing->code, "a collective call of MPI");
    if (agreeing->request != MPI_REQUEST_NULL)
        return davit__fail(DAVIT_ERROR_MISMATCH, "%s", comm->detector->verdict);
    if (failed->status)
        return davit__fail((davit_status)failed->status, "on rank %" PRId32 ": %s", failed->rank,
                           (const char *)failed->words);
    return failed->disputed ? explain(failed, &agreeing->own, wording) : DAVIT_SUCCESS;
}

/* Blocking. */

/* All ranks are in a blocking call, so there can be a second step for the whole cause. */
static davit_status share_failure(const dvt_agreeing *agreeing, const dvt_comm *comm)
{
    const dvt_agreement *failed = agreeing->own.status ? &agreeing->own : agreeing->all;
    char cause[CAUSE_BYTES] = "";

    snprintf(cause, sizeof cause, "%s", davit__cause());
    DVT_TRY(DVT_MPI(MPI_Bcast, cause, sizeof cause, MPI_BYTE, agreeing->all->rank, comm->mpi));
    return davit__fail((davit_status)failed->status, "on rank %" PRId32 ": %s", failed->rank,
                       agreeing->own.status ? davit__cause() : cause);
}

/* A cache line that stays as it is need not cross between cores, and a solver repeats its calls. */
static void post(dvt_node_slot *slot, dvt_agreeing *agreeing)
{
    if (memcmp(slot->head, &agreeing->own, sizeof slot->head) != 0)
        memcpy(slot->head, &agreeing->own, sizeof slot->head);

    const char *data = dvt_agreement_data(&agreeing->own);
    const size_t near = 64 - sizeof slot->number;

    if (memcmp(slot->data + near, data + near, sizeof slot->data - near) != 0)
        memcpy(slot->data + near, data + near, sizeof slot->data - near);
    memcpy(slot->data, data, near);
    atomic_store_explicit(&slot->number, agreeing->number, memory_order_release);
}

static void read_posted(dvt_agreement *agreement, const dvt_node_slot *slot)
{
    memcpy(agreement, slot->head, sizeof slot->head);
    memcpy(dvt_agreement_data(agreement), slot->data, sizeof slot->data);
}

/* Each rank posts its agreement on its board, and reads the others'. The slots take turns: to have
 * read everyone's shows that all are done with the one before.
 *
 * Any number of non-blocking agreements may be under way, so those go through MPI. Every rank that
 * looks for one on a board learns of that, and follows. `*met` is then false. */
static davit_status meet_on_node(bool *met, dvt_agreeing *agreeing, dvt_waiter *waiter)
{
    const dvt_comm *comm = waiter->comm;
    const uint64_t number = agreeing->number;
    const int slot = comm->detector->slot;

    post(&dvt_node_board_of(comm, comm->rank)->slots[slot], agreeing);
    if (number % POSTS_A_PROGRESS == 0) /* also on the rank that comes last, and never waits */
        dvt_mpi_progress(comm);
    for (int rank = 0; rank < comm->size;) {
        const dvt_node_board *board = dvt_node_board_of(comm, rank);
        const bool passed = board->by_mpi >= number; /* first, since it may be for a later one */

        if (board->slots[slot].number == number)
            rank++;
        else if (passed)
            return DAVIT_SUCCESS;
        else if (dvt_waiter_turn(waiter))
            DVT_TRY(dvt_waiter_need_agreement(waiter, number));
    }
    for (int rank = 0; rank < comm->size; rank++)
        read_posted(&agreeing->all[rank], &dvt_node_board_of(comm, rank)->slots[slot]);
    merge_gathered(agreeing, comm);
    comm->detector->slot = !slot;
    *met = true;
    return DAVIT_SUCCESS;
}

static davit_status meet(dvt_agreeing *agreeing, dvt_waiter *waiter)
{
    const dvt_comm *comm = waiter->comm;
    bool met = false;

    if (has_boards(comm))
        DVT_TRY(meet_on_node(&met, agreeing, waiter));
    if (!met)
        start(agreeing, comm);
    while (!dvt_agreeing_test(agreeing, comm))
        if (dvt_waiter_turn(waiter))
            DVT_TRY(dvt_waiter_need_agreement(waiter, agreeing->number));
    return DAVIT_SUCCESS;
}

davit_status dvt_agreement_reach(dvt_agreement *agreement, davit_status status,
                                 const dvt_comm *comm, const char *what, const dvt_wording *wording)
{
    dvt_agreeing borrowed;
    dvt_agreeing *agreeing = comm->detector ? &comm->detector->agreeing : &borrowed;

    DVT_TRY(dvt_comm_check(comm));
    begin(agreeing, agreement, status, comm);
    DVT_TRY(meet(agreeing, &(dvt_waiter){.comm = comm, .what = what}));
    if (agreeing->code == MPI_SUCCESS) {
        *agreement = *agreeing->all;
        if (agreement->flags & DVT_NONBLOCKING)
            dvt_reduction_pass(comm);
        else if (agreement->status)
            return share_failure(agreeing, comm);
    }
    return dvt_agreeing_verdict(agreeing, comm, wording);
}

davit_status dvt_agree_in(const dvt_comm *comm, const char *call, davit_status status,
                          const dvt_term *terms, int count)
{
    dvt_agreement agreement = {.term_count = (uint8_t)count};

    snprintf(agreement.call, sizeof agreement.call, "%s", call);
    for (int k = 0; k < count; k++) {
        agreement.words[k] = terms[k].value;
        for (const char *c = terms[k].name; *c; c++)
            agreement.names = (uint16_t)(agreement.names * 31 + (unsigned char)*c);
    }
    return dvt_agreement_reach(&agreement, status, comm, call, &(dvt_wording){terms, NULL});
}

davit_status dvt_agree(const dvt_comm *comm, davit_status status, const dvt_term *terms, int count)
{
    return dvt_agree_in(comm, comm->detector ? "the making of a plan" : "a collective call", status,
                        terms, count);
}

davit_status dvt_agree_on_least(const dvt_comm *comm, int64_t *values, int count)
{
    dvt_agreement agreement = {.call = "a search for the least",
                               .term_count = 1,
                               .bytes = (uint8_t)((size_t)count * sizeof *values),
                               .type = DAVIT_TYPE_INT64,
                               .op = DAVIT_OP_MIN,
                               .words = {count}};
    const dvt_term term = {"the count", count};

    memcpy(dvt_agreement_data(&agreement), values, agreement.bytes);
    DVT_TRY(dvt_agreement_reach(&agreement, DAVIT_SUCCESS, comm, "a collective call",
                                &(dvt_wording){&term, NULL}));
    memcpy(values, dvt_agreement_data(&agreement), agreement.bytes);
    return DAVIT_SUCCESS;
}
