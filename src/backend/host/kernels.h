/* Kernels on the CPU, for the host and check back ends. */
#ifndef DVT_HOST_KERNELS_H
#define DVT_HOST_KERNELS_H

#include "backend/module.h"
#include "base/text.h"
#include <limits.h>

/* compile.c: the table's entries, with one more flag for the compiler, or NULL. */
davit_status dvt_host_identify(char *text, size_t size, const char *flag);
davit_status dvt_host_compile(void **image, size_t *bytes, char **log, const dvt_source *source,
                              const char *flag);

/* portable.c */

/* The flags with which GCC reports what it would take and a GPU's compiler or Fortran would not. */
extern const char dvt_portable_flags[];

/* Adds an error to `errors` for each such line of its report, which this takes apart. */
void dvt_portable_errors(dvt_text *errors, char *report, const char *source);

/* module.c: runs the blocks of a grid, on this thread alone unless `threaded`. */
void dvt_host_run(void *kernel, const void *parameters, const unsigned grid[3], bool threaded);

/* threads.c */

/* Calls `work(context, k)` for each k below `count`, and returns when all are done. The caller
 * works too, and alone if the threads are busy or cannot be started. */
void dvt_host_parallel(void (*work)(const void *context, uint64_t k), const void *context,
                       uint64_t count);

/* Each user of the threads holds them. They end with the last. */
void dvt_host_threads_hold(void);
void dvt_host_threads_drop(void);

/* How many threads to use with `own` cores, of the `pool` that `ranks` share. */
int dvt_host_thread_share(int own, int pool, long ranks);

/* The same for this process, which may run on `own` cores. */
int dvt_host_core_share(int own);

/* scratch.c: a private directory for a few files. */

typedef struct dvt_scratch {
    char directory[PATH_MAX - 32];
} dvt_scratch;

davit_status dvt_scratch_open(dvt_scratch *scratch);
/* Returns `path`. `name` is shorter than 31 bytes. */
char *dvt_scratch_path(char path[PATH_MAX], const dvt_scratch *scratch, const char *name);
/* Adds to the end of a file, which it makes if need be. */
davit_status dvt_scratch_append(const dvt_scratch *scratch, const char *name, const void *data,
                                size_t bytes);
/* Removes the directory and its files. */
void dvt_scratch_close(const dvt_scratch *scratch);

#endif
