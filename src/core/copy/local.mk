## Copies and fills.
libcore_la_SOURCES += src/core/copy/settings.def
