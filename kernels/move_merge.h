/* One group of a merge. The CPU runs this same text, and so gets the same bits. */
#ifndef DVT_KERNELS_MOVE_MERGE_H
#define DVT_KERNELS_MOVE_MERGE_H

#include "backend/move_merge.h"
#include "kernels/move_access.h"

/* `field` and `buffer` point to one unit of position 0. */
DVT_INLINE void dvt_merge_unit(const dvt_merging *job, int64_t first, int64_t end, char *field,
                               char *buffer, int op, int type, int unit)
{
    const int64_t slot_stride = job->components * job->size;
    const int64_t reads = DVT_MEMBER_READ | (op == DAVIT_OP_REPLACE ? 0 : DVT_MEMBER_UPDATED);
    dvt_bits value = {0, 0};
    bool any = false;

    DVT_KEEP_LOOP
    for (int writing = 0; writing < 2; writing++) {
        DVT_KEEP_LOOP
        for (int64_t k = first; k < end; k++) {
            const int64_t member = job->members[k];
            const int64_t position = (int64_t)((uint64_t)member / DVT_MEMBER_ROLES);
            char *address = member & DVT_MEMBER_BUFFERED ? buffer + position * slot_stride
                                                         : field + position * job->entry_stride;

            if (writing && (member & (DVT_MEMBER_WRITTEN | DVT_MEMBER_UPDATED))) {
                dvt_store(address, value, unit);
            } else if (!writing && (member & reads)) {
                const dvt_bits x = dvt_load(address, unit);

                value = any && op != DAVIT_OP_REPLACE ? dvt_update(value, x, op, type) : x;
                any = true;
            }
        }
    }
}

DVT_INLINE void dvt_merge_group(const dvt_merging *job, int64_t group)
{
    const int64_t first = job->firsts[group];
    const int64_t end = job->firsts[group + 1];

    DVT_KEEP_LOOP
    for (int64_t component = 0; component < job->components; component++) {
        DVT_KEEP_LOOP
        for (int64_t at = 0; at < job->size; at += job->unit) {
            char *field = job->field + component * job->component_stride + at;
            char *buffer = job->buffer + component * job->size + at;

            if (job->op == DAVIT_OP_SUM && job->type == DAVIT_TYPE_DOUBLE)
                dvt_merge_unit(job, first, end, field, buffer, DAVIT_OP_SUM, DAVIT_TYPE_DOUBLE, 8);
            else
                dvt_merge_unit(job, first, end, field, buffer, job->op, job->type, job->unit);
        }
    }
}

#endif
