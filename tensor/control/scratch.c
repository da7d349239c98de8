#include "tensor/control/scratch.h"

bool *ts_tmp_copy_of_flags(const bool *flags, size_t count) {
    bool *copy = flags ? tmp_flags(count) : NULL;
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = flags[i];
    return copy;
}

bool *ts_tmp_presence(Tensor *const *tensors, size_t count) {
    bool *flags = tensors ? tmp_flags(count) : NULL;
    for (size_t i = 0; flags && i < count; i++)
        flags[i] = tensors[i] != NULL;
    return flags;
}

Tensor **ts_tmp_where_flagged(Tensor *const *tensors, const bool *flags, size_t count) {
    Tensor **chosen = tensors && flags ? tmp_tensors(count) : NULL;
    for (size_t i = 0; chosen && i < count; i++)
        chosen[i] = flags[i] ? tensors[i] : NULL;
    return chosen;
}

Tensor **ts_tmp_spread(Tensor *const *tensors, const bool *flags, size_t count) {
    Tensor **spread = tensors ? tmp_tensors(count) : NULL;
    for (size_t i = 0; spread && i < count; i++)
        if (!flags || flags[i])
            spread[i] = *tensors++;
    return spread;
}

bool ts_tmp_list(TmpTensorList *list, size_t capacity) {
    *list = (TmpTensorList){.items = tmp_tensors(capacity), .capacity = capacity};
    return list->items != NULL;
}

void ts_list_add(TmpTensorList *list, Tensor *tensor) {
    assert(list->count < list->capacity);
    list->items[list->count++] = tensor;
}

void ts_list_add_all(TmpTensorList *list, Tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++)
        ts_list_add(list, tensors[i]);
}

void ts_list_add_flagged(TmpTensorList *list, Tensor *const *tensors, const bool *flags, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (flags[i])
            ts_list_add(list, tensors[i]);
}
