/* Logicals that are wider than a kernel's, as default ones are under -fdefault-integer-8. A logical
 * is 0 or 1, so its low bytes stand for it where it lies. */
#include "binding.h"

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
