/* Status names, and each thread's error line. */
#include "base/base.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { CAUSE_BYTES = 1024, CALL_BYTES = 64 };

static _Thread_local struct {
    const char *call;
    int quiet;
    char cause[CAUSE_BYTES];
    char line[CALL_BYTES + CAUSE_BYTES];
} last;

const char *davit_status_name(davit_status status)
{
#define NAME(status) \
    case status:     \
        return #status
    switch (status) {
        NAME(DAVIT_SUCCESS);
        NAME(DAVIT_ERROR_ARGUMENT);
        NAME(DAVIT_ERROR_HANDLE);
        NAME(DAVIT_ERROR_POINTER);
        NAME(DAVIT_ERROR_BOUNDS);
        NAME(DAVIT_ERROR_SHAPE);
        NAME(DAVIT_ERROR_TYPE);
        NAME(DAVIT_ERROR_OVERFLOW);
        NAME(DAVIT_ERROR_OUT_OF_MEMORY);
        NAME(DAVIT_ERROR_DEVICE);
        NAME(DAVIT_ERROR_SETTING);
        NAME(DAVIT_ERROR_BACKEND);
        NAME(DAVIT_ERROR_UNSUPPORTED);
        NAME(DAVIT_ERROR_STATE);
        NAME(DAVIT_ERROR_COMPILE);
        NAME(DAVIT_ERROR_NOT_FOUND);
        NAME(DAVIT_ERROR_RUNTIME);
        NAME(DAVIT_ERROR_SYSTEM);
        NAME(DAVIT_ERROR_MPI);
        NAME(DAVIT_ERROR_TRUNCATED);
        NAME(DAVIT_ERROR_MISMATCH);
        NAME(DAVIT_ERROR_REMOTE);
    }
#undef NAME
    return "an unknown status";
}

const char *davit_last_error(void)
{
    if (!last.call)
        return last.cause;
    snprintf(last.line, sizeof last.line, "%.*s: %s", CALL_BYTES - 3, last.call, last.cause);
    return last.line;
}

davit_status davit__fail(davit_status status, const char *format, ...)
{
    char text[CAUSE_BYTES]; /* the arguments may quote the old cause */
    va_list arguments;

    if (last.quiet)
        return status;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* It stays one line, whatever users' text it quotes. */
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\177')
            *c = ' ';
    memcpy(last.cause, text, strlen(text) + 1);
    last.call = NULL;
    return status;
}

davit_status davit__blame(const char *call, davit_status status)
{
    if (status != DAVIT_SUCCESS && !last.quiet)
        last.call = call;
    return status;
}

const char *davit__cause(void)
{
    return last.cause;
}

bool dvt_is_quiet(void)
{
    return last.quiet > 0;
}

void davit__quiet_begin(void)
{
    last.quiet++;
}

void davit__quiet_end(void)
{
    last.quiet--;
}
