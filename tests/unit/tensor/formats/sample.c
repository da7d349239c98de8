// The rules that go into taking a sample.
#include "tests/unit/tensor/formats/tables.h"

static bool is_all_hash_values(const char *text, bool final) {
    TableScanner scanner = scanner_of(text, ',');
    scanner.final = final;
    return ts_is_all_hash_values(&scanner);
}

TEST(a_comma_that_splits_cells_is_no_decimal_mark) {
    ck_assert(ts_possible_decimal(&(TableOptions){0}, ',') == TS_DECIMAL_POINT);
    ck_assert(ts_possible_decimal(&(TableOptions){0}, ';') == TS_DECIMAL_DETECT);
    ck_assert(ts_possible_decimal(&(TableOptions){.decimal = TS_DECIMAL_COMMA}, ',') == TS_DECIMAL_COMMA);
}
END_TEST

TEST(the_width_of_a_table_is_the_commonest_above_one) {
    ck_assert_uint_eq(ts_commonest_width(sample_of("a,b,c\n1,2\n3,4\n", ',')), 2);
    ck_assert_uint_eq(ts_commonest_width(sample_of("a\nb\nc,d\n", ',')), 2);
    ck_assert_uint_eq(ts_commonest_width(sample_of("a\nb\n", ',')), 1);
    ck_assert_uint_eq(ts_commonest_width(sample_of("a,b\n1,2\n1,2,3\n4,5,6\n", ',')), 2);
    ck_assert_uint_eq(ts_commonest_width(sample_of("a,b\n1,2,3\n", ',')), 3);
}
END_TEST

TEST(lines_that_all_start_with_a_hash_are_values) {
    ck_assert(is_all_hash_values("#ff0000\r\n\n#00ff00", true));
    ck_assert(!is_all_hash_values("#ff0000\n1\n", true));
    ck_assert(!is_all_hash_values("#ff0000\n# a note\n", true));
    ck_assert(!is_all_hash_values("#!/bin/sh\n", true));
    ck_assert(!is_all_hash_values("#ff0000\n", false));
}
END_TEST

TEST(a_frame_needs_a_ruled_line_and_a_bar_before_every_row) {
    TableSample sample = *sample_of("|a|b|\n|1|2|\n", '|');
    ck_assert(!ts_is_framed(&sample));
    sample.ruled = true;
    ck_assert(ts_is_framed(&sample));
    ck_assert(!ts_is_framed(sample_of("a|b\n---|---\n|2\n", '|')));
    ck_assert(sample_of("Title\n|a|b|\n|---|---|\n|1|2|\n", '|')->dialect.framed);
}
END_TEST
