// The functions of the `text` namespace that give one element for each, but for those that take a pattern.
#include <utf8proc.h>

#include "interpreter/display/format_spec.h"
#include "stdlib/text/mapping.h"
#include "tensor/core/text/utf8.h"
#include "tensor/core/time/datetime.h"
#include "tensor/formats/text/number.h"

// utf8proc sorts the marks on a character in quadratic time.
enum { MAX_COMBINING_MARKS = 1000 };

static bool map_length(const TextOperands *in, void *out) {
    *(int64_t *)out = (int64_t)in->text[0].length;
    return true;
}

static int64_t clip_position(int64_t position, size_t length) {
    if (position < 0)
        return ts_max(position + (int64_t)length, 0);
    return ts_min(position, (int64_t)length);
}

static bool map_slice(const TextOperands *in, void *out) {
    TextSpan text = in->text[0];
    int64_t start = clip_position(in->integer[1], text.length);
    int64_t stop = clip_position(in->integer[2], text.length);
    return text_store(out, ts_string_new(text.bytes + start, (size_t)ts_max(stop - start, 0)));
}

// UTF-8 with stray bytes cannot be read backwards, so the end is found by going over every word.
static TextSpan trimmed(TextSpan text) {
    size_t start = text_skip_run(text, 0, true);
    size_t end = start;
    size_t word = start;
    while (word < text.length && !ts_interrupt_requested()) {
        end = text_skip_run(text, word, false);
        word = text_skip_run(text, end, true);
    }
    return (TextSpan){text.bytes + start, end - start};
}

static bool map_trim(const TextOperands *in, void *out) {
    TextSpan text = trimmed(in->text[0]);
    return text_store(out, ts_string_new(text.bytes, text.length));
}

static String *change_case(TextSpan text, int32_t (*change)(int32_t)) {
    Sink changed = {0};
    size_t at = 0;
    while (at < text.length && !ts_interrupt_requested()) {
        int32_t codepoint;
        size_t taken = ts_utf8_decode(text.bytes + at, text.length - at, &codepoint);
        if (codepoint == TS_UTF8_INVALID)
            ts_sink_byte(&changed, text.bytes[at]);
        else if (taken == 1)
            ts_sink_byte(&changed, (char)change(codepoint));
        else
            ts_sink_codepoint(&changed, change(codepoint));
        at += taken;
    }
    return ts_sink_finish(&changed);
}

static bool map_lower(const TextOperands *in, void *out) {
    return text_store(out, change_case(in->text[0], ts_codepoint_lower));
}

static bool map_upper(const TextOperands *in, void *out) {
    return text_store(out, change_case(in->text[0], ts_codepoint_upper));
}

// Appends the normal form of valid UTF-8.
static bool write_normalized(Sink *out, TextSpan text, utf8proc_option_t form) {
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    int32_t *codepoints = NULL;
    utf8proc_ssize_t room = 0;
    utf8proc_ssize_t count = (utf8proc_ssize_t)text.length;
    // Few texts have more characters than bytes once they are decomposed. Those that do take a second try.
    while (count > room) {
        room = count;
        ts_free(codepoints);
        codepoints = ts_alloc_array((size_t)room + 1, sizeof *codepoints);
        if (!codepoints)
            return false;
        count = utf8proc_decompose(bytes, (utf8proc_ssize_t)text.length, codepoints, room, form);
        assert(count >= 0);
    }
    if (count > 0)
        ts_sink_write(out, codepoints, (size_t)utf8proc_reencode(codepoints, count, form));
    ts_free(codepoints);
    return true;
}

