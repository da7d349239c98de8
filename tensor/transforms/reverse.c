// Reverse mode.
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/sweep.h"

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
        *sum = ts_in_type(*sum, ts_strong(TS_F32));
    else if (dtype == TS_F32 && earlier_terms >= MAX_F32_TERMS)
        *sum = ts_in_type(*sum, ts_strong(TS_F64));
    else if (dtype == TS_C64 && earlier_terms >= MAX_F32_TERMS)
        *sum = ts_in_type(*sum, ts_strong(TS_C128));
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

bool ts_reverse_node(Tensor *y, Tensor *dy, PerInput *inputs) {
    TmpMark mark = ts_tmp_mark();
    bool ok = apply_reverse_rules(y, dy, inputs);
    ts_tmp_end(mark, NULL);
    for (size_t i = 0; ok && !ts_call(y)->op->accumulates && i < inputs->count; i++) {
        if (!inputs->derivatives[i])
            continue;
        inputs->derivatives[i] = ts_conform(inputs->derivatives[i], ts_input(y, (int)i), ts_sum_to);
        ok = inputs->derivatives[i] != NULL;
    }
    return ok;
}

static bool add_to_tuple(const Tensor *result, Tensor *dy, Tensor **tuple_sum) {
    if (!*tuple_sum)
        *tuple_sum = ts_tuple_new((int)ts_input(result, 0)->size);
    return *tuple_sum && ts_accumulate(ts_retain(dy), &ts_parts(*tuple_sum)[ts_result_index(result)]);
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
    if (!ts_per_input_init(&inputs, y))
        return false;
    bool any_wanted = false;
    for (size_t i = 0; i < inputs.count; i++) {
        inputs.wanted[i] = from[i] != OFF_TAPE;
        any_wanted |= inputs.wanted[i];
    }
    if (ts_call(y)->op->accumulates)
        hand_over_sums(from, gradients->sums, &inputs);
    bool ok = !any_wanted || ts_reverse_node(y, dy, &inputs);
    for (size_t i = 0; ok && i < inputs.count; i++) {
        if (!inputs.wanted[i] || !inputs.derivatives[i])
            continue;
        ok = make_room(gradients, from[i]);
        if (!ok)
            break;
        ok = ts_accumulate(inputs.derivatives[i], &gradients->sums[from[i]]);
        inputs.derivatives[i] = NULL;
    }
    ts_per_input_free(&inputs);
    return ok;
}

// Passes the gradient at a position on to the node's inputs.
static bool push_back(const Tape *tape, size_t position, const Gradients *gradients) {
    Tensor **sums = gradients->sums;
    Tensor *y = tape->entries[position].tensor;
    if (ts_call(y)->count == 0) // The sum for a placeholder stays as wide as it is.
        return true;
    if (!y->is_tuple && sums[position]->dtype != y->dtype)
        sums[position] = ts_in_type(sums[position], ts_type(y));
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
    bool ok = gradients.terms && ts_add_seeds(tape, tape->outputs, seeds, tape->output_count, sums);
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
    return ts_run_sweep(tape, sweep_backward, &(Ends){seeds, totals, tape->sources, tape->source_count}, gradients);
}
