// Reading the safetensors format.
#include <inttypes.h>
#include <stdlib.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/binary/raw.h"
#include "tensor/formats/binary/safetensors.h"
#include "tensor/formats/io/blob.h"
#include "tensor/formats/text/json.h"

// The source of a tensor whose data is read on first use.
typedef struct {
    DataSource source;
    Blob *blob;
    int64_t offset;
    DType dtype;
} StoredTensor;

static bool read_stored(DataSource *source, void *data, size_t bytes) {
    StoredTensor *stored = (StoredTensor *)source;
    const Blob *blob = stored->blob;
    if (!ts_blob_read_parallel(blob, stored->offset, data, bytes) || !ts_blob_unchanged(blob)) {
        ts_error_prefix("%s: ", TS_ESCAPE(blob->name->bytes, blob->name->length));
        return false;
    }
    ts_normalise_elements(stored->dtype, data, bytes, false);
    return true;
}

static void release_stored(DataSource *source) {
    ts_blob_release(((StoredTensor *)source)->blob);
    ts_free(source);
}

static Tensor *stored_tensor(Blob *blob, int64_t offset, DType dtype, const Shape *shape) {
    StoredTensor *stored = ts_alloc(sizeof *stored);
    if (!stored)
        return NULL;
    *stored = (StoredTensor){{.read = read_stored, .release = release_stored}, ts_blob_retain(blob), offset, dtype};
    return ts_from_source(ts_strong(dtype), shape, &stored->source);
}

// Offsets from the start of the data.
typedef struct {
    int64_t begin, end;
} ByteRange;

typedef struct {
    JsonReader json;
    Blob *blob; // the whole file
    int64_t data_start;
    Bundle *bundle;
    ByteRange *ranges; // one for each tensor of the bundle
    size_t capacity;
} HeaderParser;

// What the header says of one tensor.
typedef struct {
    DType dtype; // TS_DTYPE_COUNT until it is given
    Shape shape; // of rank -1 until it is given
    Shape offsets;
} TensorEntry;

static bool parse_dtype(JsonReader *json, DType *dtype) {
    const char *name;
    size_t length;
    if (!ts_json_string(json, &name, &length))
        return false;
    for (DType candidate = 0; candidate < TS_DTYPE_COUNT; candidate++) {
        const char *type = ts_safetensors_type(candidate);
        if (type && ts_json_is_word(name, length, type)) {
            *dtype = candidate;
            return true;
        }
    }
    return ts_fail("the type %s has no dtype here", TS_QUOTE(name, length));
}

static bool parse_count(JsonReader *json, void *counts) {
    ParsedNumber number;
    if (!ts_json_number(json, &number))
        return false;
    if (number.kind != TS_NUMBER_INTEGER || number.integer < 0)
        return ts_fail("a length or an offset is negative, fractional or too large");
    return ts_shape_append(counts, number.integer);
}

static bool parse_counts(JsonReader *json, Shape *counts) {
    counts->rank = 0;
    return ts_json_items(json, parse_count, counts);
}

static bool parse_field(JsonReader *json, const char *key, size_t length, void *context) {
    TensorEntry *entry = context;
    if (ts_json_is_word(key, length, "dtype"))
        return parse_dtype(json, &entry->dtype);
    if (ts_json_is_word(key, length, "shape"))
        return parse_counts(json, &entry->shape);
    if (ts_json_is_word(key, length, "data_offsets"))
        return parse_counts(json, &entry->offsets);
    return ts_json_skip_value(json);
}

static bool check_entry(const HeaderParser *parser, const TensorEntry *entry) {
    if (entry->dtype == TS_DTYPE_COUNT || entry->shape.rank < 0 || entry->offsets.rank != 2)
        return ts_fail("it needs a dtype, a shape and two data_offsets");
    size_t bytes;
    if (!ts_raw_size(&entry->shape, (size_t)ts_dtype_size(entry->dtype), &bytes))
        return false;
    int64_t end = entry->offsets.dim[1];
    if (end - entry->offsets.dim[0] != (int64_t)bytes)
        return ts_fail("%s%s takes %zu bytes, but its data_offsets are %s", ts_dtype_name(entry->dtype),
                       TS_SHOW(&entry->shape), bytes, TS_SHOW(&entry->offsets));
    int64_t available = parser->blob->size - parser->data_start;
    if (end > available)
        return ts_fail("the file is cut short at offset %" PRId64 ": the data needs %" PRId64 " more bytes",
                       parser->blob->size, end - available);
    return true;
}

