// Conversions between dtypes, asked for or implied by promotion.
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/backend/primitives/shape.h"
#include "tensor/core/text/utf8.h"
#include "tensor/graph/narrowing.h"
#include "tensor/graph/node.h"
#include "tensor/graph/times.h"
#include "tensor/graph/trace.h"

static bool cast_infer(const Call *call, TensorType *out) {
    const CastAttrs *attrs = call->attrs;
    out->type = (ElementType){attrs->dtype, attrs->weak};
    return true;
}

TS_OP(cast_op) = {.name = "cast",
                  .attrs_size = sizeof(CastAttrs),
                  .infer = cast_infer,
                  .opcode = IR_CAST,
                  .chain = ts_rule_unchanged};

// `to_text` gives one string for a whole tensor, which is not what a cast was meant to give.
static const char *text_advice(const Tensor *x) {
    if (ts_rank(x) == 0)
        return "write `f\"{x}\"`";
    if (ts_rank(x) == 1)
        return "for a string of each element, write `map(x, v => f\"{v}\")`";
    return "for a string of each element, write `reshape(map(flatten(x), v => f\"{v}\"), shape(x))`";
}

// One of the two dtypes is datetime.
static Tensor *convert_time(Tensor *x, DType dtype) {
    if (x->dtype == TS_STR)
        return ts_times_from_text(x);
    if (dtype == TS_STR)
        return ts_text_from_times(x);
    if (dtype == TS_DATETIME)
        return ts_fail_null("cannot convert %s to datetime\nhint: `time.from_seconds(x)` takes seconds since 1970",
                            ts_dtype_name(x->dtype));
    ts_fail_times_as_numbers(x);
    return NULL;
}

Tensor *ts_convert(Tensor *x, ElementType type) {
    if (!x)
        return NULL;
    if (x->dtype == type.dtype && x->weak == type.weak)
        return ts_retain(x);
    if (x->dtype == type.dtype)
        return TS_APPLY(&ts_op_identity, &type.weak, x);
    if (x->dtype == TS_DATETIME || type.dtype == TS_DATETIME)
        return convert_time(x, type.dtype);
    if (x->dtype == TS_STR) {
        ts_fail_not_numeric(x);
        return NULL;
    }
    if (type.dtype == TS_STR)
        return ts_fail_null("cannot convert %s to str\nhint: %s", ts_dtype_name(x->dtype), text_advice(x));
    CastAttrs attrs = {(int)type.dtype, type.weak};
    return TS_APPLY(&cast_op, &attrs, x);
}

Tensor *ts_cast(Tensor *x, DType dtype) {
    return ts_convert(x, ts_strong(dtype));
}

static Tensor *narrow_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched;
    return ts_coerce(call->in[0], ts_type(y));
}

TS_OP(narrow_op) = {.name = "narrow",
                    .attrs_size = sizeof(CastAttrs),
                    .infer = cast_infer,
                    .check = CHECK_FITS,
                    .primitive = PRIM_NARROW,
                    .batch = narrow_batch};

Tensor *ts_coerce(Tensor *x, ElementType type) {
    if (x && x->text_digits)
        ts_note_narrowing(x, type.dtype);
    bool may_not_fit = ts_is_weak_integer(x) && ts_is_integer(type.dtype) && type.dtype != TS_I64;
    if (!may_not_fit)
        return ts_convert(x, type);
    CastAttrs attrs = {(int)type.dtype, false};
    return TS_APPLY(&narrow_op, &attrs, x);
}

// The bits of a float's significand, or of an integer's magnitude.
static int precision_of(DType dtype) {
    switch (dtype) {
    case TS_BOOL: return 1;
    case TS_F16: return 11;
    case TS_BF16: return 8;
    case TS_F32: return FLT_MANT_DIG;
    case TS_F64: return DBL_MANT_DIG;
    default: return 8 * ts_dtype_size(dtype);
    }
}

static bool holds_number(DType dtype, const Tensor *x) {
    double number;
    if (x->size != 1 || !ts_peek_float(x, &number))
        return false;
    if (ts_is_integer(x->dtype) && fabs(number) >= 0x1p53) // It may have been rounded already.
        return false;
    double stored;
    ts_store_f64(dtype, &stored, number);
    return ts_load_f64(dtype, &stored) == number || isnan(number);
}

bool ts_converts_exactly(const Tensor *x, DType dtype) {
    assert(ts_is_float(dtype));
    if (x->dtype == dtype)
        return true;
    if (!ts_is_real(x->dtype))
        return false;
    bool in_range = x->dtype != TS_BF16 || dtype != TS_F16;
    return (in_range && precision_of(x->dtype) <= precision_of(dtype)) || holds_number(dtype, x);
}

