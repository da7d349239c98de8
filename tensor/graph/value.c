#include "tensor/graph/value.h"

#include <string.h>

#include "tensor/compile/schedule.h"
#include "tensor/core/text/coded_text.h"
#include "tensor/graph/evaluate.h"
#include "tensor/graph/narrowing.h"
#include "tensor/graph/trace.h"

TS_OP(copy_op) = {.name = "copy", .primitive = PRIM_COPY, .strided = true};

bool ts_compute_slowly(Tensor *tensor) {
    assert(!tensor->is_tuple);
    if (tensor->symbolic)
        return ts_fail_no_value(tensor);
    if (ts_is_computed(tensor)) {
        bool lies_ready = tensor->buffer->source && ts_owner(tensor) == ts_backend;
        return lies_ready || ts_fetch(tensor);
    }
    if (ts_is_deferred(tensor))
        return ts_schedule_compute(&tensor, 1);
    if (tensor->origin && ts_node(tensor)->whole)
        return ts_evaluate_lazy(tensor);
    return ts_fail("internal error: a gradient rule read a value that its operation does not keep");
}

bool ts_force_slowly(Tensor *tensor) {
    return ts_compute_slowly(tensor) && ts_fetch(tensor);
}

Tensor *ts_computed(Tensor *tensor) {
    if (!ts_compute(tensor))
        return NULL;
    return tensor->origin ? ts_alias(tensor) : ts_retain(tensor);
}

Tensor *ts_contiguous_copy(Tensor *tensor) {
    Tensor *copy = ts_header(ts_type(tensor), &tensor->shape);
    if (copy && !ts_run_primitive(&(Call){&copy_op, &tensor, 1, NULL}, copy)) {
        ts_release(copy);
        return NULL;
    }
    return copy;
}

Tensor *ts_detach(Tensor *tensor) {
    return ts_force(tensor) ? ts_computed(tensor) : NULL;
}

Tensor *ts_values(Tensor *tensor) {
    if (!ts_force(tensor))
        return NULL;
    return tensor->contiguous ? ts_computed(tensor) : ts_duplicate(tensor);
}

Tensor *ts_values_as(Tensor *tensor, DType dtype) {
    if (!tensor || tensor->dtype == dtype)
        return ts_values(tensor);
    TmpMark mark = ts_tmp_mark();
    Tensor *cast = ts_tmp(ts_cast(ts_tmp(ts_computed(tensor)), dtype));
    return ts_tmp_end(mark, ts_values(cast));
}

Tensor *ts_duplicate(const Tensor *tensor) {
    Tensor *copy = ts_new(ts_type(tensor), &tensor->shape);
    if (!copy)
        return NULL;
    copy->text_digits = tensor->text_digits;
    bool whole = ts_copy_unless_interrupted(copy->data, tensor);
    if (copy->dtype == TS_STR)
        ts_retain_strings(copy);
    if (whole)
        return copy;
    ts_release(copy);
    return NULL;
}

Tensor *ts_append_on_host(const Tensor *head, Tensor *tail) {
    Tensor *elements = ts_values(tail);
    if (!elements)
        return NULL;
    Tensor *whole = ts_append(head, elements);
    ts_release(elements);
    return whole;
}

Tensor *ts_text_by_codes(Tensor *dictionary, Tensor *codes) {
    return ts_coded_text((TextCoding){ts_retain(dictionary), ts_values(codes)});
}

bool ts_peek_float(const Tensor *tensor, double *value) {
    assert(tensor->size == 1);
    if (ts_is_on_host(tensor))
        *value = ts_load_f64(tensor->dtype, tensor->data);
    return ts_is_on_host(tensor);
}

bool ts_peek_int(const Tensor *tensor, int64_t *value) {
    assert(tensor->size == 1);
    if (ts_is_on_host(tensor))
        *value = ts_load_i64(tensor->dtype, tensor->data);
    return ts_is_on_host(tensor);
}

bool ts_read_float(Tensor *tensor, double *value) {
    return ts_force(tensor) && ts_peek_float(tensor, value);
}

bool ts_read_int(Tensor *tensor, int64_t *value) {
    return ts_force(tensor) && ts_peek_int(tensor, value);
}

bool ts_poke(Tensor *tensor, int64_t offset, const Tensor *value) {
    assert(ts_is_unique(tensor) && ts_is_on_host(value) && value->size == 1);
    DType dtype = tensor->dtype;
    void *element = tensor->data + offset * ts_dtype_size(dtype);
    const void *given = value->data;
    if (value->text_digits && value->dtype != dtype)
        ts_note_narrowing((Tensor *)value, dtype);
    ts_inherit_text_digits(tensor, value);
    if (value->dtype == dtype) {
        if (dtype == TS_STR) {
            ts_string_retain(*(String *const *)given);
            ts_string_release(*(String **)element);
        }
        memcpy(element, given, (size_t)ts_dtype_size(dtype));
        return true;
    }
    if (value->dtype == TS_F64 && ts_is_float(dtype)) {
        ts_store_f64(dtype, element, *(const double *)given);
        return true;
    }
    if (value->dtype != TS_I64)
        return false;
    int64_t integer = *(const int64_t *)given;
    bool fits = ts_is_float(dtype) || (ts_is_integer(dtype) && ts_integer_fits(dtype, integer));
    if (fits)
        ts_store_i64(dtype, element, integer);
    return fits;
}
