#include "tensor/graph/evaluate.h"

#include "tensor/compile/schedule.h"
#include "tensor/core/unreadable.h"
#include "tensor/graph/profile.h"
#include "tensor/graph/substitute.h"
#include "tensor/graph/widening.h"

static inline bool compute_inputs(const Call *call) {
    for (int i = 0; i < call->count; i++)
        if (!ts_compute(call->in[i]))
            return false;
    return true;
}

static bool passes_check(const Call *call) {
    return !call->op->check || ts_backend->check(ts_backend, call->op->check, call);
}

static bool share_inputs(const Call *call, Tensor *out) {
    if (!passes_check(call))
        return false;
    for (int i = 0; i < ts_result_count(out); i++) {
        Tensor *result = ts_stored_result(out, i);
        const Tensor *input = call->in[i];
        assert(result->dtype == input->dtype && ts_shape_equal(&result->shape, &input->shape));
        for (int axis = 0; axis < ts_rank(input); axis++)
            result->strides[axis] = input->strides[axis];
        ts_share(result, input, 0);
    }
    return true;
}

static bool try_view(const Call *call, Tensor *out) {
    int64_t offset = 0;
    if (!call->op->view(call, out, &offset))
        return false;
    ts_share(out, call->in[0], offset);
    return true;
}

static bool make_view(const Call *call, Tensor *out) {
    assert(call->count == 1 && !call->op->check);
    if (try_view(call, out))
        return true;
    Tensor *copy = ts_contiguous_copy(call->in[0]);
    if (!copy)
        return false;
    bool ok = try_view(&(Call){call->op, &copy, 1, call->attrs}, out);
    assert(ok);
    ts_release(copy);
    return ok;
}

static bool check_and_run(const Call *call, Tensor *out) {
    if (!passes_check(call))
        return false;
    bool has_elements = false;
    for (int i = 0; i < ts_result_count(out); i++) {
        Tensor *result = ts_stored_result(out, i);
        if (!ts_is_computed(result) && !ts_backend->allocate(ts_backend, result))
            return false;
        has_elements |= result->size > 0;
    }
    return !has_elements || ts_backend->run(ts_backend, call->op->primitive, call, out);
}

static bool takes_inputs_as_they_lie(const Call *call) {
    for (int i = 0; !call->op->strided && i < call->count; i++)
        if (!call->in[i]->contiguous)
            return false;
    return true;
}

static bool make_inputs_contiguous(const Call *call, Tensor **contiguous) {
    for (int i = 0; i < call->count; i++) {
        Tensor *x = call->in[i];
        contiguous[i] = x->contiguous ? x : ts_tmp(ts_contiguous_copy(x));
        if (!contiguous[i])
            return false;
    }
    return true;
}

bool ts_run_primitive(const Call *call, Tensor *out) {
    if (takes_inputs_as_they_lie(call))
        return check_and_run(call, out);
    Substitution contiguous;
    if (!ts_substitution_begin(&contiguous, call))
        return false;
    bool ok = make_inputs_contiguous(call, contiguous.in) && check_and_run(&contiguous.call, out);
    ts_substitution_end(&contiguous);
    return ok;
}

// A rule that reads an input holds a reference to it, so only the target's own rule can need the value without one.
static bool is_needed_by_own_node(const Tensor *target) {
    const Node *node = ts_node(target);
    return node && (node->whole || ts_node_keeps_output(node));
}

static bool may_overwrite(const Call *call, CallMode mode) {
    if (!call->op->updates || !mode.moved || (mode.tracked && call->op->keeps & KEEP_INPUT(0)))
        return false;
    const Tensor *target = call->in[0];
    if (target->refs > 1 || !target->contiguous || target->buffer->refs > 1 || is_needed_by_own_node(target))
        return false;
    if (target->dtype == TS_STR || ts_owner(target) != ts_backend)
        return false;
    for (int i = 1; i < call->count; i++)
        if (call->in[i] == target)
            return false;
    return true;
}

