// Element types and the rules that combine them.
#ifndef TENSOR_CORE_DTYPE_H
#define TENSOR_CORE_DTYPE_H

#include <assert.h>
#include <float.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// X(ENUMERATOR, name, kind, bytes). A bool is a byte that holds 0 or 1, a str is a `String *`, and a
// datetime is an int64_t of microseconds since 1970 in UTC.
#define TS_DTYPES(X)                      \
    X(BOOL, "bool", BOOL, 1)              \
    X(I8, "i8", SIGNED, 1)                \
    X(I16, "i16", SIGNED, 2)              \
    X(I32, "i32", SIGNED, 4)              \
    X(I64, "i64", SIGNED, 8)              \
    X(U8, "u8", UNSIGNED, 1)              \
    X(U16, "u16", UNSIGNED, 2)            \
    X(U32, "u32", UNSIGNED, 4)            \
    X(U64, "u64", UNSIGNED, 8)            \
    X(F16, "f16", FLOAT, 2)               \
    X(BF16, "bf16", FLOAT, 2)             \
    X(F32, "f32", FLOAT, 4)               \
    X(F64, "f64", FLOAT, 8)               \
    X(C64, "c64", COMPLEX, 8)             \
    X(C128, "c128", COMPLEX, 16)          \
    X(STR, "str", STRING, sizeof(void *)) \
    X(DATETIME, "datetime", TIME, 8)

#define X(id, name, kind, bytes) TS_##id,
typedef enum { TS_DTYPES(X) TS_DTYPE_COUNT } DType;
#undef X

typedef enum {
    TS_KIND_BOOL,
    TS_KIND_UNSIGNED,
    TS_KIND_SIGNED,
    TS_KIND_FLOAT,
    TS_KIND_COMPLEX,
    TS_KIND_STRING,
    TS_KIND_TIME
} DTypeKind;

// The gap among datetimes, as NumPy's NaT.
#define TS_MISSING_TIME INT64_MIN

typedef struct {
    const char *name;
    DTypeKind kind;
    int bytes;
} DTypeInfo;

extern const DTypeInfo ts_dtypes[TS_DTYPE_COUNT];

static inline const char *ts_dtype_name(DType dtype) {
    return ts_dtypes[dtype].name;
}

static inline int ts_dtype_size(DType dtype) {
    return ts_dtypes[dtype].bytes;
}

static inline bool ts_is_integer(DType dtype) {
    return dtype >= TS_I8 && dtype <= TS_U64;
}

// The integers that a double cannot always hold.
static inline bool ts_is_wide_integer(DType dtype) {
    return dtype == TS_I64 || dtype == TS_U64;
}

static inline bool ts_is_float(DType dtype) {
    return dtype >= TS_F16 && dtype <= TS_F64;
}

static inline bool ts_is_half(DType dtype) {
    return dtype == TS_F16 || dtype == TS_BF16;
}

static inline bool ts_is_complex(DType dtype) {
    return dtype == TS_C64 || dtype == TS_C128;
}

// Float or complex: the dtypes that have gradients.
static inline bool ts_is_inexact(DType dtype) {
    return dtype >= TS_F16 && dtype <= TS_C128;
}

// Bool or integer: the dtypes whose arithmetic never rounds.
static inline bool ts_is_exact(DType dtype) {
    return dtype <= TS_U64;
}

// Bool, integer or float.
static inline bool ts_is_real(DType dtype) {
    return dtype <= TS_F64;
}

// Bool, integer, float or complex.
static inline bool ts_is_number(DType dtype) {
    return dtype <= TS_C128;
}

// The dtype of a complex number's parts; any other dtype is its own.
static inline DType ts_real_dtype(DType dtype) {
    switch (dtype) {
    case TS_C64: return TS_F32;
    case TS_C128: return TS_F64;
    default: return dtype;
    }
}

// The relative spacing of the numbers of an f32, f64 or complex dtype.
static inline double ts_dtype_epsilon(DType dtype) {
    return ts_real_dtype(dtype) == TS_F32 ? FLT_EPSILON : DBL_EPSILON;
}

// The narrowest complex dtype whose parts can hold a float or complex dtype's.
static inline DType ts_complex_dtype(DType dtype) {
    if (dtype == TS_F64 || dtype == TS_C128)
        return TS_C128;
    return TS_C64;
}

static inline bool ts_can_be_weak(DType dtype) {
    return dtype == TS_BOOL || dtype == TS_I64 || dtype == TS_F64 || dtype == TS_C128;
}

// A dtype with its strength.
typedef struct {
    DType dtype;
    bool weak;
} ElementType;

static inline ElementType ts_strong(DType dtype) {
    return (ElementType){dtype, false};
}

static inline ElementType ts_weak(DType dtype) {
    assert(ts_can_be_weak(dtype));
    return (ElementType){dtype, true};
}

// The type that arithmetic is done in: f32 for f16 and bf16, and otherwise the type itself.
static inline ElementType ts_working_type(ElementType type) {
    if (ts_is_half(type.dtype))
        return ts_strong(TS_F32);
    return type;
}

// The type that operands of the two types are computed in. Fails if one is str and the other is not.
bool ts_promote_types(ElementType a, ElementType b, ElementType *result);

// What a type becomes where a float is needed: the default float for a strong bool and the 8- and 16-bit integers, and
// weak f64 for the rest.
ElementType ts_inexact_type(ElementType type);

// Whether an integer dtype can hold the value.
bool ts_integer_fits(DType dtype, int64_t value);

// Reads and writes one element of a numeric dtype, converting as a cast does. For occasional use: kernels have loops.
double ts_load_f64(DType dtype, const void *element);
int64_t ts_load_i64(DType dtype, const void *element);
void ts_store_f64(DType dtype, void *element, double value);
void ts_store_i64(DType dtype, void *element, int64_t value);

#endif
