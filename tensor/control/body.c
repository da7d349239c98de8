#include <math.h>
#include <string.h>

#include "tensor/backend/primitives/nn.h"
#include "tensor/control/body.h"
#include "tensor/control/nodes.h"
#include "tensor/transforms/custom.h"

// The bytes of the recipe follow it.
typedef struct Kept {
    struct Kept *next;
    Recipe recipe;
    Derivation derivation;
} Kept;

typedef struct Derived {
    uint64_t number;
    BodyTraits traits;
    Kept *kept;
    Plan *plan;
    const Backend *backend; // of the plan
} Derived;

static Body *body_new(void) {
    static _Thread_local uint64_t bodies_made;
    Body *body = ts_alloc_zeroed(1, sizeof(Body) + sizeof(Derived));
    if (!body)
        return NULL;
    body->refs = 1;
    body->derived = (Derived *)(body + 1);
    body->derived->number = ++bodies_made;
    body->family = body->derived->number;
    return body;
}

bool ts_is_quick(IrOpcode opcode) {
    switch (opcode) {
    case IR_NEG:
    case IR_ABS:
    case IR_SIGN:
    case IR_SQUARE:
    case IR_FLOOR:
    case IR_CEIL:
    case IR_RELU:
    case IR_REAL:
    case IR_IMAG:
    case IR_CONJ:
    case IR_CAST:
    case IR_NOT:
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
    case IR_MAXIMUM:
    case IR_MINIMUM:
    case IR_AND:
    case IR_OR:
    case IR_COMPLEX:
    case IR_SCALE:
    case IR_RELU_GRAD:
    case IR_WHERE:
    case IR_EQUAL:
    case IR_NOT_EQUAL:
    case IR_LESS:
    case IR_LESS_EQUAL: return true;
    default: return false;
    }
}

const BodyTraits *ts_body_traits(const Body *body) {
    return &body->derived->traits;
}

uint64_t ts_body_number(const Body *body) {
    return body->derived->number;
}

Body *ts_body_retain(Body *body) {
    if (body)
        body->refs++;
    return body;
}

void ts_derivation_release(const Derivation *derivation) {
    for (int i = 0; i < MAX_DERIVED_BODIES; i++)
        ts_body_release(derivation->bodies[i]);
    ts_release(derivation->notes);
}

void ts_body_release(Body *body) {
    if (!body || --body->refs > 0)
        return;
    while (body->derived->kept) {
        Kept *kept = body->derived->kept;
        body->derived->kept = kept->next;
        ts_derivation_release(&kept->derivation);
        ts_free(kept);
    }
    ts_plan_free(body->derived->plan);
    ts_trace_free(&body->trace);
    ts_release_all(body->outputs, body->output_count);
    ts_release_all(body->inputs, body->input_count);
    ts_free(body->outputs);
    ts_free(body->inputs);
    ts_free(body);
}

static bool share_tensors(Tensor *const *tensors, size_t count, Tensor ***shared, size_t *shared_count) {
    *shared = ts_alloc_array(count, sizeof(Tensor *));
    if (!*shared)
        return false;
    for (size_t i = 0; i < count; i++)
        (*shared)[i] = ts_retain(tensors[i]);
    *shared_count = count;
    return true;
}

Body *ts_body_twin(const Body *body) {
    Body *twin = body_new();
    if (!twin)
        return NULL;
    twin->nodes = body->nodes;
    twin->calls_host = body->calls_host;
    twin->pushes = body->pushes;
    twin->leaves_frames = body->leaves_frames;
    twin->family = body->family;
    twin->derived->traits = body->derived->traits;
    const Trace *trace = &body->trace;
    twin->trace.start_serial = trace->start_serial;
    if (share_tensors(body->inputs, body->input_count, &twin->inputs, &twin->input_count) &&
        share_tensors(body->outputs, body->output_count, &twin->outputs, &twin->output_count) &&
        share_tensors(trace->fallible, trace->fallible_count, &twin->trace.fallible, &twin->trace.fallible_count))
        return twin;
    ts_body_release(twin);
    return NULL;
}

Tensor **ts_tmp_body_outputs(const Body *body, Tensor *const *inputs) {
    if (!body || !inputs)
        return NULL;
    Graph graph = ts_body_graph(body);
    Tensor **outputs = tmp_references(body->output_count);
    return outputs && ts_replay(&graph, inputs, outputs) ? outputs : NULL;
}

// ---- Building

