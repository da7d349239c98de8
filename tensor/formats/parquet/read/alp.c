// A page has a header, the offsets of its vectors, and then the vectors with nothing between them. A vector has its
// parameters, its integers as packed differences from the least, and the floats that no integer gave exactly.
#include "tensor/formats/parquet/read/alp.h"

#include "tensor/formats/parquet/packing.h"

enum { MIN_LOG_VECTOR = 3, MAX_LOG_VECTOR = 15, MAX_F32_EXPONENT = 10, MAX_F64_EXPONENT = 18 };

typedef struct {
    uint64_t exponent, factor, exceptions, least, width;
} AlpVector;

static bool take_number(ByteCursor *bytes, size_t length, uint64_t *number) {
    const uint8_t *stored = ts_cursor_take(bytes, length);
    *number = stored ? ts_little_endian((const char *)stored, length) : 0;
    return stored != NULL;
}

static bool read_parameters(ByteCursor *bytes, size_t item_bytes, AlpVector *vector) {
    if (!take_number(bytes, 1, &vector->exponent) || !take_number(bytes, 1, &vector->factor))
        return false;
    if (!take_number(bytes, sizeof(uint16_t), &vector->exceptions))
        return false;
    if (!take_number(bytes, item_bytes, &vector->least) || !take_number(bytes, 1, &vector->width))
        return false;
    uint64_t max_exponent = item_bytes == sizeof(float) ? MAX_F32_EXPONENT : MAX_F64_EXPONENT;
    return vector->exponent <= max_exponent && vector->factor <= vector->exponent && vector->width <= 8 * item_bytes;
}

// The writer checked each integer with just these two products, in the floats' own precision.
static void scale_integers(const AlpVector *vector, const uint8_t *packed, size_t count, size_t item_bytes, void *to) {
    static const double up[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    static const double down[] = {1e0,   1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,  1e-7,  1e-8, 1e-9,
                                  1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15, 1e-16, 1e-17, 1e-18};
    for (size_t i = 0; i < count; i++) {
        uint64_t integer = vector->least + ts_unpack_one(packed, vector->width, i);
        if (item_bytes == sizeof(float))
            ((float *)to)[i] = (float)(int32_t)integer * (float)up[vector->factor] * (float)down[vector->exponent];
        else
            ((double *)to)[i] = (double)(int64_t)integer * up[vector->factor] * down[vector->exponent];
    }
}

static bool read_vector(ByteCursor *bytes, size_t count, size_t item_bytes, char *to) {
    AlpVector vector;
    if (!read_parameters(bytes, item_bytes, &vector))
        return false;
    const uint8_t *packed = ts_cursor_take(bytes, (count * vector.width + 7) / 8);
    const uint8_t *positions = ts_cursor_take(bytes, vector.exceptions * sizeof(uint16_t));
    const uint8_t *exceptions = ts_cursor_take(bytes, vector.exceptions * item_bytes);
    if (!packed || !positions || !exceptions)
        return false;
    scale_integers(&vector, packed, count, item_bytes, to);
    for (size_t i = 0; i < vector.exceptions; i++) {
        uint16_t position;
        memcpy(&position, positions + i * sizeof position, sizeof position);
        if (position >= count)
            return false;
        memcpy(to + position * item_bytes, exceptions + i * item_bytes, item_bytes);
    }
    return true;
}

static bool fail_damaged(void) {
    return ts_fail("its ALP encoding is damaged");
}

bool ts_read_alp(ByteCursor bytes, size_t count, size_t item_bytes, void *floats) {
    uint64_t modes;
    uint64_t log_vector;
    uint64_t total;
    if (!take_number(&bytes, 2, &modes) || !take_number(&bytes, 1, &log_vector))
        return fail_damaged();
    if (modes != 0)
        return ts_fail("it has a variant of the ALP encoding that is not known");
    if (!take_number(&bytes, sizeof(uint32_t), &total) || total != count)
        return fail_damaged();
    if (log_vector < MIN_LOG_VECTOR || log_vector > MAX_LOG_VECTOR)
        return fail_damaged();
    int64_t per_vector = (int64_t)1 << log_vector;
    if (!ts_cursor_take(&bytes, (uint64_t)ts_pieces((int64_t)count, per_vector) * sizeof(uint32_t)))
        return fail_damaged();
    for (size_t first = 0; first < count; first += (size_t)per_vector) {
        size_t length = (size_t)ts_min(per_vector, (int64_t)(count - first));
        if (!read_vector(&bytes, length, item_bytes, (char *)floats + first * item_bytes))
            return fail_damaged();
    }
    return true;
}
