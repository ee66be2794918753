/* The lower bounds that a kernel declares for an array. Part of davit_kernel.h.
 *
 * They replace the launch's in the entry's own copy of the layout, before its loop. So the library
 * need not evaluate them, and a constant one folds into the addresses. */
#ifndef DAVIT_KERNEL_BOUNDS_H
#define DAVIT_KERNEL_BOUNDS_H

#include "array.h"

/* clang-format off */

/* From `u` or `u, lbounds(...)` to: the name, whether it declares bounds, and those. */
#define DAVIT__NAMED(...) DAVIT__JOIN(DAVIT__NAMED, DAVIT__COUNT(__VA_ARGS__))(__VA_ARGS__)
#define DAVIT__NAMED1(name) name, 0, ~
#define DAVIT__NAMED2(name, bounds) name, 1, DAVIT__EXPECTED_lbounds_BUT_GOT_##bounds
#define DAVIT__EXPECTED_lbounds_BUT_GOT_lbounds(...) __VA_ARGS__

#define DAVIT__DECLARE0(...)
#define DAVIT__DECLARE1(rank, name, ...)                                                \
    DAVIT__ASSERT(DAVIT__COUNT(__VA_ARGS__) == rank,                                    \
                  "lbounds() of " #name " needs one bound for each dimension");         \
    DAVIT__JOIN(DAVIT__FROM, DAVIT__COUNT(__VA_ARGS__))(name, 0, __VA_ARGS__)

/* Int32, int64 or uint64, as a davit_type: in a uint32, 1 - width would wrap to a large bound. */
#define DAVIT__IS_BOUND(type) (type == 3 || type == 4 || type == 8)

/* These repeat by themselves, since DAVIT__EACH cannot nest. */
#define DAVIT__FROM1(a, k, x)                                                           \
    DAVIT__ASSERT(DAVIT__IS_BOUND(DAVIT__TYPE(DAVIT__TYPEOF((x) + 0))),                 \
                  "a lower bound of " #a " must be a signed integer");                  \
    a##_davit.axis[k].lower = (davit_index)(x);
#define DAVIT__FROM2(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM1(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM3(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM2(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM4(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM3(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM5(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM4(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM6(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM5(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM7(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM6(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM8(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM7(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM9(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM8(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM10(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM9(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM11(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM10(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM12(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM11(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM13(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM12(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM14(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM13(a, k + 1, __VA_ARGS__)
#define DAVIT__FROM15(a, k, x, ...) DAVIT__FROM1(a, k, x) DAVIT__FROM14(a, k + 1, __VA_ARGS__)
/* clang-format on */

#endif
