# A user's CMake project: it finds an installed Davit through pkg-config's imported targets.
cmake_minimum_required(VERSION 3.13)
project(davit_user C Fortran)

set(EXAMPLES ${CMAKE_CURRENT_SOURCE_DIR}/../../../examples)

find_package(MPI REQUIRED COMPONENTS Fortran)
find_package(PkgConfig REQUIRED)
pkg_check_modules(davit REQUIRED IMPORTED_TARGET davit)
pkg_check_modules(davit_fortran REQUIRED IMPORTED_TARGET davit-fortran)
pkg_check_modules(davit_mpi_fortran REQUIRED IMPORTED_TARGET davit-mpi-fortran)

pkg_get_variable(CMAKE_Fortran_COMPILER_LAUNCHER davit-fortran loops)

add_executable(tour-c ../tour.c)
target_link_libraries(tour-c PRIVATE PkgConfig::davit)

add_executable(table ${EXAMPLES}/table/table.f90)
target_link_libraries(table PRIVATE PkgConfig::davit_fortran)

add_executable(tour-fortran ../tour.f90)
target_link_libraries(tour-fortran PRIVATE PkgConfig::davit_mpi_fortran MPI::MPI_Fortran)

foreach(example heat cg)
  file(GLOB sources ${EXAMPLES}/${example}/*.f90)
  add_executable(${example} ${sources})
  target_link_libraries(${example} PRIVATE PkgConfig::davit_mpi_fortran MPI::MPI_Fortran)
endforeach()
