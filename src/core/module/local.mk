## Modules, launches and textures, and the dialect that kernels are written in.
dialect_parts = \
    src/include/davit/kernel/abi.h \
    src/include/davit/kernel/array.h \
    src/include/davit/kernel/bounds.h \
    src/include/davit/kernel/common.h \
    src/include/davit/kernel/constants.h \
    src/include/davit/kernel/declare.h \
    src/include/davit/kernel/each.h \
    src/include/davit/kernel/fortran.h \
    src/include/davit/kernel/fortran_numbers.h \
    src/include/davit/kernel/functions.h \
    src/include/davit/kernel/intrinsics.h \
    src/include/davit/kernel/loop.h \
    src/include/davit/kernel/names.h \
    src/include/davit/kernel/numbers.h \
    src/include/davit/kernel/reduce.h \
    src/include/davit/kernel/target.h \
    src/include/davit/kernel/terms.h \
    src/include/davit/kernel/texture.h \
    src/include/davit/kernel/texture_data.h \
    src/include/davit/kernel/totals.h
dialect_headers = src/include/davit_kernel.h src/include/davit/total.h $(dialect_parts)
dialectdir = $(pkgincludedir)/kernel
dialect_HEADERS = $(dialect_parts)

libcore_la_SOURCES += \
    src/core/module/alias.c \
    src/core/module/arguments.c \
    src/core/module/build.c \
    src/core/module/cache.c \
    src/core/module/cache.h \
    src/core/module/cache_key.c \
    src/core/module/cache_limit.c \
    src/core/module/cache_turn.c \
    src/core/module/headers.c \
    src/core/module/headers.h \
    src/core/module/kernel.c \
    src/core/module/launch.c \
    src/core/module/launch.h \
    src/core/module/log.c \
    src/core/module/member.c \
    src/core/module/module.c \
    src/core/module/module.h \
    src/core/module/names.c \
    src/core/module/prepare.c \
    src/core/module/prepare.h \
    src/core/module/scalar.c \
    src/core/module/settings.def \
    src/core/module/shape.c \
    src/core/module/symbol.c \
    src/core/module/texture.c \
    src/core/module/value.c \
    src/core/module/variables.c

## A run-time compiler is given the dialect as one text.
src/core/module/dialect.c: $(dialect_headers) src/core/module/flatten.awk $(embed_script)
	@$(MKDIR_P) src/core/module
	@$(AWK) -f $(top_srcdir)/src/core/module/flatten.awk \
	    $(top_srcdir)/src/include/davit_kernel.h >$@.text
	$(embed) --text dvt_dialect $@.text $@ && rm -f $@.text
nodist_libcore_la_SOURCES += src/core/module/dialect.c
CLEANFILES += src/core/module/dialect.c
EXTRA_DIST += src/core/module/flatten.awk
