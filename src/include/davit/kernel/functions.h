/* C's math functions for any mix of real and integer arguments: they work in float if all are
 * floats, and else in double. An integer power keeps the base's type. Part of davit_kernel.h. */
#ifndef DAVIT_KERNEL_FUNCTIONS_H
#define DAVIT_KERNEL_FUNCTIONS_H

#include "constants.h"
#include "names.h"
#include "numbers.h"

#define DAVIT__NOT_INTEGER "an index or integer argument is a real: use nint() or a cast"

/* clang-format off */
#if DAVIT_ON_GPU

/* These have no `type` for what is not a number, which leaves a caller's own overloads alone. */
template <class T_> struct davit__real {};
template <class T_> struct davit__whole {};
template <> struct davit__real<float> { typedef float type; };
template <> struct davit__real<double> { typedef double type; };
#define DAVIT__WHOLE(T)                                         \
    template <> struct davit__real<T> { typedef double type; }; \
    template <> struct davit__whole<T> { typedef T type; };
DAVIT__WHOLE(int) DAVIT__WHOLE(long) DAVIT__WHOLE(long long)
DAVIT__WHOLE(unsigned) DAVIT__WHOLE(unsigned long) DAVIT__WHOLE(unsigned long long)
#define DAVIT__REAL(T) typename davit__real<decltype(+T())>::type
#define DAVIT__REAL2(A, B) decltype((DAVIT__REAL(A))0 + (DAVIT__REAL(B))0)
#define DAVIT__IF_WHOLE(T) class = typename davit__whole<decltype(+T())>::type

template <class T_> DAVIT__MEMBER davit_index davit__integer(T_ n)
{
    static_assert(decltype(+n)(0.5) == 0, DAVIT__NOT_INTEGER);
    return (davit_index)n;
}
#define DAVIT__INTEGER(n) davit__integer(n)

#if defined(DAVIT__RUN_TIME)
template <class N_, DAVIT__IF_WHOLE(N_)> DAVIT__MEMBER float pow(float x, N_ n)
{
    return powf(x, (float)n);
}
#endif

/* The other compilers have these overloads. */
#if defined(__CUDACC_RTC__)
#define DAVIT__OVERLOAD1(f)                                                  \
    template <class A_, DAVIT__IF_WHOLE(A_)> DAVIT__MEMBER auto f(A_ a) { return f((double)a); }
#define DAVIT__OVERLOAD2(f)                                                  \
    template <class A_, class B_, class R_ = DAVIT__REAL2(A_, B_)>                \
    DAVIT__MEMBER R_ f(A_ a, B_ b) { return f((R_)a, (R_)b); }
DAVIT__MATH1(DAVIT__OVERLOAD1)
DAVIT__MATH2(DAVIT__OVERLOAD2)
DAVIT__OVERLOAD1(ilogb) DAVIT__OVERLOAD1(lrint) DAVIT__OVERLOAD1(llrint) DAVIT__OVERLOAD1(lround)
DAVIT__OVERLOAD1(llround) DAVIT__OVERLOAD1(isnan) DAVIT__OVERLOAD1(isinf)
DAVIT__OVERLOAD1(isfinite) DAVIT__OVERLOAD1(signbit)

template <class A_, class B_, class C_, class R_ = decltype((DAVIT__REAL2(A_, B_))0 + (DAVIT__REAL(C_))0)>
DAVIT__MEMBER R_ fma(A_ a, B_ b, C_ c_) { return fma((R_)a, (R_)b, (R_)c_); }
#define DAVIT__OVERLOAD_SCALING(f)                                           \
    template <class A_, class N_, class R_ = DAVIT__REAL(A_)>                    \
    DAVIT__MEMBER R_ f(A_ a, N_ n) { return f((R_)a, (int)davit__integer(n)); }
DAVIT__OVERLOAD_SCALING(ldexp)
DAVIT__OVERLOAD_SCALING(scalbn)
#endif

#else

/* Each argument is written once, or the text of nested calls would double at each level. */
#define DAVIT__IS_WHOLE(x)                                                                        \
    _Generic((x), int: 1, long: 1, long long: 1, unsigned: 1, unsigned long: 1,                   \
             unsigned long long: 1, default: 0)
