## Tests of README.md and docs/. Each block of c, c++ or fortran there is one of these:
##
##   an excerpt   It follows a line <!-- from PATH -->, and its lines occur in that file, in order.
##   a program    It has a `program` or a `main`. It is listed below, and runs on every back end. If
##                its page has a block of `output`, it prints just that. A page has at most one.
##   a kernel     It has the dialect's declarations, or is c++. It is compiled as a file.
##   a fragment   Any other is compiled as the body of a procedure, with the variables that
##                variables.txt gives its page.

script_tests += tests/docs/c.sh tests/docs/cuda.sh tests/docs/excerpts.sh tests/docs/fortran.sh \
    tests/docs/links.sh tests/docs/programs.sh tests/docs/reference.sh
test_options += tests/docs/*:backends=host tests/docs/programs.sh:backends=host,check,gpu
EXTRA_DIST += tests/docs/blocks.awk tests/docs/common.sh tests/docs/variables.txt

if HAVE_MPI
check_PROGRAMS += tests/docs/c
endif
if HAVE_FORTRAN
check_PROGRAMS += tests/docs/fortran
endif
if HAVE_MPI_FORTRAN
check_PROGRAMS += tests/docs/mpi tests/docs/step0 tests/docs/step1
endif
if HAVE_MPI_LOOPS
check_PROGRAMS += tests/docs/relax tests/docs/step2 tests/docs/step3 tests/docs/step4
endif

docs_blocks = $(top_srcdir)/tests/docs/blocks.awk
docs_extract = $(AM_V_GEN)$(MKDIR_P) tests/docs && $(AWK) -v only=program -f $(docs_blocks)
CLEANFILES += tests/docs/c.c tests/docs/fortran.f90 tests/docs/mpi.f90

tests/docs/c.c: docs/c.md $(docs_blocks)
	$(docs_extract) $(top_srcdir)/docs/c.md >$@
nodist_tests_docs_c_SOURCES = tests/docs/c.c
tests_docs_c_CPPFLAGS = $(mpi_cppflags)
tests_docs_c_LDADD = $(mpi_ldadd)

tests/docs/mpi.f90: docs/mpi.md $(docs_blocks)
	$(docs_extract) $(top_srcdir)/docs/mpi.md >$@
nodist_tests_docs_mpi_SOURCES = tests/docs/mpi.f90
tests_docs_mpi_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_docs_mpi_LDADD = $(mpi_fortran_ldadd)
$(tests_docs_mpi_OBJECTS): $(davit_mpi_modules)

tests/docs/fortran.f90: docs/fortran.md $(docs_blocks)
	$(docs_extract) $(top_srcdir)/docs/fortran.md >$@
nodist_tests_docs_fortran_SOURCES = tests/docs/fortran.f90
tests_docs_fortran_LDADD = $(fortran_ldadd)
$(tests_docs_fortran_OBJECTS): $(davit_module)

## The tutorial is compiled from copies, since all that lies in docs/ goes into the tarball.
docs_steps = tests/docs/step0.f90 tests/docs/step1.f90
docs_marked = tests/docs/relax.f90 tests/docs/step2.f90 tests/docs/step3.f90 tests/docs/step4.f90
CLEANFILES += $(docs_steps) $(docs_marked)
$(docs_steps): $(docs_steps:tests/docs/%=docs/tutorial/%)
	$(AM_V_GEN)$(MKDIR_P) tests/docs && cat $(top_srcdir)/docs/tutorial/$(@F) >$@
$(docs_marked): $(docs_marked:tests/docs/%=docs/tutorial/%) loops/davit-loops
	$(translate) $(top_srcdir)/docs/tutorial/$(@F) >$@

nodist_tests_docs_relax_SOURCES = tests/docs/relax.f90
tests_docs_relax_FCFLAGS = $(fortran_test_flags)
tests_docs_relax_LDADD = $(fortran_ldadd)
$(tests_docs_relax_OBJECTS): $(davit_module)

nodist_tests_docs_step0_SOURCES = tests/docs/step0.f90
tests_docs_step0_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_docs_step0_LDADD = $(mpi_fortran_ldadd)
$(tests_docs_step0_OBJECTS): $(davit_mpi_modules)

nodist_tests_docs_step1_SOURCES = tests/docs/step1.f90
tests_docs_step1_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_docs_step1_LDADD = $(mpi_fortran_ldadd)
$(tests_docs_step1_OBJECTS): $(davit_mpi_modules)

nodist_tests_docs_step2_SOURCES = tests/docs/step2.f90
tests_docs_step2_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_docs_step2_LDADD = $(mpi_fortran_ldadd)
$(tests_docs_step2_OBJECTS): $(davit_mpi_modules)

nodist_tests_docs_step3_SOURCES = tests/docs/step3.f90
tests_docs_step3_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_docs_step3_LDADD = $(mpi_fortran_ldadd)
$(tests_docs_step3_OBJECTS): $(davit_mpi_modules)

nodist_tests_docs_step4_SOURCES = tests/docs/step4.f90
tests_docs_step4_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_docs_step4_LDADD = $(mpi_fortran_ldadd)
$(tests_docs_step4_OBJECTS): $(davit_mpi_modules)
