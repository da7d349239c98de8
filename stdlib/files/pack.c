// From a tree to the named tensors of a checkpoint.
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tree.h"
#include "stdlib/files/checkpoint.h"
#include "stdlib/files/output.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/text/json.h"

typedef struct {
    FileFormat format;
    Bundle *bundle;
    Value packed; // a record with a key for each leaf so far, which holds its named variable, or none
    Sink text, complex, times, weak, tree; // the parts of the description
} Packer;

void checkpoint_extend_name(Sink *name, bool nested, Value node, size_t position) {
    if (nested)
        ts_sink_byte(name, '.');
    if (node.kind == VALUE_RECORD)
        ts_sink_element(name, TS_STR, &node.as.record->layout->keys[position].name);
    else
        ts_sink_int(name, (int64_t)position);
}

static void write_name(Sink *sink, const String *name) {
    ts_json_write_string(sink, ts_string_bytes(name), ts_string_length(name), true);
}

static void list_name(Sink *list, const String *name) {
    if (list->length > 0)
        ts_sink_byte(list, ',');
    write_name(list, name);
}

static void describe_strings(Sink *text, const String *name, const Tensor *strings) {
    list_name(text, name);
    ts_sink_printf(text, ":{\"shape\":%s,\"items\":[", TS_SHOW(&strings->shape));
    for (int64_t i = 0; i < strings->size; i++) {
        if (i > 0)
            ts_sink_byte(text, ',');
        write_name(text, ((String *const *)strings->data)[i]);
    }
    ts_sink_text(text, "]}");
}

static Tensor *split_complex(const Tensor *tensor) {
    Shape shape = tensor->shape;
    if (!ts_shape_append(&shape, 2))
        return NULL;
    return ts_from_data(ts_strong(TS_F64), &shape, tensor->data);
}

static bool pack_values(Packer *packer, String *name, Tensor *values) {
    if (values->weak)
        list_name(&packer->weak, name);
    // npz holds these three dtypes itself.
    if (packer->format == TS_FORMAT_SAFETENSORS && values->dtype == TS_STR) {
        describe_strings(&packer->text, name, values);
        return true;
    }
    if (packer->format == TS_FORMAT_SAFETENSORS && values->dtype == TS_C128) {
        list_name(&packer->complex, name);
        return ts_bundle_add(packer->bundle, ts_string_retain(name), split_complex(values));
    }
    if (packer->format == TS_FORMAT_SAFETENSORS && values->dtype == TS_DATETIME) {
        list_name(&packer->times, name);
        return ts_bundle_add(packer->bundle, ts_string_retain(name),
                             ts_from_data(ts_strong(TS_I64), &values->shape, values->data));
    }
    return ts_bundle_add(packer->bundle, ts_string_retain(name), ts_retain(values));
}

static bool pack_leaf(Packer *packer, String *name, Value leaf, Value owner) {
    if (!value_is_tensor(leaf))
        return ts_fail("%s is %s, but only tensors, variables and none can be saved%s",
                       TS_QUOTE(name->bytes, name->length), VALUE_DESCRIBE(leaf), value_hint(leaf));
    write_name(&packer->tree, name);
    const Record *packed = packer->packed.as.record;
    int64_t earlier = layout_find(packed->layout, name->bytes, name->length);
    if (earlier >= 0) {
        // A named variable that is in the tree twice, as tied weights are, is stored once.
        Value first_owner = packed->values[earlier];
        if (owner.kind == VALUE_REF && first_owner.kind == VALUE_REF && first_owner.as.ref == owner.as.ref)
            return true;
        return ts_fail("two leaves would be saved under the name %s", TS_QUOTE(name->bytes, name->length));
    }
    if (!record_set_string(&packer->packed, name, value_retain(owner)))
        return false;
    Tensor *values = writable_tensor(leaf);
    if (!values)
        return false;
    bool ok = pack_values(packer, name, values);
    ts_release(values);
    return ok;
}

// Where in the tree a node is.
typedef struct {
    Sink *name;  // so far
    bool nested; // the name has a part already, which may be empty
    Value owner; // the named variable that it is inside, or none; borrowed
    int depth;
} TreePlace;

static bool pack_node(Packer *packer, Value node, TreePlace place);

// A named variable starts a name of its own, wherever it is.
static bool pack_variable(Packer *packer, Value variable, TreePlace place) {
    const Ref *ref = variable.as.ref;
    Sink name = {0};
    if (ref->name.kind != VALUE_NONE) {
        String *own_name;
        if (!value_to_string(ref->name, &own_name))
            return false;
        ts_sink_element(&name, TS_STR, &own_name);
        place = (TreePlace){&name, true, variable, place.depth};
    }
    Value value = ref_read(ref);
    bool ok = !value_failed(value);
    if (ok)
        ok = pack_node(packer, value, place);
    value_release(value);
    ts_sink_free(&name);
    return ok;
}

