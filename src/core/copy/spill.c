/* Writing a pinned chunk past the CPU's caches. A GPU reads lines that a core still holds dirty at
 * a quarter of the bus's speed. */
#include "core/copy/crew.h"

#ifdef __SSE2__
#include <emmintrin.h>

enum {
    LINE_BYTES = 64,
    SIDING_BYTES = 16 << 10 /* strided data is gathered here first, in the nearest cache */
};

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

static void spill_strided(const dvt_move *move)
{
    _Alignas(LINE_BYTES) char siding[SIDING_BYTES];
    const dvt_cut cut = dvt_move_cut(move, SIDING_BYTES / move->dst_size);

    for (int64_t number = 0; number < cut.pieces; number++) {
        dvt_move piece;

        dvt_move_piece(&piece, move, &cut, number);
        char *dst = piece.dst;
        piece.dst = siding;
        dvt_host_move(&piece);
        spill_bytes(dst, siding, (size_t)(dvt_move_count(&piece) * piece.dst_size));
    }
}

void dvt_move_spill(const dvt_move *move)
{
    if (dvt_move_is_contiguous(move))
        spill_bytes(move->dst, move->src, (size_t)(move->axis[0].extent * move->dst_size));
    else
        spill_strided(move);
    _mm_sfence(); /* no other barrier orders these stores */
}
#else
void dvt_move_spill(const dvt_move *move)
{
    dvt_host_move(move);
}
#endif
