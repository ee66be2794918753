/* Fails each allocation and each call of the back end in turn, on one rank. No rank may hang or
 * report success for wrong data, and the communicator must go on working. */
#include "tests/collective/trial.h"

#include "backend/check/check.h"
#include <stdio.h>

typedef enum fault { HEAP, BACKEND } fault;

static void arm(fault which, int64_t nth, bool lasting)
{
    char text[32];

    snprintf(text, sizeof text, "%ld", (long)nth);
    if (which == HEAP) {
        davit__heap_fail(nth, lasting);
        return;
    }
    davit__check_faults();
    assert_ok(davit_setting_set("CHECK_FAIL_LASTING", lasting ? "on" : "off"));
    assert_ok(davit_setting_set("CHECK_FAIL_CALL", text));
}

/* Says whether the fault happened. */
static bool disarm(fault which, int64_t nth)
{
    if (which == HEAP)
        return davit__heap_fail(0, false) >= nth;
    assert_ok(davit_setting_set("CHECK_FAIL_CALL", NULL));
    return davit__check_faults() > 0;
}

static int on_any_rank(int holds)
{
    MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    return holds;
}

/* Says whether the call was long enough for the fault. */
static bool try_fault(int *failures, fault which, int64_t nth, kind call, scale size,
                      davit_comm comm)
{
    const uint64_t seed = 100 + (uint64_t)call * SCALES + size + (uint64_t)current_setup.node_ranks;
    const bool victim = world_rank() == (int)(seed + which) % world_size();
    trial run;

    trial_open(&run, seed, call, size, seed % 2 ? HOME_DEVICE : HOMES, NULL);
    if (victim)
        arm(which, nth, nth % 2);
    const davit_status status = trial_call(&run, comm);
    const bool struck = on_any_rank(victim && disarm(which, nth));

    if (status == DAVIT_SUCCESS || !struck) {
        assert_ok(status);
        trial_check(&run);
    }
    *failures += on_any_rank(status != DAVIT_SUCCESS);
    trial_close(&run);
    return struck;
}

static void sweep(fault which, davit_comm comm)
{
    static const kind calls[] = {ALLREDUCE, ALLTOALLV, IALLREDUCE, REDUCE, BROADCAST, GATHER};
    int failures = 0;

    for (size_t k = 0; k < sizeof calls / sizeof *calls; k++)
        for (int size = k < 3 ? TINY : LARGE; size < SCALES; size++)
            for (int64_t nth = 1; try_fault(&failures, which, nth, calls[k], (scale)size, comm);)
                nth++;
    assert_true(failures > 10);
}

ON_EACH_SETUP(any_allocation_may_fail)
{
    sweep(HEAP, comm);
}

ON_EACH_SETUP(any_call_of_the_back_end_may_fail)
{
    sweep(BACKEND, comm);
}

static void making_a_communicator_may_fail(void **state)
{
    int64_t nth = 0;

    (void)state;
    for (bool struck = true; struck;) {
        davit_comm comm = NULL;

        nth++;
        if (world_rank() == 0)
            arm(HEAP, nth, false);
        const davit_status status = davit_comm_create(&comm, MPI_COMM_WORLD);
        struck = on_any_rank(world_rank() == 0 && disarm(HEAP, nth));
        if (struck && status == DAVIT_ERROR_OUT_OF_MEMORY)
            continue;
        assert_ok(status);
        try_once(comm, 1, ALLREDUCE, TINY, HOMES, NULL);
        assert_ok(davit_comm_destroy(comm));
    }
    assert_true(nth > 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(making_a_communicator_may_fail),
                                       cmocka_unit_test(any_allocation_may_fail),
                                       cmocka_unit_test(any_call_of_the_back_end_may_fail)};

    return RUN_UNDER_MPI(tests);
}
