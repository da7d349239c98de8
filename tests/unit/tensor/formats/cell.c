// The rules that say what one cell is.
#include "tests/unit/tensor/formats/tables.h"

// NaN if the text is no number with that mark.
static double with_mark(const char *text, char mark) {
    ParsedNumber number;
    return ts_read_with_mark(cell_of(text), mark, &number) ? number.real : NAN;
}

TEST(gaps_and_spreadsheet_errors_are_missing) {
    const char *const gaps[] = {"\"\"", "NA", "n/a", "Null", "#DIV/0!", "#wert!", "#¡REF!"};
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++)
        ck_assert_msg(ts_is_missing(cell_of(gaps[i])), "%s", gaps[i]);
    const char *const others[] = {"-", "none", "nah", "#nvidia", "#N/A here"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        ck_assert_msg(!ts_is_missing(cell_of(others[i])), "%s", others[i]);
}
END_TEST

TEST(booleans_are_two_words_in_any_case) {
    bool truth;
    ck_assert(ts_read_boolean(cell_of("True"), &truth) && truth);
    ck_assert(ts_read_boolean(cell_of("FALSE"), &truth) && !truth);
    ck_assert(!ts_read_boolean(cell_of("yes"), &truth));
    ck_assert(!ts_read_boolean(cell_of("trues"), &truth));
}
END_TEST

TEST(a_code_has_four_digits_and_a_leading_zero) {
    ck_assert(ts_is_code(cell_of("0213")));
    ck_assert(!ts_is_code(cell_of("021")));
    ck_assert(!ts_is_code(cell_of("2134")));
    ck_assert(!ts_is_code(cell_of("0.134")));
}
END_TEST

TEST(no_break_spaces_are_trimmed_only_at_the_ends) {
    TableCell cell = ts_trim_no_break_spaces(*cell_of("\u00a0\u00a01\u00a02\u00a0"));
    ck_assert_uint_eq(cell.length, 4);
    ck_assert_mem_eq(cell.text, "1\u00a02", 4);
    ck_assert_uint_eq(ts_trim_no_break_spaces(*cell_of("\u00a0")).length, 0);
}
END_TEST

TEST(a_number_may_have_groups_of_three_digits) {
    ck_assert_double_eq(with_mark("1,234,567.5", '.'), 1234567.5);
    ck_assert_double_eq(with_mark("−1.234,5", ','), -1234.5);
    ck_assert_double_eq(with_mark("+1'234’567", '.'), 1234567);
    ck_assert_double_eq(with_mark("1\u00a0234\u202f567,5e1", ','), 12345675);
    ck_assert_double_nan(with_mark("1,23", '.'));
    ck_assert_double_nan(with_mark("1234,567", '.'));
    ck_assert_double_nan(with_mark("0,123", '.'));
    ck_assert_double_nan(with_mark("1,", ','));
    ck_assert_double_nan(with_mark("1,5%", ','));
}
END_TEST

TEST(a_number_shows_which_dtypes_can_hold_it) {
    ck_assert_uint_eq(ts_judge_number(&cell_of("9007199254740991")->number), SEEN_NUMBER);
    ck_assert_uint_eq(ts_judge_number(&cell_of("-9007199254740992")->number), SEEN_NUMBER | SEEN_BIG);
    ck_assert_uint_eq(ts_judge_number(&cell_of("9223372036854775808")->number),
                      SEEN_NUMBER | SEEN_BIG | SEEN_HUGE | SEEN_ROUNDED);
    ck_assert_uint_eq(ts_judge_number(&cell_of("1e3")->number), SEEN_NUMBER | SEEN_FRACTION);
    ck_assert_uint_eq(ts_judge_number(&cell_of("-nan")->number), SEEN_MISSING);
}
END_TEST

TEST(a_number_shows_which_marks_can_be_decimal) {
    ck_assert_uint_eq(evidence_of_cells("1.5"), SEEN_NUMBER | SEEN_FRACTION | SEEN_POINT);
    ck_assert_uint_eq(evidence_of_cells("1,234,567"), SEEN_NUMBER | SEEN_POINT);
    ck_assert_uint_eq(evidence_of_cells("1,5"), SEEN_NUMBER | SEEN_FRACTION | SEEN_COMMA);
    ck_assert_uint_eq(evidence_of_cells("1.234.567"), SEEN_NUMBER | SEEN_DOTTED);
    ck_assert_uint_eq(evidence_of_cells("-123.456"), SEEN_NUMBER | SEEN_EITHER_POINT);
    ck_assert_uint_eq(evidence_of_cells("1,234"), SEEN_NUMBER | SEEN_EITHER_COMMA);
    ck_assert_uint_eq(evidence_of_cells("1'234"), SEEN_NUMBER);
    ck_assert_uint_eq(ts_evidence_of(cell_of("1,5"), TS_DECIMAL_POINT), SEEN_TEXT);
    ck_assert_uint_eq(ts_evidence_of(cell_of("1.5"), TS_DECIMAL_COMMA), SEEN_TEXT);
}
END_TEST
