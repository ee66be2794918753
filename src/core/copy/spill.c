/* Writing a pinned chunk past the CPU's caches. A GPU reads lines that a core still holds dirty at
 * a quarter of the bus's speed. */
#include "core/copy/workers.h"

#ifdef __SSE2__
#include <emmintrin.h>

enum { LINE_BYTES = 64 };

/* Whole lines only: the CPU would have to read the rest of any other. */
static void spill_bytes(char *dst, const char *src, size_t bytes)
{
    const size_t to_line = (0 - (uintptr_t)dst) % LINE_BYTES;
    size_t at = to_line < bytes ? to_line : bytes;

    memcpy(dst, src, at);
    for (; at + LINE_BYTES <= bytes; at += LINE_BYTES) {
        const __m128i *from = (const __m128i *)(src + at);
        __m128i *to = (__m128i *)(dst + at);

        _mm_stream_si128(to, _mm_loadu_si128(from));
        _mm_stream_si128(to + 1, _mm_loadu_si128(from + 1));
        _mm_stream_si128(to + 2, _mm_loadu_si128(from + 2));
        _mm_stream_si128(to + 3, _mm_loadu_si128(from + 3));
    }
    memcpy(dst + at, src + at, bytes - at);
}

void dvt_move_spill(const dvt_move *move)
{
    spill_bytes(move->dst, move->src, (size_t)(move->axis[0].extent * move->dst_size));
    _mm_sfence(); /* no other barrier orders these stores */
}
#else
void dvt_move_spill(const dvt_move *move)
{
    dvt_host_move(move);
}
#endif
