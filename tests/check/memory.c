/* The memory of check: poison, limits, devices, and the vendors' rules for pinning. */
#include "tests/check/harness.h"

#include <math.h>
#include <sys/mman.h>

static const dvt_queue on_default = {NULL, 0};

/* Reads under the core, which would refuse freed memory. */
static double peek(const double *address)
{
    double value = 0;

    assert_ok(table()->memory->copy(&value, address, sizeof value, on_default));
    assert_ok(table()->stream->sync(on_default));
    return value;
}

static void fresh_memory_is_nan_in_both_precisions(void **state)
{
    (void)state;
    const davit_memory kinds[] = {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_PINNED, DAVIT_MEMORY_MANAGED};

    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        const double *array = allocate(5001 * sizeof *array, kinds[k], NULL, NULL);

        for (int i = 0; i <= 5000; i += 250) {
            const double value = peek(&array[i]);
            float halves[2];

            memcpy(halves, &value, sizeof value);
            assert_true(isnan(value) && isnan(halves[0]) && isnan(halves[1]));
        }
    }
}

static void freed_memory_is_poisoned_when_its_stream_gets_there(void **state)
{
    (void)state;
    double *pinned = allocate(sizeof *pinned, DAVIT_MEMORY_PINNED, NULL, NULL);

    *pinned = 1;
    assert_ok(davit_free(pinned, DAVIT_STREAM_DEFAULT));
    assert_true(*pinned == 1);
    assert_ok(davit_device_sync());
    assert_true(isnan(*pinned));
}

static void a_large_allocation_is_poisoned_at_its_ends(void **state)
{
    (void)state;
    const size_t count = (size_t)1 << 29, end = 1024;

    set_number("CHECK_POISON", (int64_t)(2 * end * sizeof(double)));
    const double *array = allocate(count * sizeof *array, DAVIT_MEMORY_DEVICE, NULL, NULL);
    assert_true(isnan(peek(&array[0])) && isnan(peek(&array[end - 1])));
    assert_true(isnan(peek(&array[count - end])) && isnan(peek(&array[count - 1])));
    assert_false(isnan(peek(&array[end])));
}

/* How many allocations, each freed at once, it takes for the first address to come back. */
static int turns_until_reuse(int quarantine)
{
    assert_ok(davit_finalize());
    set_number("CHECK_QUARANTINE", quarantine);
    void *first = allocate(64, DAVIT_MEMORY_DEVICE, NULL, NULL), *next = first;
    int turns = 0;

    do {
        assert_ok(davit_free(next, NULL));
        next = allocate(64, DAVIT_MEMORY_DEVICE, NULL, NULL);
    } while (++turns < 100 && next != first);
    return turns;
}

static void the_quarantine_delays_reuse(void **state)
{
    (void)state;
    assert_int_equal(turns_until_reuse(0), 1);
    assert_in_range(turns_until_reuse(20), 21, 100);
}

static void each_device_has_a_limit_of_its_own(void **state)
{
    (void)state;
    const size_t mebibyte = 1 << 20;
    size_t free_bytes, total_bytes;
    void *more;

    assert_ok(davit_setting_set("CHECK_MEMORY", "256M"));
    set_number("CHECK_POISON", 64);
    void *most = allocate(200 * mebibyte, DAVIT_MEMORY_DEVICE, NULL, NULL);
    assert_ok(davit_device_query_memory(&free_bytes, &total_bytes, 0));
    assert_int_equal(total_bytes, 256 * mebibyte);
    assert_in_range(free_bytes, 0, 56 * mebibyte);
    assert_error(davit_alloc(&more, 100 * mebibyte, DAVIT_MEMORY_DEVICE, NULL),
                 DAVIT_ERROR_OUT_OF_MEMORY, "DAVIT_CHECK_MEMORY");
    assert_ok(davit_device_set(1));
    allocate(200 * mebibyte, DAVIT_MEMORY_DEVICE, NULL, NULL);
    assert_ok(davit_device_set(0));
    assert_ok(davit_free(most, NULL));
    allocate(220 * mebibyte, DAVIT_MEMORY_DEVICE, NULL, NULL);
}

