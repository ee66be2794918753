#include <davit_kernel.h>

#define u(i, j) DAVIT_AT(u, i, j)
#define next(i, j) DAVIT_AT(next, i, j)

DAVIT_KERNEL(diffuse, over(i, j), out(double, 2, next, lbounds(0, 0)),
             in(double, 2, u, lbounds(0, 0)), value(double, r))
{
    const double around = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1);

    next(i, j) = u(i, j) + r * (around - 4 * u(i, j));
}
