/* Reading and checking the description of a grid and of its fields. */
#include "mpi/plan/halo/grid.h"
#include <inttypes.h>
#include <stdlib.h>

#define FARTHEST (INT64_C(1) << 40)

enum { MOST_WIDTH = 256 };

void dvt_grid_free(dvt_grid *grid)
{
    dvt_records_free(&grid->panels);
    dvt_records_free(&grid->crossings);
    dvt_records_free(&grid->blocks);
    dvt_records_free(&grid->bounds);
}

static void add_to_sum(uint64_t *sum, const void *data, size_t bytes)
{
    for (size_t k = 0; k < bytes; k++)
        *sum = dvt_mix(*sum, ((const unsigned char *)data)[k]);
}

/* Errors count from 1, as in "2 of 6", which reads the same in C and in Fortran. */
static davit_status in_item(davit_status status, const char *what, int number, int count)
{
    return status == DAVIT_SUCCESS
               ? status
               : davit__fail(status, "%s %d of %d: %s", what, number + 1, count, davit__cause());
}

static davit_status check_list(const void *list, int count, int least, const char *what)
{
    if (count < least || count > DVT_MOST_ITEMS)
        return davit__fail(count < least ? DAVIT_ERROR_ARGUMENT : DAVIT_ERROR_OVERFLOW,
                           "there can be %d to %d %s, and not %d", least, DVT_MOST_ITEMS, what,
                           count);
    return list || count == 0 ? DAVIT_SUCCESS
                              : davit__fail(DAVIT_ERROR_ARGUMENT, "%s is NULL", what);
}

static davit_status check_widths(const dvt_halo *halo)
{
    for (int k = 0; k < 2 * halo->axes; k++)
        if (halo->width[k / 2][k % 2] > MOST_WIDTH)
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "a halo that may reach past a block has a width of at most %d, and "
                               "not %d",
                               MOST_WIDTH, halo->width[k / 2][k % 2]);
    return DAVIT_SUCCESS;
}

/* Boxes. */

static bool is_empty(const davit_box *box)
{
    return box->extent[0] == 0 || box->extent[1] == 0 || box->extent[2] == 0;
}

static davit_status read_box(davit_box *box, const davit_box *given, int axes)
{
    *box = (davit_box){.extent = {1, 1, 1}};
    for (int axis = 0; axis < axes; axis++) {
        box->first[axis] = given->first[axis];
        box->extent[axis] = given->extent[axis];
        if (box->extent[axis] < 0)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "it has %" PRId64 " cells on axis %d of %d",
                               box->extent[axis], axis + 1, axes);
        if (box->first[axis] < -FARTHEST || box->first[axis] > FARTHEST ||
            box->extent[axis] > FARTHEST)
            return davit__fail(DAVIT_ERROR_OVERFLOW, "it goes beyond 2^40 on axis %d of %d",
                               axis + 1, axes);
    }
    return DAVIT_SUCCESS;
}

static davit_status check_within(const davit_box *box, int panel, const dvt_grid *grid)
{
    if (panel < 0 || (size_t)panel >= grid->panels.count)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "there is no panel %lld of %zu", panel + 1LL,
                           grid->panels.count);

    const davit_box *whole = dvt_panel_at(grid, panel);
    for (int axis = 0; axis < grid->axes; axis++)
        if (box->first[axis] < whole->first[axis] ||
            dvt_box_end(box, axis) > dvt_box_end(whole, axis))
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "it has %" PRId64 " cells from %" PRId64 " on axis %d of %d, and so "
                               "leaves its panel, which has %" PRId64 " from %" PRId64,
                               box->extent[axis], box->first[axis], axis + 1, grid->axes,
                               whole->extent[axis], whole->first[axis]);
    return DAVIT_SUCCESS;
}

static davit_status read_panel(dvt_grid *grid, const davit_box *given)
{
    davit_box box;

    DVT_TRY(read_box(&box, given, grid->axes));
    if (is_empty(&box))
        return davit__fail(DAVIT_ERROR_ARGUMENT, "it has no cells");
    add_to_sum(&grid->panel_sum, &box, sizeof box);
    dvt_records_add(&grid->panels, &box, sizeof box);
    return grid->panels.status;
}

