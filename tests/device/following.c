/* A call without a stream follows the queued work on its arrays, and no other. */
#include "tests/copy/views.h"
#include "tests/device/work.h"

#include <pthread.h>

static const char source[] =
    "#include <davit_kernel.h>\n"
    "DAVIT_CONSTANT(int, step)[1] = {0};\n"
    "DAVIT_KERNEL(add, over(i), out(int, 1, y), in(int, 1, x), value(int, a))\n"
    "{ DAVIT_AT(y, i) = DAVIT_AT(x, i) + a + step[0]; }\n"
    "DAVIT_KERNEL(fetch, over(i), out(int, 1, y), texture(int, 1, t))\n"
    "{ DAVIT_AT(y, i) = davit_fetch(t, i); }\n";

static const int zeros[2], ones[] = {1, 1}, twos[] = {2, 2};
static davit_view u, v, zero, one;
static davit_stream stream;
static int passed; /* the stream's callbacks that have run */

static int set_up(void **state)
{
    (void)state;
    assert_ok(davit_setting_set("LEAKS", "off"));
    assert_ok(davit_setting_set("CHECK_OVERTAKE", "off"));
    u = VIEW(ON_DEVICE(zeros), INT32, 2);
    v = VIEW(ON_DEVICE(zeros), INT32, 2);
    zero = VIEW(ON_DEVICE(zeros), INT32, 2);
    one = VIEW(ON_DEVICE(ones), INT32, 2);
    stream = new_stream();
    passed = 0;
    return 0;
}

static davit_stream slow(void)
{
    assert_ok(davit_stream_call(stream, slowly_append_1, &passed));
    return stream;
}

static davit_status fill(const davit_view *dst, int value, davit_stream on)
{
    return davit_fill(dst, &value, DAVIT_TYPE_INT32, on);
}

/* Each of these writes ones to dst if src has ones. */
static davit_status by(int way, const davit_view *dst, const davit_view *src, davit_stream on)
{
    const davit_view to[] = {sliced(*dst, 0, 0, 1, 1), sliced(*dst, 0, 1, 1, 1)};
    const davit_view from[] = {sliced(*src, 0, 0, 1, 1), sliced(*src, 0, 1, 1, 1)};

    switch (way) {
    case 0:
        return davit_memcpy(dst->data, src->data, sizeof ones, on);
    case 1:
        return davit_copy_batch(to, from, 2, on);
    case 2:
        return davit_gather(dst, src, &zero, 0, DAVIT_OP_REPLACE, on);
    default:
        assert_ok(davit_reduce(&to[0], src, DAVIT_OP_MAX, on));
        return davit_dot(&to[1], &from[1], &from[0], on);
    }
}

TEST(each_call_follows_each)
{
    for (int queued = 0; queued < 4; queued++) {
        for (int blocking = 0; blocking < 4; blocking++) {
            assert_ok(fill(&u, 0, NULL));
            assert_ok(fill(&v, 0, NULL));
            assert_ok(by(queued, &u, &one, queued == blocking ? slow() : stream));
            assert_ok(by(blocking, &v, &u, NULL));
            assert_holds(v.data, ones, sizeof ones);
        }
    }
}

TEST(a_write_follows_queued_reads_and_writes)
{
    assert_ok(davit_copy(&u, &one, slow()));
    assert_ok(fill(&one, 2, NULL));
    assert_holds(u.data, ones, sizeof ones);
    assert_ok(fill(&v, 1, slow()));
    assert_ok(davit_copy(&v, &one, NULL));
    assert_ok(davit_stream_sync(stream));
    assert_holds(v.data, twos, sizeof twos);
}

