#include "base/setting_name.h"
#include "base/settings.h"
#include <stdbool.h>
#include <string.h>

#define PREFIX "DAVIT"

enum { PREFIX_LENGTH = sizeof PREFIX - 1, NAME_BYTES = 48 };

/* Keeps the letters, as capitals, and the digits. False for a name that is too long to matter. */
static bool fold(char folded[NAME_BYTES], const char *name, size_t length)
{
    size_t used = 0;

    if (length >= NAME_BYTES)
        return false;
    for (size_t k = 0; k < length; k++) {
        const int c = name[k] >= 'a' && name[k] <= 'z' ? name[k] - 'a' + 'A' : name[k];
        if ((c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'))
            folded[used++] = (char)c;
    }
    folded[used] = '\0';
    return true;
}

/* Whether so many slips turn one word into the other: a letter more, less or wrong, or two swapped.
 */
static bool is_within(const char *a, const char *b, int slips)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)slips;
    return slips > 0 && (is_within(a + 1, b, slips - 1) || is_within(a, b + 1, slips - 1) ||
                         is_within(a + 1, b + 1, slips - 1) ||
                         (a[0] == b[1] && a[1] == b[0] && is_within(a + 2, b + 2, slips - 1)));
}

/* The short names have many innocent neighbours, such as DAVIT_FC. */
static bool is_near(const char *folded, const char *setting, int slips)
{
    const char *own = setting + PREFIX_LENGTH;
    const size_t length = strlen(own);

    if (strncmp(folded, PREFIX, PREFIX_LENGTH) != 0)
        return slips == 1 && length >= 7 && is_within(folded, setting, 1);
    return slips <= (length > 2) + (length > 8) && is_within(folded + PREFIX_LENGTH, own, slips);
}

/* What pkg-config's users and the test suite set. */
static bool is_well_known(const char *folded)
{
    return strcmp(folded, PREFIX "CFLAGS") == 0 || strcmp(folded, PREFIX "FCFLAGS") == 0 ||
           strncmp(folded, PREFIX "TEST", PREFIX_LENGTH + 4) == 0;
}

const char *dvt_setting_meant(const char *name, size_t length)
{
    char folded[NAME_BYTES] = "";
    char setting[NAME_BYTES] = "";

    /* One slip leaves the D or the A among the first two letters. */
    if (!fold(folded, name, length) || strlen(folded) < PREFIX_LENGTH ||
        (folded[0] != 'D' && folded[1] != 'D' && folded[0] != 'A' && folded[1] != 'A') ||
        is_well_known(folded))
        return NULL;
    for (int slips = 0; slips <= 2; slips++) {
        for (int id = 0; id < DVT_SETTINGS; id++) {
            const char *meant = dvt_setting_name((dvt_setting)id);
            if (fold(setting, meant, strlen(meant)) && is_near(folded, setting, slips))
                return meant;
        }
    }
    return NULL;
}
