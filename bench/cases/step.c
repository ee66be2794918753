/* The step cases: conjugate gradients from one start for a fixed number of iterations. */
#include "../sides/step.h"
#include "cases.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { FULL_EDGE = 32, LARGE_EDGE = 128, FULL_ITERATIONS = 100 };

struct step {
    const struct side *side;
    const struct solver *solver;
    struct problem problem;
    int iterations;
    size_t cells, padded; /* the elements of u and of p */
    double *rhs;          /* on the host */
    double first_rr;
    struct problem start; /* on the device: what each sample begins with; it has no q */
};

static double sum_over_ranks(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

/* Where a cell lies in an array with ghosts. */
static size_t padded_index(const struct step *s, size_t cell)
{
    const size_t n = (size_t)s->problem.n, edge = n + 2;
    return cell % n + 1 + edge * (cell / n % n + 1 + edge * (cell / n / n + 1));
}

static double *device_array(const struct step *s, size_t count, const double *values)
{
    double *array = s->side->alloc(DEVICE, count * sizeof *array);
    if (values)
        s->side->copy(array, values, count * sizeof *array, UPLOAD);
    return array;
}

/* u = 0 and r = p = a random right-hand side. The ghosts along z are poison. */
static void make_start(struct step *s)
{
    const size_t plane = s->padded / ((size_t)s->problem.n + 2);
    double *padded = host_scratch(s->padded * sizeof *padded), own = 0;
    uint64_t state = (uint64_t)ranks.rank + 1;
    memset(padded, 0, s->padded * sizeof *padded);
    s->start.u = device_array(s, s->cells, padded);
    s->rhs = host_alloc(s->cells * sizeof *s->rhs);
    for (size_t c = 0; c < s->cells; c++) {
        s->rhs[c] = padded[padded_index(s, c)] = pattern_draw(&state) / 0x1p31 - 1;
        own += s->rhs[c] * s->rhs[c];
    }
    memset(padded, POISON, plane * sizeof *padded);
    memset(padded + s->padded - plane, POISON, plane * sizeof *padded);
    s->first_rr = sum_over_ranks(own);
    s->start.r = device_array(s, s->cells, s->rhs);
    s->start.p = device_array(s, s->padded, padded);
    s->start.scalars = device_array(s, SCALARS, (double[SCALARS]){[NEXT] = s->first_rr});
}

static void restart(void *context)
{
    struct step *s = context;
    const struct side *side = s->side;
    side->queue_copy(s->problem.u, s->start.u, s->cells * sizeof(double), ON_DEVICE);
    side->queue_copy(s->problem.r, s->start.r, s->cells * sizeof(double), ON_DEVICE);
    side->queue_copy(s->problem.p, s->start.p, s->padded * sizeof(double), ON_DEVICE);
    side->queue_copy(s->problem.scalars, s->start.scalars, SCALARS * sizeof(double), ON_DEVICE);
    side->wait();
    s->problem.rr = s->first_rr;
}

static void solve(void *context)
{
    struct step *s = context;
    for (int i = 0; i < s->iterations; i++)
        s->solver->iterate(&s->problem);
    s->side->wait();
}

/* The solution on the host, with the neighbours' faces and the walls as its ghosts. */
static const double *padded_solution(const struct step *s, double *spare)
{
    const int n = s->problem.n, plane = (n + 2) * (n + 2);
    const int above = (ranks.rank + 1) % ranks.count;
    const int below = (ranks.rank + ranks.count - 1) % ranks.count;
    double *u = host_scratch(s->padded * sizeof *u);
    memset(u, 0, s->padded * sizeof *u);
    s->side->copy(spare, s->problem.u, s->cells * sizeof *u, DOWNLOAD);
    for (size_t c = 0; c < s->cells; c++)
        u[padded_index(s, c)] = spare[c];
    double *top = u + s->padded - plane;
    MPI_Sendrecv(top - plane, plane, MPI_DOUBLE, above, 0, u, plane, MPI_DOUBLE, below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(u + plane, plane, MPI_DOUBLE, below, 1, top, plane, MPI_DOUBLE, above, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return u;
}

/* One stale face, or one sum that the ranks do not share, parts r from rhs - A u for good. */
static void check(void *context)
{
    const struct step *s = context;
    const ptrdiff_t row = s->problem.n + 2, plane = row * row;
    double *r = host_alloc(s->cells * sizeof *r), own = 0, reported = s->problem.rr;
    const double *u = padded_solution(s, r);
    s->side->copy(r, s->problem.r, s->cells * sizeof *r, DOWNLOAD);
    for (size_t c = 0; c < s->cells; c++) {
        const double *at = u + padded_index(s, c);
        const double right =
            s->rhs[c] - (6 * *at - at[-1] - at[1] - at[-row] - at[row] - at[-plane] - at[plane]);
        if (!(fabs(r[c] - right) <= 1e-11))
            fail("wrong result: the residual of cell %zu is %.17g and should be %.17g", c, r[c],
                 right);
        own += r[c] * r[c];
    }
    free(r);
    if (s->solver->sums_on_device)
        s->side->copy(&reported, s->problem.scalars + NEXT, sizeof reported, DOWNLOAD);
    const double rr = sum_over_ranks(own);
    if (!(fabs(reported - rr) <= 1e-9 * rr))
        fail("wrong result: the last sum is %.17g and should be %.17g", reported, rr);
    if (!(rr < s->first_rr / 2))
        fail("wrong result: the residual's square only went from %g to %g", s->first_rr, rr);
    (s->side == partner ? partner_outcome : outcome)(rr / s->first_rr);
}

static void release(const struct step *s, const struct problem *arrays)
{
    double *const all[] = {arrays->u, arrays->r, arrays->q, arrays->p, arrays->scalars};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (all[i])
            s->side->release(DEVICE, all[i]);
}

/* `edge` is for the full size. A smaller problem would be solved before 100 iterations were up. */
static bool step_open(struct step *s, const struct side *side, const struct solver *solver,
                      int edge)
{
    const int scaled = edge * options.size / FULL_SIZE, n = scaled < 4 ? 4 : scaled;
    *s = (struct step){.side = side,
                       .solver = solver,
                       .problem.n = n,
                       .iterations = n < FULL_EDGE ? n : FULL_ITERATIONS,
                       .cells = (size_t)n * n * n,
                       .padded = (size_t)(n + 2) * (n + 2) * (n + 2)};
    make_start(s);
    s->problem.u = device_array(s, s->cells, NULL);
    s->problem.r = device_array(s, s->cells, NULL);
    s->problem.q = device_array(s, s->cells, NULL);
    s->problem.p = device_array(s, s->padded, NULL);
    s->problem.scalars = device_array(s, SCALARS, NULL);
    restart(s);
    return solver->create(&s->problem);
}

static void step_close(struct step *s, bool created)
{
    if (created)
        s->solver->destroy();
    release(s, &s->problem);
    release(s, &s->start);
    free(s->rhs);
}

static struct trial trial_of(struct step *s)
{
    return (struct trial){
        .prepare = restart, .run = solve, .check = check, .context = s, .brief = true};
}

#if DAVIT_HAVE_CUDA
static double measure_beside_partner(struct step *own)
{
    struct step other;
    double seconds[2];
    if (!step_open(&other, partner, &solver_by_hand, FULL_EDGE))
        fail("the baseline cannot run");
    trial_measure_in_turns(seconds, (struct trial[]){trial_of(own), trial_of(&other)}, 2);
    step_close(&other, true);
    partner_result(seconds[1] / other.iterations);
    return seconds[0];
}
#endif

static double measure_step(struct step *s)
{
    const struct trial trial = trial_of(s);
#if DAVIT_HAVE_CUDA
    if (partner)
        return measure_beside_partner(s);
#endif
    return trial_measure(&trial);
}

static double measure(const struct side *side, const struct solver *solver, int edge)
{
    struct step s;
    const bool created = step_open(&s, side, solver, edge);
    const double seconds = created ? measure_step(&s) / s.iterations : NO_FIGURE;
    step_close(&s, created);
    return seconds;
}

double case_step_recorded(const struct side *side)
{
    return measure(side, &solver_davit_recorded, FULL_EDGE);
}

double case_step_large_recorded(const struct side *side)
{
    return measure(side, &solver_davit_recorded, LARGE_EDGE);
}

double case_step_queued(const struct side *side)
{
    return measure(side, &solver_davit_queued, FULL_EDGE);
}

double case_step_staged(const struct side *side)
{
    return measure(side, &solver_davit_staged, FULL_EDGE);
}

double case_step_blocking(const struct side *side)
{
    return measure(side, &solver_davit_blocking, FULL_EDGE);
}

#if DAVIT_HAVE_CUDA
double case_step_by_hand(const struct side *side)
{
    return measure(side, &solver_by_hand, FULL_EDGE);
}

double case_step_large_by_hand(const struct side *side)
{
    return measure(side, &solver_by_hand, LARGE_EDGE);
}

double case_step_ccl(const struct side *side)
{
    return measure(side, &solver_ccl, FULL_EDGE);
}

double case_step_by_hand_staged(const struct side *side)
{
    return measure(side, &solver_by_hand_staged, FULL_EDGE);
}
#endif
