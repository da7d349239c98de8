// Constants, and the functions that take a value of any kind.
#include <math.h>

#include "interpreter/display/console.h"
#include "interpreter/display/show.h"
#include "interpreter/library/arguments.h"
#include "interpreter/trace/parts.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/operators.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/vm.h"
#include "stdlib/topics.h"
#include "tensor/core/text/utf8.h"
#include "tensor/graph/trace.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/elementwise/formula.h"

static Value builtin_constant(Invocation *call) {
    return *(const Value *)call->data;
}

static Value builtin_type(Invocation *call) {
    return value_c_text(value_type(call->args[0]));
}

static const char *length_hint(Record *record) {
    if (record_find(record, "values") && record_find(record, "inverse"))
        return "`len(unique(x).values)` counts the distinct elements";
    return "`len(keys(r))` counts its keys";
}

static Value builtin_len(Invocation *call) {
    Value x = call->args[0];
    int64_t length;
    if (x.kind == VALUE_RECORD) {
        if (!table_length(x, &length))
            return value_fail("this record is not a table, whose columns have one length" HINT "%s",
                              length_hint(x.as.record));
        return value_int(length);
    }
    if (value_is_string(x))
        return value_fail("a string is a tensor of rank 0, which has no length" HINT
                          "`text.length(s)` counts its bytes");
    if (value_is_dataset(x))
        return value_fail("a dataset's length is only known after a pass" HINT "write `count(ds)!`");
    if (!sequence_length(x, &length))
        return FAILED;
    return value_int(length);
}

static Value builtin_equal(Invocation *call) {
    bool equal;
    if (!tree_equal(call->args[0], call->args[1], &equal))
        return FAILED;
    return value_bool(equal);
}

typedef struct {
    double relative, absolute;
} Tolerance;

// The difference is taken in double precision, where integers do not wrap and small tolerances do not vanish.
static Tensor *is_close(const void *context, Tensor *a, Tensor *b) {
    const Tolerance *tolerance = context;
    DType wide = ts_is_complex(a->dtype) || ts_is_complex(b->dtype) ? TS_C128 : TS_F64;
    TmpMark mark = ts_tmp_mark();
    Tensor *x = tmp_cast(a, wide);
    Tensor *y = tmp_cast(b, wide);
    Tensor *scaled = ts_tmp(ts_mul_number(tmp_abs(y), tolerance->relative));
    Tensor *allowed = ts_tmp(ts_add_number(scaled, tolerance->absolute));
    Tensor *difference = tmp_abs(tmp_sub(x, y));
    Tensor *near = ts_tmp(ts_less_equal(difference, allowed));
    // An infinity would allow any difference, so it is close only to itself.
    Tensor *equal = tmp_equal(a, b);
    Tensor *near_and_finite = ts_tmp(ts_and(near, ts_tmp(ts_is_finite(y))));
    return ts_tmp_end(mark, ts_or(near_and_finite, equal));
}

static Value builtin_allclose(Invocation *call) {
    Tolerance tolerance;
    if (!arg_float(call, 2, &tolerance.relative) || !arg_float(call, 3, &tolerance.absolute))
        return FAILED;
    bool close;
    if (!tree_equal_by(call->args[0], call->args[1], &(TensorTest){is_close, &tolerance}, &close))
        return FAILED;
    return value_bool(close);
}

static Value builtin_to_text(Invocation *call) {
    Sink text = {0};
    String *string = NULL;
    if (show_text(&text, call->args[0], SHOW_WHOLE))
        string = ts_sink_finish(&text);
    ts_sink_free(&text);
    if (!string)
        return FAILED;
    Value result = value_string(string);
    ts_string_release(string);
    return result;
}

// Fails with a script's own message, which may be any value.
static Value fail_with(const char *before, Value message) {
    Sink text = {0};
    const char *shown = NULL;
    if (ts_in_trace() && value_is_symbolic(message)) {
        ts_trace_note_inexact_error();
        shown = "(a traced message)";
    } else if (show_text(&text, message, SHOW_ELIDED)) {
        shown = ts_sink_cstring(&text);
    }
    if (shown)
        ts_error_set(TS_INVALID, "%s%s%s", before, *before && *shown ? ": " : "", shown);
    ts_sink_free(&text);
    return FAILED;
}

static Value builtin_error(Invocation *call) {
    return fail_with("", call->args[0]);
}

// The VM will raise the error again, with its message.
static Value assert_in_graph(Tensor *holds) {
    Tensor *fails = ts_tmp(ts_not(holds));
    return value_none_if(ts_tmp(ts_unless(fails, fails, "assertion failed")));
}

static Value builtin_assert(Invocation *call) {
    if (ts_in_trace() && value_is_symbolic(call->args[0]) && value_is_boolean(call->args[0]))
        return assert_in_graph(call->args[0].as.tensor);
    bool truth;
    if (!operator_condition(call->args[0], &truth)) {
        ts_error_prefix("assert: ");
        return FAILED;
    }
    if (!truth)
        return fail_with("assertion failed", call->args[1]);
    return NONE;
}

static Value builtin_debug(Invocation *call) {
    String *label;
    if (!arg_string(call, 1, &label))
        return FAILED;
    // A replay would not show anything, so the function must run plainly.
    if (ts_in_trace()) {
        ts_error_set(TS_NO_VALUE, "`debug` needs the value that it shows");
        return FAILED;
    }
    Sink line = {0};
    if (ts_string_length(label))
        ts_sink_printf(&line, "%s: ", TS_ESCAPE(label->bytes, label->length));
    Console *console = vm_console(call->vm);
    bool ok = show_literal(&line, call->args[0], show_length_for(&console->messages));
    ts_sink_byte(&line, '\n');
    if (ok)
        ok = console_write(console, &console->messages, &line);
    ts_sink_free(&line);
    if (!ok)
        return FAILED;
    return value_retain(call->args[0]);
}

