/* The key of a cache entry. Run-time compilers do not say which headers they read, so the key takes
 * in every file that any #include could mean, whether or not an #if skips it. */
#include "core/module/cache.h"
#include "core/module/file.h"
#include "core/private.h"
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_HEADERS = 256, MOST_DEPTH = 32 };

typedef struct survey {
    dvt_sha256 hash;
    const dvt_source *source;
    struct {
        dev_t device;
        ino_t inode;
    } seen[MOST_HEADERS];
    int seen_count;
    int depth;
} survey;

static bool add_includes(survey *all, const char *text, const char *path);

/* With its terminator, so that neighbours cannot trade characters. */
static void add_text(survey *all, const char *text)
{
    dvt_sha256_add(&all->hash, text, strlen(text) + 1);
}

static void add_list(survey *all, const char *const *list)
{
    while (list && *list)
        add_text(all, *list++);
    add_text(all, "");
}

static bool add_header(survey *all, const char *path, const struct stat *facts)
{
    char *text;
    size_t bytes;

    add_text(all, path);
    for (int k = 0; k < all->seen_count; k++)
        if (all->seen[k].device == facts->st_dev && all->seen[k].inode == facts->st_ino) {
            dvt_sha256_add(&all->hash, &k, sizeof k);
            return true;
        }
    if (all->seen_count == MOST_HEADERS || all->depth == MOST_DEPTH ||
        dvt_file_read(&text, &bytes, AT_FDCWD, path) != DAVIT_SUCCESS)
        return false;
    all->seen[all->seen_count].device = facts->st_dev;
    all->seen[all->seen_count++].inode = facts->st_ino;
    add_text(all, text);
    all->depth++;
    const bool known = strlen(text) == bytes && add_includes(all, text, path);

    all->depth--;
    davit__heap_free(text);
    return known;
}

/* Counts the header in `*found` if it is in the first `length` bytes of `directory`. */
static bool add_candidate(int *found, survey *all, const char *directory, size_t length,
                          const char *name)
{
    char path[PATH_MAX];
    struct stat facts;

    if (snprintf(path, sizeof path, "%.*s%s%s", (int)length, directory, length ? "/" : "", name) >=
        PATH_MAX)
        return false;
    if (stat(path, &facts) != 0 || S_ISDIR(facts.st_mode))
        return true;
    ++*found;
    return add_header(all, path, &facts);
}

/* Some compilers also look beside the source's name and in the working directory, and others
 * instead go on to directories of their own. So those two places do not count as finding it. */
static bool add_include(survey *all, const char *name, bool quoted, const char *includer)
{
    const char *slash = strrchr(includer, '/');
    const size_t beside = slash ? (size_t)(slash + 1 - includer) : 0;
    int found = 0, perhaps = 0;

    if (strcmp(name, "davit_kernel.h") == 0)
        found++;
    if (*name == '/')
        return add_candidate(&found, all, "", 0, name) && found;
    if (quoted && (!add_candidate(all->depth ? &found : &perhaps, all, includer, beside, name) ||
                   !add_candidate(&perhaps, all, "", 0, name)))
        return false;
    if (found && strcmp(name, "davit_kernel.h") == 0)
        return true;
    for (const char *const *path = all->source->include_paths; path && *path; path++)
        if (!add_candidate(&found, all, *path, strlen(*path), name))
            return false;
    return found;
}

/* `text` follows the word "include". */
static bool add_directive(survey *all, const char *text, const char *includer)
{
    char name[PATH_MAX];

    text += strspn(text, " \t");
    if (*text != '"' && *text != '<')
        return false;
    const size_t length = strcspn(text + 1, *text == '"' ? "\"\n" : ">\n");

    (void)snprintf(name, sizeof name, "%.*s", (int)length, text + 1);
    return length < sizeof name && add_include(all, name, *text == '"', includer);
}

static bool add_includes(survey *all, const char *text, const char *path)
{
    if (strstr(text, "__has_include"))
        return false;
    while ((text = strchr(text, '#'))) {
        text += 1 + strspn(text + 1, " \t");
        if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz")] == '\\' ||
            strncmp(text, "/*", 2) == 0 || strncmp(text, "embed", 5) == 0 ||
            strncmp(text, "import", 6) == 0)
            return false;
        if (strncmp(text, "include", 7) == 0 && !add_directive(all, text + 7, path))
            return false;
    }
    return true;
}

bool dvt_cache_key_make(dvt_cache_key *key, const dvt_source *source, const char *identity)
{
    survey all = {.source = source};

    /* These flags, or a file of flags, name headers that no source does. */
    if (!davit__setting(DVT_SETTING_CACHE) || strstr(identity, " -include") ||
        strstr(identity, " --include") || strstr(identity, " -imacros") || strstr(identity, " @"))
        return false;
    dvt_sha256_begin(&all.hash);
    add_text(&all, DAVIT_VERSION_STRING);
    add_text(&all, identity);
    add_text(&all, source->fuse ? "fused" : "");
    add_text(&all, source->name);
    add_text(&all, source->dialect);
    add_text(&all, source->text);
    add_list(&all, source->defines);
    add_list(&all, source->include_paths);
    davit__quiet_begin();
    const bool known = add_includes(&all, source->text, source->name);

    davit__quiet_end();
    dvt_sha256_end(key->digest, &all.hash);
    /* The compiler searches the directories of its flags first, and those are not surveyed. */
    return known && !(all.seen_count && (strstr(identity, " -I") || strstr(identity, " -iquote")));
}
