// Reading the tokens of JSON.
#include <assert.h>
#include <inttypes.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/text/json.h"

enum { HEX_DIGITS = 4, MAX_SHOWN_BYTES = 16 };

// JSON writes a character above U+FFFF as UTF-16 does: a high surrogate and a low one, which hold ten bits each.
enum { HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, SURROGATES_END = 0xe000 };

JsonReader ts_json_reader(const char *text, size_t length) {
    return (JsonReader){.start = text, .at = text, .end = text + length, .first_line = 1};
}

void ts_json_reader_free(JsonReader *reader) {
    ts_sink_free(&reader->scratch);
}

static size_t bytes_left(const JsonReader *reader) {
    return (size_t)(reader->end - reader->at);
}

static bool comes_next(const JsonReader *reader, const char *word) {
    size_t length = strlen(word);
    return bytes_left(reader) >= length && memcmp(reader->at, word, length) == 0;
}

bool ts_json_take(JsonReader *reader, const char *word) {
    if (ts_json_peek(reader) != word[0] || !comes_next(reader, word))
        return false;
    reader->at += strlen(word);
    return true;
}

// Puts the reader's line and column before the current error, and gives false.
static bool add_place(const JsonReader *reader) {
    int64_t line = reader->first_line;
    const char *line_start = reader->start;
    for (const char *p = reader->start; p < reader->at; p++) {
        if (*p == '\n') {
            line++;
            line_start = p + 1;
        }
    }
    ts_error_prefix("line %" PRId64 ", column %zu: ", line,
                    ts_utf8_count(line_start, (size_t)(reader->at - line_start)) + 1);
    return false;
}

static bool follows_comma(const JsonReader *reader) {
    const char *before = reader->at;
    while (before > reader->start && ts_is_one_of(before[-1], " \t\r\n"))
        before--;
    return before > reader->start && before[-1] == ',';
}

// The habit from another language that the text at the reader's place shows, as the end of a message.
static const char *likely_cause(const JsonReader *reader) {
    static const struct {
        const char *start, *cause;
    } habits[] = {
        {"//", "; JSON has no comments"},
        {"/*", "; JSON has no comments"},
        {"#", "; JSON has no comments"},
        {"```", "; take off the Markdown fence"},
        {"'", "; JSON has no single quotes, so in Python write it with json.dumps"},
        {"True", "; JSON spells it true"},
        {"False", "; JSON spells it false"},
        {"None", "; JSON spells it null"},
    };
    for (size_t i = 0; i < sizeof habits / sizeof *habits; i++)
        if (comes_next(reader, habits[i].start))
            return habits[i].cause;
    if (*reader->at == ',' && reader->depth == 0)
        return "; JSON Lines has no commas between its values";
    if (ts_is_one_of(*reader->at, "]}") && follows_comma(reader))
        return "; JSON allows no comma after the last item";
    return "";
}