static Tensor *parse_tensor(HeaderParser *parser) {
    TensorEntry entry = {.dtype = TS_DTYPE_COUNT, .shape.rank = -1};
    if (!ts_json_members(&parser->json, parse_field, &entry))
        return NULL;
    if (!check_entry(parser, &entry))
        return NULL;
    size_t index = parser->bundle->count;
    if (!ts_reserve(&parser->ranges, &parser->capacity, index + 1, sizeof(ByteRange)))
        return NULL;
    ByteRange range = {entry.offsets.dim[0], entry.offsets.dim[1]};
    parser->ranges[index] = range;
    return stored_tensor(parser->blob, parser->data_start + range.begin, entry.dtype, &entry.shape);
}

static bool parse_metadata_member(JsonReader *json, const char *key, size_t length, void *context) {
    Bundle *bundle = context;
    if (bundle->tree || !ts_json_is_word(key, length, TS_TREE_KEY))
        return ts_json_skip_value(json);
    bundle->tree = ts_json_new_string(json);
    return bundle->tree != NULL;
}

static bool parse_header_member(JsonReader *json, const char *key, size_t length, void *context) {
    HeaderParser *parser = context;
    if (ts_json_is_word(key, length, SAFETENSORS_METADATA)) {
        if (ts_json_take(json, "null"))
            return true;
        return ts_json_members(json, parse_metadata_member, parser->bundle);
    }
    String *name = ts_string_new(key, length);
    if (!name)
        return false;
    bool ok = ts_bundle_add(parser->bundle, ts_string_retain(name), parse_tensor(parser));
    if (!ok)
        ts_error_prefix("tensor %s: ", TS_QUOTE(name->bytes, name->length));
    ts_string_release(name);
    return ok;
}

static int compare_integers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_ranges(const void *left, const void *right) {
    const ByteRange *a = left;
    const ByteRange *b = right;
    if (a->begin != b->begin)
        return compare_integers(a->begin, b->begin);
    return compare_integers(a->end, b->end);
}

static bool check_adjacent(const HeaderParser *parser, int64_t end, int64_t next_begin) {
    if (next_begin < end)
        return ts_fail("two tensors overlap at offset %" PRId64, parser->data_start + next_begin);
    if (next_begin > end)
        return ts_fail("the bytes at offset %" PRId64 " belong to no tensor", parser->data_start + end);
    return true;
}

// The format requires each byte of the data to belong to just one tensor.
static bool check_coverage(HeaderParser *parser) {
    size_t count = parser->bundle->count;
    if (count > 1)
        qsort(parser->ranges, count, sizeof(ByteRange), compare_ranges);
    int64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        if (!check_adjacent(parser, end, parser->ranges[i].begin))
            return false;
        end = parser->ranges[i].end;
    }
    return check_adjacent(parser, end, parser->blob->size - parser->data_start);
}

static bool parse_header(HeaderParser *parser) {
    if (!ts_json_members(&parser->json, parse_header_member, parser))
        return false;
    if (!ts_json_finish(&parser->json))
        return false;
    if (!ts_bundle_check_names(parser->bundle))
        return false;
    return check_coverage(parser);
}

// A copy of the header's text, as making a blob of the input moves its window on. Nothing is consumed.
static String *copy_header(Input *input) {
    if (!ts_input_require(input, SAFETENSORS_LENGTH_BYTES, "the safetensors header"))
        return NULL;
    size_t length = ts_little_endian(input->data, SAFETENSORS_LENGTH_BYTES);
    if (length > TS_MAX_SAFETENSORS_HEADER)
        return ts_fail_null("its safetensors header claims %zu bytes, and the limit is %d", length,
                            TS_MAX_SAFETENSORS_HEADER);
    if (!ts_input_require(input, SAFETENSORS_LENGTH_BYTES + length, "the safetensors header"))
        return NULL;
    return ts_string_new(input->data + SAFETENSORS_LENGTH_BYTES, length);
}

static bool read_file(Input *input, const String *header, Bundle *bundle) {
    Blob *blob = ts_blob_of_input(input);
    if (!blob)
        return false;
    ts_blob_watch(blob);
    HeaderParser parser = {.json = ts_json_reader(header->bytes, header->length),
                           .blob = blob,
                           .data_start = SAFETENSORS_LENGTH_BYTES + (int64_t)header->length,
                           .bundle = bundle};
    bool ok = parse_header(&parser);
    ts_json_reader_free(&parser.json);
    ts_free(parser.ranges);
    ts_blob_release(blob);
    return ok;
}

bool ts_read_safetensors(Input *input, Bundle *bundle) {
    String *header = copy_header(input);
    if (!header)
        return false;
    bool ok = read_file(input, header, bundle);
    ts_string_release(header);
    return ok;
}
