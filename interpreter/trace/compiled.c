#include "interpreter/trace/compiled.h"

#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/state.h"
#include "tensor/control/control.h"
#include "tensor/transforms/custom.h"

enum { MAX_TRACES = 32 };

// ---- The key

Compiled *compiled_new(const Inputs *inputs) {
    Compiled *compiled = ts_alloc_zeroed(1, sizeof *compiled);
    if (!compiled)
        return NULL;
    compiled->word_count = inputs->word_count;
    compiled->input_count = inputs->tensors.count;
    compiled->words = ts_alloc_array(compiled->word_count, sizeof(uint64_t));
    compiled->pinned = ts_alloc_zeroed(compiled->input_count, sizeof(Tensor *));
    compiled->opaque = tuple_copy(inputs->opaque.items, inputs->opaque.count);
    if (!compiled->words || !compiled->pinned || value_failed(compiled->opaque)) {
        compiled_free(compiled);
        return NULL;
    }
    memcpy(compiled->words, inputs->words, compiled->word_count * sizeof(uint64_t));
    return compiled;
}

static void graph_free(KeptGraph *graph) {
    if (graph->placeholders)
        ts_release_all(graph->placeholders, graph->placeholder_count);
    ts_free(graph->placeholders);
    tensor_list_free(&graph->outputs);
    ts_trace_free(&graph->trace);
    *graph = (KeptGraph){0};
}

static Graph graph_of(const KeptGraph *kept) {
    return (Graph){kept->placeholders, kept->outputs.items, kept->placeholder_count, kept->outputs.count, &kept->trace};
}

void compiled_free(Compiled *compiled) {
    if (!compiled)
        return;
    if (compiled->pinned)
        ts_release_all(compiled->pinned, compiled->input_count);
    ts_plan_free(compiled->plan);
    value_release(compiled->opaque);
    graph_free(&compiled->graph);
    outcome_free(&compiled->outcome);
    ts_free(compiled->words);
    ts_free(compiled->pinned);
    ts_free(compiled->scratch);
    ts_free(compiled);
}

// On the host, and contiguous.
static Tensor *elements_of(Value input) {
    return input.kind == VALUE_TENSOR ? ts_values(input.as.tensor) : value_to_tensor(input);
}

// A constant in its place would lose the gradient.
static bool is_tracked(Value input) {
    return input.kind == VALUE_TENSOR && ts_is_traced(input.as.tensor);
}

// Each plan in the cache may be asked, so a number is compared without making a tensor of it.
static bool has_value(Value input, const Tensor *pinned) {
    if (input.kind == VALUE_INT || input.kind == VALUE_FLOAT) {
        assert(ts_bytes(pinned) == sizeof input.as.integer);
        return memcmp(&input.as.integer, pinned->data, sizeof input.as.integer) == 0;
    }
    Tensor *x = is_tracked(input) ? NULL : elements_of(input);
    bool same = x && memcmp(x->data, pinned->data, ts_bytes(x)) == 0;
    ts_release(x);
    return same;
}

bool compiled_matches(const Compiled *compiled, const Inputs *inputs) {
    if (compiled->word_count != inputs->word_count)
        return false;
    if (memcmp(compiled->words, inputs->words, compiled->word_count * sizeof(uint64_t)) != 0)
        return false;
    for (size_t i = 0; i < compiled->input_count; i++)
        if (compiled->pinned[i] && !has_value(inputs->tensors.items[i], compiled->pinned[i]))
            return false;
    return true;
}

static bool pin_sources(Compiled *compiled, const Inputs *inputs, const Tape *tape) {
    const KeptGraph *graph = &compiled->graph;
    bool any = false;
    for (size_t i = 0; tape->count > 0 && i < graph->placeholder_count; i++) {
        if (tape->sources[i] == OFF_TAPE)
            continue;
        if (!tensor_can_be_pinned(graph->placeholders[i]) || is_tracked(inputs->tensors.items[i]))
            return false;
        any = true;
    }
    for (size_t i = 0; any && i < compiled->input_count; i++) {
        if (tape->sources[i] == OFF_TAPE)
            continue;
        compiled->pinned[i] = elements_of(inputs->tensors.items[i]);
        if (!compiled->pinned[i])
            return false;
    }
    return any;
}

