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
#include "interpreter/values/tuple.h"
#include "tensor/core/time/datetime.h"

// How much is shown. A list that is longer than `longest` keeps EDGE_ITEMS at each end.
typedef struct {
    int64_t longest;
    int64_t items; // in the whole value
    int string_width;
} ShowLimits;

enum { EDGE_ITEMS = 3 };
static const ShowLimits whole = {.longest = INT64_MAX, .items = INT64_MAX, .string_width = INT_MAX};
static const ShowLimits elided = {.longest = 200, .items = 2000, .string_width = 1000};
static const ShowLimits brief = {.longest = 8, .items = 40, .string_width = 60};
static const Terminal colourless = {0};

typedef struct {
    Sink *out;
    ShowLimits left;
    const Terminal *terminal;
    const FormatSpec *spec; // for each element, or NULL
    bool as_dates;          // the tensor that is being written has only midnights
} LiteralPrinter;

static bool write_value(LiteralPrinter *printer, Value value, int depth);

static void ink(const LiteralPrinter *printer, Ink chosen) {
    terminal_ink(printer->terminal, printer->out, chosen);
}

Ink show_ink_of(DType dtype, const void *element) {
    if (dtype == TS_STR)
        return INK_STRING;
    if (dtype == TS_BOOL || ((ts_is_float(dtype) || dtype == TS_DATETIME) && !isfinite(ts_load_f64(dtype, element))))
        return INK_CONSTANT;
    return INK_NUMBER;
}

static bool write_time(LiteralPrinter *printer, const int64_t *time) {
    char text[TS_TIME_TEXT_MAX];
    size_t length = ts_format_time(text, *time, printer->as_dates);
    if (printer->spec)
        return format_spec_time(printer->out, printer->spec, text, length);
    terminal_paint(printer->terminal, printer->out, show_ink_of(TS_DATETIME, time), text);
    return true;
}

static bool write_element(LiteralPrinter *printer, DType dtype, const void *element) {
    if (dtype == TS_DATETIME)
        return write_time(printer, element);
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
    if (i > 0)
        ts_sink_text(printer->out, ", ");
    if (printer->left.items <= 0) {
        ts_sink_text(printer->out, "...");
        return count;
    }
    printer->left.items--;
    if (!shortened || i != EDGE_ITEMS || count <= 2 * EDGE_ITEMS)
        return i;
    ts_sink_text(printer->out, "..., ");
    return count - EDGE_ITEMS;
}

// A whole value may be vast, so each item looks for an interrupt or a failed write.
static bool can_go_on(const LiteralPrinter *printer) {
    return ts_keep_going() && ts_sink_ok(printer->out);
}

static bool write_axis(LiteralPrinter *printer, const Tensor *tensor, int axis, const char *data, bool shortened) {
    if (axis == ts_rank(tensor))
        return write_element(printer, tensor->dtype, data);
    int64_t count = ts_dim(tensor, axis);
    int64_t step = 0; // An empty tensor's strides may point anywhere.
    if (tensor->size > 0)
        step = tensor->strides[axis] * ts_dtype_size(tensor->dtype);
    ts_sink_byte(printer->out, '[');
    for (int64_t i = next_item(printer, 0, count, shortened); i < count;
         i = next_item(printer, i + 1, count, shortened))
        if (!can_go_on(printer) || !write_axis(printer, tensor, axis + 1, data + i * step, shortened))
            return false;
    ts_sink_byte(printer->out, ']');
    return true;
}

static bool write_tensor(LiteralPrinter *printer, Tensor *tensor) {
    // An empty tensor still has a pair of brackets for each position before its empty axis.
    int64_t items = 1;
    for (int axis = 0; axis < ts_rank(tensor) && ts_dim(tensor, axis) > 0; axis++)
        items *= ts_dim(tensor, axis);
    if (!ts_force(tensor))
        return false;
    printer->as_dates = ts_holds_only_dates(tensor);
    return write_axis(printer, tensor, 0, tensor->data, items > printer->left.longest);
}

static bool is_name_character(int32_t c, bool is_first) {
    enum { FIRST_LETTER = 0xc0, PUNCTUATION = 0x2000, PUNCTUATION_END = 0x2070, WIDE_SPACE = 0x3000 };
    if (c >= '0' && c <= '9')
        return !is_first;
    if (c < FIRST_LETTER)
        return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    return !(c >= PUNCTUATION && c < PUNCTUATION_END) && c != WIDE_SPACE;
}

