/* Reading the arguments that several kinds of plan take. */
#include "arguments.h"
#include <stdio.h>

davit_status dvt_axes_read(const int **list, int *room, int count, dvt_actual actual,
                           const char *what)
{
    *list = actual ? room : NULL;
    DVT_TRY(davit__fortran_ints(room, count, actual, 1, what));
    for (int k = 0; actual && k < count; k++)
        room[k]--;
    return DAVIT_SUCCESS;
}

static davit_status read_listed(dvt_fields *read, dvt_actual list)
{
    const CFI_index_t length = list->dim[0].extent;

    if (length > INT32_MAX / 8)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "there are too many fields");
    if (length > DVT_MOST_FIELDS)
        read->views = davit__heap_alloc(length, sizeof *read->views);
    if (!read->views)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    read->count = length > 0 ? (int)length : 0;
    for (int k = 0; k < read->count; k++) {
        dvt_array array = {0};

        DVT_TRY(davit__fortran_list_item(&array, list, k, "an element of fields"));
        read->views[k] = array.view;
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_fields_read(dvt_fields *read, const dvt_actual *plain, dvt_actual list)
{
    read->views = read->room;
    DVT_TRY(davit__fortran_present(&read->count, plain, DVT_MOST_FIELDS, "field"));
    if (list && read->count > 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "give the fields one by one or as fields=, not both");
    if (list)
        return read_listed(read, list);
    if (read->count == 0)
        return davit__fail(DAVIT_ERROR_POINTER,
                           "field 1 is absent, not allocated or not associated");
    for (int k = 0; k < read->count; k++) {
        char what[32];

        snprintf(what, sizeof what, "field %d", k + 1);
        DVT_TRY(davit__fortran_view(&read->views[k], plain[k], what));
    }
    return DAVIT_SUCCESS;
}

void dvt_fields_release(dvt_fields *fields)
{
    if (fields->views != fields->room)
        davit__heap_free(fields->views);
}
