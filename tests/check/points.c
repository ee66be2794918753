/* Races between the points of a kernel: each kind is stopped and named, and its harmless neighbour
 * passes. The cases run with the compiler that built Davit, and again with Clang. */
#include "tests/check/harness.h"

enum { N = 20000 }; /* more than one block */

static const char source[] =
    "#include <davit_kernel.h>\n"
    "#define U(i) DAVIT_AT(u, i)\n"
    "#define V(i) DAVIT_AT(v, i)\n"
    "#define CASE(name) DAVIT_KERNEL(name, over(i), inout(double, 1, u), in(double, 1, v))\n"
    "typedef struct { double x[40]; } record;\n"
    "DAVIT_GLOBAL(int, calls);\n"
    "DAVIT_FUNCTION void put(double *to, double x) { *to = x; }\n"
    "CASE(recur) { if (i > 0) U(i) = U(i - 1) + 1; }\n"
    "CASE(ahead) { if (i == 3) U(i) = U(19999); else U(i) = 0; }\n"
    "CASE(same) { if (i == 5 || i == 9) U(2) = 0; }\n"
    "CASE(helper) { put(u + i / 2, 1); }\n"
    "CASE(assign) { U(i) = V(i) + 1; }\n"
    "CASE(shift) { if (i < 9) U(i) = V(i + 1); }\n"
    "CASE(records) { if (i < 9) ((record *)u)[i] = ((record *)u)[i + 1]; }\n"
    "CASE(byte) { if (i == 0) U(0) = 1; if (i == 7) ((char *)u)[3] = 1; }\n"
    "CASE(bytes) { ((char *)u)[i] = 1; }\n"
    "CASE(global) { calls++; }\n"
    "CASE(input) { ((double *)v)[i] = 1; }\n"
    "CASE(red) { if (i % 2 && i < 19999) U(i) = U(i - 1) + U(i + 1) + 1; }\n"
    "CASE(atomic) {\n"
    "    unsigned *n = (unsigned *)u;\n"
    "    U(1 + __atomic_fetch_add(n, 1, __ATOMIC_RELAXED) % 19999) = 2;\n"
    "    __atomic_fetch_or((unsigned char *)(n + 1), 1 << i % 4, __ATOMIC_RELAXED);\n"
    "}\n"
    "CASE(locked) {\n"
    "    while (!__sync_bool_compare_and_swap((long *)&U(0), 0, 1)) {}\n"
    "    U(1) += 1;\n"
    "    __sync_lock_release((long *)&U(0));\n"
    "}\n"
    "DAVIT_KERNEL(total, over(i), sum(double, s), in(double, 1, v)) { DAVIT_SUM(s, V(i) + 1); }\n"
    "DAVIT_KERNEL(cube, over(i, j, k), out(double, 1, u), in(double, 1, v))\n"
    "{ U(k == 7 && j == 0 && i == 3 ? 1 : i + 1 + 10 * j + 100 * (k - 5)) = 1; }\n"
    "void plain(const void *parameters, const unsigned *block, const unsigned *grid);\n"
    "void plain(const void *parameters, const unsigned *block, const unsigned *grid)\n"
    "{ **(double *const *)parameters += 1; }\n";

/* What a child launches. The arrays are sections of one allocation of zeros. */
static struct trial {
    const char *kernel;
    int64_t v_offset, step; /* in elements */
    davit_range range;
    double expected[2]; /* at the start of the allocation */
} trial;

static void launch(void)
{
    double *all = allocate(2 * N * sizeof *all, DAVIT_MEMORY_DEVICE, "field", NULL), got[2];
    davit_view u = line_of(all, DAVIT_TYPE_DOUBLE, strcmp(trial.kernel, "total") ? N : 1);
    davit_view v = line_of(all + trial.v_offset, DAVIT_TYPE_DOUBLE, N);
    davit_module module;
    davit_kernel kernel;

    u.stride[0] = v.stride[0] = trial.step * (int64_t)sizeof *all;
    assert_ok(davit_memset(all, 0, 2 * N * sizeof *all, NULL));
    assert_ok(davit_module_create(&module, source, NULL));
    assert_ok(davit_kernel_get(&kernel, module, trial.kernel));
    assert_ok(davit_launch(kernel, &trial.range, (davit_arg[]){{&u, NULL}, {&v, NULL}}, 2, NULL));
    assert_ok(davit_memcpy(got, all, sizeof got, NULL));
    assert_memory_equal(got, trial.expected, sizeof got);
}

