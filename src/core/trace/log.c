/* The lines of the log and the call trace. */
#include "core/trace/escape.h"
#include "core/trace/parts.h"
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { TEXT_BYTES = 2048, LINE_BYTES = 4096 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_output file = {.setting = DVT_SETTING_LOG_FILE, .suffix = "log", .descriptor = -1};
static long process;
static int64_t started;

davit_status dvt_log_open(void)
{
    process = dvt_process_number();
    if (!started)
        started = dvt_now();
    return dvt_output_open(&file);
}

davit_status dvt_log_close(void)
{
    return dvt_output_close(&file);
}

/* One unbuffered write, so that lines of threads and ranks do not mix and survive a crash. */
static void write_line(const char *kind, const char *text)
{
    char line[LINE_BYTES];
    size_t length = (size_t)snprintf(line, sizeof line, "davit[%ld] %.6f %s: ", process,
                                     1e-9 * (double)(dvt_now() - started), kind);

    length += dvt_escape(line + length, sizeof line - length, text, false);
    line[length++] = '\n';
    pthread_mutex_lock(&lock);
    if (file.descriptor >= 0)
        dvt_output_write(&file, line, length, 0);
    else
        (void)fwrite(line, 1, length, stderr);
    pthread_mutex_unlock(&lock);
}

static __attribute__((format(printf, 2, 0))) void print_line(const char *kind, const char *format,
                                                             va_list arguments)
{
    char text[TEXT_BYTES];

    (void)vsnprintf(text, sizeof text, format, arguments);
    write_line(kind, text);
}

void dvt_log_line(const char *kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(kind, format, arguments);
    va_end(arguments);
}

void dvt_log_notice(const char *kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (process == 0 || process == getpid())
        print_line(kind, format, arguments);
    va_end(arguments);
}

void davit__log(dvt_topic topic, const char *format, ...)
{
    static const char *const topics[] = {"memory", "copy", "sync", "mpi"};
    const int callers_errno = errno;
    char text[TEXT_BYTES];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    write_line(topics[topic], text);
    if (dvt_timeline_is_open())
        dvt_timeline_add(
            &(dvt_mark){.phase = 'i', .category = topics[topic], .name = text, .start = dvt_now()});
    errno = callers_errno;
}
