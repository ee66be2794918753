/* Reading the table of DAVIT_PROFILE. */
#ifndef DVT_TESTS_TRACE_TABLE_H
#define DVT_TESTS_TRACE_TABLE_H

#include "tests/support.h"

#include <stdio.h>
#include <unistd.h>

/* What `end` prints to standard error. The text holds until the next call. */
static inline const char *printed_by(void (*end)(void))
{
    static char text[1 << 18];
    FILE *file = tmpfile();
    const int saved = dup(STDERR_FILENO);

    assert_true(file && saved >= 0 && dup2(fileno(file), STDERR_FILENO) >= 0);
    end();
    assert_true(dup2(saved, STDERR_FILENO) >= 0 && close(saved) == 0);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    assert_int_equal(fclose(file), 0);
    return text;
}

typedef struct row {
    double calls, ms, least, most, megabytes, rate;
} row;

/* The first row of that name from `text` on, or zeros. */
static inline row row_of(const char *text, const char *name)
{
    double figures[6] = {0};
    char end[160];

    snprintf(end, sizeof end, "  %s\n", name);
    const char *at = strstr(text, end);

    while (at && at > text && at[-1] != '\n')
        at--;
    for (int k = 0; at && k < 6; k++) {
        char *next;

        figures[k] = strtod(at, &next);
        at = next;
    }
    return (row){figures[0], figures[1], figures[2], figures[3], figures[4], figures[5]};
}

#endif
