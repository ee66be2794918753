#include "tests/copy/model.h"
#include <math.h>

size_t type_size(davit_type type)
{
    static const size_t sizes[] = {0, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16};
    return sizes[type];
}

bool type_is_integer(davit_type type)
{
    return type != DAVIT_TYPE_OPAQUE && type < DAVIT_TYPE_FLOAT;
}

bool type_is_unsigned(davit_type type)
{
    return type_is_integer(type) && type >= DAVIT_TYPE_UINT8;
}

bool type_is_complex(davit_type type)
{
    return type == DAVIT_TYPE_COMPLEX_FLOAT || type == DAVIT_TYPE_COMPLEX_DOUBLE;
}

static size_t part_size(davit_type type)
{
    return type_size(type) / (type_is_complex(type) ? 2 : 1);
}

/* How many values an integer type has. */
static long double range_of(davit_type type)
{
    const long double half = (long double)(UINT64_C(1) << (4 * type_size(type)));
    return half * half;
}

number number_read(const void *address, davit_type type)
{
    union {
        uint64_t bits;
        float f[2];
        double d[2];
    } raw = {.d = {0, 0}};

    memcpy(&raw, address, type_size(type));
    if (!type_is_integer(type))
        return part_size(type) == 4 ? (number){raw.f[0], raw.f[1], false}
                                    : (number){raw.d[0], raw.d[1], false};

    const bool negative = !type_is_unsigned(type) && raw.bits >= range_of(type) / 2;
    return (number){raw.bits - (negative ? range_of(type) : 0), 0, true};
}

static uint64_t wrapped(long double whole)
{
    return whole < 0 ? (uint64_t)(int64_t)whole : (uint64_t)whole;
}

static long double saturated(long double real, davit_type type)
{
    const long double least = type_is_unsigned(type) ? 0 : -range_of(type) / 2;
    const long double most = least + range_of(type) - 1;

    return isnan(real) ? 0 : real < least ? least : real > most ? most : real;
}

void number_write(void *address, davit_type type, number value)
{
    if (type_is_integer(type)) {
        const uint64_t bits = wrapped(value.integer ? value.re : saturated(value.re, type));
        memcpy(address, &bits, type_size(type));
    } else if (part_size(type) == 4) {
        memcpy(address, (float[]){(float)value.re, (float)value.im}, type_size(type));
    } else {
        memcpy(address, (double[]){(double)value.re, (double)value.im}, type_size(type));
    }
}

static long double scaled(long double value, double factor)
{
    const double product = (double)value * factor;
    return isnan(product) ? NAN : product;
}

void model_convert(void *dst, davit_type to, const void *src, davit_type from, double factor)
{
    number value = number_read(src, from);

    if (factor == 1 && !type_is_integer(to) && !value.integer && part_size(to) == part_size(from)) {
        char parts[16] = {0}; /* even a signalling NaN is kept */

        memcpy(parts, src, type_size(from));
        memcpy(dst, parts, type_size(to));
        return;
    }
    if (type_is_integer(to) && value.integer && factor == floor(factor) && fabs(factor) < 1e18) {
        const uint64_t product = wrapped(value.re) * wrapped(factor);

        memcpy(dst, &product, type_size(to));
        return;
    }
    if (factor != 1)
        value = (number){scaled(value.re, factor),
                         type_is_complex(from) ? scaled(value.im, factor) : 0, false};
    number_write(dst, to, value);
}

int64_t view_count(const davit_view *view)
{
    int64_t count = 1;

    for (int k = 0; k < view->rank; k++)
        count *= view->extent[k];
    return count;
}

int64_t view_offset(const davit_view *view, int64_t element)
{
    int64_t offset = 0;

    for (int k = 0; k < view->rank && element > 0; k++) {
        offset += element % view->extent[k] * view->stride[k];
        element /= view->extent[k];
    }
    return offset;
}
