/* Reads the compiler's descriptors: arrays, and the small arguments that come in any kind. */
#include "binding.h"
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Compilers give some of these the same code, so the first row that matches holds. The size counts
 * too: ifx gives real(16) the code of a double. */
static const struct {
    int code;
    size_t size; /* or 0 for any */
    dvt_family family;
    davit_type type;
} types[] = {
    {CFI_type_double, 8, DVT_FAMILY_NUMBER, DAVIT_TYPE_DOUBLE},
    {CFI_type_float, 4, DVT_FAMILY_NUMBER, DAVIT_TYPE_FLOAT},
    {CFI_type_int32_t, 4, DVT_FAMILY_NUMBER, DAVIT_TYPE_INT32},
    {CFI_type_int64_t, 8, DVT_FAMILY_NUMBER, DAVIT_TYPE_INT64},
    {CFI_type_int16_t, 2, DVT_FAMILY_NUMBER, DAVIT_TYPE_INT16},
    {CFI_type_int8_t, 1, DVT_FAMILY_NUMBER, DAVIT_TYPE_INT8},
    {CFI_type_double_Complex, 16, DVT_FAMILY_NUMBER, DAVIT_TYPE_COMPLEX_DOUBLE},
    {CFI_type_float_Complex, 8, DVT_FAMILY_NUMBER, DAVIT_TYPE_COMPLEX_FLOAT},
    {CFI_type_struct, 0, DVT_FAMILY_DERIVED, DAVIT_TYPE_OPAQUE},
    {CFI_type_cptr, 0, DVT_FAMILY_DERIVED, DAVIT_TYPE_OPAQUE},
    {CFI_type_char, 0, DVT_FAMILY_CHARACTER, DAVIT_TYPE_OPAQUE},
};

davit_status dvt_type_read(dvt_array *array, dvt_actual actual, const char *what)
{
    const size_t size = actual->elem_len;

    array->code = (int)actual->type;
    array->family = DVT_FAMILY_OTHER_NUMBER;
    array->view.type = DAVIT_TYPE_OPAQUE;
    array->view.element_size = size;
    for (size_t k = 0; k < sizeof types / sizeof *types && size > 0; k++) {
        if (types[k].code == array->code && (types[k].size == size || types[k].size == 0)) {
            array->family = types[k].family;
            array->view.type = types[k].type;
            return DAVIT_SUCCESS;
        }
    }
    if (size == 0 || (!davit__fortran_as_logical(array) && array->code == CFI_type_other))
        return davit__fail(DAVIT_ERROR_TYPE, "%s has a type that C cannot describe, or no size",
                           what);
    return DAVIT_SUCCESS;
}

/* gfortran 16.2 describes the scalar `n + 1` with its value in place of its address. */
static bool is_value_not_address(void *address)
{
    const intptr_t lowest_program = 0x400000;

    if ((intptr_t)address >= lowest_program)
        return false;
    const uintptr_t offset = (uintptr_t)address % (uintptr_t)sysconf(_SC_PAGESIZE);
    return msync((char *)address - offset, 1, MS_ASYNC) != 0;
}

static bool is_empty(dvt_actual actual)
{
    for (int k = 0; k < actual->rank; k++)
        if (actual->dim[k].extent == 0)
            return true;
    return false;
}

static davit_status check_address(dvt_actual actual, const char *what)
{
    if (actual->rank == 0 && (!actual->base_addr || is_value_not_address(actual->base_addr)))
        return davit__fail(DAVIT_ERROR_POINTER,
                           "%s has no address: it is not associated, or it is an expression that "
                           "this compiler can only pass through a variable",
                           what);
#ifdef CFI_type_Logical
    /* gfortran gives an empty expression no address. */
    if (is_empty(actual))
        return DAVIT_SUCCESS;
#endif
    if (!actual->base_addr)
        return davit__fail(DAVIT_ERROR_POINTER, "%s is not allocated or associated", what);
    return DAVIT_SUCCESS;
}

