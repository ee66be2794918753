/* Device memory shared between the processes of a node: whole slabs, mapped once and counted. */
#include "core/memory/pool.h"
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#define MAGIC UINT64_C(0x4476744950430001)

typedef struct ticket {
    uint64_t magic;
    uint64_t process;
    uint64_t slab;
    uint64_t base; /* in the exporter */
    uint64_t bytes;
    uint64_t offset;
    char backend[16];
    unsigned char vendor[DVT_IPC_BYTES];
} ticket;

_Static_assert(sizeof(ticket) == sizeof(davit_ipc_handle), "a handle holds one ticket");

/* Held while a mapping is opened or closed, since a device may have only one of a slab. It comes
 * before the pools' lock. */
static pthread_mutex_t mapping = PTHREAD_MUTEX_INITIALIZER;

/* Not the process id, which containers on one node may share. */
static uint64_t token;

static void forget_token(void)
{
    token = 0;
}

static uint64_t this_process(void)
{
    if (!token) {
        (void)pthread_atfork(NULL, NULL, forget_token);
        if (getrandom(&token, sizeof token, GRND_NONBLOCK) != sizeof token)
            token = (uint64_t)getpid() << 32 ^ (uint64_t)time(NULL) ^ (uintptr_t)&token;
        token |= 1;
    }
    return token;
}

static davit_status check_supported(void)
{
    if (!dvt_table->memory->ipc_export)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED, "the %s back end has no IPC", dvt_table->name);
    return DAVIT_SUCCESS;
}

static davit_status read_ticket(ticket *read, const davit_ipc_handle *handle)
{
    DVT_NEED(handle);
    DVT_TRY(check_supported());
    memcpy(read, handle, sizeof *read);
    if (read->magic != MAGIC || read->offset >= read->bytes)
        return davit__fail(DAVIT_ERROR_HANDLE, "the IPC handle is not from davit_ipc_export");
    if (strncmp(read->backend, dvt_table->name, sizeof read->backend) != 0)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED, "the IPC handle is for the %.15s back end",
                           read->backend);
    return DAVIT_SUCCESS;
}

static dvt_slab *own_export(const ticket *named)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): only compared */
    dvt_slab *slab = dvt_slab_find((const void *)(uintptr_t)named->base);

    if (named->process == this_process() && slab && slab->pool && slab->id == named->slab &&
        slab->exports > 0)
        return slab;
    return NULL;
}

static davit_status not_exported(void)
{
    return davit__fail(DAVIT_ERROR_HANDLE, "the IPC handle is no live export of this process");
}

static dvt_slab *exportable(const void *address)
{
    dvt_slab *slab = dvt_slab_find(address);

    if (slab && slab->pool && slab->memory == DAVIT_MEMORY_DEVICE && dvt_live_around(slab, address))
        return slab;
    return NULL;
}

bool davit__ipc_slab(dvt_place *slab, const void *address)
{
    dvt_memory_lock();
    const dvt_slab *found = exportable(address);
    if (found)
        *slab = (dvt_place){found->memory, found->device, found->base, found->bytes};
    dvt_memory_unlock();
    return found != NULL;
}

/* After an export or an import of a pool's slab has ended. It may let go of the lock. */
static void let_go(dvt_slab *slab)
{
    dvt_pool *pool = slab->pool;

    if (slab->unwanted) {
        dvt_slab_retire(slab);
        dvt_slabs_release(pool);
    }
}

static davit_status export_slab(davit_ipc_handle *handle, const void *pointer)
{
    dvt_slab *slab = exportable(pointer);

    if (!slab)
        return davit__fail(DAVIT_ERROR_POINTER, "%p is not in live device memory from davit_alloc",
                           pointer);
    ticket made = {.magic = MAGIC,
                   .process = this_process(),
                   .slab = slab->id,
                   .base = (uintptr_t)slab->base,
                   .bytes = slab->bytes,
                   .offset = (uint64_t)((const char *)pointer - slab->base)};
    strncpy(made.backend, dvt_table->name, sizeof made.backend - 1);
    slab->exports++;
    dvt_memory_unlock();
    const davit_status status =
        dvt_table->memory->ipc_export(made.vendor, slab->base, slab->device);
    dvt_memory_lock();
    if (status == DAVIT_SUCCESS) {
        memcpy(handle, &made, sizeof made);
    } else {
        slab->exports--;
        let_go(slab);
    }
    return status;
}

static davit_status export_pointer(davit_ipc_handle *handle, const void *pointer)
{
    DVT_NEED(handle);
    DVT_NEED(pointer);
    DVT_TRY(check_supported());
    dvt_memory_lock();
    const davit_status status = export_slab(handle, pointer);
    dvt_memory_unlock();
    return status;
}

