## Examples. One in Fortran with MPI goes under `if HAVE_MPI_FORTRAN`, as heat does; one in C
## has _LDADD = $(davit_ldadd).

if HAVE_MPI_FORTRAN
noinst_PROGRAMS += examples/heat/heat
endif
examples_heat_heat_SOURCES = examples/heat/options.f90 examples/heat/report.f90 \
    examples/heat/heat.f90
examples_heat_heat_FCFLAGS = $(mpi_fcflags)
examples_heat_heat_LDADD = $(mpi_fortran_ldadd)
heat_obj = examples/heat/heat-
$(examples_heat_heat_OBJECTS): $(davit_mpi_modules)
$(heat_obj)heat.$(OBJEXT): $(heat_obj)options.$(OBJEXT) $(heat_obj)report.$(OBJEXT)

if HAVE_FORTRAN
noinst_PROGRAMS += examples/table/table
endif
examples_table_table_SOURCES = examples/table/table.f90
examples_table_table_FCFLAGS = $(AM_FCFLAGS)
examples_table_table_LDADD = $(fortran_ldadd)
$(examples_table_table_OBJECTS): $(davit_module)

include examples/cg/local.mk
include examples/interop/local.mk
