/* stat=, errmsg=, and stopping the job without them. */
#include "binding.h"
#include <stdatomic.h>
#include <string.h>

static void (*_Atomic job_aborter)(void);

void davit__fortran_on_stop(void (*abort_job)(void))
{
    job_aborter = abort_job;
}

void davit__fortran_abort_job(void)
{
    void (*abort_job)(void) = job_aborter;

    if (abort_job)
        abort_job();
}

static void assign_text(CFI_cdesc_t *variable, const char *text)
{
    const size_t length = strnlen(text, variable->elem_len);

    memset(variable->base_addr, ' ', variable->elem_len);
    memcpy(variable->base_addr, text, length);
}

void davit__fortran_finish(const char *call, davit_status status, int *stat, CFI_cdesc_t *errmsg)
{
    if (stat)
        *stat = status;
    if (status == DAVIT_SUCCESS)
        return;
    davit__blame(call, status);
    if (!stat)
        davit__fortran_stop();
    if (errmsg && errmsg->base_addr)
        assign_text(errmsg, davit_last_error());
}

davit_status davit__fortran_refuse(dvt_actual call, davit_status status, dvt_actual cause);
davit_status davit__fortran_refuse(dvt_actual call, davit_status status, dvt_actual cause)
{
    static _Thread_local char name[64]; /* the error line keeps its address */

    dvt_text_read(name, sizeof name, call);
    davit__fail(status, "%.*s", (int)cause->elem_len, (const char *)cause->base_addr);
    return davit__blame(name, status);
}
