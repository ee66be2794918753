/* What a halo plan costs, in counts: it follows the neighbours, and not the size of the job. Eight
 * ranks compare rings. With DAVIT_TEST_RANKS=64, cubes of 8, 27 and 64 ranks are compared too. */
#include "tests/mpi/grid.h"

#include "core/trace.h"
#include "mpi/comm.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { HEAP_BYTES, MESSAGES, MESSAGE_BYTES, REQUESTS, COLLECTIVES, COLLECTIVE_BYTES, TALLIES };
enum { SET_UP, WARM_UP, WARM, PHASES };
enum { HEAP_BLOCKS = PHASES * TALLIES, POOL_BYTES, COSTS };

static const char *const tally_names[TALLIES] = {"heap bytes", "messages",    "message bytes",
                                                 "requests",   "collectives", "collective bytes"};
static const char *const phase_names[PHASES] = {"set-up", "first exchanges", "a warm exchange"};

static int64_t tally[TALLIES];
static int64_t looks; /* of the last plan on a grid */

/* These stand in for the functions that the library calls, and count. */

static void *next_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);

    assert_non_null(symbol);
    return symbol;
}

/* Weak, so that a static build links too. */
__attribute__((weak)) void *davit__heap_alloc(size_t count, size_t size)
{
    static void *(*real)(size_t, size_t);

    if (!real)
        *(void **)&real = next_symbol(__func__);
    tally[HEAP_BYTES] += (int64_t)(count * size);
    return real(count, size);
}

__attribute__((weak)) void *davit__heap_resize(void *memory, size_t count, size_t size)
{
    static void *(*real)(void *, size_t, size_t);

    if (!real)
        *(void **)&real = next_symbol(__func__);
    tally[HEAP_BYTES] += (int64_t)(count * size);
    return real(memory, count, size);
}

__attribute__((weak)) void davit__log(dvt_topic topic, const char *format, ...)
{
    static const char prefix[] = "plan on a grid: ";
    char line[80];
    va_list arguments;

    (void)topic;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (strncmp(line, prefix, sizeof prefix - 1) == 0)
        looks = strtoll(line + sizeof prefix - 1, NULL, 10);
}

static void count_call(int calls, int64_t count, MPI_Datatype type)
{
    int size = 0;

    MPI_Type_size(type, &size);
    tally[calls]++;
    tally[calls + 1] += count * size;
    tally[REQUESTS]++;
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (tag != DVT_TAG_SEARCH) /* any wait that lasts asks the other rank what it waits for */
        count_call(MESSAGES, count, type);
    return PMPI_Isend(buffer, count, type, dest, tag, comm, request);
}

int MPI_Issend(const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    count_call(MESSAGES, count, type);
    return PMPI_Issend(buffer, count, type, dest, tag, comm, request);
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    tally[REQUESTS]++;
    return PMPI_Irecv(buffer, count, type, source, tag, comm, request);
}

int MPI_Iallreduce(const void *src, void *dst, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    count_call(COLLECTIVES, count, type);
    return PMPI_Iallreduce(src, dst, count, type, op, comm, request);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    count_call(COLLECTIVES, 0, MPI_BYTE);
    return PMPI_Ibarrier(comm, request);
}

/* The usual ways to a cost that grows with the job count for what each rank then holds. */
static void count_every_rank(MPI_Comm comm, int count, MPI_Datatype type)
{
    int ranks = 0;

    MPI_Comm_size(comm, &ranks);
    count_call(COLLECTIVES, (int64_t)count * ranks, type);
}

int MPI_Allgather(const void *src, int src_count, MPI_Datatype src_type, void *dst, int count,
                  MPI_Datatype type, MPI_Comm comm)
{
    count_every_rank(comm, count, type);
    return PMPI_Allgather(src, src_count, src_type, dst, count, type, comm);
}

int MPI_Alltoall(const void *src, int src_count, MPI_Datatype src_type, void *dst, int count,
                 MPI_Datatype type, MPI_Comm comm)
{
    count_every_rank(comm, count, type);
    return PMPI_Alltoall(src, src_count, src_type, dst, count, type, comm);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    count_every_rank(comm, 1, MPI_INT);
    return PMPI_Comm_dup(comm, copy);
}

static void take_tally(int64_t *costs, int phase)
{
    memcpy(costs + (size_t)phase * TALLIES, tally, sizeof tally);
    memset(tally, 0, sizeof tally);
}

