/* The text of a source: its encoding, and a buffer to make more in. */
#ifndef DVT_MODULE_TEXT_H
#define DVT_MODULE_TEXT_H

#include "davit/status.h"
#include <stdbool.h>
#include <stddef.h>

/* `text`, past its UTF-8 byte order mark if it has one. */
const char *dvt_text_start(const char *text);

/* Fails if the file or source `name` is UTF-16 or UTF-32, which not every compiler reads. */
davit_status dvt_text_check(const char *text, size_t bytes, const char *name);

/* A text that grows on the heap. After a failure to allocate, it grows no more. */
typedef struct dvt_text {
    char *data;
    size_t length;
    size_t room;
    bool failed;
} dvt_text;

void dvt_text_add_part(dvt_text *text, const char *part, size_t length);
void dvt_text_add(dvt_text *text, const char *part);

/* Adds a directive that makes the next line the first of the file `name`. */
void dvt_text_add_origin(dvt_text *text, const char *name);

#endif
