! The command line of the heat solver.
module heat_options
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit
  use mpi_f08
  implicit none (type, external)
  private
  public :: read_options

  character(*), parameter :: usage = &
    'usage: heat [--size N] [--steps N] [--overlap]' // new_line('a') // new_line('a') // &
    'Solves the diffusion equation in a periodic cube, and checks the result.' // new_line('a') // &
    new_line('a') // &
    '  --size N    cells along each axis, from 4 to 16384 (default 128)' // new_line('a') // &
    '  --steps N   time steps, at least 1 (default 200)' // new_line('a') // &
    '  --overlap   update the inner cells while the halo travels' // new_line('a') // &
    '  --help      print this text'

contains

  ! Collective. Ends the program after --help or a bad option.
  subroutine read_options(n, steps, overlap, dims)
    integer, intent(out) :: n, steps
    logical, intent(out) :: overlap
    integer, intent(in) :: dims(3)
    character(256) :: word, value
    integer :: k, equals

    n = 128
    steps = 200
    overlap = .false.
    k = 0
    do while (k < command_argument_count())
      k = k + 1
      call get_command_argument(k, word)
      if (word == '--overlap') then
        overlap = .true.
        cycle
      end if
      equals = index(word, '=')
      if (equals > 1) then
        value = word(equals + 1:)
        word = word(:equals - 1)
      else
        k = k + 1
        call get_command_argument(k, value)
      end if

      select case (word)
      case ('--size')
        n = number(word, value, 4, 16384)
      case ('--steps')
        steps = number(word, value, 1, 999999999)
      case ('--overlap')
        call refuse('--overlap takes no value')
      case ('--help', '-h')
        call quit(output_unit, usage, 0)
      case default
        call refuse('unknown option "' // trim(word) // '"')
      end select
    end do
    if (n < maxval(dims)) call refuse('--size is too small for the ' // text(maxval(dims)) // &
                                      ' ranks along one axis')
  end subroutine read_options

  integer function number(option, value, least, most)
    character(*), intent(in) :: option, value
    integer, intent(in) :: least, most

    number = -1
    if (len_trim(value) <= 9 .and. verify(trim(value), '0123456789') == 0) then
      read (value, '(i9)') number
    end if
    if (number < least .or. number > most) then
      call refuse(trim(option) // ' takes a whole number from ' // text(least) // ' to ' // &
                  text(most) // ', not "' // trim(value) // '"')
    end if
  end function number

  function text(whole)
    integer, intent(in) :: whole
    character(:), allocatable :: text
    character(12) :: digits

    write (digits, '(i0)') whole
    text = trim(digits)
  end function text

  subroutine refuse(cause)
    character(*), intent(in) :: cause

    call quit(error_unit, 'heat: ' // cause // '; try --help', 2)
  end subroutine refuse

  subroutine quit(unit, message, status)
    integer, intent(in) :: unit, status
    character(*), intent(in) :: message
    integer :: me

    call MPI_Comm_rank(MPI_COMM_WORLD, me)
    if (me == 0) write (unit, '(a)') message
    flush (unit)
    call MPI_Finalize()
    stop status, quiet=.true.
  end subroutine quit

end module heat_options
