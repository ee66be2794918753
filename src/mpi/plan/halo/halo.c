/* The calls of a halo plan. */
#include "core/interop.h"
#include "mpi/plan/halo/grid.h"
#include "mpi/private.h"
#include <inttypes.h>

static davit_status clear(dvt_halo *halo)
{
    dvt_transfers_free(&halo->transfers);
    davit__heap_free(halo->described);
    davit__heap_free(halo->blocks);
    return dvt_plan_close(&halo->front);
}

static davit_status release(dvt_halo *halo)
{
    const davit_status status = clear(halo);

    davit__heap_free(halo);
    return status;
}

static void abandon(void *halo)
{
    release(halo);
}

static const dvt_class halo_class = {"halo plan", abandon};

int davit__halo_axes(davit_halo halo)
{
    const dvt_halo *found = davit__handle_get(&halo_class, halo);

    return found ? found->axes : 0;
}

/* Whether the neighbour on a side needs more than the block has. */
static bool is_narrow(const dvt_halo *halo, int axis, int side)
{
    const int64_t block = halo->site.block[axis];

    return halo->site.neighbours[dvt_face(axis, side)] != MPI_PROC_NULL &&
           halo->width[axis][!side] > block && !(dvt_wraps(halo, axis) && block > 0);
}

static davit_status read_axis(dvt_halo *halo, int axis, const int *width,
                              const davit_halo_options *options)
{
    int *ends = halo->width[axis];
    const int64_t block = options->block ? options->block[axis] : -1;

    ends[DVT_LOWER] = width[axis];
    ends[DVT_UPPER] = options->upper_width ? options->upper_width[axis] : width[axis];
    halo->field_axes[axis] = options->field_axes ? options->field_axes[axis] : axis;
    halo->site.block[axis] = block;
    if (ends[DVT_LOWER] < 0 || ends[DVT_UPPER] < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the widths %d and %d must not be negative",
                           ends[DVT_LOWER], ends[DVT_UPPER]);
    if (halo->field_axes[axis] < 0 || halo->field_axes[axis] >= DAVIT_MAX_RANK)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "field_axes names axis %lld of at most %d",
                           halo->field_axes[axis] + 1LL, DAVIT_MAX_RANK);
    for (int earlier = 0; earlier < axis; earlier++)
        if (halo->field_axes[earlier] == halo->field_axes[axis])
            return davit__fail(DAVIT_ERROR_ARGUMENT, "field_axes names an axis twice");
    if (!options->block)
        return DAVIT_SUCCESS;
    if (block < 0 || block > INT64_MAX / 2)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "a block cannot have %" PRId64 " cells", block);
    if (halo->along_walls || options->neighbours)
        for (int side = DVT_LOWER; side <= DVT_UPPER; side++)
            if (is_narrow(halo, axis, side))
                return davit__fail(DAVIT_ERROR_SHAPE,
                                   "a halo of width %d is wider than the block of %" PRId64
                                   " cells on decomposed axis %d of %d: with `neighbours` or "
                                   "`along_walls`, that needs a plan on a grid",
                                   ends[!side], block, axis + 1, halo->axes);
    return DAVIT_SUCCESS;
}

static davit_status read_plan(dvt_halo *halo, const davit_halo *result, int axes, const int *width,
                              const davit_halo_options *given, bool on_grid)
{
    davit_halo_options options;

    if (!result)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "halo is NULL");
    DVT_NEED(width);
    DVT_TRY(davit__options_read(&options, sizeof options, given));
    if (axes < 1 || axes > DVT_AXES)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "a halo has 1 to 3 axes, not %d", axes);
    if (on_grid &&
        (options.field_axes || options.neighbours || options.block || options.along_walls))
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "a grid and its fields take the place of the options field_axes, "
                           "neighbours, block and along_walls: leave them out");
    halo->axes = axes;
    halo->faces_only = options.faces_only;
    halo->along_walls = options.along_walls;
    halo->as_float = options.as_float;
    for (int direction = 0; direction < DVT_DIRECTIONS; direction++)
        halo->site.neighbours[direction] = MPI_PROC_NULL;
    if (!on_grid)
        DVT_TRY(dvt_halo_find_faces(halo, options.neighbours));
    for (int axis = 0; axis < axes; axis++)
        DVT_TRY(read_axis(halo, axis, width, &options));
    return DAVIT_SUCCESS;
}

