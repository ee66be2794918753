/* The vendor's calls on memory may wait for the whole device. While one thread is inside one, the
 * others go on. Each case stops in such a call, and lets a second thread work meanwhile. */
#include "tests/check/harness.h"

#include "core/core.h"
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#define MIB ((size_t)1 << 20)

/* How long the call stays stopped for a thread that must end, and for one that must not. */
enum { PATIENT_MS = 10000, BRIEF_MS = 100 };

static struct {
    const char *entry; /* at which the thread is started; NULL once it has been */
    davit_status (*work)(void);
    long milliseconds;
    pthread_t thread;
    bool ended;
    davit_status status;
} other;

static dvt_backend slow;
static davit_stream stream;
static char *field, array[4096], mapping[256];

static void *run_other(void *unused)
{
    other.status = other.work();
    return unused;
}

static void stop_in(const char *entry)
{
    struct timespec until;

    if (!other.entry || strcmp(entry, other.entry) != 0)
        return;
    other.entry = NULL;
    assert_int_equal(pthread_create(&other.thread, NULL, run_other, NULL), 0);
    clock_gettime(CLOCK_REALTIME, &until);
    const long nanoseconds = until.tv_nsec + other.milliseconds * 1000000;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    other.ended = pthread_timedjoin_np(other.thread, NULL, &until) == 0;
}

#define REAL (dvt_check_backend.memory)

static davit_status slow_alloc(void **slab, size_t bytes, davit_memory memory, int device)
{
    stop_in("alloc");
    return REAL->alloc(slab, bytes, memory, device);
}

static void slow_free(void *slab, davit_memory memory, int device)
{
    stop_in("free");
    REAL->free(slab, memory, device);
}

static davit_status slow_pin(void *base, size_t bytes, int device)
{
    const davit_status status = REAL->pin(base, bytes, device);

    stop_in("pin");
    return status;
}

static void slow_unpin(void *base, int device)
{
    stop_in("unpin");
    REAL->unpin(base, device);
}

static davit_status slow_export(unsigned char handle[DVT_IPC_BYTES], void *slab, int device)
{
    stop_in("export");
    return REAL->ipc_export(handle, slab, device);
}

/* No other process takes part, so the mapping is only an address. */
static davit_status slow_open(void **slab, const unsigned char handle[DVT_IPC_BYTES], int device)
{
    (void)handle;
    (void)device;
    stop_in("open");
    *slab = mapping;
    return DAVIT_SUCCESS;
}

static void slow_close(void *slab, int device)
{
    (void)slab;
    (void)device;
    stop_in("close");
}

static int start(void **state)
{
    static dvt_memory_ops ops;

    fresh_start(state);
    set_number("CHECK_QUARANTINE", 0);
    set_number("CHECK_POISON", 0);
    slow = *table();
    ops = *REAL;
    ops.alloc = slow_alloc;
    ops.free = slow_free;
    ops.pin = slow_pin;
    ops.unpin = slow_unpin;
    ops.ipc_export = slow_export;
    ops.ipc_open = slow_open;
    ops.ipc_close = slow_close;
    slow.memory = &ops;
    dvt_table = &slow;
    assert_ok(davit_stream_create(&stream, NULL));
    field = allocate(1000, DAVIT_MEMORY_DEVICE, NULL, NULL);
    return 0;
}

static void arm(const char *entry, davit_status (*work)(void), long milliseconds)
{
    other.entry = entry;
    other.work = work;
    other.milliseconds = milliseconds;
}

/* Whether the other thread ended within the stopped call. */
static bool went_on(void)
{
    assert_null(other.entry);
    if (!other.ended)
        assert_int_equal(pthread_join(other.thread, NULL), 0);
    assert_int_equal(other.status, DAVIT_SUCCESS);
    return other.ended;
}

#define assert_goes_on(entry, work, call) \
    do {                                  \
        arm(entry, work, PATIENT_MS);     \
        assert_ok(call);                  \
        assert_true(went_on());           \
    } while (0)

static davit_status use_the_pool(void)
{
    void *scratch;

    DVT_TRY(davit_alloc(&scratch, 1000, DAVIT_MEMORY_DEVICE, stream));
    DVT_TRY(davit_memcpy(scratch, field, 1000, stream));
    return davit_free(scratch, stream);
}

