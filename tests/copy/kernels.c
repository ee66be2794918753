/* The GPU's moves without a GPU: the real lowering launches the kernels' real bodies, thread by
 * thread, on the host back end's memory. Jobs and launches are made small, so that the random cases
 * also take the ways of arrays beyond 2^31 elements. */
#define DVT_JOB_ITEMS 5000
#define DVT_LAUNCH_BLOCKS 5
#include "backend/gpu/move.c" /* NOLINT(bugprone-suspicious-include) */

#include "core/copy/plan.h"
#include "core/copy/private.h"
#include "core/core.h"
#include "kernels/move.h"
#include "kernels/move_combine.h"
#include "kernels/move_total.h"
#include "tests/copy/model.h"

static long kinds_run[DVT_JOB_TILE + 1];
static long launches;
static long flags;

static void run_tile(const dvt_job *job, uint32_t block, size_t shared_bytes)
{
    const dvt_tile tile = dvt_tile_find(job, block);
    char *shared = test_malloc(shared_bytes); /* with guards */

    for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
        dvt_tile_read(job, &tile, shared, thread);
    for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
        dvt_tile_write(job, &tile, shared, thread);
    test_free(shared);
}

static void run_table(const char *name, const dvt_launch *grid, uint32_t block)
{
    const dvt_large_table *given = grid->parameters;
    const bool kept = strstr(name, "kept");
    const bool plain = strstr(name, "plain");
    const uint64_t *words = kept ? ((const dvt_kept_table *)grid->parameters)->words : given->words;
    const dvt_table_head *head = grid->parameters;

    block += head->first_block;

    const dvt_job *job = dvt_job_find(&block, words, head->entries);
    const char *end = (const char *)(dvt_job_axes(job) + job->rank);

    assert_int_equal(grid->parameter_bytes, kept                      ? sizeof(dvt_kept_table)
                                            : strstr(name, "flagged") ? sizeof(dvt_flagged_table)
                                            : strstr(name, "small")   ? sizeof(dvt_small_table)
                                                                      : sizeof *given);
    assert_true(kept || end <= (const char *)given + grid->parameter_bytes);
    assert_true(!plain || job->kind <= DVT_JOB_WIDEN);
    kinds_run[job->kind]++;
    if (job->kind == DVT_JOB_TILE)
        run_tile(job, block, grid->shared_bytes);
    else
        for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
            dvt_move_items(job, block, thread);
}

static void run_entries(const dvt_index_launch *pass, uint32_t block, uint32_t blocks)
{
    for (int64_t thread = DVT_THREADS - 1; thread >= 0; thread--)
        for (int64_t k = block * DVT_THREADS + thread; k < pass->job.count;
             k += blocks * DVT_THREADS)
            dvt_index_entry(pass, k);
}

static void run_totals(const dvt_reduce_launch *pass, uint32_t block, uint32_t blocks)
{
    dvt_bits totals[DVT_THREADS];

    for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
        totals[thread] = dvt_reduce_thread(pass, block, blocks, thread);
    for (uint32_t level = DVT_THREADS; level > 0;) {
        level /= 2;
        for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
            dvt_reduce_level(pass, totals, level, block, thread);
    }
}

static void run_exact(const dvt_reduce_launch *pass, uint32_t block, uint32_t blocks)
{
    dvt_exact_block shared;

    memset(&shared, 0x55, sizeof shared);
    for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
        dvt_exact_clear(&shared, thread);
    for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
        dvt_exact_add(pass, &shared, block, blocks, thread);
    for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
        dvt_exact_hand_in(pass, &shared, thread);
}

static void run_candidates(const dvt_locate_launch *pass, uint32_t block, uint32_t blocks)
{
    dvt_bits candidates[DVT_THREADS];

    for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
        candidates[thread] = dvt_locate_thread(pass, block, blocks, thread);
    for (uint32_t level = DVT_THREADS; level > 0;) {
        level /= 2;
        for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
            dvt_locate_level(pass, candidates, level, block, thread);
    }
}

static void run_records(const dvt_records_launch *job, uint32_t block, uint32_t blocks)
{
    dvt_records_block shared;

    memset(&shared, 0x55, sizeof shared);
    for (int64_t element = block; element < job->count; element += blocks)
        for (int step = 0; step < DVT_RECORDS_STEPS; step++)
            for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
                dvt_records_step(job, &shared, step, element, thread);
}

