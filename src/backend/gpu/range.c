/* Named ranges in the vendor's profiler. */
#include "backend/gpu/vendor.h"

#include GPU_RANGE_HEADER

void dvt_gpu_range_begin(const char *name)
{
    (void)gpu_range_push(name);
}

void dvt_gpu_range_end(void)
{
    (void)gpu_range_pop();
}
