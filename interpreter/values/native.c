// Making values whose kind the library defines.
#include "interpreter/values/native.h"

#include <string.h>

void *native_new(const NativeClass *class, size_t bytes, const Value *held, size_t count) {
    bytes = (bytes + sizeof(Value) - 1) / sizeof(Value) * sizeof(Value);
    Native *native = ts_alloc_zeroed(bytes / sizeof(Value) + count, sizeof(Value));
    if (!native)
        return NULL;
    *native = (Native){{.refs = 1, .kind = VALUE_NATIVE}, class, bytes, count, (Value *)native + bytes / sizeof(Value)};
    for (size_t i = 0; held && i < count; i++)
        native->held[i] = value_retain(held[i]);
    return native;
}

Value native_clone(const Native *native, const Value *held) {
    Native *clone = native_new(native->class, native->bytes, held, native->count);
    if (clone)
        memcpy(clone + 1, native + 1, native->bytes - sizeof *native);
    return value_native(clone);
}
