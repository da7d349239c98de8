// The *form* of a loop is its state and the world, with a placeholder for each leaf that is carried. At first few are.
// After each pass over the round, those that it changed become so, and weak ones take the type that it gave them.
#include "interpreter/trace/loop.h"
#include "interpreter/trace/strings.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "interpreter/values/zipped.h"
#include "tensor/control/control.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/index.h"
#include <math.h>

enum {
    MAX_PASSES = 16,
    // In a node, `w[i]` is a copy where an unrolled loop has a view. So a short loop is unrolled if its parts are
    // large.
    MAX_ROUNDS_OVER_LARGE_PARTS = 64,
    LARGE_PART_BYTES = 256 << 10,
};

enum { FORM_STATE, FORM_WORLD };

typedef struct {
    Vm *vm;
    const TracedLoop *loop;
    size_t variable_count;
    Value form;
    TensorList placeholders, initial;
    bool widened;       // by the latest pass
    size_t narrowings;  // the tracer's count before that pass
    bool changes_dtype; // of a start that is not a constant, which is then no longer seen in the branch that caused it
    Tensor **outputs;   // one for each placeholder, and later its result
} LoopTrace;

enum { NOT_CARRIED = -1 };

static int64_t carried_position(const LoopTrace *tracing, Value leaf) {
    for (size_t i = 0; value_is_symbolic(leaf) && i < tracing->placeholders.count; i++)
        if (tracing->placeholders.items[i] == leaf.as.tensor)
            return (int64_t)i;
    return NOT_CARRIED;
}

// Takes over the initial value, which may be NULL, and gives its placeholder.
static Value carry(LoopTrace *tracing, Tensor *initial) {
    if (!tensor_list_add(&tracing->initial, initial))
        return FAILED;
    Tensor *placeholder = ts_placeholder(ts_type(initial), &initial->shape, NULL);
    if (!tensor_list_add(&tracing->placeholders, placeholder))
        return FAILED;
    tracing->widened = true;
    return value_tensor(ts_retain(placeholder));
}

// leaves_share_type cannot see whether a symbolic start fits, so the graph checks that.
static Tensor *start_as(Value start, ElementType type) {
    Tensor *narrow = leaf_to_tensor(start, type);
    if (!value_is_symbolic(start) || !leaf_is_narrowed_by(start, type.dtype) || !ts_is_float(type.dtype))
        return narrow;
    TmpMark mark = ts_tmp_mark();
    ts_tmp(narrow);
    Tensor *overflows = ts_tmp(ts_greater(ts_tmp(ts_is_inf(narrow)), ts_tmp(ts_is_inf(start.as.tensor))));
    return ts_tmp_end(mark,
                      ts_unless(narrow, overflows, "a weak number is too large for the dtype that a loop gives it"));
}

static Value retype(LoopTrace *tracing, size_t position, ElementType type) {
    Tensor **initial = &tracing->initial.items[position];
    Tensor **placeholder = &tracing->placeholders.items[position];
    const Shape *shape = &(*initial)->shape;
    Value old = {VALUE_TENSOR, .as.tensor = *initial};
    Tensor *converted = (*initial)->unset ? ts_unset(type, shape) : start_as(old, type);
    Tensor *other = converted ? ts_placeholder(type, shape, NULL) : NULL;
    if (!other) {
        ts_release(converted);
        return FAILED;
    }
    ts_release(*initial);
    ts_release(*placeholder);
    *initial = converted;
    *placeholder = other;
    tracing->widened = true;
    return value_tensor(ts_retain(other));
}

// For a leaf of an item that has no value at the start.
static Value carry_unset(void *context, Value leaf) {
    LoopTrace *tracing = context;
    tracing->widened = true;
    if (value_hides_tensors_since(leaf, ts_node(tracing->placeholders.items[0])->serial)) {
        ts_error_set(TS_DECLINED, "a loop leaves %s", VALUE_DESCRIBE(leaf));
        return FAILED;
    }
    if (!value_is_symbolic(leaf))
        return value_retain(leaf);
    if (!value_is_numeric(leaf)) {
        ts_error_set(TS_DECLINED, "it computes strings");
        return FAILED;
    }
    return carry(tracing, ts_unset(ts_type(leaf.as.tensor), &leaf.as.tensor->shape));
}

