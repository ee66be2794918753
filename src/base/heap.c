/* The library's own host memory: counted, and failed on demand by the tests. */
#include "base/base.h"
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_int_fast64_t live;
static atomic_int_fast64_t asked;
static atomic_int_fast64_t fail_at;
static atomic_bool fail_lasts;

static bool may_allocate(size_t count, size_t size)
{
    const int64_t nth = atomic_load_explicit(&fail_at, memory_order_relaxed);

    if (nth > 0) {
        const int64_t now = ++asked;
        if (now == nth || (now > nth && fail_lasts))
            return false;
    }
    return size == 0 || count <= PTRDIFF_MAX / size;
}

static void *refuse(size_t count, size_t size)
{
    davit__fail(DAVIT_ERROR_OUT_OF_MEMORY, "the host has no memory for %zu items of %zu bytes",
                count, size);
    return NULL;
}

static size_t at_least_one(size_t bytes)
{
    return bytes ? bytes : 1;
}

void *davit__heap_alloc(size_t count, size_t size)
{
    void *memory = may_allocate(count, size) ? calloc(1, at_least_one(count * size)) : NULL;

    if (!memory)
        return refuse(count, size);
    live++;
    return memory;
}

void *davit__heap_resize(void *memory, size_t count, size_t size)
{
    const bool fresh = !memory;
    void *moved = may_allocate(count, size) ? realloc(memory, at_least_one(count * size)) : NULL;

    if (!moved)
        return refuse(count, size);
    if (fresh)
        live++;
    return moved;
}

char *davit__heap_text(const char *text)
{
    const size_t size = strlen(text) + 1;
    char *copy = davit__heap_alloc(size, 1);

    return copy ? memcpy(copy, text, size) : NULL;
}

void davit__heap_disown(const void *memory)
{
    if (memory)
        live--;
}

void davit__heap_free(void *memory)
{
    davit__heap_disown(memory);
    free(memory);
}

int64_t davit__heap_live(void)
{
    return live;
}

int64_t davit__heap_fail(int64_t nth, bool lasting)
{
    fail_lasts = lasting;
    fail_at = nth;
    return atomic_exchange(&asked, 0);
}
