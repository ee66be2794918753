/* Exchanges on the check back end: each half is work that a stream runs, on real flags that other
 * processes raise and wait for. */
#include "backend/exchange.h"
#include "backend/check/queue.h"
#include "backend/check/slab.h"

/* The tally and the ports' flags have the host's addresses, since a test of them must take no lock.
 */
typedef struct half {
    dvt_exchange exchange;
    const dvt_tally *tally;
    dvt_port ports[];
} half;

static dvt_signals signals_now(const half *work, bool sends)
{
    dvt_signals signals = work->exchange.signals;

    signals.number = dvt_signals_number(&signals, &work->tally->latest, sends);
    return signals;
}

static void *reach(const void *address, size_t bytes, int device)
{
    return dvt_check_reach(address, 0, (int64_t)bytes, device);
}

static const dvt_port *ports_of(const dvt_signals *signals, int device)
{
    return reach(signals->ports, (size_t)signals->port_count * sizeof(dvt_port), device);
}

static void raise_flags(const dvt_signals *signals, uint64_t value, int device)
{
    const dvt_port *ports = ports_of(signals, device);

    for (const dvt_port *port = ports; port < ports + signals->port_count; port++) {
        uint64_t *const flags[] = {port->near_out.flag, port->out.flag};

        for (int k = !flags[0]; k < 2; k++)
            __atomic_store_n((uint64_t *)reach(flags[k], sizeof value, device), value,
                             __ATOMIC_RELEASE);
    }
}

static void do_send(void *payload, int device)
{
    const dvt_exchange *exchange = payload;
    const dvt_signals now = signals_now(payload, true);
    const dvt_signals *signals = &now;
    const dvt_port *ports = ports_of(signals, device);
    uint32_t *failed = reach(signals->failed, sizeof *failed, device);

    ((dvt_tally *)reach(signals->tally, sizeof(dvt_tally), device))->latest = signals->number;
    *failed = signals->sticky && *failed;
    if (!*failed)
        dvt_check_run_program(&exchange->pack, device);
    for (const dvt_port *port = ports; port < ports + signals->port_count; port++) {
        const dvt_envelope header = dvt_port_header(port, signals->number, *failed);

        if (port->near_out.flag)
            *(dvt_envelope *)reach(port->near_out.header, sizeof header, device) = header;
        *(dvt_envelope *)reach(port->out.header, sizeof header, device) = header;
    }
    /* Whoever sees a flag may reuse what the pack has read. */
    dvt_watch_work_ended();
    raise_flags(signals, *failed ? DVT_FLAG_SPOILT : signals->number, device);
}

static bool is_up(const uint64_t *flag, uint64_t number)
{
    return flag && __atomic_load_n(flag, __ATOMIC_ACQUIRE) >= number;
}

static bool has_arrived(const void *payload)
{
    const half *work = payload;
    const dvt_signals now = signals_now(work, false);
    const dvt_signals *signals = &now;

    for (const dvt_port *port = work->ports; port < work->ports + signals->port_count; port++)
        if (!is_up(port->in.flag, signals->number) &&
            !(is_up(port->near_in.flag, signals->number) &&
              port->near_in.header->number == signals->number))
            return false;
    return true;
}

/* The near one where a kernel would take that, so that a fault in either shows. */
static const dvt_envelope *header_of(const dvt_port *port, uint64_t number, int device)
{
    if (port->near_in.flag) {
        const uint64_t *flag = reach(port->near_in.flag, sizeof *flag, device);
        const dvt_envelope *near = reach(port->near_in.header, sizeof *near, device);

        if (is_up(flag, number) && near->number == number)
            return near;
    }
    return reach(port->in.header, DVT_SLOT_BYTES, device);
}

/* A kernel takes it in place of the header, so one that is wrong must show here. */
static bool has_receipt(const dvt_port *port, uint64_t number, int device)
{
    const uint64_t *receipt = port->receipt ? reach(port->receipt, sizeof *receipt, device) : NULL;

    return receipt && __atomic_load_n(receipt, __ATOMIC_ACQUIRE) == dvt_tag(number, port->expected);
}

