// The rules that find a header. Each is given a first row, and the one row below it.
#include "tensor/formats/tables/header.h"
#include "tensor/formats/tables/doubts.h"
#include "tests/unit/tensor/formats/tables.h"

#define HOLDS(rule, first, below) rule(layout_above(below, ','), cells_of(first, ','))

TEST(text_above_values_is_a_header) {
    ck_assert(HOLDS(ts_has_text_above_values, "1,x", "2,3"));
    ck_assert(HOLDS(ts_has_text_above_values, "ok", "true"));
    ck_assert(HOLDS(ts_has_text_above_values, "zip", "02134"));
    ck_assert(!HOLDS(ts_has_text_above_values, "a,1", "b,2"));
    ck_assert(!HOLDS(ts_has_text_above_values, "NA,1", "2,3"));
}
END_TEST

TEST(several_columns_of_text_have_a_header) {
    ck_assert(HOLDS(ts_is_table_of_text, ",b", "x,y"));
    ck_assert(!HOLDS(ts_is_table_of_text, "a,1", "x,2"));
    ck_assert(!HOLDS(ts_is_table_of_text, "NA,NA", "x,y"));
    ck_assert(!HOLDS(ts_is_table_of_text, "a", "b"));
    ck_assert(HOLDS(ts_is_table_of_text, "a", "NA"));
}
END_TEST

TEST(a_hash_before_the_delimiter_is_a_name) {
    ck_assert(ts_hash_is_a_name("#,name", ','));
    ck_assert(!ts_hash_is_a_name("#id,name", ','));
    ck_assert(!ts_hash_is_a_name("# name", ' '));
}
END_TEST

TEST(years_that_follow_one_another_may_be_labels) {
    ck_assert(HOLDS(ts_has_year_labels, "land,2019,2020", "FR,1,2"));
    ck_assert(!HOLDS(ts_has_year_labels, "land,2020", "FR,1"));
    ck_assert(!HOLDS(ts_has_year_labels, "2018,2020", "1,2"));
    ck_assert(!HOLDS(ts_has_year_labels, "7,2019,2020", "8,1,2"));
    ck_assert(!HOLDS(ts_has_year_labels, "1799,1800", "1,2"));
    ck_assert(!HOLDS(ts_has_year_labels, "2101,2102", "1,2"));
}
END_TEST

TEST(counting_from_zero_may_be_the_labels_of_pandas) {
    ck_assert(HOLDS(ts_has_pandas_labels, ",0", "0,5"));
    ck_assert(HOLDS(ts_has_pandas_labels, "0,1", "1.5,2.5"));
    ck_assert(!HOLDS(ts_has_pandas_labels, "0,1", "1.5,2"));
    ck_assert(!HOLDS(ts_has_pandas_labels, "0", "1.5"));
    ck_assert(!HOLDS(ts_has_pandas_labels, ",2,3", "0,1.5,2.5"));
    ck_assert(!ts_has_pandas_labels(layout_above("0.5 1.5", ' '), cells_of("0 1", ' ')));
}
END_TEST

TEST(one_text_alone_may_be_a_name) {
    TableLayout *layout = layout_above("1", ',');
    ck_assert(!ts_may_be_lone_name(layout, cell_of("x")));
    layout->rows = 0;
    ck_assert(ts_may_be_lone_name(layout, cell_of("x")));
    ck_assert(!ts_may_be_lone_name(layout, cell_of("7")));
    ck_assert(!ts_may_be_lone_name(layout, cell_of("[info] up")));
}
END_TEST

// Applies a rule to the first row of a text, with the rest surveyed.
static bool holds_after_survey(bool (*rule)(const TableLayout *, const TableCell *), const char *text) {
    TableLayout *layout = layout_above(strchr(text, '\n') + 1, ',');
    TableScanner scanner = scanner_of(text, ',');
    ck_assert(ts_scan_row(&scanner) == SCAN_ROW);
    ASSERT_OK(ts_survey_columns(layout, &scanner));
    bool holds = rule(layout, scanner.cells);
    ts_scanner_free(&scanner);
    return holds;
}

TEST(dates_above_numbers_of_another_size_may_be_labels) {
    ck_assert(holds_after_survey(ts_has_dates_above_other_numbers, "land,2020\nFR,67"));
    ck_assert(holds_after_survey(ts_has_dates_above_other_numbers, "20240331,202403\n1,2"));
    ck_assert(!holds_after_survey(ts_has_dates_above_other_numbers, "Ann,1990\nBo,1985"));
    ck_assert(!holds_after_survey(ts_has_dates_above_other_numbers, "7,2020\n8,67"));
    ck_assert(!holds_after_survey(ts_has_dates_above_other_numbers, "202413\n1"));
}
END_TEST

TEST(a_boolean_above_numbers_may_be_a_label) {
    ck_assert(HOLDS(ts_has_truth_above_numbers, "k,true", "a,7"));
    ck_assert(!HOLDS(ts_has_truth_above_numbers, "k,true", "a,false"));
    ck_assert(!HOLDS(ts_has_truth_above_numbers, "k,true", "a,NA"));
}
END_TEST

TEST(rising_numbers_after_a_label_may_be_labels) {
    ck_assert(holds_after_survey(ts_has_rising_labels, "rate,0.1,0.5\nA,7,9\nB,1,2"));
    ck_assert(holds_after_survey(ts_has_rising_labels, "dose,10,50\nA,0.5,0.7\nB,0.1,0.2"));
    ck_assert(holds_after_survey(ts_has_rising_labels, "day,1,2,3,4,5\nA,7,0,2,2,9\nB,1,1,0,3,4"));
    ck_assert(!holds_after_survey(ts_has_rising_labels, "a,10,50\nb,0.5,0.7\nc,1,0.2"));
    ck_assert(!holds_after_survey(ts_has_rising_labels, "a,0,0\nb,0.5,0.7\nc,0.1,0.2"));
    ck_assert(!holds_after_survey(ts_has_rising_labels, "0,1,2\n1,0.5,0.7\n2,0.1,0.2"));
}
END_TEST

TEST(a_header_with_numbers_may_be_values) {
    ck_assert(HOLDS(ts_has_values_among_names, "a,2,?", "b,4,5"));
    ck_assert(HOLDS(ts_has_values_among_names, "5.1,none", "4.9,1"));
    ck_assert(!HOLDS(ts_has_values_among_names, "id,0.5", "1,2"));
    ck_assert(!HOLDS(ts_has_values_among_names, "0,1,label", "1,2,3"));
    ck_assert(!HOLDS(ts_has_values_among_names, "2019,%", "1,2"));
}
END_TEST

TEST(names_are_made_unique) {
    const char *const expected[] = {"column_1", "x", "x_2", "x_2_2", "x_3"};
    TableLayout *layout = layout_above("1,2,3,4,5", ',');
    ASSERT_OK(ts_name_columns(layout, cells_of(",x,x,x_2,x", ',')));
    for (size_t i = 0; i < layout->count; i++) {
        ck_assert_str_eq(layout->columns[i].name->bytes, expected[i]);
        ts_string_release(layout->columns[i].name);
    }
}
END_TEST
