/* The walls case: eight fields of a staggered solver, reflected on all four sides. A small kernel
 * writes to a field before each run, as in the halo cases. */
#include "../sides/walls.h"
#include "cases.h"

struct solver {
    const struct side *side;
    const struct walls *walls;
    struct walled fields;
    int field;     /* that a pattern is being made for */
    int64_t round; /* changes every value */
    bool ghosts_filled;
    double *corner,
        corner_value; /* the first field's first point, which only the kernel makes right */
};

/* The point that an index mirrors, both counted with the ghosts. */
static int64_t image(double *sign, const struct solver *solver, int axis, int64_t i)
{
    const struct walled_field *field = &solver->fields.field[solver->field];
    const int64_t last = WALL_WIDTH + solver->fields.n + field->faces[axis] - 1;

    if (i >= WALL_WIDTH && i <= last)
        return i;
    *sign *= field->odd[axis] ? -1 : 1;
    return i > last ? 2 * last + !field->faces[axis] - i : 2 * WALL_WIDTH - !field->faces[axis] - i;
}

static double value_at(const struct solver *solver, int64_t i, int64_t j)
{
    const int64_t edge = solver->fields.n + 2 * WALL_WIDTH + 1;

    return pattern_value(i + edge * (j + edge * (solver->field + WALLED_FIELDS * solver->round)));
}

static void make_row(void *row, const struct pattern *pattern, int64_t j, int64_t k)
{
    const struct solver *solver = pattern->context;
    double *values = row;

    (void)k;
    for (int64_t i = 0; i < pattern->extent[0]; i++) {
        double sign = 1;
        const int64_t x = image(&sign, solver, 0, i), y = image(&sign, solver, 1, j);
        const bool stored = solver->field == 0 && i == WALL_WIDTH && j == WALL_WIDTH;
        const bool poisoned = !solver->ghosts_filled && (x != i || y != j || stored);
        values[i] = poisoned ? -1 : sign * value_at(solver, x, y);
    }
}

static struct pattern field_pattern(struct solver *solver, int field)
{
    const int64_t edge = solver->fields.n + 2 * WALL_WIDTH;
    const bool *faces = solver->fields.field[field].faces;

    solver->field = field;
    return (struct pattern){.extent = {edge + faces[0], edge + faces[1], 1},
                            .element_size = sizeof(double),
                            .make_row = make_row,
                            .context = solver};
}

static void renew_fields(void *context)
{
    struct solver *solver = context;

    solver->round++;
    solver->ghosts_filled = false;
    for (int k = WALLED_FIELDS - 1; k >= 0; k--) {
        const struct pattern field = field_pattern(solver, k);
        pattern_write(&field, solver->fields.field[k].data, solver->side);
    }
    solver->corner_value = value_at(solver, WALL_WIDTH, WALL_WIDTH);
}

static void check_fields(void *context)
{
    struct solver *solver = context;

    solver->ghosts_filled = true;
    for (int k = 0; k < WALLED_FIELDS; k++) {
        const struct pattern field = field_pattern(solver, k);
        pattern_check(&field, solver->fields.field[k].data, solver->side);
    }
}

static void run_walls(void *context)
{
    const struct solver *solver = context;

    solver->side->queue_store(solver->corner, solver->corner_value);
    solver->walls->run();
}

/* Two scalars in the cells, a velocity on the nodes, and two fluxes through the faces. */
static struct trial solver_open(struct solver *solver, const struct side *side,
                                const struct walls *walls)
{
    *solver = (struct solver){.side = side, .walls = walls, .fields.n = options.size * 15 / 4};
    for (int k = 2; k < WALLED_FIELDS; k++) {
        struct walled_field *field = &solver->fields.field[k];
        field->faces[k % 2] = field->odd[k % 2] = true;
        field->faces[1 - k % 2] = k < 4;
    }
    for (int k = 0; k < WALLED_FIELDS; k++) {
        const struct pattern field = field_pattern(solver, k);
        solver->fields.field[k].data = side->alloc(DEVICE, pattern_bytes(&field));
    }
    solver->corner = solver->fields.field[0].data +
                     (int64_t)WALL_WIDTH * (1 + solver->fields.n + 2 * WALL_WIDTH);
    renew_fields(solver);
    walls->create(&solver->fields);
    return (struct trial){.run = run_walls,
                          .wait = side->wait,
                          .reset = renew_fields,
                          .check = check_fields,
                          .context = solver};
}

static void solver_close(const struct solver *solver)
{
    solver->walls->destroy();
    for (int k = 0; k < WALLED_FIELDS; k++)
        solver->side->release(DEVICE, solver->fields.field[k].data);
}

static double measure_walls(const struct side *side, const struct walls *walls)
{
    struct solver solvers[2];
    struct trial trials[2] = {solver_open(&solvers[0], side, walls)};
    double seconds[2] = {0};
    int sides = 1;

#if DAVIT_HAVE_CUDA
    if (partner)
        trials[sides++] = solver_open(&solvers[1], partner, &walls_by_hand);
#endif
    trial_measure_in_turns(seconds, trials, sides);
    for (int i = 0; i < sides; i++)
        solver_close(&solvers[i]);
    partner_result(seconds[1]);
    return seconds[0];
}

double case_walls_davit(const struct side *side)
{
    return measure_walls(side, &walls_davit);
}

#if DAVIT_HAVE_CUDA
double case_walls_by_hand(const struct side *side)
{
    return measure_walls(side, &walls_by_hand);
}
#endif
