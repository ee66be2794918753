/* Locations and exact sums beside an ordinary result. */
#include <davit_kernel.h>

DAVIT_KERNEL(survey, over(i, j, k), in(double, 3, u), minloc(least), sum(int, points),
             exact_sum(total), maxloc(most), exact_sum(twice))
{
    const double x = DAVIT_AT(u, i, j, k);

    DAVIT_MINLOC(least, x, i, j, k);
    DAVIT_MAXLOC(most, x, i, j, k);
    DAVIT_SUM(points, 1);
    DAVIT_EXACT_SUM(total, x);
    DAVIT_EXACT_SUM(twice, 2);
}
