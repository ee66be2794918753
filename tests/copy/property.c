/* Random views against plain loops. DAVIT_TEST_CASES sets the number of copies, and the other kinds
 * of case follow it. A failure prints the variables that run its case first. */
#include "tests/copy/model.h"

int main(void)
{
    const struct CMUnitTest tests[] = {RANDOM_TESTS};

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
