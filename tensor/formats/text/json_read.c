// Reading the tokens of JSON.
#include <inttypes.h>

#include "tensor/core/utf8.h"
#include "tensor/formats/text/json.h"

enum { HEX_DIGITS = 4, SHOWN_BYTES = 16 };

JsonReader ts_json_reader(const char *text, size_t length) {
    return (JsonReader){.start = text, .at = text, .end = text + length, .first_line = 1};
}

void ts_json_reader_free(JsonReader *reader) {
    ts_sink_free(&reader->scratch);
}

static size_t left(const JsonReader *reader) {
    return (size_t)(reader->end - reader->at);
}

bool ts_json_take(JsonReader *reader, const char *word) {
    size_t length = strlen(word);
    if (ts_json_peek(reader) != word[0] || left(reader) < length || memcmp(reader->at, word, length) != 0)
        return false;
    reader->at += length;
    return true;
}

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
        if (left(reader) >= strlen(habits[i].start) && !memcmp(reader->at, habits[i].start, strlen(habits[i].start)))
            return habits[i].cause;
    if (*reader->at == ',' && reader->depth == 0)
        return "; JSON Lines has no commas between its values";
    const char *before = reader->at;
    while (before > reader->start && ts_is_one_of(before[-1], " \t\r\n"))
        before--;
    bool trailing = (*reader->at == ']' || *reader->at == '}') && before > reader->start && before[-1] == ',';
    return trailing ? "; JSON allows no comma after the last item" : "";
}

bool ts_json_expected(JsonReader *reader, const char *what) {
    reader->cut_short = reader->at == reader->end;
    if (reader->cut_short)
        ts_error_set(TS_INVALID, "the JSON ends where %s should be", what);
    else
        ts_error_set(TS_INVALID, "the JSON has %s where %s should be%s",
                     TS_QUOTE(reader->at, left(reader) < SHOWN_BYTES ? left(reader) : SHOWN_BYTES), what,
                     likely_cause(reader));
    return add_place(reader);
}

// Takes a `\u` escape if one comes next, and gives its code or -1.
static int32_t take_code(JsonReader *reader) {
    if (left(reader) < 2 + HEX_DIGITS || reader->at[0] != '\\' || reader->at[1] != 'u')
        return -1;
    int32_t code = 0;
    for (int i = 0; i < HEX_DIGITS; i++) {
        int c = (uint8_t)reader->at[2 + i], letter = c | 0x20;
        if ((c < '0' || c > '9') && (letter < 'a' || letter > 'f'))
            return -1;
        code = code * 16 + (c <= '9' ? c - '0' : letter - 'a' + 10);
    }
    reader->at += 2 + HEX_DIGITS;
    return code;
}

static void put_code(JsonReader *reader, int32_t code) {
    if (code >= 0xd800 && code < 0xdc00) {
        const char *before = reader->at;
        int32_t low = take_code(reader);
        if (low >= 0xdc00 && low < 0xe000)
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        else
            reader->at = before;
    }
    char bytes[TS_UTF8_MAX];
    if (code >= 0xdc80 && code <= 0xdcff)
        ts_sink_byte(&reader->scratch, (char)(code & 0xff));
    else
        ts_sink_write(&reader->scratch, bytes,
                      ts_utf8_encode(ts_is_codepoint(code) ? code : TS_UTF8_REPLACEMENT, bytes));
}

static bool take_escape(JsonReader *reader) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = left(reader) > 1 ? memchr(letters, reader->at[1], sizeof letters - 1) : NULL;
    if (letter) {
        ts_sink_byte(&reader->scratch, meanings[letter - letters]);
        reader->at += 2;
        return true;
    }
    int32_t code = take_code(reader);
    if (code < 0)
        return ts_json_expected(reader, "an escape such as \\n or \\u00e9");
    put_code(reader, code);
    return true;
}

