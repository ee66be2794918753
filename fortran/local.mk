## The Fortran modules, and the C that reads their array descriptors.

libdavit_fortran_la_SOURCES += fortran/calls.f90 fortran/constants.f90 fortran/copies.f90 \
    fortran/davit.f90 fortran/devices.f90 fortran/events.f90 fortran/fills.F90 \
    fortran/handles.F90 fortran/indexed.F90 fortran/launches.f90 fortran/memory.f90 \
    fortran/mirrors.f90 fortran/modules.f90 fortran/pointers.F90 fortran/reductions.f90 \
    fortran/runtime.f90 fortran/streams.f90 fortran/symbols.f90 fortran/textures.f90 \
    fortran/graphs.f90 fortran/interop.f90 fortran/logicals.f90 fortran/traces.f90 \
    fortran/views.f90
libdavit_fortran_la_SOURCES += fortran/c/binding.h fortran/c/bounds.c fortran/c/copy.c \
    fortran/c/descriptor.c fortran/c/fill.c fortran/c/launch.c fortran/c/logical.c \
    fortran/c/mirror.c fortran/c/module.c fortran/c/outcome.c \
    fortran/c/pointer.c fortran/c/pointer.h fortran/c/view.c
libdavit_mpi_fortran_la_SOURCES += fortran/mpi/collectives.f90 fortran/mpi/comms.f90 \
    fortran/mpi/constants.f90 fortran/mpi/davit_mpi.f90 fortran/mpi/gather_scatter.f90 \
    fortran/mpi/halos.F90 fortran/mpi/handles.F90 fortran/mpi/messages.f90 \
    fortran/mpi/migrations.f90 fortran/mpi/requests.f90 fortran/mpi/transports.f90 \
    fortran/mpi/transposes.f90
libdavit_mpi_fortran_la_SOURCES += fortran/mpi/arguments.c fortran/mpi/arguments.h \
    fortran/mpi/collective.c fortran/mpi/comm.c fortran/mpi/gs.c fortran/mpi/halo.c \
    fortran/mpi/halo_grid.c fortran/mpi/join.h fortran/mpi/message.c fortran/mpi/migration.c \
    fortran/mpi/transpose.c
libdavit_fortran_la_SOURCES += fortran/loops/loop.h fortran/loops/loops.f90 \
    fortran/loops/operand.c fortran/loops/run.c fortran/loops/source.c fortran/loops/variant.c
EXTRA_DIST += fortran/fill.inc fortran/handle.inc fortran/indexed.inc fortran/pointer.inc \
    fortran/mpi/halo_exchange.inc

## Pointers to default logicals need one extension, which stays inside the library.
libdavit_fortran_la_FCFLAGS = $(AM_FCFLAGS:f2018=gnu -Wno-c-binding-type)

## Modules are written to fortran/. Make does not see `use`, so these rules give the order.
f_obj = fortran/libdavit_fortran_la-
f_mpi_obj = fortran/mpi/libdavit_mpi_fortran_la-
fortran_parts = $(f_obj)copies.lo $(f_obj)devices.lo $(f_obj)events.lo $(f_obj)fills.lo \
    $(f_obj)indexed.lo $(f_obj)launches.lo $(f_obj)memory.lo $(f_obj)mirrors.lo $(f_obj)modules.lo \
    $(f_obj)pointers.lo $(f_obj)reductions.lo $(f_obj)runtime.lo $(f_obj)streams.lo \
    $(f_obj)symbols.lo $(f_obj)textures.lo $(f_obj)traces.lo $(f_obj)views.lo $(f_obj)graphs.lo \
    $(f_obj)interop.lo
fortran_mpi_parts = $(f_mpi_obj)collectives.lo $(f_mpi_obj)comms.lo \
    $(f_mpi_obj)gather_scatter.lo $(f_mpi_obj)halos.lo $(f_mpi_obj)messages.lo \
    $(f_mpi_obj)migrations.lo $(f_mpi_obj)requests.lo $(f_mpi_obj)transposes.lo

$(f_obj)handles.lo $(f_mpi_obj)handles.lo: fortran/handle.inc
$(f_obj)pointers.lo: fortran/pointer.inc
$(f_obj)fills.lo: fortran/fill.inc
$(f_obj)indexed.lo: fortran/indexed.inc
$(f_obj)calls.lo: $(f_obj)constants.lo $(f_obj)handles.lo
$(fortran_parts) $(fortran_mpi_parts): $(f_obj)calls.lo
$(f_obj)copies.lo $(f_obj)interop.lo $(f_obj)mirrors.lo $(fortran_mpi_parts): $(f_obj)views.lo
fortran_loops = fortran/loops/libdavit_fortran_la-loops.lo
$(fortran_loops): $(f_obj)handles.lo
$(f_obj)davit.lo: $(fortran_parts) $(fortran_loops)
$(f_mpi_obj)transports.lo: $(f_obj)calls.lo $(f_mpi_obj)constants.lo
$(fortran_mpi_parts): $(f_mpi_obj)handles.lo $(f_mpi_obj)transports.lo
$(f_mpi_obj)halos.lo: fortran/mpi/halo_exchange.inc $(f_mpi_obj)transposes.lo
$(f_mpi_obj)messages.lo: $(f_mpi_obj)requests.lo
$(f_mpi_obj)davit_mpi.lo: $(f_obj)davit.lo $(fortran_mpi_parts)

## What the objects of a program that says `use davit` or `use davit_mpi` depend on.
davit_module = $(f_obj)davit.lo
davit_mpi_modules = $(davit_module) $(f_mpi_obj)davit_mpi.lo

## Some compilers read the modules behind the two public ones, so all are installed.
if HAVE_FORTRAN
install-data-local: install-fortran-modules
uninstall-local: uninstall-fortran-modules
endif

install-fortran-modules: $(lib_LTLIBRARIES)
	$(MKDIR_P) "$(DESTDIR)$(fortranmoduledir)"
	$(INSTALL_DATA) fortran/davit*.mod "$(DESTDIR)$(fortranmoduledir)"

uninstall-fortran-modules:
	rm -f "$(DESTDIR)$(fortranmoduledir)"/davit*.mod

CLEANFILES += fortran/*.mod fortran/*.smod
