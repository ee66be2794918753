/* A short allreduce, such as a solver's dot product, whose whole time is the latency of its loads.
 *
 * It is the exchange of exchange.cuh in one block, and its peers may take either form. One half of
 * the threads sends the messages. The other half trades their tagged copies (backend/mailbox.h),
 * and so has the result by the time that the first has passed its fence. */
#ifndef DVT_KERNELS_ALLREDUCE_CUH
#define DVT_KERNELS_ALLREDUCE_CUH

#include "kernels/exchange.cuh"
#include "kernels/move_combine.h"

enum { DVT_POLLS_A_FLAG = 8 };

/* The parts, each on a boundary of 16 bytes. At the worst they are one word each. */
typedef struct dvt_allreduce_shared {
    dvt_quad quads[DVT_ALLREDUCE_WORDS + DVT_TAGGED_WORDS];
    const char *parts[DVT_ALLREDUCE_WORDS + 1];
} dvt_allreduce_shared;

DVT_INLINE volatile uint64_t *dvt_tagged_pair(dvt_envelope *near, uint32_t word)
{
    return ((dvt_near_slot *)near)->tagged[word];
}

DVT_INLINE void dvt_allreduce_send(const dvt_port *port, const uint32_t *own, uint32_t words,
                                   uint64_t number, bool spoilt)
{
    const dvt_envelope header = dvt_port_header(port, number, spoilt);

    *port->out.header = header;
    *port->near_out.header = header;
    DVT_KEEP_LOOP
    for (uint32_t word = 0; word < words && !spoilt; word++)
        ((uint32_t *)port->data)[word] = own[word];
    __threadfence_system();
    dvt_flag_raise(port->near_out.flag, spoilt ? DVT_FLAG_SPOILT : number);
    dvt_flag_raise(port->out.flag, spoilt ? DVT_FLAG_SPOILT : number);
}

/* False if the port's header is not as expected. */
DVT_INLINE bool dvt_allreduce_receive(uint32_t *to, const dvt_signals *signals,
                                      const dvt_port *port, const uint32_t *inbox, uint32_t word)
{
    const volatile uint64_t *pair = dvt_tagged_pair(port->near_in.header, word);
    const uint64_t tag = dvt_tag(signals->number, port->expected);

    for (uint32_t poll = 1;; poll++) {
        const uint64_t bits = pair[0];

        *to = (uint32_t)bits;
        if ((bits ^ pair[1]) == tag)
            return true;

        const dvt_envelope *header =
            poll % DVT_POLLS_A_FLAG == 0
                ? dvt_port_look(port, signals->number, poll % DVT_NEAR_POLLS == 0)
                : NULL;
        if (!header)
            continue;
        if (!dvt_port_accepts(port, signals->number, header)) {
            dvt_fault_raise(signals, port, header);
            return false;
        }
        *to = inbox[word];
        return true;
    }
}

/* __syncthreads_and() for the half that receives. AMD has no such barrier, and no near mailboxes.
 */
DVT_INLINE bool dvt_receivers_agree(bool good)
{
    uint32_t all = good;

#ifdef __CUDA_ARCH__
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; barrier.red.and.pred p, 1, %1, p; "
                 "selp.u32 %0, 1, 0, p; }"
                 : "+r"(all)
                 : "n"((int)DVT_ALLREDUCE_WORDS)
                 : "memory");
#else
    __builtin_trap();
#endif
    return all;
}

DVT_INLINE void dvt_allreduce_block(const dvt_allreduce_launch *job)
{
    __shared__ dvt_allreduce_shared shared;
    const uint32_t words = job->words, quads = (words + 3) / 4;
    const bool sender = threadIdx.x >= DVT_ALLREDUCE_WORDS;
    const int k = sender ? threadIdx.x - DVT_ALLREDUCE_WORDS : threadIdx.x / words;
    const uint32_t word = threadIdx.x % words;
    const bool has_port = k < job->signals.port_count;
    const int part = has_port ? k + (k >= job->own.part) : 0;
    const dvt_port port = job->signals.ports[has_port ? k : 0];
    const uint32_t *inbox = (const uint32_t *)job->fold.parts[part];
    uint32_t *own = (uint32_t *)&shared.quads[job->own.part * quads];
    dvt_signals signals = job->signals;
    dvt_folding fold = job->fold;
    bool good = true;

    if ((int)threadIdx.x < fold.part_count)
        shared.parts[threadIdx.x] = (const char *)&shared.quads[threadIdx.x * quads];
    fold.parts = shared.parts;
    dvt_await_earlier_kernels();

    /* Without branches, so that the three loads travel together. */
    const uint32_t value = ((const uint32_t *)job->own.data)[word];
    const uint32_t failed = *signals.failed;
    const uint64_t latest = signals.tally->latest;
    const bool spoilt = signals.sticky & (failed != 0);

    signals.number = dvt_signals_number(&signals, &latest, true);
    if (has_port && !sender && !spoilt) {
        volatile uint64_t *pair = dvt_tagged_pair(port.near_out.header, word);

        pair[0] = value;
        pair[1] = value ^ dvt_tag(signals.number, port.signature);
    }
    if (threadIdx.x < words)
        own[word] = value;
    if (threadIdx.x == 0 && !signals.sticky)
        *signals.failed = 0;
    __syncthreads();
    if (threadIdx.x == 0)
        signals.tally->latest = signals.number;
    if (sender && has_port)
        dvt_allreduce_send(&port, own, words, signals.number, spoilt);
    if (!sender) {
        if (has_port)
            good = dvt_allreduce_receive((uint32_t *)&shared.quads[part * quads] + word, &signals,
                                         &port, inbox, word);
        good = dvt_receivers_agree(good) && !spoilt;
        dvt_let_next_kernel_start();
        if (good)
            dvt_fold_thread(&fold, threadIdx.x, DVT_ALLREDUCE_WORDS);
    }
    if (!__syncthreads_and(good) && sender && has_port && signals.sticky) {
        dvt_flag_raise(port.near_out.flag, DVT_FLAG_SPOILT);
        dvt_flag_raise(port.out.flag, DVT_FLAG_SPOILT);
    }
}

#endif
