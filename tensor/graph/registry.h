// The registry of operations.
//
// Defining a descriptor with TS_OP puts its address into a section of the program, which the linker gathers into one
// array. So there is no list to keep, and nothing to do at start-up.
#ifndef TENSOR_GRAPH_REGISTRY_H
#define TENSOR_GRAPH_REGISTRY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Op Op;

#define TS_REGISTER_OP(op) static const Op *const op##_entry __attribute__((used, section("ts_ops"))) = &op

// Defines a static descriptor, as in `TS_OP(exp_op) = {.name = "exp", …};`.
#define TS_OP(op)       \
    static const Op op; \
    TS_REGISTER_OP(op); \
    static const Op op

// The operations that are linked into the program, in no particular order.
size_t ts_op_count(void);
const Op *ts_op_at(size_t index);

bool ts_op_is_registered(const Op *op);

// NULL if there is none.
const Op *ts_op_named(const char *name);

#endif