// The type that the operands so far promote to.
typedef struct {
    ElementType type;
    bool any;
} CommonType;

// The operands are all text or all numbers, so promotion cannot fail.
static void include_operand(CommonType *common, const Tensor *x) {
    if (!common->any)
        common->type = ts_type(x);
    else if (common->type.dtype != x->dtype)
        ts_promote_types(common->type, ts_type(x), &common->type);
    common->any = true;
}

// Datetimes go with each other and with text, which is read as ISO 8601.
static bool promote_to_time(Tensor *const *tensors, int count, unsigned skipped, ElementType *type) {
    for (int i = 0; i < count; i++) {
        if (!tensors[i])
            return false;
        if (!ts_has_bit(skipped, i) && ts_is_number(tensors[i]->dtype))
            return ts_fail("cannot combine datetime with %s\n"
                           "hint: write a datetime as \"2024-03-01\" and a gap as \"\", or use `time.seconds(t)`",
                           ts_dtype_name(tensors[i]->dtype));
    }
    *type = ts_strong(TS_DATETIME);
    return true;
}

// Weak operands are promoted apart from the strong ones and join them last, so that their order cannot matter.
bool ts_promote_operands(Tensor *const *tensors, int count, unsigned skipped, ElementType *type) {
    CommonType strong = {0};
    CommonType weak = {.type = ts_weak(TS_I64)}; // which is also the type of no operands at all
    Tensor *text = NULL;
    bool any_number = false;
    for (int i = 0; i < count; i++) {
        Tensor *x = tensors[i];
        if (!x)
            return false;
        if (ts_has_bit(skipped, i))
            continue;
        if (x->dtype == TS_DATETIME)
            return promote_to_time(tensors, count, skipped, type);
        if (x->dtype == TS_STR)
            text = x;
        else
            any_number = true;
        if (text && any_number)
            return ts_fail_not_numeric(text);
        if (x->weak)
            include_operand(&weak, x);
        else
            include_operand(&strong, x);
    }
    if (strong.any && weak.any)
        return ts_promote_types(strong.type, weak.type, type);
    *type = strong.any ? strong.type : weak.type;
    return true;
}

bool ts_common_type(Tensor *const *tensors, int count, ElementType *type) {
    if (!ts_promote_operands(tensors, count, 0, type))
        return false;
    // The caller may convert with a plain cast.
    for (int i = 0; i < count; i++)
        if (tensors[i]->text_digits)
            ts_note_narrowing(tensors[i], type->dtype);
    return true;
}

// Only for choosing which string to show, so it need not agree with the readers of files on every spelling.
static bool looks_numeric(const String *string) {
    char *end;
    (void)strtod(ts_string_bytes(string), &end);
    return end == ts_string_bytes(string) + ts_string_length(string);
}

// A gap or a decimal comma, neither of which makes a column of a file into text.
static bool looks_excusable(const String *string) {
    const char *text = ts_string_bytes(string);
    if (text[0] == '#' || !strcasecmp(text, "na") || !strcasecmp(text, "n/a") || !strcasecmp(text, "null"))
        return true;
    bool only_digits_and_marks = text[strspn(text, "0123456789+-.,")] == '\0';
    return only_digits_and_marks && strchr(text, ',');
}

// The position of the string that is most clearly not a number, or -1.
static int64_t find_non_number(Tensor *text) {
    if (text->symbolic || !ts_force(text))
        return -1;
    int64_t first = -1;
    for (int64_t i = 0; i < text->size; i++) {
        const String *string = *(String **)(void *)ts_element(text, i);
        if (looks_numeric(string))
            continue;
        if (!looks_excusable(string))
            return i;
        if (first < 0)
            first = i;
    }
    return first;
}

bool ts_fail_not_numeric(Tensor *text) {
    if (text->dtype == TS_DATETIME)
        return ts_fail_times_as_numbers(text);
    ts_trace_note_inexact_error();
    int64_t position = find_non_number(text);
    if (position >= 0) {
        const String *string = *(String **)(void *)ts_element(text, position);
        if (ts_rank(text) == 0)
            return ts_fail("expected a number, but got the str %s", TS_QUOTE(string->bytes, string->length));
        return ts_fail("expected numbers, but got str%s, whose element %" PRId64 " is %s", TS_SHOW(&text->shape),
                       position, TS_QUOTE(string->bytes, string->length));
    }
    return ts_fail("expected numbers, but got str%s; text.number(s) reads numbers from text",
                   ts_rank(text) ? TS_SHOW(&text->shape) : "");
}
