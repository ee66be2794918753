! A halo plan on a grid: two panels side by side, whose columns are dealt out as blocks. The left
! side is a wall, and the upper side of the second panel is folded.
program halo_grid
  use mpi_f08
  use davit_mpi
  use support
  implicit none (type, external)

  integer, parameter :: ny = 3
  type(davit_comm) :: comm
  type(davit_halo) :: plan
  type(davit_box) :: panel, blocks(2)
  type(davit_halo_seam) :: seams(2)
  type(davit_halo_field) :: fields(2)
  real(real64), pointer :: p(:,:,:) => null(), v(:,:,:) => null()
  real(real64) :: hp(0:2, 0:ny+1, 2), hv(0:2, 0:ny+2, 2)
  integer :: me, nx, j, b

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, nx)
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call davit_mpi_select_device(MPI_COMM_WORLD)
  call davit_comm_create(comm, MPI_COMM_WORLD)
  call davit_alloc(p, [2, ny + 1, 2], lbounds=[0, 0, 1])
  call davit_alloc(v, [2, ny + 2, 2], lbounds=[0, 0, 1])

  panel = davit_box(extent=[nx, ny, 1])
  blocks = davit_box([me + 1, 1, 1], [1, ny, 1])
  seams(1) = davit_halo_seam([davit_box([nx + 1, 1, 1], [0, ny, 1]), &
                              davit_box([1, 1, 1], [0, ny, 1])], panels=[1, 2])
  seams(2) = davit_halo_seam(davit_box([1, ny + 1, 1], [nx, 0, 1]), panels=2, axes=[-1, -2, 3])
  fields(1)%walls(1, 1) = DAVIT_WALL_CONSTANT
  fields(1)%values(1, 1) = 0.5_real64
  fields(2) = davit_halo_field(vector=1, component=2, walls=DAVIT_WALL_ODD)
  fields(2)%stagger(2) = DAVIT_STAGGER_BOTH

  call davit_halo_create_on_grid(plan, comm, [1, 1], [panel, panel], blocks, fields, &
                                 block_panels=[1, 2], seams=seams)
  hp = 0
  hv = 0
  do b = 1, 2
    hp(1, 1:ny, b) = [(cell(me + 1 + nx*(b - 1), j), j = 1, ny)]
    hv(1, 1:ny+1, b) = [(cell(me + 1 + nx*(b - 1), j), j = 1, ny + 1)]
  end do
  call davit_copy(p, hp)
  call davit_copy(v, hv)
  call davit_halo_exchange(plan, p, v)
  call davit_copy(hp, p)
  call davit_copy(hv, v)
  call expect(hp(0, 2, 1) == merge(0.5_real64, cell(me, 2), me == 0), 'a constant wall')
  call expect(hp(0, 2, 2) == cell(me + nx, 2), 'a seam between panels')
  call expect(hv(1, 0, 1) == -cell(me + 1, 2), 'an odd reflection about a face')
  call expect(hp(1, ny + 1, 2) == cell(2*nx - me, ny), 'a scalar across a fold')
  call expect(hv(1, ny + 2, 2) == -cell(2*nx - me, ny), 'a vector across a fold')

  call davit_fill(p, 1)
  call davit_halo_accumulate(plan, p, v)
  call davit_halo_start_accumulate(plan, p, v)
  call davit_halo_finish(plan)
  call davit_copy(hp, p)
  call expect(hp(1, 2, 1) == merge(3, 5, me == 0), 'ghosts are added to their owners')
  call davit_halo_destroy(plan)

  call davit_halo_create_on_grid(plan, comm, [1, 1], [panel], blocks(1:1), fields(1:1), &
                                 periodic=[.true., .false.])
  call davit_fill(p(1, :, 1), me)
  call davit_halo_exchange(plan, p(:, :, 1))
  call davit_copy(hp, p)
  call expect(hp(0, 2, 1) == modulo(me - 1, nx), 'a periodic axis')
  call davit_halo_destroy(plan)

  call davit_halo_create_on_grid(plan, comm, [1, 1], [panel], blocks(1:0), &
                                 [davit_halo_field(vector=1, component=min(me, 1))], &
                                 stat=stat, errmsg=why)
  call expect(stat == DAVIT_ERROR_ARGUMENT .and. davit_is_null(plan), 'every rank fails')

  call davit_free(p)
  call davit_free(v)
  call davit_comm_destroy(comm)
  call MPI_Finalize()
  call conclude()

contains

  real(real64) function cell(i, j)
    integer, intent(in) :: i, j

    cell = 10*i + j
  end function cell

end program halo_grid
