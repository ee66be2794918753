/* An error that queued work finds comes from the next wait for that work, once, and from no other.
 */
#include "tests/copy/views.h"
#include "tests/device/work.h"

#define assert_stray(call)                 \
    assert_error(call, DAVIT_ERROR_BOUNDS, \
                 "a queued davit_scatter: index 9 is outside the 2 elements from 1 on")

static const int zeros[2], ones[] = {1, 1}, places[] = {2, 9};
static davit_view u, one, strays;
static davit_stream stream;

static int set_up(void **state)
{
    (void)state;
    assert_ok(davit_setting_set("LEAKS", "off"));
    u = VIEW(ON_DEVICE(zeros), INT32, 2);
    one = VIEW(ON_DEVICE(ones), INT32, 2);
    strays = VIEW(ON_DEVICE(places), INT32, 2);
    stream = new_stream();
    return 0;
}

static davit_stream go_astray(davit_stream on)
{
    assert_ok(davit_scatter(&u, &one, &strays, 1, DAVIT_OP_REPLACE, on));
    return on;
}

static davit_event event_after(davit_stream on)
{
    davit_event event = new_event(false);

    assert_ok(davit_event_record(event, on));
    return event;
}

static davit_status poll(davit_event event)
{
    for (bool done = false; !done;)
        DVT_TRY(event ? davit_event_query(&done, event) : davit_stream_query(&done, stream));
    return DAVIT_SUCCESS;
}

TEST(every_wait_reports_it_once)
{
    int host[2];

    assert_stray(davit_stream_sync(go_astray(stream)));
    assert_ok(davit_stream_sync(stream));
    assert_holds(u.data, (int[]){0, 1}, sizeof host);
    assert_stray(davit_stream_sync(go_astray(DAVIT_STREAM_DEFAULT)));
    assert_stray(davit_stream_destroy(go_astray(new_stream())));
    assert_stray(davit_event_sync(event_after(go_astray(stream))));
    assert_stray(poll(event_after(go_astray(stream))));
    assert_stray(davit_memcpy(host, u.data, sizeof host, go_astray(stream)));
    go_astray(stream);
    assert_stray(poll(NULL));
    go_astray(stream);
    assert_stray(davit_device_sync());
    go_astray(stream);
    assert_stray(davit_memcpy(host, u.data, sizeof host, NULL));
    assert_ok(davit_device_sync());
    assert_ok(davit_gather(&u, &one, &strays, 1, DAVIT_OP_SUM, stream));
    assert_error(davit_finalize(), DAVIT_ERROR_BOUNDS, "a queued davit_gather: index 9");
}

TEST(it_passes_through_streams_that_wait)
{
    davit_stream second = new_stream(), third = new_stream();

    assert_ok(davit_stream_wait(second, event_after(go_astray(stream))));
    assert_ok(davit_stream_wait(third, event_after(second)));
    assert_stray(davit_stream_sync(third));
    assert_ok(davit_device_sync());
}

TEST(other_waits_leave_it)
{
    davit_event before = event_after(stream);
    const davit_view other = VIEW(ON_DEVICE(ones), INT32, 2);
    int host[2];

    go_astray(stream);
    assert_ok(davit_free(ON_DEVICE(ones), NULL)); /* this waits for the device */
    assert_ok(davit_event_sync(before));
    assert_ok(davit_stream_sync(new_stream()));
    assert_holds(other.data, ones, sizeof ones);
    assert_stray(davit_memcpy(host, u.data, sizeof host, NULL));
}

TEST(a_wait_within_a_queued_upload_leaves_it)
{
    static int pageable[1 << 14];
    int *device = allocated(sizeof pageable, DAVIT_MEMORY_DEVICE, NULL);

    /* Either way, the upload cannot stay queued. */
    assert_ok(davit_setting_set("COPY_CHUNK", "64K"));
    assert_ok(davit_setting_set("COPY_CHUNKS", "1"));
    for (int pin = 0; pin < 2; pin++) {
        assert_ok(davit_setting_set("COPY_PIN", pin ? "on" : "off"));
        assert_ok(davit_memcpy(device, pageable, sizeof pageable, go_astray(stream)));
        assert_stray(davit_stream_sync(stream));
    }
    assert_ok(davit_setting_set("COPY_CHUNK", NULL));
    assert_ok(davit_setting_set("COPY_CHUNKS", NULL));
    assert_ok(davit_setting_set("COPY_PIN", NULL));
}

TEST(later_work_does_not_hide_it)
{
    go_astray(stream);
    assert_ok(davit_scatter(&u, &one, &one, 0, DAVIT_OP_REPLACE, stream));
    assert_stray(davit_stream_sync(stream));
}

static davit_status ask(void *word)
{
    const int found = *(int *)word;

    *(int *)word = 0;
    return found ? davit__fail(DAVIT_ERROR_REMOTE, "word %d", found) : DAVIT_SUCCESS;
}

TEST(a_watcher_is_asked_until_its_work_is_complete)
{
    int *word = allocated(sizeof(int), DAVIT_MEMORY_PINNED, zeros);
    dvt_stream *watched = NULL;

    assert_ok(davit__stream_find(&watched, stream, 0));
    assert_ok(davit_memcpy(word, one.data, sizeof *word, go_astray(stream)));
    assert_ok(davit__stream_watch(watched, ask, word));
    assert_ok(davit__stream_sync(watched));
    assert_stray(davit__stream_report(watched));
    assert_error(davit_stream_sync(stream), DAVIT_ERROR_REMOTE, "word 1");
    *word = 2;
    assert_ok(davit_stream_sync(stream));
    assert_ok(davit__stream_watch(watched, ask, word));
    davit__unwatch(word);
    assert_ok(davit_stream_sync(stream));
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, set_up, finalize_and_balance)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_wait_reports_it_once),  CASE(it_passes_through_streams_that_wait),
        CASE(other_waits_leave_it),        CASE(a_wait_within_a_queued_upload_leaves_it),
        CASE(later_work_does_not_hide_it), CASE(a_watcher_is_asked_until_its_work_is_complete),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