/* gfortran multiplies an array's strides by a `span`, which it leaves unset when its library
 * allocates the array: 0 in static storage, and on the stack mostly an address. */
davit_status davit__fortran_strides_check(dvt_actual actual, const char *what)
{
    const int64_t least = actual ? (int64_t)actual->elem_len : 0, most = INT64_C(1) << 44;

    for (int k = 0; actual && k < actual->rank && !is_empty(actual); k++) {
        const int64_t stride = actual->dim[k].sm;

        if (actual->dim[k].extent > 1 &&
            ((stride > -least && stride < least) || stride < -most || stride > most))
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "%s has impossible strides, as after gfortran's a = reshape(...) or "
                               "pack(...): give it an allocate statement first",
                               what);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_descriptor_read(dvt_array *array, dvt_actual actual, const char *what)
{
    const int rank = (unsigned char)actual->rank;

    DVT_TRY(check_address(actual, what));
    if (rank > 0 && actual->dim[rank - 1].extent == -1 && !is_empty(actual))
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "%s is an assumed-size array; pass a section such as a(:, 1:n)", what);
    DVT_TRY(dvt_type_read(array, actual, what));
    DVT_TRY(davit__fortran_strides_check(actual, what));
    array->view.data = actual->base_addr;
    array->view.rank = rank;
    array->unknown = 0;
    array->unstated = array->given = false;
    for (int k = 0; k < rank; k++) {
        array->view.extent[k] = actual->dim[k].extent > 0 ? actual->dim[k].extent : 0;
        array->view.stride[k] = actual->dim[k].sm;
        array->lower[k] = 1;
    }
    return DAVIT_SUCCESS;
}

bool dvt_on_host(const void *address)
{
    davit_pointer_info info = {.size = sizeof info};

    davit__quiet_begin();
    const davit_status status = davit_pointer_query(&info, address);
    davit__quiet_end();
    /* A library that cannot start has no device memory, and the call proper will say why. */
    return status == DAVIT_SUCCESS ? info.memory != DAVIT_MEMORY_DEVICE
                                   : status != DAVIT_ERROR_POINTER;
}

static int64_t integer_value(const void *address, size_t size)
{
    switch (size) {
    case 1:
        return *(const int8_t *)address;
    case 2:
        return *(const int16_t *)address;
    case 4:
        return *(const int32_t *)address;
    default:
        return *(const int64_t *)address;
    }
}

bool dvt_logical_value(const davit_view *scalar)
{
    return integer_value(scalar->data, scalar->element_size) != 0;
}

static davit_status read_integers(davit_view *list, int count, dvt_actual actual, const char *what)
{
    dvt_array array = {.view = {.data = actual->base_addr, .extent = {1, 1}}};

    DVT_TRY(dvt_descriptor_read(&array, actual, what));
    *list = array.view;
    if (list->type < DAVIT_TYPE_INT8 || list->type > DAVIT_TYPE_INT64)
        return davit__fail(DAVIT_ERROR_TYPE, "%s must be integers of 1 to 8 bytes", what);
    if (list->rank > 2)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s cannot have rank %d", what, list->rank);
    if (list->extent[0] * list->extent[1] != count)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %" PRId64 " elements, and needs %d", what,
                           list->extent[0] * list->extent[1], count);
    return DAVIT_SUCCESS;
}

static int64_t integer_at(const davit_view *list, int k)
{
    const int64_t row = k % list->extent[0], column = k / list->extent[0];

    return integer_value((const char *)list->data + row * list->stride[0] +
                             column * list->stride[1],
                         list->element_size);
}

davit_status davit__fortran_integers(int64_t *values, int count, dvt_actual actual,
                                     const char *what)
{
    davit_view list;

    if (!actual)
        return DAVIT_SUCCESS;
    DVT_TRY(read_integers(&list, count, actual, what));
    for (int k = 0; k < count; k++)
        values[k] = integer_at(&list, k);
    return DAVIT_SUCCESS;
}