TEST(launches_symbols_and_textures_follow)
{
    int *scalar = allocated(sizeof(int), DAVIT_MEMORY_PINNED, zeros);
    const davit_view a = dense_view(scalar, DAVIT_TYPE_INT32, 0, NULL);
    const davit_arg one_to_u[] = {{.view = &u}, {.view = &one}, {.view = &a}};
    const davit_arg u_to_v[] = {{.view = &v}, {.view = &u}, {.view = &a}};
    davit_module module;
    davit_kernel add, fetch;
    davit_symbol step;
    davit_texture texture;

    assert_ok(davit_module_create(&module, source, NULL));
    assert_ok(davit_kernel_get(&add, module, "add"));
    assert_ok(davit_kernel_get(&fetch, module, "fetch"));
    assert_ok(davit_symbol_get(&step, module, "step"));
    assert_ok(davit_launch_count(add, 2, one_to_u, 3, slow()));
    assert_ok(davit_launch_count(add, 2, u_to_v, 3, NULL));
    assert_holds(v.data, ones, sizeof ones);

    assert_ok(davit_launch_count(add, 2, one_to_u, 3, slow()));
    assert_ok(davit_symbol_write(step, 0, AT(VIEW(twos, INT32, 1)), NULL));
    assert_holds(u.data, ones, sizeof ones);
    assert_ok(davit_symbol_write(step, 0, AT(sliced(zero, 0, 0, 1, 1)), slow()));
    assert_ok(davit_launch_count(add, 2, u_to_v, 3, NULL));
    assert_holds(v.data, ones, sizeof ones);

    assert_ok(davit_reduce(&a, &one, DAVIT_OP_MAX, slow()));
    assert_ok(davit_launch_count(add, 2, u_to_v, 3, stream));
    assert_holds(v.data, twos, sizeof twos);

    assert_ok(davit_texture_create(&texture, &zero, NULL));
    const davit_view handle = {.data = (void *)&texture, .element_size = sizeof(davit_texture)};
    const davit_arg to_v[] = {{.view = &v}, {.view = &handle}};

    assert_ok(davit_texture_update(texture, &one, slow()));
    assert_ok(davit_launch_count(fetch, 2, to_v, 2, NULL));
    assert_holds(v.data, ones, sizeof ones);
    assert_ok(davit_launch_count(fetch, 2, to_v, 2, slow()));
    assert_ok(davit_texture_update(texture, &zero, NULL));
    assert_holds(v.data, ones, sizeof ones);
}

TEST(an_allocation_on_a_stream_is_followed)
{
    void *fresh = NULL;

    assert_ok(davit_alloc(&fresh, sizeof ones, DAVIT_MEMORY_DEVICE, slow()));
    assert_ok(davit_memcpy(fresh, ones, sizeof ones, NULL));
    assert_int_equal(passed, 1);
    assert_holds(fresh, ones, sizeof ones);
}

TEST(other_arrays_and_finished_work_are_not_waited_for)
{
    if (!on_backend("check"))
        skip_because("only check is sure to leave work queued");
    davit_event event = new_event(false);

    assert_ok(fill(&v, 2, stream));
    assert_ok(davit_event_record(event, stream));
    assert_ok(fill(AT(sliced(u, 0, 0, 1, 1)), 1, slow()));
    assert_ok(davit_event_sync(event));
    assert_holds(v.data, twos, sizeof twos);
    assert_holds((int *)u.data + 1, zeros, sizeof(int));
    assert_int_equal(passed, 0);
    assert_holds(u.data, ones, sizeof(int));
    assert_int_equal(passed, 1);
}

TEST(a_stream_can_follow_a_view)
{
    davit_stream second = new_stream();
    dvt_stream *follower = NULL;

    assert_ok(davit__stream_find(&follower, second, 0));
    assert_ok(fill(&u, 1, slow()));
    assert_ok(davit__view_follow(&u, follower));
    assert_ok(davit_copy(&v, &u, second));
    assert_holds(v.data, ones, sizeof ones);
}

static void *destroy(void *doomed)
{
    assert_ok(davit_stream_destroy(doomed));
    return NULL;
}

TEST(a_stream_may_go_while_it_is_followed)
{
    for (int round = 1; round < 50; round++) {
        davit_stream doomed = new_stream();
        pthread_t thread;

        assert_ok(fill(&u, round, doomed));
        assert_int_equal(pthread_create(&thread, NULL, destroy, doomed), 0);
        assert_holds(u.data, &round, sizeof round);
        assert_int_equal(pthread_join(thread, NULL), 0);
    }
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, finalize_and_balance)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_call_follows_each),
        CASE(a_write_follows_queued_reads_and_writes),
        CASE(launches_symbols_and_textures_follow),
        CASE(an_allocation_on_a_stream_is_followed),
        CASE(other_arrays_and_finished_work_are_not_waited_for),
        CASE(a_stream_can_follow_a_view),
        CASE(a_stream_may_go_while_it_is_followed),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
