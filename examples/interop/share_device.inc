  ! Puts the directives' loops where Davit's device memory is, and stops if they do not run there.
  ! Call it before the first directive, and after davit_mpi_select_device.
  subroutine share_device(on_gpu)
#ifdef _OPENACC
    use openacc, only: acc_device_host, acc_device_not_host, acc_on_device, acc_set_device_num, &
      acc_set_device_type
#else
    use omp_lib, only: omp_get_initial_device, omp_is_initial_device, omp_set_default_device
#endif
    logical, intent(out) :: on_gpu
    character(:), allocatable :: backend
    integer :: device
    logical :: offloaded

    call davit_backend_name(backend)
    if (backend == 'check') error stop 'directives cannot reach the device memory of "check"'
    on_gpu = backend /= 'host'

    ! This makes Davit's context current. GCC's runtime then takes it, and makes no second one.
    call davit_device_get(device)
    call davit_device_set(device)

#ifdef _OPENACC
    if (on_gpu) then
      call acc_set_device_num(device, acc_device_not_host)
    else
      call acc_set_device_type(acc_device_host)
    end if
    !$acc parallel num_gangs(1) copyout(offloaded)
    offloaded = acc_on_device(acc_device_not_host)
    !$acc end parallel
#else
    call omp_set_default_device(merge(device, omp_get_initial_device(), on_gpu))
    !$omp target map(from: offloaded)
    offloaded = .not. omp_is_initial_device()
    !$omp end target
#endif
    if (offloaded .neqv. on_gpu) error stop 'the loops do not run on back end '//backend
  end subroutine share_device
