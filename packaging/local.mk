## What CMake, module systems and Spack read. pkg-config's files go with their libraries.
cmakedir = $(libdir)/cmake/Davit
nodist_cmake_DATA = packaging/DavitConfig.cmake packaging/DavitConfigVersion.cmake

modulefiledir = $(datadir)/modulefiles/davit
nodist_modulefile_DATA = packaging/modulefiles/$(PACKAGE_VERSION)

## A modulefile is named after its version.
packaging/modulefiles/$(PACKAGE_VERSION): packaging/modulefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp packaging/modulefile $@
CLEANFILES += $(nodist_modulefile_DATA)

EXTRA_DIST += packaging/spack_repo/davit/repo.yaml \
    packaging/spack_repo/davit/packages/davit/package.py