static davit_status read_block(dvt_grid *grid, dvt_halo *halo, const davit_halo_grid *given, int k)
{
    const int panel = given->block_panels ? given->block_panels[k] : 0;
    davit_box *box = &halo->blocks[k];

    DVT_TRY(read_box(box, &given->blocks[k], grid->axes));
    if (!is_empty(box))
        DVT_TRY(check_within(box, panel, grid));
    DVT_RECORDS_ADD(&grid->blocks, dvt_block, *box, panel, halo->front.comm->rank, k, 0);
    return grid->blocks.status;
}

/* Seams. */

typedef struct face {
    davit_box box;
    int panel, normal, side;
} face;

static davit_status read_face(face *read, const davit_halo_seam *seam, int k, const dvt_grid *grid)
{
    int flat = 0;

    read->panel = seam->panels[k];
    DVT_TRY(read_box(&read->box, &seam->faces[k], grid->axes));
    DVT_TRY(check_within(&read->box, read->panel, grid));
    for (int axis = 0; axis < grid->axes; axis++) {
        flat += read->box.extent[axis] == 0;
        read->normal = read->box.extent[axis] == 0 ? axis : read->normal;
    }
    if (flat != 1)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "it needs extent 0 on one axis, and not on %d",
                           flat);

    const davit_box *panel = dvt_panel_at(grid, read->panel);
    const int64_t place = read->box.first[read->normal];
    read->side = place == panel->first[read->normal] ? DVT_LOWER : DVT_UPPER;
    if (read->side == DVT_UPPER && place != dvt_box_end(panel, read->normal))
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "it lies at %" PRId64 " on axis %d of %d, but its panel's sides at "
                           "%" PRId64 " and %" PRId64,
                           place, read->normal + 1, grid->axes, panel->first[read->normal],
                           dvt_box_end(panel, read->normal));
    if (seam->shared < 0 || seam->shared >= panel->extent[read->normal])
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "it cannot share %d of its panel's %" PRId64 " layers", seam->shared,
                           panel->extent[read->normal]);
    return DAVIT_SUCCESS;
}

/* Completes a crossing that has its axes and signs. */
static void aim(dvt_crossing *crossing, const face *from, const face *to, int shared,
                const dvt_grid *grid)
{
    const davit_box *panel = dvt_panel_at(grid, from->panel);

    crossing->side = dvt_side_of(from->panel, from->normal, from->side);
    crossing->panel = to->panel;
    for (int axis = 0; axis < DVT_AXES; axis++) {
        const int other = crossing->axis[axis];
        const int64_t first = from->box.first[axis];
        const int64_t end = dvt_box_end(&from->box, axis);
        const bool normal = axis == from->normal;

        crossing->shift[axis] = crossing->sign[axis] > 0
                                    ? 2 * (to->box.first[other] - first)
                                    : 2 * (dvt_box_end(&to->box, other) + first);
        if (normal)
            crossing->shift[axis] += (to->side == DVT_LOWER ? 2 : -2) * (int64_t)shared;
        crossing->region.low[axis] = normal || first == panel->first[axis] ? -DVT_FAR : 2 * first;
        crossing->region.high[axis] = normal || end == dvt_box_end(panel, axis) ? DVT_FAR : 2 * end;
    }
}

