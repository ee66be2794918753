/* Making and releasing communicators. */
#include "mpi/comm.h"
#include "mpi/private.h"
#include "mpi/transport/ccl_library.h"
#include "mpi/transport/node.h"
#include <string.h>

bool dvt_mpi_running(void)
{
    int started = 0;
    int ended = 0;

    if (dvt_mpi_awaits_finalize())
        return true;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

static davit_status check_running(void)
{
    if (!dvt_mpi_running())
        return davit__fail(DAVIT_ERROR_MPI,
                           "MPI is not running: this call belongs between MPI_Init and "
                           "MPI_Finalize");
    return DAVIT_SUCCESS;
}

davit_status dvt_mpi_status(int code, const char *call)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;

    if (code == MPI_SUCCESS)
        return DAVIT_SUCCESS;
    MPI_Error_string(code, text, &length);
    return davit__fail(DAVIT_ERROR_MPI, "%s failed with error %d: %s", call, code, text);
}

/* Releases what a communicator holds, but not its own memory. */
static davit_status close_comm(dvt_comm *comm, bool together)
{
    davit_status status = DAVIT_SUCCESS;

    dvt_comm_leave(comm, together);
    for (int k = 0; k < DVT_ATTACHMENTS; k++) {
        const dvt_attachment *part = &comm->attached[k];
        const davit_status released =
            part->state ? part->release(part->state, together) : DAVIT_SUCCESS;
        if (released != DAVIT_SUCCESS)
            status = released;
    }
    dvt_node_close(comm);
    /* Freeing is collective, so a lone rank leaves it to MPI_Finalize. */
    if (together && comm->mpi != MPI_COMM_NULL)
        MPI_Comm_free(&comm->mpi);
    davit__heap_free(comm->node_members);
    return status;
}

static davit_status release(dvt_comm *comm, bool together)
{
    const davit_status status = close_comm(comm, together);

    davit__heap_free(comm);
    return status;
}

static void abandon(void *comm)
{
    release(comm, false);
}

static const dvt_class comm_class = {"communicator", abandon};

davit_status dvt_comm_find(dvt_comm **comm, davit_comm handle)
{
    *comm = davit__handle_get(&comm_class, handle);
    return *comm ? check_running() : DAVIT_ERROR_HANDLE;
}

int davit__comm_size(davit_comm comm)
{
    const dvt_comm *found = davit__handle_get(&comm_class, comm);

    return found ? found->size : 0;
}

davit_status dvt_comm_borrow(dvt_comm *comm, MPI_Comm mpi_comm)
{
    int between = 0;

    *comm = (dvt_comm){.mpi = mpi_comm};
    DVT_TRY(check_running());
    if (mpi_comm == MPI_COMM_NULL)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the communicator is MPI_COMM_NULL");
    DVT_TRY(DVT_MPI(MPI_Comm_test_inter, mpi_comm, &between));
    if (between)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED, "intercommunicators are not supported");
    DVT_TRY(DVT_MPI(MPI_Comm_rank, MPI_COMM_WORLD, &comm->world_rank));
    DVT_TRY(DVT_MPI(MPI_Comm_rank, mpi_comm, &comm->rank));
    return DVT_MPI(MPI_Comm_size, mpi_comm, &comm->size);
}

davit_status dvt_start_together(MPI_Comm mpi_comm)
{
    dvt_comm lent;

    DVT_TRY(dvt_comm_borrow(&lent, mpi_comm));
    return dvt_agree(&lent, davit_init(), NULL, 0);
}

davit_status dvt_comm_split_by_node(MPI_Comm *node, dvt_comm *comm)
{
    const dvt_backend *backend = davit__backend();
    MPI_Comm machine = MPI_COMM_NULL;

    DVT_TRY(DVT_MPI(MPI_Comm_split_type, comm->mpi, MPI_COMM_TYPE_SHARED, comm->rank, MPI_INFO_NULL,
                    &machine));
    const davit_status status = DVT_MPI(
        MPI_Comm_split, machine, backend->node ? backend->node(comm->world_rank) : 0, 0, node);
    MPI_Comm_free(&machine);
    DVT_TRY(status);
    DVT_TRY(DVT_MPI(MPI_Comm_rank, *node, &comm->node_rank));
    return DVT_MPI(MPI_Comm_size, *node, &comm->node_size);
}