// The length of the characters at the start of a text, up to an invalid byte or to a later one that is ASCII. Nothing
// combines with what comes before such a character, so the text can be normalized piece by piece.
static bool measure_piece(TextSpan text, size_t *length) {
    size_t end = 0;
    int marks = 0;
    while (end < text.length) {
        int32_t codepoint;
        size_t taken = ts_utf8_decode(text.bytes + end, text.length - end, &codepoint);
        if (codepoint == TS_UTF8_INVALID || (taken == 1 && end > 0))
            break;
        marks = utf8proc_get_property(codepoint)->combining_class ? marks + 1 : 0;
        if (marks > MAX_COMBINING_MARKS)
            return ts_fail("a character has more than %d combining marks", MAX_COMBINING_MARKS);
        end += taken;
    }
    *length = end;
    return true;
}

static bool normalize_pieces(Sink *out, TextSpan text, utf8proc_option_t form) {
    for (size_t at = 0; at < text.length;) {
        TextSpan piece = {text.bytes + at, text.length - at};
        if (!ts_keep_going() || !measure_piece(piece, &piece.length))
            return false;
        // A single byte, whether ASCII or invalid, stays as it is.
        if (piece.length <= 1) {
            ts_sink_byte(out, text.bytes[at++]);
            continue;
        }
        if (!write_normalized(out, piece, form))
            return false;
        at += piece.length;
    }
    return true;
}

static bool map_normalize(const TextOperands *in, void *out) {
    const utf8proc_option_t *form = in->state;
    Sink normal = {0};
    if (normalize_pieces(&normal, in->text[0], *form))
        return text_store(out, ts_sink_finish(&normal));
    ts_sink_free(&normal);
    return false;
}

static Value builtin_normalize(Invocation *call) {
    static const char *const names[] = {"NFC", "NFD", "NFKC", "NFKD", NULL};
    static const int steps[] = {UTF8PROC_COMPOSE, UTF8PROC_DECOMPOSE, UTF8PROC_COMPOSE | UTF8PROC_COMPAT,
                                UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT};
    int chosen;
    if (!arg_choice(call, 1, names, &chosen))
        return FAILED;
    utf8proc_option_t form = (utf8proc_option_t)(steps[chosen] | UTF8PROC_STABLE);
    return text_map(call, &(TextMapping){"s", ts_strong(TS_STR), map_normalize}, &form);
}

// The state is the default, or NULL.
static bool map_number(const TextOperands *in, void *out) {
    TextSpan text = trimmed(in->text[0]);
    ParsedNumber number;
    if (ts_parse_number(text.bytes, text.length, &number)) {
        *(double *)out = number.real;
        in->result->text_digits = (uint8_t)ts_max(in->result->text_digits, number.digits);
        return true;
    }
    if (!in->state)
        return ts_fail("%s is not a number; `default=nan` makes a gap of it",
                       TS_QUOTE(in->text[0].bytes, in->text[0].length));
    *(double *)out = *(const double *)in->state;
    return true;
}

static Value builtin_number(Invocation *call) {
    const TextMapping mapping = {"s", ts_weak(TS_F64), map_number};
    if (arg_is_none(call, 1))
        return text_map(call, &mapping, NULL);
    double fallback;
    if (!arg_float(call, 1, &fallback))
        return FAILED;
    return text_map(call, &mapping, &fallback);
}

typedef struct {
    FormatSpec spec;
    Sink text; // for one element after another
} Formatter;

static bool store_formatted(Formatter *formatter, void *out) {
    size_t length = formatter->text.length;
    formatter->text.length = 0;
    return text_store(out, ts_string_new(formatter->text.data, length));
}

static bool map_format(const TextOperands *in, void *out) {
    Formatter *formatter = in->state;
    if (!format_spec_text(&formatter->text, &formatter->spec, in->text[0].bytes, in->text[0].length))
        return false;
    return store_formatted(formatter, out);
}

// A midnight is written as a date only if the whole tensor is.
static bool write_element(Formatter *formatter, DType dtype, const void *element, bool as_date) {
    if (dtype != TS_DATETIME)
        return format_spec_element(&formatter->text, &formatter->spec, dtype, element);
    char text[TS_TIME_TEXT_MAX];
    size_t length = ts_format_time(text, *(const int64_t *)element, as_date);
    return format_spec_time(&formatter->text, &formatter->spec, text, length);
}

