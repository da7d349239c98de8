// The tokens of JSON, read from memory and written to a sink.
//
// JSON libraries build a tree of boxed numbers, many times the size of the tensor that it becomes, and refuse `1e999`,
// `NaN` and integers beyond 64 bits, all of which Python writes. So callers parse straight into what they need.
#ifndef TENSOR_FORMATS_TEXT_JSON_H
#define TENSOR_FORMATS_TEXT_JSON_H

#include "tensor/core/tensor.h"
#include "tensor/formats/io/sink.h"
#include "tensor/formats/text/number.h"

enum { TS_MAX_JSON_DEPTH = 1024, TS_JSON_END = -1 };

typedef struct {
    const char *start, *at, *end;
    int64_t first_line; // the number of the line at `start`
    int depth;
    bool cut_short; // the failure was at the end of the text, so more text might mend it
    Sink scratch;
} JsonReader;

JsonReader ts_json_reader(const char *text, size_t length);
void ts_json_reader_free(JsonReader *reader);

// Skips white space, and gives the next byte or TS_JSON_END.
static inline int ts_json_peek(JsonReader *reader) {
    for (; reader->at < reader->end; reader->at++)
        if (*reader->at != ' ' && *reader->at != '\n' && *reader->at != '\r' && *reader->at != '\t')
            return (uint8_t)*reader->at;
    return TS_JSON_END;
}

// Takes a word such as `null` if it comes next.
bool ts_json_take(JsonReader *reader, const char *word);

// Records what was expected, with the line, the column and what was found.
bool ts_json_expected(JsonReader *reader, const char *what);

// The bytes last until the next string is read. The lone surrogates \udc80 to \udcff stand for bytes, as in Python.
bool ts_json_string(JsonReader *reader, const char **bytes, size_t *length);
String *ts_json_new_string(JsonReader *reader);

// Also reads NaN, Infinity and -Infinity.
bool ts_json_number(JsonReader *reader, ParsedNumber *number);

// Steps through an array or an object, whichever `open` starts: `index` counts the calls so far, and `*more` says
// whether another item follows. In an object, that item is a key and then a value.
bool ts_json_next(JsonReader *reader, char open, size_t index, bool *more);

// These read a string and the colon after it.
bool ts_json_key(JsonReader *reader, const char **bytes, size_t *length);
String *ts_json_new_key(JsonReader *reader);
bool ts_json_colon(JsonReader *reader);

bool ts_json_skip_value(JsonReader *reader);

// Fails unless only white space is left.
bool ts_json_finish(JsonReader *reader);

// A byte that is not UTF-8 is written as U+FFFD, or if `exact` as the surrogate that stands for it.
void ts_json_write_string(Sink *sink, const char *bytes, size_t length, bool exact);

// Nested arrays, for a contiguous tensor that has its data. NaN is null, an infinity 1e999 and a complex number a pair.
bool ts_json_write_tensor(Sink *sink, const Tensor *tensor);

#endif
