// The augmented loop carries one more value, the handle of the last round's frame, and each frame holds the handle of
// the one before. The backward loop follows those. It carries the cotangents, the sums of the gradients of the
// invariants, and the arrays that it restores.
//
// The augmented branch gives the handle of a frame that its side has pushed. The backward one takes the same side.
#include "tensor/control/reversal.h"
#include "tensor/control/control.h"
#include "tensor/control/dependence.h"
#include "tensor/control/frame.h"
#include "tensor/control/lower.h"
#include "tensor/control/products.h"
#include "tensor/control/rules.h"
#include "tensor/control/split.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/transforms/gradient.h"
#include <string.h>

// The part that an input of the call plays. The notes of a derivation have one for each input, and then a flag for each
// result that says whether it has a cotangent.
typedef struct {
    bool active;         // it gets a gradient
    bool summed;         // which is added to a total
    uint8_t dtype, weak; // of the gradient
    bool lasting;
    // These two are found by splitting.
    bool passed, restored;
} Role;

// The derived bodies. A loop has only the first of each two.
enum { AUGMENTED = 0, BACKWARD = 2 };

static Role *roles_of(const Derivation *derivation) {
    return (Role *)derivation->notes->data;
}

static ElementType gradient_type(const Role *role) {
    return (ElementType){(DType)role->dtype, role->weak};
}

// One body, while it is being reversed.
typedef struct {
    const Body *body;
    Role *roles; // for its inputs
    const bool *has_cotangent;
    size_t carried;
    double rounds; // about how often it runs
    Body *joint;
    Split split;
} Reversing;

// ---- The joint graph

// The seeds are the cotangents, and then the totals.
static bool add_seeds(BodyBuilder *builder, const Reversing *reversing, Tensor **cotangents, Tensor **totals) {
    const Body *body = reversing->body;
    if (!ts_body_some_inputs(builder, body->outputs, reversing->has_cotangent, body->output_count, cotangents))
        return false;
    for (size_t i = 0; i < body->input_count; i++) {
        if (!reversing->roles[i].summed)
            continue;
        totals[i] = ts_body_input(builder, gradient_type(&reversing->roles[i]), &body->inputs[i]->shape);
        if (!totals[i])
            return false;
    }
    return true;
}

static bool build_joint(BodyBuilder *builder, const Reversing *reversing) {
    const Body *body = reversing->body;
    const Role *roles = reversing->roles;
    Tensor **x = tmp_tensors(body->input_count);
    Tensor **sources = tmp_tensors(body->input_count);
    Tensor **totals = tmp_tensors(body->input_count);
    Tensor **cotangents = tmp_tensors(body->output_count);
    if (!x || !sources || !totals || !cotangents)
        return false;
    if (!ts_body_some_inputs(builder, body->inputs, NULL, body->input_count, x) ||
        !add_seeds(builder, reversing, cotangents, totals))
        return false;
    for (size_t i = 0; i < body->input_count; i++)
        sources[i] = roles[i].active ? x[i] : NULL;
    Tensor **y = ts_tmp_body_outputs(body, x);
    size_t checks = builder->body->trace.fallible_count;
    Tensor **dx = ts_tmp_gradients(sources, totals, body->input_count, y, cotangents, body->output_count);
    if (!dx || !ts_body_outputs(builder, y, body->output_count))
        return false;
    for (size_t i = 0; i < body->input_count; i++)
        if (roles[i].active &&
            !ts_body_output(builder, ts_tmp_derivative(dx[i], gradient_type(&roles[i]), &x[i]->shape)))
            return false;
    ts_body_drop_checks(builder, checks);
    return true;
}

// The pullbacks in the joint graph are lowered before it is split. So the handle of a loop or a branch within is a
// residual like any other.
static bool make_joint(Reversing *reversing) {
    BodyBuilder builder;
    if (!ts_body_begin(&builder))
        return false;
    bool ok = build_joint(&builder, reversing);
    Body *joint = ts_body_end(&builder, ok);
    bool *lasting = joint ? tmp_flags(joint->input_count) : NULL;
    for (size_t i = 0; lasting && i < reversing->body->input_count; i++)
        lasting[i] = reversing->roles[i].lasting;
    reversing->joint = lasting ? ts_lower_anew(joint, lasting) : NULL;
    ts_body_release(joint);
    return reversing->joint != NULL;
}

