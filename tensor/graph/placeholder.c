#include "tensor/graph/placeholder.h"

void ts_attachment_hold(Attachment *attachment, bool gained) {
    assert(attachment->refs > 0);
    if (gained)
        attachment->refs++;
    else if (--attachment->refs == 0)
        attachment->destroy(attachment);
}

static void placeholder_hold(const void *attrs, bool gained) {
    const PlaceholderInfo *info = attrs;
    if (gained)
        ts_string_retain(info->name);
    else
        ts_string_release(info->name);
    if (gained)
        ts_retain(info->example);
    else
        ts_release(info->example);
    if (info->attachment)
        ts_attachment_hold(info->attachment, gained);
}

TS_OP(placeholder_op) = {.name = "placeholder", .attrs_size = sizeof(PlaceholderInfo), .hold = placeholder_hold};

Tensor *ts_placeholder(ElementType type, const Shape *shape, const PlaceholderInfo *info) {
    static const PlaceholderInfo anonymous;
    Tensor *tensor = ts_header(type, shape);
    if (!tensor)
        return NULL;
    tensor->symbolic = true;
    if (!ts_node_attach(tensor, &(Call){&placeholder_op, NULL, 0, info ? info : &anonymous}, 0)) {
        ts_release(tensor);
        return NULL;
    }
    return tensor;
}

Tensor *ts_placeholder_for(Tensor *example) {
    if (!example)
        return NULL;
    PlaceholderInfo info = {.example = example->text_digits ? example : NULL};
    Tensor *placeholder = ts_placeholder(ts_type(example), &example->shape, &info);
    if (placeholder)
        placeholder->text_digits = example->text_digits;
    return placeholder;
}

const PlaceholderInfo *ts_placeholder_info(const Tensor *tensor) {
    return ts_call(tensor)->op == &placeholder_op ? ts_attrs(tensor) : NULL;
}

const Tensor *ts_some_placeholder(const Tensor *symbolic) {
    while (!ts_placeholder_info(symbolic)) {
        int i = 0;
        while (!ts_input(symbolic, i)->symbolic)
            i++;
        symbolic = ts_input(symbolic, i);
    }
    return symbolic;
}
