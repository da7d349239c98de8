// JSON to values, and back.
#ifndef STDLIB_FILES_JSON_H
#define STDLIB_FILES_JSON_H

#include "interpreter/values/value.h"
#include "tensor/formats/io/input.h"
#include "tensor/formats/text/json.h"

enum { JSON_RECENT_DEPTHS = 8, JSON_RECENT_STRINGS = 256 };

// Apart from `reader`, it starts zeroed.
typedef struct {
    JsonReader reader;
    RecordLayout *recent[JSON_RECENT_DEPTHS]; // of the last object at each depth, which the next is likely to share
    Tensor *strings[JSON_RECENT_STRINGS];     // by hash, so that short ones that repeat are held once
    struct JsonMember *members;               // of the objects that are open
    size_t count, capacity;
} JsonParser;

// The value that comes next. A rectangular array of numbers, booleans or strings is a tensor, and any other a tuple.
Value json_next_value(JsonParser *parser);
void json_parser_free(JsonParser *parser);

// A text that is one value. If it is not UTF-8, it is taken as Windows-1252.
Value json_parse(const char *text, size_t length);

// An input that is one value or, as JSON Lines, several. With `lines`, even one is taken as a line.
Value json_read_document(Input *input, bool lines);

// Whether a value is a record of nothing but scalars and nones.
bool json_is_flat(Value value);

// Writes one line, without its end. What has no JSON form is refused before anything is written.
bool json_write(Sink *sink, Value value);

#endif
