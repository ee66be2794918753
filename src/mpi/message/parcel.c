/* Parcels: what sends leave with the communicator until their receivers have come. */
#include "mpi/message/messenger.h"
#include <string.h>

/* More than a call adds, and few enough that a long backlog does not slow every call. */
enum { PARCELS_A_TURN = 8 };

static bool is_tag_used(const dvt_messenger *messenger, int tag)
{
    const dvt_parcel *parcel;

    TAILQ_FOREACH (parcel, &messenger->parcels, link)
        if (parcel->header.chunk_tag == tag)
            return true;
    return false;
}

static int free_tag(dvt_messenger *messenger)
{
    const uint64_t tags = (uint64_t)messenger->comm->most_tag;

    for (;;) {
        const uint64_t number = messenger->tags_given++;

        if (number < tags || !is_tag_used(messenger, (int)(number % tags)))
            return (int)(number % tags);
    }
}

dvt_parcel *dvt_parcel_create(dvt_messenger *messenger)
{
    if (messenger->parcel_count >= (size_t)messenger->comm->most_tag) {
        davit__fail(DAVIT_ERROR_OUT_OF_MEMORY, "all of MPI's %d tags belong to unreceived messages",
                    messenger->comm->most_tag);
        return NULL;
    }
    dvt_parcel *parcel = messenger->spare ? messenger->spare : davit__heap_alloc(1, sizeof *parcel);
    if (!parcel)
        return NULL;
    messenger->spare = NULL;
    memset(parcel, 0, offsetof(dvt_parcel, header.body));
    parcel->attached = true;
    parcel->header_request = parcel->knock = parcel->last_empty_chunk = MPI_REQUEST_NULL;
    parcel->spot.loan = parcel->packed_spot.loan = DVT_NO_LOAN;
    parcel->header.chunk_tag = free_tag(messenger);
    STAILQ_INIT(&parcel->segments);
    TAILQ_INSERT_TAIL(&messenger->parcels, parcel, link);
    messenger->parcel_count++;
    return parcel;
}

bool dvt_parcel_may_hold(const dvt_messenger *messenger, size_t device_bytes)
{
    return messenger->held_device_bytes + device_bytes <=
           (size_t)davit__setting(DVT_SETTING_SEND_DEVICE_LIMIT);
}

void dvt_parcel_hold(dvt_messenger *messenger, dvt_parcel *parcel, const dvt_buffer *buffer)
{
    parcel->held_bytes += buffer->bytes;
    messenger->held_bytes += buffer->bytes;
    if (buffer->memory == DAVIT_MEMORY_DEVICE)
        messenger->held_device_bytes += buffer->bytes;
}

void dvt_parcel_drop(dvt_messenger *messenger, dvt_parcel *parcel, dvt_buffer *buffer)
{
    parcel->held_bytes -= buffer->bytes;
    messenger->held_bytes -= buffer->bytes;
    if (buffer->memory == DAVIT_MEMORY_DEVICE)
        messenger->held_device_bytes -= buffer->bytes;
    dvt_buffer_free(buffer);
}

static void drop_first_segment(dvt_messenger *messenger, dvt_parcel *parcel)
{
    dvt_segment *segment = STAILQ_FIRST(&parcel->segments);

    STAILQ_REMOVE_HEAD(&parcel->segments, link);
    parcel->segment_count--;
    dvt_parcel_drop(messenger, parcel, &segment->buffer);
    davit__heap_free(segment);
}

static void end_offer(dvt_messenger *messenger, dvt_parcel *parcel)
{
    parcel->offer = NULL;
    messenger->cells_taken &= ~parcel->cells;
    parcel->cells = 0;
    dvt_spot_release(&parcel->spot, messenger->board);
    dvt_spot_release(&parcel->packed_spot, messenger->board);
    dvt_parcel_drop(messenger, parcel, &parcel->packed);
}

void dvt_parcel_destroy(dvt_messenger *messenger, dvt_parcel *parcel)
{
    while (parcel->segment_count > 0)
        drop_first_segment(messenger, parcel);
    end_offer(messenger, parcel);
    TAILQ_REMOVE(&messenger->parcels, parcel, link);
    messenger->parcel_count--;
    davit__heap_free(messenger->spare);
    messenger->spare = parcel;
}

static davit_status test(MPI_Request *request)
{
    int done = 0;

    if (*request == MPI_REQUEST_NULL)
        return DAVIT_SUCCESS;
    const davit_status status = DVT_MPI(MPI_Test, request, &done, MPI_STATUS_IGNORE);
    if (status != DAVIT_SUCCESS)
        *request = MPI_REQUEST_NULL;
    return status;
}

static davit_status advance_segments(dvt_messenger *messenger, dvt_parcel *parcel)
{
    while (parcel->segment_count > 0) {
        dvt_segment *segment = STAILQ_FIRST(&parcel->segments);
        const int before = segment->completed;

        DVT_TRY(dvt_segment_test(segment, false));
        parcel->chunks_taken += (uint64_t)(segment->completed - before);
        if (segment->completed < segment->posted)
            break;
        drop_first_segment(messenger, parcel);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_parcel_advance(bool *delivered, dvt_messenger *messenger, dvt_parcel *parcel)
{
    *delivered = false;
    DVT_TRY(test(&parcel->header_request));
    DVT_TRY(test(&parcel->knock));
    DVT_TRY(test(&parcel->last_empty_chunk));
    DVT_TRY(advance_segments(messenger, parcel));
    if (parcel->offer && parcel->offer->state == DVT_OFFER_DONE) {
        parcel->offer->state = DVT_OFFER_FREE;
        end_offer(messenger, parcel);
    }
    *delivered = parcel->header_request == MPI_REQUEST_NULL && parcel->knock == MPI_REQUEST_NULL &&
                 parcel->last_empty_chunk == MPI_REQUEST_NULL && parcel->segment_count == 0 &&
                 !parcel->offer;
    return DAVIT_SUCCESS;
}

void dvt_parcels_advance(dvt_messenger *messenger)
{
    size_t turns = messenger->parcel_count;

    for (int waiting = 0; turns > 0 && waiting < PARCELS_A_TURN; turns--) {
        dvt_parcel *parcel = TAILQ_FIRST(&messenger->parcels);
        bool delivered = false;

        /* If MPI fails here, the send has long returned; the receiver gets MPI's error. */
        dvt_parcel_advance(&delivered, messenger, parcel);
        if (delivered && !parcel->attached) {
            dvt_parcel_destroy(messenger, parcel);
            messenger->delivered++;
            messenger->excused_bytes = 0;
        } else {
            TAILQ_REMOVE(&messenger->parcels, parcel, link);
            TAILQ_INSERT_TAIL(&messenger->parcels, parcel, link);
            waiting++;
        }
    }
}
