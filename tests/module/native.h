/* What kernels/native.cu offers. */
#ifndef DVT_TESTS_MODULE_NATIVE_H
#define DVT_TESTS_MODULE_NATIVE_H

#include <davit.h>

#ifdef __cplusplus
extern "C" {
#endif

davit_status native_symbol(davit_symbol *symbol);

/* Queues got[i] = table(i + 1, 0.5) + symbol[i], for i of 0 and 1, on the default stream. */
void native_launch(float *got, davit_texture_float table);

#ifdef __cplusplus
}
#endif

#endif
