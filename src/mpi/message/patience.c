/* How long a send waits for its receiver. */
#include "mpi/message/messenger.h"

/* In seconds: how long a receiver that has begun may pause, and what a byte of backlog adds. */
static const double PAUSE = 0.05;
static const double BACKLOG_COST = 1e-9;

/* A backlog makes a sender wait longer, which holds a fast one to its receiver's pace. A backlog
 * that does not move is waited for again only when it has doubled. */
static double patience_of(const dvt_send *send)
{
    const dvt_messenger *messenger = send->messenger;
    const size_t backlog = messenger->held_bytes - send->parcel->held_bytes;
    double seconds = (double)davit__setting(DVT_SETTING_SEND_PATIENCE) * 1e-6;

    if (send->parcel->chunks_taken > 0)
        seconds += PAUSE;
    if (backlog > messenger->excused_bytes)
        seconds += (double)backlog * BACKLOG_COST;
    return seconds;
}

/* Progress renews the patience; that of other parcels only as often as there were such parcels. */
bool dvt_send_has_patience(dvt_send *send)
{
    dvt_messenger *messenger = send->messenger;
    const double now = MPI_Wtime();
    const bool first = send->patience.deadline == 0;
    const bool others = send->patience.delivered != messenger->delivered;

    if (send->dest == messenger->comm->rank)
        return false;
    if (first)
        send->patience.renewals = messenger->parcel_count;
    if (first || send->patience.chunks_taken != send->parcel->chunks_taken ||
        (others && send->patience.renewals > 0)) {
        send->patience.renewals -= others && send->patience.renewals > 0;
        send->patience.deadline = now + patience_of(send);
        send->patience.chunks_taken = send->parcel->chunks_taken;
        send->patience.delivered = messenger->delivered;
    }
    if (now < send->patience.deadline)
        return true;
    if (messenger->held_bytes > messenger->excused_bytes)
        messenger->excused_bytes = 2 * messenger->held_bytes;
    return false;
}

void dvt_send_give_way(const dvt_send *send, dvt_waiter *waiter)
{
    waiter->comm = send->messenger->comm;
    waiter->what = "a send";
    dvt_messenger_progress(send->messenger);
    dvt_messenger_unlock(send->messenger);
    if (dvt_waiter_turn(waiter))
        dvt_waiter_report(waiter, send->dest);
    dvt_messenger_lock(send->messenger);
}
