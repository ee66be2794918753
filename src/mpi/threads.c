/* Whether a rank that waits has another thread that could end the wait.
 *
 * Up to MPI_THREAD_FUNNELED it has none. Beyond, any thread of the user's may be about to call, and
 * MPI and the vendor have threads too. A thread is theirs or Davit's if its name says so, or if it
 * was started in their code: the C library keeps a thread's start routine in its descriptor. If
 * that only wraps the real one, as std::thread's does, the outermost frames just below must decide.
 * They come second, since they also hold stale words. Whatever cannot be found out makes a thread
 * the user's, which may hide a deadlock and never invents one. */
#include "mpi/detector.h"
#include <dirent.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FRAME_BYTES = 8 << 10, DESCRIPTOR_BYTES = 1 << 10 };

/* The words at the base of a thread's stack. */
typedef struct stack_base {
    uintptr_t *words;
    size_t bytes;
    unsigned in_descriptor, in_frames; /* the owners of the code that they point to */
} stack_base;

/* A program with OpenMP has it. */
int omp_in_parallel(void) __attribute__((weak));

static bool begins_with_any(const char *text, const char *const *starts)
{
    while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts != NULL;
}

/* Whose code an object is. A service starts threads only for itself, and is known by its whole
 * name. Another runtime may start the user's, or be a library of the user's with a like name. */
typedef enum owner { USER = 1, RUNTIME = 2, SERVICE = 4 } owner;

static owner owner_of(const char *path)
{
    // clang-format off
    static const char *const services[] = {
        "libmpi.so", "libmpich.so", "libopen-pal.so", "libopen-rte.so", "libpmix.so", "libucs.so",
        "libfabric.so", "libpsm2.so", "libcuda.so", "libnccl.so", "libamdhip64.so",
        "libhsa-runtime64.so", "librccl.so", NULL};
    static const char *const runtimes[] = {
        "ld-", "linux-vdso", "libc.", "libc-2", "libm.", "libpthread", "libdl", "librt.",
        "libgcc_s", "libstdc++", "libasan", "libtsan", "libubsan",
        "libgomp", "libomp.", "libiomp",
        "libmpi_", "libmpich", "libopen-pal", "libopen-rte", "libpmi", "libevent",
        "mca_", "libucm.", "libucp.", "libuct", "libfabric", "libibverbs",
        "libcuda", "libnvrtc", "libnccl", "libamdhip", "libhsa", "librccl", NULL};
    // clang-format on
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;

    if (begins_with_any(name, services))
        return SERVICE;
    return begins_with_any(name, runtimes) ? RUNTIME : USER;
}

/* These two are for dl_iterate_phdr(). Thread-local data lies between descriptor and frames. */

static int add_local_data(struct dl_phdr_info *object, size_t size, void *bytes)
{
    (void)size;
    for (int k = 0; k < object->dlpi_phnum; k++)
        if (object->dlpi_phdr[k].p_type == PT_TLS)
            *(size_t *)bytes += object->dlpi_phdr[k].p_memsz + object->dlpi_phdr[k].p_align;
    return 0;
}

static int note_owner(struct dl_phdr_info *object, size_t size, void *data)
{
    stack_base *base = data;
    const owner whose = owner_of(object->dlpi_name);
    const size_t frame_words = (base->bytes - DESCRIPTOR_BYTES) / sizeof *base->words;

    (void)size;
    for (int k = 0; k < object->dlpi_phnum; k++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[k];
        const uintptr_t start = object->dlpi_addr + segment->p_vaddr;

        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        for (size_t word = 0; word < base->bytes / sizeof *base->words; word++)
            if (base->words[word] - start < segment->p_memsz)
                *(word < frame_words ? &base->in_frames : &base->in_descriptor) |= whose;
    }
    return 0;
}

/* The head of its list of robust mutexes is in the descriptor. The thread may end meanwhile, so its
 * memory is read through the kernel. */
static bool was_started_by_a_runtime(long id)
{
    stack_base base = {.bytes = FRAME_BYTES + DESCRIPTOR_BYTES};
    uintptr_t head = 0;
    size_t head_bytes = 0;

    if (syscall(SYS_get_robust_list, id, &head, &head_bytes) != 0 || !head)
        return false;
    dl_iterate_phdr(add_local_data, &base.bytes);
    base.bytes -= base.bytes % sizeof *base.words;
    base.words = malloc(base.bytes);

    const int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    const bool whole = base.words && memory >= 0 &&
                       pread(memory, base.words, base.bytes,
                             (off_t)(head + DESCRIPTOR_BYTES - base.bytes)) == (ssize_t)base.bytes;

    if (whole)
        dl_iterate_phdr(note_owner, &base);
    if (memory >= 0)
        close(memory);
    free(base.words);
    return whole &&
           (base.in_descriptor == SERVICE || !((base.in_descriptor | base.in_frames) & USER));
}

static bool has_service_name(long id)
{
    static const char *const names[] = {DVT_THREAD_NAME, "cuda0", "cuda-EvtHandlr", NULL};
    char text[64];

    snprintf(text, sizeof text, "/proc/self/task/%ld/comm", id);

    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    const bool named = fgets(text, sizeof text, file) && begins_with_any(text, names);
    fclose(file);
    return named;
}

bool dvt_thread_is_alone(void)
{
    int level = MPI_THREAD_MULTIPLE;
    int is_main = 0;

    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    if (level <= MPI_THREAD_FUNNELED || !is_main)
        return is_main;

    /* The process's first thread has no start routine, and is the user's. */
    const long own = syscall(SYS_gettid);
    if (own != getpid() || (omp_in_parallel && omp_in_parallel()))
        return false;

    DIR *tasks = opendir("/proc/self/task");
    bool alone = tasks != NULL;
    for (const struct dirent *task; alone && (task = readdir(tasks));) {
        const long id = strtol(task->d_name, NULL, 10);

        alone = id <= 0 || id == own || has_service_name(id) || was_started_by_a_runtime(id);
    }
    if (tasks)
        closedir(tasks);
    return alone;
}