static davit_status launch_on_cpu(void *kernel, const dvt_launch *grid, dvt_queue queue)
{
    (void)queue;
    launches++;
    assert_true(grid->grid[0] > 0);
    for (uint32_t block = grid->grid[0]; block-- > 0;)
        if (strcmp(kernel, "dvt_index") == 0)
            run_entries(grid->parameters, block, grid->grid[0]);
        else if (strcmp(kernel, "dvt_reduce") == 0)
            run_totals(grid->parameters, block, grid->grid[0]);
        else if (strcmp(kernel, "dvt_exact") == 0)
            run_exact(grid->parameters, block, grid->grid[0]);
        else if (strcmp(kernel, "dvt_locate") == 0)
            run_candidates(grid->parameters, block, grid->grid[0]);
        else if (strcmp(kernel, "dvt_records") == 0)
            run_records(grid->parameters, block, grid->grid[0]);
        else if (strcmp(kernel, "dvt_along") == 0)
            for (uint32_t thread = 0; thread < DVT_THREADS; thread++)
                dvt_along_thread(grid->parameters, block * DVT_THREADS + thread);
        else if (strcmp(kernel, "dvt_fold") == 0)
            for (int64_t thread = 0; thread < DVT_THREADS; thread++)
                dvt_fold_thread(grid->parameters, block * DVT_THREADS + thread,
                                grid->grid[0] * DVT_THREADS);
        else
            run_table(kernel, grid, block);
    return DAVIT_SUCCESS;
}

davit_status dvt_gpu_kernel(void **kernel, const char *name, int device)
{
    (void)device;
    *kernel = (void *)name;
    return DAVIT_SUCCESS;
}

dvt_completion dvt_gpu_completion_take(int device)
{
    (void)device;
    flags++;
    return (dvt_completion){0};
}

davit_status dvt_gpu_completion_await(davit_status launched, dvt_completion flag, dvt_queue queue)
{
    (void)flag;
    (void)queue;
    return launched;
}

const dvt_module_ops dvt_gpu_module_ops = {.launch = launch_on_cpu};
const dvt_services *dvt_gpu_core = &(const dvt_services){.fail = davit__fail};

static int imitate_gpu(void **state)
{
    static dvt_backend table;

    (void)state;
    assert_true(on_backend("host"));
    table = *dvt_table;
    table.synchronous = false;
    table.move = &dvt_gpu_move_ops;
    dvt_table = &table;
    return 0;
}

/* As walls and reverse halos do, on strided lines. */
static void pairs_negate_and_add(void **state)
{
    enum { N = 3 * DVT_JOB_ITEMS / 2 };
    const dvt_effect effects[] = {{.negates = true}, {.negates = true, .adds = true, .pass = 1}};
    double(*data)[3];
    davit_view src;
    davit_view dst[2];
    dvt_stream *stream;
    dvt_batch *batch;

    (void)state;
    assert_ok(DAVIT_ALLOC(&data, N, DAVIT_MEMORY_DEVICE, NULL));
    for (int k = 0; k < N; k++) {
        data[k][0] = k;
        data[k][1] = data[k][2] = 0.5;
    }
    src = (davit_view){data, DAVIT_TYPE_DOUBLE, 1, sizeof(double), {N}, {sizeof *data}};
    dst[0] = dst[1] = src;
    dst[0].data = &data[0][1];
    dst[1].data = &data[0][2];
    assert_ok(davit__stream_find(&stream, NULL, 0));
    assert_ok(davit__batch_create_with(&batch, dst, (davit_view[]){src, src}, effects, 2, stream));
    assert_ok(davit__batch_run(batch, stream));
    davit__batch_destroy(batch, stream);
    for (int k = 0; k < N; k++)
        assert_true(data[k][0] == k && data[k][1] == -k && data[k][2] == 0.5 - k);
    assert_ok(davit_free(data, NULL));
}

static void the_cases_reach_every_kind_of_job(void **state)
{
    (void)state;
    if (case_count() < 10000)
        skip_because("too few cases");
    for (int kind = 0; kind <= DVT_JOB_TILE; kind++)
        assert_true(kinds_run[kind] > 0);
}

