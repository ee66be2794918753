! Migration of particles. Integer arguments of type(*) may have any kind, but counts and
! destinations have 32 or 64 bits.
module davit_migrations_m
  use davit_comm_handle_m
  use davit_migration_handle_m
  use davit_transports_m
  use davit_views_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_migration_create, davit_migration_exchange, davit_migration_needed
  public :: davit_migration_collect, davit_migration_query, davit_migration_destroy

  interface
    ! `components_first` is a logical.
    subroutine davit_migration_create(migration, comm, ranks, room, components_first, &
        stat, errmsg) bind(C, name="davit_fortran_migration_create")
      import
      implicit none (type, external)
      type(davit_migration), intent(inout) :: migration
      type(davit_comm), intent(in) :: comm
      type(*), intent(in) :: ranks(:)
      type(*), intent(in), optional :: room(..), components_first(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_migration_create

    ! Takes up to 16 fields, or any number as views.
    subroutine davit_migration_exchange(migration, count, destinations, &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, &
        stream, fields, stat, errmsg) &
        bind(C, name="davit_fortran_migration_exchange")
      import
      implicit none (type, external)
      type(davit_migration), intent(in) :: migration
      type(*), intent(inout), target :: count(..)
      type(*), intent(in), target :: destinations(..)
      type(*), dimension(..), intent(inout), target, optional :: &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16
      type(davit_stream), intent(in), optional :: stream
      type(davit_view), intent(in), optional :: fields(:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_migration_exchange

    subroutine davit_migration_needed(length, migration, room, stat, errmsg) &
        bind(C, name="davit_fortran_migration_needed")
      import
      implicit none (type, external)
      integer(c_int64_t), intent(inout) :: length
      type(davit_migration), intent(in) :: migration
      integer(c_int64_t), intent(inout), optional :: room
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_migration_needed

    subroutine davit_migration_collect(migration, count, &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, &
        stream, fields, stat, errmsg) &
        bind(C, name="davit_fortran_migration_collect")
      import
      implicit none (type, external)
      type(davit_migration), intent(in) :: migration
      type(*), intent(inout), target :: count(..)
      type(*), dimension(..), intent(inout), target, optional :: &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16
      type(davit_stream), intent(in), optional :: stream
      type(davit_view), intent(in), optional :: fields(:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_migration_collect
  end interface

  procedure(c_on_handle), bind(C, name="davit_migration_destroy") :: c_migration_destroy
  procedure(c_rank_query), bind(C, name="davit_migration_query") :: c_migration_query

contains

  subroutine davit_migration_query(info, migration, rank, stat, errmsg)
    type(davit_transport_info), intent(inout) :: info
    type(davit_migration), intent(in) :: migration
    integer(c_int), intent(in) :: rank
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call ask_transport(c_migration_query, info, migration%handle, rank, stat, errmsg)
  end subroutine davit_migration_query

  subroutine davit_migration_destroy(migration, stat, errmsg)
    type(davit_migration), intent(inout) :: migration
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_migration_destroy, migration%handle, stat, errmsg)
  end subroutine davit_migration_destroy

end module davit_migrations_m
