/* Makes a source and its headers into texts that every compiler reads alike. */
#ifndef DVT_MODULE_PREPARE_H
#define DVT_MODULE_PREPARE_H

#include "core/module/headers.h"
#include "core/module/text.h"

/* prepare.c: a back end's compile entry, on the prepared source. */
davit_status dvt_prepare_and_compile(void **image, size_t *bytes, char **log,
                                     const dvt_source *source, const dvt_headers *headers,
                                     const dvt_module_ops *ops, int device);

/* names.c */

/* What is added to a taken name that a source defines for itself. */
#define DVT_OWN_SUFFIX "_davit_own"

/* Whether the dialect or a GPU's compiler has taken the name. */
bool dvt_name_is_taken(const char *name, size_t length);

/* Adds the directives that free each taken name which `text` defines at file scope. */
void dvt_names_free(dvt_text *directives, const char *text);

#endif
