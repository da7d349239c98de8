// Replacing each pullback by an augmented call and a backward one.
//
// The graph usually has the plain call too, the pullback's *primal*. The augmented call then takes its place, so that
// the forward pass runs once.
#include "tensor/control/lower.h"
#include "tensor/compile/simplify.h"
#include "tensor/control/control.h"
#include "tensor/control/frame.h"
#include "tensor/control/prune.h"
#include "tensor/control/reversal.h"

// What is known of a position on the tape.
typedef struct {
    bool lasting;
    int32_t pullback;  // for a primal, the position of its pullback; otherwise 0, where none can be
    bool *used;        // for a pullback, which of its results are
    Reversal reversal; // likewise, once its augmented call has been applied
} Place;

typedef struct {
    Tape *tape;
    Place *places;
    size_t position;
} Lowering;

static const Call *call_at(const Tape *tape, size_t position) {
    return ts_call(tape->entries[position].tensor);
}

static bool is_pullback(const Tape *tape, size_t position) {
    return tape->entries[position].needed && call_at(tape, position)->op->control == CONTROL_PULLBACK;
}

// ---- Surveying

static bool same_family(const Call *a, const Call *b) {
    if (a->op->control != b->op->control)
        return false;
    for (int i = 0; i < ts_body_count(a->op); i++)
        if (ts_bodies(a)[i]->family != ts_bodies(b)[i]->family)
            return false;
    return true;
}

static bool is_primal_of(const Tape *tape, size_t position, size_t pullback) {
    const Call *call = call_at(tape, position);
    if (!tape->entries[position].needed || !same_family(call, ts_only_call(ts_bodies(call_at(tape, pullback))[0])))
        return false;
    return ts_same_inputs(tape, position, pullback, call->count);
}

static void find_primal(const Lowering *lowering, size_t pullback) {
    for (size_t position = pullback; position-- > 0;) {
        if (!lowering->places[position].pullback && is_primal_of(lowering->tape, position, pullback)) {
            lowering->places[position].pullback = (int32_t)pullback;
            return;
        }
    }
}

// With no flags, everything is lasting.
static bool survey(const Lowering *lowering, const bool *lasting) {
    const Tape *tape = lowering->tape;
    Place *places = lowering->places;
    for (size_t i = 0; lasting && i < tape->source_count; i++)
        if (tape->sources[i] != OFF_TAPE)
            places[tape->sources[i]].lasting = lasting[i];
    for (size_t position = 0; position < tape->count; position++) {
        const Tensor *y = tape->entries[position].tensor;
        const int32_t *from = ts_tape_inputs(tape, position);
        places[position].lasting |= !lasting || (ts_call(y)->op->view && places[from[0]].lasting);
        if (tape->entries[position].needed && ts_result_index(y) >= 0 && places[from[0]].used)
            places[from[0]].used[ts_result_index(y)] = true;
        if (!is_pullback(tape, position))
            continue;
        places[position].used = tmp_flags((size_t)y->size);
        if (!places[position].used)
            return false;
        find_primal(lowering, position);
    }
    return true;
}

// ---- Lowering

// The pullback at a position, for other inputs, and without the gradients that nothing uses.
static bool tmp_narrowed(Pullback *pullback, const Lowering *lowering, size_t position, Tensor *const *in) {
    if (!ts_tmp_pullback(pullback, call_at(lowering->tape, position), in))
        return false;
    const bool *used = lowering->places[position].used;
    for (size_t i = 0; i < pullback->function->input_count; i++)
        if (pullback->wanted[i])
            pullback->wanted[i] = *used++;
    return true;
}

