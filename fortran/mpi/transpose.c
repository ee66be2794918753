/* Transposes of Fortran arrays. */
#include "join.h"

static davit_status run(__typeof__(davit_transpose_exchange) *call, davit_transpose transpose,
                        dvt_actual dst, dvt_actual src, int flow, davit_stream stream,
                        const int *stat)
{
    davit_view to;
    davit_view from;
    const davit_status status = davit__fortran_pair(&to, &from, dst, src);

    if (status == DAVIT_SUCCESS)
        return call(transpose, &to, &from, (davit_flow)flow, stream);
    DVT_JOIN_TO_FAIL(call(transpose, NULL, NULL, (davit_flow)flow, stream));
    return status;
}

DVT_ENTRY(transpose_exchange, const davit_transpose *transpose, dvt_actual dst, dvt_actual src,
          int flow, const davit_stream *stream)
{
    DVT_FINISH(transpose_exchange,
               run(davit_transpose_exchange, *transpose, dst, src, flow, DVT_STREAM(stream), stat));
}

DVT_ENTRY(transpose_start, const davit_transpose *transpose, dvt_actual dst, dvt_actual src,
          int flow, const davit_stream *stream)
{
    DVT_FINISH(transpose_start,
               run(davit_transpose_start, *transpose, dst, src, flow, DVT_STREAM(stream), stat));
}
