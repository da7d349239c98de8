// The names of the primitives and the checks, and the form in which a backend is given one.
#ifndef TENSOR_BACKEND_PRIMITIVES_PRIMITIVES_H
#define TENSOR_BACKEND_PRIMITIVES_PRIMITIVES_H

#include "tensor/core/tuple.h"

typedef enum {
    PRIM_NONE,
#define PRIMITIVE(id, name) PRIM_##id,
#define CHECK(id, name)
#include "tensor/backend/primitives/primitives.inc"
#undef PRIMITIVE
#undef CHECK
    PRIM_COUNT
} PrimitiveId;

typedef enum {
    CHECK_NONE,
#define PRIMITIVE(id, name)
#define CHECK(id, name) CHECK_##id,
#include "tensor/backend/primitives/primitives.inc"
#undef PRIMITIVE
#undef CHECK
    CHECK_COUNT
} CheckId;

typedef struct Op Op;

// One use of an operation. Backends do not look into `op`.
typedef struct {
    const Op *op;
    Tensor *const *in;
    int count;
    const void *attrs;
} Call;

#endif
