/* The key of a cache entry. */
#include "core/module/cache.h"
#include "core/module/module.h"
#include <string.h>

/* With its terminator, so that neighbours cannot trade characters. */
static void add_text(dvt_sha256 *hash, const char *text)
{
    dvt_sha256_add(hash, text, strlen(text) + 1);
}

static void add_list(dvt_sha256 *hash, const char *const *list)
{
    while (list && *list)
        add_text(hash, *list++);
    add_text(hash, "");
}

static void add_headers(dvt_sha256 *hash, const dvt_headers *headers)
{
    for (int k = 0; k < headers->file_count; k++) {
        add_text(hash, headers->files[k].path);
        add_text(hash, headers->files[k].text);
    }
    for (size_t k = 0; k < headers->include_count; k++) {
        const dvt_include *include = &headers->includes[k];

        dvt_sha256_add(hash, include->name, include->length);
        dvt_sha256_add(hash, (const int[]){include->from, include->to, include->chosen},
                       3 * sizeof(int));
    }
}

static dvt_sha256 of_library;

/* The dialect is far longer than most sources, and a solver may have a module for each loop. */
static void hash_library(void)
{
    dvt_sha256_begin(&of_library);
    add_text(&of_library, DAVIT_VERSION_STRING);
    add_text(&of_library, dvt_dialect);
}

bool dvt_cache_key_make(dvt_cache_key *key, const dvt_source *source, const dvt_headers *headers,
                        const char *identity)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!davit__setting(DVT_SETTING_CACHE) || !headers->complete)
        return false;
    pthread_once(&once, hash_library);

    dvt_sha256 hash = of_library;

    add_text(&hash, identity);
    add_text(&hash, source->fuse ? "fused" : "");
    add_text(&hash, source->name);
    add_text(&hash, source->selection ? source->selection : "");
    add_text(&hash, source->text);
    add_list(&hash, source->defines);
    add_list(&hash, source->include_paths);
    add_headers(&hash, headers);
    dvt_sha256_end(key->digest, &hash);
    return true;
}
