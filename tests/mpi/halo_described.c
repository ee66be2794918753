/* Descriptions of grids and fields: wrong ones, disputed ones, and a very large one. */
#include "tests/mpi/support.h"

#include "base/base.h"
#include <stdlib.h>

enum { N = 4 };

/* A strip of N x N blocks, one a rank, with a fold along its top. */
typedef struct description {
    davit_box panel, block;
    int block_panel;
    bool periodic[2];
    davit_halo_seam seams[2];
    davit_halo_field fields[2];
    davit_halo_grid grid;
    davit_halo_options options;
    int width[2];
} description;

static void describe(description *d)
{
    const int64_t length = (int64_t)N * world_size();
    const davit_box top = {{0, N}, {length, 0}};

    *d = (description){.panel = {{0}, {length, N}},
                       .block = {{(int64_t)N * world_rank()}, {N, N}},
                       .seams = {{{top, top}, .axes = {-1, -2}}, {{top, top}, .axes = {-1, -2}}},
                       .grid = {sizeof d->grid, &d->panel, d->periodic, d->seams, &d->block,
                                &d->block_panel, 2, 1, 1, 1},
                       .options = {.size = sizeof d->options},
                       .width = {1, 1}};
}

static davit_status create(davit_halo *halo, davit_comm comm, const description *d)
{
    return davit_halo_create_on_grid(halo, comm, &d->grid, d->width, d->fields, 2, &d->options);
}

/* Only the last rank makes the change. */
#define REFUSED(change, status, text)                        \
    do {                                                     \
        describe(&d);                                        \
        if (world_rank() == world_size() - 1)                \
            change;                                          \
        assert_error(create(&halo, comm, &d), status, text); \
        assert_null(halo);                                   \
    } while (0)

static void turn_corner(description *d)
{
    d->seams[0] = (davit_halo_seam){{{{0, 0}, {0, N}}, {{0, 0}, {N, 0}}}, .axes = {-2, 1}};
}

static void wrong_description_fails_everywhere(void **unused)
{
    const davit_status wrong = DAVIT_ERROR_ARGUMENT;
    davit_halo halo = NULL;
    davit_comm comm;
    description d;

    (void)unused;
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    REFUSED(d.grid.panels = NULL, wrong, "panels is NULL");
    REFUSED(d.grid.block_count = -1, wrong, "blocks, and not -1");
    REFUSED(d.panel.extent[1] = 0, wrong, "panel 1 of 1: it has no cells");
    REFUSED(d.panel.extent[1] = INT64_MAX, DAVIT_ERROR_OVERFLOW, "2^40");
    REFUSED(d.block.first[1] = 1, wrong, "leaves its panel");
    REFUSED(d.block_panel = 1, wrong, "no panel 2 of 1");
    REFUSED(d.width[0] = 257, wrong, "at most 256");
    REFUSED(d.options.along_walls = true, wrong, "leave them out");
    REFUSED(d.seams[0].faces[1].first[1] = 1, wrong, "face 2 of 2: it lies at 1");
    REFUSED(d.seams[0].faces[0] = d.panel, wrong, "extent 0 on one axis");
    REFUSED(d.seams[0].faces[1].extent[0]--, wrong, "its first face has");
    REFUSED(d.seams[0].axes[1] = 2, wrong, "needs -2 for its normal");
    REFUSED(d.seams[0].axes[1] = 1, wrong, "each of 1 to 2 once");
    REFUSED(d.seams[0].shared = N, wrong, "cannot share");
    REFUSED(d.grid.seam_count = 2, wrong, "overlaps one of seam 2");
    REFUSED(d.periodic[1] = true, wrong, "periodic");
    REFUSED(d.fields[1].walls[1][0] = (davit_wall)5, wrong, "field 2 of 2: 5 is no kind of wall");
    REFUSED(d.fields[1].values[1][0] = 2, wrong, "lower wall of axis 2 has the value 2");
    REFUSED(d.fields[0].stagger[0] = (davit_stagger)4, wrong, "no stagger");
    REFUSED(d.fields[0].axes[0] = d.fields[0].axes[1] = 1, wrong, "twice");
    REFUSED(d.fields[0].component = 1, wrong, "no `vector`");
    REFUSED(d.fields[0].vector = d.fields[1].vector = 1, wrong, "another component");
    REFUSED((turn_corner(&d), d.fields[0].vector = 1), wrong, "which no field is");
    REFUSED((turn_corner(&d), d.fields[0].stagger[0] = DAVIT_STAGGER_BOTH), wrong, "staggered");
    if (world_size() > 1) {
        REFUSED(d.block.first[0]--, DAVIT_ERROR_MISMATCH, "overlap");
        REFUSED(d.panel.first[1] = N - ++d.panel.extent[1], DAVIT_ERROR_MISMATCH, "panels");
        REFUSED(d.periodic[0] = true, DAVIT_ERROR_MISMATCH, "seams");
        REFUSED(d.fields[1].walls[0][0] = DAVIT_WALL_ODD, DAVIT_ERROR_MISMATCH, "fields");
    }
    assert_ok(davit_comm_destroy(comm));
}

