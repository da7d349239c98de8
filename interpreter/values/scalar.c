#include "interpreter/values/scalar.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "interpreter/values/operators.h"

// A Scalar must stay in registers, which it does only if every step that handles it is inlined.
#define INLINED __attribute__((always_inline)) static inline

// A boolean, an integer that an i64 can hold, an f32 or an f64.
typedef struct {
    ElementType type;
    union {
        int64_t integer; // for an exact dtype
        double real;
    };
} Scalar;

// A formula seldom has more strong scalars alive at once. Those that it has beyond these are allocated.
enum { SPARES_PER_DTYPE = 16 };

// Like the allocator's cache they belong to the process, whose sessions run in turn.
static struct {
    Tensor *tensors[SPARES_PER_DTYPE];
    unsigned next;
} spares[TS_F64 + 1];
static int spare_users;

static inline bool is_reusable(const Tensor *spare) {
    return spare && ts_is_unique(spare) && spare->links == 0;
}

// If the program keeps every spare, one is left to it, and a new tensor takes its place.
static Tensor *take_spare(DType dtype) {
    if (spare_users == 0)
        return ts_new(ts_strong(dtype), &ts_scalar_shape);
    unsigned *next = &spares[dtype].next;
    Tensor **tensors = spares[dtype].tensors;
    for (int tried = 0; tried < SPARES_PER_DTYPE && tensors[*next]; tried++) {
        if (is_reusable(tensors[*next]))
            return ts_retain(tensors[*next]);
        *next = (*next + 1) % SPARES_PER_DTYPE;
    }
    Tensor *fresh = ts_new(ts_strong(dtype), &ts_scalar_shape);
    if (!fresh)
        return NULL;
    ts_release(tensors[*next]);
    tensors[*next] = ts_retain(fresh);
    return fresh;
}

void scalar_spares_open(void) {
    spare_users++;
}

void scalar_spares_close(void) {
    assert(spare_users > 0);
    spare_users--;
    for (size_t dtype = 0; dtype < sizeof spares / sizeof *spares; dtype++)
        ts_release_all(spares[dtype].tensors, SPARES_PER_DTYPE);
    memset(spares, 0, sizeof spares);
}

INLINED bool load_element(ElementType type, const void *element, Scalar *x) {
    x->type = type;
    switch (type.dtype) {
    case TS_BOOL:
    case TS_U8: x->integer = *(const uint8_t *)element; return true;
    case TS_I8: x->integer = (int64_t) * (const int8_t *)element; return true;
    case TS_I16: x->integer = *(const int16_t *)element; return true;
    case TS_U16: x->integer = *(const uint16_t *)element; return true;
    case TS_I32: x->integer = *(const int32_t *)element; return true;
    case TS_U32: x->integer = *(const uint32_t *)element; return true;
    case TS_I64: x->integer = *(const int64_t *)element; return true;
    case TS_U64: x->integer = *(const int64_t *)element; return x->integer >= 0;
    case TS_F32: x->real = *(const float *)element; return true;
    case TS_F64: x->real = *(const double *)element; return true;
    default: return false;
    }
}

// An integer wraps, and a float is rounded.
static inline void store_element(Scalar x, void *element) {
    switch (x.type.dtype) {
    case TS_BOOL:
    case TS_I8:
    case TS_U8: *(uint8_t *)element = (uint8_t)x.integer; break;
    case TS_I16:
    case TS_U16: *(uint16_t *)element = (uint16_t)x.integer; break;
    case TS_I32:
    case TS_U32: *(uint32_t *)element = (uint32_t)x.integer; break;
    case TS_I64:
    case TS_U64: *(int64_t *)element = x.integer; break;
    case TS_F32: *(float *)element = (float)x.real; break;
    default: assert(x.type.dtype == TS_F64); *(double *)element = x.real;
    }
}

static inline bool is_known(const Tensor *x) {
    return ts_is_on_host(x) && (!x->origin || !ts_is_traced(x));
}

