/* Faults on demand, and the counts by which tests judge them. */
#include "backend/check/check.h"
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

typedef struct plan {
    int64_t nth;
    int64_t lasting;
    int64_t entries;
} plan;

static const char *const setting_words[] = {
#define DVT_SETTING(id, kind, initial, words, ...) [DVT_SETTING_##id] = (words),
#include "backend/check/settings.def"
#undef DVT_SETTING
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static plan armed;
static int64_t calls, fired;
static atomic_int_fast64_t objects;

/* The last word stands for every entry that is not listed. */
static int64_t bit_of(const char *entry)
{
    const char *word = setting_words[DVT_SETTING_CHECK_FAIL_ENTRIES];

    for (int64_t bit = 1;; bit *= 2) {
        const size_t length = strcspn(word, "|");

        if (!word[length] || (strlen(entry) == length && memcmp(entry, word, length) == 0))
            return bit;
        word += length + 1;
    }
}

/* The call's number if it is to fail, or else 0. */
static int64_t count_call(const char *entry)
{
    const plan now = {dvt_check_services->setting(DVT_SETTING_CHECK_FAIL_CALL),
                      dvt_check_services->setting(DVT_SETTING_CHECK_FAIL_LASTING),
                      dvt_check_services->setting(DVT_SETTING_CHECK_FAIL_ENTRIES)};
    int64_t failing = 0;

    pthread_mutex_lock(&lock);
    if (memcmp(&now, &armed, sizeof now) != 0)
        calls = 0;
    armed = now;
    if (now.nth && (now.entries & bit_of(entry))) {
        calls++;
        if (calls == now.nth || (now.lasting && calls > now.nth)) {
            failing = calls;
            fired++;
        }
    }
    pthread_mutex_unlock(&lock);
    return failing;
}

static davit_status status_of(const char *entry)
{
    if (strcmp(entry, "open") == 0)
        return DAVIT_ERROR_BACKEND;
    return strcmp(entry, "alloc") == 0 ? DAVIT_ERROR_OUT_OF_MEMORY : DAVIT_ERROR_RUNTIME;
}

davit_status dvt_check_enter(const char *entry)
{
    const int64_t failing = count_call(entry);

    if (dvt_check_in_callback)
        dvt_check_stop("a stream's callback calls Davit, which a GPU refuses or hangs on");
    dvt_check_trap_set();
    if (!failing)
        return DAVIT_SUCCESS;
    return dvt_check_services->fail(status_of(entry),
                                    "call %" PRId64 " (%s) failed, as DAVIT_CHECK_FAIL_CALL asks",
                                    failing, entry);
}

int64_t davit__check_faults(void)
{
    pthread_mutex_lock(&lock);
    const int64_t count = fired;
    calls = fired = 0;
    pthread_mutex_unlock(&lock);
    return count;
}

void dvt_check_count_objects(int change)
{
    objects += change;
}

int64_t davit__check_objects(void)
{
    return objects;
}
