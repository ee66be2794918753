/* Modules of kernels, and launches. Part of davit.h. */
#ifndef DAVIT_MODULE_H
#define DAVIT_MODULE_H

#include "stream.h"
#include "view.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_module_handle *davit_module;
typedef struct davit_kernel_handle *davit_kernel;

/* A variable in device or constant memory. */
typedef struct davit_symbol_handle *davit_symbol;

typedef struct davit_module_options {
    size_t size;
    const char *name;                 /* stands for the source in the compiler's messages */
    const char *const *defines;       /* "NAME" or "NAME=VALUE", up to a NULL */
    const char *const *include_paths; /* directories, up to a NULL */
    bool fuse; /* a GPU may fuse a * b + c, and the bits may then depend on the range */
    char reserved[7];
} davit_module_options;

/* The indices that a launch runs over, with both bounds included, as in a Fortran loop. A
 * davit_box, by contrast, has a first index and an extent. */
typedef struct davit_range {
    int rank; /* 1 to 3 */
    int64_t lower[3];
    int64_t upper[3];
} davit_range;

/* The shape of a launch, as CUDA and HIP know it. An axis that is 0 beside others counts as 1. */
typedef struct davit_grid {
    size_t size;
    int64_t blocks[3];   /* all 0 when a range is given */
    int64_t threads[3];  /* of a block; with a range, all 0 lets Davit choose */
    size_t shared_bytes; /* of dynamic shared memory, for each block */
} davit_grid;

/* An argument of a kernel. A scalar or a result is a view of one element, anywhere; a logical is an
 * opaque scalar, and so is a davit_texture. A plain kernel's scalars have rank 0, on the host. */
typedef struct davit_arg {
    const davit_view *view;
    /* The index of the first element on each axis, unless the kernel declares lbounds() for the
     * array. NULL means zeros. */
    const int64_t *lbounds;
} davit_arg;

/* Where a symbol is on one device. */
typedef struct davit_symbol_info {
    size_t size;
    void *address; /* the memory stays the module's, or the adopter's */
    size_t bytes;
} davit_symbol_info;

/* Compiles source in the dialect of davit_kernel.h, or takes the result from the disk cache, and
 * loads it on the current device. Complete on return. Other devices load it when they first need
 * it, and a launch with strided or overlapping arrays or device scalars may compile one more
 * version of its kernel. Release it with davit_module_destroy().
 *
 * Sources and headers are UTF-8, with or without a byte order mark and carriage returns. On the
 * CPU, the compiler is cc if the one that built Davit is missing, and it runs twice at once: for
 * the code, and for the dialect's rules. No module, even one built with -Ofast, changes the
 * caller's arithmetic. A new entry stays in the cache even above DAVIT_CACHE_LIMIT, and files
 * there that are not Davit's are neither counted nor removed.
 * Errors: DAVIT_ERROR_COMPILE, with the compiler's first error; DAVIT_ERROR_SYSTEM if the
 * compiler cannot be run. */
davit_status davit_module_create(davit_module *module, const char *source,
                                 const davit_module_options *options);

/* The same, from a file of source or a code object. A source's own directory is searched for
 * headers. Errors: DAVIT_ERROR_NOT_FOUND, DAVIT_ERROR_COMPILE, DAVIT_ERROR_SYSTEM. */
davit_status davit_module_load(davit_module *module, const char *path,
                               const davit_module_options *options);

/* The same, from a code object in memory, which is copied: what nvcc --fatbin, --cubin or --ptx,
 * hipcc --genco or, for the CPU, cc -shared wrote. Errors: DAVIT_ERROR_COMPILE. */
davit_status davit_module_load_code(davit_module *module, const void *code, size_t bytes);

/* All that the compiler said when this thread last made a module from source, whether or not that
 * succeeded; nothing if it came from the cache. The text is Davit's, and holds until the thread
 * next compiles or davit_finalize(). Never NULL. */
const char *davit_module_log(void);

/* Waits for the devices that the module was loaded on, and releases it, its kernels and its
 * symbols even if that wait fails. */
davit_status davit_module_destroy(davit_module module);

/* Finds a kernel, which belongs to the module: one from DAVIT_KERNEL(), or a plain
 * extern "C" __global__ function. Errors: DAVIT_ERROR_NOT_FOUND. */
davit_status davit_kernel_get(davit_kernel *kernel, davit_module module, const char *name);

