/* Starting and stopping the library, and its settings. Part of davit.h. */
#ifndef DAVIT_RUNTIME_H
#define DAVIT_RUNTIME_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DAVIT_VERSION_MAJOR 0
#define DAVIT_VERSION_MINOR 2
#define DAVIT_VERSION_PATCH 1

/* The version of the library that is running, such as "0.1.0". The text is static. */
const char *davit_version(void);

/* Reads the settings and starts the back end. Optional, and harmless to repeat: the first call
 * that needs a back end does the same.
 * Errors: DAVIT_ERROR_SETTING, DAVIT_ERROR_BACKEND; DAVIT_ERROR_SYSTEM if a log or timeline file
 * cannot be opened. */
davit_status davit_init(void);

/* Waits for the devices, then releases every allocation and handle, even if the wait fails or
 * reports an error of queued work. No other thread may be inside Davit. The next call starts the
 * library afresh, and gives DAVIT_ERROR_POINTER for an array from before. It is not
 * collective, but for a communicator that was not destroyed it waits until no other rank needs this
 * one's buffers.
 *
 * The addresses of the latest 4,096 slabs stay reserved to give that error. A GPU's driver may
 * still reuse its own, and an old pointer then names a new array. A timeline that could not be
 * written is DAVIT_ERROR_SYSTEM. */
davit_status davit_finalize(void);

/* The back end in use: "cuda", "hip", "host" or "check". The text is static. */
davit_status davit_backend_name(const char **name);

/* Gives a setting a value that overrides its DAVIT_* variable, also after davit_finalize(); NULL
 * takes it back. `name` is the variable's name, with or without "DAVIT_", in any letter case.
 * Does not start the library.
 * Errors: DAVIT_ERROR_SETTING; DAVIT_ERROR_STATE for a setting that is read at the start, once the
 * library runs. */
davit_status davit_setting_set(const char *name, const char *value);

/* Writes the value in force, with its final null, into `value`, which holds `size` bytes. Does
 * not start the library.
 * Errors: DAVIT_ERROR_SETTING, DAVIT_ERROR_TRUNCATED. */
davit_status davit_setting_get(char *value, size_t size, const char *name);

#ifdef __cplusplus
}
#endif

#endif
