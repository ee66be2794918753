/* Halo plans on grids, cut at random, against the global arrays of atlas.h. A failure prints the
 * DAVIT_TEST_SEED that starts with its case, and DAVIT_TEST_CASES sets their number. */
#include "tests/mpi/queued.h"

#include "tests/mpi/atlas.h"
#include <inttypes.h>

enum { LEVELS = 2, LEVEL_AXIS = 3, BLOCK_AXIS = 4 };
enum { BLOCKING, QUEUED, SPLIT, RECORDED, WAYS };

typedef struct trial {
    uint64_t seed;
    atlas atlas;
    int width[2][3], depth[2][3];
    bool faces_only, stacked, cartesian, reverse;
    int way;
    davit_box blocks[BLOCKS]; /* this rank's */
    int panels[BLOCKS];
    int block_count;
    bool held[POINTS];
    /* Each field's arrays, by x, y, z, level and block. */
    davit_view host, device[FIELDS];
    int order[5];
    davit_view arrays[BLOCKS * FIELDS];
    int array_count;
    int shared[3 * FIELDS];
    davit_halo halo;
} trial;

/* Blocks. */

static void deal(trial *t, int panel, davit_box box, int rank)
{
    const atlas *a = &t->atlas;

    for (int f = 0; f < a->field_count; f++)
        EACH_PLACE (x, a, f, 0) {
            bool inside = true;

            for (int k = 0; k < a->axes; k++) {
                const int64_t low = lowest(&a->fields[f], k) + 2 * (box.first[k] - a->first[k]);
                const int64_t high = low + highest(a, f, k) - lowest(&a->fields[f], k) -
                                     2 * (a->cells[k] - box.extent[k]);
                inside = inside && low <= x[k] && x[k] <= high;
            }
            t->held[*place(a, panel, f, x)] |= inside;
        }
    if (rank == world_rank()) {
        t->panels[t->block_count] = panel;
        t->blocks[t->block_count++] = box;
    }
}

static void cut_up(trial *t, int panel, davit_box box, int cuts, bool holes)
{
    const int axis = draw(t->atlas.axes);
    davit_box upper = box;

    if (cuts == 0 || box.extent[axis] == 1 || draw(8) == 0) {
        if (!holes || draw(4) > 0)
            deal(t, panel, box, draw(world_size()));
        return;
    }
    box.extent[axis] = 1 + draw((int)box.extent[axis] - 1);
    upper.first[axis] += box.extent[axis];
    upper.extent[axis] -= box.extent[axis];
    cut_up(t, panel, box, cuts - 1, holes);
    cut_up(t, panel, upper, cuts - 1, holes);
}

static davit_box panel_of(const atlas *a)
{
    return (davit_box){{a->first[0], a->first[1], a->first[2]},
                       {a->cells[0], a->cells[1], a->cells[2]}};
}

/* Arrays. */

static int64_t extent_of(const trial *t, int f, int block, int axis)
{
    return t->blocks[block].extent[axis] + t->width[0][axis] + t->width[1][axis] +
           (t->atlas.fields[f].stagger[axis] == DAVIT_STAGGER_BOTH);
}

/* Ranks differ in this. A graph holds no ordinary array. */
static davit_memory any_memory(const trial *t)
{
    static const davit_memory kinds[] = {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_PINNED,
                                         DAVIT_MEMORY_MANAGED, DAVIT_MEMORY_HOST};

    return kinds[(draw(12) + world_rank()) % (t->way == RECORDED ? 3 : 4)];
}

