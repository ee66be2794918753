/* Which of a rank's slabs its receivers map. Each rank's page of the node segment lists its offers
 * and its exports, and says who has mapped which. The mappings themselves are the core's. */
#include "mpi/message/message.h"
#include "mpi/transport/node.h"

/* A recalled export keeps its place until its importers have let go, so some places stay spare. */
enum { OFFERS = 256, EXPORTS = 64, LASTING_EXPORTS = 56 };

/* The exporter makes the step to RECALLED, and the importer the others. */
enum { UNMAPPED, MAPPED, RECALLED };

typedef struct page {
    atomic_bool has_recalls; /* of mappings that this rank holds */
    dvt_offer offers[OFFERS];
    davit_ipc_handle handles[EXPORTS];
    atomic_uchar mappings[][EXPORTS]; /* by the importer's place on the node */
} page;

typedef struct export
{
    const char *slab;   /* NULL while the place is free */
    const char *anchor; /* the address that the handle names */
    davit_ipc_handle handle;
    int users; /* messages that name it */
    bool recalled;
    uint64_t last_use;
}
export;

struct dvt_exports {
    const dvt_comm *comm;
    page *own;
    bool shared; /* else the page is on the heap, for messages to oneself */
    export entries[EXPORTS];
    int count, next_offer;
    uint64_t clock;
    void *imports[][EXPORTS]; /* by the exporter's place on the node */
};

dvt_exports *dvt_exports_create(const dvt_comm *comm)
{
    const size_t places = (size_t)comm->node_size;
    page *own = comm->ipc && sizeof(page) + places * EXPORTS <= DVT_NODE_PAGE_BYTES
                    ? dvt_node_page(comm, comm->rank)
                    : NULL;
    dvt_exports *exports =
        davit__heap_alloc(1, sizeof *exports + (own ? places : 0) * sizeof *exports->imports);

    if (!exports)
        return NULL;
    exports->comm = comm;
    exports->shared = own != NULL;
    if ((exports->own = own ? own : davit__heap_alloc(1, sizeof(page))))
        return exports;
    davit__heap_free(exports);
    return NULL;
}

void dvt_exports_destroy(dvt_exports *exports)
{
    if (exports && !exports->shared)
        davit__heap_free(exports->own);
    davit__heap_free(exports);
}

static page *page_of(const dvt_exports *exports, int rank)
{
    return rank == exports->comm->rank ? exports->own : dvt_node_page(exports->comm, rank);
}

int dvt_offer_find(dvt_exports *exports, int rank)
{
    if (rank != exports->comm->rank &&
        !(exports->shared && dvt_comm_transport(exports->comm, rank, NULL) == DAVIT_TRANSPORT_IPC))
        return DVT_NO_OFFER;
    for (int k = 0; k < OFFERS; k++) {
        exports->next_offer = (exports->next_offer + 1) % OFFERS;
        if (exports->own->offers[exports->next_offer].state == DVT_OFFER_FREE)
            return exports->next_offer;
    }
    return DVT_NO_OFFER;
}

dvt_offer *dvt_offer_at(const dvt_exports *exports, int sender, int index)
{
    return &page_of(exports, sender)->offers[index];
}

/* A lack of memory may pass. After any other failure the pair is staged, and says so. */
static bool works(davit_status status, const dvt_exports *exports, int rank)
{
    if (status != DAVIT_SUCCESS && status != DAVIT_ERROR_OUT_OF_MEMORY)
        dvt_node_refuse(exports->comm, rank);
    return status == DAVIT_SUCCESS;
}

/* The exporter's part. */

static bool is_in_use(const export *entry)
{
    return entry->users > 0;
}

static void recall(dvt_exports *exports, int index)
{
    export *entry = &exports->entries[index];
    bool returned = true;

    entry->recalled = true;
    for (int place = 0; place < exports->comm->node_size; place++) {
        atomic_uchar *mapping = &exports->own->mappings[place][index];
        unsigned char state = MAPPED;

        if (atomic_compare_exchange_strong(mapping, &state, RECALLED))
            page_of(exports, exports->comm->node_members[place])->has_recalls = true;
        returned = returned && state == UNMAPPED;
    }
    if (returned) {
        davit_ipc_release(&entry->handle);
        *entry = (export){0};
        exports->count--;
    }
}

