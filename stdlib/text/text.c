#include "stdlib/text/text.h"

#include "tensor/core/text/utf8.h"

Tensor *tmp_strings_argument(Invocation *call, int i) {
    Tensor *tensor = arg_tensor(call, i);
    if (!tensor)
        return NULL;
    // `[]` is an empty list of strings too.
    if (tensor->size == 0)
        return ts_tmp(ts_new(ts_strong(TS_STR), &tensor->shape));
    if (tensor->dtype != TS_STR) {
        arg_fail(call, i, "a string or a tensor of strings");
        return NULL;
    }
    return tensor;
}

Tensor *tmp_text_argument(Invocation *call, int i) {
    return ts_tmp(ts_values(tmp_strings_argument(call, i)));
}

Tensor *tmp_integer_argument(Invocation *call, int i) {
    Tensor *tensor = arg_tensor(call, i);
    if (!tensor)
        return NULL;
    if (tensor->size > 0 && !ts_is_integer(tensor->dtype)) {
        arg_fail(call, i, "integers");
        return NULL;
    }
    return ts_tmp(ts_values_as(tensor, TS_I64));
}

Tensor *text_vector(const char *const *texts, size_t count) {
    Tensor *vector = ts_new(ts_strong(TS_STR), TS_SHAPE((int64_t)count));
    if (!vector)
        return NULL;
    String **strings = (String **)vector->data;
    for (size_t i = 0; i < count; i++) {
        strings[i] = ts_string_new(texts[i], strlen(texts[i]));
        if (!strings[i]) {
            ts_release(vector);
            return NULL;
        }
    }
    return vector;
}

bool text_list_add(TextList *list, const char *bytes, size_t length) {
    if (!ts_keep_going())
        return false;
    if (!ts_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items))
        return false;
    String *string = ts_string_new(bytes, length);
    if (!string)
        return false;
    list->items[list->count++] = string;
    return true;
}

Value text_list_finish(TextList *list, bool ok) {
    Tensor *vector = NULL;
    if (ok)
        vector = ts_from_data(ts_strong(TS_STR), TS_SHAPE((int64_t)list->count), list->items);
    for (size_t i = 0; i < list->count; i++)
        ts_string_release(list->items[i]);
    ts_free(list->items);
    return value_tensor(vector);
}

// Unicode's White_Space.
static bool is_space(int32_t c) {
    return c == ' ' || (c >= '\t' && c <= '\r') || c == 0x85 || c == 0xa0 || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x202f || c == 0x205f || c == 0x3000;
}

size_t text_skip_run(TextSpan text, size_t at, bool spaces) {
    while (at < text.length) {
        int32_t codepoint;
        size_t taken = ts_utf8_decode(text.bytes + at, text.length - at, &codepoint);
        if (is_space(codepoint) != spaces)
            break;
        at += taken;
    }
    return at;
}

size_t text_find(TextSpan text, size_t at, TextSpan part) {
    const char *found = memmem(text.bytes + at, text.length - at, part.bytes, part.length);
    return found ? (size_t)(found - text.bytes) : TEXT_NOT_FOUND;
}
