// Variables.
#include "interpreter/values/ref.h"

#include <stdio.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/state.h"
#include "tensor/core/utf8.h"

// Takes the value over.
static Value make(Vm *vm, Value value, Value name, bool fixed) {
    Ref *ref = value_failed(value) ? NULL : ts_alloc(sizeof *ref);
    if (!ref) {
        value_release(value);
        return FAILED;
    }
    *ref = (Ref){{.refs = 1, .kind = VALUE_REF}, value, value_retain(name), fixed, .next = vm->refs, .link = &vm->refs};
    if (ref->next)
        ref->next->link = &ref->next;
    vm->refs = ref;
    if (value.kind == VALUE_TENSOR) {
        ref->dtype = value.as.tensor->dtype;
        ts_shape_copy(&ref->shape, &value.as.tensor->shape);
    }
    return (Value){.kind = VALUE_REF, .as.ref = ref};
}

static void unlist(Ref *ref) {
    if (ref->link)
        *ref->link = ref->next;
    if (ref->next)
        ref->next->link = ref->link;
    ref->next = NULL;
    ref->link = NULL;
}

void ref_finish(Ref *ref) {
    unlist(ref);
    value_release(ref->value);
    value_release(ref->name);
}

void ref_clear_all(Vm *vm) {
    while (vm->refs) {
        Ref *ref = vm->refs;
        unlist(ref);
        value_replace(&ref->value, NONE);
    }
}

Value ref_new(Vm *vm, Value value) {
    return make(vm, tree_detach(value), NONE, false);
}

// Converts as an operand is converted, and gives the value alone.
static Value stored(Tensor *x, DType dtype) {
    Tensor *plain = ts_detach(x), *converted = ts_coerce(plain, ts_strong(dtype));
    Value result = value_tensor(ts_detach(converted));
    ts_release(converted);
    ts_release(plain);
    return result;
}

static Value strong_leaf(void *context, Value leaf) {
    (void)context;
    if (leaf.kind == VALUE_NONE)
        return NONE;
    Tensor *x = value_to_tensor(leaf);
    if (!x)
        return FAILED;
    DType narrow = x->dtype == TS_F64 ? TS_F32 : x->dtype == TS_C128 ? TS_C64 : x->dtype;
    Value result = stored(x, x->weak ? narrow : x->dtype);
    ts_release(x);
    return result;
}

Value ref_new_fixed(Vm *vm, Value tree, Value name) {
    return make(vm, tree_map(tree, strong_leaf, NULL), name, true);
}

Value ref_new_unwritten(Vm *vm, DType dtype, const Shape *shape, Value name) {
    Value ref = make(vm, ABSENT, name, true);
    if (!value_failed(ref)) {
        ref.as.ref->dtype = dtype;
        ts_shape_copy(&ref.as.ref->shape, shape);
    }
    return ref;
}

static ValuePhrase title(const Ref *ref) {
    ValuePhrase phrase = {"the variable"};
    String *name;
    if (ref->name.kind != VALUE_NONE && value_to_string(ref->name, &name))
        snprintf(phrase.text, sizeof phrase.text, "the variable %.200s",
                 TS_QUOTE(ts_string_bytes(name), ts_string_length(name)));
    return phrase;
}

Value ref_read(const Ref *ref) {
    if (ref->value.kind == VALUE_ABSENT)
        return value_fail("%s is read before it has been written" HINT
                          "`assign` it first, or make it with `initialized_variable` or `zero_initialized_variable`",
                          title(ref).text);
    return value_retain(ref->value);
}

// Whether converting loses no kind of value: a float does not go into integers, nor a number into booleans.
static bool dtype_takes(DType dtype, DType given) {
    return dtype == given || (ts_is_integer(dtype) && ts_is_integer(given)) ||
           (dtype != TS_STR && ts_dtypes[given].kind <= ts_dtypes[dtype].kind);
}

static Value fit(const Ref *ref, DType dtype, const Shape *shape, Value value) {
    Tensor *x = value_is_tensor(value) ? value_to_tensor(value) : NULL;
    Value result = FAILED;
    if (x && ts_shape_equal(&x->shape, shape) && dtype_takes(dtype, x->dtype))
        result = stored(x, dtype);
    else if (x || !value_is_tensor(value))
        ts_error_set(TS_INVALID, "%s holds %s of shape %s, and cannot take %s%s", title(ref).text, ts_dtype_name(dtype),
                     TS_SHOW(shape), VALUE_DESCRIBE(value), value_hint(value));
    ts_release(x);
    return result;
}

static Value fit_leaf(void *context, const Value *pair) {
    const Ref *ref = *(const Ref **)context;
    if (pair[0].kind == VALUE_TENSOR)
        return fit(ref, pair[0].as.tensor->dtype, &pair[0].as.tensor->shape, pair[1]);
    if (pair[0].kind == VALUE_BOOL)
        return fit(ref, TS_BOOL, &ts_scalar_shape, pair[1]);
    if (pair[1].kind != VALUE_NONE)
        return value_fail("%s holds none where the new value has %s", title(ref).text, VALUE_DESCRIBE(pair[1]));
    return NONE;
}

static Value read_leaf(void *context, Value leaf) {
    (void)context;
    return leaf.kind == VALUE_REF ? ref_read(leaf.as.ref) : value_retain(leaf);
}

Value ref_read_tree(Value tree) {
    return tree_map(tree, read_leaf, NULL);
}

Value ref_prepare(const Ref *ref, Value value) {
    if (!ref->fixed)
        return tree_detach(value);
    if (ref->value.kind == VALUE_ABSENT || ref->value.kind == VALUE_TENSOR)
        return fit(ref, ref->dtype, &ref->shape, value);
    return tree_map_many((const Value[]){ref->value, value}, 2, fit_leaf, &ref);
}

bool ref_write(Ref *ref, Value value) {
    Value prepared = ref_prepare(ref, value);
    if (value_failed(prepared))
        return false;
    value_replace(&ref->value, prepared);
    return true;
}
