/* Logicals: how this compiler describes them, and those that are wider than a kernel's. */
#include "binding.h"
#include <pthread.h>

static pthread_once_t learnt = PTHREAD_ONCE_INIT;
static struct {
    bool exists;
    int code;
} kinds[sizeof(int64_t) + 1]; /* by size */

void davit__fortran_learn_logical(dvt_actual sample)
{
    if (sample->elem_len < sizeof kinds / sizeof *kinds) {
        kinds[sample->elem_len].exists = true;
        kinds[sample->elem_len].code = (int)sample->type;
    }
}

bool davit__fortran_as_logical(dvt_array *array)
{
    const size_t size = array->view.element_size;

    pthread_once(&learnt, davit__fortran_show_logicals);
    if (size >= sizeof kinds / sizeof *kinds || !kinds[size].exists ||
        kinds[size].code != array->code)
        return false;
    array->family = DVT_FAMILY_LOGICAL;
    array->view.type = DAVIT_TYPE_OPAQUE;
    return true;
}

/* Default logicals are wide under -fdefault-integer-8. A logical is 0 or 1, so its low bytes stand
 * for it where it lies. A wide integer is never taken for one, which would cut its value. */
davit_status dvt_logicals_narrow(dvt_array *array, size_t size, bool written, davit_stream stream)
{
    const bool low_first = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    davit_view *low = &array->view;

    if (array->family != DVT_FAMILY_LOGICAL || size == 0 || size >= low->element_size)
        return DAVIT_SUCCESS;

    davit_view high = *low;
    high.element_size -= size;
    low->element_size = size;
    if (!low->data)
        return DAVIT_SUCCESS;
    if (low_first)
        high.data = (char *)high.data + size;
    else
        low->data = (char *)low->data + high.element_size;
    /* An element that has no value yet may have any high bytes. */
    return written ? davit_fill_bytes(&high, 0, stream) : DAVIT_SUCCESS;
}
