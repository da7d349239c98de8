// The functions of the `text` namespace that take one string apart, or put one together.
#include "interpreter/values/convert.h"
#include "interpreter/values/tuple.h"
#include "stdlib/text/text.h"
#include "tensor/core/text/utf8.h"

// Takes over a sink's text.
static Value finish_string(Sink *text) {
    String *string = ts_sink_finish(text);
    if (!string)
        return FAILED;
    Value value = value_string(string);
    ts_string_release(string);
    return value;
}

static bool split_at_spaces(TextSpan text, TextList *parts) {
    size_t at = text_skip_run(text, 0, true);
    while (at < text.length) {
        size_t end = text_skip_run(text, at, false);
        if (!text_list_add(parts, text.bytes + at, end - at))
            return false;
        at = text_skip_run(text, end, true);
    }
    return true;
}

static bool split_at(TextSpan text, TextSpan separator, TextList *parts) {
    if (separator.length == 0)
        return ts_fail("`separator` must not be empty; `text.chars` gives the characters");
    size_t at = 0;
    for (;;) {
        size_t found = text_find(text, at, separator);
        if (found == TEXT_NOT_FOUND)
            return text_list_add(parts, text.bytes + at, text.length - at);
        if (!text_list_add(parts, text.bytes + at, found - at))
            return false;
        at = found + separator.length;
    }
}

static Value builtin_split(Invocation *call) {
    String *string;
    if (!arg_string(call, 0, &string))
        return FAILED;
    TextList parts = {0};
    if (arg_is_none(call, 1))
        return text_list_finish(&parts, split_at_spaces(text_of(string), &parts));
    String *separator;
    if (!arg_string(call, 1, &separator))
        return FAILED;
    return text_list_finish(&parts, split_at(text_of(string), text_of(separator), &parts));
}

static bool split_into_characters(TextSpan text, TextList *characters) {
    size_t at = 0;
    while (at < text.length) {
        int32_t codepoint;
        size_t taken = ts_utf8_decode(text.bytes + at, text.length - at, &codepoint);
        if (!text_list_add(characters, text.bytes + at, taken))
            return false;
        at += taken;
    }
    return true;
}

static Value builtin_chars(Invocation *call) {
    String *string;
    if (!arg_string(call, 0, &string))
        return FAILED;
    TextList characters = {0};
    return text_list_finish(&characters, split_into_characters(text_of(string), &characters));
}

static Value builtin_bytes(Invocation *call) {
    String *string;
    if (!arg_string(call, 0, &string))
        return FAILED;
    TextSpan text = text_of(string);
    return value_tensor(ts_from_data(ts_strong(TS_U8), TS_SHAPE((int64_t)text.length), text.bytes));
}

static Value builtin_codepoints(Invocation *call) {
    String *string;
    if (!arg_string(call, 0, &string))
        return FAILED;
    TextSpan text = text_of(string);
    size_t valid = ts_utf8_valid_prefix(text.bytes, text.length);
    if (valid < text.length)
        return value_fail("%s is not UTF-8 at byte %zu; `text.bytes` takes any string",
                          TS_QUOTE(text.bytes, text.length), valid);
    Tensor *out = ts_new(ts_weak(TS_I64), TS_SHAPE((int64_t)ts_utf8_count(text.bytes, text.length)));
    size_t at = 0;
    for (int64_t i = 0; out && i < out->size; i++) {
        int32_t codepoint;
        at += ts_utf8_decode(text.bytes + at, text.length - at, &codepoint);
        ((int64_t *)out->data)[i] = codepoint;
    }
    return value_tensor(out);
}

static void write_string(Sink *sink, const String *string) {
    ts_sink_write(sink, ts_string_bytes(string), ts_string_length(string));
}

static Value join_tuple(const Tuple *tuple, const String *separator) {
    Sink joined = {0};
    for (size_t i = 0; i < tuple->count && !joined.error; i++) {
        String *item;
        if (!value_to_string(tuple->items[i], &item)) {
            ts_error_prefix("item %zu of `xs`: ", i);
            ts_sink_free(&joined);
            return FAILED;
        }
        if (i > 0)
            write_string(&joined, separator);
        write_string(&joined, item);
    }
    return finish_string(&joined);
}

