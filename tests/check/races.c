/* Races between streams. */
#include "tests/check/harness.h"

#include "backend/check/queue.h"
#include <malloc.h>

enum { N = 3000, STREAMS = 4 };

static double *u;
static davit_stream a, b;

static davit_stream new_stream(bool blocking)
{
    const davit_stream_options options = {.size = sizeof options, .blocking = blocking};
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, &options));
    return stream;
}

static double *array(const char *label, davit_stream stream)
{
    return allocate(N * sizeof(double), DAVIT_MEMORY_DEVICE, label, stream);
}

static void begin(void)
{
    u = array("u", NULL);
    a = new_stream(false);
    b = new_stream(false);
}

static davit_view section(double *data, int64_t count, int64_t step)
{
    davit_view view = line_of(data, DAVIT_TYPE_DOUBLE, count);

    view.stride[0] *= step;
    return view;
}

static void fill(davit_view view, davit_stream stream)
{
    assert_ok(davit_fill(&view, &(double){1}, DAVIT_TYPE_DOUBLE, stream));
}

static void follow(davit_stream stream, davit_stream other)
{
    davit_event event;

    assert_ok(davit_event_create(&event, NULL));
    assert_ok(davit_event_record(event, other));
    assert_ok(davit_stream_wait(stream, event));
    assert_ok(davit_event_destroy(event));
}

/* Stream b does something to elements 10, 12 and 14 of u, while a fills `victim`. */
static void (*deed)(void);
static int victim;

static void race(void)
{
    begin();
    fill(section(u + victim, 1, 1), a);
    deed();
    assert_ok(davit_device_sync());
}

static void assert_verdict(void (*body)(void), const char *words)
{
    child c;

    child_run(&c, body);
    if (words)
        assert_stopped(&c, words);
    else
        assert_exited(&c, 0);
}

static void assert_exact(void (*what)(void), const char *words)
{
    deed = what;
    for (int seed = 0; seed < 3; seed++) {
        set_number("CHECK_SEED", seed);
        victim = 12;
        assert_verdict(race, words);
        victim = 13;
        assert_verdict(race, NULL);
    }
}

static davit_view spare(int64_t count)
{
    return section(array("spare", b), count, 1);
}

static davit_view indices(void)
{
    int *index = allocate(3 * sizeof *index, DAVIT_MEMORY_PINNED, "index", NULL);

    memcpy(index, (int[]){14, 10, 12}, 3 * sizeof *index);
    return line_of(index, DAVIT_TYPE_INT32, 3);
}

#define AT(view) ((davit_view[]){view})

static void copy_out(void)
{
    assert_ok(davit_copy(AT(spare(3)), AT(section(u + 14, 3, -2)), b));
}

static void copy_one(void)
{
    assert_ok(davit_memcpy(u + 12, spare(1).data, sizeof *u, b));
}

static void gather(void)
{
    assert_ok(
        davit_gather(AT(spare(3)), AT(section(u, N, 1)), AT(indices()), 0, DAVIT_OP_REPLACE, b));
}

static void scatter(void)
{
    assert_ok(davit_scatter(AT(section(u, N, 1)), AT(spare(3)), AT(indices()), 0, DAVIT_OP_SUM, b));
}

static void reduce(void)
{
    assert_ok(davit_reduce(AT(spare(1)), AT(section(u + 10, 3, 2)), DAVIT_OP_SUM, b));
}

static davit_kernel kernel_named(const char *name)
{
    static const char source[] =
        "#include <davit_kernel.h>\n"
        "DAVIT_KERNEL(pick, over(i), out(double, 1, y), in(double, 1, x))\n"
        "{ DAVIT_AT(y, i) = DAVIT_AT(x, 10 + 2 * i); }\n"
        "DAVIT_KERNEL(step, over(i), out(double, 1, y), in(double, 1, x))\n"
        "{ DAVIT_AT(y, i) = DAVIT_AT(x, i - 1) + DAVIT_AT(x, i + 1); }\n";
    davit_module module;
    davit_kernel kernel;

    assert_ok(davit_module_create(&module, source, NULL));
    assert_ok(davit_kernel_get(&kernel, module, name));
    return kernel;
}

static void launch(davit_kernel kernel, int64_t first, int64_t last, double *y, double *x,
                   davit_stream stream)
{
    const davit_arg args[] = {{LINE(y, DOUBLE, N), NULL}, {LINE(x, DOUBLE, N), NULL}};

    assert_ok(davit_launch(kernel, &(davit_range){1, {first}, {last}}, args, 2, stream));
}

static void pick(void)
{
    launch(kernel_named("pick"), 0, 2, spare(N).data, u, b);
}

static void each_operation_is_judged_by_its_elements(void **state)
{
    (void)state;
    assert_exact(copy_out, "two streams race at offset 96 of the allocation \"u\" (24000 bytes on "
                           "device 0): a strided copy on stream 0x");
    assert_exact(copy_one, "writes it, and a copy on stream 0x");
    assert_exact(gather, "writes it, and a gather on");
    assert_exact(scatter, "writes it; record an event after the first, and call davit_stream_wait");
    assert_exact(reduce, "writes it, and a reduction on");
    assert_exact(pick, "writes it, and kernel pick on");
}

