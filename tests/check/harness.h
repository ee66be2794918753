/* What the tests of the check back end share: settings for one case, and child processes. */
#ifndef DVT_TESTS_CHECK_HARNESS_H
#define DVT_TESTS_CHECK_HARNESS_H

#include "tests/support.h"

#include "backend/check/check.h"
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static inline void set_number(const char *name, int64_t value)
{
    char text[32];

    snprintf(text, sizeof text, "%" PRId64, value);
    assert_ok(davit_setting_set(name, text));
}

/* Gives every setting of check, but for the seed, its default, whatever the environment says. */
static inline int fresh_start(void **state)
{
    (void)state;
    assert_ok(davit_finalize());
#define DVT_SETTING(id, kind, initial, ...) assert_ok(davit_setting_set(#id, initial));
#include "backend/check/settings.def"
#undef DVT_SETTING
    assert_ok(davit_setting_set("CHECK_SEED", NULL));
    assert_ok(davit_setting_set("LEAKS", "off")); /* most cases leave their memory to finalize */
    davit__check_faults();
    return 0;
}

static inline int nothing_left(void **state)
{
    fresh_start(state);
    assert_int_equal(davit__check_objects(), 0);
    return finalize_and_balance(state);
}

#define check_test(name) cmocka_unit_test_setup_teardown(name, fresh_start, nothing_left)

static inline const dvt_backend *table(void)
{
    assert_ok(davit_init());
    return davit__backend();
}

static inline void *allocate(size_t bytes, davit_memory memory, const char *label,
                             davit_stream stream)
{
    const davit_alloc_options options = {.size = sizeof options, .label = label};
    void *pointer;

    assert_ok(davit_alloc_array(&pointer, bytes, 1, memory, &options, stream));
    return pointer;
}

static inline davit_view line_of(const void *data, davit_type type, int64_t count)
{
    davit_view view;

    assert_ok(davit_view_init(&view, data, type, 1, &count));
    return view;
}

/* Pointers to views that last as long as the enclosing block. */
#define LINE(data, type, count) ((davit_view[]){line_of(data, DAVIT_TYPE_##type, count)})
#define SCALAR(data, kind) \
    (&(davit_view){(void *)(data), DAVIT_TYPE_##kind, 0, sizeof(__typeof__(*(data))), {0}, {0}})

typedef struct child {
    pid_t process;
    int errors; /* the pipe from its stderr */
    int status;
    char output[8192];
} child;

/* The library is finalized first, so that the child starts one of its own. */
static inline void child_start(child *c, void (*body)(void))
{
    int ends[2];

    assert_ok(davit_finalize());
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    c->process = fork();
    assert_true(c->process >= 0);
    if (c->process == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* or the child would go on to the next case */
        signal(SIGSEGV, SIG_DFL);
        dup2(ends[1], STDERR_FILENO);
        body();
        _exit(0);
    }
    close(ends[1]);
    c->errors = ends[0];
}

static inline void child_wait(child *c)
{
    FILE *errors = fdopen(c->errors, "r");

    assert_non_null(errors);
    c->output[fread(c->output, 1, sizeof c->output - 1, errors)] = '\0';
    fclose(errors);
    assert_int_equal(waitpid(c->process, &c->status, 0), c->process);
}

static inline void child_run(child *c, void (*body)(void))
{
    child_start(c, body);
    child_wait(c);
}

static inline void assert_exited(const child *c, int code)
{
    if (!WIFEXITED(c->status) || WEXITSTATUS(c->status) != code)
        fail_msg("the child ended with wait status %#x, and said:\n%s", c->status, c->output);
}

/* The child was aborted with one line of check's, which holds `words`. */
static inline void assert_stopped(const child *c, const char *words)
{
    const char *line = strstr(c->output, "davit check: ");
    const char *found = line ? strstr(line, words) : NULL;

    if (!WIFSIGNALED(c->status) || WTERMSIG(c->status) != SIGABRT || !found ||
        found > strchr(line, '\n'))
        fail_msg("expected a stop with ...%s..., but got wait status %#x and:\n%s", words,
                 c->status, c->output);
}

static inline void assert_stops(void (*body)(void), const char *words)
{
    child c;

    child_run(&c, body);
    assert_stopped(&c, words);
}

#endif
