/* Collective operations. */
#include "join.h"

/* The arguments of one call, read. After a fault the views are bad ones, with which the rank still
 * makes the call, quietly, so that the others fail too and do not hang. */
typedef struct call {
    davit_status status;
    const davit_view *dst, *src;
    davit_view views[2];
    int64_t *lists[4];
    int list_count;
} call;

/* For an argument that only the root needs. gfortran passes on an array that is not allocated or
 * associated, which is absent here, and an error anywhere else. */
static dvt_actual of_root(dvt_actual actual)
{
    if (!actual || actual->base_addr)
        return actual;
    for (int k = 0; k < actual->rank; k++)
        if (actual->dim[k].extent == 0)
            return actual;
    return NULL;
}

static void read_sides(call *c, dvt_actual dst, dvt_actual src)
{
    c->dst = dst ? &c->views[0] : NULL;
    c->src = src ? &c->views[1] : NULL;
    c->list_count = 0;
    c->status = DAVIT_SUCCESS;
    if (c->dst && c->src)
        c->status = davit__fortran_pair(&c->views[0], &c->views[1], dst, src);
    else if (c->dst)
        c->status = davit__fortran_view(&c->views[0], dst, "dst");
    else if (c->src)
        c->status = davit__fortran_view(&c->views[1], src, "src");
}

/* A list that is empty or not allocated is absent, so that a rank which needs none can pass one. */
static const int64_t *read_list(call *c, dvt_actual actual, davit_comm comm, const char *what)
{
    const int ranks = davit__comm_size(comm);

    if (c->status || ranks == 0 || !actual || !actual->base_addr || actual->dim[0].extent <= 0)
        return NULL;
    if (actual->dim[0].extent != ranks) {
        c->status = davit__fail(DAVIT_ERROR_SHAPE, "%s has %td elements, and there are %d ranks",
                                what, actual->dim[0].extent, ranks);
        return NULL;
    }

    int64_t *list = davit__heap_alloc(ranks, sizeof *list);
    c->lists[c->list_count++] = list;
    c->status =
        list ? davit__fortran_integers(list, ranks, actual, what) : DAVIT_ERROR_OUT_OF_MEMORY;
    return list;
}

static void spoil(call *c)
{
    c->views[0] = (davit_view){.rank = -1};
    c->dst = c->src = &c->views[0];
}

static void release(call *c)
{
    for (int k = 0; k < c->list_count; k++)
        davit__heap_free(c->lists[k]);
}

/* Calls davit_name() with the arguments and the stream, and ends the entry. */
#define RUN(c, name, ...)                                                    \
    do {                                                                     \
        if (c.status == DAVIT_SUCCESS) {                                     \
            c.status = davit_##name(__VA_ARGS__, DVT_STREAM(stream));        \
        } else {                                                             \
            spoil(&c);                                                       \
            DVT_JOIN_TO_FAIL(davit_##name(__VA_ARGS__, DVT_STREAM(stream))); \
        }                                                                    \
        release(&c);                                                         \
        DVT_FINISH(name, c.status);                                          \
    } while (0)

DVT_ENTRY(broadcast, dvt_actual data, int root, const davit_comm *comm, const davit_stream *stream)
{
    call c;

    read_sides(&c, data, NULL);
    RUN(c, broadcast, c.dst, root, *comm);
}

DVT_ENTRY(allreduce, dvt_actual dst, int op, const davit_comm *comm, dvt_actual src,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, src);
    RUN(c, allreduce, c.dst, c.src, (davit_op)op, *comm);
}

DVT_ENTRY(iallreduce, dvt_actual dst, int op, const davit_comm *comm, davit_request *request,
          dvt_actual src, const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, src);
    RUN(c, iallreduce, c.dst, c.src, (davit_op)op, *comm, request);
}

DVT_ENTRY(reduce_to, dvt_actual dst, int op, int root, const davit_comm *comm, dvt_actual src,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, of_root(dst), src);
    RUN(c, reduce_to, c.dst, c.src, (davit_op)op, root, *comm);
}

DVT_ENTRY(scan, dvt_actual dst, int op, const davit_comm *comm, dvt_actual src,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, src);
    RUN(c, scan, c.dst, c.src, (davit_op)op, *comm);
}

DVT_ENTRY(exscan, dvt_actual dst, int op, const davit_comm *comm, dvt_actual src,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, src);
    RUN(c, exscan, c.dst, c.src, (davit_op)op, *comm);
}

DVT_ENTRY(gather_to, dvt_actual dst, int root, const davit_comm *comm, dvt_actual src,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, of_root(dst), src);
    RUN(c, gather_to, c.dst, c.src, root, *comm);
}

DVT_ENTRY(gatherv_to, dvt_actual dst, dvt_actual counts, int root, const davit_comm *comm,
          dvt_actual src, dvt_actual offsets, const davit_stream *stream)
{
    call c;

    read_sides(&c, of_root(dst), src);
    const int64_t *c_counts = read_list(&c, counts, *comm, "counts");
    const int64_t *c_offsets = read_list(&c, offsets, *comm, "offsets");
    RUN(c, gatherv_to, c.dst, c_counts, c_offsets, c.src, root, *comm);
}

DVT_ENTRY(scatter_from, dvt_actual dst, int root, const davit_comm *comm, dvt_actual src,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, of_root(src));
    RUN(c, scatter_from, c.dst, c.src, root, *comm);
}

DVT_ENTRY(scatterv_from, dvt_actual dst, dvt_actual counts, int root, const davit_comm *comm,
          dvt_actual src, dvt_actual offsets, const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, of_root(src));
    const int64_t *c_counts = read_list(&c, counts, *comm, "counts");
    const int64_t *c_offsets = read_list(&c, offsets, *comm, "offsets");
    RUN(c, scatterv_from, c.dst, c.src, c_counts, c_offsets, root, *comm);
}

DVT_ENTRY(allgather, dvt_actual dst, const davit_comm *comm, dvt_actual src,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, src);
    RUN(c, allgather, c.dst, c.src, *comm);
}

DVT_ENTRY(allgatherv, dvt_actual dst, dvt_actual counts, const davit_comm *comm, dvt_actual src,
          dvt_actual offsets, const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, src);
    const int64_t *c_counts = read_list(&c, counts, *comm, "counts");
    const int64_t *c_offsets = read_list(&c, offsets, *comm, "offsets");
    RUN(c, allgatherv, c.dst, c_counts, c_offsets, c.src, *comm);
}

DVT_ENTRY(alltoall, dvt_actual dst, const davit_comm *comm, dvt_actual src,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, src);
    RUN(c, alltoall, c.dst, c.src, *comm);
}

DVT_ENTRY(alltoallv, dvt_actual dst, dvt_actual dst_counts, const davit_comm *comm, dvt_actual src,
          dvt_actual src_counts, dvt_actual dst_offsets, dvt_actual src_offsets,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, src);
    const int64_t *c_dst_counts = read_list(&c, dst_counts, *comm, "dst_counts");
    const int64_t *c_dst_offsets = read_list(&c, dst_offsets, *comm, "dst_offsets");
    const int64_t *c_src_counts = read_list(&c, src_counts, *comm, "src_counts");
    const int64_t *c_src_offsets = read_list(&c, src_offsets, *comm, "src_offsets");
    RUN(c, alltoallv, c.dst, c_dst_counts, c_dst_offsets, c.src, c_src_counts, c_src_offsets,
        *comm);
}
