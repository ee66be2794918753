/* Modules on the CPU are shared objects, and a kernel is a function that runs one block. */
#include "backend/host/kernels.h"
#include "base/base.h"
#include <dlfcn.h>
#include <fenv.h>
#include <link.h>
#include <string.h>

typedef void entry_point(const void *parameters, const unsigned *block, const unsigned *grid);

static davit_status identify(char *text, size_t size, int device)
{
    (void)device;
    return dvt_host_identify(text, size, NULL);
}

static davit_status compile(void **image, size_t *bytes, char **log, const dvt_source *source,
                            int device)
{
    (void)device;
    return dvt_host_compile(image, bytes, log, source, NULL);
}

static bool within(uint64_t offset, uint64_t length, size_t bytes)
{
    return offset <= bytes && length <= bytes - offset;
}

/* dlopen maps a file that was cut short, and then dies of SIGBUS. */
static bool whole(const char *image, size_t bytes)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;

    if (bytes < sizeof header || memcmp(image, ELFMAG, SELFMAG) != 0)
        return false;
    memcpy(&header, image, sizeof header);
    if (!within(header.e_phoff, header.e_phnum * sizeof segment, bytes) ||
        !within(header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)), bytes))
        return false;
    for (size_t k = 0; k < header.e_phnum; k++) {
        memcpy(&segment, image + header.e_phoff + k * sizeof segment, sizeof segment);
        if (!within(segment.p_offset, segment.p_filesz, bytes))
            return false;
    }
    return true;
}

static davit_status open_object(void **module, const dvt_scratch *scratch)
{
    char path[PATH_MAX];
    void *object = dlopen(dvt_scratch_path(path, scratch, "module.so"), RTLD_NOW | RTLD_LOCAL);

    if (!object)
        return davit__fail(DAVIT_ERROR_COMPILE,
                           "the code object does not load on the CPU (TMPDIR must allow "
                           "execution): %s",
                           dlerror());
    dvt_host_threads_hold();
    *module = object;
    return DAVIT_SUCCESS;
}

/* Each load has a file of its own, and so its own variables. */
static davit_status load(void **module, const void *image, size_t bytes, int device)
{
    dvt_scratch scratch;

    (void)device;
    if (!whole(image, bytes))
        return davit__fail(DAVIT_ERROR_COMPILE,
                           "the code object of %zu bytes is not a whole shared object", bytes);
    DVT_TRY(dvt_scratch_open(&scratch));
    davit_status status = dvt_scratch_append(&scratch, "module.so", image, bytes);

    if (status == DAVIT_SUCCESS)
        status = open_object(module, &scratch);
    dvt_scratch_close(&scratch);
    return status;
}

static void unload(void *module, int device)
{
    (void)device;
    dvt_host_threads_drop();
    dlclose(module);
}

/* dlsym also searches the libraries that the module needs, so the owner is checked. */
static davit_status find(void **address, size_t *bytes, void *module, const char *name, int kind)
{
    void *found = dlsym(module, name);
    void *own = NULL, *owner = NULL;
    const ElfW(Sym) *symbol = NULL;
    Dl_info info;

    if (!found || dlinfo(module, RTLD_DI_LINKMAP, (void *)&own) != 0 ||
        !dladdr1(found, &info, &owner, RTLD_DL_LINKMAP) || owner != own ||
        !dladdr1(found, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        ELF64_ST_TYPE(symbol->st_info) != kind) {
        (void)dlerror();
        return davit__fail(DAVIT_ERROR_NOT_FOUND, "the module has no %s \"%s\"",
                           kind == STT_FUNC ? "kernel" : "symbol", name);
    }
    *address = found;
    *bytes = symbol->st_size;
    return DAVIT_SUCCESS;
}

static davit_status find_kernel(void **kernel, void *module, const char *name, int device)
{
    size_t bytes;

    (void)device;
    return find(kernel, &bytes, module, name, STT_FUNC);
}

static davit_status find_symbol(void **address, size_t *bytes, void *module, const char *name,
                                int device)
{
    (void)device;
    return find(address, bytes, module, name, STT_OBJECT);
}

typedef struct job {
    entry_point *entry;
    const void *parameters;
    const unsigned *grid;
} job;

static void run_block(const void *context, uint64_t k)
{
    const job *all = context;
    const unsigned *grid = all->grid;
    const unsigned block[3] = {(unsigned)(k % grid[0]), (unsigned)(k / grid[0] % grid[1]),
                               (unsigned)(k / grid[0] / grid[1])};

    all->entry(all->parameters, block, grid);
}

void dvt_host_run(void *kernel, const void *parameters, const unsigned grid[3], bool threaded)
{
    const uint64_t blocks = (uint64_t)grid[0] * grid[1] * grid[2];
    job all = {.parameters = parameters, .grid = grid};
    fenv_t callers;

    memcpy((void *)&all.entry, (const void *)&kernel, sizeof kernel); /* C has no such cast */
    /* As on a GPU, and on the workers: round to nearest, keep subnormals, trap nothing. */
    (void)fegetenv(&callers);
    (void)fesetenv(FE_DFL_ENV);
    if (threaded && blocks > 1)
        dvt_host_parallel(run_block, &all, blocks);
    else
        for (uint64_t k = 0; k < blocks; k++)
            run_block(&all, k);
    (void)fesetenv(&callers);
}

static davit_status launch_kernel(void *kernel, const dvt_launch *launch, dvt_queue queue)
{
    (void)queue;
    dvt_host_run(kernel, launch->parameters, launch->grid, true);
    return DAVIT_SUCCESS;
}

const dvt_module_ops dvt_host_module_ops = {
    .on_cpu = true,
    .identify = identify,
    .compile = compile,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .find_symbol = find_symbol,
    .launch = launch_kernel,
};