static void a_huge_request_is_out_of_memory_whatever_the_limit(void **state)
{
    (void)state;
    void *slab;

    assert_ok(davit_setting_set("CHECK_MEMORY", "unlimited"));
    assert_error(table()->memory->alloc(&slab, (size_t)1 << 62, DAVIT_MEMORY_DEVICE, 0),
                 DAVIT_ERROR_OUT_OF_MEMORY, "cannot map");
    assert_error(table()->memory->alloc(&slab, (size_t)1 << 62, DAVIT_MEMORY_PINNED, 0),
                 DAVIT_ERROR_OUT_OF_MEMORY, "of the host");
}

static void allocate_more_slabs_than_descriptors(void)
{
    struct rlimit limit;
    void *slab;

    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = 32;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    for (int k = 0; k < 64; k++)
        assert_ok(table()->memory->alloc(&slab, 4096, DAVIT_MEMORY_DEVICE, 0));
}

static void the_soft_limit_on_files_does_not_limit_slabs(void **state)
{
    (void)state;
    child c;

    child_run(&c, allocate_more_slabs_than_descriptors);
    assert_exited(&c, 0);
}

static void peer_access_follows_the_setting(void **state)
{
    (void)state;
    const char *const words[] = {"all", "pairs", "none"};

    for (int k = 0; k < 3; k++) {
        int count;

        assert_ok(davit_finalize());
        set_number("CHECK_DEVICES", 5);
        assert_ok(davit_setting_set("CHECK_PEERS", words[k]));
        assert_ok(davit_device_count(&count));
        assert_int_equal(count, 5);
        assert_int_equal(peer_info(3, 2).possible, k < 2);
        assert_int_equal(peer_info(1, 2).possible, k < 1);
    }
    assert_error(davit_peer_enable(0, 1), DAVIT_ERROR_UNSUPPORTED, "device 1");
}

static void ranks_form_nodes(void **state)
{
    (void)state;
    assert_int_equal(table()->node(7), table()->node(0));
    set_number("CHECK_NODE_RANKS", 3);
    assert_int_equal(table()->node(2), table()->node(0));
    assert_int_not_equal(table()->node(3), table()->node(2));
}

static void pinning_follows_cuda(void **state)
{
    (void)state;
    static char buffer[300];
    const dvt_memory_ops *memory = table()->memory;
    void *device = allocate(300, DAVIT_MEMORY_DEVICE, NULL, NULL);
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *unreadable = mmap(NULL, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    dvt_place place;

    assert_ok(memory->pin(buffer + 100, 100, 0));
    assert_ok(memory->locate(&place, buffer + 199));
    assert_int_equal(place.memory, DAVIT_MEMORY_PINNED);
    assert_ptr_equal(place.base, buffer + 100);
    assert_error(memory->pin(buffer, 101, 0), DAVIT_ERROR_RUNTIME, "overlap");
    assert_error(memory->pin(device, 1, 0), DAVIT_ERROR_RUNTIME, "overlap");
    assert_error(memory->copy(device, buffer + 100, 101, on_default), DAVIT_ERROR_RUNTIME, "past");
    munmap(unreadable, page);
    assert_error(memory->pin(unreadable, 1, 0), DAVIT_ERROR_RUNTIME, "can be written");
    memory->unpin(buffer + 100, 0);
    assert_ok(memory->locate(&place, buffer + 100));
    assert_int_equal(place.memory, DAVIT_MEMORY_HOST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        check_test(fresh_memory_is_nan_in_both_precisions),
        check_test(freed_memory_is_poisoned_when_its_stream_gets_there),
        check_test(a_large_allocation_is_poisoned_at_its_ends),
        check_test(the_quarantine_delays_reuse),
        check_test(each_device_has_a_limit_of_its_own),
        check_test(a_huge_request_is_out_of_memory_whatever_the_limit),
        check_test(the_soft_limit_on_files_does_not_limit_slabs),
        check_test(peer_access_follows_the_setting),
        check_test(ranks_form_nodes),
        check_test(pinning_follows_cuda),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