// Pins the inputs that one number depends on, if they all can be.
static bool pin(Compiled *compiled, const Inputs *inputs, Tensor *needed) {
    const KeptGraph *graph = &compiled->graph;
    if (needed->size > 1)
        return false;
    Tape tape;
    bool ok = ts_tape_record(&tape, TAPE_VALUE, graph->placeholders, graph->placeholder_count, &needed, 1);
    if (ok)
        ok = pin_sources(compiled, inputs, &tape);
    ts_tape_free(&tape);
    return ok;
}

// ---- Building

static size_t feed_count(const Inputs *inputs) {
    return inputs->tensors.count + inputs->subject->running;
}

// An input, or after those the state of the random stream.
static Tensor *feed_at(const Inputs *inputs, size_t i) {
    if (i < inputs->tensors.count)
        return value_to_tensor(inputs->tensors.items[i]);
    return ts_stream_state(vm_random_stream(inputs->subject->vm));
}

static bool make_placeholders(Compiled *compiled, const Inputs *inputs) {
    KeptGraph *graph = &compiled->graph;
    graph->placeholders = ts_alloc_zeroed(feed_count(inputs), sizeof(Tensor *));
    if (!graph->placeholders)
        return false;
    graph->placeholder_count = feed_count(inputs);
    for (size_t i = 0; i < graph->placeholder_count; i++) {
        if (i < compiled->input_count && compiled->pinned[i])
            continue;
        Tensor *x = feed_at(inputs, i);
        graph->placeholders[i] = x ? ts_placeholder_for(x) : NULL;
        ts_release(x);
        if (!graph->placeholders[i])
            return false;
    }
    return true;
}

static Value trace_call(const Subject *copy) {
    Tracer *tracer = vm_tracer(copy->vm);
    bool is_walked = copy->function.kind == VALUE_CLOSURE && tracer->mode != TRACE_STRAIGHT;
    if (is_walked)
        tracer->ending.kind = copy->running ? ENDING_RESOLVE : ENDING_UNRUN;
    const Arguments *arguments = &copy->arguments;
    Value result = vm_call_named(copy->vm, copy->function, arguments->values, arguments->count, arguments->named);
    return copy->running && !is_walked ? vm_resolve(copy->vm, result) : result;
}

// One try at tracing.
typedef struct {
    Compiled *compiled;
    const Inputs *inputs;
    TraceMode mode;
    Setback setback;
    bool pinned_more; // so that another try may get further
    bool had_control; // it met a branch or a loop, or a limit of the walk, so that it might work if it were unrolled
} Attempt;

static void add_hint(const Tracer *tracer, const Trace *trace) {
    if (strstr(ts_error_message(), HINT))
        return;
    if (ts_error_status() == TS_NO_VALUE && trace->needed)
        ts_error_set(TS_NO_VALUE,
                     "%s" HINT
                     "in compiled code, a shape, the length of a slice or a position in a tuple cannot depend on data",
                     ts_error_message());
    else if (ts_error_status() == TS_DECLINED && *tracer->unrolled &&
             (tracer->exhausted || trace->nodes > TRACE_MAX_NODES))
        ts_error_set(TS_DECLINED, "%s" HINT "a loop is unrolled, since %s", ts_error_message(), tracer->unrolled);
}

// Gives a tuple of the result and the world.
static Value trace_copy(Attempt *attempt, Value values) {
    KeptGraph *graph = &attempt->compiled->graph;
    Value *items = values.as.tuple->items;
    Subject copy = *attempt->inputs->subject;
    copy.function = items[COPY_FUNCTION];
    copy.arguments = (Arguments){items + COPY_POSITIONAL, copy.arguments.count, items[COPY_NAMED]};

    Tracer tracer;
    tracer_open(copy.vm, &tracer, attempt->mode, copy.running ? items[COPY_VARIABLES] : NONE);
    tracer.makes_plan = true;
    tracer.avoids_windows = copy.avoids_windows;
    if (copy.running)
        ts_stream_trace(&copy.vm->random, graph->placeholders[graph->placeholder_count - 1]);
    ts_trace_begin(&graph->trace);
    Value result = copy.trace ? copy.trace(&copy) : trace_call(&copy);
    // A plain run would have changed variables and drawn numbers before it failed.
    if (copy.running)
        ts_trace_note_inexact_error();
    ts_trace_end(&graph->trace);
    if (value_failed(result))
        add_hint(&tracer, &graph->trace);
    Value world = copy.running ? world_capture(copy.vm, attempt->inputs->variables.count) : NONE;
    ts_stream_trace(&copy.vm->random, NULL);
    attempt->had_control = tracer_had_control(&tracer);
    tracer_close(copy.vm);
    return TUPLE_OF(result, world);
}

