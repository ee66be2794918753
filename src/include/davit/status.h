/* Statuses and error text. Part of davit.h. */
#ifndef DAVIT_STATUS_H
#define DAVIT_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are part of the interface and never change. */
typedef enum davit_status {
    DAVIT_SUCCESS = 0,
    DAVIT_ERROR_ARGUMENT = 1,      /* a null pointer, or a value that the call does not take */
    DAVIT_ERROR_HANDLE = 2,        /* a handle that is null, destroyed or of another kind */
    DAVIT_ERROR_POINTER = 3,       /* memory that is freed, not Davit's, or out of reach */
    DAVIT_ERROR_BOUNDS = 4,        /* an access past the end of an allocation or an array */
    DAVIT_ERROR_SHAPE = 5,         /* shapes that do not agree */
    DAVIT_ERROR_TYPE = 6,          /* element types that do not go together */
    DAVIT_ERROR_OVERFLOW = 7,      /* a size that does not fit in 63 bits */
    DAVIT_ERROR_OUT_OF_MEMORY = 8, /* on the device or on the host */
    DAVIT_ERROR_DEVICE = 9,        /* no such device, or objects of different devices */
    DAVIT_ERROR_SETTING = 10,      /* an unknown setting, or a bad value */
    DAVIT_ERROR_BACKEND = 11,      /* the chosen back end is not available */
    DAVIT_ERROR_UNSUPPORTED = 12,  /* the back end or the device cannot do this */
    DAVIT_ERROR_STATE = 13,        /* the call is not allowed now */
    DAVIT_ERROR_COMPILE = 14,      /* a module did not compile or load */
    DAVIT_ERROR_NOT_FOUND = 15,    /* no such kernel, symbol, file or mirror */
    DAVIT_ERROR_RUNTIME = 16,      /* the vendor's runtime failed */
    DAVIT_ERROR_SYSTEM = 17,       /* the operating system refused */
    DAVIT_ERROR_MPI = 18,          /* MPI failed, or is not running */
    DAVIT_ERROR_TRUNCATED = 19,    /* a message or a text is longer than its buffer */
    DAVIT_ERROR_MISMATCH = 20,     /* ranks disagree about a shared operation */
    DAVIT_ERROR_REMOTE = 21        /* the operation failed on another rank */
} davit_status;

/* The constant's name, such as "DAVIT_ERROR_SHAPE". The text is static, and never NULL. */
const char *davit_status_name(davit_status status);

/* One line on the failure that this thread was just given: the call, the offending value and the
 * cause. The text is Davit's, and holds until the thread's next Davit call. Never NULL. */
const char *davit_last_error(void);

#ifdef __cplusplus
}
#endif

#endif
