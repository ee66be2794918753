/* Repetition in the preprocessor. Part of davit_kernel.h. */
#ifndef DAVIT_KERNEL_EACH_H
#define DAVIT_KERNEL_EACH_H

#define DAVIT__JOIN(a, b) DAVIT__JOIN_(a, b)
#define DAVIT__JOIN_(a, b) a##b

#define DAVIT__FIRST(first, ...) first
#define DAVIT__SECOND(...) DAVIT__SECOND_(__VA_ARGS__)
#define DAVIT__SECOND_(first, second, ...) second

#define DAVIT__COUNT(...)                                                                          \
    DAVIT__COUNT_(__VA_ARGS__, 64, 63, 62, 61, 60, 59, 58, 57, 56, 55, 54, 53, 52, 51, 50, 49, 48, \
                  47, 46, 45, 44, 43, 42, 41, 40, 39, 38, 37, 36, 35, 34, 33, 32, 31, 30, 29, 28,  \
                  27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, \
                  6, 5, 4, 3, 2, 1, 0)
#define DAVIT__COUNT_(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, \
                      a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32,  \
                      a33, a34, a35, a36, a37, a38, a39, a40, a41, a42, a43, a44, a45, a46, a47,  \
                      a48, a49, a50, a51, a52, a53, a54, a55, a56, a57, a58, a59, a60, a61, a62,  \
                      a63, a64, n, ...)                                                           \
    n

/* f(c, n, x) for each x, where n counts down to 1. */
#define DAVIT__EACH(f, c, ...) \
    DAVIT__JOIN(DAVIT__EACH, DAVIT__COUNT(__VA_ARGS__))(f, c, __VA_ARGS__)
