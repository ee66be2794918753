#include "base/text.h"
#include "base/base.h"
#include <stdio.h>
#include <string.h>

const char *dvt_text_start(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

/* By the byte order mark, or by the zeros in the first characters. No code object starts so. */
static const char *wide_encoding(const unsigned char *text, size_t bytes)
{
    if (bytes >= 4 && ((!text[0] && !text[1] && text[3]) || (text[0] && !text[2] && !text[3])))
        return "UTF-32";
    if (bytes >= 2 && (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2)))
        return "UTF-16";
    if (bytes >= 4 && !text[0] == !text[2] && !text[1] == !text[3] && !text[0] != !text[1])
        return "UTF-16";
    return NULL;
}

davit_status dvt_text_check(const char *text, size_t bytes, const char *name)
{
    const char *encoding = wide_encoding((const unsigned char *)text, bytes);

    return encoding ? davit__fail(DAVIT_ERROR_COMPILE, "\"%s\" is in %s; save it as UTF-8", name,
                                  encoding)
                    : DAVIT_SUCCESS;
}

void dvt_text_add_part(dvt_text *text, const char *part, size_t length)
{
    if (!text->failed && text->length + length >= text->room) {
        const size_t room = 2 * (text->length + length) + 1;
        char *data = davit__heap_resize(text->data, room, 1);

        text->failed = !data;
        if (data) {
            text->data = data;
            text->room = room;
        }
    }
    if (text->failed)
        return;
    memcpy(text->data + text->length, part, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void dvt_text_add(dvt_text *text, const char *part)
{
    dvt_text_add_part(text, part, strlen(part));
}

void dvt_text_add_origin(dvt_text *text, const char *name)
{
    const size_t whole = strlen(name);
    char escape[5];

    dvt_text_add(text, "#line 1 \"");
    for (const char *c = name + (whole > 256 ? whole - 256 : 0); *c; c++) {
        (void)snprintf(escape, sizeof escape, "\\%03o", (unsigned char)*c);
        dvt_text_add(text, escape);
    }
    dvt_text_add(text, "\"\n");
}