static void do_receive(void *payload, int device)
{
    const dvt_exchange *exchange = payload;
    const dvt_signals now = signals_now(payload, false);
    const dvt_signals *signals = &now;
    const dvt_port *ports = ports_of(signals, device);
    uint32_t *failed = reach(signals->failed, sizeof *failed, device);
    dvt_fault *fault = reach(signals->fault, sizeof *fault, device);

    for (const dvt_port *port = ports; port < ports + signals->port_count && !*failed; port++) {
        const dvt_envelope *header = header_of(port, signals->number, device);

        *failed = !has_receipt(port, signals->number, device) &&
                  !dvt_port_accepts(port, signals->number, header);
        if (*failed && !__atomic_load_n(&fault->raised, __ATOMIC_ACQUIRE)) {
            dvt_fault_fill(fault, port, signals->number, header);
            __atomic_store_n(&fault->raised, 1, __ATOMIC_RELEASE);
        }
    }
    if (*failed && signals->sticky)
        raise_flags(signals, DVT_FLAG_SPOILT, device);
    if (*failed)
        return;
    dvt_check_run_program(&exchange->unpack, device);
    if (exchange->fold.count > 0)
        dvt_check_run_fold(&exchange->fold, device);
}

static void try_receive(void *payload, int device)
{
    const dvt_exchange *exchange = payload;
    const dvt_signals *signals = &exchange->signals;
    const dvt_port *ports = ports_of(signals, device);
    dvt_fault *fault = reach(signals->fault, sizeof *fault, device);
    bool good = has_arrived(payload);

    for (const dvt_port *port = ports; port < ports + signals->port_count && good; port++)
        good = dvt_port_accepts(port, signals->number, header_of(port, signals->number, device));
    if (good)
        dvt_check_run_program(&exchange->unpack, device);
    dvt_watch_work_ended();
    __atomic_store_n(&fault->outcome, 2 * signals->number + good, __ATOMIC_RELEASE);
}

static davit_status queue_half(const dvt_exchange *exchange, bool receiving, dvt_queue queue)
{
    const size_t port_bytes =
        receiving ? (size_t)exchange->signals.port_count * sizeof(dvt_port) : 0;

    DVT_CHECK_ENTER("move");
    dvt_work *work =
        dvt_work_create(receiving ? "the unpack of an exchange" : "the pack of an exchange",
                        receiving ? do_receive : do_send, NULL, sizeof(half) + port_bytes);
    if (!work)
        return DAVIT_ERROR_OUT_OF_MEMORY;

    half *payload = (half *)work->payload;
    payload->exchange = *exchange;
    payload->tally = dvt_check_expose(exchange->signals.tally, sizeof(dvt_tally));
    for (int k = 0; receiving && k < exchange->signals.port_count; k++) {
        const dvt_mailbox near = exchange->ports[k].near_in;

        payload->ports[k] = exchange->ports[k];
        if (near.flag)
            payload->ports[k].near_in =
                (dvt_mailbox){dvt_check_expose(near.flag, sizeof *near.flag),
                              dvt_check_expose(near.header, sizeof *near.header)};
    }
    if (receiving && exchange->signals.hopeful)
        work->run = try_receive;
    else if (receiving)
        work->ready = has_arrived;
    work->order.signals = !exchange->unattended;
    work->unattended = exchange->unattended && !receiving;
    return dvt_work_submit(work, queue, NULL, NULL);
}

static davit_status queue_exchange(const dvt_exchange *exchange, dvt_queue queue)
{
    const davit_status status =
        exchange->sends ? queue_half(exchange, false, queue) : DAVIT_SUCCESS;

    return status || !exchange->receives ? status : queue_half(exchange, true, queue);
}

static bool fuses(const dvt_exchange *exchange)
{
    return exchange->unpack.entries % 2 == 0; /* so that both answers are tried */
}

const dvt_exchange_ops dvt_check_exchange_ops = {
    .sees_peers = true, .fuses = fuses, .queue = queue_exchange};
