/* The pools: reuse in stream order, their bounds, and giving memory back. */
#include "tests/support.h"

#define MIB ((size_t)1 << 20)

static uint64_t random_below(uint64_t limit)
{
    static uint64_t state = 1;

    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 24) % limit;
}

static int start_afresh(void **state)
{
    (void)state;
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("CHECK_QUARANTINE", "0"));
    assert_ok(davit_setting_set("CHECK_POISON", "4k"));
    return 0;
}

static void block_is_reused_at_once_on_its_stream(void **state)
{
    davit_stream stream = NULL;

    (void)state;
    assert_ok(davit_stream_create(&stream, NULL));
    for (davit_memory memory = DAVIT_MEMORY_DEVICE; memory <= DAVIT_MEMORY_PINNED; memory++) {
        void *first = NULL;
        void *second = NULL;
        assert_ok(davit_alloc(&first, MIB, memory, stream));
        assert_ok(davit_memset(first, 1, MIB, stream));
        assert_ok(davit_free(first, stream));
        assert_ok(davit_alloc(&second, MIB, memory, stream));
        assert_ptr_equal(first, second);
        assert_ok(davit_free(second, stream));
    }
    assert_ok(davit_stream_destroy(stream));
}

/* Each block is read back by a copy that is still queued when the block is freed. */
static void block_is_never_reused_early_on_another_stream(void **state)
{
    enum { STREAMS = 3, ROUNDS = 600, BYTES = 1 << 20 };
    davit_stream streams[STREAMS];
    unsigned char *seen = NULL;

    (void)state;
    assert_ok(DAVIT_ALLOC(&seen, ROUNDS, DAVIT_MEMORY_PINNED, NULL));
    for (int k = 0; k < STREAMS; k++)
        assert_ok(davit_stream_create(&streams[k], NULL));
    for (int round = 0; round < ROUNDS; round++) {
        davit_stream stream = streams[random_below(STREAMS)];
        const size_t bytes = 1 + random_below(BYTES);
        char *block = NULL;
        assert_ok(DAVIT_ALLOC(&block, bytes, DAVIT_MEMORY_DEVICE, stream));
        assert_ok(davit_memset(block, (unsigned char)round, bytes, stream));
        assert_ok(davit_memcpy(&seen[round], block + bytes / 2, 1, stream));
        assert_ok(davit_free(block, stream));
        if (random_below(20) == 0)
            assert_ok(davit_stream_sync(streams[random_below(STREAMS)]));
    }
    for (int k = 0; k < STREAMS; k++)
        assert_ok(davit_stream_destroy(streams[k]));
    for (int round = 0; round < ROUNDS; round++)
        assert_int_equal(seen[round], (unsigned char)round);
    assert_ok(davit_free(seen, NULL));
}

/* As the staging of a pageable copy does: taken for the host, and freed behind the copy. */
static void block_freed_on_a_stream_is_reused_without_one_after_a_wait(void **state)
{
    davit_stream stream = NULL;
    void *first = NULL;

    (void)state;
    assert_ok(davit_stream_create(&stream, NULL));
    for (int round = 0; round < 5; round++) {
        void *block = NULL;
        assert_ok(davit_alloc(&block, 1000, DAVIT_MEMORY_PINNED, NULL));
        first = first ? first : block;
        assert_ptr_equal(block, first);
        assert_ok(davit_free(block, stream));
        assert_ok(davit_stream_sync(stream));
    }
    assert_ok(davit_stream_destroy(stream));
}

static void free_without_a_stream_waits_for_every_stream(void **state)
{
    davit_stream stream = NULL;
    char *block = NULL;
    char *seen = NULL;

    (void)state;
    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(DAVIT_ALLOC(&seen, 1, DAVIT_MEMORY_PINNED, NULL));
    assert_ok(DAVIT_ALLOC(&block, 16 * MIB, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_memset(block, 7, 16 * MIB, stream));
    assert_ok(davit_memcpy(seen, block, 1, stream));
    assert_ok(davit_free(block, NULL));
    assert_int_equal(*seen, 7);
    assert_ok(davit_free(seen, NULL));
    assert_ok(davit_stream_destroy(stream));
}

static void check_interior(const char *block, size_t bytes)
{
    davit_pointer_info info = {.size = sizeof info};

    assert_ok(davit_pointer_query(&info, block + random_below(bytes)));
    assert_ptr_equal(info.base, block);
    assert_int_equal(info.bytes, bytes);
    assert_int_equal((uintptr_t)block % 256, 0);
}

/* Sizes spread evenly over the powers of two, whose range drifts, with a large array now and then.
 */
static void mixed_workload_stays_within_its_bound(void **state)
{
    enum { LIVE = 400, STEPS = 60000 };
    static char *blocks[LIVE];
    static size_t sizes[LIVE];
    static davit_stream owners[LIVE];
    davit_stream streams[3] = {NULL};
    size_t slab = 64 * MIB; /* the largest */

    (void)state;
    assert_ok(davit_stream_create(&streams[0], NULL));
    assert_ok(davit_stream_create(&streams[1], NULL));
    streams[2] = DAVIT_STREAM_DEFAULT;
    for (int step = 0; step < STEPS; step++) {
        const size_t k = random_below(LIVE);
        const size_t least = (size_t)256 << random_below(10 + (uint64_t)step / 5000 % 4 * 2);
        if (blocks[k])
            check_interior(blocks[k], sizes[k]);
        assert_ok(davit_free(blocks[k], owners[k] ? owners[k] : streams[0]));
        sizes[k] = random_below(1000) ? least + random_below(least) : (33 + random_below(60)) * MIB;
        owners[k] = streams[random_below(3)];
        assert_ok(DAVIT_ALLOC(&blocks[k], sizes[k], DAVIT_MEMORY_DEVICE, owners[k]));

        slab = sizes[k] > slab ? sizes[k] : slab;

        const davit_pool_info info = pool_info(DAVIT_MEMORY_DEVICE);
        if (info.reserved_bytes > info.peak_used_bytes / 4 * 5 + slab)
            fail_msg("step %d: %zu MiB reserved for a peak of %zu", step, info.reserved_bytes / MIB,
                     info.peak_used_bytes / MIB);
    }
    for (int k = 0; k < LIVE; k++)
        assert_ok(davit_free(blocks[k], owners[k]));
    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).reserved_bytes, 0);
    assert_ok(davit_stream_destroy(streams[0]));
    assert_ok(davit_stream_destroy(streams[1]));
}

