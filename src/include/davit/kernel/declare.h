/* clang-format off */
/* What DAVIT_KERNEL() expands to. Part of davit_kernel.h.
 *
 * The body becomes an inline function of one point, and is compiled into up to three entries:
 *
 *   NAME_davit_fast      has constant strides and restrict. It serves when every array is
 *                        contiguous along its first axis, and none that is written meets another.
 *   NAME_davit_indirect  is the same, but may read its values from memory. That takes registers on
 *                        a GPU. It is free on the CPU, where the fast entry does it.
 *   NAME_davit_any       takes the rest.
 */
#ifndef DAVIT_KERNEL_DECLARE_H
#define DAVIT_KERNEL_DECLARE_H

#include "array.h"
#include "bounds.h"
#include "texture.h"
#include "totals.h"

#define DAVIT__KERNEL(name, ...)                                                                  \
    typedef struct { DAVIT__ALL(FIELDS, __VA_ARGS__) } name##_davit_fields;                       \
    enum { name##_davit_bytes = sizeof(name##_davit_fields) +                                     \
                                sizeof(void *) * (0 DAVIT__ALL(ARRAYS, __VA_ARGS__)) };           \
    DAVIT__ASSERT(name##_davit_bytes <= DAVIT__MAX_PARAMETER_BYTES,                               \
                  "the parameters of " #name " take more than 4096 bytes");                       \
    DAVIT__RECORD(davit__parameter name##_davit_signature[], {                                    \
        {DAVIT__ROLE_OVER, DAVIT__ABI, DAVIT__LOOP_RANK(__VA_ARGS__), 8, name##_davit_bytes,      \
         "", 0}                                                                                   \
        DAVIT__ALL(RECORD, __VA_ARGS__)})                                                         \
    DAVIT__INLINE void name##_davit_point(DAVIT__ALL(DUMMIES, __VA_ARGS__));                      \
    DAVIT__ENTRIES(name, __VA_ARGS__)                                                             \
    DAVIT__INLINE void name##_davit_point(DAVIT__ALL(DUMMIES, __VA_ARGS__))

/* The library redefines this, to compile only the versions that it needs. */
#define DAVIT__ENTRIES(...) \
    DAVIT__VERSION_FAST(__VA_ARGS__) DAVIT__VERSION_INDIRECT(__VA_ARGS__) \
    DAVIT__VERSION_ANY(__VA_ARGS__)
#define DAVIT__IF_WANTED(name) DAVIT__SECOND(DAVIT__WANT_##name, DAVIT__NOTHING, ~)

