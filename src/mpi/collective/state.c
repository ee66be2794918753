/* What the collectives keep with a communicator. */
#include "mpi/collective/collective.h"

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
    if (together && state->across != MPI_COMM_NULL)
        MPI_Comm_free(&state->across);
    if (together && state->mpi != MPI_COMM_NULL)
        MPI_Comm_free(&state->mpi);
}

static davit_status release(void *attached, bool together)
{
    dvt_collectives *state = attached;
    davit_status status = DAVIT_SUCCESS;

    dvt_pending_delist(state);
    for (int scope = 0; scope < DVT_SCOPES; scope++) {
        const davit_status destroyed = dvt_engine_destroy(state->engines[scope], together);
        if (destroyed != DAVIT_SUCCESS)
            status = destroyed;
    }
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
    state->mpi = state->across = MPI_COMM_NULL;
    state->ballot_type = MPI_DATATYPE_NULL;
    state->ballot_op = MPI_OP_NULL;
    for (int op = 0; op < DVT_REDUCTIONS; op++)
        state->ops[op] = MPI_OP_NULL;
    pthread_mutex_init(&state->lock, NULL);
    comm->attached[DVT_ATTACH_COLLECTIVES] = (dvt_attachment){state, release};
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

static davit_status split_lanes(dvt_collectives *state, const dvt_comm *comm)
{
    state->lanes = comm->node_size;
    if (comm->node_size == comm->size)
        return DAVIT_SUCCESS;
    DVT_TRY(DVT_MPI(MPI_Allreduce, MPI_IN_PLACE, &state->lanes, 1, MPI_INT, MPI_MIN, comm->mpi));
    return DVT_MPI(MPI_Comm_split, comm->mpi,
                   comm->node_rank < state->lanes ? comm->node_rank : MPI_UNDEFINED, 0,
                   &state->across);
}

davit_status dvt_collectives_open(dvt_comm *comm)
{
    DVT_TRY(dvt_agree(comm, attach(comm), NULL, 0));

    dvt_collectives *state = dvt_collectives_of(comm);
    DVT_TRY(DVT_MPI(MPI_Comm_dup, comm->mpi, &state->mpi));
    DVT_TRY(split_lanes(state, comm));
    DVT_TRY(DVT_MPI(MPI_Type_contiguous, sizeof(dvt_ballot) / sizeof(int64_t), MPI_INT64_T,
                    &state->ballot_type));
    DVT_TRY(DVT_MPI(MPI_Type_commit, &state->ballot_type));
    DVT_TRY(DVT_MPI(MPI_Op_create, merge_ballots, false, &state->ballot_op));
    return dvt_ops_create(state->ops);
}

static davit_status make_engine(dvt_engine **engine, dvt_comm *comm, const dvt_group *group)
{
    int *all = group->ranks ? NULL : davit__heap_alloc((size_t)group->size, sizeof *all);
    const int *ranks = group->ranks ? group->ranks : all;

    for (int rank = 0; all && rank < group->size; rank++)
        all[rank] = rank;
    const davit_status status =
        dvt_engine_create(engine, comm, ranks ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY, ranks,
                          (size_t)group->size, "a collective call");
    davit__heap_free(all);
    return status;
}

davit_status dvt_group_find(dvt_group *group, dvt_comm *comm, dvt_scope scope)
{
    const bool node = scope == DVT_SCOPE_NODE || comm->node_size == comm->size;
    dvt_engine **engine = &dvt_collectives_of(comm)->engines[node ? DVT_SCOPE_NODE : DVT_SCOPE_ALL];

    *group = node ? (dvt_group){NULL, comm->node_members, comm->node_size, comm->node_rank}
                  : (dvt_group){NULL, NULL, comm->size, comm->rank};
    if (!*engine)
        DVT_TRY(make_engine(engine, comm, group));
    group->engine = *engine;
    return DAVIT_SUCCESS;
}
