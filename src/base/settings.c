/* Where a setting's value comes from: code, else the environment, else its default. */
#include "base/base.h"
#include "base/setting_name.h"
#include "base/setting_value.h"
#include "davit/runtime.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "DAVIT_"

enum { VALUE_BYTES = 4096 };
enum { WHEN_START, WHEN_LIVE };

static const struct row {
    const char *name;
    const char *preset;
    dvt_value_rule rule;
    int when;
} rows[DVT_SETTINGS] = {
#define DVT_SETTING(id, kind, preset, words, least, most, when, help) \
    {PREFIX #id, preset, {DVT_VALUE_##kind, words, least, most}, WHEN_##when},
#include "base/settings.def"
#undef DVT_SETTING
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_open;
static void (*on_change)(void);
static atomic_int_fast64_t numbers[DVT_SETTINGS];
static char texts[DVT_SETTINGS][VALUE_BYTES];

/* Static, because they outlive davit_finalize, which leaves no memory behind. */
static bool overridden[DVT_SETTINGS];
static char overrides[DVT_SETTINGS][VALUE_BYTES];

const char *dvt_setting_name(dvt_setting id)
{
    return rows[id].name;
}

int64_t davit__setting(dvt_setting id)
{
    return atomic_load_explicit(&numbers[id], memory_order_relaxed);
}

const char *davit__setting_text(dvt_setting id)
{
    return texts[id];
}

/* Reads `given`, or the environment if that is NULL. A blank value means the default. */
static davit_status evaluate(int64_t *number, char text[VALUE_BYTES], int id, const char *given)
{
    const struct row *row = &rows[id];
    const char *from = given ? given : getenv(row->name);

    DVT_TRY(dvt_value_clean(text, VALUE_BYTES, from ? from : "", &row->rule, row->name));
    if (!*text)
        memcpy(text, row->preset, strlen(row->preset) + 1);
    DVT_TRY(dvt_value_parse(number, text, &row->rule, row->name));
    if (row->rule.kind != DVT_VALUE_TEXT)
        dvt_value_format(text, VALUE_BYTES, *number, &row->rule);
    return DAVIT_SUCCESS;
}

static davit_status refresh(int id)
{
    int64_t number = 0;

    DVT_TRY(evaluate(&number, texts[id], id, overridden[id] ? overrides[id] : NULL));
    numbers[id] = number;
    return DAVIT_SUCCESS;
}

/* A misspelt variable would leave its setting at the default without a word. */
static davit_status check_environment(void)
{
    for (char *const *entry = environ; entry && *entry; entry++) {
        const size_t length = strcspn(*entry, "=");
        const char *meant = dvt_setting_meant(*entry, length);
        const bool has_value = (*entry)[length] && (*entry)[length + 1];
        if (meant && has_value && (strlen(meant) != length || strncmp(meant, *entry, length) != 0))
            return davit__fail(
                DAVIT_ERROR_SETTING,
                "the environment has %.*s, which is no setting: write %s, or unset it", (int)length,
                *entry, meant);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_settings_open(void (*changed)(void))
{
    on_change = changed;
    davit_status status = check_environment();

    pthread_mutex_lock(&lock);
    for (int id = 0; id < DVT_SETTINGS && status == DAVIT_SUCCESS; id++)
        status = refresh(id);
    is_open = status == DAVIT_SUCCESS;
    pthread_mutex_unlock(&lock);
    return status;
}

void dvt_settings_close(void)
{
    pthread_mutex_lock(&lock);
    is_open = false;
    pthread_mutex_unlock(&lock);
}

static davit_status find(int *id, const char *name)
{
    const size_t prefix = strlen(PREFIX);

    DVT_NEED(name);
    const char *bare = strncasecmp(name, PREFIX, prefix) == 0 ? name + prefix : name;
    for (*id = 0; *id < DVT_SETTINGS; ++*id)
        if (strcasecmp(bare, rows[*id].name + prefix) == 0)
            return DAVIT_SUCCESS;
    davit__fail(DAVIT_ERROR_SETTING, "there is no setting '%.200s'; davit-info lists them", name);
    return DAVIT_ERROR_SETTING;
}

static davit_status set(const char *name, const char *value)
{
    char text[VALUE_BYTES];
    int64_t number = 0;
    int id = 0;

    DVT_TRY(find(&id, name));
    DVT_TRY(evaluate(&number, text, id, value));
    if (is_open && strcmp(text, texts[id]) != 0) {
        if (rows[id].when == WHEN_START)
            return davit__fail(DAVIT_ERROR_STATE,
                               "%s is read when Davit starts: set it before the first call, or "
                               "after davit_finalize",
                               rows[id].name);
        memcpy(texts[id], text, strlen(text) + 1);
        numbers[id] = number;
        on_change();
    }
    overridden[id] = value != NULL;
    memcpy(overrides[id], text, strlen(text) + 1);
    return DAVIT_SUCCESS;
}

davit_status davit_setting_set(const char *name, const char *value)
{
    pthread_mutex_lock(&lock);
    const davit_status status = set(name, value);
    pthread_mutex_unlock(&lock);
    return DVT_CALL_LIGHT(status);
}

static davit_status get(char *value, size_t size, const char *name)
{
    int id = 0;

    DVT_NEED(value);
    DVT_TRY(find(&id, name));
    if (!is_open)
        DVT_TRY(refresh(id));
    const size_t needed = strlen(texts[id]) + 1;
    if (needed > size)
        return davit__fail(DAVIT_ERROR_TRUNCATED, "the value of %s needs %zu bytes, not %zu",
                           rows[id].name, needed, size);
    memcpy(value, texts[id], needed);
    return DAVIT_SUCCESS;
}

davit_status davit_setting_get(char *value, size_t size, const char *name)
{
    pthread_mutex_lock(&lock);
    const davit_status status = get(value, size, name);
    pthread_mutex_unlock(&lock);
    return DVT_CALL_LIGHT(status);
}
