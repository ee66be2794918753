/* Davit's side of the halo cases. */
#include "davit_comm.h"
#include "exchange.h"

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
