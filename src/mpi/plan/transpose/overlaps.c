/* Whose boxes meet this rank's, found without a list of all ranks. The array is cut into at most
 * one district for each rank. That rank hears of the boxes that touch it, and answers each pair. */
#include "mpi/plan/transpose/transpose.h"
#include <inttypes.h>

typedef struct districts {
    int64_t first[3];
    int64_t step[3];
    int64_t cuts[3];
} districts;

static const char *const names[DVT_SIDES] = {"from", "to"};

/* The least first cell on each axis, and the complement of the greatest last one. */
static davit_status find_bounds(int64_t *least, const dvt_transpose *plan)
{
    for (int k = 0; k < 6; k++) {
        least[k] = INT64_MAX;
        for (const davit_box *box = plan->boxes; box < plan->boxes + DVT_SIDES; box++) {
            const int64_t own =
                k < 3 ? box->first[k] : ~(box->first[k - 3] + box->extent[k - 3] - 1);
            if (dvt_box_cells(box) > 0 && own < least[k])
                least[k] = own;
        }
    }
    return dvt_agree_on_least(plan->front.comm, least, 6);
}

/* Cuts the axes about equally often, so that pencils in any direction cross few districts. */
static districts divide(const int64_t *least, int ranks)
{
    districts d = {.step = {1, 1, 1}, .cuts = {1, 1, 1}};
    int64_t extent[3];

    if (least[0] == INT64_MAX) /* every box is empty */
        return d;
    for (int k = 0; k < 3; k++) {
        d.first[k] = least[k];
        extent[k] = ~least[3 + k] + 1 - least[k];
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (int k = 0; k < 3; k++) {
            if (d.cuts[k] < extent[k] &&
                (d.cuts[k] + 1) * d.cuts[(k + 1) % 3] * d.cuts[(k + 2) % 3] <= ranks) {
                d.cuts[k]++;
                grew = true;
            }
        }
    }
    for (int k = 0; k < 3; k++)
        d.step[k] = (extent[k] - 1) / d.cuts[k] + 1;
    return d;
}

static int64_t district_at(const districts *d, int axis, int64_t cell)
{
    return (cell - d->first[axis]) / d->step[axis];
}

static int64_t rank_at(const districts *d, int64_t x, int64_t y, int64_t z)
{
    return x + d->cuts[0] * (y + d->cuts[1] * z);
}

static void announce(dvt_records *notices, const districts *d, const davit_box *box, int side)
{
    int64_t low[3];
    int64_t high[3];

    if (dvt_box_cells(box) == 0)
        return;
    for (int k = 0; k < 3; k++) {
        low[k] = district_at(d, k, box->first[k]);
        high[k] = district_at(d, k, box->first[k] + box->extent[k] - 1);
    }
    for (int64_t z = low[2]; z <= high[2]; z++)
        for (int64_t y = low[1]; y <= high[1]; y++)
            for (int64_t x = low[0]; x <= high[0]; x++)
                DVT_RECORDS_ADD(notices, dvt_overlap, rank_at(d, x, y, z), side, 0, *box);
}

static davit_status answer(dvt_records *answers, dvt_records *heard, const districts *d, int own)
{
    DVT_TRY(dvt_records_sort(heard, offsetof(dvt_overlap, rank)));

    const dvt_overlap *all = heard->at;
    davit_box both;
    for (size_t i = 0; i < heard->count; i++) {
        for (size_t j = 0; j < i; j++) {
            const dvt_overlap *a = &all[j];
            const dvt_overlap *b = &all[i];
            /* The district of an overlap's first cell speaks for it. */
            if (!dvt_box_meet(&both, &a->box, &b->box) ||
                rank_at(d, district_at(d, 0, both.first[0]), district_at(d, 1, both.first[1]),
                        district_at(d, 2, both.first[2])) != own)
                continue;
            if (a->side == b->side)
                return davit__fail(DAVIT_ERROR_MISMATCH,
                                   "the `%s` boxes of rank %" PRId64 " and rank %" PRId64
                                   " overlap in %" PRId64 " cells",
                                   names[a->side], a->rank, b->rank, dvt_box_cells(&both));
            DVT_RECORDS_ADD(answers, dvt_overlap, a->rank, a->side, (int)b->rank, both);
            DVT_RECORDS_ADD(answers, dvt_overlap, b->rank, b->side, (int)a->rank, both);
        }
    }
    return DAVIT_SUCCESS;
}

/* The boxes of a side lie apart, so counting cells is enough. */
static davit_status check_cover(dvt_transpose *plan)
{
    const dvt_overlap *overlaps = plan->overlaps.at;
    int64_t covered[DVT_SIDES] = {0};

    for (size_t k = 0; k < plan->overlaps.count; k++) {
        covered[overlaps[k].side] += dvt_box_cells(&overlaps[k].box);
        DVT_TRY(dvt_plan_add(&plan->front, overlaps[k].other));
    }
    for (int side = 0; side < DVT_SIDES; side++) {
        const int64_t cells = dvt_box_cells(&plan->boxes[side]);
        if (covered[side] != cells)
            return davit__fail(DAVIT_ERROR_MISMATCH,
                               "%" PRId64 " of the %" PRId64
                               " cells of the `%s` box are in no rank's `%s` box",
                               cells - covered[side], cells, names[side], names[!side]);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_overlaps_find(dvt_transpose *plan)
{
    const dvt_comm *comm = plan->front.comm;
    dvt_records notices = DVT_RECORDS(dvt_overlap);
    dvt_records heard = DVT_RECORDS(dvt_overlap);
    dvt_records answers = DVT_RECORDS(dvt_overlap);
    int64_t least[6];

    DVT_TRY(find_bounds(least, plan));

    const districts d = divide(least, comm->size);
    for (int side = 0; side < DVT_SIDES; side++)
        announce(&notices, &d, &plan->boxes[side], side);

    const davit_status status = dvt_records_post(&heard, comm, DAVIT_SUCCESS, &notices);
    const davit_status answered =
        status == DAVIT_SUCCESS ? answer(&answers, &heard, &d, comm->rank) : status;
    dvt_records_free(&heard);
    DVT_TRY(status);
    DVT_TRY(dvt_records_post(&plan->overlaps, comm, answered, &answers));
    return dvt_agree(comm, check_cover(plan), NULL, 0);
}
