# DAVIT_FORTRAN_COMPILER: must come before LT_INIT, which takes FC=no to mean no Fortran.
AC_DEFUN([DAVIT_FORTRAN_COMPILER], [
AC_ARG_ENABLE([fortran],
  [AS_HELP_STRING([--enable-fortran], [build the Fortran modules @<:@if possible@:>@])],
  [], [enable_fortran=auto])
test "$enable_fortran" = no && FC=no
AC_PROG_FC([gfortran flang flang-new ifx nvfortran ftn])
ac_fc_srcext=f90
])

# DAVIT_FORTRAN_MODULES: sets the flag that says where modules go, and the compiler's name, since
# only that compiler can read them.
AC_DEFUN([DAVIT_FORTRAN_MODULES], [
AC_MSG_CHECKING([how $FC is told where to write modules])
FC_MODULE_OUT=
mkdir conftest.dir
printf 'module probe\nend module\n' >conftest.dir/probe.f90
for flag in -J '-module ' '-module-dir ' -qmoddir= '-mdir ' '-em -ef -J'; do
  mkdir conftest.dir/out
  (cd conftest.dir && $FC $FCFLAGS ${flag}out -c probe.f90) >&AS_MESSAGE_LOG_FD 2>&1
  test -f conftest.dir/out/probe.mod && FC_MODULE_OUT=${flag}fortran && break
  rm -rf conftest.dir/out conftest.dir/*.mod
done
rm -rf conftest.dir
AC_MSG_RESULT([${FC_MODULE_OUT:-unknown}])
test -n "$FC_MODULE_OUT" || why="$FC has no known flag to place modules"

fc_banner=`$FC --version 2>&1 | sed '/./q'`
AS_CASE([$fc_banner],
  [*'GNU Fortran'*], [fc_name=gfortran fc_version=`$FC -dumpversion`],
  [*flang*], [fc_name=flang fc_version=$fc_banner],
  [set -- $FC; fc_name=`basename "$[1]"` fc_version=$fc_banner])
fc_version=`echo "$fc_version." | tr -cs '0-9.' '\n' | sed -n 's/^\([[0-9]][[0-9]]*\)\..*/\1/p' | sed q`
FC_NAME=$fc_name${fc_version:+-$fc_version}
])

# DAVIT_FORTRAN_HEADER: descriptors differ between compilers, so the C in fortran/ must see this
# compiler's header. Its directory may hold others that would hide the C compiler's own, so a
# header of one line forwards to it.
AC_DEFUN([DAVIT_FORTRAN_HEADER], [
AC_MSG_CHECKING([for the ISO_Fortran_binding.h of $FC])
AS_IF([test -z "$FC_BINDING_HEADER"], [
  set -- $FC
  fc_program=`command -v "$[1]"`
  fc_program=`readlink -f "$fc_program"`
  fc_bin=`AS_DIRNAME(["$fc_program"])`
  for dir in "`$FC -print-file-name=include 2>/dev/null`" "$fc_bin/../include/flang" \
      "$fc_bin/../include" "$fc_bin/../opt/compiler/include"; do
    test -f "$dir/ISO_Fortran_binding.h" && FC_BINDING_HEADER=$dir/ISO_Fortran_binding.h && break
  done])
AC_MSG_RESULT([${FC_BINDING_HEADER:-the one that $CC finds}])
AS_MKDIR_P([fortran/include])
rm -f fortran/include/ISO_Fortran_binding.h
AS_IF([test -n "$FC_BINDING_HEADER"],
  [printf '#pragma GCC system_header\n#include "%s"\n' "$FC_BINDING_HEADER" \
    >fortran/include/ISO_Fortran_binding.h])
])

