/* What check puts before the source of a module, with DAVIT__PROBE defined.
 *
 * The compiler instruments the module as for ThreadSanitizer, but no run time is linked. The calls
 * end in the functions here, which are hidden, and so never meet a sanitizer in the program. They
 * pass each access on to points.c. The module's defines are in force, so all names are reserved. */
#ifndef DAVIT__PROBE_H
#define DAVIT__PROBE_H

enum davit__atomic {
    DAVIT__ATOMIC_LOAD,
    DAVIT__ATOMIC_SWAP,
    DAVIT__ATOMIC_SWAP_IF,
    DAVIT__ATOMIC_ADD,
    DAVIT__ATOMIC_SUB,
    DAVIT__ATOMIC_AND,
    DAVIT__ATOMIC_OR,
    DAVIT__ATOMIC_XOR,
    DAVIT__ATOMIC_NAND
};

typedef struct davit__probe {
    void *davit__launch; /* NULL while no kernel is watched */
    long long davit__point[3];
    /* Most reads matter to nobody. Only those in these two ranges are passed on. */
    __UINTPTR_TYPE__ davit__start[2], davit__bytes[2];
    void (*davit__read)(const void *, __SIZE_TYPE__, void *);
    void (*davit__write)(const void *, __SIZE_TYPE__, void *);
    void (*davit__fence)(int, void *);
    /* Takes the size, the operand and the value that a swap expects. Returns the old value. */
    __UINT64_TYPE__(*davit__atomic)
    (volatile void *, int, enum davit__atomic, __UINT64_TYPE__, __UINT64_TYPE__);
} davit__probe;

#ifdef DAVIT__PROBE

/* The number changes with the struct, since a compiled module may be kept. */
davit__probe davit__probe_1;

#if __has_attribute(disable_sanitizer_instrumentation)
#define DAVIT__UNSEEN __disable_sanitizer_instrumentation__
#else
#define DAVIT__UNSEEN __no_sanitize_thread__
#endif

/* clang-format off */
#define DAVIT__STUB(type, head)                                                                   \
    __attribute__((__visibility__("hidden"), __used__, __noinline__, DAVIT__UNSEEN)) type head;   \
    type head
#define DAVIT__TELL(entry, ...)                                                                   \
    if (davit__probe_1.davit__launch)                                                             \
        davit__probe_1.davit__##entry(__VA_ARGS__, davit__probe_1.davit__launch);
#define DAVIT__WITHIN(k)                                                                          \
    ((__UINTPTR_TYPE__)__p - davit__probe_1.davit__start[k] < davit__probe_1.davit__bytes[k])

/* No access may move from one point to another. */
DAVIT__STUB(void, davit__begin_point(long long __i, long long __j, long long __k))
{
    davit__probe_1.davit__point[0] = __i;
    davit__probe_1.davit__point[1] = __j;
    davit__probe_1.davit__point[2] = __k;
    __asm__ volatile("" ::: "memory");
}
#define DAVIT__BEGIN_POINT(...) DAVIT__BEGIN_POINT_(__VA_ARGS__, 0, 0, 0)
#define DAVIT__BEGIN_POINT_(i, j, k, ...) davit__begin_point(i, j, k),

DAVIT__STUB(void, __tsan_init(void)) {}
DAVIT__STUB(void, __tsan_func_entry(void *__p)) { (void)__p; }
#ifdef __clang__
DAVIT__STUB(void, __tsan_func_exit(void)) {}
#else
DAVIT__STUB(void, __tsan_func_exit(void *__p)) { (void)__p; }
#endif

