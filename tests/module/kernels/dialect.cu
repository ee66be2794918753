/* The kernels of the launch tests. Between them they use all of the dialect but textures. */
#include <davit_kernel.h>

DAVIT_KERNEL(empty, over(i))
{
}

#define u(...) DAVIT_AT(u, __VA_ARGS__)
DAVIT_KERNEL(diffuse, over(i, j, k), out(double, 3, next), in(double, 3, u), value(double, r))
{
    DAVIT_AT(next, i, j, k) =
        (1 - 6 * r) * u(i, j, k) + r * (u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) +
                                        u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1));
}
#undef u

/* Reads x after writing y, which restrict would let the compiler turn around. */
DAVIT_KERNEL(twice, over(i), inout(int, 1, y), in(int, 1, x))
{
    DAVIT_AT(y, i) += DAVIT_AT(x, i);
    DAVIT_AT(y, i) += DAVIT_AT(x, i);
}

DAVIT_KERNEL(label, over(i, j), inout(int, 2, a))
{
    if (i == j)
        return;
    DAVIT_AT(a, i, j) += (int)(1000 * j + i);
}

DAVIT_FUNCTION int corner(DAVIT_ARRAY(const int16_t, 7, a), davit_index last)
{
    return DAVIT_AT(a, DAVIT_UBOUND(a, 1), 2, 3, 4, 5, DAVIT_UBOUND(a, 6), last);
}

DAVIT_KERNEL(bounds, over(d), out(int64_t, 2, found), in(int16_t, 7, a))
{
    DAVIT_AT(found, 0, d - 1) = DAVIT_LBOUND(a, d);
    DAVIT_AT(found, 1, d - 1) = DAVIT_UBOUND(a, d);
    DAVIT_AT(found, 2, d - 1) = DAVIT_SIZE(a, d);
    DAVIT_AT(found, 3, d - 1) = corner(DAVIT_PASS(a), 8);
}

/* Bounds from constants and from values, which come before their array or after it. */
DAVIT_KERNEL(declared, over(i, j), value(int8_t, width), out(int, 2, a, lbounds(1 - width, first)),
             in(int, 1, b, lbounds(-2)), in(int, 1, c), value(int64_t, first))
{
    DAVIT_AT(a, i, j) = DAVIT_AT(b, i) + DAVIT_AT(c, i) + (int)(1000 * DAVIT_UBOUND(a, 2));
}

typedef struct pair {
    float x;
    int16_t tag;
} pair;

DAVIT_KERNEL(scalars, over(i), value(int8_t, a), value(int64_t, b), value(bool, c),
             value(uint16_t, d), value(davit_complex_float, e), out(double, 1, all),
             value(float, f), value(double, g), value(davit_complex_double, h), value(pair, p),
             value(uint8_t, q))
{
    const double got[] = {(double)a, (double)b, (double)c, (double)d, creal(e),      cimag(e), f,
                          g,         creal(h),  cimag(h),  p.x,       (double)p.tag, (double)q};

    DAVIT_AT(all, i) = got[i];
}

DAVIT_KERNEL(select, over(i), inout(pair, 1, p), in(davit_logical, 1, mask), out(bool, 1, odd))
{
    if (DAVIT_AT(mask, i))
        DAVIT_AT(p, i).x *= DAVIT_AT(p, i).tag;
    DAVIT_AT(odd, i) = DAVIT_AT(p, i).tag % 2;
}

DAVIT_KERNEL(math, over(i), out(davit_complex_double, 1, z), value(davit_complex_double, a),
             value(davit_complex_float, b), value(double, x))
{
    davit_complex_double c = a;

    c *= 2;
    c -= b;
    const davit_complex_double got[] = {
        a * b,
        a / b,
        1 / a,
        -conj(a) + x,
        c,
        cexp(DAVIT_COMPLEX(0, M_PI / 2)),
        DAVIT_COMPLEX(cabs(a), (a == a) + 2 * (a != b)),
        DAVIT_COMPLEX(sqrt(x) + pow(x, 1.5) + floor(log(x)), sizeof(sqrt(2.0f))),
        DAVIT_COMPLEXF(davit_min(i, 3), davit_max(davit_min(x, 5), 1)),
    };

    DAVIT_AT(z, i) = got[i];
}

#define FOUR(f, n) f(n##0), f(n##1), f(n##2), f(n##3)
#define TWENTY(f) FOUR(f, 1), FOUR(f, 2), FOUR(f, 3), FOUR(f, 4), FOUR(f, 5)
#define ARRAY(n) in(int, 3, a##n)
#define WEIGHT(n) value(int, w##n)
#define TERM(n) (w##n * DAVIT_AT(a##n, 0, 0, 0))
DAVIT_KERNEL(many, over(i), TWENTY(ARRAY), TWENTY(WEIGHT), out(int, 1, terms))
{
    const int got[] = {TWENTY(TERM)};

    DAVIT_AT(terms, i) = got[i];
}

DAVIT_KERNEL(census, over(i), sum(uint32_t, points), maxval(int64_t, last))
{
    DAVIT_SUM(points, 1);
    DAVIT_MAXVAL(last, i);
}

DAVIT_KERNEL(census3, over(i, j, k), sum(int64_t, points), sum(int64_t, indices))
{
    DAVIT_SUM(points, 1);
    DAVIT_SUM(indices, i + 3 * j + 7 * k);
}

/* With so many arrays and no result, a GPU's thread takes one point. */
#define HEAVY(name, indices, rank, ...)                                                  \
    DAVIT_KERNEL(name, indices, inout(int, rank, y), in(int, rank, a), in(int, rank, b), \
                 in(int, rank, c))                                                       \
    {                                                                                    \
        DAVIT_AT(y, __VA_ARGS__) += DAVIT_AT(a, __VA_ARGS__);                            \
    }
HEAVY(heavy1, over(i), 1, i)
HEAVY(heavy2, over(i, j), 2, i, j)
HEAVY(heavy3, over(i, j, k), 3, i, j, k)

DAVIT_KERNEL(summary, over(i, j), in(double, 2, u), sum(double, total), minval(float, least),
             maxval(double, most), sum(davit_complex_double, both), minval(int16_t, row))
{
    DAVIT_SUM(total, DAVIT_AT(u, i, j));
    DAVIT_MINVAL(least, DAVIT_AT(u, i, j));
    DAVIT_MAXVAL(most, DAVIT_AT(u, i, j));
    DAVIT_SUM(both, DAVIT_COMPLEX(1, j));
    DAVIT_MINVAL(row, j);
}

DAVIT_CONSTANT(double, weights)[4] = {1, 2, 3, 4};
DAVIT_GLOBAL(int, counts)[4];
DAVIT_GLOBAL(float, idle) = 2.5f;

DAVIT_KERNEL(weigh, over(i))
{
    counts[i] += (int)weights[i];
}

/* y[i] = a * i + b for each i below n. */
#if DAVIT_ON_GPU
extern "C" __global__ void plain(int16_t b, double *y, float a, int64_t n)
{
    extern __shared__ double slope[];
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;

    if (threadIdx.x == 0 && b < 0)
        slope[0] = a;
    __syncthreads();
    if (i < n)
        y[i] = (b < 0 ? slope[0] : a) * i + b;
}
#else
void plain(const void *parameters, const unsigned *block, const unsigned *grid)
{
    const struct {
        int16_t b;
        double *y;
        float a;
        int64_t n;
    } *p = parameters;

    for (int64_t i = block[0]; i < p->n; i += grid[0])
        p->y[i] = (double)p->a * i + p->b;
}
#endif