/* Runs a kernel over a range, on the stream's device. The arguments are checked against the
 * kernel's parameters. A result in pageable memory makes the call wait for it. An input that
 * overlaps an output in part is copied first. Two such outputs, or two results in one place, are
 * DAVIT_ERROR_ARGUMENT. Where a scalar lives decides when it is read:
 * - In pageable memory, before the call returns. It is rounded as in an assignment, and one beyond
 *   its parameter's range is DAVIT_ERROR_TYPE.
 * - In device memory, when the kernel runs. It has its parameter's type, and needs an event between
 *   streams as an array does. A kernel that also writes it gets the old value at every point.
 * - In pinned or managed memory, when the kernel runs if it has its parameter's type and the launch
 *   is recorded, queued work uses it or a callback is queued. Otherwise at the call, which waits
 *   for such work first. It also waits for a stream that may have work that Davit cannot see: one
 *   that is the default, blocking or adopted, has given out its handle, or has waited for an event.
 *
 * A plain kernel gets at least one thread an index, the address of each array's first element, and
 * each scalar as it is. On the CPU it is called once a block, with its parameters as a struct:
 *
 *     void name(const void *parameters, const unsigned *block, const unsigned *grid)
 *
 * Errors: DAVIT_ERROR_TYPE, DAVIT_ERROR_SHAPE, DAVIT_ERROR_POINTER, DAVIT_ERROR_BOUNDS,
 * DAVIT_ERROR_OVERFLOW, DAVIT_ERROR_DEVICE; as davit_module_create() if it has to compile. */
davit_status davit_launch(davit_kernel kernel, const davit_range *range, const davit_arg *args,
                          int arg_count, davit_stream stream);

/* davit_launch() over the indices from 0 to elements - 1. Errors: as davit_launch(). */
davit_status davit_launch_count(davit_kernel kernel, int64_t elements, const davit_arg *args,
                                int arg_count, davit_stream stream);

/* davit_launch() with a grid of the caller's. With a NULL range, the grid's threads are the
 * indices, counted from 0.
 * Errors: as davit_launch(). */
davit_status davit_launch_grid(davit_kernel kernel, const davit_grid *grid,
                               const davit_range *range, const davit_arg *args, int arg_count,
                               davit_stream stream);

/* Finds a variable, which belongs to the module. Each device has its own copy.
 * Errors: DAVIT_ERROR_NOT_FOUND. */
davit_status davit_symbol_get(davit_symbol *symbol, davit_module module, const char *name);

/* Makes a symbol of `bytes` at an address on the current device, which stay the caller's. Release
 * it with davit_symbol_destroy(). Errors: DAVIT_ERROR_POINTER. */
davit_status davit_symbol_adopt(davit_symbol *symbol, void *address, size_t bytes);

/* Releases an adopted symbol. Errors: DAVIT_ERROR_ARGUMENT for one that belongs to a module. */
davit_status davit_symbol_destroy(davit_symbol symbol);

/* Where the symbol is on the current device. Set `info->size` first.
 * Errors: DAVIT_ERROR_DEVICE for a symbol that was adopted on another. */
davit_status davit_symbol_query(davit_symbol_info *info, davit_symbol symbol);

/* davit_copy() of a view to as many elements of the symbol, on the stream's device, starting
 * with element `first`, counted from 0. A variable of the dialect has its declared type, and
 * numbers are converted; any other takes the view's type.
 * Errors: as davit_copy() and davit_symbol_query(); DAVIT_ERROR_BOUNDS past the symbol's end. */
davit_status davit_symbol_write(davit_symbol symbol, int64_t first, const davit_view *src,
                                davit_stream stream);

/* The same, from the symbol to a view. Errors: as davit_symbol_write(). */
davit_status davit_symbol_read(const davit_view *dst, davit_symbol symbol, int64_t first,
                               davit_stream stream);

#ifdef __cplusplus
}
#endif

/* davit_symbol_adopt() of a __device__ or __constant__ variable, in the .cu or .hip file that
 * defines it: only the runtime that is linked with that file knows its address. Gives a status,
 * which is DAVIT_ERROR_POINTER if that runtime does not find the variable. */
#if defined(__CUDACC__)
#define DAVIT_SYMBOL_ADOPT(symbol, variable) DAVIT__SYMBOL_ADOPT(cuda, symbol, variable, variable)
#elif defined(__HIP__)
#define DAVIT_SYMBOL_ADOPT(symbol, variable) \
    DAVIT__SYMBOL_ADOPT(hip, symbol, variable, HIP_SYMBOL(variable))
#endif
#define DAVIT__SYMBOL_ADOPT(vendor, symbol, variable, name)                     \
    [&] {                                                                       \
        void *davit__address = nullptr;                                         \
        if (vendor##GetSymbolAddress(&davit__address, name) != vendor##Success) \
            (void)vendor##GetLastError();                                       \
        return davit_symbol_adopt(symbol, davit__address, sizeof(variable));    \
    }()

#endif
