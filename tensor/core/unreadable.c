#include "tensor/core/unreadable.h"

#include <string.h>

typedef struct {
    DataSource source;
    String *message;
} UnreadableSource;

static bool refuse_to_read(DataSource *source, void *data, size_t bytes) {
    (void)data;
    (void)bytes;
    return ts_fail("%s", ((UnreadableSource *)source)->message->bytes);
}

static void release_source(DataSource *source) {
    ts_string_release(((UnreadableSource *)source)->message);
    ts_free(source);
}

bool ts_make_unreadable(Tensor *header, String *message) {
    UnreadableSource *source = ts_alloc(sizeof *source);
    if (!source)
        return false;
    *source = (UnreadableSource){{.read = refuse_to_read, .release = release_source}, ts_string_retain(message)};
    return ts_attach_source(header, &source->source, NULL);
}

Tensor *ts_unreadable(ElementType type, const Shape *shape, const char *why) {
    String *message = ts_string_new(why, strlen(why));
    Tensor *tensor = message ? ts_header(type, shape) : NULL;
    if (tensor && !ts_make_unreadable(tensor, message)) {
        ts_release(tensor);
        tensor = NULL;
    }
    ts_string_release(message);
    return tensor;
}

String *ts_why_unreadable(const Tensor *tensor) {
    const DataSource *source = tensor->buffer ? tensor->buffer->source : NULL;
    return source && source->read == refuse_to_read ? ((const UnreadableSource *)source)->message : NULL;
}
