/* Transposes of Fortran arrays. */
#include "arguments.h"

static davit_status pencil(davit_box *box, dvt_actual global, int axis, dvt_actual grid, int rank,
                           int split)
{
    int64_t cells[3] = {0};
    int parts[2] = {0};

    DVT_TRY(davit__fortran_integers(cells, 3, global, "global"));
    DVT_TRY(davit__fortran_ints(parts, 2, grid, 1, "grid"));
    if (axis < 1 || axis > 3)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "axis is %d, and must be 1, 2 or 3", axis);
    DVT_TRY(davit_box_init_pencil_split(box, cells, axis - 1, parts, rank, (davit_split)split));
    for (int k = 0; k < 3; k++)
        box->first[k]++;
    return DAVIT_SUCCESS;
}

DVT_ENTRY(box_init_pencil, davit_box *box, dvt_actual global, int axis, dvt_actual grid, int rank)
{
    DVT_FINISH(box_init_pencil, pencil(box, global, axis, grid, rank, DAVIT_SPLIT_LONG_FIRST));
}

DVT_ENTRY(box_init_pencil_split, davit_box *box, dvt_actual global, int axis, dvt_actual grid,
          int rank, int split)
{
    DVT_FINISH(box_init_pencil_split, pencil(box, global, axis, grid, rank, split));
}

DVT_ENTRY(transpose_workspace_query, int64_t *cells, const davit_transpose *transpose)
{
    DVT_FINISH(transpose_workspace_query, davit_transpose_workspace_query(cells, *transpose));
}

DVT_ENTRY(transpose_workspace_set, const davit_transpose *transpose, dvt_actual workspace)
{
    davit_view view;
    const davit_status status =
        workspace ? davit__fortran_view(&view, workspace, "workspace") : DAVIT_SUCCESS;

    DVT_FINISH(transpose_workspace_set,
               status ? status
                      : davit_transpose_workspace_set(*transpose, workspace ? &view : NULL));
}

DVT_ENTRY(transpose_create, davit_transpose *transpose, const davit_comm *comm,
          const davit_box *from, const davit_box *to, dvt_actual from_axes, dvt_actual to_axes)
{
    davit_transpose_options options = {.size = sizeof options};
    int axes[2][3];
    davit_status status = dvt_axes_read(&options.from_axes, axes[0], 3, from_axes, "from_axes");

    if (status == DAVIT_SUCCESS)
        status = dvt_axes_read(&options.to_axes, axes[1], 3, to_axes, "to_axes");
    if (status == DAVIT_SUCCESS)
        status = davit_transpose_create(transpose, *comm, from, to, &options);
    else
        DVT_JOIN_TO_FAIL(davit_transpose_create(transpose, *comm, NULL, NULL, NULL));
    DVT_FINISH(transpose_create, status);
}

static davit_status run(__typeof__(davit_transpose_exchange) *call, davit_transpose transpose,
                        dvt_actual dst, dvt_actual src, int flow, davit_stream stream,
                        const int *stat)
{
    davit_view to;
    davit_view from;
    const davit_status status = davit__fortran_pair(&to, &from, dst, src);

    if (status == DAVIT_SUCCESS)
        return call(transpose, &to, &from, (davit_flow)flow, stream);
    DVT_JOIN_TO_FAIL(call(transpose, NULL, NULL, (davit_flow)flow, stream));
    return status;
}

DVT_ENTRY(transpose_exchange, const davit_transpose *transpose, dvt_actual dst, dvt_actual src,
          int flow, const davit_stream *stream)
{
    DVT_FINISH(transpose_exchange,
               run(davit_transpose_exchange, *transpose, dst, src, flow, DVT_STREAM(stream), stat));
}

DVT_ENTRY(transpose_start, const davit_transpose *transpose, dvt_actual dst, dvt_actual src,
          int flow, const davit_stream *stream)
{
    DVT_FINISH(transpose_start,
               run(davit_transpose_start, *transpose, dst, src, flow, DVT_STREAM(stream), stat));
}
