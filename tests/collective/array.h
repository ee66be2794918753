/* Arrays of random shape in a random kind of memory, each with a model on the host. */
#ifndef DVT_TESTS_COLLECTIVE_ARRAY_H
#define DVT_TESTS_COLLECTIVE_ARRAY_H

#include "tests/collective/setups.h"

static inline uint64_t hash(uint64_t x)
{
    x = (x ^ x >> 32) * UINT64_C(0xd1342543de82ef95) + 1;
    x = (x ^ x >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return x ^ x >> 32;
}

/* A number from 0 to bound - 1. */
static inline int64_t draw(uint64_t *seed, int64_t bound)
{
    *seed = hash(*seed + 1);
    return (int64_t)(*seed % (uint64_t)bound);
}

typedef enum home {
    HOME_DEVICE,
    HOME_PAGEABLE,
    HOME_PINNED,
    HOME_MANAGED,
    HOME_OTHER_DEVICE,
    HOMES
} home;

typedef struct array {
    davit_view view;
    home home;
    char *base;
    size_t bytes;
    char *upload; /* pinned, so that the stream may read it late */
    char *model;  /* of all the bytes, so that a write between the elements shows */
} array;

static inline int64_t draw_factor(uint64_t *seed, int64_t count)
{
    int64_t factor = 1 + draw(seed, 12);

    while (count % factor != 0)
        factor--;
    return factor;
}

/* Up to three axes in any order, padded, strided or reversed. Gives the first element's offset. */
static inline int64_t draw_layout(array *made, uint64_t *seed, int64_t count)
{
    davit_view *view = &made->view;
    const bool plain = count == 0 || draw(seed, 2);
    int64_t stride = (int64_t)view->element_size * (plain ? 1 : 1 + draw(seed, 2));
    int64_t origin = 0;

    view->rank = count == 1 && draw(seed, 2) ? 0 : 1 + (int)draw(seed, 3);
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        view->extent[axis] = axis > 0 ? draw_factor(seed, count) : count;
        count /= axis > 0 ? view->extent[axis] : 1;
    }
    const int densest = plain ? 0 : (int)draw(seed, 3);
    for (int k = 0; k < view->rank; k++) {
        const int axis = (densest + k) % view->rank;
        const bool reversed = !plain && draw(seed, 4) == 0;

        view->stride[axis] = reversed ? -stride : stride;
        origin += reversed ? (view->extent[axis] - 1) * stride : 0;
        stride *= view->extent[axis] + (plain || view->extent[axis] < 4 ? 0 : draw(seed, 2));
    }
    made->bytes = (size_t)stride;
    return origin;
}

static inline void allocate_at_home(array *made)
{
    static const davit_memory kinds[] = {DAVIT_MEMORY_DEVICE, DAVIT_MEMORY_HOST,
                                         DAVIT_MEMORY_PINNED, DAVIT_MEMORY_MANAGED,
                                         DAVIT_MEMORY_DEVICE};
    int devices = 1;
    int device = 0;

    if (made->home == HOME_MANAGED && made->bytes > 1 << 17)
        made->home = HOME_DEVICE;
    assert_ok(davit_device_count(&devices));
    assert_ok(davit_device_get(&device));
    assert_ok(davit_device_set((device + (made->home == HOME_OTHER_DEVICE)) % devices));
    assert_ok(davit_alloc((void **)&made->base, made->bytes, kinds[made->home], NULL));
    assert_ok(davit_device_set(device));
}

static inline void array_open(array *made, uint64_t *seed, const davit_view *like, int64_t count,
                              home where)
{
    *made = (array){.view = *like, .home = where};
    const int64_t origin = draw_layout(made, seed, count);

    allocate_at_home(made);
    made->view.data = made->base + origin;
    assert_ok(davit_alloc((void **)&made->upload, made->bytes, DAVIT_MEMORY_PINNED, NULL));
    made->model = malloc(made->bytes + 1);
    assert_non_null(made->model);
    memset(made->model, 0x5a, made->bytes);
}

/* Where the model has an element. */
static inline char *array_at(const array *whole, int64_t element)
{
    int64_t offset = (char *)whole->view.data - whole->base;

    for (int axis = 0; axis < whole->view.rank; axis++) {
        offset += element % whole->view.extent[axis] * whole->view.stride[axis];
        element /= whole->view.extent[axis];
    }
    return whole->model + offset;
}

/* Only queues the copy: a collective that does not follow the stream sees other data. */
static inline void array_upload(const array *whole, davit_stream stream)
{
    if (!whole->base)
        return;
    memcpy(whole->upload, whole->model, whole->bytes);
    assert_ok(davit_memcpy(whole->base, whole->upload, whole->bytes,
                           stream ? stream : DAVIT_STREAM_DEFAULT));
}

static inline void array_close(array *whole)
{
    assert_ok(davit_free(whole->base, NULL));
    assert_ok(davit_free(whole->upload, NULL));
    free(whole->model);
}

#endif
