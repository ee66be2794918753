/* Davit's side of the stencil, with the marked loop of loops.f90 in the place of the kernel. */
#include "../cases/cases.h"
#include "davit_side.h"

void bench_loops_stencil(int n, double dt, const double *density, const double *volume,
                         const double *pressure, const double *viscosity, const double *x_area,
                         const double *y_area, const double *u_old, const double *v_old,
                         double *u_new, double *v_new);

static struct stencil stencil;

static void set_stencil(const struct stencil *given)
{
    stencil = *given;
}

static void queue_stencil(void)
{
    double *const *a = stencil.array;
    TRY(davit_stream_set(bench_stream));
    bench_loops_stencil(stencil.n, stencil.dt, a[DENSITY], a[VOLUME], a[PRESSURE], a[VISCOSITY],
                        a[X_AREA], a[Y_AREA], a[U_OLD], a[V_OLD], a[U_NEW], a[V_NEW]);
    TRY(davit_stream_set(NULL));
}

double case_loops(const struct side *side)
{
    struct side marked = *side;
    marked.set_stencil = set_stencil;
    marked.queue_stencil = queue_stencil;
    return case_kernel_2d(&marked);
}
