/* The part of the table that compiles, loads and launches kernels. */
#ifndef DVT_BACKEND_MODULE_H
#define DVT_BACKEND_MODULE_H

#include "backend/backend.h"

/* A header that the compiler gets from memory. Its name has no directory. */
typedef struct dvt_header {
    const char *name;
    const char *text;
} dvt_header;

typedef struct dvt_source {
    const char *name;
    const char *text;
    const char *dialect;              /* the text of <davit_kernel.h> */
    const char *const *defines;       /* "NAME" or "NAME=VALUE", up to a NULL */
    const char *const *include_paths; /* up to a NULL */
    const char *selection; /* NULL, or directives that choose among the dialect's entries */
    bool accepted;         /* it has been compiled before, with another selection */
    bool fuse;       /* if not, a * b + c must round twice, wherever a loop is unrolled or cut */
    bool in_dialect; /* it includes <davit_kernel.h>, and so must be fit for every back end */
    const dvt_header *headers;
    size_t header_count;
} dvt_source;

/* An address among a kernel's parameters, which touches from `low` up to `high` bytes past it. */
typedef struct dvt_address {
    size_t offset;
    int64_t low;
    int64_t high;
} dvt_address;

typedef struct dvt_launch {
    unsigned grid[3];
    unsigned block[3];
    size_t shared_bytes;
    const void *parameters; /* laid out as the kernel takes them; read before the entry returns */
    size_t parameter_bytes;
    const dvt_address *addresses; /* for a back end that translates them */
    size_t address_count;
    bool early; /* compiled for Hopper or later, it waits for the kernel before it by itself */
} dvt_launch;

typedef struct dvt_module_ops {
    bool on_cpu; /* a block is one call on one thread, whatever its shape */
    /* Names all that shapes a compiled image apart from its source: compiler, version, target. */
    davit_status (*identify)(char *text, size_t size, int device);
    /* `*image` and `*log` come from heap_alloc. `*log` is also written on failure; NULL is none. */
    davit_status (*compile)(void **image, size_t *bytes, char **log, const dvt_source *source,
                            int device);
    /* An image that is damaged or made for something else is DAVIT_ERROR_COMPILE. */
    davit_status (*load)(void **module, const void *image, size_t bytes, int device);
    void (*unload)(void *module, int device);
    /* A missing name is DAVIT_ERROR_NOT_FOUND in both. */
    davit_status (*find_kernel)(void **kernel, void *module, const char *name, int device);
    davit_status (*find_symbol)(void **address, size_t *bytes, void *module, const char *name,
                                int device);
    davit_status (*launch)(void *kernel, const dvt_launch *launch, dvt_queue queue);
    /* Whether a thread keeps all its values in at most so many registers. False where 32 of them
     * would not raise the occupancy. It may be NULL. */
    bool (*fits)(void *kernel, int registers, int device);
} dvt_module_ops;

extern const dvt_module_ops dvt_host_module_ops;
extern const dvt_module_ops dvt_check_module_ops;
extern const dvt_module_ops dvt_gpu_module_ops;

#endif
