## The host back end.
libcore_la_SOURCES += src/backend/host/host.c
