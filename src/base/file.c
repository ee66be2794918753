#include "base/file.h"
#include "base/base.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static davit_status refuse(const char *path)
{
    return davit__fail(errno == ENOENT || errno == ENOTDIR ? DAVIT_ERROR_NOT_FOUND
                                                           : DAVIT_ERROR_SYSTEM,
                       "cannot read \"%s\": %s", path, strerror(errno));
}

static davit_status read_open(char **data, size_t *bytes, int file, const char *path)
{
    struct stat facts;
    size_t done = 0;

    if (fstat(file, &facts) != 0)
        return refuse(path);
    if (!S_ISREG(facts.st_mode))
        return davit__fail(DAVIT_ERROR_NOT_FOUND, "\"%s\" is not a regular file", path);
    char *text = davit__heap_alloc((size_t)facts.st_size + 1, 1);

    if (!text)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    while (done < (size_t)facts.st_size) {
        const ssize_t got = read(file, text + done, (size_t)facts.st_size - done);

        if (got == 0)
            break;
        if (got > 0) {
            done += (size_t)got;
        } else if (errno != EINTR) {
            const davit_status status = refuse(path);

            davit__heap_free(text);
            return status;
        }
    }
    *data = text;
    *bytes = done;
    return DAVIT_SUCCESS;
}

davit_status dvt_file_read(char **data, size_t *bytes, int directory, const char *path)
{
    const int file = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* for a FIFO */

    if (file < 0)
        return refuse(path);
    const davit_status status = read_open(data, bytes, file, path);

    close(file);
    return status;
}

bool dvt_file_write(int file, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t wrote = write(file, (const char *)data + done, bytes - done);

        if (wrote >= 0)
            done += (size_t)wrote;
        else if (errno != EINTR)
            return false;
    }
    return true;
}
