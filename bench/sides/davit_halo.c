/* Davit's side of the halo cases. */
#include "davit_comm.h"
#include "exchange.h"
#include "walls.h"

static davit_halo halo;
static davit_view field;

static void create_over(const struct grid *grid, davit_transport transport)
{
    const int64_t edge = grid->n + 2 * WIDTH;
    TRY(davit_view_init(&field, grid->field, DAVIT_TYPE_DOUBLE, 3, (int64_t[]){edge, edge, edge}));
    bench_comm_create(grid->comm, (struct comm_kind){.transport = transport, .queued = true});
    TRY(davit_halo_create(&halo, bench_comm, 3, (int[]){WIDTH, WIDTH, WIDTH}, NULL));
}

static void create(const struct grid *grid)
{
    create_over(grid, DAVIT_TRANSPORT_NONE);
}

static void create_staged(const struct grid *grid)
{
    create_over(grid, DAVIT_TRANSPORT_STAGED);
}

static void create_aware(const struct grid *grid)
{
    create_over(grid, DAVIT_TRANSPORT_AWARE);
}

static void run(void)
{
    TRY(davit_halo_exchange(halo, &field, 1, NULL, bench_stream));
}

static void destroy(void)
{
    davit_transport_info way = {.size = sizeof way};
    TRY(davit_halo_query(&way, halo, (int[]){1, 0, 0})); /* the first axis is split first */
    TRY(davit_halo_destroy(halo));
    bench_comm_destroy(&way);
}

const struct exchange exchange_davit = {create, run, destroy};
const struct exchange exchange_davit_staged = {create_staged, run, destroy};
const struct exchange exchange_davit_aware = {create_aware, run, destroy};

/* The walls case. */

static davit_view walled[WALLED_FIELDS];

static void create_walls(const struct walled *fields)
{
    const davit_box box = {.extent = {fields->n, fields->n}};
    const davit_halo_grid grid = {.size = sizeof grid,
                                  .panels = &box,
                                  .blocks = &box,
                                  .axis_count = 2,
                                  .panel_count = 1,
                                  .block_count = 1};
    davit_halo_field described[WALLED_FIELDS] = {0};

    for (int k = 0; k < WALLED_FIELDS; k++) {
        const struct walled_field *one = &fields->field[k];
        int64_t extent[2];

        for (int axis = 0; axis < 2; axis++) {
            extent[axis] = fields->n + 2 * WALL_WIDTH + one->faces[axis];
            described[k].stagger[axis] = one->faces[axis] ? DAVIT_STAGGER_BOTH : DAVIT_STAGGER_NONE;
            described[k].walls[axis][0] = described[k].walls[axis][1] =
                one->odd[axis] ? DAVIT_WALL_ODD : DAVIT_WALL_EVEN;
        }
        TRY(davit_view_init(&walled[k], one->data, DAVIT_TYPE_DOUBLE, 2, extent));
    }
    bench_comm_create(MPI_COMM_WORLD, (struct comm_kind){.queued = true});
    TRY(davit_halo_create_on_grid(&halo, bench_comm, &grid, (int[]){WALL_WIDTH, WALL_WIDTH},
                                  described, WALLED_FIELDS, NULL));
}

static void run_walls(void)
{
    TRY(davit_halo_exchange(halo, walled, WALLED_FIELDS, NULL, bench_stream));
}

const struct walls walls_davit = {create_walls, run_walls, destroy};
