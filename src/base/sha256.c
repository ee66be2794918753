#include "base/sha256.h"
#include <string.h>

/* The fractions of the cube roots of the first primes. */
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

void dvt_sha256_begin(dvt_sha256 *hash)
{
    /* The fractions of their square roots. */
    *hash = (dvt_sha256){.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                   0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}

static inline uint32_t rotate(uint32_t x, int by)
{
    return x >> by | x << (32 - by);
}

static void absorb(dvt_sha256 *hash)
{
    uint32_t w[64];

    for (size_t t = 0; t < 16; t++) {
        const unsigned char *b = hash->block + 4 * t;

        w[t] = (uint32_t)b[0] << 24 | (uint32_t)b[1] << 16 | (uint32_t)b[2] << 8 | b[3];
    }
    for (int t = 16; t < 64; t++)
        w[t] = w[t - 16] + (rotate(w[t - 15], 7) ^ rotate(w[t - 15], 18) ^ w[t - 15] >> 3) +
               w[t - 7] + (rotate(w[t - 2], 17) ^ rotate(w[t - 2], 19) ^ w[t - 2] >> 10);

    uint32_t *const s = hash->state;
    uint32_t a = s[0], b = s[1], c = s[2], d = s[3], e = s[4], f = s[5], g = s[6], h = s[7];

    for (int t = 0; t < 64; t++) {
        const uint32_t first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                               ((e & f) ^ (~e & g)) + round_constants[t] + w[t];
        const uint32_t second =
            (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));

        h = g, g = f, f = e, e = d + first;
        d = c, c = b, b = a, a = first + second;
    }
    s[0] += a, s[1] += b, s[2] += c, s[3] += d;
    s[4] += e, s[5] += f, s[6] += g, s[7] += h;
}

void dvt_sha256_add(dvt_sha256 *hash, const void *data, size_t bytes)
{
    for (size_t done = 0, part; done < bytes; done += part) {
        const size_t used = hash->bytes % 64;

        part = bytes - done < 64 - used ? bytes - done : 64 - used;
        memcpy(hash->block + used, (const char *)data + done, part);
        hash->bytes += part;
        if (used + part == 64)
            absorb(hash);
    }
}

void dvt_sha256_end(unsigned char digest[DVT_DIGEST_BYTES], dvt_sha256 *hash)
{
    const uint64_t bits = hash->bytes * 8;

    dvt_sha256_add(hash, "\x80", 1);
    while (hash->bytes % 64 != 56)
        dvt_sha256_add(hash, "", 1);
    for (int shift = 56; shift >= 0; shift -= 8)
        dvt_sha256_add(hash, &(unsigned char){(unsigned char)(bits >> shift)}, 1);
    for (int k = 0; k < DVT_DIGEST_BYTES; k++)
        digest[k] = (unsigned char)(hash->state[k / 4] >> (24 - k % 4 * 8));
}
