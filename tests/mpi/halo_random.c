/* Seeded random decompositions, fields and options, against a serial reference. */
#include "tests/mpi/support.h"

enum { MOST_FIELDS = 4, ROUNDS = 5, ANY_CELL = 16 };

typedef struct grid {
    int axes, dims[3], periodic[3], at[3];
    int width[2][3];
    int64_t block[3], start[3], total[3];
    bool faces_only, along_walls, as_float, block_given;
} grid;

typedef struct field {
    davit_view view;  /* in the memory under test */
    davit_view image; /* the same shape, contiguous on the host */
    int axes[3], shared[3];
    int component_axis; /* travels whole; -1 if there is none */
    bool foreign;
} field;

static uint64_t state; /* the same on every rank */

static bool only_device_memory;

static uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 31) * UINT64_C(0xD6E8FEB86659FD93);
    return (x ^ x >> 29) * UINT64_C(0xCF1BBCDCB7A56463) >> 16;
}

static int pick(int count)
{
    return (int)(scramble(++state) % (uint64_t)count);
}

/* A choice on which the ranks need not agree. */
static int pick_own(int count)
{
    return (int)(scramble(++state + ((uint64_t)world_rank() << 40)) % (uint64_t)count);
}

static MPI_Comm make_grid(grid *g)
{
    MPI_Comm cart = MPI_COMM_NULL;

    *g = (grid){.axes = 1 + pick(3), .dims = {1, 1, 1}};
    for (int rest = world_size(), prime = 2; rest > 1; prime += rest % prime != 0) {
        if (rest % prime == 0) {
            g->dims[pick(g->axes)] *= prime;
            rest /= prime;
        }
    }
    for (int axis = 0; axis < g->axes; axis++)
        g->periodic[axis] = pick(3) > 0;
    MPI_Cart_create(MPI_COMM_WORLD, g->axes, g->dims, g->periodic, 0, &cart);
    MPI_Cart_coords(cart, world_rank(), g->axes, g->at);
    for (int axis = 0; axis < g->axes; axis++) {
        g->width[0][axis] = pick(4);
        g->width[1][axis] = pick(2) ? g->width[0][axis] : pick(4);
        for (int k = 0; k < g->dims[axis]; k++) {
            const int cells = 3 + pick(4);
            if (k == g->at[axis]) {
                g->block[axis] = cells;
                g->start[axis] = g->total[axis];
            }
            g->total[axis] += cells;
        }
    }
    g->faces_only = pick(3) == 0;
    g->along_walls = pick(2);
    g->as_float = pick(5) == 0;
    g->block_given = pick(2);
    return cart;
}

static davit_halo make_plan(davit_comm *comm, const grid *g, MPI_Comm cart)
{
    const bool as_ranks = pick(2);
    int neighbours[6];
    davit_halo halo = NULL;

    for (int axis = 0; axis < g->axes; axis++)
        MPI_Cart_shift(cart, axis, 1, &neighbours[2 * axis], &neighbours[2 * axis + 1]);
    const davit_halo_options options = {.size = sizeof options,
                                        .upper_width = g->width[1],
                                        .neighbours = as_ranks ? neighbours : NULL,
                                        .block = g->block_given ? g->block : NULL,
                                        .faces_only = g->faces_only,
                                        .along_walls = g->along_walls,
                                        .as_float = g->as_float};
    const davit_comm_options queuing = {.size = sizeof queuing, .queued = pick(2)};
    assert_ok(davit_comm_create_with(comm, as_ranks ? MPI_COMM_WORLD : cart, &queuing));
    assert_ok(davit_halo_create(&halo, *comm, g->axes, g->width[0], &options));
    return halo;
}

static size_t bytes_of(const davit_view *image)
{
    return (size_t)(image->stride[image->rank - 1] * image->extent[image->rank - 1]);
}

