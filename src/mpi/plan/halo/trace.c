/* Following the ghosts of a block to the points that fill them.
 *
 * A beam is a box of ghosts, with the place that it has got to. While any of it lies outside its
 * panel, that part goes through a seam or is turned back by a wall. The last axis comes first, so a
 * corner gets what it would if the axes were filled one after another. Each step brings a beam
 * nearer, and what is inside is split among the blocks there. */
#include "core/trace.h"
#include "backend/move.h"
#include "mpi/plan/halo/grid.h"
#include <inttypes.h>

/* A point that neither side of a seam holds would cross it for ever. */
enum { MOST_IDLE_CROSSINGS = 8, MOST_RESTS = 2 * DVT_AXES };

/* Its lists go by the axes of the ghosts' block. Ghost i, counted from the block's first point, has
 * got to the position origin + 2 step i on `axis`. */
typedef struct beam {
    int64_t first[DVT_AXES], end[DVT_AXES];
    int64_t origin[DVT_AXES];
    int step[DVT_AXES], axis[DVT_AXES];
    int panel, field;
    int idle;
    bool negates;
} beam;

typedef struct tracer {
    const dvt_grid *grid;
    const davit_halo_field *fields;
    int field_count;
    dvt_records *takes;
    /* The ghosts that are being followed. */
    const dvt_block *block;
    int field, direction;
    int64_t inner[DVT_AXES];
} tracer;

/* The positions of a field's points in a box. */
static dvt_region points_of(const davit_box *box, const davit_halo_field *field)
{
    static const int above[] = {1, 0, 0, 2};
    static const int below[] = {1, 0, 2, 0};
    dvt_region region;

    for (int axis = 0; axis < DVT_AXES; axis++) {
        region.low[axis] = 2 * box->first[axis] + above[field->stagger[axis]];
        region.high[axis] = 2 * dvt_box_end(box, axis) - below[field->stagger[axis]];
    }
    return region;
}

/* Beams. */

static int line_on(const beam *b, int axis)
{
    return b->axis[0] == axis ? 0 : b->axis[1] == axis ? 1 : 2;
}

static int64_t position(const beam *b, int line, int64_t ghost)
{
    return b->origin[line] + 2 * ghost * b->step[line];
}

static dvt_region region_of(const beam *b)
{
    dvt_region region;

    for (int line = 0; line < DVT_AXES; line++) {
        const int64_t ends[] = {position(b, line, b->first[line]),
                                position(b, line, b->end[line] - 1)};

        region.low[b->axis[line]] = ends[b->step[line] < 0];
        region.high[b->axis[line]] = ends[b->step[line] >= 0];
    }
    return region;
}

static int64_t half_down(int64_t n)
{
    return (n - (n & 1)) / 2;
}

/* Keeps the ghosts whose positions on an axis are from `low` to `high`. False if none is. */
static bool clip(beam *b, int axis, int64_t low, int64_t high)
{
    const int line = line_on(b, axis);
    const int64_t origin = b->origin[line];

    if (b->step[line] == 0)
        return low <= origin && origin <= high;

    const int64_t first = half_down(1 + (b->step[line] > 0 ? low - origin : origin - high));
    const int64_t last = half_down(b->step[line] > 0 ? high - origin : origin - low);
    b->first[line] = first > b->first[line] ? first : b->first[line];
    b->end[line] = dvt_least(b->end[line], last + 1);
    return b->first[line] < b->end[line];
}

static bool clip_to(beam *b, const dvt_region *region)
{
    for (int axis = 0; axis < DVT_AXES; axis++)
        if (!clip(b, axis, region->low[axis], region->high[axis]))
            return false;
    return true;
}

/* The parts of a beam outside a region that it meets. Returns their number. */
static int carve(beam rests[MOST_RESTS], beam b, const dvt_region *region)
{
    int count = 0;

    for (int axis = 0; axis < DVT_AXES; axis++) {
        rests[count] = b;
        count += clip(&rests[count], axis, -DVT_FAR, region->low[axis] - 1);
        rests[count] = b;
        count += clip(&rests[count], axis, region->high[axis] + 1, DVT_FAR);
        clip(&b, axis, region->low[axis], region->high[axis]);
    }
    return count;
}