static struct trial apart(const char *kernel)
{
    return (struct trial){kernel, N, 1, {1, {0}, {N - 1}}, {0, 0}};
}

static void stops(struct trial given, const char *words)
{
    trial = given;
    assert_stops(launch, words);
}

static void passes(struct trial given, double first, double second)
{
    child c;

    trial = given;
    trial.expected[0] = first;
    trial.expected[1] = second;
    child_run(&c, launch);
    assert_exited(&c, 0);
}

static void races_are_stopped(void)
{
    struct trial twice = apart("shift"), cube = apart("cube");

    stops(apart("recur"), "kernel recur: point (1) writes and point (2) reads the same element in "
                          "array u, at offset 8 of the allocation \"field\"");
    stops(apart("ahead"), "point (3) reads and point (19999) writes");
    stops(apart("same"), "point (5) writes and point (9) writes");
    stops(apart("helper"), "point (0) writes and point (1) writes");
    stops(apart("records"), "point (0) reads and point (1) writes the same element in array u, at "
                            "offset 320 ");
    stops(apart("byte"), "point (0) writes and point (7) writes the same element in array u, at "
                         "offset 3 ");
    stops(apart("global"), "the same element at offset 0 of the symbol \"calls\"");
    stops(apart("input"), "kernel input writes in array v");
    twice.v_offset = 0;
    stops(twice, "point (0) reads and point (1) writes the same element in array u or v");
    cube.range = (davit_range){3, {-1, 0, 5}, {8, 9, 8}};
    stops(cube, "point (0, 0, 5) writes and point (3, 0, 7) writes");
}

static void the_rest_passes(void)
{
    struct trial in_place = apart("assign"), interleaved = apart("assign");
    struct trial shifted = apart("assign");
    struct trial bytes = apart("bytes"), atomic = apart("atomic"), plain = apart("plain");
    double ones, counted;

    memset(&ones, 1, sizeof ones);
    memcpy(&counted, (unsigned[]){N - 1, 0}, sizeof counted);
    ((unsigned char *)&counted)[4] = 15;
    in_place.v_offset = 0;
    passes(in_place, 1, 1);
    shifted.v_offset = 1; /* the launch copies an input that overlaps in part */
    passes(shifted, 1, 1);
    interleaved.v_offset = 1;
    interleaved.step = 2;
    passes(interleaved, 1, 0);
    passes(bytes, ones, ones);
    passes(apart("red"), 0, 1);
    passes(apart("total"), N, 0);
    atomic.range.upper[0] = N - 2;
    passes(atomic, counted, 2);
    passes(apart("locked"), 0, N);
    plain.range.upper[0] = 9;
    passes(plain, 10, 0);
}

static void with_the_default_compiler(void **state)
{
    (void)state;
    races_are_stopped();
    the_rest_passes();
}

static void with_clang(void **state)
{
    davit_module module;

    (void)state;
    assert_ok(davit_setting_set("CC", "clang"));
    if (davit_module_create(&module, source, NULL) == DAVIT_ERROR_SYSTEM)
        skip_because("clang is not installed");
    races_are_stopped();
    the_rest_passes();
}

static int with_any_compiler(void **state)
{
    const int status = nothing_left(state);

    assert_ok(davit_setting_set("CC", NULL));
    return status;
}

static void the_setting_allows_races(void **state)
{
    (void)state;
    assert_ok(davit_setting_set("CHECK_RACES", "off"));
    passes(apart("recur"), 0, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        check_test(with_the_default_compiler),
        cmocka_unit_test_setup_teardown(with_clang, fresh_start, with_any_compiler),
        check_test(the_setting_allows_races),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
