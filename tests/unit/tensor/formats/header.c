// The rules that find a header. Each is given a first row, and the one row below it.
#include "tensor/formats/tables/header.h"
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
