/* The two halves of backend/exchange.h, for one block of a grid. */
#ifndef DVT_KERNELS_EXCHANGE_CUH
#define DVT_KERNELS_EXCHANGE_CUH

#include "kernels/move.h"

/* A flag in host memory takes a trip over the bus to read, so it is asked only now and then. */
enum { DVT_NEAR_POLLS = 64 };

/* Every kernel is launched early, and must call this before it touches what earlier ones use. */
DVT_INLINE void dvt_await_earlier_kernels(void)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Not before a wait for another rank: the next one's blocks would hold the device meanwhile. */
DVT_INLINE void dvt_let_next_kernel_start(void)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* What was written before the flag, by any device or host, is seen after this. */
DVT_INLINE uint64_t dvt_flag_read(const uint64_t *flag)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
    uint64_t value;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(flag) : "memory");
#else
    const uint64_t value = *(const volatile uint64_t *)flag;
    __threadfence_system();
#endif
    return value;
}

/* For a block that counts itself, so that the last may fence for the whole system. NVIDIA's memory
 * model makes that fence cover all that its thread has learnt of. */
DVT_INLINE void dvt_fence_before_count(void)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
    __threadfence();
#else
    __threadfence_system();
#endif
}

/* Must follow a __threadfence_system(). */
DVT_INLINE void dvt_flag_raise(uint64_t *flag, uint64_t value)
{
    *(volatile uint64_t *)flag = value;
}

enum { DVT_HELD_PORTS = 32 };

/* Loads the first ports into shared memory. A barrier must follow. */
DVT_INLINE void dvt_ports_hold(dvt_port *held, const dvt_signals *signals)
{
    const int count = signals->port_count < DVT_HELD_PORTS ? signals->port_count : DVT_HELD_PORTS;

    for (size_t k = threadIdx.x; k < count * sizeof *held / sizeof(uint64_t); k += DVT_THREADS)
        ((uint64_t *)held)[k] = ((const uint64_t *)signals->ports)[k];
}

DVT_INLINE const dvt_port *dvt_port_at(const dvt_signals *signals, const dvt_port *held, int k)
{
    return k < DVT_HELD_PORTS ? &held[k] : &signals->ports[k];
}

/* One fence serves the headers and the data. The last threads write them, since the first
 * have the data of a short message. */
DVT_INLINE void dvt_headers_write(const dvt_signals *signals, const dvt_port *held, bool spoilt)
{
    for (int k = DVT_THREADS - 1 - threadIdx.x; k < signals->port_count; k += DVT_THREADS) {
        const dvt_port *port = dvt_port_at(signals, held, k);
        const dvt_envelope header = dvt_port_header(port, signals->number, spoilt);

        *port->out.header = header;
        if (port->near_out.flag)
            *port->near_out.header = header;
    }
}

DVT_INLINE void dvt_ports_raise(const dvt_signals *signals, const dvt_port *held, uint64_t value)
{
    for (int k = threadIdx.x; k < signals->port_count; k += DVT_THREADS) {
        const dvt_port *port = dvt_port_at(signals, held, k);

        if (port->near_out.flag)
            dvt_flag_raise(port->near_out.flag, value);
        dvt_flag_raise(port->out.flag, value);
    }
}

/* Follows the block's part of the pack. The block that ends last raises the flags. */
DVT_INLINE void dvt_flags_raise(const dvt_signals *signals, const dvt_port *held, bool spoilt)
{
    __shared__ bool last;

    __syncthreads();
    if (threadIdx.x == 0) {
        if (gridDim.x > 1)
            dvt_fence_before_count();
        last = gridDim.x == 1 || atomicInc(&signals->tally->blocks, gridDim.x - 1) == gridDim.x - 1;
        if (last)
            signals->tally->latest = signals->number;
        if (last && !signals->sticky)
            *signals->failed = 0;
    }
    __syncthreads();
    if (!last || (threadIdx.x > 0 && (int)threadIdx.x >= signals->port_count))
        return;
    __threadfence_system();
    dvt_ports_raise(signals, held, spoilt ? DVT_FLAG_SPOILT : signals->number);
    if (threadIdx.x == 0 && gridDim.x > 1)
        dvt_flag_raise(&signals->tally->sent, signals->number);
}