static bool ordered;

static void free_on_another_stream(void)
{
    begin();
    fill(section(u, N, 1), a);
    if (ordered)
        follow(b, a);
    assert_ok(davit_free(u, b));
    assert_ok(davit_stream_sync(a));
    assert_ok(davit_stream_sync(b));
}

static void use_on_another_stream(void)
{
    begin();
    u = array("late", a);
    if (ordered)
        follow(b, a);
    fill(section(u, N, 1), b);
    assert_ok(davit_stream_sync(a));
    assert_ok(davit_stream_sync(b));
}

/* The waits run the work in the order that was meant, so only the detector can tell. */
static void allocations_and_frees_need_order(void **state)
{
    (void)state;
    ordered = false;
    assert_verdict(free_on_another_stream, "writes it, and a free on stream");
    assert_verdict(use_on_another_stream, "\"late\" (24000 bytes on device 0): an allocation on");
    ordered = true;
    assert_verdict(free_on_another_stream, NULL);
    assert_verdict(use_on_another_stream, NULL);
}

static void nothing(void *data)
{
    (void)data;
}

static void queue_marker(davit_stream stream, bool signals)
{
    dvt_work *work = dvt_work_create("a flag", NULL, NULL, 0);
    void *native;

    assert_ok(davit_stream_native(&native, stream));
    work->order.signals = signals;
    work->order.listens = !signals;
    assert_ok(dvt_work_submit(work, (dvt_queue){native, 0}, NULL, NULL));
}

/* As when a raises a flag in another process, which then raises one that b waits for. */
static void order_through_another_process(void)
{
    begin();
    fill(section(u, N, 1), a);
    queue_marker(a, true);
    if (ordered)
        queue_marker(b, false);
    fill(section(u, N, 1), b);
    assert_ok(davit_stream_sync(a));
    assert_ok(davit_stream_sync(b));
}

/* The wait for b overtakes, and so runs the newer work of a, of which only a callback tells. */
static void order_through_a_callback(void)
{
    begin();
    assert_ok(davit_setting_set("CHECK_SEED", "0"));
    assert_ok(davit_setting_set("CHECK_OVERTAKE", "on"));
    fill(section(u, 1, 1), b);
    fill(section(u + 1, 1, 1), a);
    if (ordered)
        assert_ok(davit_stream_call(a, nothing, NULL));
    assert_ok(davit_stream_sync(b));
    fill(section(u + 1, 1, 1), b);
    assert_ok(davit_stream_sync(b));
}

static void order_may_pass_out_of_sight(void **state)
{
    (void)state;
    for (int k = 0; k < 2; k++) {
        ordered = k;
        assert_verdict(order_through_another_process, ordered ? NULL : "two streams race");
        assert_verdict(order_through_a_callback, ordered ? NULL : "two streams race");
    }
}

/* Random programs, against the transitive closure of their order. Stream 0 is the default stream,
 * and stream 1 is blocking. */
enum { STEPS = 24 };
enum { READ, WRITE, RECORD, WAIT, SYNC_EVENT, SYNC_STREAM, POLL_STREAM, RENEW_STREAM };

static struct step {
    int kind, stream;
    int64_t first, count, stride; /* in bytes; some cross a page */
} steps[STEPS];

static bool overlap(const struct step *x, const struct step *y)
{
    for (int64_t k = 0; k < x->count; k++) {
        const int64_t offset = x->first + k * x->stride - y->first;

        if (offset >= 0 && offset % y->stride == 0 && offset / y->stride < y->count)
            return true;
    }
    return false;
}

/* A set of steps is a word. Returns whether any two race. */
static bool has_race(void)
{
    uint32_t done[STREAMS] = {0}, host = 0, event = 0;

    for (int k = 0; k < STEPS; k++) {
        const struct step *s = &steps[k];
        uint32_t *mine = &done[s->stream];

        if (s->kind >= SYNC_EVENT) {
            host |= s->kind == SYNC_EVENT ? event : *mine | (s->stream == 0 ? done[1] : 0);
            continue;
        }
        *mine |= host | (s->stream < 2 ? done[1 - s->stream] : 0) | (s->kind == WAIT ? event : 0);
        *mine |= 1U << k;
        if (s->kind == RECORD)
            event = *mine;
        for (int j = 0; j < k && s->kind <= WRITE; j++)
            if (steps[j].kind <= WRITE && (steps[j].kind == WRITE || s->kind == WRITE) &&
                !(*mine >> j & 1) && overlap(s, &steps[j]))
                return true;
    }
    return false;
}

static davit_stream renewed(davit_stream stream)
{
    assert_ok(davit_stream_destroy(stream));
    return new_stream(false);
}

