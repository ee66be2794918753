/* SHA-256, as FIPS 180-4 defines it. */
#ifndef DVT_SHA256_H
#define DVT_SHA256_H

#include <stddef.h>
#include <stdint.h>

enum { DVT_DIGEST_BYTES = 32 };

typedef struct dvt_sha256 {
    uint32_t state[8];
    uint64_t bytes;
    unsigned char block[64];
} dvt_sha256;

void dvt_sha256_begin(dvt_sha256 *hash);
void dvt_sha256_add(dvt_sha256 *hash, const void *data, size_t bytes);
void dvt_sha256_end(unsigned char digest[DVT_DIGEST_BYTES], dvt_sha256 *hash);

#endif