/* NULL if the message has not come. A header that a host wrote is only in the `far` mailbox, and
 * the near flag may have gone past it. */
DVT_INLINE const dvt_envelope *dvt_port_look(const dvt_port *port, uint64_t number, bool far)
{
    if (port->near_in.flag && dvt_flag_read(port->near_in.flag) >= number &&
        port->near_in.header->number == number)
        return port->near_in.header;
    return far && dvt_flag_read(port->in.flag) >= number ? port->in.header : NULL;
}

/* NULL after tens of microseconds. */
DVT_INLINE const dvt_envelope *dvt_port_poll(const dvt_port *port, uint64_t number)
{
    const dvt_envelope *header = NULL;

    DVT_KEEP_LOOP
    for (int left = port->near_in.flag ? DVT_NEAR_POLLS : 1; left > 0 && !header; left--)
        header = dvt_port_look(port, number, left == 1);
    return header;
}

DVT_INLINE void dvt_fault_raise(const dvt_signals *signals, const dvt_port *port,
                                const dvt_envelope *header)
{
    if (atomicExch(signals->failed, 1) || dvt_flag_read(&signals->fault->raised))
        return;
    dvt_fault_fill(signals->fault, port, signals->number, header);
    __threadfence_system();
    dvt_flag_raise(&signals->fault->raised, 1);
}

/* Whether a header is as expected. A hopeful exchange leaves any other to the host. */
DVT_INLINE bool dvt_header_judge(const dvt_signals *signals, const dvt_port *port,
                                 const dvt_envelope *header)
{
    const bool good = dvt_port_accepts(port, signals->number, header);

    if (!good && !signals->hopeful)
        dvt_fault_raise(signals, port, header);
    return good;
}

/* Whether the port's message is as expected. A hopeful exchange soon stops waiting for it. */
DVT_INLINE bool dvt_port_await(const dvt_signals *signals, const dvt_port *port)
{
    enum { RECEIPT_POLLS = 16 };

    do {
        DVT_KEEP_LOOP
        for (int left = port->receipt ? RECEIPT_POLLS : 0; left > 0; left--)
            if (dvt_flag_read(port->receipt) == dvt_tag(signals->number, port->expected))
                return true;

        const dvt_envelope *header = dvt_port_poll(port, signals->number);

        if (header)
            return dvt_header_judge(signals, port, header);
    } while (!signals->hopeful);
    return false;
}

/* Every block waits for itself, and so learns without a word from the others whether all is well.
 * If the grid also `sends`, its other blocks may still be reading what this one will overwrite. */
DVT_INLINE bool dvt_flags_await(const dvt_signals *signals, const dvt_port *held, bool sends)
{
    bool good = true;

    if (sends && gridDim.x > 1 && threadIdx.x == DVT_THREADS - 1)
        while (dvt_flag_read(&signals->tally->sent) != signals->number) {
        }
    for (int k = threadIdx.x; k < signals->port_count; k += DVT_THREADS)
        good &= dvt_port_await(signals, dvt_port_at(signals, held, k));
    good = __syncthreads_and(good);
    if (!good && signals->sticky)
        dvt_ports_raise(signals, held, DVT_FLAG_SPOILT);
    return good;
}

/* Follows the block's part of a hopeful unpack. */
DVT_INLINE void dvt_outcome_tell(const dvt_signals *signals, bool good)
{
    const uint32_t gave_up = 1U << 16;
    const uint32_t own = good ? 1 : 1 + gave_up;

    __syncthreads();
    if (threadIdx.x > 0)
        return;
    dvt_fence_before_count();

    const uint32_t ended = gridDim.x == 1 ? own : atomicAdd(&signals->tally->ended, own) + own;
    if (ended % gave_up != gridDim.x)
        return;
    signals->tally->ended = 0;
    __threadfence_system();
    dvt_flag_raise(&signals->fault->outcome, 2 * signals->number + (ended < gave_up));
}

#endif
