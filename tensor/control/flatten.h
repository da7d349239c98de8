// A branch as straight code: both sides run, and `where` takes the results of one.
#ifndef TENSOR_CONTROL_FLATTEN_H
#define TENSOR_CONTROL_FLATTEN_H

#include "tensor/control/body.h"

// Lends a body with the inputs and the results of a branch, whose sides must have the trait `can_be_masked`.
Body *ts_flattened_branch(const Call *call);

#endif
