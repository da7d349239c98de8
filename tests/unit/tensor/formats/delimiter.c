// The rules that choose a delimiter.
#include "tensor/formats/tables/delimiter.h"
#include "tests/unit/tensor/formats/tables.h"

#define SCORE(text, delimiter) (&(DelimiterScore[]){ts_score_sample(sample_of(text, delimiter))}[0])

// Gives the delimiter, and the line that the table starts on.
static char separator_of(const char *text, int64_t *line) {
    TableScanner scanner = scanner_of(text, ',');
    char delimiter;
    ASSERT_OK(ts_take_separator_line(&scanner, &delimiter));
    *line = scanner.line;
    ts_scanner_free(&scanner);
    return delimiter;
}

static bool is_sound(const char *text) {
    const TableSample *sample = sample_of(text, ';');
    DelimiterScore score = ts_score_sample(sample);
    return ts_is_sound_table(sample, &score);
}

static char detected(const char *text, TableOptions options) {
    static TableSample sample;
    TableScanner scanner = scanner_of(text, ',');
    ASSERT_OK(ts_detect_delimiter(&scanner, &options, &sample));
    ts_scanner_free(&scanner);
    return sample.dialect.delimiter;
}

TEST(a_separator_line_names_one_character) {
    int64_t line;
    ck_assert(separator_of("sep=;\na,b\n", &line) == ';' && line == 2);
    ck_assert(separator_of("\"SEP=\t\"\na,b\n", &line) == '\t' && line == 2);
    ck_assert(separator_of("sep=;;\na,b\n", &line) == 0 && line == 1);
    ck_assert(separator_of("sep=x\na,b\n", &line) == 0 && line == 1);
    ck_assert(separator_of("step=;\n", &line) == 0 && line == 1);
}
END_TEST

TEST(a_score_counts_the_rows_of_the_commonest_width) {
    const DelimiterScore *score = SCORE("Title\na,b\n1,NA\n7\n2,x\n3,4,5\n", ',');
    ck_assert(score->rows == 6 && score->agreeing == 3 && score->above == 1 && score->unsplit == 1);
    ck_assert(score->numbers == 2 && score->cells == 5);
    ck_assert(score->lone_number && score->row_of_numbers);
}
END_TEST

TEST(a_sound_table_is_a_header_above_rows_with_numbers) {
    ck_assert(is_sound("Title\nk;v\na;1\nb;2\n"));
    ck_assert(!is_sound("k;v\na;1\n"));
    ck_assert(!is_sound("k;v\na;1\nb;x\n"));
    ck_assert(!is_sound("c;0\na;1\nb;2\n"));
    ck_assert(!is_sound("k;v\na;1\nb;2\nend\n"));
}
END_TEST

TEST(punctuation_makes_a_table_if_it_splits_most_rows_or_numbers) {
    ck_assert(ts_punctuation_makes_table(SCORE("a,b\nc,d\ne\n", ',')));
    ck_assert(ts_punctuation_makes_table(SCORE("1\n2\n3,4\n5\n6\n", ',')));
    ck_assert(ts_punctuation_makes_table(SCORE("Title\n1,2\n", ',')));
    ck_assert(!ts_punctuation_makes_table(SCORE("one\ntwo, three\n", ',')));
    ck_assert(!ts_punctuation_makes_table(SCORE("1, a\nb\nc\n", ',')));
    ck_assert(!ts_punctuation_makes_table(SCORE("1\n2\n", ',')));
}
END_TEST

TEST(blanks_make_a_table_of_numbers_or_of_even_rows) {
    ck_assert(ts_blanks_make_table(SCORE("a b\nc d\n", ' ')));
    ck_assert(!ts_blanks_make_table(SCORE("New York\nSan Jose\nOslo\n", ' ')));
    ck_assert(ts_blanks_make_table(SCORE("Title\na 1\nb 2\n", ' ')));
    ck_assert(!ts_blanks_make_table(SCORE("room 1\nhall\n", ' ')));
    ck_assert(!ts_blanks_make_table(SCORE("room 1\nroom 2\na b c\na b c d\na b c d e\n", ' ')));
    ck_assert(ts_blanks_make_table(SCORE("1 2\n3\n", ' ')));
    ck_assert(!ts_blanks_make_table(SCORE("mean loss\n1\n2\n", ' ')));
}
END_TEST

TEST(blanks_need_numbers_or_far_more_rows_to_beat_a_delimiter_with_numbers) {
    DelimiterScore best = {.agreeing = 2, .numbers = 2, .cells = 4};
    ck_assert(!ts_blanks_may_beat(&(DelimiterScore){.agreeing = 4, .numbers = 2, .cells = 8}, &best));
    ck_assert(ts_blanks_may_beat(&(DelimiterScore){.agreeing = 5, .numbers = 2, .cells = 10}, &best));
    ck_assert(ts_blanks_may_beat(&(DelimiterScore){.agreeing = 4, .numbers = 3, .cells = 8}, &best));
    ck_assert(!ts_blanks_may_beat(&(DelimiterScore){.agreeing = 4, .numbers = 3, .cells = 8, .above = 1}, &best));
    ck_assert(ts_blanks_may_beat(&(DelimiterScore){.agreeing = 4, .numbers = 8, .cells = 8, .above = 1}, &best));
    best.numbers = 0;
    ck_assert(ts_blanks_may_beat(&(DelimiterScore){.agreeing = 3, .cells = 6}, &best));
}
END_TEST

