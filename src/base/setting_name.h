/* Telling a misspelt setting from a variable that is none of Davit's business. */
#ifndef DVT_SETTING_NAME_H
#define DVT_SETTING_NAME_H

#include <stddef.h>

/* The setting that the first `length` characters of `name` are or nearly are, or NULL. */
const char *dvt_setting_meant(const char *name, size_t length);

#endif
