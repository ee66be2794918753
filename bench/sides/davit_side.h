/* What the files of Davit's side share. */
#ifndef BENCH_DAVIT_SIDE_H
#define BENCH_DAVIT_SIDE_H

#include "../worker.h"

#include <davit.h>

/* Exists while the side is open. */
extern davit_stream bench_stream;

#define TRY(call)                                                              \
    do {                                                                       \
        const davit_status try_status = (call);                                \
        if (try_status != DAVIT_SUCCESS)                                       \
            fail("%s: %s", davit_status_name(try_status), davit_last_error()); \
    } while (0)

#endif
