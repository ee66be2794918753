#include "core/module/prepare.h"
#include "core/private.h"
#include "davit/kernel/names.h"
#include <stdio.h>
#include <string.h>

/* Has the CPU refuse a definition that names.c misses, as a GPU would. A macro is no clash. */
#define TAKE(name) "#ifndef " #name "\nDAVIT__TAKE(" #name ")\n#endif\n"

enum { MOST_GIVEN = DVT_MOST_HEADERS + DVT_MOST_STANDARD_HEADERS };

typedef struct prepared {
    dvt_text text;
    dvt_text dialect;
    dvt_text copies[DVT_MOST_HEADERS];
    char copy_names[DVT_MOST_HEADERS][24];
    dvt_header given[MOST_GIVEN];
    size_t given_count;
} prepared;

static bool any_marked(const dvt_headers *headers)
{
    for (int k = 0; k < headers->file_count; k++)
        if (dvt_text_start(headers->files[k].text) != headers->files[k].text)
            return true;
    return false;
}

/* Adds `text`, which is header `from`, with its directives turned to the copies. */
static void add_redirected(dvt_text *copy, const char *text, int from, const dvt_headers *headers,
                           const prepared *made)
{
    for (size_t k = 0; k < headers->include_count; k++) {
        const dvt_include *include = &headers->includes[k];

        if (include->from != from || !include->chosen || include->name < text)
            continue;
        dvt_text_add_part(copy, text, (size_t)(include->name - text));
        dvt_text_add(copy, "<");
        dvt_text_add(copy, made->copy_names[include->to]);
        dvt_text_add(copy, ">");
        text = include->name + include->length;
    }
    dvt_text_add(copy, text);
}

/* Headers come from memory, so that a compiler sees just what the cache's key was made of, however
 * much later it runs, and so that NVRTC does not stumble over a byte order mark. A header in memory
 * has no directory, which is why each gets a name of its own. */
static void copy_headers(prepared *made, const dvt_source *source, const dvt_headers *headers)
{
    for (int k = 0; k < headers->file_count; k++)
        (void)snprintf(made->copy_names[k], sizeof *made->copy_names, "davit-%d.h", k);
    for (int k = 0; k < headers->file_count; k++) {
        dvt_text *copy = &made->copies[k];

        dvt_text_add_origin(copy, headers->files[k].path);
        add_redirected(copy, dvt_text_start(headers->files[k].text), k, headers, made);
        made->given[made->given_count++] = (dvt_header){made->copy_names[k], copy->data};
    }
    add_redirected(&made->text, source->text, -1, headers, made);
}

/* Whether min and max can be macros, as on the CPU, without breaking any C++. */
static bool is_all_c(const dvt_source *source, const dvt_headers *headers)
{
    bool all = headers->complete && dvt_text_is_c(source->text);

    for (int k = 0; all && k < headers->file_count; k++)
        all = dvt_text_is_c(headers->files[k].text);
    return all;
}

static davit_status prepare(prepared *made, const dvt_source *source, const dvt_headers *headers)
{
    dvt_text_add(&made->dialect, is_all_c(source, headers) ? "#define DAVIT__ALL_C\n" : "");
    dvt_text_add(&made->dialect, source->dialect);
    dvt_text_add(&made->dialect, "#ifndef DAVIT__NAMES\n#define DAVIT__NAMES\n");
    dvt_text_add(&made->dialect, DAVIT__VENDOR_NAMES(TAKE));
    dvt_names_free(&made->dialect, source->text);
    for (int k = 0; k < headers->file_count; k++)
        dvt_names_free(&made->dialect, dvt_text_start(headers->files[k].text));
    dvt_text_add(&made->dialect, source->selection ? source->selection : "");
    dvt_text_add(&made->dialect, "#endif\n");

    if (headers->complete || any_marked(headers))
        copy_headers(made, source, headers);
    else
        dvt_text_add(&made->text, source->text);
    dvt_text_add(&made->text, "\n\n#ifdef DAVIT__END\nDAVIT__END\n#endif\n");
    for (int k = 0; k < headers->standard_count; k++)
        made->given[made->given_count++] =
            (dvt_header){headers->standard[k], "#include <davit_kernel.h>\n"};

    bool failed = made->text.failed || made->dialect.failed;

    for (int k = 0; k < headers->file_count; k++)
        failed |= made->copies[k].failed;
    return failed ? DAVIT_ERROR_OUT_OF_MEMORY : DAVIT_SUCCESS;
}

static davit_status check_encodings(const dvt_headers *headers)
{
    for (size_t k = 0; k < headers->include_count; k++) {
        const dvt_header_file *file = &headers->files[headers->includes[k].to];

        if (headers->includes[k].chosen)
            DVT_TRY(dvt_text_check(file->text, file->bytes, file->path));
    }
    return DAVIT_SUCCESS;
}

void dvt_selection_add(dvt_text *directives, dvt_version version, const char *kernel)
{
    static const char *const macros[] = {"DAVIT__VERSION_FAST\n", "DAVIT__VERSION_INDIRECT\n",
                                         "DAVIT__VERSION_ANY\n"};

    dvt_text_add(directives, "#undef DAVIT__ENTRIES\n#define DAVIT__ENTRIES");
    if (kernel) {
        dvt_text_add(directives, "(name, ...) DAVIT__IF_WANTED(name)(name, __VA_ARGS__)\n"
                                 "#define DAVIT__WANT_");
        dvt_text_add(directives, kernel);
    }
    dvt_text_add(directives, kernel ? " ~, " : " ");
    dvt_text_add(directives, macros[dvt_version_unlimited(version)]);
    if (version >= DVT_LEAN_FAST)
        dvt_text_add(directives,
                     "#undef DAVIT__LIMITS\n#define DAVIT__LIMITS __launch_bounds__(1024, 2)\n");
}

davit_status dvt_prepare_and_compile(void **image, size_t *bytes, char **log,
                                     const dvt_source *source, const dvt_headers *headers,
                                     const dvt_module_ops *ops, int device)
{
    *log = NULL;
    DVT_TRY(check_encodings(headers));
    prepared *made = davit__heap_alloc(1, sizeof *made);

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    davit_status status = prepare(made, source, headers);
    dvt_source ready = *source;

    ready.text = made->text.data;
    ready.dialect = made->dialect.data;
    ready.headers = made->given;
    ready.header_count = made->given_count;
    ready.in_dialect = headers->dialect;
    if (status == DAVIT_SUCCESS)
        status = ops->compile(image, bytes, log, &ready, device);
    for (int k = 0; k < headers->file_count; k++)
        davit__heap_free(made->copies[k].data);
    davit__heap_free(made->text.data);
    davit__heap_free(made->dialect.data);
    davit__heap_free(made);
    return status;
}
