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

/* gfortran passes a pointer that is not associated, which is an absent argument. */
static bool is_given(dvt_actual actual)
{
    if (actual && !actual->base_addr)
        for (int k = 0; k < actual->rank; k++)
            if (actual->dim[k].extent == 0)
                return true;
    return actual && actual->base_addr;
}

static void read_sides(call *c, dvt_actual dst, dvt_actual src)
{
    c->dst = is_given(dst) ? &c->views[0] : NULL;
    c->src = is_given(src) ? &c->views[1] : NULL;
    c->list_count = 0;
    c->status = DAVIT_SUCCESS;
    if (c->dst && c->src)
        c->status = davit__fortran_pair(&c->views[0], &c->views[1], dst, src);
    else if (c->dst)
        c->status = davit__fortran_view(&c->views[0], dst, "dst");
    else if (c->src)
        c->status = davit__fortran_view(&c->views[1], src, "src");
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

DVT_ENTRY(allreduce, dvt_actual dst, int op, const davit_comm *comm, dvt_actual src,
          const davit_stream *stream)
{
    call c;

    read_sides(&c, dst, src);
    RUN(c, allreduce, c.dst, c.src, (davit_op)op, *comm);
}
