/* The steps of starting and stopping the library, which runtime.c puts in order. */
#ifndef DVT_RUNTIME_H
#define DVT_RUNTIME_H

#include "core/core.h"

extern atomic_bool dvt_running;

/* Starts the library unless it runs. */
davit_status dvt_start(void);

/* Chooses and opens the back end, and sets dvt_table and dvt_device_count. */
davit_status dvt_backend_open(void);

void dvt_devices_reset(void);
void dvt_streams_reset(void);
void dvt_streams_close(void);
void dvt_strays_close(void);
void dvt_handles_abandon(void);
void dvt_handles_close(void);
void dvt_events_close(void);
void dvt_peers_close(void);
void dvt_memory_close(void);

#endif
