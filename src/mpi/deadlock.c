/* The search for ranks that wait for each other, or for one that has ended.
 *
 * A wait that has lasted long asks each rank that it needs, again and again, whether that has sent
 * or begun the thing in question. Ranks answer only in long waits of their own. One that has not,
 * and cannot until one of its own waits ends, answers with that wait's label.
 *
 *   Invariant: a wait holds its own label, or that of a wait which must end before it can.
 *
 * A wait takes over a label of higher priority, so the highest in a cycle goes round it. A wait
 * that gets its own label back must end before itself. That holds however late an answer is, so
 * time decides when ranks ask and never what they find. A label from outside may hide a cycle, so
 * each wait renews its own, above all that it has seen, whenever its age has doubled.
 *
 * An agreement needs all ranks, but asks only its neighbours in a binary tree. Those that have
 * begun it too pass the question on, and the best answer back. A receive from any rank asks one
 * rank after another, and is lost if each has ended or holds its label.
 *
 * The rank that finds a deadlock revokes the communicator. The notice spreads through the tree, and
 * to the ranks that were involved. */
#include "mpi/detector.h"
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In seconds: the age at which a wait joins in, the time between its questions, and how long a
 * notice is given to arrive before its effects do. */
static const double QUIET = 0.2;
static const double PERIOD = 0.05;
static const double HEAD_START = 1;

enum { MOST_QUESTIONS = 8 }; /* that pile up at a rank that is busy */

typedef enum probe_kind { QUESTION, ANSWER, NOTICE, BARRIER } probe_kind;
typedef enum subject { MESSAGE, ANY_MESSAGE, LINK, AGREEMENT } subject;
typedef enum finding { CLEAR, BLOCKED, ENDED, REVOKED } finding;

/* An answer repeats its question. */
typedef struct probe {
    probe_kind kind;
    subject subject;
    int tag;
    uint64_t number;
    int asker;
    uint64_t serial; /* of the wait that asks */
    finding finding;
    dvt_obstacle obstacle;
    char text[DVT_VERDICT_BYTES]; /* what that wait is in, or a verdict */
} probe;

typedef struct dvt_outgoing {
    struct dvt_outgoing *next;
    MPI_Request request;
    probe probe;
} dvt_outgoing;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_detector *detectors;
static dvt_detector *revoked_detectors; /* closed, but MPI may write to them until it has ended */
static dvt_label latest; /* this process, its last serial, and the highest priority */

/* Sending. */

/* The memory is not Davit's, which may have been finalized. */
static void post(dvt_detector *detector, int rank, const probe *sent)
{
    dvt_outgoing *out = malloc(sizeof *out);

    if (!out) {
        MPI_Send(sent, sizeof *sent, MPI_BYTE, rank, DVT_TAG_SEARCH, detector->mpi);
        return;
    }
    *out = (dvt_outgoing){detector->outgoing, MPI_REQUEST_NULL, *sent};
    detector->outgoing = out;
    detector->notices += sent->kind == NOTICE;
    (sent->kind == NOTICE ? MPI_Issend : MPI_Isend)(&out->probe, sizeof *sent, MPI_BYTE, rank,
                                                    DVT_TAG_SEARCH, detector->mpi, &out->request);
}

static void reap(dvt_detector *detector)
{
    for (dvt_outgoing **place = &detector->outgoing; *place;) {
        dvt_outgoing *out = *place;
        int done = 1;

        MPI_Test(&out->request, &done, MPI_STATUS_IGNORE);
        if (done) {
            detector->notices -= out->probe.kind == NOTICE;
            *place = out->next;
            free(out);
        } else {
            place = &out->next;
        }
    }
}

static void ask(dvt_detector *detector, int rank, const probe *question)
{
    dvt_peer *peer = &detector->peers[rank];

    if (peer->questions == MOST_QUESTIONS || detector->closing)
        return;
    peer->questions++;
    peer->involved = true;
    detector->questions++;
    post(detector, rank, question);
}

/* The parent or a child, or -1. */
static int tree_neighbour(const dvt_detector *detector, int which)
{
    const int64_t rank =
        which == 0 ? (detector->rank + 1) / 2 - 1 : 2 * (int64_t)detector->rank + which;

    return rank < detector->size ? (int)rank : -1;
}

