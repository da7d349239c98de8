// Writing the safetensors format.
//
// Wider elements come first in the data, which keeps every tensor aligned for readers that map the file.
#include <inttypes.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/binary/safetensors.h"
#include "tensor/formats/text/json.h"

enum { MAX_ELEMENT_BYTES = 8 };

static bool check_writable(const Bundle *bundle) {
    for (size_t i = 0; i < bundle->count; i++) {
        const String *name = bundle->items[i].name;
        DType dtype = bundle->items[i].tensor->dtype;
        assert(ts_is_writable(bundle->items[i].tensor));
        if (!ts_safetensors_type(dtype))
            return ts_fail("safetensors cannot hold %s, which is %s", TS_QUOTE(name->bytes, name->length),
                           ts_dtype_name(dtype));
        if (ts_json_is_word(name->bytes, name->length, SAFETENSORS_METADATA) || !ts_is_utf8(name->bytes, name->length))
            return ts_fail("safetensors does not allow the name %s", TS_QUOTE(name->bytes, name->length));
    }
    return ts_bundle_check_names(bundle);
}

static void write_entry(Sink *text, const NamedTensor *item, size_t offset) {
    const Tensor *tensor = item->tensor;
    ts_json_write_string(text, item->name->bytes, item->name->length, false);
    ts_sink_printf(text, ":{\"dtype\":\"%s\",\"shape\":[", ts_safetensors_type(tensor->dtype));
    for (int axis = 0; axis < ts_rank(tensor); axis++) {
        if (axis > 0)
            ts_sink_byte(text, ',');
        ts_sink_int(text, ts_dim(tensor, axis));
    }
    ts_sink_printf(text, "],\"data_offsets\":[%zu,%zu]}", offset, offset + ts_bytes(tensor));
}

// The transformers library refuses a file whose metadata names no framework. The layout here is that of PyTorch.
static void write_metadata(Sink *text, const String *tree) {
    ts_sink_text(text, "\"" SAFETENSORS_METADATA "\":{\"format\":\"pt\"");
    if (tree) {
        ts_sink_text(text, ",\"" TS_TREE_KEY "\":");
        ts_json_write_string(text, tree->bytes, tree->length, false);
    }
    ts_sink_byte(text, '}');
}

static void write_header(Sink *text, const Bundle *bundle) {
    // Where the next tensor of each element width goes: at first, after all those of wider elements.
    size_t offsets[MAX_ELEMENT_BYTES + 1] = {0};
    for (size_t i = 0; i < bundle->count; i++) {
        const Tensor *tensor = bundle->items[i].tensor;
        for (int width = 1; width < ts_dtype_size(tensor->dtype); width++)
            offsets[width] += ts_bytes(tensor);
    }

    ts_sink_byte(text, '{');
    write_metadata(text, bundle->tree);
    for (size_t i = 0; i < bundle->count; i++) {
        const Tensor *tensor = bundle->items[i].tensor;
        size_t *offset = &offsets[ts_dtype_size(tensor->dtype)];
        ts_sink_byte(text, ',');
        write_entry(text, &bundle->items[i], *offset);
        *offset += ts_bytes(tensor);
    }
    ts_sink_byte(text, '}');
    ts_sink_repeat(text, ' ', -text->length % MAX_ELEMENT_BYTES);
}

static bool write_file(Sink *sink, Sink *header, const Bundle *bundle) {
    if (!ts_sink_ok(header))
        return false;
    uint64_t length = header->length;
    if (length > TS_MAX_SAFETENSORS_HEADER)
        return ts_fail("the names and strings take %" PRIu64 " bytes, and a safetensors header holds at most %d",
                       length, TS_MAX_SAFETENSORS_HEADER);
    ts_sink_write(sink, &length, SAFETENSORS_LENGTH_BYTES);
    ts_sink_write(sink, header->data, header->length);
    for (int width = MAX_ELEMENT_BYTES; width > 0; width /= 2) {
        for (size_t i = 0; i < bundle->count; i++) {
            const Tensor *tensor = bundle->items[i].tensor;
            if (ts_dtype_size(tensor->dtype) == width)
                ts_sink_write(sink, tensor->data, ts_bytes(tensor));
        }
    }
    return ts_sink_ok(sink);
}

bool ts_write_safetensors(Sink *sink, const Bundle *bundle) {
    if (!check_writable(bundle))
        return false;
    Sink header = {0};
    write_header(&header, bundle);
    bool ok = write_file(sink, &header, bundle);
    ts_sink_free(&header);
    return ok;
}
