## Gather-scatter and transposes in Fortran.

libdavit_mpi_fortran_la_SOURCES += fortran/mpi/gs.c fortran/mpi/transpose.c \
    fortran/mpi/gather_scatter.f90 fortran/mpi/plan_handles.F90 fortran/mpi/transposes.f90
fortran_plan_parts = $(f_mpi_obj)gather_scatter.lo $(f_mpi_obj)transposes.lo

$(f_mpi_obj)plan_handles.lo: fortran/handle.inc
$(fortran_plan_parts): $(f_obj)calls.lo $(f_obj)views.lo $(f_mpi_obj)handles.lo \
    $(f_mpi_obj)plan_handles.lo
$(f_mpi_obj)transposes.lo: $(f_mpi_obj)gather_scatter.lo
$(f_mpi_obj)davit_mpi.lo: $(fortran_plan_parts)
