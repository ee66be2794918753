/* Which device and which back end a rank or a thread gets. */
#include "tests/mpi/support.h"

#include <pthread.h>
#include <stdio.h>

enum { DEVICES = 8 };

static const char *const launchers[][3] = {
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_SIZE"},
    {"MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE"},
    {"FLUX_TASK_LOCAL_ID", "FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
    {"PALS_LOCAL_RANKID", "PALS_RANKID", NULL},
    {"SLURM_LOCALID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

enum { LAUNCHERS = sizeof launchers / sizeof *launchers };

static void restart(const char *backend, const char *devices)
{
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("BACKEND", backend));
    assert_ok(davit_setting_set("CHECK_DEVICES", devices));
}

static void need_one_machine(void)
{
    MPI_Comm machine = MPI_COMM_NULL;
    int size = 0;

    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &size);
    MPI_Comm_free(&machine);
    if (size < world_size())
        skip_because("it takes a rank's number for its place on the node");
}

static int current(void)
{
    int device = -1;

    assert_ok(davit_device_get(&device));
    return device;
}

static int selected(MPI_Comm comm)
{
    assert_ok(davit_device_set(DEVICES - 1));
    assert_ok(davit_mpi_select_device(comm));
    return current();
}

static void ranks_of_small_communicators_get_their_own_devices(void **unused)
{
    MPI_Comm part = MPI_COMM_NULL;

    (void)unused;
    need_one_machine();
    restart("check", "8");
    assert_int_equal(selected(MPI_COMM_SELF), world_rank());
    MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, 0, &part);
    assert_int_equal(selected(part), world_rank());
    MPI_Comm_free(&part);
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", "2"));
    assert_int_equal(selected(MPI_COMM_SELF), world_rank() % 2);
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", NULL));
}

static void publish(int launcher, int place, int rank, int size)
{
    const int values[] = {place, rank, size};
    char text[16];

    for (int k = 0; k < 3 && launchers[launcher][k]; k++) {
        snprintf(text, sizeof text, "%d", values[k]);
        setenv(launchers[launcher][k], text, 1);
    }
}

static void only_the_launcher_of_this_job_is_believed(void **unused)
{
    const int rank = world_rank();
    const int size = world_size();

    (void)unused;
    need_one_machine();
    restart("check", "8");
    for (int inner = 0; inner < LAUNCHERS; inner++) {
        for (int outer = 0; outer < LAUNCHERS; outer++)
            publish(outer, 0, launchers[outer][2] ? rank : rank + 1, size + 1);
        assert_error(davit_mpi_select_device(MPI_COMM_SELF), DAVIT_ERROR_UNSUPPORTED,
                     "pass MPI_COMM_WORLD");
        assert_int_equal(selected(MPI_COMM_WORLD), rank);
        publish(inner, size - 1 - rank, rank, size);
        assert_int_equal(selected(MPI_COMM_SELF), size - 1 - rank);
    }
    for (int k = 0; k < LAUNCHERS; k++)
        unsetenv(launchers[k][0]);
    restart("check", "1");
    assert_ok(davit_mpi_select_device(MPI_COMM_SELF));
}

static void *allocate(void *device)
{
    davit_pointer_info info = {.size = sizeof info, .device = -1};
    void *data = NULL;

    if (*(int *)device >= 0)
        davit_device_set(*(int *)device);
    if (davit_alloc(&data, 8, DAVIT_MEMORY_DEVICE, NULL) == DAVIT_SUCCESS)
        davit_pointer_query(&info, data);
    davit_free(data, NULL);
    *(int *)device = info.device;
    return NULL;
}

/* Where a new thread allocates, after it has set `device` unless that is -1. */
static int worker_allocates_on(int device)
{
    pthread_t worker;

    assert_int_equal(pthread_create(&worker, NULL, allocate, &device), 0);
    assert_int_equal(pthread_join(worker, NULL), 0);
    return device;
}

static void first_choice_is_the_default_of_other_threads(void **unused)
{
    int own = -1;

    (void)unused;
    need_one_machine();
    restart("check", "8");
    assert_ok(davit_init());
    assert_int_equal(worker_allocates_on(-1), 0);
    assert_error(davit_device_set(DEVICES), DAVIT_ERROR_DEVICE, NULL);
    assert_ok(davit_device_set(5));
    assert_ok(davit_device_set(6));
    assert_int_equal(worker_allocates_on(4), 4);
    assert_int_equal(worker_allocates_on(-1), 5);
    assert_ok(davit_mpi_select_device(MPI_COMM_WORLD));
    assert_int_equal(worker_allocates_on(-1), world_rank());

    restart("check", "8");
    assert_int_equal(current(), 0);
    assert_int_equal(worker_allocates_on(3), 3);
    assert_int_equal(current(), 3);

    /* The main thread stays where it has worked. */
    restart("check", "8");
    allocate(&own);
    assert_int_equal(worker_allocates_on(3), 3);
    assert_int_equal(current(), own);
}

static davit_status join(const char *others, const char *last)
{
    davit_comm comm = NULL;

    restart(world_rank() == world_size() - 1 ? last : others, NULL);
    DVT_TRY(davit_comm_create(&comm, MPI_COMM_WORLD));
    return davit_comm_destroy(comm);
}

static void rank_that_falls_to_the_cpu_is_named(void **unused)
{
    char words[64];

    (void)unused;
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("ROCR_VISIBLE_DEVICES", "", 1);
    snprintf(words, sizeof words, "on rank %d: DAVIT_BACKEND=auto fell", world_size() - 1);
    assert_error(join("check", "auto"), DAVIT_ERROR_BACKEND, words);
    assert_error(join("check", "auto"), DAVIT_ERROR_BACKEND, "rank 0 has a device (cuda: ");
    assert_ok(join("check", "host"));
    assert_ok(join("host", "auto"));
    assert_ok(join("auto", "auto"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_of_small_communicators_get_their_own_devices),
        cmocka_unit_test(only_the_launcher_of_this_job_is_believed),
        cmocka_unit_test(first_choice_is_the_default_of_other_threads),
        cmocka_unit_test(rank_that_falls_to_the_cpu_is_named),
    };

    return RUN_UNDER_MPI(tests);
}
