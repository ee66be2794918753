! Conjugate gradients for u - laplacian(u) = f on a mesh of triangles, with linear elements and
! no flux through the boundary.
!
! mpifort cg.f90 $(pkg-config --cflags --libs davit-mpi-fortran) -o cg
! mpirun -n 4 ./cg
!
! Each triangle keeps its own copy of its three nodes, and no global matrix is built: a product is
! one small matrix a triangle, and then a sum over the copies of each node. That sum needs only the
! nodes' global ids, so any mesh and any partition will do.
program cg
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08
  use davit
  use davit_mpi
  implicit none (type, external)

  character(*), parameter :: source(*) = [character(96) :: &
    '#include <davit_kernel.h>', &
    '#define AT DAVIT_AT', &
    '', &
    'DAVIT_KERNEL(multiply, over(i, e), out(double, 2, y, lbounds(1, 1)),', &
    '             in(double, 3, a, lbounds(1, 1, 1)), in(double, 2, x, lbounds(1, 1)))', &
    '{', &
    '    AT(y, i, e) = AT(a, i, 1, e) * AT(x, 1, e) + AT(a, i, 2, e) * AT(x, 2, e) +', &
    '                  AT(a, i, 3, e) * AT(x, 3, e);', &
    '}', &
    '', &
    'DAVIT_KERNEL(blend, over(i, e), inout(double, 2, y, lbounds(1, 1)), value(double, a),', &
    '             value(double, b), in(double, 2, x, lbounds(1, 1)))', &
    '{', &
    '    AT(y, i, e) = a * AT(y, i, e) + b * AT(x, i, e);', &
    '}', &
    '', &
    'DAVIT_KERNEL(inner, over(i, e), in(double, 2, x, lbounds(1, 1)),', &
    '             in(double, 2, y, lbounds(1, 1)), in(int, 2, copies, lbounds(1, 1)),', &
    '             sum(double, total))', &
    '{', &
    '    DAVIT_SUM(total, AT(x, i, e) * AT(y, i, e) / AT(copies, i, e));', &
    '}']

  integer, parameter :: n = 16   ! the unit square has 2*n*n triangles
  real(real64), parameter :: one = 1, pi = acos(-one), tolerance = 1e-8_real64

  ! These arrays are on the device: pass them, and never index them.
  real(real64), pointer :: a(:,:,:) => null()
  real(real64), pointer :: u(:,:) => null(), r(:,:) => null(), p(:,:) => null(), q(:,:) => null()
  integer, pointer :: copies(:,:) => null()
  integer(int64), allocatable :: ids(:,:)
  real(real64), allocatable :: matrices(:,:,:), loads(:,:), exact(:,:), answer(:,:)
  type(davit_comm) :: comm
  type(davit_gs) :: gs
  type(davit_module) :: kernels
  type(davit_kernel) :: multiply, blend, inner
  real(real64) :: rr, first, previous, alpha, weight, error
  integer :: ranks, me, local(2), iteration

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call make_mesh()
  local = shape(ids)

  call davit_mpi_select_device(MPI_COMM_WORLD)
  call davit_comm_create(comm, MPI_COMM_WORLD)
  call davit_gs_create(gs, comm, ids)
  call davit_module_create(kernels, source, name='cg')
  call davit_kernel_get(multiply, kernels, 'multiply')
  call davit_kernel_get(blend, kernels, 'blend')
  call davit_kernel_get(inner, kernels, 'inner')
  call davit_alloc(a, shape(matrices))
  call davit_alloc(u, local)
  call davit_alloc(r, local)
  call davit_alloc(p, local)
  call davit_alloc(q, local)
  call davit_alloc(copies, local)
  call davit_copy(a, matrices)

  ! An inner product must count each node once, however many copies it has.
  call davit_fill(copies, 1)
  call davit_gs_exchange(gs, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, copies)

  call davit_copy(r, loads)
  call davit_gs_exchange(gs, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, r)
  call davit_copy(p, r)
  call davit_fill(u, 0)
  rr = dot(r, r)
  first = rr
  do iteration = 1, 40*n
    call davit_launch(multiply, local, q, a, p)
    call davit_gs_exchange(gs, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, q)
    alpha = rr/dot(p, q)
    call davit_launch(blend, local, u, one, alpha, p)
    weight = -alpha   ! gfortran 16 cannot pass an expression to a launch
    call davit_launch(blend, local, r, one, weight, q)
    previous = rr
    rr = dot(r, r)
    if (rr <= tolerance**2*first) exit
    weight = rr/previous
    call davit_launch(blend, local, p, weight, one, r)
  end do

  ! The error is of second order in the mesh size. An entry that is not a number counts as wrong.
  call davit_copy(answer, u)
  error = maxval(merge(abs(answer - exact), huge(one), abs(answer) <= huge(one)))
  call davit_allreduce(error, DAVIT_OP_MAX, comm)
  if (me == 0) print '(i0,a,i0,a,es8.2)', ranks, ' ranks, ', iteration, ' iterations, error ', error

  call davit_free(copies)
  call davit_free(q)
  call davit_free(p)
  call davit_free(r)
  call davit_free(u)
  call davit_free(a)
  call davit_module_destroy(kernels)
  call davit_gs_destroy(gs)
  call davit_comm_destroy(comm)
  call davit_finalize()
  call MPI_Finalize()
  if (error > 8*one/n**2 .or. iteration > 40*n) stop 1, quiet=.true.