static davit_status agree_on(const dvt_halo *halo, const dvt_grid *grid, davit_status status)
{
    const dvt_term terms[] = {
        {"the number of axes", halo->axes},
        {"the lower width of the first axis", halo->width[0][DVT_LOWER]},
        {"the upper width of the first axis", halo->width[0][DVT_UPPER]},
        {"the lower width of the second axis", halo->width[1][DVT_LOWER]},
        {"the upper width of the second axis", halo->width[1][DVT_UPPER]},
        {"the lower width of the third axis", halo->width[2][DVT_LOWER]},
        {"the upper width of the third axis", halo->width[2][DVT_UPPER]},
        {"faces_only", halo->faces_only},
        {"along_walls", halo->along_walls},
        {"as_float", halo->as_float},
        {"whether a block is given", halo->site.block[0] >= 0},
        {"the number of fields", halo->field_count},
        {"the checksum of the panels", (int64_t)(grid->panel_sum >> 1)},
        {"the checksum of the seams and periodic axes", (int64_t)(grid->seam_sum >> 1)},
        {"the checksum of the fields' descriptions", (int64_t)(grid->field_sum >> 1)},
    };

    return dvt_agree(halo->front.comm, status, terms, sizeof terms / sizeof *terms);
}

static davit_status open_plan(davit_halo *result, dvt_halo *draft, dvt_grid *grid,
                              davit_status status)
{
    void *handle = NULL;

    dvt_grid_free(grid);
    if (status == DAVIT_SUCCESS)
        status =
            dvt_plan_open(&handle, &halo_class, &draft->front, sizeof *draft, "a halo exchange");
    if (handle && result)
        *result = handle;
    else
        clear(draft);
    return status;
}

/* Collective. Ghosts that reach beyond the neighbours need a grid, which the topology gives. */
static davit_status meet(dvt_halo *halo, dvt_grid *grid, bool cartesian)
{
    int64_t least[] = {true, cartesian};

    DVT_TRY(dvt_halo_meet(halo));
    if (halo->site.block[0] < 0)
        return DAVIT_SUCCESS;
    for (int k = 0; k < 2 * halo->axes; k++)
        least[0] = least[0] && !is_narrow(halo, k / 2, k % 2);
    DVT_TRY(dvt_agree_on_least(halo->front.comm, least, 2));
    if (least[0])
        return DAVIT_SUCCESS;
    if (!least[1])
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "a halo is wider than a block, so no rank may give `neighbours`");
    DVT_TRY(dvt_grid_of_topology(grid, halo));
    return dvt_grid_trace(halo, grid);
}

static davit_status create(davit_halo *result, davit_comm comm, int axes, const int *width,
                           const davit_halo_options *given)
{
    dvt_halo draft = {.transfers = DVT_TRANSFERS};
    davit_halo_options options = {0};
    dvt_grid grid = DVT_GRID;

    DVT_TRY(dvt_comm_find(&draft.front.comm, comm));
    DVT_TRY(agree_on(&draft, &grid, read_plan(&draft, result, axes, width, given, false)));
    DVT_TRY(davit__options_read(&options, sizeof options, given));
    return open_plan(result, &draft, &grid, meet(&draft, &grid, !options.neighbours));
}