bool show_is_name(const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        int32_t c;
        size_t taken = ts_utf8_decode(text + at, length - at, &c);
        if (!is_name_character(c, at == 0))
            return false;
        at += taken;
    }
    return length > 0;
}

void show_key(Sink *out, const String *key) {
    const char *text = ts_string_bytes(key);
    size_t length = ts_string_length(key);
    terminal_write_visible(out, text, length, show_is_name(text, length) ? 0 : '"', INT_MAX);
}

const char *show_closing_bracket(Value node) {
    if (node.kind == VALUE_RECORD)
        return "}";
    return node.as.tuple->count == 1 ? ",)" : ")";
}

static bool write_children(LiteralPrinter *printer, Value node, int depth) {
    if (depth == TREE_MAX_DEPTH)
        return ts_fail("cannot show a value that is nested more than %d deep", TREE_MAX_DEPTH);
    size_t size;
    const Value *children = tree_children(node, &size);
    int64_t count = (int64_t)size;
    bool shortened = count > printer->left.longest;
    ts_sink_byte(printer->out, node.kind == VALUE_RECORD ? '{' : '(');
    for (int64_t i = next_item(printer, 0, count, shortened); i < count;
         i = next_item(printer, i + 1, count, shortened)) {
        if (node.kind == VALUE_RECORD) {
            ink(printer, INK_NAME);
            show_key(printer->out, record_key(node.as.record, (size_t)i));
            ink(printer, INK_PLAIN);
            ts_sink_text(printer->out, ": ");
        }
        if (!can_go_on(printer) || !write_value(printer, children[i], depth + 1))
            return false;
    }
    ts_sink_text(printer->out, show_closing_bracket(node));
    return true;
}

void show_tensor_type(Sink *out, DType dtype, const Shape *shape) {
    ts_sink_text(out, ts_dtype_name(dtype));
    if (shape->rank > 0)
        ts_sink_text(out, TS_SHOW(shape));
}

static void describe_closure(Sink *out, const Prototype *prototype) {
    ts_sink_printf(out, " %s(", prototype->name ? prototype->name : "");
    for (int i = 0; i < prototype->parameter_count; i++) {
        if (i > 0)
            ts_sink_text(out, ", ");
        if (prototype->has_rest && i == prototype->parameter_count - 1)
            ts_sink_text(out, "...");
        const char *name = prototype->parameters[i].name;
        ts_sink_text(out, name ? name : "_");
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
    ts_sink_byte(out, ' ');
    if (ref->value.kind == VALUE_TENSOR)
        show_tensor_type(out, ref->value.as.tensor->dtype, &ref->value.as.tensor->shape);
    else
        show_tensor_type(out, ref->dtype, &ref->shape);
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
    if (!write_value(&printer, value, 0))
        return false;
    return ts_sink_ok(printer.out);
}

bool show_literal(Sink *out, Value value, ShowLength length) {
    return print((LiteralPrinter){out, length == SHOW_WHOLE ? whole : elided, &colourless, NULL, false}, value);
}

bool show_inked(Sink *out, Value value, const Terminal *terminal) {
    return print((LiteralPrinter){out, elided, terminal, NULL, false}, value);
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
    if (!format_spec_parse(spec, spec_length, &parsed))
        return false;
    return print((LiteralPrinter){out, whole, &colourless, &parsed, false}, value);
}

BriefText show_brief(Value value) {
    Sink literal = {0};
    const char *text = NULL;
    if (print((LiteralPrinter){&literal, brief, &colourless, NULL, false}, value))
        text = ts_sink_cstring(&literal);
    ValuePhrase phrase = value_describe(value);
    if (!text)
        text = phrase.text;

    BriefText shown;
    size_t length = strlen(text);
    size_t kept = length;
    if (length >= sizeof shown.text)
        kept = sizeof shown.text - sizeof "...";
    kept = ts_utf8_valid_prefix(text, kept);
    memcpy(shown.text, text, kept);
    strcpy(shown.text + kept, kept < length ? "..." : "");
    ts_sink_free(&literal);
    return shown;
}
