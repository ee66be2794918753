/* Merges, for the gather-scatter plans of the MPI layer. */
#include "core/copy/copying.h"

davit_status davit__merge(const dvt_merging *job, bool on_cpu, dvt_stream *stream)
{
    dvt_site site;

    DVT_TRY(dvt_site_open(&site, on_cpu ? DVT_CPU : stream->queue.device, stream));

    const davit_status status = dvt_site_ready(&site);

    return dvt_site_close(status ? status : site.ops->merge(job, stream->queue), &site);
}