#define DAVIT__LET(name, x)                                                                       \
    const __auto_type name = +(x);                                                                \
    _Static_assert(_Generic(name, float: 1, double: 1, default: DAVIT__IS_WHOLE(name)),           \
                   "this function takes a float, a double or an integer");
#define DAVIT__AS_REAL(x) _Generic(x, float: 0.0F, default: 0.0)
#define DAVIT__IN_PRECISION(name, like) _Generic(like, float: name##f, default: name)

#define DAVIT__INTEGER(n) __extension__({                                                         \
    const __auto_type davit__whole = +(n);                                                        \
    _Static_assert(DAVIT__IS_WHOLE(davit__whole), DAVIT__NOT_INTEGER);                            \
    (davit_index)davit__whole; })
#define DAVIT__CALL1(name, a, ...) __extension__({                                                \
    DAVIT__LET(davit__a, a)                                                                       \
    DAVIT__IN_PRECISION(name, davit__a)((__typeof__(DAVIT__AS_REAL(davit__a)))davit__a           \
                                        __VA_ARGS__); })
#define DAVIT__CALL2(name, a, b) __extension__({                                                  \
    DAVIT__LET(davit__a, a) DAVIT__LET(davit__b, b)                                               \
    DAVIT__IN_PRECISION(name, DAVIT__AS_REAL(davit__a) + DAVIT__AS_REAL(davit__b))(               \
        davit__a, davit__b); })
#define DAVIT__TEST(name, a) __extension__({                                                      \
    DAVIT__LET(davit__a, a)                                                                       \
    (bool)__builtin_##name((__typeof__(DAVIT__AS_REAL(davit__a)))davit__a); })

#if defined(DAVIT__RUN_TIME)
#define DAVIT__PROTOTYPES1(name) double name(double); float name##f(float);
#define DAVIT__PROTOTYPES2(name) double name(double, double); float name##f(float, float);
DAVIT__MATH1(DAVIT__PROTOTYPES1)
DAVIT__MATH2(DAVIT__PROTOTYPES2)
double fma(double, double, double), frexp(double, int *), modf(double, double *);
float fmaf(float, float, float), frexpf(float, int *), modff(float, float *);
double ldexp(double, int), scalbn(double, int);
float ldexpf(float, int), scalbnf(float, int);
int ilogb(double), ilogbf(float);
long lrint(double), lrintf(float), lround(double), lroundf(float);
long long llrint(double), llrintf(float), llround(double), llroundf(float);
#else
#undef isnan
#undef isinf
#undef isfinite
#undef signbit
#endif

