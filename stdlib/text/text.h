// What the functions of the `text` namespace share.
#ifndef STDLIB_TEXT_TEXT_H
#define STDLIB_TEXT_TEXT_H

#include "interpreter/library/arguments.h"
#include "tensor/formats/io/sink.h"

// A contiguous str tensor that has its data, or NULL. It lasts until the builtin returns.
Tensor *tmp_text_argument(Invocation *call, int i);

// A str vector of C strings.
Tensor *text_vector(const char *const *texts, size_t count);

// A str vector in the making. It starts zeroed.
typedef struct {
    String **items;
    size_t count, capacity;
} TextList;

bool text_list_add(TextList *list, const char *bytes, size_t length);

// Frees the list, and gives its vector if `ok`.
Value text_list_finish(TextList *list, bool ok);

#endif
