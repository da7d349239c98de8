// Detecting the delimiter. Each candidate splits a sample, which is scored, and the best that makes a table wins.
#ifndef TENSOR_FORMATS_TABLES_DELIMITER_H
#define TENSOR_FORMATS_TABLES_DELIMITER_H

#include "tensor/formats/tables/sample.h"

// How well a delimiter splits a sample. A row "agrees" if it has the commonest width, and more than one cell.
// A zeroed score loses to any table.
typedef struct {
    char delimiter;
    size_t rows;
    size_t agreeing;
    size_t numbers, cells; // in the rows that agree, without the missing ones
    size_t above;          // the rows above the first that agrees
    size_t unsplit;        // the rows of one cell below it
    bool lone_number;      // some row is one number
    bool row_of_numbers;   // some row is several numbers, and nothing else
    bool sound;            // see ts_is_sound_table
} DelimiterScore;

DelimiterScore ts_score_sample(const TableSample *sample);

// The rules.

// Takes a first line such as `sep=;`, with which a file tells Excel its delimiter. Without one, `*delimiter` is 0.
bool ts_take_separator_line(TableScanner *scanner, char *delimiter);

// Whether, below any titles, a row of text is followed by two or more rows of its width that have numbers, and by
// nothing else.
bool ts_is_sound_table(const TableSample *sample, const DelimiterScore *score);

// Whether the rows are a table, sound or ragged, and not lines of text that happen to hold the delimiter. Blanks are in
// nearly all text, so they have a stricter rule than punctuation has.
bool ts_punctuation_makes_table(const DelimiterScore *score);
bool ts_blanks_make_table(const DelimiterScore *score);

// Lines that mostly start with `[` are a log, and stay whole unless the delimiter makes measurements of every one of
// them, as of `[12:00] 1.5`.
bool ts_chops_up_log(const TableSample *sample);

// Blanks can beat a delimiter that found numbers only by finding numbers in their own rows, or by agreeing far more.
bool ts_blanks_may_beat(const DelimiterScore *blanks, const DelimiterScore *best);

// A delimiter wins by agreeing in more rows. But that the titles of a sound table hold it too is no reason to.
bool ts_wins_by_rows(const DelimiterScore *score, const DelimiterScore *best);

// With no fewer rows, it wins if a greater share of its cells are numbers. A comma also makes numbers by cutting `1,5`
// in two, so unless all its cells are numbers it has to find more of them as well.
bool ts_wins_by_numbers(const DelimiterScore *score, const DelimiterScore *best);

// Whether each line but the first, which may be a header, is one number. That is how a column with decimal commas
// looks when it is sampled with NO_DELIMITER.
bool ts_is_one_column_of_numbers(const TableSample *sample);

// The delimiter of a text that no candidate made a table of, from its sample with commas. For a column of numbers it
// is the comma, so that one further down is a ragged row, and is not silently taken as a decimal mark.
char ts_single_column_delimiter(const TableSample *sample, const TableOptions *options);

// All the rules together. This samples the scanner's text with the delimiter that the options or a separator line
// give, or else with the one that suits it best.
bool ts_detect_delimiter(TableScanner *scanner, const TableOptions *options, TableSample *sample);

#endif
