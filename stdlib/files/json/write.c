// Values as JSON, and the library's two functions for JSON text.
#include "interpreter/library/arguments.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/vm.h"
#include "stdlib/files/json/json.h"
#include "stdlib/files/output.h"
#include "stdlib/topics.h"

// Computes a leaf of a tree, or fails if it has no JSON form.
static bool check_leaf(Value tree, Value leaf, size_t index) {
    if (leaf.kind == VALUE_TENSOR)
        return ts_force(leaf.as.tensor);
    if (value_is_tensor(leaf) || leaf.kind == VALUE_NONE || leaf.kind == VALUE_DTYPE)
        return true;
    if (tree_is_leaf(tree))
        return ts_fail("%s cannot be written as data%s", VALUE_DESCRIBE(leaf), value_hint(leaf));
    return ts_fail("%s at %s cannot be written as data%s", VALUE_DESCRIBE(leaf), tree_path(tree, index).text,
                   value_hint(leaf));
}

static bool check_leaves(Value tree) {
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(tree, &leaves);
    for (size_t i = 0; ok && i < leaves.count; i++)
        ok = check_leaf(tree, leaves.items[i], i);
    leaves_free(&leaves);
    return ok;
}

static bool write_tensor(Sink *sink, Value value) {
    Tensor *values = writable_tensor(value);
    if (!values)
        return false;
    bool ok = ts_json_write_tensor(sink, values);
    ts_release(values);
    return ok;
}

static bool write_value(Sink *sink, Value value);

// A record is an object, and a tuple an array.
static bool write_children(Sink *sink, Value node) {
    size_t count;
    const Value *children = tree_children(node, &count);
    bool object = node.kind == VALUE_RECORD;
    ts_sink_byte(sink, object ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            ts_sink_byte(sink, ',');
        if (object) {
            const String *key = record_key(node.as.record, i);
            ts_json_write_string(sink, ts_string_bytes(key), ts_string_length(key), false);
            ts_sink_byte(sink, ':');
        }
        if (!write_value(sink, children[i]))
            return false;
    }
    ts_sink_byte(sink, object ? '}' : ']');
    return ts_sink_ok(sink);
}

static bool write_value(Sink *sink, Value value) {
    if (value_is_tensor(value))
        return write_tensor(sink, value);
    if (!tree_is_leaf(value))
        return write_children(sink, value);
    if (value.kind == VALUE_DTYPE)
        ts_sink_printf(sink, "\"%s\"", ts_dtype_name(value.as.dtype));
    else
        ts_sink_text(sink, "null");
    return ts_sink_ok(sink);
}

bool json_write(Sink *sink, Value value) {
    if (!check_leaves(value))
        return false;
    return write_value(sink, value);
}

static Value builtin_parse_json(Invocation *call) {
    String *text;
    if (!arg_string(call, 0, &text))
        return FAILED;
    return json_parse(vm_console(call->vm), "text.parse_json", ts_string_bytes(text), ts_string_length(text));
}

static Value builtin_to_json(Invocation *call) {
    Sink sink = {0};
    Value text = FAILED;
    if (json_write(&sink, call->args[0]))
        text = value_text(sink.data, sink.length);
    ts_sink_free(&sink);
    return text;
}

static const LibraryRow rows[] = {
    {.signature = "text.parse_json(s)",
     .function = builtin_parse_json,
     .doc = "The value of a JSON text. A rectangular array of numbers, booleans or strings is a tensor, in which "
            "`null` is NaN; any other array is a tuple, an object is a record, and `null` elsewhere is none. Numbers "
            "are weak.",
     .example = "text.parse_json('{\"w\": [[1, 2], [3, 4]], \"mixed\": [1, \"a\"]}')",
     .result = "{w: [[1, 2], [3, 4]], mixed: (1, \"a\")}"},
    {.signature = "text.to_json(x)",
     .function = builtin_to_json,
     .doc = "A tree as one line of JSON. Tensors and tuples are arrays, records objects, none and NaN `null`, "
            "infinities `1e999` and `-1e999`, complex numbers `[re, im]` and dtypes their names.",
     .example = "text.to_json(([1.5, nan], none))",
     .result = "\"[[1.5,null],null]\""},
};

const LibraryTopic json_topic = LIBRARY_TOPIC("Text", rows);
