#include "base/setting_value.h"
#include "base/base.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static void trim(const char **text, size_t *length)
{
    while (*length > 0 && isspace((unsigned char)**text)) {
        ++*text;
        --*length;
    }
    while (*length > 0 && isspace((unsigned char)(*text)[*length - 1]))
        --*length;
}

/* Files of variables, as containers and job scripts have them, pass quotes on. */
static void unquote(const char **text, size_t *length)
{
    trim(text, length);
    if (*length >= 2 && (**text == '"' || **text == '\'') &&
        memchr(*text + 1, **text, *length - 1) == *text + *length - 1) {
        ++*text;
        *length -= 2;
        trim(text, length);
    }
}

/* Counts what does not fit too. */
static void append(char *text, size_t size, size_t *used, const char *more, size_t length)
{
    if (*used + length < size)
        memcpy(text + *used, more, length);
    *used += length;
}

davit_status dvt_value_clean(char *text, size_t size, const char *given, const dvt_value_rule *rule,
                             const char *name)
{
    const bool is_text = rule->kind == DVT_VALUE_TEXT;
    size_t length = strlen(given);
    size_t used = 0;

    unquote(&given, &length);
    for (size_t k = 0; k < length; k++) {
        if (!is_text || given[k] != '~' || (k > 0 && !strchr(rule->words, given[k - 1]))) {
            append(text, size, &used, &given[k], 1);
            continue;
        }
        const char *home = getenv("HOME");
        const bool own =
            k + 1 == length || given[k + 1] == '/' || strchr(rule->words, given[k + 1]);
        if (!own || !home || !*home)
            return davit__fail(DAVIT_ERROR_SETTING, "%s is '%.200s', but %s: write the whole path",
                               name, given, own ? "HOME is not set" : "only ~/ is expanded");
        append(text, size, &used, home, strlen(home));
    }
    if (used >= size)
        return davit__fail(DAVIT_ERROR_SETTING, "%s has %zu characters, but takes at most %zu",
                           name, used, size - 1);
    text[used] = '\0';
    return DAVIT_SUCCESS;
}

static const char *next_word(const char *word)
{
    word += strcspn(word, "|");
    return word + (*word == '|');
}

/* The position of the first `length` characters of `text` among `words`, or -1. */
static int word_index(const char *words, const char *text, size_t length)
{
    for (int index = 0; *words; words = next_word(words), index++)
        if (strcspn(words, "|") == length && strncasecmp(words, text, length) == 0)
            return index;
    return -1;
}

static bool is_one_of(const char *words, const char *text)
{
    return word_index(words, text, strlen(text)) >= 0;
}

#define ON_WORDS "on|yes|true|1"
#define OFF_WORDS "off|no|false|0"

static bool parse_flag(int64_t *value, const char *text)
{
    *value = is_one_of(ON_WORDS, text);
    return *value || is_one_of(OFF_WORDS, text);
}

static bool parse_choice(int64_t *value, const char *text, const char *words)
{
    /* A word, and what else people write for it. */
    static const char *const synonyms[][2] = {{"on", ON_WORDS},  {"off", OFF_WORDS},
                                              {"all", ON_WORDS}, {"none", OFF_WORDS},
                                              {"host", "cpu"},   {"hip", "rocm"}};

    *value = word_index(words, text, strlen(text));
    for (size_t k = 0; k < sizeof synonyms / sizeof *synonyms && *value < 0; k++)
        if (is_one_of(synonyms[k][1], text))
            *value = word_index(words, synonyms[k][0], strlen(synonyms[k][0]));
    return *value >= 0;
}

/* In bytes, or 0 for what is no unit. */
static int64_t size_unit(const char *unit)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = strchr(prefixes, tolower((unsigned char)*unit));

    if (!*unit || !prefix)
        return is_one_of("b|byte|bytes", unit);
    return !unit[1] || is_one_of("b|i|ib", unit + 1) ? INT64_C(1024) << 10 * (prefix - prefixes)
                                                     : 0;
}

/* In microseconds, or 0 for what is no unit. */
static int64_t time_unit(const char *unit)
{
    static const int64_t lengths[] = {1, 1000, 1000000, 1000000, 60000000, 60000000, 3600000000};
    const int index = word_index("us|ms|s|sec|m|min|h", unit, strlen(unit));

    return index < 0 ? 0 : lengths[index];
}

/* Reads digits with an optional point, as `*digits` over `*scale`. strtod() would follow the
 * program's locale, and round large integers. */
static bool parse_decimal(int64_t *digits, int64_t *scale, const char **text)
{
    bool point = false;
    bool any = false;

    *digits = 0;
    *scale = 1;
    for (*text += **text == '+'; isdigit((unsigned char)**text) || (**text == '.' && !point);
         ++*text) {
        if (**text == '.') {
            point = true;
            continue;
        }
        any = true;
        if (__builtin_mul_overflow(*digits, 10, digits) ||
            __builtin_add_overflow(*digits, **text - '0', digits) ||
            __builtin_mul_overflow(*scale, point ? 10 : 1, scale))
            return false;
    }
    return any;
}

