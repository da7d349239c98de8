#include "tensor/transforms/gradient.h"

#include <string.h>

#include "tensor/compile/defer.h"
#include "tensor/graph/scope.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"

enum { FEW_INPUTS = 8 };

// For each input of a node: whether it takes part, and what its rule gave.
typedef struct {
    bool *wanted;
    Tensor **parts;
    bool few_wanted[FEW_INPUTS];
    Tensor *few_parts[FEW_INPUTS];
    size_t count;
} PerInput;

static bool per_input_init(PerInput *inputs, const Tensor *y) {
    size_t count = (size_t)ts_call(y)->count;
    *inputs = (PerInput){.wanted = inputs->few_wanted, .parts = inputs->few_parts};
    if (count > FEW_INPUTS) {
        Tensor **parts = ts_alloc_zeroed(count, sizeof(Tensor *) + sizeof(bool));
        if (!parts)
            return false;
        inputs->parts = parts;
        inputs->wanted = (bool *)(parts + count);
    }
    inputs->count = count;
    return true;
}

static void per_input_free(PerInput *inputs) {
    ts_release_all(inputs->parts, inputs->count);
    if (inputs->parts != inputs->few_parts)
        ts_free(inputs->parts);
}

// These take their first argument over.
static Tensor *in_type(Tensor *d, ElementType type) {
    if (!d || (d->dtype == type.dtype && d->weak == type.weak))
        return d;
    Tensor *converted =
        ts_is_sparse(d) ? ts_sparse_with_values(d, ts_convert(ts_sparse_values(d), type)) : ts_convert(d, type);
    ts_release(d);
    return converted;
}

static Tensor *conform(Tensor *d, const Tensor *like, Tensor *(*reshape)(Tensor *, const Shape *)) {
    if (d && !ts_shape_equal(&d->shape, &like->shape)) {
        Tensor *reshaped = reshape(d, &like->shape);
        ts_release(d);
        d = reshaped;
    }
    return d && d->dtype != like->dtype ? in_type(d, ts_type(like)) : d;
}

static bool accumulate(Tensor *part, Tensor **total) {
    if (part && *total) {
        Tensor *sum = ts_add(*total, part);
        ts_release(*total);
        ts_release(part);
        part = sum;
    } else if (!part) {
        return false;
    }
    return (*total = part);
}

static Tensor *reverse_one(Tensor *y, Tensor *dy, int i) {
    const Op *op = ts_call(y)->op;
    if (op->reverse)
        return op->reverse(y, dy, i);
    if (ts_is_complex(y->dtype)) // The gradient is multiplied by the conjugate of the derivative.
        return ts_conj(ts_tmp(op->chain(y, ts_tmp(ts_conj(dy)), i)));
    return op->chain(y, dy, i);
}

static bool reverse_node(Tensor *y, Tensor *dy, PerInput *inputs) {
    const Call *call = ts_call(y);
    TmpMark mark = ts_tmp_mark();
    bool ok = !call->op->reverse_all || call->op->reverse_all(y, dy, inputs->wanted, inputs->parts);
    for (int i = 0; ok && !call->op->reverse_all && i < call->count; i++)
        ok = !inputs->wanted[i] || (inputs->parts[i] = reverse_one(y, dy, i));
    ts_tmp_end(mark, NULL);
    for (int i = 0; ok && i < call->count; i++)
        ok = !inputs->parts[i] || (inputs->parts[i] = conform(inputs->parts[i], call->in[i], ts_sum_to));
    return ok;
}

static bool push_back(const Tape *tape, size_t position, Tensor **sums) {
    Tensor *y = tape->entries[position].tensor;
    const int32_t *from = ts_tape_inputs(tape, position);
    if (ts_call(y)->op->reverse_onto && from[0] != OFF_TAPE && sums[from[0]]) {
        Tensor *total = sums[from[0]];
        TmpMark mark = ts_tmp_mark();
        sums[from[0]] = ts_tmp_end(mark, ts_call(y)->op->reverse_onto(y, sums[position], total));
        ts_release(total);
        return sums[from[0]];
    }
    PerInput inputs;
    bool ok = per_input_init(&inputs, y), any = false;
    for (size_t i = 0; i < inputs.count; i++)
        any |= inputs.wanted[i] = from[i] != OFF_TAPE;
    ok = ok && (!any || reverse_node(y, sums[position], &inputs));
    for (size_t i = 0; ok && i < inputs.count; i++) {
        if (inputs.parts[i] && inputs.wanted[i]) {
            ok = accumulate(inputs.parts[i], &sums[from[i]]);
            inputs.parts[i] = NULL;
        }
    }
    per_input_free(&inputs);
    return ok;
}

static bool sow(const Tape *tape, const int32_t *positions, Tensor *const *seeds, size_t count, Tensor **sums) {
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == OFF_TAPE || !seeds[i])
            continue;
        Tensor *seed = conform(ts_retain(seeds[i]), tape->entries[positions[i]].tensor, ts_broadcast_to);
        if (!accumulate(seed, &sums[positions[i]]))
            return false;
    }
    return true;
}

