#include "discover/registers.h"
#include "unit.h"

#include <math.h>

enum {
    QSFP28 = 0,
    OSFP = 8
};

/* Of an optical module that receives 1 mW on every lane. */
static double rx_dbm(uint8_t form, unsigned lanes, bool is_switch)
{
    uint8_t data[IB_MAD_SIZE] = {0}, *page = data + 20;
    page[4] = 2 << 4;
    page[6] = form;
    page[0x88] = 13;
    for (size_t lane = 0; lane < 8; lane++)
        memcpy(page + 0x50 + 2 * lane, (uint8_t[]){1000 >> 8, 1000 & 0xff}, 2);
    struct module_reading module = {0};
    register_decode_module(data, 5, lanes, is_switch, &module);
    return module.figures[MODULE_RX_DBM];
}

TEST(a_switch_port_that_shares_its_module_shows_no_light)
{
    assert_true(rx_dbm(QSFP28, 4, true) == 0);
    assert_true(rx_dbm(OSFP, 4, false) == 0);
    assert_true(isnan(rx_dbm(QSFP28, 2, true)));
    assert_true(isnan(rx_dbm(OSFP, 4, true)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_switch_port_that_shares_its_module_shows_no_light),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