#define DAVIT__DENSE(entry, name, values, ...)                                                    \
    DAVIT__ENTRY(entry, name##_davit_fields, DAVIT__PHASE_RESTRICTED, __VA_ARGS__)                \
    {                                                                                             \
        DAVIT__RUN(name, DAVIT__PHASE_FAST, values, __VA_ARGS__)                                  \
    }
#define DAVIT__VERSION_ANY(name, ...)                                                             \
    DAVIT__ENTRY(name##_davit_any, name##_davit_fields, DAVIT__PHASE_POINTERS, __VA_ARGS__)       \
    {                                                                                             \
        DAVIT__RUN(name, DAVIT__PHASE_ANY, DAVIT__PHASE_FETCH, __VA_ARGS__)                       \
    }
#if DAVIT_ON_GPU
#define DAVIT__VERSION_FAST(name, ...) \
    DAVIT__DENSE(name##_davit_fast, name, DAVIT__PHASE_GIVEN, __VA_ARGS__)
#define DAVIT__VERSION_INDIRECT(name, ...)                                                        \
    DAVIT__SECOND(~ DAVIT__ALL(HAS_VALUE, __VA_ARGS__), DAVIT__NOTHING, ~)                        \
        (name##_davit_indirect, name, DAVIT__PHASE_FETCH, __VA_ARGS__)
#else
#define DAVIT__VERSION_FAST(name, ...) \
    DAVIT__DENSE(name##_davit_fast, name, DAVIT__PHASE_FETCH, __VA_ARGS__)
#define DAVIT__VERSION_INDIRECT(...)
#endif

/* The arrays' addresses are parameters of their own, because only there does restrict count. */
#if DAVIT_ON_GPU
#define DAVIT__LIMITS /* the library redefines this, for a version with fewer registers */
#define DAVIT__ENTRY(entry, fields, pointers, ...) \
    extern "C" __global__ void DAVIT__LIMITS       \
    entry(const fields davit__in DAVIT__FOR(pointers, __VA_ARGS__))
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
/* A launch may start while the kernel before it ends. Compilers move loads of restrict
 * arrays ahead of a plain wait, but not ahead of a return that they cannot rule out. */
static __device__ __noinline__ DAVIT__UNUSED bool davit__await_earlier(unsigned davit__read)
{
    long long davit__time;

    asm volatile("griddepcontrol.wait; mov.u64 %0, %%clock64;" : "=l"(davit__time) : : "memory");
    return davit__time == -1 - (long long)davit__read;
}

/* Reads a word of each cache line of the parameters, so that their misses come before the wait. */
template <class T_> DAVIT__MEMBER unsigned davit__touch(const T_ &davit__in)
{
    unsigned davit__read = ((const unsigned *)&davit__in)[sizeof davit__in / 4 - 1];

    _Pragma("unroll") for (unsigned k_ = 0; k_ < sizeof davit__in / 4 && k_ < 256; k_ += 16)
        davit__read ^= ((const unsigned *)&davit__in)[k_];
    return davit__read;
}

/* Not before the points are done, or the next launch would keep other streams off the device. */
#define DAVIT__LET_NEXT_START asm volatile("griddepcontrol.launch_dependents;");
#else
#define davit__await_earlier(read) false
#endif
#define DAVIT__PROLOGUE(...)                                                                      \
    if (davit__await_earlier(davit__touch(davit__in)))                                            \
        return;                                                                                   \
    constexpr bool davit__walks =                                                                 \
        DAVIT__WALKS(0 DAVIT__ALL(ARRAYS, __VA_ARGS__), 0 DAVIT__ALL(RESULTS, __VA_ARGS__));
#else
#define DAVIT__PROLOGUE(...)                                                                      \
    if (0 DAVIT__ALL(RESULTS, __VA_ARGS__) &&                                                     \
        DAVIT__OVER_OF(first_part) == DAVIT__OVER_OF(parts)) {                                    \
        DAVIT__ALL(FINISH, __VA_ARGS__)                                                           \
        return;                                                                                   \
    }
#define DAVIT__ENTRY(entry, fields, pointers, ...)                                                \
    static __attribute__((noinline)) void entry##_loop(                                           \
        const fields *restrict, DAVIT__WHERE DAVIT__FOR(pointers, __VA_ARGS__));                  \
    void entry(const void *, DAVIT__WHERE);                                                       \
    void entry(const void *davit__given, DAVIT__WHERE)                                            \
    {                                                                                             \
        const struct { fields davit__in; DAVIT__ALL(TAIL, __VA_ARGS__) } *davit__all = davit__given; \
        entry##_loop(&davit__all->davit__in, davit__block, davit__grid                            \
                     DAVIT__ALL(ADDRESSES, __VA_ARGS__));                                         \
    }                                                                                             \
    static void entry##_loop(                                                                     \
        const fields *restrict davit__in, DAVIT__WHERE DAVIT__FOR(pointers, __VA_ARGS__))
#endif

#ifndef DAVIT__LET_NEXT_START
#define DAVIT__LET_NEXT_START
#endif

/* The check back end defines this, to learn which point is running. */
#ifndef DAVIT__BEGIN_POINT
#define DAVIT__BEGIN_POINT(...)
#endif

#define DAVIT__RUN(name, locals, values, ...)                                                     \
    DAVIT__ENTER(#name);                                                                          \
    DAVIT__PROLOGUE(__VA_ARGS__)                                                                  \
    DAVIT__FOR(locals, __VA_ARGS__) DAVIT__FOR(values, __VA_ARGS__)                               \
    { DAVIT__ALL(SCOPE, __VA_ARGS__) DAVIT__ALL(LBOUNDS, __VA_ARGS__) }                           \
    DAVIT__JOIN(DAVIT__LOOP, DAVIT__LOOP_RANK(__VA_ARGS__))                                       \
        DAVIT__BEGIN_POINT(DAVIT__JOIN(DAVIT__POINT, DAVIT__LOOP_RANK(__VA_ARGS__)))              \
        name##_davit_point(DAVIT__ALL(ACTUALS, __VA_ARGS__));                                     \
    DAVIT__LET_NEXT_START DAVIT__ALL(STORE, __VA_ARGS__)

#define DAVIT__LOOP_RANK(...) DAVIT__JOIN(DAVIT__KERNEL_MUST_START_WITH_, DAVIT__FIRST(__VA_ARGS__, ~))
#define DAVIT__KERNEL_MUST_START_WITH_over(...) DAVIT__COUNT(__VA_ARGS__)

/* Each parameter is of a kind, and each kind has a macro for each phase: DAVIT__KIND_PHASE. */
#define DAVIT__ALL(phase, ...) DAVIT__FOR(DAVIT__PHASE_##phase, __VA_ARGS__)
#define DAVIT__FOR(phase, ...) DAVIT__EACH(DAVIT__ONE, phase, __VA_ARGS__)
#define DAVIT__ONE(phase, n, parameter) DAVIT__ONE_(phase, DAVIT__IS_##parameter)
#define DAVIT__ONE_(phase, ...) DAVIT__APPLY(phase, __VA_ARGS__)
#define DAVIT__APPLY(phase, kind, ...) phase(kind)(__VA_ARGS__)

#define DAVIT__PHASE_FIELDS(kind) kind##_FIELDS   /* in the kernel's first argument */
#define DAVIT__PHASE_RECORD(kind) kind##_RECORD   /* in the signature */
#define DAVIT__PHASE_DUMMIES(kind) kind##_DUMMIES /* of the body */
#define DAVIT__PHASE_ACTUALS(kind) kind##_ACTUALS /* for the body */
#define DAVIT__PHASE_FAST(kind) kind##_FAST       /* before the fast loop */
#define DAVIT__PHASE_ANY(kind) kind##_ANY         /* before the other loop */

/* These phases concern one kind only, or the results. */
#define DAVIT__PHASE_ARRAYS(kind) kind##_IF_ARRAY(DAVIT__ONE_MORE)
#define DAVIT__PHASE_POINTERS(kind) kind##_IF_ARRAY(DAVIT__FIELD_POINTERS)
#define DAVIT__PHASE_RESTRICTED(kind) kind##_IF_ARRAY(DAVIT__FIELD_RESTRICTED)
#define DAVIT__PHASE_TAIL(kind) kind##_IF_ARRAY(DAVIT__FIELD_TAIL)
#define DAVIT__PHASE_ADDRESSES(kind) kind##_IF_ARRAY(DAVIT__FIELD_ADDRESSES)
#define DAVIT__PHASE_LBOUNDS(kind) kind##_IF_ARRAY(DAVIT__FIELD_LBOUNDS)
#define DAVIT__PHASE_HAS_VALUE(kind) kind##_IF_VALUE(DAVIT__VALUE_FOUND)
#define DAVIT__PHASE_GIVEN(kind) kind##_IF_VALUE(DAVIT__VALUE_GIVEN)
#define DAVIT__PHASE_FETCH(kind) kind##_IF_VALUE(DAVIT__VALUE_FETCH)
#define DAVIT__PHASE_SCOPE(kind) kind##_IF_VALUE(DAVIT__VALUE_SCOPE) /* what lbounds() may name */
#define DAVIT__PHASE_RESULTS(kind) kind##_IF_RESULT(DAVIT__ONE_MORE)
#define DAVIT__PHASE_STORE(kind) kind##_IF_RESULT(kind##_STORE)
#define DAVIT__PHASE_FINISH(kind) kind##_IF_RESULT(kind##_FINISH)
#define DAVIT__NOTHING(...)
#define DAVIT__ONE_MORE(...) + 1

#define DAVIT__IS_over(...) DAVIT__OVER, DAVIT__COUNT(__VA_ARGS__), __VA_ARGS__
#define DAVIT__IS_in(T, rank, ...) \
    DAVIT__FIELD, DAVIT__ROLE_IN, const, T, rank, DAVIT__NAMED(__VA_ARGS__)
#define DAVIT__IS_out(T, rank, ...) \
    DAVIT__FIELD, DAVIT__ROLE_OUT, , T, rank, DAVIT__NAMED(__VA_ARGS__)
#define DAVIT__IS_inout(T, rank, ...) \
    DAVIT__FIELD, DAVIT__ROLE_INOUT, , T, rank, DAVIT__NAMED(__VA_ARGS__)
#define DAVIT__IS_value(T, name) DAVIT__VALUE, T, name
#define DAVIT__IS_texture(T, rank, name) DAVIT__TEXTURE, davit_texture_##T, T, rank, name
#define DAVIT__IS_sum(T, name) DAVIT__RESULT, DAVIT__ROLE_SUM, DAVIT__ADD, T, name, name##_davit_sum
#define DAVIT__IS_minval(T, name) \
    DAVIT__RESULT, DAVIT__ROLE_MINVAL, davit_min, T, name, name##_davit_minval
#define DAVIT__IS_maxval(T, name) \
    DAVIT__RESULT, DAVIT__ROLE_MAXVAL, davit_max, T, name, name##_davit_maxval
#define DAVIT__IS_minloc(name) DAVIT__LOCATION, DAVIT__ROLE_MINLOC, 0, name, name##_davit_minloc
#define DAVIT__IS_maxloc(name) DAVIT__LOCATION, DAVIT__ROLE_MAXLOC, 1, name, name##_davit_maxloc
#define DAVIT__IS_exact_sum(name) DAVIT__EXACT, name, name##_davit_exact_sum

#define DAVIT__DESCRIBE(role, T, rank, text, declared) \
    {role, DAVIT__TYPE(T), rank, DAVIT__ALIGNOF(T), sizeof(T), text, declared}

#define DAVIT__OVER_IF_ARRAY(macro) DAVIT__NOTHING
#define DAVIT__OVER_IF_VALUE(macro) DAVIT__NOTHING
#define DAVIT__OVER_IF_RESULT(macro) DAVIT__NOTHING
#define DAVIT__OVER_FIELDS(...) davit__range davit__over;
#define DAVIT__OVER_RECORD(...)
#define DAVIT__OVER_DUMMIES(rank, ...) DAVIT__INDICES##rank(__VA_ARGS__)
#define DAVIT__OVER_ACTUALS(rank, ...) DAVIT__POINT##rank
#define DAVIT__OVER_FAST(...)
#define DAVIT__OVER_ANY(...)
#define DAVIT__INDICES1(i) const davit_index i DAVIT__UNUSED
#define DAVIT__INDICES2(i, j) DAVIT__INDICES1(i), DAVIT__INDICES1(j)
#define DAVIT__INDICES3(i, j, k) DAVIT__INDICES2(i, j), DAVIT__INDICES1(k)
#define DAVIT__POINT1 davit__i
#define DAVIT__POINT2 davit__i, davit__j
#define DAVIT__POINT3 davit__i, davit__j, davit__k

#define DAVIT__FIELD_IF_ARRAY(macro) macro
#define DAVIT__FIELD_IF_VALUE(macro) DAVIT__NOTHING
#define DAVIT__FIELD_IF_RESULT(macro) DAVIT__NOTHING
#define DAVIT__FIELD_FIELDS(role, q, T, rank, name, ...) DAVIT__AXES(rank) name##_davit;
#define DAVIT__FIELD_RECORD(role, q, T, rank, name, declared, ...) \
    , DAVIT__DESCRIBE(role, T, rank, #name, declared)
#define DAVIT__FIELD_DUMMIES(role, q, T, rank, name, ...) , DAVIT__ARRAY(q T, rank, name)
#define DAVIT__FIELD_ACTUALS(role, q, T, rank, name, ...) \
    , DAVIT__FIRST_OF(q T, name##_davit_data, name##_davit), name##_davit
#define DAVIT__FIELD_RESTRICTED(role, q, T, rank, name, ...) , q T *__restrict__ name##_davit_data
#define DAVIT__FIELD_POINTERS(role, q, T, rank, name, ...) , q T *name##_davit_data
#define DAVIT__FIELD_TAIL(role, q, T, rank, name, ...) q T *name;
#define DAVIT__FIELD_ADDRESSES(role, q, T, rank, name, ...) , davit__all->name
#define DAVIT__FIELD_FAST(role, q, T, rank, name, ...)    \
    DAVIT__FIELD_ANY(role, q, T, rank, name, __VA_ARGS__) \
    name##_davit.axis[0].stride = sizeof(T);
#define DAVIT__FIELD_ANY(role, q, T, rank, name, declared, ...) \
    DAVIT__LAYOUT(rank) name##_davit                            \
        DAVIT__OPEN(DAVIT__IN.name##_davit, name##_davit_data, declared);
#define DAVIT__FIELD_LBOUNDS(role, q, T, rank, name, declared, ...) \
    DAVIT__DECLARE##declared(rank, name, __VA_ARGS__)

#define DAVIT__VALUE_IF_ARRAY(macro) DAVIT__NOTHING
#define DAVIT__VALUE_IF_VALUE(macro) macro
#define DAVIT__VALUE_IF_RESULT(macro) DAVIT__NOTHING
#define DAVIT__VALUE_FIELDS(T, name) T const *name##_davit_from; T name;
#define DAVIT__VALUE_RECORD(T, name) , DAVIT__DESCRIBE(DAVIT__ROLE_VALUE, T, 0, #name, 0)
#define DAVIT__VALUE_DUMMIES(T, name) , const T name DAVIT__UNUSED
#define DAVIT__VALUE_ACTUALS(T, name) , name##_davit_value
#define DAVIT__VALUE_FAST(...)
#define DAVIT__VALUE_ANY(...)
#define DAVIT__VALUE_FOUND(T, name) , DAVIT__DENSE
#define DAVIT__VALUE_GIVEN(T, name) T const name##_davit_value = DAVIT__IN.name;
#define DAVIT__VALUE_FETCH(T, name) \
    T const name##_davit_value =    \
        DAVIT__IN.name##_davit_from ? DAVIT__FETCH(DAVIT__IN.name##_davit_from) : DAVIT__IN.name;
#define DAVIT__VALUE_SCOPE(T, name) const T name DAVIT__UNUSED = name##_davit_value;

#define DAVIT__TEXTURE_IF_ARRAY(macro) DAVIT__NOTHING
#define DAVIT__TEXTURE_IF_VALUE(macro) DAVIT__NOTHING
#define DAVIT__TEXTURE_IF_RESULT(macro) DAVIT__NOTHING
#define DAVIT__TEXTURE_FIELDS(held, T, rank, name) held name;
#define DAVIT__TEXTURE_RECORD(held, T, rank, name) \
    , DAVIT__DESCRIBE(DAVIT__ROLE_TEXTURE, T, rank, #name, 0)
#define DAVIT__TEXTURE_DUMMIES(held, T, rank, name) , const held name DAVIT__UNUSED
#define DAVIT__TEXTURE_ACTUALS(held, T, rank, name) , DAVIT__IN.name
#define DAVIT__TEXTURE_FAST(...)
#define DAVIT__TEXTURE_ANY(...)

#define DAVIT__RESULT_IF_ARRAY(macro) DAVIT__NOTHING
#define DAVIT__RESULT_IF_VALUE(macro) DAVIT__NOTHING
#define DAVIT__RESULT_IF_RESULT(macro) macro
#define DAVIT__RESULT_FIELDS(role, combine, T, name, own) T *own##_parts; T *name; T own;
#define DAVIT__RESULT_RECORD(role, combine, T, name, own) , DAVIT__DESCRIBE(role, T, 0, #name, 0)
#define DAVIT__RESULT_DUMMIES(role, combine, T, name, own) , T *own DAVIT__UNUSED
#define DAVIT__RESULT_ACTUALS(role, combine, T, name, own) , &own
#define DAVIT__RESULT_FAST(role, combine, T, name, own) T own = DAVIT__IN.own;
#define DAVIT__RESULT_ANY DAVIT__RESULT_FAST

#define DAVIT__LOCATION_IF_ARRAY(macro) DAVIT__NOTHING
#define DAVIT__LOCATION_IF_VALUE(macro) DAVIT__NOTHING
#define DAVIT__LOCATION_IF_RESULT(macro) macro
#define DAVIT__LOCATION_FIELDS(role, largest, name, own) \
    davit__located *own##_parts; davit_location *name;
#define DAVIT__LOCATION_RECORD(role, largest, name, own) \
    , DAVIT__DESCRIBE(role, davit_location, 0, #name, 0)
#define DAVIT__LOCATION_DUMMIES(role, largest, name, own) , davit__located *own DAVIT__UNUSED
#define DAVIT__LOCATION_ACTUALS(role, largest, name, own) , &own
#define DAVIT__LOCATION_FAST(role, largest, name, own) davit__located own = davit__nowhere(largest);
#define DAVIT__LOCATION_ANY DAVIT__LOCATION_FAST

#define DAVIT__EXACT_IF_ARRAY(macro) DAVIT__NOTHING
#define DAVIT__EXACT_IF_VALUE(macro) DAVIT__NOTHING
#define DAVIT__EXACT_IF_RESULT(macro) macro
#define DAVIT__EXACT_FIELDS(name, own) davit_exact_sum *own##_parts, *name;
#define DAVIT__EXACT_RECORD(name, own) \
    , DAVIT__DESCRIBE(DAVIT__ROLE_EXACT_SUM, davit_exact_sum, 0, #name, 0)
#define DAVIT__EXACT_DUMMIES(name, own) , davit__exact *own DAVIT__UNUSED
#define DAVIT__EXACT_ACTUALS(name, own) , &own
#define DAVIT__EXACT_ANY DAVIT__EXACT_FAST

#define DAVIT__SYMBOL(space, q, T, name)                                \
    DAVIT__RECORD(davit__parameter name##_davit_type,                   \
                  DAVIT__DESCRIBE(DAVIT__ROLE_VALUE, T, 0, #name, 0))   \
    space T q name
/* clang-format on */

#endif
