/* Whether a compiled image has variables. Every compiler here writes 64-bit ELF, except for PTX. */
#include "core/module/prepare.h"
#include <elf.h>
#include <string.h>

typedef struct file {
    const char *data;
    size_t bytes;
    Elf64_Ehdr header;
    dvt_text names; /* NVRTC puts constants among the variables, so only the source tells them */
} file;

static bool within(const file *in, uint64_t offset, uint64_t length)
{
    return offset <= in->bytes && length <= in->bytes - offset;
}

static bool read_section(Elf64_Shdr *section, const file *in, size_t number)
{
    if (number >= in->header.e_shnum)
        return false;
    memcpy(section, in->data + in->header.e_shoff + number * sizeof *section, sizeof *section);
    return true;
}

static bool starts_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

/* What the dialect and the compilers add holds nothing from one launch to the next. */
static bool is_not_the_sources(const char *name)
{
    const char *dot = strrchr(name, '.');

    return starts_with(name, "davit__") || strstr(name, "davit__warps") ||
           strstr(name, "_davit_signature") || starts_with(name, "__cudart") ||
           starts_with(name, "$str") || starts_with(name, ".nv.") ||
           starts_with(name, "__nv_reserved") || starts_with(name, "__hip_cuid") ||
           starts_with(name, "__oclc_") || (dot && strcmp(dot, ".kd") == 0) ||
           strcmp(name, "completed.0") == 0;
}

/* The host writes a GPU's constants, which are public symbols of a section that is read-only. */
static bool is_variable(const file *in, const Elf64_Sym *symbol, const char *name)
{
    Elf64_Shdr section;

    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC || symbol->st_size == 0 ||
        symbol->st_shndx == SHN_UNDEF || is_not_the_sources(name) ||
        dvt_name_is_constant(&in->names, name))
        return false;
    return !read_section(&section, in, symbol->st_shndx) || section.sh_flags & SHF_WRITE ||
           ELF64_ST_BIND(symbol->st_info) != STB_LOCAL || in->header.e_machine == EM_CUDA;
}

static bool lists_variables(const file *in, const Elf64_Shdr *table)
{
    Elf64_Shdr names;
    Elf64_Sym symbol;

    if (!read_section(&names, in, table->sh_link) ||
        !within(in, table->sh_offset, table->sh_size) ||
        !within(in, names.sh_offset, names.sh_size) || names.sh_size == 0 ||
        in->data[names.sh_offset + names.sh_size - 1] != '\0')
        return true;
    for (size_t k = 0; k < table->sh_size / sizeof symbol; k++) {
        memcpy(&symbol, in->data + table->sh_offset + k * sizeof symbol, sizeof symbol);
        if (symbol.st_name >= names.sh_size ||
            is_variable(in, &symbol, in->data + names.sh_offset + symbol.st_name))
            return true;
    }
    return false;
}

static bool has_variables(file *in)
{
    Elf64_Shdr section;

    if (in->bytes < sizeof in->header || memcmp(in->data, ELFMAG, SELFMAG) != 0)
        return true;
    memcpy(&in->header, in->data, sizeof in->header);
    if (in->header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !within(in, in->header.e_shoff, in->header.e_shnum * sizeof section))
        return true;
    for (size_t k = 0; read_section(&section, in, k); k++)
        if (section.sh_type == SHT_SYMTAB)
            return lists_variables(in, &section);
    return true;
}

bool dvt_image_has_variables(const void *image, size_t bytes, const dvt_source *source,
                             const dvt_headers *headers)
{
    file in = {.data = image, .bytes = bytes};

    davit__quiet_begin();
    dvt_names_list(&in.names, source->text);
    for (int k = 0; k < headers->file_count; k++)
        dvt_names_list(&in.names, headers->files[k].text);
    davit__quiet_end();
    const bool found = has_variables(&in);

    davit__heap_free(in.names.data);
    return found;
}
