/* Loading code objects, and launching their kernels. */
#include "backend/gpu/image.h"
#include "backend/gpu/vendor.h"
#include <string.h>

/* The copy of the image is aligned and terminated, and stays since HIP may read it later. */
typedef struct loaded {
    gpu_module module;
    max_align_t image[];
} loaded;

davit_status dvt_gpu_load(void **module, const void *image, size_t bytes, const char *what,
                          int device)
{
    char target[GPU_TARGET_BYTES];
    const davit_status status = dvt_gpu_target(target, device);

    if (status != DAVIT_SUCCESS)
        return status;
    const char *fault = dvt_gpu_image_fault(image, bytes, target);

    if (fault)
        return dvt_gpu_core->fail(DAVIT_ERROR_COMPILE, "%s: device %d is %s, and %s", what, device,
                                  target, fault);
    loaded *made = dvt_gpu_core->heap_alloc(1, sizeof *made + bytes + 1);

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    memcpy(made->image, image, bytes);
    GPU_CALL(load, device, gpuModuleLoadData(&made->module, made->image));
    if (load.error != GPU_SUCCESS) {
        char line[256];

        dvt_gpu_core->heap_free(made);
        (void)snprintf(line, sizeof line, "%s: device %d is %s", what, device, target);
        return dvt_gpu_call_fail(&load, DAVIT_ERROR_COMPILE, line);
    }
    *module = made;
    return DAVIT_SUCCESS;
}

static davit_status load(void **module, const void *image, size_t bytes, int device)
{
    return dvt_gpu_load(module, image, bytes, "the code object does not load", device);
}

static void unload(void *module, int device)
{
    GPU_RELEASE(device, gpuModuleUnload(((const loaded *)module)->module));
    dvt_gpu_core->heap_free(module);
}

static davit_status fail_lookup(const dvt_gpu_call *call, const char *kind, const char *name)
{
    if (call->error == GPU_ERROR_NOT_FOUND)
        return dvt_gpu_core->fail(DAVIT_ERROR_NOT_FOUND, "the module has no %s \"%s\"", kind, name);
    return dvt_gpu_call_fail(call, DAVIT_ERROR_RUNTIME, NULL);
}

/* A kernel's handle is the vendor's, plus 1 if it may be launched early. That spares each launch
 * two questions to the vendor. */
static bool may_start_early(const void *kernel)
{
    return (uintptr_t)kernel % 2;
}

static davit_status find_kernel(void **kernel, void *module, const char *name, int device)
{
    const loaded *in = module;
    gpu_function found = NULL;

    GPU_CALL(asked, device, gpuModuleGetFunction(&found, in->module, name));
    if (asked.error != GPU_SUCCESS)
        return fail_lookup(&asked, "kernel", name);
    *kernel = found;
#ifdef GPU_LAUNCHES_EARLY
    bool early = false;

    GPU_TRY(device, gpu_may_launch_early(&early, found));
    *kernel = (char *)found + early;
#endif
    return DAVIT_SUCCESS;
}

static davit_status find_symbol(void **address, size_t *bytes, void *module, const char *name,
                                int device)
{
    const loaded *in = module;
    void *found = NULL;
    size_t size = 0;

    GPU_CALL(asked, device, gpuModuleGetGlobal(&found, &size, in->module, name));
    if (asked.error != GPU_SUCCESS)
        return fail_lookup(&asked, "symbol", name);
    *address = found;
    *bytes = size;
    return DAVIT_SUCCESS;
}

/* The vendor would drop the high bits of these. */
static davit_status check_launch(const dvt_launch *launch)
{
    static const uint64_t most = GPU_MAX_AXIS_THREADS;

    for (int axis = 0; axis < 3; axis++)
        if ((uint64_t)launch->grid[axis] * launch->block[axis] > most)
            return dvt_gpu_core->fail(DAVIT_ERROR_UNSUPPORTED,
                                      "%u blocks of %u threads on axis %d are more than the device "
                                      "can count",
                                      launch->grid[axis], launch->block[axis], axis);
    if (launch->shared_bytes > UINT32_MAX)
        return dvt_gpu_core->fail(DAVIT_ERROR_UNSUPPORTED,
                                  "%zu bytes of shared memory are more than the device has",
                                  launch->shared_bytes);
    return DAVIT_SUCCESS;
}

static davit_status launch_kernel(void *handle, const dvt_launch *launch, dvt_queue queue)
{
    void *kernel = (char *)handle - may_start_early(handle);
    const unsigned *grid = launch->grid;
    const unsigned *block = launch->block;
    size_t bytes = launch->parameter_bytes;
    void *packed[] = {GPU_LAUNCH_BUFFER, (void *)launch->parameters, GPU_LAUNCH_SIZE, &bytes,
                      GPU_LAUNCH_END};
    const davit_status status = check_launch(launch);

    if (status != DAVIT_SUCCESS)
        return status;
#ifdef GPU_LAUNCHES_EARLY
    if (launch->early && may_start_early(handle)) {
        GPU_TRY(queue.device, gpu_launch_early(kernel, grid, block, (unsigned)launch->shared_bytes,
                                               queue.native, packed));
        return DAVIT_SUCCESS;
    }
#endif
    GPU_TRY(queue.device, gpuModuleLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0],
                                                block[1], block[2], (unsigned)launch->shared_bytes,
                                                queue.native, NULL, bytes ? packed : NULL));
    return DAVIT_SUCCESS;
}

static bool fits(void *handle, int registers, int device)
{
    bool answer = false;

    GPU_CALL(asked, device,
             gpu_kernel_fits(&answer, (char *)handle - may_start_early(handle), registers, device));
    return asked.error == GPU_SUCCESS && answer;
}

const dvt_module_ops dvt_gpu_module_ops = {
    .identify = dvt_gpu_identify,
    .compile = dvt_gpu_compile,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .find_symbol = find_symbol,
    .launch = launch_kernel,
    .fits = fits,
};
