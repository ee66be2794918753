## The check back end.
libcore_la_SOURCES += \
    src/backend/check/check.c \
    src/backend/check/check.h \
    src/backend/check/exchange.c \
    src/backend/check/fault.c \
    src/backend/check/footprint.c \
    src/backend/check/footprint.h \
    src/backend/check/graph.c \
    src/backend/check/history.c \
    src/backend/check/ipc.c \
    src/backend/check/memory.c \
    src/backend/check/module.c \
    src/backend/check/move.c \
    src/backend/check/precedence.c \
    src/backend/check/points.c \
    src/backend/check/points.h \
    src/backend/check/probe.c \
    src/backend/check/probe.h \
    src/backend/check/queue.c \
    src/backend/check/queue.h \
    src/backend/check/race.h \
    src/backend/check/reach.c \
    src/backend/check/settings.def \
    src/backend/check/slab.c \
    src/backend/check/slab.h \
    src/backend/check/stream.c \
    src/backend/check/trap.c \
    src/backend/check/watch.c

## The probe is compiled into each module.
src/backend/check/probe_text.c: src/backend/check/probe.h $(embed_script)
	@$(MKDIR_P) src/backend/check
	$(embed) --text dvt_probe_text $(top_srcdir)/src/backend/check/probe.h $@
nodist_libcore_la_SOURCES += src/backend/check/probe_text.c
CLEANFILES += src/backend/check/probe_text.c
