/* The number types, and the functions that C and C++ spell differently. Part of davit_kernel.h. */
#ifndef DAVIT_KERNEL_NUMBERS_H
#define DAVIT_KERNEL_NUMBERS_H

#include "abi.h"
#include "target.h"

typedef long long davit_index;

/* An element of an array of Fortran's default logicals: 0 or 1. */
typedef int davit_logical;

/* davit_complex_float and davit_complex_double have + - * / == != and creal, cimag, conj, cabs and
 * cexp. DAVIT_COMPLEX(re, im) and DAVIT_COMPLEXF(re, im) make one of each precision.
 * davit_min(a, b) and davit_max(a, b) take any two real or integer types, and keep a NaN. */

#if DAVIT_ON_GPU

/* clang-format off */
template <class T_> struct davit__complex {
    typedef davit__complex Z_;
    T_ re, im;

    davit__complex() = default;
    __host__ __device__ constexpr davit__complex(T_ x, T_ y = 0) : re(x), im(y) {}
    template <class U_> DAVIT__MEMBER davit__complex(davit__complex<U_> z) : re(z.re), im(z.im) {}

    template <class U_> DAVIT__MEMBER Z_ &operator+=(U_ z) { return *this = *this + z; }
    template <class U_> DAVIT__MEMBER Z_ &operator-=(U_ z) { return *this = *this - z; }
    template <class U_> DAVIT__MEMBER Z_ &operator*=(U_ z) { return *this = *this * z; }
    template <class U_> DAVIT__MEMBER Z_ &operator/=(U_ z) { return *this = *this / z; }
    DAVIT__MEMBER Z_ operator-() const { return Z_(-re, -im); }
    DAVIT__MEMBER Z_ operator+() const { return *this; }
    DAVIT__MEMBER explicit operator bool() const { return re != 0 || im != 0; }
    DAVIT__MEMBER explicit operator float() const { return (float)re; }
    DAVIT__MEMBER explicit operator double() const { return (double)re; }
    template <class N_, class = decltype(N_() % 2)>
    DAVIT__MEMBER explicit operator N_() const { return (N_)re; }

    static DAVIT__MEMBER Z_ add(Z_ a, Z_ b) { return Z_(a.re + b.re, a.im + b.im); }
    static DAVIT__MEMBER Z_ add(Z_ a, T_ b) { return Z_(a.re + b, a.im); }
    static DAVIT__MEMBER Z_ add(T_ a, Z_ b) { return add(b, a); }
    template <class A_, class B_> static DAVIT__MEMBER Z_ subtract(A_ a, B_ b) { return add(a, -b); }
    static DAVIT__MEMBER Z_ multiply(Z_ a, T_ b) { return Z_(a.re * b, a.im * b); }
    static DAVIT__MEMBER Z_ multiply(T_ a, Z_ b) { return multiply(b, a); }
    static DAVIT__MEMBER Z_ multiply(Z_ a, Z_ b)
    {
        return Z_(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
    }
    static DAVIT__MEMBER Z_ divide(Z_ a, T_ b) { return Z_(a.re / b, a.im / b); }
    /* Scales by the larger part of b, whose square may overflow. */
    static DAVIT__MEMBER Z_ divide(Z_ a, Z_ b)
    {
        if (fabs(b.re) < fabs(b.im)) {
            a = Z_(a.im, -a.re);
            b = Z_(b.im, -b.re);
        }
        const T_ ratio = b.im / b.re;
        return divide(Z_(a.re + a.im * ratio, a.im - a.re * ratio), b.re + b.im * ratio);
    }
    static DAVIT__MEMBER bool equal(Z_ a, Z_ b) { return a.re == b.re && a.im == b.im; }
    static DAVIT__MEMBER bool unequal(Z_ a, Z_ b) { return !equal(a, b); }
};

/* As in C, the result has the wider precision of the two sides. */
#define DAVIT__WIDER davit__complex<decltype(A_() + B_())>
#define DAVIT__OPERATOR(result, sign, function)                             \
    template <class A_, class B_, class W_ = DAVIT__WIDER>                     \
    DAVIT__MEMBER result operator sign(davit__complex<A_> a, davit__complex<B_> b) \
    { return W_::function(W_(a), W_(b)); }                                     \
    template <class A_, class B_, class W_ = DAVIT__WIDER, class R_ = decltype(A_() + B_()), \
              class = decltype(R_(B_()) < 0)>                                 \
    DAVIT__MEMBER result operator sign(davit__complex<A_> a, B_ b)            \
    { return W_::function(W_(a), R_(b)); }                                     \
    template <class A_, class B_, class W_ = DAVIT__WIDER, class R_ = decltype(A_() + B_()), \
              class = decltype(R_(A_()) < 0)>                                 \
    DAVIT__MEMBER result operator sign(A_ a, davit__complex<B_> b)            \
    { return W_::function(R_(a), W_(b)); }
DAVIT__OPERATOR(W_, +, add)
DAVIT__OPERATOR(W_, -, subtract)
DAVIT__OPERATOR(W_, *, multiply)
DAVIT__OPERATOR(W_, /, divide)
DAVIT__OPERATOR(bool, ==, equal)
DAVIT__OPERATOR(bool, !=, unequal)

template <class T_> DAVIT__MEMBER T_ creal(davit__complex<T_> z) { return z.re; }
template <class T_> DAVIT__MEMBER T_ cimag(davit__complex<T_> z) { return z.im; }
template <class T_> DAVIT__MEMBER T_ cabs(davit__complex<T_> z) { return hypot(z.re, z.im); }
template <class T_> DAVIT__MEMBER davit__complex<T_> conj(davit__complex<T_> z)
{
    return davit__complex<T_>(z.re, -z.im);
}
template <class T_> DAVIT__MEMBER davit__complex<T_> cexp(davit__complex<T_> z)
{
    return davit__complex<T_>(cos(z.im), sin(z.im)) * exp(z.re);
}

typedef davit__complex<float> davit_complex_float;
typedef davit__complex<double> davit_complex_double;
#define DAVIT_COMPLEXF(re, im) davit_complex_float(re, im)
#define DAVIT_COMPLEX(re, im) davit_complex_double(re, im)

/* ptxas 12.8 to 13.3 fuses two minima or maxima of ints into one instruction, and may drop a minus
 * sign on the way: max(max(-i, a), b) gives max(i, a, b). It leaves those of 64 bits alone. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define DAVIT__UNFUSED(name, a, b)                                                                \
    if (sizeof(a + b) == 4 && (decltype(a + b))0.5 == 0) {                                        \
        long long davit__wide;                                                                    \
                                                                                                  \
        asm(#name ".s64 %0, %1, %2;" : "=l"(davit__wide)                                          \
            : "l"((long long)(decltype(a + b))a), "l"((long long)(decltype(a + b))b));            \
        return (decltype(a + b))davit__wide;                                                      \
    }
#else
#define DAVIT__UNFUSED(name, a, b)
#endif

template <class A_, class B_> DAVIT__MEMBER decltype(A_() + B_()) davit_min(A_ a, B_ b)
{
    DAVIT__UNFUSED(min, a, b)
    return a < b || a != a ? a : b;
}
template <class A_, class B_> DAVIT__MEMBER decltype(A_() + B_()) davit_max(A_ a, B_ b)
{
    DAVIT__UNFUSED(max, a, b)
    return a > b || a != a ? a : b;
}

template <class T_> struct davit__type { enum { code = 0 }; };
#define DAVIT__TYPE_ROW(type, number) \
    template <> struct davit__type<type> { enum { code = number }; };
#define DAVIT__TYPE(type) davit__type<type>::code
/* clang-format on */

#else

typedef float _Complex davit_complex_float;
typedef double _Complex davit_complex_double;
#define DAVIT_COMPLEXF(re, im) __builtin_complex((float)(re), (float)(im))
#define DAVIT_COMPLEX(re, im) __builtin_complex((double)(re), (double)(im))

#define DAVIT__PICK(sign, a, b)                                               \
    __extension__({                                                           \
        const __auto_type davit__a = (a);                                     \
        const __auto_type davit__b = (b);                                     \
        davit__a sign davit__b || davit__a != davit__a ? davit__a : davit__b; \
    })
#define davit_min(a, b) DAVIT__PICK(<, a, b)
#define davit_max(a, b) DAVIT__PICK(>, a, b)

#define DAVIT__TYPE_ROW(type, number) type * : number,
#define DAVIT__TYPE(type) _Generic((type *)0, DAVIT__TYPES default : 0)

#endif

/* The numbers of davit_type. A plain char is signed on some machines only, and so is opaque. */
#define DAVIT__TYPES                          \
    DAVIT__TYPE_ROW(signed char, 1)           \
    DAVIT__TYPE_ROW(short, 2)                 \
    DAVIT__TYPE_ROW(int, 3)                   \
    DAVIT__TYPE_ROW(long, 4)                  \
    DAVIT__TYPE_ROW(long long, 4)             \
    DAVIT__TYPE_ROW(unsigned char, 5)         \
    DAVIT__TYPE_ROW(unsigned short, 6)        \
    DAVIT__TYPE_ROW(unsigned, 7)              \
    DAVIT__TYPE_ROW(unsigned long, 8)         \
    DAVIT__TYPE_ROW(unsigned long long, 8)    \
    DAVIT__TYPE_ROW(float, 9)                 \
    DAVIT__TYPE_ROW(double, 10)               \
    DAVIT__TYPE_ROW(davit_complex_float, 11)  \
    DAVIT__TYPE_ROW(davit_complex_double, 12) \
    DAVIT__TYPE_ROW(bool, DAVIT__TYPE_BOOL)

#if DAVIT_ON_GPU
DAVIT__TYPES
#endif

#endif
