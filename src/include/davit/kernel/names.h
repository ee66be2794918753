/* The names that the dialect or a GPU's compiler has taken. Part of davit_kernel.h; the library
 * reads it too, to let a source define one of them for itself. */
#ifndef DAVIT_KERNEL_NAMES_H
#define DAVIT_KERNEL_NAMES_H

/* clang-format off */

/* C's functions of one real, and of two, that give a real. */
#define DAVIT__MATH1(X)                                                                         \
    X(acos) X(acosh) X(asin) X(asinh) X(atan) X(atanh) X(cbrt) X(ceil) X(cos) X(cosh) X(erf)    \
    X(erfc) X(exp) X(exp2) X(expm1) X(fabs) X(floor) X(lgamma) X(log) X(log10) X(log1p) X(log2) \
    X(logb) X(nearbyint) X(rint) X(round) X(sin) X(sinh) X(sqrt) X(tan) X(tanh) X(tgamma)       \
    X(trunc)
#define DAVIT__MATH2(X)                                                                         \
    X(atan2) X(copysign) X(fdim) X(fmax) X(fmin) X(fmod) X(hypot) X(nextafter) X(pow)           \
    X(remainder)

#define DAVIT__INTRINSICS(X) X(abs) X(min) X(max) X(sign) X(mod) X(modulo) X(nint)

/* The dialect's other names that a kernel might think free. */
#define DAVIT__OTHER_NAMES(X)                                                                   \
    X(fma) X(frexp) X(modf) X(ldexp) X(scalbn) X(ilogb) X(lrint) X(llrint) X(lround) X(llround) \
    X(isnan) X(isinf) X(isfinite) X(signbit) X(labs) X(llabs) X(conj) X(cabs) X(cexp)           \
    X(INFINITY) X(NAN) X(HUGE_VAL) X(M_E) X(M_SQRT2) X(DBL_MAX) X(DBL_MIN)                      \
    X(DBL_EPSILON) X(FLT_MAX) X(FLT_MIN) X(FLT_EPSILON) X(INT_MAX) X(INT_MIN)

/* What NVRTC or hipRTC declares, and the dialect does not have. */
#define DAVIT__VENDOR_NAMES(X)                                                                  \
    X(j0) X(j1) X(jn) X(y0) X(y1) X(yn) X(norm) X(norm3d) X(norm4d) X(rnorm) X(rnorm3d)         \
    X(rnorm4d) X(rhypot) X(rsqrt) X(rcbrt) X(exp10) X(sincos) X(sinpi) X(cospi) X(sincospi)     \
    X(erfinv) X(erfcinv) X(erfcx) X(normcdf) X(normcdfinv) X(powi) X(nan) X(remquo) X(scalbln)  \
    X(isnormal) X(umin) X(umax) X(llmin) X(llmax) X(clock) X(free) X(any) X(all) X(ballot)      \
    X(std) X(half) X(uchar) X(ushort) X(uint) X(ulong) X(dim3) X(int2) X(int3) X(int4)          \
    X(float2) X(float3) X(float4) X(double2) X(double3) X(double4) X(texture)          \
    X(int1) X(float1) X(double1) X(uint2) X(uint3) X(uint4) X(long2) X(long3) X(long4)          \
    X(short2) X(short3) X(short4) X(char2) X(char3) X(char4) X(uchar2) X(uchar3) X(uchar4)      \
    X(warpSize) X(atomicAdd)

/* clang-format on */

#endif
