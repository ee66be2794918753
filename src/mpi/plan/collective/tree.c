/* Making the levels of a tree. */
#include "mpi/plan/collective/tree.h"

/* Numbers the nodes by their first ranks, and lists the rank of each that has this one's place.
 * `places` counts their ranks. */
static int number_nodes(dvt_tree *tree, int *peers, int *places, const dvt_comm *comm)
{
    int nodes = 0;

    for (int rank = 0; rank < comm->size; rank++) {
        const int first = tree->node_of[rank];
        const int node = tree->node_of[rank] = first == rank ? nodes++ : tree->node_of[first];

        if (places[node]++ == comm->node_rank)
            peers[node] = rank;
    }
    for (int node = 0; node < nodes; node++)
        if (places[node] < tree->leaders)
            tree->leaders = places[node];
    return nodes;
}

static void lay_out_levels(dvt_tree *tree, const int *peers, int nodes, const dvt_comm *comm)
{
    const int own = tree->node_of[comm->rank];

    for (int64_t span = 1; span < nodes; span *= DVT_RADIX) {
        dvt_level *level = &tree->levels[++tree->height];

        if (comm->node_rank >= tree->leaders || own % span != 0)
            continue;
        level->span = span;
        level->own = (int)(own / span % DVT_RADIX);
        level->first = own - level->own * span;
        for (int64_t node = level->first; node < nodes && level->size < DVT_RADIX; node += span)
            level->ranks[level->size++] = peers[node];
    }
}

/* `lists` has two entries a rank, and is NULL on one node. */
static davit_status make(dvt_tree *tree, int *lists, dvt_comm *comm, bool queued)
{
    dvt_engine_options options = {
        .what = "a collective call", .blocking = !queued, .chained = queued};

    tree->leaders = comm->node_size;
    tree->levels[0] = (dvt_level){.size = comm->node_size, .own = comm->node_rank};
    if (lists) {
        DVT_TRY(DVT_MPI(MPI_Allgather, comm->node_members, 1, MPI_INT, tree->node_of, 1, MPI_INT,
                        comm->mpi));
        lay_out_levels(tree, lists, number_nodes(tree, lists, lists + comm->size, comm), comm);
    }
    for (dvt_level *level = tree->levels; level <= tree->levels + tree->height; level++) {
        options.ranks = level == tree->levels ? comm->node_members : level->ranks;
        options.count = (size_t)level->size;
        options.head = tree->levels->engine;
        DVT_TRY(dvt_engine_create(&level->engine, comm, DAVIT_SUCCESS, &options));
    }
    return DAVIT_SUCCESS;
}

static davit_status create(dvt_tree **result, dvt_comm *comm, bool queued)
{
    const bool spans = comm->node_size < comm->size;
    dvt_tree *tree = davit__heap_alloc(1, sizeof *tree);
    int *lists = tree && spans ? davit__heap_alloc((size_t)comm->size, 2 * sizeof *lists) : NULL;

    if (lists)
        tree->node_of = davit__heap_alloc((size_t)comm->size, sizeof *tree->node_of);

    const bool whole = tree && (tree->node_of || !spans);
    davit_status status =
        dvt_agree_in(comm, queued ? "a collective call with a stream" : "a collective call",
                     whole ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY, NULL, 0);
    if (status == DAVIT_SUCCESS && whole)
        status = make(tree, lists, comm, queued);
    davit__heap_free(lists);
    if (status == DAVIT_SUCCESS) {
        *result = tree;
        return status;
    }
    davit__quiet_begin();
    dvt_tree_destroy(tree);
    davit__quiet_end();
    return status;
}

davit_status dvt_tree_find(dvt_tree **tree, dvt_comm *comm, bool queued)
{
    dvt_tree **kept = &dvt_collectives_of(comm)->trees[queued];

    if (!*kept)
        DVT_TRY(create(kept, comm, queued));
    *tree = *kept;
    return DAVIT_SUCCESS;
}

int64_t dvt_tree_queued_calls(const dvt_comm *comm)
{
    const dvt_tree *tree = dvt_collectives_of(comm)->trees[true];

    if (!tree)
        return 0;
    return tree->spoilt || dvt_engine_is_spoilt(tree->levels->engine) ? -1 : tree->calls;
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