INLINED bool unbox(Value value, Scalar *x) {
    switch (value.kind) {
    case VALUE_BOOL: *x = (Scalar){{TS_BOOL, !value.strong}, .integer = value.as.integer}; return true;
    case VALUE_INT: *x = (Scalar){{TS_I64, true}, .integer = value.as.integer}; return true;
    case VALUE_FLOAT: *x = (Scalar){{TS_F64, true}, .real = value.as.number}; return true;
    case VALUE_TENSOR: {
        const Tensor *boxed = value.as.tensor;
        return ts_rank(boxed) == 0 && !boxed->weak && is_known(boxed) && load_element(ts_type(boxed), boxed->data, x);
    }
    default: return false;
    }
}

INLINED Value box(Scalar x) {
    if (x.type.dtype == TS_BOOL)
        return (Value){VALUE_BOOL, .strong = !x.type.weak, .as.integer = x.integer};
    if (x.type.weak)
        return x.type.dtype == TS_I64 ? value_int(x.integer) : value_float(x.real);
    Tensor *tensor = take_spare(x.type.dtype);
    if (!tensor)
        return FAILED;
    assert(tensor->dtype == x.type.dtype && !tensor->weak && ts_rank(tensor) == 0);
    store_element(x, tensor->data);
    return (Value){.kind = VALUE_TENSOR, .as.tensor = tensor};
}

static inline int text_digits(Value value) {
    return value.kind == VALUE_INT || value.kind == VALUE_FLOAT ? value.text_digits : 0;
}

// It declines where an integer would change, and where digits from text might be lost, which is warned of.
INLINED bool convert(Scalar *x, int digits, ElementType type) {
    DType from = x->type.dtype;
    x->type = type;
    if (from == type.dtype)
        return true;
    if (ts_is_exact(type.dtype))
        return ts_integer_fits(type.dtype, x->integer);
    if (type.dtype == TS_F32 && digits > FLT_DIG)
        return false;
    if (ts_is_exact(from)) {
        int64_t limit = (int64_t)1 << (type.dtype == TS_F32 ? FLT_MANT_DIG : DBL_MANT_DIG);
        if (x->integer < -limit || x->integer > limit)
            return false;
        x->real = (double)x->integer;
    } else if (type.dtype == TS_F32) {
        x->real = (float)x->real;
    }
    return true;
}

static inline ElementType common_type(ElementType a, ElementType b) {
    ElementType type = {a.dtype, a.weak && b.weak};
    if (a.dtype != b.dtype) {
        bool promotes = ts_promote_types(a, b, &type);
        assert(promotes); // Only text does not.
        (void)promotes;
    }
    return type;
}

// Gives two operands their common type.
INLINED bool unbox_pair(Value a, Value b, Scalar *x, Scalar *y) {
    if (!unbox(a, x) || !unbox(b, y))
        return false;
    ElementType type = common_type(x->type, y->type);
    return convert(x, text_digits(a), type) && convert(y, text_digits(b), type);
}

static inline bool wrap_or_check(ElementType type, bool overflowed) {
    return !overflowed || !type.weak;
}

static inline bool integer_arithmetic(VmOpcode opcode, Scalar *x, int64_t y) {
    int64_t *result = &x->integer;
    switch (opcode) {
    case OP_ADD: return wrap_or_check(x->type, __builtin_add_overflow(x->integer, y, result));
    case OP_SUB: return wrap_or_check(x->type, __builtin_sub_overflow(x->integer, y, result));
    case OP_MUL: return wrap_or_check(x->type, __builtin_mul_overflow(x->integer, y, result));
    case OP_POW: return y == 2 && wrap_or_check(x->type, __builtin_mul_overflow(x->integer, x->integer, result));
    case OP_AND: *result &= y; return true;
    case OP_OR: *result |= y; return true;
    case OP_FLOOR_DIV:
    case OP_MOD:
        if (y <= 0)
            return false;
        *result = opcode == OP_MOD ? floor_remainder(x->integer, y) : floor_quotient(x->integer, y);
        return true;
    default: return false;
    }
}

