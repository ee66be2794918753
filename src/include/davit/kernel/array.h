/* Arrays: an address, and beside it a layout. Part of davit_kernel.h. */
#ifndef DAVIT_KERNEL_ARRAY_H
#define DAVIT_KERNEL_ARRAY_H

#include "each.h"
#include "functions.h"

#define DAVIT__AXES(rank) DAVIT__JOIN(davit__axes, rank)
#define DAVIT__DEFINE_AXES(unused, n, rank) \
    typedef struct {                        \
        davit__axis axis[rank];             \
    } DAVIT__AXES(rank);
DAVIT__EACH(DAVIT__DEFINE_AXES, ~, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

/* clang-format off */
#if DAVIT_ON_GPU
/* A GPU's thread works out every address anew. So the launch subtracts the lower bounds beforehand,
 * unless the kernel declares them, which saves a stencil a fifth of its instructions. */
template <class A_> struct davit__layout : A_ {
    char *davit__origin;
    bool davit__shifted;

    template <class T_> DAVIT__MEMBER davit__layout(const A_ &a_, T_ *p_, bool c_)
        : A_(a_), davit__origin((char *)p_), davit__shifted(c_) {}

    DAVIT__MEMBER unsigned long long davit__term(int k_, davit_index i_) const
    {
        return (unsigned long long)(davit__shifted ? i_ : i_ - A_::axis[k_].lower) *
               A_::axis[k_].stride;
    }

    DAVIT__MEMBER char *davit__first() const
    {
        char *p_ = davit__origin;

        for (int k_ = 0; k_ < (int)(sizeof(A_) / sizeof(davit__axis)); k_++)
            p_ += davit__term(k_, A_::axis[k_].lower);
        return p_;
    }
};
#define DAVIT__LAYOUT(rank) davit__layout<DAVIT__AXES(rank)>
#define DAVIT__OPEN(axes, data, declared) (axes, data, !declared)
#define DAVIT__FIRST_OF(type, data, layout) (type *)layout.davit__first()
#define DAVIT__ORIGIN(array) array##_davit.davit__origin
#define DAVIT__TERM_(array, k, index) + array##_davit.davit__term(k, index)
#else
#define DAVIT__LAYOUT(rank) DAVIT__AXES(rank)
#define DAVIT__OPEN(axes, data, declared) = axes
#define DAVIT__FIRST_OF(type, data, layout) data
#define DAVIT__ORIGIN(array) (char *)array
#define DAVIT__TERM_(array, k, index) \
    + (DAVIT__INDEX(array, k, index) - array##_davit.axis[k].lower) * array##_davit.axis[k].stride
#endif
/* clang-format on */

#define DAVIT__ARRAY(type, rank, name) \
    type *name DAVIT__UNUSED, const DAVIT__LAYOUT(rank) name##_davit DAVIT__UNUSED
#define DAVIT__RANK(array) ((int)(sizeof(array##_davit.axis) / sizeof(davit__axis)))

/* Zero, or an error at compile time. */
#if DAVIT_ON_GPU
template <bool agree> struct davit__ranks {
    static_assert(agree, "the number of indices is not the rank of the array");
    enum { zero = 0 };
};
#define DAVIT__RANKS(agree) davit__ranks<(agree)>::zero
#else
#define DAVIT__RANKS(agree)                                                           \
    (0 * (int)sizeof(struct {                                                         \
         _Static_assert(agree, "the number of indices is not the rank of the array"); \
         char davit__member;                                                          \
     }))
#endif

#if defined(DAVIT__CHECK_INDICES) && !DAVIT_ON_GPU
int davit__print(int, const char *, ...) __asm__("dprintf");

static _Thread_local const char *davit__running;
#define DAVIT__ENTER(kernel) davit__running = kernel

static __attribute__((unused)) davit_index davit__checked(davit_index index, davit__axis axis,
                                                          int dim, const char *array,
                                                          const char *file, int line)
{
    if ((unsigned long long)index - axis.lower < (unsigned long long)axis.extent)
        return index;
    davit__print(
        2,
        "davit check: %s:%d: kernel %s: index %lld of dimension %d of array %s is outside its "
        "bounds %lld:%lld\n",
        file, line, davit__running, index, dim, array, axis.lower, axis.lower + (axis.extent - 1));
    __builtin_abort();
}

static __attribute__((unused)) davit_index
davit__checked_dim(davit_index dim, int rank, const char *array, const char *file, int line)
{
    if (dim >= 1 && dim <= rank)
        return dim;
    davit__print(2, "davit check: %s:%d: kernel %s: array %s has no dimension %lld, only 1 to %d\n",
                 file, line, davit__running, array, dim, rank);
    __builtin_abort();
}
#define DAVIT__DIM(array, dim) \
    davit__checked_dim(dim, DAVIT__RANK(array), #array, __FILE__, __LINE__)
#define DAVIT__INDEX(array, k, index) \
    davit__checked(index, array##_davit.axis[k], (k) + 1, #array, __FILE__, __LINE__)
#else
#define DAVIT__ENTER(kernel) (void)0
#define DAVIT__INDEX(array, k, index) (davit_index)(index)
#define DAVIT__DIM(array, dim) (dim)
#endif

/* An axis of an array. A constant `dim` that it does not have is an error at compile time. */
/* clang-format off */
#define DAVIT__NO_SUCH_DIM "the array has no such dimension: they count from 1, as in Fortran"
#define DAVIT__HAS_DIM(array, dim) ((dim) >= 1 && (dim) <= DAVIT__RANK(array))
#if defined(__CUDACC__) || defined(__CUDACC_RTC__)
/* NVRTC objects to a subscript of -1, but not to one past an array of one element. */
#define DAVIT__AXIS(array, dim) array##_davit.axis[DAVIT__HAS_DIM(array, dim) ? (dim)-1 : -1]
#elif DAVIT_ON_GPU
template <bool exists> struct davit__dim {
    static_assert(exists, DAVIT__NO_SUCH_DIM);
    enum { one = 1 };
};
#define DAVIT__AXIS(array, dim) array##_davit.axis[                                               \
    (dim) - davit__dim<(__builtin_constant_p(dim) ? DAVIT__HAS_DIM(array, dim) : true)>::one]
#else
/* Only a constant expression makes a null pointer, which takes the other pointer's type. */
#define DAVIT__IS_CONSTANT(n) \
    _Generic(1 ? (void *)(0 * (long)(n)) : (int *)0, int *: 1, default: 0)
#define DAVIT__AXIS(array, dim) array##_davit.axis[__extension__({                                \
    _Static_assert(__builtin_choose_expr(DAVIT__IS_CONSTANT(dim), DAVIT__HAS_DIM(array, dim), 1), \
                   DAVIT__NO_SUCH_DIM);                                                           \
    DAVIT__DIM(array, DAVIT__INTEGER(dim)) - 1; })]
#endif
/* clang-format on */

#define DAVIT__TERM(array, n, index) \
    DAVIT__TERM_(array, DAVIT__RANK(array) - n, DAVIT__INTEGER(index))

#define DAVIT__AT(array, ...)                                                                   \
    (*(DAVIT__TYPEOF(array + 0))(DAVIT__ORIGIN(array) +                                         \
                                 (DAVIT__RANKS(DAVIT__RANK(array) == DAVIT__COUNT(__VA_ARGS__)) \
                                      DAVIT__EACH(DAVIT__TERM, array, __VA_ARGS__))))

#endif
