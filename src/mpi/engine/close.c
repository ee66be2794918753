/* Closing. An end need not wait for the others to close: its communicator keeps the engine until
 * they have, so ranks may destroy their plans in any order. */
#include "mpi/engine/link.h"

/* The peer may move to the new channel once it has read this end's CONFIRM, so the flag is raised
 * only when it is known which one that is. */
static davit_status close_link(dvt_engine *engine, dvt_link *link)
{
    bool arrived = false;

    DVT_TRY(dvt_link_poll(&arrived, engine, link));
    if (link->confirming && link->said.flags & DVT_CONFIRM) {
        if (!arrived)
            return DAVIT_SUCCESS;
        dvt_link_settle(engine, link);
    }
    dvt_channel_disconnect(link->channel);
    dvt_channel_disconnect(link->draft);
    dvt_flag_set(link->channel->out->flag, DVT_FLAG_CLOSED + link->chunks_sent);
    link->closed = true;
    return DAVIT_SUCCESS;
}

/* Says whether neither the peer nor MPI needs this end any more. */
static davit_status wind_down(bool *ended, dvt_engine *engine, dvt_link *link)
{
    bool busy = true;
    bool sent = false;
    bool received = false;

    if (!link->closed)
        DVT_TRY(close_link(engine, link));
    DVT_TRY(dvt_channel_progress(&busy, link->channel));
    DVT_TRY(dvt_chunks_reap(&sent, link));

    const uint64_t flag = dvt_flag_get(link->channel->in->flag);
    if (link->closed && flag >= DVT_FLAG_CLOSED)
        DVT_TRY(dvt_chunks_drop(&received, engine, link, flag - DVT_FLAG_CLOSED));
    *ended = !busy && sent && received;
    return DAVIT_SUCCESS;
}

/* Gives a rank that it still waits for, or MPI_PROC_NULL. Callers hold the closing lock. */
static int wind_all_down(dvt_engine *engine)
{
    int awaited = MPI_PROC_NULL;

    EACH_LINK (link, engine) {
        /* What MPI has failed on may still be written to, so it is never reused. */
        if (!link->ended && wind_down(&link->ended, engine, link) != DAVIT_SUCCESS) {
            link->channel = link->draft = link->retired = NULL;
            link->ended = true;
        }
        if (!link->ended)
            awaited = link->rank;
    }
    return awaited;
}

void dvt_engine_close(dvt_engine *engine)
{
    dvt_engines *engines = dvt_engines_of(engine->comm);
    dvt_engine **place = &engines->open;

    if (engine->closing)
        return;
    davit__quiet_begin();
    dvt_engine_drain(engine);
    dvt_engine_release_arrays(engine);
    if (engine->started)
        dvt_engine_collect(engine, NULL);
    pthread_mutex_lock(&engines->closing_lock);
    dvt_engines_lock(engines);
    while (*place != engine)
        place = &(*place)->next;
    *place = engine->next;
    pthread_mutex_unlock(&engines->lock);
    engine->closing = true;
    engine->next = engines->closing;
    engines->closing = engine;
    wind_all_down(engine);
    pthread_mutex_unlock(&engines->closing_lock);
    davit__quiet_end();
}

/* Frees all but the links. */
static void strip(dvt_engine *engine)
{
    davit__unwatch(engine);
    for (int k = 0; k < DVT_SCHEDULES; k++)
        dvt_schedule_destroy(engine->schedules[k], NULL);
    dvt_schedule_destroy(engine->fresh, NULL);
    dvt_steps_disown(engine);
    davit__buffer_free(engine->tally, NULL);
    davit__buffer_free(engine->fault, NULL);
    davit__heap_free(engine->spans);
    davit__heap_free((void *)engine->holds);
    davit__heap_free(engine->key);
}

