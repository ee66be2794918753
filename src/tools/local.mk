## Installed programs. Each sets its _LDADD to $(davit_ldadd), and its _LDFLAGS to $(program_rpath).
bin_PROGRAMS += src/tools/davit-info
dist_man1_MANS = src/tools/davit-info.1
src_tools_davit_info_SOURCES = src/tools/info.c src/tools/report.h src/tools/gather.c \
    src/tools/text.c src/tools/json.c src/core/trace/escape.c
## Flags of its own keep this escape.o apart from the library's.
src_tools_davit_info_CFLAGS = $(AM_CFLAGS)
src_tools_davit_info_LDADD = $(davit_ldadd)
src_tools_davit_info_LDFLAGS = $(program_rpath)