/* Where they end. */

static dvt_transfer transfer_of(const tracer *t, const beam *b)
{
    dvt_transfer transfer = {.rank = MPI_PROC_NULL,
                             .order = t->block - (const dvt_block *)t->grid->blocks.at,
                             .block = (int32_t)t->block->number,
                             .field = t->field,
                             .direction = (int8_t)t->direction};

    for (int line = 0; line < DVT_AXES; line++) {
        const int offset = dvt_offset(t->direction, line);

        transfer.layer[line] =
            offset < 0 ? -b->end[line] : b->first[line] - offset * t->inner[line];
        transfer.extent[line] = b->end[line] - b->first[line];
    }
    return transfer;
}

static void end_in_value(const tracer *t, const beam *b, double value)
{
    dvt_transfer transfer = transfer_of(t, b);

    transfer.value = b->negates ? 0 - value : value;
    dvt_records_add(t->takes, &transfer, sizeof transfer);
}

static void end_in_block(const tracer *t, const beam *b, const dvt_block *owner)
{
    const dvt_region points = points_of(&owner->box, &t->fields[b->field]);
    dvt_transfer transfer = transfer_of(t, b);

    transfer.rank = owner->rank;
    transfer.owner_block = (int32_t)owner->number;
    transfer.owner_field = b->field;
    transfer.negates = b->negates;
    for (int line = 0; line < DVT_AXES; line++) {
        transfer.axis[line] = (int8_t)b->axis[line];
        transfer.step[line] = (int8_t)b->step[line];
        transfer.from[line] = (position(b, line, b->first[line]) - points.low[b->axis[line]]) / 2;
    }
    dvt_records_add(t->takes, &transfer, sizeof transfer);
}

/* Of the blocks that hold one face, it is taken from that which holds most of the beam; then from
 * the ghosts' own. So a piece is not cut in three, and needs no further neighbour. */
static double claim_of(const tracer *t, beam b, const dvt_block *block)
{
    const dvt_region points = points_of(&block->box, &t->fields[b.field]);
    double count = 1;

    clip_to(&b, &points);
    for (int line = 0; line < DVT_AXES; line++)
        count *= (double)(b.end[line] - b.first[line]);
    return count + (block == t->block ? 0.5 : 0);
}

/* Gives a block its `part` of a beam, less what others have a better claim to. */
static void settle(const tracer *t, const beam *whole, const beam *part, const dvt_block *block)
{
    const dvt_region region = region_of(part);
    const double claim = claim_of(t, *whole, block);
    dvt_search search;

    dvt_search_start(&search, t->grid, part->panel, &region);
    for (const dvt_block *rival; (rival = dvt_search_next(&search));) {
        const dvt_region points = points_of(&rival->box, &t->fields[part->field]);
        beam disputed = *part;

        if (rival == block || !clip_to(&disputed, &points))
            continue;

        const double other = claim_of(t, *whole, rival);
        if (other > claim || (other == claim && rival < block)) {
            beam rests[MOST_RESTS];

            for (int k = 0, count = carve(rests, *part, &points); k < count; k++)
                settle(t, whole, &rests[k], block);
            return;
        }
    }
    end_in_block(t, part, block);
}

static void land(const tracer *t, const beam *b)
{
    const davit_halo_field *field = &t->fields[b->field];
    const dvt_region region = region_of(b);
    bool shares = false;
    dvt_search search;

    for (int axis = 0; axis < DVT_AXES; axis++)
        shares = shares || field->stagger[axis] == DAVIT_STAGGER_BOTH;
    dvt_search_start(&search, t->grid, b->panel, &region);
    for (const dvt_block *block; (block = dvt_search_next(&search));) {
        const dvt_region points = points_of(&block->box, field);
        beam part = *b;

        if (!clip_to(&part, &points))
            continue;
        if (shares)
            settle(t, b, &part, block);
        else
            end_in_block(t, &part, block);
    }
}

/* How they get there. */

static void follow(const tracer *t, beam b);