static void make_field(field *f, const grid *g)
{
    static const davit_type types[] = {DAVIT_TYPE_DOUBLE, DAVIT_TYPE_DOUBLE, DAVIT_TYPE_FLOAT,
                                       DAVIT_TYPE_INT8, DAVIT_TYPE_OPAQUE};
    static const davit_memory kinds[] = {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_DEVICE,
                                         DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_DEVICE,
                                         DAVIT_MEMORY_PINNED, DAVIT_MEMORY_HOST};
    const davit_type type = types[pick(5)];
    const int rank = g->axes + pick(2);
    int order[4] = {0, 1, 2, 3};
    int64_t extent[4];

    for (int k = rank - 1; k > 0; k--) {
        const int other = pick(k + 1);
        const int kept = order[k];
        order[k] = order[other];
        order[other] = kept;
    }
    *f = (field){.component_axis = rank > g->axes ? order[g->axes] : -1};
    if (f->component_axis >= 0)
        extent[f->component_axis] = 1 + pick(3);
    for (int axis = 0; axis < g->axes; axis++) {
        f->axes[axis] = order[axis];
        f->shared[axis] = pick(3) == 0;
        extent[order[axis]] = g->width[0][axis] + g->block[axis] + f->shared[axis] +
                              g->width[1][axis] + g->block_given * pick_own(3);
    }
    assert_ok(type == DAVIT_TYPE_OPAQUE ? davit_view_init_opaque(&f->image, f, 12, rank, extent)
                                        : davit_view_init(&f->image, f, type, rank, extent));
    f->view = f->image;
    f->image.data = malloc(bytes_of(&f->image));
    f->foreign = pick_own(10) == 0 && !only_device_memory;
    const davit_memory kind = kinds[pick_own(only_device_memory ? 1 : 6)];
    if (f->foreign)
        f->view.data = malloc(bytes_of(&f->image));
    else
        assert_ok(davit_alloc(&f->view.data, bytes_of(&f->image), kind, NULL));
}

static void free_field(const field *f)
{
    if (f->foreign)
        free(f->view.data);
    else
        assert_ok(davit_free(f->view.data, NULL));
    free(f->image.data);
}

static void encode(unsigned char cell[ANY_CELL], const davit_view *view, uint64_t key, bool rounded)
{
    const double exact = (double)(key % 100003) + 0.1;
    const float single = (float)exact;
    const double number = rounded ? single : exact;
    const uint64_t bits[] = {key, scramble(key)};

    memcpy(cell,
           view->type == DAVIT_TYPE_DOUBLE  ? (const void *)&number
           : view->type == DAVIT_TYPE_FLOAT ? (const void *)&single
                                            : (const void *)bits,
           view->element_size);
}

/* What a cell holds before the exchange, or after one to `depth`. */
static void reference(unsigned char cell[ANY_CELL], const grid *g, const field *f,
                      const int64_t *index, uint64_t salt, int (*depth)[3])
{
    uint64_t key = salt + (uint64_t)(f->component_axis < 0 ? 0 : index[f->component_axis]);
    int crossed = 0;
    bool at_wall = false;
    bool reached = depth != NULL;

    for (int axis = 0; axis < g->axes; axis++) {
        const int64_t local = index[f->axes[axis]] - g->width[0][axis];
        const int64_t inner = g->block[axis] + f->shared[axis];
        const int side = local >= inner;
        int64_t global = g->start[axis] + local;
        if (local < 0 || local >= inner) {
            const bool wall = !g->periodic[axis] && g->at[axis] == (side ? g->dims[axis] - 1 : 0);
            at_wall = at_wall || wall;
            crossed += !wall;
            reached = reached && (side ? local - inner + 1 : -local) <= depth[side][axis];
        }
        if (g->periodic[axis])
            global = (global + 2 * g->total[axis]) % g->total[axis];
        key = scramble(key * 131 + (uint64_t)global);
    }
    const bool filled =
        crossed > 0 && reached && (!at_wall || g->along_walls) && (crossed == 1 || !g->faces_only);
    encode(cell, &f->image, crossed == 0 || filled ? key : key + 1 + (uint64_t)world_rank(),
           filled && g->as_float);
}

/* Writes the image if `depth` is NULL, and else compares it. */
static void visit(const grid *g, const field *f, uint64_t salt, int (*depth)[3])
{
    const davit_view *image = &f->image;
    const size_t size = image->element_size;

    for (size_t at = 0; at < bytes_of(image); at += size) {
        unsigned char cell[ANY_CELL];
        int64_t index[4] = {0};
        for (int axis = 0; axis < image->rank; axis++)
            index[axis] = (int64_t)at / image->stride[axis] % image->extent[axis];
        reference(cell, g, f, index, salt, depth);
        if (!depth)
            memcpy((char *)image->data + at, cell, size);
        else if (memcmp((char *)image->data + at, cell, size) != 0)
            fail_msg("rank %d, case %d: cell (%d, %d, %d, %d) is wrong", world_rank(),
                     (int)(state >> 20), (int)index[0], (int)index[1], (int)index[2],
                     (int)index[3]);
    }
}

typedef struct job {
    int count;
    const field *fields[MOST_FIELDS];
    davit_view views[MOST_FIELDS];
    int shared[3 * MOST_FIELDS], axes[3 * MOST_FIELDS];
    int depth[2][3];
} job;

