"""Tests of davit-loops as a program. tool.sh gives them their environment."""

import contextlib
import io
import os
import random
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOL = os.environ["DAVIT_LOOPS"]
FC = os.environ["FC"].split()
FLAGS = os.environ["DAVIT_FLAGS"].split()
HERE = Path(__file__).resolve().parent

sys.path.insert(0, TOOL)
from davit_loops import driver  # noqa: E402

HEAD = """\
module m
  real :: kept
contains
  real function plain(x)
    plain = x
  end function
  subroutine s(n, u, v, out)
    integer :: n, i, j
    real :: u(n, n), v(n), t, tmp(3), out
"""

# The line that ends with ! must be named, with these words.
REFUSED = {
    "a kernel has no input": "do i = 1, n\n print *, i !\n end do",
    "plain is not a marked routine": "do i = 1, n\n v(i) = plain(1.0) !\n end do",
    "other is not a marked routine": "do i = 1, n\n call other(v(i)) !\n end do",
    "this goto leaves": "do i = 1, n\n if (v(i) < 0) goto 9 !\n end do\n9 continue",
    "this exit leaves": "do i = 1, n\n if (v(i) < 0) exit !\n end do",
    "this return leaves": "do i = 1, n\n if (v(i) < 0) return !\n end do",
    "cannot stop": "do i = 1, n\n if (v(i) < 0) stop !\n end do",
    "t carries a value": "do i = 1, n\n t = t + v(i) !\n end do",
    "say private(t)": "do i = 1, n\n if (v(i) > 0) t = 1\n v(i) = t !\n end do",
    "t may carry": "do i = 1, n\n do j = 1, n\n t = 1\n end do\n v(i) = t !\n end do",
    "tmp carries a value": "private(tmp)\ndo i = 1, n\n v(i) = tmp(1) !\n tmp(1) = 1\n end do",
    "is read after the loop, at": "do i = 1, n\n t = v(i) !\n end do\n if (n > 1) t = 0\n out = t",
    "own j, but": "do i = 1, n\n v(i) = 0\n do j = 1, n !\n end do\n end do\n out = j",
    "own tmp, but": "private(tmp)\ndo i = 1, n\n tmp = v(i) !\n end do\n out = tmp(1)",
    "private(out) if": "do i = 1, n\n out = v(i) !\n end do",
    "private(kept) if": "do i = 1, n\n kept = v(i) !\n end do",
    "private(t) if": "do i = 1, n\n t = v(i) !\n end do\n call other(t)",
    "same elements of tmp": "do i = 1, n\n tmp(1) = v(i) !\n v(i) = tmp(1)\n end do",
    "over j write": "do j = 1, n\n do i = 1, n\n v(i) = v(i) + u(i, j) !\n end do\n end do",
    "over j write the": "collapse(2)\ndo i = 1, n\n do j = 1, n\n v(i) = j !\n end do\n end do",
    "keep to `atomic`": "do i = 1, n\n !$omp atomic !\n v(i/2) = v(i/2) + 1\n end do",
    "can only be used as": "reduction(+: t)\ndo i = 1, n\n t = t + 1\n v(i) = t !\n end do",
    "`t = t + ...`": "reduction(+: t)\ndo i = 1, n\n t = v(i) - t !\n end do",
    "`t = max(t, ...)`": "reduction(max: t)\ndo i = 1, n\n if (v(i) < t) t = v(i) !\n end do",
    "reduce into scalars": "reduction(+: tmp) !\ndo i = 1, n\n tmp = tmp + 1\n end do",
    "where op is": "reduction(*: t) !\ndo i = 1, n\n end do",
    "cannot read the clause": "gang !\ndo i = 1, n\n end do",
    "only 1 of these": "collapse(2) !\ndo j = 1, n\n do i = 1, j\n end do\n end do",
    "needs an index": "do while (t > 0) !\n end do",
    "right before a `do`": "!\ncall other(t)",
    "has no end": "do i = 1, n !",
    "of different ranks": "private(tmp)\ndo i = 1, n\n tmp = u(1:3, 1:3)*v(1:3) !\n end do",
    "is a scalar": "t = v(1) !",
    "element by element": "v = sum(u, 1) !",
    "intrinsic cshift": "private(tmp)\ndo i = 1, n\n tmp = cshift(v(1:3), i) !\n end do",
    "between two operators": "do i = 1, n\n v(i) = v(i)*-1 !\n end do",
    "already inside": "do j = 1, n\n !$davit loop !\n do i = 1, n\n end do\n end do",
}

