/* Davit's side of messages, sums, transposes and gather-scatters. */
#include "davit_comm.h"
#include "traffic.h"

static davit_transpose transpose;
static davit_gs gs;
static davit_view dst, src;

static davit_view line(void *data, davit_type type, size_t count)
{
    davit_view view;
    TRY(davit_view_init(&view, data, type, 1, (int64_t[]){(int64_t)count}));
    return view;
}

static void create(const struct load *load)
{
    (void)load;
    bench_comm_create(MPI_COMM_WORLD, (struct comm_kind){0});
}

static void create_queued(void)
{
    bench_comm_create(MPI_COMM_WORLD, (struct comm_kind){.queued = true});
}

static void create_staged(const struct load *load)
{
    (void)load;
    bench_comm_create(MPI_COMM_WORLD, (struct comm_kind){.transport = DAVIT_TRANSPORT_STAGED});
}

/* Messages. */

static davit_message_info last = {.size = sizeof last};

static void run_send(const struct load *load)
{
    const davit_view data =
        line(ranks.rank == 0 ? load->src : load->dst, DAVIT_TYPE_UINT8, load->bytes);
    if (ranks.rank == 0)
        TRY(davit_send(&data, 1, 0, bench_comm, bench_stream));
    else
        TRY(davit_recv(&data, 0, 0, bench_comm, &last, bench_stream));
}

/* Only the receiver knows what the last message took. */
static void destroy_send(void)
{
    const davit_transport taken = (davit_transport)ranks_max(ranks.rank == 1 ? last.transport : 0);
    bench_comm_destroy(&(davit_transport_info){.transport = taken});
}

const struct method send_davit = {create, run_send, destroy_send};
const struct method send_davit_staged = {create_staged, run_send, destroy_send};

/* The sum. */

static void view_sum(const struct load *load)
{
    dst = line(load->dst, DAVIT_TYPE_DOUBLE, load->bytes / sizeof(double));
    src = line(load->src, DAVIT_TYPE_DOUBLE, load->bytes / sizeof(double));
}

static void create_allreduce(const struct load *load)
{
    create_queued();
    view_sum(load);
}

static void create_blocking_allreduce(const struct load *load)
{
    create(load);
    view_sum(load);
}

static void run_allreduce(const struct load *load)
{
    (void)load;
    TRY(davit_allreduce(&dst, &src, DAVIT_OP_SUM, bench_comm, bench_stream));
}

static void destroy_allreduce(void)
{
    davit_transport_info way = {.size = sizeof way};
    TRY(davit_comm_query(&way, bench_comm, ranks.rank ^ 1));
    bench_comm_destroy(&way);
}

const struct method allreduce_davit = {create_allreduce, run_allreduce, destroy_allreduce};
const struct method allreduce_davit_host = {create_blocking_allreduce, run_allreduce,
                                            destroy_allreduce};

/* The transpose. */

static void create_transpose(const struct load *load)
{
    const int64_t edge = 2 * (int64_t)load->half, global[3] = {edge, edge, edge};
    davit_box from, to;
    create_queued();
    TRY(davit_box_init_pencil(&from, global, 0, (int[]){2, 2}, ranks.rank));
    TRY(davit_box_init_pencil(&to, global, 1, (int[]){2, 2}, ranks.rank));
    TRY(davit_view_init(&src, load->src, DAVIT_TYPE_DOUBLE, 3, from.extent));
    TRY(davit_view_init(&dst, load->dst, DAVIT_TYPE_DOUBLE, 3, to.extent));
    TRY(davit_transpose_create(&transpose, bench_comm, &from, &to, NULL));
}

static void run_transpose(const struct load *load)
{
    (void)load;
    TRY(davit_transpose_exchange(transpose, &dst, &src, DAVIT_FLOW_FORWARD, bench_stream));
}

static void destroy_transpose(void)
{
    davit_transport_info way = {.size = sizeof way};
    TRY(davit_transpose_query(&way, transpose, ranks.rank ^ 2));
    TRY(davit_transpose_destroy(transpose));
    bench_comm_destroy(&way);
}

const struct method transpose_davit = {create_transpose, run_transpose, destroy_transpose};

/* The gather-scatter. */

static void create_gather_scatter(const struct load *load)
{
    const davit_view ids = line((void *)load->ids, DAVIT_TYPE_INT64, (size_t)load->entries);
    create_queued();
    dst = line(load->dst, DAVIT_TYPE_DOUBLE, (size_t)load->entries);
    TRY(davit_gs_create(&gs, bench_comm, &ids, NULL));
}

static void run_gather_scatter(const struct load *load)
{
    (void)load;
    TRY(davit_gs_exchange(gs, &dst, 1, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, bench_stream));
}

static void destroy_gather_scatter(void)
{
    davit_transport_info way = {.size = sizeof way};
    TRY(davit_gs_query(&way, gs, ranks.count > 1 ? 1 - ranks.rank : MPI_PROC_NULL));
    TRY(davit_gs_destroy(gs));
    bench_comm_destroy(&way);
}

const struct method gather_scatter_davit = {create_gather_scatter, run_gather_scatter,
                                            destroy_gather_scatter};