#define NUMBER(name, value, text, sample, expected)                                                                    \
    {                                                                                                                  \
        .signature = name, .function = builtin_constant, .data = &(const Value){VALUE_FLOAT, .as = {.number = value}}, \
        .doc = text, .example = sample, .result = expected                                                             \
    }

#define DTYPE(id, name, text)                                                                                  \
    {                                                                                                          \
        .signature = name, .function = builtin_constant,                                                       \
        .data = &(const Value){VALUE_DTYPE, .as = {.dtype = TS_##id}}, .doc = "The element type of " text ".", \
        .example = "dtype(zeros([0], dtype=" name "))", .result = name                                         \
    }

static const LibraryRow constant_rows[] = {
    NUMBER("pi", M_PI, "The ratio of a circle's circumference to its diameter, as a weak float.", "cos(pi)", "-1.0"),
    NUMBER("inf", INFINITY, "Positive infinity, as a weak float.", "exp(-inf)", "0.0"),
    NUMBER("nan", NAN, "Not a number, as a weak float. It is equal to nothing, so test for it with `is_nan`.",
           "nan == nan", "false"),
    DTYPE(BOOL, "bool", "booleans"),
    DTYPE(I8, "i8", "signed 8-bit integers"),
    DTYPE(I16, "i16", "signed 16-bit integers"),
    DTYPE(I32, "i32", "signed 32-bit integers"),
    DTYPE(I64, "i64", "signed 64-bit integers"),
    DTYPE(U8, "u8", "unsigned 8-bit integers"),
    DTYPE(U16, "u16", "unsigned 16-bit integers"),
    DTYPE(U32, "u32", "unsigned 32-bit integers"),
    DTYPE(U64, "u64", "unsigned 64-bit integers"),
    DTYPE(F16, "f16", "IEEE 754 half-precision floats"),
    DTYPE(BF16, "bf16", "16-bit floats with the range of `f32`"),
    DTYPE(F32, "f32", "single-precision floats"),
    DTYPE(F64, "f64", "double-precision floats"),
    DTYPE(C64, "c64", "complex numbers with `f32` parts"),
    DTYPE(C128, "c128", "complex numbers with `f64` parts"),
    {.signature = "str",
     .function = builtin_constant,
     .data = &(const Value){VALUE_DTYPE, .as = {.dtype = TS_STR}},
     .doc = "The element type of strings, which are sequences of bytes.",
     .example = "dtype(\"a\") == str",
     .result = "true"},
    DTYPE(DATETIME, "datetime", "moments in time, which are microseconds in UTC"),
};

const LibraryTopic constants_topic = LIBRARY_TOPIC("Constants", constant_rows);

static const LibraryRow rows[] = {
    {.signature = "type(x)",
     .function = builtin_type,
     .doc = "The kind of a value: \"tensor\", \"tuple\", \"record\", \"function\", \"Build\", \"Ref\", \"dataset\", "
            "\"distribution\", \"dtype\", \"module\" or \"none\". Numbers, booleans and strings are tensors.",
     .example = "[type(1), type((1, 2)), type(pure(1))]",
     .result = "[\"tensor\", \"tuple\", \"Build\"]"},
    {.signature = "len(x)",
     .function = builtin_len,
     .doc = "The number of a tuple's items, of a table's rows, or of a tensor's slices along its first axis.",
     .example = "(len((1, \"a\")), len({x: [1, 2, 3]}), len([[1, 2]]))",
     .result = "(2, 3, 1)"},
    {.signature = "equal(a, b)",
     .function = builtin_equal,
     .doc = "Whether two trees have the same structure, shapes and elements, as one boolean. Records are matched by "
            "key, dtypes may differ, and NaN is equal to nothing.",
     .example = "equal({a: [1, 2], b: none}, {b: none, a: [1.0, 2.0]})",
     .result = "true"},
    {.signature = "allclose(a, b, rtol=1e-5, atol=1e-8)",
     .function = builtin_allclose,
     .doc = "As `equal`, but two numbers also agree if `abs(a - b) <= atol + rtol * abs(b)`.",
     .example = "allclose([0.1 + 0.2, inf], [0.3, inf])",
     .result = "true"},
    {.signature = "to_text(x)",
     .function = builtin_to_text,
     .doc = "Any value as the one string that `print` would write for it.",
     .example = "to_text({a: [1, 2.5]})",
     .result = "\"{a: [1.0, 2.5]}\""},
    {.signature = "assert(cond, message=\"\")",
     .function = builtin_assert,
     .bare_errors = true,
     .doc = "Gives none if the one boolean `cond` is true, and otherwise fails with the message.",
     .example = "attempt(() => assert(1 > 2, \"too small\"))!.error",
     .result = "\"assertion failed: too small\""},
    {.signature = "error(message)",
     .function = builtin_error,
     .bare_errors = true,
     .doc = "Fails with the message. `attempt` turns that into a value.",
     .example = "attempt(() => error(\"no data\"))",
     .result = "{ok: false, error: \"no data\"}"},
    {.signature = "debug(x, label=\"\")",
     .function = builtin_debug,
     .doc = "Shows `x` on standard error and gives it back. It is not an action, so it works inside any function.",
     .example = "1 + debug(2 * 3, \"product\")",
     .result = "7"},
};

const LibraryTopic values_topic = LIBRARY_TOPIC("Values", rows);
