/* The slabs that the two ends of an ipc link map of each other. */
#include "core/trace.h"
#include "mpi/engine/link.h"
#include <stdio.h>
#include <string.h>

/* Beyond this many, the oldest export goes, so that a slot is free by the time it is needed. */
enum { COMFORTABLE_SLOTS = DVT_SLOTS * 3 / 4 };

#define EACH_SLOT(slot, mask)                                                                      \
    for (uint64_t rest = (mask), slot = 0; rest && (slot = (uint64_t)__builtin_ctzll(rest), true); \
         rest &= rest - 1)

static uint64_t bit(uint64_t slot)
{
    return UINT64_C(1) << slot;
}

/* Stages the link from the next exchange on, for the cause in the error line. */
static void fall_back(dvt_link *link)
{
    if (link->transport != DAVIT_TRANSPORT_IPC)
        return;
    link->transport = DAVIT_TRANSPORT_STAGED;
    snprintf(link->reason, sizeof link->reason, "IPC failed: %s", davit__cause());
    DVT_LOG(MPI, "plan to rank %d: staged, because %s", link->rank, link->reason);
}

static void doom(dvt_mappings *mappings, uint64_t slot)
{
    mappings->live &= ~bit(slot);
    mappings->doomed |= bit(slot);
    mappings->export_epoch++;
}

/* What the last exchange used stays: it may hold the inbox that is on offer now. */
static bool doom_oldest(dvt_mappings *mappings, uint64_t exchange)
{
    uint64_t oldest = DVT_SLOTS;
    uint64_t used = exchange - 1;

    EACH_SLOT (slot, mappings->live) {
        if (mappings->exports[slot].used < used) {
            used = mappings->exports[slot].used;
            oldest = slot;
        }
    }
    if (oldest < DVT_SLOTS)
        doom(mappings, oldest);
    return oldest < DVT_SLOTS;
}

void dvt_exports_sweep(const dvt_engine *engine, dvt_link *link)
{
    dvt_mappings *mappings = link->mappings;

    if (!mappings)
        return;
    EACH_SLOT (slot, mappings->live) {
        if (davit__ipc_unwanted(&mappings->exports[slot].handle))
            doom(mappings, slot);
    }
    while (__builtin_popcountll(mappings->live) > COMFORTABLE_SLOTS &&
           doom_oldest(mappings, engine->exchange)) {
    }
}

static int add_export(dvt_link *link, const void *address)
{
    dvt_mappings *mappings = link->mappings;
    const uint64_t vacant = ~(mappings->live | mappings->doomed | mappings->dropped);

    if (!vacant)
        return -1;
    const int slot = __builtin_ctzll(vacant);
    dvt_export *export = &mappings->exports[slot];
    if (!davit__ipc_slab(&export->slab, address))
        return -1;
    if (davit_ipc_export(&export->handle, address) != DAVIT_SUCCESS) {
        fall_back(link);
        return -1;
    }
    export->anchor = address;
    mappings->live |= bit((uint64_t)slot);
    mappings->fresh |= bit((uint64_t)slot);
    return slot;
}

int dvt_export_find(int64_t *offset, const dvt_engine *engine, dvt_link *link, const void *address)
{
    dvt_export *exports = link->mappings->exports;
    int found = -1;

    EACH_SLOT (slot, link->mappings->live) {
        if ((uintptr_t)address - (uintptr_t)exports[slot].slab.base < exports[slot].slab.bytes)
            found = (int)slot;
    }
    if (found < 0)
        found = add_export(link, address);
    if (found >= 0) {
        exports[found].used = engine->exchange;
        *offset = (const char *)address - exports[found].anchor;
    }
    return found;
}

bool dvt_exports_touch(const dvt_engine *engine, dvt_link *link, uint64_t slots)
{
    bool known = !(slots & link->mappings->fresh);

    EACH_SLOT (slot, slots) {
        link->mappings->exports[slot].used = engine->exchange;
        known = known && link->mappings->exports[slot].told <= link->peer_heard;
    }
    return known;
}

char *dvt_mappings_write(dvt_note *note, dvt_link *link)
{
    dvt_mappings *mappings = link->mappings;
    davit_ipc_handle *handle = (davit_ipc_handle *)note->tail;

    if (!mappings)
        return (char *)handle;
    note->no_ipc = link->transport != DAVIT_TRANSPORT_IPC;
    note->added = mappings->fresh;
    note->dropped = mappings->doomed;
    EACH_SLOT (slot, mappings->fresh) {
        *handle++ = mappings->exports[slot].handle;
    }
    EACH_SLOT (slot, mappings->fresh | mappings->doomed) {
        mappings->exports[slot].told = link->notes_sent;
    }
    mappings->dropped |= mappings->doomed;
    mappings->fresh = mappings->doomed = 0;
    return (char *)handle;
}

const void *dvt_note_text(const dvt_note *note)
{
    return (const davit_ipc_handle *)note->tail + __builtin_popcountll(note->added);
}

/* No kernel still uses a mapping here, because every pack is waited for. */
static void close_imports(dvt_mappings *mappings, uint64_t slots)
{
    EACH_SLOT (slot, slots) {
        if (mappings->imports[slot])
            davit__ipc_close(mappings->imports[slot]);
        mappings->imports[slot] = NULL;
        mappings->import_epoch++;
    }
}

void dvt_imports_close(dvt_link *link)
{
    if (link->mappings)
        close_imports(link->mappings, UINT64_MAX);
}

void dvt_exports_release(dvt_link *link, uint64_t slots)
{
    dvt_mappings *mappings = link->mappings;

    if (!mappings)
        return;
    EACH_SLOT (slot, slots & (mappings->live | mappings->doomed | mappings->dropped)) {
        davit_ipc_release(&mappings->exports[slot].handle);
    }
    mappings->live &= ~slots;
    mappings->doomed &= ~slots;
    mappings->dropped &= ~slots;
}

void dvt_mappings_read(const dvt_engine *engine, dvt_link *link)
{
    dvt_mappings *mappings = link->mappings;
    const dvt_note *note = link->in;
    const davit_ipc_handle *handle = (const davit_ipc_handle *)note->tail;

    if (!mappings || engine->leaving)
        return;
    link->peer_heard = note->heard;
    link->same_gpu = note->gpu != 0 && note->gpu == engine->gpu;
    if (note->no_ipc && link->transport == DAVIT_TRANSPORT_IPC) {
        link->transport = DAVIT_TRANSPORT_STAGED;
        snprintf(link->reason, sizeof link->reason, "IPC failed on rank %d", link->rank);
    }
    EACH_SLOT (slot, note->added) {
        void *mapped = NULL;
        if (link->transport == DAVIT_TRANSPORT_IPC &&
            davit__ipc_import(&mapped, handle, engine->device) != DAVIT_SUCCESS)
            fall_back(link);
        mappings->imports[slot] = mapped;
        handle++;
    }
    close_imports(mappings, note->dropped);
    EACH_SLOT (slot, mappings->dropped) {
        if (mappings->exports[slot].told <= note->heard)
            dvt_exports_release(link, bit(slot));
    }
}
