/* Texture fetches, in hardware and in software. Part of davit_kernel.h. */
#ifndef DAVIT_KERNEL_TEXTURE_H
#define DAVIT_KERNEL_TEXTURE_H

#include "functions.h"
#include "texture_data.h"

/* On MI300, fetches do not compile. The software path works for any texture. */
#if DAVIT_ON_GPU && !(defined(__HIP_NO_IMAGE_SUPPORT) && __HIP_NO_IMAGE_SUPPORT + 0)
#if defined(__CUDACC__) || defined(__CUDACC_RTC__)
#define DAVIT__OBJECT(t) (cudaTextureObject_t)(t).data.object
#else
#define DAVIT__OBJECT(t) (hipTextureObject_t)(t).data.object
#endif
#define DAVIT__IN_HARDWARE(t, fetch) \
    if ((t).data.object)             \
    return fetch
#else
#define DAVIT__IN_HARDWARE(t, fetch) (void)0
#endif

/* The element that index `at` of an axis reads, or -1 for the border. */
DAVIT__INLINE davit_index davit__texel(davit_index at, davit_index n, int address)
{
    if (at >= 0 && at < n)
        return at;
    if (address == DAVIT_ADDRESS_BORDER)
        return -1;
    if (address == DAVIT_ADDRESS_CLAMP)
        return at < 0 ? 0 : n - 1;

    const davit_index period = address == DAVIT_ADDRESS_WRAP ? n : 2 * n;
    const davit_index within = at % period + (at % period < 0 ? period : 0);

    return within < n ? within : period - 1 - within;
}

/* The two elements around a coordinate, and the weight of the second. */
typedef struct davit__between {
    davit_index at[2];
    double weight;
} davit__between;

DAVIT__INLINE davit__between davit__place(const davit_texture_data *t, int axis, double x)
{
    const double far = 1e18; /* converts to an index, even with 1 added */
    const bool linear = t->filter == DAVIT_FILTER_LINEAR;
    davit__between place;

    if (t->normalized)
        x *= (double)t->extent[axis];
    x = x != x ? 0 : fmin(fmax(x, -far), far);
    if (linear)
        x -= 0.5;

    const double below = floor(x);

    place.weight = linear ? x - below : 0;
    place.at[0] = davit__texel((davit_index)below, t->extent[axis], t->address[axis]);
    place.at[1] = linear ? davit__texel((davit_index)below + 1, t->extent[axis], t->address[axis])
                         : place.at[0];
    return place;
}

/* An element of weight zero is not read, so an infinite neighbour does not spoil a table's node. */
#define DAVIT__BLEND(T, place, a, b) \
    ((place).weight == 0 ? (a) : (T)((1 - (place).weight) * (a) + (place).weight * (b)))

#define DAVIT__TEXTURE_FUNCTIONS(T, fetch_1d, fetch_2d, fetch_3d)                                  \
    DAVIT__INLINE T davit__element_##T(const davit_texture_data *t, davit_index i, davit_index j,  \
                                       davit_index k)                                              \
    {                                                                                              \
        return (i | j | k) < 0                                                                     \
                   ? 0                                                                             \
                   : ((const T *)t->elements)[i + t->extent[0] * (j + t->extent[1] * k)];          \
    }                                                                                              \
    DAVIT__INLINE T davit__row_##T(const davit_texture_data *t, davit__between x, davit_index j,   \
                                   davit_index k)                                                  \
    {                                                                                              \
        return DAVIT__BLEND(T, x, davit__element_##T(t, x.at[0], j, k),                            \
                            davit__element_##T(t, x.at[1], j, k));                                 \
    }                                                                                              \
    DAVIT__INLINE T davit__plane_##T(const davit_texture_data *t, davit__between x,                \
                                     davit__between y, davit_index k)                              \
    {                                                                                              \
        return DAVIT__BLEND(T, y, davit__row_##T(t, x, y.at[0], k),                                \
                            davit__row_##T(t, x, y.at[1], k));                                     \
    }                                                                                              \
    DAVIT__INLINE T DAVIT__FOR_TYPE(davit_fetch, T)(davit_texture_##T t, davit_index i)            \
    {                                                                                              \
        if (i < 0 || i >= t.data.extent[0])                                                        \
            return 0;                                                                              \
        fetch_1d;                                                                                  \
        return ((const T *)t.data.elements)[i];                                                    \
    }                                                                                              \
    DAVIT__INLINE T DAVIT__FOR_TYPE(davit_sample_2d, T)(davit_texture_##T t, double x, double y)   \
    {                                                                                              \
        fetch_2d;                                                                                  \
        return davit__plane_##T(&t.data, davit__place(&t.data, 0, x), davit__place(&t.data, 1, y), \
                                0);                                                                \
    }                                                                                              \
    DAVIT__INLINE T DAVIT__FOR_TYPE(davit_sample_3d, T)(davit_texture_##T t, double x, double y,   \
                                                        double z)                                  \
    {                                                                                              \
        fetch_3d;                                                                                  \
        const davit__between u = davit__place(&t.data, 0, x), v = davit__place(&t.data, 1, y),     \
                             w = davit__place(&t.data, 2, z);                                      \
        return DAVIT__BLEND(T, w, davit__plane_##T(&t.data, u, v, w.at[0]),                        \
                            davit__plane_##T(&t.data, u, v, w.at[1]));                             \
    }

#if DAVIT_ON_GPU
#define DAVIT__FOR_TYPE(function, T) function

/* No unit fetches a double, so it comes as two words. */
DAVIT__INLINE double davit__join(int2 words)
{
    return __longlong_as_double((long long)((unsigned long long)words.y << 32 | (unsigned)words.x));
}
#else
#define DAVIT__FOR_TYPE(function, T) function##_davit_##T
#define DAVIT__BY_TYPE(function, t, ...)                    \
    _Generic((t), davit_texture_int                         \
             : function##_davit_int, davit_texture_float    \
             : function##_davit_float, davit_texture_double \
             : function##_davit_double)(t, __VA_ARGS__)
#define davit_fetch(t, i) DAVIT__BY_TYPE(davit_fetch, t, DAVIT__INTEGER(i))
#define davit_sample_2d(t, x, y) DAVIT__BY_TYPE(davit_sample_2d, t, x, y)
#define davit_sample_3d(t, x, y, z) DAVIT__BY_TYPE(davit_sample_3d, t, x, y, z)
#endif

#define DAVIT__NATIVE_TEXTURE(T)                                               \
    DAVIT__TEXTURE_FUNCTIONS(                                                  \
        T, DAVIT__IN_HARDWARE(t, tex1Dfetch<T>(DAVIT__OBJECT(t), (int)i)),     \
        DAVIT__IN_HARDWARE(t, tex2D<T>(DAVIT__OBJECT(t), (float)x, (float)y)), \
        DAVIT__IN_HARDWARE(t, tex3D<T>(DAVIT__OBJECT(t), (float)x, (float)y, (float)z)))

DAVIT__NATIVE_TEXTURE(int)
DAVIT__NATIVE_TEXTURE(float)
/* The units' coordinates and weights are too coarse for doubles, which are sampled in software. */
DAVIT__TEXTURE_FUNCTIONS(
    double, DAVIT__IN_HARDWARE(t, davit__join(tex1Dfetch<int2>(DAVIT__OBJECT(t), (int)i))), (void)0,
    (void)0)

#if DAVIT_ON_GPU
/* A real is no index. */
#define davit_fetch(t, i) davit_fetch(t, DAVIT__INTEGER(i))
#endif

#endif
