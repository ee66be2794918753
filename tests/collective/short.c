/* Short queued reductions between ranks that have a GPU each, which have a kernel of their own. */
#include "tests/mpi/queued.h"

enum { MOST = 36, GAP = 2, ROUNDS = 6 }; /* MOST floats are too many for that kernel */

typedef struct ranks {
    davit_comm comm;
    davit_stream stream;
} ranks;

/* With `mixed`, rank 0 knows that it shares its GPU, and so takes the ordinary kernels. */
static ranks ranks_open(bool mixed)
{
    const davit_comm_options options = {.size = sizeof options, .queued = true};
    ranks made;

    assert_ok((world_size() == 1 ? davit__comm_create_looped
                                 : davit_comm_create_with)(&made.comm, MPI_COMM_WORLD, &options));
    if (!mixed || world_rank() > 0)
        davit__comm_deny_sharing(made.comm);
    assert_ok(davit_stream_create(&made.stream, NULL));
    return made;
}

static davit_view doubles_at(double *values, int64_t count)
{
    davit_view view;

    assert_ok(davit_view_init(&view, values, DAVIT_TYPE_DOUBLE, 1, &count));
    return view;
}

/* The sums of doubles depend on the order of the ranks. */
static double term(davit_type type, int rank, int round, int element)
{
    const int whole = (rank + 1) * (round + 2) + element % 7;

    return type == DAVIT_TYPE_DOUBLE ? (rank % 2 ? -1e9 : 1.0) / (whole + 0.1) : whole;
}

static double expected(davit_type type, davit_op op, int round, int element)
{
    double total = term(type, 0, round, element);

    for (int rank = 1; rank < world_size(); rank++) {
        const double next = term(type, rank, round, element);
        total = op == DAVIT_OP_SUM ? total + next : next > total ? next : total;
    }
    return total;
}

/* All rounds are queued before one wait. The odd ones are in place. */
static void reduce_rounds(const ranks *r, davit_type type, davit_op op, int count)
{
    const int64_t row = count + GAP;
    const davit_view src = line_in(DAVIT_MEMORY_DEVICE, type, ROUNDS * row);
    const davit_view dst = line_in(DAVIT_MEMORY_DEVICE, type, ROUNDS * row);
    double values[ROUNDS * (MOST + GAP)];
    const davit_view host = doubles_at(values, ROUNDS * row);

    for (int k = 0; k < ROUNDS * row; k++)
        values[k] = term(type, world_rank(), (int)(k / row), (int)(k % row));
    assert_ok(davit_copy(&src, &host, NULL));
    assert_ok(davit_copy(&dst, &host, NULL));
    for (int round = 0; round < ROUNDS; round++) {
        const davit_view from = part_of(&src, round * row, count, 1);
        const davit_view to = part_of(&dst, round * row, count, 1);

        assert_ok(davit_allreduce(&to, round % 2 ? NULL : &from, op, r->comm, r->stream));
    }
    assert_ok(davit_stream_sync(r->stream));
    assert_ok(davit_copy(&host, &dst, NULL));
    for (int k = 0; k < ROUNDS * row; k++) {
        const int round = (int)(k / row), element = (int)(k % row);

        assert_true(values[k] == (element < count ? expected(type, op, round, element)
                                                  : term(type, world_rank(), round, element)));
    }
    assert_ok(davit_free(src.data, NULL));
    assert_ok(davit_free(dst.data, NULL));
}

static void every_length_is_combined_in_rank_order(void **unused)
{
    static const int counts[] = {1, 2, 3, 16, 17, 32, MOST};
    static const davit_type types[] = {DAVIT_TYPE_DOUBLE, DAVIT_TYPE_FLOAT, DAVIT_TYPE_INT16};

    (void)unused;
    for (int mixed = 0; mixed < 2; mixed++) {
        const ranks r = ranks_open(mixed);

        for (size_t k = 0; k < sizeof counts / sizeof *counts; k++)
            for (size_t t = 0; t < sizeof types / sizeof *types; t++)
                reduce_rounds(&r, types[t], (k + t) % 3 == 2 ? DAVIT_OP_MAX : DAVIT_OP_SUM,
                              counts[k]);
        assert_ok(davit_stream_destroy(r.stream));
        assert_ok(davit_comm_destroy(r.comm));
    }
}

static void another_operation_on_one_rank_changes_no_result(void **unused)
{
    (void)unused;
    if (world_size() == 1)
        skip_because("one rank agrees with itself");
    for (int mixed = 0; mixed < 2; mixed++) {
        const ranks r = ranks_open(mixed);
        const davit_view data = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_DOUBLE, 1);
        const davit_op op = world_rank() == 1 ? DAVIT_OP_MAX : DAVIT_OP_SUM;
        double value = world_rank() + 1;

        reduce_rounds(&r, DAVIT_TYPE_DOUBLE, DAVIT_OP_SUM, 1);
        assert_ok(davit_memcpy(data.data, &value, sizeof value, NULL));

        davit_status status = davit_allreduce(&data, NULL, op, r.comm, r.stream);
        if (status == DAVIT_SUCCESS)
            status = davit_allreduce(&data, NULL, DAVIT_OP_SUM, r.comm, r.stream);
        const davit_status waited = davit_stream_destroy(r.stream);

        assert_int_equal(status ? status : waited, DAVIT_ERROR_MISMATCH);
        assert_ok(davit_memcpy(&value, data.data, sizeof value, NULL));
        assert_true(value == world_rank() + 1);
        assert_ok(davit_free(data.data, NULL));
        assert_ok(davit_comm_destroy(r.comm));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_length_is_combined_in_rank_order),
        cmocka_unit_test(another_operation_on_one_rank_changes_no_result),
    };

    start_mpi(false);
    return run_under_mpi(tests, sizeof tests / sizeof *tests);
}
