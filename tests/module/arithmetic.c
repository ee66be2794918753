/* Kernels and their caller do not share a floating-point environment. */
#include "tests/module/harness.h"

#include <fenv.h>
#include <float.h>

static bool keeps_subnormals(void)
{
    volatile double least = DBL_MIN, quarter = least / 4;

    return quarter * 4 == least;
}

/* The constructor stands for all that a linker's flags can add to a module. */
static void loading_leaves_the_caller_s_arithmetic(void **state)
{
    davit_module module;
    volatile long double one = 1, precision = LDBL_EPSILON;

    (void)state;
    if (!on_backend("host") && !on_backend("check"))
        skip_because("only the CPU's modules are loaded into the program");
    assert_ok(davit_finalize());
#if defined(__x86_64__) && !defined(__clang__)
    assert_ok(davit_setting_set("CC_FLAGS", "-Ofast -mpc32"));
#else
    assert_ok(davit_setting_set("CC_FLAGS", "-Ofast"));
#endif
    assert_ok(davit_module_create(&module, ANSWER("3"), NULL));
    assert_int_equal(answer_of(module), 3);
    assert_true(keeps_subnormals());
    assert_true(one + precision > one);
    assert_ok(davit_module_create(&module,
                                  "#include <fenv.h>\n__attribute__((constructor)) static void "
                                  "start(void) { fesetround(FE_UPWARD); }\n",
                                  NULL));
    assert_int_equal(fegetround(), FE_TONEAREST);
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("CC_FLAGS", NULL));
}

static void every_thread_rounds_to_nearest_and_traps_nothing(void **state)
{
    static const char source[] =
        DIALECT "DAVIT_KERNEL(k, over(i), value(double, one), value(double, zero), sum(int, odd))\n"
                "{ DAVIT_SUM(odd, one + 1e-30 != one || !isinf(one / zero)); }\n";
    davit_module module;
    int odd = -1;

    (void)state;
    assert_ok(davit_setting_set("HOST_THREADS", "3"));
    assert_ok(davit_module_create(&module, source, NULL));
    davit_kernel kernel = kernel_of(module, "k");

    assert_int_equal(fesetround(FE_UPWARD) | feclearexcept(FE_ALL_EXCEPT), 0);
    (void)feenableexcept(FE_DIVBYZERO); /* where the processor can */
    const davit_status status = davit_launch_count(
        kernel, 1 << 20,
        ARGS(VALUE(double, DOUBLE, 1), VALUE(double, DOUBLE, 0), SCALAR(&odd, INT32)), NULL);
    const int rounding = fegetround(), raised = fetestexcept(FE_DIVBYZERO);

    assert_int_equal(fesetenv(FE_DFL_ENV), 0);
    assert_ok(status);
    assert_int_equal(odd, 0);
    assert_int_equal(rounding, FE_UPWARD);
    assert_int_equal(raised, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandboxed_test(loading_leaves_the_caller_s_arithmetic),
        sandboxed_test(every_thread_rounds_to_nearest_and_traps_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
