# DAVIT_FORTRAN_COMPILER: must come before LT_INIT, which takes FC=no to mean no Fortran.
AC_DEFUN([DAVIT_FORTRAN_COMPILER], [
AC_ARG_ENABLE([fortran],
  [AS_HELP_STRING([--enable-fortran], [build the Fortran modules @<:@if possible@:>@])],
  [], [enable_fortran=auto])
test "$enable_fortran" = no && FC=no
AC_PROG_FC([gfortran flang flang-new ifx amdflang nvfortran ftn])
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
# Automake gives the same flags to links, where libtool takes -module for an option of its own.
test "$flag" != '-module ' ||
  FC_MODULE_OUT='`case $[@] in *.o|*.lo) echo '$FC_MODULE_OUT';; esac`'

fc_banner=`$FC --version 2>&1 | sed '/./q'`
AS_CASE([$fc_banner],
  [*'GNU Fortran'*], [fc_name=gfortran fc_version=`$FC -dumpversion`],
  [*'(IFX)'*], [fc_name=ifx fc_version=$fc_banner],
  [nvfortran*], [fc_name=nvfortran fc_version=$fc_banner],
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
  # Other drivers may pass this question on to GCC, whose header is not theirs.
  fc_told=`$FC -print-file-name=include 2>/dev/null`
  test "$fc_name" != gfortran || fc_bin=$fc_told
  for dir in "$fc_bin/../include/flang" "$fc_bin/../opt/compiler/include" "$fc_bin/../include" \
      "$fc_told"; do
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
  [why="$FC cannot pass a section to an assumed-rank argument; $fc_cure"],
  [! AM_RUN_LOG([$CC -Ifortran/include $CPPFLAGS $CFLAGS -c conftest-c.c])],
  [why="ISO_Fortran_binding.h was not found; set FC_BINDING_HEADER, or if $FC has none, $fc_cure"],
  [! AM_RUN_LOG([$FC $FCFLAGS $LDFLAGS conftest-f.$OBJEXT conftest-c.$OBJEXT -o conftest-f])],
  [why="$FC cannot link objects of $CC"],
  [test "$cross_compiling" != yes && ! AM_RUN_LOG([./conftest-f])],
  [why="the descriptors of $FC do not match ISO_Fortran_binding.h; set FC_BINDING_HEADER, or if $FC has none, $fc_cure"])
rm -f conftest-c* conftest-f*
AS_IF([test -z "$why"], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
])

# DAVIT_FORTRAN_COMPILES(SOURCE, IF-SO, IF-NOT, SUFFIX = f90)
AC_DEFUN([DAVIT_FORTRAN_COMPILES], [
fc_source=conftest-f.m4_default([$4], [f90])
cat >$fc_source <<'SOURCE'
$1
SOURCE
AS_IF([AM_RUN_LOG([$FC $FCFLAGS -c $fc_source])],
  [AC_MSG_RESULT([yes]); $2], [AC_MSG_RESULT([no]); $3])
rm -f conftest-f*
])

# DAVIT_FORTRAN_NEEDS(FEATURE, SOURCE, SUFFIX): adds the feature to fc_lacks unless the source
# compiles. A source uses no other feature of the list, unless it is tried only where that one is.
AC_DEFUN([DAVIT_FORTRAN_NEEDS], [
AC_MSG_CHECKING([whether $FC has $1])
DAVIT_FORTRAN_COMPILES([$2], [:], [fc_lacks="${fc_lacks:+$fc_lacks, and }$1"], [$3])
])

AC_DEFUN([DAVIT_FORTRAN_FEATURES], [
fc_lacks=
DAVIT_FORTRAN_NEEDS([a preprocessor for .F90 files], [
@%:@define LAST end
LAST], [F90])
DAVIT_FORTRAN_NEEDS([the statement implicit none (type, external)], [
implicit none (type, external)
end])
DAVIT_FORTRAN_NEEDS([assumed-type arguments], [
interface
  subroutine probe(a)
    type(*) :: a(*)
  end subroutine
end interface
end])
DAVIT_FORTRAN_NEEDS([optional strings of assumed length in bind(C) interfaces], [
interface
  subroutine probe(text) bind(C)
    use, intrinsic :: iso_c_binding
    character(*, c_char), intent(inout), optional :: text
  end subroutine
end interface
end])
fc_lacked=$fc_lacks
DAVIT_FORTRAN_NEEDS([assumed-rank arguments], [
interface
  subroutine probe(a)
    real :: a(..)
  end subroutine
end interface
end])
AS_IF([test "$fc_lacks" = "$fc_lacked"], [DAVIT_FORTRAN_RANK_FEATURES])
test -z "$fc_lacks" || why="$FC lacks $fc_lacks; $fc_cure"
])

AC_DEFUN([DAVIT_FORTRAN_RANK_FEATURES], [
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
DAVIT_FORTRAN_NEEDS([default logicals in bind(C) interfaces (which -std= in FCFLAGS forbids)], [
interface
  subroutine probe(a) bind(C)
    logical, pointer :: a(..)
  end subroutine
end interface
end])
])

# In classic flang's family c_long_double is c_double, and a generic cannot have both.
AC_DEFUN([DAVIT_FORTRAN_KINDS], [
AC_MSG_CHECKING([whether c_long_double is a kind of its own in $FC])
DAVIT_FORTRAN_COMPILES([
use, intrinsic :: iso_c_binding
interface probe
  subroutine of_double(x)
    import
    real(c_double) :: x
  end subroutine
  subroutine of_long_double(x)
    import
    real(c_long_double) :: x
  end subroutine
end interface
complex(c_long_double_complex) :: z
call probe(1.0_c_long_double)
end], [FC_DEFINES=], [FC_DEFINES=-DDAVIT_NO_LONG_DOUBLE])
])

# Kernels write 1 for true. Intel's and NVIDIA's compilers have -1 unless told otherwise, and under
# ifx .not. of a kernel's true is then not 0. Programs need the flag too, and pkg-config gives it.
AC_DEFUN([DAVIT_FORTRAN_LOGICALS], [
AC_MSG_CHECKING([for the flag that makes .true. 1 in $FC])
cat >conftest-f.f90 <<'SOURCE'
logical, volatile :: truth
truth = .true.
if (transfer(truth, 0) /= 1) error stop 1
end
SOURCE
why=".true. is not 1 in $FC; add the flag that makes it so to FCFLAGS, or $fc_cure"
AS_CASE([$cross_compiling:$fc_name],
  [yes:ifx], [FC_LOGICAL_FLAG='-fpscomp logicals' why=],
  [yes:nvfortran], [FC_LOGICAL_FLAG=-Munixlogical why=],
  [yes:*], [why=],
  [for flag in '' '-fpscomp logicals' -Munixlogical; do
    AS_IF([AM_RUN_LOG([$FC $FCFLAGS $flag $LDFLAGS conftest-f.f90 -o conftest-f]) &&
        AM_RUN_LOG([./conftest-f])], [FC_LOGICAL_FLAG=$flag why=; break])
  done])
rm -f conftest-f*
AS_IF([test -z "$why"], [AC_MSG_RESULT([${FC_LOGICAL_FLAG:-none needed}])], [AC_MSG_RESULT([unknown])])
])

# libtool knows compilers by name, and not nvfortran, ftn, amdflang or most MPI wrappers. It then
# compiles without PIC and hands the driver the linker's options bare. Its variables are written
# out only at the end of configure, so they can be mended here.
AC_DEFUN([DAVIT_FORTRAN_LIBTOOL], [
: "${lt_prog_compiler_wl_FC:=-Wl,}"
# The driver adds its own libraries, and libtool misreads options such as -loopopt=0 as more.
test "$fc_name" = gfortran ||
  predep_objects_FC= postdep_objects_FC= predeps_FC= postdeps_FC= compiler_lib_search_path_FC=

AC_MSG_CHECKING([how $FC builds a shared library])
cat >conftest-f.f90 <<'SOURCE'
subroutine probe()
  common /shared/ n
  n = n + 1
end subroutine
SOURCE
why="$FC cannot build a shared library; configure with --disable-shared"
for flag in "${lt_prog_compiler_pic_FC:--fPIC}" -fpic -hPIC; do
  AS_IF([AM_RUN_LOG([$FC $FCFLAGS $flag -c conftest-f.f90]) &&
      AM_RUN_LOG([$FC $FCFLAGS $LDFLAGS -shared $flag conftest-f.$OBJEXT \
        $lt_prog_compiler_wl_FC-soname ${lt_prog_compiler_wl_FC}conftest-f.so -o conftest-f.so])],
    [lt_prog_compiler_pic_FC=" $flag" why=; break])
done
rm -f conftest-f*
AS_IF([test -z "$why"], [AC_MSG_RESULT([with $flag])], [AC_MSG_RESULT([unknown])])
])

# libtool hands the -pthread of a C library on to each Fortran link that uses it.
AC_DEFUN([DAVIT_FORTRAN_THREADS], [
AC_MSG_CHECKING([whether $FC takes -pthread])
DAVIT_TRY_FORTRAN([], [-pthread], [end], [], [
  DAVIT_CFLAGS=`echo "$DAVIT_CFLAGS" | sed 's/ -pthread//'`
  MPI_LIBS=`echo " $MPI_LIBS" | sed 's/ -pthread/ -lpthread/g'`])
AC_MSG_RESULT([$davit_links])
])

AC_DEFUN([DAVIT_FORTRAN], [
AC_ARG_VAR([FC_BINDING_HEADER], [full path of the Fortran compiler's ISO_Fortran_binding.h])
fc_cure="use gfortran 12, LLVM flang 19, ifx 2026 or a later one (on a Cray, load PrgEnv-gnu)"
DAVIT_PART_BEGIN([$enable_fortran], [--disable-fortran])
DAVIT_STEP([AS_IF([test -z "$FC" || test "$FC" = no],
  [why="no Fortran compiler was found; set FC"],
  [DAVIT_TRY_FORTRAN([], [], [end], [], [why="$FC cannot build a program"])])])
DAVIT_STEP([DAVIT_FORTRAN_MODULES])
DAVIT_STEP([DAVIT_FORTRAN_FEATURES])
DAVIT_STEP([DAVIT_FORTRAN_HEADER])
DAVIT_STEP([DAVIT_FORTRAN_DESCRIPTORS])
DAVIT_STEP([DAVIT_FORTRAN_KINDS])
DAVIT_STEP([DAVIT_FORTRAN_LOGICALS])
DAVIT_STEP([AS_IF([test "$enable_shared" = yes], [DAVIT_FORTRAN_LIBTOOL])])
DAVIT_STEP([DAVIT_FORTRAN_THREADS])
AS_IF([test "$fc_name" = gfortran], [
  DAVIT_FCFLAGS="-std=f2018 -fimplicit-none -Wall -Wextra -Wno-compare-reals"
  test "$enable_werror" = yes && DAVIT_FCFLAGS="$DAVIT_FCFLAGS -Werror"])
AM_CONDITIONAL([GFORTRAN], [test "$fc_name" = gfortran])
DAVIT_FCFLAGS="$DAVIT_FCFLAGS${FC_LOGICAL_FLAG:+ }$FC_LOGICAL_FLAG"
AC_SUBST([DAVIT_FCFLAGS])
AC_SUBST([FC_DEFINES])
AC_SUBST([FC_LOGICAL_FLAG])
AC_SUBST([FC_MODULE_OUT])
AC_SUBST([FC_NAME])
AC_SUBST([fortranmoduledir], ['${libdir}/davit/fortran/'$FC_NAME])
DAVIT_PART_END([fortran], [$enable_fortran], [Fortran], [$FC $FCFLAGS (modules for $FC_NAME)])
])
