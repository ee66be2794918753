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

/* The last rank to come finds all that it needs, and would have no cause to call MPI. */
static void move_message_by(void (*meet)(davit_comm comm, int *done), davit_comm comm)
{
    enum { COUNT = 1 << 14, MOST_STEPS = 200 };
    static double data[2 * COUNT];
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype strided;
    int done = 0;

    MPI_Type_vector(COUNT, 1, 2, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    if (world_rank() == 0)
        MPI_Isend(data, 1, strided, 1, 0, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(data, 1, strided, 0, 0, MPI_COMM_WORLD, &request);
    for (int step = 0; step < MOST_STEPS && !done; step++) {
        if (world_rank() == 0)
            nanosleep(&(struct timespec){0, 5000000}, NULL);
        else
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        meet(comm, &done);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Type_free(&strided);
    assert_true(done);
}

static davit_halo halo;

static void meet_in_a_sum(davit_comm comm, int *done)
{
    const davit_view view = scalar_of(done, DAVIT_TYPE_INT32);

    assert_ok(davit_allreduce(&view, NULL, DAVIT_OP_SUM, comm, NULL));
}

static void meet_in_a_halo(davit_comm comm, int *done)
{
    int32_t cells[3] = {0, *done, 0};
    const davit_view view = line_of(cells, DAVIT_TYPE_INT32, 3);

    (void)comm;
    assert_ok(davit_halo_exchange(halo, &view, 1, NULL, NULL));
    *done |= cells[0];
}

static void move_messages(davit_comm comm)
{
    const int other = 1 - world_rank();
    const davit_halo_options ring = {.size = sizeof ring, .neighbours = (int[]){other, other}};

    move_message_by(meet_in_a_sum, comm);
    assert_ok(davit_halo_create(&halo, comm, 1, (int[]){1}, &ring));
    meet_in_a_halo(comm, &(int){0});
    move_message_by(meet_in_a_halo, comm);
    assert_ok(davit_halo_destroy(halo));
}

static void the_slowest_rank_moves_its_messages_on(void **unused)
{
    (void)unused;
    if (world_size() != 2)
        skip_because("it is for two ranks");
    on_default_setup(move_messages);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_that_run_ahead_spoil_no_sum),
        cmocka_unit_test(staged_has_the_same_bits_by_one_collective),
        cmocka_unit_test(the_slowest_rank_moves_its_messages_on),
        cmocka_unit_test(a_message_of_the_program_goes_on_meanwhile)};

    return RUN_UNDER_MPI(tests);
}
