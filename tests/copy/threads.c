/* The threaded pipeline for large pageable copies, and its settings. */
#include "tests/copy/views.h"
#include <dirent.h>
#include <pthread.h>
#include <sched.h>

enum { ROWS = 3000, ROW = 500, COUNT = ROWS * ROW };

static void need_staging(void)
{
    if (on_backend("host"))
        skip_because("the host back end stages nothing");
}

/* Up whole, and down as one transposed half after the other. It is also run by several threads,
 * where cmocka's assertions must not be. */
static bool round_trip(int32_t salt, davit_stream stream)
{
    int32_t *given = malloc(COUNT * sizeof *given);
    int32_t *got = calloc(COUNT, sizeof *got);
    int32_t *device = NULL;
    bool good = given && got && !DAVIT_ALLOC(&device, COUNT, DAVIT_MEMORY_DEVICE, stream);

    for (int32_t k = 0; good && k < COUNT; k++)
        given[k] = k + salt;
    good = good && !davit_memcpy(device, given, COUNT * sizeof *given, stream);
    free(given);
    for (int half = 0; good && half < 2; half++) {
        const davit_view src = {device + half * ROW / 2, DAVIT_TYPE_INT32, 2, 4,
                                {ROW / 2, ROWS},         {4, 4 * ROW}};
        const davit_view dst = {got + half * COUNT / 2, DAVIT_TYPE_INT32, 2, 4,
                                {ROW / 2, ROWS},        {4 * ROWS, 4}};

        good = !davit_copy(&dst, &src, stream);
    }
    for (int32_t k = 0; good && k < COUNT; k++)
        good = got[k % ROW * ROWS + k / ROW] == k + salt;
    good = good && !davit_memcpy(got, device, COUNT * sizeof *got, stream);
    for (int32_t k = 0; good && k < COUNT; k++)
        good = got[k] == k + salt;
    if (!good)
        print_error("last error: %s\n", davit_last_error());
    free(got);
    return !davit_free(device, stream) && good;
}

static int thread_count(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;

    assert_non_null(tasks);
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}

static void set_pipeline(const char *chunk, const char *chunks, const char *threads,
                         const char *pin)
{
    assert_ok(davit_setting_set("COPY_CHUNK", chunk));
    assert_ok(davit_setting_set("COPY_CHUNKS", chunks));
    assert_ok(davit_setting_set("COPY_THREADS", threads));
    assert_ok(davit_setting_set("COPY_PIN", pin));
}

static size_t peak_pinned(void)
{
    davit_pool_info pool = {.size = sizeof pool};

    assert_ok(davit_pool_query(&pool, DAVIT_MEMORY_PINNED));
    return pool.peak_reserved_bytes;
}

TEST(every_setting_gives_the_same_bytes)
{
    static const char *const settings[][4] = {{NULL, NULL, NULL, NULL},
                                              {"64k", "1", "1", NULL},
                                              {"1M", "2", "3", NULL},
                                              {"300001", "32", "5", NULL},
                                              {"1M", NULL, NULL, "on"}};

    for (int k = 0; k < 5; k++) {
        set_pipeline(settings[k][0], settings[k][1], settings[k][2], settings[k][3]);
        assert_true(round_trip(k, k % 2 ? DAVIT_STREAM_DEFAULT : NULL));
    }
}

static void *travel(void *result)
{
    int32_t *salt = result;
    davit_stream stream;

    if (davit_stream_create(&stream, NULL) == DAVIT_SUCCESS && round_trip(*salt, stream) &&
        davit_stream_destroy(stream) == DAVIT_SUCCESS)
        *salt = 0;
    return NULL;
}

TEST(several_threads_share_the_helpers)
{
    for (int pin = 0; pin < 2; pin++) {
        int32_t salts[] = {1, 2, 3, 4};
        pthread_t threads[4];

        set_pipeline(NULL, NULL, "4", pin ? "on" : "off");
        for (int k = 0; k < 4; k++)
            assert_int_equal(pthread_create(&threads[k], NULL, travel, &salts[k]), 0);
        for (int k = 0; k < 4; k++)
            assert_int_equal(pthread_join(threads[k], NULL), 0);
        assert_memory_equal(salts, ((int32_t[4]){0}), sizeof salts);
    }
}

/* Reverses the order of an array's columns, one pair each, again and again. */
static void *shuffle(void *result)
{
    enum { PAIRS = 40, LENGTH = 20000, ROUNDS = 20 };
    int32_t *from = malloc(sizeof *from * 2 * PAIRS * LENGTH);
    davit_view dst[PAIRS];
    davit_view src[PAIRS];
    bool good = from != NULL;

    for (int32_t round = 0; good && round < ROUNDS; round++) {
        int32_t *to = from + PAIRS * LENGTH;

        for (int32_t k = 0; k < PAIRS * LENGTH; k++)
            from[k] = k + round;
        for (int k = 0; k < PAIRS; k++) {
            src[k] = (davit_view){from + k * LENGTH, DAVIT_TYPE_INT32, 1, 4, {LENGTH}, {4}};
            dst[k] = src[k];
            dst[k].data = to + (PAIRS - 1 - k) * LENGTH;
        }
        good = !davit_copy_batch(dst, src, PAIRS, NULL);
        for (int32_t k = 0; good && k < PAIRS * LENGTH; k++)
            good = to[k] == (PAIRS - 1 - k / LENGTH) * LENGTH + k % LENGTH + round;
    }
    free(from);
    *(bool *)result = good;
    return NULL;
}

