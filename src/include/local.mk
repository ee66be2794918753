## The public headers.
include_HEADERS = src/include/davit.h src/include/davit_kernel.h
pkginclude_HEADERS = \
    src/include/davit/copy.h \
    src/include/davit/device.h \
    src/include/davit/graph.h \
    src/include/davit/interop.h \
    src/include/davit/memory.h \
    src/include/davit/mirror.h \
    src/include/davit/module.h \
    src/include/davit/runtime.h \
    src/include/davit/status.h \
    src/include/davit/stream.h \
    src/include/davit/texture.h \
    src/include/davit/total.h \
    src/include/davit/trace.h \
    src/include/davit/view.h

if HAVE_MPI
include_HEADERS += src/include/davit_mpi.h
pkginclude_HEADERS += \
    src/include/davit/collective.h \
    src/include/davit/comm.h \
    src/include/davit/gs.h \
    src/include/davit/halo.h \
    src/include/davit/message.h \
    src/include/davit/migration.h \
    src/include/davit/transpose.h
endif