static void a_pool_serves_others_while_it_grows_and_shrinks(void **state)
{
    void *large;

    (void)state;
    assert_goes_on("alloc", use_the_pool, davit_alloc(&large, 20 * MIB, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_free(large, NULL));
    assert_goes_on("free", use_the_pool, davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    assert_ok(davit_setting_set("POOL_THRESHOLD", "0"));
    assert_goes_on("free", use_the_pool,
                   davit_free(allocate(20 * MIB, DAVIT_MEMORY_DEVICE, NULL, NULL), NULL));
    assert_ok(davit_setting_set("POOL_THRESHOLD", NULL));
}

static davit_status take_pinned(void)
{
    void *block;

    return davit_alloc(&block, 1000, DAVIT_MEMORY_PINNED, NULL);
}

static void pools_grow_side_by_side(void **state)
{
    void *large;

    (void)state;
    assert_goes_on("alloc", take_pinned, davit_alloc(&large, 20 * MIB, DAVIT_MEMORY_DEVICE, NULL));
}

static void threads_that_miss_together_share_one_slab(void **state)
{
    (void)state;
    arm("alloc", take_pinned, BRIEF_MS);
    assert_ok(take_pinned());
    assert_false(went_on());
    assert_int_equal(pool_info(DAVIT_MEMORY_PINNED).slabs, 1);
}

static davit_status take_most(void)
{
    void *block;

    return davit_alloc(&block, 60 * MIB, DAVIT_MEMORY_DEVICE, NULL);
}

static void memory_on_its_way_back_is_waited_for(void **state)
{
    (void)state;
    set_number("CHECK_MEMORY", 100 * MIB);
    assert_ok(davit_free(allocate(90 * MIB, DAVIT_MEMORY_DEVICE, NULL, NULL), NULL));
    arm("free", take_most, BRIEF_MS);
    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    assert_false(went_on());
}

/* The array is pinned for the vendor, but is about to be released or is not yet the caller's. */
static davit_status find_it_pageable(void)
{
    davit_pointer_info info = {.size = sizeof info};

    DVT_TRY(davit_pointer_query(&info, array));
    if (info.memory != DAVIT_MEMORY_HOST || davit_unpin(array) != DAVIT_ERROR_POINTER)
        return DAVIT_ERROR_STATE;
    return use_the_pool();
}

static void pinning_holds_nobody_up(void **state)
{
    (void)state;
    assert_goes_on("pin", find_it_pageable, davit_pin(array, sizeof array));
    assert_goes_on("unpin", find_it_pageable, davit_unpin(array));
}

static void sharing_holds_nobody_up(void **state)
{
    davit_ipc_handle handle;
    void *mapped;

    (void)state;
    assert_goes_on("export", use_the_pool, davit_ipc_export(&handle, field));
    davit_ipc_handle foreign = handle;
    foreign.words[1] ^= 2;             /* the process */
    foreign.words[4] = sizeof mapping; /* the slab's size */
    foreign.words[5] = 0;              /* the offset */
    assert_goes_on("open", use_the_pool, davit_ipc_import(&mapped, &foreign));
    assert_goes_on("close", use_the_pool, davit_ipc_close(mapped));
    assert_ok(davit_ipc_release(&handle));
}

static sem_t recorded, destroyed;

static davit_status trim(void)
{
    return davit_pool_trim(DAVIT_MEMORY_DEVICE, 0);
}

/* The stream is idle, but the pools do not know yet, so a trim records an event on it. */
static davit_status sync_then_let_trim(dvt_queue queue)
{
    const davit_status status = dvt_check_backend.stream->sync(queue);

    if (other.entry) {
        stop_in("sync");
        sem_wait(&recorded);
    }
    return status;
}

static davit_status sync_event_late(void *event, int device)
{
    sem_post(&recorded);
    sem_wait(&destroyed);
    return dvt_check_backend.event->sync(event, device);
}

/* The back end stops the program if a stream goes while work is queued on it. */
static void a_stream_may_go_while_a_pool_waits_for_it(void **state)
{
    static dvt_stream_ops streams;
    static dvt_event_ops events;

    (void)state;
    streams = *slow.stream;
    streams.sync = sync_then_let_trim;
    slow.stream = &streams;
    events = *slow.event;
    events.sync = sync_event_late;
    slow.event = &events;
    assert_int_equal(sem_init(&recorded, 0, 0) | sem_init(&destroyed, 0, 0), 0);
    assert_ok(davit_free(field, stream));
    arm("sync", trim, 0);
    assert_ok(davit_stream_destroy(stream));
    sem_post(&destroyed);
    assert_false(went_on());
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).slabs, 0);
}

#define stall_test(name) cmocka_unit_test_setup_teardown(name, start, nothing_left)

int main(void)
{
    const struct CMUnitTest tests[] = {
        stall_test(a_pool_serves_others_while_it_grows_and_shrinks),
        stall_test(pools_grow_side_by_side),
        stall_test(threads_that_miss_together_share_one_slab),
        stall_test(memory_on_its_way_back_is_waited_for),
        stall_test(pinning_holds_nobody_up),
        stall_test(sharing_holds_nobody_up),
        stall_test(a_stream_may_go_while_a_pool_waits_for_it),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
