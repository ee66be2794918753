/* Fortran's abs, min, max, sign, mod, modulo and nint. Part of davit_kernel.h.
 *
 * On a GPU they are overloads, since macros would break the C++ headers of a plain kernel. The
 * vendors' own min and max may win where they match, and pass over a NaN, so all of them do.
 *
 * A macro that the source has already defined stays. */
#ifndef DAVIT_KERNEL_INTRINSICS_H
#define DAVIT_KERNEL_INTRINSICS_H

#include "each.h"
#include "functions.h"

/* clang-format off */
#if DAVIT_ON_GPU

#define DAVIT__TAKE(name)
#define DAVIT__BOTH __host__ __device__ inline
/* Wins the tie with HIP's own templates, which make doubles of integers. */
#if defined(__HIP__)
#define DAVIT__PREFERRED __attribute__((enable_if(true, "")))
#else
#define DAVIT__PREFERRED
#endif
#define DAVIT__OF_TWO \
    template <class A_, class B_, class = DAVIT__REAL2(A_, B_), class R_ = decltype(A_() + B_())> \
    DAVIT__BOTH R_

template <class T_> DAVIT__BOTH T_ davit__abs(T_ a) { return a > 0 ? a : 0 - a; }
template <class T_> DAVIT__BOTH T_ davit__sign(T_ a, T_ b)
{
    return b > 0 || b == 0 ? davit__abs(a) : 0 - davit__abs(a);
}
template <class T_> DAVIT__BOTH T_ davit__mod(T_ a, T_ p_) { return a % p_; }
DAVIT__BOTH float davit__sign(float a, float b) { return copysignf(a, b); }
DAVIT__BOTH double davit__sign(double a, double b) { return copysign(a, b); }
DAVIT__BOTH float davit__mod(float a, float p_) { return fmodf(a, p_); }
DAVIT__BOTH double davit__mod(double a, double p_) { return fmod(a, p_); }
template <class T_> DAVIT__BOTH davit_index davit__nint(T_ a) { return (davit_index)a; }
DAVIT__BOTH davit_index davit__nint(float a) { return llroundf(a); }
DAVIT__BOTH davit_index davit__nint(double a) { return llround(a); }

template <class A_, class... More_> struct davit__common { typedef A_ type; };
template <class A_, class B_, class... More_>
struct davit__common<A_, B_, More_...> : davit__common<decltype(A_() + B_()), More_...> {};
#define DAVIT__OF_MANY(name)                                                                      \
    template <class A_, class B_, class C_, class... More_, class = DAVIT__REAL2(A_, C_)>               \
    DAVIT__BOTH typename davit__common<A_, B_, C_, More_...>::type name(A_ a, B_ b, C_ c_, More_... more)  \
    { return name<>(name<>(a, b), c_, more...); }

/* NVIDIA's own minima and maxima of ints can be wrong (numbers.h). In a source that has no C++, a
 * call with two arguments becomes min<>(a, b), which only templates answer. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && \
    (defined(DAVIT__ALL_C) || defined(DAVIT__FORTRAN))
#define DAVIT__STEERS 1
#else
#define DAVIT__STEERS 0
#endif
#define DAVIT__STEER(...) DAVIT__SECOND(DAVIT__JOIN(DAVIT__STEER, DAVIT__COUNT(__VA_ARGS__)), , ~)
#define DAVIT__STEER2 ~, <>

#ifndef abs
template <class T_> DAVIT__MEMBER T_ abs(davit__complex<T_> z) { return cabs(z); }
template <class A_, DAVIT__IF_WHOLE(A_)> DAVIT__BOTH decltype(+A_()) abs(A_ a) DAVIT__PREFERRED
{
    return davit__abs(+a);
}
#endif
#ifndef nint
template <class A_, class = DAVIT__REAL(A_)> DAVIT__BOTH davit_index nint(A_ a)
{
    return davit__nint(a);
}
#endif
#ifndef sign
DAVIT__OF_TWO sign(A_ a, B_ b) { return davit__sign((R_)a, (R_)b); }
#endif
#ifndef mod
DAVIT__OF_TWO mod(A_ a, B_ p_) { return davit__mod((R_)a, (R_)p_); }
#endif
#ifndef modulo
DAVIT__OF_TWO modulo(A_ a, B_ p_)
{
    const R_ rest = davit__mod((R_)a, (R_)p_);

    return rest == 0 ? davit__sign(rest, (R_)p_) : (rest > 0) != (p_ > 0) ? rest + (R_)p_ : rest;
}
#endif
#ifndef min
DAVIT__OF_TWO min(A_ a, B_ b) DAVIT__PREFERRED
{
    DAVIT__UNFUSED(min, a, b)
    return (R_)a < (R_)b || b != b ? (R_)a : (R_)b;
}
DAVIT__OF_MANY(min)
#if DAVIT__STEERS
#define DAVIT__OUR_min
#define min(...) min DAVIT__STEER(__VA_ARGS__) (__VA_ARGS__)
#endif
#endif
#ifndef max
DAVIT__OF_TWO max(A_ a, B_ b) DAVIT__PREFERRED
{
    DAVIT__UNFUSED(max, a, b)
    return (R_)a > (R_)b || b != b ? (R_)a : (R_)b;
}
DAVIT__OF_MANY(max)
#if DAVIT__STEERS
#define DAVIT__OUR_max
#define max(...) max DAVIT__STEER(__VA_ARGS__) (__VA_ARGS__)
#endif
#endif

#else

/* In C++ a variable hides a function of its name, which a macro has to be told. */
#if defined(DAVIT__RUN_TIME)
struct davit__taken { char davit__member; };
#define DAVIT__TAKE(name) static struct davit__taken name DAVIT__UNUSED;
#define DAVIT__UNHIDDEN(name)                                                                     \
    _Static_assert(_Generic(&name, struct davit__taken *: 1, default: 0),                         \
                   "a variable named " #name " hides the function " #name "(): rename it");
#else
#define DAVIT__TAKE(name)
#define DAVIT__UNHIDDEN(name)
#endif

/* Gives `body` the two arguments in their common type, as davit__x and davit__y. */
#define DAVIT__OF_TWO(name, a, b, body) __extension__({                                           \
    DAVIT__UNHIDDEN(name)                                                                         \
    DAVIT__LET(davit__a, a) DAVIT__LET(davit__b, b)                                               \
    typedef __typeof__(davit__a + davit__b) davit__common;                                        \
    const davit__common davit__x = davit__a, davit__y = davit__b;                                 \
    (davit__common)(body); })