static int64_t pool_bytes(void)
{
    return (int64_t)(pool_info(DAVIT_MEMORY_DEVICE).used_bytes +
                     pool_info(DAVIT_MEMORY_PINNED).used_bytes +
                     pool_info(DAVIT_MEMORY_HOST).used_bytes);
}

enum { SIDE = 6 }; /* of a field, with its ghosts */

/* Each cell holds the rank that owns it. */
static void check_owners(const davit_view *field, MPI_Comm cart, int axes)
{
    int32_t cells[SIDE * SIDE * SIDE];
    int dims[3];
    int periods[3];
    int own[3];

    MPI_Cart_get(cart, axes, dims, periods, own);
    assert_ok(davit_memcpy(cells, field->data, sizeof cells, NULL));
    for (int k = 0; k < SIDE * SIDE * SIDE; k++) {
        int place[3];
        int owner = -1;
        for (int axis = 0, rest = k; axis < axes; axis++, rest /= SIDE)
            place[axis] = own[axis] + (rest % SIDE == SIDE - 1) - (rest % SIDE == 0);
        MPI_Cart_rank(cart, place, &owner);
        assert_int_equal(cells[k], owner);
    }
}

static void measure_plan(int64_t *costs, MPI_Comm cart, int axes, const davit_view *field)
{
    ring r;

    assert_ok(davit_comm_create(&r.comm, cart));
    costs[HEAP_BLOCKS] = -davit__heap_live();
    costs[POOL_BYTES] = -pool_bytes();
    memset(tally, 0, sizeof tally);
    assert_ok(davit_halo_create(&r.halo, r.comm, axes, (const int[]){1, 1, 1}, NULL));
    take_tally(costs, SET_UP);
    for (int step = 0; step < 3; step++)
        assert_ok(ring_exchange(&r, field, true, NULL));
    take_tally(costs, WARM_UP);
    assert_ok(ring_exchange(&r, field, true, NULL));
    take_tally(costs, WARM);
    costs[HEAP_BLOCKS] += davit__heap_live();
    costs[POOL_BYTES] += pool_bytes();
    check_owners(field, cart, axes);
    ring_close(&r);
}

