// Trees as named tensors, for safetensors and npz files. What those cannot hold goes beside them as JSON:
//
//     {"version": 1,
//      "text": {NAME: {"shape": [...], "items": [...]}},   str tensors
//      "complex": [NAME],                                  c128, stored as f64 with a last axis of 2
//      "datetime": [NAME],                                 stored as i64; the key is left out if there are none
//      "weak": [NAME],
//      "tree": NODE}                                       a NAME, null, an array (a tuple) or an object (a record)
#ifndef STDLIB_FILES_CHECKPOINT_H
#define STDLIB_FILES_CHECKPOINT_H

#include "interpreter/values/value.h"
#include "tensor/formats/binary/binary.h"
#include "tensor/formats/format.h"

enum { CHECKPOINT_VERSION = 1 };

// The name of a tensor that is saved on its own.
#define CHECKPOINT_LONE_NAME "tensor"

// Appends a key or a position to a dotted name. `nested` says whether the name has a part already, which may be empty.
void checkpoint_extend_name(Sink *name, bool nested, Value node, size_t position);

// Leaves may be variables. The caller frees the bundle, which starts zeroed, even after a failure.
bool checkpoint_pack(Value tree, FileFormat format, Bundle *bundle);

// The tree that was packed or, with `flat` or for another program's file, a record of the tensors by name.
Value checkpoint_unpack(const Bundle *bundle, bool flat);

// Sets each variable of `target` from a record of tensors by name, or none of them. `name`, if it is not NULL, replaces
// that of a lone variable.
bool checkpoint_restore(Value tensors, Value target, const String *name);

#endif
