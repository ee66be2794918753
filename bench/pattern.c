/* Test data. It reaches the device in contiguous pieces through a pinned buffer, which is quick and
 * is not the route of the large copies under test. */
#include "worker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE_BYTES = 4 << 20 };

void *host_alloc(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory)
        fail("no memory for %zu bytes on the host", bytes);
    return memory;
}

void *host_scratch(size_t bytes)
{
    static void *memory;
    static size_t capacity;
    if (bytes > capacity) {
        void *larger = realloc(memory, bytes);
        if (!larger)
            fail("no memory for %zu bytes on the host", bytes);
        memory = larger;
        capacity = bytes;
    }
    return memory;
}

static void make_strided_row(void *row, const struct pattern *pattern, int64_t j, int64_t k)
{
    const int64_t first = pattern->first + j * pattern->stride[1] + k * pattern->stride[2];
    const int64_t count = pattern->extent[0], stride = pattern->stride[0];
    if (pattern->element_size == sizeof(float))
        for (int64_t i = 0; i < count; i++)
            ((float *)row)[i] = (float)pattern_value(first + i * stride);
    else
        for (int64_t i = 0; i < count; i++)
            ((double *)row)[i] = pattern_value(first + i * stride);
}

struct pattern pattern_strided(const int64_t extent[3], size_t element_size, int64_t first,
                               const int64_t stride[3])
{
    return (struct pattern){.extent = {extent[0], extent[1], extent[2]},
                            .element_size = element_size,
                            .make_row = make_strided_row,
                            .first = first,
                            .stride = {stride[0], stride[1], stride[2]}};
}

struct pattern pattern_contiguous(int64_t nx, int64_t ny, int64_t nz)
{
    return pattern_strided((int64_t[]){nx, ny, nz}, sizeof(double), 0, (int64_t[]){1, nx, nx * ny});
}

static size_t row_bytes(const struct pattern *pattern)
{
    return (size_t)pattern->extent[0] * pattern->element_size;
}

size_t pattern_bytes(const struct pattern *pattern)
{
    return row_bytes(pattern) * (size_t)(pattern->extent[1] * pattern->extent[2]);
}

static double element(const char *bytes, size_t size)
{
    float single;
    double value;
    if (size == sizeof single) {
        memcpy(&single, bytes, size);
        return single;
    }
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* These two work on the `bytes` at `piece`, which stand for the array from `offset` on. */
static void write_piece(const struct pattern *pattern, char *piece, size_t offset, size_t bytes)
{
    const size_t step = row_bytes(pattern);
    int64_t row = (int64_t)(offset / step);
    for (size_t at = 0; at < bytes; at += step, row++)
        pattern->make_row(piece + at, pattern, row % pattern->extent[1], row / pattern->extent[1]);
}

static void check_piece(const struct pattern *pattern, const char *piece, size_t offset,
                        size_t bytes)
{
    const size_t step = row_bytes(pattern), size = pattern->element_size;
    char *right = host_alloc(step);
    int64_t row = (int64_t)(offset / step);
    for (const char *found = piece; found < piece + bytes; found += step, row++) {
        const int64_t j = row % pattern->extent[1], k = row / pattern->extent[1];
        pattern->make_row(right, pattern, j, k);
        if (memcmp(found, right, step) == 0)
            continue;
        size_t at = 0;
        while (memcmp(found + at, right + at, size) == 0)
            at += size;
        fail("wrong result: element (%zu %" PRId64 " %" PRId64 ") is %.17g and should be %.17g",
             at / size, j, k, element(found + at, size), element(right + at, size));
    }
    free(right);
}

static void visit_device(const struct pattern *pattern, char *array, const struct side *side,
                         bool write)
{
    const size_t total = pattern_bytes(pattern), step = row_bytes(pattern);
    const size_t most = total < PIECE_BYTES ? total : (PIECE_BYTES + step - 1) / step * step;
    char *piece = side->alloc(PINNED, most);
    for (size_t offset = 0; offset < total; offset += most) {
        const size_t bytes = total - offset < most ? total - offset : most;
        if (write) {
            write_piece(pattern, piece, offset, bytes);
            side->copy(array + offset, piece, bytes, UPLOAD);
        } else {
            memset(piece, POISON, bytes);
            side->copy(piece, array + offset, bytes, DOWNLOAD);
            check_piece(pattern, piece, offset, bytes);
        }
    }
    side->release(PINNED, piece);
}

void pattern_write(const struct pattern *pattern, void *array, const struct side *side)
{
    if (side)
        visit_device(pattern, array, side, true);
    else
        write_piece(pattern, array, 0, pattern_bytes(pattern));
}

void pattern_check(const struct pattern *pattern, void *array, const struct side *side)
{
    if (side)
        visit_device(pattern, array, side, false);
    else
        check_piece(pattern, array, 0, pattern_bytes(pattern));
}
