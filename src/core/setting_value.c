#include "core/setting_value.h"
#include "core/private.h"
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

static bool parse_flag(int64_t *value, const char *text)
{
    *value = is_one_of("on|yes|true|1", text);
    return *value || is_one_of("off|no|false|0", text);
}

static bool parse_unit(int *shift, const char *unit)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;

    *shift = prefix ? 10 * (int)(prefix - prefixes + 1) : 0;
    if (!prefix)
        return !*unit || is_one_of("b", unit);
    return !unit[1] || is_one_of("b|ib", unit + 1);
}

static bool parse_number(int64_t *value, const char *text, const dvt_value_rule *rule)
{
    char *rest;
    int shift = 0;

    if (rule->kind == DVT_VALUE_SIZE && is_one_of("unlimited", text)) {
        *value = rule->most;
        return true;
    }
    errno = 0;
    const int64_t number = strtoll(text, &rest, 10);
    if (rest == text || errno != 0)
        return false;
    rest += strspn(rest, " \t");
    if (rule->kind == DVT_VALUE_SIZE ? !parse_unit(&shift, rest) : *rest != '\0')
        return false;
    return !__builtin_mul_overflow(number, INT64_C(1) << shift, value) && *value >= rule->least &&
           *value <= rule->most;
}

static bool parse_set(int64_t *value, const char *text, const char *words)
{
    static const char separators[] = ", \t";

    *value = 0;
    if (is_one_of("none", text))
        return true;
    if (is_one_of("all", text)) {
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
        snprintf(accepted, sizeof accepted, "%s from %" PRId64 " to %" PRId64,
                 rule->kind == DVT_VALUE_SIZE ? "a size in bytes, such as 4096 or 4M,"
                                              : "an integer",
                 rule->least, rule->most);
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
        read = word_index(rule->words, text, strlen(text));
        good = read >= 0;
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
