! Conjugate gradients for u - laplacian(u) = f on a mesh of triangles, with linear elements and
! no flux through the boundary.
!
! mpifort cg.f90 $(pkg-config --cflags --libs davit-mpi-fortran) -o cg && mpirun -n 4 ./cg
!
! Each triangle keeps its own copy of its three nodes, and no global matrix is built: a product is
! one small matrix a triangle, and then a sum over the copies of each node. That sum needs only the
! nodes' global ids, so any mesh and any partition will do.
program cg
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08
  use davit_mpi
  implicit none (type, external)

  character(*), parameter :: source(*) = [character(96) :: &
    '#include <davit_kernel.h>', &
    '#define AT DAVIT_AT', &
    'DAVIT_KERNEL(multiply, over(i, e), out(double, 2, y), in(double, 3, a), in(double, 2, x)) {', &
    '    AT(y, i, e) = AT(a, i, 1, e) * AT(x, 1, e) + AT(a, i, 2, e) * AT(x, 2, e) +', &
    '                  AT(a, i, 3, e) * AT(x, 3, e); }', &
    'DAVIT_KERNEL(advance, over(i, e), inout(double, 2, u), inout(double, 2, r),', &
    '             in(double, 2, p), in(double, 2, q), value(double, rr), value(double, pq)) {', &
    '    AT(u, i, e) += rr / pq * AT(p, i, e);', &
    '    AT(r, i, e) -= rr / pq * AT(q, i, e); }', &
    'DAVIT_KERNEL(turn, over(i, e), inout(double, 2, p), in(double, 2, r), value(double, next),', &
    '             value(double, rr)) { AT(p, i, e) = AT(r, i, e) + next / rr * AT(p, i, e); }', &
    'DAVIT_KERNEL(inner, over(i, e), in(double, 2, x), in(double, 2, y), in(int, 2, copies),', &
    '             sum(double, s)) { DAVIT_SUM(s, AT(x, i, e) * AT(y, i, e) / AT(copies, i, e)); }']

  integer, parameter :: n = 16   ! the unit square has 2*n*n triangles
  integer, parameter :: rr = 1, pq = 2, next = 3   ! in dots
  real(real64), parameter :: one = 1, pi = acos(-one), tolerance = 1e-8_real64

  ! These arrays are on the device: pass them, and never index them.
  real(real64), pointer :: a(:,:,:) => null(), dots(:) => null()
  real(real64), pointer :: u(:,:) => null(), r(:,:) => null(), p(:,:) => null(), q(:,:) => null()
  integer, pointer :: copies(:,:) => null()
  integer(int64), allocatable :: ids(:,:)
  real(real64), allocatable :: matrices(:,:,:), loads(:,:), exact(:,:), answer(:,:)
  type(davit_comm) :: comm
  type(davit_gs) :: gs
  type(davit_module) :: kernels
  type(davit_kernel) :: multiply, advance, turn, inner
  type(davit_stream) :: stream
  type(davit_graph) :: graph
  real(real64) :: first, now, error
  integer :: ranks, me, level, local(2), iteration

  call MPI_Init_thread(MPI_THREAD_MULTIPLE, level)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call make_mesh()
  local = shape(ids)
  call davit_mpi_select_device(MPI_COMM_WORLD)
  call davit_comm_create(comm, MPI_COMM_WORLD, queued=.true.)
  call davit_stream_create(stream)
  call davit_stream_set(stream)   ! from here on, calls are queued
  call davit_gs_create(gs, comm, ids)
  call davit_module_create(kernels, source, name='cg')
  call davit_kernel_get(multiply, kernels, 'multiply')
  call davit_kernel_get(advance, kernels, 'advance')
  call davit_kernel_get(turn, kernels, 'turn')
  call davit_kernel_get(inner, kernels, 'inner')
  call davit_alloc(a, shape(matrices))
  call davit_alloc(r, local)
  call davit_alloc(dots, [3])
  call davit_alloc(u, local, zero=.true.)
  call davit_alloc(q, local)
  call davit_alloc(copies, local)
  call davit_copy(a, matrices)
  call davit_copy(r, loads)
  ! An inner product must count each node once, however many copies it has.
  call davit_fill(copies, 1)
  call davit_gs_exchange(gs, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, copies)
  call davit_gs_exchange(gs, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, r)
  call davit_clone(p, r)
  call dot(dots(rr), r, r)
  call davit_copy(first, dots(rr))
  ! One iteration is recorded. Its scalars stay on the device, so the host waits only to test.
  call davit_graph_begin(stream)
  call davit_launch(multiply, local, q, a, p)
  call davit_gs_exchange(gs, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, q)
  call dot(dots(pq), p, q)
  call davit_launch(advance, local, u, r, p, q, dots(rr), dots(pq))
  call dot(dots(next), r, r)
  call davit_launch(turn, local, p, r, dots(next), dots(rr))
  call davit_copy(dots(rr), dots(next))
  call davit_graph_end(graph, stream)
  do iteration = 1, 40*n
    call davit_graph_launch(graph)
    if (mod(iteration, 10) /= 0) cycle
    call davit_copy(now, dots(rr))
    if (now <= tolerance**2*first) exit
  end do

  ! The error is of second order in the mesh size. An entry that is not a number counts as wrong.
  call davit_copy(answer, u)
  error = maxval(merge(abs(answer - exact), huge(one), abs(answer) <= huge(one)))
  call davit_allreduce(error, DAVIT_OP_MAX, comm)
  if (me == 0) print '(i0,a,i0,a,es8.2)', ranks, ' ranks, ', iteration, ' iterations, error ', error

  call davit_graph_destroy(graph)
  call davit_free(copies)
  call davit_free(q)
  call davit_free(p)
  call davit_free(r)
  call davit_free(u)
  call davit_free(dots)
  call davit_free(a)
  call davit_module_destroy(kernels)
  call davit_gs_destroy(gs)
  call davit_comm_destroy(comm)
  call davit_stream_destroy(stream)
  call davit_finalize()
  call MPI_Finalize()
  if (error > 8*one/n**2 .or. iteration > 40*n) stop 1, quiet=.true.

contains

  subroutine dot(total, x, y)
    real(real64), intent(inout), target :: total
    real(real64), intent(in) :: x(:,:), y(:,:)

    call davit_launch(inner, local, x, y, copies, total)
    call davit_allreduce(total, DAVIT_OP_SUM, comm)
  end subroutine dot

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