static Value format_numbers(Formatter *formatter, Tensor *x) {
    const Tensor *values = ts_tmp(ts_values(x));
    Tensor *out = ts_tmp(ts_new(ts_strong(TS_STR), &x->shape));
    if (!values || !out)
        return FAILED;
    bool as_dates = ts_holds_only_dates(values);
    for (int64_t i = 0; i < values->size; i++) {
        if (!write_element(formatter, values->dtype, values->data + i * ts_dtype_size(values->dtype), as_dates))
            return FAILED;
        if (!store_formatted(formatter, (String **)out->data + i) || !ts_keep_going())
            return FAILED;
    }
    return value_tensor(ts_retain(out));
}

static Value builtin_format(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    String *spec;
    if (!x || !arg_string(call, 1, &spec))
        return FAILED;
    Formatter formatter = {0};
    if (!format_spec_parse(ts_string_bytes(spec), ts_string_length(spec), &formatter.spec))
        return FAILED;
    Value result;
    if (x->dtype == TS_STR)
        result = text_map(call, &(TextMapping){"s", ts_strong(TS_STR), map_format}, &formatter);
    else
        result = format_numbers(&formatter, x);
    ts_sink_free(&formatter.text);
    return result;
}

static bool map_contains(const TextOperands *in, void *out) {
    *(bool *)out = text_find(in->text[0], 0, in->text[1]) != TEXT_NOT_FOUND;
    return true;
}

static bool map_starts_with(const TextOperands *in, void *out) {
    TextSpan text = in->text[0];
    TextSpan part = in->text[1];
    *(bool *)out = part.length <= text.length && memcmp(text.bytes, part.bytes, part.length) == 0;
    return true;
}

static bool map_ends_with(const TextOperands *in, void *out) {
    TextSpan text = in->text[0];
    TextSpan part = in->text[1];
    *(bool *)out =
        part.length <= text.length && memcmp(text.bytes + text.length - part.length, part.bytes, part.length) == 0;
    return true;
}

static bool map_replace(const TextOperands *in, void *out) {
    TextSpan text = in->text[0];
    TextSpan old = in->text[1];
    TextSpan new = in->text[2];
    if (old.length == 0)
        return ts_fail("`old` must not be empty");
    Sink replaced = {0};
    size_t at = 0;
    while (!ts_interrupt_requested()) {
        size_t found = text_find(text, at, old);
        if (found == TEXT_NOT_FOUND)
            break;
        ts_sink_write(&replaced, text.bytes + at, found - at);
        ts_sink_write(&replaced, new.bytes, new.length);
        at = found + old.length;
    }
    ts_sink_write(&replaced, text.bytes + at, text.length - at);
    return text_store(out, ts_sink_finish(&replaced));
}

