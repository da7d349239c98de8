// The rows of JSON text, as it arrives.
#ifndef STDLIB_FILES_JSON_STREAM_H
#define STDLIB_FILES_JSON_STREAM_H

#include "stdlib/files/json/json.h"

typedef struct {
    Input *input; // borrowed
    JsonParser parser;
    JsonDigits digits;
    bool warned_of_rounding;
    size_t whole_lines; // how many bytes of the window are whole lines
    bool several;       // the text is known not to be one document
    bool spans_lines;   // the last value did
    Value null_values;  // a record of what null stands for, under each key that has held something else than a number
    Value held_by_keys; // a record of whether each key has held floats, and long integers
    int held_by_rows;   // likewise, for the rows that are one number
    bool has_brackets;  // some value was an array or an object
} JsonStream;

// In the format jsonl, even a value that is alone is one row. The stream must not move while it is open.
void json_stream_open(JsonStream *stream, Input *input, const ReadOptions *options);
void json_stream_close(JsonStream *stream);

// Each value, and then ABSENT. `*is_document` says that it is the only one, so that its own rows are wanted.
Value json_stream_next(JsonStream *stream, bool *is_document);

// Whether a value is a tuple, a tensor with an axis, or a table. If so, this gives its length.
bool value_has_rows(Value value, int64_t *length);

#endif