// Whether a round either replaces a value or leaves it as it is, as `if x < best { best = x }` does.
static bool is_only_replaced(const LoopTrace *tracing, Value next) {
    if (!value_is_symbolic(next) || vm_tracer(tracing->vm)->narrowings > tracing->narrowings)
        return false;
    const Call *call = ts_call(next.as.tensor);
    return call->count > 0 && call->in[0]->is_tuple && call->in[0]->symbolic && ts_call(call->in[0])->op->control;
}

// A weak start takes the type that the loop gives it. But if that comes from a branch, whose other side may be the only
// one that is ever taken, a plain run would go on adding with all digits. A small start then loses no more than any
// sum of that type. A hot loop has shown by being weak still that it does go that way.
static bool would_lose_digits(const LoopTrace *tracing, Value start, Value next, DType dtype) {
    const Tracer *tracer = vm_tracer(tracing->vm);
    if (!tracer->blurred || is_only_replaced(tracing, next))
        return false;
    if (value_is_symbolic(start))
        return tracer->mode == TRACE_HOT && start.as.tensor->dtype != dtype;
    double known;
    return leaf_is_narrowed_by(start, dtype) && value_is_real(start) && value_to_float(start, &known) &&
           isfinite(known) && fabs(known) >= 0x1p20;
}

static Value widen(void *context, Value now, Value next) {
    LoopTrace *tracing = context;
    if (value_is_dead(next) || leaves_are_equal(now, next))
        return value_retain(now);
    if (value_is_dead(now))
        return parts_map(next, carry_unset, tracing);
    int64_t position = carried_position(tracing, now);
    Value start = position == NOT_CARRIED ? now : (Value){VALUE_TENSOR, .as.tensor = tracing->initial.items[position]};
    ElementType type;
    if (!leaves_share_type(start, next, &type)) {
        ts_error_set(TS_DECLINED, "a loop changes %s into %s" HINT "what a loop carries must keep its shape and dtype",
                     VALUE_DESCRIBE(now), VALUE_DESCRIBE(next));
        return FAILED;
    }
    if (would_lose_digits(tracing, start, next, type.dtype)) {
        vm_tracer(tracing->vm)->exhausted = true; // A round that is unrolled would lose them too.
        ts_error_set(TS_DECLINED,
                     "a branch in a loop may make a weak number %s, which would lose digits" HINT
                     "give the number a dtype, as with `cast(t, f64)`",
                     ts_dtype_name(type.dtype));
        return FAILED;
    }
    tracing->changes_dtype |= value_is_symbolic(start) && start.as.tensor->dtype != type.dtype;
    if (position == NOT_CARRIED)
        return carry(tracing, start_as(now, type));
    if (now.as.tensor->dtype == type.dtype && now.as.tensor->weak == type.weak)
        return value_retain(now);
    return retype(tracing, (size_t)position, type);
}

static bool make_first_form(LoopTrace *tracing, Value state) {
    const Tuple *given = state.as.tuple;
    Value own = tuple_copy(given->items, given->count);
    for (size_t i = 0; !value_failed(own) && i < given->count; i++) {
        bool changes = i == LOOP_GO || (tracing->loop->changes && tracing->loop->changes[i]);
        if (!changes || !value_is_numeric(given->items[i]))
            continue;
        Value placeholder = carry(tracing, value_to_tensor(given->items[i]));
        value_replace(value_failed(placeholder) ? &own : &own.as.tuple->items[i], placeholder);
    }
    tracing->form = TUPLE_OF(own, world_capture(tracing->vm, tracing->variable_count));
    return !value_failed(tracing->form);
}

// A value that depends on what is carried might be known if the loop were unrolled. Any other is needed either way.
static void judge_need(const LoopTrace *tracing, const Trace *trace) {
    Tensor *needed = trace->needed;
    if (ts_error_status() != TS_NO_VALUE || !needed)
        return;
    Tape tape;
    if (ts_tape_record(&tape, TAPE_EVERYTHING, NULL, 0, &needed, 1)) {
        bool is_carried = false;
        assert(tracing->placeholders.items); // Whether to make a round is always carried.
        uint64_t first = ts_node(tracing->placeholders.items[0])->serial;
        for (size_t i = 0; i < tape.count; i++)
            is_carried |=
                ts_placeholder_info(tape.entries[i].tensor) && ts_node(tape.entries[i].tensor)->serial >= first;
        if (is_carried)
            ts_error_set(TS_DECLINED, "%s, which changes from round to round", ts_error_message());
        else
            ts_trace_need(needed);
    }
    ts_tape_free(&tape);
}

