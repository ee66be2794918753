/* Work that takes a while on every back end, so that a missing wait shows. */
#ifndef DVT_TESTS_DEVICE_WORK_H
#define DVT_TESTS_DEVICE_WORK_H

#include "tests/support.h"

#include <time.h>

#define PAUSE_SECONDS 0.02

static inline void pause_a_while(void)
{
    struct timespec left = {.tv_nsec = (long)(PAUSE_SECONDS * 1e9)};

    while (nanosleep(&left, &left) != 0)
        continue;
}

/* Callbacks on a number: after any of them, its digits tell the order in which they ran. */
static inline void slowly_append_1(void *number)
{
    pause_a_while();
    *(int *)number = *(int *)number * 10 + 1;
}

static inline void append_2(void *number)
{
    *(int *)number = *(int *)number * 10 + 2;
}

static inline davit_stream new_stream(void)
{
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, NULL));
    return stream;
}

static inline davit_event new_event(bool timing)
{
    const davit_event_options options = {.size = sizeof options, .timing = timing};
    davit_event event;

    assert_ok(davit_event_create(&event, &options));
    return event;
}

static inline int device_count(void)
{
    int count;

    assert_ok(davit_device_count(&count));
    return count;
}

static inline bool on_gpu(void)
{
    return on_backend("cuda") || on_backend("hip");
}

#define need_two_devices()                       \
    do {                                         \
        if (device_count() < 2)                  \
            skip_because("there is one device"); \
    } while (0)

/* Each case starts the library afresh, so that one failure does not cause others. */
#define FRESH(test) cmocka_unit_test_teardown(test, finalize_and_balance)

#endif
