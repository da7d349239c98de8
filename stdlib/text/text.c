// The `text` namespace, but for patterns and JSON.
#include "stdlib/text/text.h"

#include <assert.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/tuple.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/text/number.h"
#include "tensor/ops/shape/view.h"

enum { MAX_OPERANDS = 3 };

Tensor *tmp_text_argument(Invocation *call, int i) {
    Tensor *tensor = arg_tensor(call, i);
    if (!tensor)
        return NULL;
    // `[]` is an empty list of strings too.
    if (tensor->size == 0)
        return ts_tmp(ts_new(ts_strong(TS_STR), &tensor->shape));
    if (tensor->dtype != TS_STR) {
        arg_fail(call, i, "a string or a tensor of strings");
        return NULL;
    }
    return ts_tmp(ts_values(tensor));
}

static Tensor *tmp_integer_argument(Invocation *call, int i) {
    Tensor *tensor = arg_tensor(call, i);
    if (!tensor)
        return NULL;
    if (tensor->size > 0 && !ts_is_integer(tensor->dtype)) {
        arg_fail(call, i, "integers");
        return NULL;
    }
    return ts_tmp(ts_values_as(tensor, TS_I64));
}

Tensor *text_vector(const char *const *texts, size_t count) {
    Tensor *vector = ts_new(ts_strong(TS_STR), TS_SHAPE((int64_t)count));
    if (!vector)
        return NULL;
    String **strings = (String **)vector->data;
    for (size_t i = 0; i < count; i++) {
        strings[i] = ts_string_new(texts[i], strlen(texts[i]));
        if (!strings[i]) {
            ts_release(vector);
            return NULL;
        }
    }
    return vector;
}

bool text_list_add(TextList *list, const char *bytes, size_t length) {
    if (!ts_keep_going())
        return false;
    if (!ts_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items))
        return false;
    String *string = ts_string_new(bytes, length);
    if (!string)
        return false;
    list->items[list->count++] = string;
    return true;
}

Value text_list_finish(TextList *list, bool ok) {
    Tensor *vector = NULL;
    if (ok)
        vector = ts_from_data(ts_strong(TS_STR), TS_SHAPE((int64_t)list->count), list->items);
    for (size_t i = 0; i < list->count; i++)
        ts_string_release(list->items[i]);
    ts_free(list->items);
    return value_tensor(vector);
}

// Takes over a sink's text.
static Value finish_string(Sink *text) {
    String *string = ts_sink_finish(text);
    if (!string)
        return FAILED;
    Value value = value_string(string);
    ts_string_release(string);
    return value;
}

typedef struct {
    const char *bytes;
    size_t length;
} Text;

static Text text_of(const String *string) {
    return (Text){ts_string_bytes(string), ts_string_length(string)};
}

// One element of each operand of an element-wise function.
typedef struct {
    Text text[MAX_OPERANDS];
    int64_t integer[MAX_OPERANDS];
    Tensor *result; // the whole of it
} TextOperands;

typedef struct {
    const char *kinds; // a letter for each operand: `s` for strings and `i` for integers
    ElementType result;
    bool (*apply)(const TextOperands *in, void *out);
} TextMapping;

// Converts the arguments, and broadcasts them to one shape. One of a single element stays so, and serves every
// position.
static bool take_operands(Invocation *call, const char *kinds, Tensor **operands, Shape *shape) {
    assert(strlen(kinds) <= MAX_OPERANDS);
    *shape = ts_scalar_shape;
    for (int i = 0; kinds[i]; i++) {
        operands[i] = kinds[i] == 's' ? tmp_text_argument(call, i) : tmp_integer_argument(call, i);
        if (!operands[i] || !ts_shape_broadcast(shape, &operands[i]->shape, shape))
            return false;
    }
    for (int i = 0; kinds[i]; i++) {
        if (operands[i]->size == 1)
            continue;
        Tensor *view = ts_tmp(ts_broadcast_to(operands[i], shape));
        operands[i] = ts_tmp(ts_values(view));
        if (!operands[i])
            return false;
    }
    return true;
}

static void load_operands(const char *kinds, Tensor *const *operands, int64_t at, TextOperands *in) {
    for (int i = 0; kinds[i]; i++) {
        int64_t position = operands[i]->size == 1 ? 0 : at;
        if (kinds[i] == 's')
            in->text[i] = text_of(((String **)operands[i]->data)[position]);
        else
            in->integer[i] = ((const int64_t *)operands[i]->data)[position];
    }
}