static void arrays_must_be_what_was_described(void **unused)
{
    static double data[2][N + 2][N + 3];
    const davit_halo_exchange_options shared = {sizeof shared, .shared = (const int[4]){0}};
    davit_view views[2];
    davit_halo halo;
    davit_comm comm;
    description d;

    (void)unused;
    describe(&d);
    d.fields[1].vector = 1;
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    assert_ok(create(&halo, comm, &d));
    for (int k = 0; k < 2; k++)
        assert_ok(davit_view_init(&views[k], data[k], DAVIT_TYPE_DOUBLE, 2,
                                  (const int64_t[]){N + 3, N + 2}));
    assert_error(davit_halo_exchange(halo, views, 2, NULL, NULL), DAVIT_ERROR_SHAPE, "stagger");
    views[0].extent[0] = views[1].extent[0] = N + 2;
    assert_error(davit_halo_exchange(halo, views, 1, NULL, NULL), DAVIT_ERROR_ARGUMENT, "2 fields");
    assert_error(davit_halo_exchange(halo, views, 2, &shared, NULL), DAVIT_ERROR_ARGUMENT,
                 "shared");
    views[1].type = DAVIT_TYPE_OPAQUE;
    assert_error(davit_halo_exchange(halo, views, 2, NULL, NULL), DAVIT_ERROR_TYPE, "sign");
    assert_error(davit_halo_accumulate(halo, views, 2, NULL, NULL), DAVIT_ERROR_TYPE, "added");
    views[1].type = DAVIT_TYPE_DOUBLE;
    assert_ok(davit_halo_exchange(halo, views, 2, NULL, NULL));
    if (world_size() == 2)
        assert_error((world_rank() ? davit_halo_exchange : davit_halo_accumulate)(halo, views, 2,
                                                                                  NULL, NULL),
                     DAVIT_ERROR_MISMATCH, NULL);
    assert_ok(davit_halo_destroy(halo));

    /* A rank with no block may pass any arrays. */
    d.grid.block_count = world_rank() > 0;
    assert_ok(create(&halo, comm, &d));
    for (int count = 0; count <= 2; count++)
        assert_ok(davit_halo_exchange(halo, views, world_rank() > 0 ? 2 : count, NULL, NULL));
    assert_ok(davit_halo_destroy(halo));
    assert_ok(davit_comm_destroy(comm));
}

static void each_allocation_of_a_plan_fails_in_turn(void **unused)
{
    davit_comm comm;
    description d;
    int64_t nth = 1;

    (void)unused;
    describe(&d);
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    for (davit_halo halo = NULL; !halo; nth++) {
        davit__heap_fail(world_rank() == 0 ? nth : 0, false);

        const davit_status status = create(&halo, comm, &d);
        davit__heap_fail(0, false);
        if (halo)
            assert_ok(davit_halo_destroy(halo));
        else
            assert_int_equal(status, DAVIT_ERROR_OUT_OF_MEMORY);
    }
    assert_true(nth > 10);
    assert_ok(davit_comm_destroy(comm));
}