# A value that does not outlive the loop, however much it looks so.
ACCEPTED = [
    "do i = 1, n\n t = v(i)\n end do\n t = 0\n out = t",
    "do i = 1, n\n t = v(i)\n end do\n if (n > 1) then\n t = 0\n else\n t = 1\n end if\n out = t",
    "do i = 1, n\n t = v(i)\n end do\n read *, t\n out = t",
    "do i = 1, n\n t = v(i)\n end do\n block\n real :: t\n call other(t)\n end block",
    "do i = 1, n\n v(i) = 0\n do j = 1, n\n end do\n end do\n print *, (v(j), j = 1, n)",
    "private(out)\ndo i = 1, n\n out = v(i)\n end do",
    "do i = 1, n\n t = v(i)\n end do\n out = f(t=1.0) + huge(t)",
    "do i = 1, n\n v(i) = 0\n do j = 1, n\n end do\n end do\n forall (j = 1:n) v(j) = j",
    "do i = 1, n\n if (n > 2) t = 1\n v(i) = 0\n if (n > 2) v(i) = t\n end do",
    "do i = 1, n\n do j = 1, n\n if (u(i, j) > 0) exit\n end do\n v(i) = j\n end do",
]

RUNS = """\
program p
  use davit
  implicit none
  real, pointer :: u(:) => null(), alias(:)
  real, target :: big(1000), t, pair(2)
  real, pointer :: same; real, allocatable :: work(:); integer :: i, k = 5
  type parent; real :: x; end type; type, extends(parent) :: child; real :: y; end type
  character(9) :: which; type(davit_stream) :: stream; type(davit_graph) :: graph
  call get_command_argument(1, which)
  call davit_alloc(u, [8], zero=.true.)
  alias(0:) => u
  same => t
  big = 2
  t = 0
  select case (which)
  case ('bounds')
    !$davit loop private(t)
    do i = 1, 8
      t = 1
      u(i + 1) = t
    end do
  case ('depends')
    !$davit loop
    do i = 1, 7
      u(i) = alias(i) + 1
    end do
  case ('large', 'mirror')
    if (which == 'mirror') call davit_mirror_create(big)
    big = 5
    do k = 1, 3
      !$davit loop reduction(+: t)
      do i = 1, 8
        big(i) = big(i) + 1
        t = t + big(i)
      end do
      t = 0
    end do
    call davit_mirror_download(big)
    print '(f0.1)', sum(big)
  case ('shape')
    !$davit loop
    u(1:4) = u(1:k)
  case ('alias')
    !$davit loop private(t)
    do i = 1, 8
      t = 1
      u(i) = same
    end do
  case ('graph')
    call davit_stream_create(stream)
    call davit_stream_set(stream)
    call davit_graph_begin(stream)
    call record(u(8), u(:7))
    call davit_graph_end(graph, stream)
    do k = 1, 3
      call davit_graph_launch(graph)
    end do
    call davit_copy(t, u(8))
    call davit_stream_sync(stream)
    print '(f0.1)', t
  case ('grows')
    allocate(work(2))
    !$davit loop private(work)
    do i = 1, 2
      work = u(:i)
    end do
  case ('element')
    same => pair(2)
    !$davit loop private(pair)
    do i = 1, 8
      pair = 1
      u(i) = same
    end do
  case ('routine')
    !$davit loop
    u = first(u)
  case ('class')
    call members([child(1, 20), child(2, 20)])
    print '(f0.1)', t
  end select
contains
  elemental real function first(x)
    !$davit routine
    real, intent(in) :: x
    first = x + u(1)
  end function
  subroutine members(p)
    class(parent) :: p(:)
    !$davit loop reduction(+: t)
    do i = 1, 2
      t = t + p(i)%x
    end do
  end subroutine
  subroutine record(total, v)
    real :: total, v(:), steps(2) = [1, 2]
    !$davit loop
    v = total + 1
    !$davit loop reduction(+: total)
    do i = 1, 2
      total = total + steps(i)*v(i)
    end do
  end subroutine
end program
"""

