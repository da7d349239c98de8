// Turning a tape into steps.
//
// Element-wise nodes wait, as deferred tensors do, until something else needs one. It then becomes one pass together
// with all that waits behind it. Of that pass, only the values that still have other uses are stored.
#include <string.h>

#include "tensor/compile/defer.h"
#include "tensor/compile/plan_parts.h"

enum { NO_SLOT = -1, NO_VALUE = -1 };

// From this size a value does not stay in the cache, so storing it costs about as much as computing it again.
enum { UNCACHED_SIZE = 4 << 20 };

typedef struct {
    int32_t slot;
    bool waiting;
    bool reduced;   // a reduction has computed it without storing it
    int value;      // its number in the pass that is being built
    uint64_t visit; // the last measurement that counted it
} NodeState;

typedef struct {
    Plan *plan;
    Tape *tape;
    NodeState *nodes;
    uint64_t visit;
    FusedBuilder builder;
    int32_t members[FUSED_MAX_VALUES];
    int member_count;
    size_t stored_bytes; // by reductions
    size_t copied_bytes; // of inputs, in order to update a part of them
} Scheduler;

static Tensor *tensor_at(const Scheduler *s, int32_t position) {
    return s->tape->entries[position].tensor;
}

static bool is_waiting(const Scheduler *s, int32_t position) {
    return position != OFF_TAPE && s->nodes[position].waiting;
}

// Takes the tensor over.
static int32_t add_slot(Plan *plan, Tensor *tensor, Home home, size_t place) {
    if (!tensor || !ts_reserve(&plan->slots, &plan->slot_capacity, plan->slot_count + 1, sizeof(Slot))) {
        ts_release(tensor);
        return NO_SLOT;
    }
    int32_t slot = (int32_t)plan->slot_count++;
    plan->slots[slot] = (Slot){tensor, slot, 0, home, place, plan->step_count, plan->step_count};
    return slot;
}

// Memory for the step that is added next.
static int32_t add_output(Plan *plan, const Tensor *like) {
    return add_slot(plan, ts_header(ts_type(like), &like->shape), IN_ARENA, 0);
}

// Notes that the step that is added next reads a slot.
static Tensor *use(Plan *plan, int32_t slot) {
    plan->slots[plan->slots[slot].owner].last_step = plan->step_count;
    return plan->slots[slot].tensor;
}

static Step *add_step(Plan *plan, StepKind kind, const Call *call, Tensor *out) {
    size_t inputs = (size_t)call->count * sizeof(Tensor *), attrs = call->op->attrs_size;
    char *block = ts_reserve(&plan->steps, &plan->step_capacity, plan->step_count + 1, sizeof(Step))
                      ? ts_alloc(inputs + attrs)
                      : NULL;
    if (!block)
        return NULL;
    if (inputs)
        memcpy(block, call->in, inputs);
    if (attrs)
        memcpy(block + inputs, call->attrs, attrs);
    if (call->op->hold)
        call->op->hold(block + inputs, true);
    Step *step = &plan->steps[plan->step_count++];
    *step = (Step){.kind = kind, .call = {call->op, (void *)block, call->count, block + inputs}, .out = out};
    return step;
}

static int32_t add_copy(Plan *plan, int32_t slot) {
    static const Op copy_op = {.name = "copy"};
    Tensor *source = use(plan, slot);
    int32_t copy = add_output(plan, source);
    return copy != NO_SLOT && add_step(plan, STEP_COPY, &(Call){&copy_op, &source, 1, NULL}, plan->slots[copy].tensor)
               ? copy
               : NO_SLOT;
}

// The slot of input i of a node, which is not waiting.
static int32_t input_slot(Scheduler *s, int32_t position, int i) {
    int32_t from = ts_tape_inputs(s->tape, (size_t)position)[i];
    if (from != OFF_TAPE)
        return s->nodes[from].slot;
    Tensor *constant = ts_input(tensor_at(s, position), i);
    if (ts_is_traced(constant)) {
        ts_error_set(TS_NO_VALUE, "it uses a value that an outer transform is tracing");
        return NO_SLOT;
    }
    return add_slot(s->plan, ts_detach(constant), IN_CONSTANT, 0);
}