bool ts_body_begin(BodyBuilder *builder) {
    *builder = (BodyBuilder){.body = body_new()};
    if (!builder->body)
        return false;
    builder->mark = ts_tmp_mark();
    ts_trace_begin(&builder->body->trace);
    return true;
}

Tensor *ts_body_input(BodyBuilder *builder, ElementType type, const Shape *shape) {
    Body *body = builder->body;
    if (!ts_reserve(&body->inputs, &builder->input_capacity, body->input_count + 1, sizeof(Tensor *)))
        return NULL;
    Tensor *input = ts_placeholder(type, shape, NULL);
    if (input)
        body->inputs[body->input_count++] = input;
    return input;
}

bool ts_body_inputs_like(BodyBuilder *builder, Tensor *const *like, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!ts_body_input_like(builder, like[i]))
            return false;
    return true;
}

bool ts_body_some_inputs(BodyBuilder *builder, Tensor *const *like, const bool *flags, size_t count, Tensor **inputs) {
    for (size_t i = 0; i < count; i++) {
        if (flags && !flags[i])
            continue;
        inputs[i] = ts_body_input_like(builder, like[i]);
        if (!inputs[i])
            return false;
    }
    return true;
}

void ts_body_drop_checks(BodyBuilder *builder, size_t kept) {
    Trace *trace = &builder->body->trace;
    while (trace->fallible_count > kept)
        ts_release(trace->fallible[--trace->fallible_count]);
}

bool ts_body_output(BodyBuilder *builder, Tensor *output) {
    Body *body = builder->body;
    if (!output || !ts_reserve(&body->outputs, &builder->output_capacity, body->output_count + 1, sizeof(Tensor *)))
        return false;
    output = ts_is_traced(output) ? ts_retain(output) : ts_detach(output);
    if (output)
        body->outputs[body->output_count++] = output;
    return output != NULL;
}

bool ts_body_outputs(BodyBuilder *builder, Tensor *const *outputs, size_t count) {
    for (size_t i = 0; outputs && i < count; i++)
        if (!ts_body_output(builder, outputs[i]))
            return false;
    return outputs != NULL;
}

static void note_inner_body(Body *body, const Body *inner, double rounds) {
    BodyTraits *traits = &body->derived->traits;
    const BodyTraits *within = ts_body_traits(inner);
    body->nodes += inner->nodes;
    body->calls_host |= inner->calls_host;
    body->pushes |= inner->pushes;
    traits->has_pullback |= within->has_pullback;
    if (within->gradient_obstacle)
        traits->gradient_obstacle = within->gradient_obstacle;
    traits->can_be_masked &= within->can_be_masked;
    traits->is_quick &= within->is_quick;
    traits->widest = ts_max(traits->widest, within->widest);
    traits->repeats = fmax(traits->repeats, rounds * within->repeats);
}

static void note_control(Body *body, const Call *call) {
    BodyTraits *traits = &body->derived->traits;
    ControlId control = call->op->control;
    body->calls_host |= control == CONTROL_HOST;
    body->pushes |= control == CONTROL_PUSH;
    traits->has_pullback |= control == CONTROL_PULLBACK;
    traits->can_be_masked &= control == CONTROL_BRANCH;
    for (int i = 0; i < ts_body_count(call->op); i++)
        note_inner_body(body, ts_bodies(call)[i], ts_most_rounds(call));
}

// The rule of a custom gradient holds the tensors that it was traced with, and so is of no use to a copy of its node. A
// sum over the rounds is dense, and an optimiser would treat that differently.
static void note_obstacle(BodyTraits *traits, const Call *call) {
    if (ts_is_custom_gradient(call->op))
        traits->gradient_obstacle = "a gradient would pass through a custom gradient in a loop or a branch";
    else if (call->op->primitive == PRIM_EMBEDDING_BAG && ((const BagAttrs *)call->attrs)->sparse)
        traits->gradient_obstacle = "a sparse gradient would come out of a loop or a branch";
}

// Reading or replacing a part costs what the part does, however large the whole is.
static void note_work(BodyTraits *traits, const Tensor *node) {
    const Call *call = ts_call(node);
    const Op *op = call->op;
    traits->can_be_masked &= !ts_can_fail(op) || op->check == CHECK_GUARD;
    if (op->view || op->identity || op == &ts_op_result)
        return;
    traits->can_be_masked &= op->opcode || (op->fold && op->linear);
    traits->is_quick &= !op->opcode || ts_is_quick(op->opcode);
    if (!op->updates)
        traits->widest = ts_max(traits->widest, ts_stored_result(node, 0)->size);
    for (int i = op->updates || op->reverse_onto; i < call->count; i++)
        traits->widest = ts_max(traits->widest, call->in[i]->size);
}

