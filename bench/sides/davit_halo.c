/* Davit's side of the halo cases. */
#include "davit_side.h"
#include "exchange.h"

#include <davit_mpi.h>

static davit_comm comm;
static davit_halo halo;
static davit_view fields[MAX_FIELDS];
static int field_count;

static void create(const struct grid *grid)
{
    const int64_t edge = grid->n + 2 * WIDTH;
    for (field_count = 0; field_count < grid->fields; field_count++)
        TRY(davit_view_init(&fields[field_count], grid->field + field_count * edge * edge * edge,
                            DAVIT_TYPE_DOUBLE, 3, (int64_t[]){edge, edge, edge}));
    TRY(davit_comm_create(&comm, grid->comm));
    TRY(davit_halo_create(&halo, comm, 3, (int[]){WIDTH, WIDTH, WIDTH}, NULL));
}

static void create_staged(const struct grid *grid)
{
    TRY(davit_setting_set("TRANSPORT", "staged"));
    create(grid);
}

static void run(void)
{
    TRY(davit_halo_exchange(halo, fields, field_count, NULL, bench_stream));
}

/* Asked after the exchanges, in case one fell back. The first axis is split first. */
static davit_transport transport_used(void)
{
    davit_transport_info way = {.size = sizeof way};
    TRY(davit_halo_query(&way, halo, (int[]){1, 0, 0}));
    return way.transport;
}

static void destroy(void)
{
    note("%s transport", davit_transport_name(transport_used()));
    TRY(davit_halo_destroy(halo));
    TRY(davit_comm_destroy(comm));
}

static void destroy_staged(void)
{
    if (transport_used() != DAVIT_TRANSPORT_STAGED)
        fail("asked for the staged transport and got %s", davit_transport_name(transport_used()));
    destroy();
    TRY(davit_setting_set("TRANSPORT", NULL));
}

const struct exchange exchange_davit = {create, run, destroy};
const struct exchange exchange_davit_staged = {create_staged, run, destroy_staged};
