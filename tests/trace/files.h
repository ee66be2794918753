/* Reading back what tracing wrote. Each case has a directory, in which this process is rank 7. */
#ifndef DVT_TESTS_TRACE_FILES_H
#define DVT_TESTS_TRACE_FILES_H

#include "tests/device/work.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

static char directory[32];
static int home = -1;

static inline int enter_directory(void **state)
{
    (void)state;
    memcpy(directory, "/tmp/davit-trace-XXXXXX", sizeof "/tmp/davit-trace-XXXXXX");
    home = open(".", O_RDONLY);
    return home < 0 || !mkdtemp(directory) || chdir(directory) ||
           setenv("OMPI_COMM_WORLD_RANK", "7", 1);
}

static inline int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *at)
{
    (void)file, (void)kind, (void)at;
    return remove(path);
}

static inline int leave_directory(void **state)
{
    static const char *const names[] = {"TRACE",         "LOG",      "LOG_FILE",
                                        "TIMELINE",      "BLOCKING", "COUNTERS",
                                        "SHOW_SETTINGS", "PROFILE",  "RANGES"};

    finalize_and_balance(state);
    for (size_t k = 0; k < sizeof names / sizeof *names; k++)
        assert_ok(davit_setting_set(names[k], NULL));
    return fchdir(home) || close(home) || nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

#define TRACED(test) cmocka_unit_test_setup_teardown(test, enter_directory, leave_directory)

/* The text holds until the next call. */
static inline const char *contents(const char *path)
{
    static char text[1 << 21];
    FILE *file = fopen(path, "r");

    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    assert_true(feof(file));
    assert_int_equal(fclose(file), 0);
    return text;
}

static inline int occurrences(const char *text, const char *words)
{
    int count = 0;

    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

#define assert_occurs(text, words, times)                                             \
    do {                                                                              \
        if (occurrences(text, words) != (times))                                      \
            fail_msg("'%s' is not %d times in:\n%.3000s", words, (int)(times), text); \
    } while (0)

#endif
