// Bodies for derivatives, which run after the original has made its checks and had its effects.
#include "tensor/control/lower.h"
#include "tensor/control/nodes.h"

static bool build_silent(BodyBuilder *builder, const Body *body) {
    Graph graph = ts_body_graph(body);
    graph.trace = NULL;
    Listing listing;
    if (!ts_tmp_listing(&listing, &graph, body->trace.start_serial))
        return false;
    if (!ts_body_inputs_like(builder, body->inputs, body->input_count))
        return false;
    Tensor **values = ts_tmp_values(&listing, body->inputs, builder->body->inputs, body->input_count);
    if (!values)
        return false;
    for (size_t position = 0; position < listing.count; position++) {
        const Tensor *node = listing.nodes[position];
        Call call = *ts_call(node);
        if (ts_body_count(call.op) > 0) {
            call.in = ts_tmp_counterpart_inputs(&listing, values, node);
            values[position] = call.in ? ts_tmp(ts_apply_changed(&call, ts_silent_body)) : NULL;
        } else if (!values[position]) {
            values[position] = ts_tmp_copy_of_node(&listing, values, node);
        }
        if (!values[position])
            return false;
    }
    ts_body_drop_checks(builder, 0);
    builder->body->family = body->family;
    return ts_body_outputs(builder, ts_tmp_counterparts(&listing, values, body->outputs, body->output_count),
                           body->output_count);
}

Body *ts_silent_body(Body *body) {
    if (!ts_body_can_fail(body))
        return body;
    Recipe recipe = {.kind = DERIVED_SILENT};
    Body *known = ts_derived_body(body, &recipe);
    BodyBuilder builder;
    if (known || !ts_body_begin(&builder))
        return known;
    bool ok = build_silent(&builder, body);
    return ts_keep_derived_body(body, &recipe, ts_body_end(&builder, ok));
}
