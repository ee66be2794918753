/* What the MPI and Fortran libraries need from the core beyond the public API. The core uses it
 * too. It is not installed, and is outside the promise of compatibility. */
#ifndef DVT_PRIVATE_H
#define DVT_PRIVATE_H

#include "backend/backend.h"
#include "base/base.h"
#include "davit.h"

/* The whole body of a public function: `return DVT_CALL(work(a, b), "a=%d, b=%p", a, b);` starts
 * the library, does the work, and puts the function's name before a failure's cause. The format
 * describes the inputs for the trace, and must be safe for bad arguments. Calls may nest. */
#define DVT_CALL(work, ...) \
    davit__leave(__func__, davit__enter(__func__) ? (work) : davit__start_failure(), __VA_ARGS__)

bool davit__enter(const char *call);
davit_status davit__start_failure(void);
davit_status davit__leave(const char *call, davit_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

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

/* What the stream argument of a public call means: NULL is the thread's current stream, if it has
 * one. Each such call asks once, inside its DVT_CALL. In a nested call, NULL stays NULL. */
davit_stream davit__stream_given(davit_stream handle);

/* The same in place, for a call that no graph can hold: it fails if the stream records. */
davit_status davit__stream_given_now(davit_stream *handle);

/* NULL and DAVIT_STREAM_DEFAULT both give the default stream of `device`. */
davit_status davit__stream_find(dvt_stream **stream, davit_stream handle, int device);
void *davit__stream_native(const dvt_stream *stream);
int davit__stream_device(const dvt_stream *stream);
davit_stream davit__stream_handle(const dvt_stream *stream);
davit_status davit__stream_sync(dvt_stream *stream);
/* The same right after a short copy that touches no managed memory; see backend.h. */
davit_status davit__stream_sync_brief(dvt_stream *stream);
davit_status davit__stream_query(bool *done, dvt_stream *stream);
/* Whether no work on the stream can touch the program's arrays any more, as far as is known without
 * asking the vendor. A graph's steps count only once its launch has returned. */
bool davit__stream_is_settled(dvt_stream *stream);
/* Whether all work that was queued through Davit is complete. It never waits. */
bool davit__streams_idle(void);
/* Makes the later work of `stream` follow all that `other` has so far. */
davit_status davit__stream_follow(dvt_stream *stream, dvt_stream *other);
/* Waits on a path that has already failed, so that no work outlives its buffers. */
void davit__stream_drain(dvt_stream *stream);

/* Order by arrays. These take a view that has been checked, and go by its span of addresses. */

/* The bytes from `start` up to `end`. */
typedef struct dvt_range {
    uintptr_t start, end;
} dvt_range;

/* Notes that work which has just been queued on `stream` uses the view, so that a later call
 * without a stream follows it. It calls no vendor, but waits for the stream if the host has no
 * memory. */
davit_status davit__view_use(const davit_view *view, dvt_stream *stream);

/* The same for several spans that are not empty, in a call that is not recorded. */
davit_status davit__ranges_use(const dvt_range *ranges, size_t count, dvt_stream *stream);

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

/* A wait of the host for a stream's work up to a time. */
typedef struct dvt_host_wait {
    const dvt_stream *stream;
    uint64_t time;
    davit_status (*query)(bool *done, void *object);
    void *object;
} dvt_host_wait;

/* Has `attend` called before each wait of the vendor's for work that has watchers, so that it can
 * do the waiting. Locks of the pools may be held. It is for work that other processes can hold up.
 */
void davit__attendant_set(davit_status (*attend)(const dvt_host_wait *wait));

/* Whether the wait cannot end before the last work on `stream` that `data` watches. */
bool davit__wait_covers(const dvt_host_wait *wait, const dvt_stream *stream, const void *data);

/* The public waits ask the watchers, but davit__stream_sync() and its kin do not, so that no error
 * is lost in the middle of a protocol. This asks for the work that they have found complete. */
davit_status davit__stream_report(dvt_stream *stream);

/* Graphs. */

/* Whether the running public call is being recorded on this stream, as davit__stream_given() has
 * found. Such a call queues nothing of its own there, and cannot wait for that stream. It holds a
 * lock that other threads' recorded calls need. If it fails, what it has added is released. */
bool davit__stream_records(const dvt_stream *stream);

/* The same, on whatever stream. */
bool davit__call_is_recorded(void);

/* Outside any call: whether one with this stream argument would go into a graph of Davit's. */
bool davit__stream_would_record(davit_stream handle);

/* A place among the steps of a recording. Zeros are none. */
typedef struct dvt_cue {
    uint64_t recording;
    size_t step;
} dvt_cue;

/* In a recorded call: marks the stream's place, and makes it follow a mark of the same recording.
 */
davit_status davit__graph_mark(dvt_cue *cue, dvt_stream *stream);
davit_status davit__graph_follow(dvt_stream *stream, dvt_cue cue);

/* Whether the running call is being recorded in the graph that has the mark. */
bool davit__graph_holds(dvt_cue cue);

/* A step of the caller's. All of these run inside a public call, and one at a time for a graph. */
typedef struct dvt_step_class {
    /* The ordinary queued call, on the stream of the launch. It may wait or allocate. This is the
     * step whenever it is not captured. */
    davit_status (*run)(void *data, dvt_stream *stream);
    /* Whether the step can be captured for this launch. It mixes into `*variant` all that its
     * capture depends on. All probes of a graph come first, in order, and the first finds 0 there;
     * if one says no, all such steps are run. They may be run all the same, or with no probe.
     * NULL for a step that is never captured: that has no say in the others. */
    bool (*probe)(void *data, dvt_stream *stream, uint64_t *variant);
    /* Queues only the back end's work, on a private stream that is being captured, and changes no
     * state. For a new variant, all of these follow the probes, and come before any other entry. */
    davit_status (*capture)(void *data, dvt_stream *stream);
    /* NULL, or the host's books for a captured step: in order, just before the launch of the back
     * end's graph that holds it. It may queue work on the stream, which is that of the launch. */
    davit_status (*launched)(void *data, dvt_stream *stream);
    /* NULL, or it takes the step's place, quietly, in a launch that has failed before it. If that
     * was `captured`, `launched` may have been called for work that was then not queued. */
    void (*omit)(void *data, dvt_stream *stream, davit_status status, bool captured);
    /* NULL, or it runs once no launch is left. */
    void (*release)(void *data);
} dvt_step_class;

/* Adds a step for a call that is being recorded. It takes `data`, also when it fails, as it does in
 * a capture that the program began. */
davit_status davit__graph_add(dvt_stream *stream, const dvt_step_class *class, void *data);

/* These name what a recorded call's steps use, and do nothing in other calls. A launch fails once
 * the array has been freed, or the handle is stale. Calls without a stream follow the launches of a
 * graph that uses their arrays. The view has been checked; pageable memory is refused. */
davit_status davit__graph_use(const davit_view *view);
davit_status davit__graph_need(const dvt_class *class, const void *handle);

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
davit_status davit__kernel_keep_overlaps(davit_kernel handle);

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
