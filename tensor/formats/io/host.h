// What the readers need from the program that uses them: a place for warnings, and the wording of its options.
//
// A reader that has to guess, or cannot, says which option settles the matter. Only the host knows how its users write
// that option.
#ifndef TENSOR_FORMATS_IO_HOST_H
#define TENSOR_FORMATS_IO_HOST_H

#include "tensor/core/text/string.h"

typedef struct {
    char text[128];
} OptionPhrase;

// Hears the warnings about one input. It is given the input's name, and is called on the thread that reads.
typedef struct {
    void (*warn)(void *context, const String *name, const char *message);
    void *context;
} InputListener;

typedef struct {
    // Each of these can follow the word "use" in a message.
    const char *encoding;           // names the encoding of the text
    const char *header;             // says that the first row names the columns
    const char *no_header;          // says that it holds values
    const char *no_comments;        // makes `#` an ordinary character
    const char *no_quote;           // makes quotes ordinary characters
    const char *decimal_comma;      // makes the comma the decimal mark
    const char *either_decimal;     // that option and its opposite
    const char *delimiter_and_skip; // the two that choose the delimiter and skip lines
    const char *several_files;      // makes one table of several files
    const char *sheet;              // chooses the sheet of a workbook
    // Chooses this delimiter.
    OptionPhrase (*delimiter)(char delimiter);
    // Keeps a column as text: when a table is read whole, or row by row. It is counted from 1, and may have no name.
    OptionPhrase (*text_column)(const String *name, size_t number, bool row_by_row);
    // Skips so many lines.
    OptionPhrase (*skip)(int64_t lines);
} ReaderHost;

#endif
