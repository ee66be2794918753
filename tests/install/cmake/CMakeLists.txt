# A user's CMake project, which finds an installed Davit.
cmake_minimum_required(VERSION 3.13)
project(davit_user C Fortran)

find_package(Davit 0.1 REQUIRED COMPONENTS mpi_fortran)

add_executable(tour-c ../tour.c)
target_link_libraries(tour-c PRIVATE Davit::davit)

foreach(tour tour tour_queued tour_step)
  add_executable(${tour} ../${tour}.f90)
  target_link_libraries(${tour} PRIVATE Davit::mpi_fortran)
endforeach()

add_executable(tour_loops ../tour_loops.f90)
davit_enable_loops(tour_loops)

# A library whose only tie to Davit is its marked loop, and a program over it.
set(heat ${CMAKE_CURRENT_SOURCE_DIR}/../../../examples/heat)
file(GLOB sources ${heat}/*.f90)
list(FILTER sources EXCLUDE REGEX "/diffusion.f90$")
add_library(diffusion STATIC ${heat}/diffusion.f90)
add_executable(heat ${sources})
target_link_libraries(heat PRIVATE diffusion Davit::mpi_fortran)
davit_enable_loops(diffusion heat)

# pkg-config's imported targets work too.
find_package(MPI REQUIRED COMPONENTS Fortran)
find_package(PkgConfig REQUIRED)
pkg_check_modules(davit REQUIRED IMPORTED_TARGET davit-mpi-fortran)
add_executable(tour-by-pkg-config ../tour.f90)
target_link_libraries(tour-by-pkg-config PRIVATE PkgConfig::davit MPI::MPI_Fortran)
