/* Watches the loads and stores of a launch.
 *
 * Points run one after another, so it is enough to keep for each byte the first point that used it,
 * and whether that wrote it. A later point races with that one if either of them writes. */
#include "backend/check/points.h"
#include "backend/check/queue.h"
#include "backend/check/slab.h"
#include "backend/host/kernels.h"
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TILE = 512, WIDEST = 3, ARENA_WORDS = 1 << 15, MOST_SPANS = 2 * DAVIT__MAX_PARAMETERS + 1 };

/* The cells for TILE bytes. A cell is twice its point's number, plus 1 if written; 0 is unused. */
typedef struct tile {
    struct tile *next;
    struct tile **home; /* holds another if a finer one took its place */
    const char *start;
    int shift; /* a cell stands for 1 << shift bytes, which were always used together */
    uint64_t cells[];
} tile;

typedef struct arena {
    struct arena *next;
    size_t used;
    uint64_t words[ARENA_WORDS];
} arena;

/* Memory for the tiles, which passes from launch to launch. */
typedef struct shadow {
    tile **homes; /* all NULL between launches */
    size_t home_count;
    tile *tiles;
    arena *arenas, *current;
} shadow;

/* The bytes of an argument, or of several that overlap. */
typedef struct span {
    uintptr_t start;
    size_t bytes;
    tile **homes;
    bool written;
    const char *name; /* of an array */
} span;

typedef struct watch {
    const long long *point; /* the indices of the one that is running */
    uint64_t excused;       /* a point that has synchronised with others, as a cell */
    size_t read_count, span_count, argument_count; /* reads matter in the first spans only */
    span spans[MOST_SPANS], arguments[MOST_SPANS];
    shadow *shadow;
    davit__range range;
    int rank;
} watch;

static _Atomic(shadow *) spare;

static void shadow_free(shadow *s)
{
    if (!s)
        return;
    for (arena *a = s->arenas, *next; a; a = next) {
        next = a->next;
        free(a);
    }
    free((void *)s->homes);
    free(s);
}

void dvt_points_close(void)
{
    shadow_free(atomic_exchange(&spare, NULL));
}

static void *take_words(shadow *s, size_t count)
{
    if (!s->current || s->current->used + count > ARENA_WORDS) {
        arena **next = s->current ? &s->current->next : &s->arenas;

        if (!*next)
            *next = dvt_race_alloc(1, sizeof **next);
        s->current = *next;
        s->current->used = 0;
    }
    s->current->used += count;
    return &s->current->words[s->current->used - count];
}

/* Gives `home` a tile whose cells are no wider than `grain`'s lowest bit. */
static __attribute__((noinline)) tile *refine(shadow *s, tile **home, const char *address,
                                              uintptr_t grain)
{
    const int shift = __builtin_ctzll(grain | 1U << WIDEST);
    const size_t count = TILE >> shift;
    const tile *old = *home;
    tile *made = take_words(s, sizeof *made / sizeof(uint64_t) + count);

    *made = (tile){s->tiles, home, address - (uintptr_t)address % TILE, shift};
    if (old)
        for (size_t k = 0; k < count; k++)
            made->cells[k] = old->cells[k >> (old->shift - shift)];
    else
        memset(made->cells, 0, count * sizeof *made->cells);
    return *home = s->tiles = made;
}

/* The cell for a read by the running point. */
static inline uint64_t own_cell(const watch *w)
{
    const long long *at = w->point, *lower = w->range.lower, *count = w->range.count;

    return 2 * (uint64_t)(1 + at[0] - lower[0] +
                          count[0] * (at[1] - lower[1] + count[1] * (at[2] - lower[2])));
}

static void name_point(char text[80], const watch *w, uint64_t cell)
{
    uint64_t number = cell / 2 - 1;
    int length = 0;

    for (int axis = 0; axis < w->rank; axis++) {
        const uint64_t count = (uint64_t)w->range.count[axis];

        length += snprintf(text + length, 24, "%s%lld", axis ? ", " : "",
                           w->range.lower[axis] + (long long)(number % count));
        number /= count;
    }
}

/* Words for the arrays that `address` is in: "in array u or v, at offset 8 of ...". */
static void name_place(char *text, size_t size, const watch *w, uintptr_t address)
{
    char phrase[DVT_PHRASE_BYTES], names[160] = "";

    for (const span *a = w->arguments; a < w->arguments + w->argument_count; a++) {
        const size_t length = strlen(names);

        if (a->name && address - a->start < a->bytes)
            snprintf(names + length, sizeof names - length, "%s%s", length ? " or " : "in array ",
                     a->name);
    }
    dvt_check_describe(phrase, address);
    snprintf(text, size, "%s%sat %s", names, *names ? ", " : "", phrase);
}