// The inputs are computed.
static bool evaluate_now(const Call *call, Tensor *out, CallMode mode) {
    const Op *op = call->op;
    if (op->opcode)
        return ts_schedule_step(call, out);
    if (op->control)
        return op->evaluate(call, out);
    if (op->view)
        return make_view(call, out);
    if (op->identity)
        return share_inputs(call, out);
    if (may_overwrite(call, mode))
        ts_share(out, call->in[0], 0);
    return ts_run_primitive(call, out);
}

static inline bool compute_and_evaluate(const Call *call, Tensor *out, CallMode mode, bool is_large) {
    if (!compute_inputs(call) || (is_large && call->op->primitive && !ts_schedule_make_room()))
        return false;
    ProfileMark mark = ts_profile_begin();
    bool ok = evaluate_now(call, out, mode);
    ts_profile_end(mark, call->op, false);
    return ok;
}

static bool skips_any_widening(const Call *call) {
    for (int i = 0; i < call->count; i++)
        if (call->in[i]->origin && ts_skips_widening(call, i))
            return true;
    return false;
}

static bool evaluate_unwidened(const Call *call, Tensor *out, CallMode mode, bool is_large) {
    Substitution narrow;
    if (!ts_substitution_begin(&narrow, call))
        return false;
    bool ok = true;
    for (int i = 0; i < call->count && ok; i++) {
        narrow.in[i] = call->in[i];
        if (ts_skips_widening(call, i))
            narrow.in[i] = ts_tmp_unwidened(call->in[i]);
        ok = narrow.in[i] != NULL;
    }
    ok = ok && compute_and_evaluate(&narrow.call, out, mode, is_large);
    ts_substitution_end(&narrow);
    return ok;
}

static inline bool evaluate_whole(const Call *call, Tensor *out, CallMode mode, bool is_large) {
    if (call->op->primitive && skips_any_widening(call))
        return evaluate_unwidened(call, out, mode, is_large);
    return compute_and_evaluate(call, out, mode, is_large);
}

// A check is never put off, so it must be able to read the inputs.
static bool may_put_off(const Call *call, CallMode mode) {
    const Op *op = call->op;
    bool inputs_are_held = mode.tracked || op->keeps & KEEP_NODE;
    return op->lazy && inputs_are_held && (!op->check || takes_inputs_as_they_lie(call));
}

// If the call only takes or joins the elements of a tensor that is unreadable, this gives the reason.
static String *why_result_is_unreadable(const Call *call) {
    const Op *op = call->op;
    int moved = op->view || op->primitive == PRIM_GATHER || op->primitive == PRIM_COMPRESS;
    if (op->primitive == PRIM_CONCAT)
        moved = call->count;
    String *why = NULL;
    for (int i = 0; i < moved && !why; i++)
        if (!ts_is_on_host(call->in[i]))
            why = ts_why_unreadable(call->in[i]);
    return why;
}

bool ts_evaluate(const Call *call, Tensor *out, CallMode mode) {
    const Op *op = call->op;
    String *why_unreadable = op->opcode ? NULL : why_result_is_unreadable(call);
    if (why_unreadable)
        return ts_make_unreadable(out, why_unreadable);
    if (op->opcode && ts_should_defer(call, out))
        return ts_schedule_defer(call, out);
    bool is_large = !op->opcode && ts_might_wait(call, out);
    bool might_wait = is_large || (op->view && call->in[0]->origin && ts_is_widening(call->in[0]));
    bool waits = false;
    if (might_wait && !ts_schedule_wait(call, out, &waits))
        return false;
    if (waits)
        return true;
    if (op->fold)
        return ts_schedule_fold(call, out, mode.moved);
    if (may_put_off(call, mode))
        return !op->check || (compute_inputs(call) && passes_check(call));
    return evaluate_whole(call, out, mode, is_large);
}

static bool evaluate_late(const Call *call, Tensor *out) {
    if (call->op->fold)
        return ts_schedule_fold(call, out, true);
    return evaluate_whole(call, out, (CallMode){0}, false);
}

bool ts_evaluate_lazy(Tensor *tensor) {
    const Call *call = ts_call(tensor);
    assert(!call->op->opcode);
    bool ok = evaluate_late(call, tensor);
    if (!ok)
        ts_drop_data(tensor);
    else if (!(call->op->keeps & KEEP_NODE))
        ts_node_settle(tensor);
    return ok;
}