// Adds a node's input to the pass, with all that waits behind it, and gives its number there.
static int add_to_pass(Scheduler *s, int32_t position);

static int add_operand(Scheduler *s, int32_t position, int i) {
    int32_t from = ts_tape_inputs(s->tape, (size_t)position)[i];
    if (from != OFF_TAPE)
        s->tape->entries[from].uses--;
    if (is_waiting(s, from))
        return add_to_pass(s, from);
    int32_t slot = input_slot(s, position, i);
    return slot == NO_SLOT ? NO_VALUE : ts_fused_input(&s->builder, use(s->plan, slot));
}

static int add_to_pass(Scheduler *s, int32_t position) {
    NodeState *node = &s->nodes[position];
    if (node->value != NO_VALUE)
        return node->value;
    const Tensor *y = tensor_at(s, position);
    int operands[FUSED_MAX_OPERANDS];
    for (int i = 0; i < ts_call(y)->count; i++)
        if ((operands[i] = add_operand(s, position, i)) == NO_VALUE)
            return NO_VALUE;
    s->members[s->member_count++] = position;
    return node->value = ts_fused_step(&s->builder, ts_call(y), y->dtype, operands);
}

static void begin_pass(Scheduler *s, const Tensor *like) {
    ts_fused_begin(&s->builder, like);
    s->member_count = 0;
}

// As when it runs plainly, a large value is not stored by the first reduction over it, nor by any if memory is short.
static bool is_recomputed(const Scheduler *s, int32_t position) {
    const Tensor *y = tensor_at(s, position);
    return y->size >= UNCACHED_SIZE &&
           (!s->nodes[position].reduced || !ts_defer_has_room(s->stored_bytes + ts_bytes(y)));
}

static void wait_again(Scheduler *s, int32_t position) {
    s->nodes[position].value = NO_VALUE;
    s->nodes[position].reduced = true;
    const int32_t *from = ts_tape_inputs(s->tape, (size_t)position);
    for (int i = 0; i < ts_call(tensor_at(s, position))->count; i++)
        if (from[i] != OFF_TAPE)
            s->tape->entries[from[i]].uses++;
}

// It goes backwards, since a member that waits again needs its inputs again.
static Step *end_pass(Scheduler *s, StepKind kind, const Tensor *y, Tensor *out) {
    for (int i = s->member_count; i-- > 0;) {
        int32_t position = s->members[i];
        NodeState *node = &s->nodes[position];
        if (kind == STEP_FOLD && s->tape->entries[position].uses > 0) {
            if (is_recomputed(s, position)) {
                wait_again(s, position);
                continue;
            }
            s->stored_bytes += ts_bytes(tensor_at(s, position));
        }
        node->waiting = false;
        if (s->tape->entries[position].uses == 0)
            continue;
        if ((node->slot = add_output(s->plan, tensor_at(s, position))) == NO_SLOT)
            return NULL;
        ts_fused_store(&s->builder, node->value, s->plan->slots[node->slot].tensor);
    }
    Step *step = add_step(s->plan, kind, &(Call){ts_call(y)->op, NULL, 0, ts_attrs(y)}, out);
    return step && (step->pass = ts_fused_copy(ts_fused_finish(&s->builder))) ? step : NULL;
}

static bool stop_waiting(Scheduler *s, int32_t position) {
    if (!is_waiting(s, position))
        return true;
    begin_pass(s, tensor_at(s, position));
    return add_to_pass(s, position) != NO_VALUE && end_pass(s, STEP_PASS, tensor_at(s, position), NULL);
}

static bool ready_inputs(Scheduler *s, int32_t position) {
    for (int i = 0; i < ts_call(tensor_at(s, position))->count; i++)
        if (!stop_waiting(s, ts_tape_inputs(s->tape, (size_t)position)[i]))
            return false;
    return true;
}

// The most values that the pass of a waiting node can have.
static int measure(Scheduler *s, int32_t position) {
    if (!is_waiting(s, position))
        return 1;
    if (s->nodes[position].visit == s->visit)
        return 0;
    s->nodes[position].visit = s->visit;
    const Call *call = ts_call(tensor_at(s, position));
    int cost = ts_fused_cost(call);
    for (int i = 0; i < call->count; i++)
        cost += measure(s, ts_tape_inputs(s->tape, (size_t)position)[i]);
    return cost;
}

