// Splitting a line of a table whose columns are lined up with spaces, and whose cells may have spaces in them too.
#ifndef TENSOR_FORMATS_TABLES_ALIGNED_SPLIT_H
#define TENSOR_FORMATS_TABLES_ALIGNED_SPLIT_H

#include "tensor/formats/tables/scan.h"

// A run of bytes that are not blanks. Places count characters from the start of the line.
typedef struct {
    const char *text;
    size_t length;
    size_t start, end; // its places
} Word;

// Before the first word of a line.
static inline Word ts_before_words(const char *line) {
    return (Word){.text = line};
}

// Moves on to the next word of the line, which stops by `end`. If there is none, `word->text` is the line's end.
bool ts_next_word(Word *word, const char *end);

// Scans the line at `line` into cells as the dialect's alignment says, and gives its end, or NULL on failure.
const char *ts_scan_aligned(TableScanner *scanner, const char *line, bool *filled);

#endif
