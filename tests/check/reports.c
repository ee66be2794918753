/* The mistakes that stop a program on check, each made in a child process. The kernels here go in
 * under the core, which would refuse many of them. */
#include "tests/check/harness.h"

static const dvt_queue on_default = {NULL, 0};

typedef struct poke {
    char *array;
    int64_t index;
    bool raw; /* use the address as it is */
} poke;

static void run_poke(void *payload, int device)
{
    const poke *p = payload;
    char *array = p->raw ? p->array : dvt_check_reach(p->array, 0, 1, device);

    array[p->index] = 0;
}

static void launch(poke p)
{
    assert_ok(davit_init());
    assert_ok(dvt_check_enqueue(on_default, "the poke", run_poke, &p, sizeof p));
}

static void launch_and_wait(poke p)
{
    launch(p);
    assert_ok(davit_device_sync());
}

static char *array_u(void)
{
    return allocate(100, DAVIT_MEMORY_DEVICE, "u", NULL);
}

static void touch(char *address)
{
    *(volatile char *)address = 0;
}

static void host_write(void)
{
    touch(array_u() + 99);
}

static void host_write_after_free(void)
{
    char *u = array_u();

    assert_ok(davit_free(u, NULL));
    touch(u + 1);
}

static void host_write_before_birth(void)
{
    touch((char *)allocate(9, DAVIT_MEMORY_DEVICE, "two\nlines", DAVIT_STREAM_DEFAULT) + 2);
}

static void the_host_cannot_touch_device_memory(void **state)
{
    (void)state;
    assert_stops(host_write, "the host touches device memory, at offset 99 of the allocation \"u\" "
                             "(100 bytes on device 0)");
    assert_stops(host_write_after_free, "offset 1 of the freed allocation \"u\"");
    assert_stops(host_write_before_birth, "offset 2 of the queued allocation \"two lines\" (9 ");
}

static int64_t poked_index;

static void poke_u(void)
{
    launch_and_wait((poke){array_u(), poked_index, false});
}

static void host_overruns_pinned(void)
{
    char *buffer = allocate(10, DAVIT_MEMORY_PINNED, "buffer", NULL);

    touch(buffer + 10);
    assert_ok(davit_free(buffer, NULL));
}

static void guards_catch_writes_out_of_bounds(void **state)
{
    (void)state;
    const int64_t wrong[] = {100, 255, 767, -1, -512};
    char words[100];
    child c;

    for (size_t k = 0; k < sizeof wrong / sizeof *wrong; k++) {
        poked_index = wrong[k];
        snprintf(words, sizeof words,
                 "the poke wrote out of bounds, at offset %" PRId64 " of the allocation \"u\"",
                 wrong[k]);
        assert_stops(poke_u, words);
    }
    poked_index = -100000;
    assert_stops(poke_u, "the poke touches memory out of bounds, at offset -100000 of the alloc");
    poked_index = 99;
    child_run(&c, poke_u);
    assert_exited(&c, 0);
    assert_stops(host_overruns_pinned,
                 "offset 10 of the allocation \"buffer\" (10 bytes of pinned");
}

static void use_after_free(void)
{
    char *u = array_u();
    davit_stream other;

    assert_ok(davit_stream_create(&other, NULL));
    launch((poke){u, 0, false});
    assert_ok(davit_free(u, other));
    assert_ok(davit_stream_sync(other));
    assert_ok(davit_device_sync());
}

static void use_before_birth(void)
{
    davit_stream other;

    assert_ok(davit_stream_create(&other, NULL));
    launch((poke){allocate(8, DAVIT_MEMORY_DEVICE, "v", other), 0, false});
    assert_ok(davit_stream_sync(DAVIT_STREAM_DEFAULT));
}

static void free_before_birth(void)
{
    davit_stream other;

    assert_ok(davit_stream_create(&other, NULL));
    assert_ok(davit_free(allocate(8, DAVIT_MEMORY_DEVICE, "v", other), DAVIT_STREAM_DEFAULT));
    assert_ok(davit_stream_sync(DAVIT_STREAM_DEFAULT));
}

static void early_reuse(void)
{
    char *u = array_u();

    table()->watch->died(u, &on_default);
    assert_ok(table()->watch->born(u, 8, "v", NULL));
}

static void expose_freed(void)
{
    char *u = array_u();

    assert_ok(davit_free(u, NULL));
    table()->expose(u, 1);
}

static void mpi_reaches_live_device_memory(void **state)
{
    (void)state;
    char *u = array_u(), back = 0;

    assert_ptr_equal(table()->expose(&back, 1), &back);
    *(char *)table()->expose(u + 99, 1) = 7;
    assert_ok(davit_memcpy(&back, u + 99, 1, NULL));
    assert_int_equal(back, 7);
    assert_stops(expose_freed, "MPI touches memory that is not live");
}

static void work_needs_live_memory(void **state)
{
    (void)state;
    assert_stops(use_after_free, "not live, at offset 0 of the freed allocation \"u\"");
    assert_stops(use_before_birth, "not live, at offset 0 of the queued allocation \"v\"");
    assert_stops(free_before_birth, "freed before its stream has allocated it");
    assert_stops(early_reuse, "reused before its stream has freed it, at offset 0 of the alloc");
}

static void poke_pageable(void)
{
    char local;

    launch_and_wait((poke){&local, 0, false});
}

static void poke_untranslated(void)
{
    launch_and_wait((poke){array_u(), 3, true});
}

