// The options for reading a file, from the arguments of a call.
#ifndef STDLIB_FILES_READ_OPTIONS_H
#define STDLIB_FILES_READ_OPTIONS_H

#include "interpreter/values/value.h"
#include "tensor/formats/read_options.h"

// The parameters that `load` and `dataset.rows` have after their first.
#define READ_PARAMETERS                                                                                         \
    "format=none, header=none, delimiter=none, decimal=none, skip=none, quote=none, text=none, encoding=none, " \
    "comments=none, na=none, sheet=none"

// Sets the options for which the arguments of those parameters are not none. They borrow from `*keep`, which the caller
// releases even on failure.
bool read_options_of(const Value *args, ReadOptions *options, Value *keep);

// From the argument of `encoding=`, which changes nothing if it is none.
bool read_encoding_of(Value value, Encoding *encoding);

// Likewise from that of `na=`.
bool read_gap_of(Value value, GapSpelling *gap);

#endif