bool ts_json_expected(JsonReader *reader, const char *what) {
    reader->cut_short = reader->at == reader->end;
    if (reader->cut_short)
        ts_error_set(TS_INVALID, "the JSON ends where %s should be", what);
    else
        ts_error_set(TS_INVALID, "the JSON has %s where %s should be%s",
                     TS_QUOTE(reader->at, (size_t)ts_min(bytes_left(reader), MAX_SHOWN_BYTES)), what,
                     likely_cause(reader));
    return add_place(reader);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// Or -1.
static int hex_value(char c) {
    if (is_digit(c))
        return c - '0';
    if (c >= 'a' && c <= 'f')
        return c - 'a' + 10;
    if (c >= 'A' && c <= 'F')
        return c - 'A' + 10;
    return -1;
}

// Takes a `\u` escape if one comes next, and gives its code or -1.
static int32_t take_code(JsonReader *reader) {
    if (bytes_left(reader) < 2 + HEX_DIGITS || !comes_next(reader, "\\u"))
        return -1;
    int32_t code = 0;
    for (int i = 0; i < HEX_DIGITS; i++) {
        int digit = hex_value(reader->at[2 + i]);
        if (digit < 0)
            return -1;
        code = code * 16 + digit;
    }
    reader->at += 2 + HEX_DIGITS;
    return code;
}

// If the code is a high surrogate and a low one comes next, this takes that and gives their character.
static int32_t complete_surrogate_pair(JsonReader *reader, int32_t code) {
    if (code < HIGH_SURROGATES || code >= LOW_SURROGATES)
        return code;
    const char *before = reader->at;
    int32_t low = take_code(reader);
    if (low >= LOW_SURROGATES && low < SURROGATES_END)
        return 0x10000 + ((code - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
    reader->at = before;
    return code;
}

static void write_code(Sink *sink, int32_t code) {
    int32_t byte = code - TS_JSON_BYTE_ESCAPES;
    if (byte >= 0x80 && byte <= 0xff)
        ts_sink_byte(sink, (char)byte);
    else
        ts_sink_codepoint(sink, ts_is_codepoint(code) ? code : TS_UTF8_REPLACEMENT);
}

// Takes an escape, and adds what it stands for to the scratch buffer.
static bool take_escape(JsonReader *reader) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    if (bytes_left(reader) > 1 && ts_is_one_of(reader->at[1], letters)) {
        ts_sink_byte(&reader->scratch, meanings[strchr(letters, reader->at[1]) - letters]);
        reader->at += 2;
        return true;
    }
    int32_t code = take_code(reader);
    if (code < 0)
        return ts_json_expected(reader, "an escape such as \\n or \\u00e9");
    write_code(&reader->scratch, complete_surrogate_pair(reader, code));
    return true;
}

// Goes on to the string's closing quote or its next escape.
static inline bool skip_plain_text(JsonReader *reader) {
    const char *p = reader->at;
    while (p < reader->end && *p != '"' && *p != '\\' && *p != '\n')
        p++;
    reader->at = p;
    if (p == reader->end || *p == '\n')
        return ts_json_expected(reader, "the string's closing quote");
    return true;
}

// Builds a string in the scratch buffer. Its first plain text starts at `plain`, and the reader is at the end of that.
static bool unescape(JsonReader *reader, const char *plain) {
    reader->scratch.length = 0;
    for (;;) {
        ts_sink_write(&reader->scratch, plain, (size_t)(reader->at - plain));
        if (*reader->at == '"')
            return ts_sink_ok(&reader->scratch);
        if (!take_escape(reader))
            return false;
        plain = reader->at;
        if (!skip_plain_text(reader))
            return false;
    }
}

bool ts_json_string(JsonReader *reader, const char **bytes, size_t *length) {
    if (!ts_json_take(reader, "\""))
        return ts_json_expected(reader, "a string in double quotes");
    const char *start = reader->at;
    if (!skip_plain_text(reader))
        return false;
    if (*reader->at == '"') {
        *bytes = start;
        *length = (size_t)(reader->at - start);
    } else {
        if (!unescape(reader, start))
            return false;
        *bytes = reader->scratch.data;
        *length = reader->scratch.length;
    }
    reader->at++;
    return true;
}

String *ts_json_new_string(JsonReader *reader) {
    const char *bytes = NULL;
    size_t length = 0;
    if (!ts_json_string(reader, &bytes, &length))
        return NULL;
    return ts_string_new(bytes, length);
}

// Whether a number that ts_scan_number took is also one in JSON, which has no `+1`, `.5`, `1.` or `01`.
static bool is_json_number(const char *text, const char *end) {
    if (*text == '-')
        text++;
    if (!is_digit(*text))
        return *text == 'N' || *text == 'I';
    const char *p = text;
    while (p < end && is_digit(*p))
        p++;
    if (*text == '0' && p > text + 1)
        return false;
    bool has_point = p < end && *p == '.';
    return !has_point || (p + 1 < end && is_digit(p[1]));
}

bool ts_json_number(JsonReader *reader, ParsedNumber *number) {
    ts_json_peek(reader);
    const char *after = ts_scan_number(reader->at, reader->end, number);
    if (!after || !is_json_number(reader->at, after))
        return ts_json_expected(reader, "a value");
    reader->at = after;
    return true;
}

static bool take_opening(JsonReader *reader, char open) {
    if (ts_json_peek(reader) != open)
        return ts_json_expected(reader, open == '[' ? "an array" : "an object");
    reader->depth++;
    if (reader->depth > TS_MAX_JSON_DEPTH) {
        ts_error_set(TS_INVALID, "the JSON is nested more than %d deep", TS_MAX_JSON_DEPTH);
        return add_place(reader);
    }
    reader->at++;
    return true;
}

bool ts_json_next(JsonReader *reader, char open, size_t index, bool *more) {
    assert(open == '[' || open == '{');
    if (index == 0 && !take_opening(reader, open))
        return false;
    int next = ts_json_peek(reader);
    *more = next != (open == '[' ? ']' : '}');
    if (!*more) {
        reader->at++;
        reader->depth--;
    } else if (index > 0) {
        if (next != ',')
            return ts_json_expected(reader, open == '[' ? "`,` or `]`" : "`,` or `}`");
        reader->at++;
    }
    return true;
}

bool ts_json_key(JsonReader *reader, const char **bytes, size_t *length) {
    if (!ts_json_string(reader, bytes, length))
        return false;
    if (!ts_json_take(reader, ":"))
        return ts_json_expected(reader, "`:`");
    return true;
}

bool ts_json_members(JsonReader *reader, JsonMemberReader read_value, void *context) {
    bool more = false;
    for (size_t i = 0; ts_json_next(reader, '{', i, &more); i++) {
        if (!more)
            return true;
        const char *key = NULL;
        size_t length = 0;
        if (!ts_json_key(reader, &key, &length))
            return false;
        if (!read_value(reader, key, length, context))
            return false;
    }
    return false;
}

bool ts_json_items(JsonReader *reader, bool (*read_item)(JsonReader *reader, void *context), void *context) {
    bool more = false;
    for (size_t i = 0; ts_json_next(reader, '[', i, &more); i++) {
        if (!more)
            return true;
        if (!read_item(reader, context))
            return false;
    }
    return false;
}

static bool skip_item(JsonReader *reader, void *context) {
    (void)context;
    return ts_json_skip_value(reader);
}

static bool skip_member(JsonReader *reader, const char *key, size_t length, void *context) {
    (void)key, (void)length, (void)context;
    return ts_json_skip_value(reader);
}

bool ts_json_skip_value(JsonReader *reader) {
    int first = ts_json_peek(reader);
    if (first == '[')
        return ts_json_items(reader, skip_item, NULL);
    if (first == '{')
        return ts_json_members(reader, skip_member, NULL);
    if (first == '"') {
        const char *bytes;
        size_t length;
        return ts_json_string(reader, &bytes, &length);
    }
    if (ts_json_take(reader, "null") || ts_json_take(reader, "true") || ts_json_take(reader, "false"))
        return true;
    ParsedNumber number;
    return ts_json_number(reader, &number);
}

bool ts_json_finish(JsonReader *reader) {
    if (ts_json_peek(reader) != TS_JSON_END)
        return ts_json_expected(reader, "its end");
    return true;
}