// Applies the augmented form of a call, for the pullback at a position.
static bool augment(const Lowering *lowering, size_t position, const Call *call, Tensor *const *inputs) {
    const int32_t *from = ts_tape_inputs(lowering->tape, position);
    bool *lasting = tmp_flags((size_t)call->count);
    Pullback pullback;
    if (!lasting || !tmp_narrowed(&pullback, lowering, position, call_at(lowering->tape, position)->in))
        return false;
    for (int i = 0; i < call->count; i++)
        lasting[i] = from[i] == OFF_TAPE || lowering->places[from[i]].lasting;
    Reversal *reversal = &lowering->places[position].reversal;
    return ts_reversal(reversal, call, &pullback, lasting) && ts_apply_augmented(reversal, inputs);
}

static Tensor *lower_primal(const Lowering *lowering, const Call *call, const Tensor *y) {
    size_t pullback = (size_t)lowering->places[lowering->position].pullback;
    if (!augment(lowering, pullback, call, call->in))
        return NULL;
    return ts_tuple(lowering->places[pullback].reversal.results, (int)y->size);
}

// For a pullback with no primal. Its function's inputs may all be known, with only a cotangent symbolic.
static bool augment_here(const Lowering *lowering, const Call *call, const Pullback *pullback) {
    Tensor **inputs = ts_tmp_spread(pullback->inputs, NULL, pullback->function->input_count);
    if (!inputs)
        return false;
    size_t first_symbolic = 0;
    while (!call->in[first_symbolic]->symbolic)
        first_symbolic++;
    if (first_symbolic >= pullback->function->input_count)
        inputs[0] = ts_tmp_anchored(inputs[0], call->in[first_symbolic]);
    return inputs[0] && augment(lowering, lowering->position, ts_only_call(pullback->function), inputs);
}

// The tuple has NULL for the results that are not used.
static Tensor *lower_pullback(const Lowering *lowering, const Call *call, const Tensor *y) {
    const Place *place = &lowering->places[lowering->position];
    Pullback pullback;
    if (!tmp_narrowed(&pullback, lowering, lowering->position, call->in))
        return NULL;
    if (!place->reversal.results && !augment_here(lowering, call, &pullback))
        return NULL;
    Tensor **gradients = ts_tmp_apply_backward(&place->reversal, &pullback);
    Tensor *tuple = gradients ? ts_tuple_new((int)y->size) : NULL;
    for (int i = 0; tuple && i < y->size; i++) {
        if (!place->used[i])
            continue;
        while (!*gradients)
            gradients++;
        ts_parts(tuple)[i] = ts_retain(*gradients++);
    }
    return tuple;
}

static Tensor *lower_node(void *context, const Call *call, const bool *on_tape, const Tensor *y, bool moved) {
    (void)on_tape;
    const Lowering *lowering = context;
    if (call->op->control == CONTROL_PULLBACK)
        return lower_pullback(lowering, call, y);
    if (lowering->places[lowering->position].pullback)
        return lower_primal(lowering, call, y);
    return call->op->lower ? call->op->lower(call) : ts_apply_like(call, y, moved);
}

static bool lower_tape(Tape *tape, Tensor *const *feeds, const bool *lasting, Tensor **results, size_t count) {
    Lowering lowering = {tape, tmp_array(tape->count, sizeof(Place)), 0};
    Replay replay;
    if (!lowering.places || !survey(&lowering, lasting) ||
        !ts_replay_begin(&replay, tape, feeds, lower_node, &lowering))
        return false;
    bool ok = true;
    for (; ok && lowering.position < tape->count; lowering.position++)
        if (ts_replay_applies(tape, lowering.position))
            ok = ts_replay_node(&replay, lowering.position);
    ts_replay_end(&replay, results, ok ? count : 0);
    return ok;
}

static Tensor **tmp_lowered_outputs(const Graph *graph, Tensor *const *feeds, const bool *lasting) {
    Tensor **results = tmp_references(graph->output_count);
    if (!results)
        return NULL;
    Tape tape;
    bool ok = ts_graph_tape(graph, false, &tape) && lower_tape(&tape, feeds, lasting, results, graph->output_count);
    ts_tape_free(&tape);
    for (size_t i = 0; ok && i < graph->output_count; i++)
        if (!results[i])
            results[i] = ts_retain(graph->outputs[i]);
    return ok ? results : NULL;
}

