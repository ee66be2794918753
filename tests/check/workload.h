/* The workload of the fault sweep. Each stage stops at the first error and returns it; if it gets
 * to its end, it asserts that its results are right. */
#ifndef DVT_TESTS_CHECK_WORKLOAD_H
#define DVT_TESTS_CHECK_WORKLOAD_H

#include "tests/check/harness.h"

enum { JOB_BUFFERS = 12, JOB_NUMBERS = 1200 };

/* All that a stage has made, so that the sweep can release it wherever the stage stopped. */
typedef struct job {
    bool armed; /* a fault may come */
    davit_stream streams[2];
    davit_event events[2];
    davit_timer timer;
    davit_graph graph;
    bool recording; /* on the first stream */
    davit_module module;
    davit_texture textures[2];
    void *buffers[JOB_BUFFERS];
    int buffer_count;
    davit_ipc_handle export;
    bool exported;
    void *imported;
    void *pinned;      /* by davit_pin() */
    davit_view mirror; /* a host array with a twin, unless its data is NULL */
    /* Pageable memory, which is unmapped as soon as the stage returns. `in` holds 0, 1, 2, ... */
    double *in;
    double *out;
} job;

typedef struct stage {
    const char *name;
    davit_status (*run)(job *j);
} stage;

extern const stage stages[];
extern const size_t stage_count;

#endif
