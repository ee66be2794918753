/* Merges: groups of elements that become one value, in an order that a table fixes. */
#ifndef DVT_BACKEND_MOVE_MERGE_H
#define DVT_BACKEND_MOVE_MERGE_H

#include <stdint.h>

/* A member of a group is a position, times DVT_MEMBER_ROLES, plus some of these. */
enum {
    DVT_MEMBER_READ = 1,
    DVT_MEMBER_WRITTEN = 2,
    DVT_MEMBER_UPDATED = 4,  /* written, and also read unless the op is DAVIT_OP_REPLACE */
    DVT_MEMBER_BUFFERED = 8, /* the position is in the buffer, and not in the field */
    DVT_MEMBER_ROLES = 16
};

/* Groups are alike if they have the same number of members, with the same roles in the same order.
 * All that have more than this many count as alike. */
enum { DVT_ALIKE_MOST = 8 };

/* For each group and component, combines the members that are read, first to last, and stores the
 * result in those that are written. No group touches what another writes. The buffer is contiguous,
 * with the components of a position side by side. */
typedef struct dvt_merging {
    char *field;
    char *buffer;
    const int64_t *firsts; /* where each group starts among the members, and where the last ends */
    const int64_t *members;
    const int64_t *runs;  /* NULL, or for the CPU: where each run of alike groups ends */
    const uint32_t *skip; /* NULL, or a word that says to do nothing unless it is 0 */
    int64_t groups, member_count;
    int64_t entries, slots; /* the positions in the field and in the buffer */
    int64_t components;
    int64_t entry_stride, component_stride; /* of the field */
    int64_t size;                           /* of an element */
    int32_t unit; /* a power of two up to 16 that divides the size, the addresses and the strides */
    int32_t type; /* of a unit: a number, unless the op is DAVIT_OP_REPLACE */
    int32_t op;
} dvt_merging;

#endif
