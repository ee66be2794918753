/* What the C tests share. Include it first. */
#ifndef DVT_TESTS_SUPPORT_H
#define DVT_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "core/private.h"

static inline void check_status(davit_status got, davit_status expected, const char *words,
                                const char *call, const char *file, int line)
{
    if (got == expected && (!words || strstr(davit_last_error(), words)))
        return;
    print_error("%s\n  gave %s: %s\n  expected %s: ...%s...\n", call, davit_status_name(got),
                got ? davit_last_error() : "", davit_status_name(expected), words ? words : "");
    _fail(file, line);
    abort(); /* _fail does not return, which analysers cannot see */
}

#define assert_ok(call) check_status(call, DAVIT_SUCCESS, NULL, #call, __FILE__, __LINE__)

/* The call gives `status`, and an error line that holds `words`. */
#define assert_error(call, status, words) \
    check_status(call, status, words, #call, __FILE__, __LINE__)

#define skip_because(why)                    \
    do {                                     \
        print_message("skipped: %s\n", why); \
        skip();                              \
    } while (0)

static inline bool on_backend(const char *name)
{
    const char *running;

    assert_ok(davit_backend_name(&running));
    return strcmp(running, name) == 0;
}

static inline davit_pool_info pool_info(davit_memory memory)
{
    davit_pool_info info = {.size = sizeof info};

    assert_ok(davit_pool_query(&info, memory));
    return info;
}

static inline davit_peer_info peer_info(int device, int peer)
{
    davit_peer_info info = {.size = sizeof info};

    assert_ok(davit_peer_query(&info, device, peer));
    return info;
}

/* The group teardown of every test program: finalizing must leave no host memory behind. */
static inline int finalize_and_balance(void **state)
{
    (void)state;
    assert_ok(davit_finalize());
    assert_int_equal(davit__heap_live(), 0);
    return 0;
}

#endif
