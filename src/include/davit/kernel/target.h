/* What differs between the compilers. Part of davit_kernel.h. */
#ifndef DAVIT_KERNEL_TARGET_H
#define DAVIT_KERNEL_TARGET_H

#if defined(__CUDACC__) || defined(__CUDACC_RTC__) || defined(__HIP__) || defined(__HIPCC_RTC__)
#define DAVIT_ON_GPU 1
#else
#define DAVIT_ON_GPU 0
#endif

/* A run-time compiler has no system headers, and the library hides the CPU's to match. */
#if defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
#define DAVIT__RUN_TIME 1
#endif

#if defined(__HIPCC_RTC__)
/* Some versions of hipRTC declare these names, with other types, and some do not. */
typedef signed char davit__int8;
typedef short davit__int16;
typedef int davit__int32;
typedef long long davit__int64;
typedef unsigned char davit__uint8;
typedef unsigned short davit__uint16;
typedef unsigned davit__uint32;
typedef unsigned long long davit__uint64;
#define int8_t davit__int8
#define int16_t davit__int16
#define int32_t davit__int32
#define int64_t davit__int64
#define uint8_t davit__uint8
#define uint16_t davit__uint16
#define uint32_t davit__uint32
#define uint64_t davit__uint64
typedef __PTRDIFF_TYPE__ ptrdiff_t;
#elif defined(DAVIT__RUN_TIME)
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
#if !DAVIT_ON_GPU
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
#define bool _Bool
#define true 1
#define false 0
int printf(const char *, ...);
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
#endif
#elif defined(__cplusplus) && !DAVIT_ON_GPU
#error "for the CPU, compile the kernel dialect as C"
#else
#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#endif

#define DAVIT__UNUSED __attribute__((unused))

#if DAVIT_ON_GPU
#define DAVIT__MEMBER __device__ inline __attribute__((always_inline))
#define DAVIT__INLINE static DAVIT__MEMBER DAVIT__UNUSED
#if defined(__CUDACC__) || defined(__CUDACC_RTC__)
#define DAVIT__KEEP
#else
#define DAVIT__KEEP __attribute__((used)) /* HIP drops a variable that no kernel names */
#endif
#define DAVIT__GLOBAL __device__ DAVIT__KEEP
#define DAVIT__CONSTANT __constant__ DAVIT__KEEP
#define DAVIT__RECORD(declaration, ...)      \
    extern "C" {                             \
    DAVIT__GLOBAL declaration = __VA_ARGS__; \
    }
#define DAVIT__ASSERT static_assert
#define DAVIT__ALIGNOF alignof
#define DAVIT__TYPEOF decltype
#else
#define DAVIT__INLINE static inline __attribute__((always_inline, unused))
#define DAVIT__GLOBAL
#define DAVIT__CONSTANT
#define DAVIT__RECORD(declaration, ...) const declaration = __VA_ARGS__;
#define DAVIT__ASSERT _Static_assert
#define DAVIT__ALIGNOF _Alignof
#define DAVIT__TYPEOF __typeof__
#endif

/* The host writes constants, so they are const only for src/backend/host/portable.c. */
#if defined(DAVIT__REVIEW)
#define DAVIT__UNWRITTEN const volatile
#undef DAVIT__CONSTANT
#define DAVIT__CONSTANT extern
#else
#define DAVIT__UNWRITTEN
#endif

#endif
