// The one way in which an operation is applied: promote, infer, and then evaluate it, or only record it.
#include "tensor/core/work.h"
#include "tensor/graph/evaluate.h"
#include "tensor/graph/narrowing.h"
#include "tensor/graph/profile.h"
#include "tensor/graph/scope.h"
#include "tensor/graph/substitute.h"
#include "tensor/graph/times.h"
#include "tensor/graph/trace.h"

static inline bool infer_elementwise(const Call *call, TensorType *out) {
    assert(call->count == ts_opcode_operands(call->op->opcode));
    for (int i = 1; i < call->count; i++) {
        const Shape *shape = &call->in[i]->shape;
        bool fits_already = shape->rank == 0 || ts_shape_equal(&out->shape, shape);
        if (!fits_already && !ts_shape_broadcast(&out->shape, shape, &out->shape))
            return false;
    }
    Tensor *last = call->in[call->count - 1];
    if (ts_opcode_takes(call->op->opcode, last->dtype))
        return true;
    if (last->dtype == TS_STR)
        return ts_fail_not_numeric(last);
    return ts_fail("%s is not defined for %s", ts_op_label(call->op), ts_dtype_name(last->dtype));
}

static inline bool infer(const Call *call, ElementType type, TensorType *results, int count) {
    const Op *op = call->op;
    for (int i = 0; i < count; i++) {
        results[i].type = type;
        ts_shape_copy(&results[i].shape, call->count > 0 ? &call->in[0]->shape : &ts_scalar_shape);
    }
    if (op->opcode && !infer_elementwise(call, results))
        return false;
    if (op->primitive && !ts_check_times_only_move(call))
        return false;
    return !op->infer || op->infer(call, results);
}

// Sets a part of a new tuple to a header. On failure it releases the tuple.
static bool add_part(Tensor *tuple, int index, ElementType type, const Shape *shape) {
    Tensor *part = ts_header(type, shape);
    if (!part) {
        ts_release(tuple);
        return false;
    }
    ts_parts(tuple)[index] = part;
    return true;
}

static Tensor *tuple_of_headers(const TensorType *types, int count) {
    Tensor *tuple = ts_tuple_new(count);
    for (int i = 0; tuple && i < count; i++)
        if (!add_part(tuple, i, types[i].type, &types[i].shape))
            return NULL;
    return tuple;
}

static Tensor *infer_tuple(const Call *call, ElementType type) {
    int count = call->op->results(call);
    TensorType *results = ts_alloc_array((size_t)count, sizeof *results);
    if (!results)
        return NULL;
    Tensor *tuple = infer(call, type, results, count) ? tuple_of_headers(results, count) : NULL;
    ts_free(results);
    return tuple;
}

// The result, as yet without a value.
static Tensor *infer_header(const Call *call, ElementType type) {
    if (call->op->results)
        return infer_tuple(call, type);
    TensorType result;
    return infer(call, type, &result, 1) ? ts_header(result.type, &result.shape) : NULL;
}

static Tensor *header_like(const Tensor *like) {
    if (!like->is_tuple)
        return ts_header(ts_type(like), &like->shape);
    Tensor *tuple = ts_tuple_new((int)like->size);
    for (int i = 0; tuple && i < like->size; i++)
        if (!add_part(tuple, i, ts_type(ts_part(like, i)), &ts_part(like, i)->shape))
            return NULL;
    return tuple;
}

// The outermost open scope that tracks the result of a call, or 0.
static uint64_t scope_of_result(const Call *call, const Tensor *out) {
    if (!ts_can_carry_gradient(out) || !ts_has_gradient(call->op))
        return 0;
    uint64_t outermost = 0;
    for (int i = 0; i < call->count; i++) {
        uint64_t scope = call->in[i]->origin ? ts_scope_of(call->in[i]) : 0;
        if (scope && (!outermost || scope < outermost))
            outermost = scope;
    }
    return outermost;
}

static inline bool record_or_evaluate(const Call *call, Tensor *out, bool moved) {
    bool any_history = false;
    for (int i = 0; i < call->count; i++) {
        ts_inherit_text_digits(out, call->in[i]);
        if (!call->in[i]->origin)
            continue;
        any_history = true;
        out->symbolic |= call->in[i]->symbolic;
    }
    if (out->text_digits > MAX_QUOTIENT_DIGITS && call->op->promotion >= PROMOTE_INEXACT)
        out->text_digits = MAX_QUOTIENT_DIGITS;
    if (out->symbolic)
        return ts_trace_record(call, out);

    uint64_t scope = any_history ? scope_of_result(call, out) : 0;
    if (!ts_evaluate(call, out, (CallMode){.moved = moved, .tracked = scope != 0}))
        return false;
    bool needs_node = scope || !ts_is_computed(ts_stored_result(out, 0));
    return !needs_node || ts_node_attach(out, call, scope);
}

