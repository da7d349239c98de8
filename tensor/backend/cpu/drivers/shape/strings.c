// Joining strings, element by element.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/layout.h"

bool ts_cpu_join_strings(const Call *call, Tensor *out) {
    RunLayout layouts[2];
    for (int k = 0; k < 2; k++)
        ts_layout_init(&layouts[k], call->in[k], &out->shape);
    String **joined = (void *)out->data;
    for (int64_t i = 0; i < out->size; i++) {
        String *scratch[2];
        const String *a = *(String *const *)ts_layout_read(&layouts[0], call->in[0]->data, i, 1, &scratch[0]);
        const String *b = *(String *const *)ts_layout_read(&layouts[1], call->in[1]->data, i, 1, &scratch[1]);
        if (!ts_keep_going() || !(joined[i] = ts_string_new(NULL, ts_string_length(a) + ts_string_length(b))))
            return false;
        memcpy(joined[i]->bytes, ts_string_bytes(a), ts_string_length(a));
        memcpy(joined[i]->bytes + ts_string_length(a), ts_string_bytes(b), ts_string_length(b));
    }
    return true;
}
