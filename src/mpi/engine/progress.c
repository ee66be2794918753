/* The progress thread of a queued communicator. It drives the channels that a stream waits for, and
 * reports long waits. It calls nothing of the vendor's, which could wait for that very stream. */
#include "mpi/engine/link.h"
#include <sched.h>
#include <string.h>
#include <time.h>

/* Waking takes longer than a solver's step, so the thread stays for these turns with nothing to do.
 * Where it only reports, it looks in at intervals. */
enum { IDLE_TURNS = 20000, TURNS_A_YIELD = 64, REPORT_NANOSECONDS = 100000000 };

typedef enum need { NEED_NOTHING, NEED_A_LOOK, NEED_DRIVING } need;

/* Lets this rank's stream and the peer's go on, both with an error. */
static void cut(dvt_channel *channel)
{
    if (channel->transport->driver != DVT_DRIVER_THREAD)
        return;
    dvt_flag_set(channel->out->flag, DVT_FLAG_CLOSED);
    dvt_flag_set(channel->in->flag, DVT_FLAG_CLOSED);
}

/* A header may have come without all of its data, or yet come through a receive that is posted. So
 * the next wait fails, whatever the kernels find. */
static void abandon(dvt_engine *engine, dvt_channel *channel, davit_status status)
{
    for (int k = 0; k < 2; k++)
        if (channel->in[k].header->number > dvt_flag_get(channel->in->flag))
            channel->in[k].header->number = 0;
    dvt_engine_break(engine->head, status);
    dvt_flag_set(&engine->head->fault->raised, 1);
    cut(channel);
}

static void drive(dvt_engine *engine, dvt_channel *channel)
{
    bool busy = false;

    /* The ranks of a spoilt chain may wait on different engines of it. */
    if (dvt_engine_is_spoilt(engine))
        cut(channel);

    const davit_status status = dvt_engine_break(engine, dvt_channel_progress(&busy, channel));
    if (status != DAVIT_SUCCESS && channel->transport->driver == DVT_DRIVER_THREAD)
        abandon(engine, channel, status);
}

/* A queued exchange sends one message, so the next number is known unless the last was a later
 * round of a binding. */
static void promise(dvt_channel *channel, uint64_t awaited)
{
    const uint64_t raised = dvt_flag_get(channel->out->flag);

    if (raised > 0 && raised < awaited && (awaited - raised) % DVT_ROUNDS == 0)
        channel->promised = raised + DVT_ROUNDS;
}

/* A stream drives it, but only a host can learn that its peer has closed. */
static bool is_watched(const dvt_engine *engine, const dvt_channel *channel)
{
    return channel->transport->carry && engine->comm->threaded;
}

static void report(dvt_engine *engine, uint64_t number)
{
    if (engine->waited_for != number)
        engine->waiter = (dvt_waiter){.comm = engine->comm, .what = engine->what, .queued = true};
    engine->waited_for = number;
    if (number == 0 || !dvt_waiter_is_due(&engine->waiter))
        return;
    EACH_LINK (link, engine) {
        if (dvt_flag_get(link->channel->in->flag) < number)
            dvt_waiter_report(&engine->waiter, link->rank);
    }
}

static need serve(dvt_engine *engine)
{
    const uint64_t awaited = engine->awaited;
    uint64_t unanswered = 0;
    need needed = NEED_NOTHING;
    bool watched = false;

    if (awaited == 0)
        return NEED_NOTHING;
    EACH_LINK (link, engine) {
        dvt_channel *channel = link->channel;
        const bool driven = channel->transport->driver == DVT_DRIVER_THREAD;

        if (is_watched(engine, channel)) {
            drive(engine, channel);
            watched = true;
            continue;
        }
        if (driven && dvt_flag_get(channel->in->flag) < awaited) {
            promise(channel, awaited);
            drive(engine, channel);
        }

        const uint64_t sent = dvt_flag_get(channel->out->flag);
        const uint64_t arrived = dvt_flag_get(channel->in->flag);
        if (arrived < sent)
            unanswered = sent;
        if (arrived < awaited && needed != NEED_DRIVING)
            needed = driven ? NEED_DRIVING : NEED_A_LOOK;
    }
    report(engine, unanswered);
    if (watched && needed != NEED_DRIVING)
        return NEED_A_LOOK;
    return needed == NEED_A_LOOK && !davit__setting(DVT_SETTING_WAIT_REPORT) ? NEED_NOTHING
                                                                             : needed;
}

