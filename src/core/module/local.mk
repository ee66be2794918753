## Modules and launches. Generated C goes in nodist_libcore_la_SOURCES and CLEANFILES.
libcore_la_SOURCES += src/core/module/settings.def