#define DAVIT__BY_KIND(x, name, whole, ...) \
    _Generic(x, float: __builtin_##name##f(__VA_ARGS__), double: __builtin_##name(__VA_ARGS__), \
             default: whole)
#define DAVIT__AS_WHOLE(x) _Generic(x, float: 1, double: 1, float _Complex: 1, \
                                    double _Complex: 1, default: x)
#define DAVIT__MAGNITUDE(n) (DAVIT__AS_WHOLE(n) > 0 ? n : -n)
#define DAVIT__SIGN(x, y) \
    DAVIT__BY_KIND(x, copysign, y > 0 || y == 0 ? DAVIT__MAGNITUDE(x) : -DAVIT__MAGNITUDE(x), x, y)
#define DAVIT__MOD(x, y) DAVIT__BY_KIND(x, fmod, DAVIT__AS_WHOLE(x) % DAVIT__AS_WHOLE(y), x, y)

#ifndef abs
DAVIT__TAKE(abs)
#define DAVIT__OUR_abs
#define abs(a) __extension__({                                                                    \
    DAVIT__UNHIDDEN(abs)                                                                          \
    const __auto_type davit__a = +(a);                                                            \
    _Generic(davit__a, float _Complex: __builtin_cabsf((float _Complex)davit__a),                 \
             double _Complex: __builtin_cabs((double _Complex)davit__a),                          \
             float: __builtin_fabsf((float)davit__a), double: __builtin_fabs((double)davit__a),   \
             default: DAVIT__MAGNITUDE(davit__a)); })
#endif
#ifndef nint
DAVIT__TAKE(nint)
#define DAVIT__OUR_nint
#define nint(a) __extension__({                                                                   \
    DAVIT__UNHIDDEN(nint)                                                                         \
    DAVIT__LET(davit__a, a)                                                                       \
    (davit_index)DAVIT__BY_KIND(davit__a, llround, davit__a, davit__a); })
#endif
#ifndef sign
DAVIT__TAKE(sign)
#define DAVIT__OUR_sign
#define sign(a, b) DAVIT__OF_TWO(sign, a, b, DAVIT__SIGN(davit__x, davit__y))
#endif
#ifndef mod
DAVIT__TAKE(mod)
#define DAVIT__OUR_mod
#define mod(a, p) DAVIT__OF_TWO(mod, a, p, DAVIT__MOD(davit__x, davit__y))
#endif
#ifndef modulo
DAVIT__TAKE(modulo)
#define DAVIT__OUR_modulo
#define modulo(a, p) DAVIT__OF_TWO(modulo, a, p, ({                                               \
    const davit__common davit__rest = DAVIT__MOD(davit__x, davit__y);                             \
    davit__rest == 0 ? DAVIT__SIGN(davit__rest, davit__y)                                         \
    : (davit__rest > 0) != (davit__y > 0) ? davit__rest + davit__y : davit__rest; }))
#endif

#define DAVIT__min(a, b) \
    DAVIT__OF_TWO(min, a, b, davit__x < davit__y || davit__y != davit__y ? davit__x : davit__y)
