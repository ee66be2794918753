/* Structs that begin with their size, so that old programs and new libraries go together. */
#include "base/base.h"
#include "davit/runtime.h"
#include <string.h>

/* Anything larger is a size that was never set. */
enum { LARGEST_STRUCT = 4096 };

static size_t size_of(const void *sized)
{
    return *(const size_t *)sized;
}

davit_status davit__result_check(const void *result)
{
    if (!result)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the struct for the result is NULL");
    if (size_of(result) < sizeof(size_t) || size_of(result) > LARGEST_STRUCT)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "a struct has %zu in its size field, which must hold its sizeof",
                           size_of(result));
    return DAVIT_SUCCESS;
}

void davit__result_write(void *result, const void *value, size_t size)
{
    const size_t room = size_of(result);

    memset(result, 0, room);
    memcpy(result, value, room < size ? room : size);
    *(size_t *)result = room;
}

davit_status davit__options_read(void *options, size_t size, const void *given)
{
    memset(options, 0, size);
    if (!given)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__result_check(given));
    for (size_t k = size; k < size_of(given); k++)
        if (((const char *)given)[k] != 0)
            return davit__fail(DAVIT_ERROR_UNSUPPORTED,
                               "the options set a field that Davit %s does not have",
                               davit_version());
    memcpy(options, given, size_of(given) < size ? size_of(given) : size);
    return DAVIT_SUCCESS;
}
