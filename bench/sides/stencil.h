/* A kernel as a staggered hydro code has dozens: it accelerates the nodes of a 2-D grid. Its text
 * is written once, for the dialect, for CUDA and for the check, which each define AT(). */
#ifndef BENCH_STENCIL_H
#define BENCH_STENCIL_H

/* Each has (n + 1)^2 elements, of which the nodes 1 to n - 1 are written. Node (i, j) is the lower
 * corner of cell (i, j), and of the faces with that index. */
enum { DENSITY, VOLUME, PRESSURE, VISCOSITY, X_AREA, Y_AREA, U_OLD, V_OLD, U_NEW, V_NEW, ARRAYS };

struct stencil {
    double *array[ARRAYS];
    int n;
    double dt;
};

#define STENCIL_MASS(di, dj) (AT(DENSITY, i + (di), j + (dj)) * AT(VOLUME, i + (di), j + (dj)))
#define STENCIL_LOAD(di, dj) (AT(PRESSURE, i + (di), j + (dj)) + AT(VISCOSITY, i + (di), j + (dj)))

/* Defines u and v, the new velocity of node (i, j). */
#define STENCIL_BODY                                                                           \
    const double mass =                                                                        \
        STENCIL_MASS(-1, -1) + STENCIL_MASS(0, -1) + STENCIL_MASS(-1, 0) + STENCIL_MASS(0, 0); \
    const double kick = 2 * dt / mass;                                                         \
    const double sw = STENCIL_LOAD(-1, -1);                                                    \
    const double se = STENCIL_LOAD(0, -1);                                                     \
    const double nw = STENCIL_LOAD(-1, 0);                                                     \
    const double ne = STENCIL_LOAD(0, 0);                                                      \
    const double u = AT(U_OLD, i, j) -                                                         \
                     kick * (AT(X_AREA, i, j) * (ne - nw) + AT(X_AREA, i, j - 1) * (se - sw)); \
    const double v =                                                                           \
        AT(V_OLD, i, j) - kick * (AT(Y_AREA, i, j) * (ne - se) + AT(Y_AREA, i - 1, j) * (nw - sw))

#endif