static davit_status read_turn(dvt_crossing *there, dvt_crossing *back, const davit_halo_seam *seam,
                              const face *faces, int axes)
{
    unsigned named = 0;

    for (int axis = 0; axis < DVT_AXES; axis++) {
        const int given = axis < axes ? seam->axes[axis] : axis + 1;
        if (axis < axes && (given == 0 || given < -axes || given > axes || named >> abs(given) & 1))
            return davit__fail(
                DAVIT_ERROR_ARGUMENT,
                "`axes` must name each of 1 to %d once, with either sign, and has %d", axes, given);

        const int other = abs(given) - 1;
        named |= 1U << abs(given);
        there->axis[axis] = other;
        back->axis[other] = axis;
        there->sign[axis] = back->sign[other] = given < 0 ? -1 : 1;
        if (faces[0].box.extent[axis] != faces[1].box.extent[other])
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "its first face has %" PRId64 " cells on axis %d, and its second "
                               "%" PRId64 " on axis %d",
                               faces[0].box.extent[axis], axis + 1, faces[1].box.extent[other],
                               other + 1);
    }

    const int sign = faces[0].side == faces[1].side ? -1 : 1;
    if (there->sign[faces[0].normal] != sign)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "it joins %s sides, so `axes` needs %d for its normal, axis %d",
                           sign < 0 ? "two lower or two upper" : "a lower and an upper",
                           sign * (faces[1].normal + 1), faces[0].normal + 1);
    return DAVIT_SUCCESS;
}

static davit_status read_seam(dvt_grid *grid, const davit_halo_seam *seam, int number)
{
    dvt_crossing ways[2] = {{.seam = number}, {.seam = number}};
    face faces[2] = {0};

    for (int k = 0; k < 2; k++)
        DVT_TRY(in_item(read_face(&faces[k], seam, k, grid), "face", k, 2));
    DVT_TRY(read_turn(&ways[0], &ways[1], seam, faces, grid->axes));
    for (int k = 0; k < 2; k++)
        aim(&ways[k], &faces[k], &faces[!k], seam->shared, grid);
    add_to_sum(&grid->seam_sum, ways, sizeof ways);
    dvt_records_add(&grid->crossings, &ways[0], sizeof *ways);
    if (memcmp(&ways[0], &ways[1], sizeof *ways) != 0) /* a fold is its own way back */
        dvt_records_add(&grid->crossings, &ways[1], sizeof *ways);
    return grid->crossings.status;
}

static davit_status wrap(dvt_grid *grid, int axis)
{
    for (int panel = 0; (size_t)panel < grid->panels.count; panel++) {
        const davit_box *box = dvt_panel_at(grid, panel);
        davit_halo_seam seam = {{*box, *box}, {panel, panel}, {1, 2, 3}, 0, {0}};

        seam.faces[0].extent[axis] = seam.faces[1].extent[axis] = 0;
        seam.faces[1].first[axis] = dvt_box_end(box, axis);
        DVT_TRY(read_seam(grid, &seam, -1));
    }
    return DAVIT_SUCCESS;
}

static davit_status check_crossings_apart(const dvt_crossing *a, const dvt_crossing *b)
{
    for (int axis = 0; axis < DVT_AXES; axis++)
        if (a->region.high[axis] <= b->region.low[axis] ||
            b->region.high[axis] <= a->region.low[axis])
            return DAVIT_SUCCESS;
    if (b->seam < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "seam %d lies on a side that is periodic",
                           a->seam + 1);
    return davit__fail(DAVIT_ERROR_ARGUMENT, "a face of seam %d overlaps one of seam %d",
                       a->seam + 1, b->seam + 1);
}

static davit_status order_crossings(dvt_grid *grid, const bool *periodic)
{
    for (int axis = 0; axis < grid->axes && periodic; axis++)
        if (periodic[axis])
            DVT_TRY(wrap(grid, axis));
    DVT_TRY(dvt_records_sort(&grid->crossings, offsetof(dvt_crossing, side)));

    const dvt_crossing *all = grid->crossings.at;
    for (size_t k = 0; k < grid->crossings.count; k++)
        for (size_t other = k; other-- > 0 && all[other].side == all[k].side;)
            DVT_TRY(check_crossings_apart(&all[other], &all[k]));
    return DAVIT_SUCCESS;
}

/* Fields. */

