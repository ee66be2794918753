/* The ground for random cases: an arena of each kind of memory, and a model of each on the host. */
#include "tests/copy/model.h"
#include <inttypes.h>
#include <stdio.h>

enum {
    ARENA_BYTES = 2 << 20,
    MOST_SPAN = 300000,
    MARGIN = 40,
    MOST_SHIFT = 6 * 40,
    MOST_ARENAS = 6,
    MOST_NOTED = 4
};

static struct arena {
    const char *name;
    davit_memory memory;
    char *real, *model;
} arenas[MOST_ARENAS];

static int arena_count;
static bool peers_possible;
static davit_stream streams[4];
static int stream_count;

static struct {
    uint64_t seed, state;
    long number;
    int64_t used; /* of every arena */
    char text[200];
    operand noted[MOST_NOTED];
    int noted_count;
} now;

davit_stream case_stream;

/* SplitMix64 */
uint64_t draw(uint64_t limit)
{
    uint64_t z = now.state += UINT64_C(0x9e3779b97f4a7c15);

    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    z ^= z >> 31;
    return limit ? z % limit : z;
}

bool one_in(uint64_t n)
{
    return draw(n) == 0;
}

davit_type draw_type(void)
{
    return (davit_type)(one_in(4) ? DAVIT_TYPE_FLOAT + draw(2)
                                  : 1 + draw(DAVIT_TYPE_COMPLEX_DOUBLE));
}

shape draw_shape(int64_t most)
{
    const bool large = most > 1000 && one_in(16);
    shape made = {.rank = large ? 1 + (int)draw(3) : (int)draw(one_in(4) ? DAVIT_MAX_RANK + 1 : 4)};
    int64_t room = large || most < 200 ? most : 200;

    if (made.rank == DAVIT_MAX_RANK && most > 1000 && one_in(50)) {
        for (int k = 0; k < made.rank; k++)
            made.extent[k] = 2;
        return made;
    }
    for (int k = 0; k < made.rank; k++) {
        const int64_t longest = made.rank == 1 ? room : large ? 90 : made.rank > 3 ? 3 : 9;

        made.extent[k] = 1 + (int64_t)draw((uint64_t)(longest < room ? longest : room));
        room /= made.extent[k];
    }
    if (made.rank > 0 && one_in(100))
        made.extent[draw((uint64_t)made.rank)] = 0;
    return made;
}

shape agreeing_shape(const shape *other)
{
    shape made = {0};

    if (one_in(6)) {
        made = (shape){1, {1}};
        for (int k = 0; k < other->rank; k++)
            made.extent[0] *= other->extent[k];
        return made;
    }
    for (int k = 0; k < other->rank; k++) {
        if (made.rank + other->rank - k < DAVIT_MAX_RANK && one_in(10))
            made.extent[made.rank++] = 1;
        if (other->extent[k] != 1 || one_in(2))
            made.extent[made.rank++] = other->extent[k];
    }
    return made;
}

static void draw_strides(operand *x, bool source, bool gaps, bool odd)
{
    davit_view *view = &x->view;
    const bool permuted = one_in(3);
    int order[DAVIT_MAX_RANK] = {0};
    int64_t stride = (int64_t)view->element_size;

    for (int k = 0; k < view->rank; k++) {
        const int other = permuted ? (int)draw((uint64_t)k + 1) : k;

        order[k] = order[other];
        order[other] = k;
    }
    x->low = -MARGIN;
    x->high = MARGIN + stride;
    for (int k = 0; k < view->rank; k++) {
        const int64_t extent = view->extent[order[k]];

        if (gaps && one_in(3))
            stride += (int64_t)(1 + draw(4)) * (odd ? 1 : (int64_t)view->element_size);

        const int64_t step = source && one_in(30) ? 0 : one_in(6) ? -stride : stride;

        view->stride[order[k]] = step;
        *(step < 0 ? &x->low : &x->high) += extent > 0 ? (extent - 1) * step : 0;
        stride *= extent > 0 ? extent : 1;
    }
}