static _Noreturn void stop_race(const watch *w, const char *address, uint64_t first, bool write)
{
    char points[2][80] = {"", ""}, place[400];

    name_point(points[0], w, first);
    name_point(points[1], w, own_cell(w));
    name_place(place, sizeof place, w, (uintptr_t)address);
    dvt_check_stop("%s: point (%s) %s and point (%s) %s the same element %s; points run at the "
                   "same time, so %s",
                   dvt_work_running(), points[0], first & 1 ? "writes" : "reads", points[1],
                   write ? "writes" : "reads", place,
                   write && first & 1 ? "give each its own element, or use a sum, minval or maxval"
                                      : "write to another array, or split the launch");
}

static _Noreturn void stop_input(const watch *w, const char *address)
{
    char place[400];

    name_place(place, sizeof place, w, (uintptr_t)address);
    dvt_check_stop("%s writes %s, which it declares with in(); declare it with inout()",
                   dvt_work_running(), place);
}

static inline void use_cell(const watch *w, uint64_t *cell, const char *address, bool write)
{
    const uint64_t first = *cell, own = own_cell(w);

    if (!first)
        *cell = own | write;
    else if ((first | 1) == (own | 1) || own == w->excused)
        *cell = first | write;
    else if (write || first & 1)
        stop_race(w, address, first, write);
}

static inline tile **home_of(const span *in, const char *address)
{
    return &in->homes[(uintptr_t)address / TILE - in->start / TILE];
}

static __attribute__((noinline)) void use_range(const watch *w, const span *in, const char *address,
                                                size_t bytes, bool write)
{
    const size_t room = in->bytes - ((uintptr_t)address - in->start);
    const char *end = address + (bytes < room ? bytes : room);
    const uintptr_t grain = (uintptr_t)address | (uintptr_t)end;

    while (address < end) {
        tile **home = home_of(in, address), *t = *home;

        if (!t || grain & ((1U << t->shift) - 1))
            t = refine(w->shadow, home, address, grain);
        use_cell(w, &t->cells[(uintptr_t)address % TILE >> t->shift], address, write);
        address += 1 << t->shift;
    }
}

static inline void use(const watch *w, const span *in, const char *address, size_t bytes,
                       bool write)
{
    tile *t = *home_of(in, address);

    if (t && bytes == 1U << t->shift && !((uintptr_t)address & (bytes - 1)))
        use_cell(w, &t->cells[(uintptr_t)address % TILE >> t->shift], address, write);
    else
        use_range(w, in, address, bytes, write);
}

static void on_read(const void *address, size_t bytes, void *launch)
{
    const watch *w = launch;

    for (const span *in = w->spans; in < w->spans + w->read_count; in++)
        if ((uintptr_t)address - in->start < in->bytes) {
            use(w, in, address, bytes, false);
            return;
        }
}

static void on_write(const void *address, size_t bytes, void *launch)
{
    const watch *w = launch;

    for (const span *in = w->spans; in < w->spans + w->span_count; in++)
        if ((uintptr_t)address - in->start < in->bytes) {
            if (!in->written)
                stop_input(w, address);
            use(w, in, address, bytes, true);
            return;
        }
}

/* Atomics never race. One that acquires may also put the rest of its point after other points. */
static void on_fence(int order, void *launch)
{
    watch *w = launch;

    order &= 0xff; /* GCC keeps hints above */
    if (order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE)
        w->excused = own_cell(w);
}

/* The addresses of the arrays end the parameters, in the signature's order. */
static const davit__parameter *array_at(const dvt_points *kernel, size_t bytes_from_end)
{
    size_t bytes = 0;

    for (size_t k = kernel->signature ? kernel->signature_count : 0; k-- > 1;) {
        const davit__parameter *parameter = &kernel->signature[k];

        if ((parameter->role == DAVIT__ROLE_IN || parameter->role == DAVIT__ROLE_OUT ||
             parameter->role == DAVIT__ROLE_INOUT) &&
            (bytes += sizeof(void *)) == bytes_from_end)
            return parameter;
    }
    return NULL;
}

static void list_arguments(watch *w, const dvt_points *kernel, const dvt_launch *launch)
{
    const dvt_probed *module = kernel->module;

    w->arguments[0] =
        (span){(uintptr_t)module->variables, module->variable_bytes, NULL, true, NULL};
    w->argument_count = 1;
    for (size_t k = 0; k < launch->address_count; k++) {
        const dvt_address *at = &launch->addresses[k];
        const davit__parameter *array = array_at(kernel, launch->parameter_bytes - at->offset);
        uintptr_t address;

        memcpy(&address, (const char *)launch->parameters + at->offset, sizeof address);
        if (at->low < at->high)
            w->arguments[w->argument_count++] =
                (span){address + (uintptr_t)at->low, (size_t)(at->high - at->low), NULL,
                       !array || array->role != DAVIT__ROLE_IN, array ? array->name : NULL};
    }
}

