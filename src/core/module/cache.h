/* The disk cache of compiled source. Nothing here fails: without the cache, the compiler runs. */
#ifndef DVT_CACHE_H
#define DVT_CACHE_H

#include "backend/module.h"
#include "base/sha256.h"
#include "core/module/headers.h"

/* An entry's name is its key in hexadecimal, and this. A draft's has two numbers more. */
#define DVT_CACHE_SUFFIX ".davit"
enum { DVT_CACHE_NAME_BYTES = 2 * DVT_DIGEST_BYTES + 64 };

typedef struct dvt_cache_key {
    unsigned char digest[DVT_DIGEST_BYTES];
} dvt_cache_key;

/* False if the cache is off, or if not all that the source includes can be found. */
bool dvt_cache_key_make(dvt_cache_key *key, const dvt_source *source, const dvt_headers *headers,
                        const char *identity);

void dvt_cache_name(char name[DVT_CACHE_NAME_BYTES], const dvt_cache_key *key);

/* Whether entries can be written. If not, it says why, once. */
bool dvt_cache_is_usable(void);

/* Begins this process's turn to make an entry, or waits until another's has ended. */
typedef struct dvt_cache_turn {
    int file;
    char path[32 + DVT_CACHE_NAME_BYTES];
} dvt_cache_turn;
void dvt_cache_turn_begin(dvt_cache_turn *turn, const dvt_cache_key *key);
void dvt_cache_turn_end(const dvt_cache_turn *turn);

/* False if there is no whole entry. `*image` comes from the heap. */
bool dvt_cache_read(void **image, size_t *bytes, const dvt_cache_key *key);

void dvt_cache_write(const dvt_cache_key *key, const void *image, size_t bytes);

/* Removes the oldest entries and drafts but `newest`, until they fit in DAVIT_CACHE_LIMIT. */
void dvt_cache_limit(int directory, const char *newest);

#endif
