/* The settings: one row each in the .def files, read from the environment at the start.
 *
 * DVT_SETTING(ID, kind, default, words, least, most, when, help) is the variable DAVIT_ID.
 *
 *   FLAG    0 or 1, from on/off, yes/no, true/false or 1/0
 *   COUNT   an integer from `least` to `most`; a time has its unit, "s" or "us", in `words`
 *   SIZE    bytes from `least` to `most`, with an optional unit; "unlimited" is `most`
 *   CHOICE  the index of one of the `words`, which are separated by '|'
 *   SET     a mask of `words`, from a list with commas, "all" or "none"
 *   TEXT    as it is, but for a leading ~; `words` separates the entries of a list. START only
 *
 * `when` is START for a setting that cannot change while the library runs, else LIVE.
 */
#ifndef DVT_SETTINGS_H
#define DVT_SETTINGS_H

#include "davit/status.h"

typedef enum dvt_setting {
#define DVT_SETTING(id, ...) DVT_SETTING_##id,
#include "base/settings.def"
#undef DVT_SETTING
    DVT_SETTINGS
} dvt_setting;

/* Reads the values for one run of the library, and ends that run. `changed` hears of a new one. */
davit_status dvt_settings_open(void (*changed)(void));
void dvt_settings_close(void);

/* The variable's name. */
const char *dvt_setting_name(dvt_setting id);

/* The values in force, while the library runs. */
int64_t davit__setting(dvt_setting id);
const char *davit__setting_text(dvt_setting id);

#endif
