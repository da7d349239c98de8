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

// As in Python, the escapes \udc80 to \udcff, which are no characters, stand for the bytes 0x80 to 0xff. So a string
// that is not UTF-8 can be written exactly.
enum { TS_JSON_BYTE_ESCAPES = 0xdc00 };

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
    for (; reader->at < reader->end; reader->at++) {
        uint8_t byte = (uint8_t)*reader->at;
        if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t')
            return byte;
    }
    return TS_JSON_END;
}

// Takes a word such as `null` if it comes next.
bool ts_json_take(JsonReader *reader, const char *word);

// Records what was expected, with the line, the column and what was found.
bool ts_json_expected(JsonReader *reader, const char *what);

// The bytes last until the next string is read.
bool ts_json_string(JsonReader *reader, const char **bytes, size_t *length);
String *ts_json_new_string(JsonReader *reader);

// Also reads NaN, Infinity and -Infinity.
bool ts_json_number(JsonReader *reader, ParsedNumber *number);

// Steps through an array or an object, whichever `open` starts: `index` counts the calls so far, and `*more` says
// whether another item follows. In an object, that item is a key and then a value.
bool ts_json_next(JsonReader *reader, char open, size_t index, bool *more);

// Reads a string, as ts_json_string does, and the colon after it.
bool ts_json_key(JsonReader *reader, const char **bytes, size_t *length);

// Reads an object. `read_value` is given each key, which lasts until it reads a string, and must read the value.
typedef bool (*JsonMemberReader)(JsonReader *reader, const char *key, size_t length, void *context);
bool ts_json_members(JsonReader *reader, JsonMemberReader read_value, void *context);

// Reads an array. `read_item` must read one value.
bool ts_json_items(JsonReader *reader, bool (*read_item)(JsonReader *reader, void *context), void *context);

static inline bool ts_json_is_word(const char *bytes, size_t length, const char *word) {
    return length == strlen(word) && memcmp(bytes, word, length) == 0;
}

bool ts_json_skip_value(JsonReader *reader);

// Fails unless only white space is left.
bool ts_json_finish(JsonReader *reader);

// A byte that is not UTF-8 is written as U+FFFD, or if `exact` as the escape that stands for it.
void ts_json_write_string(Sink *sink, const char *bytes, size_t length, bool exact);

// Nested arrays, for a contiguous tensor that has its data. NaN is null, an infinity 1e999 and a complex number a pair.
bool ts_json_write_tensor(Sink *sink, const Tensor *tensor);

// Likewise for one of its parts along the first axis. `as_dates` is what ts_holds_only_dates says of the tensor.
bool ts_json_write_row(Sink *sink, const Tensor *tensor, int64_t row, bool as_dates);

#endif
