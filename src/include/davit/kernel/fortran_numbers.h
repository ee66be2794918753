/* Fortran's arithmetic, where C's differs or has none. Part of fortran.h. */
#ifndef DAVIT_KERNEL_FORTRAN_NUMBERS_H
#define DAVIT_KERNEL_FORTRAN_NUMBERS_H

#include "intrinsics.h"

/* clang-format off */

/* A literal is rounded once, to its own kind. */
#define F_REAL(T, digits) ((T)(sizeof(T) == sizeof(float) ? digits##F : digits))
#define F_CMPLX(T, re, im) ((T)DAVIT_COMPLEX((double)(re), (double)(im)))

#define DAVIT__COMPLEX_MATH(X) X(sqrt) X(exp) X(log) X(sin) X(cos) X(tan) X(sinh) X(cosh) X(tanh)

typedef davit_complex_float davit__cf;
typedef davit_complex_double davit__cd;

/* Smith's rule, as in gfortran. C's own division rounds otherwise. */
#define DAVIT__DIVISION(name, Z, T, make)                                                 \
    DAVIT__INLINE Z name(Z a, Z b)                                                        \
    {                                                                                     \
        const bool turn = fabs(creal(b)) < fabs(cimag(b));                                \
        const T re = turn ? cimag(a) : creal(a), im = turn ? -creal(a) : cimag(a);        \
        const T large = turn ? cimag(b) : creal(b), small = turn ? -creal(b) : cimag(b);  \
        const T ratio = small / large, scale = small * ratio + large;                     \
        return make((im * ratio + re) / scale, (im - re * ratio) / scale);                \
    }
DAVIT__DIVISION(davit__divide_cf, davit__cf, float, DAVIT_COMPLEXF)
DAVIT__DIVISION(davit__divide_cd, davit__cd, double, DAVIT_COMPLEX)
#define DAVIT__DIVIDE(a, b) ((a) / (b))

/* By squaring. gfortran inverts `first` unless the base is real and the exponent is narrow. */
#define DAVIT__POWER(name, T, divide, real)                                 \
    DAVIT__INLINE T name(T x, davit_index n, bool wide)                     \
    {                                                                       \
        const bool first = wide || !real;                                   \
        unsigned long long rest = n < 0 ? 0ULL - n : 0ULL + n;              \
        if (n == 2)                                                         \
            return x * x;                                                   \
        if (n < 0 && first)                                                 \
            x = divide((T)1, x);                                            \
        T power = rest % 2 ? x : (T)1;                                      \
        while (rest /= 2) {                                                 \
            x = x * x;                                                      \
            power = rest % 2 ? power * x : power;                           \
        }                                                                   \
        return n < 0 && !first ? divide((T)1, power) : power;               \
    }
DAVIT__POWER(davit__powi_f, float, DAVIT__DIVIDE, true)
DAVIT__POWER(davit__powi_d, double, DAVIT__DIVIDE, true)
DAVIT__POWER(davit__powi_cf, davit__cf, davit__divide_cf, false)
DAVIT__POWER(davit__powi_cd, davit__cd, davit__divide_cd, false)
#define DAVIT__INVERT(one, n) (n == 1 || n == -1 ? n : 0)
DAVIT__POWER(davit__powi_n, davit_index, DAVIT__INVERT, false)

DAVIT__INLINE davit__cd davit__sqrt_cd(davit__cd z)
{
    const double large = sqrt(fabs(creal(z)) / 2 + cabs(z) / 2);
    const double small = large == 0 ? 0 : fabs(cimag(z)) / (2 * large);

    return DAVIT_COMPLEX(creal(z) < 0 ? small : large,
                         copysign(creal(z) < 0 ? large : small, cimag(z)));
}
DAVIT__INLINE davit__cd davit__exp_cd(davit__cd z) { return cexp(z); }
DAVIT__INLINE davit__cd davit__log_cd(davit__cd z)
{
    const double size = cabs(z);
    const double large = fmax(fabs(creal(z)), fabs(cimag(z)));
    const double small = fmin(fabs(creal(z)), fabs(cimag(z)));

    return DAVIT_COMPLEX(size > 0.7 && size < 1.5
                             ? log1p(fma(large - 1, large + 1, small * small)) / 2 : log(size),
                         atan2(cimag(z), creal(z)));
}
DAVIT__INLINE davit__cd davit__sinh_cd(davit__cd z)
{
    return DAVIT_COMPLEX(sinh(creal(z)) * cos(cimag(z)), cosh(creal(z)) * sin(cimag(z)));
}
DAVIT__INLINE davit__cd davit__cosh_cd(davit__cd z)
{
    return DAVIT_COMPLEX(cosh(creal(z)) * cos(cimag(z)), sinh(creal(z)) * sin(cimag(z)));
}
DAVIT__INLINE davit__cd davit__tanh_cd(davit__cd z)
{
    const double x = creal(z), c = cos(cimag(z)), s = sin(cimag(z));

    if (fabs(x) > 20) /* sinh would overflow in the end */
        return DAVIT_COMPLEX(copysign(1.0, x), 4 * s * c * exp(-2 * fabs(x)));
    const double scale = sinh(x) * sinh(x) + c * c;

    return DAVIT_COMPLEX(sinh(x) * cosh(x) / scale, s * c / scale);
}
DAVIT__INLINE davit__cd davit__left(davit__cd z) { return DAVIT_COMPLEX(-cimag(z), creal(z)); }
DAVIT__INLINE davit__cd davit__right(davit__cd z) { return DAVIT_COMPLEX(cimag(z), -creal(z)); }
DAVIT__INLINE davit__cd davit__sin_cd(davit__cd z) { return davit__right(davit__sinh_cd(davit__left(z))); }
DAVIT__INLINE davit__cd davit__cos_cd(davit__cd z) { return davit__cosh_cd(davit__left(z)); }
DAVIT__INLINE davit__cd davit__tan_cd(davit__cd z) { return davit__right(davit__tanh_cd(davit__left(z))); }
#define DAVIT__SINGLE(f) \
    DAVIT__INLINE davit__cf davit__##f##_cf(davit__cf z) { return (davit__cf)davit__##f##_cd(z); }