static void make_arrays(trial *t)
{
    static const davit_type types[] = {DAVIT_TYPE_DOUBLE, DAVIT_TYPE_FLOAT, DAVIT_TYPE_INT32,
                                       DAVIT_TYPE_COMPLEX_DOUBLE};
    const atlas *a = &t->atlas;
    const bool mixed = draw(2);
    int64_t extent[5] = {1, 1, 1, LEVELS, t->block_count};
    int64_t laid[5];
    int64_t count = 1;
    davit_view dense[FIELDS];
    davit_type type = types[0];

    for (int k = 0; k < a->axes; k++)
        extent[k] = a->cells[k] + 1 + t->width[0][k] + t->width[1][k];
    for (int k = 0; k < 5; k++)
        count *= laid[t->order[k]] = extent[k];
    assert_ok(davit_view_init(&t->host, malloc((size_t)count * sizeof(double) + 1),
                              DAVIT_TYPE_DOUBLE, 5, extent));
    for (int f = 0; f < a->field_count; f++) {
        type = f == 2 ? type : types[draw(4)]; /* a vector has one */
        dense[f] = line_in(mixed ? any_memory(t) : DAVIT_MEMORY_DEVICE, type, count);
        assert_ok(davit_view_init(&dense[f], dense[f].data, type, 5, laid));
        assert_ok(davit_view_permute(&t->device[f], &dense[f], t->order));
    }
    t->array_count = a->field_count * (t->stacked ? 1 : t->block_count);
    for (int n = 0; n < t->array_count; n++) {
        davit_view *view = &t->arrays[n];

        *view = dense[n % a->field_count];
        if (t->stacked)
            continue;
        assert_ok(davit_view_slice(view, view, BLOCK_AXIS, n / a->field_count, 1, 1));
        view->rank--;
        for (int k = 0; k < a->axes; k++)
            view->extent[t->order[k]] = extent_of(t, n % a->field_count, n / a->field_count, k);
    }
}

/* What an element of the host's array is. */
typedef struct element {
    int level;
    int value; /* in the atlas, or NOTHING if the exchange leaves it alone */
    bool own;
    double before;
} element;

static element element_at(const trial *t, int f, int64_t n)
{
    const atlas *a = &t->atlas;
    const int64_t *extent = t->host.extent;
    const int64_t volume = extent[0] * extent[1] * extent[2];
    const int block = (int)(n / volume / LEVELS);
    element e = {(int)(n / volume % LEVELS), NOTHING, false, (double)(9000 + n % 17)};
    int outside = 0;
    int x[3] = {0};

    for (int k = 0; k < a->axes; n /= extent[k++]) {
        const int64_t i = n % extent[k] - t->width[0][k];
        const int64_t inner = extent_of(t, f, block, k) - t->width[0][k] - t->width[1][k];

        if (i < -t->depth[0][k] || i >= inner + t->depth[1][k])
            return e;
        outside += i < 0 || i >= inner;
        x[k] = lowest(&a->fields[f], k) + 2 * (int)(t->blocks[block].first[k] - a->first[k] + i);
    }

    const int value = *place(a, t->panels[block], f, x);
    const bool mirrors = value != 0 && abs(value) < CONSTANT;
    if (!(t->faces_only && outside > 1) && (!mirrors || t->held[abs(value)]))
        e.value = value;
    e.own = outside == 0;
    e.before = e.own ? value * (1.0 + e.level) : e.before;
    return e;
}

static int64_t element_count(const trial *t)
{
    return t->host.stride[BLOCK_AXIS] / (int64_t)sizeof(double) * t->block_count;
}

static void upload(const trial *t)
{
    for (int f = 0; f < t->atlas.field_count; f++) {
        for (int64_t n = 0; n < element_count(t); n++)
            ((double *)t->host.data)[n] = element_at(t, f, n).before;
        assert_ok(davit_copy(&t->device[f], &t->host, NULL));
    }
}

/* Several blocks may hold a face, so a reverse exchange is judged by what all of them have gained.
 */
static void check(const trial *t)
{
    static double balance[LEVELS][POINTS];

    memset(balance, 0, sizeof balance);
    for (int f = 0; f < t->atlas.field_count; f++) {
        assert_ok(davit_copy(&t->host, &t->device[f], NULL));
        for (int64_t n = 0; n < element_count(t); n++) {
            const element e = element_at(t, f, n);
            const double got = ((double *)t->host.data)[n];
            const bool mirrors = abs(e.value) < CONSTANT && e.value != 0;
            const double wanted = t->reverse || e.value == NOTHING
                                      ? e.before
                                      : e.value * (mirrors ? 1.0 + e.level : 1);

            if (t->reverse && mirrors)
                balance[e.level][abs(e.value)] += e.own         ? e.before - got
                                                  : e.value < 0 ? -e.before
                                                                : e.before;
            if (got != wanted && !(t->reverse && e.own))
                fail_msg("DAVIT_TEST_SEED=%" PRIu64 ": element %" PRId64
                         " of field %d is %g, not %g",
                         t->seed, n, f, got, wanted);
        }
    }
    if (t->reverse)
        MPI_Allreduce(MPI_IN_PLACE, balance, LEVELS * POINTS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int k = 0; k < LEVELS * POINTS; k++)
        if (balance[k / POINTS][k % POINTS] != 0)
            fail_msg("DAVIT_TEST_SEED=%" PRIu64 ": point %d lacks %g", t->seed, k % POINTS,
                     balance[k / POINTS][k % POINTS]);
}

