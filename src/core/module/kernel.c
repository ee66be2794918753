/* Finding a kernel, and laying out its parameters from its signature. */
#include "core/module/launch.h"
#include <stdalign.h>
#include <stdio.h>

const dvt_class dvt_kernel_class = {"kernel", NULL};

/* Where a parameter that starts at `field` in the kernel's struct ends. */
static size_t field_end(size_t field, const davit__parameter *parameter)
{
    switch (parameter->role) {
    case DAVIT__ROLE_IN:
    case DAVIT__ROLE_OUT:
        return field + parameter->rank * sizeof(davit__axis);
    case DAVIT__ROLE_VALUE:
        return dvt_value_offset(field, parameter) + parameter->size;
    case DAVIT__ROLE_TEXTURE:
        return field + sizeof(davit_texture_data);
    default:
        return field + 2 * sizeof(void *) + (dvt_is_record(parameter) ? 0 : parameter->size);
    }
}

static bool is_array(const davit__parameter *parameter)
{
    return parameter->role == DAVIT__ROLE_IN || parameter->role == DAVIT__ROLE_OUT;
}

static const char *fault_of(const davit__parameter *parameter)
{
    const bool array = is_array(parameter);

    if (parameter->role == DAVIT__ROLE_OVER || parameter->role > DAVIT__ROLE_EXACT_SUM ||
        parameter->type > DAVIT__TYPE_BOOL || parameter->rank > DAVIT_MAX_RANK)
        return "is from another version of davit_kernel.h";
    if (parameter->alignment == 0 || (!array && parameter->alignment > alignof(max_align_t)))
        return "has a type with too strict an alignment";
    if (dvt_is_result(parameter) && !dvt_is_record(parameter) &&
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
    size_t end = sizeof(davit__range), widest = sizeof(void *);

    kernel->rank = signature->rank;
    kernel->count = (int)count - 1;
    for (int k = 0; k < kernel->count; k++) {
        davit__parameter *parameter = &kernel->parameters[k];

        *parameter = signature[k + 1];
        parameter->name[sizeof parameter->name - 1] = '\0';
        kernel->inputs += parameter->role == DAVIT__ROLE_IN || parameter->role == DAVIT__ROLE_INOUT;
        if (parameter->role == DAVIT__ROLE_INOUT) {
            parameter->role = DAVIT__ROLE_OUT;
            kernel->updated |= UINT64_C(1) << k;
        }
        if (fault_of(parameter))
            return davit__fail(DAVIT_ERROR_COMPILE, "parameter %s of kernel \"%s\" %s",
                               parameter->name, kernel->member.name, fault_of(parameter));
        if (parameter->role == DAVIT__ROLE_VALUE && parameter->alignment > widest)
            widest = parameter->alignment;
        kernel->offsets[k] = dvt_round_up(end, sizeof(void *));
        end = field_end(kernel->offsets[k], parameter);
        kernel->arrays += is_array(parameter);
        kernel->dummies[k] = dummy_of(kernel, parameter);
        kernel->results += dvt_is_result(parameter);
    }
    kernel->addresses = dvt_round_up(end, widest);
    kernel->bytes = kernel->addresses + (size_t)kernel->arrays * sizeof(void *);
    if (signature->type != DAVIT__ABI || kernel->rank < 1 || kernel->rank > 3 ||
        kernel->bytes != signature->size || kernel->bytes > DAVIT__MAX_PARAMETER_BYTES)
        return davit__fail(DAVIT_ERROR_COMPILE,
                           "kernel \"%s\" is from another version of davit_kernel.h: compile it "
                           "again",
                           kernel->member.name);
    return DAVIT_SUCCESS;
}

/* The caller of these three holds the module's lock. */

static davit_status load_entry(void **entry, dvt_kernel *kernel, dvt_version version, int device)
{
    static const char *const suffixes[] = {"_davit_fast", "_davit_indirect", "_davit_any"};
    char name[DVT_ENTRY_BYTES];
    void *loaded;

    (void)snprintf(name, sizeof name, "%s%s", kernel->member.name,
                   kernel->rank ? suffixes[dvt_version_unlimited(version)] : "");
    DVT_TRY(dvt_module_with(&loaded, kernel->member.module, kernel->member.name, version, device));
    return dvt_table->module->find_kernel(entry, loaded, name, device);
}

/* NVIDIA's compiler often takes 40 registers where 32 would do, which leaves a quarter of the
 * threads out. Only a second compilation tells. It replaces `*entry` if nothing is spilled. */
static davit_status try_lean(void **entry, dvt_kernel *kernel, dvt_version version, int device)
{
    enum { LEAN_REGISTERS = 32, NEARLY_LEAN = 40 };
    const dvt_module_ops *ops = dvt_table->module;
    void *lean;

    if (!ops->fits || !kernel->member.module->partial[device] ||
        ops->fits(*entry, LEAN_REGISTERS, device) || !ops->fits(*entry, NEARLY_LEAN, device))
        return DAVIT_SUCCESS;
    DVT_TRY(load_entry(&lean, kernel, version, device));
    if (ops->fits(lean, LEAN_REGISTERS, device))
        *entry = lean;
    return DAVIT_SUCCESS;
}

static davit_status find_entry(dvt_kernel *kernel, dvt_version version, int device)
{
    _Atomic(void *) *entries = kernel->entries[device];
    const dvt_version usual = dvt_version_unlimited(version);
    void *entry = entries[usual];

    if (!entry)
        DVT_TRY(load_entry(&entry, kernel, usual, device));
    entries[usual] = entry;
    if (entries[version])
        return DAVIT_SUCCESS;
    DVT_TRY(try_lean(&entry, kernel, version, device));
    entries[version] = entry;
    return DAVIT_SUCCESS;
}

davit_status dvt_kernel_entry(void **entry, dvt_kernel *kernel, dvt_version version, int device)
{
    if (version == DVT_INDIRECT && dvt_table->module->on_cpu)
        version = DVT_FAST;
    if ((*entry = kernel->entries[device][version]))
        return DAVIT_SUCCESS;
    pthread_mutex_lock(&kernel->member.module->lock);
    const davit_status status = find_entry(kernel, version, device);

    pthread_mutex_unlock(&kernel->member.module->lock);
    *entry = kernel->entries[device][version];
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
    return find_entry(kernel, DVT_FAST, device);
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
