/* Finding a kernel, and laying out its parameters from its signature. */
#include "core/module/launch.h"
#include <stdalign.h>
#include <stdio.h>

const dvt_class dvt_kernel_class = {"kernel", NULL};

/* The bytes that a parameter takes in the kernel's struct. */
static size_t field_bytes(const davit__parameter *parameter)
{
    switch (parameter->role) {
    case DAVIT__ROLE_IN:
    case DAVIT__ROLE_OUT:
        return parameter->rank * sizeof(davit__axis);
    case DAVIT__ROLE_VALUE:
        return parameter->size;
    case DAVIT__ROLE_TEXTURE:
        return sizeof(davit_texture_data);
    default:
        return 2 * sizeof(void *) + parameter->size;
    }
}

static bool is_array(const davit__parameter *parameter)
{
    return parameter->role == DAVIT__ROLE_IN || parameter->role == DAVIT__ROLE_OUT;
}

static const char *fault_of(const davit__parameter *parameter)
{
    const bool array = is_array(parameter);

    if (parameter->role == DAVIT__ROLE_OVER || parameter->role > DAVIT__ROLE_TEXTURE ||
        parameter->type > DAVIT__TYPE_BOOL || parameter->rank > DAVIT_MAX_RANK)
        return "is from another version of davit_kernel.h";
    if (parameter->alignment == 0 || (!array && parameter->alignment > alignof(max_align_t)))
        return "has a type with too strict an alignment";
    if (dvt_is_result(parameter) &&
        (parameter->type == DAVIT_TYPE_OPAQUE || parameter->type == DAVIT__TYPE_BOOL))
        return "is a result, and must be a number";
    return NULL;
}

static dvt_dummy dummy_of(const dvt_kernel *kernel, const davit__parameter *parameter)
{
    return (dvt_dummy){.kernel = kernel->member.name,
                       .name = parameter->name,
                       .rank = is_array(parameter) ? parameter->rank : 0,
                       .logical_size = dvt_logical_size(parameter),
                       .written = parameter->role == DAVIT__ROLE_OUT,
                       .declares_bounds = parameter->declares_bounds == 1};
}

/* Follows C's rules, as the compiler did; the sizes must then agree. */
static davit_status lay_out(dvt_kernel *kernel, const davit__parameter *signature, size_t count)
{
    size_t end = sizeof(davit__range), widest = sizeof(void *), arrays = 0;

    kernel->rank = signature->rank;
    kernel->count = (int)count - 1;
    for (int k = 0; k < kernel->count; k++) {
        davit__parameter *parameter = &kernel->parameters[k];

        *parameter = signature[k + 1];
        parameter->name[sizeof parameter->name - 1] = '\0';
        if (fault_of(parameter))
            return davit__fail(DAVIT_ERROR_COMPILE, "parameter %s of kernel \"%s\" %s",
                               parameter->name, kernel->member.name, fault_of(parameter));
        const size_t alignment =
            parameter->role == DAVIT__ROLE_VALUE ? parameter->alignment : sizeof(void *);

        widest = alignment > widest ? alignment : widest;
        kernel->offsets[k] = dvt_round_up(end, alignment);
        end = kernel->offsets[k] + field_bytes(parameter);
        arrays += is_array(parameter);
        kernel->dummies[k] = dummy_of(kernel, parameter);
        kernel->results += dvt_is_result(parameter);
    }
    kernel->addresses = dvt_round_up(end, widest);
    kernel->bytes = kernel->addresses + arrays * sizeof(void *);
    if (signature->type != DAVIT__ABI || kernel->rank < 1 || kernel->rank > 3 ||
        kernel->bytes != signature->size || kernel->bytes > DAVIT__MAX_PARAMETER_BYTES)
        return davit__fail(DAVIT_ERROR_COMPILE,
                           "kernel \"%s\" is from another version of davit_kernel.h",
                           kernel->member.name);
    return DAVIT_SUCCESS;
}

static davit_status find_entry(void **entry, dvt_kernel *kernel, const char *suffix, int device)
{
    char name[DVT_ENTRY_BYTES];
    void *loaded;

    (void)snprintf(name, sizeof name, "%s%s", kernel->member.name, kernel->rank ? suffix : "");
    DVT_TRY(dvt_module_on(&loaded, kernel->member.module, device));
    return dvt_table->module->find_kernel(entry, loaded, name, device);
}

static davit_status find_entries(dvt_kernel *kernel, int device)
{
    void *fast;

    if (kernel->entries[device].fast)
        return DAVIT_SUCCESS;
    DVT_TRY(find_entry(&fast, kernel, "_davit_fast", device));
    DVT_TRY(find_entry(&kernel->entries[device].any, kernel, "_davit_any", device));
    kernel->entries[device].fast = fast;
    return DAVIT_SUCCESS;
}

davit_status dvt_kernel_load(dvt_kernel *kernel, int device)
{
    pthread_mutex_lock(&kernel->member.module->lock);
    const davit_status status = find_entries(kernel, device);

    pthread_mutex_unlock(&kernel->member.module->lock);
    return status;
}

static davit_status fill(dvt_member *member)
{
    dvt_kernel *kernel = (dvt_kernel *)member;
    const int device = davit__device_current();
    davit__parameter signature[1 + DAVIT__MAX_PARAMETERS];
    size_t count;

    DVT_TRY(dvt_member_record(signature, &count, 1 + DAVIT__MAX_PARAMETERS, member,
                              "_davit_signature", device));
    if (count)
        DVT_TRY(lay_out(kernel, signature, count));
    return find_entries(kernel, device);
}

static davit_status get(davit_kernel *kernel, davit_module module, const char *name)
{
    void *handle;

    DVT_NEED(kernel);
    DVT_TRY(dvt_member_get(&handle, module, name, &dvt_kernel_class, sizeof(dvt_kernel), fill));
    *kernel = handle;
    return DAVIT_SUCCESS;
}

davit_status davit_kernel_get(davit_kernel *kernel, davit_module module, const char *name)
{
    return DVT_CALL(get(kernel, module, name), "module=%p, name=%s", (void *)module,
                    name ? name : "NULL");
}

int davit__kernel_dummies(const dvt_dummy **dummies, davit_kernel handle)
{
    const dvt_kernel *kernel = davit__handle_get(&dvt_kernel_class, handle);

    *dummies = kernel ? kernel->dummies : NULL;
    return kernel ? kernel->count : 0;
}

davit_status davit__kernel_keep_overlaps(davit_kernel handle)
{
    dvt_kernel *kernel = davit__handle_get(&dvt_kernel_class, handle);

    if (!kernel)
        return DAVIT_ERROR_HANDLE;
    kernel->keeps_overlaps = true;
    return DAVIT_SUCCESS;
}
