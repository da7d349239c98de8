#include "stdlib/files/lines.h"

#include "tensor/formats/io/encoding.h"

typedef struct {
    String **items;
    size_t count, capacity;
} LineList;

static bool gather_lines(Input *input, LineList *lines) {
    while (input->length > 0 || !input->ended) {
        size_t length, taken;
        if (!ts_input_line(input, TS_WAIT_SLICE_MS, &length, &taken))
            return false;
        if (taken == 0)
            continue;
        if (!ts_reserve(&lines->items, &lines->capacity, lines->count + 1, sizeof(String *)))
            return false;
        String *line = ts_string_new(input->data, length);
        if (!line)
            return false;
        lines->items[lines->count++] = line;
        ts_input_consume(input, taken);
    }
    return true;
}

static Tensor *vector_of_lines(Input *input) {
    LineList lines = {0};
    Tensor *vector = NULL;
    if (gather_lines(input, &lines))
        vector = ts_new(ts_strong(TS_STR), TS_SHAPE((int64_t)lines.count));
    for (size_t i = 0; i < lines.count; i++) {
        if (vector)
            ((String **)vector->data)[i] = lines.items[i];
        else
            ts_string_release(lines.items[i]);
    }
    ts_free(lines.items);
    return vector;
}

// The encoding is judged on the whole text, as that of a table is.
static Input *open_as_utf8(Input *input, Blob *text) {
    bool needs_decoding;
    if (!ts_blob_needs_decoding(input, text, &needs_decoding))
        return NULL;
    return needs_decoding ? ts_decode_again(input, text) : ts_input_of_blob(text);
}

Tensor *read_as_lines(Input *input) {
    Blob *text = ts_blob_of_input(input);
    if (!text)
        return NULL;
    Input *decoded = open_as_utf8(input, text);
    Tensor *vector = decoded ? vector_of_lines(decoded) : NULL;
    ts_input_close(decoded);
    ts_blob_release(text);
    return vector;
}
