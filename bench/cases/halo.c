/* The halo cases: a periodic field of doubles, with ghosts from all 26 neighbours. */
#include "../sides/exchange.h"
#include "cases.h"

#include <stdio.h>

struct halo {
    const struct side *side;
    const struct exchange *exchange;
    struct grid grid;
    int dims[3], coords[3];
    int64_t round; /* changes every value, so that stale buffers show */
    bool ghosts_filled;
    bool sampled; /* only some planes are checked */
};

/* The index in the whole periodic field of this rank's index `i`, which counts the ghosts. */
static int64_t global_index(const struct halo *halo, int axis, int64_t i)
{
    const int64_t n = halo->grid.n, period = n * halo->dims[axis];
    const int64_t index = n * halo->coords[axis] + i - WIDTH;
    if (index < 0)
        return index + period;
    return index < period ? index : index - period;
}

static bool is_ghost(const struct halo *halo, int64_t i)
{
    return i < WIDTH || i >= WIDTH + halo->grid.n;
}

static void make_row(void *row, const struct pattern *pattern, int64_t j, int64_t k)
{
    const struct halo *halo = pattern->context;
    const int64_t n = halo->grid.n;
    const int64_t edge = pattern->extent[0], version = halo->round * MAX_FIELDS + k / edge;
    const int64_t plane = global_index(halo, 2, k % edge) + version * (n * halo->dims[2] + 1);
    const int64_t first =
        n * halo->dims[0] * (global_index(halo, 1, j) + n * halo->dims[1] * plane);
    const bool ghost_row = is_ghost(halo, j) || is_ghost(halo, k % edge);
    double *values = row;
    for (int64_t i = 0; i < pattern->extent[0]; i++) {
        const bool poisoned = !halo->ghosts_filled && (ghost_row || is_ghost(halo, i));
        values[i] = poisoned ? -1 : pattern_value(first + global_index(halo, 0, i));
    }
}

/* It keeps the planes that go to a neighbour or come from one, and a few between them. */
static bool leaves_out(const struct pattern *pattern, int64_t k)
{
    const int64_t edge = pattern->extent[0], plane = k % edge;
    return plane >= 2 * WIDTH && plane < edge - 2 * WIDTH && plane % (edge / 5) != 0;
}

static struct pattern field_pattern(const struct halo *halo)
{
    const int64_t edge = halo->grid.n + 2 * WIDTH;
    return (struct pattern){.extent = {edge, edge, edge * halo->grid.fields},
                            .element_size = sizeof(double),
                            .make_row = make_row,
                            .leaves_out = halo->sampled ? leaves_out : NULL,
                            .context = halo};
}

static void renew_field(void *context)
{
    struct halo *halo = context;
    const struct pattern field = field_pattern(halo);
    halo->round++;
    halo->ghosts_filled = false;
    pattern_write(&field, halo->grid.field, halo->side);
}

static void check_field(void *context)
{
    struct halo *halo = context;
    const struct pattern field = field_pattern(halo);
    halo->ghosts_filled = true;
    pattern_check(&field, halo->grid.field, halo->side);
}

static void run_exchange(void *context)
{
    ((const struct halo *)context)->exchange->run();
}

static double measure(struct halo halo)
{
    const struct side *side = halo.side;
    const struct exchange *exchange = halo.exchange;
    MPI_Dims_create(ranks.count, 3, halo.dims);
    MPI_Cart_create(MPI_COMM_WORLD, 3, halo.dims, (int[]){1, 1, 1}, 0, &halo.grid.comm);
    MPI_Cart_coords(halo.grid.comm, ranks.rank, 3, halo.coords);
    const struct pattern field = field_pattern(&halo);
    halo.grid.field = side->alloc(DEVICE, pattern_bytes(&field));
    renew_field(&halo);

    exchange->create(&halo.grid);
    const double seconds = trial_measure(&(struct trial){
        .run = run_exchange, .reset = renew_field, .check = check_field, .context = &halo});
    exchange->destroy();

    side->release(DEVICE, halo.grid.field);
    MPI_Comm_free(&halo.grid.comm);
    return seconds;
}

static double measure_halo(const struct side *side, const struct exchange *exchange)
{
    return measure((struct halo){
        .side = side, .exchange = exchange, .grid = {.n = options.size, .fields = 1}});
}

/* Edges of 32 to 512 at the full size. */
static double sweep_halos(const struct side *side, const struct exchange *exchange)
{
    const int most = options.size < FULL_SIZE ? 2 * options.size : 2 * FULL_SIZE;
    for (int fields = 1; fields <= MAX_FIELDS; fields += MAX_FIELDS - 1)
        for (int n = most < 32 ? most : 32; n <= most; n *= 2) {
            char label[LABEL_SIZE];
            snprintf(label, sizeof label, "%d^3 x %d", n, fields);
            point_time(label, measure((struct halo){.side = side,
                                                    .exchange = exchange,
                                                    .grid = {.n = n, .fields = fields},
                                                    .sampled = n > 64}));
        }
    return 0;
}

double case_sweep_halo_davit(const struct side *side)
{
    return sweep_halos(side, &exchange_davit);
}

double case_halo_davit(const struct side *side)
{
    return measure_halo(side, &exchange_davit);
}

double case_halo_davit_staged(const struct side *side)
{
    return measure_halo(side, &exchange_davit_staged);
}

double case_halo_subarrays(const struct side *side)
{
    return measure_halo(side, &exchange_subarrays);
}

#if DAVIT_HAVE_CUDA
double case_sweep_halo_fused(const struct side *side)
{
    return sweep_halos(side, &exchange_fused);
}

double case_halo_sweeps_aware(const struct side *side)
{
    return measure_halo(side, &exchange_sweeps_aware);
}

double case_halo_sweeps_staged(const struct side *side)
{
    return measure_halo(side, &exchange_sweeps_staged);
}

double case_halo_fused(const struct side *side)
{
    return measure_halo(side, &exchange_fused);
}
#endif