DAVIT__COMPLEX_MATH(DAVIT__SINGLE)

/* A GPU's pow() is long, and x**2.0 is common. */
DAVIT__INLINE float davit__pow_f(float x, float y) { return y == 2 ? x * x : pow(x, y); }
DAVIT__INLINE double davit__pow_d(double x, double y) { return y == 2 ? x * x : pow(x, y); }
DAVIT__INLINE davit__cd davit__pow_cd(davit__cd x, davit__cd y)
{
    return x == 0.0 ? (davit__cd)(y == 0.0 ? 1.0 : 0.0) : cexp(y * davit__log_cd(x));
}
DAVIT__INLINE davit__cf davit__pow_cf(davit__cf x, davit__cf y) { return (davit__cf)davit__pow_cd(x, y); }

DAVIT__INLINE int davit__exponent(double x) { return x == 0 ? 0 : ilogb(x) + 1; }
DAVIT__INLINE double davit__fraction(double x) { return scalbn(x, -davit__exponent(x)); }

/* The bits of an integer of the kind T. */
#define F_BITS(T, n) ((unsigned long long)(n) & ~0ULL >> (64 - 8 * sizeof(T)))
DAVIT__INLINE unsigned long long davit__shift(unsigned long long bits, davit_index left)
{
    return left >= 64 || left <= -64 ? 0 : left >= 0 ? bits << left : bits >> -left;
}
DAVIT__INLINE int davit__ones(unsigned long long bits)
{
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (int)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}
DAVIT__INLINE int davit__leading(unsigned long long bits, int width)
{
    for (int k = 1; k < 64; k *= 2)
        bits |= bits >> k;
    return width - davit__ones(bits);
}
DAVIT__INLINE int davit__trailing(unsigned long long bits, int width)
{
    return bits ? davit__ones(~bits & (bits - 1)) : width;
}

/* F_TYPE(x)       the type of an expression
 * F_AS(T, x)      x as a T, and F_SET(variable, x), as in an assignment
 * F_OWN(T, x)     real(x): a T, unless x is complex
 * F_PART(z, k)    z%re or z%im, as a variable
 * F_CONJ(x)       conjg(x), or x if it is not complex
 * F_MATH(f, x)    a function of DAVIT__COMPLEX_MATH */
#if DAVIT_ON_GPU

#define F_TYPE(x) decltype(+(x))

template <class T> struct davit__as {
    template <class U> static DAVIT__MEMBER T from(U x) { return (T)x; }
    template <class U> static DAVIT__MEMBER T from(davit__complex<U> z) { return (T)z.re; }
    template <class U> static DAVIT__MEMBER T own(U x) { return (T)x; }
    template <class U> static DAVIT__MEMBER U own(davit__complex<U> z) { return z.re; }
};
template <class T> struct davit__as<davit__complex<T>> {
    typedef davit__complex<T> Z;
    template <class U> static DAVIT__MEMBER Z from(U x) { return Z((T)x); }
    template <class U> static DAVIT__MEMBER Z from(davit__complex<U> z) { return Z(z); }
};
template <class T, class U> DAVIT__MEMBER void davit__set(T &to, U x) { to = davit__as<T>::from(x); }
#define F_AS(T, x) davit__as<T>::from(x)
#define F_OWN(T, x) davit__as<T>::own(x)
#define F_SET(variable, x) davit__set(variable, x)
#define F_PART(z, k) (*((k) ? &(z).im : &(z).re))
#define F_DIV(a, b) ((a) / (b))

template <class T> DAVIT__MEMBER T F_CONJ(T x) { return x; }
template <class T> DAVIT__MEMBER davit__complex<T> F_CONJ(davit__complex<T> z) { return conj(z); }

