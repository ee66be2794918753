/* Merges on the CPU. */
#include "kernels/move_merge.h"
#include "backend/move.h"

void dvt_host_merge(const dvt_merging *merging)
{
    const dvt_merging job = *merging;

    for (int64_t group = 0; group < job.groups; group++)
        dvt_merge_group(&job, group);
}
