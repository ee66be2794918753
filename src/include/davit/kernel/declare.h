/* What DAVIT_KERNEL() expands to. Part of davit_kernel.h.
 *
 * The body becomes an inline function of one point, and is compiled into two entries. The launch
 * takes NAME_davit_fast when every array is contiguous along its first axis and none that is
 * written overlaps another, so that entry alone has constant strides and restrict. NAME_davit_any
 * takes the rest. */
#ifndef DAVIT_KERNEL_DECLARE_H
#define DAVIT_KERNEL_DECLARE_H

#include "array.h"
#include "bounds.h"
#include "loop.h"
#include "texture.h"

/* clang-format off */
#define DAVIT__KERNEL(name, ...)                                                                  \
    typedef struct { DAVIT__ALL(FIELDS, __VA_ARGS__) } name##_davit_fields;                       \
    enum { name##_davit_bytes = sizeof(name##_davit_fields) DAVIT__ALL(BYTES, __VA_ARGS__) };     \
    DAVIT__ASSERT(name##_davit_bytes <= DAVIT__MAX_PARAMETER_BYTES,                               \
                  "the parameters of " #name " take more than 4096 bytes");                       \
    DAVIT__RECORD(davit__parameter name##_davit_signature[], {                                    \
        {DAVIT__ROLE_OVER, DAVIT__ABI, DAVIT__LOOP_RANK(__VA_ARGS__), 8, name##_davit_bytes,      \
         "", 0}                                                                                   \
        DAVIT__ALL(RECORD, __VA_ARGS__)})                                                         \
    DAVIT__INLINE void name##_davit_point(DAVIT__ALL(DUMMIES, __VA_ARGS__));                      \
    DAVIT__ENTRY(name##_davit_fast, name##_davit_fields, RESTRICTED, __VA_ARGS__)                 \
    {                                                                                             \
        DAVIT__RUN(name, FAST, __VA_ARGS__)                                                       \
    }                                                                                             \
    DAVIT__ENTRY(name##_davit_any, name##_davit_fields, POINTERS, __VA_ARGS__)                    \
    {                                                                                             \
        if (DAVIT__IN.davit__over.parts) {                                                        \
            DAVIT__ALL(FINISH, __VA_ARGS__)                                                       \
        } else {                                                                                  \
            DAVIT__RUN(name, ANY, __VA_ARGS__)                                                    \
        }                                                                                         \
    }                                                                                             \
    DAVIT__INLINE void name##_davit_point(DAVIT__ALL(DUMMIES, __VA_ARGS__))

/* The arrays' addresses are parameters of their own, because only there does restrict count. */
#if DAVIT_ON_GPU
#define DAVIT__ENTRY(entry, fields, pointers, ...) \
    extern "C" __global__ void entry(const fields davit__in DAVIT__ALL(pointers, __VA_ARGS__))
#else
#define DAVIT__ENTRY(entry, fields, pointers, ...)                                                \
    static __attribute__((noinline)) void entry##_loop(                                           \
        const fields *restrict, DAVIT__WHERE DAVIT__ALL(pointers, __VA_ARGS__));                  \
    void entry(const void *, DAVIT__WHERE);                                                       \
    void entry(const void *davit__given, DAVIT__WHERE)                                            \
    {                                                                                             \
        const struct { fields davit__in; DAVIT__ALL(TAIL, __VA_ARGS__) } *davit__all = davit__given; \
        entry##_loop(&davit__all->davit__in, davit__block, davit__grid                            \
                     DAVIT__ALL(ADDRESSES, __VA_ARGS__));                                         \
    }                                                                                             \
    static void entry##_loop(                                                                     \
        const fields *restrict davit__in, DAVIT__WHERE DAVIT__ALL(pointers, __VA_ARGS__))
#endif

/* The check back end defines this, to learn which point is running. */
#ifndef DAVIT__BEGIN_POINT
#define DAVIT__BEGIN_POINT(...)
#endif

