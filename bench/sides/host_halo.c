/* The halo baseline on the CPU: MPI reads and writes the field in place, through subarray datatypes
 * and persistent requests. */
#include "exchange.h"

enum { NEIGHBOURS = DIRECTIONS - 1, MESSAGES = 2 * NEIGHBOURS };

/* The receives, then the sends. */
static MPI_Datatype types[MESSAGES];
static MPI_Request requests[MESSAGES];

static void create(const struct grid *grid)
{
    const int edge = grid->n + 2 * WIDTH;
    for (int m = 0; m < MESSAGES; m++) {
        const bool receive = m < NEIGHBOURS;
        const int travel = m % NEIGHBOURS + (m % NEIGHBOURS >= CENTRE); /* also the tag */
        const int direction = receive ? opposite(travel) : travel;
        const int peer = grid_neighbour(grid, direction);
        const struct box box = grid_box(grid, direction, receive);
        MPI_Type_create_subarray(3, (int[]){edge, edge, edge}, box.extent, box.first,
                                 MPI_ORDER_FORTRAN, MPI_DOUBLE, &types[m]);
        MPI_Type_commit(&types[m]);
        if (receive)
            MPI_Recv_init(grid->field, 1, types[m], peer, travel, grid->comm, &requests[m]);
        else
            MPI_Send_init(grid->field, 1, types[m], peer, travel, grid->comm, &requests[m]);
    }
}

static void run(void)
{
    MPI_Startall(NEIGHBOURS, requests);
    MPI_Startall(NEIGHBOURS, requests + NEIGHBOURS);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

static void destroy(void)
{
    for (int m = 0; m < MESSAGES; m++) {
        MPI_Request_free(&requests[m]);
        MPI_Type_free(&types[m]);
    }
}

const struct exchange exchange_subarrays = {create, run, destroy};
