// Between elements and keys of one width.
//
// The key of a float is its magnitude's bits as an integer, negated if the float is negative. That makes the zeros one
// key. Every NaN gets the key of the usual quiet one, which is above that of infinity.

// `Bits` is the signed integer type of the float's size.
#define ENCODE_FLOATS(Bits, infinity, nan)                                \
    INDEPENDENT                                                           \
    for (int64_t i = 0; i < count; i++) {                                 \
        Key bits = ((const Bits *)x)[i];                                  \
        Key magnitude = bits & ((infinity) | ((infinity)-1));             \
        Key key = bits < 0 ? -magnitude : magnitude;                      \
        is_lossy |= (magnitude > (infinity)) | ((bits < 0) & (key == 0)); \
        keys[i] = (magnitude > (infinity) ? (nan) : key) ^ flip;          \
    }

#define DECODE_FLOATS(Bits, sign)                               \
    INDEPENDENT                                                 \
    for (int64_t i = 0; i < count; i++) {                       \
        Key key = keys[i] ^ flip;                               \
        ((Bits *)x)[i] = (Bits)(key < 0 ? -key | (sign) : key); \
    }

#define CONVERT(To, to, From, from)     \
    INDEPENDENT                         \
    for (int64_t i = 0; i < count; i++) \
        ((To *)(to))[i] = (To)((Key)((const From *)(from))[i] ^ flip);

// Unsigned numbers that fill a key are in the order of signed ones once their top bit is flipped.
static Key K(bits_to_flip)(DType dtype, bool descending) {
    Key flip = -(Key)descending;
    if (dtype == BY_WIDTH(TS_U32, TS_U64))
        flip ^= ~KEY_MAX;
    return flip;
}

static bool K(encode)(void *out, DType dtype, const void *x, int64_t count, bool descending) {
    assert(ts_is_real(dtype) && ts_dtype_size(dtype) <= (int)sizeof(Key));
    Key *keys = out;
    Key flip = K(bits_to_flip)(dtype, descending);
    Key is_lossy = 0;
    switch (dtype) {
    case TS_I8: CONVERT(Key, keys, int8_t, x) break;
    case TS_I16: CONVERT(Key, keys, int16_t, x) break;
    case TS_I32: CONVERT(Key, keys, int32_t, x) break;
    case TS_U16: CONVERT(Key, keys, uint16_t, x) break;
    case TS_U32: CONVERT(Key, keys, uint32_t, x) break;
    case TS_F16: ENCODE_FLOATS(int16_t, 0x7c00, 0x7e00) break;
    case TS_BF16: ENCODE_FLOATS(int16_t, 0x7f80, 0x7fc0) break;
    case TS_F32: ENCODE_FLOATS(int32_t, 0x7f800000, 0x7fc00000) break;
#if REAL_BITS == 64
    case TS_I64:
    case TS_U64: CONVERT(Key, keys, int64_t, x) break;
    case TS_F64: ENCODE_FLOATS(int64_t, INT64_C(0x7ff) << 52, INT64_C(0xfff) << 51) break;
#endif
    default: CONVERT(Key, keys, uint8_t, x) break;
    }
    return is_lossy;
}

static void K(decode)(void *x, DType dtype, const void *in, int64_t count, bool descending) {
    assert(ts_is_real(dtype) && (ts_dtype_size(dtype) == 8) == (sizeof(Key) == 8));
    const Key *keys = in;
    Key flip = K(bits_to_flip)(dtype, descending);
    switch (dtype) {
#if REAL_BITS == 32
    case TS_BOOL:
    case TS_I8:
    case TS_U8: CONVERT(uint8_t, x, Key, keys) break;
    case TS_I16:
    case TS_U16: CONVERT(uint16_t, x, Key, keys) break;
    case TS_F16:
    case TS_BF16: DECODE_FLOATS(uint16_t, 0x8000) break;
#endif
    case BY_WIDTH(TS_F32, TS_F64): DECODE_FLOATS(Key, ~KEY_MAX) break;
    default: CONVERT(Key, x, Key, keys) break;
    }
}

#undef ENCODE_FLOATS
#undef DECODE_FLOATS
#undef CONVERT
