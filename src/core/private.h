/* What the MPI and Fortran libraries need from the core beyond the public API. The core uses it
 * too. It is not installed, and is outside the promise of compatibility. */
#ifndef DVT_PRIVATE_H
#define DVT_PRIVATE_H

#include "backend/backend.h"
#include "core/settings.h"
#include "davit.h"

/* Errors. A failure is described once, where it is found; callers only pass the status on. */

/* Sets the cause in the thread's error line, and returns `status`. */
davit_status davit__fail(davit_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The cause alone, without the call's name. */
const char *davit__cause(void);

/* Between the two, failures leave the error line alone: for clean-ups and attempts. They nest. */
void davit__quiet_begin(void);
void davit__quiet_end(void);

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

/* The whole body of a public function: `return DVT_CALL(work(a, b), "a=%d, b=%p", a, b);` starts
 * the library, does the work, and puts the function's name before a failure's cause. The format
 * describes the inputs for the trace, and must be safe for bad arguments. Calls may nest. */
#define DVT_CALL(work, ...) \
    davit__leave(__func__, davit__enter() ? (work) : davit__start_failure(), __VA_ARGS__)

/* The same for a function that needs no back end, and so starts none. */
#define DVT_CALL_LIGHT(work) davit__blame(__func__, work)

bool davit__enter(void);
davit_status davit__start_failure(void);
davit_status davit__leave(const char *call, davit_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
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
int64_t davit__heap_live(void);
/* Fails the nth allocation from now, counted from 1, and all later ones if `lasting`; 0 ends it.
 * Returns how many were asked for since the previous call, if that one had an nth. */
int64_t davit__heap_fail(int64_t nth, bool lasting);

/* Handles. */

typedef struct dvt_class {
    const char *name;
    /* Releases an object that davit_finalize() finds alive: newest first, with the devices idle and
     * the handle already gone. It must not wait for another rank. NULL if a parent does it. */
    void (*abandon)(void *object);
} dvt_class;

/* NULL comes with the error line set: for DAVIT_ERROR_OUT_OF_MEMORY from the first, and for
 * DAVIT_ERROR_HANDLE from the others. `take` also makes the handle stale. */
void *davit__handle_create(const dvt_class *class, void *object);
void *davit__handle_get(const dvt_class *class, const void *handle);
void *davit__handle_take(const dvt_class *class, const void *handle);

/* Ends the making of an object, which went as `status` says: gives it a handle, or abandons it. */
davit_status davit__handle_finish(void **handle, const dvt_class *class, void *object,
                                  davit_status status);

/* Runs `release` once in davit_finalize(), after the handles are gone and before the pools go.
 * `hook` is static. Adding it again is harmless. */
typedef struct dvt_hook {
    void (*release)(void);
    struct dvt_hook *next;
    bool added;
} dvt_hook;
void davit__at_finalize(dvt_hook *hook);

/* The back end, devices and streams, while the library runs. */

const dvt_backend *davit__backend(void);
/* Why DAVIT_BACKEND=auto found no GPU, or NULL if it found one or was not asked to. */
const char *davit__backend_fallback(void);
int davit__device_current(void);
davit_status davit__device_set_default(int device);

typedef struct dvt_stream dvt_stream;

/* NULL and DAVIT_STREAM_DEFAULT both give the default stream of `device`. */
davit_status davit__stream_find(dvt_stream **stream, davit_stream handle, int device);
void *davit__stream_native(const dvt_stream *stream);
int davit__stream_device(const dvt_stream *stream);
davit_status davit__stream_sync(dvt_stream *stream);
/* The same right after a short copy that touches no managed memory; see backend.h. */
davit_status davit__stream_sync_brief(dvt_stream *stream);
davit_status davit__stream_query(bool *done, dvt_stream *stream);
/* Makes the later work of `stream` follow all that `other` has so far. */
davit_status davit__stream_follow(dvt_stream *stream, dvt_stream *other);
/* Waits on a path that has already failed, so that no work outlives its buffers. */
void davit__stream_drain(dvt_stream *stream);

/* Order by arrays. Both take a view that has been checked, and go by its span of addresses. */

/* Notes that work which has just been queued on `stream` uses the view, so that a later call
 * without a stream follows it. It calls no vendor, but waits for the stream if the host has no
 * memory. */
davit_status davit__view_use(const davit_view *view, dvt_stream *stream);

/* Makes the later work of `stream` follow what other streams have queued on the view. With NULL the
 * host waits instead, and is given that work's errors. It calls no vendor if there is no such work.
 */
davit_status davit__view_follow(const davit_view *view, dvt_stream *stream);

/* Errors that queued work finds. */

/* Reads an error word, and if it is set, clears it and returns davit__fail(). It runs on any
 * thread, under a lock, and may call nothing else of Davit's. Later work may be setting the word
 * meanwhile. */
typedef davit_status (*dvt_watcher)(void *data);

/* Has every wait for the work just queued on `stream` call `ask(data)`, until one has found all of
 * it complete. Call it after each queueing; a repeat takes no memory. `data` is not NULL. If the
 * host has no memory, it waits and asks at once. */
davit_status davit__stream_watch(dvt_stream *stream, dvt_watcher ask, void *data);

/* Ends that on all streams, before `data` goes. An error that nobody has asked for is the caller's.
 */
void davit__unwatch(const void *data);

/* The public waits ask the watchers, but davit__stream_sync() and its kin do not, so that no error
 * is lost in the middle of a protocol. This asks for the work that they have found complete. */
davit_status davit__stream_report(dvt_stream *stream);

/* Memory. */

static inline bool dvt_is_on_device(davit_memory memory)
{
    return memory == DAVIT_MEMORY_DEVICE || memory == DAVIT_MEMORY_MANAGED;
}

/* Says what the bytes from `address` on are. If they start in an allocation that is known, they
 * must end in it: DAVIT_ERROR_BOUNDS. Freed memory of a pool is DAVIT_ERROR_POINTER, as is what
 * davit_finalize() has freed. Memory
 * mapped by IPC counts as memory of the device that it was mapped for. Bytes that are only partly
 * pinned count as pageable, and the devices are then waited for. */
davit_status davit__locate(dvt_place *place, const void *address, size_t bytes);

/* The kind of memory that Davit has allocated, mapped or pinned there, and else pageable. It does
 * not ask the vendor. */
davit_memory davit__memory_known(const void *address);

/* The pools, for the library's own buffers. With a stream, both are ordered on it. With NULL,
 * neither waits: the new buffer is usable at once, and no work may still touch the old one.
 * `device` matters for device and managed memory. Freeing NULL does nothing. */
davit_status davit__buffer_alloc(void **buffer, size_t bytes, davit_memory memory, int device,
                                 const char *label, dvt_stream *stream);
void davit__buffer_free(void *buffer, dvt_stream *stream);

/* Keeps davit_free() and davit_resize() from the allocation under a checked view, while an exchange
 * or a request is open: they give DAVIT_ERROR_STATE. Holds add up. The result is NULL for a NULL or
 * empty view, and for memory that is not from davit_alloc(); releasing NULL does nothing. Release
 * every hold by the time that davit_finalize() runs its hooks. */
typedef struct dvt_hold dvt_hold;
dvt_hold *davit__view_hold(const davit_view *view);
void davit__hold_release(dvt_hold *hold);

/* The slab around an address, if davit_ipc_export() would take it: one export maps all of it. */
bool davit__ipc_slab(dvt_place *slab, const void *address);

/* davit_ipc_import() for any device. */
davit_status davit__ipc_import(void **pointer, const davit_ipc_handle *handle, int device);

/* davit_ipc_close() without its wait, for a mapping that no work touches any more. */
davit_status davit__ipc_close(void *pointer);

/* Whether the pool would release the slab under a live export, if its importers let go. */
bool davit__ipc_unwanted(const davit_ipc_handle *handle);

/* Fortran's bounds of an allocation, which a descriptor loses on its way to C. */
typedef struct dvt_bounds {
    int rank;
    int64_t lower[DAVIT_MAX_RANK];
    int64_t extent[DAVIT_MAX_RANK];
    /* Where the elements lie, as in a view. The twin of a section has its strides. */
    const void *data;
    size_t element_size;
    int64_t stride[DAVIT_MAX_RANK];
} dvt_bounds;

/* The rank of a twin that was given no bounds. */
enum { DVT_BOUNDS_UNSTATED = -1 };

/* Both concern the allocation around an address. The second returns false if it has no bounds. */
davit_status davit__bounds_set(const dvt_bounds *bounds);
bool davit__bounds_get(dvt_bounds *bounds, const void *address);

/* The twin of an address on the host, or NULL. It sets no error line. */
void *davit__mirror_twin(const void *host);

/* As davit_mirror_find(), in place, but leaves a view alone if none of it has a twin. */
davit_status davit__mirror_swap(davit_view *view);

/* Kernels and symbols. */

/* A kernel's parameter. */
typedef struct dvt_dummy {
    const char *kernel, *name;
    int rank;            /* 0 if it is no array */
    size_t logical_size; /* of an element that is a bool or a davit_logical; else 0 */
    bool written, declares_bounds;
} dvt_dummy;

/* Gives their number, which is 0 for a kernel that is plain or stale. They are the kernel's. */
int davit__kernel_dummies(const dvt_dummy **dummies, davit_kernel handle);

/* Has the kernel's launches pass arrays that overlap as they are: no input is copied first, and no
 * two outputs are refused. Call it before the first launch. */
davit_status davit__kernel_keep_overlaps(davit_kernel kernel);

/* As dvt_dummy's, and 0 for a symbol of unknown type too. */
size_t davit__symbol_logical_size(davit_symbol handle);

/* Views and batches. */

/* Checks a view's fields, and gives its count of elements and the bytes that it spans: from
 * data + *low up to data + *high. `what` names it in the error line. */
davit_status davit__view_check(int64_t *count, int64_t *low, int64_t *high, const davit_view *view,
                               const char *what);
const char *davit__type_name(davit_type type);

/* A davit_copy_batch() that is checked and planned once, and run many times. Its making and its
 * end are ordered on their streams, and the runs must come in between. Its caller vouches that no
 * element is both read and written, and that the memory outlives the last run. */
typedef struct dvt_batch dvt_batch;
davit_status davit__batch_create(dvt_batch **batch, const davit_view *dst, const davit_view *src,
                                 size_t count, dvt_stream *stream);
davit_status davit__batch_run(const dvt_batch *batch, dvt_stream *stream);
/* Runs it and waits: for a short kernel, 2 us less than the stream would take. */
davit_status davit__batch_complete(const dvt_batch *batch, dvt_stream *stream);
/* Takes NULL. Without a stream, the runs must be complete. */
void davit__batch_destroy(dvt_batch *batch, dvt_stream *stream);

#endif