static davit_status create_on_grid(davit_halo *result, davit_comm comm,
                                   const davit_halo_grid *given, const int *width,
                                   const davit_halo_field *fields, int field_count,
                                   const davit_halo_options *options)
{
    dvt_halo draft = {.transfers = DVT_TRANSFERS};
    davit_halo_grid described = {0};
    dvt_grid grid = DVT_GRID;

    DVT_TRY(dvt_comm_find(&draft.front.comm, comm));

    davit_status status = given ? davit__options_read(&described, sizeof described, given)
                                : davit__fail(DAVIT_ERROR_ARGUMENT, "grid is NULL");
    if (status == DAVIT_SUCCESS)
        status = read_plan(&draft, result, described.axis_count, width, options, true);
    if (status == DAVIT_SUCCESS)
        status = dvt_grid_read(&grid, &draft, &described, fields, field_count);
    status = agree_on(&draft, &grid, status);
    if (status == DAVIT_SUCCESS)
        status = dvt_grid_gather(&grid, draft.front.comm);
    if (status == DAVIT_SUCCESS)
        status = dvt_grid_trace(&draft, &grid);
    return open_plan(result, &draft, &grid, status);
}

davit_status davit_halo_create_on_grid(davit_halo *halo, davit_comm comm,
                                       const davit_halo_grid *grid, const int *width,
                                       const davit_halo_field *fields, int field_count,
                                       const davit_halo_options *options)
{
    return DVT_CALL(create_on_grid(halo, comm, grid, width, fields, field_count, options),
                    "comm=%p, field_count=%d", (void *)comm, field_count);
}

davit_status davit_halo_create(davit_halo *halo, davit_comm comm, int axis_count, const int *width,
                               const davit_halo_options *options)
{
    return DVT_CALL(create(halo, comm, axis_count, width, options), "comm=%p, axis_count=%d",
                    (void *)comm, axis_count);
}

static davit_status read_depths(dvt_halo_job *job)
{
    const int *lists[] = {job->options.depth,
                          job->options.upper_depth ? job->options.upper_depth : job->options.depth};

    for (int axis = 0; axis < job->halo->axes; axis++) {
        for (int side = DVT_LOWER; side <= DVT_UPPER; side++) {
            const int width = job->halo->width[axis][side];
            const int depth = job->depth[axis][side] = lists[side] ? lists[side][axis] : width;
            if (depth < 0 || depth > width)
                return davit__fail(DAVIT_ERROR_ARGUMENT,
                                   "a depth of %d does not fit the %s width of %d on decomposed "
                                   "axis %d of %d",
                                   depth, side == DVT_LOWER ? "lower" : "upper", width, axis + 1,
                                   job->halo->axes);
        }
    }
    return DAVIT_SUCCESS;
}

static davit_status prepare(dvt_halo *halo, const davit_view *fields, int count,
                            const davit_halo_exchange_options *options, davit_stream handle,
                            bool reverse)
{
    dvt_engine *engine = halo->front.engine;
    dvt_halo_job job = {.halo = halo, .fields = fields, .count = count, .reverse = reverse};

    DVT_TRY(dvt_plan_begin(&halo->front, handle));
    /* A block that the neighbours did not bear out must not count against the corrected call. */
    if (dvt_engine_take_mismatch(engine))
        memset(halo->told, 0, sizeof halo->told);
    if (count < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "there cannot be %d fields", count);
    if (count > 0)
        DVT_NEED(fields);
    DVT_TRY(davit__options_read(&job.options, sizeof job.options, options));
    DVT_TRY(davit__views_translate(&job.fields, count, "a field"));
    DVT_TRY(read_depths(&job));

    const size_t list_bytes = (size_t)count * (size_t)halo->axes * sizeof(int);
    const int head[] = {count, !job.options.shared + 2 * !job.options.field_axes + 4 * reverse};
    DVT_TRY(dvt_key_add(engine, head, sizeof head));
    DVT_TRY(dvt_key_add(engine, job.depth, sizeof job.depth));
    DVT_TRY(dvt_key_add(engine, job.options.shared, job.options.shared ? list_bytes : 0));
    DVT_TRY(dvt_key_add(engine, job.options.field_axes, job.options.field_axes ? list_bytes : 0));
    for (int field = 0; field < count; field++)
        DVT_TRY(dvt_key_add_view(engine, &job.fields[field], "a field"));
    DVT_TRY(dvt_halo_key_padding(engine, &job));
    return dvt_engine_prepare(engine, dvt_halo_list, &job);
}

