/* A short exchange with a few neighbours, whose whole time is the latency of its fences and loads.
 *
 * It is the exchange of exchange.cuh, and its peers may take either form. There, the blocks count
 * themselves, the last raises the flags, and the peer then reads a header. Here each block tells
 * the peers by a mark (backend/mailbox.h) that its part is there. One more block, which has no
 * data, writes the headers and raises the flags meanwhile. A failure does not last in such an
 * exchange. */
#ifndef DVT_KERNELS_MARKED_CUH
#define DVT_KERNELS_MARKED_CUH

#include "kernels/exchange.cuh"

enum { DVT_WARP = 32, DVT_MARK_POLLS_A_FLAG = 4 };

static_assert((int)DVT_MARKS == DVT_WARP && DVT_MARKED_PORTS * DVT_WARP <= DVT_THREADS,
              "a warp watches a port, with a thread for each mark");

/* AMD has no near mailboxes, and so never comes here. */
#ifdef __CUDA_ARCH__
#define DVT_FROM_FIRST_LANE(x) __shfl_sync(~0U, x, 0)
#define DVT_IN_ALL_LANES(x) __all_sync(~0U, x)
#else
#define DVT_FROM_FIRST_LANE(x) (__builtin_trap(), x)
#define DVT_IN_ALL_LANES(x) (__builtin_trap(), x)
#endif

DVT_INLINE uint32_t dvt_data_blocks(void)
{
    return gridDim.x - 1;
}

DVT_INLINE uint64_t *dvt_mark_at(dvt_envelope *near, uint32_t block)
{
    return &((dvt_near_slot *)near)->marks[block];
}

/* Follows the block's part of the pack. */
DVT_INLINE void dvt_marks_write(const dvt_signals *signals, const dvt_port *ports)
{
    const int k = DVT_THREADS - 1 - threadIdx.x;

    __syncthreads();
    if (k > signals->port_count)
        return;
    __threadfence_system();
    if (k == signals->port_count)
        dvt_flag_raise(&signals->tally->packed[blockIdx.x], signals->number);
    else
        dvt_flag_raise(dvt_mark_at(ports[k].near_out.header, blockIdx.x),
                       dvt_tag(signals->number, ports[k].signature) + dvt_data_blocks());
}

/* Waits for all blocks to have packed. A barrier must follow. */
DVT_INLINE void dvt_own_marks_await(const dvt_signals *signals)
{
    const uint32_t block = DVT_THREADS - 1 - threadIdx.x;

    while (block < dvt_data_blocks() &&
           dvt_flag_read(&signals->tally->packed[block]) != signals->number) {
    }
}

/* The work of the block that has no data. */
DVT_INLINE void dvt_marked_flags_raise(const dvt_signals *signals, const dvt_port *ports)
{
    dvt_headers_write(signals, ports, false);
    dvt_own_marks_await(signals);
    __syncthreads();
    if ((int)threadIdx.x >= signals->port_count)
        return;
    __threadfence_system();
    dvt_ports_raise(signals, ports, signals->number);
    if (threadIdx.x == 0)
        signals->tally->latest = signals->number;
}

/* For a whole warp. Its first thread learns whether the port's message is as expected. */
DVT_INLINE bool dvt_marked_port_await(const dvt_signals *signals, const dvt_port *port)
{
    const uint32_t lane = threadIdx.x % DVT_WARP;
    const uint64_t tag = dvt_tag(signals->number, port->expected);

    for (uint32_t poll = 1; !signals->hopeful || poll <= DVT_NEAR_POLLS; poll++) {
        const uint64_t mark = dvt_flag_read(dvt_mark_at(port->near_in.header, lane)) - tag;
        const uint64_t blocks = DVT_FROM_FIRST_LANE(mark);

        if (DVT_IN_ALL_LANES(blocks - 1 < DVT_MARKS && (lane >= blocks || mark == blocks)))
            return true;

        const dvt_envelope *header =
            lane == 0 && poll % DVT_MARK_POLLS_A_FLAG == 0
                ? dvt_port_look(port, signals->number, poll % DVT_NEAR_POLLS == 0)
                : NULL;
        if (DVT_IN_ALL_LANES(!header))
            continue;
        while (header && dvt_flag_read(signals->tally->packed) != signals->number) {
        } /* the first block clears the last failure */
        return !header || dvt_header_judge(signals, port, header);
    }
    return false;
}

/* The other blocks may still be reading what this one will overwrite, so it waits for them too. */
DVT_INLINE bool dvt_marks_await(const dvt_signals *signals, const dvt_port *ports)
{
    const int k = threadIdx.x / DVT_WARP;

    dvt_own_marks_await(signals);
    return __syncthreads_and(k >= signals->port_count || dvt_marked_port_await(signals, &ports[k]));
}

#endif
