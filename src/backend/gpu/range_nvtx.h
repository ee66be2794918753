/* Named ranges for NVIDIA's profilers. NVTX is only headers, which a minimal toolkit lacks. */
#ifndef DVT_GPU_RANGE_NVTX_H
#define DVT_GPU_RANGE_NVTX_H

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define gpu_range_push nvtxRangePushA
#define gpu_range_pop nvtxRangePop
#else
#define gpu_range_push(name) (name)
#define gpu_range_pop() 0
#endif

#endif
