/* Totals of a global array that is cut among the ranks at random, and scans. */
#include "tests/collective/setups.h"
#include "tests/copy/exact.h"

typedef enum manner { BLOCKING, QUEUED, RECORDED, NONBLOCKING, MANNERS } manner;

enum { NX = 13, NY = 7, NZ = 29, PLANE = NX * NY, CELLS = PLANE * NZ, MOST_COPIES = 600 };

static davit_kernel survey;
static davit_stream stream;
static uint64_t seed;

static davit_view records(void *data, size_t size, int64_t count)
{
    davit_view view;

    assert_ok(davit_view_init_opaque(&view, data, size, 1, &count));
    return view;
}

static davit_stream begin(manner how)
{
    if (how == RECORDED)
        assert_ok(davit_graph_begin(stream));
    return how == QUEUED || how == RECORDED ? stream : NULL;
}

static void end(manner how)
{
    davit_graph graph = NULL;

    if (how == RECORDED)
        assert_ok(davit_graph_end(&graph, stream));
    for (int launch = 0; graph && launch < 2; launch++)
        assert_ok(davit_graph_launch(graph, stream));
    assert_ok(davit_stream_sync(stream));
    if (graph)
        assert_ok(davit_graph_destroy(graph));
}

static void allreduce(const davit_view *dst, const davit_view *src, davit_op op, davit_comm comm,
                      manner how, davit_stream on)
{
    davit_request request = NULL;

    assert_ok(how == NONBLOCKING ? davit_iallreduce(dst, src, op, comm, &request, NULL)
                                 : davit_allreduce(dst, src, op, comm, on));
    if (request)
        assert_ok(davit_wait(request, NULL));
}

/* The first plane of a rank. Some have none. */
static int64_t first_plane(int rank)
{
    int64_t first = 0;

    for (int plane = 0; plane < NZ; plane++)
        first += (int)(stir(seed + (uint64_t)plane / 5) % (uint64_t)world_size()) < rank;
    return first;
}

typedef struct totals {
    davit_exact_sum sum, twice;
    davit_location extreme[2];
    int points;
} totals;

static void make_totals(totals *own, double *u, bool by_kernel, davit_stream on)
{
    const int64_t lbounds[] = {1, -3, first_plane(world_rank())};
    const int64_t planes = first_plane(world_rank() + 1) - lbounds[2];
    const davit_range range = {3, {1, -3, lbounds[2]}, {NX, NY - 4, lbounds[2] + planes - 1}};
    const davit_grid odd = {.size = sizeof odd, .threads = {5, 3, 3}};
    davit_view views[] = {{0},
                          records(&own->extreme[0], sizeof(davit_location), 1),
                          scalar_of(&own->points, DAVIT_TYPE_INT32),
                          records(&own->sum, sizeof own->sum, 1),
                          records(&own->extreme[1], sizeof(davit_location), 1),
                          records(&own->twice, sizeof own->sum, 1)};
    const davit_arg args[] = {{views, lbounds},  {views + 1, NULL}, {views + 2, NULL},
                              {views + 3, NULL}, {views + 4, NULL}, {views + 5, NULL}};

    assert_ok(davit_view_init(views, u + lbounds[2] * PLANE, DAVIT_TYPE_DOUBLE, 3,
                              (int64_t[]){NX, NY, planes}));
    assert_ok(stir(seed) % 2 ? davit_launch(survey, &range, args, 6, on)
                             : davit_launch_grid(survey, &odd, &range, args, 6, on));
    if (by_kernel)
        return;
    assert_ok(davit_reduce_location(&views[1], views, lbounds, DAVIT_OP_MINLOC, on));
    assert_ok(davit_reduce_location(&views[4], views, lbounds, DAVIT_OP_MAXLOC, on));
    assert_ok(davit_reduce(&views[3], views, DAVIT_OP_EXACT_SUM, on));
}

/* What every rank must get, from the whole array. */
static void model_total(davit_exact_sum *total, const double *global, davit_op op)
{
    model_sum sum = {0};
    int best = 0;

    for (int k = 0; k < CELLS; k++) {
        model_sum_add(&sum, global[k]);
        best = model_beats(global[k], global[best], op) ? k : best;
    }

    const davit_location location = {global[best],
                                     {1 + best % NX, best / NX % NY - 3, best / PLANE}};
    const davit_view dst = records(total, sizeof *total, 1);
    const davit_view src = line_of(global, DAVIT_TYPE_DOUBLE, CELLS);

    assert_ok(davit_reduce(&dst, &src, DAVIT_OP_EXACT_SUM, NULL));
    assert_true(same_bits(total->value, model_sum_value(&sum)));
    if (op != DAVIT_OP_EXACT_SUM)
        memcpy(total, &location, sizeof location);
}

