// IDX, the format of MNIST: two zero bytes, a type, a rank, the lengths and the elements, all big-endian.
#include "tensor/formats/binary/binary.h"
#include "tensor/formats/binary/raw.h"

static bool idx_dtype(uint8_t code, DType *dtype) {
    switch (code) {
    case 0x08: *dtype = TS_U8; return true;
    case 0x09: *dtype = TS_I8; return true;
    case 0x0b: *dtype = TS_I16; return true;
    case 0x0c: *dtype = TS_I32; return true;
    case 0x0d: *dtype = TS_F32; return true;
    case 0x0e: *dtype = TS_F64; return true;
    default: return ts_fail("0x%02x, at offset 2, is not an IDX element type", code);
    }
}

static bool read_header(Input *input, DType *dtype, Shape *shape) {
    uint8_t magic[4];
    if (!ts_input_read(input, magic, sizeof magic, "the IDX header"))
        return false;
    if (magic[0] || magic[1])
        return ts_fail("it is not an IDX file, which starts with two zero bytes");
    if (!idx_dtype(magic[2], dtype))
        return false;
    shape->rank = 0;
    for (int axis = 0; axis < magic[3]; axis++) {
        uint32_t length;
        if (!ts_input_read(input, &length, sizeof length, "the IDX header") ||
            !ts_shape_append(shape, __builtin_bswap32(length)))
            return false;
    }
    return true;
}

Tensor *ts_read_idx(Input *input) {
    DType dtype = TS_U8;
    Shape shape;
    size_t bytes;
    if (!read_header(input, &dtype, &shape) || !ts_raw_size(&shape, (size_t)ts_dtype_size(dtype), &bytes) ||
        !ts_input_expect(input, bytes, "the data"))
        return NULL;
    Tensor *tensor = ts_new(ts_strong(dtype), &shape);
    if (!tensor || !ts_input_read(input, tensor->data, bytes, "the data") || !ts_input_finish(input)) {
        ts_release(tensor);
        return NULL;
    }
    ts_settle_elements(dtype, tensor->data, bytes, true);
    return tensor;
}
