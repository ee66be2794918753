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

typedef struct davit_module_options {
    size_t size;
    const char *name;                 /* stands for the source in the compiler's messages */
    const char *const *defines;       /* "NAME" or "NAME=VALUE", up to a NULL */
    const char *const *include_paths; /* directories, up to a NULL */
} davit_module_options;

/* The indices that a launch runs over, with both bounds included, as in a Fortran loop. */
typedef struct davit_range {
    int rank; /* 1 to 3 */
    int64_t lower[3];
    int64_t upper[3];
} davit_range;

/* An argument of a kernel. A scalar is a view of rank 0 of its value on the host. */
typedef struct davit_arg {
    const davit_view *view;
    const int64_t *lbounds; /* the index of the first element on each axis; NULL means zeros */
} davit_arg;

/* Compiles source in the dialect of davit_kernel.h. Release it with davit_module_destroy().
 * Errors: DAVIT_ERROR_COMPILE. */
davit_status davit_module_create(davit_module *module, const char *source,
                                 const davit_module_options *options);

/* The same, from a file. Errors: DAVIT_ERROR_NOT_FOUND, DAVIT_ERROR_COMPILE. */
davit_status davit_module_load(davit_module *module, const char *path,
                               const davit_module_options *options);

/* Waits for the devices that the module ran on, and releases it and its kernels. */
davit_status davit_module_destroy(davit_module module);

/* Finds a kernel, which belongs to the module. Errors: DAVIT_ERROR_NOT_FOUND. */
davit_status davit_kernel_get(davit_kernel *kernel, davit_module module, const char *name);

/* Runs a kernel over a range. The arguments are checked against the kernel's parameters, and
 * scalars are read before the call returns.
 * Errors: DAVIT_ERROR_TYPE, DAVIT_ERROR_SHAPE, DAVIT_ERROR_POINTER, DAVIT_ERROR_BOUNDS. */
davit_status davit_launch(davit_kernel kernel, const davit_range *range, const davit_arg *args,
                          int count, davit_stream stream);

#ifdef __cplusplus
}
#endif

#endif