#define DAVIT__RUN(name, locals, ...)                                                             \
    DAVIT__ENTER(#name);                                                                          \
    DAVIT__ALL(locals, __VA_ARGS__)                                                               \
    { DAVIT__ALL(SCOPE, __VA_ARGS__) DAVIT__ALL(LBOUNDS, __VA_ARGS__) }                           \
    DAVIT__JOIN(DAVIT__LOOP, DAVIT__LOOP_RANK(__VA_ARGS__))                                       \
        DAVIT__BEGIN_POINT(DAVIT__JOIN(DAVIT__POINT, DAVIT__LOOP_RANK(__VA_ARGS__)))              \
        name##_davit_point(DAVIT__ALL(ACTUALS, __VA_ARGS__));                                     \
    DAVIT__ALL(STORE, __VA_ARGS__)

#define DAVIT__LOOP_RANK(...) DAVIT__JOIN(DAVIT__KERNEL_MUST_START_WITH_, DAVIT__FIRST(__VA_ARGS__, ~))
#define DAVIT__KERNEL_MUST_START_WITH_over(...) DAVIT__COUNT(__VA_ARGS__)

/* Each parameter is of a kind, and each kind has a macro for each phase: DAVIT__KIND_PHASE. */
#define DAVIT__ALL(phase, ...) DAVIT__EACH(DAVIT__ONE, DAVIT__PHASE_##phase, __VA_ARGS__)
#define DAVIT__ONE(phase, n, parameter) DAVIT__ONE_(phase, DAVIT__IS_##parameter)
#define DAVIT__ONE_(phase, ...) DAVIT__APPLY(phase, __VA_ARGS__)
#define DAVIT__APPLY(phase, kind, ...) phase(kind)(__VA_ARGS__)

#define DAVIT__PHASE_FIELDS(kind) kind##_FIELDS   /* in the kernel's first argument */
#define DAVIT__PHASE_RECORD(kind) kind##_RECORD   /* in the signature */
#define DAVIT__PHASE_DUMMIES(kind) kind##_DUMMIES /* of the body */
#define DAVIT__PHASE_ACTUALS(kind) kind##_ACTUALS /* for the body */
#define DAVIT__PHASE_FAST(kind) kind##_FAST       /* before the fast loop */
#define DAVIT__PHASE_ANY(kind) kind##_ANY         /* before the other loop */
#define DAVIT__PHASE_SCOPE(kind) kind##_SCOPE     /* what lbounds() may name */

/* These phases concern one kind only. */
#define DAVIT__PHASE_BYTES(kind) kind##_IF_ARRAY(DAVIT__FIELD_BYTES)
#define DAVIT__PHASE_POINTERS(kind) kind##_IF_ARRAY(DAVIT__FIELD_POINTERS)
#define DAVIT__PHASE_RESTRICTED(kind) kind##_IF_ARRAY(DAVIT__FIELD_RESTRICTED)
#define DAVIT__PHASE_TAIL(kind) kind##_IF_ARRAY(DAVIT__FIELD_TAIL)
#define DAVIT__PHASE_ADDRESSES(kind) kind##_IF_ARRAY(DAVIT__FIELD_ADDRESSES)
#define DAVIT__PHASE_LBOUNDS(kind) kind##_IF_ARRAY(DAVIT__FIELD_LBOUNDS)
#define DAVIT__PHASE_STORE(kind) kind##_IF_RESULT(DAVIT__RESULT_STORE)
#define DAVIT__PHASE_FINISH(kind) kind##_IF_RESULT(DAVIT__RESULT_FINISH)
#define DAVIT__NOTHING(...)

#define DAVIT__IS_over(...) DAVIT__OVER, DAVIT__COUNT(__VA_ARGS__), __VA_ARGS__
#define DAVIT__IS_in(T, rank, ...) \
    DAVIT__FIELD, DAVIT__ROLE_IN, const, T, rank, DAVIT__NAMED(__VA_ARGS__)
#define DAVIT__IS_out(T, rank, ...) \
    DAVIT__FIELD, DAVIT__ROLE_OUT, , T, rank, DAVIT__NAMED(__VA_ARGS__)
#define DAVIT__IS_inout(...) DAVIT__IS_out(__VA_ARGS__)
#define DAVIT__IS_value(T, name) DAVIT__VALUE, DAVIT__ROLE_VALUE, T, T, 0, name
#define DAVIT__IS_texture(T, rank, name) \
    DAVIT__VALUE, DAVIT__ROLE_TEXTURE, davit_texture_##T, T, rank, name
#define DAVIT__IS_sum(T, name) DAVIT__RESULT, DAVIT__ROLE_SUM, DAVIT__ADD, T, name, name##_davit_sum
#define DAVIT__IS_minval(T, name) \
    DAVIT__RESULT, DAVIT__ROLE_MINVAL, davit_min, T, name, name##_davit_minval
#define DAVIT__IS_maxval(T, name) \
    DAVIT__RESULT, DAVIT__ROLE_MAXVAL, davit_max, T, name, name##_davit_maxval

#define DAVIT__DESCRIBE(role, T, rank, text, declared) \
    {role, DAVIT__TYPE(T), rank, DAVIT__ALIGNOF(T), sizeof(T), text, declared}

#define DAVIT__OVER_IF_ARRAY(macro) DAVIT__NOTHING
#define DAVIT__OVER_IF_RESULT(macro) DAVIT__NOTHING
#define DAVIT__OVER_FIELDS(...) davit__range davit__over;
#define DAVIT__OVER_RECORD(...)
#define DAVIT__OVER_DUMMIES(rank, ...) DAVIT__INDICES##rank(__VA_ARGS__)
#define DAVIT__OVER_ACTUALS(rank, ...) DAVIT__POINT##rank
#define DAVIT__OVER_FAST(...)
#define DAVIT__OVER_ANY(...)
#define DAVIT__OVER_SCOPE(...)
#define DAVIT__INDICES1(i) const davit_index i DAVIT__UNUSED
#define DAVIT__INDICES2(i, j) DAVIT__INDICES1(i), DAVIT__INDICES1(j)
#define DAVIT__INDICES3(i, j, k) DAVIT__INDICES2(i, j), DAVIT__INDICES1(k)
#define DAVIT__POINT1 davit__i
#define DAVIT__POINT2 davit__i, davit__j
#define DAVIT__POINT3 davit__i, davit__j, davit__k

#define DAVIT__FIELD_IF_ARRAY(macro) macro
#define DAVIT__FIELD_IF_RESULT(macro) DAVIT__NOTHING
#define DAVIT__FIELD_FIELDS(role, q, T, rank, name, ...) DAVIT__LAYOUT(rank) name##_davit;
#define DAVIT__FIELD_RECORD(role, q, T, rank, name, declared, ...) \
    , DAVIT__DESCRIBE(role, T, rank, #name, declared)
#define DAVIT__FIELD_DUMMIES(role, q, T, rank, name, ...) , DAVIT__ARRAY(q T, rank, name)
#define DAVIT__FIELD_ACTUALS(role, q, T, rank, name, ...) , name##_davit_data, name##_davit
#define DAVIT__FIELD_RESTRICTED(role, q, T, rank, name, ...) , q T *__restrict__ name##_davit_data
#define DAVIT__FIELD_POINTERS(role, q, T, rank, name, ...) , q T *name##_davit_data
#define DAVIT__FIELD_BYTES(role, q, T, rank, name, ...) + sizeof(T *)
#define DAVIT__FIELD_TAIL(role, q, T, rank, name, ...) q T *name;
#define DAVIT__FIELD_ADDRESSES(role, q, T, rank, name, ...) , davit__all->name
#define DAVIT__FIELD_FAST(role, q, T, rank, name, ...)         \
    DAVIT__LAYOUT(rank) name##_davit = DAVIT__IN.name##_davit; \
    name##_davit.axis[0].stride = sizeof(T);
#define DAVIT__FIELD_ANY(role, q, T, rank, name, ...) \
    DAVIT__LAYOUT(rank) name##_davit = DAVIT__IN.name##_davit;
#define DAVIT__FIELD_SCOPE(...)
#define DAVIT__FIELD_LBOUNDS(role, q, T, rank, name, declared, ...) \
    DAVIT__DECLARE##declared(rank, name, __VA_ARGS__)

#define DAVIT__VALUE_IF_ARRAY(macro) DAVIT__NOTHING
#define DAVIT__VALUE_IF_RESULT(macro) DAVIT__NOTHING
#define DAVIT__VALUE_FIELDS(role, held, T, rank, name) held name;
#define DAVIT__VALUE_RECORD(role, held, T, rank, name) , DAVIT__DESCRIBE(role, T, rank, #name, 0)
#define DAVIT__VALUE_DUMMIES(role, held, T, rank, name) , const held name DAVIT__UNUSED
#define DAVIT__VALUE_ACTUALS(role, held, T, rank, name) , DAVIT__IN.name
#define DAVIT__VALUE_FAST(...)
#define DAVIT__VALUE_ANY(...)
#define DAVIT__VALUE_SCOPE(role, held, T, rank, name) \
    const held name DAVIT__UNUSED = DAVIT__IN.name;

#define DAVIT__RESULT_IF_ARRAY(macro) DAVIT__NOTHING
#define DAVIT__RESULT_IF_RESULT(macro) macro
#define DAVIT__RESULT_FIELDS(role, combine, T, name, own) T *own##_parts; T *name; T own;
#define DAVIT__RESULT_RECORD(role, combine, T, name, own) , DAVIT__DESCRIBE(role, T, 0, #name, 0)
#define DAVIT__RESULT_DUMMIES(role, combine, T, name, own) , T *own DAVIT__UNUSED
#define DAVIT__RESULT_ACTUALS(role, combine, T, name, own) , &own
#define DAVIT__RESULT_FAST(role, combine, T, name, own) T own = DAVIT__IN.own;
#define DAVIT__RESULT_ANY DAVIT__RESULT_FAST
#define DAVIT__RESULT_SCOPE(...)
#define DAVIT__RESULT_STORE(role, combine, T, name, own) \
    DAVIT__GATHER(combine, T, own)                       \
    if (DAVIT__LANE == 0)                                \
        DAVIT__IN.own##_parts[DAVIT__IN.davit__over.first_part + DAVIT__BLOCK] = own;
#define DAVIT__RESULT_FINISH(role, combine, T, name, own)                                    \
    T own = DAVIT__IN.own;                                                                  \
    for (davit_index davit__p = DAVIT__LANE; davit__p < DAVIT__IN.davit__over.parts;        \
         davit__p += DAVIT__LANES)                                                           \
        DAVIT__ACCUMULATE(combine, own, DAVIT__IN.own##_parts[davit__p]);                   \
    DAVIT__GATHER(combine, T, own)                                                           \
    if (DAVIT__LANE == 0)                                                                    \
        *DAVIT__IN.name = own;

#define DAVIT__SYMBOL(space, q, T, name)                                \
    DAVIT__RECORD(davit__parameter name##_davit_type,                   \
                  DAVIT__DESCRIBE(DAVIT__ROLE_VALUE, T, 0, #name, 0))   \
    space T q name
/* clang-format on */

#endif
