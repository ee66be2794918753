/* Making the levels of a tree. */
#include "mpi/collective/tree.h"

/* Numbers the nodes by their first ranks, and lists this rank's lane. `places` counts their ranks.
 */
static int number_nodes(dvt_tree *tree, int *lane, int *places, const dvt_comm *comm)
{
    int nodes = 0;

    for (int rank = 0; rank < comm->size; rank++) {
        const int first = tree->node_of[rank];
        const int node = tree->node_of[rank] = first == rank ? nodes++ : tree->node_of[first];

        if (places[node]++ == comm->node_rank)
            lane[node] = rank;
    }
    for (int node = 0; node < nodes; node++)
        if (places[node] < tree->lanes)
            tree->lanes = places[node];
    return nodes;
}

static void lay_out_levels(dvt_tree *tree, const int *lane, int nodes, const dvt_comm *comm)
{
    const int own = tree->node_of[comm->rank];

    for (int64_t span = 1; span < nodes; span *= DVT_RADIX) {
        dvt_level *level = &tree->levels[++tree->height];

        if (comm->node_rank >= tree->lanes || own % span != 0)
            continue;
        level->span = span;
        level->own = (int)(own / span % DVT_RADIX);
        level->first = own - level->own * span;
        for (int64_t node = level->first; node < nodes && level->size < DVT_RADIX; node += span)
            level->ranks[level->size++] = lane[node];
    }
}

static davit_status survey(dvt_tree *tree, const dvt_comm *comm)
{
    const size_t size = (size_t)comm->size;
    int *lists = tree ? davit__heap_alloc(2 * size, sizeof *lists) : NULL;
    int *node_of = lists ? davit__heap_alloc(size, sizeof *node_of) : NULL;
    davit_status status =
        dvt_agree(comm, node_of ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY, NULL, 0);

    if (tree)
        tree->node_of = node_of;
    if (status == DAVIT_SUCCESS)
        status =
            DVT_MPI(MPI_Allgather, comm->node_members, 1, MPI_INT, node_of, 1, MPI_INT, comm->mpi);
    if (status == DAVIT_SUCCESS && node_of)
        lay_out_levels(tree, lists, number_nodes(tree, lists, lists + size, comm), comm);
    davit__heap_free(lists);
    return status;
}

static davit_status make(dvt_tree *tree, dvt_comm *comm, bool queued)
{
    dvt_engine_options options = {.what = "a collective call",
                                  .ranks = comm->node_members,
                                  .count = (size_t)comm->node_size,
                                  .blocking = !queued,
                                  .chained = queued};
    dvt_engine *first = NULL;

    if (tree)
        *tree = (dvt_tree){.lanes = comm->node_size,
                           .levels = {{.size = comm->node_size, .own = comm->node_rank}}};
    if (comm->node_size < comm->size)
        DVT_TRY(survey(tree, comm));
    DVT_TRY(dvt_engine_create(&first, comm, tree ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY,
                              &options));
    if (!tree)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    tree->levels[0].engine = options.head = first;
    for (dvt_level *level = tree->levels + 1; level <= tree->levels + tree->height; level++) {
        options.ranks = level->ranks;
        options.count = (size_t)level->size;
        DVT_TRY(dvt_engine_create(&level->engine, comm, DAVIT_SUCCESS, &options));
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_tree_find(dvt_tree **tree, dvt_comm *comm, bool queued)
{
    dvt_tree **kept = &dvt_collectives_of(comm)->trees[queued];

    if (!*kept) {
        dvt_tree *made = davit__heap_alloc(1, sizeof *made);
        const davit_status status = make(made, comm, queued);

        if (status != DAVIT_SUCCESS) {
            davit__quiet_begin();
            dvt_tree_destroy(made);
            davit__quiet_end();
            return status;
        }
        *kept = made;
    }
    *tree = *kept;
    return DAVIT_SUCCESS;
}

davit_status dvt_tree_destroy(dvt_tree *tree)
{
    davit_status status = DAVIT_SUCCESS;

    if (!tree)
        return status;
    for (int level = tree->height; level >= 0; level--)
        status = dvt_engine_destroy(tree->levels[level].engine);
    davit__heap_free(tree->node_of);
    davit__heap_free(tree);
    return status;
}
