#include "ibmatrix/keys.h"
#include "scratch.h"
#include "unit.h"

TEST(a_file_may_hold_a_key_for_the_whole_subnet)
{
    struct management_keys keys = {0};
    struct error error;
    assert_true(keys_read(scratch_text("0x0 0x1234\n"), scratch_text("0x7 0x77\r\n0x0 0x55\r\n"),
                          &keys, &error));
    assert_int_equal(key_table_get(&keys.m, 7), 0x1234);
    assert_int_equal(key_table_get(&keys.vendor, 7), 0x77);
    assert_int_equal(key_table_get(&keys.vendor, 8), 0x55);
    keys_free(&keys);
    assert_false(keys_read(scratch_text("0x0\n"), NULL, &keys, &error));
    keys_free(&keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_may_hold_a_key_for_the_whole_subnet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
