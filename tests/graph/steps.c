/* The steps that the upper libraries add to a graph. */
#include "harness.h"

#include "backend/graph.h"
#include "core/copy/private.h"

/* Its turns copy the elements of `from` to `to`, one after the other, and round again. */
typedef struct rotor {
    char name;
    int32_t *to, *from;
    int turn, period;
    bool cold;
} rotor;

static char story[256];

static void tell(const rotor *r, char what)
{
    const size_t length = strlen(story);

    assert_true(length + 3 < sizeof story);
    snprintf(story + length, 4, "%s%c%c", length ? " " : "", what, r->name);
}

static davit_status queue(const rotor *r, dvt_stream *stream)
{
    return davit__copy_queue(INTS(r->to, 1), INTS(r->from + r->turn % r->period, 1), stream);
}

static davit_status run(void *data, dvt_stream *stream)
{
    rotor *r = data;

    tell(r, 'r');
    DVT_TRY(queue(r, stream));
    r->turn++;
    r->cold = false;
    return DAVIT_SUCCESS;
}

static bool probe(void *data, dvt_stream *stream, uint64_t *variant)
{
    const rotor *r = data;

    (void)stream;
    *variant = *variant * 64 + (uint64_t)(r->turn % r->period);
    return !r->cold;
}

static davit_status capture(void *data, dvt_stream *stream)
{
    const rotor *r = data;

    tell(r, 'c');
    return r->name == 'x' ? davit__fail(DAVIT_ERROR_MPI, "x fails") : queue(r, stream);
}

static davit_status launched(void *data, dvt_stream *stream)
{
    (void)stream;
    tell(data, 'l');
    ((rotor *)data)->turn++;
    return DAVIT_SUCCESS;
}

static void release(void *data)
{
    tell(data, 'd');
}

static const dvt_step_class rotor_class = {
    .run = run, .probe = probe, .capture = capture, .launched = launched, .release = release};

static davit_status record_turn(rotor *r, davit_stream handle)
{
    dvt_stream *stream = NULL;

    DVT_TRY(davit__stream_find(&stream, davit__stream_given(handle), 0));
    assert_ptr_equal(davit__stream_handle(stream), handle);
    assert_true(davit__stream_records(stream));
    DVT_TRY(davit__graph_add(stream, &rotor_class, r));
    DVT_TRY(davit__graph_use(INTS(r->from, r->period)));
    return davit__graph_use(INTS(r->to, 1));
}

static davit_status turn(rotor *r, davit_stream stream)
{
    return DVT_CALL(record_turn(r, stream), "%s", "");
}

static rotor new_rotor(char name, int period, bool cold)
{
    const rotor made = {name, new_array(-1), new_array(0), 0, period, cold};
    int32_t ramp[N];

    for (int k = 0; k < N; k++)
        ramp[k] = k;
    assert_ok(davit_memcpy(made.from, ramp, sizeof ramp, NULL));
    story[0] = '\0';
    return made;
}

static bool captures(void)
{
    return davit__backend()->graph && davit__backend()->graph->trusted;
}

static void assert_story(const char *if_captured, const char *otherwise)
{
    assert_string_equal(story, captures() ? if_captured : otherwise);
    story[0] = '\0';
}

static void are_run_while_cold_and_then_captured(void **state)
{
    static const char *const stories[] = {"ra rb", "ca cb la lb", "ca cb la lb", "la lb", "la lb"};
    davit_stream stream = new_stream(), side = new_stream();
    davit_event event = new_event(false);
    rotor a = new_rotor('a', 2, false), b = new_rotor('b', 2, true);
    int32_t *seen = new_array(-1);

    (void)state;
    assert_ok(davit_graph_begin(stream));
    assert_ok(turn(&a, stream));
    assert_ok(davit_event_record(event, stream));
    assert_ok(davit_stream_wait(side, event));
    assert_ok(turn(&b, side));
    assert_ok(davit_copy(INTS(seen, 1), INTS(a.to, 1), side));
    davit_graph graph = ended(stream);

    assert_story("", "");
    for (int k = 0; k < 5; k++) {
        assert_ok(davit_graph_launch(graph, stream));
        assert_story(stories[k], "ra rb");
        assert_int_equal(value_at(b.to), k % 2);
        assert_int_equal(value_at(seen), k % 2);
    }
    assert_ok(davit_free(b.from, NULL));
    assert_error(davit_graph_launch(graph, stream), DAVIT_ERROR_POINTER, "freed");
    assert_ok(davit_graph_destroy(graph));
    assert_story("db da", "db da");
}

static void drop_the_oldest_variant(void **state)
{
    davit_stream stream = new_stream();
    rotor a = new_rotor('a', 9, false);

    (void)state;
    assert_ok(davit_graph_begin(stream));
    assert_ok(turn(&a, stream));
    davit_graph graph = ended(stream);

    for (int k = 0; k < 20; k++) {
        assert_ok(davit_graph_launch(graph, stream));
        assert_story("ca la", "ra");
    }
    assert_int_equal(value_at(a.to), 19 % 9);
    a.turn -= 8;
    assert_ok(davit_graph_launch(graph, stream));
    assert_story("la", "ra");
    assert_int_equal(value_at(a.to), 12 % 9);
    assert_ok(davit_graph_destroy(graph));
}

static void leave_nothing_behind_when_they_fail(void **state)
{
    davit_stream stream = new_stream();
    rotor x = new_rotor('x', 2, false), a = new_rotor('a', 2, false);
    int32_t own;

    (void)state;
    a.to = &own;
    assert_ok(davit_graph_begin(stream));
    assert_error(turn(&a, stream), DAVIT_ERROR_STATE, "ordinary");
    assert_story("da", "da");
    assert_ok(turn(&x, stream));
    davit_graph graph = ended(stream);

    if (captures()) {
        assert_error(davit_graph_launch(graph, stream), DAVIT_ERROR_MPI,
                     "x fails, while the graph");
        x.name = 'y';
    }
    assert_ok(davit_graph_launch(graph, stream));
    assert_story("cx cy ly", "rx");
    assert_int_equal(value_at(x.to), 0);
    assert_ok(davit_graph_destroy(graph));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(are_run_while_cold_and_then_captured),
        CASE(drop_the_oldest_variant),
        CASE(leave_nothing_behind_when_they_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
