#include "tensor/backend/cpu/kernels/order.h"

static int compare_keys(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

int ts_order_compare(DType dtype, const void *a, int64_t i, const void *b, int64_t j) {
    if (dtype == TS_STR)
        return ts_string_compare(((String *const *)a)[i], ((String *const *)b)[j]);
    int order = compare_keys(ts_order_key(dtype, a, i), ts_order_key(dtype, b, j));
    if (order != 0 || !ts_is_complex(dtype))
        return order;
    return ts_order_compare(ts_real_dtype(dtype), a, 2 * i + 1, b, 2 * j + 1);
}
