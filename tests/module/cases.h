/* The one list of small kernels that every compiler is held to: dialect.c runs it on each back end,
 * and rtc.c gives it to NVRTC and hipRTC without a GPU. */
#ifndef DVT_TESTS_MODULE_CASES_H
#define DVT_TESTS_MODULE_CASES_H

#include "tests/module/harness.h"

#include <float.h>
#include <math.h>
#include <sys/stat.h>

/* A case's body follows this. It runs with i = 4, x = -0.75, f = 2.5 and n = 7. */
#define KERNEL                                                                        \
    "DAVIT_KERNEL(k, over(i), out(double, 1, u), value(double, x), value(float, f), " \
    "value(int, n))\n"
#define U "DAVIT_AT(u, 0)"

/* clang-format off */
static const struct expression {
    const char *text;
    double value;
} expressions[] = {
    {"abs(x)", 0.75}, {"abs(-f)", 2.5}, {"abs(-n)", 7}, {"abs(-i - 5000000000)", 5000000004},
    {"abs((int8_t)-n) % 4", 3}, {"abs(4000000000U + n) % 9", 2}, {"signbit(abs(0 * x))", 0},
    {"abs(DAVIT_COMPLEX(3, i))", 5}, {"sizeof(abs(DAVIT_COMPLEXF(3, i)))", 4},
    {"sizeof(abs(f))", 4}, {"abs(-n) / 2", 3}, {"labs(-i) + llabs(-n)", 11},

    {"min(x, f)", -0.75}, {"max(x, f)", 2.5}, {"min(n, i)", 4}, {"max(x, 0)", 0},
    {"min(n, f)", 2.5}, {"max(x, f, n, i)", 7}, {"min(9, 8, n, 6, 5, i, f, 3.5, 10)", 2.5},
    {"max(min(n, 5), min(i, max(1, 2, 3)))", 5}, {"max(n, 1) / 2", 3}, {"sizeof(min(f, n))", 4},
    {"max(9007199254740993LL, i) % 2", 1}, {"min((int64_t)n, (int16_t)i, (uint8_t)n)", 4},
    {"max(-(int)i, (int)x - n, (int)f - 9)", -4}, {"davit_min(davit_min(-(int)i, n), (int)f)", -4},
    {"max(max(-(int)i, (int)x - n), (int)f - 9)", -4}, {"min(min(-(int)i, n), (int)f)", -4},
    {"min(x, NAN)", -0.75}, {"min(NAN, x)", -0.75}, {"max(x * NAN, x)", -0.75},
    {"max(f, f * NAN)", 2.5}, {"max(NAN, n)", 7}, {"isnan(davit_max(x, NAN))", 1},
    {"DAVIT_AT(u, min(max(i - n, 0), 1)) * 0", 0},

    {"sign(f, x)", -2.5}, {"sign(x, n)", 0.75}, {"sign(1, x)", -1}, {"sign(-n, 0)", 7},
    {"sign(n, -i)", -7}, {"sign(1.0, 0 * x)", -1}, {"sign(3U, (unsigned)n)", 3},
    {"mod(-n, 3)", -1}, {"mod(n, -3)", 1}, {"mod(-f, 2)", -0.5}, {"mod(i, 1.5)", 1},
    {"modulo(-n, 3)", 2}, {"modulo(n, -3)", -2}, {"modulo(-n, -3)", -1}, {"modulo(-i, 2)", 0},
    {"modulo(x, 2)", 1.25}, {"modulo(f, -1)", -0.5}, {"signbit(modulo(-f, f))", 0},
    {"modulo((unsigned)n, 4U)", 3},
    {"nint(f)", 3}, {"nint(-f)", -3}, {"nint(x)", -1}, {"nint(n) / 2", 3}, {"nint(f) % 2", 1},
    {"nint(0.49999999999999994 + 0 * x)", 0}, {"nint(-4e10 * x)", 3e10},

    {"sqrt(i)", 2}, {"sizeof(sqrt(n))", 8}, {"sizeof(sqrt(f))", 4}, {"sqrtf(f * 10)", 5},
    {"pow(x, i)", 0.31640625}, {"pow(2, n)", 128}, {"pow(x, 2)", 0.5625}, {"pow(i, f)", 32},
    {"sizeof(pow(f, n))", 4}, {"sizeof(pow(f, i))", 4}, {"sizeof(pow(n, f))", 8},
    {"sizeof(pow(f, x))", 8}, {"fmax(f, x)", 2.5}, {"fmin(f, 1)", 1}, {"sizeof(fmin(f, n))", 8},
    {"fabs(-n) / 2", 3.5}, {"floor(n) + ceil(x) + trunc(f) + round(f)", 12}, {"fmod(n, f)", 2},
    {"atan2(i, 4) * 4 / M_PI", 1}, {"hypot(3, i)", 5}, {"copysign(1, x)", -1},
    {"fma(f, x, n)", 5.125}, {"exp(i - 4) + log2(i) + cos(0 * n) + erf(0)", 4},
    {"tgamma(i)", 6}, {"ldexp(x, i) + ldexp(1, n) + scalbn(f, 1)", 121},
    {"lround(f) + llrint(n) + ilogb(i)", 12}, {"sqrt((size_t)i) + sqrt(n > 0)", 3},
    {"isnan(NAN * x)", 1}, {"isinf(x * INFINITY)", 1}, {"isfinite(f) + isfinite(n)", 2},
    {"signbit(x) + signbit(-f) + signbit(n)", 2},

    {"DBL_MAX", DBL_MAX}, {"DBL_MIN", DBL_MIN}, {"DBL_EPSILON", DBL_EPSILON}, {"FLT_MAX", FLT_MAX},
    {"FLT_MIN", FLT_MIN}, {"FLT_EPSILON", FLT_EPSILON}, {"HUGE_VAL > DBL_MAX", 1},
    {"M_E", M_E}, {"M_SQRT2", M_SQRT2}, {"M_PI_2", M_PI_2}, {"M_LN2", M_LN2},
    {"INT_MAX + INT_MIN", -1}, {"INT64_MAX + INT64_MIN", -1}, {"UINT32_MAX", UINT32_MAX},
    {"(uint8_t)(n + 250) + (ptrdiff_t)i", 5}, {"(bool)x + true + false", 2}, {"u != NULL", 1},

    {"creal(+DAVIT_COMPLEX(1, x) * conj(DAVIT_COMPLEX(1, x)))", 1.5625},
    {"cimag(n * DAVIT_COMPLEXF(0, f) / 2)", 8.75}, {"(double)DAVIT_COMPLEX(x, 1)", -0.75},
    {"(int)DAVIT_COMPLEX(f, 1)", 2},
    {"DAVIT_COMPLEX(0, x) ? 1 : 2", 1}, {"DAVIT_LBOUND(u, 1) + DAVIT_LBOUND(u, n - 6)", 0},
};

