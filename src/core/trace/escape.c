#include "core/trace/escape.h"
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { REPLACEMENT = 0xfffd };

/* Reads one character, and returns its length. A byte that begins none stands for REPLACEMENT. */
static size_t decode(uint32_t *code, const unsigned char *text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t value = text[0] & (0x7fU >> length);

    *code = text[0] < 0x80 ? text[0] : REPLACEMENT;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 1;
    for (size_t k = 1; k < length; k++) {
        if ((text[k] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (text[k] & 0x3fU);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 1;
    *code = value;
    return length;
}

size_t dvt_escape(char *escaped, size_t size, const char *text, bool json)
{
    size_t used = 0;

    while (*text) {
        uint32_t code;
        const size_t read = decode(&code, (const unsigned char *)text);
        size_t length = read;
        char piece[12];

        if (code < 0x20 || (code >= 0x7f && code < 0xa0) || code == REPLACEMENT)
            length = (size_t)snprintf(piece, sizeof piece, "\\u%04x", (unsigned)code);
        else if (json && (code == '"' || code == '\\'))
            length = (size_t)snprintf(piece, sizeof piece, "\\%c", *text);
        else
            memcpy(piece, text, read);
        if (used + length >= size)
            break;
        memcpy(escaped + used, piece, length);
        used += length;
        text += read;
    }
    escaped[used] = '\0';
    return used;
}