static int by_start(const void *a, const void *b)
{
    const span *x = a, *y = b;

    return (x->start > y->start) - (x->start < y->start);
}

static int written_first(const void *a, const void *b)
{
    const span *x = a, *y = b;

    return x->written != y->written ? y->written - x->written
                                    : (x->bytes < y->bytes) - (x->bytes > y->bytes);
}

/* What no point writes can only race with another stream. */
static void merge_spans(watch *w)
{
    span *last = w->spans;

    memcpy(w->spans, w->arguments, w->argument_count * sizeof *w->spans);
    qsort(w->spans, w->argument_count, sizeof *w->spans, by_start);
    for (const span *next = last + 1; next < w->spans + w->argument_count; next++) {
        const size_t offset = next->start - last->start;

        if (offset >= last->bytes) {
            *++last = *next;
            continue;
        }
        last->written |= next->written;
        if (offset + next->bytes > last->bytes)
            last->bytes = offset + next->bytes;
    }
    w->span_count = w->read_count = (size_t)(last + 1 - w->spans);
    qsort(w->spans, w->span_count, sizeof *w->spans, written_first);
    while (!dvt_precedence_running() && !w->spans[w->read_count - 1].written)
        w->read_count--;
}

static void shadow_open(watch *w)
{
    shadow *s = atomic_exchange(&spare, NULL);
    size_t firsts[MOST_SPANS], count = 0;

    if (!s)
        s = dvt_race_alloc(1, sizeof *s);
    for (size_t k = 0; k < w->read_count; k++) {
        firsts[k] = count;
        count += w->spans[k].bytes / TILE + 2;
    }
    if (count > s->home_count) {
        free((void *)s->homes);
        s->homes = (tile **)dvt_race_alloc(count, sizeof(tile *));
        s->home_count = count;
    }
    for (size_t k = 0; k < w->read_count; k++)
        w->spans[k].homes = s->homes + firsts[k];
    w->shadow = s;
}

static int kind_of(uint64_t cell)
{
    return cell ? 1 + (int)(cell & 1) : 0;
}

static void note_tile(const tile *t)
{
    const size_t count = TILE >> t->shift;

    for (size_t first = 0, end; first < count; first = end) {
        const int kind = kind_of(t->cells[first]);

        for (end = first + 1; end < count && kind_of(t->cells[end]) == kind;)
            end++;
        if (kind)
            dvt_history_note(t->start + (first << t->shift), (end - first) << t->shift, kind == 2);
    }
}

/* The newest tile of a home comes first. */
static void shadow_close(shadow *s)
{
    const bool watched = dvt_precedence_running();

    for (const tile *t = s->tiles; t; t = t->next) {
        if (watched && *t->home)
            note_tile(t);
        *t->home = NULL;
    }
    s->tiles = NULL;
    s->current = NULL;
    shadow_free(atomic_exchange(&spare, s));
}

/* The module's variables lie far from its arrays, so they get a range of their own. */
static void arm(davit__probe *probe, watch *w)
{
    uintptr_t start[2] = {UINTPTR_MAX, UINTPTR_MAX}, end[2] = {0, 0};

    for (const span *in = w->spans; in < w->spans + w->read_count; in++) {
        const int k = (uintptr_t)probe - in->start < in->bytes;

        if (start[k] > in->start)
            start[k] = in->start;
        if (end[k] < in->start + in->bytes)
            end[k] = in->start + in->bytes;
    }
    for (int k = 0; k < 2; k++) {
        probe->davit__start[k] = start[k];
        probe->davit__bytes[k] = end[k] ? end[k] - start[k] : 0;
    }
    memcpy(probe->davit__point, w->range.lower, sizeof probe->davit__point);
    probe->davit__read = on_read;
    probe->davit__write = on_write;
    probe->davit__fence = on_fence;
    probe->davit__launch = w;
}

void dvt_points_run(const dvt_points *kernel, const dvt_launch *launch)
{
    davit__probe *probe = kernel->module->probe;
    watch w; /* too large to zero */

    if (!probe) {
        dvt_host_run(kernel->kernel, launch->parameters, launch->grid, false);
        return;
    }
    w.point = probe->davit__point;
    w.excused = 0;
    w.range = (davit__range){0};
    w.rank = kernel->signature ? kernel->signature->rank : 0;
    if (w.rank)
        memcpy(&w.range, launch->parameters, sizeof w.range);
    list_arguments(&w, kernel, launch);
    merge_spans(&w);
    shadow_open(&w);
    pthread_mutex_lock(&kernel->module->turn);
    arm(probe, &w);
    dvt_host_run(kernel->kernel, launch->parameters, launch->grid, false);
    probe->davit__launch = NULL;
    pthread_mutex_unlock(&kernel->module->turn);
    shadow_close(w.shadow);
}
