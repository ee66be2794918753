/* Races between the points of a launch. */
#ifndef DVT_CHECK_POINTS_H
#define DVT_CHECK_POINTS_H

#include "backend/check/probe.h"
#include "backend/module.h"
#include "davit/kernel/abi.h"
#include <pthread.h>

/* A loaded module's side of probe.h. */
typedef struct dvt_probed {
    davit__probe *probe; /* NULL if it was compiled without */
    char *variables;
    size_t variable_bytes;
    pthread_mutex_t turn; /* the probe serves one launch at a time */
} dvt_probed;

/* probe.c: the table's entries, for modules that have the probe. */
davit_status dvt_probe_identify(char *text, size_t size);
davit_status dvt_probe_compile(void **image, size_t *bytes, char **log, const dvt_source *source);

/* `module` is the host back end's. */
void dvt_probe_attach(dvt_probed *probed, void *module);

/* points.c */

typedef struct dvt_points {
    dvt_probed *module;
    void *kernel;
    const davit__parameter *signature; /* NULL for a plain kernel, which has no points */
    size_t signature_count;
} dvt_points;

/* Runs a launch whose addresses have been reached. */
void dvt_points_run(const dvt_points *kernel, const dvt_launch *launch);

void dvt_points_close(void);

#endif
