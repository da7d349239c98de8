// Tensors by name: what npz and safetensors files hold.
#include <stdlib.h>

#include "tensor/core/text/utf8.h"
#include "tensor/formats/binary/binary.h"

bool ts_bundle_add(Bundle *bundle, String *name, Tensor *tensor) {
    if (name && tensor && ts_reserve(&bundle->items, &bundle->capacity, bundle->count + 1, sizeof *bundle->items)) {
        bundle->items[bundle->count++] = (NamedTensor){name, tensor};
        return true;
    }
    ts_string_release(name);
    ts_release(tensor);
    return false;
}

static int compare_names(const void *a, const void *b) {
    return ts_string_compare(*(String *const *)a, *(String *const *)b);
}

bool ts_bundle_check_names(const Bundle *bundle) {
    String **names = ts_alloc_array(bundle->count, sizeof(String *));
    if (!names)
        return false;
    for (size_t i = 0; i < bundle->count; i++)
        names[i] = bundle->items[i].name;
    qsort(names, bundle->count, sizeof(String *), compare_names);
    bool ok = true;
    for (size_t i = 1; ok && i < bundle->count; i++)
        if (ts_string_compare(names[i - 1], names[i]) == 0)
            ok = ts_fail("two tensors have the name %s", TS_QUOTE(names[i]->bytes, names[i]->length));
    ts_free(names);
    return ok;
}

void ts_bundle_free(Bundle *bundle) {
    for (size_t i = 0; i < bundle->count; i++) {
        ts_string_release(bundle->items[i].name);
        ts_release(bundle->items[i].tensor);
    }
    ts_free(bundle->items);
    ts_string_release(bundle->tree);
    *bundle = (Bundle){0};
}