// A double has more than twice the digits of an f32, so rounding its result again gives that of f32 arithmetic.
static inline bool float_arithmetic(VmOpcode opcode, Scalar *x, double y) {
    switch (opcode) {
    case OP_ADD: x->real += y; return true;
    case OP_SUB: x->real -= y; return true;
    case OP_MUL: x->real *= y; return true;
    case OP_DIV: x->real /= y; return true;
    case OP_POW:
        if (y != 2 && !(x->type.weak && x->real > 0))
            return false;
        x->real = y == 2 ? x->real * x->real : pow(x->real, y);
        return true;
    default: return false;
    }
}

static inline bool is_less(Scalar x, Scalar y) {
    return ts_is_exact(x.type.dtype) ? x.integer < y.integer : x.real < y.real;
}

static inline bool is_equal(Scalar x, Scalar y) {
    return ts_is_exact(x.type.dtype) ? x.integer == y.integer : x.real == y.real;
}

static inline bool compare(VmOpcode opcode, Scalar x, Scalar y) {
    switch (opcode) {
    case OP_EQ: return is_equal(x, y);
    case OP_NE: return !is_equal(x, y);
    case OP_LT: return is_less(x, y);
    case OP_LE: return is_less(x, y) || is_equal(x, y);
    case OP_GT: return is_less(y, x);
    default: assert(opcode == OP_GE); return is_less(y, x) || is_equal(x, y);
    }
}

Value scalar_binary(VmOpcode opcode, Value a, Value b) {
    Scalar x, y;
    if (!unbox(a, &x) || !unbox(b, &y))
        return ABSENT;
    ElementType type = common_type(x.type, y.type);
    bool is_weak = x.type.weak && y.type.weak;
    bool is_comparison = opcode >= OP_EQ;
    if (opcode == OP_DIV)
        type = ts_inexact_type(type);
    // An integer is compared with a float as that is, and not as it is once rounded.
    if (is_comparison && (ts_is_exact(x.type.dtype) || ts_is_exact(y.type.dtype)) && type.dtype == TS_F32)
        type.dtype = TS_F64;
    if (!convert(&x, text_digits(a), type) || !convert(&y, text_digits(b), type))
        return ABSENT;
    if (is_comparison)
        return box((Scalar){{TS_BOOL, is_weak}, .integer = compare(opcode, x, y)});
    if (type.dtype == TS_BOOL && opcode != OP_AND && opcode != OP_OR)
        return ABSENT;
    if (ts_is_exact(type.dtype))
        return integer_arithmetic(opcode, &x, y.integer) ? box(x) : ABSENT;
    return float_arithmetic(opcode, &x, y.real) ? box(x) : ABSENT;
}

static inline bool negate(Scalar *x) {
    if (ts_is_float(x->type.dtype)) {
        x->real = -x->real;
        return true;
    }
    return x->type.dtype != TS_BOOL && wrap_or_check(x->type, __builtin_sub_overflow(0, x->integer, &x->integer));
}

// A weak result that is one of the arguments, or its size, has no more digits than they had in their text.
INLINED Value box_marked(Scalar x, int digits) {
    Value result = box(x);
    if (result.kind == VALUE_INT || result.kind == VALUE_FLOAT)
        result.text_digits = digits;
    return result;
}

Value scalar_negate(Value x) {
    Scalar number;
    return unbox(x, &number) && negate(&number) ? box(number) : ABSENT;
}

