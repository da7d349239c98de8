#include "tensor/core/dtype.h"

#include <math.h>

#include "tensor/core/error.h"
#include "tensor/core/half.h"

#define X(id, name, kind, bytes) {name, TS_KIND_##kind, bytes},
const DTypeInfo ts_dtypes[TS_DTYPE_COUNT] = {TS_DTYPES(X)};
#undef X

// Orders bool, integer, float and complex.
static int category(DType dtype) {
    return ts_is_complex(dtype) ? 3 : ts_is_float(dtype) ? 2 : ts_is_integer(dtype);
}

static DType promote_integers(DType a, DType b) {
    if (ts_dtypes[a].kind == ts_dtypes[b].kind)
        return a > b ? a : b;
    DType with_sign = a < b ? a : b, without = a < b ? b : a;
    if (ts_dtype_size(with_sign) > ts_dtype_size(without))
        return with_sign;
    return without == TS_U8 ? TS_I16 : without == TS_U16 ? TS_I32 : without == TS_U32 ? TS_I64 : TS_F64;
}

static DType promote_inexact(DType a, DType b) {
    DType real_a = ts_real_dtype(a), real_b = ts_real_dtype(b);
    DType real = real_a == real_b ? real_a : real_a == TS_F64 || real_b == TS_F64 ? TS_F64 : TS_F32;
    return ts_is_complex(a) || ts_is_complex(b) ? ts_complex_dtype(real) : real;
}

// PyTorch's table. For the unsigned integers that it lacks, NumPy's: there the float must be able to hold them.
static DType promote_strong(DType a, DType b) {
    DType low = a < b ? a : b, high = a < b ? b : a;
    if (low == TS_BOOL)
        return high;
    if (ts_is_integer(high))
        return promote_integers(low, high);
    if (ts_is_inexact(low))
        return promote_inexact(low, high);
    return low == TS_U16 ? promote_inexact(TS_F32, high) : low > TS_U16 ? promote_inexact(TS_F64, high) : high;
}

static ElementType promote_with_weak(DType strong, DType weak) {
    if (category(weak) <= category(strong))
        return ts_strong(strong);
    if (weak == TS_I64)
        return (ElementType){TS_I64, true};
    ElementType type = ts_inexact_type(ts_strong(strong));
    if (weak == TS_C128)
        type.dtype = ts_complex_dtype(type.dtype);
    return type;
}

bool ts_promote_types(ElementType a, ElementType b, ElementType *result) {
    if (a.dtype == b.dtype)
        *result = (ElementType){a.dtype, a.weak && b.weak};
    else if (a.dtype == TS_STR || b.dtype == TS_STR)
        return ts_fail("cannot combine %s with %s", ts_dtype_name(a.dtype), ts_dtype_name(b.dtype));
    else if (a.weak && b.weak)
        *result = a.dtype > b.dtype ? a : b;
    else if (a.weak || b.weak)
        *result = a.weak ? promote_with_weak(b.dtype, a.dtype) : promote_with_weak(a.dtype, b.dtype);
    else
        *result = ts_strong(promote_strong(a.dtype, b.dtype));
    return true;
}

ElementType ts_inexact_type(ElementType type) {
    if (type.dtype != TS_BOOL && !ts_is_integer(type.dtype))
        return type;
    return ts_dtype_size(type.dtype) <= 2 ? ts_strong(TS_F32) : (ElementType){TS_F64, true};
}

bool ts_integer_fits(DType dtype, int64_t value) {
    int bits = 8 * ts_dtype_size(dtype);
    if (ts_dtypes[dtype].kind == TS_KIND_UNSIGNED)
        return value >= 0 && (bits == 64 || value < (int64_t)1 << bits);
    return bits == 64 || (value >= -((int64_t)1 << (bits - 1)) && value < (int64_t)1 << (bits - 1));
}

// Truncates, saturates, and gives 0 for NaN. A u64 comes back as its bits.
static int64_t saturate(DType dtype, double value) {
    bool has_sign = ts_dtypes[dtype].kind == TS_KIND_SIGNED;
    int bits = 8 * ts_dtype_size(dtype) - has_sign;
    uint64_t most = UINT64_MAX >> (64 - bits);
    if (value >= ldexp(1, bits))
        return (int64_t)most;
    if (value >= 0)
        return (int64_t)(uint64_t)value;
    if (isnan(value) || !has_sign)
        return 0;
    return value <= -ldexp(1, bits) ? -(int64_t)most - 1 : (int64_t)value;
}

double ts_load_f64(DType dtype, const void *element) {
    switch (dtype) {
    case TS_F16: return ts_f16_to_f32(*(const uint16_t *)element);
    case TS_BF16: return ts_bf16_to_f32(*(const uint16_t *)element);
    case TS_F32:
    case TS_C64: return *(const float *)element;
    case TS_F64:
    case TS_C128: return *(const double *)element;
    case TS_U64: return (double)*(const uint64_t *)element;
    default: return (double)ts_load_i64(dtype, element);
    }
}

int64_t ts_load_i64(DType dtype, const void *element) {
    switch (dtype) {
    case TS_BOOL:
    case TS_U8: return *(const uint8_t *)element;
    case TS_I8: return *(const int8_t *)element;
    case TS_I16: return *(const int16_t *)element;
    case TS_U16: return *(const uint16_t *)element;
    case TS_I32: return *(const int32_t *)element;
    case TS_U32: return *(const uint32_t *)element;
    case TS_I64:
    case TS_U64: return *(const int64_t *)element;
    case TS_STR: return 0;
    default: return saturate(TS_I64, ts_load_f64(dtype, element));
    }
}

void ts_store_f64(DType dtype, void *element, double value) {
    switch (dtype) {
    case TS_BOOL: *(uint8_t *)element = value != 0; break;
    case TS_F16: *(uint16_t *)element = ts_f32_to_f16(ts_f64_to_f32_odd(value)); break;
    case TS_BF16: *(uint16_t *)element = ts_f32_to_bf16(ts_f64_to_f32_odd(value)); break;
    case TS_F32: *(float *)element = (float)value; break;
    case TS_F64: *(double *)element = value; break;
    case TS_C64: memcpy(element, (float[]){(float)value, 0}, 2 * sizeof(float)); break;
    case TS_C128: memcpy(element, (double[]){value, 0}, 2 * sizeof(double)); break;
    case TS_STR: break;
    default: ts_store_i64(dtype, element, saturate(dtype, value));
    }
}

void ts_store_i64(DType dtype, void *element, int64_t value) {
    switch (dtype) {
    case TS_I8:
    case TS_U8: *(uint8_t *)element = (uint8_t)value; break;
    case TS_I16:
    case TS_U16: *(uint16_t *)element = (uint16_t)value; break;
    case TS_I32:
    case TS_U32: *(uint32_t *)element = (uint32_t)value; break;
    case TS_I64:
    case TS_U64: *(int64_t *)element = value; break;
    case TS_F32: *(float *)element = (float)value; break;
    default: ts_store_f64(dtype, element, (double)value);
    }
}
