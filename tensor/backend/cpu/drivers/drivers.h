// The CPU's drivers: one function for each primitive and each check, which cuts the work into tasks for the kernels.
//
// The tensors are on the host. The inputs are contiguous, unless the operation says that it is `strided`.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_DRIVERS_H
#define TENSOR_BACKEND_CPU_DRIVERS_DRIVERS_H

#include "tensor/backend/backend.h"
#include "tensor/core/pool.h"

#define PRIMITIVE(id, name) bool ts_cpu_##name(const Call *call, Tensor *out);
#define CHECK(id, name) bool ts_cpu_check_##name(const Call *call);
#include "tensor/backend/primitives/primitives.inc"
#undef PRIMITIVE
#undef CHECK

// For assertions: whether a tensor is contiguous and of the dtype.
static inline bool ts_is_array_of(const Tensor *x, DType dtype) {
    return x->contiguous && x->dtype == dtype;
}

// The elements of a contiguous tensor of that dtype.

static inline int64_t *ts_i64_elements(const Tensor *x) {
    assert(ts_is_array_of(x, TS_I64));
    return (int64_t *)(void *)x->data;
}

static inline double *ts_f64_elements(const Tensor *x) {
    assert(ts_is_array_of(x, TS_F64));
    return (double *)(void *)x->data;
}

// The elements of a contiguous input that may be absent.
static inline char *ts_optional_elements(const Call *call, int i) {
    if (i >= call->count)
        return NULL;
    assert(call->in[i]->contiguous);
    return call->in[i]->data;
}

// The index into a table of kernels that has those for f32 and then those for f64.
static inline int ts_precision_index(DType dtype) {
    assert(dtype == TS_F32 || dtype == TS_F64);
    return dtype == TS_F64;
}

// Tasks that run at the same time need scratch areas of their own. So there is one for each task or one for each
// thread, whichever are fewer.

static inline int ts_scratch_areas(int64_t tasks) {
    return (int)ts_min(tasks, ts_threads());
}

static inline size_t ts_scratch_area(int64_t tasks, int64_t task, int worker) {
    if (tasks <= ts_threads())
        return (size_t)task;
    return (size_t)worker;
}

// Rounds up to whole cache lines.
static inline int64_t ts_whole_lines(int64_t bytes) {
    return ts_pieces(bytes, TS_ALIGNMENT) * TS_ALIGNMENT;
}

// Elements in memory that somebody else owns.
static inline Tensor ts_borrowed_vector(DType dtype, char *elements, int64_t size) {
    return (Tensor){
        .dtype = dtype, .contiguous = true, .size = size, .data = elements, .shape = {1, {size}}, .strides = {1}};
}

// For a primitive that updates its first input: puts that into `out`, unless it is the same memory already.
static inline bool ts_cpu_start_update(const Call *call, Tensor *out) {
    assert(out->dtype == call->in[0]->dtype && ts_shape_equal(&out->shape, &call->in[0]->shape));
    if (out->data == call->in[0]->data)
        return true;
    return ts_copy_unless_interrupted(out->data, call->in[0]);
}

// For a primitive that moves elements of any dtype. Strings are moved as plain pointers, and counted at the end, also
// after a failure.
static inline void ts_cpu_count_strings(const Tensor *out) {
    if (out->dtype == TS_STR)
        ts_retain_strings(out);
}

#endif
