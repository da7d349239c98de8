// Variables.
#include "interpreter/values/ref.h"

#include <assert.h>
#include <stdio.h>

#include "interpreter/trace/tracer.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/state.h"
#include "tensor/core/precision.h"
#include "tensor/core/text/utf8.h"

// Takes the value over.
static Value ref_make(Vm *vm, Value value, Value name, bool fixed) {
    if (value_failed(value))
        return FAILED;
    Ref *ref = ts_alloc(sizeof *ref);
    if (!ref)
        return value_abandon(value);
    *ref = (Ref){.object = {.refs = 1, .kind = VALUE_REF},
                 .value = value,
                 .name = value_retain(name),
                 .fixed = fixed,
                 .next = vm->refs,
                 .link = &vm->refs};
    if (ref->next)
        ref->next->link = &ref->next;
    vm->refs = ref;
    if (value.kind == VALUE_TENSOR) {
        ref->dtype = value.as.tensor->dtype;
        ts_shape_copy(&ref->shape, &value.as.tensor->shape);
    }
    Value variable = {.kind = VALUE_REF, .as.ref = ref};
    return !vm->tracer || tracer_adopt(vm->tracer, variable) ? variable : value_abandon(variable);
}

Value ref_new_like(Vm *vm, const Ref *like) {
    Value ref = ref_make(vm, ABSENT, like->name, like->fixed);
    if (!value_failed(ref)) {
        ref.as.ref->dtype = like->dtype;
        ts_shape_copy(&ref.as.ref->shape, &like->shape);
    }
    return ref;
}

// Takes a variable out of its VM's list, unless ref_clear_all has.
static void unlink_ref(Ref *ref) {
    if (!ref->link)
        return;
    assert(*ref->link == ref);
    *ref->link = ref->next;
    if (ref->next)
        ref->next->link = ref->link;
    ref->next = NULL;
    ref->link = NULL;
}

void ref_finish(Ref *ref) {
    unlink_ref(ref);
    value_release(ref->value);
    value_release(ref->name);
}

void ref_clear_all(Vm *vm) {
    while (vm->refs) {
        Ref *ref = vm->refs;
        unlink_ref(ref);
        value_replace(&ref->value, NONE);
    }
}

Value ref_new(Vm *vm, Value value) {
    return ref_make(vm, tree_detach(value), NONE, false);
}

// Converts as an operand is converted, and gives the result computed and without history.
static Value to_stored(Tensor *x, DType dtype) {
    Tensor *plain = tensor_without_history(x);
    Tensor *converted = ts_coerce(plain, ts_strong(dtype));
    Value result = value_tensor(tensor_without_history(converted));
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
    Value result = to_stored(x, ts_strengthened_dtype(ts_type(x)));
    ts_release(x);
    return result;
}

Value ref_new_fixed(Vm *vm, Value tree, Value name) {
    return ref_make(vm, tree_map(tree, strong_leaf, NULL), name, true);
}

Value ref_new_unwritten(Vm *vm, DType dtype, const Shape *shape, Value name) {
    Value ref = ref_make(vm, ABSENT, name, true);
    if (!value_failed(ref)) {
        ref.as.ref->dtype = dtype;
        ts_shape_copy(&ref.as.ref->shape, shape);
    }
    return ref;
}

static ValuePhrase ref_title(const Ref *ref) {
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
                          ref_title(ref).text);
    return value_retain(ref->value);
}

// Whether converting loses no kind of value: a float does not go into integers, nor a number into booleans.
static bool dtype_takes(DType dtype, DType given) {
    return dtype == given || (ts_is_integer(dtype) && ts_is_integer(given)) ||
           (ts_is_number(dtype) && ts_dtypes[given].kind <= ts_dtypes[dtype].kind);
}

static Value fail_to_fit(const Ref *ref, DType dtype, const Shape *shape, Value value) {
    return value_fail("%s holds %s of shape %s, and cannot take %s%s", ref_title(ref).text, ts_dtype_name(dtype),
                      TS_SHOW(shape), VALUE_DESCRIBE(value), value_hint(value));
}

// What a fixed variable stores for a value, in a place that has this dtype and shape.
static Value convert_to_fit(const Ref *ref, DType dtype, const Shape *shape, Value value) {
    if (!value_is_tensor(value))
        return fail_to_fit(ref, dtype, shape, value);
    Tensor *x = value_to_tensor(value);
    if (!x)
        return FAILED;
    Value result;
    if (ts_shape_equal(&x->shape, shape) && dtype_takes(dtype, x->dtype))
        result = to_stored(x, dtype);
    else
        result = fail_to_fit(ref, dtype, shape, value);
    ts_release(x);
    return result;
}