/* Access the other way does not count, nor does access that is taken away before the work runs. */
static void poke_peer(void)
{
    assert_ok(davit_device_set(1));
    char *u = array_u();
    assert_ok(davit_device_set(0));
    assert_ok(davit_peer_enable(1, 0));
    assert_ok(davit_peer_enable(0, 1));
    launch_and_wait((poke){u, 0, false});
    launch((poke){u + 1, 0, false});
    assert_ok(table()->device->peer_set(0, 1, false));
    assert_ok(davit_device_sync());
}

static void kernels_reach_what_a_gpu_reaches(void **state)
{
    (void)state;
    assert_stops(poke_pageable, "which is pageable");
    assert_stops(poke_untranslated, "not one of its arguments, to offset 3 of the allocation");
    assert_stops(poke_peer, "without peer access, at offset 1 of the allocation \"u\" (100 bytes "
                            "on device 1)");

    assert_ok(davit_device_set(1));
    char *pinned = allocate(1, DAVIT_MEMORY_PINNED, NULL, NULL);
    char *managed = allocate(1, DAVIT_MEMORY_MANAGED, NULL, NULL);
    assert_ok(davit_device_set(0));
    *pinned = *managed = 1;
    launch((poke){pinned, 0, false});
    launch_and_wait((poke){managed, 0, false});
    assert_true(*pinned == 0 && *managed == 0);
}

static char pinnable[64];

static void unpin_inside(void)
{
    assert_ok(table()->memory->pin(pinnable, sizeof pinnable, 0));
    table()->memory->unpin(pinnable + 1, 0);
}

static void unpin_under_a_copy(void)
{
    assert_ok(table()->memory->pin(pinnable, sizeof pinnable, 0));
    assert_ok(table()->memory->copy(array_u(), pinnable, sizeof pinnable, on_default));
    table()->memory->unpin(pinnable, 0);
    assert_ok(davit_device_sync());
}

static void copy_overlapping(void)
{
    char *u = array_u();

    assert_ok(table()->memory->copy(u + 9, u, 10, on_default));
}

static void destroy_a_busy_stream(void)
{
    dvt_queue queue = {NULL, 0};

    assert_ok(table()->stream->create(&queue.native, 0, false, 0));
    assert_ok(table()->memory->copy(array_u(), pinnable, 1, queue));
    table()->stream->destroy(queue);
}

static void wait_for_own_stream(void *stream)
{
    davit_stream_sync(stream);
}

static void call_from_a_callback(void)
{
    alarm(60); /* the mistake is a deadlock */
    assert_ok(davit_stream_call(NULL, wait_for_own_stream, DAVIT_STREAM_DEFAULT));
}

static void a_callback_must_not_call_the_library(void **state)
{
    (void)state;
    assert_stops(call_from_a_callback, "a stream's callback calls Davit");
}

static void the_rules_of_the_table_are_enforced(void **state)
{
    (void)state;
    assert_stops(unpin_inside, "is unpinned, but is not the base");
    assert_stops(unpin_under_a_copy, "unpinned or unmapped");
    assert_stops(copy_overlapping, "overlap");
    assert_stops(destroy_a_busy_stream, "a stream is destroyed before a copy on it has run");
}

static char *volatile nowhere = (char *)64;
static struct sigaction replaced;

static void exit_42(int number)
{
    (void)number;
    _exit(42);
}

/* As some MPI libraries do: say something, and hand the fault to the handler that was there. */
static void defer(int number)
{
    sigaction(number, &replaced, NULL);
}

static void handler_before(void)
{
    signal(SIGSEGV, exit_42);
    array_u();
    touch(nowhere);
}

static void handlers_defer_to_each_other(void)
{
    signal(SIGSEGV, exit_42);
    array_u();
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = defer}, &replaced);
    array_u();
    touch(nowhere);
}

static void handler_after(void)
{
    char *u = array_u();

    signal(SIGSEGV, exit_42);
    assert_ok(davit_device_sync());
    touch(u);
}

static void handler_between_launch_and_wait(void)
{
    launch((poke){nowhere, 0, true});
    signal(SIGSEGV, exit_42);
    assert_ok(davit_device_sync());
}

static void handler_put_back_by_signal(void)
{
    char *u = array_u();

    signal(SIGSEGV, signal(SIGSEGV, exit_42));
    touch(u + 5);
}

static void signal_is_sent(void)
{
    signal(SIGSEGV, exit_42);
    array_u();
    raise(SIGSEGV);
}

static void other_handlers_of_sigsegv_keep_their_faults(void **state)
{
    (void)state;
    void (*const bodies[])(void) = {handler_before, handlers_defer_to_each_other, signal_is_sent};
    struct sigaction before, after;
    child c;

    for (size_t k = 0; k < sizeof bodies / sizeof *bodies; k++) {
        child_run(&c, bodies[k]);
        assert_exited(&c, 42);
        assert_string_equal(c.output, "");
    }
    assert_stops(handler_after, "offset 0 of the allocation \"u\"");
    assert_stops(handler_between_launch_and_wait, "the poke touches the invalid address 0x40");
    assert_stops(handler_put_back_by_signal, "offset 5 of the allocation \"u\"");

    sigaction(SIGSEGV, NULL, &before);
    array_u();
    assert_ok(davit_finalize());
    sigaction(SIGSEGV, NULL, &after);
    assert_true(after.sa_handler == before.sa_handler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        check_test(the_host_cannot_touch_device_memory),
        check_test(guards_catch_writes_out_of_bounds),
        check_test(mpi_reaches_live_device_memory),
        check_test(work_needs_live_memory),
        check_test(kernels_reach_what_a_gpu_reaches),
        check_test(a_callback_must_not_call_the_library),
        check_test(the_rules_of_the_table_are_enforced),
        check_test(other_handlers_of_sigsegv_keep_their_faults),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
