/* A user's own CUDA or HIP file, with a symbol and a texture. */
#include <davit_kernel.h>

#include "tests/module/native.h"

__constant__ float offsets[2];

__global__ void look_up(float *got, davit_texture_float table)
{
    got[threadIdx.x] = davit_sample_2d(table, threadIdx.x + 1.0, 0.5) + offsets[threadIdx.x];
}

davit_status native_symbol(davit_symbol *symbol)
{
    return DAVIT_SYMBOL_ADOPT(symbol, offsets);
}

void native_launch(float *got, davit_texture_float table)
{
    look_up<<<1, 2>>>(got, table);
}
