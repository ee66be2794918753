/* Reading and writing the values of settings. */
#ifndef DVT_SETTING_VALUE_H
#define DVT_SETTING_VALUE_H

#include "davit/status.h"

typedef enum dvt_value_kind {
    DVT_VALUE_FLAG,
    DVT_VALUE_COUNT,
    DVT_VALUE_SIZE,
    DVT_VALUE_CHOICE,
    DVT_VALUE_SET,
    DVT_VALUE_TEXT
} dvt_value_kind;

typedef struct dvt_value_rule {
    dvt_value_kind kind;
    const char *words;
    int64_t least;
    int64_t most;
} dvt_value_rule;

/* Copies a value without the spaces and the quotes around it, and with the home directory for the ~
 * of a text. */
davit_status dvt_value_clean(char *text, size_t size, const char *given, const dvt_value_rule *rule,
                             const char *name);

/* Reads text that is clean. An error names the variable and what it accepts. */
davit_status dvt_value_parse(int64_t *value, const char *text, const dvt_value_rule *rule,
                             const char *name);

/* Writes a value of any kind but TEXT, so that it reads back the same. */
void dvt_value_format(char *text, size_t size, int64_t value, const dvt_value_rule *rule);

#endif