static int64_t side_at(const tracer *t, const beam *b, int axis, int side)
{
    const davit_box *panel = dvt_panel_at(t->grid, b->panel);

    return 2 * (side == DVT_LOWER ? panel->first[axis] : dvt_box_end(panel, axis));
}

static void meet_wall(const tracer *t, beam b, int axis, int side)
{
    const davit_halo_field *field = &t->fields[b.field];
    const davit_wall wall = field->walls[axis][side];
    const int64_t plane = side_at(t, &b, axis, side);
    const int line = line_on(&b, axis);
    beam on_wall = b;

    if (wall == DAVIT_WALL_KEEP)
        return;
    if (wall == DAVIT_WALL_CONSTANT) {
        end_in_value(t, &b, field->values[axis][side]);
        return;
    }
    if (wall == DAVIT_WALL_COPY) {
        const dvt_region points = points_of(dvt_panel_at(t->grid, b.panel), field);

        b.origin[line] = side == DVT_LOWER ? points.low[axis] : points.high[axis];
        b.step[line] = 0;
        follow(t, b);
        return;
    }
    /* A ghost on the wall is its own image. */
    if (wall == DAVIT_WALL_ODD && clip(&on_wall, axis, plane, plane))
        end_in_value(t, &on_wall, 0);
    if (side == DVT_LOWER ? !clip(&b, axis, -DVT_FAR, plane - 1)
                          : !clip(&b, axis, plane + 1, DVT_FAR))
        return;
    b.origin[line] = 2 * plane - b.origin[line];
    b.step[line] = -b.step[line];
    b.negates ^= wall == DAVIT_WALL_ODD;
    follow(t, b);
}

static void cross(const tracer *t, beam b, const dvt_crossing *crossing, int axis, int side)
{
    const davit_halo_field *field = &t->fields[b.field];
    const dvt_region region = region_of(&b);

    b.idle += (side == DVT_LOWER ? region.low : region.high)[axis] == side_at(t, &b, axis, side);
    if (b.idle > MOST_IDLE_CROSSINGS)
        return;
    b.negates ^= field->vector && !field->keeps_sign && crossing->sign[field->component] < 0;
    b.field = dvt_field_beyond(t->fields, t->field_count, b.field, crossing);
    b.panel = crossing->panel;
    for (int line = 0; line < DVT_AXES; line++) {
        const int before = b.axis[line];

        b.origin[line] = crossing->shift[before] + crossing->sign[before] * b.origin[line];
        b.step[line] *= crossing->sign[before];
        b.axis[line] = crossing->axis[before];
    }
    follow(t, b);
}

/* Shares a beam out among a side's crossings from the one at `next` on, and its wall. */
static void leave(const tracer *t, const beam *b, int axis, int side, size_t next)
{
    const dvt_crossing *all = t->grid->crossings.at;

    for (; next < t->grid->crossings.count && all[next].side == dvt_side_of(b->panel, axis, side);
         next++) {
        beam rests[MOST_RESTS];
        beam part = *b;

        if (!clip_to(&part, &all[next].region))
            continue;
        cross(t, part, &all[next], axis, side);
        for (int k = 0, count = carve(rests, *b, &all[next].region); k < count; k++)
            leave(t, &rests[k], axis, side, next + 1);
        return;
    }
    meet_wall(t, *b, axis, side);
}

static size_t first_crossing(const dvt_grid *grid, int64_t side)
{
    const dvt_crossing *all = grid->crossings.at;
    size_t low = 0;

    for (size_t high = grid->crossings.count; low < high;) {
        const size_t middle = (low + high) / 2;

        *(all[middle].side < side ? &low : &high) = middle + (all[middle].side < side);
    }
    return low;
}

static void follow(const tracer *t, beam b)
{
    const dvt_region inside = points_of(dvt_panel_at(t->grid, b.panel), &t->fields[b.field]);

    for (int axis = t->grid->axes - 1; axis >= 0 && t->takes->status == DAVIT_SUCCESS; axis--) {
        for (int side = DVT_LOWER; side <= DVT_UPPER; side++) {
            beam out = b;

            if (side == DVT_LOWER ? clip(&out, axis, -DVT_FAR, inside.low[axis] - 1)
                                  : clip(&out, axis, inside.high[axis] + 1, DVT_FAR))
                leave(t, &out, axis, side,
                      first_crossing(t->grid, dvt_side_of(b.panel, axis, side)));
        }
        if (!clip(&b, axis, inside.low[axis], inside.high[axis]))
            return;
    }
    land(t, &b);
}