static bool schedule_elementwise(Scheduler *s, int32_t position) {
    const Tensor *y = tensor_at(s, position);
    for (int i = 0; i < ts_call(y)->count; i++)
        if (!ts_shape_equal(&ts_input(y, i)->shape, &y->shape) &&
            !stop_waiting(s, ts_tape_inputs(s->tape, (size_t)position)[i]))
            return false;
    s->nodes[position].waiting = true;
    s->visit++;
    return measure(s, position) <= FUSED_MAX_VALUES || ready_inputs(s, position);
}

static bool schedule_fold(Scheduler *s, int32_t position) {
    const Tensor *y = tensor_at(s, position), *x = ts_input(y, 0);
    begin_pass(s, x);
    if (add_operand(s, position, 0) == NO_VALUE || (s->nodes[position].slot = add_output(s->plan, y)) == NO_SLOT)
        return false;
    Step *step = end_pass(s, STEP_FOLD, y, s->plan->slots[s->nodes[position].slot].tensor);
    if (!step || !(step->shape = ts_alloc(sizeof(Shape))))
        return false;
    ts_shape_copy(step->shape, &x->shape);
    return true;
}

static bool schedule_view(Scheduler *s, int32_t position, const Call *call, Tensor **in, int32_t base) {
    Plan *plan = s->plan;
    if (call->op->check && !add_step(plan, STEP_CHECK, call, NULL))
        return false;
    int32_t slot = add_output(plan, tensor_at(s, position));
    if (slot == NO_SLOT)
        return false;
    Tensor *view = plan->slots[slot].tensor;
    int64_t offset = 0;
    if (!call->op->view(call, view, &offset)) {
        if ((base = add_copy(plan, base)) == NO_SLOT)
            return false;
        in[0] = plan->slots[base].tensor;
        call->op->view(call, view, &offset);
    }
    view->contiguous = ts_has_contiguous_strides(view);
    plan->slots[slot].owner = plan->slots[base].owner;
    plan->slots[slot].offset = plan->slots[base].offset + (view->size ? offset * ts_dtype_size(view->dtype) : 0);
    s->nodes[position].slot = slot;
    return true;
}

// Whether a call that updates its first input is the only one to need that, which is the plan's own.
static bool can_overwrite(const Scheduler *s, int32_t position, int32_t slot) {
    int32_t from = ts_tape_inputs(s->tape, (size_t)position)[0];
    return ts_call(tensor_at(s, position))->op->updates && from != OFF_TAPE && s->tape->entries[from].uses == 1 &&
           s->plan->slots[slot].owner == slot && s->plan->slots[slot].home == IN_ARENA;
}

static bool schedule_call(Scheduler *s, int32_t position) {
    Plan *plan = s->plan;
    Call call = *ts_call(tensor_at(s, position));
    Tensor **in =
        ready_inputs(s, position) ? ts_alloc_array((size_t)call.count, sizeof(Tensor *) + sizeof(int32_t)) : NULL;
    if (!in)
        return false;
    int32_t *slots = (int32_t *)(in + call.count);
    bool ok = true;
    for (int i = 0; ok && i < call.count; i++) {
        slots[i] = input_slot(s, position, i);
        if (slots[i] != NO_SLOT && call.op->run && !call.op->strided && !plan->slots[slots[i]].tensor->contiguous)
            slots[i] = add_copy(plan, slots[i]);
        ok = slots[i] != NO_SLOT;
    }
    for (int i = 0; ok && i < call.count; i++)
        in[i] = use(plan, slots[i]);
    call.in = in;
    if (ok && call.op->view) {
        ok = schedule_view(s, position, &call, in, slots[0]);
    } else if (ok) {
        if (call.op->updates && plan->slots[slots[0]].home == IN_INPUT)
            s->copied_bytes += ts_bytes(in[0]);
        int32_t slot = s->nodes[position].slot =
            can_overwrite(s, position, slots[0]) ? slots[0] : add_output(plan, tensor_at(s, position));
        ok = slot != NO_SLOT && add_step(plan, STEP_KERNEL, &call, plan->slots[slot].tensor);
    }
    ts_free(in);
    return ok;
}