static void multiplying_divides_exactly_up_to_2_to_the_31(void **state)
{
    (void)state;
    for (int trial = 0; trial < 200000; trial++) {
        const int64_t near_power = (INT64_C(1) << draw(30)) + (int64_t)draw(2);
        const dvt_axis axis = {.extent = one_in(2) ? near_power
                                                   : 1 + (int64_t)draw(UINT64_C(1) << draw(31))};
        const dvt_job_axis lowered = job_axis(&axis, 1);
        const uint32_t multiple = INT32_MAX / lowered.extent * lowered.extent;
        const uint32_t n =
            one_in(2) ? multiple - (uint32_t)draw(2) : (uint32_t)draw(UINT64_C(1) << 31);
        uint32_t rest = n;

        assert_int_equal(dvt_peel(&rest, &lowered), n % lowered.extent);
        assert_int_equal(rest, n / lowered.extent);
    }
}

static void a_batch_is_one_launch(void **state)
{
    davit_view dst[DVT_LAUNCH_BLOCKS];
    davit_view src[DVT_LAUNCH_BLOCKS];
    double *memory;

    (void)state;
    assert_ok(DAVIT_ALLOC(&memory, 200 * DVT_LAUNCH_BLOCKS, DAVIT_MEMORY_DEVICE, NULL));
    for (int k = 0; k < DVT_LAUNCH_BLOCKS; k++) {
        assert_ok(
            davit_view_init(&src[k], memory + 200 * k, DAVIT_TYPE_DOUBLE, 1, (int64_t[]){100}));
        assert_ok(davit_view_init(&dst[k], memory + 200 * k + 100,
                                  (davit_type)(DAVIT_TYPE_DOUBLE - k), 1, (int64_t[]){100}));
    }
    launches = 0;
    assert_ok(davit_copy_batch(dst, src, DVT_LAUNCH_BLOCKS, NULL));
    assert_int_equal(launches, 1);
    assert_ok(davit_free(memory, NULL));
}

/* As in halos: a square that is turned, or is one row repeated, changes sign or is added. */
static void run_effect(davit_type type, davit_type wire, dvt_effect effect, int layout)
{
    enum { SIDE = 70, COUNT = SIDE * SIDE };
    static double values[COUNT];
    const davit_type types[] = {DAVIT_TYPE_DOUBLE, type, wire};
    davit_view views[3];
    dvt_stream *stream;
    dvt_batch *batch;

    for (int k = 0; k < COUNT; k++)
        values[k] = k + 1;
    for (int k = 0; k < 3; k++) {
        void *data = values;

        if (k > 0)
            assert_ok(davit_alloc(&data, sizeof values * 2, DAVIT_MEMORY_DEVICE, NULL));
        assert_ok(davit_view_init(&views[k], data, types[k], 2, (int64_t[]){SIDE, SIDE}));
        if (k > 0)
            assert_ok(davit_copy(&views[k], &views[0], NULL));
    }
    if (layout == 1)
        assert_ok(davit_view_permute(&views[2], &views[2], (int[]){1, 0}));
    if (layout == 2)
        views[2].stride[1] = 0;
    assert_ok(davit__stream_find(&stream, NULL, 0));
    assert_ok(davit__batch_create_with(&batch, &views[1], &views[2], &effect, 1, stream));
    assert_ok(davit__batch_complete(batch, stream));
    davit__batch_destroy(batch, stream);
    assert_ok(davit_copy(&views[0], &views[1], NULL));
    for (int k = 0; k < COUNT; k++) {
        const int from = layout == 0 ? k : layout == 1 ? k % SIDE * SIDE + k / SIDE : k % SIDE;

        assert_true(values[k] ==
                    (effect.adds ? k + 1 : 0) + (effect.negates ? -1 : 1) * (from + 1));
    }
    assert_ok(davit_free(views[1].data, NULL));
    assert_ok(davit_free(views[2].data, NULL));
}

