// Placeholders: symbolic tensors that depend on nothing, from which graphs without values are built.
#ifndef TENSOR_GRAPH_PLACEHOLDER_H
#define TENSOR_GRAPH_PLACEHOLDER_H

#include "tensor/graph/node.h"

// Something of the caller's that a placeholder keeps alive. Embed it as the first member of a larger structure.
typedef struct Attachment {
    size_t refs;
    void (*destroy)(struct Attachment *attachment);
} Attachment;

void ts_attachment_hold(Attachment *attachment, bool gained);

typedef struct {
    String *name;           // for messages; may be NULL
    Attachment *attachment; // may be NULL
    Tensor *example;        // a value that it stands for, only if that has text_digits
} PlaceholderInfo;

// A symbolic tensor that depends on nothing. `info` may be NULL.
Tensor *ts_placeholder(ElementType type, const Shape *shape, const PlaceholderInfo *info);

// A placeholder of the type and shape of a tensor, which is kept if narrowing it might have to be warned of.
Tensor *ts_placeholder_for(Tensor *example);

// NULL if the tensor is not a placeholder.
const PlaceholderInfo *ts_placeholder_info(const Tensor *tensor);

// One of the placeholders that a symbolic tensor depends on.
const Tensor *ts_some_placeholder(const Tensor *symbolic);

#endif