static Value builtin_map(Invocation *call) {
    const TextMapping *mapping = call->data;
    Tensor *operands[MAX_OPERANDS];
    Shape shape;
    if (!take_operands(call, mapping->kinds, operands, &shape))
        return FAILED;
    Tensor *out = ts_tmp(ts_new(mapping->result, &shape));
    if (!out)
        return FAILED;
    for (int64_t at = 0; at < out->size; at++) {
        TextOperands in = {.result = out};
        load_operands(mapping->kinds, operands, at, &in);
        if (!mapping->apply(&in, out->data + at * ts_dtype_size(out->dtype)))
            return FAILED;
        // Work on a long string stops early at an interrupt, and leaves it to this check to fail.
        if (!ts_keep_going())
            return FAILED;
    }
    return value_tensor(ts_retain(out));
}

static bool store(void *out, String *string) {
    *(String **)out = string;
    return string != NULL;
}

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
    Text text = in->text[0];
    int64_t start = clip_position(in->integer[1], text.length);
    int64_t stop = clip_position(in->integer[2], text.length);
    return store(out, ts_string_new(text.bytes + start, (size_t)ts_max(stop - start, 0)));
}

// Unicode's White_Space.
static bool is_space(int32_t c) {
    return c == ' ' || (c >= '\t' && c <= '\r') || c == 0x85 || c == 0xa0 || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x202f || c == 0x205f || c == 0x3000;
}

// The end of the run of spaces, or of other characters, that starts at `at`.
static size_t skip_run(Text text, size_t at, bool spaces) {
    while (at < text.length) {
        int32_t codepoint;
        size_t taken = ts_utf8_decode(text.bytes + at, text.length - at, &codepoint);
        if (is_space(codepoint) != spaces)
            break;
        at += taken;
    }
    return at;
}

// UTF-8 with stray bytes cannot be read backwards, so the end is found by going over every word.
static Text trimmed(Text text) {
    size_t start = skip_run(text, 0, true);
    size_t end = start;
    size_t word = start;
    while (word < text.length && !ts_interrupt_requested()) {
        end = skip_run(text, word, false);
        word = skip_run(text, end, true);
    }
    return (Text){text.bytes + start, end - start};
}

static bool map_trim(const TextOperands *in, void *out) {
    Text text = trimmed(in->text[0]);
    return store(out, ts_string_new(text.bytes, text.length));
}

static String *change_case(Text text, int32_t (*change)(int32_t)) {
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
    return store(out, change_case(in->text[0], ts_codepoint_lower));
}

static bool map_upper(const TextOperands *in, void *out) {
    return store(out, change_case(in->text[0], ts_codepoint_upper));
}

static bool map_number(const TextOperands *in, void *out) {
    Text text = trimmed(in->text[0]);
    ParsedNumber number;
    if (!ts_parse_number(text.bytes, text.length, &number))
        return ts_fail("%s is not a number", TS_QUOTE(in->text[0].bytes, in->text[0].length));
    *(double *)out = number.real;
    in->result->text_digits = (uint8_t)ts_max(in->result->text_digits, number.digits);
    return true;
}

#define NOT_FOUND SIZE_MAX

// The place of the first `part` from `at` on.
static size_t find(Text text, size_t at, Text part) {
    const char *found = memmem(text.bytes + at, text.length - at, part.bytes, part.length);
    return found ? (size_t)(found - text.bytes) : NOT_FOUND;
}

static bool map_contains(const TextOperands *in, void *out) {
    *(bool *)out = find(in->text[0], 0, in->text[1]) != NOT_FOUND;
    return true;
}

static bool map_starts_with(const TextOperands *in, void *out) {
    Text text = in->text[0];
    Text part = in->text[1];
    *(bool *)out = part.length <= text.length && memcmp(text.bytes, part.bytes, part.length) == 0;
    return true;
}

static bool map_ends_with(const TextOperands *in, void *out) {
    Text text = in->text[0];
    Text part = in->text[1];
    *(bool *)out =
        part.length <= text.length && memcmp(text.bytes + text.length - part.length, part.bytes, part.length) == 0;
    return true;
}

static bool map_replace(const TextOperands *in, void *out) {
    Text text = in->text[0];
    Text old = in->text[1];
    Text new = in->text[2];
    if (old.length == 0)
        return ts_fail("`old` must not be empty");
    Sink replaced = {0};
    size_t at = 0;
    while (!ts_interrupt_requested()) {
        size_t found = find(text, at, old);
        if (found == NOT_FOUND)
            break;
        ts_sink_write(&replaced, text.bytes + at, found - at);
        ts_sink_write(&replaced, new.bytes, new.length);
        at = found + old.length;
    }
    ts_sink_write(&replaced, text.bytes + at, text.length - at);
    return store(out, ts_sink_finish(&replaced));
}

