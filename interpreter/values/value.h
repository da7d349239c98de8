// The values of the language.
//
// A Value is two words, passed by value. Small kinds are held in those words, and the others are counted references.
//
// Ownership. Every place that holds a value owns one count of it: a register, an item of a tuple, a capture, a C local.
// A function borrows its arguments and gives a result that the caller owns, unless it says that it takes an argument
// over. A borrowed value lasts only as long as its owner keeps it. Nothing is retained or released once its count has
// reached 0.
//
// Failure. A function that fails records an error (tensor/core/error.h) and gives FAILED, which is to a Value what NULL
// is to a Tensor: it may be retained, released and passed to whatever takes a value over. A container may hold it only
// while its maker is on the way to releasing it. Scripts never see FAILED or ABSENT.
//
// Updating in place. Values are immutable to scripts, so a tuple, record, tensor or string is written only by the
// owner of its one count. That owner must have taken the value, not borrowed it: a count of 1 on a borrowed value is
// the lender's. The compiler makes this common by moving a value at its last use (lang/emit/bytecode.h).
//   - A tuple or record must be value_is_unique. tuple_own and record_own copy it if it is not.
//   - An item may be written only if its container is unique too, since a shared container is a second way to reach it.
//   - A record's keys may be added to only if its RecordLayout is unique as well.
//   - A tensor's elements need ts_is_unique, since views share its buffer, and a string's bytes need ts_unique_string.
// Only a Ref changes where scripts can see it, which is why reading and writing one are actions.
#ifndef INTERPRETER_VALUES_VALUE_H
#define INTERPRETER_VALUES_VALUE_H

#include <assert.h>

#include "tensor/graph/op.h"

typedef struct Vm Vm;
typedef struct Tuple Tuple;
typedef struct Record Record;
typedef struct RecordLayout RecordLayout;
typedef struct Closure Closure;
typedef struct Native Native;
typedef struct Ref Ref;
typedef struct Builtin Builtin;

typedef enum {
    VALUE_NONE,
    VALUE_FAILED,
    VALUE_ABSENT,  // no value: an argument left out, an unwritten variable, the end of a pass; scripts never see it
    VALUE_DTYPE,   // as.dtype
    VALUE_BUILTIN, // as.builtin, a library function
    // Tensors. The first three are unboxed tensors of rank 0, whose numbers are weak. The same value may also come
    // boxed.
    VALUE_BOOL,   // as.integer, 0 or 1
    VALUE_INT,    // as.integer
    VALUE_FLOAT,  // as.number
    VALUE_TENSOR, // as.tensor; this kind and those below it are counted
    VALUE_TUPLE,
    VALUE_RECORD,
    VALUE_MODULE,  // as.record
    VALUE_CLOSURE, // as.closure, a function written in tsl
    VALUE_BLOCK,   // as.closure, the action of a `do` block
    VALUE_NATIVE,  // as.native: see native.h
    VALUE_REF,     // as.ref: see ref.h
} ValueKind;

// What every counted value but a tensor starts with. Once the count is 0, its word links the objects that wait to be
// freed.
typedef struct Object {
    union {
        size_t refs;
        struct Object *next_dead;
    };
    ValueKind kind;
    // How many of a tuple's or record's first values tree_detach has found to need nothing, so that a variable which
    // grows an item at a time is not searched again at each write. tuple_own and record_own forget it.
    uint32_t detached;
} Object;

typedef struct {
    ValueKind kind;
    // It is 0 for the kinds that are not named here.
    union {
        int32_t prototype;   // of a closure or a block: which of the definitions that share as.closure this is
        int32_t text_digits; // of an integer or a float: as in a Tensor
        int32_t strong;      // of a boolean
    };
    union {
        int64_t integer;
        double number;
        DType dtype;
        Builtin *builtin;
        size_t *refs; // the first member of everything counted
        Object *object;
        Tensor *tensor;
        Tuple *tuple;
        Record *record;
        Closure *closure;
        Native *native;
        Ref *ref;
    } as;
} Value;

#define NONE ((Value){.kind = VALUE_NONE})
#define FAILED ((Value){.kind = VALUE_FAILED})
#define ABSENT ((Value){.kind = VALUE_ABSENT})

// Records an error and yields FAILED, as in `return value_fail("…")`.
#define value_fail(...) (ts_error_set(TS_INVALID, __VA_ARGS__), FAILED)

// A message may end with the likely fix, which is shown on a line of its own: value_fail("…" HINT "write `…`").
#define HINT "\nhint: "

static inline bool value_failed(Value value) {
    return value.kind == VALUE_FAILED;
}

