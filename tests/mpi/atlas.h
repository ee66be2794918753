/* Grids for the tests of halo plans, each with plain global arrays that say what every ghost is.
 *
 * The arrays go by half cells: cell i has its centre at 2i + 1. They hold the number of the point
 * that a place mirrors, with its sign; or a constant; or NOTHING. */
#ifndef DVT_TESTS_MPI_ATLAS_H
#define DVT_TESTS_MPI_ATLAS_H

#include "tests/mpi/support.h"

#include <stdlib.h>

enum { PANELS = 6, FIELDS = 4, SEAMS = 12, BLOCKS = 96, MOST_CELLS = 8, MOST_WIDTH = 4 };
enum { LAYERS = MOST_WIDTH + 2 }; /* a fold may shift a ghost outwards */
enum { MARGIN = 2 * LAYERS + 2, POINTS = 4096, CONSTANT = POINTS, NOTHING = 1 << 20 };

typedef struct atlas {
    int axes, panel_count, seam_count, field_count;
    int cells[3]; /* of every panel */
    int first[3];
    bool periodic[3];
    davit_halo_seam seams[SEAMS];
    davit_halo_field fields[FIELDS];
    int *places;
    int span[3];
} atlas;

static uint64_t state;

static inline int draw(int count)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % (uint64_t)count);
}

static inline int *place(const atlas *a, int panel, int field, const int *x)
{
    int at = panel * FIELDS + field;

    for (int k = 0; k < a->axes; k++)
        at = at * a->span[k] + x[k] + MARGIN;
    return &a->places[at];
}

static inline int lowest(const davit_halo_field *field, int axis)
{
    const davit_stagger stagger = field->stagger[axis];

    return stagger == DAVIT_STAGGER_NONE ? 1 : stagger == DAVIT_STAGGER_UPPER ? 2 : 0;
}

static inline int highest(const atlas *a, int field, int axis)
{
    return lowest(&a->fields[field], axis) + 2 * a->cells[axis] -
           (a->fields[field].stagger[axis] == DAVIT_STAGGER_BOTH ? 0 : 2);
}