/* Exchanges. */

static void exchange(const trial *t, bool split, davit_stream stream)
{
    const davit_halo_exchange_options options = {.size = sizeof options,
                                                 .depth = t->depth[0],
                                                 .upper_depth = t->depth[1],
                                                 .shared = t->cartesian ? t->shared : NULL};
    __typeof__(davit_halo_exchange) *const calls[2][2] = {
        {davit_halo_exchange, davit_halo_start},
        {davit_halo_accumulate, davit_halo_start_accumulate}};

    assert_ok(calls[t->reverse][split](t->halo, t->arrays, t->array_count, &options, stream));
    if (split)
        assert_ok(davit_halo_finish(t->halo, stream));
}

/* The first round binds the links, and a graph is captured once both inboxes have been used. */
static void run_both_flows(trial *t, davit_stream stream)
{
    make_arrays(t);
    for (int flow = 0; flow < 2; flow++) {
        davit_graph graph = NULL;

        t->reverse = flow;
        if (t->way == RECORDED) {
            assert_ok(davit_graph_begin(stream));
            exchange(t, draw(2), stream);
            assert_ok(davit_graph_end(&graph, stream));
        }
        for (int round = 0; round < (graph ? 5 : 2); round++) {
            upload(t);
            if (graph)
                assert_ok(davit_graph_launch(graph, stream));
            else
                exchange(t, t->way == SPLIT, t->way == BLOCKING ? NULL : stream);
            if (t->way != BLOCKING)
                assert_ok(davit_stream_sync(stream));
            check(t);
        }
        if (graph)
            assert_ok(davit_graph_destroy(graph));
    }
    assert_ok(davit_halo_destroy(t->halo));
    for (int f = 0; f < t->atlas.field_count; f++)
        assert_ok(davit_free(t->device[f].data, NULL));
    free(t->host.data);
    free(t->atlas.places);
}

static davit_halo_options draw_options(trial *t)
{
    const bool shallow = draw(3) == 0;

    for (int n = 0; n < 2 * t->atlas.axes; n++) {
        const int width = t->width[n % 2][n / 2] = draw(t->atlas.axes == 3 ? 3 : MOST_WIDTH + 1);
        t->depth[n % 2][n / 2] = shallow ? draw(width + 1) : width;
    }
    for (int k = 0; k <= LEVEL_AXIS; k++) {
        const int other = draw(k + 1);
        t->order[k] = t->order[other];
        t->order[other] = k;
    }
    t->order[BLOCK_AXIS] = BLOCK_AXIS;
    t->faces_only = draw(5) == 0;
    return (davit_halo_options){.size = sizeof(davit_halo_options),
                                .upper_width = t->width[1],
                                .faces_only = t->faces_only,
                                .as_float = draw(6) == 0};
}

static trial *next_trial(void)
{
    static trial t;
    static uint64_t seed;
    static int turn;

    if (turn == 0)
        seed = getenv("DAVIT_TEST_SEED") ? strtoull(getenv("DAVIT_TEST_SEED"), NULL, 10) : 1;
    t = (trial){.seed = seed + (uint64_t)turn++};
    state = t.seed * 0x9E3779B97F4A7C15U;
    t.way = (int)(t.seed / 5 % WAYS);
    return &t;
}

static int case_count(int usual)
{
    return getenv("DAVIT_TEST_CASES") ? (int)strtol(getenv("DAVIT_TEST_CASES"), NULL, 10) : usual;
}

