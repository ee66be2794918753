/* What the kernels that davit-loops writes are made of. Part of davit_kernel.h; none of it is
 * public. The translator knows no types, so all that is here takes any. A Fortran name `u` is `u_`
 * in a kernel, with the type `u_T`; an array also has `u_AXES`, and `u_LABEL` for messages. */
#ifndef DAVIT_KERNEL_FORTRAN_H
#define DAVIT_KERNEL_FORTRAN_H

#include "declare.h"
#include "fortran_numbers.h"

/* clang-format off */

/* Messages give an array its Fortran name. */
#undef DAVIT__FIELD_RECORD
#define DAVIT__FIELD_RECORD(role, q, T, rank, name, ...) \
    , DAVIT__DESCRIBE(role, T, rank, name##LABEL, 0)

/* The one value is a struct of all scalars and small arrays. It goes by address, since a copy that
 * is indexed would be made for every point. */
#undef DAVIT__VALUE_DUMMIES
#undef DAVIT__VALUE_ACTUALS
#define DAVIT__VALUE_DUMMIES(...) , const F_given *const F_in DAVIT__UNUSED
#define DAVIT__VALUE_ACTUALS(...) , &DAVIT__IN.F_in

#if defined(DAVIT__CHECK_INDICES) && !DAVIT_ON_GPU
#define DAVIT__WITHIN(array, k, index) \
    davit__checked(index, array##AXES.axis[k], (k) + 1, array##LABEL, __FILE__, __LINE__)
#define F_UNDEFINED(variable) __builtin_memset(&variable, 0xff, sizeof variable);
#else
#define DAVIT__WITHIN(array, k, index) (index)
#define F_UNDEFINED(variable)
#endif

#if defined(__CUDACC__) || defined(__CUDACC_RTC__)
#define DAVIT__STOP(why) (printf("davit: %s:%d: %s\n", __FILE__, __LINE__, why), __trap())
#elif DAVIT_ON_GPU
#define DAVIT__STOP(why) __builtin_trap()
#else
int davit__say(int, const char *, ...) __asm__("dprintf");
#define DAVIT__STOP(why) (davit__say(2, "davit: %s:%d: %s\n", __FILE__, __LINE__, why), __builtin_abort())
#endif
#define F_REQUIRE(condition, why) if (!(condition)) DAVIT__STOP(why)

/* The index of a parallel loop, in its own type and for subscripts. */
#define F_INDEX(name, value)                          \
    DAVIT__ASSERT(DAVIT__TYPE(name##T) <= 4, "the index of a marked loop must be an integer"); \
    const davit_index name##W DAVIT__UNUSED = value;  \
    const name##T name DAVIT__UNUSED = (name##T)name##W

/* The index of a parallel loop whose step is not 1 or -1. */
#define F_STEPPED(axis, size) \
    (F_in->first[axis] + (F_I##axis - F_in->first[axis]) * (size))
#define F_TRIPS(first, last, step) davit__trips(first, last, step)
DAVIT__INLINE davit_index davit__trips(davit_index first, davit_index last, davit_index step)
{
    const davit_index count = (last - first + step) / step;

    return count > 0 ? count : 0;
}

/* An array is the address of its first element, and its axes. Those are its own and not the
 * dialect's, so that the library can make them of constants, and of what several arrays share. */
#define DAVIT__DEFINE_F_AXES(unused, n, rank) typedef struct { davit__axis axis[rank]; } F_axes##rank;
DAVIT__EACH(DAVIT__DEFINE_F_AXES, ~, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

#define F_LAYOUT(rank, name, label)                      \
    const char *const name##LABEL DAVIT__UNUSED = label; \
    const F_axes##rank name##AXES DAVIT__UNUSED
#define F_LOWER(array, k) (array##AXES.axis[k].lower)
#define F_EXTENT(array, k) (array##AXES.axis[k].extent)
#define F_STRIDE(array, k) (array##AXES.axis[k].stride)

#define DAVIT__OFFSET(array, n, index) \
    DAVIT__OFFSET_(array, (int)(sizeof array##AXES / sizeof(davit__axis)) - n, DAVIT__INTEGER(index))
#define DAVIT__OFFSET_(array, k, index) \
    + (DAVIT__WITHIN(array, k, index) - F_LOWER(array, k)) * F_STRIDE(array, k)
#define F_AT(array, ...) \
    (*(DAVIT__TYPEOF(array + 0))((char *)array + (0 DAVIT__EACH(DAVIT__OFFSET, array, __VA_ARGS__))))

/* How routines get an array of the kernel's. */
#define F_PARAMETER(T, rank, name) , T *const name DAVIT__UNUSED, const F_axes##rank name##AXES DAVIT__UNUSED

/* The member of q(:)%f that `index` selects. */
#define F_MEMBER(name, family, label, rank, index)                               \
    const davit_index name##INDEX = DAVIT__INTEGER(index);                       \
    const auto name = family##PICK(name##INDEX, );                               \
    F_LAYOUT(rank, name, label) = family##PICK(name##INDEX, AXES)

/* A name whose rank only the library knows, which may be 0. Elements count from 0. */
#define F_ANY(name, e0, e1, e2) DAVIT__JOIN(DAVIT__ANY, name##RANK)(name, e0, e1, e2)
#define DAVIT__ANY0(a, e0, e1, e2) a
#define DAVIT__ANY1(a, e0, e1, e2) F_AT(a, F_LOWER(a, 0) + (e0))
#define DAVIT__ANY2(a, e0, e1, e2) F_AT(a, F_LOWER(a, 0) + (e0), F_LOWER(a, 1) + (e1))
#define DAVIT__ANY3(a, e0, e1, e2) \
    F_AT(a, F_LOWER(a, 0) + (e0), F_LOWER(a, 1) + (e1), F_LOWER(a, 2) + (e2))

/* The most elements of an array that an expression needs beside its operands. */
#define F_SPARE 256

/* An actual argument for a dummy array. Unused axes have one element. */
#define DAVIT__SECTION_RANK 7
typedef struct F_section {
    void *data;
    davit_index size; /* of an element */
    davit_index extent[DAVIT__SECTION_RANK], stride[DAVIT__SECTION_RANK];
} F_section;

/* Gives a dummy of explicit shape the strides that lead through the actual's elements in order.
 * Fortran would copy an actual for which there are none. */
DAVIT__INLINE bool davit__associate(davit__axis *axis, int rank, F_section actual)
{
    bool conforms = true, even = true;
    davit_index next = actual.stride[0];

    for (int k = 0; k < DAVIT__SECTION_RANK; k++) {
        conforms &= k + 1 < rank ? axis[k].extent == actual.extent[k]
                                 : k < rank || actual.extent[k] == 1;
        even &= actual.extent[k] == 1 || actual.stride[k] == next;
        next *= actual.extent[k];
    }
    next = actual.stride[0];
    for (int k = 0; k < rank; k++) {
        axis[k].stride = conforms ? actual.stride[k] : next;
        next *= axis[k].extent;
    }
    return conforms || even;
}

#define F_DUMMY(name, label, rank, ...)                                                         \
    name##T *const name = (name##T *)name##ACTUAL.data;                                         \
    const char *const name##LABEL DAVIT__UNUSED = label;                                        \
    F_axes##rank name##AXES = {{__VA_ARGS__}};                                                 \
    F_REQUIRE(name##ACTUAL.size == sizeof *name,                                                \
              "an expression of narrow integers or logicals is passed as " label                \
              ": assign it to a private array first")
#define F_ENDLESS (1LL << 30) /* the last extent of an assumed size */
#define F_ASSOCIATE(name, label, rank)                                                          \
    F_REQUIRE(davit__associate(name##AXES.axis, rank, name##ACTUAL),                          \
              "a section with gaps is passed as " label ", which has another shape: copy it to" \
              " a private array first")

/* Ends a function whose result is an array. */
#define F_RETURN(T, name, rank)                           \
    T davit__result;                                      \
    for (int k = 0; k < name##COUNT; k++)                 \
        davit__result.data[k] = name[k];                  \
    for (int k = 0; k < rank; k++)                        \
        davit__result.extent[k] = F_EXTENT(name, k);      \
    return davit__result

/* clang-format on */

#endif