static bool split_at_spaces(Text text, TextList *parts) {
    size_t at = skip_run(text, 0, true);
    while (at < text.length) {
        size_t end = skip_run(text, at, false);
        if (!text_list_add(parts, text.bytes + at, end - at))
            return false;
        at = skip_run(text, end, true);
    }
    return true;
}

static bool split_at(Text text, Text separator, TextList *parts) {
    if (separator.length == 0)
        return ts_fail("`separator` must not be empty; `text.chars` gives the characters");
    size_t at = 0;
    for (;;) {
        size_t found = find(text, at, separator);
        if (found == NOT_FOUND)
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

static bool split_into_characters(Text text, TextList *characters) {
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
    Text text = text_of(string);
    return value_tensor(ts_from_data(ts_strong(TS_U8), TS_SHAPE((int64_t)text.length), text.bytes));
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

#define MAPPING(kinds, dtype, weak, apply) \
    .function = builtin_map, .data = (&(const TextMapping){kinds, {dtype, weak}, apply})

static const LibraryRow rows[] = {
    {.signature = "text.length(s)",
     MAPPING("s", TS_I64, true, map_length),
     .doc = "The number of bytes in each string. `len(text.chars(s))` counts characters.",
     .example = "text.length([\"ab\", \"é\", \"\"])",
     .result = "[2, 2, 0]"},
    {.signature = "text.slice(s, start, stop)",
     MAPPING("sii", TS_STR, false, map_slice),
     .doc = "The bytes of each string from `start` up to but not including `stop`. A negative position counts from the "
            "end, and the range is clipped. The three arguments broadcast.",
     .example = "text.slice([\"2024-05-17\", \"2025-01-02\"], 0, 4)",
     .result = "[\"2024\", \"2025\"]"},
    {.signature = "text.trim(s)",
     MAPPING("s", TS_STR, false, map_trim),
     .doc = "Each string without the white space at its ends, Unicode's included.",
     .example = "text.trim(\"  a b\\n\")",
     .result = "\"a b\""},
    {.signature = "text.lower(s)",
     MAPPING("s", TS_STR, false, map_lower),
     .doc = "Each string in lower case, character by character. Bytes that are not UTF-8 stay as they are.",
     .example = "text.lower([\"Ab\", \"É\"])",
     .result = "[\"ab\", \"é\"]"},
    {.signature = "text.upper(s)",
     MAPPING("s", TS_STR, false, map_upper),
     .doc = "Each string in upper case, character by character. Bytes that are not UTF-8 stay as they are.",
     .example = "text.upper(\"café\")",
     .result = "\"CAFÉ\""},
    {.signature = "text.number(s)",
     MAPPING("s", TS_F64, true, map_number),
     .doc = "Reads each string as a weak float, correctly rounded. Spaces around the number are skipped, and `inf` and "
            "`nan` are numbers. Anything else is an error that shows the string.",
     .example = "text.number([\"1\", \" 2.5e3 \"])",
     .result = "[1.0, 2500.0]"},
    {.signature = "text.contains(s, part)",
     MAPPING("ss", TS_BOOL, true, map_contains),
     .doc = "Whether each string has `part` in it. The arguments broadcast.",
     .example = "text.contains([\"train\", \"test\"], \"ai\")",
     .result = "[true, false]"},
    {.signature = "text.starts_with(s, part)",
     MAPPING("ss", TS_BOOL, true, map_starts_with),
     .doc = "Whether each string starts with `part`. The arguments broadcast.",
     .example = "text.starts_with([\"h.0.w\", \"ln.b\"], \"h.\")",
     .result = "[true, false]"},
    {.signature = "text.ends_with(s, part)",
     MAPPING("ss", TS_BOOL, true, map_ends_with),
     .doc = "Whether each string ends with `part`. The arguments broadcast.",
     .example = "text.ends_with(\"a.csv\", [\".csv\", \".npy\"])",
     .result = "[true, false]"},
    {.signature = "text.replace(s, old, new)",
     MAPPING("sss", TS_STR, false, map_replace),
     .doc = "Each string with every `old` replaced by `new`, from left to right. `old` is plain text, not a pattern, "
            "and must not be empty.",
     .example = "text.replace(\"a-b-c\", \"-\", \", \")",
     .result = "\"a, b, c\""},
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
const LibraryTopic text_topic = LIBRARY_TOPIC("Text", rows);