// Takes over the header, which may be NULL.
static inline Tensor *complete(const Call *call, Tensor *out, bool moved) {
    if (out && !record_or_evaluate(call, out, moved)) {
        ts_release(out);
        return NULL;
    }
    return out;
}

static Tensor *apply_promoted(const Call *call, ElementType type, bool moved) {
    return complete(call, infer_header(call, type), moved);
}

static bool convert_inputs(const Call *call, ElementType type, Tensor **converted) {
    for (int i = 0; i < call->count; i++) {
        Tensor *x = call->in[i];
        bool stays = x->dtype == type.dtype || ts_has_bit(call->op->unpromoted, i);
        converted[i] = stays ? x : ts_tmp(ts_coerce(x, type));
        if (!converted[i])
            return false;
    }
    return true;
}

static Tensor *apply_converted(const Call *call, ElementType type, bool moved) {
    Substitution converted;
    if (!ts_substitution_begin(&converted, call))
        return NULL;
    Tensor *out = NULL;
    if (convert_inputs(call, type, converted.in))
        out = apply_promoted(&converted.call, type, moved);
    ts_substitution_end(&converted);
    return out;
}

// Takes over a result that was computed in f32, or in c64, which has no narrower form.
static Tensor *narrowed(Tensor *wide, DType half) {
    if (!wide || wide->dtype != TS_F32)
        return wide;
    Tensor *narrow = ts_cast(wide, half);
    ts_release(wide);
    return narrow;
}

static Tensor *narrowed_parts(Tensor *wide, DType half) {
    Tensor *narrow = ts_tuple_new((int)wide->size);
    for (int i = 0; narrow && i < wide->size; i++) {
        ts_parts(narrow)[i] = narrowed(ts_result(wide, i), half);
        if (!ts_part(narrow, i)) {
            ts_release(narrow);
            narrow = NULL;
        }
    }
    ts_release(wide);
    return narrow;
}

// An element-wise operation on 16-bit floats is done in f32 anyway, so another operand need not be rounded to 16 bits
// first. That would make 1e-8 zero, and 65536 infinite.
static bool would_round_operand(const Call *call, DType half) {
    for (int i = 0; i < call->count; i++)
        if (!ts_has_bit(call->op->unpromoted, i) && !ts_converts_exactly(call->in[i], half))
            return true;
    return false;
}

static bool works_in_f32(const Call *call, DType dtype) {
    if (!ts_is_half(dtype))
        return false;
    return call->op->promotion == PROMOTE_KERNEL || (call->op->opcode && would_round_operand(call, dtype));
}

static Tensor *promote_and_apply(const Call *call, bool moved) {
    const Op *op = call->op;
    ElementType type;
    if (!ts_promote_operands(call->in, call->count, op->unpromoted, &type))
        return NULL;
    // Text and datetimes have no inexact type, but converting them to any gives the right error.
    if (op->promotion >= PROMOTE_INEXACT)
        type = ts_is_number(type.dtype) ? ts_inexact_type(type) : ts_strong(TS_F32);
    if (!works_in_f32(call, type.dtype))
        return apply_converted(call, type, moved);

    for (int i = 0; i < call->count; i++)
        if (call->in[i]->text_digits)
            ts_note_narrowing(call->in[i], type.dtype);
    Tensor *wide = apply_converted(call, ts_strong(TS_F32), false);
    return wide && wide->is_tuple ? narrowed_parts(wide, type.dtype) : narrowed(wide, type.dtype);
}

// Whether promotion leaves operands alone that all have this dtype.
static bool is_promoted(Promotion promotion, DType dtype) {
    return promotion == PROMOTE_COMMON || (dtype >= TS_F32 && dtype <= TS_C128);
}

static inline Tensor *apply(const Call *call, bool moved) {
    assert(ts_op_is_registered(call->op) && call->op != &ts_op_result);
    ts_work.operations++;
    ElementType type = ts_strong(TS_F32);
    bool alike = true;
    for (int i = 0; i < call->count; i++) {
        const Tensor *x = call->in[i];
        if (!x)
            return NULL;
        assert(!x->is_tuple);
        if (i == 0)
            type = ts_type(x);
        alike &= x->dtype == type.dtype && x->weak == type.weak;
    }
    Promotion promotion = call->op->promotion;
    if (promotion == PROMOTE_NONE || (alike && is_promoted(promotion, type.dtype)))
        return apply_promoted(call, type, moved);
    return promote_and_apply(call, moved);
}

Tensor *ts_apply(const Op *op, Tensor *const *in, int count, const void *attrs) {
    return apply(&(Call){op, in, count, attrs}, false);
}

Tensor *ts_apply_moved(const Op *op, Tensor *const *in, int count, const void *attrs) {
    return apply(&(Call){op, in, count, attrs}, true);
}

Tensor *ts_apply_like(const Call *call, const Tensor *like, bool moved) {
    ProfilePlace place = ts_place_switch(ts_place_of(like));
    Tensor *result = complete(call, header_like(like), moved);
    ts_current_place = place;
    return result;
}
