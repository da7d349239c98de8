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

// Gives the current error this hint, in place of any that it has.
void value_replace_hint(const char *hint);

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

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

// The name that `type` gives.
const char *value_type(Value value);

// A phrase for messages, such as "an f32 tensor of shape [2, 3]", "the number 3" or "a tuple of 2 items".
// VALUE_DESCRIBE(value) lasts to the end of the expression.
typedef struct {
    char text[sizeof(ShapeText) + 64];
} ValuePhrase;
ValuePhrase value_describe(Value value);
#define VALUE_DESCRIBE(value) (value_describe(value).text)

// Likewise, for where another kind was wanted: a single value is also called a tensor, as `type` calls it.
ValuePhrase value_describe_kind(Value value);
#define VALUE_KIND(value) (value_describe_kind(value).text)

// For an action or a Ref, a HINT that says how to get at its value; otherwise "".
const char *value_hint(Value value);

// Whether a value is of the kind that value_to_int, value_to_float, value_to_bool or value_to_shape takes.
bool value_is_integer(Value value);
bool value_is_real(Value value);
bool value_is_boolean(Value value);
bool value_is_integer_list(Value value);

// Whether it is a float, or a tensor of floats of any rank.
bool value_has_floats(Value value);

// Conversions. Each fails with "expected …, got …", and all but the first need the tensor's value.
Tensor *value_to_tensor(Value value); // owned; the error for an action or a Ref points to `!`
bool value_to_int(Value value, int64_t *result);
bool value_to_float(Value value, double *result);
bool value_to_bool(Value value, bool *result);
bool value_to_string(Value value, String **result); // borrowed from the value; NULL is the empty string
bool value_to_shape(Value value, Shape *result);    // an integer, or a vector or tuple of them; any sign

// Tuples.

struct Tuple {
    Object object;
    size_t count, capacity;
    Value items[];
};

// A tuple of nones, for its maker to fill in.
Value tuple_new(size_t count);

// These take the items over, and fail if one of them is FAILED: TUPLE_OF(value_tensor(a), value_int(1)).
Value tuple_of(const Value *items, size_t count);
#define TUPLE_OF(...) tuple_of((const Value[]){__VA_ARGS__}, sizeof((const Value[]){__VA_ARGS__}) / sizeof(Value))

// Takes the items out of their places, unless it fails.
Value tuple_take(Value *items, size_t count);

// A tuple that retains the items.
Value tuple_copy(const Value *items, size_t count);

// Adds an item, which it takes over, in amortised constant time. A tuple that is shared is copied first. On failure
// `*tuple` is as it was.
bool tuple_push(Value *tuple, Value item);

// Replaces `*tuple` by one that is unique, before changing its items; or one that also has room to add `extra` more.
bool tuple_own(Value *tuple);
bool tuple_reserve(Value *tuple, size_t extra);

// Records. Those with the same keys in the same order usually share a Layout, so comparing layouts' addresses is a
// quick first test.

typedef struct {
    String *name;
    uint64_t hash;
} Key;

typedef struct {
    size_t refs;
    size_t count, capacity;
    uint32_t *slots; // a hash table of twice `capacity` entries, each a key's position plus 1, or 0
    Key keys[];
} Layout;

struct Record {
    Object object;
    Layout *layout;
    size_t count, capacity;
    Value values[];
};

// An empty record.
Value record_new(void);

// A record of nones with the keys of another, for its maker to fill in.
Value record_with_layout(Layout *layout);

// Sets a key or adds it, as tuple_push adds an item: it takes `value` over, and fails if either value is FAILED.
bool record_set(Value *record, const char *key, Value value);
bool record_set_bytes(Value *record, const char *key, size_t length, Value value);
bool record_set_string(Value *record, String *key, Value value);
bool record_set_key(Value *record, const Key *key, Value value);

// Takes the values over: RECORD_OF({"ok", value_bool(true)}, {"value", result}).
typedef struct {
    const char *key;
    Value value;
} RecordEntry;
Value record_of(const RecordEntry *entries, size_t count);
#define RECORD_OF(...) \
    record_of((const RecordEntry[]){__VA_ARGS__}, sizeof((const RecordEntry[]){__VA_ARGS__}) / sizeof(RecordEntry))

// It borrows the name.
Key key_of(String *name);

// The position of a key, or -1.
int64_t layout_find(const Layout *layout, const char *bytes, size_t length);
int64_t layout_find_key(const Layout *layout, const Key *key);
void layout_release(Layout *layout);

// A key's value, borrowed, or NULL. It records no error.
Value *record_find(Record *record, const char *key);

static inline String *record_key(const Record *record, size_t position) {
    return record->layout->keys[position].name;
}

// Fails with a message that lists the keys that there are, and the nearest; if none is near, it ends with `hint`.
Value record_fail_missing(const Record *record, const char *what, const char *bytes, size_t length, const char *hint);

// Replaces `*record` by one that is unique, before changing its values.
bool record_own(Value *record);

#endif
