// One input's rows as values, whatever its format. Text is read as it arrives, and other formats whole.
#ifndef STDLIB_FILES_STREAM_H
#define STDLIB_FILES_STREAM_H

#include "stdlib/files/feed.h"
#include "stdlib/files/json.h"
#include "stdlib/files/read.h"

// A zeroed stream is closed.
typedef struct {
    Input *input;
    Feed *feed;       // for delimited text and lines
    JsonParser json;  // for JSON
    bool json_lines;  // it is known not to be one document
    bool spans_lines; // the last value did
    size_t complete;  // the bytes of the window that are whole lines
    Value model;      // a record with the header's keys, or for JSON those that held no number, and their null
    Value whole;      // a value whose rows are given
    int64_t length, position;
} RowStream;

// Takes the input over, and it may be NULL after a failure to open it. Without options, each row is a line as a string.
// The stream must be closed even if this fails. Errors name the input.
bool row_stream_open(RowStream *stream, Input *input, const ReadOptions *options, bool read_ahead);
void row_stream_close(RowStream *stream);

// Each row, and then ABSENT.
Value row_stream_next(RowStream *stream);

#endif
