// From the named tensors of a checkpoint to a tree. The keys of its description must come in the order of writing.
#include <inttypes.h>

#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "stdlib/files/checkpoint.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/text/json.h"

typedef struct {
    Value tensors; // a record by name; each is boxed, and so far held by nothing else but the bundle
    size_t leaves; // how many the tree has had
} Unpacker;

// Reads `key`, or else `optional` if that is not NULL. `index` is the key's position in its object.
static bool expect_either_key(JsonReader *json, size_t index, const char *key, const char *optional,
                              bool *is_optional) {
    bool more;
    if (!ts_json_next(json, '{', index, &more))
        return false;
    if (!more)
        return ts_json_expected(json, key);
    const char *bytes;
    size_t length;
    if (!ts_json_key(json, &bytes, &length))
        return false;
    *is_optional = optional && ts_json_is_word(bytes, length, optional);
    if (!*is_optional && !ts_json_is_word(bytes, length, key))
        return ts_json_expected(json, key);
    return true;
}

static bool expect_key(JsonReader *json, size_t index, const char *key) {
    bool unused;
    return expect_either_key(json, index, key, NULL, &unused);
}

static bool expect_end_of_object(JsonReader *json) {
    bool more;
    if (!ts_json_next(json, '{', 1, &more))
        return false;
    if (more)
        return ts_json_expected(json, "no further item");
    return true;
}

static bool read_integer(JsonReader *json, int64_t *integer) {
    ParsedNumber number;
    if (!ts_json_number(json, &number))
        return false;
    *integer = number.integer;
    if (number.kind != TS_NUMBER_INTEGER)
        return ts_json_expected(json, "an integer");
    return true;
}

static bool read_length(JsonReader *json, void *shape) {
    int64_t length;
    if (!read_integer(json, &length))
        return false;
    return ts_shape_append(shape, length);
}

// A str tensor that is being filled in.
typedef struct {
    Tensor *tensor;
    int64_t count;
} PartialStrings;

static bool read_string(JsonReader *json, void *context) {
    PartialStrings *strings = context;
    if (strings->count == strings->tensor->size)
        return ts_json_expected(json, "no further string");
    String *string = ts_json_new_string(json);
    ((String **)strings->tensor->data)[strings->count++] = string;
    return string != NULL;
}

static bool read_strings(JsonReader *json, Tensor *tensor) {
    PartialStrings strings = {tensor, 0};
    if (!ts_json_items(json, read_string, &strings))
        return false;
    if (strings.count < tensor->size)
        return ts_json_expected(json, "more strings");
    return expect_end_of_object(json);
}

// Reads `{"shape": […], "items": […]}`.
static Tensor *read_text_tensor(JsonReader *json) {
    Shape shape = {0};
    if (!expect_key(json, 0, "shape") || !ts_json_items(json, read_length, &shape))
        return NULL;
    int64_t size;
    if (!ts_shape_size(&shape, &size) || !expect_key(json, 1, "items"))
        return NULL;
    // A damaged shape should not get to allocate more than the text can fill.
    if (size > json->end - json->at) {
        ts_json_expected(json, "more strings");
        return NULL;
    }
    Tensor *tensor = ts_new(ts_strong(TS_STR), &shape);
    if (tensor && read_strings(json, tensor))
        return tensor;
    ts_release(tensor);
    return NULL;
}

// Unlike value_tensor, this keeps even a single number as a tensor, so that it can still be made weak or complex.
static Value boxed(Tensor *tensor) {
    return tensor ? (Value){.kind = VALUE_TENSOR, .as.tensor = tensor} : FAILED;
}

static bool add_text_tensor(JsonReader *json, const char *key, size_t length, void *context) {
    Unpacker *unpacker = context;
    String *name = ts_string_new(key, length);
    if (!name)
        return false;
    bool ok = record_set_string(&unpacker->tensors, name, boxed(read_text_tensor(json)));
    ts_string_release(name);
    return ok;
}

// Reads a name, and gives the place of its tensor.
static Value *read_name(JsonReader *json, Unpacker *unpacker) {
    const char *bytes;
    size_t length;
    if (!ts_json_string(json, &bytes, &length))
        return NULL;
    Record *tensors = unpacker->tensors.as.record;
    int64_t position = layout_find(tensors->layout, bytes, length);
    if (position < 0)
        return ts_fail_null("it has no tensor %s", TS_QUOTE(bytes, length));
    assert(tensors->values[position].kind == VALUE_TENSOR);
    return &tensors->values[position];
}

static bool make_complex(JsonReader *json, void *unpacker) {
    Value *place = read_name(json, unpacker);
    if (!place)
        return false;
    Tensor *pairs = place->as.tensor;
    if (pairs->dtype != TS_F64 || ts_rank(pairs) == 0 || ts_dim(pairs, -1) != 2)
        return ts_fail("%s%s cannot be complex numbers", ts_dtype_name(pairs->dtype), TS_SHOW(&pairs->shape));
    if (!ts_force(pairs))
        return false;
    Shape shape = pairs->shape;
    shape.rank--;
    value_replace(place, boxed(ts_from_data(ts_strong(TS_C128), &shape, pairs->data)));
    return !value_failed(*place);
}

