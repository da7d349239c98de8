// Both sweeps keep a sum for each position on the tape: the derivative so far, or NULL for zeros. The sum for a tuple
// is a tuple of such sums.
#include "tensor/transforms/gradient.h"

#include <string.h>

#include "tensor/compile/schedule.h"
#include "tensor/graph/scope.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"

enum { FEW_INPUTS = 8 };

// For each input of a node: whether it takes part, and a reference to its derivative. It must not be copied.
typedef struct {
    bool *wanted;
    Tensor **derivatives;
    size_t count;
    bool few_wanted[FEW_INPUTS];
    Tensor *few_derivatives[FEW_INPUTS];
} PerInput;

static bool per_input_init(PerInput *inputs, const Tensor *y) {
    size_t count = (size_t)ts_call(y)->count;
    *inputs = (PerInput){.wanted = inputs->few_wanted, .derivatives = inputs->few_derivatives, .count = count};
    if (count <= FEW_INPUTS)
        return true;
    inputs->derivatives = ts_alloc_zeroed(count, sizeof(Tensor *) + sizeof(bool));
    if (!inputs->derivatives)
        return false;
    inputs->wanted = (bool *)(inputs->derivatives + count);
    return true;
}

static void per_input_free(PerInput *inputs) {
    ts_release_all(inputs->derivatives, inputs->count);
    if (inputs->derivatives != inputs->few_derivatives)
        ts_free(inputs->derivatives);
}

// ---- Sums. These three take their first argument over, and it may be NULL after a failure.

static Tensor *in_type(Tensor *d, ElementType type) {
    if (!d || (d->dtype == type.dtype && d->weak == type.weak))
        return d;
    Tensor *converted;
    if (ts_is_sparse(d))
        converted = ts_sparse_with_values(d, ts_convert(ts_sparse_values(d), type));
    else
        converted = ts_convert(d, type);
    ts_release(d);
    return converted;
}

// A rule may leave its result in a broadcast shape or another dtype.
static Tensor *conform(Tensor *d, const Tensor *like, Tensor *(*reshape)(Tensor *, const Shape *)) {
    if (d && !ts_shape_equal(&d->shape, &like->shape)) {
        Tensor *reshaped = reshape(d, &like->shape);
        ts_release(d);
        d = reshaped;
    }
    return d && d->dtype != like->dtype ? in_type(d, ts_type(like)) : d;
}

static bool accumulate(Tensor *term, Tensor **sum) {
    if (!term)
        return false;
    if (!*sum) {
        *sum = term;
        return true;
    }
    Tensor *next = ts_add(*sum, term);
    ts_release(*sum);
    ts_release(term);
    *sum = next;
    return next != NULL;
}

static bool add_seeds(const Tape *tape, const int32_t *positions, Tensor *const *seeds, size_t count, Tensor **sums) {
    for (size_t i = 0; i < count; i++) {
        if (positions[i] == OFF_TAPE || !seeds[i])
            continue;
        Tensor *seed = conform(ts_retain(seeds[i]), tape->entries[positions[i]].tensor, ts_broadcast_to);
        if (!accumulate(seed, &sums[positions[i]]))
            return false;
    }
    return true;
}

// What a sweep starts from, and where its results lie.
typedef struct {
    Tensor *const *seeds;
    Tensor *const *totals; // to which the results are added; it and its entries may be NULL
    const int32_t *positions;
    size_t count;
} Ends;

static Tensor *total_of(const Ends *ends, size_t i) {
    return ends->totals ? ends->totals[i] : NULL;
}

static bool take_results(const Tape *tape, const Ends *ends, Tensor *const *sums, Tensor **results) {
    for (size_t i = 0; i < ends->count; i++) {
        int32_t position = ends->positions[i];
        Tensor *total = total_of(ends, i);
        Tensor *sum = position == OFF_TAPE ? total : sums[position];
        if (!sum)
            continue;
        results[i] = in_type(ts_retain(sum), ts_type(total ? total : tape->entries[position].tensor));
        if (!results[i])
            return false;
    }
    return true;
}

