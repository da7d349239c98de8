#include "tensor/api/convert.h"

#include <inttypes.h>

#define SAME(name) ((int)TSL_##name == (int)TS_##name)
_Static_assert(SAME(BOOL) && SAME(I8) && SAME(I16) && SAME(I32) && SAME(I64) && SAME(U8) && SAME(U16) && SAME(U32) &&
                   SAME(U64) && SAME(F16) && SAME(BF16) && SAME(F32) && SAME(F64) && SAME(C64) && SAME(C128),
               "the public dtypes are fixed, and are converted by a cast");

bool ts_api_dtype(tsl_dtype dtype, DType *result) {
    if ((unsigned)dtype > TSL_C128)
        return ts_fail("%d is not a dtype", (int)dtype);
    *result = (DType)dtype;
    return true;
}

bool ts_api_shape(int rank, const int64_t *lengths, Shape *result) {
    if (rank < 0 || rank > TS_MAX_RANK)
        return ts_fail("the rank must be from 0 to %d, got %d", TS_MAX_RANK, rank);
    if (!ts_api_array(lengths, rank, "shape"))
        return false;
    result->rank = rank;
    for (int i = 0; i < rank; i++)
        result->dim[i] = lengths[i];
    return true;
}

bool ts_api_array(const void *array, int64_t count, const char *name) {
    if (count < 0)
        return ts_fail("`%s` cannot have %" PRId64 " items", name, count);
    if (!array && count > 0)
        return ts_fail("`%s` is NULL, but should have %" PRId64 " items", name, count);
    return true;
}