/* The most that any rank of a periodic grid pays, in a library that has just started. */
static void measure(int64_t *costs, int axes, int side)
{
    const int32_t rank = world_rank();
    MPI_Comm cart = MPI_COMM_NULL;
    davit_view field;
    void *data = NULL;

    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", "2"));
    assert_ok(davit_setting_set("CHECK_POISON", "4k"));
    memset(costs, 0, COSTS * sizeof *costs);
    MPI_Cart_create(MPI_COMM_WORLD, axes, (int[]){side, side, side}, (int[]){1, 1, 1}, 0, &cart);
    if (cart != MPI_COMM_NULL) {
        assert_ok(davit_alloc(&data, sizeof rank * SIDE * SIDE * SIDE, DAVIT_MEMORY_DEVICE, NULL));
        assert_ok(
            davit_view_init(&field, data, DAVIT_TYPE_INT32, 3, (int64_t[]){SIDE, SIDE, SIDE}));
        assert_ok(davit_fill(&field, &rank, DAVIT_TYPE_INT32, NULL));
        measure_plan(costs, cart, axes, &field);
        assert_ok(davit_free(data, NULL));
        MPI_Comm_free(&cart);
    }
    MPI_Allreduce(MPI_IN_PLACE, costs, COSTS, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
    if (costs[HEAP_BYTES] == 0)
        skip_because("only the shared library's allocations can be counted");
}

/* Prints the costs of some jobs. The last two have as many neighbours, so the larger costs no more.
 * It may cost less: with an odd count, one rank has a node to itself and stages one more link. */
static void compare(int axes, const int *sides, int jobs, int64_t (*costs)[COSTS])
{
    for (int job = 0; job < jobs; job++)
        measure(costs[job], axes, sides[job]);
    for (int k = 0; k < COSTS && world_rank() == 0; k++) {
        print_message("%-16s %-17s", k < HEAP_BLOCKS ? phase_names[k / TALLIES] : "held",
                      k < HEAP_BLOCKS    ? tally_names[k % TALLIES]
                      : k == HEAP_BLOCKS ? "heap blocks"
                                         : "pool bytes");
        for (int job = 0; job < jobs; job++)
            print_message("%10" PRId64 "%s", costs[job][k], job + 1 == jobs ? "\n" : "");
    }
    for (int k = 0; k < COSTS; k++)
        assert_in_range(costs[jobs - 1][k], 0, costs[jobs - 2][k]);
    assert_true(costs[0][MESSAGES] > 0 && costs[0][COLLECTIVES] > 0 && costs[0][POOL_BYTES] > 0);
    assert_int_equal(costs[jobs - 1][WARM * TALLIES + COLLECTIVES], 0);
}

static void a_longer_ring_costs_no_more(void **unused)
{
    int64_t costs[2][COSTS];

    (void)unused;
    if (world_size() < 8)
        skip_because("it needs 8 ranks");
    compare(1, (const int[]){4, world_size() / 2 * 2}, 2, costs);
}

static void a_larger_cube_costs_no_more(void **unused)
{
    int64_t costs[3][COSTS];

    (void)unused;
    if (world_size() < 64)
        skip_because("it needs DAVIT_TEST_RANKS=64");
    compare(3, (const int[]){2, 3, 4}, 3, costs);
    /* 7 neighbours against 26. */
    assert_true(costs[0][HEAP_BYTES] < costs[1][HEAP_BYTES]);
    assert_true(costs[0][MESSAGES] < costs[1][MESSAGES]);
}

/* A torus of blocks of one cell. Rank 0 has the first, and the other ranks share the rest. */
static void plan_torus(davit_comm comm, int side)
{
    davit_box *blocks = test_calloc((size_t)side * (size_t)side, sizeof *blocks);
    davit_halo_grid grid = {.size = sizeof grid,
                            .panels = &(davit_box){{0}, {side, side}},
                            .periodic = (const bool[]){true, true},
                            .blocks = blocks,
                            .axis_count = 2,
                            .panel_count = 1};
    davit_halo halo;

    for (int k = 0; k < side * side; k++)
        if (world_rank() == (k == 0 ? 0 : 1 + k % (world_size() - 1)))
            blocks[grid.block_count++] = (davit_box){{k % side, k / side}, {1, 1}};
    looks = tally[HEAP_BYTES] = 0;
    assert_ok(davit_setting_set("LOG", "mpi"));
    assert_ok(davit_halo_create_on_grid(&halo, comm, &grid, (const int[]){1, 1},
                                        &(davit_halo_field){0}, 1, NULL));
    assert_ok(davit_setting_set("LOG", NULL));
    assert_ok(davit_halo_destroy(halo));
    test_free(blocks);
}

/* With 16 times the blocks, a cost in proportion to their square would be 256 times as high. */
static void a_grid_costs_in_proportion_to_its_blocks(void **unused)
{
    enum { FEW = 25, MANY = 4 * FEW };
    davit_comm comm;

    (void)unused;
    if (world_size() != 3)
        skip_because("it runs on 3 ranks");
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    plan_torus(comm, FEW);

    const int64_t few_looks = looks;
    const int64_t few_bytes = tally[HEAP_BYTES];
    plan_torus(comm, MANY);
    assert_ok(davit_comm_destroy(comm));
    if (few_bytes == 0)
        skip_because("only the shared library's allocations can be counted");
    print_message("looks: %" PRId64 " and %" PRId64 "; heap bytes: %" PRId64 " and %" PRId64 "\n",
                  few_looks, looks, few_bytes, tally[HEAP_BYTES]);
    assert_in_range(looks, 1, (world_rank() == 0 ? 3 : 32) * few_looks);
    assert_in_range(tally[HEAP_BYTES], few_bytes,
                    world_rank() == 0 ? few_bytes + 256LL * MANY * MANY : 32 * few_bytes);
}

enum { FACE_BYTES = 20 * 1000 * 1000, FACE = FACE_BYTES / sizeof(int64_t) };

static int64_t cell_value(int64_t row, int step, int owner)
{
    return (row * 8 + step) * 1000 + owner;
}

static void large_step(const ring *r, const davit_view *field, int64_t *column, int step)
{
    int64_t *cells = field->data;

    for (int64_t row = 0; row < FACE; row++)
        column[row] = cell_value(row, step, world_rank());
    assert_ok(davit_memcpy(cells + FACE, column, FACE_BYTES, NULL));
    assert_ok(ring_exchange(r, field, step % 2, NULL));
    for (int64_t side = 0; side < 2; side++) {
        assert_ok(davit_memcpy(column, cells + side * 2 * FACE, FACE_BYTES, NULL));
        for (int64_t row = 0; row < FACE; row++)
            if (column[row] != cell_value(row, step, side ? r->right : r->left))
                fail_msg("rank %d, step %d: row %" PRId64 " is wrong", world_rank(), step, row);
    }
}

/* The most pinned memory in use at ten times the usual 2 MB a neighbour. It includes the chunks
 * through which pageable memory is copied. */
static size_t pinned_peak(const char *limit)
{
    davit_view field;
    int64_t *cells = NULL;
    int64_t *column = NULL;

    if (world_size() != 3)
        skip_because("it runs on 3 ranks, the fewest with two neighbours");
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", "1"));
    assert_ok(davit_setting_set("CHECK_POISON", "4k"));
    assert_ok(davit_setting_set("COPY_THREADS", "4"));
    assert_ok(davit_setting_set("STAGING_LIMIT", limit));
    assert_ok(DAVIT_ALLOC(&cells, (size_t)3 * FACE, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(DAVIT_ALLOC(&column, FACE, DAVIT_MEMORY_HOST, NULL));
    assert_ok(davit_view_init(&field, cells, DAVIT_TYPE_INT64, 2, (const int64_t[]){FACE, 3}));

    const ring r = ring_open("auto");
    for (int step = 0; step < 3; step++)
        large_step(&r, &field, column, step);
    const davit_pool_info pinned = pool_info(DAVIT_MEMORY_PINNED);
    print_message("pinned at most: %zu bytes in use, %zu reserved\n", pinned.peak_used_bytes,
                  pinned.peak_reserved_bytes);
    ring_close(&r);
    assert_ok(davit_free(cells, NULL));
    assert_ok(davit_free(column, NULL));
    return pinned.peak_used_bytes;
}

static void staging_keeps_to_its_cap(void **unused)
{
    (void)unused;
    assert_in_range(pinned_peak("80M"), FACE_BYTES, 80 << 20);
}

/* An inbox and an outbox for each of two neighbours, and less than one more face in chunks. */
static void only_lasting_buffers_are_pinned(void **unused)
{
    (void)unused;
    assert_in_range(pinned_peak("1G"), 4 * FACE_BYTES, 5 * FACE_BYTES);
}

/* Rank 0 fills the lower ghosts of rank 1, with more bytes than a chunk holds. */
static void a_message_above_1_gib_uses_its_inbox(void **unused)
{
    const int64_t rows = (1 << 27) + 5;
    const int rank = world_rank();
    const davit_halo_options options = {
        .size = sizeof options,
        .upper_width = (const int[]){0},
        .field_axes = (const int[]){1},
        .neighbours = (const int[]){rank ? 0 : MPI_PROC_NULL, rank ? MPI_PROC_NULL : 1}};
    davit_view field;
    ring r;

    (void)unused;
    if (!getenv("DAVIT_TEST_HUGE") || world_size() != 2)
        skip_because("it takes 6 GiB, and runs on 2 ranks if DAVIT_TEST_HUGE is set");
    int64_t *cells = calloc(2 * (size_t)rows, sizeof *cells);
    assert_non_null(cells);
    assert_ok(davit_view_init(&field, cells, DAVIT_TYPE_INT64, 2, (const int64_t[]){rows, 2}));
    assert_ok(davit_comm_create(&r.comm, MPI_COMM_WORLD));
    assert_ok(davit_halo_create(&r.halo, r.comm, 1, (const int[]){1}, &options));
    for (int step = 0; step < 3; step++) { /* two starts agree on the inbox */
        for (int64_t row = 0; row < rows && rank == 0; row++)
            cells[rows + row] = cell_value(row, step, 0);
        tally[MESSAGES] = 0;
        assert_ok(ring_exchange(&r, &field, true, NULL));
        for (int64_t row = 0; row < rows && rank == 1; row++)
            if (cells[row] != cell_value(row, step, 0))
                fail_msg("step %d: row %" PRId64 " is wrong", step, row);
    }
    assert_int_equal(tally[MESSAGES], 1);
    ring_close(&r);
    free(cells);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_longer_ring_costs_no_more),
        cmocka_unit_test(a_larger_cube_costs_no_more),
        cmocka_unit_test(a_grid_costs_in_proportion_to_its_blocks),
        cmocka_unit_test(staging_keeps_to_its_cap),
        cmocka_unit_test(only_lasting_buffers_are_pinned),
        cmocka_unit_test(a_message_above_1_gib_uses_its_inbox),
    };

    return RUN_UNDER_MPI(tests);
}