// An input that is not lasting will be kept by a frame further out, once for all the rounds.
static bool split_body(Reversing *reversing) {
    const Body *body = reversing->body;
    double *costs = tmp_array(body->input_count, sizeof *costs);
    if (!costs || !make_joint(reversing))
        return false;
    for (size_t i = 0; i < body->input_count; i++)
        costs[i] = reversing->roles[i].lasting ? 0 : 1 / reversing->rounds;
    Joint joint = {reversing->joint, body->input_count, body->output_count, reversing->carried, costs};
    if (!ts_tmp_split(&reversing->split, &joint))
        return false;
    for (size_t i = 0; i < body->input_count; i++) {
        reversing->roles[i].passed |= ts_split_passes(&reversing->split, i);
        reversing->roles[i].restored |= ts_split_restores(&reversing->split, i);
    }
    return true;
}

// ---- The derived bodies

static Tensor *add_handle(BodyBuilder *builder) {
    return ts_body_input(builder, ts_strong(TS_I64), &ts_scalar_shape);
}

static Tensor *tmp_is_frame(Tensor *handle) {
    return ts_tmp(ts_not_equal(handle, ts_tmp_no_frame()));
}

static bool build_augmented(BodyBuilder *builder, const Reversing *reversing) {
    const Body *body = reversing->body;
    size_t carried = reversing->carried;
    Tensor **x = tmp_tensors(body->input_count);
    if (!x || !ts_body_some_inputs(builder, body->inputs, NULL, carried, x))
        return false;
    Tensor *link = carried > 0 ? add_handle(builder) : NULL;
    if (carried > 0 && !link)
        return false;
    if (!ts_body_some_inputs(builder, body->inputs + carried, NULL, body->input_count - carried, x + carried))
        return false;
    builder->body->leaves_frames = true;
    Tensor *handle = NULL;
    Tensor **y = ts_tmp_forward_half(&reversing->split, x, link, &handle);
    return ts_body_outputs(builder, y, body->output_count) && ts_body_output(builder, handle);
}

// Its inputs are, for a loop, whether there is a frame; the handle; the seeds; and what is restored or passed.
static bool build_backward(BodyBuilder *builder, const Reversing *reversing) {
    const Body *body = reversing->body;
    const Body *joint = reversing->joint;
    const Role *roles = reversing->roles;
    bool is_loop = reversing->carried > 0;
    if (is_loop && !ts_body_input(builder, ts_strong(TS_BOOL), &ts_scalar_shape))
        return false;
    size_t seed_count = joint->input_count - body->input_count;
    Tensor *handle = add_handle(builder);
    Tensor **seeds = tmp_tensors(seed_count);
    Tensor **x = tmp_tensors(body->input_count);
    if (!handle || !seeds || !x)
        return false;
    if (!ts_body_some_inputs(builder, joint->inputs + body->input_count, NULL, seed_count, seeds))
        return false;
    for (size_t i = 0; i < body->input_count; i++)
        if ((roles[i].restored || roles[i].passed) && !ts_body_some_inputs(builder, body->inputs + i, NULL, 1, x + i))
            return false;

    Tensor *link = NULL;
    Tensor **gradients = ts_tmp_backward_half(&reversing->split, x, seeds, handle, is_loop ? &link : NULL);
    if (!gradients || (is_loop && !ts_body_outputs(builder, (Tensor *[]){tmp_is_frame(link), link}, 2)))
        return false;
    if (!ts_body_outputs(builder, gradients, joint->output_count - body->output_count))
        return false;
    for (size_t i = 0; i < body->input_count; i++)
        if (roles[i].restored && !ts_body_output(builder, x[i]))
            return false;
    return true;
}

static Body *make_body(bool (*build)(BodyBuilder *, const Reversing *), const Reversing *reversing) {
    BodyBuilder builder;
    if (!ts_body_begin(&builder))
        return NULL;
    bool ok = build(&builder, reversing);
    return ts_body_end(&builder, ok);
}