static inline bool value_any_failed(const Value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (value_failed(values[i]))
            return true;
    return false;
}

// The result of a step that gives nothing.
static inline Value value_none_if(bool ok) {
    return ok ? NONE : FAILED;
}

static inline Value value_bool(bool truth) {
    return (Value){.kind = VALUE_BOOL, .as.integer = truth};
}

static inline Value value_int(int64_t integer) {
    return (Value){.kind = VALUE_INT, .as.integer = integer};
}

static inline Value value_float(double number) {
    return (Value){.kind = VALUE_FLOAT, .as.number = number};
}

// Marks an unboxed integer or float as read from text, where it had so many digits.
static inline Value value_from_text(Value number, int digits) {
    assert(number.kind == VALUE_INT || number.kind == VALUE_FLOAT);
    number.text_digits = digits;
    return number;
}

static inline Value value_dtype(DType dtype) {
    return (Value){.kind = VALUE_DTYPE, .as.dtype = dtype};
}

// Takes over a tensor, and gives FAILED for NULL. A known weak number or boolean that is not traced is unboxed.
Value value_tensor(Tensor *tensor);

// Whether the elements of a tensor are of a kind that is unboxed, and one such element.
static inline bool value_can_unbox(const Tensor *tensor) {
    return (tensor->weak ? tensor->dtype != TS_C128 : tensor->dtype == TS_BOOL) && !ts_is_traced(tensor);
}

static inline Value value_from_element(const Tensor *tensor, const void *element) {
    if (tensor->dtype == TS_BOOL)
        return (Value){VALUE_BOOL, .strong = !tensor->weak, .as.integer = *(const uint8_t *)element};
    if (tensor->dtype == TS_I64)
        return (Value){VALUE_INT, .text_digits = tensor->text_digits, .as.integer = *(const int64_t *)element};
    assert(tensor->dtype == TS_F64);
    return (Value){VALUE_FLOAT, .text_digits = tensor->text_digits, .as.number = *(const double *)element};
}

// An unboxed integer or float, as a float.
static inline double value_number(Value number) {
    if (number.kind == VALUE_INT)
        return (double)number.as.integer;
    assert(number.kind == VALUE_FLOAT);
    return number.as.number;
}

// Strings, which are str tensors of rank 0.
Value value_text(const char *bytes, size_t length);
Value value_c_text(const char *text);
Value value_string(String *string);

// A shape as a weak i64 vector.
Value value_shape(const Shape *shape);

static inline bool value_is_counted(Value value) {
    return value.kind >= VALUE_TENSOR;
}

static inline Value value_retain(Value value) {
    if (value_is_counted(value)) {
        assert(*value.as.refs > 0);
        ++*value.as.refs;
    }
    return value;
}

// Frees a value whose count has reached 0, and whatever only it held, without recursion.
void value_destroy(Value value);

static inline void value_release(Value value) {
    if (!value_is_counted(value))
        return;
    assert(*value.as.refs > 0);
    if (--*value.as.refs == 0)
        value_destroy(value);
}

void value_release_all(const Value *values, size_t count);

// Releases a result that could not be finished, and gives FAILED: `return value_abandon(record)`.
static inline Value value_abandon(Value unfinished) {
    value_release(unfinished);
    return FAILED;
}

// Stores a value, taking it over, and releases the one that was there. The store comes first, since the release may
// free the object that the place is in.
static inline void value_replace(Value *place, Value value) {
    Value old = *place;
    *place = value;
    value_release(old);
}

// Takes a value out of a place, and leaves none.
static inline Value value_take(Value *place) {
    Value value = *place;
    *place = NONE;
    return value;
}

// Whether this is the only reference. For a builtin's argument, that means that the caller moved it in.
static inline bool value_is_unique(Value value) {
    return value_is_counted(value) && *value.as.refs == 1;
}

// Boxed or not.
static inline bool value_is_tensor(Value value) {
    return value.kind >= VALUE_BOOL && value.kind <= VALUE_TENSOR;
}

static inline bool value_is_string(Value value) {
    return value.kind == VALUE_TENSOR && value.as.tensor->dtype == TS_STR && ts_rank(value.as.tensor) == 0;
}

// The place of a string that its owner may grow in place, or NULL if the value is anything else.
static inline String **value_unique_string(Value value) {
    if (value.kind != VALUE_TENSOR)
        return NULL;
    return ts_unique_string(value.as.tensor);
}

bool value_is_function(Value value);
bool value_is_action(Value value);

// Whether two values are the same object, or the same unboxed value bit for bit.
bool value_is_identical(Value a, Value b);

#endif
