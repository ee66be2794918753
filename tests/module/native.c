/* Symbols and textures in code that the vendor's compiler built, and its runtime launches. */
#include "tests/module/harness.h"

#include "tests/module/native.h"

static void a_native_kernel_reads_both(void **state)
{
    const davit_texture_options linear = {sizeof linear, .filter = DAVIT_FILTER_LINEAR};
    const float elements[3] = {2, 4, 8};
    const double too_wide[2] = {0};
    davit_symbol symbol;

    (void)state;
    assert_ok(native_symbol(&symbol));
    assert_ok(davit_symbol_write(symbol, 0, ARRAY(((float[]){100, 200}), FLOAT, 2), NULL));
    assert_error(davit_symbol_write(symbol, 0, ARRAY(too_wide, DOUBLE, 2), NULL),
                 DAVIT_ERROR_BOUNDS, "has 1 of 8 bytes");
    for (int software = 0; software <= 1; software++) {
        float got[2] = {0};
        const davit_view result = upload(ARRAY(got, FLOAT, 2));
        davit_texture texture;
        davit_texture_float table;

        assert_ok(davit_setting_set("TEXTURES", software ? "software" : "auto"));
        assert_ok(davit_texture_create(&texture, ARRAY(elements, FLOAT, 3, 1), &linear));
        assert_ok(davit_texture_bind(&table.data, texture, DAVIT_TYPE_FLOAT, 2));
        native_launch(result.data, table);
        download(got, &result);
        assert_float_equal(got[0], 103, 0);
        assert_float_equal(got[1], 206, 0);
        assert_ok(davit_texture_destroy(texture));
    }
    assert_ok(davit_symbol_destroy(symbol));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_native_kernel_reads_both)};

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
