/* Memory that goes while the program, an exchange or the vendor still has its address. */
#include "tests/check/harness.h"
#include "tests/copy/views.h"

#include "backend/pages.h"

enum { BYTES = 1 << 20 };

static const int ones[] = {1, 1};

TEST(an_array_is_refused_after_finalize)
{
    void *old[DAVIT_MEMORY_WRITE_COMBINED + 1];
    int host[2];

    for (int memory = 0; memory <= DAVIT_MEMORY_WRITE_COMBINED; memory++)
        old[memory] = allocated(sizeof ones, (davit_memory)memory, ones);
    assert_ok(davit_finalize());
    for (int memory = 0; memory <= DAVIT_MEMORY_WRITE_COMBINED; memory++) {
        const char *words = "freed by davit_finalize";

        assert_error(davit_memcpy(host, old[memory], sizeof host, NULL), DAVIT_ERROR_POINTER,
                     words);
        assert_error(davit_memset((char *)old[memory] + 4, 0, 4, NULL), DAVIT_ERROR_POINTER, words);
        assert_error(davit_free(old[memory], NULL), DAVIT_ERROR_POINTER, words);
    }
    assert_holds(ON_DEVICE(ones), ones, sizeof ones);
    assert_error(davit_memset(old[DAVIT_MEMORY_HOST], 0, 4, NULL), DAVIT_ERROR_POINTER, "finalize");
}

TEST(a_held_mirror_stays_whole)
{
    void *host = NULL;
    davit_view halves[2];

    assert_ok(davit_mirror_alloc(&host, 2, sizeof(int), DAVIT_MEMORY_HOST, NULL, NULL));
    halves[0] = VIEW(host, INT32, 2);
    assert_ok(davit_mirror_find(&halves[1], &halves[0]));
    for (int k = 0; k < 2; k++) {
        dvt_hold *hold = davit__view_hold(&halves[k]);

        assert_error(davit_mirror_free(host, NULL), DAVIT_ERROR_STATE, "open exchange");
        if (k == 1)
            assert_error(davit_mirror_destroy(&halves[0], NULL), DAVIT_ERROR_STATE,
                         "open exchange");
        davit__hold_release(hold);
        assert_ok(davit_mirror_download(&halves[0], NULL));
    }
    assert_ok(davit_mirror_free(host, NULL));
}

TEST(a_held_allocation_is_not_freed)
{
    void *u = ON_DEVICE(ones);
    dvt_hold *first = davit__view_hold(AT(VIEW((int *)u + 1, INT32, 1)));
    dvt_hold *second = davit__view_hold(AT(VIEW(u, INT32, 2)));

    assert_null(davit__view_hold(AT(VIEW(ones, INT32, 2))));
    assert_null(davit__view_hold(AT(VIEW(u, INT32, 0))));
    assert_error(davit_free(u, NULL), DAVIT_ERROR_STATE, "open exchange");
    davit__hold_release(second);
    assert_error(davit_free(u, DAVIT_STREAM_DEFAULT), DAVIT_ERROR_STATE, "open exchange");
    assert_error(davit_resize(&u, 64, NULL), DAVIT_ERROR_STATE, "open exchange");
    assert_holds(u, ones, sizeof ones);
    davit__hold_release(first);
    assert_ok(davit_free(u, NULL));
}

/* New pages that hold `value`, in the place of the old ones at `address` unless that is NULL. */
static char *fresh_pages(char *address, size_t bytes, int value)
{
    char *pages = mmap(address, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);

    assert_true(pages != MAP_FAILED);
    return memset(pages, value, bytes);
}

static davit_memory kind_of(const void *address)
{
    davit_pointer_info info = {.size = sizeof info};

    assert_ok(davit_pointer_query(&info, address));
    return info.memory;
}

/* The array starts at `offset` of its pages, and the part that is mapped anew at `renewed`. */
static void replace_a_pinned_array(size_t offset, size_t renewed, size_t bytes)
{
    char *pages = fresh_pages(NULL, BYTES, 1), *end = pages + BYTES - bytes;
    char *u = allocated(bytes, DAVIT_MEMORY_DEVICE, NULL);

    assert_ok(davit_pin(pages + offset, BYTES - 2 * offset));
    assert_int_equal(kind_of(pages + offset), DAVIT_MEMORY_PINNED);
    fresh_pages(pages + renewed, BYTES - renewed, 2);
    assert_ok(davit_memcpy(u, end, bytes, NULL));
    assert_holds(u, end, bytes);
    assert_int_equal(kind_of(pages + offset), DAVIT_MEMORY_HOST);
    assert_ok(davit_memset(u, 3, bytes, NULL));
    assert_ok(davit_memcpy(end, u, bytes, NULL));
    assert_int_equal(pages[BYTES - 1], 3);

    assert_ok(davit_pin(pages, BYTES));
    fresh_pages(pages, BYTES, 4);
    assert_ok(davit_pin(pages, BYTES));
    assert_ok(davit_unpin(pages));
    assert_false(dvt_pages_locked((uintptr_t)pages, BYTES));
    munmap(pages, BYTES);
}

