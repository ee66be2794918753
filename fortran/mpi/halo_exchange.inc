! The interface of a call that moves the fields of a halo plan, whose name is HALO_CALL.
    subroutine HALO_CALL(halo, &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, &
        stream, fields, depth, upper_depth, shared, field_axes, stat, errmsg) &
        bind(C, name=HALO_LABEL)
      import
      implicit none (type, external)
      type(davit_halo), intent(in) :: halo
      type(*), dimension(..), intent(inout), target, optional :: &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16
      type(davit_stream), intent(in), optional :: stream
      type(davit_view), intent(in), optional :: fields(:)
      type(*), intent(in), optional :: depth(:), upper_depth(:), shared(:,:), field_axes(:,:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine HALO_CALL
#undef HALO_CALL
#undef HALO_LABEL
