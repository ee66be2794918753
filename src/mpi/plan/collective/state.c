/* What the collectives keep with a communicator. */
#include "mpi/detector.h"
#include "mpi/plan/collective/tree.h"

static davit_status release(void *attached, bool together)
{
    dvt_collectives *state = attached;

    dvt_engine_destroy(state->engine);
    dvt_tree_destroy(state->trees[false]);

    const davit_status status = dvt_tree_destroy(state->trees[true]);
    dvt_detector_close(state->comm, together);
    if (dvt_mpi_running()) {
        dvt_reductions_reap();
        for (int op = 0; op < state->op_count; op++)
            MPI_Op_free(&state->ops[op]);
        if (state->short_type != MPI_DATATYPE_NULL)
            MPI_Type_free(&state->short_type);
    }
    davit__heap_free(state->spare);
    davit__heap_free(state);
    return status;
}

static davit_status attach(dvt_comm *comm)
{
    dvt_collectives *state = davit__heap_alloc(1, sizeof *state);

    if (!state)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    state->comm = comm;
    state->short_type = MPI_DATATYPE_NULL;
    comm->attached[DVT_ATTACH_COLLECTIVES] = (dvt_attachment){.state = state, .release = release};
    for (; state->op_count < DVT_REDUCTIONS; state->op_count++) {
        const bool plain = state->op_count != DVT_OP_COPIES;

        DVT_TRY(DVT_MPI(MPI_Op_create, dvt_operations[state->op_count], plain,
                        &state->ops[state->op_count]));
    }
    return dvt_copy_type_create(&state->short_type, 1);
}

davit_status dvt_collectives_open(dvt_comm *comm)
{
    return dvt_detector_open(comm, attach(comm));
}
