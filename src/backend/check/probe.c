/* Compiles modules with probe.h, and does their atomic operations. */
#include "backend/check/points.h"
#include "backend/host/kernels.h"
#include "base/base.h"
#include "base/sha256.h"
#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#define CHECK_INDICES "-DDAVIT__CHECK_INDICES"

/* -Wp hands the flag to the compiler proper, so that the driver links no run time. The compiler
 * must not carry a value from one point to the next, as restrict allows, nor use vectors, of which
 * Clang instruments only some. */
#define INSTRUMENT                                                                  \
    CHECK_INDICES " -DDAVIT__PROBE -Wp,-fsanitize=thread -D__restrict__= -fno-lto " \
                  "-fno-tree-vectorize -fno-tree-slp-vectorize "                    \
                  "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset"

extern const char dvt_probe_text[];

/* Sanitizers exclude each other, and one that the user names comes first. */
static bool wanted(void)
{
    return davit__setting(DVT_SETTING_CHECK_RACES) &&
           !strstr(davit__setting_text(DVT_SETTING_CC), "-fsanitize=") &&
           !strstr(davit__setting_text(DVT_SETTING_CC_FLAGS), "-fsanitize=");
}

davit_status dvt_probe_identify(char *text, size_t size)
{
    unsigned char digest[DVT_DIGEST_BYTES];
    char flags[sizeof INSTRUMENT + 20];
    uint64_t version;
    dvt_sha256 hash;

    if (!wanted())
        return dvt_host_identify(text, size, CHECK_INDICES);
    dvt_sha256_begin(&hash);
    dvt_sha256_add(&hash, dvt_probe_text, strlen(dvt_probe_text));
    dvt_sha256_end(digest, &hash);
    memcpy(&version, digest, sizeof version);
    snprintf(flags, sizeof flags, INSTRUMENT " %" PRIx64, version);
    return dvt_host_identify(text, size, flags);
}

davit_status dvt_probe_compile(void **image, size_t *bytes, char **log, const dvt_source *source)
{
    static const char restart[] = "#line 1\n";

    if (!wanted())
        return dvt_host_compile(image, bytes, log, source, CHECK_INDICES);
    const size_t size = strlen(dvt_probe_text) + sizeof restart + strlen(source->text);
    char *text = davit__heap_alloc(size, 1);
    dvt_source probed = *source;

    if (!text)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    snprintf(text, size, "%s%s%s", dvt_probe_text, restart, source->text);
    probed.text = text;
    const davit_status status = dvt_host_compile(image, bytes, log, &probed, INSTRUMENT);

    davit__heap_free(text);
    return status;
}

static uint64_t updated(uint64_t old, enum davit__atomic op, uint64_t value)
{
    switch (op) {
    case DAVIT__ATOMIC_ADD:
        return old + value;
    case DAVIT__ATOMIC_SUB:
        return old - value;
    case DAVIT__ATOMIC_AND:
        return old & value;
    case DAVIT__ATOMIC_OR:
        return old | value;
    case DAVIT__ATOMIC_XOR:
        return old ^ value;
    case DAVIT__ATOMIC_NAND:
        return ~(old & value);
    default:
        return value;
    }
}

#define ATOMICALLY(bits)                                                                         \
    case (bits) / 8: {                                                                           \
        volatile uint##bits##_t *word = address;                                                 \
        uint##bits##_t old = __atomic_load_n(word, __ATOMIC_SEQ_CST);                            \
        while (op != DAVIT__ATOMIC_LOAD && (op != DAVIT__ATOMIC_SWAP_IF || old == expected) &&   \
               !__atomic_compare_exchange_n(word, &old, (uint##bits##_t)updated(old, op, value), \
                                            true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {         \
        }                                                                                        \
        return old;                                                                              \
    }

static uint64_t atomically(volatile void *address, int bytes, enum davit__atomic op, uint64_t value,
                           uint64_t expected)
{
    switch (bytes) {
        ATOMICALLY(8)
        ATOMICALLY(16)
        ATOMICALLY(32)
    default:
        ATOMICALLY(64)
    }
}

/* The probe is one of the module's variables, so its segment holds them all. */
static int find_variables(struct dl_phdr_info *object, size_t size, void *data)
{
    dvt_probed *probed = data;

    (void)size;
    for (int k = 0; k < object->dlpi_phnum; k++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[k];
        const uintptr_t offset = (uintptr_t)probed->probe - (object->dlpi_addr + segment->p_vaddr);

        if (segment->p_type == PT_LOAD && offset < segment->p_memsz) {
            probed->variables = (char *)probed->probe - offset;
            probed->variable_bytes = segment->p_memsz;
            return 1;
        }
    }
    return 0;
}

void dvt_probe_attach(dvt_probed *probed, void *module)
{
    *probed = (dvt_probed){dlsym(module, "davit__probe_1"), NULL, 0, PTHREAD_MUTEX_INITIALIZER};
    if (!probed->probe) {
        (void)dlerror();
        return;
    }
    probed->probe->davit__atomic = atomically;
    dl_iterate_phdr(find_variables, probed);
}
