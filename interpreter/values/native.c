// Making values whose kind the library defines.
#include "interpreter/values/native.h"

#include "tensor/graph/node.h"
#include <assert.h>
#include <string.h>

void *native_new(const NativeClass *class, size_t bytes, const Value *held, size_t count) {
    assert(bytes >= sizeof(Native));
    // The held values follow the structure in the same block, so its size is rounded up to a whole number of them.
    size_t slots = (bytes + sizeof(Value) - 1) / sizeof(Value);
    Native *native = ts_alloc_zeroed(slots + count, sizeof(Value));
    if (!native)
        return NULL;
    *native = (Native){.object = {.refs = 1, .kind = VALUE_NATIVE},
                       .class = class,
                       .bytes = slots * sizeof(Value),
                       .count = count,
                       .serial = ts_last_serial(),
                       .held = (Value *)native + slots};
    if (held)
        for (size_t i = 0; i < count; i++)
            native->held[i] = value_retain(held[i]);
    return native;
}

Value native_clone(const Native *native, const Value *held) {
    // The bytes are copied as they are, so whatever `destroy` frees would be freed twice.
    assert(!native->class->destroy);
    Native *clone = native_new(native->class, native->bytes, held, native->count);
    if (!clone)
        return FAILED;
    memcpy(clone + 1, native + 1, native->bytes - sizeof *native);
    return value_native(clone);
}
