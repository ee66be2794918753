/* IPC: a handle names the exporter's descriptor of a slab's file, which importers open in /proc. */
#include "backend/check/slab.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct ticket {
    uint64_t inode; /* tells the slab from a later one with the same descriptor */
    uint64_t bytes;
    int32_t process;
    int32_t file;
    int32_t device;
    int32_t magic;
} ticket;

enum { TICKET_MAGIC = 0x64767463 };

_Static_assert(sizeof(ticket) <= DVT_IPC_BYTES, "a ticket fits in a handle");

davit_status dvt_check_ipc_export(unsigned char handle[DVT_IPC_BYTES], void *base, int device)
{
    ticket t = {0};

    DVT_CHECK_ENTER("ipc_export");
    pthread_mutex_lock(&dvt_check_slabs_lock);
    dvt_check_slab *slab = dvt_check_slab_find(base);
    if (slab && slab->base == base && slab->origin == DVT_SLAB_ALLOCATED && slab->file >= 0 &&
        slab->device == device) {
        t = (ticket){slab->inode, slab->bytes, getpid(), slab->file, device, TICKET_MAGIC};
        slab->exported = true;
    }
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    if (!t.magic)
        return dvt_check_services->fail(DAVIT_ERROR_RUNTIME,
                                        "%p is not the base of a slab of device %d", base, device);
    memset(handle, 0, DVT_IPC_BYTES);
    memcpy(handle, &t, sizeof t);
    return DAVIT_SUCCESS;
}

static davit_status refuse(const char *reason)
{
    return dvt_check_services->fail(DAVIT_ERROR_RUNTIME, "cannot open the IPC handle: %s", reason);
}

static davit_status check_ticket(const ticket *t, int device)
{
    const dvt_check_slab *slab;

    if (t->magic != TICKET_MAGIC)
        return refuse("it is not from the check back end");
    if (t->process == getpid())
        return refuse("it is this process's own");
    if (t->device != device && !dvt_check_peer_possible(device, t->device))
        return refuse("there is no peer access to its device");
    LIST_FOREACH (slab, &dvt_check_slabs, link)
        if (slab->origin == DVT_SLAB_IMPORTED && slab->inode == t->inode && slab->device == device)
            return refuse("it is already open for this device");
    return DAVIT_SUCCESS;
}

/* The descriptor may by now be some other file's, so it is looked at before it is opened too. */
static davit_status open_file(int *file, const ticket *t)
{
    char path[64];
    struct stat facts;

    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)t->process, (int)t->file);
    if (stat(path, &facts) != 0)
        return refuse(errno == ENOENT ? "its slab has been freed" : strerror(errno));
    if (!S_ISREG(facts.st_mode) || facts.st_ino != t->inode)
        return refuse("its slab has been freed");
    *file = open(path, O_RDWR | O_CLOEXEC);
    if (*file < 0)
        return refuse(strerror(errno));
    if (fstat(*file, &facts) == 0 && facts.st_ino == t->inode &&
        flock(*file, LOCK_SH | LOCK_NB) == 0)
        return DAVIT_SUCCESS;
    close(*file);
    return refuse("its slab has been freed");
}

davit_status dvt_check_ipc_open(void **base, const unsigned char handle[DVT_IPC_BYTES], int device)
{
    ticket t;

    DVT_CHECK_ENTER("ipc_open");
    memcpy(&t, handle, sizeof t);
    dvt_check_slab wanted = {.origin = DVT_SLAB_IMPORTED,
                             .memory = DAVIT_MEMORY_DEVICE,
                             .device = device,
                             .bytes = t.bytes,
                             .inode = t.inode};
    pthread_mutex_lock(&dvt_check_slabs_lock);
    davit_status status = check_ticket(&t, device);
    if (!status)
        status = open_file(&wanted.file, &t);
    if (!status)
        status = dvt_check_slab_add(base, &wanted);
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    return status;
}

void dvt_check_ipc_close(void *base, int device)
{
    (void)device;
    dvt_check_slab_release(base, DVT_SLAB_IMPORTED);
}