static void ask_tree(dvt_detector *detector, const probe *question, int except)
{
    const double now = dvt_seconds();

    for (int k = 0; k < DVT_TREE_NEIGHBOURS; k++) {
        const int rank = tree_neighbour(detector, k);

        if (rank >= 0 && rank != except && now - detector->relayed[k] > PERIOD / 2) {
            detector->relayed[k] = now;
            ask(detector, rank, question);
        }
    }
}

/* Revoking. */

static void revoke_detector(dvt_detector *detector, const char *verdict, int informed)
{
    probe notice = {.kind = NOTICE};

    if (detector->revoked)
        return;
    snprintf(detector->verdict, sizeof detector->verdict, "%s", verdict);
    memcpy(notice.text, detector->verdict, sizeof notice.text);
    detector->revoked = true;
    for (int k = 0; k < DVT_TREE_NEIGHBOURS; k++)
        if (tree_neighbour(detector, k) >= 0)
            detector->peers[tree_neighbour(detector, k)].involved = true;
    for (int rank = 0; rank < detector->size && !detector->closing; rank++)
        if (detector->peers[rank].involved && rank != detector->rank && rank != informed)
            post(detector, rank, &notice);
}

/* A cycle may run through other communicators. */
static void revoke_dependants(const dvt_waiter *waiter, const char *verdict)
{
    for (dvt_detector *detector = detectors; detector && waiter->serial; detector = detector->next)
        if (detector->holds_up == waiter->serial)
            revoke_detector(detector, verdict, -1);
}

