// The rules that find titles. In each sample, row 0 is the one in question.
#include "tensor/formats/tables/titles.h"
#include "tests/unit/tensor/formats/tables.h"

TEST(a_header_is_all_text_and_no_wider_than_the_row_below) {
    ck_assert(ts_may_be_header(sample_of("a,,b,\n1,2,3\n", ','), 0));
    ck_assert(ts_may_be_header(sample_of("a,b\n", ','), 0));
    ck_assert(!ts_may_be_header(sample_of("a,2\n1,2\n", ','), 0));
    ck_assert(!ts_may_be_header(sample_of("a,NA\n1,2\n", ','), 0));
    ck_assert(!ts_may_be_header(sample_of("a,b,c\n1,2\n", ','), 0));
}
END_TEST

TEST(a_title_fills_fewer_cells_than_the_header) {
    ck_assert(ts_is_sparser_than_header(sample_of("who,what,\na,b,c\n1,2,3\n", ','), 0, 1));
    ck_assert(!ts_is_sparser_than_header(sample_of("who,what,why\na,b,c\n1,2,3\n", ','), 0, 1));
    ck_assert(!ts_is_sparser_than_header(sample_of("who,what,\na,b,c\nx,y,z\n", ','), 0, 1));
    ck_assert(ts_is_sparser_than_header(sample_of("who,\na,b\nx,y\n", ','), 0, 1));
    ck_assert(!ts_is_sparser_than_header(sample_of(",who\na,b\nx,y\n", ','), 0, 1));
}
END_TEST

TEST(a_sentence_may_be_wider_than_a_table_of_numbers) {
    ck_assert(ts_is_sentence_above_header(sample_of("Results for 2024\na b\n1 2\n", ' '), 0, 1));
    ck_assert(!ts_is_sentence_above_header(sample_of("Results 2023 2024\na b\n1 2\n", ' '), 0, 1));
    ck_assert(!ts_is_sentence_above_header(sample_of("The results\na b\n1 2\n", ' '), 0, 1));
    ck_assert(!ts_is_sentence_above_header(sample_of("Results for May\na b\nc d\n", ' '), 0, 1));
    ck_assert(!ts_is_sentence_above_header(sample_of("Results,for,May\na,b\n1,2\n", ','), 0, 1));
}
END_TEST

TEST(a_blank_line_sets_off_a_title_where_there_is_no_punctuation) {
    ck_assert(ts_is_set_off_from_header(sample_of("The results\n\na b\n1 2\n", ' '), 0, 1));
    ck_assert(ts_is_set_off_from_header(sample_of("Results\n\nloss\n1\n", ','), 0, 1));
    ck_assert(!ts_is_set_off_from_header(sample_of("The results\na b\n1 2\n", ' '), 0, 1));
    ck_assert(!ts_is_set_off_from_header(sample_of("3 4\n\na b\n1 2\n", ' '), 0, 1));
    ck_assert(!ts_is_set_off_from_header(sample_of("The,results\n\na,b\n1,2\n", ','), 0, 1));
}
END_TEST

TEST(a_short_title_has_and_fills_fewer_cells) {
    ck_assert(ts_is_short_title(sample_of("Results\n1,2\n3,4\n", ','), 0));
    ck_assert(!ts_is_short_title(sample_of("Results,\n1,2\n3,4\n", ','), 0));
    ck_assert(!ts_is_short_title(sample_of("a,b\n1,2,\n3,4,\n", ','), 0));
}
END_TEST

TEST(a_padded_title_fills_only_its_first_cell) {
    ck_assert(ts_is_padded_title(sample_of("Results,,\n1,2,3\n", ','), 0));
    ck_assert(!ts_is_padded_title(sample_of(",Results,\n1,2,3\n", ','), 0));
    ck_assert(!ts_is_padded_title(sample_of("a,b,\n1,2,3\n", ','), 0));
    ck_assert(!ts_is_padded_title(sample_of("Results,\n1,2\n", ','), 0));
    ck_assert(ts_is_padded_title(sample_of("Results,\n,\n1,2\n", ','), 0));
}
END_TEST

TEST(a_long_title_needs_blanks_and_a_blank_line) {
    ck_assert(ts_is_long_title(sample_of("Results for May\n\n1 2\n3 4\n", ' '), 0));
    ck_assert(!ts_is_long_title(sample_of("Results for May\n1 2\n3 4\n", ' '), 0));
    ck_assert(!ts_is_long_title(sample_of("The results\n\n1 2\n3 4\n", ' '), 0));
    ck_assert(!ts_is_long_title(sample_of("Results,for,May\n\n1,2\n3,4\n", ','), 0));
}
END_TEST

TEST(one_longer_row_makes_a_ragged_table) {
    ck_assert(ts_is_ragged_rather_than_titled(sample_of("a,b\n1,2,3\n", ','), 1));
    ck_assert(!ts_is_ragged_rather_than_titled(sample_of("a,b\n1,2,3\n4,5,6\n", ','), 1));
    ck_assert(!ts_is_ragged_rather_than_titled(sample_of("Results\n1,2,3\n", ','), 1));
}
END_TEST

TEST(the_header_option_limits_what_is_a_title) {
    const TableSample *details = sample_of("Rows,2\nBy,Bo\na,b,c\n1,2,3\n4,5,6\n", ',');
    ck_assert_uint_eq(ts_count_titles(details, TS_HEADER_DETECT), 2);
    const TableSample *padded = sample_of("Results,,\n1,2,3\n4,5,6\n", ',');
    ck_assert_uint_eq(ts_count_titles(padded, TS_HEADER_DETECT), 1);
    ck_assert_uint_eq(ts_count_titles(padded, TS_HEADER_PRESENT), 0);
    const TableSample *groups = sample_of("who,what,\na,b,c\n1,2,3\n", ',');
    ck_assert_uint_eq(ts_count_titles(groups, TS_HEADER_PRESENT), 1);
    ck_assert_uint_eq(ts_count_titles(groups, TS_HEADER_ABSENT), 0);
}
END_TEST