#define DAVIT__ACCESS(prefix, bytes)                                                              \
    DAVIT__STUB(void, prefix##read##bytes(void *__p))                                             \
    { if (DAVIT__WITHIN(0) || DAVIT__WITHIN(1)) { DAVIT__TELL(read, __p, bytes) } }               \
    DAVIT__STUB(void, prefix##write##bytes(void *__p)) { DAVIT__TELL(write, __p, bytes) }
DAVIT__ACCESS(__tsan_, 1) DAVIT__ACCESS(__tsan_, 2) DAVIT__ACCESS(__tsan_, 4)
DAVIT__ACCESS(__tsan_, 8) DAVIT__ACCESS(__tsan_, 16)
#ifdef __clang__
DAVIT__ACCESS(__tsan_unaligned_, 2) DAVIT__ACCESS(__tsan_unaligned_, 4)
DAVIT__ACCESS(__tsan_unaligned_, 8) DAVIT__ACCESS(__tsan_unaligned_, 16)
#else
DAVIT__STUB(void, __tsan_read_range(void *__p, long __n))
{ DAVIT__TELL(read, __p, (__SIZE_TYPE__)__n) }
DAVIT__STUB(void, __tsan_write_range(void *__p, long __n))
{ DAVIT__TELL(write, __p, (__SIZE_TYPE__)__n) }
#endif

/* Compilers copy and clear structs with these. The linker's --wrap brings the calls here. */
void *__real_memmove(void *, const void *, __SIZE_TYPE__);
void *__real_memset(void *, int, __SIZE_TYPE__);
#define DAVIT__ALIAS(name, target)                                                                \
    __typeof__(target) name __attribute__((__visibility__("hidden"), __alias__(#target)));
DAVIT__STUB(void *, __wrap_memmove(void *__p, const void *__q, __SIZE_TYPE__ __n))
{ DAVIT__TELL(read, __q, __n) DAVIT__TELL(write, __p, __n) return __real_memmove(__p, __q, __n); }
DAVIT__STUB(void *, __wrap_memset(void *__p, int __c, __SIZE_TYPE__ __n))
{ DAVIT__TELL(write, __p, __n) return __real_memset(__p, __c, __n); }
DAVIT__ALIAS(__wrap_memcpy, __wrap_memmove) DAVIT__ALIAS(__tsan_memcpy, __wrap_memmove)
DAVIT__ALIAS(__tsan_memmove, __wrap_memmove) DAVIT__ALIAS(__tsan_memset, __wrap_memset)

/* The compiler leaves atomics to the run time altogether. Few kernels have any, and optimising these
 * stubs would take a third of a small module's time. */
#ifndef __clang__
#undef DAVIT__UNSEEN
#define DAVIT__UNSEEN __no_sanitize_thread__, __optimize__("O0")
#endif
DAVIT__STUB(void, __tsan_atomic_signal_fence(int __m)) { (void)__m; }
DAVIT__STUB(void, __tsan_atomic_thread_fence(int __m)) { DAVIT__TELL(fence, __m) }
DAVIT__STUB(__UINT64_TYPE__, davit__atomically(volatile void *__p, __UINT64_TYPE__ __v, int __m,
                                               int __n, int __op, __UINT64_TYPE__ __e))
{
    DAVIT__TELL(fence, __m)
    return davit__probe_1.davit__atomic(__p, __n, (enum davit__atomic)__op, __v, __e);
}
#define DAVIT__DO(T, op, value, expected)                                                         \
    (T)davit__atomically((volatile void *)__p, value, __m, sizeof(T), DAVIT__ATOMIC##op, expected)
#define DAVIT__UPDATE(T, name, op)                                                                \
    DAVIT__STUB(T, name(volatile void *__p, T __v, int __m)) { return DAVIT__DO(T, op, __v, 0); }
#ifdef __clang__
#define DAVIT__COMPARE(T, name)                                                                   \
    DAVIT__STUB(T, name##_val(volatile void *__p, T __e, T __v, int __m, int __f))                \
    { (void)__f; return DAVIT__DO(T, _SWAP_IF, __v, __e); }
#else
#define DAVIT__COMPARE(T, name)                                                                   \
    DAVIT__STUB(_Bool, name##_strong(volatile void *__p, void *__q, T __v, int __m, int __f))     \
    {                                                                                             \
        const T __e = *(T *)__q;                                                                  \
        (void)__f;                                                                                \
        return (*(T *)__q = DAVIT__DO(T, _SWAP_IF, __v, __e)) == __e;                             \
    }                                                                                             \
    DAVIT__ALIAS(name##_weak, name##_strong)
#endif
#define DAVIT__ATOMICS(T, name)                                                                   \
    DAVIT__STUB(T, name##_load(const volatile void *__p, int __m))                                \
    { return DAVIT__DO(T, _LOAD, 0, 0); }                                                         \
    DAVIT__STUB(void, name##_store(volatile void *__p, T __v, int __m))                           \
    { (void)DAVIT__DO(T, _SWAP, __v, 0); }                                                        \
    DAVIT__COMPARE(T, name##_compare_exchange)                                                    \
    DAVIT__UPDATE(T, name##_exchange, _SWAP) DAVIT__UPDATE(T, name##_fetch_nand, _NAND)           \
    DAVIT__UPDATE(T, name##_fetch_add, _ADD) DAVIT__UPDATE(T, name##_fetch_sub, _SUB)             \
    DAVIT__UPDATE(T, name##_fetch_and, _AND) DAVIT__UPDATE(T, name##_fetch_or, _OR)               \
    DAVIT__UPDATE(T, name##_fetch_xor, _XOR)
DAVIT__ATOMICS(__UINT8_TYPE__, __tsan_atomic8) DAVIT__ATOMICS(__UINT16_TYPE__, __tsan_atomic16)
DAVIT__ATOMICS(__UINT32_TYPE__, __tsan_atomic32) DAVIT__ATOMICS(__UINT64_TYPE__, __tsan_atomic64)
/* clang-format on */

#endif
#endif