/* The black squares of a board, in turn to each rank. The arrays are stacked, and pitched. */
static void blocks_that_meet_only_at_corners(void **unused)
{
    enum { SIDE = 6, BLACK = SIDE * SIDE / 2 };
    davit_box blocks[BLACK];
    int32_t cells[BLACK][3][3] = {0};
    davit_halo_grid grid = {.size = sizeof grid,
                            .panels = &(davit_box){{0}, {SIDE, SIDE}},
                            .blocks = blocks,
                            .axis_count = 2,
                            .panel_count = 1};
    davit_view host, device, rows;
    davit_halo halo;
    davit_comm comm;
    void *data;
    size_t pitch;

    (void)unused;
    for (int k = world_rank(); k < BLACK; k += world_size()) {
        const int y = k / (SIDE / 2);
        const int x = k % (SIDE / 2) * 2 + y % 2;

        cells[grid.block_count][1][1] = 1 + x + SIDE * y;
        blocks[grid.block_count++] = (davit_box){{x, y}, {1, 1}};
    }
    assert_ok(davit_alloc_pitched(&data, &pitch, sizeof **cells, 3 * (size_t)grid.block_count,
                                  DAVIT_MEMORY_DEVICE, NULL, NULL));
    assert_ok(davit_view_init(&rows, data, DAVIT_TYPE_INT32, 3,
                              (const int64_t[]){(int64_t)pitch / 4, 3, grid.block_count}));
    assert_ok(davit_view_slice(&device, &rows, 0, 0, 3, 1));
    assert_ok(davit_view_init(&host, cells, DAVIT_TYPE_INT32, 3, device.extent));
    assert_ok(davit_copy(&device, &host, NULL));
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    assert_ok(davit_halo_create_on_grid(&halo, comm, &grid, (const int[]){1, 1},
                                        &(davit_halo_field){0}, 1, NULL));
    assert_ok(davit_halo_exchange(halo, &rows, 1, NULL, NULL));
    assert_ok(davit_copy(&host, &device, NULL));
    for (int k = 0; k < 9 * grid.block_count; k++) {
        const int64_t x = blocks[k / 9].first[0] + k % 3 - 1;
        const int64_t y = blocks[k / 9].first[1] + k / 3 % 3 - 1;
        const bool held = x >= 0 && x < SIDE && y >= 0 && y < SIDE && (x + y) % 2 == 0;

        assert_int_equal(cells[k / 9][k / 3 % 3][k % 3], held ? 1 + x + SIDE * y : 0);
    }
    assert_ok(davit_halo_destroy(halo));
    assert_ok(davit_comm_destroy(comm));
    assert_ok(davit_free(data, NULL));
}

/* Blocks of one cell on a torus, dealt out like cards. Work in proportion to their square would
 * take minutes. */
static void hundred_thousand_blocks(void **unused)
{
    enum { NX = 400, NY = 250 };
    const int count = (NX * NY - world_rank() - 1) / world_size() + 1;
    davit_box *blocks = calloc((size_t)count, sizeof *blocks);
    int32_t(*cells)[3][3] = calloc((size_t)count, sizeof *cells);
    const davit_halo_grid grid = {.size = sizeof grid,
                                  .panels = &(davit_box){{0}, {NX, NY}},
                                  .periodic = (const bool[]){true, true},
                                  .blocks = blocks,
                                  .axis_count = 2,
                                  .panel_count = 1,
                                  .block_count = count};
    const davit_halo_exchange_options west = {sizeof west, .depth = (const int[]){1, 0},
                                              .upper_depth = (const int[]){0, 0}};
    davit_view view;
    davit_halo halo;
    davit_comm comm;

    (void)unused;
    assert_true(blocks && cells);
    for (int k = 0; k < count && blocks && cells; k++) {
        const int cell = cells[k][1][1] = k * world_size() + world_rank();
        blocks[k] = (davit_box){{cell % NX, cell / NX}, {1, 1}};
    }
    assert_ok(davit_view_init(&view, cells, DAVIT_TYPE_INT32, 3, (const int64_t[]){3, 3, count}));
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    assert_ok(davit_halo_create_on_grid(&halo, comm, &grid, (const int[]){1, 1},
                                        &(davit_halo_field){0}, 1, NULL));
    assert_ok(davit_halo_exchange(halo, &view, 1, &west, NULL));
    for (int k = 0; k < count && cells; k++)
        assert_int_equal(cells[k][1][0], cells[k][1][1] + (cells[k][1][1] % NX ? -1 : NX - 1));
    assert_ok(davit_halo_destroy(halo));
    assert_ok(davit_comm_destroy(comm));
    free(blocks);
    free(cells);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_description_fails_everywhere),
        cmocka_unit_test(arrays_must_be_what_was_described),
        cmocka_unit_test(each_allocation_of_a_plan_fails_in_turn),
        cmocka_unit_test(blocks_that_meet_only_at_corners),
        cmocka_unit_test(hundred_thousand_blocks),
    };

    return RUN_UNDER_MPI(tests);
}
