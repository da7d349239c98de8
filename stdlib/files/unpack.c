// From the named tensors of a checkpoint to a tree.
#include <inttypes.h>

#include "stdlib/files/checkpoint.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/text/json.h"

typedef struct {
    JsonReader json;
    Value tensors; // a record by name; each is boxed, and so far held by nothing else but the bundle
    size_t used;   // how many leaves the tree has had
} Unpacker;

static bool expect_key(JsonReader *json, size_t index, const char *key) {
    const char *bytes;
    size_t length;
    bool more;
    if (!ts_json_next(json, '{', index, &more) || !(more || ts_json_expected(json, key)) ||
        !ts_json_string(json, &bytes, &length))
        return false;
    return (length == strlen(key) && memcmp(bytes, key, length) == 0) ? ts_json_colon(json)
                                                                      : ts_json_expected(json, key);
}

static bool expect_close(JsonReader *json, char open) {
    bool more;
    return ts_json_next(json, open, 1, &more) && (!more || ts_json_expected(json, "no further item"));
}

static bool read_integer(JsonReader *json, int64_t *integer) {
    ParsedNumber number;
    if (!ts_json_number(json, &number))
        return false;
    *integer = number.integer;
    return number.kind == TS_NUMBER_INTEGER || ts_json_expected(json, "an integer");
}

// Calls `read` on each item of an array or an object. It is given an object's keys.
typedef bool (*ItemReader)(Unpacker *unpacker, String *key, void *context);

static bool read_items(Unpacker *unpacker, char open, ItemReader read, void *context) {
    JsonReader *json = &unpacker->json;
    bool more, ok = true;
    for (size_t i = 0; ok && ts_json_next(json, open, i, &more); i++) {
        if (!more)
            return true;
        String *key = open == '{' ? ts_json_new_string(json) : NULL;
        ok = (open == '[' || (key && ts_json_colon(json))) && read(unpacker, key, context);
        ts_string_release(key);
    }
    return false;
}

static bool read_length(Unpacker *unpacker, String *key, void *shape) {
    (void)key;
    int64_t length;
    return read_integer(&unpacker->json, &length) && ts_shape_append(shape, length);
}

typedef struct {
    Tensor *tensor;
    int64_t count;
} Filling;

static bool read_string(Unpacker *unpacker, String *key, void *context) {
    (void)key;
    Filling *filling = context;
    if (filling->count == filling->tensor->size)
        return ts_json_expected(&unpacker->json, "no further string");
    return (((String **)filling->tensor->data)[filling->count++] = ts_json_new_string(&unpacker->json)) != NULL;
}

static Value boxed(Tensor *tensor) {
    return tensor ? (Value){.kind = VALUE_TENSOR, .as.tensor = tensor} : FAILED;
}

static bool read_text(Unpacker *unpacker, String *name, void *context) {
    (void)context;
    JsonReader *json = &unpacker->json;
    Shape shape = {0};
    int64_t size;
    if (!expect_key(json, 0, "shape") || !read_items(unpacker, '[', read_length, &shape) ||
        !ts_shape_size(&shape, &size) || !expect_key(json, 1, "items") ||
        (size > json->end - json->at && !ts_json_expected(json, "more strings")))
        return false;
    Filling filling = {ts_new(ts_strong(TS_STR), &shape), 0};
    return record_set_string(&unpacker->tensors, name, boxed(filling.tensor)) &&
           read_items(unpacker, '[', read_string, &filling) &&
           (filling.count == size || ts_json_expected(json, "more strings")) && expect_close(json, '{');
}

// Reads a name, and gives the place of its tensor.
static Value *read_name(Unpacker *unpacker) {
    const char *bytes;
    size_t length;
    if (!ts_json_string(&unpacker->json, &bytes, &length))
        return NULL;
    Record *tensors = unpacker->tensors.as.record;
    int64_t position = layout_find(tensors->layout, bytes, length);
    return position >= 0 ? &tensors->values[position] : ts_fail_null("it has no tensor %s", TS_QUOTE(bytes, length));
}