// Both sides of a branch are split before either is built, since they are passed the same inputs.
static bool derive(const Call *call, Derivation *derivation) {
    enum { GUESSED_ROUNDS = 8 };
    Role *roles = roles_of(derivation);
    Reversing like = {.roles = roles + 1, .has_cotangent = (bool *)(roles + call->count), .rounds = 1};
    if (call->op->control == CONTROL_LOOP) {
        const LoopAttrs *loop = call->attrs;
        like.roles = roles;
        like.carried = loop->body->output_count;
        like.rounds = loop->rounds == UNKNOWN_ROUNDS ? GUESSED_ROUNDS : (double)ts_max(loop->rounds, 1);
    }
    Reversing sides[2] = {like, like};
    bool ok = true;
    for (int side = 0; ok && side < ts_body_count(call->op); side++) {
        sides[side].body = ts_bodies(call)[side];
        ok = split_body(&sides[side]);
    }
    for (int side = 0; ok && side < ts_body_count(call->op); side++) {
        derivation->bodies[AUGMENTED + side] = make_body(build_augmented, &sides[side]);
        Body *backward = derivation->bodies[AUGMENTED + side] ? make_body(build_backward, &sides[side]) : NULL;
        if (call->op->control == CONTROL_LOOP)
            backward = ts_collect_products(backward, ((const LoopAttrs *)call->attrs)->rounds);
        derivation->bodies[BACKWARD + side] = backward;
        ok = backward != NULL;
    }
    ts_body_release(sides[0].joint);
    ts_body_release(sides[1].joint);
    return ok;
}

// ---- Roles

// The type in which the gradient of an invariant is summed. A total is widened only where that costs no more than a
// round does, since the loop may itself be a small part of a round that reads a few elements of a large array.
static ElementType summing_type(const LoopAttrs *loop, const Pullback *pullback, size_t i) {
    ElementType type = ts_gradient_type(pullback, i);
    const BodyTraits *traits = ts_body_traits(loop->body);
    if (pullback->totals[i] && pullback->totals[i]->size > traits->widest)
        return type;
    bool is_long = loop->rounds == UNKNOWN_ROUNDS || (double)loop->rounds * traits->repeats > MAX_F32_TERMS;
    if (is_long && type.dtype == TS_C64)
        return ts_strong(TS_C128);
    if (is_long && (type.dtype == TS_F32 || ts_is_half(type.dtype)))
        return ts_strong(TS_F64);
    return ts_is_half(type.dtype) ? ts_strong(TS_F32) : type;
}

static Role role_of(const Call *call, const Pullback *pullback, size_t i, bool active, bool lasting) {
    bool is_loop = call->op->control == CONTROL_LOOP;
    bool is_carried = is_loop && i < pullback->function->output_count;
    Role role = {.active = active, .lasting = lasting && !is_carried};
    ElementType type = ts_type(pullback->function->inputs[i]);
    if (active && !is_carried) {
        role.summed = is_loop || pullback->totals[i];
        type = is_loop ? summing_type(call->attrs, pullback, i) : ts_gradient_type(pullback, i);
    }
    role.dtype = (uint8_t)type.dtype;
    role.weak = type.weak;
    return role;
}

static Tensor *tmp_notes(const Call *call, const Pullback *pullback, const bool *lasting) {
    size_t inputs = (size_t)call->count;
    size_t outputs = pullback->function->output_count;
    bool *active = ts_tmp_copy_of_flags(pullback->wanted, inputs);
    bool *has_cotangent = ts_tmp_presence(pullback->cotangents, outputs);
    Tensor *notes = ts_tmp(ts_new(ts_strong(TS_U8), TS_SHAPE((int64_t)(inputs * sizeof(Role) + outputs))));
    if (!notes || !ts_flag_active(call, active, has_cotangent))
        return NULL;
    Role *roles = (Role *)notes->data;
    for (size_t i = 0; i < inputs; i++)
        roles[i] = role_of(call, pullback, i, active[i], lasting[i]);
    memcpy(roles + inputs, has_cotangent, outputs * sizeof(bool));
    return notes;
}

bool ts_reversal(Reversal *reversal, const Call *call, const Pullback *pullback, const bool *lasting) {
    *reversal = (Reversal){.is_loop = call->op->control == CONTROL_LOOP};
    Tensor *notes = tmp_notes(call, pullback, lasting);
    if (!notes)
        return false;
    Recipe recipe = {.kind = DERIVED_REVERSAL, .bytes = {notes->data}, .lengths = {ts_bytes(notes)}};
    if (reversal->is_loop) {
        reversal->rounds = ((const LoopAttrs *)call->attrs)->rounds;
        recipe.numbers[0] = reversal->rounds;
    } else {
        recipe.numbers[1] = (int64_t)ts_body_number(ts_bodies(call)[1]);
    }
    Body *source = ts_bodies(call)[0];
    reversal->derivation = ts_derived(source, &recipe);
    if (reversal->derivation)
        return true;
    Derivation derivation = {.notes = ts_duplicate(notes)};
    if (derivation.notes && derive(call, &derivation))
        reversal->derivation = ts_keep_derived(source, &recipe, derivation);
    else
        ts_derivation_release(&derivation);
    return reversal->derivation != NULL;
}