/* Each sets u(0). They may include the headers of write_headers(). */
static const struct accepted {
    const char *text;
    double value;
} accepted[] = {
    /* On Hopper, this loses a minus sign unless the source counts as C. */
    {DIALECT "/* integer :: n, on the __device__ */\n"
     KERNEL "{ " U " = max(max(-(int)i, (int)x - n), (int)f - 9); }", -4},
    /* C's headers, and C's spellings. */
    {"#include <math.h>\n" DIALECT "#include <float.h>\n#include <limits.h>\n#include <stdint.h>\n"
     "#include <stdbool.h>\n#include <stddef.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
     "#include <string.h>\n#include <tgmath.h>\n"
     "_Static_assert(sizeof(_Bool) == 1, \"\");\nstatic_assert(alignof(double) == 8, \"\");\n"
     "DAVIT_FUNCTION double first(const double *restrict p) { return *p; }\n"
     KERNEL "{ const int m = 2; double a[m], b[] = {i, n}; register int r = 1; auto y = x;\n"
     "memset(a, 0, sizeof a); memcpy(a, b, sizeof *b); if (n < 0) printf(\"%d\\n\", n);\n"
     "int whole = floor(f); float narrow = x; const int64_t *at = &i; a[r] = *at - 4;\n"
     U " = first(a) + a[r] + b[r] + y + whole + narrow; }", 11.5},
    /* File scope. */
    {DIALECT "static const double table[] = {1, 2, 3, 4, 5};\nconst double third = 1.0 / 4;\n"
     "double scale = 2;\n"
     "static const double odd[] = {INFINITY, NAN, -HUGE_VAL};\n"
     "enum { SIDES = 6 };\ntypedef struct { double a, b; } pair;\n"
     "static const pair pairs[] = {{1, 2}, {3, 4}};\n"
     "static const davit_complex_double unit = DAVIT_COMPLEX(0, 1);\n"
     "double bare(double a) { return scale * a; }\n"
     "static inline double inner(int k) { static const double w[] = {10, 20}; return w[k]; }\n"
     KERNEL "{ " U " = table[i] + third + bare(f) + inner(n - 6) + SIDES + pairs[n - 6].b +\n"
     "cimag(unit * n) + isnan(odd[n - 6]) + (odd[n - 7] > x) + isinf(odd[n - 5]); }", 50.25},
    /* Names that a vendor or the dialect has taken. */
    {DIALECT "static const double x0 = 1, y0 = 2, j1[] = {3, 4}, gamma = 5, half = 0.5;\n"
     "DAVIT_CONSTANT(double, y1) = 6;\nenum { any, all };\n"
     "typedef struct { double x, y, z; } double3;\ntypedef unsigned uint;\n"
     "enum { warpSize = 32 };\ntypedef struct { unsigned x, y; } uint2;\n"
     "DAVIT_FUNCTION double norm(double3 v) { return v.x + v.y + v.z; }\n"
     "DAVIT_KERNEL(other, over(i), in(double, 1, y1), sum(double, norm))\n"
     "{ DAVIT_SUM(norm, DAVIT_AT(y1, i) * DAVIT_SIZE(y1, 1)); }\n"
     KERNEL "{ const double3 v = {x0, y0, y1}; const uint index = n - 6, j0 = all;\n"
     "const double sign = -1, max = 10, mod = 20;\n"
     U " = norm(v) + j1[index] + gamma + half + j0 + sign + max + mod; }", 48.5},
    /* A source's own functions win, also for the types that they do not name. */
    {DIALECT "/* double nint(double); */\nstatic const char *const word = \"abs(\";\n"
     "DAVIT_FUNCTION double sign(double a) { return a > 0 ? 100 : -100; }\n"
     "DAVIT_FUNCTION double max(double a, double b) { return a + b; }\n"
     "DAVIT_FUNCTION int mod(int a, int p) { return (a % p + p) % p; }\n"
     "#if !DAVIT_ON_GPU\nDAVIT_FUNCTION double rsqrt(double a) { return 1 / sqrt(a); }\n#endif\n"
     "#if 0\nint min(int a, int b);\n#endif\n"
     KERNEL "{ " U " = sign(x) + max(n, 1) + mod(-n, 3) + modulo(x, 2) + rsqrt(i + 0.0) +\n"
     "min(n, 1, 2) + nint(f) + abs(x) + (word[0] == 'a'); }", -82.5},
    /* And so do its macros. */
    {"#define min(a, b) ((a) + (b))\n#define y0 0\n" DIALECT
     "#ifndef max\n#define max(a, b) ((a) * (b))\n#endif\n"
     "#define sign(a) ((a) < 0 ? -1 : 1)\n#define mod(...) DAVIT_AT(u, __VA_ARGS__)\n"
     KERNEL "{ mod(0) = min(n, 1) + max(n, 2) + sign(x) + y0; }", 21},
    {"#define N 1\n#define T 2\n#define A 3\n#define R 4\n#define B 5\n#define c 6\n#define p 7\n" DIALECT
     KERNEL "{ " U " = max(N, T, A) + abs(R) + sqrt(B + 4) + mod(p, c); }", 11},
    /* As Windows saves it. */
    {"\xef\xbb\xbf#include <davit_kernel.h>\r\n#include \"one/outer.h\"\r\n#include <same.h>\r\n"
     "#include \"one/../one/outer.h\"\r\n#include \"limits.h\"\r\n// caf\xe9\r\n"
     KERNEL "{ " U " = INNER + SAME + sign(x) + OWN_LIMIT; }", 330},
};