enum { START = 0, WHOLE = 1, REVERSE = 2 };

static davit_status exchange(davit_halo handle, const davit_view *fields, int count,
                             const davit_halo_exchange_options *options, davit_stream on, int how)
{
    dvt_halo *halo = davit__handle_get(&halo_class, handle);

    if (!halo)
        return DAVIT_ERROR_HANDLE;
    const davit_status status = prepare(halo, fields, count, options, on, how & REVERSE);
    return (how & WHOLE ? dvt_engine_run : dvt_engine_start)(halo->front.engine, status);
}

davit_status davit_halo_exchange(davit_halo halo, const davit_view *fields, int count,
                                 const davit_halo_exchange_options *options, davit_stream stream)
{
    return DVT_CALL(exchange(halo, fields, count, options, stream, WHOLE),
                    "halo=%p, count=%d, stream=%p", (void *)halo, count, (void *)stream);
}

davit_status davit_halo_start(davit_halo halo, const davit_view *fields, int count,
                              const davit_halo_exchange_options *options, davit_stream stream)
{
    return DVT_CALL(exchange(halo, fields, count, options, stream, START),
                    "halo=%p, count=%d, stream=%p", (void *)halo, count, (void *)stream);
}

davit_status davit_halo_accumulate(davit_halo halo, const davit_view *fields, int count,
                                   const davit_halo_exchange_options *options, davit_stream stream)
{
    return DVT_CALL(exchange(halo, fields, count, options, stream, WHOLE | REVERSE),
                    "halo=%p, count=%d, stream=%p", (void *)halo, count, (void *)stream);
}

davit_status davit_halo_start_accumulate(davit_halo halo, const davit_view *fields, int count,
                                         const davit_halo_exchange_options *options,
                                         davit_stream stream)
{
    return DVT_CALL(exchange(halo, fields, count, options, stream, START | REVERSE),
                    "halo=%p, count=%d, stream=%p", (void *)halo, count, (void *)stream);
}

static davit_status finish(const dvt_halo *halo, davit_stream stream)
{
    return dvt_plan_finish(halo ? &halo->front : NULL, stream);
}

davit_status davit_halo_finish(davit_halo halo, davit_stream stream)
{
    return DVT_CALL(finish(davit__handle_get(&halo_class, halo), stream), "halo=%p, stream=%p",
                    (void *)halo, (void *)stream);
}

static davit_status query(davit_transport_info *info, const dvt_halo *halo, const int *offset)
{
    int direction = DVT_CENTRE;

    if (!halo)
        return DAVIT_ERROR_HANDLE;
    DVT_NEED(offset);
    for (int axis = 0; axis < halo->axes; axis++) {
        if (offset[axis] < -1 || offset[axis] > 1)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "an offset is -1, 0 or 1, not %d",
                               offset[axis]);
        direction += offset[axis] * dvt_step(axis);
    }
    return dvt_engine_query(info, halo->front.engine, halo->site.neighbours[direction]);
}

davit_status davit_halo_query(davit_transport_info *info, davit_halo halo, const int *offset)
{
    return DVT_CALL(query(info, davit__handle_get(&halo_class, halo), offset), "halo=%p",
                    (void *)halo);
}

static davit_status destroy(dvt_halo *halo)
{
    return halo ? release(halo) : DAVIT_ERROR_HANDLE;
}

davit_status davit_halo_destroy(davit_halo halo)
{
    return DVT_CALL(destroy(davit__handle_take(&halo_class, halo)), "halo=%p", (void *)halo);
}
