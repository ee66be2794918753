/* Bad input on one rank: every rank gets the error, nothing is written, and the next call works. */
#include "tests/collective/trial.h"
#include <stdio.h>

static bool is_last(void)
{
    return world_rank() + 1 == world_size();
}

static void need_two_ranks(void)
{
    if (world_size() < 2)
        skip_because("one rank cannot disagree");
}

static davit_status sum_later(const davit_view *dst, const davit_view *src, davit_op op,
                              davit_comm comm, davit_stream stream)
{
    davit_request request = NULL;

    assert_ok(davit_iallreduce(dst, src, op, comm, &request, stream));
    return davit_wait(request, NULL);
}

/* Both forms of allreduce refuse `bad` as the last rank's dst. */
static void assert_refused(const davit_view *good, const davit_view *bad, davit_op op,
                           davit_status status, const char *words, davit_comm comm)
{
    const davit_view *dst = is_last() ? bad : good;

    op = is_last() ? op : DAVIT_OP_SUM;
    assert_error(davit_allreduce(dst, NULL, op, comm, NULL), status, words);
    assert_error(sum_later(dst, NULL, op, comm, NULL), status, words);
    assert_all_equal(good, 1);
}

ON_ONE_SETUP(a_bad_argument_reaches_every_rank)
{
    char culprit[64];

    snprintf(culprit, sizeof culprit, "on rank %d: dst is NULL", world_size() - 1);
    for (int64_t count = FEW; count <= MANY; count += MANY - FEW) {
        const davit_view good = doubles_in(DAVIT_MEMORY_DEVICE, count, 1);
        davit_view bad = good;

        assert_refused(&good, NULL, DAVIT_OP_SUM, DAVIT_ERROR_ARGUMENT, culprit, comm);
        assert_refused(&good, &good, DAVIT_OP_REPLACE, DAVIT_ERROR_ARGUMENT, "op is 5", comm);
        bad.extent[0] += 1000;
        assert_refused(&good, &bad, DAVIT_OP_SUM, DAVIT_ERROR_BOUNDS, "dst", comm);
        bad = good;
        bad.stride[0] = 0;
        assert_refused(&good, &bad, DAVIT_OP_SUM, DAVIT_ERROR_ARGUMENT, "twice", comm);
        bad = line_of(good.data, DAVIT_TYPE_COMPLEX_FLOAT, count);
        assert_refused(&good, &bad, DAVIT_OP_MAX, DAVIT_ERROR_TYPE, "complex", comm);
        bad.type = DAVIT_TYPE_OPAQUE;
        assert_refused(&good, &bad, DAVIT_OP_SUM, DAVIT_ERROR_TYPE, "opaque", comm);
        bad = doubles_in(DAVIT_MEMORY_DEVICE, count, 1);
        assert_ok(davit_free(bad.data, NULL));
        assert_refused(&good, &bad, DAVIT_OP_SUM, DAVIT_ERROR_POINTER, "dst", comm);
        assert_ok(davit_free(good.data, NULL));
    }
    try_once(comm, 1, ALLREDUCE, LARGE, HOME_DEVICE, NULL);
}

ON_ONE_SETUP(bad_handles_and_roots_are_refused)
{
    double value = 1;
    const davit_view view = scalar_of(&value, DAVIT_TYPE_DOUBLE);
    davit_request request = NULL;
    davit_stream stale = NULL;

    assert_ok(davit_stream_create(&stale, NULL));
    assert_ok(davit_stream_destroy(stale));
    assert_error(davit_broadcast(&view, 0, NULL, NULL), DAVIT_ERROR_HANDLE, "communicator");
    assert_error(davit_broadcast(&view, 0, comm, is_last() ? stale : NULL), DAVIT_ERROR_HANDLE,
                 "stream");
    assert_error(davit_broadcast(&view, is_last() ? -1 : 0, comm, NULL), DAVIT_ERROR_ARGUMENT,
                 "root is -1");
    assert_error(davit_reduce_to(&view, NULL, DAVIT_OP_SUM, world_size(), comm, NULL),
                 DAVIT_ERROR_ARGUMENT, "root is");
    davit_status status =
        davit_iallreduce(&view, NULL, DAVIT_OP_SUM, comm, is_last() ? NULL : &request, NULL);
    if (!is_last()) {
        assert_ok(status);
        status = davit_wait(request, NULL);
    }
    assert_error(status, DAVIT_ERROR_ARGUMENT, "request is NULL");
    assert_true(value == 1);
}

