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
        if (!ts_input_read(input, &length, sizeof length, "the IDX header"))
            return false;
        if (!ts_shape_append(shape, __builtin_bswap32(length)))
            return false;
    }
    return true;
}

static bool read_elements(Input *input, Tensor *tensor) {
    if (!ts_input_read(input, tensor->data, ts_bytes(tensor), "the data"))
        return false;
    ts_normalise_elements(tensor->dtype, tensor->data, ts_bytes(tensor), true);
    return ts_input_finish(input);
}

Tensor *ts_read_idx(Input *input) {
    DType dtype = TS_U8;
    Shape shape;
    if (!read_header(input, &dtype, &shape))
        return NULL;
    // A damaged header should not get to allocate more than the file can fill.
    size_t bytes;
    if (!ts_raw_size(&shape, (size_t)ts_dtype_size(dtype), &bytes))
        return NULL;
    if (!ts_input_expect(input, bytes, "the data"))
        return NULL;
    Tensor *tensor = ts_new(ts_strong(dtype), &shape);
    if (tensor && read_elements(input, tensor))
        return tensor;
    ts_release(tensor);
    return NULL;
}
