/* Small blocking collectives within a node, which meet in shared memory, among non-blocking ones,
 * which go through MPI. */
#include "tests/collective/setups.h"

#include <time.h>

enum { ROUNDS = 600, MOST_OPEN = 3 };

static int collectives;

int MPI_Iallgather(const void *src, int src_count, MPI_Datatype src_type, void *dst, int count,
                   MPI_Datatype type, MPI_Comm comm, MPI_Request *request)
{
    collectives++;
    return PMPI_Iallgather(src, src_count, src_type, dst, count, type, comm, request);
}

static unsigned draw(uint64_t *state, unsigned choices)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (unsigned)(*state >> 33) % choices;
}

/* Their sum depends on the order of the ranks. */
static double term(int rank, int round)
{
    return (rank % 2 ? -1e9 : 1.0) / (round + rank + 0.1);
}

static double total(int round)
{
    double sum = term(0, round);

    for (int rank = 1; rank < world_size(); rank++)
        sum += term(rank, round);
    return sum;
}

static void sum_now(davit_comm comm, int round)
{
    double value = term(world_rank(), round);
    const davit_view view = scalar_of(&value, DAVIT_TYPE_DOUBLE);

    assert_ok(davit_allreduce(&view, NULL, DAVIT_OP_SUM, comm, NULL));
    assert_true(value == total(round));
}

static void sum_among_open_ones(davit_comm comm, int round, int open)
{
    davit_request requests[MOST_OPEN];
    int64_t values[MOST_OPEN];

    for (int k = 0; k < open; k++) {
        const davit_view view = scalar_of(&values[k], DAVIT_TYPE_INT64);

        values[k] = round + k;
        assert_ok(davit_iallreduce(&view, NULL, DAVIT_OP_SUM, comm, &requests[k], NULL));
    }
    sum_now(comm, round);
    for (int k = 0; k < open; k++) {
        assert_ok(davit_wait(requests[k], NULL));
        assert_int_equal(values[k], (round + k) * world_size());
    }
}

static void disagree_about_blocking(davit_comm comm, int odd_rank)
{
    double value = 1;
    const davit_view view = scalar_of(&value, DAVIT_TYPE_DOUBLE);
    davit_request request = NULL;

    if (world_rank() == odd_rank)
        assert_ok(davit_iallreduce(&view, NULL, DAVIT_OP_SUM, comm, &request, NULL));
    assert_error(request ? davit_wait(request, NULL)
                         : davit_allreduce(&view, NULL, DAVIT_OP_SUM, comm, NULL),
                 DAVIT_ERROR_MISMATCH, "davit_iallreduce");
    assert_true(value == 1);
}

ON_ONE_SETUP(ranks_that_run_ahead_spoil_no_sum)
{
    uint64_t shared = 1;
    uint64_t own = (uint64_t)world_rank();

    for (int round = 0; round < ROUNDS; round++) {
        const unsigned kind = draw(&shared, 8);

        if (draw(&own, 4) == 0)
            nanosleep(&(struct timespec){0, 1000L * draw(&own, 100)}, NULL);
        if (kind == 0)
            disagree_about_blocking(comm, (int)draw(&shared, (unsigned)world_size()));
        else
            sum_among_open_ones(comm, round, kind <= MOST_OPEN ? (int)kind : 0);
    }
}

static void count_collectives(davit_comm comm)
{
    collectives = 0;
    for (int round = 0; round < 10; round++)
        sum_now(comm, round);
    assert_int_equal(collectives, current_setup.transport ? 10 : 0);
}

static void staged_has_the_same_bits_by_one_collective(void **unused)
{
    (void)unused;
    on_default_setup(count_collectives);
    run_setup((setup){"staged", NULL, 0}, count_collectives);
}

/* MPI moves a long message that is not contiguous only while its sender is in a call. */
ON_ONE_SETUP(a_message_of_the_program_goes_on_meanwhile)
{
    enum { COUNT = 1 << 17 };
    double *data = calloc((size_t)2 * COUNT, sizeof *data);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype strided;

    assert_non_null(data);
    MPI_Type_vector(COUNT, 1, 2, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    data[2 * COUNT - 2] = world_rank() + 1;
    if (world_rank() == 0)
        MPI_Isend(data, 1, strided, 1, 0, MPI_COMM_WORLD, &request);
    if (world_rank() == 1)
        MPI_Recv(data, 1, strided, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sum_now(comm, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_true(world_rank() != 1 || data[2 * COUNT - 2] == 1);
    MPI_Type_free(&strided);
    free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_run_ahead_spoil_no_sum),
        cmocka_unit_test(staged_has_the_same_bits_by_one_collective),
        cmocka_unit_test(a_message_of_the_program_goes_on_meanwhile)};

    return RUN_UNDER_MPI(tests);
}
