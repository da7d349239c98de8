#include "interpreter/trace/outcome.h"

#include "interpreter/values/describe.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/index/sparse.h"

// A mark is ABSENT, with one of these where DEAD has 1. Its number is a position, but for a sparse tensor: that is made
// from two outputs, and the number is its height.
enum { MARK_OUTPUT = 2, MARK_SPARSE, MARK_INPUT, MARK_VARIABLE };

static Value mark(int kind, size_t number) {
    return (Value){VALUE_ABSENT, {kind}, {.integer = (int64_t)number}};
}

typedef struct {
    const StandIns *stand_ins;
    TensorList *outputs;
} Marking;

static Value mark_symbolic(const Marking *marking, Tensor *x) {
    const StandIns *stand_ins = marking->stand_ins;
    for (size_t i = 0; ts_placeholder_info(x) && i < stand_ins->inputs->tensors.count; i++)
        if (stand_ins->placeholders[i] == x)
            return mark(MARK_INPUT, i);
    if (!ts_is_sparse(x))
        return tensor_list_add(marking->outputs, ts_retain(x)) ? mark(MARK_OUTPUT, 0) : FAILED;
    if (!tensor_list_add(marking->outputs, ts_retain(ts_sparse_ids(x))))
        return FAILED;
    if (!tensor_list_add(marking->outputs, ts_retain(ts_sparse_values(x))))
        return FAILED;
    return mark(MARK_SPARSE, (size_t)ts_dim(x, 0));
}

static bool find_identical(const Value *values, size_t count, Value wanted, size_t *position) {
    for (*position = 0; *position < count; ++*position)
        if (value_is_identical(values[*position], wanted))
            return true;
    return false;
}

// A constant is handed out again by every run, so it must be a plain value, or one that the key has by its address.
static bool can_be_constant(const Inputs *inputs, Value leaf) {
    size_t position;
    if (leaf.kind == VALUE_TENSOR)
        return !ts_is_traced(leaf.as.tensor);
    if (!value_is_counted(leaf) || leaf.kind == VALUE_MODULE)
        return true;
    return find_identical(inputs->opaque.items, inputs->opaque.count, leaf, &position);
}

static Value mark_leaf(void *context, Value leaf) {
    const Marking *marking = context;
    const Tuple *variables = marking->stand_ins->variables.as.tuple;
    size_t position;
    if (value_is_symbolic(leaf))
        return mark_symbolic(marking, leaf.as.tensor);
    if (leaf.kind == VALUE_REF && find_identical(variables->items, variables->count, leaf, &position))
        return mark(MARK_VARIABLE, position);
    if (can_be_constant(marking->stand_ins->inputs, leaf))
        return value_retain(leaf);
    ts_error_set(TS_DECLINED, "the function gives %s", VALUE_DESCRIBE(leaf));
    return FAILED;
}

bool outcome_init(Outcome *outcome, const StandIns *stand_ins, Value result, Value world, TensorList *outputs) {
    Marking marking = {stand_ins, outputs};
    outcome->result = parts_map(result, mark_leaf, &marking);
    outcome->world = value_failed(outcome->result) ? FAILED : parts_map(world, mark_leaf, &marking);
    outcome->output_count = outputs->count;
    return !value_failed(outcome->world);
}

void outcome_free(Outcome *outcome) {
    value_replace(&outcome->result, NONE);
    value_replace(&outcome->world, NONE);
}

typedef struct {
    const Inputs *inputs;
    Tensor *const *next;
} Filling;

static Value fill_leaf(void *context, Value leaf) {
    Filling *filling = context;
    if (leaf.kind != VALUE_ABSENT)
        return value_retain(leaf);
    switch (leaf.prototype) {
    case MARK_OUTPUT: return value_tensor(ts_retain(*filling->next++));
    case MARK_SPARSE:
        filling->next += 2;
        return value_tensor(ts_sparse(filling->next[-2], filling->next[-1], leaf.as.integer));
    case MARK_INPUT: return value_retain(filling->inputs->tensors.items[leaf.as.integer]);
    case MARK_VARIABLE: return value_retain(filling->inputs->variables.items[leaf.as.integer]);
    default: return leaf;
    }
}

// Takes the world over. Its values are computed first, since that is what can fail.
static bool enter_world(const Inputs *inputs, Value world) {
    value_replace(&world, value_failed(world) ? FAILED : tree_detach(world));
    if (value_failed(world))
        return false;
    const Value *parts = world.as.tuple->items;
    *vm_random(inputs->subject->vm) = ts_draw_of_state(parts[WORLD_RANDOM].as.tensor);
    for (size_t i = 0; i < inputs->variables.count; i++)
        value_replace(&inputs->variables.items[i].as.ref->value, value_retain(parts[WORLD_VARIABLES + i]));
    value_release(world);
    return true;
}

Value outcome_apply(const Outcome *outcome, const Inputs *inputs, Tensor *const *outputs) {
    Filling filling = {inputs, outputs};
    Value result = parts_map(outcome->result, fill_leaf, &filling);
    if (value_failed(result) || outcome->world.kind == VALUE_NONE)
        return result;
    return enter_world(inputs, parts_map(outcome->world, fill_leaf, &filling)) ? result : value_abandon(result);
}
