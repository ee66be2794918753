/* The way into and out of every public function. */
#include "core/runtime.h"

static _Thread_local davit_status start_failure;

bool davit__enter(void)
{
    if (atomic_load_explicit(&dvt_running, memory_order_acquire))
        return true;
    start_failure = dvt_start();
    return start_failure == DAVIT_SUCCESS;
}

davit_status davit__start_failure(void)
{
    return start_failure;
}

davit_status davit__leave(const char *call, davit_status status, const char *format, ...)
{
    (void)format;
    return status == DAVIT_SUCCESS ? status : davit__blame(call, status);
}
