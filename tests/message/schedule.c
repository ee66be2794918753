/* Random schedules of messages against a serial reference.
 *
 * Every rank draws the same list of messages and walks it in order, doing its own ends. A blocking
 * receive then always finds its send started, and MPI's order says which message each one gets. */
#include "tests/message/support.h"

enum { MOST_MESSAGES = 48, TAGS = 2 };

typedef struct end {
    int rank;
    davit_memory memory;
    layout shape;
    bool blocking;
    bool on_stream;
} end;

typedef struct message {
    end from;
    end to;
    int tag;
    bool any_tag;
    int64_t count;
    int64_t room;
} message;

/* An end that this rank has started. */
typedef struct started {
    const message *plan;
    int32_t seed;
    bool receives;
    array load;
} started;

typedef struct game {
    message messages[MOST_MESSAGES];
    started ends[2 * MOST_MESSAGES];
    davit_request requests[2 * MOST_MESSAGES];
    int count;
} game;

static uint64_t random_state;

static int draw(int bound)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (int)((random_state >> 33) % (uint64_t)bound);
}

static end draw_end(bool small)
{
    static const davit_memory kinds[] = {
        DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_DEVICE,         DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_PINNED,
        DAVIT_MEMORY_HOST,   DAVIT_MEMORY_WRITE_COMBINED, DAVIT_MEMORY_MANAGED};
    end made = {.rank = draw(world_size())};

    made.memory = kinds[draw(small ? 7 : 5)];
    made.shape = draw(3) ? (layout)draw(LAYOUTS) : DENSE;
    made.blocking = draw(2);
    made.on_stream = draw(2);
    return made;
}

static message draw_message(void)
{
    static const int most[] = {2, 1000, 1000, 4000, 4000, 20000, 20000, 20000, 20000, 700000};
    message made = {.tag = draw(TAGS)};

    made.count = draw(most[draw(COUNT_OF(most))]);
    made.from = draw_end(made.count < 4000);
    made.to = draw_end(made.count < 4000);
    made.any_tag = draw(3) == 0;
    made.room = made.count + (draw(2) ? 0 : draw(50));
    if (made.count > 0 && draw(12) == 0)
        made.room = made.count - 1;
    return made;
}

static void conclude(const started *done, davit_status status, const davit_message_info *info)
{
    const message *plan = done->plan;

    if (done->receives && plan->room < plan->count) {
        assert_int_equal(status, DAVIT_ERROR_TRUNCATED);
        array_expect(&done->load, 0, 0);
    } else if (done->receives) {
        assert_ok(status);
        assert_int_equal(info->source, plan->from.rank);
        assert_int_equal(info->tag, plan->tag);
        assert_int_equal(info->count, plan->count);
        array_expect(&done->load, done->seed, plan->count);
    } else {
        assert_ok(status);
        array_set(&done->load, 0, 0); /* a send that is complete no longer reads it */
    }
    array_free(&done->load);
}

static void start_send(game *all, const message *plan, int32_t seed, davit_comm comm,
                       davit_stream stream)
{
    const started own = {plan, seed, false,
                         array_full(plan->count, plan->from.memory, plan->from.shape, seed)};

    if (plan->from.blocking) {
        conclude(&own, davit_send(&own.load.view, plan->to.rank, plan->tag, comm, stream), NULL);
        return;
    }
    assert_ok(davit_isend(&own.load.view, plan->to.rank, plan->tag, comm,
                          &all->requests[all->count], stream));
    all->ends[all->count++] = own;
}

static void start_receive(game *all, const message *plan, int32_t seed, davit_comm comm,
                          davit_stream stream)
{
    const started own = {plan, seed, true,
                         array_blank(plan->room, plan->to.memory, plan->to.shape)};
    const int tag = plan->any_tag ? MPI_ANY_TAG : plan->tag;
    davit_message_info info = {.size = sizeof info};

    if (plan->to.blocking) {
        conclude(&own, davit_recv(&own.load.view, plan->from.rank, tag, comm, &info, stream),
                 &info);
        return;
    }
    assert_ok(davit_irecv(&own.load.view, plan->from.rank, tag, comm, &all->requests[all->count],
                          stream));
    all->ends[all->count++] = own;
}

static void finish_together(game *all, bool testing)
{
    davit_message_info infos[2 * MOST_MESSAGES] = {{.size = sizeof *infos}};
    davit_status statuses[2 * MOST_MESSAGES];
    bool done = !testing;

    if (!testing)
        davit_wait_all(all->requests, all->count, infos, statuses);
    while (!done)
        davit_test_all(&done, all->requests, all->count, infos, statuses);
    for (int k = 0; k < all->count; k++)
        conclude(&all->ends[k], statuses[k], &infos[k]);
}

static void finish_as_they_come(game *all, bool testing)
{
    for (int left = all->count; left > 0;) {
        davit_message_info info = {.size = sizeof info};
        int index = 0;
        bool done = true;
        const davit_status status =
            testing ? davit_test_any(&done, &index, all->requests, all->count, &info)
                    : davit_wait_any(&index, all->requests, all->count, &info);

        if (done) {
            assert_true(index < all->count);
            conclude(&all->ends[index], status, &info);
            left--;
        }
    }
}

static void finish_backwards(game *all, bool testing)
{
    for (int k = all->count; k-- > 0;) {
        davit_message_info info = {.size = sizeof info};
        davit_status status = testing ? DAVIT_SUCCESS : davit_wait(all->requests[k], &info);

        for (bool done = !testing; !done;)
            status = davit_test(&done, all->requests[k], &info);
        conclude(&all->ends[k], status, &info);
    }
}

static void play(int seed, davit_comm comm, davit_stream stream)
{
    static void (*const finishes[])(game *, bool) = {finish_together, finish_as_they_come,
                                                     finish_backwards};
    static game all;
    const int count = on_gpu() ? 16 : MOST_MESSAGES;

    random_state = (uint64_t)seed * 1000 + (uint64_t)world_size();
    all.count = 0;
    for (int k = 0; k < count; k++) {
        const message *plan = &all.messages[k];

        all.messages[k] = draw_message();
        if (plan->from.rank == world_rank())
            start_send(&all, plan, seed * 100 + k, comm, plan->from.on_stream ? stream : NULL);
        if (plan->to.rank == world_rank())
            start_receive(&all, plan, seed * 100 + k, comm, plan->to.on_stream ? stream : NULL);
        if (draw(16) == 0)
            MPI_Barrier(MPI_COMM_WORLD);
    }
    finishes[(seed + world_rank()) % 3](&all, (seed / 3 + world_rank()) % 2);
}

/* DAVIT_TEST_ROUNDS asks for a longer run. */
ON_EACH_TRANSPORT(schedules_match_the_reference)
{
    static int seed;
    const char *asked = getenv("DAVIT_TEST_ROUNDS");
    davit_stream stream = NULL;

    assert_ok(davit_stream_create(&stream, NULL));
    for (long left = asked ? strtol(asked, NULL, 10) : 4; left > 0; left--) {
        seed++;
        set("SEND_PATIENCE", seed % 2 ? "0" : NULL);
        set("STAGING_LIMIT", seed % 4 == 3 ? "1M" : NULL);
        set("SEND_DEVICE_LIMIT", seed % 8 == 5 ? "0" : NULL);
        set_number("CHECK_SEED", seed);
        play(seed, comm, stream);
    }
    assert_ok(davit_stream_destroy(stream));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(schedules_match_the_reference)};

    return RUN_UNDER_MPI(tests);
}
