/* The kernels of the texture tests: got(i) is the texture at the point at(:, i). */
#include <davit_kernel.h>

#define READERS(T)                                                                          \
    DAVIT_KERNEL(T##_1, over(i), out(double, 1, got), in(double, 2, at), texture(T, 1, t))  \
    {                                                                                       \
        DAVIT_AT(got, i) = davit_fetch(t, (davit_index)DAVIT_AT(at, 0, i));                 \
    }                                                                                       \
    DAVIT_KERNEL(T##_2, over(i), out(double, 1, got), in(double, 2, at), texture(T, 2, t))  \
    {                                                                                       \
        DAVIT_AT(got, i) = davit_sample_2d(t, DAVIT_AT(at, 0, i), DAVIT_AT(at, 1, i));      \
    }                                                                                       \
    DAVIT_KERNEL(T##_3, over(i), out(double, 1, got), in(double, 2, at), texture(T, 3, t))  \
    {                                                                                       \
        DAVIT_AT(got, i) =                                                                  \
            davit_sample_3d(t, DAVIT_AT(at, 0, i), DAVIT_AT(at, 1, i), DAVIT_AT(at, 2, i)); \
    }

READERS(int)
READERS(float)
READERS(double)
