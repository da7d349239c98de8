// The safetensors format: the length of a JSON header, the header, and the tensors' data with no gaps.
#include <inttypes.h>
#include <stdlib.h>

#include "tensor/core/utf8.h"
#include "tensor/formats/binary/binary.h"
#include "tensor/formats/binary/raw.h"
#include "tensor/formats/io/blob.h"
#include "tensor/formats/text/json.h"

#define METADATA "__metadata__"
enum { LENGTH_BYTES = 8, WIDEST_ELEMENT = 8 };

static const char *const type_names[TS_DTYPE_COUNT] = {
    [TS_BOOL] = "BOOL", [TS_I8] = "I8",     [TS_I16] = "I16", [TS_I32] = "I32", [TS_I64] = "I64",
    [TS_U8] = "U8",     [TS_U16] = "U16",   [TS_U32] = "U32", [TS_U64] = "U64", [TS_F16] = "F16",
    [TS_F32] = "F32",   [TS_BF16] = "BF16", [TS_F64] = "F64", [TS_C64] = "C64",
};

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
    ts_settle_elements(stored->dtype, data, bytes, false);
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
    blob->refs++;
    *stored = (StoredTensor){{read_stored, release_stored}, blob, offset, dtype};
    return ts_from_source(ts_strong(dtype), shape, &stored->source);
}

typedef struct {
    int64_t begin, end;
} Extent;

typedef struct {
    JsonReader json;
    Blob *blob; // the whole file
    int64_t data_start;
    Bundle *bundle;
    Extent *extents; // one for each tensor
    size_t capacity;
} Header;

static bool is_word(const char *bytes, size_t length, const char *word) {
    return word && length == strlen(word) && memcmp(bytes, word, length) == 0;
}

static bool parse_dtype(JsonReader *json, DType *dtype) {
    const char *name;
    size_t length;
    if (!ts_json_string(json, &name, &length))
        return false;
    for (*dtype = 0; *dtype < TS_DTYPE_COUNT; ++*dtype)
        if (is_word(name, length, type_names[*dtype]))
            return true;
    return ts_fail("the type %s has no dtype here", TS_QUOTE(name, length));
}

static bool parse_counts(JsonReader *json, Shape *counts) {
    bool more;
    for (counts->rank = 0; ts_json_next(json, '[', (size_t)counts->rank, &more);) {
        ParsedNumber number;
        if (!more)
            return true;
        if (!ts_json_number(json, &number))
            return false;
        if (number.kind != TS_NUMBER_INTEGER || number.integer < 0)
            return ts_fail("a length or an offset is negative, fractional or too large");
        if (!ts_shape_append(counts, number.integer))
            return false;
    }
    return false;
}

static bool parse_fields(JsonReader *json, DType *dtype, Shape *shape, Shape *offsets) {
    bool more;
    for (size_t i = 0; ts_json_next(json, '{', i, &more); i++) {
        const char *key;
        size_t length;
        if (!more)
            return (*dtype != TS_DTYPE_COUNT && shape->rank >= 0 && offsets->rank == 2) ||
                   ts_fail("it needs a dtype, a shape and two data_offsets");
        if (!ts_json_string(json, &key, &length) || !ts_json_colon(json))
            return false;
        bool ok = is_word(key, length, "dtype")          ? parse_dtype(json, dtype)
                  : is_word(key, length, "shape")        ? parse_counts(json, shape)
                  : is_word(key, length, "data_offsets") ? parse_counts(json, offsets)
                                                         : ts_json_skip_value(json);
        if (!ok)
            return false;
    }
    return false;
}

