// The rules that find aligned tables and row names.
#include "tensor/formats/tables/aligned/detect.h"
#include "tensor/formats/tables/aligned/fields.h"
#include "tensor/formats/tables/aligned/row_names.h"
#include "tests/unit/tensor/formats/tables.h"

static Alignment fields_of(const char *text) {
    return ts_find_fields(text, text + strlen(text), true);
}

static const AlignedSurvey *survey_of(const char *text, Alignment alignment) {
    static AlignedSurvey survey;
    TableScanner scanner = scanner_of(text, ' ');
    ASSERT_OK(ts_survey_alignment(&scanner, &alignment, &survey));
    ts_scanner_free(&scanner);
    return &survey;
}

static const AlignedSurvey *by_place(const char *text) {
    return survey_of(text, fields_of(text));
}

static const AlignedSurvey *by_words(const char *text, size_t count) {
    return survey_of(text, (Alignment){ALIGNED_BY_WORDS, .count = count});
}

static bool may_head(const char *line) {
    return ts_may_head_aligned_table(line, line + strlen(line));
}

static bool has_merged_columns(const char *text) {
    Alignment alignment = fields_of(text);
    return ts_has_merged_columns(survey_of(text, alignment), &alignment);
}

static bool is_like_sentence(const char *line, char delimiter) {
    TableScanner scanner = scanner_of(line, delimiter);
    ck_assert_int_eq(ts_scan_row(&scanner), SCAN_ROW);
    bool is_like = ts_is_like_sentence(&scanner);
    ts_scanner_free(&scanner);
    return is_like;
}

static RowNames row_names_of(const char *text, char delimiter) {
    static TableSample sample;
    sample = *sample_of(text, delimiter);
    TableScanner scanner = scanner_of(text, delimiter);
    RowNames found;
    ASSERT_OK(ts_detect_row_names(&scanner, &(TableOptions){0}, &sample, &found));
    ts_scanner_free(&scanner);
    return found;
}

TEST(an_aligned_header_is_several_plain_words) {
    ck_assert(may_head("  PID %CPU 1K-blocks\n1,2"));
    ck_assert(!may_head("PID\n"));
    ck_assert(!may_head("total 8\n"));
    ck_assert(!may_head("a, b\n"));
    ck_assert(!may_head("a\tb c\n"));
    ck_assert(!may_head("\"a\" \"b\"\n"));
}
END_TEST

TEST(a_gutter_needs_a_name_and_values_after_it_or_a_wide_space) {
    ck_assert_uint_eq(fields_of("A B\n1 2\n").count, 2);
    ck_assert_uint_eq(fields_of("A  B\n1  2 days\n").count, 2);
    ck_assert_uint_eq(fields_of("A  NEXT NODE\n1  none\n").count, 2);
    ck_assert_uint_eq(fields_of("A  NEXT  NODE\n1  none\n").count, 3);
    ck_assert_uint_eq(fields_of("A  Mounted on\n1  /mnt/my disk\n").count, 2);
    ck_assert_uint_eq(fields_of("     a  b\nMem: 1  2\n").count, 3);
    ck_assert_uint_eq(fields_of(" n      at\n10 May 9th\n").fields[1].start, 3);
    ck_assert_uint_eq(fields_of("A   B\néé… 2\n").fields[1].start, 4);
}
END_TEST

TEST(cells_start_or_end_with_their_names) {
    ck_assert(ts_cells_are_flush(by_place("NAME  SIZE\na        1\n")));
    ck_assert(!ts_cells_are_flush(by_place("NAME  SIZE\n a     1\n")));
    ck_assert(ts_cells_are_flush(by_place("A  MAJ:MIN  B  C\na    8:0    b  c\n")));
    ck_assert(!ts_cells_are_flush(by_place("A  MAJ:MIN  B  C  D\na    8:0       c  d\n")));
}
END_TEST

TEST(a_value_that_crosses_a_gutter_merges_columns) {
    ck_assert(has_merged_columns("A  VSZ  RSS\na 1234567 1\nb    1    2\n"));
    ck_assert(has_merged_columns("A VSZ RSS\na 12345 1\nb   1   2\n"));
    ck_assert(has_merged_columns("My Results\n1  Ann  NY\n"));
    ck_assert(!has_merged_columns("CONTAINER ID B\n0123456789ab 1\n"));
    ck_assert(!has_merged_columns("A  CREATED AT\na  2024-01-01 10:00\n"));
}
END_TEST

TEST(numbers_too_many_or_too_few_are_ragged) {
    ck_assert(ts_is_ragged_numbers(by_place("a  b\n1  2\n3  4 5\n")));
    ck_assert(ts_is_ragged_numbers(by_place("a  b  c\n1  2  3\n4  5\n")));
    ck_assert(!ts_is_ragged_numbers(by_place("a  b  c\n1  2  x\n4  5\n")));
    ck_assert(!ts_is_ragged_numbers(by_place("       b  c\nMem:   2  3\nSwap:  5\n")));
}
END_TEST

