/* Variables that OpenACC or OpenMP has mapped, on the terms of core/private.h.
 *
 * The outermost public call puts the device copies in the place of its views, once, after it has
 * asked davit__stream_given(). Checks, plans' keys and graphs then see only device addresses, and
 * Davit's own nested calls mean the memory that they name. */
#ifndef DVT_INTEROP_H
#define DVT_INTEROP_H

#include "core/private.h"

/* If any of the `count` views is mapped, points `*views` at a list that has the device copies, and
 * lasts until the public call ends. NULL and faulty views are left for the call's own checks. */
davit_status davit__views_translate(const davit_view **views, int count, const char *what);

/* The same for "dst" and "src". If they are one view, which means "in place", they stay one. */
davit_status davit__pair_translate(const davit_view **dst, const davit_view **src);

/* Outside a public call: whether the next one would take the device copy, or refuse the view. */
bool davit__view_is_mapped(const davit_view *view);

/* The rest is for the core. */

davit_status dvt_args_translate(const davit_arg **args, int count);
davit_status dvt_bytes_translate(const void **address, size_t bytes, const char *what);

/* Frees the lists of the call that ends. */
void dvt_translations_release(void);

/* Bytes that a recorded call found mapped. */
typedef struct dvt_mapping {
    const char *host, *device;
    size_t bytes;
} dvt_mapping;

davit_status dvt_record_mapping(dvt_mapping mapping);
davit_status dvt_mapping_check(const dvt_mapping *mapping);

/* interop.c: the runtimes. */

typedef enum dvt_directives {
    DVT_DIRECTIVES_UNASKED,
    DVT_DIRECTIVES_ON_CPU,
    DVT_DIRECTIVES_ON_DEVICE
} dvt_directives;

extern _Atomic dvt_directives dvt_directives_state;

davit_status dvt_directives_need(void);

/* The device copy of bytes that lie within one mapping, or NULL. Only while ON_DEVICE. */
char *dvt_directives_find(const char *host, size_t bytes);

/* Moves the thread's directives to the device that it has chosen. */
davit_status dvt_directives_follow(int device);

#endif
