// JSON to values, and back.
#ifndef STDLIB_FILES_JSON_JSON_H
#define STDLIB_FILES_JSON_JSON_H

#include <math.h>

#include "interpreter/display/console.h"
#include "interpreter/values/value.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/read_options.h"
#include "tensor/formats/text/json.h"

enum { JSON_RECENT_DEPTHS = 8, JSON_RECENT_STRINGS = 256 };

// How the integers of one text keep their digits, and whether some could not.
typedef struct {
    String *const *text; // the keys whose numbers are read as strings
    size_t text_count;
    bool rounded;    // an integer that an f64 might round has become one
    VisibleText key; // the first such integer's, in quotes; or empty
} JsonDigits;

static inline JsonDigits json_digits_of(const TableOptions *options) {
    return (JsonDigits){.text = options->text, .text_count = options->text_count};
}

static inline bool json_might_round(int64_t integer) {
    return fabs((double)integer) >= 0x1p53;
}

// The key may be NULL.
void json_note_rounding(JsonDigits *digits, const String *key);

// Warns if anything was rounded. `call` is the function whose `text=` would prevent that, or NULL if there is none.
void json_warn_of_rounding(const JsonDigits *digits, const Input *input, const char *call);

// Apart from `reader` and `digits`, it starts zeroed.
typedef struct {
    JsonReader reader;
    JsonDigits *digits;
    const String *key;                        // of the innermost member that is being parsed, or NULL
    bool as_text;                             // its numbers are read as strings
    RecordLayout *recent[JSON_RECENT_DEPTHS]; // of the last object at each depth, which the next is likely to share
    Tensor *strings[JSON_RECENT_STRINGS];     // by hash, so that short ones that repeat are held once
    struct JsonMember *members;               // of the objects that are open
    size_t count, capacity;
} JsonParser;

// The value that comes next. A rectangular array of numbers, booleans or strings is a tensor, and any other a tuple.
Value json_next_value(JsonParser *parser);
void json_parser_free(JsonParser *parser);

// A text that is one value. If it is not UTF-8, it is taken as Windows-1252. Any warning about the text, which `name`
// describes, goes to the console's messages.
Value json_parse(Console *console, const char *name, const char *text, size_t length);

// An input that is one value or, as JSON Lines, several. In the format jsonl, even one is taken as a line.
Value json_read_document(Input *input, const ReadOptions *options);

// Adds to the error of a text that is not JSON how it can be read as a table.
void json_suggest_text(void);

// Whether a value is a record of nothing but scalars and nones.
bool json_is_flat(Value value);

// Writes one line, without its end. What has no JSON form is refused before anything is written.
bool json_write(Sink *sink, Value value);

// Writes a line for each row of a table or a tensor, or for each item of a tuple. Any other value is one line.
bool json_write_lines(Sink *sink, Value value);

#endif