ON_ONE_SETUP(dst_must_fit_src)
{
    const int size = world_size();
    const davit_view all = doubles_in(DAVIT_MEMORY_DEVICE, 2 * size, 1);
    double values[3] = {0};
    const davit_view three = line_of(values, DAVIT_TYPE_DOUBLE, 3);
    const davit_view two = line_of(values, DAVIT_TYPE_DOUBLE, 2);
    const davit_view integers = line_of(values, DAVIT_TYPE_INT64, 2);

    assert_error(davit_allgather(&all, is_last() ? &three : &two, comm, NULL), DAVIT_ERROR_SHAPE,
                 "dst has 2 elements a rank, but src has 3");
    assert_error(davit_gather_to(&all, &integers, 0, comm, NULL), DAVIT_ERROR_TYPE, "int64");
    assert_error(davit_allreduce(&two, &three, DAVIT_OP_SUM, comm, NULL), DAVIT_ERROR_SHAPE,
                 "dst has 2 elements, but src has 3");
    assert_error(davit_scatter_from(&two, NULL, 0, comm, NULL), DAVIT_ERROR_ARGUMENT,
                 "src is NULL");
    if (size > 1) {
        const davit_view uneven = line_of(all.data, DAVIT_TYPE_DOUBLE, 2 * size - 1);
        assert_error(davit_alltoall(&uneven, NULL, comm, NULL), DAVIT_ERROR_SHAPE, "equal blocks");
        assert_error(davit_gather_to(&all, NULL, 0, comm, NULL), DAVIT_ERROR_ARGUMENT, "on rank");
    }
    assert_all_equal(&all, 1);
    assert_ok(davit_free(all.data, NULL));
}

/* An all-to-all of two elements a rank, but for the last rank's first block of dst. */
static void assert_block_refused(int64_t count, int64_t offset, davit_status status,
                                 const char *words, davit_comm comm)
{
    const davit_view dst = doubles_in(DAVIT_MEMORY_DEVICE, 2 * world_size(), 1);
    const davit_view src = doubles_in(DAVIT_MEMORY_HOST, 2 * world_size(), 2);
    int64_t twos[MOST_RANKS];
    int64_t counts[MOST_RANKS];
    int64_t offsets[MOST_RANKS];

    for (int rank = 0; rank < MOST_RANKS; rank++) {
        const bool odd = rank == 0 && is_last();
        twos[rank] = 2;
        counts[rank] = odd ? count : 2;
        offsets[rank] = odd ? offset : 2 * (int64_t)rank;
    }
    assert_error(davit_alltoallv(&dst, counts, offsets, &src, twos, NULL, comm, NULL), status,
                 words);
    assert_error(davit_allgatherv(&dst, is_last() ? NULL : twos, NULL, NULL, comm, NULL),
                 DAVIT_ERROR_ARGUMENT, "counts of dst are NULL");
    assert_all_equal(&dst, 1);
    assert_ok(davit_free(dst.data, NULL));
    assert_ok(davit_free(src.data, NULL));
}

ON_ONE_SETUP(bad_blocks_are_refused)
{
    char pair[64];

    snprintf(pair, sizeof pair, "rank 0 sends a count of 2, but rank %d expects 1",
             world_size() - 1);
    assert_block_refused(1, 0, DAVIT_ERROR_MISMATCH, pair, comm);
    assert_block_refused(0, INT64_MIN, DAVIT_ERROR_MISMATCH, "expects 0", comm);
    assert_block_refused(-1, 0, DAVIT_ERROR_ARGUMENT, "negative count -1", comm);
    assert_block_refused(2, -1, DAVIT_ERROR_BOUNDS, "offset -1", comm);
    assert_block_refused(2, 2 * world_size() - 1, DAVIT_ERROR_BOUNDS, "does not lie", comm);
    assert_block_refused(INT64_MAX, INT64_MAX, DAVIT_ERROR_BOUNDS, "does not lie", comm);
    if (world_size() > 1)
        assert_block_refused(2, 1, DAVIT_ERROR_ARGUMENT, "overlap at offset 2", comm);
    try_once(comm, 2, ALLTOALLV, MEDIUM, HOMES, NULL);
}