bool ts_json_string(JsonReader *reader, const char **bytes, size_t *length) {
    if (!ts_json_take(reader, "\""))
        return ts_json_expected(reader, "a string in double quotes");
    reader->scratch.length = 0;
    for (bool escaped = false;; escaped = true) {
        const char *run = reader->at, *p = run;
        while (p < reader->end && *p != '"' && *p != '\\' && *p != '\n')
            p++;
        reader->at = p;
        if (p == reader->end || *p == '\n')
            return ts_json_expected(reader, "the string's closing quote");
        if (escaped || *p == '\\')
            ts_sink_write(&reader->scratch, run, (size_t)(p - run));
        if (*p == '"') {
            reader->at++;
            *bytes = escaped ? reader->scratch.data : run;
            *length = escaped ? reader->scratch.length : (size_t)(p - run);
            return ts_sink_ok(&reader->scratch);
        }
        if (!take_escape(reader))
            return false;
    }
}

String *ts_json_new_string(JsonReader *reader) {
    const char *bytes = NULL;
    size_t length = 0;
    return ts_json_string(reader, &bytes, &length) ? ts_string_new(bytes, length) : NULL;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// Whether a number that ts_scan_number took is also one in JSON, which has no `+1`, `.5`, `1.` or `01`.
static bool is_json_number(const char *text, const char *end) {
    text += *text == '-';
    if (!is_digit(*text))
        return *text == 'N' || *text == 'I';
    const char *p = text;
    while (p < end && is_digit(*p))
        p++;
    return (*text != '0' || p == text + 1) && (p == end || *p != '.' || (p + 1 < end && is_digit(p[1])));
}

bool ts_json_number(JsonReader *reader, ParsedNumber *number) {
    ts_json_peek(reader);
    const char *after = ts_scan_number(reader->at, reader->end, number);
    if (!after || !is_json_number(reader->at, after))
        return ts_json_expected(reader, "a value");
    reader->at = after;
    return true;
}

bool ts_json_next(JsonReader *reader, char open, size_t index, bool *more) {
    bool array = open == '[';
    if (index == 0) {
        if (ts_json_peek(reader) != open)
            return ts_json_expected(reader, array ? "an array" : "an object");
        if (++reader->depth > TS_MAX_JSON_DEPTH)
            return ts_fail("the JSON is nested more than %d deep", TS_MAX_JSON_DEPTH) || add_place(reader);
        reader->at++;
    }
    int next = ts_json_peek(reader);
    *more = next != (array ? ']' : '}');
    if (*more && index > 0 && next != ',')
        return ts_json_expected(reader, array ? "`,` or `]`" : "`,` or `}`");
    reader->at += !*more || index > 0;
    reader->depth -= !*more;
    return true;
}

bool ts_json_colon(JsonReader *reader) {
    return ts_json_take(reader, ":") || ts_json_expected(reader, "`:`");
}

bool ts_json_key(JsonReader *reader, const char **bytes, size_t *length) {
    if (!ts_json_string(reader, bytes, length))
        return false;
    if (!ts_json_take(reader, ":"))
        return ts_json_expected(reader, "`:`");
    return true;
}

String *ts_json_new_key(JsonReader *reader) {
    const char *bytes;
    size_t length;
    if (!ts_json_key(reader, &bytes, &length))
        return NULL;
    return ts_string_new(bytes, length);
}

bool ts_json_skip_value(JsonReader *reader) {
    const char *bytes;
    size_t length;
    ParsedNumber number;
    int first = ts_json_peek(reader);
    if (first == '"')
        return ts_json_string(reader, &bytes, &length);
    if (first != '[' && first != '{')
        return ts_json_take(reader, "null") || ts_json_take(reader, "true") || ts_json_take(reader, "false") ||
               ts_json_number(reader, &number);
    bool more = false;
    for (size_t i = 0; ts_json_next(reader, (char)first, i, &more); i++) {
        if (!more)
            return true;
        if (first == '{' && (!ts_json_string(reader, &bytes, &length) || !ts_json_colon(reader)))
            return false;
        if (!ts_json_skip_value(reader))
            return false;
    }
    return false;
}

bool ts_json_finish(JsonReader *reader) {
    return ts_json_peek(reader) == TS_JSON_END || ts_json_expected(reader, "its end");
}