/* The number of copies of the total picks the route. */
static void one_global_array(davit_comm comm, manner how, davit_op op, int64_t copies)
{
    static double global[CELLS];
    const size_t size = op == DAVIT_OP_EXACT_SUM ? sizeof(davit_exact_sum) : sizeof(davit_location);
    double *u = NULL;
    char *all = NULL;
    totals *own = NULL;
    totals seen;
    davit_exact_sum wanted;

    for (int k = 0; k < CELLS; k++)
        global[k] = hard_real(seed, k);
    model_total(&wanted, global, op);
    assert_ok(DAVIT_ALLOC(&u, CELLS, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(DAVIT_ALLOC(&own, 1, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(DAVIT_ALLOC(&all, size * (size_t)copies, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_memset(own, 0, sizeof *own, NULL));
    assert_ok(davit_memcpy(u, global, sizeof global, NULL));

    const davit_view dst = records(all, size, copies);
    davit_view src =
        records(op == DAVIT_OP_EXACT_SUM ? (void *)&own->sum : &own->extreme[op == DAVIT_OP_MAXLOC],
                size, copies);
    davit_stream on = begin(how);

    src.stride[0] = 0;
    make_totals(own, u, stir(seed + (uint64_t)world_rank()) % 3 > 0, on);
    allreduce(&dst, &src, op, comm, how, on);
    end(how);

    char *got = fetch(&dst);

    for (int64_t k = 0; k < copies; k++)
        assert_memory_equal(got + (size_t)k * size, &wanted, size);
    free(got);
    assert_ok(davit_memcpy(&seen, own, sizeof seen, NULL));
    assert_int_equal(seen.points,
                     PLANE * (first_plane(world_rank() + 1) - first_plane(world_rank())));
    assert_true(seen.twice.value == 2 * seen.points);
    assert_ok(davit_free(u, NULL));
    assert_ok(davit_free(own, NULL));
    assert_ok(davit_free(all, NULL));
}

static int64_t term_of(int rank, int64_t k, davit_op op)
{
    const uint64_t bits = stir(seed + 97 * (uint64_t)k + (uint64_t)rank);

    if (op == DAVIT_OP_AND || op == DAVIT_OP_OR)
        return (bits % 5 == 0) == (op == DAVIT_OP_OR) ? -1 : 0;
    return (int64_t)(bits % 200) - 100;
}

static int64_t model_scan(int ranks, int64_t k, davit_op op)
{
    int64_t total = op == DAVIT_OP_AND;

    for (int rank = 0; rank < ranks; rank++) {
        const int64_t x = term_of(rank, k, op);

        total = op == DAVIT_OP_SUM   ? total + x
                : op == DAVIT_OP_AND ? total && x
                : op == DAVIT_OP_OR  ? total || x
                : llabs(x) > total   ? llabs(x)
                                     : total;
    }
    return total;
}

/* The three calls by one op, for integers, or for logicals of some size. */
static void one_scan(davit_comm comm, manner how, davit_op op, int64_t count)
{
    static int64_t numbers[MANY];
    const bool logical = op >= DAVIT_OP_AND;
    const davit_type type = (davit_type)(DAVIT_TYPE_INT16 + stir(seed) % 3 - logical * (seed % 2));
    const davit_view host = line_of(numbers, DAVIT_TYPE_INT64, count);
    const int ranks[] = {world_rank(), world_rank() + 1, world_size()};
    davit_view typed[4], given[4];

    for (int64_t k = 0; k < count; k++)
        numbers[k] = term_of(world_rank(), k, op);
    for (int v = 0; v < 4; v++) {
        typed[v] = line_of(doubles_in(DAVIT_MEMORY_DEVICE, count, 7).data, type, count);
        given[v] = logical ? records(typed[v].data, typed[v].element_size, count) : typed[v];
    }

    const bool in_place = how != RECORDED && stir(seed + (uint64_t)world_rank()) % 2;

    assert_ok(davit_copy(&typed[3], &host, NULL));
    if (in_place)
        assert_ok(davit_copy(&typed[0], &host, NULL));

    davit_stream on = begin(how);

    assert_ok(davit_exscan(&given[0], in_place ? NULL : &given[3], op, comm, on));
    assert_ok(davit_scan(&given[1], &given[3], op, comm, on));
    allreduce(&given[2], &given[3], op, comm, how, on);
    end(how);
    for (int v = 0; v < 3; v++) {
        assert_ok(davit_copy(&host, &typed[v], NULL));
        for (int64_t k = 0; k < count; k++)
            assert_int_equal(logical ? numbers[k] != 0 : numbers[k], model_scan(ranks[v], k, op));
    }
    for (int v = 0; v < 4; v++)
        assert_ok(davit_free(typed[v].data, NULL));
}

/* Rank r has the term r + 1 at index r. */
static void scan_records(davit_comm comm, manner how)
{
    const int64_t rank = world_rank();
    const double term = (double)rank + 1;
    const davit_view src = line_of(&term, DAVIT_TYPE_DOUBLE, 1);
    totals own = {0};
    const davit_view sum = records(&own.sum, sizeof own.sum, 1);
    const davit_view most = records(own.extreme, sizeof *own.extreme, 1);

    assert_ok(davit_reduce(&sum, &src, DAVIT_OP_EXACT_SUM, NULL));
    assert_ok(davit_reduce_location(&most, &src, &rank, DAVIT_OP_MAXLOC, NULL));
    assert_ok(davit_exscan(&sum, NULL, DAVIT_OP_EXACT_SUM, comm, begin(how)));
    assert_ok(davit_exscan(&most, NULL, DAVIT_OP_MAXLOC, comm, begin(how)));
    assert_true(own.sum.value == term * (term - 1) / 2);
    assert_int_equal(own.extreme->index[0], rank ? rank - 1 : INT64_MAX);
}

static void run_cases_on(davit_comm comm, bool queued)
{
    static const davit_op scans[] = {DAVIT_OP_SUM, DAVIT_OP_AND, DAVIT_OP_OR, DAVIT_OP_MAX_ABS};

    for (manner how = 0; how < MANNERS; how++) {
        if (queued ? how == NONBLOCKING : how == QUEUED)
            continue;
        for (int k = 0; k < 2; k++) {
            const uint64_t dice = stir(++seed);

            one_global_array(comm, how, k ? DAVIT_OP_EXACT_SUM : DAVIT_OP_MINLOC + dice % 2,
                             (int64_t[]){1, 3, MOST_COPIES}[dice / 2 % 3]);
        }
        one_scan(comm, how, scans[stir(seed + 1) % 4],
                 (int64_t[]){FEW, SOME, MANY}[stir(seed + 2) % 3]);
    }
    scan_records(comm, queued ? QUEUED : BLOCKING);
}

ON_EACH_SETUP(totals_are_those_of_the_global_array)
{
    const davit_comm_options options = {.size = sizeof options, .queued = true};
    const char *top = getenv("top_srcdir");
    davit_module module = NULL;
    davit_comm queued = NULL;
    static davit_module kept;
    char path[4096];

    snprintf(path, sizeof path, "%s/tests/module/kernels/totals.cu", top ? top : "..");
    if (!kept) {
        assert_ok(davit_module_load(&module, path, NULL));
        assert_ok(davit_kernel_get(&survey, kept = module, "survey"));
        assert_ok(davit_stream_create(&stream, NULL));
        seed = 1000 * (uint64_t)world_size();
    }
    run_cases_on(comm, false);
    assert_ok(davit_comm_create_with(&queued, MPI_COMM_WORLD, &options));
    run_cases_on(queued, true);
    assert_ok(davit_comm_destroy(queued));
}

ON_ONE_SETUP(the_wrong_elements_are_refused_on_every_rank)
{
    double reals[2] = {0};
    davit_location location = {0};
    const davit_view one = line_of(reals, DAVIT_TYPE_DOUBLE, 1);
    const davit_view integer = line_of(reals, DAVIT_TYPE_UINT64, 1);
    const davit_view located = records(&location, sizeof location, 1);

    assert_error(davit_allreduce(&one, NULL, DAVIT_OP_EXACT_SUM, comm, NULL), DAVIT_ERROR_TYPE,
                 "needs a davit_exact_sum");
    assert_error(davit_scan(world_rank() ? &located : &one, NULL, DAVIT_OP_MINLOC, comm, NULL),
                 DAVIT_ERROR_TYPE, "needs a davit_location");
    assert_error(davit_allreduce(&one, NULL, DAVIT_OP_OR, comm, NULL), DAVIT_ERROR_TYPE,
                 "logicals");
    assert_error(davit_reduce(&one, &one, DAVIT_OP_MAXLOC, NULL), DAVIT_ERROR_TYPE,
                 "davit_location");
    assert_error(davit_reduce(&located, &integer, DAVIT_OP_MAXLOC, NULL), DAVIT_ERROR_TYPE,
                 "double");
    assert_error(davit_reduce(&one, &integer, DAVIT_OP_EXACT_SUM, NULL), DAVIT_ERROR_TYPE, "reals");
    assert_error(davit_reduce_along(&one, &one, 1, DAVIT_OP_SUM, NULL), DAVIT_ERROR_ARGUMENT,
                 "axis");
    assert_error(davit_reduce_along(&located, &one, 0, DAVIT_OP_MINLOC, NULL), DAVIT_ERROR_ARGUMENT,
                 "each line");
    if (world_size() > 1)
        assert_error(
            davit_allreduce(&integer, NULL, world_rank() ? DAVIT_OP_AND : DAVIT_OP_MIN, comm, NULL),
            DAVIT_ERROR_MISMATCH, "DAVIT_OP_AND");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_those_of_the_global_array),
        cmocka_unit_test(the_wrong_elements_are_refused_on_every_rank)};

    start_mpi_with_threads();
    return RUN_UNDER_MPI(tests);
}