// Gives the form that one round leads to. The caller frees the trace.
static Value trace_round(LoopTrace *tracing, Trace *trace) {
    const Value *form = tracing->form.as.tuple->items;
    world_install(tracing->vm, form[FORM_WORLD]);
    ts_trace_begin(trace);
    Value next = tracing->loop->round(tracing->loop->context, form[FORM_STATE]);
    ts_trace_end(trace);
    if (value_failed(next))
        judge_need(tracing, trace);
    else
        next = TUPLE_OF(next, world_capture(tracing->vm, tracing->variable_count));
    if (!tracer_forget_variables(vm_tracer(tracing->vm), tracing->variable_count) && !value_failed(next)) {
        ts_error_set(TS_DECLINED, "a variable that is made in a loop outlives its round");
        return value_abandon(next);
    }
    return next;
}

static Value note_output(void *context, Value now, Value next) {
    LoopTrace *tracing = context;
    int64_t position = carried_position(tracing, now);
    if (position == NOT_CARRIED || value_is_dead(next))
        return value_retain(now);
    ts_release(tracing->outputs[position]);
    tracing->outputs[position] = leaf_to_tensor(next, ts_type(now.as.tensor));
    return tracing->outputs[position] ? value_retain(now) : FAILED;
}

static Value put_result(void *context, Value leaf) {
    const LoopTrace *tracing = context;
    int64_t position = carried_position(tracing, leaf);
    if (position == NOT_CARRIED)
        return value_retain(leaf);
    return value_tensor(ts_retain(tracing->outputs[position]));
}

static bool is_better_unrolled(const LoopTrace *tracing, const Trace *trace) {
    if (tracing->loop->rounds == UNKNOWN_ROUNDS || tracing->loop->rounds > MAX_ROUNDS_OVER_LARGE_PARTS)
        return false;
    for (size_t i = 0; i < trace->fallible_count; i++) {
        const Tensor *y = trace->fallible[i];
        const Call *call = ts_call(y);
        if (call->op->primitive == PRIM_GATHER && call->in[1]->size == 1 && ts_bytes(y) >= LARGE_PART_BYTES)
            return true;
    }
    return false;
}

// A value that had none at the start, and that each round makes the same as another, is that other one in the end. The
// node then need not keep both.
static void share_results(const LoopTrace *tracing, Tensor *const *outputs, Tensor **results) {
    Tensor *const *initial = tracing->initial.items;
    for (size_t i = 0; i < tracing->initial.count; i++) {
        for (size_t other = 0; initial[i]->unset && other < tracing->initial.count; other++) {
            if (outputs[other] != outputs[i] || initial[other]->unset)
                continue;
            ts_release(results[i]);
            results[i] = ts_retain(results[other]);
        }
    }
}

// An output starts as its placeholder, which is right for what a round leaves alone.
static Value make_node(LoopTrace *tracing, const Trace *trace, Value next) {
    if (is_better_unrolled(tracing, trace)) {
        ts_error_set(TS_DECLINED, "a short loop takes large parts of a tensor");
        return FAILED;
    }
    size_t count = tracing->placeholders.count;
    Tensor **outputs = ts_alloc_array(2 * count, sizeof(Tensor *));
    if (!outputs)
        return FAILED;
    Tensor **results = outputs + count;
    for (size_t i = 0; i < count; i++)
        outputs[i] = ts_retain(tracing->placeholders.items[i]);
    tracing->outputs = outputs;
    Value last = parts_zip(tracing->form, next, false, note_output, tracing);
    if (!value_failed(last)) {
        value_replace(&last, FAILED);
        Graph round = {tracing->placeholders.items, outputs, count, count, trace};
        if (ts_loop(&round, tracing->initial.items, tracing->loop->rounds, results)) {
            share_results(tracing, outputs, results);
            tracing->outputs = results;
            last = parts_map(tracing->form, put_result, tracing);
            ts_release_all(results, count);
        }
    }
    ts_release_all(outputs, count);
    ts_free(outputs);
    return last;
}