static int advance_locked(dvt_engines *engines)
{
    int awaited = MPI_PROC_NULL;

    davit__quiet_begin();
    for (dvt_engine **place = &engines->closing; *place;) {
        dvt_engine *engine = *place;
        const int rank = wind_all_down(engine);

        if (rank != MPI_PROC_NULL)
            awaited = rank;
        if (engine->destroyed && rank == MPI_PROC_NULL) {
            *place = engine->next;
            dvt_engine_free(engine);
        } else {
            place = &engine->next;
        }
    }
    davit__quiet_end();
    return awaited;
}

void dvt_engines_advance(const dvt_comm *comm)
{
    dvt_engines *engines = dvt_engines_of(comm);

    if (engines && pthread_mutex_trylock(&engines->closing_lock) == 0) {
        advance_locked(engines);
        pthread_mutex_unlock(&engines->closing_lock);
    }
}

static bool has_destroyed(const dvt_engines *engines)
{
    const dvt_engine *engine = engines->closing;

    while (engine && !engine->destroyed)
        engine = engine->next;
    return engine != NULL;
}

/* Gives the neighbours a moment to close too, so that the buffers are free for the caller's next
 * allocation. After one such wait in vain, there is none until all that is left has ended. */
static void retire(dvt_engine *engine)
{
    static const double seconds = 1;
    dvt_engines *engines = dvt_engines_of(engine->comm);
    dvt_waiter waiter = {.comm = engine->comm, .what = "the end of a plan"};
    const double start = dvt_seconds();

    pthread_mutex_lock(&engines->closing_lock);
    engines->overdue = engines->overdue && has_destroyed(engines);
    davit__quiet_begin();
    while (wind_all_down(engine) != MPI_PROC_NULL && !engines->overdue) {
        pthread_mutex_unlock(&engines->closing_lock);
        dvt_waiter_turn(&waiter);
        pthread_mutex_lock(&engines->closing_lock);
        engines->overdue = engines->overdue || dvt_seconds() - start > seconds;
    }
    davit__quiet_end();
    engine->destroyed = true;
    advance_locked(engines);
    pthread_mutex_unlock(&engines->closing_lock);
}

davit_status dvt_engine_destroy(dvt_engine *engine)
{
    if (!engine)
        return DAVIT_SUCCESS;

    davit_status status = dvt_engine_drain(engine);

    if (!dvt_mpi_running())
        status = davit__fail(DAVIT_ERROR_MPI, "a plan must be destroyed before MPI_Finalize");
    if (status == DAVIT_SUCCESS && engine->head == engine)
        status = dvt_fault_ask(engine);
    dvt_engine_close(engine);
    strip(engine);
    retire(engine);
    return status;
}

/* The communicator's attachment. */

static void leave(void *state)
{
    dvt_engines *engines = state;

    while (engines->open)
        dvt_engine_close(engines->open);
    dvt_progress_stop(engines);
}

static int linger(void *state)
{
    dvt_engines *engines = state;

    pthread_mutex_lock(&engines->closing_lock);
    const int awaited = advance_locked(engines);
    pthread_mutex_unlock(&engines->closing_lock);
    return awaited;
}

static davit_status release(void *state, bool together)
{
    dvt_engines *engines = state;

    (void)together;
    advance_locked(engines);
    pthread_cond_destroy(&engines->needed);
    pthread_mutex_destroy(&engines->lock);
    pthread_mutex_destroy(&engines->closing_lock);
    davit__heap_free(engines);
    return DAVIT_SUCCESS;
}

davit_status dvt_engines_open(dvt_comm *comm)
{
    dvt_engines *engines = davit__heap_alloc(1, sizeof *engines);

    if (!engines)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    pthread_mutex_init(&engines->lock, NULL);
    pthread_mutex_init(&engines->closing_lock, NULL);
    pthread_cond_init(&engines->needed, NULL);
    comm->attached[DVT_ATTACH_ENGINES] = (dvt_attachment){engines, release, leave, linger};
    return DAVIT_SUCCESS;
}
