/* Loads and stores of numbers at any alignment. Each copy has a constant size, and so is inlined.
 */
#ifndef DVT_HOST_MOVE_ACCESS_H
#define DVT_HOST_MOVE_ACCESS_H

#include "backend/move.h"

DVT_INLINE void dvt_host_transfer(void *dst, const void *src, size_t size)
{
    if (size == 8)
        memcpy(dst, src, 8);
    else if (size == 4)
        memcpy(dst, src, 4);
    else if (size == 2)
        memcpy(dst, src, 2);
    else if (size == 1)
        memcpy(dst, src, 1);
    else
        memcpy(dst, src, 16);
}

DVT_INLINE dvt_bits dvt_host_load(const char *address, size_t size)
{
    dvt_bits bits = {0, 0};

    dvt_host_transfer(&bits, address, size);
    return bits;
}

DVT_INLINE void dvt_host_store(char *address, dvt_bits bits, size_t size)
{
    dvt_host_transfer(address, &bits, size);
}

#endif
