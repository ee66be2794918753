#include "mpi/transport/ccl_library.h"
#include <dlfcn.h>
#include <string.h>

static const char *library_name(void)
{
    const char *named = davit__setting_text(DVT_SETTING_CCL_LIBRARY);
    const char *backend = davit__backend()->name;

    if (*named)
        return named;
    if (strcmp(backend, "cuda") == 0)
        return "libnccl.so.2";
    return strcmp(backend, "hip") == 0 ? "librccl.so.1" : NULL;
}

bool dvt_ccl_applies(void)
{
    return library_name() && !davit__backend()->synchronous;
}

davit_status dvt_ccl_load(dvt_ccl_library *library)
{
    const struct {
        const char *name;
        void *place;
    } calls[] = {{"ncclGetUniqueId", (void *)&library->make_id},
                 {"ncclCommInitRank", (void *)&library->join},
                 {"ncclCommAbort", (void *)&library->abort},
                 {"ncclGroupStart", (void *)&library->group_start},
                 {"ncclGroupEnd", (void *)&library->group_end},
                 {"ncclSend", (void *)&library->send},
                 {"ncclRecv", (void *)&library->receive},
                 {"ncclGetErrorString", (void *)&library->describe}};
    void *handle = dlopen(library_name(), RTLD_NOW | RTLD_LOCAL);

    for (size_t k = 0; k < sizeof calls / sizeof *calls; k++) {
        void *symbol = handle ? dlsym(handle, calls[k].name) : NULL;

        if (!symbol)
            return davit__fail(
                DAVIT_ERROR_UNSUPPORTED,
                "DAVIT_TRANSPORT=ccl needs NCCL or RCCL, in LD_LIBRARY_PATH or named "
                "by DAVIT_CCL_LIBRARY: %s",
                dlerror());
        memcpy(calls[k].place, (const void *)&symbol, sizeof symbol);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_ccl_status(const dvt_ccl_library *library, int error, const char *call)
{
    if (error == 0)
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_RUNTIME, "%s failed: %s; NCCL_DEBUG=WARN tells more", call,
                       library->describe(error));
}
