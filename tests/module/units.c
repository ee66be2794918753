/* The pure functions: a GPU's grids, the share of cores, and the cache's hash. */
#include "tests/module/harness.h"

#include "backend/host/kernels.h"
#include "base/sha256.h"
#include "core/module/launch.h"

/* The indices of one axis that a launch reaches, by the rules of davit/kernel/loop.h. */
static int64_t reached(const dvt_shape *shape, const davit__range *part, unsigned blocks, int axis,
                       int rank)
{
    const int64_t walk = axis == rank - 1 ? part->chunk[axis] : 1;
    const int64_t span = rank == 1 && axis == 0 ? walk : walk * shape->threads[axis];

    assert_true((blocks - 1) * span < part->count[axis]);
    return blocks * span < part->count[axis] ? blocks * span : part->count[axis];
}

/* Returns the number of launches. */
static int cover(const davit_range *range, int arrays, int results)
{
    const dvt_kernel kernel = {.rank = range->rank, .arrays = arrays, .results = results};
    dvt_shape shape;
    davit__range part = {0};
    unsigned grid[3] = {0};
    int64_t at[3] = {0}, points = 0, blocks = 0, next[3];
    int launches = 0;

    assert_ok(dvt_shape_choose(&shape, NULL, range, &kernel, false));
    if (!DAVIT__WALKS(arrays, results))
        assert_int_equal(shape.span[range->rank - 1], shape.threads[range->rank - 1]);
    assert_in_range(shape.threads[0] * shape.threads[1] * shape.threads[2], 1, 256);
    assert_in_range(shape.threads[2], 1, 64);
    memcpy(next, range->lower, sizeof next);
    for (bool more = true; more; launches++) {
        int64_t box = 1;
        bool carry = true;

        more = dvt_shape_cut(grid, &part, at, &shape);
        assert_int_equal(part.first_part, blocks);
        assert_true((uint64_t)grid[0] * shape.threads[0] <= UINT32_MAX);
        assert_true(grid[0] <= INT32_MAX && grid[1] <= 65535 && grid[2] <= 65535);
        for (int axis = 0; axis < 3; axis++) {
            const int64_t count = reached(&shape, &part, grid[axis], axis, range->rank);

            assert_int_equal(part.lower[axis], next[axis]);
            box *= count;
            next[axis] += carry ? count : 0;
            carry = carry && next[axis] > range->upper[axis];
            next[axis] = carry ? range->lower[axis] : next[axis];
        }
        points += box;
        blocks += (int64_t)grid[0] * grid[1] * grid[2];
    }
    assert_int_equal(points, shape.points);
    assert_int_equal(blocks, shape.blocks[0] * shape.blocks[1] * shape.blocks[2]);
    return launches;
}

static void grids_tile_any_range_within_the_vendors_limits(void **state)
{
    const int64_t sizes[] = {0, 2, 63, 511, 300000, INT64_C(5000000000)};

    (void)state;
    for (int n = 0; n < 6 * 6 * 6; n++) {
        const int64_t a = sizes[n % 6], b = sizes[n / 6 % 6], c = sizes[n / 36];

        if ((double)(a + 1) * (double)(b + 1) * (double)(c + 1) < 1e16)
            for (int rank = c ? 3 : 1 + (b != 0); rank <= 3; rank++)
                cover(&(davit_range){rank, {-7}, {a - 7, b, c}}, 1 + n % 5, n % 4 == 0);
    }
    assert_int_equal(cover(&(davit_range){3, {1, 1, 1}, {512, 512, 512}}, 2, 0), 1);
    assert_int_equal(cover(&(davit_range){3, {1, 1, 1}, {64, 270000, 1}}, 2, 0), 2);
    assert_true(cover(&(davit_range){1, {0}, {INT64_C(1) << 40}}, 2, 0) > 1);
}

static void a_gpu_gets_the_origin_of_an_array(void **state)
{
    static double cells[4][6];
    static dvt_kernel kernel = {.rank = 1, .count = 1, .bytes = 64, .addresses = 56};
    static dvt_packed packed;
    const davit_arg arg = {ARRAY(cells, DOUBLE, 6, 4), LIST(-2, 3)};
    uintptr_t origin;

    (void)state;
    assert_ok(davit_init());
    const dvt_backend *real = dvt_table;
    dvt_backend gpu = *real;

    gpu.module = &(dvt_module_ops){.on_cpu = false};
    for (unsigned char declared = 0; declared <= 1; declared++) {
        kernel.parameters[0] =
            (davit__parameter){DAVIT__ROLE_IN, DAVIT_TYPE_DOUBLE, 2, 8, 8, "a", declared};
        dvt_table = &gpu;
        const davit_status status =
            dvt_arguments_pack(&packed, &kernel, &arg, 1, dvt_stream_default(0), true);

        dvt_table = real;
        assert_ok(status);
        memcpy(&origin, packed.parameters + kernel.addresses, sizeof origin);
        assert_int_equal(origin + (declared ? 0 : (-2 + 3 * 6) * sizeof(double)), cells);
        assert_int_equal(origin + (uintptr_t)packed.addresses[0].low, cells);
        assert_int_equal(origin + (uintptr_t)packed.addresses[0].high, cells + 4);
    }
}

static void ranks_share_cores(void **state)
{
    (void)state;
    assert_int_equal(dvt_host_thread_share(16, 16, 1), 16);
    assert_int_equal(dvt_host_thread_share(16, 16, 4), 4);   /* not bound */
    assert_int_equal(dvt_host_thread_share(64, 128, 8), 16); /* bound to sockets */
    assert_int_equal(dvt_host_thread_share(4, 16, 4), 4);    /* bound to cores of their own */
    assert_int_equal(dvt_host_thread_share(1, 16, 2), 1);
    assert_int_equal(dvt_host_thread_share(2, 2, 8), 1);
    assert_int_equal(dvt_host_thread_share(16, 1, 2), 8); /* the launcher's mask is unknown */
}

static void sha256_gives_the_standard_s_digests(void **state)
{
    static const char *const cases[][2] = {
        {"abc", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
        {"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
         "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"}};

    (void)state;
    for (int k = 0; k < 2; k++) {
        unsigned char digest[DVT_DIGEST_BYTES];
        char text[2 * DVT_DIGEST_BYTES + 1];
        dvt_sha256 hash;

        dvt_sha256_begin(&hash);
        dvt_sha256_add(&hash, cases[k][0], strlen(cases[k][0]));
        dvt_sha256_end(digest, &hash);
        for (size_t n = 0; n < DVT_DIGEST_BYTES; n++)
            snprintf(text + 2 * n, 3, "%02x", digest[n]);
        assert_string_equal(text, cases[k][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grids_tile_any_range_within_the_vendors_limits),
        cmocka_unit_test(a_gpu_gets_the_origin_of_an_array),
        cmocka_unit_test(ranks_share_cores),
        cmocka_unit_test(sha256_gives_the_standard_s_digests),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
