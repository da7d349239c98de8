// What the functions of the `text` namespace share.
#ifndef STDLIB_TEXT_TEXT_H
#define STDLIB_TEXT_TEXT_H

#include "interpreter/library/arguments.h"
#include "tensor/core/text/dictionary.h"
#include "tensor/formats/io/sink.h"

static inline TextSpan text_of(const String *string) {
    return (TextSpan){ts_string_bytes(string), ts_string_length(string)};
}

// A str tensor in any state, or NULL. It lasts until the builtin returns.
Tensor *tmp_strings_argument(Invocation *call, int i);

// Likewise, but it is contiguous and has its data.
Tensor *tmp_text_argument(Invocation *call, int i);

// A contiguous i64 tensor that has its data, or NULL.
Tensor *tmp_integer_argument(Invocation *call, int i);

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

// The end of the run of Unicode's white space, or of other characters, that starts at `at`.
size_t text_skip_run(TextSpan text, size_t at, bool spaces);

#define TEXT_NOT_FOUND SIZE_MAX

// The place of the first `part` from `at` on.
size_t text_find(TextSpan text, size_t at, TextSpan part);

#endif