static void run_on_grid(const rig *r)
{
    static atlas (*const grids[])(void) = {box_grid, tripolar_grid, cubed_sphere, wake_grid,
                                           box_grid};
    trial *t = next_trial();
    atlas *a = &t->atlas;
    davit_box panels[PANELS];

    *a = grids[t->seed % 5]();

    const davit_halo_options options = draw_options(t);
    const bool holes = draw(2);
    t->stacked = draw(3) == 0;
    for (int panel = 0; panel < a->panel_count; panel++)
        cut_up(t, panel, panels[panel] = panel_of(a), draw(a->panel_count > 1 ? 3 : 5), holes);
    for (int f = 0; f < a->field_count; f++) {
        memcpy(a->fields[f].axes, t->order, sizeof a->fields[f].axes);
        a->fields[f].padded = t->stacked;
    }

    const davit_halo_grid grid = {sizeof grid,   panels,        a->periodic, a->seams,
                                  t->blocks,     t->panels,     a->axes,     a->panel_count,
                                  a->seam_count, t->block_count};
    assert_ok(davit_halo_create_on_grid(&t->halo, r->ring.comm, &grid, t->width[0], a->fields,
                                        a->field_count, &options));
    run_both_flows(t, r->stream);
}

static void run_on_grids(const rig *r)
{
    for (int k = 0; k < case_count(world_size() > 3 ? 5 : 5 * WAYS); k++)
        run_on_grid(r);
}

static void random_grids_match_their_global_arrays(void **unused)
{
    (void)unused;
    on_setups(run_on_grids, NULL, "no transport runs here");
}

/* Blocks of one cell or a few, which the ghosts reach past. */
static void run_cartesian(davit_stream stream)
{
    trial *t = next_trial();
    atlas *a = &t->atlas;
    int dims[3] = {0}, periods[3], coords[3];
    MPI_Comm cart;
    davit_comm comm;

    *a = (atlas){.axes = 1 + draw(3), .panel_count = 1, .field_count = 2, .cells = {1, 1, 1}};
    MPI_Dims_create(world_size(), a->axes, dims);
    for (int k = 0; k < a->axes; k++) {
        a->cells[k] = dims[k] + draw(3);
        periods[k] = a->periodic[k] = draw(3) > 0;
        t->shared[a->axes + k] = draw(2);
        a->fields[1].stagger[k] = (davit_stagger)t->shared[a->axes + k];
    }
    fill_ghosts(a, beyond_wall);
    MPI_Cart_create(MPI_COMM_WORLD, a->axes, dims, periods, 0, &cart);
    for (int rank = 0; rank < world_size(); rank++) {
        davit_box box = {0};

        MPI_Cart_coords(cart, rank, a->axes, coords);
        for (int k = 0; k < a->axes; k++) {
            box.first[k] = coords[k] * a->cells[k] / dims[k];
            box.extent[k] = (coords[k] + 1) * a->cells[k] / dims[k] - box.first[k];
        }
        deal(t, 0, box, rank);
    }

    davit_halo_options options = draw_options(t);
    options.field_axes = t->order;
    options.block = world_size() > 1 || draw(2) ? t->blocks[0].extent : NULL;
    t->cartesian = true;
    assert_ok(davit_comm_create(&comm, cart));
    assert_ok(davit_halo_create(&t->halo, comm, a->axes, t->width[0], &options));
    run_both_flows(t, stream);
    assert_ok(davit_comm_destroy(comm));
    MPI_Comm_free(&cart);
}

static void cartesian_halos_reach_past_their_blocks(void **unused)
{
    davit_stream stream;

    (void)unused;
    assert_ok(davit_stream_create(&stream, NULL));
    for (int k = 0; k < case_count(world_size() > 3 ? 6 : 5 * WAYS); k++)
        run_cartesian(stream);
    assert_ok(davit_stream_destroy(stream));
}

/* With no link, a rank's own copies and constants are all that there is. */
static void lone_rank_needs_no_link(void **unused)
{
    const davit_comm_options options = {.size = sizeof options, .queued = true};
    rig r;

    (void)unused;
    if (world_size() > 1)
        skip_because("it needs one rank");
    assert_ok(davit_comm_create_with(&r.ring.comm, MPI_COMM_WORLD, &options));
    assert_ok(davit_stream_create(&r.stream, NULL));
    run_on_grids(&r);
    assert_ok(davit_stream_destroy(r.stream));
    assert_ok(davit_comm_destroy(r.ring.comm));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_grids_match_their_global_arrays),
        cmocka_unit_test(cartesian_halos_reach_past_their_blocks),
        cmocka_unit_test(lone_rank_needs_no_link),
    };

    start_mpi(true);
    return RUN_UNDER_MPI(tests);
}
