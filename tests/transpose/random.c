/* Seeded random decompositions, axis orders and arrays. */
#include "tests/transpose/block.h"

static davit_box pencil(const davit_box *whole)
{
    int grid[2] = {1 + roll(world_size())};
    const int axis = roll(3);
    davit_box box;

    while (world_size() % grid[0] != 0)
        grid[0]--;
    grid[1] = world_size() / grid[0];
    assert_ok(davit_box_init_pencil_split(&box, whole->extent, axis, grid, world_rank(),
                                          (davit_split)roll(2)));
    for (int k = 0; k < 3; k++)
        box.first[k] += whole->first[k];
    return box;
}

/* Cuts a box in two anywhere, until each of `count` ranks has one. */
static void bisect(davit_box *own, davit_box box, int first,
                   int count) /* NOLINT(misc-no-recursion) */
{
    if (count == 1) {
        if (first % world_size() == world_rank())
            *own = box;
        return;
    }
    const int axis = roll(3);
    const int lower = 1 + roll(count - 1);
    davit_box upper = box;
    box.extent[axis] = roll((int)box.extent[axis] + 1);
    upper.first[axis] += box.extent[axis];
    upper.extent[axis] -= box.extent[axis];
    bisect(own, box, first, lower);
    bisect(own, upper, first + lower, count - lower);
}

static void make_block(block *b, const davit_box *whole, davit_type type, int components)
{
    const int rank = components ? 4 : 3;
    const int padding = roll_own(2);
    int64_t extent[4] = {0};

    if (roll(2))
        b->box = pencil(whole);
    else
        bisect(&b->box, *whole, roll(world_size()), world_size());
    for (int k = 0; k < rank; k++) {
        const int other = roll(k + 1);
        b->axes[k] = b->axes[other];
        b->axes[other] = k;
    }
    size_t bytes = 16;
    for (int k = 0; k < rank; k++)
        bytes *= (size_t)(extent[b->axes[k]] = (k < 3 ? b->box.extent[k] : components) + padding);
    b->memory = alloc_anywhere(bytes);
    assert_ok(davit_view_init(&b->view, b->memory, type, rank, extent));
    for (int k = 0; k < rank; k++)
        assert_ok(davit_view_slice(&b->view, &b->view, k, 0, extent[k] - padding, 1));
}

static size_t span_of(const davit_view *view)
{
    return (size_t)(view->stride[view->rank - 1] * (view->extent[view->rank - 1] + 1));
}

/* Moves both blocks to one allocation, where they need not begin together. */
static void overlay(block *blocks)
{
    const size_t shift = 16 * (size_t)roll_own(3);

    assert_ok(davit_free(blocks[0].memory, NULL));
    assert_ok(davit_free(blocks[1].memory, NULL));
    blocks[0].memory = alloc_anywhere(span_of(&blocks[0].view) + span_of(&blocks[1].view) + shift);
    blocks[1].memory = NULL;
    blocks[0].view.data = blocks[0].memory;
    blocks[1].view.data = (char *)blocks[0].memory + shift;
}

/* Just as much as the plan asks for. */
static void *lend(davit_transpose plan, davit_type type, int components)
{
    int64_t count = 0;
    davit_view workspace;

    assert_ok(davit_transpose_workspace_query(&count, plan));
    count *= components ? components : 1;
    assert_ok(davit_view_init(&workspace, alloc_anywhere(16 * (size_t)count), type, 1, &count));
    assert_ok(davit_transpose_workspace_set(plan, &workspace));
    return workspace.data;
}

static void run_case(davit_comm comm, davit_stream stream)
{
    static const davit_type types[] = {DAVIT_TYPE_DOUBLE, DAVIT_TYPE_FLOAT,
                                       DAVIT_TYPE_COMPLEX_DOUBLE};
    const davit_type type = types[roll(3)];
    const int components = roll(2) ? 0 : 1 + roll(3);
    block blocks[2] = {0};
    const davit_transpose_options options = {sizeof options, blocks[0].axes, blocks[1].axes};
    davit_transpose plan = NULL;
    davit_box whole;

    for (int k = 0; k < 3; k++) {
        whole.first[k] = roll(21) - 10;
        whole.extent[k] = roll(30) ? 1 + roll(roll(4) ? 9 : 36) : 0;
    }
    make_block(&blocks[0], &whole, type, components);
    make_block(&blocks[1], &whole, type, components);
    assert_ok(davit_transpose_create(&plan, comm, &blocks[0].box, &blocks[1].box, &options));

    const uint64_t common = dice + 8; /* the ranks' own choices take different numbers of rolls */
    const bool in_place = roll_own(2);
    void *workspace = roll_own(2) ? lend(plan, type, components) : NULL;
    if (in_place)
        overlay(blocks);
    dice = common;
    for (int step = 0; step < 4; step++) {
        const int back = roll(2);
        block_visit(&blocks[back], step, false, stream);
        assert_ok(turn(plan, &blocks[!back].view, &blocks[back].view, (davit_flow)back,
                       roll_own(3) == 0, stream));
        block_visit(&blocks[!back], step, true, NULL);
        if (!in_place)
            block_visit(&blocks[back], step, true, NULL);
    }
    assert_ok(davit_transpose_destroy(plan));
    assert_ok(davit_free(workspace, NULL));
    assert_ok(davit_free(blocks[0].memory, NULL));
    assert_ok(davit_free(blocks[1].memory, NULL));
}

int main(void)
{
    random_case *run = run_case;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(on_each_transport, (void *)&run),
        cmocka_unit_test_prestate(across_imitated_nodes, (void *)&run),
    };

    start_mpi_with_threads();
    return RUN_UNDER_MPI(tests);
}
