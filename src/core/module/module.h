/* Modules, and the kernels and symbols that belong to them. */
#ifndef DVT_MODULE_H
#define DVT_MODULE_H

#include "backend/module.h"
#include "core/core.h"
#include "core/module/headers.h"
#include "davit/kernel/abi.h"
#include <pthread.h>

enum {
    DVT_IDENTITY_BYTES = 4096,
    DVT_MOST_NAME_BYTES = 4000, /* C++ may have mangled it */
    DVT_ENTRY_BYTES = DVT_MOST_NAME_BYTES + 32
};

/* The start of a kernel or a symbol. */
typedef struct dvt_member {
    struct dvt_member *next;
    struct dvt_module *module;
    const dvt_class *class;
    void *handle;
    const char *name;
} dvt_member;

/* The entries of a declared kernel, as davit/kernel/declare.h has them. A plain one is fast. The
 * lean ones are the first two, held to the registers at which a GPU is fully occupied. */
typedef enum dvt_version {
    DVT_FAST,
    DVT_INDIRECT,
    DVT_ANY,
    DVT_LEAN_FAST,
    DVT_LEAN_INDIRECT,
    DVT_VERSIONS
} dvt_version;

static inline dvt_version dvt_version_unlimited(dvt_version version)
{
    return version < DVT_LEAN_FAST ? version : version - DVT_LEAN_FAST;
}

/* A further image of a module on one device, with a version that the first one lacks. */
typedef struct dvt_supplement {
    struct dvt_supplement *next;
    void *loaded;
    int device;
    dvt_version version;
    bool of_all_kernels;
} dvt_supplement;

typedef struct dvt_module {
    pthread_mutex_t lock; /* guards all that follows, and the filling in of members */
    dvt_source source;    /* a copy; `text` is NULL for a code object */
    dvt_headers headers;  /* as they were when it was made */
    void *image;          /* what was last loaded */
    size_t image_bytes;
    char identity[DVT_IDENTITY_BYTES]; /* of the compiler that made it */
    bool image_is_partial;             /* it has only the kernels' fast entries */
    void *loaded[DVT_MAX_DEVICES];
    bool partial[DVT_MAX_DEVICES];
    dvt_supplement *supplements;
    dvt_member *members;
    atomic_bool has_symbols; /* that the host has asked for */
} dvt_module;

typedef struct dvt_kernel {
    dvt_member member;
    int rank; /* of its range; 0 for a plain kernel, of which the rest is unknown */
    int count;
    int arrays, results;
    int inputs;       /* the arrays that it reads */
    uint64_t updated; /* a bit for each inout(), which otherwise counts as an out() */
    bool keeps_overlaps;
    size_t bytes;     /* of all its arguments */
    size_t addresses; /* where the arrays' addresses start */
    davit__parameter parameters[DAVIT__MAX_PARAMETERS];
    dvt_dummy dummies[DAVIT__MAX_PARAMETERS];
    size_t offsets[DAVIT__MAX_PARAMETERS];
    _Atomic(void *) entries[DVT_MAX_DEVICES][DVT_VERSIONS]; /* NULL until they are needed */
} dvt_kernel;

/* Whether it is a result that is a struct of davit/total.h. */
static inline bool dvt_is_record(const davit__parameter *parameter)
{
    return parameter->role >= DAVIT__ROLE_MINLOC;
}

static inline bool dvt_is_result(const davit__parameter *parameter)
{
    return (parameter->role >= DAVIT__ROLE_SUM && parameter->role <= DAVIT__ROLE_MAXVAL) ||
           dvt_is_record(parameter);
}

/* A value lies after its address. */
static inline size_t dvt_value_offset(size_t field, const davit__parameter *parameter)
{
    return dvt_round_up(field + sizeof(void *), parameter->alignment);
}

/* module.c */

extern const dvt_class dvt_module_class;

/* The back end's module, which is loaded on the first call for a device. The caller holds the
 * module's lock. */
davit_status dvt_module_on(void **loaded, dvt_module *module, int device);

/* member.c */

/* Gives the handle of the module's member of that class and name. A new one is `bytes` of zeros
 * that `fill` completes, under the module's lock. */
davit_status dvt_member_get(void **handle, davit_module module, const char *name,
                            const dvt_class *class, size_t bytes,
                            davit_status (*fill)(dvt_member *member));

/* Reads the dialect's record of a member into `most` entries. `*count` is 0 if it has none. The
 * caller holds the module's lock. */
davit_status dvt_member_record(davit__parameter *record, size_t *count, size_t most,
                               const dvt_member *member, const char *suffix, int device);

/* build.c. The caller holds the module's lock. */

/* Makes sure of an image for the device, and loads it. */
davit_status dvt_module_build(void **loaded, dvt_module *module, int device);

/* The back end's module that has a version of a kernel, which is compiled if need be. */
davit_status dvt_module_with(void **loaded, dvt_module *module, const char *kernel,
                             dvt_version version, int device);

/* log.c: makes the text, which may be NULL, the thread's log. Takes it also when it fails. */
davit_status dvt_module_log_keep(char *text);

/* kernel.c */
extern const dvt_class dvt_kernel_class;
davit_status dvt_kernel_entry(void **entry, dvt_kernel *kernel, dvt_version version, int device);

/* The text of davit_kernel.h. */
extern const char dvt_dialect[];

#endif
