// From a tree to the named tensors of a checkpoint.

#include "interpreter/values/ref.h"
#include "interpreter/values/tree.h"
#include "stdlib/files/checkpoint.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/text/json.h"

typedef struct {
    FileFormat format;
    Bundle *bundle;
    Value packed;                   // a record of the leaves by name
    Sink text, complex, weak, tree; // the parts of the description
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
    return ts_shape_append(&shape, 2) ? ts_from_data(ts_strong(TS_F64), &shape, tensor->data) : NULL;
}

static bool pack_values(Packer *packer, String *name, Tensor *values) {
    bool limited = packer->format == TS_FORMAT_SAFETENSORS;
    if (values->weak)
        list_name(&packer->weak, name);
    if (limited && values->dtype == TS_STR) {
        describe_strings(&packer->text, name, values);
        return true;
    }
    bool split = limited && values->dtype == TS_C128;
    if (split)
        list_name(&packer->complex, name);
    return ts_bundle_add(packer->bundle, ts_string_retain(name), split ? split_complex(values) : ts_retain(values));
}

static bool pack_leaf(Packer *packer, String *name, Value leaf, const Ref *owner) {
    if (!value_is_tensor(leaf))
        return ts_fail("%s is %s, but only tensors, variables and none can be saved%s",
                       TS_QUOTE(name->bytes, name->length), VALUE_DESCRIBE(leaf), value_hint(leaf));
    write_name(&packer->tree, name);
    const Record *packed = packer->packed.as.record;
    int64_t earlier = layout_find(packed->layout, name->bytes, name->length);
    // A named variable that is in the tree twice, as tied weights are, is stored once.
    if (earlier >= 0)
        return (owner && packed->values[earlier].kind == VALUE_REF && packed->values[earlier].as.ref == owner) ||
               ts_fail("two leaves would be saved under the name %s", TS_QUOTE(name->bytes, name->length));
    Value mark = owner ? (Value){.kind = VALUE_REF, .as.ref = (Ref *)owner} : NONE;
    Tensor *tensor = value_to_tensor(leaf), *values = tensor ? ts_values(tensor) : NULL;
    bool ok =
        values && record_set_string(&packer->packed, name, value_retain(mark)) && pack_values(packer, name, values);
    ts_release(values);
    ts_release(tensor);
    return ok;
}

// Where in the tree a node is: its name so far, and the named variable that it is inside, if any.
typedef struct {
    Sink *name;
    bool nested;
    const Ref *owner;
    int depth;
} Place;

static bool pack_node(Packer *packer, Value node, Place place);

static bool pack_variable(Packer *packer, const Ref *ref, Place place) {
    Sink name = {0};
    String *own_name;
    if (ref->name.kind != VALUE_NONE) {
        if (!value_to_string(ref->name, &own_name))
            return false;
        ts_sink_element(&name, TS_STR, &own_name);
        place = (Place){&name, true, ref, place.depth};
    }
    Value value = ref_read(ref);
    bool ok = !value_failed(value) && pack_node(packer, value, place);
    value_release(value);
    ts_sink_free(&name);
    return ok;
}

static bool pack_children(Packer *packer, Value node, Place place) {
    size_t count, stem = place.name->length;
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
        if (!pack_node(packer, children[i], (Place){place.name, true, place.owner, place.depth}))
            return false;
        place.name->length = stem;
    }
    ts_sink_byte(&packer->tree, record ? '}' : ']');
    return true;
}

static bool pack_node(Packer *packer, Value node, Place place) {
    if (place.depth++ > TREE_MAX_DEPTH)
        return ts_fail("the tree is nested more than %d deep, or a variable in it holds itself", TREE_MAX_DEPTH);
    if (!ts_sink_ok(place.name) || !ts_keep_going())
        return false;
    if (node.kind == VALUE_REF)
        return pack_variable(packer, node.as.ref, place);
    if (!tree_is_leaf(node))
        return pack_children(packer, node, place);
    if (node.kind == VALUE_NONE) {
        ts_sink_text(&packer->tree, "null");
        return true;
    }
    String *name = place.nested ? ts_string_new(place.name->data, place.name->length)
                                : ts_string_new(CHECKPOINT_LONE_NAME, strlen(CHECKPOINT_LONE_NAME));
    bool ok = name && pack_leaf(packer, name, node, place.owner);
    ts_string_release(name);
    return ok;
}

static bool write_part(Sink *whole, const char *before, Sink *part, const char *after) {
    ts_sink_text(whole, before);
    ts_sink_write(whole, part->data, part->length);
    ts_sink_text(whole, after);
    return ts_sink_ok(part);
}

static bool describe(Packer *packer) {
    Sink whole = {0};
    ts_sink_printf(&whole, "{\"version\":%d", CHECKPOINT_VERSION);
    if (write_part(&whole, ",\"text\":{", &packer->text, "}") &&
        write_part(&whole, ",\"complex\":[", &packer->complex, "]") &&
        write_part(&whole, ",\"weak\":[", &packer->weak, "]") && write_part(&whole, ",\"tree\":", &packer->tree, "}"))
        packer->bundle->tree = ts_sink_finish(&whole);
    ts_sink_free(&whole);
    return packer->bundle->tree != NULL;
}

// Whether the names of the tensors say all that the description would.
static bool needs_no_description(const Packer *packer, Value tree) {
    for (size_t i = 0; tree.kind == VALUE_RECORD && i < tree.as.record->count; i++)
        if (!value_is_tensor(tree.as.record->values[i]))
            return false;
    return tree.kind == VALUE_RECORD && packer->text.length + packer->complex.length + packer->weak.length == 0 &&
           !packer->text.error && !packer->complex.error && !packer->weak.error;
}

bool checkpoint_pack(Value tree, FileFormat format, Bundle *bundle) {
    Packer packer = {.format = format, .bundle = bundle, .packed = record_new()};
    Sink name = {0};
    bool ok = !value_failed(packer.packed) && pack_node(&packer, tree, (Place){.name = &name}) &&
              ((format == TS_FORMAT_NPZ && needs_no_description(&packer, tree)) || describe(&packer));
    Sink *sinks[] = {&name, &packer.text, &packer.complex, &packer.weak, &packer.tree};
    for (size_t i = 0; i < sizeof sinks / sizeof(Sink *); i++)
        ts_sink_free(sinks[i]);
    value_release(packer.packed);
    return ok;
}
