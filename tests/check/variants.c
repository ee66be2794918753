/* The core under a vendor that differs from check, in one entry of the table at a time. */
#include "tests/check/harness.h"

#include "core/core.h"
#include <pthread.h>
#include <time.h>

/* Lasts until davit_finalize(). */
static dvt_backend *variant(void)
{
    static dvt_backend changed;

    changed = *table();
    dvt_table = &changed;
    return &changed;
}

/* As where kernels reach registered memory at another address than the host does. */
static davit_status locate_as_pageable(dvt_place *place, const void *address)
{
    (void)address;
    *place = (dvt_place){DAVIT_MEMORY_HOST, -1, NULL, 0};
    return DAVIT_SUCCESS;
}

static void memory_that_kernels_cannot_reach_stays_pageable_when_pinned(void **state)
{
    static dvt_memory_ops memory;
    static int32_t values[2];
    davit_pointer_info info = {.size = sizeof info};
    int32_t *u = allocate(sizeof values, DAVIT_MEMORY_DEVICE, NULL, NULL);

    (void)state;
    memory = *table()->memory;
    memory.locate = locate_as_pageable;
    variant()->memory = &memory;
    assert_ok(davit_pin(values, sizeof values));
    assert_ok(davit_pointer_query(&info, values));
    assert_int_equal(info.memory, DAVIT_MEMORY_HOST);
    assert_error(davit_pin(values, sizeof values), DAVIT_ERROR_POINTER, "pinned already");

    assert_ok(davit_memset(u, 1, sizeof values, DAVIT_STREAM_DEFAULT));
    assert_ok(davit_memcpy(values, u, sizeof values, DAVIT_STREAM_DEFAULT));
    assert_int_equal(values[1], 0x01010101);
    assert_ok(davit_unpin(values));
}

static davit_status create_slowly(void **event, bool timing, int device)
{
    nanosleep(&(struct timespec){0, 100000000}, NULL);
    return dvt_check_backend.event->create(event, timing, device);
}

static void *native_of(void *event)
{
    void *native = NULL;

    return davit_event_native(&native, event) == DAVIT_SUCCESS ? native : NULL;
}

static void threads_get_the_same_native_event(void **state)
{
    static dvt_event_ops events;
    davit_event event;
    pthread_t other;
    void *theirs;

    (void)state;
    assert_ok(davit_event_create(&event, NULL));
    events = *table()->event;
    events.create = create_slowly;
    variant()->event = &events;
    assert_int_equal(pthread_create(&other, NULL, native_of, event), 0);
    void *ours = native_of(event);
    assert_int_equal(pthread_join(other, &theirs), 0);
    assert_non_null(ours);
    assert_ptr_equal(ours, theirs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        check_test(memory_that_kernels_cannot_reach_stays_pageable_when_pinned),
        check_test(threads_get_the_same_native_event),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
