#include "interpreter/trace/tracer.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/state.h"
#include "tensor/graph/tape.h"

// Recursion that depends on data has no end in a trace, and is stopped by these.
enum { MAX_DEPTH = 64, MAX_FORKS = 20000 };

void tracer_open(Vm *vm, Tracer *tracer, TraceMode mode, Value variables) {
    assert(!vm->tracer);
    *tracer = (Tracer){.mode = mode, .start_serial = ts_last_serial(), .variables = value_retain(variables)};
    vm->tracer = tracer;
}

void tracer_close(Vm *vm) {
    assert(vm->tracer->depth == 0);
    value_replace(&vm->tracer->variables, NONE);
    value_replace(&vm->tracer->unrun_action, NONE);
    vm->tracer = NULL;
}

Tracer *vm_tracer(const Vm *vm) {
    return vm->tracer;
}

bool tracer_descend(Tracer *tracer) {
    if (tracer->depth == MAX_DEPTH) {
        tracer->exhausted = true;
        return ts_decline("branches on data are nested more than %d deep" HINT
                          "recursion that depends on data compiles only if a function calls itself last",
                          MAX_DEPTH);
    }
    if (tracer->forks + tracer->loops >= MAX_FORKS) {
        tracer->exhausted = true;
        return ts_decline("the function takes more than %d branches and loops", MAX_FORKS);
    }
    tracer->depth++;
    return true;
}

size_t tracer_variable_count(const Tracer *tracer) {
    return tracer->variables.kind == VALUE_TUPLE ? tracer->variables.as.tuple->count : 0;
}

static Ref *variable_at(const Tracer *tracer, size_t position) {
    return tracer->variables.as.tuple->items[position].as.ref;
}

bool tracer_adopt(Tracer *tracer, Value variable) {
    if (tracer->variables.kind != VALUE_TUPLE)
        return ts_decline("it makes a variable");
    return tuple_push(&tracer->variables, value_retain(variable));
}

bool tracer_admits(const Tracer *tracer, const Ref *ref) {
    for (size_t i = tracer_variable_count(tracer); i-- > 0;)
        if (variable_at(tracer, i) == ref)
            return true;
    return ts_decline("it uses a variable that is neither among its arguments nor captured");
}

bool tracer_forget_variables(Tracer *tracer, size_t count) {
    bool unheld = true;
    while (tracer_variable_count(tracer) > count) {
        Tuple *variables = tracer->variables.as.tuple;
        assert(value_is_unique(tracer->variables)); // tracer_adopt has added to it.
        Value last = value_take(&variables->items[variables->count - 1]);
        variables->count--;
        unheld &= value_is_unique(last);
        value_release(last);
    }
    return unheld;
}

Value world_capture(Vm *vm, size_t count) {
    Value world = tuple_new(WORLD_VARIABLES + count);
    if (value_failed(world))
        return FAILED;
    Value *items = world.as.tuple->items;
    if (vm->random.traced)
        items[WORLD_RANDOM] = value_tensor(ts_retain(vm->random.traced));
    if (vm->tracer->has_globals)
        items[WORLD_GLOBALS] = value_retain(vm->globals);
    for (size_t i = 0; i < count; i++)
        items[WORLD_VARIABLES + i] = value_retain(variable_at(vm->tracer, i)->value);
    return world;
}

void world_install(Vm *vm, Value world) {
    if (value_is_dead(world))
        return;
    const Tuple *parts = world.as.tuple;
    if (parts->items[WORLD_RANDOM].kind == VALUE_TENSOR)
        ts_stream_trace(&vm->random, parts->items[WORLD_RANDOM].as.tensor);
    if (parts->items[WORLD_GLOBALS].kind == VALUE_RECORD)
        value_replace(&vm->globals, value_retain(parts->items[WORLD_GLOBALS]));
    for (size_t i = WORLD_VARIABLES; i < parts->count; i++)
        value_replace(&variable_at(vm->tracer, i - WORLD_VARIABLES)->value, value_retain(parts->items[i]));
}

bool tensor_can_be_pinned(const Tensor *input) {
    if (ts_rank(input) == 0)
        return input->weak || input->dtype == TS_BOOL;
    return input->weak && input->dtype == TS_I64 && input->size <= TS_MAX_RANK;
}

bool tracer_is_pinnable_input(const Tracer *tracer, const Tensor *x) {
    if (!tracer->makes_plan || !ts_placeholder_info(x))
        return false;
    return ts_node(x)->serial <= tracer->start_serial && tensor_can_be_pinned(x);
}

bool tracer_can_pin(const Tracer *tracer, Tensor *needed) {
    if (needed->size > 1)
        return false;
    Tape tape;
    bool can = ts_tape_record(&tape, TAPE_EVERYTHING, NULL, 0, &needed, 1);
    for (size_t i = 0; can && i < tape.count; i++) {
        const Tensor *x = tape.entries[i].tensor;
        can = !ts_placeholder_info(x) || tracer_is_pinnable_input(tracer, x);
    }
    ts_tape_free(&tape);
    return can;
}

void trace_pass_outwards(const Trace *inner) {
    if (inner->needed)
        ts_trace_need(inner->needed);
    ts_trace_note_inexact_error();
}
