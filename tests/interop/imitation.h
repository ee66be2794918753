/* OpenACC's and OpenMP's runtimes, as far as Davit calls them, over Davit's own device memory. */
#ifndef DVT_TESTS_IMITATION_H
#define DVT_TESTS_IMITATION_H

#include "davit.h"

enum { IMITATED_HOST = 2, IMITATED_GPU = 5 };

/* A test sets the first four, and reads the rest. */
typedef struct imitation {
    int acc_devices, omp_devices;
    int memory_device; /* where samples are allocated: -1 is the chosen device, -2 the host */
    bool gives_streams;
    int acc_type, acc_device, omp_device;
    long calls;
    davit_stream queue; /* the only one, once it has been used */
} imitation;

extern imitation imitated;

void imitate(int acc_devices, int omp_devices);

/* As copyin and copyout. They stop the program on a failure. */
void *imitation_map(const void *host, size_t bytes);
void imitation_unmap(void *host);

#endif
