// The one way in which an operation is applied: promote, infer, and then compute, defer or only record.
#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/compile/defer.h"
#include "tensor/graph/profile.h"
#include "tensor/graph/scope.h"
#include "tensor/graph/trace.h"

enum { FEW_INPUTS = 8, SPREAD_BYTES = 4096 };

// A call's inputs with some of them replaced. The replacements are temporaries.
typedef struct {
    Call call;
    TmpMark mark;
    Tensor **in;
    Tensor *few[FEW_INPUTS];
} Substituted;

static bool substitution_begin(Substituted *substituted, const Call *call) {
    substituted->mark = ts_tmp_mark();
    substituted->in =
        call->count <= FEW_INPUTS ? substituted->few : ts_alloc_array((size_t)call->count, sizeof(Tensor *));
    substituted->call = (Call){call->op, substituted->in, call->count, call->attrs};
    return substituted->in;
}

static void substitution_end(Substituted *substituted) {
    if (substituted->in != substituted->few)
        ts_free(substituted->in);
    ts_tmp_end(substituted->mark, NULL);
}

static bool infer_elementwise(const Call *call, TensorType *out) {
    for (int i = 1; i < call->count; i++) {
        const Shape *shape = &call->in[i]->shape;
        if (shape->rank > 0 && !ts_shape_equal(&out->shape, shape) &&
            !ts_shape_broadcast(&out->shape, shape, &out->shape))
            return false;
    }
    Tensor *last = call->in[call->count - 1];
    if (ts_opcode_takes(call->op->opcode, last->dtype))
        return true;
    if (last->dtype == TS_STR)
        return ts_fail_not_numeric(last);
    return ts_fail("%s is not defined for %s", ts_op_label(call->op), ts_dtype_name(last->dtype));
}

static bool force_inputs(const Call *call) {
    for (int i = 0; i < call->count; i++)
        if (!ts_force(call->in[i]))
            return false;
    return true;
}

__attribute__((noinline)) static void run_as_pass(const Call *call, Tensor *out) {
    FusedBuilder builder;
    int operands[FUSED_MAX_OPERANDS];
    ts_fused_begin(&builder, out);
    for (int i = 0; i < call->count; i++)
        operands[i] = ts_fused_input(&builder, call->in[i]);
    ts_fused_store(&builder, ts_fused_step(&builder, call, out->dtype, operands), out);
    ts_fused_run(ts_fused_finish(&builder), false);
}

// An operand with one element, or one that repeats as a bias does, is written out in full. Gives NULL for any other.
static const void *spread_operand(const Tensor *x, const Tensor *out, void *scratch) {
    int bytes = ts_dtype_size(x->dtype), extra = ts_rank(out) - ts_rank(x);
    if (!x->contiguous || out->size * bytes > SPREAD_BYTES)
        return NULL;
    if (x->size == 1)
        ts_kernels->cast->gather(scratch, x->data, bytes, 1, 0, out->size, 0);
    else if (x->size > 0 && ts_shape_product(&out->shape, extra, ts_rank(out)) == x->size)
        ts_kernels->cast->gather(scratch, x->data, bytes, ts_shape_product(&out->shape, 0, extra), 0, x->size, 1);
    else
        return NULL;
    return scratch;
}

__attribute__((noinline)) static bool run_elementwise(const Call *call, Tensor *out) {
    if (!ts_allocate(out))
        return false;
    Loop loop = ts_loop_of(call, out->dtype);
    const void *data[FUSED_MAX_OPERANDS] = {0};
    alignas(TS_ALIGNMENT) char scratch[FUSED_MAX_OPERANDS][SPREAD_BYTES];
    for (int i = 0; loop && i < call->count; i++) {
        const Tensor *x = call->in[i];
        if (!(data[i] = x->contiguous && x->size == out->size ? x->data : spread_operand(x, out, scratch[i])))
            loop = NULL;
    }
    if (loop)
        loop(out->data, data[0], data[1], data[2], out->size);
    else
        run_as_pass(call, out);
    if (out->dtype == TS_STR)
        ts_retain_strings(out);
    return true;
}

static bool make_view(const Call *call, Tensor *out) {
    int64_t offset = 0;
    if (call->op->check && !call->op->check(call))
        return false;
    if (call->op->view(call, out, &offset)) {
        ts_share(out, call->in[0], offset);
        return true;
    }
    Substituted dense;
    bool ok = substitution_begin(&dense, call);
    for (int i = 0; ok && i < call->count; i++)
        ok = (dense.in[i] = i == 0 ? ts_tmp(ts_values(call->in[0])) : call->in[i]);
    ok = ok && call->op->view(&dense.call, out, &offset);
    if (ok)
        ts_share(out, dense.in[0], offset);
    substitution_end(&dense);
    return ok;
}

static bool run_checked(const Call *call, Tensor *out) {
    const Op *op = call->op;
    if ((op->check && !op->check(call)) || (!out->data && !ts_allocate(out)))
        return false;
    if (out->size == 0)
        return true;
    if (op->updates && out->data != call->in[0]->data)
        ts_copy_out(out->data, call->in[0]);
    bool ok = op->run(call, out);
    if (out->dtype == TS_STR && !op->makes_strings)
        ts_retain_strings(out);
    return ok;
}

static bool takes_as_they_lie(const Call *call) {
    bool ready = true;
    for (int i = 0; !call->op->strided && i < call->count; i++)
        ready &= call->in[i]->contiguous;
    return ready;
}

