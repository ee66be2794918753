! Shallow water in a walled basin with an island, on a staggered grid, with tracer particles.
!
! davit-loops mpifort water.f90 $(pkg-config --cflags --libs davit-mpi-fortran) -o water
! mpirun -n 4 ./water
!
! The basin is cut into square blocks, and the island is one that no rank holds. Cells have a width
! of 1, and gravity is 1. The results have the same bits on any number of ranks.
program water
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use mpi_f08
  use davit
  use davit_mpi
  implicit none (type, external)

  integer, parameter :: n = 12, across = 4, up = 3, island(2) = [3, 2]   ! blocks of n by n cells
  integer, parameter :: steps = 100, tracers = (across*up - 1)*n*n
  real(dp), parameter :: dt = 0.25_dp

  ! These arrays are on the device. The last dimension of a field counts this rank's blocks.
  real(dp), pointer, contiguous, dimension(:,:,:) :: h => null(), u => null(), v => null(), &
                                                     h1 => null(), u1 => null(), v1 => null()
  real(dp), pointer, contiguous :: x(:,:) => null()
  integer, pointer, contiguous :: id(:) => null(), owner(:) => null(), held(:) => null()

  ! For each block of the basin: its rank, and its number there. For each of ours: its corner.
  integer :: rank_of(across, up), number_of(across, up), corner(2, across*up)
  type(davit_comm) :: comm
  type(davit_halo) :: halo
  type(davit_migration) :: migration
  type(davit_stream) :: stream
  real(dp) :: first_mass
  logical :: right
  integer :: level, me, ranks, blocks, step

  call MPI_Init_thread(MPI_THREAD_MULTIPLE, level)   ! lets exchanges between nodes be queued
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call davit_mpi_select_device(MPI_COMM_WORLD)
  call davit_comm_create(comm, MPI_COMM_WORLD, queued=.true.)
  call davit_stream_create(stream)
  call davit_stream_set(stream)   ! from here on, loops and exchanges are queued

  call deal_blocks()
  call make_plans()
  call fill_basin()
  first_mass = total(h(1:n, 1:n, :))
  do step = 1, steps
    call davit_halo_exchange(halo, h, u, v)
    call move_water()
    call move_tracers()
    call davit_migration_exchange(migration, held(1), owner, x, id)
  end do
  call davit_stream_sync(stream)   ! reports any error of the queued work
  call report(right)

  call free_arrays()
  call davit_migration_destroy(migration)
  call davit_halo_destroy(halo)
  call davit_stream_destroy(stream)
  call davit_comm_destroy(comm)
  call davit_finalize()
  call MPI_Finalize()
  if (.not. right) stop 1, quiet=.true.

