/* Sets of ranges, against a plain array of times. */
#include "tests/support.h"

#include "core/ranges.h"

enum { BYTES = 600 };

static unsigned seed = 1;

static dvt_range random_range(int most)
{
    const uintptr_t start = (uintptr_t)(rand_r(&seed) % (BYTES - most));

    return (dvt_range){start, start + 1 + (uintptr_t)(rand_r(&seed) % most)};
}

/* Ranges that merge take the later time, so only the absence of any use is exact. */
static void no_use_is_lost_and_none_is_made_up(void **state)
{
    dvt_ranges set = {0};

    (void)state;
    for (int round = 0; round < 200; round++) {
        uint64_t used[BYTES] = {0};
        uint64_t past = 0;

        dvt_ranges_clear(&set);
        for (uint64_t time = 1; time < 150; time++) {
            const dvt_range added = random_range(round % 20 + 1);
            const dvt_range asked = random_range(30);
            uint64_t latest = 0;

            assert_true(dvt_ranges_add(&set, added, time, past));
            for (uintptr_t k = added.start; k < added.end; k++)
                used[k] = time;
            if (round % 2 && rand_r(&seed) % 30 == 0)
                past = time - 1;
            for (uintptr_t k = asked.start; k < asked.end; k++)
                latest = used[k] > latest ? used[k] : latest;

            const uint64_t met = dvt_ranges_meet(&set, asked, past);

            assert_true(latest > past ? met > past : latest > 0 || met == 0);
        }
    }
    dvt_ranges_free(&set);
}

static void memory_does_not_grow_with_repeats(void **state)
{
    dvt_ranges set = {0};

    (void)state;
    for (uint64_t time = 1; time < 100000; time++)
        assert_true(dvt_ranges_add(&set, random_range(3), time, time - 1));
    assert_in_range(set.count, 1, BYTES);
    dvt_ranges_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_use_is_lost_and_none_is_made_up),
                                       cmocka_unit_test(memory_does_not_grow_with_repeats)};

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
