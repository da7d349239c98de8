// One input's rows as values, whatever its format. Text is read as it arrives, Parquet by row group, and other
// formats whole.
#ifndef STDLIB_FILES_STREAM_H
#define STDLIB_FILES_STREAM_H

#include "stdlib/files/feed.h"
#include "stdlib/files/json/stream.h"
#include "stdlib/files/parquet.h"
#include "stdlib/files/read.h"

// A zeroed stream is closed. The rows of an open one come from the first of `feed`, `whole`, `parquet` and `json` that
// it has.
typedef struct {
    Input *input;

    Feed *feed;   // for delimited text and lines
    Value header; // a record with its keys, once there has been a row

    Value whole; // a value that was read whole, and whose rows are given
    int64_t length, position;

    ParquetStream parquet;
    JsonStream json;
} RowStream;

// Takes the input over, and it may be NULL after a failure to open it. The stream must be closed even if this fails.
// Errors name the input.
bool row_stream_open(RowStream *stream, Input *input, const ReadOptions *options, bool read_ahead);
void row_stream_close(RowStream *stream);

// Each row, and then ABSENT.
Value row_stream_next(RowStream *stream);

#endif