static void disagree_about_reductions(davit_comm comm)
{
    const davit_view good = doubles_in(DAVIT_MEMORY_DEVICE, MANY, 1);
    const davit_view other = line_of(good.data, DAVIT_TYPE_INT64, MANY);

    /* Each of these counts would take another route. */
    for (int64_t count = 0; count < MANY; count = 30 * count + FEW) {
        const davit_view fewer = line_of(good.data, DAVIT_TYPE_DOUBLE, count);
        assert_refused(&good, &fewer, DAVIT_OP_SUM, DAVIT_ERROR_MISMATCH, "the count: rank", comm);
    }
    assert_refused(&good, &other, DAVIT_OP_SUM, DAVIT_ERROR_MISMATCH, "has int64", comm);
    assert_refused(&good, &good, DAVIT_OP_MIN, DAVIT_ERROR_MISMATCH, "has DAVIT_OP_MIN", comm);
    assert_error(davit_broadcast(&good, world_rank(), comm, NULL), DAVIT_ERROR_MISMATCH,
                 "the root: rank 0 has 0, and rank 1 has 1");
    assert_error(is_last() ? davit_broadcast(&good, 0, comm, NULL)
                           : davit_allreduce(&good, NULL, DAVIT_OP_SUM, comm, NULL),
                 DAVIT_ERROR_MISMATCH, "in davit_broadcast");
    assert_all_equal(&good, 1);
    assert_ok(davit_free(good.data, NULL));
    try_once(comm, 3, IALLREDUCE, LARGE, HOMES, NULL);
}

/* A non-blocking reduction's data is on its way before the ranks know. MPI reads messages as long
 * as these straight from the sender's memory. */
static void disagree_about_long_copies(davit_comm comm)
{
    enum { LONG = 1 << 20 };
    const davit_view whole = doubles_in(DAVIT_MEMORY_HOST, LONG, 1);

    for (int odd = 0; odd < world_size(); odd++) {
        const davit_view own =
            line_of(whole.data, DAVIT_TYPE_DOUBLE, world_rank() == odd ? SOME : LONG);

        assert_error(sum_later(&own, NULL, DAVIT_OP_SUM, comm, NULL), DAVIT_ERROR_MISMATCH,
                     "has 700");
    }
    assert_ok(sum_later(&whole, NULL, DAVIT_OP_SUM, comm, NULL));
    assert_all_equal(&whole, world_size());
    assert_ok(davit_free(whole.data, NULL));
}

static void disagree_about_blocks(davit_comm comm)
{
    const int64_t each = is_last() ? MANY : FEW;
    const davit_view all = doubles_in(DAVIT_MEMORY_DEVICE, each * world_size(), 1);
    const davit_view own = doubles_in(DAVIT_MEMORY_HOST, each, 2);
    davit_view opaque;
    int64_t counts[MOST_RANKS];

    for (int rank = 0; rank < MOST_RANKS; rank++)
        counts[rank] = each;
    assert_error(davit_gather_to(&all, &own, 0, comm, NULL), DAVIT_ERROR_MISMATCH, "has 5000");
    assert_error(davit_scatter_from(&own, &all, 0, comm, NULL), DAVIT_ERROR_MISMATCH, "has 5000");
    assert_error(davit_allgather(&all, &own, comm, NULL), DAVIT_ERROR_MISMATCH, "has 5000");
    assert_error(davit_alltoall(&all, NULL, comm, NULL), DAVIT_ERROR_MISMATCH, "has 5000");
    assert_error(davit_gatherv_to(&all, counts, NULL, &own, 0, comm, NULL), DAVIT_ERROR_MISMATCH,
                 "sends a count of 5000, but rank 0 expects 3");
    assert_error(davit_scatterv_from(&own, &all, counts, NULL, 0, comm, NULL), DAVIT_ERROR_MISMATCH,
                 "expects 5000");
    assert_error(davit_allgatherv(&all, counts, NULL, &own, comm, NULL), DAVIT_ERROR_MISMATCH,
                 "expects");
    assert_ok(davit_view_init_opaque(&opaque, own.data, is_last() ? 5 : 3, 0, NULL));
    assert_error(davit_broadcast(&opaque, 0, comm, NULL), DAVIT_ERROR_MISMATCH, "element size");
    assert_all_equal(&all, 1);
    assert_all_equal(&own, 2);
    assert_ok(davit_free(all.data, NULL));
    assert_ok(davit_free(own.data, NULL));
    try_once(comm, 4, ALLGATHERV, LARGE, HOMES, NULL);
}

static void ranks_must_agree(void **state)
{
    (void)state;
    need_two_ranks();
    on_default_setup(disagree_about_reductions);
    on_default_setup(disagree_about_long_copies);
    on_default_setup(disagree_about_blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_argument_reaches_every_rank),
        cmocka_unit_test(bad_handles_and_roots_are_refused), cmocka_unit_test(dst_must_fit_src),
        cmocka_unit_test(bad_blocks_are_refused), cmocka_unit_test(ranks_must_agree)};

    return RUN_UNDER_MPI(tests);
}