static davit_status read_field_axis(davit_halo_field *field, const davit_halo_field *given,
                                    int axis)
{
    if ((unsigned)given->stagger[axis] > DAVIT_STAGGER_UPPER)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%d is no stagger", (int)given->stagger[axis]);
    field->stagger[axis] = given->stagger[axis];
    if (field->axes[axis] < 0 || field->axes[axis] >= DAVIT_MAX_RANK)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "`axes` names axis %lld of at most %d",
                           field->axes[axis] + 1LL, DAVIT_MAX_RANK);
    for (int earlier = 0; earlier < axis; earlier++)
        if (field->axes[earlier] == field->axes[axis])
            return davit__fail(DAVIT_ERROR_ARGUMENT, "`axes` names an axis twice");
    for (int side = DVT_LOWER; side <= DVT_UPPER; side++) {
        const davit_wall wall = field->walls[axis][side] = given->walls[axis][side];
        if ((unsigned)wall > DAVIT_WALL_ODD)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "%d is no kind of wall", (int)wall);
        if (wall != DAVIT_WALL_CONSTANT && given->values[axis][side] != 0)
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "the %s wall of axis %d has the value %g, which only "
                               "DAVIT_WALL_CONSTANT uses: make it that, or its value 0",
                               side == DVT_LOWER ? "lower" : "upper", axis + 1,
                               given->values[axis][side]);
        field->values[axis][side] = wall == DAVIT_WALL_CONSTANT ? given->values[axis][side] : 0;
    }
    return DAVIT_SUCCESS;
}

/* `field` arrives zeroed, and what does not count stays so. */
static davit_status read_field(davit_halo_field *field, const davit_halo_field *given, int axes)
{
    bool named = false;

    for (int axis = 0; axis < axes; axis++)
        named = named || given->axes[axis] != 0;
    for (int axis = 0; axis < axes; axis++) {
        field->axes[axis] = named ? given->axes[axis] : axis;
        DVT_TRY(read_field_axis(field, given, axis));
    }
    field->vector = given->vector;
    if (given->vector == 0 && given->component != 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "it has a component, but no `vector`");
    if (given->component < 0 || given->component >= axes)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "it cannot be component %lld of %d; one that is across the grid is a "
                           "scalar",
                           given->component + 1LL, axes);
    field->component = given->component;
    field->keeps_sign = given->keeps_sign;
    return DAVIT_SUCCESS;
}

int dvt_field_beyond(const davit_halo_field *fields, int count, int field,
                     const dvt_crossing *crossing)
{
    const int component = crossing->axis[fields[field].component];

    if (fields[field].vector == 0 || component == fields[field].component)
        return field;
    for (int other = 0; other < count; other++)
        if (fields[other].vector == fields[field].vector && fields[other].component == component)
            return other;
    return -1;
}

static davit_status check_field_crosses(const dvt_halo *halo, int number,
                                        const dvt_crossing *crossing)
{
    const davit_halo_field *field = &halo->described[number];
    const int beyond = dvt_field_beyond(halo->described, halo->field_count, number, crossing);

    if (beyond < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "seam %d turns it into component %d of its vector, which no field is",
                           crossing->seam + 1, crossing->axis[field->component] + 1);
    for (int axis = 0; axis < halo->axes; axis++)
        if (!field->stagger[axis] != !halo->described[beyond].stagger[crossing->axis[axis]])
            return davit__fail(
                DAVIT_ERROR_ARGUMENT,
                "seam %d turns its axis %d into axis %d of field %d, and only one of "
                "them is staggered: describe fields that trade places as a `vector`",
                crossing->seam + 1, axis + 1, crossing->axis[axis] + 1, beyond + 1);
    return DAVIT_SUCCESS;
}

static davit_status check_field(const dvt_halo *halo, int number, const dvt_grid *grid)
{
    const davit_halo_field *field = &halo->described[number];

    for (const davit_halo_field *other = halo->described; field->vector && other < field; other++)
        if (other->vector == field->vector &&
            (other->component == field->component || other->keeps_sign != field->keeps_sign ||
             memcmp(other->axes, field->axes, sizeof field->axes) != 0))
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "it is of one vector with field %td, and so needs another "
                               "component, but the same `axes` and `keeps_sign`",
                               other - halo->described + 1);
    for (size_t k = 0; k < grid->crossings.count; k++)
        DVT_TRY(check_field_crosses(halo, number, (const dvt_crossing *)grid->crossings.at + k));
    return DAVIT_SUCCESS;
}

