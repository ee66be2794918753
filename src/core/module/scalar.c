/* The types of parameters, and the conversion of scalars to them. */
#include "backend/move_number.h"
#include "core/module/launch.h"
#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any 64-bit integer");

typedef union number {
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f[2];
    double d[2];
} number;

static bool is_complex(int type)
{
    return type != DAVIT__TYPE_BOOL && dvt_is_complex(type);
}

/* Fortran has no unsigned integers, and its arrays of logicals arrive as opaque ones. */
bool dvt_type_passes(davit_type given, int type)
{
    if (given == DAVIT_TYPE_OPAQUE)
        return type == DAVIT_TYPE_OPAQUE || type == DAVIT__TYPE_BOOL || dvt_is_integer(type);
    return (int)given == type || (dvt_is_integer((int)given) && dvt_is_integer(type));
}

size_t dvt_logical_size(const davit__parameter *parameter)
{
    return parameter->type == DAVIT__TYPE_BOOL || parameter->type == DAVIT_TYPE_INT32
               ? parameter->size
               : 0;
}

static const char *name_of(int type)
{
    return type == DAVIT__TYPE_BOOL ? "bool" : davit__type_name((davit_type)type);
}

davit_status dvt_type_refuse(const davit_view *given, const davit__parameter *parameter)
{
    const bool logical = given->type == DAVIT_TYPE_OPAQUE && parameter->role == DAVIT__ROLE_VALUE &&
                         parameter->type == DAVIT_TYPE_INT32;

    if (dvt_is_record(parameter))
        return davit__fail(DAVIT_ERROR_TYPE, "it is %s of %zu bytes, but the kernel takes a %s",
                           name_of((int)given->type), given->element_size,
                           parameter->role == DAVIT__ROLE_EXACT_SUM ? "davit_exact_sum"
                                                                    : "davit_location");
    return davit__fail(DAVIT_ERROR_TYPE, "it is %s of %zu bytes, but the kernel takes %s of %u%s",
                       name_of((int)given->type), given->element_size, name_of(parameter->type),
                       parameter->size, logical ? "; a logical scalar is a value(bool, ...)" : "");
}

static long double part_of(const number *n, davit_type type, int part)
{
    switch (type) {
    case DAVIT_TYPE_INT8:
        return n->i8;
    case DAVIT_TYPE_INT16:
        return n->i16;
    case DAVIT_TYPE_INT32:
        return n->i32;
    case DAVIT_TYPE_INT64:
        return n->i64;
    case DAVIT_TYPE_UINT8:
        return n->u8;
    case DAVIT_TYPE_UINT16:
        return n->u16;
    case DAVIT_TYPE_UINT32:
        return n->u32;
    case DAVIT_TYPE_UINT64:
        return n->u64;
    default:
        return dvt_is_single((int)type) ? n->f[part] : n->d[part];
    }
}

static long double highest(const davit__parameter *parameter)
{
    const unsigned bits = 8 * parameter->size - (parameter->type <= DAVIT_TYPE_INT64);

    if (parameter->type == DAVIT__TYPE_BOOL)
        return 1;
    return dvt_is_integer(parameter->type) ? (long double)(UINT64_MAX >> (64 - bits)) : INFINITY;
}

static long double lowest(const davit__parameter *parameter)
{
    if (parameter->type <= DAVIT_TYPE_INT64)
        return -highest(parameter) - 1;
    return dvt_is_integer(parameter->type) || parameter->type == DAVIT__TYPE_BOOL ? 0 : -INFINITY;
}

/* Halfway from FLT_MAX to the next power of two, where rounding starts to give infinity. */
#define FLOAT_OVERFLOW 0x1.ffffffp127L

/* Rounds `x` to the parameter's type, or returns false if it is out of its range. Nothing here
 * orders a NaN or overflows, since the caller may trap both. */
static bool put(number *n, int part, long double x, const davit__parameter *parameter)
{
    if (dvt_is_single(parameter->type)) {
        if (isgreaterequal(fabsl(x), FLOAT_OVERFLOW) && !isinf(x))
            return false;
        n->f[part] = (float)x;
        return true;
    }
    if (!dvt_is_integer(parameter->type) && parameter->type != DAVIT__TYPE_BOOL) {
        n->d[part] = (double)x;
        return true;
    }
    if (x < lowest(parameter) || x > highest(parameter))
        return false;
    const uint64_t bits = x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x;

    if (parameter->size == 1)
        n->u8 = (uint8_t)bits;
    else if (parameter->size == 2)
        n->u16 = (uint16_t)bits;
    else if (parameter->size == 4)
        n->u32 = (uint32_t)bits;
    else
        n->u64 = bits;
    return true;
}

bool dvt_scalar_is_exact(const davit_view *given, const davit__parameter *parameter)
{
    return given->element_size == parameter->size &&
           (given->type == parameter->type ||
            (given->type == DAVIT_TYPE_OPAQUE && parameter->type == DAVIT__TYPE_BOOL));
}

/* A real that is whole by chance, or a complex that is real, is more likely a misplaced argument.
 */
static bool converts(const davit_view *given, int type)
{
    if (given->type == DAVIT_TYPE_OPAQUE)
        return type == DAVIT__TYPE_BOOL && given->element_size <= sizeof(uint64_t);
    if (dvt_is_integer((int)given->type))
        return type != DAVIT_TYPE_OPAQUE;
    return is_complex(type) || (!is_complex((int)given->type) &&
                                (type == DAVIT_TYPE_FLOAT || type == DAVIT_TYPE_DOUBLE));
}

davit_status dvt_scalar_convert(void *value, const davit_view *given,
                                const davit__parameter *parameter)
{
    number from = {.d = {0, 0}}, to = from;

    if (given->type == parameter->type && given->element_size == parameter->size) {
        memcpy(value, given->data, parameter->size);
        return DAVIT_SUCCESS;
    }
    if (!converts(given, parameter->type))
        return dvt_type_refuse(given, parameter);
    memcpy(&from, given->data, given->element_size);
    for (int part = 0; part <= is_complex((int)given->type); part++) {
        const long double x =
            given->type == DAVIT_TYPE_OPAQUE ? from.u64 != 0 : part_of(&from, given->type, part);

        if (!put(&to, part, x, parameter))
            return davit__fail(DAVIT_ERROR_TYPE, "the %s value %.20Lg does not fit in %s",
                               name_of((int)given->type), x, name_of(parameter->type));
    }
    memcpy(value, &to, parameter->size);
    return DAVIT_SUCCESS;
}

void dvt_result_start(void *value, const davit__parameter *parameter)
{
    number start = {.d = {0, 0}};

    if (parameter->role == DAVIT__ROLE_SUM || dvt_is_record(parameter))
        return;
    put(&start, 0, parameter->role == DAVIT__ROLE_MINVAL ? highest(parameter) : lowest(parameter),
        parameter);
    memcpy(value, &start, parameter->size);
}
