// Writes values as literals.
#include "interpreter/display/show.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "interpreter/display/format_spec.h"
#include "interpreter/library/library.h"
#include "interpreter/values/closure.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tree.h"

// How much is shown. A list that is longer than `longest` keeps EDGE items at each end.
typedef struct {
    int64_t longest;
    int64_t items; // in the whole value
    int string_width;
} ShowLimits;

enum { EDGE = 3 };
static const ShowLimits whole = {INT64_MAX, INT64_MAX, INT_MAX}, elided = {200, 2000, 1000}, brief = {8, 40, 60};
static const Terminal colourless = {0};

typedef struct {
    Sink *out;
    ShowLimits left;
    const Terminal *terminal;
    const FormatSpec *spec; // for each element, or NULL
} LiteralPrinter;

static bool write_value(LiteralPrinter *printer, Value value, int depth);

static void ink(const LiteralPrinter *printer, Ink chosen) {
    terminal_ink(printer->terminal, printer->out, chosen);
}

Ink show_ink_of(DType dtype, const void *element) {
    if (dtype == TS_STR)
        return INK_STRING;
    return dtype == TS_BOOL || (ts_is_float(dtype) && !isfinite(ts_load_f64(dtype, element))) ? INK_CONSTANT
                                                                                              : INK_NUMBER;
}

static bool write_element(LiteralPrinter *printer, DType dtype, const void *element) {
    if (printer->spec)
        return format_spec_element(printer->out, printer->spec, dtype, element);
    ink(printer, show_ink_of(dtype, element));
    if (dtype == TS_STR) {
        const String *string = *(String *const *)element;
        terminal_write_visible(printer->out, ts_string_bytes(string), ts_string_length(string), '"',
                               printer->left.string_width);
    } else {
        ts_sink_element(printer->out, dtype, element);
    }
    ink(printer, INK_PLAIN);
    return true;
}

// Writes what goes before item `i` of a list, and gives the item to write: `i`, a later one, or `count` for none.
static int64_t next_item(LiteralPrinter *printer, int64_t i, int64_t count, bool shortened) {
    if (i >= count)
        return count;
    ts_sink_text(printer->out, i > 0 ? ", " : "");
    if (printer->left.items-- <= 0) {
        ts_sink_text(printer->out, "...");
        return count;
    }
    if (!shortened || i != EDGE || count <= 2 * EDGE)
        return i;
    ts_sink_text(printer->out, "..., ");
    return count - EDGE;
}

static bool write_axis(LiteralPrinter *printer, const Tensor *tensor, int axis, const char *data, bool shortened) {
    if (axis == ts_rank(tensor))
        return write_element(printer, tensor->dtype, data);
    int64_t count = ts_dim(tensor, axis),
            step = tensor->size ? tensor->strides[axis] * ts_dtype_size(tensor->dtype) : 0;
    ts_sink_byte(printer->out, '[');
    for (int64_t i = 0; (i = next_item(printer, i, count, shortened)) < count; i++)
        if (!ts_keep_going() || !ts_sink_ok(printer->out) ||
            !write_axis(printer, tensor, axis + 1, data + i * step, shortened))
            return false;
    ts_sink_byte(printer->out, ']');
    return true;
}

static bool write_tensor(LiteralPrinter *printer, Tensor *tensor) {
    // An empty tensor still has a pair of brackets for each position before its empty axis.
    int64_t items = 1;
    for (int axis = 0; axis < ts_rank(tensor) && ts_dim(tensor, axis) > 0; axis++)
        items *= ts_dim(tensor, axis);
    return ts_force(tensor) && write_axis(printer, tensor, 0, tensor->data, items > printer->left.longest);
}

bool show_is_name(const char *text, size_t length) {
    enum { FIRST_LETTER = 0xc0, PUNCTUATION = 0x2000, PUNCTUATION_END = 0x2070, WIDE_SPACE = 0x3000 };
    for (size_t at = 0, taken; at < length; at += taken) {
        int32_t c;
        taken = ts_utf8_decode(text + at, length - at, &c);
        bool ascii = c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || (at > 0 && c >= '0' && c <= '9');
        if (!ascii && (c < FIRST_LETTER || (c >= PUNCTUATION && c < PUNCTUATION_END) || c == WIDE_SPACE))
            return false;
    }
    return length > 0;
}

void show_key(Sink *out, const String *key) {
    const char *text = ts_string_bytes(key);
    size_t length = ts_string_length(key);
    terminal_write_visible(out, text, length, show_is_name(text, length) ? 0 : '"', INT_MAX);
}

static bool write_children(LiteralPrinter *printer, Value node, int depth) {
    if (depth == TREE_MAX_DEPTH)
        return ts_fail("cannot show a value that is nested more than %d deep", TREE_MAX_DEPTH);
    size_t size;
    const Value *children = tree_children(node, &size);
    int64_t count = (int64_t)size;
    bool record = node.kind == VALUE_RECORD;
    ts_sink_byte(printer->out, record ? '{' : '(');
    for (int64_t i = 0; (i = next_item(printer, i, count, count > printer->left.longest)) < count; i++) {
        if (record) {
            ink(printer, INK_NAME);
            show_key(printer->out, record_key(node.as.record, (size_t)i));
            ink(printer, INK_PLAIN);
            ts_sink_text(printer->out, ": ");
        }
        if (!ts_keep_going() || !ts_sink_ok(printer->out) || !write_value(printer, children[i], depth + 1))
            return false;
    }
    ts_sink_text(printer->out, record ? "}" : count == 1 ? ",)" : ")");
    return true;
}