static void received_pieces_change_sign_and_are_added(void **state)
{
    static const davit_type pairs[][2] = {{DAVIT_TYPE_DOUBLE, DAVIT_TYPE_DOUBLE},
                                          {DAVIT_TYPE_DOUBLE, DAVIT_TYPE_FLOAT},
                                          {DAVIT_TYPE_FLOAT, DAVIT_TYPE_FLOAT},
                                          {DAVIT_TYPE_INT16, DAVIT_TYPE_INT16},
                                          {DAVIT_TYPE_INT64, DAVIT_TYPE_INT64},
                                          {DAVIT_TYPE_COMPLEX_DOUBLE, DAVIT_TYPE_COMPLEX_DOUBLE}};

    (void)state;
    for (size_t k = 0; k < sizeof pairs / sizeof *pairs; k++)
        for (int way = 0; way < 12; way++)
            run_effect(pairs[k][0], pairs[k][1], (dvt_effect){.negates = way & 1, .adds = way & 2},
                       way / 4);
    assert_true(kinds_run[DVT_JOB_ADD] > 0 && kinds_run[DVT_JOB_NEGATE] > 0);
}

/* A flag would ring after the first of several launches. */
static void only_a_copy_of_one_launch_gets_a_bell(void **state)
{
    static char src[4 * DVT_JOB_ITEMS];
    static char dst[sizeof src];

    (void)state;
    for (int64_t bytes = 1; bytes < (int64_t)sizeof src; bytes += 1000) {
        dvt_move move;

        memset(src, (int)(bytes / 1000 + 1), sizeof src);
        dvt_move_of_bytes(&move, dst, src, bytes);
        launches = flags = 0;
        assert_ok(complete(&move, (dvt_queue){0}));
        assert_memory_equal(dst, src, (size_t)bytes);
        assert_int_equal(dst[bytes], 0);
        assert_int_equal(flags, launches == 1);
    }
    assert_true(launches > 1);
}

/* It takes 2^30 spills to fill a digit, so this one starts full. */
static void a_full_digit_hands_its_carry_on(void **state)
{
    (void)state;
    for (long long sign = -1; sign <= 1; sign += 2) {
        const long long full = INT64_MAX - (1LL << 41);
        davit_exact_sum sum = {.state = {[32] = sign > 0 ? full : -full}};

        for (int k = 0; k < 4; k++)
            davit__digit_add(sum.state, 32, sign * (1LL << 39));
        davit__digit_add(sum.state, 32, sign);
        dvt_exact_settle(&sum);
        assert_true(sum.value == (double)sign * 0x1p13);
    }
}

static void a_fold_merges_records_in_place(void **state)
{
    enum { COUNT = 2 * DVT_LAUNCH_BLOCKS + 1 };
    static davit_exact_sum sums[2][COUNT];
    static davit_location places[2][COUNT];
    dvt_folding fold = {.count = COUNT, .part_count = 2};

    (void)state;
    for (int k = 0; k < 2 * COUNT; k++) {
        sums[k % 2][k / 2] = (davit_exact_sum){.state = {[33] = k % 2 ? -k * k : 1}};
        places[k % 2][k / 2] = (davit_location){k % 4 == 1, {k}};
    }
    fold.dst = (char *)sums[1];
    fold.parts = (const char *[]){(char *)sums[0], fold.dst};
    fold.op = DAVIT_OP_EXACT_SUM;
    assert_ok(run_fold(&fold, (dvt_queue){0}));
    fold.dst = (char *)places[1];
    fold.parts = (const char *[]){(char *)places[0], fold.dst};
    fold.op = DAVIT_OP_MAXLOC;
    assert_ok(run_fold(&fold, (dvt_queue){0}));
    for (int k = 0; k < COUNT; k++) {
        assert_true(sums[1][k].value == (1 - (2 * k + 1) * (2 * k + 1)) * 0x1p-18);
        assert_int_equal(places[1][k].index[0], 2 * k + (k % 2 == 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RANDOM_TESTS,
        cmocka_unit_test(received_pieces_change_sign_and_are_added),
        cmocka_unit_test(pairs_negate_and_add),
        cmocka_unit_test(the_cases_reach_every_kind_of_job),
        cmocka_unit_test(multiplying_divides_exactly_up_to_2_to_the_31),
        cmocka_unit_test(only_a_copy_of_one_launch_gets_a_bell),
        cmocka_unit_test(a_full_digit_hands_its_carry_on),
        cmocka_unit_test(a_fold_merges_records_in_place),
        cmocka_unit_test(a_batch_is_one_launch)};

    return cmocka_run_group_tests(tests, imitate_gpu, finalize_and_balance);
}