Body *ts_lower_anew(const Body *body, const bool *lasting) {
    BodyBuilder builder;
    if (!ts_body_begin(&builder))
        return NULL;
    Graph graph = ts_body_graph(body);
    bool ok = ts_body_inputs_like(&builder, body->inputs, body->input_count) &&
              ts_body_outputs(&builder, tmp_lowered_outputs(&graph, builder.body->inputs, lasting), body->output_count);
    return ts_body_end(&builder, ok);
}

Body *ts_lowered_body(Body *body) {
    if (!ts_body_traits(body)->has_pullback)
        return body;
    Recipe recipe = {.kind = DERIVED_LOWERED};
    Body *known = ts_derived_body(body, &recipe);
    return known ? known : ts_keep_derived_body(body, &recipe, ts_lower_anew(body, NULL));
}

// ---- Plans

// What a graph has among its nodes.
typedef struct {
    bool bodies, pullbacks;
} Contents;

static bool find_contents(const Graph *graph, Contents *contents) {
    Listing listing;
    if (!ts_tmp_listing(&listing, graph, graph->trace ? graph->trace->start_serial : 0))
        return false;
    for (size_t position = 0; position < listing.count; position++) {
        const Call *call = ts_call(listing.nodes[position]);
        for (int i = 0; !ts_is_leaf(&listing, listing.nodes[position]) && i < ts_body_count(call->op); i++) {
            contents->bodies = true;
            contents->pullbacks |= call->op->control == CONTROL_PULLBACK;
            contents->pullbacks |= ts_body_traits(ts_bodies(call)[i])->has_pullback;
        }
    }
    return true;
}

static Tensor **tmp_lowered_in_place(const Graph *graph) {
    return tmp_lowered_outputs(graph, graph->placeholders, NULL);
}

// Replaces a graph by another on the same placeholders, and so with the same gaps. The trace must be freed.
static bool rewrite(Graph *graph, Trace *trace, Tensor **(*tmp_outputs)(const Graph *)) {
    ts_trace_begin(trace);
    graph->outputs = tmp_outputs(graph);
    ts_trace_end(trace);
    graph->trace = trace;
    return graph->outputs != NULL;
}

// Lowers and prunes the graph, whose outputs are then the references in `outputs`.
static bool prepare(Graph *graph, Trace traces[2], Tensor **outputs) {
    Contents contents = {0};
    TmpMark mark = ts_tmp_mark();
    bool ok = find_contents(graph, &contents);
    if (ok && contents.pullbacks)
        ok = rewrite(graph, &traces[0], tmp_lowered_in_place);
    if (ok && contents.bodies)
        ok = rewrite(graph, &traces[1], ts_tmp_pruned_outputs);
    for (size_t i = 0; ok && i < graph->output_count; i++)
        outputs[i] = ts_retain(graph->outputs[i]);
    graph->outputs = outputs;
    ts_tmp_end(mark, NULL);
    return ok;
}

static Plan *plan_lowered(const Graph *original, Plan *(*make)(const Graph *)) {
    Graph graph = *original;
    Trace traces[2] = {0};
    Tensor **outputs = ts_alloc_zeroed(graph.output_count, sizeof(Tensor *));
    if (!outputs)
        return NULL;
    Plan *plan = prepare(&graph, traces, outputs) ? make(&graph) : NULL;
    ts_trace_free(&traces[0]);
    ts_trace_free(&traces[1]);
    ts_release_all(outputs, graph.output_count);
    ts_free(outputs);
    return plan;
}

Plan *ts_plan_lowered(const Graph *graph) {
    return plan_lowered(graph, ts_plan_new);
}

Plan *ts_plan_of_body(Body *body) {
    Plan **plan = ts_body_plan(body);
    Graph graph = ts_body_graph(body);
    if (!*plan)
        *plan = plan_lowered(&graph, ts_plan_required);
    return *plan;
}