static void trace_ghosts(tracer *t, const dvt_halo *halo)
{
    const dvt_region points = points_of(&t->block->box, &t->fields[t->field]);
    beam b = {
        .step = {1, 1, 1}, .axis = {0, 1, 2}, .panel = (int)t->block->panel, .field = t->field};

    for (int axis = 0; axis < DVT_AXES; axis++) {
        const int offset = dvt_offset(t->direction, axis);
        const int64_t inner = t->inner[axis] = (points.high[axis] - points.low[axis]) / 2 + 1;

        b.origin[axis] = points.low[axis];
        b.first[axis] = offset < 0 ? -halo->width[axis][DVT_LOWER] : offset * inner;
        b.end[axis] = offset < 0 ? 0 : inner + (int64_t)offset * halo->width[axis][DVT_UPPER];
        if (b.first[axis] == b.end[axis])
            return;
    }
    follow(t, b);
}

static davit_status trace_all(dvt_halo *halo, dvt_grid *grid)
{
    static const davit_halo_field in_cells;
    tracer t = {.grid = grid,
                .fields = halo->described ? halo->described : &in_cells,
                .field_count = halo->described ? halo->field_count : 1,
                .takes = &halo->transfers.takes};

    DVT_TRY(dvt_grid_index(grid, halo->front.comm->rank));
    for (size_t k = 0; k < grid->blocks.count; k++) {
        t.block = (const dvt_block *)grid->blocks.at + k;
        if (t.block->rank != halo->front.comm->rank)
            continue;
        for (t.field = 0; t.field < t.field_count; t.field++)
            for (t.direction = 0; t.direction < DVT_DIRECTIONS; t.direction++)
                if (halo->faces_only ? dvt_is_face(t.direction) : t.direction != DVT_CENTRE)
                    trace_ghosts(&t, halo);
    }
    return t.takes->status;
}

static davit_status name_neighbours(dvt_halo *halo, const dvt_records *transfers)
{
    const dvt_transfer *all = transfers->at;

    for (size_t k = 0; k < transfers->count; k++)
        if (all[k].rank != MPI_PROC_NULL)
            DVT_TRY(dvt_plan_add(&halo->front, (int)all[k].rank));
    return DAVIT_SUCCESS;
}

davit_status dvt_grid_trace(dvt_halo *halo, dvt_grid *grid)
{
    dvt_transfers *transfers = &halo->transfers;
    dvt_records requests = DVT_RECORDS(dvt_transfer);
    int64_t looks = 0;

    grid->looks = &looks;

    davit_status status = trace_all(halo, grid);
    DVT_LOG(MPI, "plan on a grid: %" PRId64 " looks among %zu blocks found %zu pieces", looks,
            grid->blocks.count, transfers->takes.count);
    halo->traced = true;
    grid->looks = NULL;
    dvt_grid_free(grid);
    for (size_t k = 0; k < transfers->takes.count; k++) {
        const dvt_transfer *take = (const dvt_transfer *)transfers->takes.at + k;

        if (take->rank == MPI_PROC_NULL)
            continue;
        dvt_records_add(&requests, take, sizeof *take);
        if (take->block == 0 && halo->described)
            halo->site.neighbours[take->direction] = (int)take->rank;
    }
    DVT_TRY(dvt_records_post(&transfers->gives, halo->front.comm, status, &requests));
    status = dvt_records_sort(&transfers->gives, offsetof(dvt_transfer, order));
    if (status == DAVIT_SUCCESS)
        status = name_neighbours(halo, &transfers->takes);
    if (status == DAVIT_SUCCESS)
        status = name_neighbours(halo, &transfers->gives);
    return dvt_agree(halo->front.comm, status, NULL, 0);
}