enum { BY_CLANG = 1, BY_NVRTC = 2, BY_HIPRTC = 4, BY_GPUS = BY_NVRTC | BY_HIPRTC };

#define BODY(text) DIALECT KERNEL "{ " text " }"
#define AFTER(text, body) DIALECT text "\n" KERNEL "{ " body " }"

/* GCC refuses them all. */
static const struct refused {
    const char *text;
    const char *cause; /* in GCC's first error */
    int let_pass;
} refused[] = {
    {BODY("DAVIT_AT(u, x) = 1;"), "is a real", 0},
    {BODY(U " = DAVIT_SIZE(u, 0);"), "count from 1", 0},
    {BODY(U " = DAVIT_UBOUND(u, 2);"), "no such dimension", 0},
    {BODY(U " = DAVIT_LBOUND(u, f);"), "is a real", 0},
    {DIALECT "DAVIT_KERNEL(k, over(i), texture(int, 1, t)) { davit_fetch(t, 0.5 * i); }",
     "is a real", 0},
    {BODY(U " = labs(x);"), "is a real", BY_GPUS},
    {BODY(U " = ldexp(x, f);"), "is a real", BY_HIPRTC},
    {AFTER("DAVIT_FUNCTION int twice(int a) { return 2 * a; }", U " = twice(" U ");"),
     "passed as an integer", BY_CLANG | BY_GPUS},
    {BODY(U " = min(x);"), "two arguments", 0},
    {BODY("const double max = max(x, f); " U " = max;"), "hides the function", 0},
    {BODY(U " = creal(sqrt(DAVIT_COMPLEX(x, 1)));"), "takes a float", 0},
    {BODY(U " = DAVIT_COMPLEX(x, 1);"), "creal()", BY_CLANG},
    {BODY("double _Complex z = x; " U " = sizeof z;"), "davit_complex_double", BY_HIPRTC},
    {BODY("double new = x; " U " = new;"), "C++ keyword", 0},
    {BODY("void *p = u; double *q = p; *q = 1;"), "implicit conversion", BY_CLANG},
    {BODY("const double *p = u; double *q = p; *q = 1;"), "const", 0},
    {BODY("double a[n]; a[i] = x; " U " = a[n - 3];"), "not constant", BY_CLANG | BY_HIPRTC},
    {BODY("int m = 3; double a[m]; a[0] = x; " U " = a[0];"), "not constant", BY_CLANG | BY_HIPRTC},
    {BODY("switch (n) { case 1:; double y = x; " U " = y; default:; }"), "a jump passes",
     BY_CLANG | BY_NVRTC},
    {BODY("bool b = false; b++; " U " = b;"), "boolean", BY_CLANG},
    {BODY(U " = x ?: f;"), "middle term", BY_CLANG | BY_HIPRTC},
    {BODY(U " = creal(~DAVIT_COMPLEX(x, 1));"), "conj()", BY_CLANG},
    {AFTER("void g(double a[static 1]) { *a = 1; }", "g(u);"), "declarators", BY_CLANG},
    {AFTER("DAVIT_CONSTANT(double, w);", "w = 1;"), "DAVIT_GLOBAL", BY_CLANG | BY_HIPRTC},
    {BODY("double a[2] = {[1] = x}; " U " = a[1];"), "designated", BY_CLANG | BY_HIPRTC},
    {BODY(U " = ((double[]){1, 2})[n - 6];"), "compound literals", BY_CLANG | BY_HIPRTC},
    {AFTER("static const double root = sqrt(2.0);", U " = root;"), "inside a function", 0},
    {AFTER("DAVIT_FUNCTION double g(double a) { if (a > 0) return a; }", U " = g(x);"), "non-void",
     0},
    {AFTER("#include <time.h>", ""), "time.h", BY_HIPRTC},
    {AFTER("#define NUMBER(name) const double name = 1;\nNUMBER(y0)", U " = y0;"), "y0", 0},
    {BODY(U " =\xc2\xa0" "1;"), "no-break space", BY_CLANG | BY_HIPRTC},
    {BODY(U " = rand();"), "rand", 0},
    {BODY(U " = j0(x);"), "j0", BY_GPUS},
    {BODY(U " = double(i);"), "expected", BY_GPUS},
    {AFTER("#include <wide.h>", ""), "wide.h\" is in UTF-16", 0},
};
/* clang-format on */

