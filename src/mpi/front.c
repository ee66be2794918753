/* A plan's neighbours, engine and handle. */
#include "mpi/front.h"

size_t dvt_front_place(const dvt_front *front, int rank)
{
    size_t low = 0;

    for (size_t high = front->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (front->ranks[middle] < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool dvt_front_has(const dvt_front *front, int rank)
{
    const size_t place = dvt_front_place(front, rank);

    return place < front->count && front->ranks[place] == rank;
}

davit_status dvt_front_add(dvt_front *front, int rank)
{
    if (dvt_front_has(front, rank))
        return DAVIT_SUCCESS;
    if (front->count == front->room) {
        int *grown = davit__heap_resize(front->ranks, 2 * front->room + 8, sizeof rank);
        if (!grown)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        front->ranks = grown;
        front->room = 2 * front->room + 8;
    }
    const size_t place = dvt_front_place(front, rank);
    memmove(front->ranks + place + 1, front->ranks + place, (front->count++ - place) * sizeof rank);
    front->ranks[place] = rank;
    return DAVIT_SUCCESS;
}

davit_status dvt_front_open(void **handle, const dvt_class *class, dvt_front *draft, size_t size,
                            const char *what)
{
    /* All that can fail comes before the engine, whose making is the last agreement. */
    void *plan = davit__heap_alloc(1, size);
    void *made = plan ? davit__handle_create(class, plan) : NULL;
    const davit_status status = dvt_engine_create(&draft->engine, draft->comm,
                                                  made ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY,
                                                  draft->ranks, draft->count, what);

    if (status == DAVIT_SUCCESS && made) {
        memcpy(plan, draft, size);
        draft->comm->users++;
        *handle = made;
        return DAVIT_SUCCESS;
    }
    if (made)
        davit__handle_take(class, made);
    davit__heap_free(plan);
    return status;
}

davit_status dvt_front_close(dvt_front *front, bool together)
{
    const davit_status status = dvt_engine_destroy(front->engine, together);

    if (front->engine)
        front->comm->users--;
    davit__heap_free(front->ranks);
    return status;
}

davit_status dvt_front_finish(const dvt_front *front, davit_stream handle)
{
    dvt_stream *stream = NULL;

    if (!front)
        return DAVIT_ERROR_HANDLE;
    DVT_TRY(dvt_engine_stream(&stream, front->engine, handle));
    return dvt_engine_finish(front->engine, stream);
}

davit_status dvt_front_query(davit_transport_info *info, const dvt_front *front, int rank)
{
    if (!front)
        return DAVIT_ERROR_HANDLE;

    const bool stranger = rank >= 0 && rank < front->comm->size && rank != front->comm->rank &&
                          !dvt_front_has(front, rank);
    return dvt_engine_query(info, front->engine, stranger ? MPI_PROC_NULL : rank);
}