static davit_status read_fields(dvt_grid *grid, dvt_halo *halo, const davit_halo_field *given)
{
    const int count = halo->field_count;

    for (int k = 0; k < count; k++) {
        DVT_TRY(in_item(read_field(&halo->described[k], &given[k], grid->axes), "field", k, count));
        add_to_sum(&grid->field_sum, &halo->described[k], sizeof *given);
        halo->described[k].padded = given[k].padded; /* which is each rank's own matter */
    }
    for (int k = 0; k < count; k++)
        DVT_TRY(in_item(check_field(halo, k, grid), "field", k, count));
    return DAVIT_SUCCESS;
}

/* The whole. */

davit_status dvt_grid_read(dvt_grid *grid, dvt_halo *halo, const davit_halo_grid *given,
                           const davit_halo_field *fields, int field_count)
{
    grid->axes = halo->axes;
    DVT_TRY(check_widths(halo));
    DVT_TRY(check_list(given->panels, given->panel_count, 1, "panels"));
    DVT_TRY(check_list(given->seams, given->seam_count, 0, "seams"));
    DVT_TRY(check_list(given->blocks, given->block_count, 0, "blocks"));
    DVT_TRY(check_list(fields, field_count, 1, "fields"));
    halo->field_count = field_count;
    halo->block_count = given->block_count;
    halo->described = davit__heap_alloc((size_t)field_count, sizeof *fields);
    halo->blocks = davit__heap_alloc((size_t)given->block_count, sizeof *halo->blocks);
    if (!halo->described || !halo->blocks)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (int k = 0; k < given->panel_count; k++)
        DVT_TRY(in_item(read_panel(grid, &given->panels[k]), "panel", k, given->panel_count));
    for (int k = 0; k < given->block_count; k++)
        DVT_TRY(in_item(read_block(grid, halo, given, k), "block", k, given->block_count));
    for (int k = 0; k < given->seam_count; k++)
        DVT_TRY(in_item(read_seam(grid, &given->seams[k], k), "seam", k, given->seam_count));
    DVT_TRY(order_crossings(grid, given->periodic));
    return read_fields(grid, halo, fields);
}

/* The blocks come in the order of the ranks, so that the last axis of the topology runs fastest. */
static davit_status line_up(dvt_grid *grid, const int *dims, const int *periods)
{
    dvt_block *blocks = grid->blocks.at;
    davit_box panel = {.extent = {1, 1, 1}};
    bool periodic[DVT_AXES] = {false};
    size_t step = 1;

    for (int axis = grid->axes - 1; axis >= 0; step *= (size_t)dims[axis--]) {
        for (size_t rank = 0; rank < grid->blocks.count; rank++)
            if (rank / step % (size_t)dims[axis] > 0)
                blocks[rank].box.first[axis] = dvt_box_end(&blocks[rank - step].box, axis);
        panel.extent[axis] = dvt_box_end(&blocks[grid->blocks.count - 1].box, axis);
        periodic[axis] = periods[axis];
    }
    DVT_TRY(in_item(read_panel(grid, &panel), "the blocks' panel", 0, 1));
    return order_crossings(grid, periodic);
}

davit_status dvt_grid_of_topology(dvt_grid *grid, const dvt_halo *halo)
{
    const dvt_comm *comm = halo->front.comm;
    dvt_block own = {.rank = comm->rank};
    davit_box cells = {0};
    int dims[DVT_AXES], periods[DVT_AXES], coords[DVT_AXES];

    grid->axes = halo->axes;
    memcpy(cells.extent, halo->site.block, sizeof cells.extent);
    DVT_TRY(check_widths(halo));
    DVT_TRY(DVT_MPI(MPI_Cart_get, comm->mpi, halo->axes, dims, periods, coords));
    DVT_TRY(
        dvt_agree(comm, in_item(read_box(&own.box, &cells, halo->axes), "block", 0, 1), NULL, 0));
    dvt_records_add(&grid->blocks, &own, sizeof own);
    DVT_TRY(dvt_grid_gather(grid, comm));
    return dvt_agree(comm, line_up(grid, dims, periods), NULL, 0);
}
