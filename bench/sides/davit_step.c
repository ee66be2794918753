/* Davit's side of the step cases. */
#include "davit_comm.h"
#include "step.h"

/* The three kernels. Where the sums stay on the device, `apply` also keeps the last one, which
 * saves a copy. */
#define KERNELS(APPLY_PARAMETERS, APPLY_FIRST)                                                 \
    "#include <davit_kernel.h>\n"                                                              \
    "#define AT(a) DAVIT_AT(a, i, j, k)\n"                                                     \
    "#define P(x, y, z) DAVIT_AT(p, i + x, j + y, k + z)\n"                                    \
    "#define CELLS(use, name) use(double, 3, name, lbounds(1, 1, 1))\n"                        \
    "#define PADDED(use, name) use(double, 3, name, lbounds(0, 0, 0))\n"                       \
    "DAVIT_KERNEL(apply, over(i, j, k), CELLS(out, q), PADDED(in, p),\n"                       \
    "             sum(double, pq)" APPLY_PARAMETERS ")\n"                                      \
    "{\n" APPLY_FIRST                                                                          \
    "    const double ap = 6 * AT(p) - P(-1, 0, 0) - P(1, 0, 0) - P(0, -1, 0) - P(0, 1, 0)\n"  \
    "                      - P(0, 0, -1) - P(0, 0, 1);\n"                                      \
    "    AT(q) = ap;\n"                                                                        \
    "    DAVIT_SUM(pq, AT(p) * ap);\n"                                                         \
    "}\n"                                                                                      \
    "DAVIT_KERNEL(update, over(i, j, k), CELLS(inout, u), CELLS(inout, r), PADDED(in, p),\n"   \
    "             CELLS(in, q), value(double, rr), value(double, pq), sum(double, next))\n"    \
    "{\n"                                                                                      \
    "    const double alpha = rr / pq;\n"                                                      \
    "    AT(u) += alpha * AT(p);\n"                                                            \
    "    AT(r) -= alpha * AT(q);\n"                                                            \
    "    DAVIT_SUM(next, AT(r) * AT(r));\n"                                                    \
    "}\n"                                                                                      \
    "DAVIT_KERNEL(turn, over(i, j, k), PADDED(inout, p), CELLS(in, r), value(double, next),\n" \
    "             value(double, rr))\n"                                                        \
    "{\n"                                                                                      \
    "    AT(p) = AT(r) + next / rr * AT(p);\n"                                                 \
    "}\n"

static const char host_sums_source[] = KERNELS("", "");
static const char device_sums_source[] =
    KERNELS(", out(double, 1, rr), value(double, next)", "    if (i == 1 && j == 1 && k == 1)\n"
                                                         "        DAVIT_AT(rr, 0) = next;\n");

static davit_halo halo;
static davit_module module;
static davit_kernel apply, update, turn;
static davit_range cells;
static davit_view u, r, p, q, rr, pq, next;
static double host_pq, host_next;

#define LAUNCH(kernel, ...)                                                                \
    do {                                                                                   \
        const davit_arg args[] = {__VA_ARGS__};                                            \
        TRY(davit_launch(kernel, &cells, args, sizeof args / sizeof *args, bench_stream)); \
    } while (0)
#define ARG(name)       \
    {                   \
        .view = &(name) \
    }

static void view_cube(davit_view *view, double *data, int64_t edge)
{
    TRY(davit_view_init(view, data, DAVIT_TYPE_DOUBLE, 3, (int64_t[]){edge, edge, edge}));
}

static void create(struct problem *problem, const char *source, struct comm_kind kind)
{
    const int n = problem->n;
    MPI_Comm ring;
    cells = (davit_range){3, {1, 1, 1}, {n, n, n}};
    view_cube(&u, problem->u, n);
    view_cube(&r, problem->r, n);
    view_cube(&q, problem->q, n);
    view_cube(&p, problem->p, n + 2);
    TRY(davit_module_create(&module, source, NULL));
    TRY(davit_kernel_get(&apply, module, "apply"));
    TRY(davit_kernel_get(&update, module, "update"));
    TRY(davit_kernel_get(&turn, module, "turn"));

    kind.looped = ranks.count == 1;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks.count, (int[]){1}, 0, &ring);
    bench_comm_create(ring, kind);
    MPI_Comm_free(&ring);
    const davit_halo_options along_z = {.size = sizeof along_z, .field_axes = (int[]){2}};
    TRY(davit_halo_create(&halo, bench_comm, 1, (int[]){1}, &along_z));
}