static Tensor *parse_tensor(Header *header) {
    DType dtype = TS_DTYPE_COUNT;
    Shape shape = {.rank = -1}, offsets = {0};
    size_t bytes, index = header->bundle->count;
    if (!parse_fields(&header->json, &dtype, &shape, &offsets) ||
        !ts_raw_size(&shape, (size_t)ts_dtype_size(dtype), &bytes) ||
        !ts_reserve(&header->extents, &header->capacity, index + 1, sizeof(Extent)))
        return NULL;
    Extent extent = header->extents[index] = (Extent){offsets.dim[0], offsets.dim[1]};
    int64_t available = header->blob->size - header->data_start;
    if (extent.end - extent.begin != (int64_t)bytes)
        return ts_fail_null("%s%s takes %zu bytes, but its data_offsets are %s", ts_dtype_name(dtype), TS_SHOW(&shape),
                            bytes, TS_SHOW(&offsets));
    if (extent.end > available)
        return ts_fail_null("the file is cut short at offset %" PRId64 ": the data needs %" PRId64 " more bytes",
                            header->blob->size, extent.end - available);
    return stored_tensor(header->blob, header->data_start + extent.begin, dtype, &shape);
}

static bool parse_metadata(JsonReader *json, Bundle *bundle) {
    bool more;
    if (ts_json_take(json, "null"))
        return true;
    for (size_t i = 0; ts_json_next(json, '{', i, &more); i++) {
        const char *key;
        size_t length;
        if (!more)
            return true;
        if (!ts_json_string(json, &key, &length) || !ts_json_colon(json))
            return false;
        bool ours = is_word(key, length, TS_TREE_KEY) && !bundle->tree;
        if (ours ? !(bundle->tree = ts_json_new_string(json)) : !ts_json_skip_value(json))
            return false;
    }
    return false;
}

static bool parse_entry(Header *header) {
    String *name = ts_json_new_string(&header->json);
    bool ok = name && ts_json_colon(&header->json);
    if (ok && is_word(name->bytes, name->length, METADATA)) {
        ok = parse_metadata(&header->json, header->bundle);
    } else if (ok) {
        ok = ts_bundle_add(header->bundle, ts_string_retain(name), parse_tensor(header));
        if (!ok)
            ts_error_prefix("tensor %s: ", TS_QUOTE(name->bytes, name->length));
    }
    ts_string_release(name);
    return ok;
}

static bool parse_header(Header *header) {
    bool more;
    for (size_t i = 0; ts_json_next(&header->json, '{', i, &more); i++) {
        if (!more)
            return ts_json_finish(&header->json);
        if (!parse_entry(header))
            return false;
    }
    return false;
}

static int compare_extents(const void *left, const void *right) {
    const Extent *a = left, *b = right;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin) : (a->end > b->end) - (a->end < b->end);
}

static bool check_coverage(Header *header) {
    size_t count = header->bundle->count;
    if (count > 1)
        qsort(header->extents, count, sizeof(Extent), compare_extents);
    int64_t covered = 0;
    for (size_t i = 0; i <= count; i++) {
        int64_t next = i < count ? header->extents[i].begin : header->blob->size - header->data_start;
        if (next < covered)
            return ts_fail("two tensors overlap at offset %" PRId64, header->data_start + next);
        if (next > covered)
            return ts_fail("the bytes at offset %" PRId64 " belong to no tensor", header->data_start + covered);
        covered = i < count ? header->extents[i].end : covered;
    }
    return true;
}

static bool read_header_length(Input *input, size_t *length) {
    if (!ts_input_require(input, LENGTH_BYTES, "the safetensors header"))
        return false;
    *length = ts_little_endian(input->data, LENGTH_BYTES);
    if (*length > TS_MAX_SAFETENSORS_HEADER)
        return ts_fail("its safetensors header claims %zu bytes, and the limit is %d", *length,
                       TS_MAX_SAFETENSORS_HEADER);
    return ts_input_require(input, LENGTH_BYTES + *length, "the safetensors header");
}

bool ts_read_safetensors(Input *input, Bundle *bundle) {
    size_t length;
    if (!read_header_length(input, &length))
        return false;
    // Making the blob moves the window on, so the header is copied first.
    String *text = ts_string_new(input->data + LENGTH_BYTES, length);
    Header header = {
        .blob = text ? ts_blob_of_input(input) : NULL, .data_start = LENGTH_BYTES + (int64_t)length, .bundle = bundle};
    bool ok = header.blob != NULL;
    if (ok) {
        ts_blob_watch(header.blob);
        header.json = ts_json_reader(text->bytes, length);
        ok = parse_header(&header) && ts_bundle_check_names(bundle) && check_coverage(&header);
    }
    ts_json_reader_free(&header.json);
    ts_free(header.extents);
    ts_blob_release(header.blob);
    ts_string_release(text);
    return ok;
}