#define COUNT(list) (sizeof(list) / sizeof *(list))
#define INCLUDE_PATHS ((const char *[]){"include", NULL})

/* Two files have one name, and one file has two. */
static inline void write_headers(void)
{
    assert_int_equal(mkdir("include", 0700) || mkdir("include/one", 0700), 0);
    write_text("include/one/outer.h", "\xef\xbb\xbf#pragma once\r\n#include \"same.h\"\r\n"
                                      "double sign(double a) { return a + 0.75; }");
    write_text("include/one/same.h", "\xef\xbb\xbf#define INNER \\\r\n 10\r\n");
    write_text("include/same.h", "#define SAME 20\n");
    write_text("include/limits.h", "#define OWN_LIMIT 300\n");
    write_file("include/wide.h", "\xff\xfe/\0/\0", 6);
}

/* One kernel that sets u(k) to expression k. Sizes need no GPU to be checked. */
static inline const char *all_expressions(void)
{
    static char text[16384];
    FILE *out = fmemopen(text, sizeof text, "w");

    assert_non_null(out);
    fputs(DIALECT KERNEL "{\n", out);
    for (size_t k = 0; k < COUNT(expressions); k++) {
        const struct expression *one = &expressions[k];

        fprintf(out, "DAVIT_AT(u, %zu) = %s;\n", k, one->text);
        if (strncmp(one->text, "sizeof", 6) == 0)
            fprintf(out, "static_assert(%s == %d, \"\");\n", one->text, (int)one->value);
    }
    fputs("}\n", out);
    assert_int_equal(fclose(out), 0);
    return text;
}

#endif