#define DAVIT__EACH1(f, c, x) f(c, 1, x)
#define DAVIT__EACH2(f, c, x, ...) f(c, 2, x) DAVIT__EACH1(f, c, __VA_ARGS__)
#define DAVIT__EACH3(f, c, x, ...) f(c, 3, x) DAVIT__EACH2(f, c, __VA_ARGS__)
#define DAVIT__EACH4(f, c, x, ...) f(c, 4, x) DAVIT__EACH3(f, c, __VA_ARGS__)
#define DAVIT__EACH5(f, c, x, ...) f(c, 5, x) DAVIT__EACH4(f, c, __VA_ARGS__)
#define DAVIT__EACH6(f, c, x, ...) f(c, 6, x) DAVIT__EACH5(f, c, __VA_ARGS__)
#define DAVIT__EACH7(f, c, x, ...) f(c, 7, x) DAVIT__EACH6(f, c, __VA_ARGS__)
#define DAVIT__EACH8(f, c, x, ...) f(c, 8, x) DAVIT__EACH7(f, c, __VA_ARGS__)
#define DAVIT__EACH9(f, c, x, ...) f(c, 9, x) DAVIT__EACH8(f, c, __VA_ARGS__)
#define DAVIT__EACH10(f, c, x, ...) f(c, 10, x) DAVIT__EACH9(f, c, __VA_ARGS__)
#define DAVIT__EACH11(f, c, x, ...) f(c, 11, x) DAVIT__EACH10(f, c, __VA_ARGS__)
#define DAVIT__EACH12(f, c, x, ...) f(c, 12, x) DAVIT__EACH11(f, c, __VA_ARGS__)
#define DAVIT__EACH13(f, c, x, ...) f(c, 13, x) DAVIT__EACH12(f, c, __VA_ARGS__)
#define DAVIT__EACH14(f, c, x, ...) f(c, 14, x) DAVIT__EACH13(f, c, __VA_ARGS__)
#define DAVIT__EACH15(f, c, x, ...) f(c, 15, x) DAVIT__EACH14(f, c, __VA_ARGS__)
#define DAVIT__EACH16(f, c, x, ...) f(c, 16, x) DAVIT__EACH15(f, c, __VA_ARGS__)
#define DAVIT__EACH17(f, c, x, ...) f(c, 17, x) DAVIT__EACH16(f, c, __VA_ARGS__)
#define DAVIT__EACH18(f, c, x, ...) f(c, 18, x) DAVIT__EACH17(f, c, __VA_ARGS__)
#define DAVIT__EACH19(f, c, x, ...) f(c, 19, x) DAVIT__EACH18(f, c, __VA_ARGS__)
#define DAVIT__EACH20(f, c, x, ...) f(c, 20, x) DAVIT__EACH19(f, c, __VA_ARGS__)
#define DAVIT__EACH21(f, c, x, ...) f(c, 21, x) DAVIT__EACH20(f, c, __VA_ARGS__)
#define DAVIT__EACH22(f, c, x, ...) f(c, 22, x) DAVIT__EACH21(f, c, __VA_ARGS__)
#define DAVIT__EACH23(f, c, x, ...) f(c, 23, x) DAVIT__EACH22(f, c, __VA_ARGS__)
#define DAVIT__EACH24(f, c, x, ...) f(c, 24, x) DAVIT__EACH23(f, c, __VA_ARGS__)
#define DAVIT__EACH25(f, c, x, ...) f(c, 25, x) DAVIT__EACH24(f, c, __VA_ARGS__)
#define DAVIT__EACH26(f, c, x, ...) f(c, 26, x) DAVIT__EACH25(f, c, __VA_ARGS__)
#define DAVIT__EACH27(f, c, x, ...) f(c, 27, x) DAVIT__EACH26(f, c, __VA_ARGS__)
#define DAVIT__EACH28(f, c, x, ...) f(c, 28, x) DAVIT__EACH27(f, c, __VA_ARGS__)
#define DAVIT__EACH29(f, c, x, ...) f(c, 29, x) DAVIT__EACH28(f, c, __VA_ARGS__)
#define DAVIT__EACH30(f, c, x, ...) f(c, 30, x) DAVIT__EACH29(f, c, __VA_ARGS__)
#define DAVIT__EACH31(f, c, x, ...) f(c, 31, x) DAVIT__EACH30(f, c, __VA_ARGS__)
#define DAVIT__EACH32(f, c, x, ...) f(c, 32, x) DAVIT__EACH31(f, c, __VA_ARGS__)
#define DAVIT__EACH33(f, c, x, ...) f(c, 33, x) DAVIT__EACH32(f, c, __VA_ARGS__)
#define DAVIT__EACH34(f, c, x, ...) f(c, 34, x) DAVIT__EACH33(f, c, __VA_ARGS__)
#define DAVIT__EACH35(f, c, x, ...) f(c, 35, x) DAVIT__EACH34(f, c, __VA_ARGS__)
#define DAVIT__EACH36(f, c, x, ...) f(c, 36, x) DAVIT__EACH35(f, c, __VA_ARGS__)
#define DAVIT__EACH37(f, c, x, ...) f(c, 37, x) DAVIT__EACH36(f, c, __VA_ARGS__)
#define DAVIT__EACH38(f, c, x, ...) f(c, 38, x) DAVIT__EACH37(f, c, __VA_ARGS__)
#define DAVIT__EACH39(f, c, x, ...) f(c, 39, x) DAVIT__EACH38(f, c, __VA_ARGS__)
#define DAVIT__EACH40(f, c, x, ...) f(c, 40, x) DAVIT__EACH39(f, c, __VA_ARGS__)
#define DAVIT__EACH41(f, c, x, ...) f(c, 41, x) DAVIT__EACH40(f, c, __VA_ARGS__)
#define DAVIT__EACH42(f, c, x, ...) f(c, 42, x) DAVIT__EACH41(f, c, __VA_ARGS__)
#define DAVIT__EACH43(f, c, x, ...) f(c, 43, x) DAVIT__EACH42(f, c, __VA_ARGS__)
#define DAVIT__EACH44(f, c, x, ...) f(c, 44, x) DAVIT__EACH43(f, c, __VA_ARGS__)
#define DAVIT__EACH45(f, c, x, ...) f(c, 45, x) DAVIT__EACH44(f, c, __VA_ARGS__)
#define DAVIT__EACH46(f, c, x, ...) f(c, 46, x) DAVIT__EACH45(f, c, __VA_ARGS__)
#define DAVIT__EACH47(f, c, x, ...) f(c, 47, x) DAVIT__EACH46(f, c, __VA_ARGS__)
#define DAVIT__EACH48(f, c, x, ...) f(c, 48, x) DAVIT__EACH47(f, c, __VA_ARGS__)
#define DAVIT__EACH49(f, c, x, ...) f(c, 49, x) DAVIT__EACH48(f, c, __VA_ARGS__)
#define DAVIT__EACH50(f, c, x, ...) f(c, 50, x) DAVIT__EACH49(f, c, __VA_ARGS__)
#define DAVIT__EACH51(f, c, x, ...) f(c, 51, x) DAVIT__EACH50(f, c, __VA_ARGS__)
#define DAVIT__EACH52(f, c, x, ...) f(c, 52, x) DAVIT__EACH51(f, c, __VA_ARGS__)
#define DAVIT__EACH53(f, c, x, ...) f(c, 53, x) DAVIT__EACH52(f, c, __VA_ARGS__)
#define DAVIT__EACH54(f, c, x, ...) f(c, 54, x) DAVIT__EACH53(f, c, __VA_ARGS__)
#define DAVIT__EACH55(f, c, x, ...) f(c, 55, x) DAVIT__EACH54(f, c, __VA_ARGS__)
#define DAVIT__EACH56(f, c, x, ...) f(c, 56, x) DAVIT__EACH55(f, c, __VA_ARGS__)
#define DAVIT__EACH57(f, c, x, ...) f(c, 57, x) DAVIT__EACH56(f, c, __VA_ARGS__)
#define DAVIT__EACH58(f, c, x, ...) f(c, 58, x) DAVIT__EACH57(f, c, __VA_ARGS__)
#define DAVIT__EACH59(f, c, x, ...) f(c, 59, x) DAVIT__EACH58(f, c, __VA_ARGS__)
#define DAVIT__EACH60(f, c, x, ...) f(c, 60, x) DAVIT__EACH59(f, c, __VA_ARGS__)
#define DAVIT__EACH61(f, c, x, ...) f(c, 61, x) DAVIT__EACH60(f, c, __VA_ARGS__)
#define DAVIT__EACH62(f, c, x, ...) f(c, 62, x) DAVIT__EACH61(f, c, __VA_ARGS__)
#define DAVIT__EACH63(f, c, x, ...) f(c, 63, x) DAVIT__EACH62(f, c, __VA_ARGS__)
#define DAVIT__EACH64(f, c, x, ...) f(c, 64, x) DAVIT__EACH63(f, c, __VA_ARGS__)

#endif