// Gives ABSENT if the form has been widened, and so needs another pass.
static Value make_pass(LoopTrace *tracing) {
    Tracer *tracer = vm_tracer(tracing->vm);
    bool was_blurred = tracer->blurred;
    tracing->narrowings = tracer->narrowings;
    Trace trace;
    Value next = trace_round(tracing, &trace);
    tracing->widened = false;
    Value form = parts_zip(tracing->form, next, false, widen, tracing);
    Value last = FAILED;
    if (!value_failed(form) && tracing->widened) {
        value_replace(&tracing->form, value_take(&form));
        tracer->blurred = was_blurred || (tracer->blurred && tracing->changes_dtype);
        last = ABSENT;
    } else if (!value_failed(form)) {
        last = make_node(tracing, &trace, next);
    }
    value_release(form);
    value_release(next);
    ts_trace_free(&trace);
    return last;
}

static Value settle(LoopTrace *tracing) {
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        Value last = make_pass(tracing);
        if (last.kind != VALUE_ABSENT)
            return last;
    }
    ts_error_set(TS_DECLINED, "the types of what a loop carries do not settle");
    return FAILED;
}

Value trace_loop(Vm *vm, const TracedLoop *loop, Value state) {
    Tracer *tracer = vm_tracer(vm);
    assert(tracer->mode != TRACE_STRAIGHT);
    if (value_failed(state) || !tracer_descend(tracer))
        return FAILED;
    tracer->loops++;
    LoopTrace tracing = {.vm = vm, .loop = loop, .variable_count = tracer_variable_count(tracer)};
    Value last = FAILED;
    if (make_first_form(&tracing, state)) {
        Value world = value_retain(tracing.form.as.tuple->items[FORM_WORLD]);
        last = settle(&tracing);
        world_install(vm, value_failed(last) ? world : last.as.tuple->items[FORM_WORLD]);
        value_release(world);
    }
    if (!value_failed(last))
        value_replace(&last, value_retain(last.as.tuple->items[FORM_STATE]));
    value_release(tracing.form);
    tensor_list_free(&tracing.placeholders);
    tensor_list_free(&tracing.initial);
    tracer->depth--;
    return last;
}

bool trace_loop_may_unroll(const Vm *vm) {
    Status status = ts_error_status();
    return !vm_tracer(vm)->exhausted && (status == TS_DECLINED || status == TS_INVALID);
}

void trace_loop_unroll(Vm *vm) {
    Tracer *tracer = vm_tracer(vm);
    const char *message = ts_error_message();
    snprintf(tracer->unrolled, sizeof tracer->unrolled, "at %.200s, %.*s", vm_place(vm).text,
             (int)ts_min((int64_t)message_cause_length(message), 180), message);
    vm_clear_error(vm);
}

Value trace_item(Value sequence, Value position) {
    if (value_is_zipped(sequence))
        return zipped_item(sequence, position, trace_item);
    if (position.kind == VALUE_INT)
        return sequence_item(sequence, position.as.integer);
    Value string = strings_pick(sequence, position);
    if (string.kind != VALUE_ABSENT)
        return string;
    Index index = {.kind = INDEX_TENSOR, .tensor = position.as.tensor};
    return value_tensor(ts_index(sequence.as.tensor, &index, 1));
}

// Strong integers wrap, and so are not checked.
Value counter_add(Value a, Value b) {
    if (a.kind == VALUE_INT && b.kind == VALUE_INT)
        return value_int((int64_t)((uint64_t)a.as.integer + (uint64_t)b.as.integer));
    TmpMark mark = ts_tmp_mark();
    Tensor *x = ts_tmp(ts_cast(ts_tmp(value_to_tensor(a)), TS_I64));
    Tensor *sum = ts_tmp(ts_add(x, ts_tmp(value_to_tensor(b))));
    return value_tensor(ts_tmp_end(mark, ts_convert(sum, ts_weak(TS_I64))));
}