bool ts_run_kernel(const Call *call, Tensor *out) {
    if (takes_as_they_lie(call))
        return run_checked(call, out);
    Substituted dense;
    bool ok = substitution_begin(&dense, call);
    for (int i = 0; ok && i < call->count; i++)
        ok = (dense.in[i] = call->in[i]->contiguous ? call->in[i] : ts_tmp(ts_values(call->in[i])));
    ok = ok && run_checked(&dense.call, out);
    substitution_end(&dense);
    return ok;
}

static bool may_overwrite(const Call *call) {
    const Tensor *target = call->in[0];
    if (!call->op->updates || target->dtype == TS_STR || !ts_is_unique(target))
        return false;
    for (int i = 1; i < call->count; i++)
        if (call->in[i] == target)
            return false;
    return true;
}

static bool compute(const Call *call, Tensor *out, bool moved, bool tracked) {
    const Op *op = call->op;
    if (op->lazy)
        return true;
    if (op->fold || (op->run_on_pass && ts_is_deferred(call->in[0])))
        return ts_allocate(out) && ts_defer_fold(call, out);
    if (op->opcode && out->size >= DEFER_MIN_SIZE && call->in[call->count - 1]->dtype != TS_STR)
        return ts_defer_prepare(call, out);
    if (!force_inputs(call))
        return false;
    if (op->is_loss && tracked && takes_as_they_lie(call))
        return !op->check || op->check(call);
    ProfileMark mark = ts_profile_begin();
    if (moved && !tracked && may_overwrite(call))
        ts_share(out, call->in[0], 0);
    bool ok = op->opcode ? run_elementwise(call, out) : op->view ? make_view(call, out) : ts_run_kernel(call, out);
    ts_profile_end(mark, op, false);
    return ok;
}

// The outermost open scope that tracks an input, or 0.
static uint64_t scope_of_inputs(const Call *call) {
    uint64_t outermost = 0;
    for (int i = 0; i < call->count; i++) {
        uint64_t scope = call->in[i]->origin ? ts_scope_of(call->in[i]) : 0;
        if (scope && (!outermost || scope < outermost))
            outermost = scope;
    }
    return outermost;
}

static Tensor *apply_promoted(const Call *call, ElementType type, bool moved) {
    const Op *op = call->op;
    TensorType result;
    result.type = type;
    ts_shape_copy(&result.shape, call->count > 0 ? &call->in[0]->shape : &ts_scalar_shape);
    if ((op->opcode && !infer_elementwise(call, &result)) || (op->infer && !op->infer(call, &result)))
        return NULL;
    Tensor *out = ts_header(result.type, &result.shape);
    if (!out)
        return NULL;
    for (int i = 0; i < call->count; i++)
        out->symbolic |= call->in[i]->symbolic;

    bool ok;
    if (out->symbolic) {
        ok = ts_node_attach(out, call, 0) && ts_trace_add(out);
    } else {
        uint64_t scope = ts_is_inexact(out->dtype) && ts_has_gradient(op) ? scope_of_inputs(call) : 0;
        ok = compute(call, out, moved, scope != 0) && ((out->data && !scope) || ts_node_attach(out, call, scope));
    }
    if (ok)
        return out;
    ts_release(out);
    return NULL;
}

static Tensor *apply_converted(const Call *call, ElementType type, bool moved) {
    Substituted converted;
    bool ok = substitution_begin(&converted, call);
    for (int i = 0; ok && i < call->count; i++) {
        Tensor *x = call->in[i];
        ok = (converted.in[i] =
                  x->dtype == type.dtype || ts_has_bit(call->op->unpromoted, i) ? x : ts_tmp(ts_coerce(x, type)));
    }
    Tensor *out = ok ? apply_promoted(&converted.call, type, moved) : NULL;
    substitution_end(&converted);
    return out;
}

static Tensor *apply_through_f32(const Call *call, DType half) {
    Tensor *wide = apply_converted(call, ts_strong(TS_F32), false);
    Tensor *out = wide && wide->dtype == TS_F32 ? ts_cast(wide, half) : ts_retain(wide);
    ts_release(wide);
    return out;
}

static Tensor *promote_and_apply(const Call *call, bool moved) {
    const Op *op = call->op;
    ElementType type;
    if (!ts_promote_operands(call->in, call->count, op->unpromoted, &type))
        return NULL;
    if (op->promotion >= PROMOTE_INEXACT)
        type =
            type.dtype == TS_STR ? ts_strong(TS_F32) : ts_inexact_type(type); // Converting text gives the right error.
    if (op->promotion == PROMOTE_KERNEL && ts_is_half(type.dtype))
        return apply_through_f32(call, type.dtype);
    return apply_converted(call, type, moved);
}

static inline Tensor *apply(const Call *call, bool moved) {
    ElementType type = {TS_F32, false};
    bool alike = true;
    for (int i = 0; i < call->count; i++) {
        const Tensor *x = call->in[i];
        if (!x)
            return NULL;
        if (i == 0)
            type = ts_type(x);
        alike &= x->dtype == type.dtype && x->weak == type.weak;
    }
    Promotion promotion = call->op->promotion;
    bool as_they_are = promotion == PROMOTE_NONE ||
                       (alike && (promotion == PROMOTE_COMMON || (type.dtype >= TS_F32 && type.dtype <= TS_C128)));
    return as_they_are ? apply_promoted(call, type, moved) : promote_and_apply(call, moved);
}

Tensor *ts_apply(const Op *op, Tensor *const *in, int count, const void *attrs) {
    return apply(&(Call){op, in, count, attrs}, false);
}

Tensor *ts_apply_moved(const Op *op, Tensor *const *in, int count, const void *attrs) {
    return apply(&(Call){op, in, count, attrs}, true);
}