static bool schedule_node(Scheduler *s, int32_t position) {
    const Tensor *y = tensor_at(s, position);
    if (y->dtype == TS_STR)
        return ts_fail_as(TS_NO_VALUE, "it computes strings");
    const Op *op = ts_call(y)->op;
    bool reduces = op->fold || (op->run_on_pass && ts_input(y, 0)->size >= DEFER_MIN_SIZE &&
                                is_waiting(s, ts_tape_inputs(s->tape, (size_t)position)[0]));
    return op->opcode ? schedule_elementwise(s, position)
           : reduces  ? schedule_fold(s, position)
                      : schedule_call(s, position);
}

// A result is computed straight into its own memory if it is all of a value that has no other home.
static bool schedule_result(Scheduler *s, const Graph *graph, size_t index) {
    Plan *plan = s->plan;
    const Tensor *output = graph->outputs[index];
    int32_t slot = s->nodes[s->tape->outputs[index]].slot;
    const Slot *value = &plan->slots[slot], *owner = &plan->slots[value->owner];
    plan->results[index] = (Result){{ts_type(output), output->shape}, -1};
    if (value == owner && owner->home == IN_INPUT && owner->tensor->weak == output->weak) {
        plan->results[index].input = (int32_t)owner->place;
        return true;
    }
    bool is_all = owner->home == IN_ARENA && value->tensor->contiguous && value->tensor->size == owner->tensor->size;
    slot = is_all ? value->owner : add_copy(plan, slot);
    if (slot == NO_SLOT)
        return false;
    plan->slots[slot].home = IN_RESULT;
    plan->slots[slot].place = index;
    return true;
}

static bool schedule(Scheduler *s, const Graph *graph) {
    Tape *tape = s->tape;
    for (size_t position = 0; position < tape->count; position++)
        s->nodes[position] = (NodeState){.slot = NO_SLOT, .value = NO_VALUE};
    for (size_t i = 0; i < graph->placeholder_count; i++) {
        if (tape->sources[i] == OFF_TAPE)
            continue;
        const Tensor *input = graph->placeholders[i];
        if ((s->nodes[tape->sources[i]].slot =
                 add_slot(s->plan, ts_header(ts_type(input), &input->shape), IN_INPUT, i)) == NO_SLOT)
            return false;
    }
    for (int32_t position = 0; (size_t)position < tape->count; position++)
        if (tape->entries[position].needed && !tape->entries[position].is_source &&
            !(schedule_node(s, position) && ts_keep_going()))
            return false;
    if (!ts_plan_repays(s->plan, s->copied_bytes))
        return ts_fail_as(TS_NO_VALUE, "it updates a part of a large argument, which a plan would have to copy");
    // Going backwards lets one pass make several results, as an optimiser's step has.
    for (int32_t position = (int32_t)tape->count; position-- > 0;)
        if (!stop_waiting(s, position))
            return false;
    for (size_t i = 0; i < graph->output_count; i++) {
        if (tape->outputs[i] == OFF_TAPE)
            return ts_fail_as(TS_NO_VALUE, "it gives a value that an outer transform is tracing");
        if (!schedule_result(s, graph, i))
            return false;
    }
    return true;
}

bool ts_plan_schedule(Plan *plan, Tape *tape, const Graph *graph) {
    Scheduler *s = ts_alloc(sizeof *s);
    if (!s)
        return false;
    s->plan = plan;
    s->tape = tape;
    s->visit = 0;
    s->stored_bytes = s->copied_bytes = 0;
    s->nodes = ts_alloc_array(tape->count, sizeof(NodeState));
    plan->results = ts_alloc_array(graph->output_count, sizeof(Result));
    plan->result_count = graph->output_count;
    plan->node_count = tape->count;
    bool ok = s->nodes && plan->results && schedule(s, graph);
    ts_free(s->nodes);
    ts_free(s);
    return ok;
}
