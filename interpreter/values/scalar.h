// Scalars: single known numbers, weak or strong, worked on without an operation and without an allocation.
//
// The tensor operations define what everything means. This is a short cut to the same answers, for the cases that are
// plain. So each function gives ABSENT for any other case, such as a traced tensor, a 16-bit float or an error.
//
// A strong number is always boxed. Its box is one of a few spare tensors, each of which is written again as soon as
// nothing else holds it.
#ifndef INTERPRETER_VALUES_SCALAR_H
#define INTERPRETER_VALUES_SCALAR_H

#include "interpreter/values/value.h"
#include "lang/emit/bytecode.h"

// For the opcodes from OP_ADD to OP_GE.
Value scalar_binary(VmOpcode opcode, Value a, Value b);
Value scalar_negate(Value x);

// For the `on_scalars` of the library's rows.
Value scalar_add(const Value *args);
Value scalar_sub(const Value *args);
Value scalar_mul(const Value *args);
Value scalar_div(const Value *args);
Value scalar_floor_div(const Value *args);
Value scalar_mod(const Value *args);
Value scalar_minimum(const Value *args);
Value scalar_maximum(const Value *args);
Value scalar_abs(const Value *args);
Value scalar_sqrt(const Value *args);
Value scalar_floor(const Value *args);
Value scalar_where(const Value *args);
Value scalar_exp(const Value *args);
Value scalar_log(const Value *args);
Value scalar_sin(const Value *args);
Value scalar_cos(const Value *args);
Value scalar_tanh(const Value *args);
Value scalar_pow(const Value *args);
Value scalar_cast(const Value *args);

// The element of a tensor at `count` integers, one for each axis.
Value scalar_element(const Tensor *x, const Value *indices, int count);

// The address of `x[index]` if that is an unboxed number, in the commonest case of all. Otherwise NULL.
static inline const void *scalar_plain_element(const Tensor *x, int64_t index) {
    bool is_weak_number = x->weak && (x->dtype == TS_I64 || x->dtype == TS_F64);
    if (!is_weak_number || ts_rank(x) != 1 || x->origin || !x->data || (uint64_t)index >= (uint64_t)x->size)
        return NULL;
    return x->data + index * x->strides[0] * (int64_t)sizeof(int64_t);
}

// Overwrites an element at such integers, if the caller owns the only reference to x. Otherwise it gives false, with no
// error.
bool scalar_store(Tensor *x, const Value *indices, int count, Value element);

// Spare tensors are kept only between these two, which each session calls.
void scalar_spares_open(void);
void scalar_spares_close(void);

#endif