static bool pack_children(Packer *packer, Value node, TreePlace place) {
    size_t stem = place.name->length;
    size_t count;
    const Value *children = tree_children(node, &count);
    bool record = node.kind == VALUE_RECORD;
    ts_sink_byte(&packer->tree, record ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            ts_sink_byte(&packer->tree, ',');
        if (record) {
            write_name(&packer->tree, record_key(node.as.record, i));
            ts_sink_byte(&packer->tree, ':');
        }
        checkpoint_extend_name(place.name, place.nested, node, i);
        if (!pack_node(packer, children[i], (TreePlace){place.name, true, place.owner, place.depth}))
            return false;
        place.name->length = stem;
    }
    ts_sink_byte(&packer->tree, record ? '}' : ']');
    return true;
}

static bool pack_node(Packer *packer, Value node, TreePlace place) {
    if (place.depth > TREE_MAX_DEPTH)
        return ts_fail("the tree is nested more than %d deep, or a variable in it holds itself", TREE_MAX_DEPTH);
    place.depth++;
    if (!ts_sink_ok(place.name) || !ts_keep_going())
        return false;
    if (node.kind == VALUE_REF)
        return pack_variable(packer, node, place);
    if (!tree_is_leaf(node))
        return pack_children(packer, node, place);
    if (node.kind == VALUE_NONE) {
        ts_sink_text(&packer->tree, "null");
        return true;
    }
    String *name = place.nested ? ts_string_new(place.name->data, place.name->length)
                                : ts_string_new(CHECKPOINT_LONE_NAME, strlen(CHECKPOINT_LONE_NAME));
    if (!name)
        return false;
    bool ok = pack_leaf(packer, name, node, place.owner);
    ts_string_release(name);
    return ok;
}

static void write_part(Sink *whole, const char *before, const Sink *part, const char *after) {
    ts_sink_text(whole, before);
    ts_sink_write(whole, part->data, part->length);
    ts_sink_text(whole, after);
}

static bool describe(Packer *packer) {
    Sink whole = {0};
    ts_sink_printf(&whole, "{\"version\":%d", CHECKPOINT_VERSION);
    write_part(&whole, ",\"text\":{", &packer->text, "}");
    write_part(&whole, ",\"complex\":[", &packer->complex, "]");
    if (packer->times.length > 0) // A file without them stays readable where the key is not known.
        write_part(&whole, ",\"datetime\":[", &packer->times, "]");
    write_part(&whole, ",\"weak\":[", &packer->weak, "]");
    write_part(&whole, ",\"tree\":", &packer->tree, "}");
    packer->bundle->tree = ts_sink_finish(&whole);
    return packer->bundle->tree != NULL;
}

// Whether the names of the tensors say all that the description would.
static bool needs_no_description(const Packer *packer, Value tree) {
    if (tree.kind != VALUE_RECORD)
        return false;
    for (size_t i = 0; i < tree.as.record->count; i++)
        if (!value_is_tensor(tree.as.record->values[i]))
            return false;
    return packer->text.length == 0 && packer->complex.length == 0 && packer->weak.length == 0;
}

static bool pack(Packer *packer, Value tree, Sink *name) {
    if (!pack_node(packer, tree, (TreePlace){.name = name, .owner = NONE}))
        return false;
    if (!ts_sink_ok(&packer->text) || !ts_sink_ok(&packer->complex) || !ts_sink_ok(&packer->times) ||
        !ts_sink_ok(&packer->weak))
        return false;
    // The comment of an npz file has little room, so a plain record of any size goes without.
    if (packer->format == TS_FORMAT_NPZ && needs_no_description(packer, tree))
        return true;
    if (!ts_sink_ok(&packer->tree))
        return false;
    return describe(packer);
}

bool checkpoint_pack(Value tree, FileFormat format, Bundle *bundle) {
    assert(format == TS_FORMAT_NPZ || format == TS_FORMAT_SAFETENSORS);
    Packer packer = {.format = format, .bundle = bundle, .packed = record_new()};
    if (value_failed(packer.packed))
        return false;
    Sink name = {0};
    bool ok = pack(&packer, tree, &name);
    ts_sink_free(&name);
    ts_sink_free(&packer.text);
    ts_sink_free(&packer.complex);
    ts_sink_free(&packer.times);
    ts_sink_free(&packer.weak);
    ts_sink_free(&packer.tree);
    value_release(packer.packed);
    return ok;
}