static void run_steps(void)
{
    char *data = (char *)array("u", NULL), *sinks = (char *)array("sinks", NULL);
    davit_stream streams[STREAMS] = {DAVIT_STREAM_DEFAULT, new_stream(true), new_stream(false),
                                     new_stream(false)};
    davit_event event;

    assert_ok(davit_event_create(&event, NULL));
    for (int k = 0; k < STEPS; k++) {
        const struct step *s = &steps[k];
        davit_stream stream = streams[s->stream];
        davit_view view = line_of(data + s->first, DAVIT_TYPE_INT8, s->count);

        view.stride[0] = s->stride;
        if (s->kind == READ)
            assert_ok(davit_copy(LINE(sinks + 1000 * k, INT8, s->count), &view, stream));
        else if (s->kind == WRITE)
            assert_ok(davit_fill_bytes(&view, 1, stream));
        else if (s->kind == RECORD)
            assert_ok(davit_event_record(event, stream));
        else if (s->kind == WAIT)
            assert_ok(davit_stream_wait(stream, event));
        else if (s->kind == SYNC_EVENT)
            assert_ok(davit_event_sync(event));
        else if (s->kind == POLL_STREAM)
            for (bool done = false; !done;)
                assert_ok(davit_stream_query(&done, stream));
        else if (s->kind == SYNC_STREAM || s->stream < 2)
            assert_ok(davit_stream_sync(stream));
        else
            streams[s->stream] = renewed(stream);
    }
    assert_ok(davit_device_sync());
}

static int draw(int bound)
{
    static uint64_t state = 1;

    state = state * UINT64_C(6364136223846793005) + 1;
    return (int)((state >> 33) % (uint64_t)bound);
}

static void random_programs_get_the_right_verdict(void **state)
{
    static const int kinds[] = {READ,       READ,        READ,        READ,        WRITE,
                                WRITE,      RECORD,      RECORD,      WAIT,        WAIT,
                                SYNC_EVENT, SYNC_STREAM, POLL_STREAM, RENEW_STREAM};
    enum { PROGRAMS = 150 };
    int racy = 0;

    (void)state;
    for (int program = 0; program < PROGRAMS; program++) {
        for (int k = 0; k < STEPS; k++)
            steps[k] = (struct step){kinds[draw(sizeof kinds / sizeof *kinds)], draw(STREAMS),
                                     draw(8192), 1 + draw(400), 1 + draw(5)};
        set_number("CHECK_SEED", program % 4);
        racy += has_race();
        assert_verdict(run_steps, has_race() ? "two streams race" : NULL);
    }
    assert_in_range(racy, PROGRAMS / 5, PROGRAMS * 4 / 5);
}

/* The interior runs on one stream and the edges on another, and the host waits only for old
 * steps, so the detector is never idle. */
static void overlapped_steps_pass_in_flat_memory(void **state)
{
    (void)state;
    begin();
    davit_kernel step = kernel_named("step");
    double *field[2] = {u, array("next", NULL)};
    davit_event old[2];
    size_t warm = 0;

    for (int k = 0; k < 2; k++)
        assert_ok(davit_event_create(&old[k], NULL));
    for (int k = 0; k < 5000; k++) {
        double *x = field[k % 2], *y = field[1 - k % 2];

        launch(step, 2, 20, y, x, a);
        fill(section(x, 2, 22), b);
        launch(step, 1, 1, y, x, b);
        launch(step, 21, 21, y, x, b);
        fill(section(x + 23 + k % (N - 23), 1, 1), b);
        follow(a, b);
        follow(b, a);
        assert_ok(davit_event_record(old[k % 2], a));
        assert_ok(davit_event_sync(old[1 - k % 2]));
        if (k == 500)
            warm = mallinfo2().uordblks;
    }
    assert_true(mallinfo2().uordblks < warm + 100000);
}

static bool forks_first;

static void record_a_fork(void)
{
    davit_graph graph;

    begin();
    assert_ok(davit_graph_begin(a));
    if (forks_first)
        follow(b, a);
    fill(section(u, 4, 1), a);
    if (!forks_first)
        follow(b, a);
    fill(section(u + 3, 4, 1), b);
    assert_ok(davit_graph_end(&graph, a));
    assert_ok(davit_graph_launch(graph, b));
    assert_ok(davit_graph_launch(graph, a));
    assert_ok(davit_device_sync());
}

static void a_graph_keeps_the_races_of_its_streams(void **state)
{
    (void)state;
    for (int k = 0; k < 4; k++) {
        assert_ok(davit_setting_set("GRAPHS", k < 2 ? "off" : "on"));
        forks_first = k % 2;
        assert_verdict(record_a_fork, forks_first ? "offset 24 of the allocation \"u\"" : NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        check_test(each_operation_is_judged_by_its_elements),
        check_test(allocations_and_frees_need_order),
        check_test(order_may_pass_out_of_sight),
        check_test(random_programs_get_the_right_verdict),
        check_test(a_graph_keeps_the_races_of_its_streams),
        check_test(overlapped_steps_pass_in_flat_memory),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