static bool force_constants(const Call *call) {
    for (int i = 0; i < call->count; i++)
        if (!call->in[i]->symbolic && !ts_force(call->in[i]))
            return false;
    return true;
}

static bool survey(Body *body) {
    Listing listing;
    if (!tmp_body_listing(&listing, body))
        return false;
    body->derived->traits = (BodyTraits){.can_be_masked = true, .is_quick = true, .repeats = 1};
    size_t leaves = 0;
    for (size_t position = 0; position < listing.count; position++) {
        const Tensor *node = listing.nodes[position];
        if (!node->is_tuple && node->dtype == TS_STR)
            return ts_decline("it computes strings");
        if (ts_is_leaf(&listing, node)) {
            leaves++;
            continue;
        }
        if (!force_constants(ts_call(node)))
            return false;
        body->nodes++;
        note_obstacle(&body->derived->traits, ts_call(node));
        if (ts_call(node)->op->control)
            note_control(body, ts_call(node));
        else
            note_work(&body->derived->traits, node);
    }
    return leaves == body->input_count || ts_decline("it uses a value that an outer transform is tracing");
}

Body *ts_body_end(BodyBuilder *builder, bool ok) {
    Body *body = builder->body;
    ts_trace_end(&body->trace);
    ok = ok && survey(body);
    ts_tmp_end(builder->mark, NULL);
    if (ok)
        return body;
    ts_body_release(body);
    return NULL;
}

// ---- Derived bodies

static bool same_recipe(const Recipe *a, const Recipe *b) {
    if (a->kind != b->kind || memcmp(a->numbers, b->numbers, sizeof a->numbers) != 0)
        return false;
    for (int i = 0; i < 2; i++) {
        if (a->lengths[i] != b->lengths[i])
            return false;
        if (a->lengths[i] > 0 && memcmp(a->bytes[i], b->bytes[i], a->lengths[i]) != 0)
            return false;
    }
    return true;
}

// The family is a hash. Among the few thousand that a program makes, two are all but sure to differ.
void ts_join_derived_family(Body *body, const Body *source, const Recipe *recipe) {
    uint64_t family = ts_hash_mix(source->family, recipe->kind);
    family = ts_hash_mix(family, ts_hash_bytes(recipe->numbers, sizeof recipe->numbers));
    for (int i = 0; i < 2; i++)
        family = ts_hash_mix(family, ts_hash_bytes(recipe->bytes[i], recipe->lengths[i]));
    body->family = family;
}

const Derivation *ts_derived(const Body *source, const Recipe *recipe) {
    for (const Kept *kept = source->derived->kept; kept; kept = kept->next)
        if (same_recipe(&kept->recipe, recipe))
            return &kept->derivation;
    return NULL;
}

const Derivation *ts_keep_derived(Body *source, const Recipe *recipe, Derivation derivation) {
    Kept *kept = NULL;
    if (derivation.bodies[0])
        kept = ts_alloc(sizeof *kept + recipe->lengths[0] + recipe->lengths[1]);
    if (!kept) {
        ts_derivation_release(&derivation);
        return NULL;
    }
    *kept = (Kept){source->derived->kept, *recipe, derivation};
    char *bytes = (char *)(kept + 1);
    for (int i = 0; i < 2; i++) {
        if (recipe->lengths[i] > 0)
            kept->recipe.bytes[i] = memcpy(bytes, recipe->bytes[i], recipe->lengths[i]);
        bytes += recipe->lengths[i];
    }
    source->derived->kept = kept;
    return &kept->derivation;
}

Body *ts_derived_body(const Body *source, const Recipe *recipe) {
    const Derivation *derivation = ts_derived(source, recipe);
    return derivation ? derivation->bodies[0] : NULL;
}

Body *ts_keep_derived_body(Body *source, const Recipe *recipe, Body *derived) {
    return ts_keep_derived(source, recipe, (Derivation){.bodies = {derived}}) ? derived : NULL;
}

Plan **ts_body_plan(Body *body) {
    Derived *derived = body->derived;
    if (derived->backend != ts_backend) {
        ts_plan_free(derived->plan);
        derived->plan = NULL;
        derived->backend = ts_backend;
    }
    return &derived->plan;
}
