/* The planner, which needs no back end and touches no memory. */
#include "tests/copy/views.h"

#include "core/copy/plan.h"

static _Alignas(256) char here[1 << 16];
static _Alignas(256) char there[1 << 16];

static const dvt_place pageable = {.memory = DAVIT_MEMORY_HOST, .device = -1};
static const dvt_place pinned = {.memory = DAVIT_MEMORY_PINNED, .device = -1};
static const dvt_place device[3] = {{.device = 0}, {.device = 1}, {.device = 2}};

static dvt_move simplified(davit_view dst, davit_view src)
{
    dvt_move move;

    assert_true(dvt_move_pair(&move, &dst, &src));
    dvt_move_simplify(&move);
    return move;
}

static bool only_1_reaches_0(int from, int peer)
{
    return from == 1 && peer == 0;
}

static void assert_route(dvt_move move, dvt_place dst, dvt_place src, dvt_route route, int on)
{
    const dvt_situation situation = {.device = 0, .peer_enabled = only_1_reaches_0};
    dvt_plan plan = {.move = move, .dst = dst, .src = src};

    dvt_plan_route(&plan, &situation);
    assert_int_equal(plan.route, route);
    assert_int_equal(plan.device, on);
}

TEST(the_vendor_gets_pageable_memory_only_before_a_wait)
{
    for (int blocking = 0; blocking < 2; blocking++) {
        const dvt_situation situation = {.blocking = blocking, .apart = true};
        dvt_plan up = {.dst = device[0], .src = pageable};
        dvt_plan down = {.dst = pageable, .src = device[0]};

        dvt_move_of_bytes(&up.move, here, there, sizeof here);
        down.move = up.move;
        dvt_plan_route(&up, &situation);
        dvt_plan_route(&down, &situation);
        assert_int_equal(up.route, blocking ? DVT_ROUTE_VENDOR : DVT_ROUTE_STAGED);
        assert_int_equal(down.route, DVT_ROUTE_STAGED);
    }
}

TEST(a_dense_array_is_one_run_in_any_order_of_axes)
{
    davit_view dst = sliced(VIEW(here, FLOAT, 4, 1, 6, 8), 2, 5, 6, -1);
    davit_view src = sliced(VIEW(there, FLOAT, 4, 6, 8), 1, 5, 6, -1);

    assert_ok(davit_view_permute(&dst, &dst, (int[]){3, 1, 0, 2}));
    assert_ok(davit_view_permute(&src, &src, (int[]){2, 0, 1}));

    const dvt_move move = simplified(dst, src);

    assert_true(dvt_move_is_contiguous(&move));
    assert_ptr_equal(move.dst, here);
    assert_int_equal(move.dst_size, 16);
    assert_int_equal(move.axis[0].extent, 48);
}

TEST(units_are_as_wide_as_alignment_allows)
{
    const davit_view field = VIEW(there, DOUBLE, 12, 12, 12);
    const davit_view packed = VIEW(here, DOUBLE, 2 * 144);
    const dvt_move even = simplified(packed, sliced(field, 0, 2, 2, 1));
    const dvt_move odd = simplified(packed, sliced(field, 0, 1, 2, 1));

    assert_int_equal(even.dst_size, 16);
    assert_int_equal(even.rank, 1);
    assert_int_equal(even.axis[0].src, 96);
    assert_int_equal(odd.dst_size, 8);
    assert_int_equal(odd.rank, 2);
    assert_int_equal(simplified(VIEW(here + 2, DOUBLE, 4), VIEW(there, DOUBLE, 4)).dst_size, 2);
}

TEST(routes_follow_memory_and_shape)
{
    const dvt_move run = simplified(VIEW(here, DOUBLE, 64), VIEW(there, DOUBLE, 64));
    const dvt_move cast = simplified(VIEW(here, FLOAT, 64), VIEW(there, DOUBLE, 64));

    assert_route(run, device[0], pinned, DVT_ROUTE_VENDOR, 0);
    assert_route(cast, device[0], pinned, DVT_ROUTE_KERNEL, 0);
    assert_route(run, device[1], pageable, DVT_ROUTE_STAGED, 1);
    assert_route(cast, pageable, pinned, DVT_ROUTE_CPU, 0);
    assert_route(cast, device[0], device[1], DVT_ROUTE_KERNEL, 1);
    assert_route(cast, device[2], device[0], DVT_ROUTE_STAGED, 0);
    assert_route(run, device[2], device[0], DVT_ROUTE_VENDOR, 0);
}

TEST(only_true_overlap_needs_a_temporary)
{
    const davit_view u = VIEW(here, DOUBLE, 20, 20, 20);
    const davit_view line = VIEW(here, DOUBLE, 8000);

    for (int axis = 0; axis < 3; axis++) {
        const davit_view ghosts = sliced(u, axis, 0, 2, 1);

        assert_route(simplified(ghosts, sliced(u, axis, 3, 2, -1)), device[0], device[0],
                     DVT_ROUTE_KERNEL, 0);
        assert_route(simplified(ghosts, sliced(u, axis, 1, 2, 1)), device[0], device[0],
                     DVT_ROUTE_TEMPORARY, 0);
    }
    assert_route(simplified(sliced(line, 0, 0, 2000, 2), sliced(line, 0, 1, 2000, 4)), device[0],
                 device[0], DVT_ROUTE_KERNEL, 0);
    assert_route(simplified(u, u), device[0], device[0], DVT_ROUTE_NONE, 0);
}

static void count_uses(int uses[256], const dvt_move *move, bool dst)
{
    dvt_walk walk = {0};

    do
        for (int64_t byte = 0; byte < move->dst_size; byte++)
            uses[(dst ? move->dst + walk.dst : move->src + walk.src) + byte - here]++;
    while (dvt_walk_next(&walk, move, 0));
}

TEST(overlap_is_exact_for_small_tangled_strides)
{
    unsigned seed = 1;

    for (int trial = 0; trial < 50000; trial++) {
        const int64_t size = 1 + rand_r(&seed) % 3;
        dvt_move move = {.dst = here + 120,
                         .src = here + 112 + rand_r(&seed) % 16,
                         .dst_size = size,
                         .src_size = size,
                         .rank = 3};
        int written[256] = {0};
        int read[256] = {0};
        bool shared = false;
        bool twice = false;

        for (int k = 0; k < move.rank; k++)
            move.axis[k] =
                (dvt_axis){1 + rand_r(&seed) % 3, rand_r(&seed) % 35 - 17, rand_r(&seed) % 35 - 17};
        count_uses(written, &move, true);
        count_uses(read, &move, false);
        for (int at = 0; at < 256; at++) {
            shared |= written[at] && read[at];
            twice |= written[at] > 1;
        }
        dvt_move_order(&move, false);
        assert_int_equal(dvt_move_may_overlap(&move), shared);
        assert_int_equal(dvt_move_writes_twice(&move), twice);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_vendor_gets_pageable_memory_only_before_a_wait),
        cmocka_unit_test(a_dense_array_is_one_run_in_any_order_of_axes),
        cmocka_unit_test(units_are_as_wide_as_alignment_allows),
        cmocka_unit_test(routes_follow_memory_and_shape),
        cmocka_unit_test(only_true_overlap_needs_a_temporary),
        cmocka_unit_test(overlap_is_exact_for_small_tangled_strides),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