TEST(a_new_array_at_a_pinned_address_has_its_own_data)
{
    replace_a_pinned_array(0, 0, BYTES);
    replace_a_pinned_array(16, 0, 16);           /* beside the array, on its page */
    replace_a_pinned_array(16, BYTES / 2, 4096); /* a heap shrinks and grows */
    assert_ok(davit_setting_set("COPY_PIN", "on"));
    assert_ok(davit_setting_set("COPY_CHUNK", "64K"));
    replace_a_pinned_array(0, 0, BYTES);
    assert_ok(davit_setting_set("COPY_PIN", NULL));
    assert_ok(davit_setting_set("COPY_CHUNK", NULL));
}

/* As realloc() grows a large array: by mremap(), and else by a copy. */
static char *regrow(char *pages, size_t bytes, char *to)
{
    if (mremap(pages, bytes, bytes + 2 * dvt_page_bytes(), MREMAP_MAYMOVE | MREMAP_FIXED, to) ==
        MAP_FAILED) {
        memcpy(fresh_pages(to, bytes + 2 * dvt_page_bytes(), 0), pages, bytes);
        munmap(pages, bytes);
    }
    return to;
}

TEST(a_pinned_array_that_is_reallocated_leaves_no_lock)
{
    const size_t page = dvt_page_bytes(), bytes = 4 * page;
    char *arena = fresh_pages(NULL, 32 * page, 1), *first = arena + 4 * page;

    assert_ok(davit_pin(first, bytes));
    regrow(regrow(first, bytes, arena + 16 * page), bytes + 2 * page, arena + 2 * page);
    assert_int_equal(kind_of(first), DAVIT_MEMORY_HOST);
    munmap(arena, 32 * page);
}

TEST(locks_of_neighbours_and_of_the_program_stay)
{
    if (!on_backend("check") && !on_backend("host"))
        skip_because("a vendor may refuse two ranges on one page");
    char *page = fresh_pages(NULL, 256, 0);

    assert_ok(davit_pin(page, 64));
    assert_ok(davit_pin(page + 64, 64));
    assert_ok(davit_unpin(page));
    assert_int_equal(kind_of(page + 64), DAVIT_MEMORY_PINNED);
    assert_ok(davit_unpin(page + 64));
    assert_false(dvt_pages_locked((uintptr_t)page, 1));
    assert_true(dvt_pages_lock((uintptr_t)page, 1));
    assert_ok(davit_pin(page, 64));
    assert_ok(davit_unpin(page));
    assert_true(dvt_pages_locked((uintptr_t)page, 1));
    munmap(page, 256);
    assert_error(davit_pin(page, 64), DAVIT_ERROR_POINTER, "not all allocated");
}

static void pin_under_limits(void)
{
    char *pages = fresh_pages(NULL, BYTES, 0);

    const rlim_t few = 8 * dvt_page_bytes();

    assert_ok(davit_init());
    if (geteuid() == 0 && setuid(65534) != 0) /* no limit binds root */
        _exit(77);
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){few, few}), 0);
    replace_a_pinned_array(16, 0, 4096);
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}), 0);
    if (dvt_pages_lock((uintptr_t)pages, 1)) /* the limit does not bind this user */
        _exit(77);
    assert_error(davit_pin(pages, BYTES), DAVIT_ERROR_SYSTEM, "ulimit -l");
    assert_int_equal(kind_of(pages), DAVIT_MEMORY_HOST);
}

TEST(a_low_limit_on_locked_memory_works_and_none_is_named)
{
    child c;

    if (!on_backend("check"))
        skip_because("it forks, and the host back end needs no lock");
    child_run(&c, pin_under_limits);
    if (WIFEXITED(c.status) && WEXITSTATUS(c.status) == 77)
        skip_because("this user may lock any amount of memory");
    assert_exited(&c, 0);
}

static void deallocate_under_a_copy(void)
{
    char *pages = fresh_pages(NULL, BYTES, 1);

    assert_ok(davit_pin(pages, BYTES));
    assert_ok(davit_memcpy(allocated(BYTES, DAVIT_MEMORY_DEVICE, NULL), pages, BYTES,
                           DAVIT_STREAM_DEFAULT));
    fresh_pages(pages, BYTES, 2);
    davit_device_sync();
}

static void use_old_pages_behind_the_core(void)
{
    char *pages = fresh_pages(NULL, BYTES, 1);

    assert_ok(table()->memory->pin(pages, BYTES, 0));
    fresh_pages(pages, BYTES, 2);
    davit_memcpy(allocated(BYTES, DAVIT_MEMORY_DEVICE, NULL), pages, BYTES, NULL);
}

TEST(check_stops_a_use_of_the_old_pages)
{
    if (!on_backend("check"))
        skip_because("only check stops a program");
    assert_stops(deallocate_under_a_copy, "were deallocated");
    assert_stops(use_old_pages_behind_the_core, "were deallocated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_array_is_refused_after_finalize),
        cmocka_unit_test(a_held_mirror_stays_whole),
        cmocka_unit_test(a_held_allocation_is_not_freed),
        cmocka_unit_test(a_new_array_at_a_pinned_address_has_its_own_data),
        cmocka_unit_test(a_pinned_array_that_is_reallocated_leaves_no_lock),
        cmocka_unit_test(locks_of_neighbours_and_of_the_program_stay),
        cmocka_unit_test(a_low_limit_on_locked_memory_works_and_none_is_named),
        cmocka_unit_test(check_stops_a_use_of_the_old_pages),
    };

    davit_setting_set("LEAKS", "off");
    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