#define acos(x) DAVIT__CALL1(acos, x, )
#define acosh(x) DAVIT__CALL1(acosh, x, )
#define asin(x) DAVIT__CALL1(asin, x, )
#define asinh(x) DAVIT__CALL1(asinh, x, )
#define atan(x) DAVIT__CALL1(atan, x, )
#define atanh(x) DAVIT__CALL1(atanh, x, )
#define cbrt(x) DAVIT__CALL1(cbrt, x, )
#define ceil(x) DAVIT__CALL1(ceil, x, )
#define cos(x) DAVIT__CALL1(cos, x, )
#define cosh(x) DAVIT__CALL1(cosh, x, )
#define erf(x) DAVIT__CALL1(erf, x, )
#define erfc(x) DAVIT__CALL1(erfc, x, )
#define exp(x) DAVIT__CALL1(exp, x, )
#define exp2(x) DAVIT__CALL1(exp2, x, )
#define expm1(x) DAVIT__CALL1(expm1, x, )
#define fabs(x) DAVIT__CALL1(fabs, x, )
#define floor(x) DAVIT__CALL1(floor, x, )
#define lgamma(x) DAVIT__CALL1(lgamma, x, )
#define log(x) DAVIT__CALL1(log, x, )
#define log10(x) DAVIT__CALL1(log10, x, )
#define log1p(x) DAVIT__CALL1(log1p, x, )
#define log2(x) DAVIT__CALL1(log2, x, )
#define logb(x) DAVIT__CALL1(logb, x, )
#define nearbyint(x) DAVIT__CALL1(nearbyint, x, )
#define rint(x) DAVIT__CALL1(rint, x, )
#define round(x) DAVIT__CALL1(round, x, )
#define sin(x) DAVIT__CALL1(sin, x, )
#define sinh(x) DAVIT__CALL1(sinh, x, )
#define sqrt(x) DAVIT__CALL1(sqrt, x, )
#define tan(x) DAVIT__CALL1(tan, x, )
#define tanh(x) DAVIT__CALL1(tanh, x, )
#define tgamma(x) DAVIT__CALL1(tgamma, x, )
#define trunc(x) DAVIT__CALL1(trunc, x, )
#define ilogb(x) DAVIT__CALL1(ilogb, x, )
#define lrint(x) DAVIT__CALL1(lrint, x, )
#define llrint(x) DAVIT__CALL1(llrint, x, )
#define lround(x) DAVIT__CALL1(lround, x, )
#define llround(x) DAVIT__CALL1(llround, x, )
#define atan2(x, y) DAVIT__CALL2(atan2, x, y)
#define copysign(x, y) DAVIT__CALL2(copysign, x, y)
#define fdim(x, y) DAVIT__CALL2(fdim, x, y)
#define fmax(x, y) DAVIT__CALL2(fmax, x, y)
#define fmin(x, y) DAVIT__CALL2(fmin, x, y)
#define fmod(x, y) DAVIT__CALL2(fmod, x, y)
#define hypot(x, y) DAVIT__CALL2(hypot, x, y)
#define nextafter(x, y) DAVIT__CALL2(nextafter, x, y)
#define remainder(x, y) DAVIT__CALL2(remainder, x, y)
#define ldexp(x, n) DAVIT__CALL1(ldexp, x, , (int)DAVIT__INTEGER(n))
#define scalbn(x, n) DAVIT__CALL1(scalbn, x, , (int)DAVIT__INTEGER(n))
#define frexp(x, exponent) DAVIT__CALL1(frexp, x, , exponent)
#define modf(x, whole) DAVIT__CALL1(modf, x, , whole)
#define isnan(x) DAVIT__TEST(isnan, x)
#define isinf(x) DAVIT__TEST(isinf, x)
#define isfinite(x) DAVIT__TEST(isfinite, x)
#define signbit(x) DAVIT__TEST(signbit, x)
#define labs(n) __builtin_labs(DAVIT__INTEGER(n))
#define llabs(n) __builtin_llabs(DAVIT__INTEGER(n))
#define pow(x, y) __extension__({                                                                 \
    DAVIT__LET(davit__a, x) DAVIT__LET(davit__b, y)                                               \
    DAVIT__IN_PRECISION(pow, DAVIT__AS_REAL(davit__a) + davit__b)(davit__a, davit__b); })
#define fma(x, y, z) __extension__({                                                              \
    DAVIT__LET(davit__a, x) DAVIT__LET(davit__b, y) DAVIT__LET(davit__c, z)                       \
    DAVIT__IN_PRECISION(fma, DAVIT__AS_REAL(davit__a) + DAVIT__AS_REAL(davit__b) +                \
                             DAVIT__AS_REAL(davit__c))(davit__a, davit__b, davit__c); })

#define DAVIT__OF_COMPLEX(name, z) __extension__({                                                \
    const __auto_type davit__z = (z);                                                             \
    _Static_assert(_Generic(davit__z, float _Complex: 1, double _Complex: 1, default: 0),         \
                   #name "() takes a complex number");                                            \
    __builtin_choose_expr(sizeof davit__z == sizeof(float _Complex),                              \
                          __builtin_##name##f(davit__z), __builtin_##name(davit__z)); })
#define creal(z) DAVIT__OF_COMPLEX(creal, z)
#define cimag(z) DAVIT__OF_COMPLEX(cimag, z)
#define conj(z) DAVIT__OF_COMPLEX(conj, z)
#define cabs(z) DAVIT__OF_COMPLEX(cabs, z)
#define cexp(z) DAVIT__OF_COMPLEX(cexp, z)

#endif
/* clang-format on */

#endif