static Value join_vector(const Tensor *vector, const String *separator) {
    Sink joined = {0};
    for (int64_t i = 0; i < vector->size && !joined.error; i++) {
        if (i > 0)
            write_string(&joined, separator);
        write_string(&joined, ((String **)vector->data)[i]);
    }
    return finish_string(&joined);
}

static Value builtin_join(Invocation *call) {
    String *separator;
    if (call->args[0].kind == VALUE_TUPLE) {
        if (!arg_string(call, 1, &separator))
            return FAILED;
        return join_tuple(call->args[0].as.tuple, separator);
    }
    const Tensor *vector = tmp_text_argument(call, 0);
    if (!vector || !arg_string(call, 1, &separator))
        return FAILED;
    if (ts_rank(vector) != 1)
        return value_none_if(arg_fail(call, 0, "a vector or a tuple of strings"));
    return join_vector(vector, separator);
}

// `append` gives false for a number that is not what is `wanted`.
static Value from_integers(Invocation *call, bool (*append)(Sink *text, int64_t number), const char *wanted) {
    const Tensor *numbers = tmp_integer_argument(call, 0);
    if (!numbers)
        return FAILED;
    if (ts_rank(numbers) > 1)
        return value_none_if(arg_fail(call, 0, "an integer or a vector of them"));
    Sink text = {0};
    for (int64_t i = 0; i < numbers->size; i++) {
        int64_t number = ((const int64_t *)numbers->data)[i];
        if (!append(&text, number)) {
            ts_sink_free(&text);
            return value_fail("%lld, at position %lld, is not %s", (long long)number, (long long)i, wanted);
        }
    }
    return finish_string(&text);
}

static bool append_byte(Sink *text, int64_t number) {
    if (number < 0 || number > UINT8_MAX)
        return false;
    ts_sink_byte(text, (char)number);
    return true;
}

static bool append_codepoint(Sink *text, int64_t number) {
    if (!ts_is_codepoint(number))
        return false;
    ts_sink_codepoint(text, (int32_t)number);
    return true;
}

static Value builtin_from_bytes(Invocation *call) {
    return from_integers(call, append_byte, "a byte from 0 to 255");
}

static Value builtin_from_codepoints(Invocation *call) {
    return from_integers(call, append_codepoint, "the number of a Unicode character");
}

static const LibraryRow rows[] = {
    {.signature = "text.split(s, separator=none)",
     .function = builtin_split,
     .doc = "The parts of one string between its separators, as a `str` vector. Without a separator it splits at runs "
            "of white space, and gives no empty part.",
     .example = "(text.split(\" a  b \"), text.split(\"a,,b\", \",\"))",
     .result = "([\"a\", \"b\"], [\"a\", \"\", \"b\"])"},
    {.signature = "text.chars(s)",
     .function = builtin_chars,
     .doc = "The characters of one string, as a `str` vector. A byte that is not UTF-8 stands alone.",
     .example = "text.chars(\"aé\")",
     .result = "[\"a\", \"é\"]"},
    {.signature = "text.bytes(s)",
     .function = builtin_bytes,
     .doc = "The bytes of one string, as a `u8` vector.",
     .example = "text.bytes(\"aé\")",
     .result = "[97, 195, 169]"},
    {.signature = "text.codepoints(s)",
     .function = builtin_codepoints,
     .doc = "The Unicode code points of one string, as a vector of integers. A byte that is not UTF-8 is an error.",
     .example = "text.codepoints(\"θ!\")",
     .result = "[952, 33]"},
    {.signature = "text.join(xs, separator=\"\")",
     .function = builtin_join,
     .doc = "One string made of a vector or a tuple of strings, with `separator` between them.",
     .example = "text.join([\"a\", \"b\"], \"/\")",
     .result = "\"a/b\""},
    {.signature = "text.from_bytes(x)",
     .function = builtin_from_bytes,
     .doc = "The string of a vector of bytes, each from 0 to 255. It need not be UTF-8.",
     .example = "text.from_bytes([104, 105])",
     .result = "\"hi\""},
    {.signature = "text.from_codepoints(x)",
     .function = builtin_from_codepoints,
     .doc = "The UTF-8 string of a vector of Unicode code points.",
     .example = "text.from_codepoints([952, 33])",
     .result = "\"θ!\""},
};
const LibraryTopic text_pieces_topic = LIBRARY_TOPIC("Text", rows);
