## make installcheck: the tours, built as a user would build them, through pkg-config alone.

EXTRA_DIST += tests/install/adopt tests/install/build tests/install/cmake/CMakeLists.txt \
    tests/install/cmake.sh tests/install/fpm/fpm.toml tests/install/headers.sh \
    tests/install/libraries.sh tests/install/tour.c tests/install/tour.f90 \
    tests/install/tour_loops.f90 tests/install/tour_queued.f90 tests/install/tour_step.f90 \
    tests/compilers/aarch64 tests/compilers/run

installcheck-local:
	@export PKG_CONFIG='$(PKG_CONFIG)' \
	    PKG_CONFIG_PATH="$(pkgconfigdir)$${PKG_CONFIG_PATH:+:$$PKG_CONFIG_PATH}" \
	    MPI_CPPFLAGS='$(MPI_CPPFLAGS)' FC_NAME='$(FC_NAME)'; \
	unset DAVIT_PLUGIN_PATH; \
	test -n '$(PC_RPATH)' || \
	    export LD_LIBRARY_PATH="$(libdir)$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH}"; \
	CFLAGS='$(CFLAGS)' FCFLAGS='$(FCFLAGS)' LDFLAGS='$(LDFLAGS)' \
	    MPI_FCFLAGS='$(MPI_FCFLAGS)' MPI_FCLIBS='$(MPI_FCLIBS)' \
	    $(SHELL) $(top_srcdir)/tests/install/build && $(run_tests) --installed

script_tests += tests/install/names.sh
test_options += tests/install/names.sh:backends=host

## make abi-check compares the shared libraries with the baseline, and make abi-baseline renews it.
EXTRA_DIST += tests/abi

abi-check abi-baseline: $(lib_LTLIBRARIES)
	@$(SHELL) $(top_srcdir)/tests/abi/abi $(@:abi-%=%) .libs

.PHONY: abi-check abi-baseline
