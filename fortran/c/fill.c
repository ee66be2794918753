/* Fills. */
#include "binding.h"

/* So that .true. fills a logical of any kind. */
static davit_status fill_logical(const davit_view *dst, bool value, davit_stream stream)
{
    const union {
        int64_t of8;
        int32_t of4;
        int16_t of2;
        int8_t of1;
    } sized[] = {[1] = {.of1 = value}, [2] = {.of2 = value}, [4] = {.of4 = value}, [8] = {value}};

    return davit_fill(dst, &sized[dst->element_size], DAVIT_TYPE_OPAQUE, stream);
}

static davit_status fill(dvt_actual dst, dvt_actual value, davit_stream stream)
{
    dvt_array to = {0}, from = {0};

    DVT_TRY(davit__fortran_array(&to, dst, "dst"));
    DVT_TRY(dvt_descriptor_read(&from, value, "value"));
    if (from.view.rank > 1 || (from.view.rank == 1 && from.view.extent[0] != 1))
        return davit__fail(DAVIT_ERROR_SHAPE, "value must be a scalar; davit_copy takes arrays");
    if (!dvt_on_host(from.view.data))
        return davit__fail(DAVIT_ERROR_POINTER, "value must be on the host");
    if (to.family == DVT_FAMILY_LOGICAL && from.family == DVT_FAMILY_LOGICAL)
        return fill_logical(&to.view, dvt_logical_value(&from.view), stream);
    DVT_TRY(davit__fortran_assignable(&to, &from));
    return davit_fill(&to.view, from.view.data, from.view.type, stream);
}

DVT_ENTRY(fill, dvt_actual dst, dvt_actual value, const davit_stream *stream)
{
    DVT_FINISH(fill, fill(dst, value, DVT_STREAM(stream)));
}

static davit_status fill_number(dvt_actual dst, const void *value, davit_type type,
                                davit_stream stream)
{
    davit_view view;

    DVT_TRY(davit__fortran_view(&view, dst, "dst"));
    if (view.type == DAVIT_TYPE_OPAQUE)
        return davit__fail(DAVIT_ERROR_TYPE, "cannot convert %s to the type of dst",
                           davit__type_name(type));
    return davit_fill(&view, value, type, stream);
}

/* fills.F90 says who needs these. */
#define FILL_WITH(suffix, type)                                                             \
    DVT_ENTRY(fill_##suffix, dvt_actual dst, const void *value, const davit_stream *stream) \
    {                                                                                       \
        DVT_FINISH(fill, fill_number(dst, value, DAVIT_TYPE_##type, DVT_STREAM(stream)));   \
    }

FILL_WITH(i1, INT8)
FILL_WITH(i2, INT16)
FILL_WITH(i4, INT32)
FILL_WITH(i8, INT64)
FILL_WITH(float, FLOAT)
FILL_WITH(double, DOUBLE)
FILL_WITH(cfloat, COMPLEX_FLOAT)
FILL_WITH(cdouble, COMPLEX_DOUBLE)

/* Fortran has no unsigned char. */
static davit_status check_byte(int value)
{
    if (value < 0 || value > UINT8_MAX)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "value is %d, and must be from 0 to 255", value);
    return DAVIT_SUCCESS;
}

static davit_status fill_bytes(dvt_actual dst, int value, davit_stream stream)
{
    davit_view view;

    DVT_TRY(check_byte(value));
    DVT_TRY(davit__fortran_view(&view, dst, "dst"));
    return davit_fill_bytes(&view, value, stream);
}

DVT_ENTRY(fill_bytes, dvt_actual dst, int value, const davit_stream *stream)
{
    DVT_FINISH(fill_bytes, fill_bytes(dst, value, DVT_STREAM(stream)));
}

DVT_ENTRY(memset, void *dst, int value, size_t bytes, const davit_stream *stream)
{
    const davit_status status = check_byte(value);

    DVT_FINISH(memset, status ? status : davit_memset(dst, value, bytes, DVT_STREAM(stream)));
}
