/* What the entries that set a Fortran pointer share. */
#ifndef DVT_FORTRAN_POINTER_H
#define DVT_FORTRAN_POINTER_H

#include "binding.h"

/* A generic needs a procedure for each type, and each needs a name of its own. */
#define DVT_ALIAS(name, suffix)                                             \
    extern __typeof__(davit_fortran_##name) davit_fortran_##name##_##suffix \
        __attribute__((alias("davit_fortran_" #name)))

#define DVT_FOR_EVERY_TYPE(name) \
    DVT_ALIAS(name, i1);         \
    DVT_ALIAS(name, i2);         \
    DVT_ALIAS(name, i4);         \
    DVT_ALIAS(name, i8);         \
    DVT_ALIAS(name, float);      \
    DVT_ALIAS(name, double);     \
    DVT_ALIAS(name, long);       \
    DVT_ALIAS(name, cfloat);     \
    DVT_ALIAS(name, cdouble);    \
    DVT_ALIAS(name, clong);      \
    DVT_ALIAS(name, l1);         \
    DVT_ALIAS(name, l2);         \
    DVT_ALIAS(name, l4);         \
    DVT_ALIAS(name, l8)

#pragma GCC visibility push(hidden)

/* Makes `pointer` point at an array of its own rank. */
void dvt_point(CFI_cdesc_t *pointer, const dvt_array *array);

/* Checks that `pointer` has the type and the rank of `array`. */
davit_status dvt_pointer_fits(dvt_actual pointer, const dvt_array *array, const char *what);

/* The keywords label= and zero=. */
typedef struct dvt_alloc_keywords {
    davit_alloc_options options;
    char label[64];
} dvt_alloc_keywords;

davit_status dvt_alloc_keywords_read(dvt_alloc_keywords *read, dvt_actual label, dvt_actual zero);

/* The contiguous array that has those bounds. */
dvt_array dvt_lay_out(void *address, size_t element_size, const dvt_bounds *bounds);

/* The product of the extents from `first_axis` on. */
davit_status dvt_count_elements(int64_t *count, const dvt_bounds *bounds, int first_axis);

/* The bounds of an array, as an allocation keeps them. */
dvt_bounds dvt_bounds_of(const dvt_array *array);

#pragma GCC visibility pop

#endif
