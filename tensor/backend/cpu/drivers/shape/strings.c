// Joining strings, element by element.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/layout.h"

static String *string_at(const RunLayout *layout, const Tensor *x, int64_t position) {
    String *scratch;
    return *(String *const *)ts_layout_read(layout, x->data, position, 1, &scratch);
}

static String *join(const String *a, const String *b) {
    String *joined = ts_string_new(NULL, ts_string_length(a) + ts_string_length(b));
    if (!joined)
        return NULL;
    memcpy(joined->bytes, ts_string_bytes(a), ts_string_length(a));
    memcpy(joined->bytes + ts_string_length(a), ts_string_bytes(b), ts_string_length(b));
    return joined;
}

bool ts_cpu_join_strings(const Call *call, Tensor *out) {
    RunLayout layouts[2];
    for (int k = 0; k < 2; k++) {
        assert(call->in[k]->dtype == TS_STR);
        ts_layout_init(&layouts[k], call->in[k], &out->shape);
    }
    String **joined = (void *)out->data;
    for (int64_t i = 0; i < out->size; i++) {
        if (!ts_keep_going())
            return false;
        joined[i] = join(string_at(&layouts[0], call->in[0], i), string_at(&layouts[1], call->in[1], i));
        if (!joined[i])
            return false;
    }
    return true;
}
