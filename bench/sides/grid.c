/* Who the neighbours are, and which cells travel. */
#include "exchange.h"

static int step_along(int axis, int direction)
{
    static const int weight[3] = {1, 3, 9};
    return direction / weight[axis] % 3 - 1;
}

int grid_neighbour(const struct grid *grid, int direction)
{
    int dims[3], periods[3], coords[3], rank;
    MPI_Cart_get(grid->comm, 3, dims, periods, coords);
    for (int axis = 0; axis < 3; axis++)
        coords[axis] = (coords[axis] + step_along(axis, direction) + dims[axis]) % dims[axis];
    MPI_Cart_rank(grid->comm, coords, &rank);
    return rank;
}

struct box grid_box(const struct grid *grid, int direction, bool ghosts)
{
    struct box box;
    for (int axis = 0; axis < 3; axis++) {
        const int step = step_along(axis, direction);
        box.extent[axis] = step == 0 ? grid->n : WIDTH;
        box.first[axis] = (step > 0 ? grid->n : WIDTH) + (ghosts ? step * WIDTH : 0);
    }
    return box;
}