static void settle(operand *x, int arena, int64_t offset)
{
    assert_true(offset + x->low >= 0 && offset + x->high <= ARENA_BYTES);
    x->arena = arena;
    x->view.data = arenas[arena].real + offset;
    x->model = arenas[arena].model + offset;
    if (now.used < offset + x->high)
        now.used = offset + x->high;
    for (int64_t at = x->low; at < x->high; at += 8)
        memcpy(x->model + (at + 8 > x->high ? x->high - 8 : at), &(uint64_t){draw(0)}, 8);
    now.noted[now.noted_count++ % MOST_NOTED] = *x;
}

operand draw_operand(const shape *extents, davit_type type, size_t element_size, bool source)
{
    operand x = {.view = {.type = type,
                          .rank = extents->rank,
                          .element_size = type ? type_size(type) : element_size}};
    const bool odd = one_in(6);

    memcpy(x.view.extent, extents->extent, sizeof x.view.extent);
    draw_strides(&x, source, !one_in(3), odd);
    if (x.high - x.low > MOST_SPAN)
        draw_strides(&x, source, false, odd);

    const int64_t start = (now.used + MOST_SHIFT - x.low + 255) / 256 * 256;
    const int arena = one_in(3) ? 0 : (int)draw((uint64_t)arena_count);

    settle(&x, arena,
           start + (int64_t)(odd         ? draw(16)
                             : one_in(2) ? 0
                                         : draw(4) * x.view.element_size));
    return x;
}

void overlay(operand *dst, const operand *src)
{
    const int64_t origin = src->model - arenas[src->arena].model;
    const int64_t step = one_in(4) ? 1 : (int64_t)dst->view.element_size;
    const int64_t shift = one_in(4) ? 0 : ((int64_t)draw(13) - 6) * step;

    settle(dst, src->arena, origin + src->low - dst->low + shift);
}

char *model_element(const operand *x, int64_t element)
{
    return x->model + view_offset(&x->view, element);
}

void put(const operand *x)
{
    require_status(davit_memcpy((char *)x->view.data + x->low, x->model + x->low,
                                (size_t)(x->high - x->low), case_stream),
                   DAVIT_SUCCESS);
}

const char *fetch(const operand *x)
{
    static char window[ARENA_BYTES];
    const char *first = (char *)x->view.data + x->low;
    const size_t bytes = (size_t)(x->high - x->low);
    const davit_memory memory = arenas[x->arena].memory;

    /* These must be complete already, so nothing may wait for them. */
    if (memory == DAVIT_MEMORY_HOST || (memory == DAVIT_MEMORY_PINNED && !case_stream))
        memcpy(window, first, bytes);
    else
        require_status(davit_memcpy(window, first, bytes, case_stream), DAVIT_SUCCESS);
    return window - x->low;
}

void expect(const operand *x)
{
    const char *got = fetch(x);

    if (memcmp(got + x->low, x->model + x->low, (size_t)(x->high - x->low)) == 0)
        return;
    for (int64_t at = x->low; at < x->high; at++)
        if (got[at] != x->model[at])
            fail_case("byte %" PRId64 " from %p is %02x, and should be %02x", at, x->view.data,
                      got[at] & 255, x->model[at] & 255);
}

void spoil(const operand *x)
{
    if (arenas[x->arena].memory == DAVIT_MEMORY_HOST)
        memset((char *)x->view.data + x->low, 0xee, (size_t)(x->high - x->low));
}

void describe_case(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(now.text, sizeof now.text, format, arguments);
    va_end(arguments);
}

void fail_case(const char *format, ...)
{
    char text[700];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_error("DAVIT_TEST_SEED=%" PRIu64 " DAVIT_TEST_FIRST_CASE=%ld: %s, %s a stream\n",
                now.seed, now.number, now.text, case_stream ? "with" : "without");
    for (int k = now.noted_count > MOST_NOTED ? now.noted_count - MOST_NOTED : 0;
         k < now.noted_count; k++) {
        const operand *x = &now.noted[k % MOST_NOTED];

        print_error("  %s %p, %s of %zu bytes, extent/stride", arenas[x->arena].name, x->view.data,
                    davit__type_name(x->view.type), x->view.element_size);
        for (int axis = 0; axis < x->view.rank; axis++)
            print_error(" %" PRId64 "/%" PRId64, x->view.extent[axis], x->view.stride[axis]);
        print_error("\n");
    }
    fail_msg("%s", text);
}

