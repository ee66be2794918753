! Fails without stat=, in the way that its argument names. stop.sh runs it.
program stop_alone
  use davit
  implicit none (type, external)

  character(8) :: way
  character(80) :: why
  real :: short(2), long(3)

  long = 0
  call get_command_argument(1, way)
  print '(a)', 'before'
  if (way == 'array') call davit_copy(short, long, errmsg=why)
  if (way == 'plain') call davit_device_set(-1)
  print '(a)', 'after'
end program stop_alone
