## The host back end.
libcore_la_SOURCES +=
