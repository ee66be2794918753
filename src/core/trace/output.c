/* The files of the log and the timeline, one a process. */
#include "core/trace/parts.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int64_t dvt_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The core knows no MPI, and may start before it. Slurm comes last: under mpirun in a batch job,
 * its variable numbers the launcher's daemons. */
long dvt_process_number(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
                                        "MV2_COMM_WORLD_RANK",  "PALS_RANKID", "FLUX_TASK_RANK",
                                        "SLURM_PROCID"};

    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        const char *text = getenv(names[k]);
        char *end = NULL;
        const long rank = text ? strtol(text, &end, 10) : -1;

        if (rank >= 0 && rank <= INT_MAX && end != text && *end == '\0')
            return rank;
    }
    return getpid();
}

static davit_status refuse(const dvt_output *output, const char *path, int error)
{
    return davit__fail(DAVIT_ERROR_SYSTEM, "%s: cannot write '%.800s': %s",
                       dvt_setting_name(output->setting), path, strerror(error));
}

/* Whether it is the file of the previous run, as that run left it. */
static bool resumes(const dvt_output *output, const char *path)
{
    struct stat file;

    return !output->error && stat(path, &file) == 0 && file.st_dev == output->left.st_dev &&
           file.st_ino == output->left.st_ino && file.st_size == output->left.st_size;
}

davit_status dvt_output_open(dvt_output *output)
{
    const char *start = davit__setting_text(output->setting);
    char path[PATH_MAX];

    if (!*start)
        return DAVIT_SUCCESS;
    if (snprintf(path, sizeof path, "%s.%ld.%s", start, dvt_process_number(), output->suffix) >=
        PATH_MAX)
        return refuse(output, start, ENAMETOOLONG);
    const bool resumed = resumes(output, path);

    output->descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (resumed ? 0 : O_TRUNC), 0666);
    if (output->descriptor < 0)
        return refuse(output, path, errno);
    if (!resumed)
        output->length = 0;
    output->error = 0;
    memcpy(output->path, path, strlen(path) + 1);
    return DAVIT_SUCCESS;
}

void dvt_output_write(dvt_output *output, const char *text, size_t bytes, size_t trailer)
{
    for (size_t done = 0; done < bytes && !output->error;) {
        const ssize_t written =
            pwrite(output->descriptor, text + done, bytes - done, output->length + (int64_t)done);

        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            output->error = written ? errno : EIO;
    }
    if (!output->error)
        output->length += (int64_t)(bytes - trailer);
}

davit_status dvt_output_close(dvt_output *output)
{
    if (output->descriptor < 0)
        return DAVIT_SUCCESS;
    if (fstat(output->descriptor, &output->left) != 0 && !output->error)
        output->error = errno;
    if (close(output->descriptor) != 0 && !output->error)
        output->error = errno;
    output->descriptor = -1;
    return output->error ? refuse(output, output->path, output->error) : DAVIT_SUCCESS;
}