contains

  real(real64) function dot(x, y)
    real(real64), intent(in) :: x(:,:), y(:,:)

    dot = 0
    call davit_launch(inner, local, x, y, copies, dot)
    call davit_allreduce(dot, DAVIT_OP_SUM, comm)
  end function dot

  ! Stands in for a mesh reader: squares with shaken corners, each cut along either diagonal. A
  ! rank gets a run of the triangles.
  subroutine make_mesh()
    integer, parameter :: around(2,0:3) = reshape([0, 0, 1, 0, 1, 1, 0, 1], [2, 4])
    real(real64) :: at(2,3)
    integer :: before, count, e, k, square, corner, node(2)

    before = me*2*n*n/ranks
    count = (me + 1)*2*n*n/ranks - before
    allocate (ids(3,count), matrices(3,3,count), loads(3,count), exact(3,count), answer(3,count))
    do e = 1, count
      square = (before + e - 1)/2
      corner = 2*mod(before + e, 2) + merge(1, 0, sin(one*square**2) > 0)
      do k = 1, 3
        node = [mod(square, n), square/n] + around(:, mod(corner + k, 4))
        ids(k,e) = node(1) + (n + 1)*node(2)
        at(:,k) = (node + merge(0.2_real64*sin(one*ids(k,e)**2*[3, 7]), 0*one, mod(node, n) /= 0))/n
      end do
      call make_element(matrices(:,:,e), loads(:,e), exact(:,e), at)
    end do
  end subroutine make_mesh

  ! The triangle's corners go anticlockwise. The solution is cos(pi x) cos(pi y).
  pure subroutine make_element(matrix, load, solution, at)
    real(real64), intent(out) :: matrix(3,3), load(3), solution(3)
    real(real64), intent(in) :: at(2,3)
    real(real64), parameter :: mass(3,3) = reshape([2, 1, 1, 1, 2, 1, 1, 1, 2], [3, 3])*one/12
    real(real64) :: sides(2,3), area

    sides = cshift(at, 2, dim=2) - cshift(at, 1, dim=2)
    area = (sides(1,1)*sides(2,2) - sides(2,1)*sides(1,2))/2
    matrix = matmul(transpose(sides), sides)/(4*area) + area*mass
    solution = product(cos(pi*at), dim=1)
    load = (1 + 2*pi**2)*area*matmul(mass, solution)
  end subroutine make_element

end program cg
