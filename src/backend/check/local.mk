## The check back end.
libcore_la_SOURCES += src/backend/check/check.h src/backend/check/settings.def
