/* A private temporary directory. */
#include "backend/host/kernels.h"
#include "base/base.h"
#include "base/file.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

davit_status dvt_scratch_open(dvt_scratch *scratch)
{
    /* dlopen takes a path that it has seen for the same object, so none may come twice. */
    static atomic_uint serial;
    const char *parent = getenv("TMPDIR");

    if (!parent || !*parent)
        parent = "/tmp";
    const int length =
        snprintf(scratch->directory, sizeof scratch->directory, "%s%s/davit-%u-XXXXXX",
                 *parent == '/' ? "" : "./", parent, serial++);

    errno = ENAMETOOLONG;
    if ((size_t)length < sizeof scratch->directory && mkdtemp(scratch->directory))
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_SYSTEM, "cannot make a directory in \"%s\" (TMPDIR): %s", parent,
                       strerror(errno));
}

char *dvt_scratch_path(char path[PATH_MAX], const dvt_scratch *scratch, const char *name)
{
    (void)snprintf(path, PATH_MAX, "%s/%.30s", scratch->directory, name);
    return path;
}

davit_status dvt_scratch_append(const dvt_scratch *scratch, const char *name, const void *data,
                                size_t bytes)
{
    char path[PATH_MAX];
    const int file = open(dvt_scratch_path(path, scratch, name),
                          O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int error = file >= 0 && dvt_file_write(file, data, bytes) ? 0 : errno;

    if (file >= 0 && close(file) != 0 && !error)
        error = errno;
    return error ? davit__fail(DAVIT_ERROR_SYSTEM, "cannot write \"%s\": %s", path, strerror(error))
                 : DAVIT_SUCCESS;
}

void dvt_scratch_close(const dvt_scratch *scratch)
{
    DIR *listing = opendir(scratch->directory);

    if (listing) {
        for (const struct dirent *entry; (entry = readdir(listing));)
            unlinkat(dirfd(listing), entry->d_name, 0); /* refuses . and .. */
        closedir(listing);
    }
    rmdir(scratch->directory);
}
