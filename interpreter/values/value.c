// Boxing and freeing values.
#include "interpreter/values/value.h"

#include <assert.h>
#include <string.h>

#include "interpreter/values/closure.h"
#include "interpreter/values/native.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tuple.h"

Value value_tensor(Tensor *tensor) {
    if (!tensor)
        return FAILED;
    if (ts_rank(tensor) == 0 && tensor->data && value_can_unbox(tensor)) {
        Value value = value_from_element(tensor, tensor->data);
        ts_release(tensor);
        return value;
    }
    return (Value){.kind = VALUE_TENSOR, .as.tensor = tensor};
}

Value value_text(const char *bytes, size_t length) {
    return value_tensor(ts_text(bytes, length));
}

Value value_c_text(const char *text) {
    return value_text(text, strlen(text));
}

Value value_string(String *string) {
    return value_tensor(ts_from_data(ts_strong(TS_STR), &ts_scalar_shape, &string));
}

Value value_shape(const Shape *shape) {
    return value_tensor(ts_from_data((ElementType){TS_I64, true}, TS_SHAPE(shape->rank), shape->dim));
}

void value_release_all(const Value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        value_release(values[i]);
}

// Releases what an object holds, and frees it.
static void free_object(Object *object) {
    switch (object->kind) {
    case VALUE_TUPLE: {
        Tuple *tuple = (Tuple *)object;
        value_release_all(tuple->items, tuple->count);
        break;
    }
    case VALUE_RECORD: {
        Record *record = (Record *)object;
        value_release_all(record->values, record->count);
        layout_release(record->layout);
        break;
    }
    case VALUE_CLOSURE: {
        Closure *closure = (Closure *)object;
        value_release_all(closure->captures, closure->count);
        break;
    }
    case VALUE_NATIVE: {
        Native *native = (Native *)object;
        if (native->class->destroy)
            native->class->destroy(native);
        value_release_all(native->held, native->count);
        break;
    }
    default:
        // The object of a module is a record, and that of a `do` block a closure.
        assert(object->kind == VALUE_REF);
        ref_finish((Ref *)object);
    }
    ts_free(object);
}

void value_destroy(Value value) {
    // An object that dies while another is being freed only joins this list, so a long chain takes no stack.
    static _Thread_local struct {
        Object *first;
        bool freeing;
    } dead;

    assert(value_is_counted(value) && *value.as.refs == 0);
    if (value.kind == VALUE_TENSOR) {
        ts_destroy(value.as.tensor);
        return;
    }
    value.as.object->next_dead = dead.first;
    dead.first = value.as.object;
    if (dead.freeing)
        return;
    dead.freeing = true;
    while (dead.first) {
        Object *object = dead.first;
        dead.first = object->next_dead;
        free_object(object);
    }
    dead.freeing = false;
}

bool value_is_function(Value value) {
    return value.kind == VALUE_CLOSURE || value.kind == VALUE_BUILTIN ||
           (value.kind == VALUE_NATIVE && value.as.native->class->call);
}

bool value_is_action(Value value) {
    return value.kind == VALUE_BLOCK || (value.kind == VALUE_NATIVE && value.as.native->class->run);
}

bool value_is_identical(Value a, Value b) {
    if (a.kind != b.kind || a.prototype != b.prototype)
        return false;
    if (a.kind == VALUE_NONE)
        return true;
    if (a.kind == VALUE_DTYPE)
        return a.as.dtype == b.as.dtype;
    return a.as.integer == b.as.integer;
}
