/* The part of the table that queues an exchange with other ranks. A synchronous back end has none.
 */
#ifndef DVT_BACKEND_EXCHANGE_H
#define DVT_BACKEND_EXCHANGE_H

#include "backend/mailbox.h"
#include "backend/move.h"

/* Either half, or both in turn:
 *
 *   send     runs `pack`, writes each port's header, and then raises its flag to the number.
 *   receive  waits for each port's flag. If all headers are as expected, it runs `unpack` and then
 *            `fold`. If not, it sets `failed`, and fills in the fault if that is clear.
 *
 * A send clears `failed`, unless that is sticky: it then packs nothing, and sends spoilt headers.
 * A hopeful exchange sets only the fault's `outcome`, and may have unpacked a part if it gives up.
 * From the receive that fails on, sticky exchanges raise their flags to DVT_FLAG_SPOILT.
 */
typedef struct dvt_exchange {
    dvt_signals signals;
    const dvt_port *ports;    /* the same ones, for the host */
    dvt_program pack, unpack; /* with no entries if there is nothing to copy */
    dvt_folding fold;         /* with a count of 0 if there is nothing to combine */
    dvt_contribution own;
    bool sends, receives;
    bool unattended;    /* other ranks need the send, but this host may never wait for it */
    bool shares_device; /* with another process, which a kernel that spins would keep waiting */
} dvt_exchange;

typedef struct dvt_exchange_ops {
    /* Whether a running kernel sees what other devices write to its device's ordinary memory. If
     * not, ports have no near mailboxes. */
    bool sees_peers;
    /* Whether both halves fit one kernel, which a hopeful exchange needs. */
    bool (*fuses)(const dvt_exchange *exchange);
    davit_status (*queue)(const dvt_exchange *exchange, dvt_queue queue);
} dvt_exchange_ops;

extern const dvt_exchange_ops dvt_check_exchange_ops;
extern const dvt_exchange_ops dvt_gpu_exchange_ops;

#endif
