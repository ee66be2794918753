/* Many threads that load, look up and launch at once, and the threads that run kernels. */
#include "tests/module/harness.h"

#include <dirent.h>
#include <pthread.h>

enum { CALLERS = 8, POINTS = 200000 };

#define TOTAL \
    DIALECT "DAVIT_KERNEL(total, over(i), sum(double, s)) { DAVIT_SUM(s, 1.0 / (i + 1)); }"

typedef struct caller {
    davit_module module;
    int device;
    davit_status status;
    double total;
} caller;

static davit_status add_up(caller *me)
{
    davit_kernel kernel;
    davit_module own;

    DVT_TRY(davit_device_set(me->device));
    DVT_TRY(davit_module_create(&own, TOTAL, NULL));
    for (int round = 0; round < 20; round++) {
        DVT_TRY(davit_kernel_get(&kernel, round % 2 ? own : me->module, "total"));
        DVT_TRY(davit_launch_count(kernel, POINTS, ARGS(SCALAR(&me->total, DOUBLE)), NULL));
    }
    return davit_module_destroy(own);
}

static void *call(void *data)
{
    caller *me = data;

    me->status = add_up(me);
    if (me->status != DAVIT_SUCCESS)
        print_error("%s\n", davit_last_error());
    return NULL;
}

static caller first_caller(const char *host_threads)
{
    caller first = {0};

    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("HOST_THREADS", host_threads));
    assert_ok(davit_module_create(&first.module, TOTAL, NULL));
    assert_ok(add_up(&first));
    assert_true(first.total > 12.78 && first.total < 12.79);
    return first;
}

static void all_get_the_same_bits(void **state)
{
    const double alone = first_caller("1").total;
    const caller first = first_caller("4");
    pthread_t threads[CALLERS];
    caller callers[CALLERS];
    int devices;

    (void)state;
    assert_ok(davit_device_count(&devices));
    for (int k = 0; k < CALLERS; k++) {
        callers[k] = (caller){.module = first.module, .device = k % devices};
        assert_int_equal(pthread_create(&threads[k], NULL, call, &callers[k]), 0);
    }
    for (int k = 0; k < CALLERS; k++)
        assert_int_equal(pthread_join(threads[k], NULL), 0);
    for (int k = 0; k < CALLERS; k++)
        assert_true(callers[k].status == DAVIT_SUCCESS && callers[k].total == alone);
}

static int threads_now(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;

    assert_non_null(tasks);
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

/* A thread stays in the list for a moment after it is joined. */
static void await_threads(int count)
{
    for (int tries = 0; threads_now() != count && tries < 10000; tries++)
        usleep(1000);
    assert_int_equal(threads_now(), count);
}

static void workers_follow_the_settings_and_end(void **state)
{
    (void)state;
    if (!on_backend("host"))
        skip_because("only the host back end has workers");
    first_caller("3");
    const int others = threads_now() - 2;

    first_caller("5");
    await_threads(others + 4);
    assert_int_equal(setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "100000", 1), 0);
    first_caller("0");
    await_threads(others);
    assert_int_equal(unsetenv("OMPI_COMM_WORLD_LOCAL_SIZE"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_follow_the_settings_and_end),
        cmocka_unit_test(all_get_the_same_bits),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
