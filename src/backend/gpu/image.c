#include "backend/gpu/image.h"
#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define PACKED_BUNDLE_MAGIC "CCOB"
#define FATBIN_MAGIC "\x50\xed\x55\xba"

typedef struct span {
    const unsigned char *data;
    size_t bytes;
} span;

static const char cut_short[] = "the image is cut short";

static bool holds(span image, uint64_t offset, uint64_t bytes)
{
    return offset <= image.bytes && bytes <= image.bytes - offset;
}

static bool read_at(void *value, size_t bytes, span image, uint64_t offset)
{
    if (!holds(image, offset, bytes))
        return false;
    memcpy(value, image.data + offset, bytes);
    return true;
}

static bool begins_with(span image, const char *magic)
{
    return holds(image, 0, strlen(magic)) && memcmp(image.data, magic, strlen(magic)) == 0;
}

static const char *elf_fault(span image)
{
    Elf64_Ehdr header;

    if (!read_at(&header, sizeof header, image, 0))
        return cut_short;
    if (header.e_machine != EM_CUDA && header.e_machine != EM_AMDGPU)
        return "the image holds no code for a GPU";
    if (!holds(image, header.e_phoff, (uint64_t)header.e_phnum * header.e_phentsize) ||
        !holds(image, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize))
        return cut_short;
    for (uint64_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;

        if (!read_at(&section, sizeof section, image, header.e_shoff + i * header.e_shentsize))
            return cut_short;
        /* Other kinds of section may have a size without taking room in the file. */
        if (section.sh_type >= SHT_PROGBITS && section.sh_type <= SHT_NOTE &&
            !holds(image, section.sh_offset, section.sh_size))
            return cut_short;
    }
    return NULL;
}

static const char *fatbin_fault(span image)
{
    struct {
        uint32_t magic;
        uint16_t version;
        uint16_t header_bytes;
        uint64_t body_bytes;
    } header;

    return read_at(&header, sizeof header, image, 0) &&
                   holds(image, header.header_bytes, header.body_bytes)
               ? NULL
               : cut_short;
}

/* An entry's name ends in its target, as in "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-". */
static bool entry_serves(span name, const char *target)
{
    const size_t length = strcspn(target, ":");
    char text[256];

    (void)snprintf(text, sizeof text, "%.*s", name.bytes < 255 ? (int)name.bytes : 255,
                   (const char *)name.data);
    if (strstr(text, "generic") || strstr(text, "spirv"))
        return true; /* these serve whole families, which the vendor knows */
    text[strcspn(text, ":")] = '\0';
    const char *dash = strrchr(text, '-');

    return dash && strlen(dash + 1) == length && strncmp(dash + 1, target, length) == 0;
}

static const char *bundle_fault(span image, const char *target)
{
    uint64_t at = strlen(BUNDLE_MAGIC);
    uint64_t count;
    bool served = false;

    if (!read_at(&count, sizeof count, image, at))
        return cut_short;
    for (at += sizeof count; count > 0; count--) {
        struct {
            uint64_t offset, bytes, name_bytes;
        } entry;

        if (!read_at(&entry, sizeof entry, image, at) || !holds(image, entry.offset, entry.bytes) ||
            !holds(image, at + sizeof entry, entry.name_bytes))
            return cut_short;
        at += sizeof entry;
        served = served || entry_serves((span){image.data + at, entry.name_bytes}, target);
        at += entry.name_bytes;
    }
    return served ? NULL : "the image holds no code for that architecture";
}

/* A compressed bundle states its length from version 2 on: in 32 bits, and later in 64. */
static const char *packed_bundle_fault(span image)
{
    uint16_t version;
    uint64_t bytes = 0;

    if (!read_at(&version, sizeof version, image, 4) ||
        (version >= 2 && !read_at(&bytes, version == 2 ? 4 : 8, image, 8)))
        return cut_short;
    return holds(image, 0, bytes) ? NULL : cut_short;
}

/* Only NVIDIA's driver takes text, which is PTX. */
static const char *text_fault(span image, const char *target)
{
    const unsigned char *end = memchr(image.data, '\0', image.bytes);

    return strncmp(target, "sm_", 3) == 0 && (!end || end == image.data + image.bytes - 1)
               ? NULL
               : "the image is not a code object";
}

const char *dvt_gpu_image_fault(const void *image, size_t bytes, const char *target)
{
    const span whole = {image, bytes};

    if (bytes < 16) /* less than any format's header */
        return bytes ? cut_short : "the image is empty";
    if (begins_with(whole, ELFMAG))
        return elf_fault(whole);
    if (begins_with(whole, FATBIN_MAGIC))
        return fatbin_fault(whole);
    if (begins_with(whole, BUNDLE_MAGIC))
        return bundle_fault(whole, target);
    if (begins_with(whole, PACKED_BUNDLE_MAGIC))
        return packed_bundle_fault(whole);
    return text_fault(whole, target);
}
