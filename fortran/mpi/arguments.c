/* Reading the arguments that several kinds of plan take. */
#include "arguments.h"
#include <inttypes.h>
#include <stdio.h>

davit_status dvt_values_read(void *values, davit_type type, int64_t count, dvt_actual actual,
                             bool logical, const char *what)
{
    dvt_array array;
    davit_view line;
    int64_t found = 0;
    int64_t low = 0;
    int64_t high = 0;

    DVT_TRY(davit__fortran_array(&array, actual, what));
    if (logical && array.family == DVT_FAMILY_LOGICAL && array.view.element_size <= 8)
        array.view.type = (davit_type)(DAVIT_TYPE_INT8 + __builtin_ctzll(array.view.element_size));
    else if (logical || array.view.type < DAVIT_TYPE_INT8 || array.view.type > DAVIT_TYPE_INT64)
        return davit__fail(DAVIT_ERROR_TYPE, "%s must be %s", what,
                           logical ? "logical" : "integer");
    DVT_TRY(davit__view_check(&found, &low, &high, &array.view, what));
    if (found != count)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %" PRId64 " elements, and needs %" PRId64,
                           what, found, count);
    DVT_TRY(davit_view_init(&line, values, type, 1, &count));
    return davit_copy(&line, &array.view, NULL);
}

davit_status dvt_flags_read(bool *flags, int64_t count, dvt_actual actual, const char *what)
{
    unsigned char *bytes = (unsigned char *)flags;

    DVT_TRY(dvt_values_read(bytes, DAVIT_TYPE_UINT8, count, actual, true, what));
    for (int64_t k = 0; k < count; k++)
        flags[k] = bytes[k] != 0;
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