__attribute__((format(printf, 3, 4))) static void
condemn(dvt_detector *detector, const dvt_waiter *waiter, const char *format, ...)
{
    char verdict[DVT_VERDICT_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(verdict, sizeof verdict, format, arguments);
    va_end(arguments);
    revoke_detector(detector, verdict, -1);
    if (waiter)
        revoke_dependants(waiter, verdict);
}

bool dvt_comm_is_revoked(const dvt_comm *comm)
{
    return comm->detector && comm->detector->revoked;
}

davit_status dvt_comm_check(const dvt_comm *comm)
{
    if (dvt_comm_is_revoked(comm))
        return davit__fail(DAVIT_ERROR_STATE, "the communicator can only be destroyed, because %s",
                           comm->detector->verdict);
    return DAVIT_SUCCESS;
}

/* Labels. */

static void describe(char *text, const dvt_waiter *waiter)
{
    snprintf(text, DVT_WHAT_BYTES, "%s%s", waiter->what, waiter->queued ? " that was queued" : "");
}

static void renew(dvt_waiter *waiter)
{
    if (!waiter->serial)
        waiter->serial = ++latest.serial;
    waiter->label = (dvt_label){++latest.priority, latest.process, waiter->serial};
}

static void keep_fresh(dvt_waiter *waiter)
{
    const double now = dvt_seconds();

    if (waiter->since == 0)
        waiter->since = now;
    if (now >= waiter->renewal) {
        waiter->renewal = now + (now - waiter->since) + 4 * QUIET;
        renew(waiter);
    }
}

static bool is_own(const dvt_label *label, const dvt_waiter *waiter)
{
    return label->process == latest.process && label->serial == waiter->serial;
}

static bool outranks(const dvt_label *a, const dvt_label *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->process > b->process;
}

static void meet(dvt_waiter *waiter, dvt_detector *detector, const dvt_obstacle *obstacle)
{
    char what[DVT_WHAT_BYTES];

    describe(what, waiter);
    if (is_own(&obstacle->label, waiter))
        condemn(detector, waiter,
                "ranks wait for each other: rank %d waits in %s for rank %d, which waits in %s",
                detector->rank, what, obstacle->rank, obstacle->what);
    else if (outranks(&obstacle->label, &waiter->label) && !waiter->any.comm)
        waiter->label = obstacle->label;
}

/* Answering. */

static uint32_t count_of(const dvt_detector *detector, int way, int rank, int tag)
{
    uint32_t count = 0;

    for (int k = 0; k < DVT_TAG_CLASSES; k++)
        if (tag == MPI_ANY_TAG || tag % DVT_TAG_CLASSES == k)
            count += detector->peers[rank].messages[way][k];
    return count;
}

void dvt_count_message(const dvt_comm *comm, int way, int rank, int tag)
{
    if (comm->detector)
        comm->detector->peers[rank].messages[way][tag % DVT_TAG_CLASSES]++;
}

/* `host` is this thread's wait, or NULL if others may call while it lasts. */
static finding examine(probe *asked, dvt_detector *detector, int asker, dvt_waiter *host)
{
    const bool ended = detector->ended;
    dvt_waiter *waiter = host;

    if (detector->revoked) {
        memcpy(asked->text, detector->verdict, sizeof asked->text);
        return REVOKED;
    }
    if (asked->subject == LINK) { /* a rank that ends closes its links */
        waiter = host && detector->comm
                     ? dvt_stall_before(host, detector->comm, asker, asked->tag, asked->number)
                     : NULL;
    } else if (asked->subject == AGREEMENT && detector->agreements >= asked->number) {
        ask_tree(detector, asked, asker);
        asked->obstacle = detector->obstacle;
        return detector->obstructed && detector->obstructed <= asked->number ? BLOCKED : CLEAR;
    } else if (asked->subject != AGREEMENT &&
               count_of(detector, DVT_SEND, asker, asked->tag) != asked->number) {
        return CLEAR;
    } else if (ended) {
        return ENDED;
    }
    if (!waiter)
        return CLEAR;
    keep_fresh(waiter);
    detector->holds_up = waiter->serial;
    asked->obstacle = (dvt_obstacle){waiter->label, detector->rank, ""};
    describe(asked->obstacle.what, waiter);
    return BLOCKED;
}

/* Hearing answers. */

static void hear_of_any(const probe *answer, dvt_detector *detector, int rank, dvt_waiter *waiter)
{
    const dvt_obstacle *obstacle = &answer->obstacle;

    if (waiter->serial != answer->serial || waiter->any.comm != detector->comm ||
        waiter->any.tag != answer->tag || waiter->any.rank != rank)
        return;
    if (answer->finding == BLOCKED && !is_own(&obstacle->label, waiter)) {
        if (outranks(&obstacle->label, &waiter->label))
            renew(waiter);
        return;
    }
    if (answer->finding == BLOCKED && rank != detector->rank)
        detector->witness = *obstacle;
    waiter->asked = 0; /* so the next is asked at once */
    if (++waiter->any.rank < detector->size)
        return;
    waiter->any.rank = 0;
    if (is_own(&detector->witness.label, waiter))
        condemn(detector, waiter,
                "ranks wait for each other: rank %d waits in %s for any rank, but each has ended "
                "or waits for it, as rank %d does in %s",
                detector->rank, answer->text, detector->witness.rank, detector->witness.what);
    else
        condemn(detector, waiter, "rank %d waits in %s for any rank, but all others have ended",
                detector->rank, answer->text);
}

static void hear_of_agreement(const probe *answer, dvt_detector *detector)
{
    const dvt_label *known = &detector->obstacle.label;

    if (outranks(&answer->obstacle.label, known) ||
        (!outranks(known, &answer->obstacle.label) && answer->number < detector->obstructed)) {
        detector->obstacle = answer->obstacle;
        detector->obstructed = answer->number;
    }
}

static void hear(const probe *answer, dvt_detector *detector, int rank, dvt_waiter *own)
{
    detector->peers[rank].questions--;
    detector->questions--;
    if (answer->obstacle.label.priority > latest.priority)
        latest.priority = answer->obstacle.label.priority;
    if (answer->finding == CLEAR)
        return;
    if (answer->finding == REVOKED) {
        revoke_detector(detector, answer->text, rank);
    } else if (answer->subject == ANY_MESSAGE) {
        hear_of_any(answer, detector, rank, own);
    } else if (answer->finding == ENDED) {
        condemn(detector, NULL, "rank %d has ended, while rank %d waits for it in %s", rank,
                answer->asker, answer->text);
    } else if (answer->subject == AGREEMENT) {
        hear_of_agreement(answer, detector);
    } else {
        if (own->serial != answer->serial && answer->subject == LINK && own->alone &&
            detector->comm)
            own = dvt_stall_find(detector->comm, answer->tag);
        if (own && own->serial == answer->serial)
            meet(own, detector, &answer->obstacle);
    }
}

static void serve(dvt_detector *detector, dvt_waiter *own)
{
    for (;;) {
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Status envelope;
        probe got;
        int found = 0;

        MPI_Improbe(MPI_ANY_SOURCE, DVT_TAG_SEARCH, detector->mpi, &found, &message, &envelope);
        if (!found || MPI_Mrecv(&got, sizeof got, MPI_BYTE, &message, MPI_STATUS_IGNORE))
            break;

        const int rank = envelope.MPI_SOURCE;
        if (got.kind == BARRIER) {
            detector->heard |= UINT32_C(1) << got.number;
        } else if (got.kind == NOTICE) {
            revoke_detector(detector, got.text, rank);
        } else if (got.kind == ANSWER) {
            hear(&got, detector, rank, own);
        } else {
            detector->peers[rank].involved = true;
            got.finding = examine(&got, detector, rank, own->alone ? own : NULL);
            got.kind = ANSWER;
            post(detector, rank, &got);
        }
    }
    reap(detector);
}

/* A rank that learnt of a deadlock from its links first could not say what the cause is. So one
 * that revokes goes on only once its notices have arrived, or have had their time. */
static void serve_all(dvt_waiter *own)
{
    const double start = dvt_seconds();

    for (bool telling = true; telling;) {
        telling = false;
        for (dvt_detector *detector = detectors; detector; detector = detector->next)
            serve(detector, own);
        if (own->needy && dvt_comm_is_revoked(own->comm))
            revoke_dependants(own, own->comm->detector->verdict);
        for (dvt_detector *detector = detectors; detector; detector = detector->next)
            telling = telling || (detector->notices > 0 && !detector->told);
        telling = telling && dvt_seconds() - start < HEAD_START;
        if (telling)
            sched_yield();
    }
    for (dvt_detector *detector = detectors; detector; detector = detector->next) {
        detector->told = detector->revoked;
        if (detector->revoked && detector->comm && own->alone)
            dvt_stalls_release(detector->comm);
    }
}

bool dvt_search_is_due(dvt_waiter *waiter)
{
    const double now = dvt_seconds();

    if (waiter->since == 0)
        waiter->since = waiter->reported = now;
    return now - waiter->since >= QUIET;
}

bool dvt_search_turn(dvt_waiter *waiter)
{
    const double now = dvt_seconds();

    waiter->asking = now - waiter->asked >= PERIOD;
    if (waiter->asking) {
        waiter->asked = now;
        waiter->alone = dvt_thread_is_alone();
        if (!waiter->any.named)
            waiter->any.comm = NULL;
        waiter->any.named = false;
    }
    if (waiter->asking && waiter->alone)
        dvt_stalls_name_needs();
    pthread_mutex_lock(&lock);
    serve_all(waiter);
    pthread_mutex_unlock(&lock);
    return waiter->asking || (waiter->needy && dvt_comm_is_revoked(waiter->comm));
}

/* Asking. */

static void ask_anyone(probe *question, dvt_detector *detector, dvt_waiter *waiter)
{
    if (waiter->any.named)
        return; /* the first such need is enough */
    if (waiter->any.comm != waiter->comm || waiter->any.tag != question->tag) {
        waiter->any.comm = waiter->comm;
        waiter->any.tag = question->tag;
        waiter->any.rank = 0;
        renew(waiter);
    }
    waiter->any.named = true;
    question->number = count_of(detector, DVT_RECEIVE, waiter->any.rank, question->tag);
    ask(detector, waiter->any.rank, question);
}

static davit_status need(dvt_waiter *waiter, int rank, probe question)
{
    dvt_detector *detector = waiter->comm->detector;

    dvt_waiter_report(waiter, rank);
    if (detector && detector->revoked)
        return davit__fail(DAVIT_ERROR_MISMATCH, "%s", detector->verdict);
    if (!detector || !waiter->asking)
        return DAVIT_SUCCESS;
    pthread_mutex_lock(&lock);
    keep_fresh(waiter);
    waiter->needy = true;
    question.serial = waiter->serial;
    question.asker = detector->rank;
    describe(question.text, waiter);
    if (question.subject == AGREEMENT) {
        ask_tree(detector, &question, -1);
        if (detector->obstructed && detector->obstructed <= question.number)
            meet(waiter, detector, &detector->obstacle);
    } else if (question.subject == ANY_MESSAGE) {
        ask_anyone(&question, detector, waiter);
    } else {
        if (question.subject == MESSAGE)
            question.number = count_of(detector, DVT_RECEIVE, rank, question.tag);
        ask(detector, rank, &question);
    }
    pthread_mutex_unlock(&lock);
    return DAVIT_SUCCESS;
}

davit_status dvt_waiter_need_message(dvt_waiter *waiter, int source, int tag)
{
    return need(waiter, source,
                (probe){.subject = source == MPI_ANY_SOURCE ? ANY_MESSAGE : MESSAGE, .tag = tag});
}

davit_status dvt_waiter_need_link(dvt_waiter *waiter, int rank, int tag, uint64_t number)
{
    return need(waiter, rank, (probe){.subject = LINK, .tag = tag, .number = number});
}

davit_status dvt_waiter_need_agreement(dvt_waiter *waiter, uint64_t number)
{
    return need(waiter, MPI_ANY_SOURCE, (probe){.subject = AGREEMENT, .number = number});
}

/* The life of a detector. */

davit_status dvt_detector_open(dvt_comm *comm, davit_status status)
{
    dvt_detector *detector =
        status ? NULL
               : davit__heap_alloc(1, sizeof *detector + (size_t)comm->size * sizeof(dvt_peer));

    status = dvt_agree(comm, status || detector ? status : DAVIT_ERROR_OUT_OF_MEMORY, NULL, 0);
    if (status != DAVIT_SUCCESS || !detector) {
        davit__heap_free(detector);
        return status;
    }
    davit__heap_disown(detector);
    dvt_threads_survey();
    detector->comm = comm;
    detector->mpi = comm->mpi;
    detector->rank = comm->rank;
    detector->size = comm->size;
    pthread_mutex_lock(&lock);
    /* Ranks of different worlds may meet in one communicator. */
    if (!latest.process)
        latest.process = (uint64_t)comm->world_rank << 32 | 1U << 31 |
                         ((uint32_t)getpid() ^ (uint32_t)(uint64_t)(dvt_seconds() * 1e9));
    detector->next = detectors;
    detectors = comm->detector = detector;
    pthread_mutex_unlock(&lock);
    return DAVIT_SUCCESS;
}

/* Moves on a dissemination barrier, which a rank enters once all that it has asked or told has
 * arrived. MPI's own would be out of step after a deadlock. Says whether it is complete. */
static bool pass_barrier(dvt_detector *detector)
{
    detector->closing = true;
    if (detector->questions > 0 || detector->notices > 0)
        return false;
    while (detector->steps == 0 || detector->heard >> (detector->steps - 1) & 1) {
        const int64_t distance = INT64_C(1) << detector->steps;

        if (distance >= detector->size)
            return !detector->outgoing;
        post(detector, (int)((detector->rank + distance) % detector->size),
             &(probe){.kind = BARRIER, .number = (uint64_t)detector->steps++});
    }
    return false;
}

static void discard(dvt_detector *detector)
{
    if (detector->comm)
        detector->comm->detector = NULL;
    if (detector->revoked) {
        detector->next = revoked_detectors;
        revoked_detectors = detector;
    } else {
        free(detector);
    }
}

/* Closes one, or with NULL all. */
static void close_detectors(const dvt_detector *only)
{
    dvt_waiter waiter = {.what = "the end of a communicator"};

    for (bool open = true; open;) {
        open = false;
        pthread_mutex_lock(&lock);
        for (dvt_detector **place = &detectors; *place;) {
            dvt_detector *detector = *place;
            const bool chosen = !only || detector == only;

            if (chosen)
                serve(detector, &waiter);
            if (chosen && pass_barrier(detector)) {
                *place = detector->next;
                discard(detector);
            } else {
                open = open || chosen;
                place = &detector->next;
            }
        }
        pthread_mutex_unlock(&lock);
        if (open)
            dvt_waiter_turn(&waiter);
    }
}

void dvt_detector_close(dvt_comm *comm, bool together)
{
    if (comm->detector && together)
        close_detectors(comm->detector);
    pthread_mutex_lock(&lock);
    if (comm->detector)
        comm->detector->comm = NULL;
    comm->detector = NULL;
    pthread_mutex_unlock(&lock);
}

void dvt_detectors_close(void)
{
    close_detectors(NULL);
}