/* Together they have more copies under way than the helpers can be told of. */
TEST(several_threads_share_the_helpers_for_batches)
{
    bool good[4] = {false};
    pthread_t threads[4];

    set_pipeline(NULL, NULL, "4", NULL);
    for (int k = 0; k < 4; k++)
        assert_int_equal(pthread_create(&threads[k], NULL, shuffle, &good[k]), 0);
    for (int k = 0; k < 4; k++) {
        assert_int_equal(pthread_join(threads[k], NULL), 0);
        assert_true(good[k]);
    }
}

TEST(helpers_keep_to_the_allowed_cores)
{
    cpu_set_t all;
    cpu_set_t one;

    need_staging();
    assert_ok(davit_finalize());
    set_pipeline(NULL, NULL, "1", NULL);
    assert_true(round_trip(0, NULL)); /* the vendor starts threads of its own */
    set_pipeline(NULL, NULL, NULL, NULL);

    const int before = thread_count();

    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    for (int core = 0; CPU_COUNT(&one) == 0; core++)
        if (CPU_ISSET(core, &all))
            CPU_SET(core, &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_true(round_trip(1, NULL));
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_in_range(thread_count(), 1, before);
    set_pipeline(NULL, NULL, "3", NULL);
    assert_true(round_trip(2, NULL));
    assert_in_range(thread_count(), before + 1, before + 2);
}

/* Swaps x and z within the host, and gives the number of threads that this started. */
static int helpers_of_a_host_copy(void)
{
    enum { X = 70, Y = 110, Z = 130, CELLS = X * Y * Z };
    static int32_t given[CELLS];
    static int32_t got[CELLS];
    davit_view src = VIEW(given, INT32, X, Y, Z);
    const davit_view dst = VIEW(got, INT32, Z, Y, X);

    for (int32_t k = 0; k < CELLS; k++)
        given[k] = got[k] = k + 1;
    assert_ok(davit_view_permute(&src, &src, (int[]){2, 1, 0}));
    assert_ok(davit_memcpy(got, given, 4, NULL)); /* a vendor starts threads of its own */

    const int before = thread_count();

    assert_ok(davit_copy(&dst, &src, NULL));
    for (int32_t k = 0; k < CELLS; k++)
        assert_int_equal(got[k], given[k / (Y * Z) + X * (k / Z % Y + Y * (k % Z))]);
    return thread_count() - before;
}

TEST(host_copies_take_this_ranks_share_of_the_cores)
{
    assert_ok(davit_finalize());
    set_pipeline(NULL, NULL, NULL, NULL);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "8192", 1);
    assert_true(helpers_of_a_host_copy() <= 0);
    unsetenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    set_pipeline(NULL, NULL, "4", NULL);
    assert_int_equal(helpers_of_a_host_copy(), 3);
}

TEST(queued_uploads_pin_at_most_64_mib)
{
    const size_t bytes = 48 << 20;

    need_staging();
    assert_ok(davit_finalize());
    set_pipeline(NULL, NULL, "16", NULL);
    assert_ok(davit_setting_set("CHECK_QUARANTINE", "0"));

    void *device = allocated(bytes, DAVIT_MEMORY_DEVICE, NULL);
    void *host = allocated(bytes, DAVIT_MEMORY_HOST, NULL);

    assert_ok(davit_memset(host, 1, bytes, NULL));
    for (int k = 0; k < 100; k++)
        assert_ok(davit_memcpy(device, host, k % 40 == 20 ? bytes : (size_t)(1 + k % 7) << 19,
                               DAVIT_STREAM_DEFAULT));
    assert_in_range(peak_pinned(), 1, 64 << 20);
}

TEST(pinning_in_place_needs_no_chunks_and_is_undone)
{
    static char host[5 << 20];
    davit_pointer_info info = {.size = sizeof info};

    need_staging();
    assert_ok(davit_finalize());
    set_pipeline(NULL, NULL, NULL, "on");
    memset(host, 3, sizeof host);
    assert_holds(ON_DEVICE(host), host, sizeof host);
    assert_int_equal(peak_pinned(), 0);
    assert_ok(davit_pointer_query(&info, host));
    assert_int_equal(info.memory, DAVIT_MEMORY_HOST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_setting_gives_the_same_bytes),
        cmocka_unit_test(several_threads_share_the_helpers),
        cmocka_unit_test(several_threads_share_the_helpers_for_batches),
        cmocka_unit_test(helpers_keep_to_the_allowed_cores),
        cmocka_unit_test(host_copies_take_this_ranks_share_of_the_cores),
        cmocka_unit_test(queued_uploads_pin_at_most_64_mib),
        cmocka_unit_test(pinning_in_place_needs_no_chunks_and_is_undone),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
