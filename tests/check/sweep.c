/* Fails each call into the back end, and each host allocation, of every stage of the workload in
 * turn: once, and for good. Each run starts the library afresh, and must give the right result or
 * an error that names the fault. The same library must then run the stage without an error, hold
 * no more allocations than after runs with no fault, and leave nothing behind. */
#include "tests/check/workload.h"

#include <ftw.h>
#include <sys/mman.h>

typedef struct fault {
    bool heap; /* or else a call into the back end */
    bool lasting;
    int64_t nth;
} fault;

static char doing[200];
static char error_line[1024];

static void say_where(int number)
{
    const ssize_t written = write(STDERR_FILENO, doing, strlen(doing));

    (void)number;
    (void)written;
}

static void arm(fault f)
{
    davit__check_faults();
    set_number("CHECK_FAIL_LASTING", f.lasting);
    set_number("CHECK_FAIL_CALL", f.heap ? 0 : f.nth);
    davit__heap_fail(f.heap ? f.nth : 0, f.lasting);
}

/* Whether the fault fired. */
static bool disarm(fault f)
{
    const int64_t asked = davit__heap_fail(0, false);

    set_number("CHECK_FAIL_CALL", 0);
    return f.heap ? asked >= f.nth : davit__check_faults() > 0;
}

static void keep_first(davit_status *first, davit_status status)
{
    if (*first == DAVIT_SUCCESS && status != DAVIT_SUCCESS) {
        *first = status;
        snprintf(error_line, sizeof error_line, "%s", davit_last_error());
    }
}

/* As a program would: each object is released once, whatever the status. */
static void release(davit_status *status, job *j)
{
    if (j->recording)
        keep_first(status, davit_graph_end(&j->graph, j->streams[0]));
    if (j->graph)
        keep_first(status, davit_graph_destroy(j->graph));
    if (j->imported)
        keep_first(status, davit_ipc_close(j->imported));
    if (j->exported)
        keep_first(status, davit_ipc_release(&j->export));
    if (j->pinned)
        keep_first(status, davit_unpin(j->pinned));
    if (j->mirror.data)
        keep_first(status, davit_mirror_destroy(&j->mirror, NULL));
    if (j->module)
        keep_first(status, davit_module_destroy(j->module));
    if (j->timer)
        keep_first(status, davit_timer_destroy(j->timer));
    for (int k = 0; k < 2; k++) {
        if (j->textures[k])
            keep_first(status, davit_texture_destroy(j->textures[k]));
        if (j->events[k])
            keep_first(status, davit_event_destroy(j->events[k]));
        if (j->streams[k])
            keep_first(status, davit_stream_destroy(j->streams[k]));
    }
    while (j->buffer_count > 0)
        keep_first(status, davit_free(j->buffers[--j->buffer_count], NULL));
}

static davit_status run(const stage *s, bool armed)
{
    const size_t bytes = 2 * sizeof(double[JOB_NUMBERS]);
    double *pageable =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    job j = {.armed = armed, .in = pageable, .out = pageable + JOB_NUMBERS};
    davit_status status = DAVIT_SUCCESS;

    assert_true(pageable != MAP_FAILED);
    for (int i = 0; i < JOB_NUMBERS; i++)
        j.in[i] = i;
    set_number("COPY_CHUNK", 2048); /* so that small copies go round the ring too */
    set_number("COPY_CHUNKS", 3);
    set_number("COPY_PIN", 0);
    keep_first(&status, s->run(&j));
    mprotect(pageable, bytes, PROT_NONE); /* work that outlives a failed call must not need it */
    release(&status, &j);
    munmap(pageable, bytes);
    return status;
}

/* Runs the stage with no fault, and gives the allocations that the library then keeps. */
static size_t run_and_finalize(const stage *s)
{
    size_t kept = 0;
    int count;

    if (run(s, false) != DAVIT_SUCCESS)
        fail_msg("with no fault: %s", error_line);
    assert_ok(davit_device_count(&count));
    for (int device = 0; device < count; device++) {
        assert_ok(davit_device_set(device));
        for (int kind = DAVIT_MEMORY_DEVICE; kind <= DAVIT_MEMORY_WRITE_COMBINED; kind++) {
            davit_pool_info pool = {.size = sizeof pool};

            assert_ok(davit_pool_query(&pool, (davit_memory)kind));
            kept += pool.allocations;
        }
    }
    assert_ok(davit_finalize());
    assert_int_equal(davit__heap_live(), 0);
    assert_int_equal(davit__check_objects(), 0);
    return kept;
}

static void assert_names_the_fault(davit_status status, fault f)
{
    const bool fits = status == DAVIT_ERROR_OUT_OF_MEMORY ||
                      (!f.heap && (status == DAVIT_ERROR_RUNTIME || status == DAVIT_ERROR_BACKEND));

    if (!fits || !strstr(error_line, f.heap ? "the host has no memory" : "DAVIT_CHECK_FAIL_CALL"))
        fail_msg("the fault came out as %s: %s", davit_status_name(status), error_line);
}

static void sweep(const stage *s, fault f, size_t kept)
{
    int64_t errors = 0;

    for (f.nth = 1;; f.nth++) {
        snprintf(doing, sizeof doing, "in %s, failing %s %" PRId64 " %s\n", s->name,
                 f.heap ? "host allocation" : "call", f.nth, f.lasting ? "for good" : "once");
        arm(f);
        const davit_status status = run(s, true);
        const bool fired = disarm(f);
        if (status != DAVIT_SUCCESS) {
            assert_true(fired);
            assert_names_the_fault(status, f);
            errors++;
        }
        assert_in_range(run_and_finalize(s), 0, kept);
        if (!fired)
            break;
    }
    assert_true(errors > 0 || (f.heap && f.nth == 1)); /* a stage may allocate nothing */
    print_message("%" PRId64 " %s failed %s: %" PRId64 " errors\n", f.nth - 1,
                  f.heap ? "host allocations" : "calls", f.lasting ? "for good" : "once", errors);
}

static void sweep_stage(void **state)
{
    const stage *s = *state;
    const bool on_check = on_backend("check");

    snprintf(doing, sizeof doing, "in %s, before any fault\n", s->name);
    assert_ok(davit_finalize());
    set_number("CHECK_QUARANTINE", 0);
    run(s, false);
    const size_t kept = run_and_finalize(s);
    for (int lasting = 0; lasting < 2; lasting++) {
        set_number("CHECK_OVERTAKE", lasting);
        sweep(s, (fault){.heap = true, .lasting = lasting}, kept);
        if (on_check)
            sweep(s, (fault){.lasting = lasting}, kept);
    }
    doing[0] = '\0';
}

static int end_stage(void **state)
{
    davit__heap_fail(0, false);
    say_where(0);
    set_number("CHECK_FAIL_CALL", 0);
    return nothing_left(state);
}

static char cache[] = "sweep-cache-XXXXXX";

static int make_cache(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(cache));
    assert_ok(davit_setting_set("CACHE_DIR", cache));
    return 0;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int remove_cache(void **state)
{
    assert_int_equal(nftw(cache, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
    return finalize_and_balance(state);
}

int main(void)
{
    struct CMUnitTest tests[stage_count];

    signal(SIGABRT, say_where);
    for (size_t k = 0; k < stage_count; k++)
        tests[k] = (struct CMUnitTest){stages[k].name, sweep_stage, fresh_start, end_stage,
                                       (void *)&stages[k]};
    return _cmocka_run_group_tests("sweep", tests, stage_count, make_cache, remove_cache);
}
