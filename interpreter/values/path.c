#include <string.h>

#include "interpreter/values/container.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/field.h"
#include "interpreter/values/path.h"
#include "interpreter/values/scalar.h"
#include "interpreter/values/subscript.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "tensor/core/text/utf8.h"
#include "tensor/graph/trace.h"

static Path path_rest(Path path) {
    path.items += path.step->registers;
    path.step++;
    return path;
}

static bool check_not_variable(Value whole, Path path) {
    if (whole.kind == VALUE_REF && path.is_target)
        return ts_fail("an assignment rebinds a name, and cannot change a part of a Ref" HINT
                       "change the variable with `modify`, as in `modify(v, x => { x%s = …; x })`",
                       path.step->form ? "[i]" : ".a");
    return true;
}

static Value read_step(Vm *vm, Value whole, Path path) {
    if (!check_not_variable(whole, path))
        return FAILED;
    if (path.step->form)
        return operator_subscript(vm, whole, path.step->form, path.items);
    return operator_field(vm, whole, &path.keys[path.step->key]);
}

// The field of a native value may run tsl code, and so move the registers that hold the path's items.
static Value read_from_native(Vm *vm, Value whole, Path path) {
    size_t count = 0;
    for (const ConstantStep *step = path.step; step < path.end; step++)
        count += (size_t)step->registers;
    Value items = tuple_copy(path.items, count);
    if (value_failed(items))
        return FAILED;
    path.items = items.as.tuple->items;
    Value part = read_step(vm, whole, path);
    if (!value_failed(part))
        value_replace(&part, path_read(vm, part, path_rest(path)));
    value_release(items);
    return part;
}

// Writes one form for all the steps, if they mean the same as one subscript: `[i][j, a:b]` is `[i, j, a:b]`.
static bool join_subscripts(Path path, char form[TS_MAX_RANK + 1]) {
    int length = 0;
    for (; path.step < path.end; path = path_rest(path)) {
        if (!path.step->form)
            return false;
        const Value *item = path.items;
        for (const char *kind = path.step->form; *kind; kind++) {
            bool is_position = *kind == SUBSCRIPT_VALUE && value_is_integer(*item);
            bool is_last_slice = *kind == SUBSCRIPT_SLICE && path.step + 1 == path.end;
            if (length == TS_MAX_RANK || (!is_position && !is_last_slice))
                return false;
            item += is_position ? 1 : SLICE_REGISTERS;
            form[length++] = *kind;
        }
    }
    form[length] = '\0';
    return true;
}

// `x[i][j]` reads an element with no view of `x[i]`. It gives ABSENT for anything else.
static Value read_element(Value whole, Path path) {
    char form[TS_MAX_RANK + 1];
    if (whole.kind != VALUE_TENSOR || path.step + 1 == path.end || !join_subscripts(path, form))
        return ABSENT;
    if (strchr(form, SUBSCRIPT_SLICE))
        return ABSENT;
    return scalar_element(whole.as.tensor, path.items, (int)strlen(form));
}

Value path_read(Vm *vm, Value whole, Path path) {
    Value part = value_retain(whole);
    for (; path.step < path.end && !value_failed(part); path = path_rest(path)) {
        Value element = read_element(part, path);
        if (element.kind != VALUE_ABSENT) {
            value_replace(&part, element);
            break;
        }
        if (part.kind == VALUE_NATIVE && path.step + 1 < path.end) {
            value_replace(&part, read_from_native(vm, part, path));
            break;
        }
        value_replace(&part, read_step(vm, part, path));
    }
    return part;
}

// The one item of a step such as `[i]`, if its value is at hand. Otherwise NULL.
static const Value *known_index(Path path) {
    const char *form = path.step->form;
    if (!form || form[0] != SUBSCRIPT_VALUE || form[1])
        return NULL;
    if (path.items->kind == VALUE_TENSOR && !ts_is_on_host(path.items->as.tensor))
        return NULL;
    return path.items;
}

// The position of the item of a tuple or a record that the first step names. For any other step or value it is -1.
static int64_t item_position(Value whole, Path path) {
    const Value *index = known_index(path);
    if (whole.kind == VALUE_RECORD) {
        if (!path.step->form)
            return layout_find_key(whole.as.record->layout, &path.keys[path.step->key]);
        String *name;
        if (!index || !value_is_string(*index) || !value_to_string(*index, &name))
            return -1;
        return layout_find(whole.as.record->layout, ts_string_bytes(name), ts_string_length(name));
    }
    int64_t position;
    if (whole.kind != VALUE_TUPLE || !index || !value_is_integer(*index) || !value_to_int(*index, &position))
        return -1;
    int64_t count = (int64_t)whole.as.tuple->count;
    if (position < -count || position >= count)
        return -1;
    return ts_from_start(position, count);
}

Value path_peek(Value whole, Path path) {
    for (; path.step < path.end; path = path_rest(path)) {
        int64_t position = item_position(whole, path);
        if (position < 0)
            return ABSENT;
        size_t count;
        whole = tree_children(whole, &count)[position];
    }
    return whole;
}

Value path_take(Vm *vm, Value *whole, Path path) {
    // A trace may run two branches on the same registers, and needs their values to keep their form.
    if (ts_in_trace())
        return path_read(vm, *whole, path);
    for (; path.step < path.end; path = path_rest(path)) {
        int64_t position = item_position(*whole, path);
        if (position < 0 || !container_is_writable(*whole))
            return path_read(vm, *whole, path);
        whole = container_place(whole, (size_t)position);
    }
    return value_take(whole);
}

static bool replace_field(Value *whole, const Key *key, Value part) {
    if (whole->kind == VALUE_RECORD)
        return container_set_key(whole, key, value_retain(part));
    return ts_fail("`.%s` can only be replaced in a record, not in %s%s",
                   TS_ESCAPE(ts_string_bytes(key->name), ts_string_length(key->name)), VALUE_DESCRIBE(*whole),
                   value_hint(*whole));
}

static bool replace_subscript(Value *whole, const char *form, const Value *items, Value *part) {
    value_replace(whole, operator_with(whole, form, items, part));
    return !value_failed(*whole);
}

static bool replace_step(Value *whole, Path path, Value *part) {
    if (!check_not_variable(*whole, path))
        return false;
    if (path.step->form)
        return replace_subscript(whole, path.step->form, path.items, part);
    return replace_field(whole, &path.keys[path.step->key], *part);
}

// The item leaves its container while it is changed, so that it is unique if it was the container's alone.
static bool replace_in_item(Vm *vm, Value *whole, size_t position, Path rest, Value *part) {
    Value *place = container_place(whole, position);
    if (!place)
        return false;
    Value item = value_take(place);
    if (!path_replace(vm, &item, rest, part)) {
        value_release(item);
        return false;
    }
    container_fill(*whole, position, item);
    return true;
}

bool path_replace(Vm *vm, Value *whole, Path path, Value *part) {
    // A native value has no part that can be replaced, which is what this reports for one.
    if (path.step + 1 == path.end || whole->kind == VALUE_NATIVE)
        return replace_step(whole, path, part);
    int64_t position = item_position(*whole, path);
    if (position >= 0)
        return replace_in_item(vm, whole, (size_t)position, path_rest(path), part);
    char form[TS_MAX_RANK + 1];
    if (whole->kind == VALUE_TENSOR && join_subscripts(path, form))
        return replace_subscript(whole, form, path.items, part);
    Value inner = read_step(vm, *whole, path);
    bool ok =
        !value_failed(inner) && path_replace(vm, &inner, path_rest(path), part) && replace_step(whole, path, &inner);
    value_release(inner);
    return ok;
}
