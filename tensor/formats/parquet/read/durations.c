// Parquet has no type for a duration, so pandas, Polars and Arrow write plain integers. Only Arrow's own schema, which
// they add to the footer, has the unit. That is a FlatBuffer in base64. One that is damaged, or does not fit the file's
// schema, is ignored.
#include "tensor/formats/parquet/read/metadata.h"

// The numbers that Arrow's Message.fbs and Schema.fbs give to the fields of each table, and to some values.
enum { MESSAGE_HEADER = 2, ARROW_SCHEMA_FIELDS = 1, DURATION_UNIT = 0 };
enum { FIELD_TYPE_ID = 2, FIELD_TYPE, FIELD_CHILDREN = 5 };
enum { TYPE_DURATION = 18 };
enum { ARROW_SECONDS, ARROW_MILLIS, ARROW_MICROS, ARROW_NANOS, NO_DURATION };

enum { OFFSET_BYTES = 4, SLOT_BYTES = 2, DIGITS_PER_UNIT = 3 };

// The first failure sticks, and from then on every number is 0.
typedef struct {
    const uint8_t *bytes;
    int64_t length;
    bool failed;
    int64_t fields_left; // Fields can share their children, so a small buffer could otherwise ask for endless work.
    uint8_t *units;      // for each leaf of the file's schema
    size_t leaves, leaf_count;
} ArrowWalk;

static int64_t number_at(ArrowWalk *walk, int64_t position, int bytes) {
    walk->failed |= position < 0 || position > walk->length - bytes;
    return walk->failed ? 0 : (int64_t)ts_little_endian((const char *)walk->bytes + position, (size_t)bytes);
}

static int64_t follow_offset(ArrowWalk *walk, int64_t position) {
    return position + number_at(walk, position, OFFSET_BYTES);
}

// Where a field of a table lies, or -1 if it is absent. A table starts with the distance back to its list of slots,
// which has its own size, the table's, and then the offset of each field.
static int64_t find_field(ArrowWalk *walk, int64_t table, int field) {
    int64_t slots = table - (int32_t)number_at(walk, table, OFFSET_BYTES);
    int slot = (2 + field) * SLOT_BYTES;
    if (slot >= number_at(walk, slots, SLOT_BYTES))
        return -1;
    int64_t offset = number_at(walk, slots + slot, SLOT_BYTES);
    return offset > 0 ? table + offset : -1;
}

static uint8_t unit_of(ArrowWalk *walk, int64_t field) {
    int64_t type_id = find_field(walk, field, FIELD_TYPE_ID);
    if (type_id < 0 || number_at(walk, type_id, 1) != TYPE_DURATION)
        return NO_DURATION;
    int64_t type = follow_offset(walk, find_field(walk, field, FIELD_TYPE));
    int64_t unit = find_field(walk, type, DURATION_UNIT);
    if (unit < 0)
        return ARROW_MILLIS;
    return (uint8_t)ts_min(number_at(walk, unit, sizeof(int16_t)), NO_DURATION);
}

// Notes the unit of each leaf below a table whose field `list` is a vector of fields. Gives the length of that.
static int64_t walk_fields(ArrowWalk *walk, int64_t table, int list, int depth) {
    int64_t offset = find_field(walk, table, list);
    if (offset < 0)
        return 0;
    int64_t vector = follow_offset(walk, offset);
    int64_t count = number_at(walk, vector, OFFSET_BYTES);
    walk->fields_left -= count;
    walk->failed |= walk->fields_left < 0 || depth > TS_MAX_PARQUET_DEPTH;
    for (int64_t i = 1; i <= count && !walk->failed; i++) {
        int64_t field = follow_offset(walk, vector + i * OFFSET_BYTES);
        if (walk_fields(walk, field, FIELD_CHILDREN, depth + 1) > 0)
            continue;
        if (walk->leaves < walk->leaf_count)
            walk->units[walk->leaves] = unit_of(walk, field);
        walk->leaves++;
    }
    return count;
}

// The message follows its length. Since Arrow 0.15, a mark comes before that.
static bool find_units(ArrowWalk *walk) {
    int start = number_at(walk, 0, OFFSET_BYTES) == UINT32_MAX ? 2 * OFFSET_BYTES : OFFSET_BYTES;
    int64_t message = follow_offset(walk, start);
    int64_t schema = follow_offset(walk, find_field(walk, message, MESSAGE_HEADER));
    walk->fields_left = walk->length / OFFSET_BYTES;
    walk_fields(walk, schema, ARROW_SCHEMA_FIELDS, 0);
    return !walk->failed && walk->leaves == walk->leaf_count;
}

// It stops at the padding, or at any other byte that is no digit. Gives the length of the result.
static int64_t decode_base64(TextSpan text, uint8_t *bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    enum { DIGIT_BITS = 6 };
    int64_t length = 0;
    uint32_t bits = 0;
    int held = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char *digit = memchr(digits, text.bytes[i], sizeof digits - 1);
        if (!digit)
            break;
        bits = bits << DIGIT_BITS | (uint32_t)(digit - digits);
        held += DIGIT_BITS;
        if (held >= 8) {
            held -= 8;
            bytes[length++] = (uint8_t)(bits >> held);
        }
    }
    return length;
}

// Like a time of day, a duration is a decimal by another name.
static void apply_units(ParquetFile *file, const uint8_t *units) {
    for (size_t i = 0; i < file->column_count; i++) {
        ParquetColumn *column = &file->columns[i];
        if (column->refusal || column->stored_dtype != TS_I64 || units[column->leaf] == NO_DURATION)
            continue;
        column->meaning = STORED_DECIMAL;
        column->stored_dtype = TS_F64;
        column->scale = units[column->leaf] * DIGITS_PER_UNIT;
    }
}

bool ts_parquet_find_durations(ParquetFile *file, TextSpan arrow_schema) {
    uint8_t *bytes = ts_alloc(arrow_schema.length);
    ArrowWalk walk = {.bytes = bytes, .units = ts_alloc(file->leaf_count), .leaf_count = file->leaf_count};
    bool ok = bytes && walk.units;
    if (ok) {
        walk.length = decode_base64(arrow_schema, bytes);
        if (find_units(&walk))
            apply_units(file, walk.units);
    }
    ts_free(bytes);
    ts_free(walk.units);
    return ok;
}