// Hands out the results and frees the sums. A deferred result would hold the forward pass, and with it the parameters
// that an optimiser is about to overwrite, so the results are computed here.
static bool reap(const Tape *tape, const int32_t *positions, size_t count, Tensor **sums, bool ok, Tensor **results) {
    for (size_t i = 0; i < count; i++) {
        Tensor *sum = ok && positions[i] != OFF_TAPE ? sums[positions[i]] : NULL;
        results[i] = sum ? in_type(ts_retain(sum), ts_type(tape->entries[positions[i]].tensor)) : NULL;
        ok = ok && (!sum || results[i]);
    }
    ts_release_all(sums, sums ? tape->count : 0);
    ts_free(sums);
    ok = ok && ts_defer_compute_all(results, count);
    for (size_t i = 0; ok && i < count; i++)
        ok = !ts_is_sparse(results[i]) || ts_defer_compute_all(ts_call(results[i])->in, 2);
    if (!ok) {
        ts_release_all(results, count);
        memset(results, 0, count * sizeof(Tensor *));
    }
    return ok;
}

bool ts_backward(const Tape *tape, Tensor *const *seeds, Tensor **gradients) {
    Tensor **sums = ts_alloc_zeroed(tape->count, sizeof(Tensor *));
    bool ok = sums && sow(tape, tape->outputs, seeds, tape->output_count, sums);
    for (size_t position = tape->count; ok && position-- > 0;) {
        if (!sums[position])
            continue;
        ok = ts_keep_going() && push_back(tape, position, sums);
        if (!tape->entries[position].is_source) {
            ts_release(sums[position]);
            sums[position] = NULL;
        }
    }
    return reap(tape, tape->sources, tape->source_count, sums, ok, gradients);
}

// The reverse rule is linear in the incoming gradient, and its own reverse is the forward rule.
static bool forward_by_transposing(Tensor *y, Tensor *const *tangents, Tensor **result) {
    PerInput inputs;
    GradientScope scope;
    Tape tape = {0};
    bool ok = per_input_init(&inputs, y);
    for (size_t i = 0; i < inputs.count; i++)
        inputs.wanted[i] = tangents[i];
    ts_scope_open(&scope);
    Tensor *dy = ts_tmp(ts_scope_root(&scope, ts_tmp(ts_zeros_like(y))));
    ok = ok && dy && reverse_node(y, dy, &inputs);
    ts_scope_close(&scope);
    ok = ok && ts_tape_record(&tape, TAPE_GRADIENT, &dy, 1, inputs.parts, inputs.count) &&
         ts_backward(&tape, tangents, result);
    ts_tape_free(&tape);
    per_input_free(&inputs);
    return ok;
}

static bool forward_linear(Tensor *y, Tensor **tangents, Tensor **result) {
    const Call *call = ts_call(y);
    for (int i = 0; i < call->count; i++)
        if (!tangents[i] &&
            !(tangents[i] = ts_is_inexact(call->in[i]->dtype) ? ts_zeros_like(call->in[i]) : ts_retain(call->in[i])))
            return false;
    return (*result = ts_apply(call->op, tangents, call->count, call->attrs));
}

static bool forward_node(Tensor *y, Tensor **tangents, Tensor **result) {
    const Call *call = ts_call(y);
    Tensor *(*rule)(Tensor *, Tensor *, int) = call->op->forward ? call->op->forward : call->op->chain;
    if (!rule)
        return call->op->linear ? forward_linear(y, tangents, result) : forward_by_transposing(y, tangents, result);
    for (int i = 0; i < call->count; i++)
        if (tangents[i] && !accumulate(conform(rule(y, tangents[i], i), y, ts_broadcast_to), result))
            return false;
    return true;
}

static bool push_forward(const Tape *tape, size_t position, Tensor **sums) {
    Tensor *y = tape->entries[position].tensor, *tangent = NULL;
    const int32_t *from = ts_tape_inputs(tape, position);
    TmpMark mark = ts_tmp_mark();
    PerInput inputs;
    bool ok = per_input_init(&inputs, y), any = false;
    for (size_t i = 0; i < inputs.count; i++)
        if (from[i] != OFF_TAPE && (inputs.parts[i] = ts_retain(sums[from[i]])))
            any = true;
    ok = ok && (!any || forward_node(y, inputs.parts, &tangent));
    per_input_free(&inputs);
    ts_tmp_end(mark, NULL);
    return (!tangent || accumulate(tangent, &sums[position])) && ok;
}

// The position of the last node that needs each tangent. Outputs are needed to the end.
static size_t *last_uses(const Tape *tape) {
    size_t *last = ts_alloc_zeroed(tape->count, sizeof *last);
    for (size_t position = 0; last && position < tape->count; position++)
        for (int i = 0; i < ts_call(tape->entries[position].tensor)->count; i++)
            if (ts_tape_inputs(tape, position)[i] != OFF_TAPE)
                last[ts_tape_inputs(tape, position)[i]] = position;
    for (size_t i = 0; last && i < tape->output_count; i++)
        if (tape->outputs[i] != OFF_TAPE)
            last[tape->outputs[i]] = tape->count;
    return last;
}

bool ts_forward(const Tape *tape, Tensor *const *tangents, Tensor **results) {
    Tensor **sums = ts_alloc_zeroed(tape->count, sizeof(Tensor *));
    size_t *last = sums ? last_uses(tape) : NULL;
    bool ok = last && sow(tape, tape->sources, tangents, tape->source_count, sums);
    for (size_t position = 0; ok && position < tape->count; position++) {
        ok = ts_keep_going() && push_forward(tape, position, sums);
        const int32_t *from = ts_tape_inputs(tape, position);
        for (int i = 0; i < ts_call(tape->entries[position].tensor)->count; i++) {
            if (from[i] != OFF_TAPE && last[from[i]] == position) {
                ts_release(sums[from[i]]);
                sums[from[i]] = NULL;
            }
        }
    }
    ts_free(last);
    return reap(tape, tape->outputs, tape->output_count, sums, ok, results);
}
