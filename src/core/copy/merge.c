/* Merges, for the gather-scatter plans of the MPI layer. */
#include "core/copy/copying.h"

davit_status davit__merge(const dvt_merging *job, bool on_cpu, dvt_stream *stream)
{
    dvt_site site;

    if (!on_cpu || dvt_records(stream))
        return dvt_submit_merge(job, stream);
    DVT_TRY(dvt_site_open(&site, DVT_CPU, stream));

    const davit_status status = dvt_site_ready(&site);

    return dvt_site_close(status ? status : site.ops->merge(job, stream->queue), &site);
}
