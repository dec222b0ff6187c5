#include "ibmatrix/csv.h"
#include "ibmatrix/results.h"
#include "report/output.h"
#include "unit.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

TEST(a_rounded_figure_reads_back_bit_for_bit)
{
    uint64_t seed = 1;
    for (int i = 0; i < 200000; i++) {
        struct sample sample = {.gbps = (float)pow(10, 20 * random_fraction(&seed) - 12)};
        sample_round(&sample);
        char cell[CELL_NUMBER_SIZE];
        *cell_figure(cell, sample.gbps) = '\0';
        double value;
        assert_true(csv_figure(cell, &value));
        assert_true(value == strtod(cell, NULL));
        if ((float)value != sample.gbps)
            fail_msg("%.9g was written as %s", sample.gbps, cell);
    }
}

TEST(figures_are_short_and_plain)
{
    const struct {
        double value;
        const char *text;
    } cases[] = {{0, ""},
                 {NAN, ""},
                 {100, "100"},
                 {99.4F, "99.4"},
                 {0.0196F, "0.0196"},
                 {9.99996, "10"},
                 {99999.7, "100000"},
                 {1234567, "1234600"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char cell[CELL_NUMBER_SIZE];
        *cell_figure(cell, cases[i].value) = '\0';
        assert_string_equal(cell, cases[i].text);
    }
}

TEST(only_plain_numbers_are_read)
{
    const char *bad[] = {".", "-1", "1.2.3", "0x10", "nan", "inf", "1e999", "1 ", "1,5"};
    double value;
    uint64_t integer;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(csv_figure(bad[i], &value));
    assert_true(csv_integer("18446744073709551615", UINT64_MAX, &integer));
    assert_false(csv_integer("18446744073709551616", UINT64_MAX, &integer));
}

/* Enough rows that some straddle the reader's buffer, with each kind of line end. */
TEST(any_text_survives_a_cell_and_is_no_formula)
{
    enum {
        ROWS = 60000
    };
    static const char alphabet[] = "ab ,;\"'=+-@";
    static const char *const line_ends[] = {"\n", "\r\n", "\r"};
    static char texts[ROWS][12];
    uint64_t seed = 2;
    FILE *file = fdopen(memfd_create("cells", 0), "w");
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t i = random_below(&seed, sizeof texts[0]); i--;)
            texts[row][i] = alphabet[random_below(&seed, sizeof alphabet - 1)];
        char cell[CELL_TEXT_SIZE];
        *cell_text(cell, texts[row]) = '\0';
        const char *shown = cell + (*cell == '"');
        assert_int_equal(strspn(shown + strspn(shown, " "), "=+-@"), 0);
        fprintf(file, "%s,%zu%s", cell, row, line_ends[row % COUNT_OF(line_ends)]);
    }
    fflush(file);
    char *path = text_format("/proc/self/fd/%d", fileno(file));
    struct csv csv;
    struct error error;
    assert_true(csv_open(&csv, path, &error));
    for (size_t row = 0; row < ROWS; row++) {
        assert_true(csv_next_row(&csv));
        csv_split(&csv, ',');
        assert_int_equal(csv.count, 2);
        assert_int_equal(csv.line, row + 1);
        assert_string_equal(csv.cells[0], texts[row]);
    }
    assert_false(csv_next_row(&csv));
    assert_true(csv_close(&csv));
    free(path);
    fclose(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rounded_figure_reads_back_bit_for_bit),
        cmocka_unit_test(figures_are_short_and_plain),
        cmocka_unit_test(only_plain_numbers_are_read),
        cmocka_unit_test(any_text_survives_a_cell_and_is_no_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
