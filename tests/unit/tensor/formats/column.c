// The rules that say what a column is. Here a column is written as its cells, between semicolons.
#include "tests/unit/tensor/formats/tables.h"

static TableColumn column_of(const char *cells) {
    TableColumn column = {.seen = evidence_of_cells(cells)};
    ts_decide_columns(&column, 1, TS_DECIMAL_DETECT);
    return column;
}

static bool shows_commas(const char *first, const char *second) {
    TableColumn columns[] = {column_of(first), column_of(second)};
    return ts_shows_decimal_commas(columns, 2);
}

static bool is_ambiguous(const char *cells, bool among_commas) {
    TableColumn column = column_of(cells);
    return ts_is_ambiguous(&column, among_commas);
}

TEST(only_a_column_of_numbers_shows_that_a_table_has_decimal_commas) {
    ck_assert(shows_commas("Ann", "1,5;NA;2"));
    ck_assert(!shows_commas("Ann", "1,5;x"));
    ck_assert(!shows_commas("Ann", "1,5;2.5"));
    ck_assert(!shows_commas("1", "1,234"));
}
END_TEST

TEST(a_column_shows_its_decimal_comma_or_takes_that_of_the_others) {
    ck_assert(ts_has_decimal_comma(evidence_of_cells("1;2,5"), false));
    ck_assert(ts_has_decimal_comma(evidence_of_cells("1.234.567"), true));
    ck_assert(!ts_has_decimal_comma(evidence_of_cells("1.234.567"), false));
    ck_assert(!ts_has_decimal_comma(evidence_of_cells("1.234"), true));
}
END_TEST

TEST(a_column_has_the_narrowest_dtype_that_holds_its_cells) {
    static const struct {
        const char *cells;
        bool decimal_comma;
        DType dtype;
    } cases[] = {
        {"true;false", false, TS_BOOL}, {"true;NA", false, TS_STR}, {"true;1", false, TS_STR},
        {"1;2", false, TS_I64},         {"1;NA", false, TS_F64},    {"1;99999999999999999999", false, TS_F64},
        {"1;2.5", false, TS_F64},       {"1;2.5", true, TS_STR},    {"1;02134", false, TS_STR},
        {"1,234", false, TS_I64},       {"1,234", true, TS_F64},    {"1.234.567", false, TS_STR},
        {"1.234", false, TS_F64},       {"1.234", true, TS_I64},    {"1.234.567", true, TS_I64},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        DType dtype = ts_column_dtype(evidence_of_cells(cases[i].cells), cases[i].decimal_comma);
        ck_assert_msg(dtype == cases[i].dtype, "%s is %s", cases[i].cells, ts_dtype_name(dtype));
    }
    ck_assert(ts_column_dtype(0, false) == TS_F64);
}
END_TEST

TEST(a_column_is_ambiguous_if_no_cell_shows_its_mark) {
    ck_assert(is_ambiguous("1,234;7", false));
    ck_assert(!is_ambiguous("1,234;7.5", false));
    ck_assert(!is_ambiguous("1,234;7,5", false));
    ck_assert(!is_ambiguous("1,234;x", false));
    ck_assert(!is_ambiguous("1.234", false));
    ck_assert(is_ambiguous("1.234", true));
}
END_TEST