static need serve_all(const dvt_engines *engines)
{
    need most = NEED_NOTHING;

    for (dvt_engine *engine = engines->open; engine; engine = engine->next) {
        const need needed = serve(engine);
        most = needed > most ? needed : most;
    }
    return most;
}

/* A caller sets `awaited` and then reads `sleeping`, so either it signals or this sees its work. */
static void doze(dvt_engines *engines)
{
    struct timespec until;

    engines->sleeping = true;
    const need needed = serve_all(engines);
    if (needed == NEED_NOTHING) {
        pthread_cond_wait(&engines->needed, &engines->lock);
    } else if (needed == NEED_A_LOOK) {
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + REPORT_NANOSECONDS) / 1000000000;
        until.tv_nsec = (until.tv_nsec + REPORT_NANOSECONDS) % 1000000000;
        engines->napping = true;
        pthread_cond_timedwait(&engines->needed, &engines->lock, &until);
        engines->napping = false;
    }
    engines->sleeping = false;
}

static void *run(void *argument)
{
    dvt_engines *engines = argument;

    pthread_mutex_lock(&engines->lock);
    for (unsigned idle = 0, turn = 0; !engines->stopping;) {
        idle = serve_all(engines) == NEED_DRIVING ? 0 : idle + (idle < IDLE_TURNS);
        if (idle == IDLE_TURNS) {
            doze(engines);
            continue;
        }
        if (++turn % TURNS_A_YIELD != 0 && engines->wanted == 0)
            continue;
        pthread_mutex_unlock(&engines->lock);
        do
            sched_yield();
        while (engines->wanted > 0);
        pthread_mutex_lock(&engines->lock);
    }
    pthread_mutex_unlock(&engines->lock);
    return NULL;
}

void dvt_engines_lock(dvt_engines *engines)
{
    engines->wanted++;
    pthread_mutex_lock(&engines->lock);
    engines->wanted--;
}

static need need_of(const dvt_engine *engine)
{
    need needed = davit__setting(DVT_SETTING_WAIT_REPORT) ? NEED_A_LOOK : NEED_NOTHING;

    EACH_LINK (link, engine) {
        if (link->channel->transport->driver == DVT_DRIVER_THREAD)
            return NEED_DRIVING;
        if (is_watched(engine, link->channel))
            needed = NEED_A_LOOK;
    }
    return needed;
}

davit_status dvt_progress_serve(dvt_engine *engine)
{
    dvt_engines *engines = dvt_engines_of(engine->comm);
    int error = 0;

    engine->awaited = engine->number;
    if ((engines->running && !engines->sleeping) ||
        need_of(engine) <= (engines->napping ? NEED_A_LOOK : NEED_NOTHING))
        return DAVIT_SUCCESS;
    dvt_engines_lock(engines);
    if (!engines->running)
        error = pthread_create(&engines->thread, NULL, run, engines);
    if (!engines->running && error == 0)
        pthread_setname_np(engines->thread, DVT_THREAD_NAME);
    engines->running = error == 0;
    pthread_cond_signal(&engines->needed);
    pthread_mutex_unlock(&engines->lock);
    return error == 0 ? DAVIT_SUCCESS
                      : davit__fail(DAVIT_ERROR_SYSTEM, "the progress thread does not start: %s",
                                    strerror(error));
}

void dvt_progress_withdraw(dvt_engine *engine)
{
    dvt_engines *engines = dvt_engines_of(engine->comm);

    if (!engine->awaited)
        return;
    dvt_engines_lock(engines);
    engine->awaited = 0;
    pthread_mutex_unlock(&engines->lock);
}

void dvt_progress_stop(dvt_engines *engines)
{
    if (!engines->running)
        return;
    dvt_engines_lock(engines);
    engines->stopping = true;
    pthread_cond_signal(&engines->needed);
    pthread_mutex_unlock(&engines->lock);
    pthread_join(engines->thread, NULL);
    engines->running = engines->stopping = false;
}
