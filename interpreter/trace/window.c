// The bounds are polynomials in the symbolic values that they were computed from. Their difference is worked out for
// scattered values of those, in 64 bits. If it stays the same, it does not depend on them, but by a negligible chance.
#include "interpreter/trace/window.h"

#include "interpreter/values/convert.h"
#include "interpreter/values/subscript.h"
#include "interpreter/vm/state.h"

enum { MAX_TERM_DEPTH = 10, MAX_INPUTS = 8 };

typedef struct {
    const Tracer *tracer;
    bool varies_data;     // all that is not a pinnable input
    const Tensor *varied; // one such input, or NULL
    Tensor *inputs[MAX_INPUTS];
    int input_count;
} Probe;

static uint64_t probe_unknown(Probe *probe, Tensor *x) {
    bool is_input = tracer_is_pinnable_input(probe->tracer, x);
    bool is_listed = false;
    for (int i = 0; i < probe->input_count; i++)
        is_listed |= probe->inputs[i] == x;
    if (is_input && !is_listed && probe->input_count < MAX_INPUTS) {
        probe->inputs[probe->input_count++] = x;
        is_listed = true;
    }
    uint64_t seed[] = {ts_node(x)->serial, is_listed ? x == probe->varied : probe->varies_data};
    return ts_hash_bytes(seed, sizeof seed);
}

static uint64_t probe_tensor(Probe *probe, Tensor *x, int depth);

// Any other operation gives equal results for equal inputs, as the two `k % 3` of `x[k % 3:k % 3 + 2]` do.
static uint64_t probe_call(Probe *probe, const Call *call, int depth) {
    uint64_t hash = ts_hash_mix((uintptr_t)call->op, ts_hash_bytes(call->attrs, call->op->attrs_size));
    for (int i = 0; i < call->count; i++)
        hash = ts_hash_mix(hash, probe_tensor(probe, call->in[i], depth + 1));
    return hash;
}

static uint64_t probe_tensor(Probe *probe, Tensor *x, int depth) {
    int64_t known;
    if (!x->symbolic)
        return x->size == 1 && ts_is_integer(x->dtype) && ts_peek_int(x, &known) ? (uint64_t)known : (uintptr_t)x;
    const Call *call = ts_call(x);
    if (depth == MAX_TERM_DEPTH || call->count == 0 || x->size != 1 || x->is_tuple)
        return probe_unknown(probe, x);
    IrOpcode opcode = call->op->opcode;
    bool is_exact = x->dtype == TS_I64 && call->in[0]->dtype == TS_I64;
    if (is_exact && call->op->identity)
        return probe_tensor(probe, call->in[0], depth + 1);
    if (!is_exact || (opcode != IR_ADD && opcode != IR_SUB && opcode != IR_MUL))
        return probe_call(probe, call, depth);
    uint64_t a = probe_tensor(probe, call->in[0], depth + 1);
    uint64_t b = probe_tensor(probe, call->in[1], depth + 1);
    if (opcode == IR_MUL)
        return a * b;
    return opcode == IR_ADD ? a + b : a - b;
}

static uint64_t probe_distance(Probe *probe, Value start, Value stop) {
    return probe_tensor(probe, stop.as.tensor, 0) - probe_tensor(probe, start.as.tensor, 0);
}

static bool is_symbolic_integer(Value value) {
    return value_is_symbolic(value) && value_is_integer(value) && ts_rank(value.as.tensor) == 0;
}

bool window_span(const Tracer *tracer, Value start, Value stop, int64_t *span) {
    *span = 0;
    if (!tracer || !is_symbolic_integer(start) || !is_symbolic_integer(stop))
        return true;
    Probe probe = {.tracer = tracer};
    uint64_t distance = probe_distance(&probe, start, stop);
    probe.varies_data = true;
    if (probe_distance(&probe, start, stop) != distance)
        return true;
    for (int i = 0; i < probe.input_count; i++) {
        probe.varied = probe.inputs[i];
        if (probe_distance(&probe, start, stop) != distance)
            return ts_fail_no_value(probe.inputs[i]);
    }
    *span = ts_max((int64_t)distance, 0);
    return true;
}

static bool mark_slice(Tracer *tracer, Value *slice) {
    int64_t span;
    if (!window_span(tracer, slice[0], slice[1], &span))
        return false;
    int64_t step = 1;
    if (span > 0 && value_is_integer(slice[2]) && !value_to_int(slice[2], &step))
        return false;
    if (span == 0 || step <= 0 || (slice[2].kind != VALUE_NONE && !value_is_integer(slice[2])))
        return true;
    value_replace(&slice[1], value_int(span));
    value_replace(&slice[2], window_step(step));
    tracer->has_windows = true;
    return true;
}

static bool mark_subscript(Tracer *tracer, const char *form, Value *items) {
    for (; *form; form++) {
        if (*form == SUBSCRIPT_SLICE && !mark_slice(tracer, items))
            return false;
        items += *form == SUBSCRIPT_SLICE ? SLICE_REGISTERS : *form == SUBSCRIPT_VALUE;
    }
    return true;
}

bool windows_mark(Vm *vm) {
    const VmInstruction *ip = vm->frame->ip;
    if (vm->tracer->avoids_windows || (ip->opcode != OP_SUBSCRIPT && ip->opcode != OP_PART && ip->opcode != OP_WITH))
        return true;
    const Constant *constant = &vm->frame->routine->unit->program->constants[ip->c];
    if (ip->opcode == OP_SUBSCRIPT)
        return mark_subscript(vm->tracer, constant->string.bytes, &vm->frame->base[ip->b + 1]);
    Value *items = &vm->frame->base[ip->opcode == OP_PART ? ip->a : ip->b];
    for (const ConstantStep *step = constant->path.steps; step < constant->path.steps + constant->path.count; step++) {
        if (step->form && !mark_subscript(vm->tracer, step->form, items))
            return false;
        items += step->registers;
    }
    return true;
}