/* One rank on the CPU sets the pace of all, so it must have been asked for. `device_rank` is a
 * rank that has a device, or the communicator's size. */
static davit_status check_no_fallback(const dvt_comm *comm, int device_rank)
{
    const char *reason = davit__backend_fallback();

    if (!reason || device_rank == comm->size)
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_BACKEND,
                       "DAVIT_BACKEND=auto fell to the CPU, while rank %d has a device (%s): give "
                       "this rank a GPU, or name its back end with DAVIT_BACKEND=host",
                       device_rank, reason);
}

/* Finds out what all ranks can do. */
static davit_status survey(dvt_comm *comm, int *device_rank)
{
    static const davit_transport settings[] = {DAVIT_TRANSPORT_NONE, DAVIT_TRANSPORT_STAGED,
                                               DAVIT_TRANSPORT_IPC, DAVIT_TRANSPORT_AWARE,
                                               DAVIT_TRANSPORT_CCL};
    const dvt_backend *backend = davit__backend();
    const int name = backend->name[0] << 8 | backend->name[1];
    int *most_tag = NULL;
    int found = 0;
    int level = MPI_THREAD_SINGLE;

    DVT_TRY(DVT_MPI(MPI_Query_thread, &level));

    int least[] = {backend->memory->ipc_export != NULL,
                   dvt_mpi_is_aware(),
                   name,
                   -name,
                   strcmp(backend->name, "host") != 0 ? comm->rank : comm->size,
                   level == MPI_THREAD_MULTIPLE,
                   dvt_ccl_applies()};
    DVT_TRY(DVT_MPI(MPI_Allreduce, MPI_IN_PLACE, least, sizeof least / sizeof *least, MPI_INT,
                    MPI_MIN, comm->mpi));
    *device_rank = least[4];
    comm->has_device = least[4] < comm->size;
    comm->threaded = least[5];
    comm->ipc = least[0] && least[2] == -least[3];
    comm->ccl = least[6] && least[2] == -least[3];
    comm->aware = least[1];
    comm->forced = settings[davit__setting(DVT_SETTING_TRANSPORT)];
    DVT_TRY(DVT_MPI(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, (void *)&most_tag, &found));
    comm->most_tag = found ? *most_tag : INT16_MAX;
    return DAVIT_SUCCESS;
}

/* The steps that need no memory of Davit's, and that every rank therefore gets through. */
static davit_status duplicate(dvt_comm *comm, MPI_Comm *node, int *device_rank, MPI_Comm mpi_comm)
{
    comm->mpi = MPI_COMM_NULL;
    DVT_TRY(DVT_MPI(MPI_Comm_dup, mpi_comm, &comm->mpi));
    DVT_TRY(DVT_MPI(MPI_Comm_set_errhandler, comm->mpi, MPI_ERRORS_RETURN));
    DVT_TRY(dvt_comm_split_by_node(node, comm));
    return survey(comm, device_rank);
}

static davit_status allocate(dvt_comm **comm, davit_comm *handle, const dvt_comm *draft)
{
    *comm = davit__heap_alloc(1, sizeof **comm);
    if (!*comm)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    **comm = *draft;
    (*comm)->node_members = davit__heap_alloc((size_t)draft->node_size, sizeof(int));
    if ((*comm)->node_members)
        *handle = davit__handle_create(&comm_class, *comm);
    return *handle ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY;
}

static davit_status read_options(dvt_comm *draft, const davit_comm *comm,
                                 const davit_comm_options *given)
{
    davit_comm_options options;

    DVT_NEED(comm);
    DVT_TRY(davit__options_read(&options, sizeof options, given));
    draft->queued = options.queued;
    return DAVIT_SUCCESS;
}

/* Collective. Each step is agreed on, so that all ranks undo the same ones. */
static davit_status open_parts(dvt_comm *comm, MPI_Comm node)
{
    DVT_TRY(DVT_MPI(MPI_Allgather, &comm->rank, 1, MPI_INT, comm->node_members, 1, MPI_INT, node));

    davit_status status = dvt_node_open(comm, node);
    if (status == DAVIT_SUCCESS)
        status = dvt_engines_open(comm);
    if (status == DAVIT_SUCCESS)
        status = dvt_comm_enlist(comm);
    DVT_TRY(dvt_agree(comm, status, NULL, 0));
    if (comm->forced != DAVIT_TRANSPORT_NONE)
        DVT_TRY(dvt_agree(comm, dvt_transport_attach(comm), NULL, 0));
    DVT_TRY(dvt_agree(comm, dvt_messages_open(comm), NULL, 0));
    return dvt_collectives_open(comm);
}