#define DAVIT__MATH_OF_ANY(f)                                                        \
    template <class T> DAVIT__MEMBER T davit__any_##f(T x) { return f(x); }          \
    DAVIT__INLINE davit__cf davit__any_##f(davit__cf z) { return davit__##f##_cf(z); } \
    DAVIT__INLINE davit__cd davit__any_##f(davit__cd z) { return davit__##f##_cd(z); }
DAVIT__COMPLEX_MATH(DAVIT__MATH_OF_ANY)
#define F_MATH(f, x) davit__any_##f(x)

template <class R> struct davit__power {
    static DAVIT__MEMBER R whole(R x, davit_index n, bool wide) { return (R)davit__powi_n(x, n, wide); }
};
#define DAVIT__POWERS(R, suffix)                                                                 \
    template <> struct davit__power<R> {                                                         \
        static DAVIT__MEMBER R whole(R x, davit_index n, bool wide) { return davit__powi##suffix(x, n, wide); } \
        static DAVIT__MEMBER R other(R x, R y) { return davit__pow##suffix(x, y); }              \
    };
DAVIT__POWERS(float, _f) DAVIT__POWERS(double, _d) DAVIT__POWERS(davit__cf, _cf) DAVIT__POWERS(davit__cd, _cd)
template <class A, class B> DAVIT__MEMBER auto davit__raise(A x, B y) -> decltype(x + y)
{
    typedef decltype(x + y) R;
    if constexpr (DAVIT__TYPE(decltype(+y)) <= 4)
        return davit__power<R>::whole(F_AS(R, x), y, sizeof y > 4);
    else
        return davit__power<R>::other(F_AS(R, x), F_AS(R, y));
}
#define F_POW(a, b) davit__raise(a, b)

#else

#define F_TYPE(x) __typeof__(+(x))
#define F_AS(T, x) ((T)(x))
#define F_SET(variable, x) ((variable) = (__typeof__(variable))(x))
#define F_OWN(T, x) __extension__({                                                              \
    const __auto_type davit__a = (x);                                                            \
    _Generic(davit__a, davit__cf: (float)davit__a, davit__cd: (double)davit__a,                  \
             default: (T)davit__a); })
#define F_PART(z, k) (*((k) ? &__imag__(z) : &__real__(z)))
#define F_CONJ(x) __extension__({                                                                \
    const __auto_type davit__a = (x);                                                            \
    _Generic(davit__a, davit__cf: __builtin_conjf(davit__a), davit__cd: __builtin_conj(davit__a), \
             default: davit__a); })
#define F_DIV(a, b) __extension__({                                                              \
    const __auto_type davit__a = (a);                                                            \
    const __auto_type davit__b = (b);                                                            \
    _Generic(davit__a + davit__b, davit__cf: davit__divide_cf(davit__a, davit__b),               \
             davit__cd: davit__divide_cd(davit__a, davit__b), default: davit__a / davit__b); })
#define F_MATH(name, x) __extension__({                                                          \
    const __auto_type davit__a = (x);                                                            \
    _Generic(davit__a, float: name##f, davit__cf: davit__##name##_cf,                            \
             davit__cd: davit__##name##_cd, default: name)(davit__a); })
#define DAVIT__OF_TYPE(x, f, whole) \
    _Generic(x, float: f##_f, double: f##_d, davit__cf: f##_cf, davit__cd: f##_cd, default: whole)
#define F_POW(a, b) __extension__({                                                              \
    const __auto_type davit__a = (a);                                                            \
    const __auto_type davit__b = +(b);                                                           \
    (F_TYPE(davit__a + davit__b))__builtin_choose_expr(                                          \
        DAVIT__IS_WHOLE(davit__b),                                                               \
        DAVIT__OF_TYPE(davit__a + davit__b, davit__powi, davit__powi_n)(                         \
            davit__a, (davit_index)davit__b, sizeof davit__b > 4),                               \
        DAVIT__OF_TYPE(davit__a + davit__b, davit__pow, davit__pow_d)(davit__a, davit__b)); })

#endif

/* One step of norm2, which is `scale` * sqrt(`squares`) and so does not overflow. */
#define F_NORM(squares, scale, x)                                                                \
    if (abs(x) > scale)                                                                          \
        squares = scale / abs(x) * (scale / abs(x)) * squares + 1, scale = abs(x);               \
    else                                                                                         \
        squares += x / scale * (x / scale)

#define F_IS_INTEGER(x) (DAVIT__TYPE(F_TYPE(x)) <= 4)

/* Where maxval and minval start: the lowest or highest finite number of the type of `x`. */
#define F_HUGE(T) (DAVIT__TYPE(T) == 9 ? (T)FLT_MAX : DAVIT__TYPE(T) == 10 ? (T)DBL_MAX \
                                       : (T)(~0ULL >> (65 - 8 * sizeof(T))))

/* clang-format on */

#endif