davit_status davit_ipc_export(davit_ipc_handle *handle, const void *pointer)
{
    return DVT_CALL(export_pointer(handle, pointer), "pointer=%p", pointer);
}

static davit_status release(const davit_ipc_handle *handle)
{
    ticket named;

    DVT_TRY(read_ticket(&named, handle));
    dvt_memory_lock();
    dvt_slab *slab = own_export(&named);
    const bool found = slab != NULL;
    if (slab && --slab->exports == 0)
        let_go(slab);
    dvt_memory_unlock();
    return found ? DAVIT_SUCCESS : not_exported();
}

davit_status davit_ipc_release(const davit_ipc_handle *handle)
{
    return DVT_CALL(release(handle), "handle=%p", (const void *)handle);
}

bool davit__ipc_unwanted(const davit_ipc_handle *handle)
{
    ticket named;

    memcpy(&named, handle, sizeof named);
    dvt_memory_lock();
    const dvt_slab *slab = own_export(&named);
    const bool unwanted = slab && slab->unwanted;
    dvt_memory_unlock();
    return unwanted;
}

static dvt_slab *known_mapping(const ticket *named, int device)
{
    for (size_t k = 0; k < dvt_slab_count(); k++) {
        dvt_slab *slab = dvt_slab_at(k);
        if (slab->process == named->process && slab->id == named->slab && slab->device == device)
            return slab;
    }
    return NULL;
}

/* Counts one import of a slab that is this process's own, or is mapped already. */
static dvt_slab *import_known(const ticket *named, int device, bool *own)
{
    dvt_memory_lock();
    *own = named->process == this_process();
    dvt_slab *slab = *own ? own_export(named) : known_mapping(named, device);
    if (slab)
        slab->imports++;
    dvt_memory_unlock();
    return slab;
}

static void unmap(dvt_slab *slab)
{
    dvt_table->memory->ipc_close(slab->base, slab->device);
    davit__heap_free(slab);
}

static davit_status map(dvt_slab **mapped, const ticket *named, int device)
{
    DVT_TRY(dvt_pins_review(DVT_ALL_ADDRESSES)); /* it may get the address of any */

    void *base = NULL;
    dvt_slab *slab = davit__heap_alloc(1, sizeof *slab);

    if (!slab)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    davit_status status = dvt_table->memory->ipc_open(&base, named->vendor, device);
    if (status != DAVIT_SUCCESS) {
        davit__heap_free(slab);
        return status;
    }
    *slab = (dvt_slab){.base = base,
                       .bytes = named->bytes,
                       .memory = DAVIT_MEMORY_DEVICE,
                       .device = device,
                       .id = named->slab,
                       .process = named->process,
                       .imports = 1};
    dvt_device_use(device);
    dvt_memory_lock();
    status = dvt_slab_add(slab);
    dvt_memory_unlock();
    if (status == DAVIT_SUCCESS)
        *mapped = slab;
    else
        unmap(slab);
    return status;
}

davit_status davit__ipc_import(void **pointer, const davit_ipc_handle *handle, int device)
{
    ticket named;
    bool own = false;
    davit_status status = DAVIT_SUCCESS;

    DVT_NEED(pointer);
    DVT_TRY(read_ticket(&named, handle));
    pthread_mutex_lock(&mapping);
    dvt_slab *slab = import_known(&named, device, &own);
    if (!slab)
        status = own ? not_exported() : map(&slab, &named, device);
    pthread_mutex_unlock(&mapping);
    if (slab)
        *pointer = slab->base + named.offset;
    return status;
}

davit_status davit_ipc_import(void **pointer, const davit_ipc_handle *handle)
{
    return DVT_CALL(davit__ipc_import(pointer, handle, davit__device_current()), "handle=%p",
                    (const void *)handle);
}

davit_status davit__ipc_close(void *pointer)
{
    pthread_mutex_lock(&mapping);
    dvt_memory_lock();
    dvt_slab *slab = dvt_slab_find(pointer);
    const bool found = slab && slab->imports > 0;
    const bool last = found && --slab->imports == 0;
    const bool unmapped = last && !slab->pool;
    if (unmapped)
        dvt_slab_remove(slab);
    else if (last)
        let_go(slab);
    dvt_memory_unlock();
    if (unmapped)
        unmap(slab);
    pthread_mutex_unlock(&mapping);
    if (!found)
        return davit__fail(DAVIT_ERROR_POINTER, "%p is not from davit_ipc_import, or was closed",
                           pointer);
    return DAVIT_SUCCESS;
}

static davit_status close_import(void *pointer)
{
    const davit_status status = dvt_device_sync(-1);

    DVT_TRY(davit__ipc_close(pointer));
    return status;
}

davit_status davit_ipc_close(void *pointer)
{
    return DVT_CALL(close_import(pointer), "pointer=%p", pointer);
}