static void statistics_trimming_and_the_threshold(void **state)
{
    davit_stream stream = NULL;
    void *blocks[2];

    (void)state;
    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_alloc(&blocks[0], 40 * MIB, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_alloc(&blocks[1], 1000, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_free(blocks[0], stream));
    davit_pool_info info = pool_info(DAVIT_MEMORY_DEVICE);
    assert_int_equal(info.used_bytes, 1000);
    assert_int_equal(info.peak_used_bytes, 40 * MIB + 1000);
    assert_int_equal(info.allocations, 1);
    assert_int_equal(info.slabs, 2);

    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, info.reserved_bytes));
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).slabs, 2);
    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).slabs, 1);

    assert_ok(davit_setting_set("POOL_THRESHOLD", "0"));
    assert_ok(davit_free(blocks[1], stream));
    assert_ok(davit_stream_sync(stream));
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).reserved_bytes, 0);
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).peak_reserved_bytes, info.reserved_bytes);
    assert_ok(davit_setting_set("POOL_THRESHOLD", NULL));
    assert_ok(davit_stream_destroy(stream));
}

static void cached_memory_goes_back_before_none_is_left(void **state)
{
    davit_stream stream = NULL;
    void *block = NULL;
    void *none = NULL;

    (void)state;
    if (!on_backend("check"))
        skip_because("only the check back end has a memory limit that a test may reach");
    assert_ok(davit_setting_set("CHECK_MEMORY", "100M"));
    assert_ok(davit_stream_create(&stream, NULL));
    for (size_t mebibytes = 90; mebibytes > 10; mebibytes -= 20) {
        assert_ok(davit_alloc(&block, mebibytes * MIB, DAVIT_MEMORY_DEVICE, NULL));
        assert_ok(davit_free(block, stream));
    }
    assert_error(davit_alloc(&none, 101 * MIB, DAVIT_MEMORY_DEVICE, NULL),
                 DAVIT_ERROR_OUT_OF_MEMORY, "105906176 bytes of device memory");
    assert_null(none);
    assert_ok(davit_stream_destroy(stream));
    assert_ok(davit_setting_set("CHECK_MEMORY", NULL));
}

static void exported_slab_outlives_free_and_trim(void **state)
{
    davit_ipc_handle handle;
    char *block = NULL;
    void *mapped = NULL;

    (void)state;
    assert_ok(DAVIT_ALLOC(&block, 1000, DAVIT_MEMORY_DEVICE, NULL));
    if (on_backend("host")) {
        assert_error(davit_ipc_export(&handle, block), DAVIT_ERROR_UNSUPPORTED, "no IPC");
        assert_ok(davit_free(block, NULL));
        return;
    }
    assert_error(davit_ipc_export(&handle, &mapped), DAVIT_ERROR_POINTER, "davit_alloc");
    assert_ok(davit_ipc_export(&handle, block + 8));
    assert_ok(davit_ipc_import(&mapped, &handle));
    assert_ptr_equal(mapped, block + 8);
    assert_ok(davit_ipc_close(mapped));
    assert_error(davit_ipc_close(mapped), DAVIT_ERROR_POINTER, "closed");

    assert_ok(davit_free(block, NULL));
    assert_ok(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).slabs, 1);
    assert_ok(davit_ipc_release(&handle));
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).slabs, 0);
    assert_error(davit_ipc_release(&handle), DAVIT_ERROR_HANDLE, "no live export");
    memset(&handle, 0, sizeof handle);
    assert_error(davit_ipc_import(&mapped, &handle), DAVIT_ERROR_HANDLE, "davit_ipc_export");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(block_is_reused_at_once_on_its_stream, start_afresh),
        cmocka_unit_test_setup(block_is_never_reused_early_on_another_stream, start_afresh),
        cmocka_unit_test_setup(block_freed_on_a_stream_is_reused_without_one_after_a_wait,
                               start_afresh),
        cmocka_unit_test_setup(free_without_a_stream_waits_for_every_stream, start_afresh),
        cmocka_unit_test_setup(mixed_workload_stays_within_its_bound, start_afresh),
        cmocka_unit_test_setup(statistics_trimming_and_the_threshold, start_afresh),
        cmocka_unit_test_setup(cached_memory_goes_back_before_none_is_left, start_afresh),
        cmocka_unit_test_setup(exported_slab_outlives_free_and_trim, start_afresh),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
