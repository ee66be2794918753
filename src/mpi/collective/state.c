/* What the collectives keep with a communicator. */
#include "mpi/collective/tree.h"

static void free_op(MPI_Op *op)
{
    if (*op != MPI_OP_NULL)
        MPI_Op_free(op);
}

static void free_mpi_objects(dvt_collectives *state, bool together)
{
    for (int op = 0; op < DVT_REDUCTIONS; op++)
        free_op(&state->ops[op]);
    free_op(&state->ballot_op);
    if (state->ballot_type != MPI_DATATYPE_NULL)
        MPI_Type_free(&state->ballot_type);
    if (together && state->mpi != MPI_COMM_NULL)
        MPI_Comm_free(&state->mpi);
}

static davit_status release(void *attached, bool together)
{
    dvt_collectives *state = attached;

    dvt_pending_delist(state);
    dvt_engine_destroy(state->engine);
    dvt_tree_destroy(state->trees[false]);

    const davit_status status = dvt_tree_destroy(state->trees[true]);
    if (dvt_mpi_running())
        free_mpi_objects(state, together);
    pthread_mutex_destroy(&state->lock);
    davit__heap_free(state->spare.data);
    davit__heap_free(state);
    return status;
}

static davit_status attach(dvt_comm *comm)
{
    dvt_collectives *state = davit__heap_alloc(1, sizeof *state);

    if (!state)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    state->comm = comm;
    state->mpi = MPI_COMM_NULL;
    state->ballot_type = MPI_DATATYPE_NULL;
    state->ballot_op = MPI_OP_NULL;
    for (int op = 0; op < DVT_REDUCTIONS; op++)
        state->ops[op] = MPI_OP_NULL;
    pthread_mutex_init(&state->lock, NULL);
    comm->attached[DVT_ATTACH_COLLECTIVES] = (dvt_attachment){.state = state, .release = release};
    dvt_pending_enlist(state);
    return DAVIT_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
static void merge_ballots(void *earlier, void *later, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int k = 0; k < *count; k++)
        dvt_ballot_merge((dvt_ballot *)later + k, (const dvt_ballot *)earlier + k);
}

davit_status dvt_collectives_open(dvt_comm *comm)
{
    DVT_TRY(dvt_agree(comm, attach(comm), NULL, 0));

    dvt_collectives *state = dvt_collectives_of(comm);
    DVT_TRY(DVT_MPI(MPI_Comm_dup, comm->mpi, &state->mpi));
    DVT_TRY(DVT_MPI(MPI_Type_contiguous, sizeof(dvt_ballot) / sizeof(int64_t), MPI_INT64_T,
                    &state->ballot_type));
    DVT_TRY(DVT_MPI(MPI_Type_commit, &state->ballot_type));
    DVT_TRY(DVT_MPI(MPI_Op_create, merge_ballots, false, &state->ballot_op));
    return dvt_ops_create(state->ops);
}

static davit_status make_engine(dvt_engine **engine, dvt_comm *comm)
{
    int *ranks = davit__heap_alloc((size_t)comm->size, sizeof *ranks);
    const dvt_engine_options options = {
        .what = "a collective call", .ranks = ranks, .count = (size_t)comm->size, .blocking = true};

    for (int rank = 0; ranks && rank < comm->size; rank++)
        ranks[rank] = rank;
    const davit_status status = dvt_engine_create(
        engine, comm, ranks ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY, &options);
    davit__heap_free(ranks);
    return status;
}

davit_status dvt_group_find(dvt_group *group, dvt_comm *comm)
{
    dvt_engine **engine = &dvt_collectives_of(comm)->engine;

    if (!*engine)
        DVT_TRY(make_engine(engine, comm));
    *group = (dvt_group){*engine, comm->size, comm->rank};
    return DAVIT_SUCCESS;
}