INLINED Value extreme(const Value *args, bool greatest) {
    int digits = (int)ts_max(text_digits(args[0]), text_digits(args[1]));
    if (args[0].kind == VALUE_INT && args[1].kind == VALUE_INT) {
        int64_t a = args[0].as.integer;
        int64_t b = args[1].as.integer;
        return value_from_text(value_int(greatest ? ts_max(a, b) : ts_min(a, b)), digits);
    }
    Scalar x, y;
    if (!unbox_pair(args[0], args[1], &x, &y))
        return ABSENT;
    // Between NaNs, and between zeros of two signs, the kernel chooses.
    bool is_float = ts_is_float(x.type.dtype);
    if (is_float && (isunordered(x.real, y.real) || (x.real == y.real && signbit(x.real) != signbit(y.real))))
        return ABSENT;
    return box_marked(is_less(x, y) == greatest ? y : x, digits);
}

Value scalar_minimum(const Value *args) {
    return extreme(args, false);
}

Value scalar_maximum(const Value *args) {
    return extreme(args, true);
}

Value scalar_abs(const Value *args) {
    Scalar x;
    if (!unbox(args[0], &x) || x.type.dtype == TS_BOOL)
        return ABSENT;
    if (ts_is_float(x.type.dtype))
        x.real = fabs(x.real);
    else if (x.integer < 0 && !negate(&x))
        return ABSENT;
    return box_marked(x, text_digits(args[0]));
}

Value scalar_sqrt(const Value *args) {
    Scalar x;
    if (!unbox(args[0], &x) || !convert(&x, text_digits(args[0]), ts_inexact_type(x.type)))
        return ABSENT;
    x.real = sqrt(x.real);
    return box(x);
}

Value scalar_floor(const Value *args) {
    Scalar x;
    if (!unbox(args[0], &x) || !ts_is_float(x.type.dtype))
        return ABSENT;
    x.real = floor(x.real);
    return box_marked(x, text_digits(args[0]));
}

Value scalar_where(const Value *args) {
    Scalar x, y;
    if (args[0].kind != VALUE_BOOL || !unbox_pair(args[1], args[2], &x, &y))
        return ABSENT;
    return box_marked(args[0].as.integer ? x : y, (int)ts_max(text_digits(args[1]), text_digits(args[2])));
}

static bool unbox_index(Value value, int64_t *index) {
    Scalar x;
    if (!unbox(value, &x) || !ts_is_integer(x.type.dtype))
        return false;
    *index = x.integer;
    return true;
}

// NULL unless the indices are integers in range, one for each axis.
INLINED char *find_element(const Tensor *x, const Value *indices, int count) {
    if (ts_rank(x) != count)
        return NULL;
    int64_t offset = 0;
    for (int axis = 0; axis < count; axis++) {
        int64_t index = indices[axis].as.integer;
        if (indices[axis].kind != VALUE_INT && !unbox_index(indices[axis], &index))
            return NULL;
        int64_t length = x->shape.dim[axis];
        if (index < -length || index >= length)
            return NULL;
        offset += ts_from_start(index, length) * x->strides[axis];
    }
    return x->data + offset * ts_dtype_size(x->dtype);
}

Value scalar_element(const Tensor *x, const Value *indices, int count) {
    const char *place = is_known(x) ? find_element(x, indices, count) : NULL;
    Scalar element;
    if (!place || !load_element(ts_type(x), place, &element))
        return ABSENT;
    return box_marked(element, x->text_digits);
}

bool scalar_store(Tensor *x, const Value *indices, int count, Value element) {
    bool holds_scalars = ts_is_real(x->dtype) && !ts_is_half(x->dtype);
    char *place = holds_scalars && ts_is_unique(x) ? find_element(x, indices, count) : NULL;
    Scalar number;
    if (!place || !unbox(element, &number))
        return false;
    ElementType type = common_type(ts_type(x), number.type);
    if (type.dtype != x->dtype || type.weak != x->weak || !convert(&number, text_digits(element), type))
        return false;
    store_element(number, place);
    if (x->weak && text_digits(element) > x->text_digits)
        x->text_digits = (uint8_t)text_digits(element);
    return true;
}