// A deferred result would hold the forward pass, and with it the parameters that an optimiser is about to overwrite.
static bool compute_results(Tensor *const *results, size_t count) {
    if (!ts_schedule_compute(results, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (ts_is_sparse(results[i]) && !ts_schedule_compute(ts_call(results[i])->in, 2))
            return false;
    return true;
}

// Runs a sweep, and hands out its sums at some positions.
static bool differentiate(const Tape *tape, bool (*sweep)(const Tape *, Tensor *const *, Tensor **), const Ends *ends,
                          Tensor **results) {
    size_t count = ends->count;
    for (size_t i = 0; i < count; i++)
        results[i] = NULL;
    Tensor **sums = ts_alloc_zeroed(tape->count, sizeof(Tensor *));
    if (!sums)
        return false;
    for (size_t i = 0; i < count; i++)
        if (ends->positions[i] != OFF_TAPE && total_of(ends, i))
            sums[ends->positions[i]] = ts_retain(total_of(ends, i));
    bool ok = sweep(tape, ends->seeds, sums) && take_results(tape, ends, sums, results);
    ts_release_all(sums, tape->count);
    ts_free(sums);
    if (ok && compute_results(results, count))
        return true;
    ts_release_all(results, count);
    memset(results, 0, count * sizeof(Tensor *));
    return false;
}

// ---- Reverse mode

typedef struct {
    Tensor **sums;
    uint32_t *terms; // how many each sum has
} Gradients;

// Counts a term that is about to be added at a position. A value that is used many times, as in a loop, has its
// gradient summed in a wider type, so that late terms are not rounded away.
static bool make_room(const Gradients *gradients, int32_t position) {
    Tensor **sum = &gradients->sums[position];
    uint32_t earlier_terms = gradients->terms[position]++;
    if (!*sum || ts_is_sparse(*sum))
        return true;
    DType dtype = (*sum)->dtype;
    if (ts_is_half(dtype) && earlier_terms >= 2)
        *sum = in_type(*sum, ts_strong(TS_F32));
    else if (dtype == TS_F32 && earlier_terms >= MAX_F32_TERMS)
        *sum = in_type(*sum, ts_strong(TS_F64));
    else if (dtype == TS_C64 && earlier_terms >= MAX_F32_TERMS)
        *sum = in_type(*sum, ts_strong(TS_C128));
    return *sum != NULL;
}

static Tensor *reverse_one(Tensor *y, Tensor *dy, int i) {
    const Op *op = ts_call(y)->op;
    if (op->reverse)
        return op->reverse(y, dy, i);
    if (ts_is_complex(y->dtype)) // The gradient is multiplied by the conjugate of the derivative.
        return ts_conj(ts_tmp(op->chain(y, ts_tmp(ts_conj(dy)), i)));
    return op->chain(y, dy, i);
}

static bool apply_reverse_rules(Tensor *y, Tensor *dy, PerInput *inputs) {
    const Call *call = ts_call(y);
    if (call->op->reverse_all)
        return call->op->reverse_all(y, dy, inputs->wanted, inputs->derivatives);
    for (int i = 0; i < call->count; i++) {
        if (!inputs->wanted[i])
            continue;
        inputs->derivatives[i] = reverse_one(y, dy, i);
        if (!inputs->derivatives[i])
            return false;
    }
    return true;
}

// Sets the gradients of the inputs that are wanted, in their shapes and dtypes.
static bool reverse_node(Tensor *y, Tensor *dy, PerInput *inputs) {
    TmpMark mark = ts_tmp_mark();
    bool ok = apply_reverse_rules(y, dy, inputs);
    ts_tmp_end(mark, NULL);
    for (size_t i = 0; ok && !ts_call(y)->op->accumulates && i < inputs->count; i++) {
        if (!inputs->derivatives[i])
            continue;
        inputs->derivatives[i] = conform(inputs->derivatives[i], ts_input(y, (int)i), ts_sum_to);
        ok = inputs->derivatives[i] != NULL;
    }
    return ok;
}

static bool add_to_tuple(const Tensor *result, Tensor *dy, Tensor **tuple_sum) {
    if (!*tuple_sum)
        *tuple_sum = ts_tuple_new((int)ts_input(result, 0)->size);
    return *tuple_sum && accumulate(ts_retain(dy), &ts_parts(*tuple_sum)[ts_result_index(result)]);
}

// A rule gets a gradient for every result, also for those that nothing used.
static bool fill_with_zeros(const Tensor *y, Tensor *dy) {
    for (int i = 0; i < y->size; i++) {
        if (!ts_part(dy, i))
            ts_parts(dy)[i] = ts_zeros_like(ts_part(y, i));
        if (!ts_part(dy, i))
            return false;
    }
    return true;
}

static bool add_onto(Tensor *y, Tensor *dy, Tensor **sum) {
    Tensor *total = *sum;
    TmpMark mark = ts_tmp_mark();
    if (dy->dtype != total->dtype)
        dy = ts_tmp(ts_cast(dy, total->dtype));
    *sum = ts_tmp_end(mark, ts_call(y)->op->reverse_onto(y, dy, total));
    ts_release(total);
    return *sum != NULL;
}

// Moves the sums so far to a rule that accumulates. Of an input that appears twice, the first takes the sum.
static void hand_over_sums(const int32_t *from, Tensor **sums, PerInput *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        if (!inputs->wanted[i] || ts_is_sparse(sums[from[i]]))
            continue;
        inputs->derivatives[i] = sums[from[i]];
        sums[from[i]] = NULL;
    }
}

static bool add_to_inputs(Tensor *y, Tensor *dy, const int32_t *from, const Gradients *gradients) {
    PerInput inputs;
    if (!per_input_init(&inputs, y))
        return false;
    bool any_wanted = false;
    for (size_t i = 0; i < inputs.count; i++) {
        inputs.wanted[i] = from[i] != OFF_TAPE;
        any_wanted |= inputs.wanted[i];
    }
    if (ts_call(y)->op->accumulates)
        hand_over_sums(from, gradients->sums, &inputs);
    bool ok = !any_wanted || reverse_node(y, dy, &inputs);
    for (size_t i = 0; ok && i < inputs.count; i++) {
        if (!inputs.wanted[i] || !inputs.derivatives[i])
            continue;
        ok = make_room(gradients, from[i]);
        if (!ok)
            break;
        ok = accumulate(inputs.derivatives[i], &gradients->sums[from[i]]);
        inputs.derivatives[i] = NULL;
    }
    per_input_free(&inputs);
    return ok;
}

// Passes the gradient at a position on to the node's inputs.
static bool push_back(const Tape *tape, size_t position, const Gradients *gradients) {
    Tensor **sums = gradients->sums;
    Tensor *y = tape->entries[position].tensor;
    if (ts_call(y)->count == 0) // The sum for a placeholder stays as wide as it is.
        return true;
    if (!y->is_tuple && sums[position]->dtype != y->dtype)
        sums[position] = in_type(sums[position], ts_type(y));
    Tensor *dy = sums[position];
    if (!dy)
        return false;
    const int32_t *from = ts_tape_inputs(tape, position);
    if (ts_result_index(y) >= 0)
        return from[0] == OFF_TAPE || add_to_tuple(y, dy, &sums[from[0]]);
    if (ts_call(y)->op->reverse_onto && from[0] != OFF_TAPE && sums[from[0]])
        return make_room(gradients, from[0]) && add_onto(y, dy, &sums[from[0]]);
    if (y->is_tuple && !ts_call(y)->op->accumulates && !fill_with_zeros(y, dy))
        return false;
    return add_to_inputs(y, dy, from, gradients);
}

static bool sweep_backward(const Tape *tape, Tensor *const *seeds, Tensor **sums) {
    Gradients gradients = {sums, ts_alloc_zeroed(tape->count, sizeof *gradients.terms)};
    bool ok = gradients.terms && add_seeds(tape, tape->outputs, seeds, tape->output_count, sums);
    for (size_t position = tape->count; ok && position-- > 0;) {
        if (!sums[position])
            continue;
        // A rule may overwrite a gradient that only the sweep holds, but that of a source is a result.
        Tensor *result = tape->entries[position].is_source ? ts_retain(sums[position]) : NULL;
        ok = ts_keep_going() && push_back(tape, position, &gradients);
        ts_release(result);
        if (!tape->entries[position].is_source) {
            ts_release(sums[position]);
            sums[position] = NULL;
        }
    }
    ts_free(gradients.terms);
    return ok;
}

bool ts_backward(const Tape *tape, Tensor *const *seeds, Tensor **gradients) {
    return ts_backward_onto(tape, seeds, NULL, gradients);
}

bool ts_backward_onto(const Tape *tape, Tensor *const *seeds, Tensor *const *totals, Tensor **gradients) {
    return differentiate(tape, sweep_backward, &(Ends){seeds, totals, tape->sources, tape->source_count}, gradients);
}

// ---- Forward mode

// Zeros in the form of y, which the scope tracks.
static Tensor *tmp_tracked_zeros(const GradientScope *scope, const Tensor *y) {
    if (!y->is_tuple)
        return ts_tmp(ts_scope_root(scope, ts_tmp(ts_zeros_like(y))));
    Tensor *tuple = ts_tmp(ts_tuple_new((int)y->size));
    for (int i = 0; tuple && i < y->size; i++) {
        ts_parts(tuple)[i] = ts_retain(tmp_tracked_zeros(scope, ts_part(y, i)));
        if (!ts_part(tuple, i))
            return NULL;
    }
    return tuple;
}

// From the tangents of a node's inputs to that of its result, along the tape of its reverse rule.
static bool transpose(Tensor *dy, const PerInput *inputs, Tensor *const *tangents, Tensor **result) {
    Tensor **sources = &dy;
    Tensor **results = result;
    if (dy->is_tuple) {
        *result = ts_tuple_new((int)dy->size);
        if (!*result)
            return false;
        sources = ts_parts(dy);
        results = ts_parts(*result);
    }
    Tape tape;
    size_t count = (size_t)ts_result_count(dy);
    bool ok = ts_tape_record(&tape, TAPE_GRADIENT, sources, count, inputs->derivatives, inputs->count);
    if (ok)
        ok = ts_backward(&tape, tangents, results);
    ts_tape_free(&tape);
    return ok;
}

// The reverse rule is linear in the incoming gradient, and its own reverse is the forward rule.
static bool forward_by_transposing(Tensor *y, Tensor *const *tangents, Tensor **result) {
    PerInput inputs;
    if (!per_input_init(&inputs, y))
        return false;
    for (size_t i = 0; i < inputs.count; i++)
        inputs.wanted[i] = tangents[i] != NULL;
    GradientScope scope;
    ts_scope_open(&scope);
    Tensor *dy = tmp_tracked_zeros(&scope, y);
    bool ok = dy && reverse_node(y, dy, &inputs);
    ts_scope_close(&scope);
    if (ok)
        ok = transpose(dy, &inputs, tangents, result);
    per_input_free(&inputs);
    return ok;
}

// The operation itself, on the tangents. Inputs that have none are zeros, but indices and masks stay as they are.
static bool forward_linear(Tensor *y, Tensor **tangents, Tensor **result) {
    const Call *call = ts_call(y);
    for (int i = 0; i < call->count; i++) {
        Tensor *x = call->in[i];
        if (!tangents[i])
            tangents[i] = ts_is_inexact(x->dtype) ? ts_zeros_like(x) : ts_retain(x);
    }
    *result = ts_apply(call->op, tangents, call->count, call->attrs);
    return *result != NULL;
}

// `*result` starts as NULL, and may stay so.
static bool forward_node(Tensor *y, Tensor **tangents, Tensor **result) {
    const Call *call = ts_call(y);
    const Op *op = call->op;
    if (ts_result_index(y) >= 0) {
        *result = ts_retain(ts_part(tangents[0], ts_result_index(y)));
        return true;
    }
    if (op->forward_all) {
        *result = op->forward_all(y, tangents);
        return *result != NULL;
    }
    if (y->is_tuple && op->forward && call->count == 1) {
        *result = op->forward(y, tangents[0], 0);
        return *result != NULL;
    }
    Tensor *(*rule)(Tensor *, Tensor *, int) = op->forward ? op->forward : op->chain;
    if (!rule)
        return op->linear ? forward_linear(y, tangents, result) : forward_by_transposing(y, tangents, result);
    for (int i = 0; i < call->count; i++)
        if (tangents[i] && !accumulate(conform(rule(y, tangents[i], i), y, ts_broadcast_to), result))
            return false;
    return true;
}

// It frees the inputs.
static bool tangent_from(Tensor *y, PerInput *inputs, Tensor **tangent) {
    *tangent = NULL;
    TmpMark mark = ts_tmp_mark();
    bool ok = forward_node(y, inputs->derivatives, tangent);
    per_input_free(inputs);
    ts_tmp_end(mark, NULL);
    if (!ok) {
        ts_release(*tangent);
        *tangent = NULL;
    }
    return ok;
}

bool ts_forward_node(Tensor *y, Tensor *const *tangents, Tensor **result) {
    PerInput inputs;
    if (!per_input_init(&inputs, y))
        return false;
    assert(inputs.count > 0);
    for (size_t i = 0; i < inputs.count; i++)
        inputs.derivatives[i] = ts_retain(tangents[i]);
    return tangent_from(y, &inputs, result);
}

// Adds what the tangents of a node's inputs give to the tangent at its position.
static bool push_forward(const Tape *tape, size_t position, Tensor **sums) {
    Tensor *y = tape->entries[position].tensor;
    const int32_t *from = ts_tape_inputs(tape, position);
    PerInput inputs;
    if (!per_input_init(&inputs, y))
        return false;
    bool any_tangent = false;
    for (size_t i = 0; i < inputs.count; i++) {
        if (from[i] != OFF_TAPE)
            inputs.derivatives[i] = ts_retain(sums[from[i]]);
        any_tangent |= inputs.derivatives[i] != NULL;
    }
    if (!any_tangent) {
        per_input_free(&inputs);
        return true;
    }
    Tensor *tangent;
    if (!tangent_from(y, &inputs, &tangent))
        return false;
    return !tangent || accumulate(tangent, &sums[position]);
}

// The position of the last node that needs each tangent. Outputs are needed to the end.
static size_t *last_uses(const Tape *tape) {
    size_t *last = ts_alloc_zeroed(tape->count, sizeof *last);
    if (!last)
        return NULL;
    for (size_t position = 0; position < tape->count; position++) {
        const int32_t *from = ts_tape_inputs(tape, position);
        for (int i = 0; i < ts_call(tape->entries[position].tensor)->count; i++)
            if (from[i] != OFF_TAPE)
                last[from[i]] = position;
    }
    for (size_t i = 0; i < tape->output_count; i++)
        if (tape->outputs[i] != OFF_TAPE)
            last[tape->outputs[i]] = tape->count;
    return last;
}

static void release_spent_tangents(const Tape *tape, size_t position, const size_t *last, Tensor **sums) {
    const int32_t *from = ts_tape_inputs(tape, position);
    for (int i = 0; i < ts_call(tape->entries[position].tensor)->count; i++) {
        if (from[i] != OFF_TAPE && last[from[i]] == position) {
            ts_release(sums[from[i]]);
            sums[from[i]] = NULL;
        }
    }
}

static bool sweep_forward(const Tape *tape, Tensor *const *tangents, Tensor **sums) {
    size_t *last = last_uses(tape);
    if (!last)
        return false;
    bool ok = add_seeds(tape, tape->sources, tangents, tape->source_count, sums);
    for (size_t position = 0; ok && position < tape->count; position++) {
        ok = ts_keep_going() && push_forward(tape, position, sums);
        release_spent_tangents(tape, position, last, sums);
    }
    ts_free(last);
    return ok;
}

bool ts_forward(const Tape *tape, Tensor *const *tangents, Tensor **results) {
    return differentiate(tape, sweep_forward, &(Ends){tangents, NULL, tape->outputs, tape->output_count}, results);
}
