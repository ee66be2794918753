/* The dialect in which one kernel source runs on CUDA, on HIP and on the CPU.
 *
 *     #include <davit_kernel.h>
 *
 *     DAVIT_KERNEL(axpy, over(i, j), inout(double, 2, y), in(double, 2, x), value(double, a))
 *     {
 *         DAVIT_AT(y, i, j) += a * DAVIT_AT(x, i, j);
 *     }
 *
 * Write what is both C11 and C++. The sized integers, bool, and C's math functions and constants
 * are here. Names that hold "davit__", "DAVIT__" or "_davit" are the dialect's own. The code may
 * also use these:
 *
 *   davit_index, davit_logical     the type of an index, and of a default Fortran logical
 *   davit_complex_float, _double   with DAVIT_COMPLEXF(re, im) and DAVIT_COMPLEX(re, im)
 *   abs, sign, mod, modulo, nint   as in Fortran, for any real or integer types; abs for complex
 *   min, max                       the same, of 2 to 32 arguments; they pass over a NaN
 *   davit_min(a, b), davit_max     of any two real or integer types; they keep a NaN
 *   creal, cimag, conj, cabs, cexp of complex numbers, which also have + - * / == !=
 *   printf, memcpy, memset         as in C
 *   DAVIT_ON_GPU                   1 or 0, for #if
 *
 * nint gives a davit_index, and min and max may give either of -0 and +0. A math function works
 * in float if every argument is one, and else in double. An integer power of a float is a float.
 *
 * A source may have constants and tables at file scope. It may include math.h, float.h,
 * limits.h, stdint.h, inttypes.h, stdbool.h, stddef.h, stdio.h, stdlib.h, string.h, tgmath.h and
 * complex.h, which add nothing to the dialect.
 *
 * A source's own sign, max, y0 or norm hides the dialect's or the vendor's, as in Fortran, if it
 * is written out at file scope after this header. Messages then call it sign_davit_own. A local
 * variable may have any of these names, but cannot call the function that it hides.
 */
#ifndef DAVIT_KERNEL_H
#define DAVIT_KERNEL_H

#include "davit/kernel/declare.h"
#include "davit/kernel/intrinsics.h"

#if defined(DAVIT__FORTRAN)
#include "davit/kernel/fortran.h"
#endif

#include "davit/kernel/common.h"

/* Declares a kernel, whose body follows and runs once for each point of the launch's range, in any
 * order and at the same time. `return` ends one point. After over(i), over(i, j) or over(i, j, k),
 * which names the point's indices, come up to 63 parameters:
 *
 *   in(type, rank, name)       an array that is only read
 *   out(type, rank, name)      an array that is written
 *   inout(type, rank, name)    an array that is read and written
 *   value(type, name)          a scalar, from the host or from device memory; a logical is a bool
 *   sum(type, name)            a result that DAVIT_SUM() adds to
 *   minval(type, name)         a result that DAVIT_MINVAL() lowers
 *   maxval(type, name)         a result that DAVIT_MAXVAL() raises
 *   minloc(name), maxloc(name) a davit_location, which DAVIT_MINLOC() or DAVIT_MAXLOC() moves
 *   exact_sum(name)            a davit_exact_sum, which DAVIT_EXACT_SUM() adds to
 *   texture(type, rank, name)  a texture of int, float or double
 *
 * An array may declare its lower bounds, as a Fortran dummy does: in(double, 2, u, lbounds(0, j0)).
 * Each is a signed integer, of constants and the kernel's value parameters. Without them, it has
 * those that the launch gives it.
 *
 * An array has a rank of 1 to 15, and an unsigned type takes the signed integers of its size.
 * The parameters must fit in 4,096 bytes: 96, plus 8 + 24 * rank for each array, plus 8 and its
 * size for each scalar.
 */
#define DAVIT_KERNEL(name, ...) DAVIT__KERNEL(name, __VA_ARGS__)

/* An element of an array, by indices that count from its lower bounds. The first varies fastest. */
#define DAVIT_AT(array, ...) DAVIT__AT(array, __VA_ARGS__)

/* As Fortran's lbound, ubound and size: `dim` counts from 1. */
#define DAVIT_LBOUND(array, dim) (+DAVIT__AXIS(array, dim).lower)
#define DAVIT_SIZE(array, dim) (+DAVIT__AXIS(array, dim).extent)
#define DAVIT_UBOUND(array, dim) (DAVIT_LBOUND(array, dim) + DAVIT_SIZE(array, dim) - 1)

/* Contribute `x` to a result. A NaN stays in all three. An empty range gives 0, the type's largest
 * value and its smallest, which are infinities for reals. */
#define DAVIT_SUM(name, x) DAVIT__ACCUMULATE(DAVIT__ADD, *DAVIT__JOIN(name, _davit_sum), x)
#define DAVIT_MINVAL(name, x) DAVIT__ACCUMULATE(davit_min, *DAVIT__JOIN(name, _davit_minval), x)
#define DAVIT_MAXVAL(name, x) DAVIT__ACCUMULATE(davit_max, *DAVIT__JOIN(name, _davit_maxval), x)

/* The same for the results of davit/total.h, where `x` is converted to a double. One to three
 * indices follow it, and say where it is: DAVIT_MAXLOC(peak, speed, i0 + i, j0 + j). */
#define DAVIT_MINLOC(name, x, ...) \
    DAVIT__LOCATE(DAVIT__JOIN(name, _davit_minloc), false, x, __VA_ARGS__)
#define DAVIT_MAXLOC(name, x, ...) \
    DAVIT__LOCATE(DAVIT__JOIN(name, _davit_maxloc), true, x, __VA_ARGS__)
#define DAVIT_EXACT_SUM(name, x) DAVIT__ADD_EXACTLY(DAVIT__JOIN(name, _davit_exact_sum), x)

/* Starts a function that kernels call. It declares an array parameter with DAVIT_ARRAY(), whose
 * type may be const, and is given one with DAVIT_PASS(). */
#define DAVIT_FUNCTION DAVIT__INLINE
#define DAVIT_ARRAY(type, rank, name) DAVIT__ARRAY(type, rank, name)
#define DAVIT_PASS(array) array, DAVIT__JOIN(array, _davit)

/* Variables of the module, one on each device, which the host reaches by davit_symbol_get().
 * Kernels only read a constant. C's extents and an initialiser may follow:
 * `DAVIT_CONSTANT(double, weights)[3] = {1, 2, 1};` */
#define DAVIT_GLOBAL(type, name) DAVIT__SYMBOL(DAVIT__GLOBAL, , type, name)
#define DAVIT_CONSTANT(type, name) DAVIT__SYMBOL(DAVIT__CONSTANT, DAVIT__UNWRITTEN, type, name)

/* These read a texture, here and in any CUDA or HIP source that includes this header:
 *
 *   davit_fetch(t, i)            element i, from 0, of a texture of rank 1; zero outside it
 *   davit_sample_2d(t, x, y)     element (i, j) covers the unit square from (i, j) up
 *   davit_sample_3d(t, x, y, z)
 */

#endif
