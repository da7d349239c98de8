#include "interpreter/values/zipped.h"

#include "interpreter/values/native.h"
#include "interpreter/values/tuple.h"

// It holds its sources. One that is none stands for the positions.
static const NativeClass zipped_class = {.type = "tuple", .name = "zip"};

bool value_is_zipped(Value value) {
    return value.kind == VALUE_NATIVE && value.as.native->class == &zipped_class;
}

static bool is_source(Value value) {
    return value_is_zipped(value) || (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) > 0);
}

Value zipped_new(const Value *sources, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!is_source(sources[i]))
            return ABSENT;
    if (count == 0)
        return ABSENT;
    return value_native(native_new(&zipped_class, sizeof(Native), sources, count));
}

Value zipped_with_positions(Value source) {
    if (!is_source(source))
        return ABSENT;
    return value_native(native_new(&zipped_class, sizeof(Native), (Value[]){NONE, source}, 2));
}

static int64_t source_length(Value source) {
    if (source.kind == VALUE_NONE)
        return INT64_MAX;
    return source.kind == VALUE_TENSOR ? ts_dim(source.as.tensor, 0) : zipped_length(source);
}

int64_t zipped_length(Value zipped) {
    assert(value_is_zipped(zipped));
    int64_t shortest = INT64_MAX;
    for (size_t i = 0; i < zipped.as.native->count; i++)
        shortest = ts_min(shortest, source_length(zipped.as.native->held[i]));
    return shortest;
}

static Value source_item(Value source, Value position, Value (*item_of)(Value tensor, Value position)) {
    if (source.kind == VALUE_NONE)
        return value_retain(position);
    return source.kind == VALUE_TENSOR ? item_of(source, position) : zipped_item(source, position, item_of);
}

Value zipped_item(Value zipped, Value position, Value (*item_of)(Value tensor, Value position)) {
    assert(value_is_zipped(zipped));
    const Native *sources = zipped.as.native;
    Value items = tuple_new(sources->count);
    if (value_failed(items))
        return FAILED;
    for (size_t i = 0; i < sources->count; i++)
        if (!tuple_fill(items, i, source_item(sources->held[i], position, item_of)))
            return FAILED;
    return items;
}
