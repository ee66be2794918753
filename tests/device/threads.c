/* Threads follow each other's streams while those come and go, each hears of its own bad index, and
 * pinned arrays are replaced meanwhile. */
#include "tests/copy/views.h"

#include <pthread.h>
#include <sys/mman.h>

enum { THREADS = 4, ROUNDS = 100, PINNED_BYTES = 1 << 16 };

static davit_view shared; /* which all read on their streams, and without one */

/* cmocka's assertions are not thread-safe. */
#define EXPECT(condition)                                                     \
    do {                                                                      \
        if (!(condition)) {                                                   \
            print_error("not so: %s (%s)\n", #condition, davit_last_error()); \
            return false;                                                     \
        }                                                                     \
    } while (0)
#define TRY(call) EXPECT((call) == DAVIT_SUCCESS)

static bool follows(const davit_view *own, int round)
{
    davit_stream stream;
    int got[2] = {0};

    TRY(davit_stream_create(&stream, NULL));
    TRY(davit_copy_scaled(own, &shared, round, stream));
    TRY(davit_memcpy(got, shared.data, sizeof got, NULL));
    TRY(davit_memcpy(got, own->data, sizeof got, NULL));
    TRY(davit_stream_destroy(stream));
    EXPECT(got[0] == round && got[1] == 2 * round);
    return true;
}

static bool hears_of_its_index(const davit_view *own, int round)
{
    davit_stream streams[2];
    davit_event event;
    davit_view index = *own, dst = *own;

    index.extent[0] = dst.extent[0] = 1;
    dst.data = (int *)own->data + 1;
    TRY(davit_stream_create(&streams[0], NULL));
    TRY(davit_stream_create(&streams[1], NULL));
    TRY(davit_event_create(&event, NULL));
    TRY(davit_fill(&index, &(int){round % 2}, DAVIT_TYPE_INT32, streams[0]));
    TRY(davit_gather(&dst, &index, &index, 0, DAVIT_OP_REPLACE, streams[0]));
    TRY(davit_event_record(event, streams[0]));
    TRY(davit_stream_wait(streams[1], event));
    EXPECT(davit_stream_destroy(streams[1]) == (round % 2 ? DAVIT_ERROR_BOUNDS : DAVIT_SUCCESS));
    TRY(davit_stream_destroy(streams[0]));
    TRY(davit_event_destroy(event));
    return true;
}

static bool replaces_a_pinned_array(const davit_view *own, int round)
{
    int *pages = NULL, got = 0;

    for (int k = 0; k < 2; k++) {
        pages = mmap(pages, PINNED_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (k ? MAP_FIXED : 0), -1, 0);
        EXPECT(pages != MAP_FAILED);
        *pages = round + k;
        if (k == 0)
            TRY(davit_pin(pages, PINNED_BYTES));
        TRY(davit_memcpy(own->data, pages, sizeof got, NULL));
        TRY(davit_memcpy(&got, own->data, sizeof got, NULL));
        EXPECT(got == round + k);
    }
    EXPECT(munmap(pages, PINNED_BYTES) == 0);
    TRY(davit_pool_trim(DAVIT_MEMORY_DEVICE, 0));
    return true;
}

static void *work(void *own)
{
    for (int round = 0; round < ROUNDS; round++)
        if (!follows(own, round) || !hears_of_its_index(own, round) ||
            (round % 10 == 0 && !replaces_a_pinned_array(own, round)))
            return NULL;
    return own;
}

TEST(threads_keep_order_and_errors_apart)
{
    static const int values[] = {1, 2};
    davit_view own[THREADS];
    pthread_t threads[THREADS];
    int passed = 0;

    shared = VIEW(ON_DEVICE(values), INT32, 2);
    for (int k = 0; k < THREADS; k++) {
        own[k] = VIEW(ON_DEVICE(values), INT32, 2);
        assert_int_equal(pthread_create(&threads[k], NULL, work, &own[k]), 0);
    }
    for (int k = 0; k < THREADS; k++) {
        void *result = NULL;

        assert_int_equal(pthread_join(threads[k], &result), 0);
        passed += result != NULL;
        assert_ok(davit_free(own[k].data, NULL));
    }
    assert_ok(davit_free(shared.data, NULL));
    assert_int_equal(passed, THREADS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_keep_order_and_errors_apart)};

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