davit_status davit__fortran_ints(int *values, int count, dvt_actual actual, int lowest,
                                 const char *what)
{
    davit_view list;

    if (!actual)
        return DAVIT_SUCCESS;
    DVT_TRY(read_integers(&list, count, actual, what));
    for (int k = 0; k < count; k++) {
        const int64_t value = integer_at(&list, k);

        if (value < lowest)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "%s holds %" PRId64 ", which is less than %d",
                               what, value, lowest);
        if (value > INT_MAX)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "%s holds %" PRId64 ", which is too large",
                               what, value);
        values[k] = (int)value;
    }
    return DAVIT_SUCCESS;
}

davit_status davit__fortran_flag(bool *flag, dvt_actual actual, const char *what)
{
    dvt_array scalar = {0};

    *flag = false;
    if (!actual)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_descriptor_read(&scalar, actual, what));
    const bool like_integer = scalar.family == DVT_FAMILY_NUMBER;
    if (!davit__fortran_as_logical(&scalar) || scalar.view.rank != 0)
        return davit__fail(DAVIT_ERROR_TYPE, "%s must be a scalar logical", what);
    if (like_integer && (uint64_t)integer_value(scalar.view.data, scalar.view.element_size) > 1)
        return davit__fail(DAVIT_ERROR_TYPE,
                           "%s must be a scalar logical whose .true. is 1; compile with the flags "
                           "of pkg-config --cflags davit-fortran",
                           what);
    *flag = dvt_logical_value(&scalar.view);
    return DAVIT_SUCCESS;
}

davit_status dvt_bounds_update(dvt_bounds *bounds, dvt_actual ubounds, dvt_actual lbounds)
{
    const int rank = bounds->rank;
    int64_t upper[DAVIT_MAX_RANK] = {0};

    DVT_TRY(davit__fortran_integers(upper, rank, ubounds, "ubounds"));
    DVT_TRY(davit__fortran_integers(bounds->lower, rank, lbounds, "lbounds"));
    for (int k = 0; k < rank; k++) {
        int64_t *extent = &bounds->extent[k];

        *extent = 0;
        if (upper[k] >= bounds->lower[k] &&
            (__builtin_sub_overflow(upper[k], bounds->lower[k], extent) ||
             __builtin_add_overflow(*extent, 1, extent)))
            return davit__fail(DAVIT_ERROR_OVERFLOW,
                               "the extent of %" PRId64 ":%" PRId64 " does not fit in 63 bits",
                               bounds->lower[k], upper[k]);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_bounds_read(dvt_bounds *bounds, int rank, dvt_actual ubounds, dvt_actual lbounds)
{
    if (rank > DAVIT_MAX_RANK)
        return davit__fail(DAVIT_ERROR_SHAPE, "ubounds has %d elements, and the highest rank is %d",
                           rank, DAVIT_MAX_RANK);
    if (rank > 0 && !ubounds)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "an array of rank %d needs ubounds", rank);
    bounds->rank = rank;
    for (int k = 0; k < rank; k++)
        bounds->lower[k] = 1;
    return dvt_bounds_update(bounds, ubounds, lbounds);
}

void dvt_text_read(char *text, size_t size, dvt_actual actual)
{
    const char *given = actual ? actual->base_addr : NULL;
    size_t length = given ? actual->elem_len : 0;

    while (length > 0 && given[length - 1] == ' ')
        length--;
    if (length >= size)
        length = size - 1;
    if (given)
        memcpy(text, given, length);
    text[length] = '\0';
}

davit_status davit__fortran_present(int *count, const dvt_actual *actuals, int most,
                                    const char *what)
{
    *count = 0;
    while (*count < most && actuals[*count])
        ++*count;
    for (int k = *count; k < most; k++)
        if (actuals[k])
            return davit__fail(DAVIT_ERROR_POINTER,
                               "%s %d is absent, not allocated or not associated", what,
                               *count + 1);
    return DAVIT_SUCCESS;
}
