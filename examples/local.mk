## Examples. Each checks its own answer, so make check runs them; some through tests/fortran/*.sh.

if HAVE_MPI_FORTRAN
noinst_PROGRAMS += examples/cg/cg
endif
if HAVE_MPI_LOOPS
noinst_PROGRAMS += examples/heat/heat
endif
heat_marked = examples/heat/diffusion.f90 examples/heat/report.f90 examples/heat/heat.f90
heat_translated = examples/heat/diffusion.loops.f90 examples/heat/report.loops.f90 \
    examples/heat/heat.loops.f90
EXTRA_DIST += $(heat_marked)
CLEANFILES += $(heat_translated)
$(heat_translated): $(heat_marked) loops/davit-loops
	$(translate) $(top_srcdir)/$(@:.loops.f90=.f90) >$@
examples_heat_heat_SOURCES = examples/heat/options.f90
nodist_examples_heat_heat_SOURCES = $(heat_translated)
examples_heat_heat_FCFLAGS = $(mpi_fcflags)
examples_heat_heat_LDADD = $(mpi_fortran_ldadd)
heat_obj = examples/heat/heat-
$(examples_heat_heat_OBJECTS): $(davit_mpi_modules)
$(heat_obj)report.loops.$(OBJEXT): $(heat_obj)diffusion.loops.$(OBJEXT)
$(heat_obj)heat.loops.$(OBJEXT): $(heat_obj)options.$(OBJEXT) $(heat_obj)report.loops.$(OBJEXT)

fortran_mpi_tests += examples/cg/cg
test_options += examples/cg/cg:ranks=1,2,3,4
examples_cg_cg_SOURCES = examples/cg/cg.f90
examples_cg_cg_FCFLAGS = $(mpi_fcflags)
examples_cg_cg_LDADD = $(mpi_fortran_ldadd)
$(examples_cg_cg_OBJECTS): $(davit_mpi_modules)

if HAVE_FORTRAN
noinst_PROGRAMS += examples/table/table
endif
fortran_tests += examples/table/table
examples_table_table_SOURCES = examples/table/table.f90
examples_table_table_FCFLAGS = $(AM_FCFLAGS)
examples_table_table_LDADD = $(fortran_ldadd)
$(examples_table_table_OBJECTS): $(davit_module)

include examples/interop/local.mk
include examples/poisson/local.mk
include examples/water/local.mk