static Value convert_leaf_to_fit(void *context, const Value *pair) {
    const Ref *ref = *(const Ref **)context;
    Value old = pair[0];
    Value given = pair[1];
    if (old.kind == VALUE_TENSOR)
        return convert_to_fit(ref, old.as.tensor->dtype, &old.as.tensor->shape, given);
    if (old.kind == VALUE_BOOL)
        return convert_to_fit(ref, TS_BOOL, &ts_scalar_shape, given);
    // Only weak numbers are unboxed, and a fixed variable holds none of those.
    assert(old.kind == VALUE_NONE);
    if (given.kind != VALUE_NONE)
        return value_fail("%s holds none where the new value has %s", ref_title(ref).text, VALUE_DESCRIBE(given));
    return NONE;
}

static Value read_leaf(void *context, Value leaf) {
    (void)context;
    if (leaf.kind == VALUE_REF)
        return ref_read(leaf.as.ref);
    return value_retain(leaf);
}

Value ref_read_tree(Value tree) {
    return tree_map(tree, read_leaf, NULL);
}

// A record with the keys of `old`, but with the optional key only if `given` has it.
static Value with_optional_key(const Record *old, Record *given) {
    Value form = record_new();
    bool ok = true;
    for (size_t i = 0; ok && i < old->count; i++)
        if (!record_key_is_optional(old, i))
            ok = record_set_key(&form, &old->layout->keys[i], value_retain(old->values[i]));
    const Value *optional = record_find(given, OPTIONAL_KEY);
    if (ok && optional)
        ok = record_set(&form, OPTIONAL_KEY, tree_map(*optional, strong_leaf, NULL));
    return ok ? form : value_abandon(form);
}

// Whether the records of two trees share their layouts, as those of a variable's old and new values mostly do.
static bool share_layouts(Value old, Value given, int depth) {
    if (old.kind != given.kind || depth > TREE_MAX_DEPTH)
        return false;
    if (old.kind == VALUE_RECORD && old.as.record->layout != given.as.record->layout)
        return false;
    size_t count, given_count;
    const Value *children = tree_children(old, &count);
    const Value *given_children = tree_children(given, &given_count);
    if (count != given_count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!tree_is_leaf(children[i]) && !share_layouts(children[i], given_children[i], depth + 1))
            return false;
    return true;
}

// The tree that a new value must match: the old value, with or without the optional key as the new one is.
static Value expected_form(Value old, Value given, int depth) {
    if (tree_is_leaf(old) || old.kind != given.kind || depth > TREE_MAX_DEPTH)
        return value_retain(old);
    Value form = value_retain(old);
    if (old.kind == VALUE_RECORD && old.as.record->layout != given.as.record->layout)
        value_replace(&form, with_optional_key(old.as.record, given.as.record));
    if (value_failed(form) || !tree_own(&form))
        return value_abandon(form);
    size_t count;
    Value *children = tree_children(form, &count);
    for (size_t i = 0; i < count; i++) {
        const Value *child = tree_matching_child(given, form, i);
        if (child)
            value_replace(&children[i], expected_form(children[i], *child, depth + 1));
        if (value_failed(children[i]))
            return value_abandon(form);
    }
    return form;
}

Value ref_prepare(const Ref *ref, Value value) {
    if (!ref->fixed)
        return tree_detach(value);
    if (ref->value.kind == VALUE_ABSENT || ref->value.kind == VALUE_TENSOR)
        return convert_to_fit(ref, ref->dtype, &ref->shape, value);
    bool as_before = tree_is_leaf(ref->value) || share_layouts(ref->value, value, 0);
    Value form = as_before ? value_retain(ref->value) : expected_form(ref->value, value, 0);
    if (value_failed(form))
        return FAILED;
    Value prepared = tree_map_many((const Value[]){form, value}, 2, convert_leaf_to_fit, &ref);
    value_release(form);
    return prepared;
}

bool ref_write(Ref *ref, Value value) {
    Value prepared = ref_prepare(ref, value);
    if (value_failed(prepared))
        return false;
    value_replace(&ref->value, prepared);
    return true;
}