static bool join_complex(Unpacker *unpacker, String *key, void *context) {
    (void)key, (void)context;
    Value *place = read_name(unpacker);
    if (!place)
        return false;
    Tensor *pairs = place->as.tensor;
    if (pairs->dtype != TS_F64 || ts_rank(pairs) == 0 || ts_dim(pairs, -1) != 2)
        return ts_fail("%s%s cannot be complex numbers", ts_dtype_name(pairs->dtype), TS_SHOW(&pairs->shape));
    Shape shape = pairs->shape;
    shape.rank--;
    value_replace(place, boxed(ts_force(pairs) ? ts_from_data(ts_strong(TS_C128), &shape, pairs->data) : NULL));
    return !value_failed(*place);
}

static bool make_weak(Unpacker *unpacker, String *key, void *context) {
    (void)key, (void)context;
    Value *place = read_name(unpacker);
    if (!place)
        return false;
    Tensor *tensor = place->as.tensor;
    tensor->weak = tensor->dtype == TS_I64 || tensor->dtype == TS_F64 || tensor->dtype == TS_C128;
    return tensor->weak || ts_fail("%s cannot be weak", ts_dtype_name(tensor->dtype));
}

static Value read_node(Unpacker *unpacker);

static bool read_child(Unpacker *unpacker, String *key, void *parent) {
    return key ? record_set_string(parent, key, read_node(unpacker)) : tuple_push(parent, read_node(unpacker));
}

static Value read_node(Unpacker *unpacker) {
    int open = ts_json_peek(&unpacker->json);
    if (open == '[' || open == '{') {
        Value node = open == '[' ? tuple_new(0) : record_new();
        if (!value_failed(node) && !read_items(unpacker, (char)open, read_child, &node))
            value_replace(&node, FAILED);
        return node;
    }
    if (ts_json_take(&unpacker->json, "null"))
        return NONE;
    const Value *place = read_name(unpacker);
    if (!place)
        return FAILED;
    // A plain number is read now, so that it is unboxed as it was when it was saved.
    Tensor *tensor = place->as.tensor;
    unpacker->used++;
    return !tensor->weak || ts_rank(tensor) > 0 || ts_force(tensor) ? value_tensor(ts_retain(tensor)) : FAILED;
}

static Value read_description(Unpacker *unpacker) {
    JsonReader *json = &unpacker->json;
    int64_t version;
    if (!expect_key(json, 0, "version") || !read_integer(json, &version))
        return FAILED;
    if (version != CHECKPOINT_VERSION)
        return value_fail("it is of version %" PRId64 ", and this tsl reads version %d", version, CHECKPOINT_VERSION);
    if (!expect_key(json, 1, "text") || !read_items(unpacker, '{', read_text, NULL) ||
        !expect_key(json, 1, "complex") || !read_items(unpacker, '[', join_complex, NULL) ||
        !expect_key(json, 1, "weak") || !read_items(unpacker, '[', make_weak, NULL) || !expect_key(json, 1, "tree"))
        return FAILED;
    Value tree = read_node(unpacker);
    if (!value_failed(tree) && !(expect_close(json, '{') && ts_json_finish(json)))
        value_replace(&tree, FAILED);
    return tree;
}

Value checkpoint_unpack(const Bundle *bundle, bool flat) {
    Unpacker unpacker = {.tensors = record_new()};
    for (size_t i = 0; !value_failed(unpacker.tensors) && i < bundle->count; i++)
        if (!record_set_string(&unpacker.tensors, bundle->items[i].name, boxed(ts_retain(bundle->items[i].tensor))))
            value_replace(&unpacker.tensors, FAILED);
    if (value_failed(unpacker.tensors) || !bundle->tree)
        return unpacker.tensors;

    unpacker.json = ts_json_reader(bundle->tree->bytes, bundle->tree->length);
    Value tree = read_description(&unpacker);
    ts_json_reader_free(&unpacker.json);
    if (value_failed(tree) && ts_error_status() == TS_INVALID)
        ts_error_prefix("the description of its tree: ");
    // If another program added tensors, the tree would hide them.
    if (!value_failed(tree) && (flat || unpacker.used < unpacker.tensors.as.record->count))
        value_replace(&tree, value_retain(unpacker.tensors));
    value_release(unpacker.tensors);
    return tree;
}
