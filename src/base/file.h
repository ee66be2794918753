/* Whole files, for modules, their cache and the CPU's compiler. */
#ifndef DVT_MODULE_FILE_H
#define DVT_MODULE_FILE_H

#include "davit/status.h"

/* Reads a regular file. `*data` comes from the heap, and has a zero after its `*bytes`. `path` is
 * relative to `directory`, which may be AT_FDCWD. */
davit_status dvt_file_read(char **data, size_t *bytes, int directory, const char *path);

/* Writes all of `data`, or returns false with errno set. */
bool dvt_file_write(int file, const void *data, size_t bytes);

#endif
