/* Who reads a scalar, and when. The host reads what it can at the call, which makes the fastest
 * kernel and leaves the caller free to change the variable. The kernel reads device memory, and
 * pinned memory that work ahead of it may still write, or that a graph holds. */
#include "core/module/launch.h"
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { USUAL_STACK_BYTES = 8 << 20 };

static dvt_range own_stack(void)
{
    static _Thread_local dvt_range stack;
    pthread_attr_t attributes;
    void *base;
    size_t bytes;

    if (stack.end)
        return stack;
    stack = (dvt_range){1, 1}; /* empty, and not asked for again */
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &base, &bytes) == 0)
            stack = dvt_range_of(base, bytes);
        pthread_attr_destroy(&attributes);
    } else if (syscall(SYS_gettid) == getpid()) {
        /* That needs /proc for the first thread, whose stack the kernel's random bytes top. */
        const uintptr_t top = getauxval(AT_RANDOM);

        stack = (dvt_range){top - USUAL_STACK_BYTES, top};
    }
    return stack;
}

bool dvt_is_on_own_stack(uintptr_t address)
{
    const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    const dvt_range stack = own_stack();

    return stack.start <= frame && frame <= address && address < stack.end;
}

/* The stack, the program's variables or the small blocks of its heap. */
static bool is_surely_on_host(uintptr_t address)
{
    return dvt_is_on_own_stack(address) ||
           (getauxval(AT_PHDR) <= address && address < (uintptr_t)sbrk(0));
}

/* The vendor would take longer for a few scalars than the launch does, so it is asked last. */
static davit_status classify(davit_memory *memory, const davit_view *given,
                             const dvt_stream *stream)
{
    dvt_place place;

    *memory = davit__memory_known(given->data);
    if (*memory == DAVIT_MEMORY_DEVICE && !dvt_table->synchronous)
        return DAVIT_SUCCESS; /* the host never reads it, and its address is checked as an array's
                               */
    if (!dvt_records(stream) &&
        (dvt_table->synchronous ||
         (*memory == DAVIT_MEMORY_HOST && is_surely_on_host((uintptr_t)given->data) &&
          !dvt_range_is_busy(dvt_range_of_view(given)))))
        return DAVIT_SUCCESS;
    DVT_TRY(davit__locate(&place, given->data, given->element_size));
    *memory = place.memory;
    return DAVIT_SUCCESS;
}

static davit_status await(const davit_view *given, davit_memory memory, dvt_stream *stream,
                          bool whole_stream)
{
    if (memory == DAVIT_MEMORY_HOST)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_record_forbid("this scalar, which would be read only once",
                              "pass it to a value() of its own type, or use an ordinary variable"));
    if (dvt_table->synchronous)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__view_follow(given, NULL));
    return whole_stream ? davit__stream_sync(stream) : DAVIT_SUCCESS;
}

davit_status dvt_value_await(const davit_view *given, dvt_stream *stream, bool blocking)
{
    davit_memory memory;

    DVT_TRY(classify(&memory, given, stream));
    if (memory == DAVIT_MEMORY_DEVICE && !dvt_table->synchronous)
        return davit__fail(DAVIT_ERROR_POINTER,
                           "%p is device memory, but only a value() of DAVIT_KERNEL can be read "
                           "from there",
                           given->data);
    return await(given, memory, stream, blocking);
}

davit_status dvt_value_choose(bool *indirect, const davit_view *given,
                              const davit__parameter *parameter, dvt_stream *stream, bool blocking)
{
    const bool exact = dvt_scalar_is_exact(given, parameter);
    davit_memory memory;

    DVT_TRY(classify(&memory, given, stream));
    if (memory == DAVIT_MEMORY_DEVICE && !exact) {
        (void)dvt_type_refuse(given, parameter);
        return davit__fail(DAVIT_ERROR_TYPE,
                           "%s. A scalar in device memory is not converted: give it that type",
                           davit__cause());
    }
    *indirect = dvt_records(stream) ? exact && memory != DAVIT_MEMORY_HOST
                                    : memory == DAVIT_MEMORY_DEVICE && !dvt_table->synchronous;
    if (*indirect)
        return DAVIT_SUCCESS;
    if (memory == DAVIT_MEMORY_HOST || dvt_table->synchronous)
        return await(given, memory, stream, false);

    const bool after_callback = dvt_range_is_busy(dvt_callback_token());

    *indirect =
        exact && !blocking && (after_callback || dvt_range_is_busy(dvt_range_of_view(given)));
    if (*indirect)
        return davit__view_follow(given, stream);
    return await(given, memory, stream, blocking || after_callback || stream->has_foreign_work);
}