static void destroy(void)
{
    davit_transport_info way = {.size = sizeof way};
    TRY(davit_halo_query(&way, halo, (int[]){1}));
    TRY(davit_halo_destroy(halo));
    bench_comm_destroy(&way);
    TRY(davit_module_destroy(module));
}

/* Blocking calls: the sums are ordinary variables. */

static bool create_blocking(struct problem *problem)
{
    create(problem, host_sums_source, (struct comm_kind){0});
    TRY(davit_view_init(&rr, &problem->rr, DAVIT_TYPE_DOUBLE, 0, NULL));
    TRY(davit_view_init(&pq, &host_pq, DAVIT_TYPE_DOUBLE, 0, NULL));
    TRY(davit_view_init(&next, &host_next, DAVIT_TYPE_DOUBLE, 0, NULL));
    return true;
}

static void iterate_blocking(struct problem *problem)
{
    TRY(davit_halo_exchange(halo, &p, 1, NULL, bench_stream));
    LAUNCH(apply, ARG(q), ARG(p), ARG(pq));
    TRY(davit_allreduce(&pq, NULL, DAVIT_OP_SUM, bench_comm, bench_stream));
    LAUNCH(update, ARG(u), ARG(r), ARG(p), ARG(q), ARG(rr), ARG(pq), ARG(next));
    TRY(davit_allreduce(&next, NULL, DAVIT_OP_SUM, bench_comm, bench_stream));
    LAUNCH(turn, ARG(p), ARG(r), ARG(next), ARG(rr));
    problem->rr = host_next;
}

const struct solver solver_davit_blocking = {create_blocking, iterate_blocking, destroy, false};

/* Queued: the sums stay on the device. */

static bool create_queued_over(struct problem *problem, davit_transport transport)
{
    const int64_t one = 1;
    create(problem, device_sums_source, (struct comm_kind){.transport = transport, .queued = true});
    TRY(davit_view_init(&rr, problem->scalars + RR, DAVIT_TYPE_DOUBLE, 1, &one));
    TRY(davit_view_init(&pq, problem->scalars + PQ, DAVIT_TYPE_DOUBLE, 1, &one));
    TRY(davit_view_init(&next, problem->scalars + NEXT, DAVIT_TYPE_DOUBLE, 1, &one));
    return true;
}

static bool create_queued(struct problem *problem)
{
    return create_queued_over(problem, DAVIT_TRANSPORT_NONE);
}

static bool create_staged(struct problem *problem)
{
    return create_queued_over(problem, DAVIT_TRANSPORT_STAGED);
}

static void iterate_queued(struct problem *problem)
{
    (void)problem;
    TRY(davit_halo_exchange(halo, &p, 1, NULL, bench_stream));
    LAUNCH(apply, ARG(q), ARG(p), ARG(pq), ARG(rr), ARG(next));
    TRY(davit_allreduce(&pq, NULL, DAVIT_OP_SUM, bench_comm, bench_stream));
    LAUNCH(update, ARG(u), ARG(r), ARG(p), ARG(q), ARG(rr), ARG(pq), ARG(next));
    TRY(davit_allreduce(&next, NULL, DAVIT_OP_SUM, bench_comm, bench_stream));
    LAUNCH(turn, ARG(p), ARG(r), ARG(next), ARG(rr));
}

const struct solver solver_davit_queued = {create_queued, iterate_queued, destroy, true};
const struct solver solver_davit_staged = {create_staged, iterate_queued, destroy, true};

/* Queued and recorded: a graph of one iteration. */

static davit_graph graph;

static bool create_recorded(struct problem *problem)
{
    create_queued(problem);
    TRY(davit_graph_begin(bench_stream));
    iterate_queued(problem);
    TRY(davit_graph_end(&graph, bench_stream));
    return true;
}

static void iterate_recorded(struct problem *problem)
{
    (void)problem;
    TRY(davit_graph_launch(graph, bench_stream));
}

static void destroy_recorded(void)
{
    TRY(davit_graph_destroy(graph));
    destroy();
}

const struct solver solver_davit_recorded = {create_recorded, iterate_recorded, destroy_recorded,
                                             true};
