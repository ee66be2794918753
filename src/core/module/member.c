/* The kernels and symbols that have been asked of a module. */
#include "core/module/module.h"
#include "core/module/prepare.h"
#include <stdio.h>
#include <string.h>

static davit_status add_member(void **handle, dvt_module *module, const char *name,
                               const dvt_class *class, size_t bytes,
                               davit_status (*fill)(dvt_member *member))
{
    for (const dvt_member *known = module->members; known; known = known->next)
        if (known->class == class && strcmp(known->name, name) == 0) {
            *handle = known->handle;
            return DAVIT_SUCCESS;
        }
    const size_t name_bytes = strlen(name) + 1;
    dvt_member *member = davit__heap_alloc(1, bytes + name_bytes);

    if (!member)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *member = (dvt_member){module->members, module, class, NULL,
                           memcpy((char *)member + bytes, name, name_bytes)};
    davit_status status = fill(member);

    if (status == DAVIT_SUCCESS && !(member->handle = davit__handle_create(class, member)))
        status = DAVIT_ERROR_OUT_OF_MEMORY;
    if (status != DAVIT_SUCCESS) {
        davit__heap_free(member);
        return status;
    }
    module->members = member;
    *handle = member->handle;
    return DAVIT_SUCCESS;
}

davit_status dvt_member_get(void **handle, davit_module module, const char *name,
                            const dvt_class *class, size_t bytes,
                            davit_status (*fill)(dvt_member *member))
{
    DVT_NEED(name);
    dvt_module *in = davit__handle_get(&dvt_module_class, module);

    if (!in)
        return DAVIT_ERROR_HANDLE;
    if (!*name || strlen(name) > DVT_MOST_NAME_BYTES)
        return davit__fail(DAVIT_ERROR_NOT_FOUND, "the module has no %s \"%.64s\"", class->name,
                           name);
    pthread_mutex_lock(&in->lock);
    davit_status status = DAVIT_ERROR_NOT_FOUND;

    if (dvt_name_is_taken(name, strlen(name))) { /* and so perhaps renamed, as names.c says */
        char own[DVT_MOST_NAME_BYTES + 1];

        (void)snprintf(own, sizeof own, "%s" DVT_OWN_SUFFIX, name);
        davit__quiet_begin();
        status = add_member(handle, in, own, class, bytes, fill);
        davit__quiet_end();
    }
    if (status == DAVIT_ERROR_NOT_FOUND)
        status = add_member(handle, in, name, class, bytes, fill);
    pthread_mutex_unlock(&in->lock);
    return status;
}

davit_status dvt_member_record(davit__parameter *record, size_t *count, size_t most,
                               const dvt_member *member, const char *suffix, int device)
{
    char name[DVT_ENTRY_BYTES];
    void *loaded, *address;
    size_t bytes;

    *count = 0;
    (void)snprintf(name, sizeof name, "%s%s", member->name, suffix);
    DVT_TRY(dvt_module_on(&loaded, member->module, device));
    const davit_status found =
        dvt_table->module->find_symbol(&address, &bytes, loaded, name, device);

    if (found != DAVIT_SUCCESS)
        return found == DAVIT_ERROR_NOT_FOUND ? DAVIT_SUCCESS : found;
    if (bytes == 0 || bytes % sizeof *record || bytes / sizeof *record > most)
        return davit__fail(DAVIT_ERROR_COMPILE, "\"%s\" is from another version of davit_kernel.h",
                           member->name);
    dvt_stream *stream = dvt_stream_default(device);

    DVT_TRY(dvt_pins_review(dvt_range_of(record, bytes)));
    *count = bytes / sizeof *record;
    return dvt_stream_await(dvt_table->memory->copy(record, address, bytes, stream->queue), stream);
}
