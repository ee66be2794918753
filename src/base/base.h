/* What every layer needs: errors, settings and host memory. */
#ifndef DVT_BASE_H
#define DVT_BASE_H

#include "base/settings.h"
#include <stdbool.h>
#include <stddef.h>

/* Errors. A failure is described once, where it is found; callers only pass the status on. */

/* Sets the cause in the thread's error line, and returns `status`. */
davit_status davit__fail(davit_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The cause alone, without the call's name. */
const char *davit__cause(void);

/* Between the two, failures leave the error line alone: for clean-ups and attempts. They nest. */
void davit__quiet_begin(void);
void davit__quiet_end(void);
bool dvt_is_quiet(void);

#define DVT_TRY(call)                          \
    do {                                       \
        const davit_status dvt_tried = (call); \
        if (dvt_tried != DAVIT_SUCCESS)        \
            return dvt_tried;                  \
    } while (0)

/* Returns an error that names the argument if it is NULL. */
#define DVT_NEED(argument)                                              \
    do {                                                                \
        if (!(argument)) {                                              \
            davit__fail(DAVIT_ERROR_ARGUMENT, "%s is NULL", #argument); \
            return DAVIT_ERROR_ARGUMENT;                                \
        }                                                               \
    } while (0)

/* The whole body of a public function that needs no back end, and so starts none. */
#define DVT_CALL_LIGHT(work) davit__blame(__func__, work)

davit_status davit__blame(const char *call, davit_status status);

/* Structs that begin with their size. */

/* Copies the caller's options, which may be NULL, older or newer, into `options`. */
davit_status davit__options_read(void *options, size_t size, const void *given);

/* Checks a result struct of the caller's, and then fills in as much of it as both sides know. */
davit_status davit__result_check(const void *result);
void davit__result_write(void *result, const void *value, size_t size);

/* Host memory. All of the library's goes through here, so that tests can count and fail it. */

/* Zeroed. NULL comes with the error line set for DAVIT_ERROR_OUT_OF_MEMORY. */
void *davit__heap_alloc(size_t count, size_t size);
/* As realloc: new bytes are not zeroed, and `memory` survives a failure. */
void *davit__heap_resize(void *memory, size_t count, size_t size);
char *davit__heap_text(const char *text);
void davit__heap_free(void *memory);
/* Stops counting memory that must outlive the library, and that free() then takes. */
void davit__heap_disown(const void *memory);
int64_t davit__heap_live(void);
/* Fails the nth allocation from now, counted from 1, and all later ones if `lasting`; 0 ends it.
 * Returns how many were asked for since the previous call, if that one had an nth. */
int64_t davit__heap_fail(int64_t nth, bool lasting);

#endif
