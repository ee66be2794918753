/* Halo plans on grids. Fortran's descriptions have C's layout, but count from 1. */
#include "arguments.h"
#include <limits.h>
#include <string.h>

enum { MOST_AXES = 3 };

typedef struct plan {
    dvt_actual width, panels, blocks, fields, block_panels, periodic, seams, upper_width,
        faces_only, as_float;
    /* What is read from those. The lists are from the heap. */
    int widths[2][MOST_AXES];
    bool wraps[MOST_AXES];
    davit_box *panel_list, *block_list;
    davit_halo_seam *seam_list;
    davit_halo_field *field_list;
    int *block_panel_list;
    int field_count;
    davit_halo_grid grid;
    davit_halo_options options;
} plan;

static davit_status read_items(void **items, int *count, dvt_actual list, size_t size)
{
    const CFI_index_t length = list && list->dim[0].extent > 0 ? list->dim[0].extent : 0;

    if (length > INT_MAX)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "a list has %td elements", length);
    DVT_TRY(davit__fortran_strides_check(list, "a list"));
    *count = (int)length;
    *items = davit__heap_alloc((size_t)length, size);
    if (!*items)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (CFI_index_t k = 0; k < length; k++)
        memcpy((char *)*items + (size_t)k * size, (char *)list->base_addr + k * list->dim[0].sm,
               size);
    return DAVIT_SUCCESS;
}

static int from_zero(int number)
{
    return number > INT_MIN ? number - 1 : number;
}

static davit_status count_from_zero(davit_halo_field *field, int axes)
{
    for (int axis = 0; axis < MOST_AXES; axis++)
        field->axes[axis] = from_zero(field->axes[axis]);
    if (axes > 1 && !field->axes[0] && !field->axes[1]) /* which C would take for the default */
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the `axes` of a field name an axis twice");
    if (field->vector && !field->component)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "a field has a `vector`, but no `component`");
    if (!field->vector && field->component)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "a field has a `component`, but no `vector`");
    field->component = field->vector ? from_zero(field->component) : 0;
    return DAVIT_SUCCESS;
}

static davit_status read_lists(plan *p)
{
    davit_halo_grid *grid = &p->grid;

    DVT_TRY(read_items((void **)&p->panel_list, &grid->panel_count, p->panels, sizeof(davit_box)));
    DVT_TRY(read_items((void **)&p->block_list, &grid->block_count, p->blocks, sizeof(davit_box)));
    DVT_TRY(read_items((void **)&p->seam_list, &grid->seam_count, p->seams, sizeof *p->seam_list));
    DVT_TRY(read_items((void **)&p->field_list, &p->field_count, p->fields, sizeof *p->field_list));
    grid->panels = p->panel_list;
    grid->blocks = p->block_list;
    grid->seams = p->seam_list;
    for (int k = 0; k < grid->seam_count; k++)
        for (int end = 0; end < 2; end++)
            p->seam_list[k].panels[end] = from_zero(p->seam_list[k].panels[end]);
    for (int k = 0; k < p->field_count; k++)
        DVT_TRY(count_from_zero(&p->field_list[k], grid->axis_count));
    p->block_panel_list = davit__heap_alloc((size_t)grid->block_count, sizeof(int));
    if (!p->block_panel_list)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    return dvt_axes_read(&grid->block_panels, p->block_panel_list, grid->block_count,
                         p->block_panels, "block_panels");
}

static davit_status read_periodic(plan *p)
{
    CFI_CDESC_T(1) element;

    if (!p->periodic)
        return DAVIT_SUCCESS;
    if (p->periodic->dim[0].extent != p->grid.axis_count)
        return davit__fail(DAVIT_ERROR_SHAPE, "periodic has %td elements, and must have %d",
                           p->periodic->dim[0].extent, p->grid.axis_count);
    DVT_TRY(davit__fortran_strides_check(p->periodic, "periodic"));
    memcpy(&element, p->periodic, sizeof element);
    element.rank = 0;
    for (int axis = 0; axis < p->grid.axis_count; axis++) {
        element.base_addr = (char *)p->periodic->base_addr + axis * p->periodic->dim[0].sm;
        DVT_TRY(davit__fortran_flag(&p->wraps[axis], (dvt_actual)&element, "each of periodic"));
    }
    p->grid.periodic = p->wraps;
    return DAVIT_SUCCESS;
}

static davit_status read_plan(plan *p)
{
    const CFI_index_t axes = p->width->dim[0].extent;

    if (axes < 1 || axes > MOST_AXES)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "a halo has 1 to 3 axes, not %td", axes);
    p->grid.axis_count = (int)axes;
    DVT_TRY(davit__fortran_ints(p->widths[0], (int)axes, p->width, 0, "width"));
    DVT_TRY(davit__fortran_ints(p->widths[1], (int)axes, p->upper_width, 0, "upper_width"));
    p->options.upper_width = p->upper_width ? p->widths[1] : NULL;
    DVT_TRY(davit__fortran_flag(&p->options.faces_only, p->faces_only, "faces_only"));
    DVT_TRY(davit__fortran_flag(&p->options.as_float, p->as_float, "as_float"));
    DVT_TRY(read_periodic(p));
    return read_lists(p);
}

DVT_ENTRY(halo_create_on_grid, davit_halo *halo, const davit_comm *comm, dvt_actual width,
          dvt_actual panels, dvt_actual blocks, dvt_actual fields, dvt_actual block_panels,
          dvt_actual periodic, dvt_actual seams, dvt_actual upper_width, dvt_actual faces_only,
          dvt_actual as_float)
{
    plan p = {width,
              panels,
              blocks,
              fields,
              block_panels,
              periodic,
              seams,
              upper_width,
              faces_only,
              as_float,
              .grid.size = sizeof p.grid,
              .options.size = sizeof p.options};
    davit_status status = read_plan(&p);

    if (status == DAVIT_SUCCESS)
        status = davit_halo_create_on_grid(halo, *comm, &p.grid, p.widths[0], p.field_list,
                                           p.field_count, &p.options);
    else
        DVT_JOIN_TO_FAIL(davit_halo_create_on_grid(halo, *comm, NULL, NULL, NULL, 0, NULL));
    davit__heap_free(p.panel_list);
    davit__heap_free(p.block_list);
    davit__heap_free(p.seam_list);
    davit__heap_free(p.field_list);
    davit__heap_free(p.block_panel_list);
    DVT_FINISH(halo_create_on_grid, status);
}
