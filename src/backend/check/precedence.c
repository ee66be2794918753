/* Which work comes before which, by vector clocks. Only waits make order, and never the sequence in
 * which work happens to run, so the seed has no say.
 *
 * The host has one clock for all its threads, since their own synchronisation cannot be seen. */
#include "backend/check/race.h"
#include <stdlib.h>
#include <string.h>

struct dvt_clock {
    size_t holders;
    size_t count;
    uint64_t *numbers;
};

struct dvt_strand {
    dvt_strand *next;
    dvt_clock clock;
    dvt_stamp watched; /* its last work that the history may hold */
    size_t pending;
    bool open;
};

static dvt_strand *strands;
static dvt_clock *host;
static TAILQ_HEAD(, dvt_precedence) pending = TAILQ_HEAD_INITIALIZER(pending);
static _Thread_local dvt_running running;

void *dvt_race_alloc(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory)
        dvt_check_stop("no memory is left to look for races; DAVIT_CHECK_RACES=off needs none");
    return memory;
}

static dvt_clock *clock_create(void)
{
    return dvt_clock_hold(dvt_race_alloc(1, sizeof(dvt_clock)));
}

dvt_clock *dvt_clock_hold(dvt_clock *clock)
{
    if (clock)
        clock->holders++;
    return clock;
}

void dvt_clock_drop(dvt_clock *clock)
{
    if (clock && --clock->holders == 0) {
        free(clock->numbers);
        free(clock);
    }
}

static void widen(dvt_clock *clock, size_t count)
{
    if (count <= clock->count)
        return;
    uint64_t *numbers = dvt_race_alloc(count, sizeof *numbers);

    if (clock->count)
        memcpy(numbers, clock->numbers, clock->count * sizeof *numbers);
    free(clock->numbers);
    clock->numbers = numbers;
    clock->count = count;
}

static void join(dvt_clock *clock, const dvt_clock *other)
{
    if (!other)
        return;
    widen(clock, other->count);
    for (size_t k = 0; k < other->count; k++)
        if (clock->numbers[k] < other->numbers[k])
            clock->numbers[k] = other->numbers[k];
}

bool dvt_clock_covers(const dvt_clock *clock, const dvt_stamp *stamp)
{
    return stamp->number <=
           (clock && stamp->strand < clock->count ? clock->numbers[stamp->strand] : 0);
}

/* Queued work keeps the host's clock as it was. */
void dvt_precedence_host_follow(const dvt_clock *clock)
{
    if (!host || host->holders > 1) {
        dvt_clock *copy = clock_create();

        join(copy, host);
        dvt_clock_drop(host);
        host = copy;
    }
    join(host, clock);
}

dvt_strand *dvt_strand_open(dvt_queue queue)
{
    dvt_strand **at = &strands;
    size_t index = 0;

    for (; *at && (*at)->open; at = &(*at)->next)
        index++;
    if (!*at)
        *at = dvt_race_alloc(1, sizeof **at);
    (*at)->open = true;
    (*at)->watched.strand = index;
    (*at)->watched.queue = queue;
    return *at;
}

void dvt_strand_close(dvt_strand *strand)
{
    strand->open = false;
}

void dvt_strand_follow(dvt_strand *strand, const dvt_strand *other)
{
    if (strand)
        join(&strand->clock, &other->clock);
    else
        dvt_precedence_host_follow(&other->clock);
}

void dvt_precedence_submit(dvt_precedence *order, dvt_strand *strand, uint64_t number,
                           dvt_clock *awaited, dvt_clock **recorded)
{
    order->strand = strand;
    order->number = number;
    order->host = dvt_clock_hold(host);
    order->awaited = dvt_clock_hold(awaited);
    if (recorded) {
        dvt_clock_drop(*recorded);
        *recorded = clock_create();
        order->recorded = dvt_clock_hold(*recorded);
    }
    strand->pending++;
    TAILQ_INSERT_TAIL(&pending, order, link);
}

/* Whether all the work of other streams has run, and is before this one's. */
static bool is_alone(const dvt_strand *strand)
{
    for (const dvt_strand *other = strands; other; other = other->next)
        if (other != strand &&
            (other->pending || !dvt_clock_covers(&strand->clock, &other->watched)))
            return false;
    return true;
}

void dvt_precedence_begin(dvt_precedence *order, const char *what, bool waited)
{
    dvt_strand *strand = order->strand;
    const size_t index = strand->watched.strand;

    join(&strand->clock, order->host);
    join(&strand->clock, order->awaited);
    widen(&strand->clock, index + 1);
    strand->clock.numbers[index] = order->number;
    if (waited && is_alone(strand)) {
        dvt_history_clear();
    } else if (dvt_check_services->setting(DVT_SETTING_CHECK_RACES)) {
        strand->watched.number = order->number;
        running = (dvt_running){what, strand->watched, &strand->clock,
                                dvt_clock_hold(TAILQ_FIRST(&pending)->host)};
    }
}

const dvt_running *dvt_precedence_running(void)
{
    return running.what ? &running : NULL;
}

static void retire(dvt_precedence *order)
{
    TAILQ_REMOVE(&pending, order, link);
    order->strand->pending--;
    dvt_clock_drop(order->host);
    dvt_clock_drop(order->awaited);
    dvt_clock_drop(order->recorded);
}

void dvt_precedence_end(dvt_precedence *order)
{
    dvt_clock *clock = &order->strand->clock;

    dvt_clock_drop(running.settled);
    running = (dvt_running){0};
    if (order->listens)
        join(clock, host);
    if (order->signals)
        dvt_precedence_host_follow(clock);
    if (order->recorded)
        join(order->recorded, clock);
    retire(order);
}

void dvt_precedence_close(void)
{
    for (dvt_precedence *order = TAILQ_FIRST(&pending), *next; order; order = next) {
        next = TAILQ_NEXT(order, link);
        retire(order);
    }
    while (strands) {
        dvt_strand *gone = strands;

        strands = gone->next;
        free(gone->clock.numbers);
        free(gone);
    }
    dvt_clock_drop(host);
    host = NULL;
    dvt_history_clear();
}