LIBRARY = """\
module library
contains
  real function factor(i)
    !$davit routine
    factor = 2*i
  end function
end module
"""
PASSING_ON = "module everything\n  use library, only: f => factor\nend module\n"
MAIN = """\
program main
  use everything
  implicit none
#include "size.h"
  integer :: i
  real :: total = 0
  !$davit loop reduction(+: total)
  do i = 1, SIZE
    total = total + f(i)
  end do
  print '(f0.1)', total
end program
"""
MAKEFILE = """\
main: library.o everything.o main.o ; $(FC) $^ $(FLAGS) -o $@
everything.o: library.o
main.o: everything.mod | everything.o
everything.mod: everything.o ;
%.o: %.f90 ; $(FC) $(FLAGS) -c $<
%.o: %.F90 ; $(FC) $(FLAGS) -MMD -c $<
-include main.d
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode("latin-1"))


def run(*words):
    done = subprocess.run(words, capture_output=True, check=False, timeout=300)
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def emit(name, text, *options):
    """In this process, which is quicker."""
    write(name, text)
    out, err = (io.TextIOWrapper(io.BytesIO()) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = driver.run(["--emit", "-nocpp", *options, name])
    return status, (err if status else out).buffer.getvalue().decode("latin-1")


def with_loop(loop):
    clauses = loop.startswith(("private", "reduction", "collapse", "gang", "!"))
    marker = "!$davit loop " if clauses else "!$davit loop\n"
    return f"{HEAD}{marker}{loop}\n  end subroutine\nend module\n"


class Tool(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.addCleanup(os.chdir, HERE)
        os.chdir(directory.name)

    def succeeds(self, *words):
        status, output = run(*words)
        self.assertEqual(status, 0, output)
        return output

    def fails(self, words, *command):
        status, output = run(*command)
        self.assertNotEqual(status, 0, output)
        self.assertRegex(output, words)

    def test_refusals_name_the_line_and_the_cure(self):
        for words, loop in REFUSED.items():
            with self.subTest(words):
                source = with_loop(loop)
                line = [text.endswith("!") for text in source.split("\n")].index(True) + 1
                status, message = emit("a.f90", source)
                self.assertEqual(status, 1)
                self.assertTrue(message.startswith(f"a.f90:{line}: error: "), message)
                self.assertIn(words, message)

    def test_what_is_safe_is_not_refused(self):
        for loop in ACCEPTED:
            status, text = emit("a.f90", with_loop(loop))
            self.assertEqual(status, 0, f"{loop}\n{text}")

    def test_a_last_value_is_followed_through_loops_and_internal_procedures(self):
        loop = "!$davit loop\ndo i = 1, 4\nt = i\nv(i) = t\nend do\n"
        inner = "contains\nsubroutine a\n{}end subroutine\nend\n".format
        for body, refused in [
            (f"do k = 1, 2\nx = t\n{loop}end do\nend\n", True),
            (f"9 x = t\n{loop}if (x > 0) goto 9\nend\n", True),
            (f"{loop}call a\n" + inner("x = t\n"), True),
            ("call a\nx = t\n" + inner(loop), True),
            (f"do while (t > 0)\n{loop}end do\nend\n", True),
            (f"do while (t > 0)\n{loop}if (x > 0) cycle\nt = 0\nend do\nend\n", True),
            (f"{loop}x = f(t=t)\nend\n", True),
            (f"{loop}x = stepsize(t)\nend\n", True),
            (f"integer :: kind(4)\n{loop}x = kind(t)\nend\n", True),
            (f"{loop}read (*, *, iostat=k) t\nx = t\nend\n", True),
            (f"associate (y => t)\n{loop}x = y\nend associate\nend\n", True),
            (f"f(y) = y + t\n{loop}x = f(1.0)\nend\n", True),
            (f"{loop}block\nreal :: z(int(t))\nend block\nend\n", True),
            (f"{loop}call a\n" + inner("real :: z(int(t))\n"), True),
            (f"if (f() > 0) x = t\ncontains\nfunction f()\n{loop}end\nend\n", True),
            (f"end\nsubroutine s(v)\nreal v(4)\ndata t /0./\nx = t\n{loop}end\n", True),
            (f"end\nsubroutine s(v)\nreal v(4)\nentry e(t)\n{loop}end\n", True),
            (f"do while (x > 0)\n{loop}end do\nend\n", False),
            (f"f(t) = t + 1\n{loop}x = f(1.0)\nend\n", False),
            (f"associate (y => t + 1)\n{loop}x = y\nend associate\nend\n", False),
            (f"{loop}call a\nt = 1\ncall a\nx = t\n" + inner("x = 0\n"), False),
            (f"{loop}call a\n" + inner("real :: t\nx = t\n"), False),
        ]:
            status, text = emit("a.f90", f"real :: v(4), t, x\n{body}")
            self.assertEqual((status, "read after the loop" in text), (refused, refused), body)

    def test_a_refused_nest_does_not_take_others_with_it(self):
        nest = "!$davit loop\ndo i = 1, 4\n{}\nv(i) = t\nend do\n".format
        source = "real :: v(4)\n" + nest("t = i") + nest("if (i > 1) t = 1") + "end\n"
        self.assertRegex(emit("a.f90", source)[1], r"\Aa.f90:10: error: t may carry.*\n\Z")

    def test_what_only_looks_like_something_else_is_refused(self):
        loop = "!$davit loop\ndo i = 1, 4\n{}\nend do\n".format
        routine = "contains\nsubroutine s(k)\n!$davit routine\nt = k\nend subroutine\n"
        for words, body in {
            "gamma is a statement function": "gamma(y) = y\n" + loop("v(i) = gamma(1.0*i)"),
            "sin is not a marked": "end\nsubroutine s(v, sin)\nreal v(4)\n"
            + loop("v(i) = sin(1.0)"),
            "the one t": loop("call s(i)\nv(i) = t") + routine,
            "polymorphic array": "class(g), pointer :: p(:)\n!$davit loop\np%x = v\n",
        }.items():
            self.assertIn(words, emit("a.f90", f"real :: v(4)\n{body}end\n")[1])

    def test_lines_that_an_option_makes_code(self):
        source = "\treal v(4)\nc$davit loop\n\tdo i = 1, 4\n{:6}v(i) = 7\n\tend do\n\tend\n"
        for start, option in ("d", "-fd-lines-as-code"), ("c$", "-fopenmp-simd"):
            self.assertIn("F_SET", emit("a.f", source.format(start), option)[1])
            self.assertNotIn("F_SET", emit("a.f", source.format(start))[1])

    def test_routines_are_refused_for_what_a_kernel_lacks(self):
        for words, body in {
            "calls itself": "f = f(x)",
            "the one kept": "kept = x\nf = x",
            "is saved": "real :: calls = 0\ncalls = calls + 1\nf = x",
            "depends on an argument": "real :: t(int(x))\nf = x",
            "which f reads from outside": "f = x + i",
        }.items():
            status, text = emit(
                "a.f90",
                "real :: v(4), kept\ninteger :: i\n!$davit loop\ndo i = 1, 4\nv(i) = f(1.0)\n"
                "end do\ncontains\nfunction f(x) result(y)\n!$davit routine\n"
                f"{body.replace('f =', 'y =')}\nend function\nend\n",
            )
            self.assertEqual(status, 1)
            self.assertIn(words, text)

    def test_the_index_along_memory_is_the_fast_one(self):
        for loops in "do j = 1, 7\ndo i = 1, 5", "do i = 1, 5\ndo j = 1, 7":
            _, text = emit("a.f90", with_loop(f"{loops}\nu(i, j) = v(j)\nend do\nend do"))
            self.assertIn("%last(1) = 5", text)

    def test_files_are_read_as_people_save_them(self):
        source = with_loop("do i = 1, n  ! \xe9\n v(i) = 1 + &\n ! why\n & 2; u(i, 1) = 0\n end do")
        _, clean = emit("a.f90", source)
        for text in source.replace("\n", "\r\n"), "\xef\xbb\xbf" + source, source.rstrip():
            self.assertEqual(emit("a.f90", text)[1].replace("\r", ""), clean)
        unmarked = "\xef\xbb\xbfnot ( Fortran \r\n\xff"
        self.assertEqual(emit("a.f90", unmarked), (0, unmarked))

    def test_damaged_sources_get_a_message(self):
        choose = random.Random(int(os.environ.get("DAVIT_TEST_SEED", "1")))
        for _ in range(int(os.environ.get("DAVIT_TEST_CASES", "120"))):
            name = choose.choice(["physics.f90", "legacy.f", "numbers.f90", "features.F90"])
            lines = (HERE / name).read_text().split("\n")
            for _ in range(choose.randint(1, 4)):
                at = choose.randrange(len(lines))
                cut = choose.randint(0, len(lines[at]))
                junk = choose.choice([*"()[],:=%&'!;*\0\xff", "", "end", "do", " if ", "10 ", "\n"])
                spoilt = lines[at][:cut] + junk + lines[at][cut + choose.randint(0, 3) :]
                lines[at] = choose.choice([spoilt, spoilt, "", choose.choice(lines)])
            status, text = emit(name, "\n".join(lines))
            if status:
                self.assertRegex(text, rf"\A({name}:\d+: error: .*\n)+\Z")

    def test_the_compiler_points_into_the_users_file(self):
        name = "odd 'dir'/a b.f90"
        write(name, with_loop("do i = 1, n\n v(i) = .true. + 1\n end do\n t = 1 +"))
        self.fails(rf"(?s){name}:14:.*{name}:12:", TOOL, *FC, "-c", name, *FLAGS)
        write(name, with_loop("do i = 1, n\n v(i) = 1\n end do"))
        self.succeeds(TOOL, *FC, "-g", "-S", name, *FLAGS)
        self.assertIn(name, Path("a b.s").read_text())
        self.assertNotIn("davit-loops-", Path("a b.s").read_text())

    def test_names_of_other_modules_are_not_mistaken(self):
        typed = "type t\nreal x\nend type\nclass(t), pointer :: p(:)\n"
        write("o.f90", f"module o\n{typed}real abs(3)\ncontains\nfunction f(i)\nf = i\nend\nend\n")
        self.succeeds(TOOL, *FC, "-c", "o.f90")
        for value, note in [
            ("do i = 1, 3\nv(i) = f(i)\nend do", "takes f for an array"),
            ("do i = 1, 3\nv(i) = abs(i)\nend do", "takes abs for the intrinsic"),
            ("v = v(k)", "no vector subscripts"),
            ("v = p%x", "p may be a polymorphic array"),
        ]:
            write("a.f90", f"use o\nreal :: v(3)\ninteger :: k(3)\n!$davit loop\n{value}\nend\n")
            self.fails(rf"a.f90:[56]: note: .*{note}", TOOL, *FC, "-c", "a.f90", *FLAGS)
        write(
            "o.f90",
            "module o\nreal abs(3)\ninterface\nmodule subroutine s\nend\nend interface\nend\n",
        )
        loop = "real :: v(3)\n!$davit loop\ndo i = 1, 3\nv(i) = abs(i)\nend do\n"
        write("a.f90", f"submodule (o) a\ncontains\nmodule subroutine s\n{loop}end\nend\n")
        self.fails("takes abs for the intrinsic", TOOL, *FC, "-c", "o.f90", "a.f90", *FLAGS)

    def test_wide_default_kinds_include_files_and_other_directives(self):
        write("inc/loop.inc", "!$davit loop reduction(+: t)\ndo i = 1, 1\nt = t + 0.1\nend do\n")
        write(
            "a.f90",
            "real :: t = 0\ninclude 'loop.inc'\n!$omp parallel do reduction(+: t)\n"
            "!$davit loop reduction(+: t)\ndo i = 1, 1\n!$ t = t + 100000*100000\nend do\n"
            "!$omp end parallel do\n!$davit loop\ndo concurrent (i = 1:1) local(x) reduce(+: t)\n"
            "x = 1\nt = t + x\nend do\nprint *, t == 0.1 + 1e10 + 1\nend\n",
        )
        wide = ["-fdefault-real-8", "-fdefault-integer-8", "-fopenmp", "-Iinc"]
        self.succeeds(TOOL, *FC, *wide, "a.f90", *FLAGS)
        self.assertEqual(self.succeeds("./a.out").strip(), "T")

    def test_implicit_variables_have_their_own_types_and_scopes(self):
        write(
            "a.f90",
            "implicit double precision (f-h, x)\ninteger :: x\nreal :: n\ng = 0\n"
            "!$davit loop reduction(+: g)\ndo i = 3, 3\ng = g + f(0.1d0, i)\nend do\n"
            "print *, g == 1.1d0 .and. i == 4\ncontains\nfunction f(x, n)\n!$davit routine\n"
            "f = x + n/2\nend function\nend\n",
        )
        self.succeeds(TOOL, *FC, "a.f90", *FLAGS)
        self.assertEqual(self.succeeds("./a.out").strip(), "T")

    def test_a_run_stops_with_the_line_and_the_name(self):
        write("a.f90", RUNS)
        self.succeeds(TOOL, *FC, "a.f90", *FLAGS)
        for case, words in {
            "bounds": "a.f90:20: .*index 9 of dimension 1 of array u is outside its bounds 1:8",
            "depends": "p_line24: point .* in array (u or alias|alias or u)",
            "large": "a.f90:32: big: .* ordinary host memory",
            "shape": r"a.f90:42: u\(1:.*5 elements",
            "alias": "a.f90:45: t: .* by another name",
            "element": "pair: .* by another name",
            "routine": "u: a routine on the right side reads",
            "grows": "a.f90:65: work is assigned another shape",
        }.items():
            self.fails(words, "./a.out", case)
        # A compiler that describes the array rightly gets the sum.
        self.assertRegex(run("./a.out", "class")[1], r"\A3\.0\n|p%x: .* polymorphic array")
        self.assertEqual(self.succeeds("./a.out", "mirror").split()[0], "2024.0")
        os.environ["DAVIT_PROFILE"] = "on"
        self.addCleanup(os.environ.pop, "DAVIT_PROFILE")
        for backend in "host", "check":
            output = self.succeeds("env", f"DAVIT_BACKEND={backend}", "./a.out", "graph")
            self.assertIn("63.0\n", output)
        self.assertIn("p_line32", self.succeeds("./a.out", "mirror"))

    def project(self):
        write("library.f90", LIBRARY)
        write("everything.f90", PASSING_ON)
        write("main.F90", MAIN)
        write("size.h", "#define SIZE 3\n")

    def change(self, name, old, new):
        for path in Path().rglob("*"):
            os.utime(path, (path.stat().st_mtime - 10,) * 2)
        write(name, Path(name).read_text().replace(old, new))

    def test_make(self):
        self.project()
        write("Makefile", MAKEFILE)
        make = ["make", "-j2", f"FC={TOOL} {' '.join(FC)}", f"FLAGS={' '.join(FLAGS)}"]
        os.environ.pop("MAKEFLAGS", None)
        self.succeeds(*make)
        self.assertEqual(self.succeeds("./main"), "12.0\n")
        self.change("size.h", "3", "4")
        self.succeeds(*make)
        self.assertEqual(self.succeeds("./main"), "20.0\n")

    @unittest.skipUnless(shutil.which("cmake"), "there is no cmake")
    def test_cmake_which_does_not_rebuild_the_users_of_a_changed_routine(self):
        self.project()
        write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.13)\nproject(p Fortran)\n"
            "set(CMAKE_Fortran_MODULE_DIRECTORY modules)\n"
            "add_executable(main main.F90 everything.f90 library.f90)\n"
            f"target_compile_options(main PRIVATE {FLAGS[0]})\n"
            f"target_link_libraries(main {' '.join(FLAGS[1:])})\n",
        )
        self.succeeds("cmake", "-B", "b", f"-DCMAKE_Fortran_COMPILER_LAUNCHER={TOOL}")
        self.succeeds("cmake", "--build", "b", "-j2")
        self.assertEqual(self.succeeds("b/main"), "12.0\n")
        self.change("library.f90", "2*i", "3*i")
        self.succeeds("cmake", "--build", "b", "-j2")
        self.assertEqual(self.succeeds("b/main"), "18.0\n")


if __name__ == "__main__":
    unittest.main()