#define DAVIT__max(a, b) \
    DAVIT__OF_TWO(max, a, b, davit__x > davit__y || davit__y != davit__y ? davit__x : davit__y)
#ifndef min
DAVIT__TAKE(min)
#define DAVIT__OUR_min
#define min(...) DAVIT__JOIN(DAVIT__FOLD, DAVIT__COUNT(__VA_ARGS__))(DAVIT__min, __VA_ARGS__)
#endif
#ifndef max
DAVIT__TAKE(max)
#define DAVIT__OUR_max
#define max(...) DAVIT__JOIN(DAVIT__FOLD, DAVIT__COUNT(__VA_ARGS__))(DAVIT__max, __VA_ARGS__)
#endif
#define DAVIT__FOLD1(f, a) __extension__({ \
    _Static_assert(0, "min() and max() take two arguments or more"); 0; })
#define DAVIT__FOLD2(f, a, b) f(a, b)
#define DAVIT__FOLD3(f, a, ...) f(a, DAVIT__FOLD2(f, __VA_ARGS__))
#define DAVIT__FOLD4(f, a, ...) f(a, DAVIT__FOLD3(f, __VA_ARGS__))
#define DAVIT__FOLD5(f, a, ...) f(a, DAVIT__FOLD4(f, __VA_ARGS__))
#define DAVIT__FOLD6(f, a, ...) f(a, DAVIT__FOLD5(f, __VA_ARGS__))
#define DAVIT__FOLD7(f, a, ...) f(a, DAVIT__FOLD6(f, __VA_ARGS__))
#define DAVIT__FOLD8(f, a, ...) f(a, DAVIT__FOLD7(f, __VA_ARGS__))
#define DAVIT__FOLD9(f, a, ...) f(a, DAVIT__FOLD8(f, __VA_ARGS__))
#define DAVIT__FOLD10(f, a, ...) f(a, DAVIT__FOLD9(f, __VA_ARGS__))
#define DAVIT__FOLD11(f, a, ...) f(a, DAVIT__FOLD10(f, __VA_ARGS__))
#define DAVIT__FOLD12(f, a, ...) f(a, DAVIT__FOLD11(f, __VA_ARGS__))
#define DAVIT__FOLD13(f, a, ...) f(a, DAVIT__FOLD12(f, __VA_ARGS__))
#define DAVIT__FOLD14(f, a, ...) f(a, DAVIT__FOLD13(f, __VA_ARGS__))
#define DAVIT__FOLD15(f, a, ...) f(a, DAVIT__FOLD14(f, __VA_ARGS__))
#define DAVIT__FOLD16(f, a, ...) f(a, DAVIT__FOLD15(f, __VA_ARGS__))
#define DAVIT__FOLD17(f, a, ...) f(a, DAVIT__FOLD16(f, __VA_ARGS__))
#define DAVIT__FOLD18(f, a, ...) f(a, DAVIT__FOLD17(f, __VA_ARGS__))
#define DAVIT__FOLD19(f, a, ...) f(a, DAVIT__FOLD18(f, __VA_ARGS__))
#define DAVIT__FOLD20(f, a, ...) f(a, DAVIT__FOLD19(f, __VA_ARGS__))
#define DAVIT__FOLD21(f, a, ...) f(a, DAVIT__FOLD20(f, __VA_ARGS__))
#define DAVIT__FOLD22(f, a, ...) f(a, DAVIT__FOLD21(f, __VA_ARGS__))
#define DAVIT__FOLD23(f, a, ...) f(a, DAVIT__FOLD22(f, __VA_ARGS__))
#define DAVIT__FOLD24(f, a, ...) f(a, DAVIT__FOLD23(f, __VA_ARGS__))
#define DAVIT__FOLD25(f, a, ...) f(a, DAVIT__FOLD24(f, __VA_ARGS__))
#define DAVIT__FOLD26(f, a, ...) f(a, DAVIT__FOLD25(f, __VA_ARGS__))
#define DAVIT__FOLD27(f, a, ...) f(a, DAVIT__FOLD26(f, __VA_ARGS__))
#define DAVIT__FOLD28(f, a, ...) f(a, DAVIT__FOLD27(f, __VA_ARGS__))
#define DAVIT__FOLD29(f, a, ...) f(a, DAVIT__FOLD28(f, __VA_ARGS__))
#define DAVIT__FOLD30(f, a, ...) f(a, DAVIT__FOLD29(f, __VA_ARGS__))
#define DAVIT__FOLD31(f, a, ...) f(a, DAVIT__FOLD30(f, __VA_ARGS__))
#define DAVIT__FOLD32(f, a, ...) f(a, DAVIT__FOLD31(f, __VA_ARGS__))

#endif
/* clang-format on */

#endif