static void make_room(dvt_exports *exports)
{
    const export *oldest = NULL;
    int lasting = 0;

    for (const export *entry = exports->entries; entry < exports->entries + EXPORTS; entry++) {
        if (!entry->slab || entry->recalled)
            continue;
        lasting++;
        if (!is_in_use(entry) && (!oldest || entry->last_use < oldest->last_use))
            oldest = entry;
    }
    if (lasting >= LASTING_EXPORTS && oldest)
        recall(exports, (int)(oldest - exports->entries));
}

static export *find(dvt_exports *exports, const char *slab)
{
    for (export *entry = exports->entries; entry < exports->entries + EXPORTS; entry++)
        if (entry->slab == slab && !entry->recalled)
            return entry;
    return NULL;
}

bool dvt_export_acquire(dvt_location *location, dvt_exports *exports, const void *address, int rank)
{
    dvt_place slab;

    *location = (dvt_location){(intptr_t)address, DVT_NO_EXPORT};
    if (rank == exports->comm->rank)
        return true;
    if (!davit__ipc_slab(&slab, address))
        return false;

    export *entry = find(exports, slab.base);
    if (!entry) {
        make_room(exports);
        entry = find(exports, NULL);
        if (!entry || !works(davit_ipc_export(&entry->handle, address), exports, rank))
            return false;
        entry->slab = slab.base;
        entry->anchor = address;
        exports->own->handles[entry - exports->entries] = entry->handle;
        exports->count++;
    }
    entry->users++;
    entry->last_use = ++exports->clock;
    *location =
        (dvt_location){(const char *)address - entry->anchor, (int)(entry - exports->entries)};
    return true;
}

bool dvt_export_is_mapped(const dvt_exports *exports, const dvt_location *location, int rank)
{
    return location->export == DVT_NO_EXPORT ||
           exports->own->mappings[dvt_comm_node_rank(exports->comm, rank)][location->export] ==
               MAPPED;
}

void dvt_export_release(dvt_location *location, dvt_exports *exports)
{
    if (location->export != DVT_NO_EXPORT)
        exports->entries[location->export].users--;
    location->export = DVT_NO_EXPORT;
}

/* The importer's part. */

void *dvt_import(dvt_exports *exports, const dvt_location *location, int sender)
{
    if (location->export == DVT_NO_EXPORT)
        return (void *)(intptr_t)location->offset; /* NOLINT(performance-no-int-to-ptr) */

    void **anchor = &exports->imports[dvt_comm_node_rank(exports->comm, sender)][location->export];
    if (!*anchor) {
        page *theirs = page_of(exports, sender);
        const davit_ipc_handle *handle = &theirs->handles[location->export];

        if (!works(davit__ipc_import(anchor, handle, davit__device_current()), exports, sender))
            return NULL;
        theirs->mappings[exports->comm->node_rank][location->export] = MAPPED;
    }
    return (char *)*anchor + location->offset;
}

static void close_imports(dvt_exports *exports, bool only_recalled)
{
    for (int place = 0; exports->shared && place < exports->comm->node_size; place++) {
        atomic_uchar *mappings = page_of(exports, exports->comm->node_members[place])
                                     ->mappings[exports->comm->node_rank];

        for (int index = 0; index < EXPORTS; index++)
            if (exports->imports[place][index] && (!only_recalled || mappings[index] == RECALLED)) {
                davit__ipc_close(exports->imports[place][index]);
                exports->imports[place][index] = NULL;
                mappings[index] = UNMAPPED;
            }
    }
}

static void recall_unused(dvt_exports *exports, bool only_unwanted)
{
    for (int index = 0; exports->count > 0 && index < EXPORTS; index++) {
        const export *entry = &exports->entries[index];

        if (entry->slab && !is_in_use(entry) &&
            (!only_unwanted || entry->recalled || davit__ipc_unwanted(&entry->handle)))
            recall(exports, index);
    }
}

void dvt_exports_tidy(dvt_exports *exports)
{
    /* On AMD, closing waits for every stream, and one may wait for a rank that waits for this. */
    if (exports->own->has_recalls && davit__streams_idle()) {
        exports->own->has_recalls = false;
        close_imports(exports, true);
    }
    recall_unused(exports, true);
}

bool dvt_exports_leave(dvt_exports *exports)
{
    close_imports(exports, false);
    recall_unused(exports, false);
    return exports->count == 0;
}