static davit_status create(davit_comm *result, MPI_Comm mpi_comm, const davit_comm_options *options,
                           bool looped)
{
    dvt_comm draft;
    dvt_comm *comm = NULL;
    davit_comm handle = NULL;
    MPI_Comm node = MPI_COMM_NULL;
    int device_rank = 0;

    DVT_TRY(dvt_comm_borrow(&draft, mpi_comm));
    draft.looped = looped;
    davit_status status = duplicate(&draft, &node, &device_rank, mpi_comm);
    if (status == DAVIT_SUCCESS) {
        status = check_no_fallback(&draft, device_rank);
        if (status == DAVIT_SUCCESS)
            status = read_options(&draft, result, options);
        if (status == DAVIT_SUCCESS)
            status = allocate(&comm, &handle, &draft);

        const dvt_term terms[] = {{"DAVIT_TRANSPORT", draft.forced}, {"queued", draft.queued}};
        status = dvt_agree(&draft, status, terms, sizeof terms / sizeof *terms);
    }
    if (status == DAVIT_SUCCESS && comm)
        status = open_parts(comm, node);
    if (node != MPI_COMM_NULL)
        MPI_Comm_free(&node);
    if (status == DAVIT_SUCCESS && result) {
        dvt_profile_join(comm);
        *result = handle;
        return DAVIT_SUCCESS;
    }

    davit__quiet_begin();
    if (handle)
        davit__handle_take(&comm_class, handle);
    if (comm)
        release(comm, true);
    else
        close_comm(&draft, true);
    davit__quiet_end();
    return status;
}

davit_status davit_comm_create(davit_comm *comm, MPI_Comm mpi_comm)
{
    DVT_TRY(DVT_CALL_LIGHT(dvt_start_together(mpi_comm)));
    return DVT_CALL(create(comm, mpi_comm, NULL, false), "%s", "");
}

davit_status davit_comm_create_with(davit_comm *comm, MPI_Comm mpi_comm,
                                    const davit_comm_options *options)
{
    DVT_TRY(DVT_CALL_LIGHT(dvt_start_together(mpi_comm)));
    return DVT_CALL(create(comm, mpi_comm, options, false), "%s", "");
}

davit_status davit__comm_create_looped(davit_comm *comm, MPI_Comm mpi_comm,
                                       const davit_comm_options *options)
{
    return DVT_CALL(create(comm, mpi_comm, options, true), "%s", "");
}

void davit__comm_deny_sharing(davit_comm comm)
{
    dvt_comm *found = NULL;

    if (dvt_comm_find(&found, comm) == DAVIT_SUCCESS)
        found->denies_sharing = true;
}

static davit_status destroy(davit_comm handle)
{
    dvt_comm *comm = NULL;
    davit_status status = DAVIT_SUCCESS;

    DVT_TRY(dvt_comm_find(&comm, handle));
    if (comm->users > 0)
        status = davit__fail(DAVIT_ERROR_STATE,
                             "%d plans or requests of the communicator are still alive",
                             (int)comm->users);

    const davit_status agreed = dvt_comm_is_revoked(comm)
                                    ? status
                                    : dvt_agree_in(comm, "davit_comm_destroy", status, NULL, 0);
    /* The ranks of a revoked communicator cannot meet, so each leaves when it comes. */
    const bool together = !dvt_comm_is_revoked(comm);
    if (status != DAVIT_SUCCESS || (together && agreed != DAVIT_SUCCESS))
        return agreed;
    davit__handle_take(&comm_class, handle);
    if (!together)
        dvt_comm_leave(comm, true);
    status = release(comm, together);
    return status != DAVIT_SUCCESS ? status : agreed;
}

davit_status davit_comm_destroy(davit_comm comm)
{
    return DVT_CALL(destroy(comm), "comm=%p", (void *)comm);
}
