// The rules for a table's columns and rows, and how the readers word their advice.
#include "tensor/formats/tables/skipped.h"
#include "tests/unit/tensor/formats/tables.h"

static TableLayout widths_of(const char *text) {
    const TableSample *sample = sample_of(text, ',');
    TableLayout layout = {0};
    ts_count_columns(&layout, sample->rows, sample->count);
    return layout;
}

static bool has_widths(const char *text, size_t count, size_t first_row_width, size_t max_width) {
    TableLayout layout = widths_of(text);
    return layout.count == count && layout.first_row_width == first_row_width && layout.max_width == max_width;
}

static bool fits(const char *table, const char *row) {
    TableLayout layout = widths_of(table);
    TableScanner scanner = scanner_of(row, ',');
    ck_assert(ts_scan_row(&scanner) == SCAN_ROW);
    bool result = ts_row_fits(&layout, &scanner);
    ts_scanner_free(&scanner);
    return result;
}

static bool is_total(const char *row) {
    TableScanner scanner = scanner_of(row, ',');
    ck_assert(ts_scan_row(&scanner) == SCAN_ROW);
    bool result = ts_row_is_total(&scanner);
    ts_scanner_free(&scanner);
    return result;
}

static bool is_settled(size_t rows, size_t bytes, bool ended) {
    return ts_layout_is_settled(&(TableLayout){.rows = rows}, &(Input){.length = bytes, .ended = ended});
}

static bool read_table(const char *text) {
    Input *input = ts_input_of_memory(text, strlen(text), "a test");
    use_test_host(input);
    Table table = {0};
    bool ok = ts_read_table(input, &(TableOptions){0}, &table);
    ts_table_free(&table);
    ts_input_close(input);
    return ok;
}

TEST(delimiters_that_end_every_row_make_no_columns) {
    ck_assert(has_widths("a,b\n1,2\n", 2, 2, 2));
    ck_assert(has_widths("a,b,\n1,2,\n", 2, 3, 3));
    ck_assert(has_widths("a,b,\n1,2,3\n", 3, 3, 3));
    ck_assert(has_widths("a,b\n1,2,\n3,4,\n", 2, 2, 3));
    ck_assert(has_widths("a,b\n1,2,\n3,4\n", 2, 2, 2));
    ck_assert(has_widths("a,b\n1,2,3\n", 2, 2, 2));
}
END_TEST

TEST(a_row_fits_if_its_extra_cells_are_empty_and_expected) {
    ck_assert(fits("a,b,\n", "1,2"));
    ck_assert(fits("a,b,\n", "1,2,"));
    ck_assert(!fits("a,b,\n", "1"));
    ck_assert(!fits("a,b,\n", "1,2,3"));
    ck_assert(!fits("a,b,\n", "1,2,,"));
}
END_TEST

TEST(comments_are_allowed_where_the_first_column_is_numeric) {
    ck_assert(ts_allows_comments(layout_above("1,a", ','), cell_of("x")));
    ck_assert(!ts_allows_comments(layout_above("red,1", ','), cell_of("1")));
    ck_assert(!ts_allows_comments(layout_above("02134,1", ','), cell_of("zip")));
    ck_assert(ts_allows_comments(layout_above("NA,1", ','), cell_of("1")));
    ck_assert(!ts_allows_comments(layout_above("NA,1", ','), cell_of("x")));
}
END_TEST

static bool comment_fits(const char *values, const char *after_hash) {
    TableLayout *layout = layout_above(values, ',');
    layout->dialect.comments = true;
    TableScanner scanner = scanner_of(after_hash, ',');
    ck_assert(ts_scan_row(&scanner) == SCAN_ROW);
    bool result = ts_comment_fits(layout, &scanner, after_hash[0] == ' ');
    ts_scanner_free(&scanner);
    return result;
}

TEST(a_comment_fits_if_it_has_the_cells_of_a_row) {
    ck_assert(comment_fits("1,a", "2,b"));
    ck_assert(comment_fits("1,a", " 2,b"));
    ck_assert(comment_fits("1,2", "fff,3"));
    ck_assert(!comment_fits("1,a", " see this, too"));
    ck_assert(!comment_fits("1,2", "x,y"));
    ck_assert(!comment_fits("1,2", "note,"));
    ck_assert(!comment_fits("1,2", "3,4,5"));
    ck_assert(!comment_fits("1", "note"));
}
END_TEST

TEST(a_total_is_labelled_in_its_first_filled_cell) {
    ck_assert(is_total("Total,7"));
    ck_assert(is_total(",Grand total:,7"));
    ck_assert(!is_total("a,total"));
    ck_assert(!is_total("Totally,7"));
    ck_assert(!is_total("Total"));
}
END_TEST

TEST(a_layout_is_settled_by_enough_rows) {
    ck_assert(is_settled(MIN_DETECTION_ROWS, 100, false));
    ck_assert(!is_settled(MIN_DETECTION_ROWS - 1, 100, false));
    ck_assert(is_settled(0, 100, true));
    ck_assert(is_settled(2, MAX_DETECTION_BYTES, false));
    ck_assert(!is_settled(1, MAX_DETECTION_BYTES, false));
}
END_TEST

TEST(the_host_words_the_options) {
    ASSERT_FAILS(read_table("a,b\n\"1,2\n"), "use <no_quote>");
    ASSERT_FAILS(read_table("k;v\na;1,234\n"), "with <either_decimal>");
    ASSERT_FAILS(read_table("1\n2\n3,4\n"), "use <decimal_comma>");
    ASSERT_FAILS(read_table("a,b\n1,2\n3\n"), "; <delimiter_and_skip> override");
    ASSERT_OK(read_table("2019,2020\n1,2\n"));
    ck_assert_str_eq(last_warning, "line 1 was read as values; if it names the columns, use <header>");
    ASSERT_OK(read_table("a,b\n1,99999999999999999999\n"));
    ck_assert(strstr(last_warning, "; <text 2> keeps"));
}
END_TEST
