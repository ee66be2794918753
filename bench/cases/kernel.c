/* A solver's kernel of ten arrays, on 3840^2 cells at the full size. */
#include "cases.h"

#include <string.h>

struct kernel {
    const struct side *side;
    struct stencil stencil;
    int checked; /* U_NEW or V_NEW */
};

static struct pattern input(const struct stencil *s, int array)
{
    struct pattern values = pattern_contiguous(s->n + 1, s->n + 1, 1);
    values.first = array * values.extent[0] * values.extent[1];
    return values;
}

static void make_result_row(void *row, const struct pattern *pattern, int64_t j, int64_t k)
{
    const struct kernel *kernel = pattern->context;
    const int64_t n = kernel->stencil.n;
    const double dt = kernel->stencil.dt;
    (void)k;
    memset(row, POISON, (size_t)(n + 1) * sizeof(double));
    for (int64_t i = 1; i < n && j > 0 && j < n; i++) {
#define AT(array, x, y) pattern_value((x) + (n + 1) * ((y) + (n + 1) * (array)))
        STENCIL_BODY;
#undef AT
        ((double *)row)[i] = kernel->checked == U_NEW ? u : v;
    }
}

static void run(void *context)
{
    ((const struct kernel *)context)->side->queue_stencil();
}

static void reset(void *context)
{
    const struct kernel *kernel = context;
    const struct pattern any = input(&kernel->stencil, 0);
    for (int a = U_NEW; a <= V_NEW; a++)
        kernel->side->poison(kernel->stencil.array[a], pattern_bytes(&any));
}

/* No side fuses a product into a sum, so the bits are the same. */
static void check(void *context)
{
    struct kernel *kernel = context;
    struct pattern result = input(&kernel->stencil, 0);
    result.make_row = make_result_row;
    result.context = kernel;
    for (kernel->checked = U_NEW; kernel->checked <= V_NEW; kernel->checked++)
        pattern_check(&result, kernel->stencil.array[kernel->checked], kernel->side);
}

double case_kernel_2d(const struct side *side)
{
    /* The patterns are about 2^31, and this step makes the change as large as they are. */
    struct kernel kernel = {.side = side, .stencil = {.n = 15 * options.size, .dt = 0x1p31}};
    struct stencil *s = &kernel.stencil;
    for (int a = 0; a < ARRAYS; a++) {
        const struct pattern values = input(s, a);
        s->array[a] = side->alloc(DEVICE, pattern_bytes(&values));
        if (a < U_NEW)
            pattern_write(&values, s->array[a], side);
    }
    side->set_stencil(s);
    const double seconds = trial_measure(&(struct trial){.run = run,
                                                         .wait = side->wait,
                                                         .reset = reset,
                                                         .check = check,
                                                         .context = &kernel,
                                                         .least_batch = 8});
    for (int a = 0; a < ARRAYS; a++)
        side->release(DEVICE, s->array[a]);
    return seconds;
}
