/* Uploads of pageable memory, on both sides of each size at which they take another way. */
#include "tests/copy/views.h"
#include <time.h>

enum { KIB = 1 << 10, MIB = 1 << 20, MARGIN = 128, BLANK = 0xee, GAP = 5 };

typedef struct upload {
    int64_t row;  /* bytes in a run */
    int64_t rows; /* which lie GAP bytes apart in the source */
    int64_t src_offset;
    int64_t dst_offset;
    bool reversed; /* the rows are */
} upload;

static void doze(void *unused)
{
    (void)unused;
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* The source is spoilt on return, while the stream is still busy. The upload must follow a fill on
 * that stream, whose bytes around the target must stay. */
static void expect_arrives(const upload *job, davit_stream stream)
{
    const int64_t bytes = job->row * job->rows;
    const int64_t pitch = job->row + GAP;
    const size_t src_bytes = (size_t)(pitch * job->rows + MARGIN);
    const size_t dst_bytes = (size_t)bytes + MARGIN;
    davit_stream busy = stream ? stream : DAVIT_STREAM_DEFAULT;
    uint64_t *words = malloc(src_bytes + sizeof *words);
    char *expected = malloc(dst_bytes);
    char *device = allocated(dst_bytes, DAVIT_MEMORY_DEVICE, NULL);
    davit_view src = VIEW((char *)words + job->src_offset, UINT8, job->row, job->rows);

    assert_true(words && expected);
    for (size_t k = 0; k <= src_bytes / sizeof *words; k++)
        words[k] = (k + dst_bytes) * UINT64_C(0x9e3779b97f4a7c15);
    src.stride[1] = pitch;
    if (job->reversed)
        src = sliced(src, 1, job->rows - 1, job->rows, -1);
    memset(expected, BLANK, dst_bytes);
    for (int64_t k = 0; k < job->rows; k++)
        memcpy(expected + job->dst_offset + k * job->row, (char *)src.data + k * src.stride[1],
               (size_t)job->row);

    assert_ok(davit_stream_call(busy, doze, NULL));
    assert_ok(davit_memset(device, BLANK, dst_bytes, busy));
    assert_ok(
        davit_copy(AT(VIEW(device + job->dst_offset, UINT8, job->row, job->rows)), &src, stream));
    memset(words, 0, src_bytes);
    assert_ok(davit_stream_sync(busy));
    assert_ok(davit_memcpy(words, device, dst_bytes, NULL));
    if (memcmp(words, expected, dst_bytes) != 0)
        fail_msg("%lld rows of %lld bytes, from offset %d to offset %d, %s a stream",
                 (long long)job->rows, (long long)job->row, (int)job->src_offset,
                 (int)job->dst_offset, stream ? "on" : "without");
    assert_ok(davit_free(device, NULL));
    free(expected);
    free(words);
}

/* Contiguous, and in rows of an odd length, up to `threshold` and just beyond. */
static void expect_both_sides(int64_t threshold, int64_t row, int offset, davit_stream stream)
{
    for (int beyond = 0; beyond < 2; beyond++) {
        expect_arrives(&(upload){threshold + beyond, 1, offset, offset * 7 % 64, false}, stream);
        expect_arrives(&(upload){row, threshold / row + beyond, offset, offset * 3 % 64, beyond},
                       stream);
    }
}

TEST(tiny_uploads_are_read_before_the_call_returns)
{
    static const int64_t sizes[] = {1, 8, 63, 1000, 4097, 20001};
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, NULL));
    for (int k = 0; k < 6 * 2; k++) {
        const upload job = {sizes[k / 2], 1, k % 2 * 3, k % 2 * 17, false};

        expect_arrives(&job, stream);
        expect_arrives(&job, DAVIT_STREAM_DEFAULT);
    }
    assert_ok(davit_stream_destroy(stream));
}

TEST(short_uploads_arrive_at_any_address)
{
    static const int64_t rows[] = {1, 37, 1001, 16 * KIB + 3};
    static const int offsets[] = {0, 1, 16, 63};
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, NULL));
    for (int k = 0; k < 4 * 4 * 2; k++) {
        const int less = k / 4 % 2 * 61;

        expect_both_sides(32 * KIB - less, rows[k % 4], offsets[k / 4 % 4], k / 16 ? stream : NULL);
        expect_both_sides(256 * KIB + less, rows[k % 4], offsets[k / 4 % 4],
                          k / 16 ? stream : NULL);
    }
    assert_ok(davit_stream_destroy(stream));
}

TEST(uploads_that_threads_share_arrive)
{
    assert_ok(davit_setting_set("COPY_THREADS", "3"));
    expect_both_sides(5 * MIB + 11, 37, 1, NULL);
    expect_both_sides(5 * MIB + 11, 300007, 33, DAVIT_STREAM_DEFAULT);
    assert_ok(davit_setting_set("COPY_THREADS", NULL));
}

TEST(long_uploads_arrive)
{
    expect_both_sides(32 * MIB, 4099, 3, DAVIT_STREAM_DEFAULT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_uploads_are_read_before_the_call_returns),
        cmocka_unit_test(short_uploads_arrive_at_any_address),
        cmocka_unit_test(uploads_that_threads_share_arrive),
        cmocka_unit_test(long_uploads_arrive),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