static bool choose_form(Compiled *compiled, const StandIns *stand_ins, Value result, Value world) {
    const Inputs *inputs = stand_ins->inputs;
    if (value_is_action(result) && !inputs->subject->running) {
        compiled->form = COMPILED_ACTION;
        return true;
    }
    if (!outcome_init(&compiled->outcome, stand_ins, result, world, &compiled->graph.outputs))
        return false;
    compiled->scratch = ts_alloc_array(feed_count(inputs) + compiled->outcome.output_count, sizeof(Tensor *));
    if (!compiled->scratch)
        return false;
    Graph graph = graph_of(&compiled->graph);
    compiled->plan = inputs->tracked ? NULL : ts_plan_lowered(&graph);
    if (compiled->plan || inputs->tracked)
        compiled->form = inputs->tracked ? COMPILED_GRAPH : COMPILED_PLAN;
    return compiled->form != COMPILED_NOTHING;
}

static void judge_trace(Attempt *attempt) {
    const Trace *trace = &attempt->compiled->graph.trace;
    attempt->setback = setback_judge(trace);
    if (ts_error_status() == TS_NO_VALUE && trace->needed)
        attempt->pinned_more = pin(attempt->compiled, attempt->inputs, trace->needed);
}

static bool trace_values(Attempt *attempt, Value values) {
    RuleWatch watch;
    ts_rule_watch_begin(&watch);
    Value traced = trace_copy(attempt, values);
    ts_rule_watch_end(&watch);
    if (value_failed(traced)) {
        judge_trace(attempt);
        return false;
    }
    const Value *parts = traced.as.tuple->items;
    StandIns stand_ins = {attempt->inputs, attempt->compiled->graph.placeholders,
                          values.as.tuple->items[COPY_VARIABLES]};
    // Such a rule may have captured a placeholder, for which a replay has no value.
    bool ok = !attempt->inputs->tracked || !watch.saw_symbolic ||
              ts_decline("a gradient is being taken through a `custom_grad` in it" HINT
                         "put `jit` outside, as in `jit(grad(f))`");
    ok = ok && choose_form(attempt->compiled, &stand_ins, parts[0], parts[1]);
    if (!ok)
        attempt->setback = setback_judge(NULL);
    value_release(traced);
    return ok;
}

// They could be part of a cycle.
static void empty_variables(Value variables) {
    for (size_t i = 0; i < variables.as.tuple->count; i++)
        value_replace(&variables.as.tuple->items[i].as.ref->value, NONE);
}

static bool trace_once(Attempt *attempt) {
    Compiled *compiled = attempt->compiled;
    attempt->setback = SETBACK_DECLINED; // for lack of memory
    attempt->pinned_more = false;
    Value values = FAILED;
    if (make_placeholders(compiled, attempt->inputs))
        values = inputs_substitute(attempt->inputs, compiled->graph.placeholders);
    bool ok = !value_failed(values) && trace_values(attempt, values);
    if (!value_failed(values))
        empty_variables(values.as.tuple->items[COPY_VARIABLES]);
    value_release(values);
    if (compiled->form != COMPILED_GRAPH)
        graph_free(&compiled->graph);
    if (!ok) {
        outcome_free(&compiled->outcome);
        ts_free(compiled->scratch);
        compiled->scratch = NULL;
    }
    return ok;
}

static bool trace_and_pin(Attempt *attempt) {
    Vm *vm = attempt->inputs->subject->vm;
    int notes = vm_profile_note_count(vm);
    for (int traces = 1; !trace_once(attempt); traces++) {
        vm_profile_withdraw_notes(vm, notes);
        if (!attempt->pinned_more || traces == MAX_TRACES)
            return false;
        vm_clear_error(vm);
    }
    return true;
}

