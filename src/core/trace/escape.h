/* Users' text, made safe to write. */
#ifndef DVT_TRACE_ESCAPE_H
#define DVT_TRACE_ESCAPE_H

#include <stdbool.h>
#include <stddef.h>

/* Copies as many whole characters of `text` as fit into `size` bytes, with a terminator, and
 * returns their length. Control characters, and bytes that are not UTF-8, become \u escapes. For
 * `json`, quotes and backslashes are escaped too. */
size_t dvt_escape(char *escaped, size_t size, const char *text, bool json);

#endif