static bool parse_number(int64_t *value, const char *text, const dvt_value_rule *rule)
{
    const bool is_size = rule->kind == DVT_VALUE_SIZE;
    int64_t digits = 0;
    int64_t scale = 1;
    int64_t unit = 1;
    int64_t own_unit = 1;

    if (is_size && is_one_of("unlimited", text)) {
        *value = rule->most;
        return true;
    }
    if (!parse_decimal(&digits, &scale, &text))
        return false;
    text += strspn(text, " \t");
    if (*text) {
        unit = is_size ? size_unit(text) : time_unit(text);
        own_unit = is_size ? 1 : time_unit(rule->words);
    }
    if (unit == 0 || own_unit == 0)
        return false;

    /* 0.1G rounds down to a byte. Half a byte or half a thread is a mistake. */
    __extension__ const __int128 amount = (__int128)digits * unit;
    __extension__ const __int128 divisor = (__int128)scale * own_unit;
    if ((amount % divisor != 0 && !(is_size && unit > 1)) || amount / divisor > rule->most)
        return false;
    *value = (int64_t)(amount / divisor);
    return *value >= rule->least;
}

static bool parse_set(int64_t *value, const char *text, const char *words)
{
    static const char separators[] = ", \t";

    *value = 0;
    if (is_one_of("none|" OFF_WORDS, text))
        return true;
    if (is_one_of("all|" ON_WORDS, text)) {
        for (; *words; words = next_word(words))
            *value = 2 * *value + 1;
        return true;
    }
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        const size_t length = strcspn(text, separators);
        const int index = word_index(words, text, length);
        if (index < 0)
            return false;
        *value |= INT64_C(1) << index;
        text += length;
    }
    return true;
}

/* Writes the words that `mask` selects. */
static void list_words(char *text, size_t size, const char *words, int64_t mask,
                       const char *separator)
{
    size_t used = 0;

    text[0] = '\0';
    for (int index = 0; *words && used < size; words = next_word(words), index++)
        if ((uint64_t)mask >> index & 1)
            used += (size_t)snprintf(text + used, size - used, "%s%.*s", used ? separator : "",
                                     (int)strcspn(words, "|"), words);
}

static davit_status refuse(const char *name, const char *text, const dvt_value_rule *rule)
{
    char words[256];
    char accepted[320] = "on or off";

    list_words(words, sizeof words, rule->words, -1, ", ");
    if (rule->kind == DVT_VALUE_CHOICE)
        snprintf(accepted, sizeof accepted, "one of %s", words);
    else if (rule->kind == DVT_VALUE_SET)
        snprintf(accepted, sizeof accepted, "all, none, or a list of %s", words);
    else if (rule->kind != DVT_VALUE_FLAG)
        snprintf(accepted, sizeof accepted, "%s from %" PRId64 " to %" PRId64 "%s%s",
                 rule->kind == DVT_VALUE_SIZE ? "a size in bytes, such as 4096, 4M or 1.5G,"
                                              : "an integer",
                 rule->least, rule->most, *words ? ", in " : "", words);
    return davit__fail(DAVIT_ERROR_SETTING, "%s is '%.200s', but takes %s", name, text, accepted);
}

davit_status dvt_value_parse(int64_t *value, const char *text, const dvt_value_rule *rule,
                             const char *name)
{
    int64_t read = 0;
    bool good = true;

    switch (rule->kind) {
    case DVT_VALUE_FLAG:
        good = parse_flag(&read, text);
        break;
    case DVT_VALUE_COUNT:
    case DVT_VALUE_SIZE:
        good = parse_number(&read, text, rule);
        break;
    case DVT_VALUE_CHOICE:
        good = parse_choice(&read, text, rule->words);
        break;
    case DVT_VALUE_SET:
        good = parse_set(&read, text, rule->words);
        break;
    case DVT_VALUE_TEXT:
        break;
    }
    if (!good)
        return refuse(name, text, rule);
    *value = read;
    return DAVIT_SUCCESS;
}

void dvt_value_format(char *text, size_t size, int64_t value, const dvt_value_rule *rule)
{
    if (rule->kind == DVT_VALUE_FLAG)
        snprintf(text, size, "%s", value ? "on" : "off");
    else if (rule->kind == DVT_VALUE_CHOICE)
        list_words(text, size, rule->words, INT64_C(1) << value, "");
    else if (rule->kind == DVT_VALUE_SET && value == 0)
        snprintf(text, size, "none");
    else if (rule->kind == DVT_VALUE_SET)
        list_words(text, size, rule->words, value, ",");
    else if (rule->kind == DVT_VALUE_SIZE && value == INT64_MAX)
        snprintf(text, size, "unlimited");
    else
        snprintf(text, size, "%" PRId64, value);
}
