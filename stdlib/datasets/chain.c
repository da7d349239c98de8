#include "stdlib/datasets/chain.h"

#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/steps.h"
#include "stdlib/datasets/sweep.h"
#include "tensor/core/compiling.h"

// Compiling is tried after so many elements, since each try reads the source from its start.
enum { FIRST_TRY = 1 << 10, LAST_TRY = 1 << 16 };

// The loop runs on *chunks* of one length, so that it is compiled once. What is left is pulled as usual.
enum { CHUNK_LENGTH = 1 << 11, MAX_ELEMENT_BYTES = 256, MAX_STAGES = 8 };

typedef struct {
    Pass *source;
    Pass *stages[MAX_STAGES]; // from the last to the first
    size_t count;
} Chain;

static Pass *input_of(const Pass *pass) {
    Value input = pass->native.held[PASS_INPUT];
    return input.kind == VALUE_NONE ? NULL : pass_of(input);
}

static ChainPart part_of(const Pass *pass) {
    return pass ? dataset_class(pass->dataset)->in_chain : CHAIN_OUTSIDE;
}

static bool find_chain(Chain *chain, Pass *pass) {
    chain->count = 0;
    for (; part_of(pass) == CHAIN_MAP || part_of(pass) == CHAIN_SCAN; pass = input_of(pass)) {
        if (chain->count == MAX_STAGES)
            return false;
        chain->stages[chain->count++] = pass;
    }
    chain->source = pass;
    while (part_of(pass) == CHAIN_PLAIN && dataset_class(pass->dataset)->role != ROLE_SOURCE)
        pass = input_of(pass);
    return part_of(pass) == CHAIN_PLAIN;
}

// ---- The loop. It has a tuple of functions and one of states, with the fold's first and then those of the stages. A
// state is wrapped in a tuple of its own, and a map has none.

static Value step_stage(Vm *vm, Value function, Value *wrapped, Value element) {
    if (wrapped->kind == VALUE_NONE)
        return vm_resolve(vm, step_call_on(vm, function, element));
    if (!tuple_own(wrapped))
        return value_abandon(element);
    Value *state = &wrapped->as.tuple->items[0];
    return step_split(vm_resolve(vm, step_call_with_state(vm, function, state, element)), state);
}

static Value step_chain(Vm *vm, Value functions, Value *states, Value element) {
    if (!tuple_own(states))
        return value_abandon(element);
    const Value *function = functions.as.tuple->items;
    Value *state = states->as.tuple->items;
    for (size_t i = functions.as.tuple->count - 1; i > 0; i--)
        element = step_stage(vm, function[i], &state[i], element);
    value_replace(state, vm_resolve(vm, step_call_with_state(vm, *function, state, element)));
    return value_failed(*state) ? FAILED : NONE;
}

static const SweepKind chain_kind = {.step = step_chain, .runs_actions = true};

static Value functions_of(const ChainFold *fold, const Chain *chain) {
    Value functions[1 + MAX_STAGES] = {fold->function};
    for (size_t i = 0; i < chain->count; i++)
        functions[1 + i] = pass_argument(chain->stages[i], chain->stages[i]->dataset->native.count - 1);
    return tuple_copy(functions, 1 + chain->count);
}

static Value states_of(const ChainFold *fold, const Chain *chain) {
    Value states[1 + MAX_STAGES] = {value_retain(fold->state)};
    for (size_t i = 0; i < chain->count; i++)
        states[1 + i] = part_of(chain->stages[i]) == CHAIN_SCAN ? tuple_copy(pass_state(chain->stages[i]), 1) : NONE;
    return tuple_of(states, 1 + chain->count);
}

// ---- The source

static bool skip_elements(Vm *vm, Pass *pass, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        Value element = pass_next(vm, pass);
        assert(element.kind != VALUE_ABSENT); // Another pass over the same source has given them.
        if (value_failed(element))
            return false;
        value_release(element);
    }
    return true;
}

static bool suits_chunk(Value element) {
    if (element.kind == VALUE_TENSOR)
        return value_is_numeric(element) && ts_bytes(element.as.tensor) <= MAX_ELEMENT_BYTES;
    return value_is_numeric(element);
}

// Gives ABSENT unless there is a whole chunk of small numeric elements.
static Value read_chunk(Vm *vm, Pass *scout) {
    Value elements = tuple_new(CHUNK_LENGTH);
    if (value_failed(elements))
        return FAILED;
    for (size_t i = 0; i < CHUNK_LENGTH; i++) {
        Value element = pass_next(vm, scout);
        if (!suits_chunk(element)) {
            value_release(elements);
            value_release(element);
            return value_failed(element) ? FAILED : ABSENT;
        }
        elements.as.tuple->items[i] = element;
    }
    value_replace(&elements, sequence_stack(elements.as.tuple->items, CHUNK_LENGTH));
    return elements;
}

// ---- Running

// Puts the fold and the passes where pulling a chunk would have left them.
static bool move_on(ChainFold *fold, const Chain *chain, const Value *states) {
    value_replace(&fold->state, value_retain(states[0]));
    for (size_t i = 0; i < chain->count; i++) {
        Pass *stage = chain->stages[i];
        if (part_of(stage) == CHAIN_SCAN)
            value_replace(pass_state(stage), value_retain(states[1 + i].as.tuple->items[0]));
        stage->taken += CHUNK_LENGTH;
        stage->given += CHUNK_LENGTH;
    }
    return skip_elements(fold->vm, chain->source, CHUNK_LENGTH);
}

// Gives none if it has folded the next chunk, and ABSENT if that is left to the stages.
static Value fold_chunk(ChainFold *fold, const Chain *chain, Pass *scout, Sweep *sweep, VmWork each) {
    sweep->items = read_chunk(fold->vm, scout);
    if (!is_element(sweep->items))
        return sweep->items;
    int64_t expected = ts_max(fold->pass->given, chain->source->dataset->length - fold->pass->given);
    Value states = states_of(fold, chain);
    if (!value_failed(states))
        value_replace(&states, sweep_all_if_hot(sweep, states, each, expected));
    value_release(sweep->items);
    if (!is_element(states))
        return states;
    bool ok = move_on(fold, chain, states.as.tuple->items);
    value_release(states);
    return ok ? NONE : FAILED;
}

// A second pass over the source, the scout, reads each chunk, so that nothing need be put back if the loop fails.
static bool fold_chunks(ChainFold *fold, const Chain *chain, Pass *scout) {
    Sweep sweep = {.vm = fold->vm, .kind = &chain_kind, .function = functions_of(fold, chain), .work = fold->work};
    if (value_failed(sweep.function))
        return false;
    VmWork each = sweep_work_of_item(&sweep, fold->pass->given);
    Value outcome = skip_elements(fold->vm, scout, chain->source->given) ? NONE : FAILED;
    while (outcome.kind == VALUE_NONE)
        outcome = fold_chunk(fold, chain, scout, &sweep, each);
    value_release(sweep.function);
    return !value_failed(outcome);
}

bool chain_fold_ahead(ChainFold *fold) {
    int64_t position = fold->pass->given;
    Chain chain;
    if ((position != FIRST_TRY && position != LAST_TRY) || !ts_compiling_enabled() || !find_chain(&chain, fold->pass))
        return true;
    Value scout = pass_start(chain.source->native.held[PASS_DATASET], &chain.source->context, false);
    bool ok = !value_failed(scout) && fold_chunks(fold, &chain, pass_of(scout));
    value_release(scout);
    return ok;
}
