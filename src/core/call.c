/* The way into and out of every public function. */
#include "core/graph/record.h"
#include "core/interop.h"
#include "core/runtime.h"
#include "core/trace/parts.h"

_Thread_local dvt_thread dvt_this_thread;

static _Thread_local davit_status start_failure;

bool davit__enter(const char *call)
{
    dvt_this_thread.depth++;
    if (!atomic_load_explicit(&dvt_running, memory_order_acquire)) {
        start_failure = dvt_start();
        if (start_failure != DAVIT_SUCCESS)
            return false;
    }
    if (dvt_is_watched())
        dvt_watch_enter(call);
    return true;
}

davit_status davit__start_failure(void)
{
    return start_failure;
}

davit_status davit__leave(const char *call, davit_status status, const char *format, ...)
{
    dvt_thread *self = &dvt_this_thread;

    if (self->recorded && self->depth == 1)
        dvt_record_leave(status);
    if (self->translations && self->depth == 1)
        dvt_translations_release();
    self->depth--;
    if (dvt_is_watched()) {
        va_list arguments;

        va_start(arguments, format);
        dvt_watch_leave(call, status, format, arguments);
        va_end(arguments);
    }
    return status == DAVIT_SUCCESS ? status : davit__blame(call, status);
}
