/* The addresses of memory that davit_finalize() took from under the program. They stay reserved,
 * with no memory behind them, so that nothing else comes to lie there and a later use can be told
 * apart. The table outlives the library's run, and changes only while no other thread is inside
 * Davit. */
#include "core/memory/pool.h"
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Beyond either, the oldest are given up. */
enum { MOST_STONES = 4096 };
#define MOST_BYTES ((size_t)1 << 40)

typedef struct stone {
    char *base;
    size_t bytes;
    bool reserved; /* by Davit; the addresses of a GPU's memory mostly stay its driver's */
} stone;

static stone stones[MOST_STONES];
static size_t oldest, count, total_bytes;

static void give_up_oldest(void)
{
    const stone *old = &stones[oldest];

    if (old->reserved)
        munmap(old->base, old->bytes);
    total_bytes -= old->bytes;
    oldest = (oldest + 1) % MOST_STONES;
    count--;
}

void dvt_tombstone_add(char *base, size_t bytes)
{
    while (count == MOST_STONES || (count > 0 && total_bytes + bytes > MOST_BYTES))
        give_up_oldest();

    /* The address is only a hint, which is not taken if anything is mapped there. */
    void *got = mmap(base, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (got != base && got != MAP_FAILED)
        munmap(got, bytes);
    stones[(oldest + count++) % MOST_STONES] = (stone){base, bytes, got == base};
    total_bytes += bytes;
}

/* The system reads the word as a set of signals, before it finds that there is no such action. */
static bool is_readable(const void *address)
{
    const uintptr_t word = (uintptr_t)address & ~(uintptr_t)7;

    return syscall(SYS_rt_sigprocmask, -1L, word, NULL, 8L) == 0 || errno != EFAULT;
}

davit_status dvt_tombstone_check(const void *address)
{
    for (size_t k = 0; k < count; k++) {
        const stone *s = &stones[(oldest + k) % MOST_STONES];

        if ((uintptr_t)address - (uintptr_t)s->base < s->bytes &&
            (s->reserved || !is_readable(address)))
            return davit__fail(DAVIT_ERROR_POINTER,
                               "%p was freed by davit_finalize: call that after the array's last "
                               "use, or allocate the array again",
                               address);
    }
    return DAVIT_SUCCESS;
}