void require_status(davit_status got, davit_status expected)
{
    if (got != expected)
        fail_case("%s instead of %s: %s", davit_status_name(got), davit_status_name(expected),
                  got ? davit_last_error() : "");
}

static long from_environment(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 10) : otherwise;
}

long case_count(void)
{
    return from_environment("DAVIT_TEST_CASES", 10000);
}

static void add_arena(const char *name, davit_memory memory)
{
    struct arena *arena = &arenas[arena_count++];

    *arena = (struct arena){name, memory, NULL, malloc(ARENA_BYTES)};
    assert_non_null(arena->model);
    if (memory == DAVIT_MEMORY_HOST)
        arena->real = aligned_alloc(256, ARENA_BYTES);
    else
        assert_ok(DAVIT_ALLOC(&arena->real, ARENA_BYTES, memory, NULL));
    assert_non_null(arena->real);
}

static void open_arenas(void)
{
    int devices;

    arena_count = 0;
    streams[1] = DAVIT_STREAM_DEFAULT;
    stream_count = 3;
    assert_ok(davit_stream_create(&streams[2], NULL));
    add_arena("device", DAVIT_MEMORY_DEVICE);
    add_arena("pageable", DAVIT_MEMORY_HOST);
    add_arena("pinned", DAVIT_MEMORY_PINNED);
    add_arena("managed", DAVIT_MEMORY_MANAGED);
    add_arena("write-combined", DAVIT_MEMORY_WRITE_COMBINED);
    assert_ok(davit_device_count(&devices));
    if (devices == 1)
        return;
    peers_possible = peer_info(0, 1).possible;
    assert_ok(davit_device_set(1));
    add_arena("device 1", DAVIT_MEMORY_DEVICE);
    assert_ok(davit_stream_create(&streams[stream_count++], NULL));
    assert_ok(davit_device_set(0));
}

static void close_arenas(void)
{
    while (stream_count > 2)
        assert_ok(davit_stream_destroy(streams[--stream_count]));
    for (int k = 0; k < arena_count; k++) {
        if (arenas[k].memory == DAVIT_MEMORY_HOST)
            free(arenas[k].real);
        else
            assert_ok(davit_free(arenas[k].real, NULL));
        free(arenas[k].model);
    }
    assert_ok(davit_setting_set("COPY_CHUNK", NULL));
    assert_ok(davit_setting_set("COPY_CHUNKS", NULL));
}

static void draw_circumstances(void)
{
    static const char *const rings[] = {"1", "2", "3", "8"};

    case_stream = streams[draw((uint64_t)stream_count)];
    assert_ok(davit_setting_set("COPY_CHUNK", one_in(8) ? "1000" : NULL));
    assert_ok(davit_setting_set("COPY_CHUNKS", rings[draw(4)]));
    for (int device = 0; device < 2 && peers_possible; device++)
        assert_ok(one_in(3) ? davit_peer_enable(device, !device)
                            : davit_peer_disable(device, !device));
}

void run_cases(void (*one_case)(void), long count)
{
    const long first = from_environment("DAVIT_TEST_FIRST_CASE", 0);

    now.seed = (uint64_t)from_environment("DAVIT_TEST_SEED", 1);
    open_arenas();
    for (now.number = first; now.number <= first + count; now.number++) {
        now.state = now.seed << 32 ^ (uint64_t)now.number;
        now.state = draw(0);
        now.used = now.noted_count = 0;
        draw_circumstances();
        one_case();
        if (case_stream)
            require_status(davit_stream_sync(case_stream), DAVIT_SUCCESS);
    }
    close_arenas();
}
