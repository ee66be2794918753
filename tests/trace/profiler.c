/* A plugin's ranges reach a profiler. This program poses as one: for NVTX if it is compiled for
 * CUDA, and for ROCTx if for AMD. It needs no GPU. */
#include "tests/support.h"

#include "backend/gpu/vendor.h"

static char seen[64];

__attribute__((unused)) static int note(const char *text)
{
    const size_t length = strlen(seen);

    return snprintf(seen + length, sizeof seen - length, "%s;", text);
}

#if !defined(DAVIT_PLUGIN_CUDA)
#define CAN_POSE true
int roctxRangePushA(const char *name);
int roctxRangePop(void);

int roctxRangePushA(const char *name)
{
    return note(name);
}

int roctxRangePop(void)
{
    return note("end");
}
#elif __has_include(<nvtx3/nvToolsExt.h>)
#define CAN_POSE true
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

static int note_end(void)
{
    return note("end");
}

static int attach(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable functions;
    unsigned count;

    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &functions, &count);
    *functions[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)note;
    *functions[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)note_end;
    return 1;
}

NvtxInitializeInjectionNvtxFunc_t InitializeInjectionNvtx2_fnptr = attach;
#else
#define CAN_POSE false
#endif

static void ranges_reach_the_profiler(void **state)
{
    (void)state;
    if (!CAN_POSE)
        skip_because("the toolkit has no NVTX headers");
    dvt_gpu_range_begin("step");
    dvt_gpu_range_begin("halo %s");
    dvt_gpu_range_end();
    dvt_gpu_range_end();
    assert_string_equal(seen, "step;halo %s;end;end;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranges_reach_the_profiler)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
