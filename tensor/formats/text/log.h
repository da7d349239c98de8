// Telling a log from JSON, when both start with `[`.
#ifndef TENSOR_FORMATS_TEXT_LOG_H
#define TENSOR_FORMATS_TEXT_LOG_H

#include "tensor/formats/io/input.h"

// Whether the line at the `[` at position `at` of the window starts with a tag, as `[12:00] up` and `[main]` do. JSON
// that is only a little wrong, such as `[1 2]` or `[1, 2],`, is no log: it is better refused, with the cause. This
// waits for as much of the input as it needs.
bool ts_starts_as_log(Input *input, size_t at, bool *is_log);

#endif
