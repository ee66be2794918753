/* Brings the run-time compilers to one language. This part of davit_kernel.h comes last, so that
 * it applies to the source that follows. GCC's share is in src/backend/host/portable.c. */
#ifndef DAVIT_KERNEL_COMMON_H
#define DAVIT_KERNEL_COMMON_H

#include "intrinsics.h"

/* clang-format off */
#if defined(DAVIT__RUN_TIME) && DAVIT_ON_GPU

#define restrict __restrict__
#define register
#define _Bool bool
#define _Static_assert static_assert
#define _Alignas alignas
#define _Alignof alignof

#if defined(__CUDACC_RTC__)
#pragma nv_diag_suppress 2361 /* narrowing in braces */
#pragma nv_diag_error 175     /* a constant subscript out of range, as in DAVIT_SIZE(u, 0) */
#pragma nv_diag_error 940     /* a missing return */
#else
#pragma clang diagnostic error "-Wreturn-type"
/* As with NVRTC's -default-device. The library ends the source with DAVIT__END. */
#pragma clang force_cuda_host_device begin
#pragma clang diagnostic ignored "-Wpragma-clang-attribute"
#pragma clang attribute push(__attribute__((device)), apply_to = variable(is_global))
#define DAVIT__END _Pragma("clang attribute pop")
#endif

#elif defined(DAVIT__RUN_TIME)

#define auto __auto_type /* in C it would make an int */
#define static_assert _Static_assert
#define alignas _Alignas
#define alignof _Alignof

#pragma GCC diagnostic error "-Wimplicit-int"
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wpointer-arith"
#pragma GCC diagnostic error "-Wpointer-sign"
#pragma GCC diagnostic error "-Wreturn-type"
#if defined(__clang__)
#pragma clang diagnostic error "-Wcompare-distinct-pointer-types"
#pragma clang diagnostic error "-Wexcess-initializers"
#pragma clang diagnostic error "-Wincompatible-pointer-types-discards-qualifiers"
#pragma GCC poison and catch class constexpr decltype delete explicit export
#pragma GCC poison friend mutable namespace new noexcept not nullptr operator or private protected
#pragma GCC poison public template this throw try typeid typename using virtual xor
#pragma GCC poison _Atomic _Complex _Generic
#else
#pragma GCC diagnostic error "-Wdiscarded-qualifiers"
#endif

#endif
/* clang-format on */

#endif