contains

  subroutine deal_blocks()
    integer :: dealt, i, j

    rank_of = MPI_PROC_NULL
    number_of = 0
    corner = 0
    blocks = 0
    dealt = 0
    do j = 1, up
      do i = 1, across
        if (all([i, j] == island)) cycle
        rank_of(i, j) = dealt*ranks/(across*up - 1)
        dealt = dealt + 1
        if (rank_of(i, j) /= me) cycle
        blocks = blocks + 1
        number_of(i, j) = blocks
        corner(:, blocks) = n*[i - 1, j - 1]
      end do
    end do
  end subroutine deal_blocks

  subroutine make_plans()
    type(davit_halo_field) :: cells, x_faces, y_faces
    logical :: near(across, up)
    integer :: i, j, b

    ! Water slides along a wall, and does not cross it.
    cells%walls = DAVIT_WALL_EVEN
    x_faces = cells
    x_faces%stagger(1) = DAVIT_STAGGER_BOTH
    x_faces%walls(:, 1) = DAVIT_WALL_ODD
    y_faces = cells
    y_faces%stagger(2) = DAVIT_STAGGER_BOTH
    y_faces%walls(:, 2) = DAVIT_WALL_ODD
    call davit_halo_create_on_grid(halo, comm, width=[1, 1], &
                                   panels=[davit_box(extent=[across*n, up*n, 1])], &
                                   blocks=[(davit_box([corner(:, b) + 1, 1], [n, n, 1]), &
                                            b = 1, blocks)], &
                                   fields=[cells, x_faces, y_faces])

    ! In a step, a tracer gets no further than the next block.
    do concurrent (j = 1:up, i = 1:across)
      near(i, j) = any(rank_of(max(i-1, 1):min(i+1, across), max(j-1, 1):min(j+1, up)) == me)
    end do
    call davit_migration_create(migration, comm, pack(rank_of, near), room=8*n)
  end subroutine make_plans

  ! A hill of water at rest, and a tracer in each cell. The exchange leaves the ghosts on the island
  ! alone, so they stay dry.
  subroutine fill_basin()
    real(dp) :: east, north
    integer :: i, j, b, p

    call davit_alloc(h, [n + 1, n + 1, blocks], lbounds=[0, 0, 1], zero=.true.)
    call davit_alloc(u, [n + 2, n + 1, blocks], lbounds=[0, 0, 1], zero=.true.)
    call davit_alloc(v, [n + 1, n + 2, blocks], lbounds=[0, 0, 1], zero=.true.)
    call davit_alloc(h1, ubound(h), lbounds=lbound(h), zero=.true.)
    call davit_alloc(u1, ubound(u), lbounds=lbound(u), zero=.true.)
    call davit_alloc(v1, ubound(v), lbounds=lbound(v), zero=.true.)
    call davit_alloc(x, [tracers, 2], zero=.true.)
    call davit_alloc(id, [tracers], zero=.true.)
    call davit_alloc(owner, [tracers])
    call davit_alloc(held, [1])
    call davit_fill(held, n*n*blocks)
    !$davit loop
    do b = 1, blocks
      do j = 1, n
        do i = 1, n
          east = corner(1, b) + i - 0.5_dp
          north = corner(2, b) + j - 0.5_dp
          h(i, j, b) = 1 + 0.5_dp*max(1 - ((east - 14)**2 + (north - 15)**2)/100, 0.0_dp)**2
          p = i + n*(j - 1 + n*(b - 1))
          x(p, 1) = east
          x(p, 2) = north
          id(p) = corner(1, b) + i + across*n*(corner(2, b) + j - 1)
        end do
      end do
    end do
  end subroutine fill_basin

  ! The flow from the old depth, and then the depth from the new flow. Two blocks both compute the
  ! face between them, from the same numbers.
  subroutine move_water()
    real(dp) :: other, change
    integer :: i, j, b

    !$davit loop
    do concurrent (b = 1:blocks, j = 1:n, i = 1:n + 1)
      other = (v(i-1, j, b) + v(i, j, b) + v(i-1, j+1, b) + v(i, j+1, b))/4
      change = h(i-1, j, b) - h(i, j, b) - u(i, j, b)*(u(i+1, j, b) - u(i-1, j, b))/2 - &
               other*(u(i, j+1, b) - u(i, j-1, b))/2
      u1(i, j, b) = merge(u(i, j, b) + dt*change, 0.0_dp, min(h(i-1, j, b), h(i, j, b)) > 0)
    end do
    !$davit loop
    do concurrent (b = 1:blocks, j = 1:n + 1, i = 1:n)
      other = (u(i, j-1, b) + u(i, j, b) + u(i+1, j-1, b) + u(i+1, j, b))/4
      change = h(i, j-1, b) - h(i, j, b) - v(i, j, b)*(v(i, j+1, b) - v(i, j-1, b))/2 - &
               other*(v(i+1, j, b) - v(i-1, j, b))/2
      v1(i, j, b) = merge(v(i, j, b) + dt*change, 0.0_dp, min(h(i, j-1, b), h(i, j, b)) > 0)
    end do
    !$davit loop
    do concurrent (b = 1:blocks, j = 1:n, i = 1:n)
      change = flux(u1(i, j, b), h(i-1, j, b), h(i, j, b)) - &
               flux(u1(i+1, j, b), h(i, j, b), h(i+1, j, b)) + &
               flux(v1(i, j, b), h(i, j-1, b), h(i, j, b)) - &
               flux(v1(i, j+1, b), h(i, j, b), h(i, j+1, b))
      h1(i, j, b) = h(i, j, b) + dt*change
    end do
    call swap(h, h1)
    call swap(u, u1)
    call swap(v, v1)
  end subroutine move_water

  pure real(dp) function flux(speed, below, above)
    !$davit routine
    real(dp), intent(in) :: speed, below, above

    flux = speed*merge(below, above, speed > 0)
  end function flux

  subroutine swap(a, b)
    real(dp), pointer, contiguous, intent(inout) :: a(:,:,:), b(:,:,:)
    real(dp), pointer, contiguous :: first(:,:,:)

    first => a
    a => b
    b => first
  end subroutine swap

  ! Only the device knows how many tracers this rank holds, so the loop goes over all places.
  subroutine move_tracers()
    real(dp) :: east, north
    integer :: i, j, b, p

    !$davit loop
    do p = 1, tracers
      if (p > held(1)) cycle
      east = x(p, 1)
      north = x(p, 2)
      owner(p) = rank_of(int(east)/n + 1, int(north)/n + 1)
      if (owner(p) /= me) cycle   ! the last message had no room for it, which the wait will report
      b = number_of(int(east)/n + 1, int(north)/n + 1)
      i = int(east) - corner(1, b) + 1
      j = int(north) - corner(2, b) + 1
      east = east + dt*(u(i, j, b) + (east - int(east))*(u(i+1, j, b) - u(i, j, b)))
      north = north + dt*(v(i, j, b) + (north - int(north))*(v(i, j+1, b) - v(i, j, b)))
      owner(p) = rank_of(int(east)/n + 1, int(north)/n + 1)
      if (owner(p) == MPI_PROC_NULL) then   ! it would cut a corner of the island, and so waits
        owner(p) = me
      else
        x(p, 1) = east
        x(p, 2) = north
      end if
    end do
  end subroutine move_tracers

  ! The sum over all ranks, rounded once.
  real(dp) function total(terms)
    real(dp), intent(in) :: terms(..)
    type(davit_exact_sum) :: exact

    call davit_reduce(exact, terms, DAVIT_OP_EXACT_SUM)
    call davit_allreduce(exact, DAVIT_OP_EXACT_SUM, comm)
    total = exact%value
  end function total

  type(davit_location) function highest() result(crest)
    type(davit_location) :: crests(blocks)
    type(davit_view) :: cells
    integer :: b

    do b = 1, blocks
      cells = davit_view(h(1:n, 1:n, b), lbounds=corner(:, b) + 1)
      call davit_reduce(crests(b), cells, DAVIT_OP_MAXLOC)
    end do
    call davit_reduce(crest, crests, DAVIT_OP_MAXLOC)
    call davit_allreduce(crest, DAVIT_OP_MAXLOC, comm)
  end function highest

  ! No water may be lost but to rounding, and each wet cell's tracer must be there once.
  subroutine report(right)
    logical, intent(out) :: right
    type(davit_location) :: crest
    real(dp) :: mass, centre(2)
    integer :: copies(across*n, up*n), names(tracers), here, i, j, p

    mass = total(h(1:n, 1:n, :))
    crest = highest()
    call davit_copy(here, held(1))
    centre = [total(x(:here, 1)), total(x(:here, 2))]/tracers
    call davit_copy(names, id)
    copies = 0
    do p = 1, here
      i = mod(names(p) - 1, across*n) + 1
      j = (names(p) - 1)/(across*n) + 1
      copies(i, j) = copies(i, j) + 1
    end do
    call davit_allreduce(copies, DAVIT_OP_SUM, comm)
    right = abs(mass/first_mass - 1) < 1e-14_dp .and. count(copies == 1) == tracers .and. &
            sum(copies) == tracers
    if (me /= 0) return
    print "(a, es23.16, a, es23.16)", "mass   ", mass, ", at first", first_mass
    print "(a, es23.16, a, 2(1x, i0))", "crest  ", crest%value, " in cell", crest%index(:2)
    print "(a, 2es23.16, a, i0, a, i0)", "tracers", centre, " on average; ", count(copies == 1), &
      " of ", tracers
    print "(a)", merge("right", "WRONG", right)
  end subroutine report

  subroutine free_arrays()
    call davit_free(h)
    call davit_free(u)
    call davit_free(v)
    call davit_free(h1)
    call davit_free(u1)
    call davit_free(v1)
    call davit_free(x)
    call davit_free(id)
    call davit_free(owner)
    call davit_free(held)
  end subroutine free_arrays

end program water
