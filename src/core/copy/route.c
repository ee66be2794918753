/* The planner's second half: who does a move. */
#include "core/copy/plan.h"

/* Up to these sizes, the vendor's own staging beats the pipeline in `davit-bench --sweep`. */
enum { VENDOR_UPLOAD_BYTES = 256 << 10, VENDOR_DOWNLOAD_BYTES = 16 << 10 };

static bool is_pageable(const dvt_place *place)
{
    return place->memory == DAVIT_MEMORY_HOST;
}

bool dvt_place_on_host(const dvt_place *place)
{
    return place->memory != DAVIT_MEMORY_DEVICE && place->memory != DAVIT_MEMORY_MANAGED;
}

bool dvt_place_reached(const dvt_place *place, int device, const dvt_situation *situation)
{
    if (place->memory != DAVIT_MEMORY_DEVICE)
        return !is_pageable(place);
    return place->device == device || situation->peer_enabled(device, place->device);
}

static int owner(const dvt_place *place, int otherwise)
{
    return place->memory == DAVIT_MEMORY_DEVICE ? place->device : otherwise;
}

/* Sets the plan's device to one that holds a side, the stream's if possible. True if it reaches
 * both sides. */
static bool choose_device(dvt_plan *plan, const dvt_situation *situation)
{
    const int of_dst = owner(&plan->dst, owner(&plan->src, situation->device));
    const int of_src = owner(&plan->src, of_dst);
    const int first = of_src == situation->device ? of_src : of_dst;
    const int candidates[2] = {first, first == of_dst ? of_src : of_dst};

    for (int k = 0; k < 2; k++) {
        plan->device = candidates[k];
        if (dvt_place_reached(&plan->dst, plan->device, situation) &&
            dvt_place_reached(&plan->src, plan->device, situation))
            return true;
    }
    plan->device = first;
    return false;
}

/* The vendor may touch pageable memory until the wait, so the caller must be about to wait. */
static bool vendor_stages_it(const dvt_plan *plan, const dvt_situation *situation)
{
    const bool upload = is_pageable(&plan->src);

    return situation->blocking && !situation->fused && dvt_move_is_contiguous(&plan->move) &&
           (upload ? plan->dst.memory : plan->src.memory) == DAVIT_MEMORY_DEVICE &&
           plan->move.axis[0].extent * plan->move.dst_size <=
               (upload ? VENDOR_UPLOAD_BYTES : VENDOR_DOWNLOAD_BYTES);
}

static dvt_route choose_route(dvt_plan *plan, const dvt_situation *situation)
{
    const dvt_move *move = &plan->move;

    if (move->rank == 0 || (dvt_move_is_raw(move) && dvt_move_is_in_place(move)))
        return DVT_ROUTE_NONE;
    if (!situation->apart && !dvt_move_is_in_place(move) && dvt_move_may_overlap(move))
        return DVT_ROUTE_TEMPORARY;
    if (situation->synchronous)
        return DVT_ROUTE_CPU;

    const bool pageable = is_pageable(&plan->dst) || is_pageable(&plan->src);
    const bool slow_source = move->src && plan->src.memory == DAVIT_MEMORY_WRITE_COMBINED;

    /* Between pinned buffers a kernel keeps a queued copy from waiting; the vendor's would wait. */
    if (dvt_place_on_host(&plan->dst) && dvt_place_on_host(&plan->src))
        return pageable || (situation->blocking && !slow_source) ? DVT_ROUTE_CPU : DVT_ROUTE_KERNEL;

    const bool reached = choose_device(plan, situation);

    if (!pageable && dvt_move_is_contiguous(move) && !(situation->fused && reached))
        return DVT_ROUTE_VENDOR;
    if (pageable && vendor_stages_it(plan, situation))
        return DVT_ROUTE_VENDOR;
    return reached ? DVT_ROUTE_KERNEL : DVT_ROUTE_STAGED;
}

void dvt_plan_route(dvt_plan *plan, const dvt_situation *situation)
{
    plan->device = situation->device;
    plan->route = choose_route(plan, situation);
}