// If this is declined too, the first reason is the one to give. Not inlined, since the saved error is large.
__attribute__((noinline)) static bool trace_unrolled(Attempt *attempt) {
    Vm *vm = attempt->inputs->subject->vm;
    Setback first = attempt->setback;
    SavedError saved;
    setback_save(vm, &saved);
    attempt->mode = TRACE_STRAIGHT;
    if (trace_and_pin(attempt))
        return true;
    if (attempt->setback == SETBACK_DECLINED) {
        setback_restore(vm, &saved);
        attempt->setback = first == SETBACK_DECLINED ? first : SETBACK_UNLOCATED;
    }
    return false;
}

bool compiled_build(Compiled *compiled, const Inputs *inputs, Setback *setback) {
    Attempt attempt = {.compiled = compiled, .inputs = inputs, .mode = inputs->subject->mode};
    bool ok = trace_and_pin(&attempt);
    if (!ok && attempt.mode == TRACE_CONTROL && attempt.had_control && ts_error_status() != TS_INTERRUPTED)
        ok = trace_unrolled(&attempt);
    *setback = attempt.setback;
    return ok;
}

void compiled_list(const Compiled *compiled, Vm *vm, const char *what) {
    FILE *out = vm_plan_listing(vm);
    if (!out || compiled->form == COMPILED_ACTION)
        return;
    if (compiled->form == COMPILED_GRAPH) {
        fprintf(out, "graph for %s at %s, through which a gradient is taken\n", what, vm_place(vm).text);
        return;
    }
    fprintf(out, "plan for %s at %s\n", what, vm_place(vm).text);
    ts_plan_print(compiled->plan, out);
}

// ---- Running

// A plan reads contiguous inputs, so it needs a copy of any other view.
static size_t bytes_to_copy(const Inputs *inputs) {
    size_t bytes = 0;
    for (size_t i = 0; i < inputs->tensors.count; i++) {
        Value input = inputs->tensors.items[i];
        if (input.kind != VALUE_TENSOR || input.as.tensor->contiguous)
            continue;
        if (__builtin_add_overflow(bytes, ts_bytes(input.as.tensor), &bytes))
            return SIZE_MAX;
    }
    return bytes;
}

bool compiled_repays(const Compiled *compiled, const Inputs *inputs) {
    return compiled->form != COMPILED_PLAN || ts_plan_repays(compiled->plan, bytes_to_copy(inputs));
}

// Computed and contiguous, wherever it lies.
static Tensor *plan_feed(const Inputs *inputs, size_t i) {
    if (i == inputs->tensors.count || inputs->tensors.items[i].kind != VALUE_TENSOR)
        return feed_at(inputs, i);
    Tensor *x = inputs->tensors.items[i].as.tensor;
    if (!ts_compute(x))
        return NULL;
    return x->contiguous ? ts_computed(x) : ts_contiguous_copy(x);
}

static bool run_form(const Compiled *compiled, Tensor *const *feeds, Tensor **outputs) {
    if (compiled->form == COMPILED_PLAN)
        return ts_plan_run(compiled->plan, feeds, outputs);
    Graph graph = graph_of(&compiled->graph);
    return ts_replay(&graph, feeds, outputs);
}

Value compiled_run(const Compiled *compiled, const Inputs *inputs) {
    assert(compiled->form == COMPILED_PLAN || compiled->form == COMPILED_GRAPH);
    Vm *vm = inputs->subject->vm;
    uint64_t prints = vm->prints_made;
    Tensor **feeds = compiled->scratch;
    Tensor **outputs = feeds + feed_count(inputs);
    size_t ready = 0;
    for (; ready < feed_count(inputs); ready++) {
        feeds[ready] = compiled->form == COMPILED_PLAN ? plan_feed(inputs, ready) : feed_at(inputs, ready);
        if (!feeds[ready])
            break;
    }
    Value result = FAILED;
    if (ready == feed_count(inputs) && run_form(compiled, feeds, outputs)) {
        result = outcome_apply(&compiled->outcome, inputs, outputs);
        ts_release_all(outputs, compiled->outcome.output_count);
    }
    ts_release_all(feeds, ready);
    if (value_failed(result))
        vm->prints_made = prints;
    return result;
}