TEST(a_header_is_in_capitals_or_above_amounts) {
    ck_assert(ts_names_its_columns(by_place("NAME  STATUS\nweb   not ready\n")));
    ck_assert(ts_names_its_columns(by_place("Name  Size\nweb   1.5G\n")));
    ck_assert(!ts_names_its_columns(by_place("INFO  started\nWARN  disk is full\n")));
    ck_assert(!ts_names_its_columns(by_place("10:00  START\n10:01  disk is full\n")));
}
END_TEST

TEST(the_last_column_takes_the_rest_after_amounts_or_below_its_name) {
    ck_assert(ts_last_column_takes_rest(by_words("USER PID TIME CMD\nroot 1 0:01 sh -c x\n", 4)));
    ck_assert(ts_last_column_takes_rest(by_words("user  pid tty cmd\nroot 1234567 ? sh -c x\n", 4)));
    ck_assert(!ts_last_column_takes_rest(by_words("id  n name       city\n1   2 Ann Lee NY\n", 4)));
    ck_assert(!ts_last_column_takes_rest(by_words("What we did today\nstep 1 2 went well\n", 4)));
    ck_assert(!ts_last_column_takes_rest(by_words("A B C D\n1 2 3 0a 5\n", 4)));
    ck_assert(!ts_last_column_takes_rest(by_words("A B C D\n1 2 3 4 5\n", 4)));
    ck_assert(!ts_last_column_takes_rest(by_words("A B C D\n1 2 3 x y\n1 2 3\n", 4)));
}
END_TEST

TEST(rows_may_be_short_after_labels) {
    Alignment labelled = {ALIGNED_AFTER_LABELS, .count = 4};
    ck_assert(ts_has_labelled_amounts(survey_of("a b c\nMem: 1 2G 3\nSwap: 1\n", labelled)));
    ck_assert(!ts_has_labelled_amounts(survey_of("a b c\nMem: 1 2\nSwap: 1\n", labelled)));
    ck_assert(!ts_has_labelled_amounts(survey_of("a b c\nMem: 1 2 3\nSwap 1\n", labelled)));
    ck_assert(!ts_has_labelled_amounts(survey_of("a b c\nNote: it is so\n", labelled)));
}
END_TEST

TEST(a_short_header_has_one_cell_fewer_than_every_row) {
    ck_assert(ts_has_short_header(sample_of("a,b\nx,1,2\ny,3,4\n", ',')));
    ck_assert(!ts_has_short_header(sample_of("a,b\nx,1,2\ny,3\n", ',')));
    ck_assert(!ts_has_short_header(sample_of("a,b\nx,1,\ny,3,\n", ',')));
    ck_assert(!ts_has_short_header(sample_of("a,b\n\nx,1,2\ny,3,4\n", ',')));
}
END_TEST

TEST(a_sentence_is_no_header) {
    ck_assert(is_like_sentence("Monthly sales", ' '));
    ck_assert(is_like_sentence("my results:", ' '));
    ck_assert(is_like_sentence("Sales, by region", ','));
    ck_assert(!is_like_sentence("Height Weight", ' '));
    ck_assert(!is_like_sentence("Sales,costs", ','));
}
END_TEST

TEST(row_names_are_unique_labels_or_count_from_one) {
    ck_assert_int_eq(row_names_of("\"a\" \"b\"\n\"7\" 1 2\n", ' '), CERTAIN_ROW_NAMES);
    ck_assert_int_eq(row_names_of("\"x\"\n\"p\" 1\n", ' '), CERTAIN_ROW_NAMES);
    ck_assert_int_eq(row_names_of("a\tb\np\t1\t2\n", '\t'), CERTAIN_ROW_NAMES);
    ck_assert_int_eq(row_names_of("a b\n1 1 2\n2 3 4\n", ' '), LIKELY_ROW_NAMES);
    ck_assert_int_eq(row_names_of("a,b\np,1,2\nq,3,4\n", ','), LIKELY_ROW_NAMES);
    ck_assert_int_eq(row_names_of("a,b\np,1,2\np,3,4\n", ','), NO_ROW_NAMES);
    ck_assert_int_eq(row_names_of("a,b\n1,2,3\n4,5,6\n", ','), NO_ROW_NAMES);
    ck_assert_int_eq(row_names_of("a,b\n1,2,3\n", ','), NO_ROW_NAMES);
    ck_assert_int_eq(row_names_of("who,when\nname,x,y\np,1,2\n", ','), NO_ROW_NAMES);
    ck_assert_int_eq(row_names_of("\"Sales\"\n\"p\",1\n\"q\",2\n", ','), NO_ROW_NAMES);
}
END_TEST
