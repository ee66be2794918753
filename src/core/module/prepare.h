/* Makes a source and its headers into texts that every compiler reads alike. */
#ifndef DVT_MODULE_PREPARE_H
#define DVT_MODULE_PREPARE_H

#include "base/text.h"
#include "core/module/module.h"

/* prepare.c: a back end's compile entry, on the prepared source. */
davit_status dvt_prepare_and_compile(void **image, size_t *bytes, char **log,
                                     const dvt_source *source, const dvt_headers *headers,
                                     const dvt_module_ops *ops, int device);

/* Adds the selection of one version of a kernel, or of all kernels if that is NULL. */
void dvt_selection_add(dvt_text *directives, dvt_version version, const char *kernel);

/* variables.c: false only if the image of a source surely has none that can change. */
bool dvt_image_has_variables(const void *image, size_t bytes, const dvt_source *source,
                             const dvt_headers *headers);

/* names.c */

/* What is added to a taken name that a source defines for itself. */
#define DVT_OWN_SUFFIX "_davit_own"

/* Whether the dialect or a GPU's compiler has taken the name. */
bool dvt_name_is_taken(const char *name, size_t length);

/* Whether it has none of the marks of CUDA's C++, outside comments and literals. */
bool dvt_text_is_c(const char *text);

/* Adds the directives that free each taken name which `text` defines at file scope. */
void dvt_names_free(dvt_text *directives, const char *text);

/* Adds what `text` defines at file scope to a list, of which the second tells the plain constants.
 */
void dvt_names_list(dvt_text *names, const char *text);
bool dvt_name_is_constant(const dvt_text *names, const char *name);

#endif
