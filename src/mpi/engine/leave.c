/* Ending an engine's links: with the neighbours, or alone. */
#include "mpi/engine/link.h"

static davit_status has_left(bool *holds, dvt_engine *engine, dvt_link *link)
{
    /* A neighbour that began another exchange is heard out, so that it is not left hanging. */
    DVT_TRY(dvt_link_settled(holds, engine, link));
    if (*holds && !link->closed) {
        link->got_sent = false;
        *holds = false;
    }
    return DAVIT_SUCCESS;
}

/* Each end unmaps before it says BYE, so whoever has heard BYE may let its slabs go. */
static davit_status take_leave(dvt_engine *engine)
{
    DVT_TRY(dvt_engine_discard(engine));
    engine->leaving = true;
    EACH_LINK (link, engine) {
        dvt_imports_close(link);
        DVT_TRY(dvt_link_listen(engine, link));
        DVT_TRY(dvt_link_say_bye(engine, link));
        DVT_TRY(dvt_link_expect_all(engine, link));
    }
    DVT_TRY(dvt_engine_await(engine, has_left));
    EACH_LINK (link, engine) {
        DVT_TRY(dvt_wait_all(engine->comm, &link->parked, 1, engine->what, link->rank));
        DVT_TRY(dvt_late_end(engine, link, &link->late[0], true));
        DVT_TRY(dvt_late_end(engine, link, &link->late[1], true));
        dvt_exports_release(link, UINT64_MAX);
    }
    return DAVIT_SUCCESS;
}

static davit_status has_drained(bool *holds, dvt_engine *engine, dvt_link *link)
{
    bool settled = true;
    bool taken = false;

    if (engine->started)
        DVT_TRY(dvt_link_settled(&settled, engine, link));
    DVT_TRY(dvt_test_all(&taken, &link->parked, 1));
    DVT_TRY(dvt_late_end(engine, link, &link->late[0], false));
    DVT_TRY(dvt_late_end(engine, link, &link->late[1], false));
    *holds = (settled && taken && !link->late[0].requests && !link->late[1].requests) ||
             MPI_Wtime() > engine->deadline;
    return DAVIT_SUCCESS;
}

/* The pools are about to go, so neighbours get some time to take their data. This end takes theirs
 * meanwhile, since they may be waiting in the same way. */
static void drain(dvt_engine *engine)
{
    enum { GRACE_SECONDS = 10 };

    engine->leaving = true;
    engine->deadline = MPI_Wtime() + GRACE_SECONDS;
    dvt_engine_await(engine, has_drained);
}

static void leave_alone(dvt_engine *engine)
{
    davit__quiet_begin();
    if (dvt_mpi_running() && !engine->broken && !engine->leaving)
        drain(engine);
    EACH_LINK (link, engine) {
        dvt_imports_close(link);
        if (dvt_mpi_running())
            dvt_link_abandon(link);
        /* The peer may still write into an inbox that it maps, so that is never reused. */
        for (int k = 0; k < 2 && link->mappings; k++)
            if (link->inboxes[k].memory == DAVIT_MEMORY_DEVICE)
                link->inboxes[k] = (dvt_buffer){0};
    }
    davit__quiet_end();
}

davit_status dvt_engine_leave(dvt_engine *engine, bool together)
{
    davit_status status = DAVIT_SUCCESS;

    together = together && !engine->broken;
    if (together && !dvt_mpi_running())
        status = davit__fail(DAVIT_ERROR_MPI, "a plan must be destroyed before MPI_Finalize");
    else if (together)
        status = take_leave(engine);
    if (!together || status != DAVIT_SUCCESS)
        leave_alone(engine);
    return status;
}
