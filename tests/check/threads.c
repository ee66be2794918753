/* Eight threads start the library, allocate, copy and launch at once. cmocka's assertions are not
 * thread-safe, so a thread keeps its first failure for the main one. */
#include "tests/check/harness.h"

#include <pthread.h>

enum { THREADS = 8, ROUNDS = 60, MOST = 3000 };

static const char source[] =
    "#include <davit_kernel.h>\n"
    "DAVIT_KERNEL(twice, over(i), inout(double, 1, u), sum(double, total))\n"
    "{ DAVIT_AT(u, i) *= 2; DAVIT_SUM(total, DAVIT_AT(u, i)); }\n";

typedef struct worker {
    pthread_t thread;
    int number;
    davit_kernel kernel;
    davit_stream stream;
    char failure[600];
} worker;

static pthread_barrier_t barrier;
static davit_module shared_module;
static davit_stream shared_stream;

static bool passes(worker *w, davit_status status, const char *call)
{
    if (status != DAVIT_SUCCESS)
        snprintf(w->failure, sizeof w->failure, "%s: %s", call, davit_last_error());
    return status == DAVIT_SUCCESS;
}

#define TRY(call)                    \
    do {                             \
        if (!passes(w, call, #call)) \
            return false;            \
    } while (0)

#define EXPECT(condition)                                                   \
    do {                                                                    \
        if (!(condition)) {                                                 \
            snprintf(w->failure, sizeof w->failure, "not so: " #condition); \
            return false;                                                   \
        }                                                                   \
    } while (0)

/* Uploads integers, doubles them in a kernel, and downloads them in reverse. */
static bool round_trip(worker *w, int round, davit_stream stream)
{
    const int n = 1 + (round * 977 + w->number * 331) % MOST, first = 1000 * w->number + round;
    int in[MOST];
    double *u, *out, total = 0, expected = 0;

    for (int i = 0; i < n; i++)
        expected += 2 * (in[i] = first + i);
    TRY(DAVIT_ALLOC(&u, n, DAVIT_MEMORY_DEVICE, stream));
    TRY(DAVIT_ALLOC(&out, n, round % 2 ? DAVIT_MEMORY_PINNED : DAVIT_MEMORY_HOST, stream));
    const davit_view ints = {in, DAVIT_TYPE_INT32, 1, sizeof *in, {n}, {sizeof *in}};
    const davit_view field = {u, DAVIT_TYPE_DOUBLE, 1, sizeof *u, {n}, {sizeof *u}};
    const davit_view reversed = {out + n - 1, DAVIT_TYPE_DOUBLE, 1, sizeof *out, {n}, {-8}};
    const davit_arg args[] = {{&field, NULL}, {SCALAR(&total, DOUBLE), NULL}};
    TRY(davit_copy(&field, &ints, stream));
    TRY(davit_launch_count(w->kernel, n, args, 2, stream));
    TRY(davit_copy(&reversed, &field, stream));
    TRY(davit_free(u, stream));
    if (stream)
        TRY(davit_stream_sync(stream));
    EXPECT(total == expected);
    for (int i = 0; i < n; i++)
        EXPECT(out[n - 1 - i] == 2 * in[i]);
    TRY(davit_free(out, stream));
    return true;
}

/* Large enough for the pipeline's threads, which all callers share. */
static bool large_round_trip(worker *w)
{
    enum { COUNT = 1 << 18 };
    int *host, *device;

    TRY(DAVIT_ALLOC(&host, 2 * COUNT, DAVIT_MEMORY_HOST, NULL));
    TRY(DAVIT_ALLOC(&device, COUNT, DAVIT_MEMORY_DEVICE, w->stream));
    for (int i = 0; i < COUNT; i++)
        host[i] = i * THREADS + w->number;
    TRY(davit_memcpy(device, host, COUNT * sizeof *host, w->stream));
    TRY(davit_memcpy(host + COUNT, device, COUNT * sizeof *host, w->stream));
    EXPECT(memcmp(host, host + COUNT, COUNT * sizeof *host) == 0);
    TRY(davit_free(device, w->stream));
    TRY(davit_free(host, NULL));
    return true;
}

static bool on_a_passing_stream(worker *w, int round)
{
    davit_stream stream;
    davit_event event;
    bool done = false;

    TRY(davit_stream_create(&stream, NULL));
    TRY(davit_event_create(&event, NULL));
    TRY(davit_event_record(event, w->stream));
    TRY(davit_stream_wait(stream, event));
    TRY(davit_event_query(&done, event));
    TRY(davit_event_destroy(event));
    if (!round_trip(w, round, stream))
        return false;
    TRY(davit_stream_destroy(stream));
    return true;
}

/* The current device and the error line are the thread's own. */
static bool keeps_its_own_state(worker *w, int device)
{
    char words[32];
    int current;

    snprintf(words, sizeof words, "no device %d", -1 - w->number);
    EXPECT(davit_device_set(-1 - w->number) == DAVIT_ERROR_DEVICE);
    EXPECT(strstr(davit_last_error(), words));
    TRY(davit_device_get(&current));
    EXPECT(current == device);
    return true;
}

static bool work(worker *w)
{
    davit_module module = shared_module;
    int count;

    TRY(davit_device_count(&count));
    const int device = w->number % count;
    TRY(davit_device_set(device));
    if (!shared_module)
        TRY(davit_module_create(&module, source, NULL));
    TRY(davit_kernel_get(&w->kernel, module, "twice"));
    TRY(davit_stream_create(&w->stream, NULL));
    const davit_stream streams[] = {w->stream, NULL, DAVIT_STREAM_DEFAULT,
                                    device == 0 && shared_stream ? shared_stream : w->stream};
    for (int round = 0; round < ROUNDS; round++) {
        if (!(round % 5 < 4 ? round_trip(w, round, streams[round % 5])
                            : on_a_passing_stream(w, round) && keeps_its_own_state(w, device)))
            return false;
        if (round % 30 == 0 && !large_round_trip(w))
            return false;
        if (round % 16 == w->number)
            TRY(davit_pool_trim(round % 2 ? DAVIT_MEMORY_DEVICE : DAVIT_MEMORY_PINNED, 0));
    }
    TRY(davit_stream_destroy(w->stream));
    if (!shared_module)
        TRY(davit_module_destroy(module));
    return true;
}

static void *start(void *w)
{
    pthread_barrier_wait(&barrier);
    work(w);
    return NULL;
}

static void run_workers(void)
{
    worker workers[THREADS] = {0};

    assert_int_equal(pthread_barrier_init(&barrier, NULL, THREADS), 0);
    for (int k = 0; k < THREADS; k++) {
        workers[k].number = k;
        assert_int_equal(pthread_create(&workers[k].thread, NULL, start, &workers[k]), 0);
    }
    for (int k = 0; k < THREADS; k++)
        assert_int_equal(pthread_join(workers[k].thread, NULL), 0);
    pthread_barrier_destroy(&barrier);
    for (int k = 0; k < THREADS; k++)
        if (workers[k].failure[0])
            fail_msg("thread %d: %s", k, workers[k].failure);
}

static void threads_start_the_library_and_share_nothing(void **state)
{
    (void)state;
    run_workers();
}

static void threads_share_a_module_a_stream_and_freed_memory(void **state)
{
    (void)state;
    set_number("CHECK_QUARANTINE", 0);
    set_number("CHECK_OVERTAKE", 1);
    assert_ok(davit_module_create(&shared_module, source, NULL));
    assert_ok(davit_stream_create(&shared_stream, NULL));
    run_workers();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        check_test(threads_start_the_library_and_share_nothing),
        check_test(threads_share_a_module_a_stream_and_freed_memory),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
