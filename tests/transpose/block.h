/* A rank's array for a box, in which each element says where in the global array it is. */
#ifndef DVT_TESTS_TRANSPOSE_BLOCK_H
#define DVT_TESTS_TRANSPOSE_BLOCK_H

#include "tests/scatter/plans.h"

typedef struct block {
    davit_box box;
    int axes[4]; /* of x, y and z, and of the components if there are four */
    void *memory;
    davit_view view;
} block;

/* Below 2^24, so that floats hold it. */
static inline int32_t cell_value(const block *b, int64_t element, int step)
{
    uint64_t code = (uint64_t)step;

    for (int k = 0; k < b->view.rank; k++) {
        int64_t rest = element;
        for (int axis = 0; axis < b->axes[k]; axis++)
            rest /= b->view.extent[axis];
        code = code * 4099 +
               (uint64_t)(rest % b->view.extent[b->axes[k]] + (k < 3 ? b->box.first[k] : 0));
    }
    return (int32_t)(hashed(code) % (1 << 24));
}

/* Gives the block its values of that step, or checks that it has them. */
static inline void block_visit(const block *b, int step, bool checking, davit_stream stream)
{
    int64_t count = 1;
    davit_view line;

    for (int k = 0; k < b->view.rank; k++)
        count *= b->view.extent[k];
    int32_t *image = test_calloc((size_t)count + 1, sizeof *image);
    assert_ok(davit_view_init(&line, image, DAVIT_TYPE_INT32, 1, &count));
    if (checking)
        assert_ok(davit_copy(&line, &b->view, NULL));
    for (int64_t k = 0; k < count; k++) {
        const int32_t wanted = cell_value(b, k, step);
        if (checking && image[k] != wanted)
            fail_msg("case %d, rank %d, step %d: element %d of %d is %d, not %d", (int)(dice >> 24),
                     world_rank(), step, (int)k, (int)count, image[k], wanted);
        image[k] = wanted;
    }
    if (!checking)
        assert_ok(davit_copy(&b->view, &line, stream));
    test_free(image);
}

static inline davit_status turn(davit_transpose plan, const davit_view *dst, const davit_view *src,
                                davit_flow flow, bool split, davit_stream stream)
{
    if (!split)
        return davit_transpose_exchange(plan, dst, src, flow, stream);
    DVT_TRY(davit_transpose_start(plan, dst, src, flow, stream));
    return davit_transpose_finish(plan, stream);
}

#endif