static void choose_job(job *j, const grid *g, const field *fields, int count)
{
    const bool shallow = pick(3) == 0;

    j->count = 0;
    for (int k = 0; k < count; k++) {
        if (pick(4) == 0)
            continue;
        memcpy(&j->shared[j->count * g->axes], fields[k].shared, (size_t)g->axes * sizeof(int));
        memcpy(&j->axes[j->count * g->axes], fields[k].axes, (size_t)g->axes * sizeof(int));
        j->views[j->count] = fields[k].view;
        j->fields[j->count++] = &fields[k];
    }
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < g->axes; axis++)
            j->depth[side][axis] = shallow ? pick(g->width[side][axis] + 1) : g->width[side][axis];
}

static void run_job(job *j, const grid *g, davit_halo halo, davit_stream stream)
{
    const davit_halo_exchange_options options = {sizeof options, j->depth[0], j->depth[1],
                                                 j->shared, j->axes};
    const uint64_t salt = scramble(state);
    const int style = pick(5);
    const int own = pick_own(2);

    for (int k = 0; k < j->count; k++) {
        visit(g, j->fields[k], salt + (uint64_t)k * 16, NULL);
        assert_ok(davit_copy(&j->views[k], &j->fields[k]->image, stream));
    }
    /* All block, all split, or each as it likes. */
    if (style < 2 || (style == 4 && own)) {
        assert_ok(davit_halo_exchange(halo, j->views, j->count, &options, stream));
    } else {
        assert_ok(davit_halo_start(halo, j->views, j->count, &options, stream));
        assert_ok(davit_halo_finish(halo, stream));
    }
    for (int k = 0; k < j->count; k++) {
        assert_ok(davit_copy(&j->fields[k]->image, &j->views[k], NULL));
        visit(g, j->fields[k], salt + (uint64_t)k * 16, j->depth);
    }
}

static void run_case(uint64_t number, davit_stream stream)
{
    field fields[MOST_FIELDS];
    davit_comm comm = NULL;
    grid g;
    job j;

    state = number << 20;
    MPI_Comm cart = make_grid(&g);
    davit_halo halo = make_plan(&comm, &g, cart);
    const int count = 1 + pick(MOST_FIELDS);
    for (int k = 0; k < count; k++)
        make_field(&fields[k], &g);
    for (int round = 0; round < ROUNDS; round++) {
        if (round == 0 || pick(2))
            choose_job(&j, &g, fields, count);
        run_job(&j, &g, halo, pick(3) ? stream : NULL);
    }
    for (int k = 0; k < count; k++)
        free_field(&fields[k]);
    assert_ok(davit_halo_destroy(halo));
    assert_ok(davit_comm_destroy(comm));
    MPI_Comm_free(&cart);
}

static void run_cases(const char *transport, uint64_t first)
{
    const char *seed = getenv("DAVIT_CHECK_SEED");
    /* Ranks that share a GPU take turns on it. */
    const uint64_t cases = on_gpu() ? 32 / (uint64_t)world_size() + 2 : world_size() > 4 ? 12 : 40;
    davit_stream stream = NULL;

    first += 1000 * (seed ? strtoull(seed, NULL, 10) : 0);
    assert_ok(davit_setting_set("TRANSPORT", transport));
    assert_ok(davit_stream_create(&stream, NULL));
    for (uint64_t number = first; number < first + cases; number++) {
        only_device_memory = number % 2;
        run_case(number, stream);
    }
    assert_ok(davit_stream_destroy(stream));
    assert_ok(davit_setting_set("TRANSPORT", NULL));
}

static void each_transport(void **unused)
{
    uint64_t first = 0;

    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++)
        run_cases(*transport, first += 100);
}

static void transports_mixed_across_nodes(void **unused)
{
    (void)unused;
    if (!on_backend("check"))
        skip_because("only the check back end imitates nodes");
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", "2"));
    run_cases("auto", 500);
    assert_ok(davit_setting_set("MPI_AWARE", "on"));
    run_cases("auto", 600);
    assert_ok(davit_setting_set("MPI_AWARE", NULL));
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", NULL));
}

static void staging_beyond_its_cap(void **unused)
{
    (void)unused;
    assert_ok(davit_setting_set("STAGING_LIMIT", "1k"));
    run_cases("staged", 700);
    assert_ok(davit_setting_set("STAGING_LIMIT", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_transport),
        cmocka_unit_test(transports_mixed_across_nodes),
        cmocka_unit_test(staging_beyond_its_cap),
    };

    start_mpi_with_threads();
    return RUN_UNDER_MPI(tests);
}
