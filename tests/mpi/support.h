/* What the MPI tests share. Include it first. */
#ifndef DVT_TESTS_MPI_SUPPORT_H
#define DVT_TESTS_MPI_SUPPORT_H

#include "tests/support.h"

#include "davit_mpi.h"
#include <dlfcn.h>

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer stops if a library of .ci/thread.supp is unloaded, as MPI_Finalize would do. */
__attribute__((visibility("default"))) int dlclose(void *library)
{
    (void)library;
    return 0;
}
#endif

static inline int world_rank(void)
{
    int rank = 0;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static inline int world_size(void)
{
    int size = 0;

    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

static inline bool on_gpu(void)
{
    return on_backend("cuda") || on_backend("hip");
}

/* The transports that can run here, up to a NULL: aware needs an MPI that takes device pointers, or
 * a back end whose memory any MPI reaches. */
static inline const char *const *usable_transports(void)
{
    static const char *const all[] = {"aware", "staged", "ipc", NULL};
    void *symbol = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    int (*is_aware)(void) = NULL;

    memcpy((void *)&is_aware, (const void *)&symbol, sizeof is_aware);
    return !on_gpu() || (is_aware && is_aware() == 1) ? all : all + 1;
}

static inline int select_device(void **state)
{
    (void)state;
    assert_ok(davit_mpi_select_device(MPI_COMM_WORLD));
    return 0;
}

/* A rank that failed has left the others waiting, so it ends the job. */
static inline int run_under_mpi(const struct CMUnitTest *tests, size_t count)
{
    int started = 0;

    MPI_Initialized(&started);
    if (!started)
        MPI_Init(NULL, NULL);
    cmocka_set_test_filter(getenv("CMOCKA_TEST_FILTER")); /* as cmocka 1.1.7 does by itself */
    for (size_t k = 0; k < count; k++) {
        if (_cmocka_run_group_tests(tests[k].name, &tests[k], 1, k == 0 ? select_device : NULL,
                                    k + 1 == count ? finalize_and_balance : NULL) != 0)
            MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
    return 0;
}

/* For tests that queue over every transport. */
static inline void start_mpi_with_threads(void)
{
    int level = 0;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
}

#define RUN_UNDER_MPI(tests) run_under_mpi(tests, sizeof(tests) / sizeof *(tests))

#endif
