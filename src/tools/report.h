/* What davit-info finds out, and its two ways of printing it. */
#ifndef DVT_TOOLS_REPORT_H
#define DVT_TOOLS_REPORT_H

#include "backend/backend.h"

enum { BACKENDS = 4, LINE_BYTES = 1152, VALUE_BYTES = 4096 };

typedef struct backend_report {
    const char *name;
    int devices; /* 0 if it is not available */
    char reason[LINE_BYTES];
} backend_report;

typedef struct setting_report {
    const char *name;
    const char *preset;
    const char *help;
    bool valid;
    char value[VALUE_BYTES];
} setting_report;

typedef struct report {
    const char *chosen; /* NULL if the library does not start */
    char error[LINE_BYTES];
    backend_report backends[BACKENDS];
    int device_count;
    davit_device_info devices[DVT_MAX_DEVICES];
    bool peers[DVT_MAX_DEVICES][DVT_MAX_DEVICES];
    setting_report settings[DVT_SETTINGS];
} report;

/* Fills a zeroed report. `error` holds the first failure, if there was one. */
void report_gather(report *found);

void report_print_text(const report *found);
void report_print_json(const report *found);

#endif