// ---- Applying

bool ts_apply_augmented(Reversal *reversal, Tensor *const *inputs) {
    Body *const *bodies = reversal->derivation->bodies + AUGMENTED;
    if (!reversal->is_loop) {
        reversal->results = ts_tmp_results(ts_apply_branch(bodies[0], bodies[1], inputs));
        return reversal->results != NULL;
    }
    size_t carried = bodies[0]->output_count - 1;
    TmpTensorList in;
    if (!ts_tmp_list(&in, bodies[0]->input_count))
        return false;
    ts_list_add_all(&in, inputs, carried);
    ts_list_add(&in, ts_tmp_no_frame());
    ts_list_add_all(&in, inputs + carried, bodies[0]->input_count - in.count);
    reversal->results = ts_tmp_results(ts_apply_loop((LoopAttrs){bodies[0], .rounds = reversal->rounds}, in.items));
    return reversal->results != NULL;
}

static void list_backward_inputs(TmpTensorList *in, const Reversal *reversal, const Pullback *pullback) {
    const Body *function = pullback->function;
    Body *const *augmented = reversal->derivation->bodies + AUGMENTED;
    const Role *roles = roles_of(reversal->derivation);
    const bool *has_cotangent = (const bool *)(roles + function->input_count);
    Tensor *handle = reversal->results[function->output_count];
    if (!reversal->is_loop && !augmented[0]->pushes && !augmented[1]->pushes)
        handle = ts_tmp_no_frame();
    ts_list_add(in, reversal->is_loop ? tmp_is_frame(handle) : pullback->inputs[0]);
    ts_list_add(in, handle);
    for (size_t i = 0; i < function->output_count; i++)
        if (has_cotangent[i])
            ts_list_add(in, tmp_derivative_of(pullback->cotangents[i], function->outputs[i]));
    for (size_t i = 0; i < function->input_count; i++)
        if (roles[i].summed)
            ts_list_add(in,
                        ts_tmp_derivative(pullback->totals[i], gradient_type(&roles[i]), &function->inputs[i]->shape));
    for (size_t i = 0; i < function->input_count; i++)
        if (roles[i].restored)
            ts_list_add(in, reversal->results[i]);
    const Body *backward = reversal->derivation->bodies[BACKWARD];
    while (reversal->is_loop && in->count < backward->output_count) // It collects products.
        ts_list_add(in, tmp_derivative_of(NULL, backward->inputs[in->count]));
    for (size_t i = 0; i < function->input_count; i++)
        if (roles[i].passed)
            ts_list_add(in, pullback->inputs[i]);
}

// The gradients of the active inputs.
static Tensor **tmp_active_gradients(const Reversal *reversal, const Pullback *pullback) {
    Body *const *bodies = reversal->derivation->bodies + BACKWARD;
    if (bodies[0]->output_count == 0)
        return tmp_tensors(0);
    TmpTensorList in;
    if (!ts_tmp_list(&in, 1 + bodies[0]->input_count))
        return NULL;
    list_backward_inputs(&in, reversal, pullback);
    if (!reversal->is_loop)
        return ts_tmp_results(ts_apply_branch(bodies[0], bodies[1], in.items));
    Tensor **carried = ts_tmp_results(ts_apply_loop((LoopAttrs){bodies[0], .rounds = reversal->rounds}, in.items));
    return carried ? carried + 2 : NULL;
}

Tensor **ts_tmp_apply_backward(const Reversal *reversal, const Pullback *pullback) {
    const Body *function = pullback->function;
    const Role *roles = roles_of(reversal->derivation);
    Tensor **next = tmp_active_gradients(reversal, pullback);
    Tensor **gradients = tmp_tensors(function->input_count);
    if (!next || !gradients)
        return NULL;
    for (size_t i = 0; i < function->input_count; i++) {
        Tensor *gradient = roles[i].active ? *next++ : NULL;
        if (!pullback->wanted[i])
            continue;
        if (!gradient)
            gradient = tmp_derivative_of(NULL, function->inputs[i]);
        if (pullback->totals[i] && !roles[i].summed)
            gradient = tmp_add(pullback->totals[i], gradient);
        gradients[i] = tmp_convert(gradient, ts_gradient_type(pullback, i));
        if (!gradients[i])
            return NULL;
    }
    return gradients;
}