TEST(more_rows_win_unless_the_other_table_is_sound) {
    ck_assert(ts_wins_by_rows(&(DelimiterScore){.agreeing = 4}, &(DelimiterScore){.agreeing = 3}));
    ck_assert(!ts_wins_by_rows(&(DelimiterScore){.agreeing = 3}, &(DelimiterScore){.agreeing = 3}));
    ck_assert(!ts_wins_by_rows(&(DelimiterScore){.agreeing = 4}, &(DelimiterScore){.agreeing = 3, .sound = true}));
}
END_TEST

TEST(a_greater_share_of_numbers_wins_if_they_are_also_more) {
    const char *tags = "id,tags\n1,2;3\n4,5;6\n";
    ck_assert(!ts_wins_by_numbers(SCORE(tags, ';'), SCORE(tags, ',')));
    const char *names = "a;b,1\nc;d,2\n";
    ck_assert(ts_wins_by_numbers(SCORE(names, ','), SCORE(names, ';')));
    const char *fractions = "-2,8;a;b\n-1,1;c;d\n";
    ck_assert(!ts_wins_by_numbers(SCORE(fractions, ','), SCORE(fractions, ';')));
    const char *blanks = "1,5 2,5\n3,5 4,5\n";
    ck_assert(ts_wins_by_numbers(SCORE(blanks, ' '), SCORE(blanks, ',')));
    const char *words = "a,b 1\nc,d 2\n";
    ck_assert(!ts_wins_by_numbers(SCORE(words, ' '), SCORE(words, ',')));
}
END_TEST

TEST(one_column_of_numbers_may_have_a_header) {
    ck_assert(ts_is_one_column_of_numbers(sample_of("price\n1,5\nNA\n", NO_DELIMITER)));
    ck_assert(!ts_is_one_column_of_numbers(sample_of("price\n1,5;2\n", NO_DELIMITER)));
    ck_assert(!ts_is_one_column_of_numbers(sample_of("a;b\n", NO_DELIMITER)));
}
END_TEST

TEST(only_a_single_column_of_numbers_is_split_at_commas) {
    TableOptions options = {0};
    ck_assert(ts_single_column_delimiter(sample_of("x\n1\n2\n", ','), &options) == ',');
    ck_assert(ts_single_column_delimiter(sample_of("1\nx\n2\n", ','), &options) == NO_DELIMITER);
    ck_assert(ts_single_column_delimiter(sample_of("x, y\n1\n2\n", ','), &options) == NO_DELIMITER);
    ck_assert(ts_single_column_delimiter(sample_of("x\n1\nNA\n", ','), &options) == NO_DELIMITER);
    options.decimal = TS_DECIMAL_POINT;
    ck_assert(ts_single_column_delimiter(sample_of("x\n1\n2\n", ','), &options) == NO_DELIMITER);
}
END_TEST

TEST(options_come_first_and_the_earlier_candidate_wins_a_tie) {
    ck_assert(detected("a,b;c\nd,e;f\n", (TableOptions){0}) == ';');
    ck_assert(detected("a;b\tc\nd;e\tf\n", (TableOptions){0}) == '\t');
    ck_assert(detected("sep=|\na;b\n", (TableOptions){0}) == '|');
    ck_assert(detected("sep=|\na;b\n", (TableOptions){.delimiter = ':'}) == ':');
    ck_assert(detected("1,5\n2,5\n", (TableOptions){.decimal = TS_DECIMAL_COMMA}) == NO_DELIMITER);
    ck_assert(detected("a b\nc d\n", (TableOptions){.blanks_are_text = true}) == NO_DELIMITER);
}
END_TEST

TEST(a_log_is_split_only_into_measurements) {
    ck_assert(ts_chops_up_log(sample_of("[a] up\n[b] down\n", ' ')));
    ck_assert(ts_chops_up_log(sample_of("[a] 1\n[b] 2 3\n", ' ')));
    ck_assert(ts_chops_up_log(sample_of("[Dec 4] up\n[Dec 5] down\n", ' ')));
    ck_assert(!ts_chops_up_log(sample_of("[a] 1\n[b] 2\n", ' ')));
    ck_assert(!ts_chops_up_log(sample_of("[a]\tup\n[b]\tdown\n", '\t')));
    ck_assert(!ts_chops_up_log(sample_of("tag,text\n[a],up\n[b],down\n", ',')));
}
END_TEST
