#include "interpreter/values/scalar.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "interpreter/values/operators.h"
#include "interpreter/values/scalar_parts.h"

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
Tensor *scalar_take_spare(DType dtype) {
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

Value scalar_negate(Value x) {
    Scalar number;
    return unbox(x, &number) && negate(&number) ? box(number) : ABSENT;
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
