/* Named ranges for AMD's profilers. ROCTx is optional and has changed its library, so it is looked
 * for at the first range: first the one that a profiler or the program has loaded. */
#ifndef DVT_GPU_RANGE_ROCTX_H
#define DVT_GPU_RANGE_ROCTX_H

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static pthread_once_t roctx_once = PTHREAD_ONCE_INIT;
static int (*roctx_push)(const char *name);
static int (*roctx_pop)(void);

static bool roctx_take(void *library)
{
    void *push = dlsym(library, "roctxRangePushA");
    void *pop = dlsym(library, "roctxRangePop");

    if (!push || !pop)
        return false;
    memcpy((void *)&roctx_push, (void *)&push, sizeof push);
    memcpy((void *)&roctx_pop, (void *)&pop, sizeof pop);
    return true;
}

static void roctx_find(void)
{
    static const char *const names[] = {"librocprofiler-sdk-roctx.so.1",
                                        "librocprofiler-sdk-roctx.so", "libroctx64.so.4",
                                        "libroctx64.so"};
    bool found = roctx_take(RTLD_DEFAULT);

    for (size_t k = 0; k < sizeof names / sizeof *names && !found; k++) {
        void *library = dlopen(names[k], RTLD_NOW | RTLD_LOCAL);

        found = library && roctx_take(library);
    }
}

static int gpu_range_push(const char *name)
{
    pthread_once(&roctx_once, roctx_find);
    return roctx_push ? roctx_push(name) : 0;
}

/* It follows a push on the same thread. */
static int gpu_range_pop(void)
{
    return roctx_pop ? roctx_pop() : 0;
}

#endif
