// The values of the language.
//
// A Value is two words, passed by value. Arguments are borrowed and results are owned, unless a function says that it
// takes a value over. A function that fails records an error (tensor/core/error.h) and gives FAILED, which is to a
// Value what NULL is to a Tensor: it may be retained, released and passed to whatever takes a value over.
#ifndef INTERPRETER_VALUES_VALUE_H
#define INTERPRETER_VALUES_VALUE_H

#include "tensor/graph/op.h"

typedef struct Vm Vm;
typedef struct Tuple Tuple;
typedef struct Record Record;
typedef struct Layout Layout;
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
    // Tensors. The first three are unboxed tensors of rank 0, with weak numbers. The same value may also come boxed.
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

// What every counted value but a tensor starts with.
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
    int32_t prototype; // which of the definitions that share as.closure this is; 0 for other kinds
    union {
        int64_t integer;
        double number;
        DType dtype;
        const Builtin *builtin;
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

static inline Value value_dtype(DType dtype) {
    return (Value){.kind = VALUE_DTYPE, .as.dtype = dtype};
}

// Takes over a tensor, and gives FAILED for NULL. A known weak number or boolean that is not traced is unboxed.
Value value_tensor(Tensor *tensor);

// Whether the elements of a tensor are of a kind that is unboxed, and one such element.
static inline bool value_can_unbox(const Tensor *tensor) {
    return (tensor->weak ? tensor->dtype != TS_C128 : tensor->dtype == TS_BOOL) && !ts_is_traced(tensor);
}

static inline Value value_from_element(DType dtype, const void *element) {
    if (dtype == TS_BOOL)
        return value_bool(*(const uint8_t *)element);
    return dtype == TS_I64 ? value_int(*(const int64_t *)element) : value_float(*(const double *)element);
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
    if (value_is_counted(value))
        ++*value.as.refs;
    return value;
}

// Frees a value whose count has reached 0, and whatever only it held, without recursion.
void value_destroy(Value value);

static inline void value_release(Value value) {
    if (value_is_counted(value) && --*value.as.refs == 0)
        value_destroy(value);
}

void value_release_all(const Value *values, size_t count);

// Stores a value, taking it over, and releases the one that was there.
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

// Whether this is the only reference. For a builtin's argument, that means that the caller moved it in, and so the
// builtin may change it. What a tuple or record holds is unique only if that is too; for a tensor, see ts_is_unique.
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

bool value_is_function(Value value);
bool value_is_action(Value value);

// The two containers come with this header. They are last because they are made of values.
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"

#endif
