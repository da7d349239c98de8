#include "tensor/control/lower.h"
#include "tensor/control/control.h"
#include "tensor/control/nodes.h"

static Tensor *lower_node(void *context, const Call *call, const bool *on_tape, const Tensor *y, bool moved) {
    (void)context, (void)on_tape;
    return call->op->lower ? call->op->lower(call) : ts_apply_like(call, y, moved);
}

static Tensor *silence_node(void *context, const Call *call, const bool *on_tape, const Tensor *y, bool moved) {
    (void)context, (void)on_tape;
    if (call->op->control == CONTROL_HOST)
        return ts_bool(true);
    return ts_body_count(call->op) ? ts_apply_changed(call, ts_silent_body) : ts_apply_like(call, y, moved);
}

static bool replay_by_rule(const Graph *graph, Tensor *const *feeds, ReplayRule rule, Tensor **results) {
    Tape tape;
    bool ok = ts_graph_tape(graph, false, &tape);
    if (ok)
        ok = ts_replay_tape(&tape, feeds, rule, NULL, results, graph->output_count);
    ts_tape_free(&tape);
    for (size_t i = 0; ok && i < graph->output_count; i++)
        if (!results[i])
            results[i] = ts_retain(graph->outputs[i]);
    return ok;
}

static Body *rewrite(const Graph *graph, ReplayRule rule) {
    BodyBuilder builder;
    if (!ts_body_begin(&builder))
        return NULL;
    Tensor **outputs = tmp_references(graph->output_count);
    bool ok = outputs && ts_body_inputs_like(&builder, graph->placeholders, graph->placeholder_count);
    ok = ok && replay_by_rule(graph, builder.body->inputs, rule, outputs);
    ok = ok && ts_body_outputs(&builder, outputs, graph->output_count);
    return ts_body_end(&builder, ok);
}

Body *ts_lower_graph(const Graph *graph) {
    return rewrite(graph, lower_node);
}

static Body *rewritten_body(Body *body, DerivedKind kind, ReplayRule rule) {
    Recipe recipe = {.kind = kind};
    Body *known = ts_derived_body(body, &recipe);
    if (known)
        return known;
    Graph graph = ts_body_graph(body);
    return ts_keep_derived_body(body, &recipe, rewrite(&graph, rule));
}

Body *ts_lowered_body(Body *body) {
    if (!ts_body_traits(body)->has_pullback)
        return body;
    Body *lowered = rewritten_body(body, DERIVED_LOWERED, lower_node);
    if (lowered)
        lowered->family = body->family;
    return lowered;
}

Body *ts_silent_body(Body *body) {
    return body->calls_host ? rewritten_body(body, DERIVED_SILENT, silence_node) : body;
}

static bool holds_pullback(const Call *call) {
    for (int i = 0; i < ts_body_count(call->op); i++)
        if (call->op->control == CONTROL_PULLBACK || ts_body_traits(ts_bodies(call)[i])->has_pullback)
            return true;
    return false;
}

static bool needs_lowering(const Graph *graph, bool *needed) {
    TmpMark mark = ts_tmp_mark();
    Listing listing;
    bool ok = tmp_listing(&listing, graph, graph->trace ? graph->trace->start_serial : 0);
    *needed = false;
    for (size_t i = 0; ok && i < listing.count; i++)
        *needed |= !ts_is_leaf(&listing, listing.nodes[i]) && holds_pullback(ts_call(listing.nodes[i]));
    ts_tmp_end(mark, NULL);
    return ok;
}

// The lowered graph keeps the placeholders, and with them their gaps.
static Plan *plan_with_lowering(const Graph *graph) {
    Tensor **outputs = ts_alloc_zeroed(graph->output_count, sizeof(Tensor *));
    if (!outputs)
        return NULL;
    Trace trace;
    ts_trace_begin(&trace);
    bool ok = replay_by_rule(graph, graph->placeholders, lower_node, outputs);
    ts_trace_end(&trace);
    Graph lowered = {graph->placeholders, outputs, graph->placeholder_count, graph->output_count, &trace};
    Plan *plan = ok ? ts_plan_new(&lowered) : NULL;
    ts_trace_free(&trace);
    ts_release_all(outputs, graph->output_count);
    ts_free(outputs);
    return plan;
}

Plan *ts_plan_lowered(const Graph *graph) {
    bool needed;
    if (!needs_lowering(graph, &needed))
        return NULL;
    return needed ? plan_with_lowering(graph) : ts_plan_new(graph);
}