static bool check_writable(const Bundle *bundle) {
    for (size_t i = 0; i < bundle->count; i++) {
        const String *name = bundle->items[i].name;
        DType dtype = bundle->items[i].tensor->dtype;
        if (!type_names[dtype])
            return ts_fail("safetensors cannot hold %s, which is %s", TS_QUOTE(name->bytes, name->length),
                           ts_dtype_name(dtype));
        if (is_word(name->bytes, name->length, METADATA) ||
            ts_utf8_valid_prefix(name->bytes, name->length) < name->length)
            return ts_fail("safetensors does not allow the name %s", TS_QUOTE(name->bytes, name->length));
    }
    return ts_bundle_check_names(bundle);
}

static void write_entry(Sink *text, const NamedTensor *item, size_t offset) {
    const Tensor *tensor = item->tensor;
    ts_json_write_string(text, item->name->bytes, item->name->length, false);
    ts_sink_printf(text, ":{\"dtype\":\"%s\",\"shape\":[", type_names[tensor->dtype]);
    for (int axis = 0; axis < ts_rank(tensor); axis++)
        ts_sink_printf(text, "%s%" PRId64, axis ? "," : "", ts_dim(tensor, axis));
    ts_sink_printf(text, "],\"data_offsets\":[%zu,%zu]}", offset, offset + ts_bytes(tensor));
}

// Wider elements come first in the data, which keeps every tensor aligned for readers that map the file.
static void write_header(Sink *text, const Bundle *bundle) {
    size_t offsets[WIDEST_ELEMENT + 1] = {0};
    for (size_t i = 0; i < bundle->count; i++)
        for (int width = 1; width < ts_dtype_size(bundle->items[i].tensor->dtype); width++)
            offsets[width] += ts_bytes(bundle->items[i].tensor);

    ts_sink_byte(text, '{');
    if (bundle->tree) {
        ts_sink_text(text, "\"" METADATA "\":{\"" TS_TREE_KEY "\":");
        ts_json_write_string(text, bundle->tree->bytes, bundle->tree->length, false);
        ts_sink_byte(text, '}');
    }
    for (size_t i = 0; i < bundle->count; i++) {
        size_t *offset = &offsets[ts_dtype_size(bundle->items[i].tensor->dtype)];
        if (i > 0 || bundle->tree)
            ts_sink_byte(text, ',');
        write_entry(text, &bundle->items[i], *offset);
        *offset += ts_bytes(bundle->items[i].tensor);
    }
    ts_sink_byte(text, '}');
    ts_sink_repeat(text, ' ', -text->length % WIDEST_ELEMENT);
}

bool ts_write_safetensors(Sink *sink, const Bundle *bundle) {
    if (!check_writable(bundle))
        return false;
    Sink text = {0};
    write_header(&text, bundle);
    uint64_t length = text.length;
    bool ok = ts_sink_ok(&text) &&
              (length <= TS_MAX_SAFETENSORS_HEADER ||
               ts_fail("the names and strings take %" PRIu64 " bytes, and a safetensors header holds at most %d",
                       length, TS_MAX_SAFETENSORS_HEADER));
    if (ok) {
        ts_sink_write(sink, &length, LENGTH_BYTES);
        ts_sink_write(sink, text.data, text.length);
    }
    ts_sink_free(&text);
    for (int width = WIDEST_ELEMENT; ok && width > 0; width /= 2)
        for (size_t i = 0; i < bundle->count; i++)
            if (ts_dtype_size(bundle->items[i].tensor->dtype) == width)
                ts_sink_write(sink, bundle->items[i].tensor->data, ts_bytes(bundle->items[i].tensor));
    return ok && ts_sink_ok(sink);
}