void show_tensor_type(Sink *out, DType dtype, const Shape *shape) {
    ts_sink_printf(out, "%s%s", ts_dtype_name(dtype), shape->rank > 0 ? TS_SHOW(shape) : "");
}

static void describe_closure(Sink *out, const Prototype *prototype) {
    ts_sink_printf(out, " %s(", prototype->name ? prototype->name : "");
    for (int i = 0; i < prototype->parameter_count; i++) {
        const char *name = prototype->parameters[i].name;
        bool rest = prototype->has_rest && i == prototype->parameter_count - 1;
        ts_sink_printf(out, "%s%s%s", i > 0 ? ", " : "", rest ? "..." : "", name ? name : "_");
    }
    ts_sink_byte(out, ')');
}

// Reading a variable is an effect, so its contents are not shown.
static void describe_ref(Sink *out, const Ref *ref) {
    if (value_is_string(ref->name)) {
        ts_sink_byte(out, ' ');
        show_literal(out, ref->name, SHOW_ELIDED);
    }
    if (!ref->fixed || (ref->value.kind != VALUE_TENSOR && ref->value.kind != VALUE_ABSENT))
        return;
    const Tensor *held = ref->value.kind == VALUE_TENSOR ? ref->value.as.tensor : NULL;
    ts_sink_byte(out, ' ');
    show_tensor_type(out, held ? held->dtype : ref->dtype, held ? &held->shape : &ref->shape);
}

static void describe(Sink *out, Value value) {
    ts_sink_printf(out, "<%s", value_type(value));
    if (value.kind == VALUE_BUILTIN)
        ts_sink_printf(out, " %s", value.as.builtin->info.name);
    else if (value.kind == VALUE_CLOSURE)
        describe_closure(out, closure_routine(value)->prototype);
    else if (value.kind == VALUE_NATIVE && value.as.native->class->name)
        ts_sink_printf(out, " %s", value.as.native->class->name);
    else if (value.kind == VALUE_REF)
        describe_ref(out, value.as.ref);
    ts_sink_byte(out, '>');
}

static bool write_word(LiteralPrinter *printer, const char *word) {
    if (printer->spec)
        return format_spec_text(printer->out, printer->spec, word, strlen(word));
    terminal_paint(printer->terminal, printer->out, INK_CONSTANT, word);
    return true;
}

static bool write_value(LiteralPrinter *printer, Value value, int depth) {
    switch (value.kind) {
    case VALUE_NONE: return write_word(printer, "none");
    case VALUE_DTYPE: return write_word(printer, ts_dtype_name(value.as.dtype));
    case VALUE_BOOL: return write_element(printer, TS_BOOL, &(char){(char)value.as.integer});
    case VALUE_INT: return write_element(printer, TS_I64, &value.as.integer);
    case VALUE_FLOAT: return write_element(printer, TS_F64, &value.as.number);
    case VALUE_TENSOR: return write_tensor(printer, value.as.tensor);
    case VALUE_TUPLE:
    case VALUE_RECORD: return write_children(printer, value, depth);
    default:
        if (printer->spec)
            return ts_fail("a format spec is for numbers and strings, not for %s", VALUE_DESCRIBE(value));
        describe(printer->out, value);
        return true;
    }
}

static bool print(LiteralPrinter printer, Value value) {
    return write_value(&printer, value, 0) && ts_sink_ok(printer.out);
}

bool show_literal(Sink *out, Value value, ShowLength length) {
    return print((LiteralPrinter){out, length == SHOW_WHOLE ? whole : elided, &colourless, NULL}, value);
}

bool show_inked(Sink *out, Value value, const Terminal *terminal) {
    return print((LiteralPrinter){out, elided, terminal, NULL}, value);
}

bool show_text(Sink *out, Value value, ShowLength length) {
    if (!value_is_string(value))
        return show_literal(out, value, length);
    if (!ts_force(value.as.tensor))
        return false;
    ts_sink_element(out, TS_STR, value.as.tensor->data);
    return ts_sink_ok(out);
}

bool show_formatted(Sink *out, Value value, const char *spec, size_t spec_length) {
    if (spec_length == 0)
        return show_text(out, value, SHOW_WHOLE);
    FormatSpec parsed;
    return format_spec_parse(spec, spec_length, &parsed) &&
           print((LiteralPrinter){out, whole, &colourless, &parsed}, value);
}

BriefText show_brief(Value value) {
    BriefText shown;
    Sink literal = {0};
    const char *text =
        print((LiteralPrinter){&literal, brief, &colourless, NULL}, value) ? ts_sink_cstring(&literal) : NULL;
    ValuePhrase phrase = value_describe(value);
    text = text ? text : phrase.text;
    size_t length = strlen(text), kept = length < sizeof shown.text ? length : sizeof shown.text - sizeof "...";
    kept = ts_utf8_valid_prefix(text, kept);
    memcpy(shown.text, text, kept);
    strcpy(shown.text + kept, kept < length ? "..." : "");
    ts_sink_free(&literal);
    return shown;
}