# DAVIT_FORTRAN_DESCRIPTORS: a section must reach C through an assumed-rank dummy, uncopied.
AC_DEFUN([DAVIT_FORTRAN_DESCRIPTORS], [
AC_MSG_CHECKING([whether C can read the array descriptors of $FC])
cat >conftest-c.c <<'SOURCE'
#include <ISO_Fortran_binding.h>
int is_section(const CFI_cdesc_t *a)
{
    return a->rank == 2 && a->type == CFI_type_double && a->elem_len == 8 &&
           a->dim[[0]].extent == 3 && a->dim[[0]].sm == 16 && a->dim[[1]].sm == -40;
}
SOURCE
cat >conftest-f.f90 <<'SOURCE'
program probe
  use, intrinsic :: iso_c_binding
  implicit none (type, external)
  interface
    integer(c_int) function is_section(a) bind(C)
      import :: c_int
      type(*), intent(in) :: a(..)
    end function
  end interface
  real(c_double) :: a(5,4) = 0
  if (is_section(a(::2,4:1:-1)) /= 1) error stop 1
end program
SOURCE
AS_IF([! AM_RUN_LOG([$FC $FCFLAGS -c conftest-f.f90])],
  [why="$FC lacks the assumed-type, assumed-rank arguments of Fortran 2018"],
  [! AM_RUN_LOG([$CC -Ifortran/include $CPPFLAGS $CFLAGS -c conftest-c.c])],
  [why="ISO_Fortran_binding.h was not found; set FC_BINDING_HEADER"],
  [! AM_RUN_LOG([$FC $FCFLAGS $LDFLAGS conftest-f.$OBJEXT conftest-c.$OBJEXT -o conftest-f])],
  [why="$FC cannot link objects of $CC"],
  [test "$cross_compiling" != yes && ! AM_RUN_LOG([./conftest-f])],
  [why="the descriptors of $FC do not match ISO_Fortran_binding.h; set FC_BINDING_HEADER"])
rm -f conftest-c* conftest-f*
AS_IF([test -z "$why"], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
])

# DAVIT_FORTRAN_NEEDS(FEATURE, SOURCE): the source, which is preprocessed, must compile.
AC_DEFUN([DAVIT_FORTRAN_NEEDS], [DAVIT_STEP([
AC_MSG_CHECKING([whether $FC has $1])
cat >conftest-f.F90 <<'SOURCE'
$2
SOURCE
AS_IF([AM_RUN_LOG([$FC $FCFLAGS -c conftest-f.F90])], [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no]); why="$FC lacks $1"])
rm -f conftest-f*
])])

AC_DEFUN([DAVIT_FORTRAN_FEATURES], [
DAVIT_FORTRAN_NEEDS([a preprocessor for .F90 files], [
@%:@define LAST end
LAST])
DAVIT_FORTRAN_NEEDS([optional strings of assumed length in bind(C) interfaces], [
interface
  subroutine probe(text) bind(C)
    use, intrinsic :: iso_c_binding
    character(*, c_char), intent(inout), optional :: text
  end subroutine
end interface
end])
DAVIT_FORTRAN_NEEDS([assumed-rank pointers in generic bind(C) interfaces], [
use, intrinsic :: iso_c_binding
interface probe
  subroutine specific(array) bind(C)
    import :: c_double
    real(c_double), pointer, intent(inout) :: array(..)
  end subroutine
end interface
real(c_double), pointer, contiguous :: u(:,:)
call probe(u)
end])
DAVIT_FORTRAN_NEEDS([default logicals in bind(C) interfaces, which -std= in FCFLAGS forbids], [
interface
  subroutine probe(a) bind(C)
    logical, pointer :: a(..)
  end subroutine
end interface
end])
])

AC_DEFUN([DAVIT_FORTRAN], [
AC_ARG_VAR([FC_BINDING_HEADER], [full path of the Fortran compiler's ISO_Fortran_binding.h])
DAVIT_PART_BEGIN([$enable_fortran], [--disable-fortran])
DAVIT_STEP([AS_IF([test -z "$FC" || test "$FC" = no],
  [why="no Fortran compiler was found; set FC"],
  [DAVIT_TRY_FORTRAN([], [], [end], [], [why="$FC cannot build a program"])])])
DAVIT_STEP([DAVIT_FORTRAN_MODULES])
DAVIT_STEP([DAVIT_FORTRAN_HEADER])
DAVIT_STEP([DAVIT_FORTRAN_DESCRIPTORS])
DAVIT_FORTRAN_FEATURES
AS_IF([test "$fc_name" = gfortran], [
  DAVIT_FCFLAGS="-std=f2018 -fimplicit-none -Wall -Wextra -Wno-compare-reals"
  test "$enable_werror" = yes && DAVIT_FCFLAGS="$DAVIT_FCFLAGS -Werror"])
AM_CONDITIONAL([GFORTRAN], [test "$fc_name" = gfortran])
AC_SUBST([DAVIT_FCFLAGS])
AC_SUBST([FC_MODULE_OUT])
AC_SUBST([FC_NAME])
AC_SUBST([fortranmoduledir], ['${libdir}/davit/fortran/'$FC_NAME])
DAVIT_PART_END([fortran], [$enable_fortran], [Fortran], [$FC $FCFLAGS (modules for $FC_NAME)])
])
