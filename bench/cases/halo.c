/* The halo cases: a periodic field of doubles, with ghosts from all 26 neighbours. A small
 * kernel writes to the field before each exchange, as in any solver. */
#include "../sides/exchange.h"
#include "cases.h"

/* The exchanges of a sample, so that its one wait counts for little on a shared GPU too. */
enum { LEAST_BATCH = 16 };

struct halo {
    const struct side *side;
    const struct exchange *exchange;
    struct grid grid;
    int dims[3], coords[3];
    int64_t round; /* changes every value, so that stale buffers show */
    bool ghosts_filled;
    double *corner, corner_value; /* the block's first cell, which only the kernel makes right */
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

/* What the row's element 0 would have as its place in the pattern. */
static int64_t row_start(const struct halo *halo, int64_t j, int64_t k)
{
    const int64_t n = halo->grid.n;
    const int64_t plane = global_index(halo, 2, k) + halo->round * (n * halo->dims[2] + 1);
    return n * halo->dims[0] * (global_index(halo, 1, j) + n * halo->dims[1] * plane);
}

static void make_row(void *row, const struct pattern *pattern, int64_t j, int64_t k)
{
    const struct halo *halo = pattern->context;
    const int64_t first = row_start(halo, j, k);
    const bool ghost_row = is_ghost(halo, j) || is_ghost(halo, k);
    double *values = row;
    for (int64_t i = 0; i < pattern->extent[0]; i++) {
        const bool poisoned = !halo->ghosts_filled && (ghost_row || is_ghost(halo, i));
        values[i] = poisoned ? -1 : pattern_value(first + global_index(halo, 0, i));
    }
    if (!halo->ghosts_filled && j == WIDTH && k == WIDTH)
        values[WIDTH] = -1;
}

static struct pattern field_pattern(const struct halo *halo)
{
    const int64_t edge = halo->grid.n + 2 * WIDTH;
    return (struct pattern){.extent = {edge, edge, edge},
                            .element_size = sizeof(double),
                            .make_row = make_row,
                            .context = halo};
}

static void renew_field(void *context)
{
    struct halo *halo = context;
    const struct pattern field = field_pattern(halo);
    halo->round++;
    halo->ghosts_filled = false;
    halo->corner_value =
        pattern_value(row_start(halo, WIDTH, WIDTH) + global_index(halo, 0, WIDTH));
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
    const struct halo *halo = context;
    halo->side->queue_store(halo->corner, halo->corner_value);
    halo->exchange->run();
}

static double measure_halo(const struct side *side, const struct exchange *exchange)
{
    struct halo halo = {.side = side, .exchange = exchange, .grid.n = options.size};
    MPI_Dims_create(ranks.count, 3, halo.dims);
    MPI_Cart_create(MPI_COMM_WORLD, 3, halo.dims, (int[]){1, 1, 1}, 0, &halo.grid.comm);
    MPI_Cart_coords(halo.grid.comm, ranks.rank, 3, halo.coords);
    const struct pattern field = field_pattern(&halo);
    halo.grid.field = side->alloc(DEVICE, pattern_bytes(&field));
    halo.corner = halo.grid.field + WIDTH * (1 + field.extent[0] * (1 + field.extent[1]));
    renew_field(&halo);

    exchange->create(&halo.grid);
    const double seconds = trial_measure(&(struct trial){.run = run_exchange,
                                                         .wait = side->wait,
                                                         .least_batch = LEAST_BATCH,
                                                         .reset = renew_field,
                                                         .check = check_field,
                                                         .context = &halo});
    exchange->destroy();

    side->release(DEVICE, halo.grid.field);
    MPI_Comm_free(&halo.grid.comm);
    return seconds;
}

double case_halo_davit(const struct side *side)
{
    return measure_halo(side, &exchange_davit);
}

double case_halo_davit_staged(const struct side *side)
{
    return measure_halo(side, &exchange_davit_staged);
}

double case_halo_davit_aware(const struct side *side)
{
    return measure_halo(side, &exchange_davit_aware);
}

double case_halo_subarrays(const struct side *side)
{
    return measure_halo(side, &exchange_subarrays);
}

#if DAVIT_HAVE_CUDA
double case_halo_fused_staged(const struct side *side)
{
    return measure_halo(side, &exchange_fused_staged);
}

double case_halo_fused(const struct side *side)
{
    return measure_halo(side, &exchange_fused);
}
#endif