/* Goes through a field's points, with LAYERS ghosts along the first `wide` axes. */
#define EACH_PLACE(x, a, f, wide) \
    for (int x[3] = {0}, x##_n = 0; nth_place(x, a, f, wide, x##_n); x##_n++)

static inline bool nth_place(int *x, const atlas *a, int field, int wide, int n)
{
    for (int k = 0; k < a->axes; k++) {
        const int reach = k < wide ? 2 * LAYERS : 0;
        const int low = lowest(&a->fields[field], k) - reach;
        const int count = (highest(a, field, k) + reach - low) / 2 + 1;

        x[k] = low + 2 * (n % count);
        n /= count;
    }
    return n == 0;
}

static inline void number_points(atlas *a)
{
    size_t count = (size_t)a->panel_count * FIELDS;
    int number = 0;

    for (int k = 0; k < a->axes; k++)
        count *= (size_t)(a->span[k] = 2 * a->cells[k] + 2 * MARGIN + 1);
    a->places = malloc(count * sizeof *a->places);
    assert_non_null(a->places);
    for (size_t k = 0; k < count; k++)
        a->places[k] = NOTHING;
    for (int panel = 0; panel < a->panel_count; panel++)
        for (int f = 0; f < a->field_count; f++)
            EACH_PLACE (x, a, f, 0)
                *place(a, panel, f, x) = ++number;
    assert_true(number < POINTS);
}

static inline int signed_as(int sign, int value)
{
    return value == NOTHING ? value : sign * value;
}

static inline int moved(const atlas *a, int f, const int *x, int axis, int to)
{
    int y[3] = {x[0], x[1], x[2]};

    y[axis] = to;
    return *place(a, 0, f, y);
}

static inline int beyond_wall(const atlas *a, int f, const int *x, int axis, int side)
{
    const davit_wall wall = a->fields[f].walls[axis][side];
    const int image = 4 * side * a->cells[axis] - x[axis];

    if (a->periodic[axis])
        return moved(a, f, x, axis, x[axis] + (side ? -2 : 2) * a->cells[axis]);
    if (wall == DAVIT_WALL_KEEP)
        return NOTHING;
    if (wall == DAVIT_WALL_CONSTANT)
        return (int)a->fields[f].values[axis][side];
    if (wall == DAVIT_WALL_COPY)
        return moved(a, f, x, axis, side ? highest(a, f, axis) : lowest(&a->fields[f], axis));
    if (wall == DAVIT_WALL_ODD && image == x[axis])
        return 0;
    return signed_as(wall == DAVIT_WALL_ODD ? -1 : 1, moved(a, f, x, axis, image));
}

/* Fills one axis after another, a layer at a time, as a serial code does. */
static inline void fill_ghosts(atlas *a, int (*rule)(const atlas *, int, const int *, int, int))
{
    number_points(a);
    for (int f = 0; f < a->field_count; f++)
        for (int axis = 0; axis < a->axes; axis++)
            for (int layer = 1; layer <= LAYERS; layer++)
                EACH_PLACE (x, a, f, axis) {
                    int y[3] = {x[0], x[1], x[2]};

                    if (x[axis] != lowest(&a->fields[f], axis))
                        continue;
                    /* With one face a cell and one cell, a side may mirror the other's layer. */
                    for (int turn = 0; turn < 3; turn++) {
                        const int side = turn % 2;

                        y[axis] = side ? highest(a, f, axis) + 2 * layer : x[axis] - 2 * layer;
                        *place(a, 0, f, y) = rule(a, f, y, axis, side);
                    }
                }
}

static inline atlas any_walls(int axes, int least_cells)
{
    atlas a = {.axes = axes, .panel_count = 1, .field_count = FIELDS, .cells = {1, 1, 1}};

    for (int k = 0; k < axes; k++) {
        a.cells[k] = least_cells + draw((axes == 3 ? 4 : MOST_CELLS) - least_cells + 1);
        a.first[k] = draw(7) - 3;
        for (int n = 0; n < 2 * FIELDS; n++) {
            const davit_wall wall = a.fields[n / 2].walls[k][n % 2] = (davit_wall)draw(5);
            const int value = CONSTANT + draw(99);

            a.fields[n / 2].values[k][n % 2] = wall == DAVIT_WALL_CONSTANT ? value : 0;
        }
    }
    return a;
}

static inline atlas box_grid(void)
{
    atlas a = any_walls(1 + draw(3), 1);

    a.field_count = 1 + draw(FIELDS);
    for (int k = 0; k < a.axes; k++) {
        a.periodic[k] = draw(3) == 0;
        for (int f = 0; f < FIELDS; f++)
            a.fields[f].stagger[k] = (davit_stagger)draw(4);
    }
    fill_ghosts(&a, beyond_wall);
    return a;
}

/* A scalar in the cells, a vector on the faces, and a scalar on the corners. */
static inline atlas c_grid(void)
{
    atlas a = any_walls(2, 3);
    const davit_stagger stagger = (davit_stagger)(1 + draw(3));

    for (int k = 0; k < 2; k++) {
        a.fields[1 + k].stagger[k] = a.fields[3].stagger[k] = stagger;
        a.fields[1 + k].vector = 7;
        a.fields[1 + k].component = k;
    }
    a.fields[1].keeps_sign = a.fields[2].keeps_sign = draw(4) == 0;
    return a;
}

static inline int turned(const atlas *a, int f, int x, int y)
{
    const bool flips = a->fields[f].vector && !a->fields[f].keeps_sign;

    return signed_as(flips ? -1 : 1, *place(a, 0, f, (const int[]){x, y, 0}));
}

static inline davit_box row(const atlas *a, int first, int count, int y)
{
    return (davit_box){{a->first[0] + first, a->first[1] + y}, {count, 0}};
}

static inline int beyond_fold(const atlas *a, int f, const int *x, int axis, int side)
{
    const int pivot = 2 * a->seams[0].shared;

    if (axis == 0 || side == 0)
        return beyond_wall(a, f, x, axis, side);
    return turned(a, f, pivot + (pivot && x[0] <= pivot ? 0 : 2 * a->cells[0]) - x[0],
                  4 * a->cells[1] - pivot - x[1]);
}

/* The north fold passes through the corners of the cells, or through their centres. */
static inline atlas tripolar_grid(void)
{
    atlas a = c_grid();
    const int centred = draw(2);
    const davit_box pole = row(&a, 0, 1, a.cells[1]);
    const davit_box rest = row(&a, centred, a.cells[0] - centred, a.cells[1]);

    a.periodic[0] = true;
    if (centred)
        a.seams[a.seam_count++] = (davit_halo_seam){{pole, pole}, .axes = {-1, -2}, .shared = 1};
    a.seams[a.seam_count++] = (davit_halo_seam){{rest, rest}, .axes = {-1, -2}, .shared = centred};
    fill_ghosts(&a, beyond_fold);
    return a;
}

static inline int beyond_cut(const atlas *a, int f, const int *x, int axis, int side)
{
    const int wake = 2 * (int)a->seams[0].faces[0].extent[0];

    if (axis == 0 || side == 1 || (x[0] > wake && x[0] < 2 * a->cells[0] - wake))
        return beyond_wall(a, f, x, axis, side);
    return turned(a, f, 2 * a->cells[0] - x[0], -x[1]);
}

/* The ends of the lower side meet behind an aerofoil, which is the wall between them. */
static inline atlas wake_grid(void)
{
    atlas a = c_grid();
    const int wake = 1 + draw((a.cells[0] - 1) / 2);

    a.seams[a.seam_count++] = (davit_halo_seam){
        {row(&a, 0, wake, 0), row(&a, a.cells[0] - wake, wake, 0)}, .axes = {-1, -2}};
    fill_ghosts(&a, beyond_cut);
    return a;
}

/* The cubed sphere, from the geometry of a cube around the origin. A direction in space is plus or
 * minus 1, 2 or 3, and a frame has those of a panel's two axes and of its outward normal. */
typedef int frames[PANELS][3];

static inline int along(int direction, int other)
{
    return direction == other ? 1 : direction == -other ? -1 : 0;
}

/* The panel beyond a side, and the axes there that this one's run along, as a seam has them. */
static inline int roll(int *axes, frames cube, int panel, int axis, int side)
{
    const int sign = side ? 1 : -1;
    int next = 0;

    while (cube[next][2] != sign * cube[panel][axis])
        next++;
    for (int k = 0; k < 2; k++) {
        const int direction = k == axis ? -sign * cube[panel][2] : cube[panel][k];
        axes[k] = along(direction, cube[next][0]) + 2 * along(direction, cube[next][1]);
    }
    return next;
}

static inline int on_cube(const atlas *a, frames cube, int panel, int f, const int *x, int rolls)
{
    const int n = a->cells[0];

    for (int axis = 1; axis >= 0; axis--) {
        const int side = x[axis] > highest(a, f, axis);
        int axes[2];
        int y[3] = {0};

        if (!side && x[axis] >= lowest(&a->fields[f], axis))
            continue;
        if (rolls == 40) /* neither panel holds it */
            return NOTHING;

        const int next = roll(axes, cube, panel, axis, side);
        for (int k = 0; k < 2; k++) /* from the centre of the next panel */
            y[abs(axes[k]) - 1] = n + (axes[k] < 0 ? -1 : 1) * (x[k] - n -
                                                                (k != axis ? 0
                                                                 : side    ? 2 * n
                                                                           : -2 * n));
        if (!a->fields[f].vector)
            return on_cube(a, cube, next, f, y, rolls + 1);
        return signed_as(axes[f - 1] < 0 && !a->fields[f].keeps_sign ? -1 : 1,
                         on_cube(a, cube, next, abs(axes[f - 1]), y, rolls + 1));
    }
    return *place(a, panel, f, x);
}

static inline davit_box cube_side(const atlas *a, int axis, int side)
{
    davit_box box = {{a->first[0], a->first[1]}, {a->cells[0], a->cells[1]}};

    box.first[axis] += side * box.extent[axis];
    box.extent[axis] = 0;
    return box;
}

/* Each panel lies any way round. */
static inline atlas cubed_sphere(void)
{
    atlas a = c_grid();
    frames cube;

    a.panel_count = PANELS;
    a.cells[1] = a.cells[0];
    for (int panel = 0; panel < PANELS; panel++) {
        const int swapped = draw(2);

        for (int k = 0; k < 2; k++)
            cube[panel][k ^ swapped] = (draw(2) ? -1 : 1) * ((panel + 1 + k) % 3 + 1);
        cube[panel][2] = (panel < 3 ? -1 : 1) * (panel % 3 + 1);
    }
    for (int k = 0; k < 4 * PANELS; k++) {
        davit_halo_seam seam = {{cube_side(&a, k / 2 % 2, k % 2)}, .panels = {k / 4}};

        seam.panels[1] = roll(seam.axes, cube, k / 4, k / 2 % 2, k % 2);

        const int normal = seam.axes[k / 2 % 2];
        seam.faces[1] = cube_side(&a, abs(normal) - 1, (normal < 0) == k % 2);
        if (seam.panels[0] < seam.panels[1])
            a.seams[a.seam_count++] = seam;
    }
    number_points(&a);
    for (int k = 0; k < PANELS * FIELDS; k++)
        EACH_PLACE (x, &a, k % FIELDS, 2)
            *place(&a, k / FIELDS, k % FIELDS, x) = on_cube(&a, cube, k / FIELDS, k % FIELDS, x, 0);
    return a;
}

#endif
