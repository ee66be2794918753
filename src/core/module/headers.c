#include "core/module/headers.h"
#include "base/file.h"
#include "core/private.h"
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_DEPTH = 32 };

typedef struct survey {
    dvt_headers *found;
    const dvt_source *source;
    size_t room; /* for includes */
    int depth;
    bool out_of_memory;
} survey;

static void add_includes(survey *all, const char *text, int from);

/* The file's number, or -1 if it is left out. */
static int add_file(survey *all, const char *path, const struct stat *facts)
{
    dvt_headers *found = all->found;
    const int number = found->file_count;
    dvt_header_file file = {.device = facts->st_dev, .inode = facts->st_ino};

    for (int k = 0; k < number; k++)
        if (found->files[k].device == file.device && found->files[k].inode == file.inode)
            return k;
    if (number == DVT_MOST_HEADERS || all->depth == MOST_DEPTH)
        return -1;
    davit_status status = dvt_file_read(&file.text, &file.bytes, AT_FDCWD, path);

    if (status == DAVIT_SUCCESS && !(file.path = davit__heap_text(path)))
        status = DAVIT_ERROR_OUT_OF_MEMORY;
    if (status != DAVIT_SUCCESS) {
        all->out_of_memory |= status == DAVIT_ERROR_OUT_OF_MEMORY;
        davit__heap_free(file.text);
        return -1;
    }
    found->files[found->file_count++] = file;
    found->complete &= strlen(file.text) == file.bytes;
    all->depth++;
    add_includes(all, file.text, number);
    all->depth--;
    return number;
}

static void record(survey *all, dvt_include include)
{
    dvt_headers *found = all->found;

    if (found->include_count == all->room) {
        dvt_include *more = davit__heap_resize(found->includes, 2 * all->room + 8, sizeof *more);

        if (!more) {
            all->out_of_memory = true;
            return;
        }
        found->includes = more;
        all->room = 2 * all->room + 8;
    }
    found->includes[found->include_count++] = include;
}

/* Whether the header is in the first `length` bytes of `directory`. */
static bool add_candidate(survey *all, dvt_include include, const char *directory, size_t length)
{
    char path[PATH_MAX];
    struct stat facts;

    if (snprintf(path, sizeof path, "%.*s%s%.*s", (int)length, directory,
                 length && directory[length - 1] != '/' ? "/" : "", (int)include.length - 2,
                 include.name + 1) >= PATH_MAX) {
        all->found->complete = false;
        return false;
    }
    if (stat(path, &facts) != 0 || S_ISDIR(facts.st_mode))
        return false;
    include.to = add_file(all, path, &facts);
    if (include.to < 0)
        all->found->complete = false;
    else
        record(all, include);
    return true;
}

static bool is_named(dvt_include include, const char *name)
{
    return strlen(name) == include.length - 2 && !memcmp(include.name + 1, name, strlen(name));
}

static bool add_standard(dvt_headers *found, dvt_include include)
{
    static const char *const names[] = {"complex.h", "float.h",  "limits.h", "math.h",
                                        "stdbool.h", "stddef.h", "stdint.h", "stdio.h",
                                        "stdlib.h",  "string.h", "tgmath.h", "inttypes.h"};

    _Static_assert(sizeof names / sizeof *names <= DVT_MOST_STANDARD_HEADERS, "they must fit");
    for (int k = 0; k < found->standard_count; k++)
        if (is_named(include, found->standard[k]))
            return true;
    for (size_t k = 0; k < sizeof names / sizeof *names; k++)
        if (is_named(include, names[k])) {
            found->standard[found->standard_count++] = names[k];
            return true;
        }
    return false;
}

/* Some compilers also look beside the source's name and in the working directory, and others
 * instead go on to directories of their own. So those two places do not count as finding it. */
static bool add_include(survey *all, dvt_include include)
{
    const char *includer =
        include.from < 0 ? all->source->name : all->found->files[include.from].path;
    const char *slash = strrchr(includer, '/');
    const bool dialect = is_named(include, "davit_kernel.h");
    bool found = dialect;

    all->found->dialect |= dialect;
    if (include.name[1] == '/') {
        include.chosen = true;
        return add_candidate(all, include, "", 0);
    }
    if (*include.name == '"') {
        include.chosen = include.from >= 0;
        if (add_candidate(all, include, includer, slash ? (size_t)(slash + 1 - includer) : 0))
            found |= include.chosen;
        include.chosen = false;
        add_candidate(all, include, "", 0);
    }
    for (const char *const *path = all->source->include_paths; !dialect && path && *path; path++) {
        include.chosen = !found;
        found |= add_candidate(all, include, *path, strlen(*path));
    }
    return found || add_standard(all->found, include);
}

/* `text` follows the word "include". */
static bool add_directive(survey *all, const char *text, int from)
{
    text += strspn(text, " \t");
    if (*text != '"' && *text != '<')
        return false;
    const size_t length = strcspn(text + 1, *text == '"' ? "\"\n" : ">\n");

    return length < PATH_MAX && text[1 + length] &&
           add_include(all, (dvt_include){.from = from, .name = text, .length = length + 2});
}

static void add_includes(survey *all, const char *text, int from)
{
    if (strstr(text, "__has_include"))
        all->found->complete = false;
    while ((text = strchr(text, '#'))) {
        text += 1 + strspn(text + 1, " \t");
        if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz")] == '\\' ||
            strncmp(text, "/*", 2) == 0 || strncmp(text, "embed", 5) == 0 ||
            strncmp(text, "import", 6) == 0 ||
            (strncmp(text, "include", 7) == 0 && !add_directive(all, text + 7, from)))
            all->found->complete = false;
    }
}

davit_status dvt_headers_find(dvt_headers *headers, const dvt_source *source)
{
    survey all = {.found = headers, .source = source};

    *headers = (dvt_headers){.complete = true};
    davit__quiet_begin();
    add_includes(&all, source->text, -1);
    davit__quiet_end();
    /* Without the dialect, a source gets the compiler's own headers. */
    if (!headers->dialect && headers->standard_count) {
        headers->standard_count = 0;
        headers->complete = false;
    }
    return all.out_of_memory ? davit__fail(DAVIT_ERROR_OUT_OF_MEMORY,
                                           "no memory to read the headers of \"%s\"", source->name)
                             : DAVIT_SUCCESS;
}

void dvt_headers_free(dvt_headers *headers)
{
    for (int k = 0; k < headers->file_count; k++) {
        davit__heap_free(headers->files[k].path);
        davit__heap_free(headers->files[k].text);
    }
    davit__heap_free(headers->includes);
}