static const LibraryRow rows[] = {
    {.signature = "text.length(s)",
     .each_element = true,
     TEXT_MAPPING("s", TS_I64, true, map_length),
     .doc = "The number of bytes in each string. `len(text.chars(s))` counts characters.",
     .example = "text.length([\"ab\", \"é\", \"\"])",
     .result = "[2, 2, 0]"},
    {.signature = "text.slice(s, start, stop)",
     .each_element = true,
     TEXT_MAPPING("sii", TS_STR, false, map_slice),
     .doc = "The bytes of each string from `start` up to but not including `stop`. A negative position counts from the "
            "end, and the range is clipped. The three arguments broadcast.",
     .example = "text.slice([\"2024-05-17\", \"2025-01-02\"], 0, 4)",
     .result = "[\"2024\", \"2025\"]"},
    {.signature = "text.trim(s)",
     .each_element = true,
     TEXT_MAPPING("s", TS_STR, false, map_trim),
     .doc = "Each string without the white space at its ends, Unicode's included.",
     .example = "text.trim(\"  a b\\n\")",
     .result = "\"a b\""},
    {.signature = "text.lower(s)",
     .each_element = true,
     TEXT_MAPPING("s", TS_STR, false, map_lower),
     .doc = "Each string in lower case, character by character. Bytes that are not UTF-8 stay as they are.",
     .example = "text.lower([\"Ab\", \"É\"])",
     .result = "[\"ab\", \"é\"]"},
    {.signature = "text.upper(s)",
     .each_element = true,
     TEXT_MAPPING("s", TS_STR, false, map_upper),
     .doc = "Each string in upper case, character by character. Bytes that are not UTF-8 stay as they are.",
     .example = "text.upper(\"café\")",
     .result = "\"CAFÉ\""},
    {.signature = "text.normalize(s, form=\"NFC\")",
     .each_element = true,
     .function = builtin_normalize,
     .doc =
         "Each string in one of Unicode's normal forms, so that text which looks the same compares equal. `\"NFC\"` "
         "joins letters with their accents and `\"NFD\"` parts them; `\"NFKC\"` and `\"NFKD\"` also replace variants "
         "such as `ﬁ` and `²` by plain characters. Bytes that are not UTF-8 stay as they are.",
     .example = "text.normalize([\"ﬁn\", \"x²\"], \"NFKC\")",
     .result = "[\"fin\", \"x2\"]"},
    {.signature = "text.number(s, default=none)",
     .each_element = true,
     .function = builtin_number,
     .doc = "Reads each string as a weak float, correctly rounded. Spaces around the number are skipped, and `inf` and "
            "`nan` are numbers. Anything else gives `default`, or without one is an error that shows the string.",
     .example = "text.number([\"1\", \" 2.5e3 \", \"n/a\"], default=0)",
     .result = "[1.0, 2500.0, 0.0]"},
    {.signature = "text.format(x, spec=\"\")",
     .each_element = true,
     .function = builtin_format,
     .doc = "Each element as a string, written by a format spec as in an f-string: `\".2f\"`, `\">8\"`, `\"05d\"`, "
            "`\",\"`, `\".1%\"`. Without one it is written as `print` would.",
     .example = "text.format([0.1234, 1], \".1%\")",
     .result = "[\"12.3%\", \"100.0%\"]"},
    {.signature = "text.contains(s, part)",
     .each_element = true,
     TEXT_MAPPING("ss", TS_BOOL, true, map_contains),
     .doc = "Whether each string has `part` in it. The arguments broadcast.",
     .example = "text.contains([\"train\", \"test\"], \"ai\")",
     .result = "[true, false]"},
    {.signature = "text.starts_with(s, part)",
     .each_element = true,
     TEXT_MAPPING("ss", TS_BOOL, true, map_starts_with),
     .doc = "Whether each string starts with `part`. The arguments broadcast.",
     .example = "text.starts_with([\"h.0.w\", \"ln.b\"], \"h.\")",
     .result = "[true, false]"},
    {.signature = "text.ends_with(s, part)",
     .each_element = true,
     TEXT_MAPPING("ss", TS_BOOL, true, map_ends_with),
     .doc = "Whether each string ends with `part`. The arguments broadcast.",
     .example = "text.ends_with(\"a.csv\", [\".csv\", \".npy\"])",
     .result = "[true, false]"},
    {.signature = "text.replace(s, old, new)",
     .each_element = true,
     TEXT_MAPPING("sss", TS_STR, false, map_replace),
     .doc = "Each string with every `old` replaced by `new`, from left to right. `old` is plain text, not a pattern, "
            "and must not be empty.",
     .example = "text.replace(\"a-b-c\", \"-\", \", \")",
     .result = "\"a, b, c\""},
};
const LibraryTopic text_elements_topic = LIBRARY_TOPIC("Text", rows);