// The elements keep their bytes, so they can still be read on first use.
static bool make_datetime(JsonReader *json, void *unpacker) {
    Value *place = read_name(json, unpacker);
    if (!place)
        return false;
    Tensor *tensor = place->as.tensor;
    if (tensor->dtype != TS_I64)
        return ts_fail("%s cannot be datetimes", ts_dtype_name(tensor->dtype));
    tensor->dtype = TS_DATETIME;
    return true;
}

static bool make_weak(JsonReader *json, void *unpacker) {
    Value *place = read_name(json, unpacker);
    if (!place)
        return false;
    Tensor *tensor = place->as.tensor;
    if (!ts_can_be_weak(tensor->dtype))
        return ts_fail("%s cannot be weak", ts_dtype_name(tensor->dtype));
    tensor->weak = true;
    return true;
}

static Value read_leaf(JsonReader *json, Unpacker *unpacker) {
    if (ts_json_take(json, "null"))
        return NONE;
    const Value *place = read_name(json, unpacker);
    if (!place)
        return FAILED;
    unpacker->leaves++;
    // A plain number is read now, so that it is unboxed as it was when it was saved.
    Tensor *tensor = place->as.tensor;
    if (tensor->weak && ts_rank(tensor) == 0 && !ts_force(tensor))
        return FAILED;
    return value_tensor(ts_retain(tensor));
}

// A tuple or a record that is being filled in.
typedef struct {
    Unpacker *unpacker;
    Value node;
} PartialNode;

static Value read_node(JsonReader *json, Unpacker *unpacker);

static bool add_item(JsonReader *json, void *context) {
    PartialNode *tuple = context;
    return tuple_push(&tuple->node, read_node(json, tuple->unpacker));
}

static bool add_member(JsonReader *json, const char *key, size_t length, void *context) {
    PartialNode *record = context;
    String *name = ts_string_new(key, length);
    if (!name)
        return false;
    bool ok = record_set_string(&record->node, name, read_node(json, record->unpacker));
    ts_string_release(name);
    return ok;
}

static Value read_node(JsonReader *json, Unpacker *unpacker) {
    int open = ts_json_peek(json);
    if (open != '[' && open != '{')
        return read_leaf(json, unpacker);
    bool is_tuple = open == '[';
    PartialNode partial = {unpacker, is_tuple ? tuple_new(0) : record_new()};
    if (value_failed(partial.node))
        return FAILED;
    bool ok = is_tuple ? ts_json_items(json, add_item, &partial) : ts_json_members(json, add_member, &partial);
    if (!ok)
        value_replace(&partial.node, FAILED);
    return partial.node;
}

static bool check_version(JsonReader *json) {
    int64_t version;
    if (!expect_key(json, 0, "version") || !read_integer(json, &version))
        return false;
    if (version != CHECKPOINT_VERSION)
        return ts_fail("it is of version %" PRId64 ", and this tsl reads version %d", version, CHECKPOINT_VERSION);
    return true;
}

static Value read_description(JsonReader *json, Unpacker *unpacker) {
    if (!check_version(json))
        return FAILED;
    if (!expect_key(json, 1, "text") || !ts_json_members(json, add_text_tensor, unpacker))
        return FAILED;
    if (!expect_key(json, 2, "complex") || !ts_json_items(json, make_complex, unpacker))
        return FAILED;
    bool has_times = false;
    if (!expect_either_key(json, 3, "weak", "datetime", &has_times))
        return FAILED;
    if (has_times && (!ts_json_items(json, make_datetime, unpacker) || !expect_key(json, 4, "weak")))
        return FAILED;
    if (!ts_json_items(json, make_weak, unpacker))
        return FAILED;
    if (!expect_key(json, 4, "tree"))
        return FAILED;
    Value tree = read_node(json, unpacker);
    if (value_failed(tree))
        return FAILED;
    if (!expect_end_of_object(json) || !ts_json_finish(json))
        value_replace(&tree, FAILED);
    return tree;
}

static Value tensors_by_name(const Bundle *bundle) {
    Value tensors = record_new();
    for (size_t i = 0; !value_failed(tensors) && i < bundle->count; i++)
        if (!record_set_string(&tensors, bundle->items[i].name, boxed(ts_retain(bundle->items[i].tensor))))
            value_replace(&tensors, FAILED);
    return tensors;
}

Value checkpoint_unpack(const Bundle *bundle, bool flat) {
    Unpacker unpacker = {.tensors = tensors_by_name(bundle)};
    if (value_failed(unpacker.tensors) || !bundle->tree)
        return unpacker.tensors;

    JsonReader json = ts_json_reader(bundle->tree->bytes, bundle->tree->length);
    Value tree = read_description(&json, &unpacker);
    ts_json_reader_free(&json);
    if (value_failed(tree) && ts_error_status() == TS_INVALID)
        ts_error_prefix("the description of its tree: ");
    // If another program added tensors, the tree would hide them.
    if (!value_failed(tree) && (flat || unpacker.leaves < unpacker.tensors.as.record->count))
        value_replace(&tree, value_retain(unpacker.tensors));
    value_release(unpacker.tensors);
    return tree;
}
