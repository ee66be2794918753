/* Calling the vendor: one of the two name maps, and a call's device and errors. */
#ifndef DVT_GPU_VENDOR_H
#define DVT_GPU_VENDOR_H

#include "backend/gpu/gpu.h"

#if defined(DAVIT_PLUGIN_CUDA)
#include "backend/gpu/map_cuda.h"
#elif defined(DAVIT_PLUGIN_HIP)
#include "backend/gpu/map_hip.h"
#else
#error "define DAVIT_PLUGIN_CUDA or DAVIT_PLUGIN_HIP"
#endif

/* For a call that needs no current device, and so must create no context. */
#define GPU_NO_DEVICE (-1)

/* One call of the vendor's. */
typedef struct dvt_gpu_call {
    const char *text; /* begins with the name of what was called */
    int device;
    gpu_error error;
    bool restore; /* `previous` must become current again */
    gpu_context previous;
    bool relaxed; /* the thread's capture mode must become `mode` again */
    gpu_capture_mode mode;
} dvt_gpu_call;

/* The first makes the device current, or sets the error. The second leaves the thread's device and
 * last error as they were. */
bool dvt_gpu_call_begin(dvt_gpu_call *call);
void dvt_gpu_call_end(const dvt_gpu_call *call);

/* Sets the error line for a call that failed. `status` stands for errors without one of their
 * own, and `what`, which may be NULL, opens the line. */
davit_status dvt_gpu_call_fail(const dvt_gpu_call *call, davit_status status, const char *what);

#define GPU_TEXT(work) #work
#define GPU_EXPANDED(work) GPU_TEXT(work)

/* Declares `name`, and runs `work` on a device without reporting a failure. */
#define GPU_CALL(name, on, work)                                        \
    dvt_gpu_call name = {.text = GPU_TEXT(work), .device = (on)};       \
    (name).error = dvt_gpu_call_begin(&(name)) ? (work) : (name).error; \
    dvt_gpu_call_end(&(name))

/* Runs `work` on a device, and returns from the entry if it fails. */
#define GPU_TRY(on, work)                                                \
    do {                                                                 \
        GPU_CALL(tried, on, work);                                       \
        if (tried.error != GPU_SUCCESS)                                  \
            return dvt_gpu_call_fail(&tried, DAVIT_ERROR_RUNTIME, NULL); \
    } while (0)

/* For releases, which fail only once the device has: the next call that can say so will. */
#define GPU_RELEASE(on, work)         \
    do {                              \
        GPU_CALL(released, on, work); \
    } while (0)

/* context.c */
void dvt_gpu_contexts_open(void);
davit_status dvt_gpu_context(gpu_context *context, int device);
davit_status dvt_gpu_select(int device);
bool dvt_gpu_sleeps(void);
/* The program captures. From now on, its captures do not forbid Davit to allocate or load. */
void dvt_gpu_relax(void);

/* device.c. The target is the architecture with its features. */
#define GPU_TARGET_BYTES 64
extern int dvt_gpu_device_count;
davit_status dvt_gpu_devices_open(void);
davit_status dvt_gpu_target(char target[GPU_TARGET_BYTES], int device);

/* compile.c */
davit_status dvt_gpu_identify(char *text, size_t size, int device);
davit_status dvt_gpu_compile(void **image, size_t *bytes, char **log, const dvt_source *source,
                             int device);

/* module.c: `what` opens the error line for an image that the device does not take. */
davit_status dvt_gpu_load(void **module, const void *image, size_t bytes, const char *what,
                          int device);

/* range.c */
void dvt_gpu_range_begin(const char *name);
void dvt_gpu_range_end(void);

/* flag.c */
void dvt_gpu_completions_close(void);

/* library.c */
void dvt_gpu_library_close(void);

extern const dvt_device_ops dvt_gpu_device_ops;
extern const dvt_memory_ops dvt_gpu_memory_ops;
extern const dvt_stream_ops dvt_gpu_stream_ops;
extern const dvt_event_ops dvt_gpu_event_ops;

#endif
