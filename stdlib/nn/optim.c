// Optimisers. One is a plain record, so that it can be saved, loaded and passed through transforms:
//
//     {params, method: "adam", lr, b1, b2, eps, step, m, v}
//
// Its averages are trees like `params`, with none for the leaves that are not floats.
#include "tensor/ops/nn/optim.h"

#include <math.h>
#include <string.h>

#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "stdlib/transforms/flat.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/view.h"

typedef struct {
    const char *name;
    OptimMethod method;
    const char *state[OPTIM_MAX_STATE]; // the keys of the trees
} OptimiserKind;

static const OptimiserKind kinds[] = {
    {"sgd", OPTIM_MOMENTUM, {"params", "velocity"}},
    {"adagrad", OPTIM_ADAGRAD, {"params", "squares"}},
    {"adam", OPTIM_ADAM, {"params", "m", "v"}},
    {"adamw", OPTIM_ADAM, {"params", "m", "v"}},
};

static bool is_parameter(Value leaf) {
    return leaf.kind == VALUE_FLOAT || (leaf.kind == VALUE_TENSOR && ts_is_inexact(leaf.as.tensor->dtype));
}

// The averages of a 16-bit parameter are f32, since a square of a small gradient would be 0 in its own dtype.
static Value zero_state(void *context, Value leaf) {
    (void)context;
    if (!is_parameter(leaf))
        return NONE;
    Tensor *x = ts_tmp(value_to_tensor(leaf));
    return value_tensor(x ? ts_full(ts_is_half(x->dtype) ? ts_strong(TS_F32) : ts_type(x), &x->shape, 0) : NULL);
}

// Weak integers count as floats, as they do for grad.
static Value as_parameters(const Invocation *call) {
    Flat flat = {0};
    Value result =
        arg_tensor_tree(call, 0) && flat_init(&flat, call->args[0], FLAT_PARAMETERS) ? flat_tree(&flat) : FAILED;
    flat_free(&flat);
    return result;
}

// A setting that is being traced is taken on trust.
static bool check_setting(Invocation *call, int i) {
    const char *name = arg_name(call, i);
    bool below_one = strcmp(name, "b1") == 0 || strcmp(name, "b2") == 0;
    double value;
    if (value_is_real(call->args[i]) && call->args[i].kind == VALUE_TENSOR && call->args[i].as.tensor->symbolic)
        return true;
    return arg_float(call, i, &value) &&
           ((value >= 0 && value < (below_one ? 1 : INFINITY)) ||
            arg_fail(call, i, below_one ? "at least 0 and below 1" : "finite and at least 0"));
}

static Value builtin_optimiser(Invocation *call) {
    const OptimiserKind *kind = call->data;
    Value params = as_parameters(call);
    Value opt = RECORD_OF({"params", params}, {"method", value_c_text(kind->name)});
    bool ok = !value_failed(opt);
    for (int i = 1; ok && i < call->builtin->info.signature.count; i++)
        ok = check_setting(call, i) && record_set(&opt, arg_name(call, i), value_retain(call->args[i]));
    ok = ok && record_set(&opt, "step", value_int(0));
    const Value *momentum = ok ? record_find(opt.as.record, "momentum") : NULL;
    bool stateless = momentum && momentum->kind != VALUE_TENSOR &&
                     (momentum->kind == VALUE_FLOAT ? momentum->as.number == 0 : momentum->as.integer == 0);
    for (int i = 1; ok && !stateless && i < ts_optim_state_count(kind->method); i++)
        ok = record_set(&opt, kind->state[i], tree_map(params, zero_state, NULL));
    if (!ok)
        value_replace(&opt, FAILED);
    return opt;
}

static const OptimiserKind *kind_of(Invocation *call) {
    Record *opt = call->args[0].kind == VALUE_RECORD ? call->args[0].as.record : NULL;
    const Value *method =
        opt && record_find(opt, "params") && record_find(opt, "step") ? record_find(opt, "method") : NULL;
    String *name;
    for (size_t i = 0;
         method && value_is_string(*method) && value_to_string(*method, &name) && i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(ts_string_bytes(name), kinds[i].name) == 0)
            return &kinds[i];
    arg_fail(call, 0, "an optimiser, as optim.adam(params) gives");
    return NULL;
}

// A temporary. It is 0 for a setting that the optimiser lacks.
static Tensor *setting_from(const Value *value, const char *name) {
    if (value && !value_is_real(*value))
        return ts_fail_null("`%s` must be a number, got %s", name, VALUE_DESCRIBE(*value));
    return ts_tmp(value ? value_to_tensor(*value) : ts_float(0));
}

static Tensor *setting(Record *opt, const char *name) {
    return setting_from(record_find(opt, name), name);
}

static bool read_optimiser(Invocation *call, const OptimiserKind *kind, Optimiser *o) {
    Record *opt = call->args[0].as.record;
    bool is_sgd = kind->method == OPTIM_MOMENTUM;
    o->method = is_sgd && !record_find(opt, kind->state[1]) ? OPTIM_SGD : kind->method;
    if (!arg_is_none(call, 2) && !check_setting(call, 2))
        return false;
    return (o->lr = arg_is_none(call, 2) ? setting(opt, "lr") : setting_from(&call->args[2], "lr")) &&
           (o->decay = setting(opt, "weight_decay")) && (o->b1 = setting(opt, is_sgd ? "momentum" : "b1")) &&
           (o->b2 = setting(opt, "b2")) && (o->eps = setting(opt, "eps")) &&
           (o->step = ts_tmp(ts_add(setting(opt, "step"), ts_tmp(ts_int(1)))));
}

// The place in each tree of the part that is being updated.
typedef struct {
    Value *state[OPTIM_MAX_STATE];
} StatePlaces;

typedef struct {
    Optimiser optimiser;
    int state_count;
    const Leaves *gradients; // in the order of the parameters
    size_t leaf;
} OptimiserUpdate;

static bool update_leaf(OptimiserUpdate *update, StatePlaces places) {
    Value gradient = update->gradients->items[update->leaf];
    if (gradient.kind == VALUE_NONE || !is_parameter(*places.state[0]))
        return true;
    TmpMark mark = ts_tmp_mark();
    Tensor *state[OPTIM_MAX_STATE] = {0}, *g = ts_tmp(value_to_tensor(gradient));
    bool ok = g;
    for (int i = 0; ok && i < update->state_count; i++) {
        ok = (state[i] = value_to_tensor(*places.state[i]));
        value_replace(places.state[i], NONE);
    }
    ok = ok && ts_optim_step(&update->optimiser, state, g);
    for (int i = 0; i < update->state_count; i++)
        if (state[i])
            *places.state[i] = value_tensor(state[i]);
    ts_tmp_end(mark, NULL);
    return ok;
}

// Matching the gradients has checked the depth of the parameters.
static bool update_tree(OptimiserUpdate *update, StatePlaces places) {
    if (tree_is_leaf(*places.state[0])) {
        bool ok = update_leaf(update, places);
        update->leaf += ok;
        return ok;
    }
    for (int k = 0; k < update->state_count; k++)
        if (!tree_is_leaf(*places.state[k]) &&
            !(places.state[k]->kind == VALUE_TUPLE ? tuple_own(places.state[k]) : record_own(places.state[k])))
            return false;
    size_t count;
    tree_children(*places.state[0], &count);
    for (size_t i = 0; i < count; i++) {
        StatePlaces child = {{0}};
        for (int k = 0; k < update->state_count; k++)
            if (!(child.state[k] = tree_matching_child(*places.state[k], *places.state[0], i)))
                return ts_fail("the optimiser has no state for this parameter");
        if (!update_tree(update, child))
            return false;
    }
    return true;
}

static Value builtin_step(Invocation *call) {
    const OptimiserKind *kind = kind_of(call);
    Leaves gradients;
    leaves_init(&gradients);
    OptimiserUpdate update = {.gradients = &gradients};
    StatePlaces places = {{0}};
    if (!kind || !read_optimiser(call, kind, &update.optimiser) || !record_own(&call->args[0]))
        return FAILED;
    Record *opt = call->args[0].as.record;
    update.state_count = ts_optim_state_count(update.optimiser.method);
    for (int k = 0; k < update.state_count; k++)
        if (!(places.state[k] = record_find(opt, kind->state[k])))
            return value_fail("the optimiser has lost its field `%s`", kind->state[k]);
    bool ok = tree_flatten_like(call->args[1], *places.state[0], &gradients);
    if (!ok)
        ts_error_prefix("the gradients do not match the parameters: ");
    else if (!(ok = update_tree(&update, places)) && !tree_is_leaf(*places.state[0]) && ts_error_status() == TS_INVALID)
        ts_error_prefix("at %s: ", tree_path(*places.state[0], update.leaf).text);
    leaves_free(&gradients);
    ok = ok && record_set(&call->args[0], "step", value_tensor(ts_retain(update.optimiser.step)));
    return ok ? value_take(&call->args[0]) : FAILED;
}

static Value builtin_clip_by_norm(Invocation *call) {
    Flat gradients = {0};
    bool ok = arg_tensor_tree(call, 0) && check_setting(call, 1) &&
              flat_init(&gradients, call->args[0], FLAT_PARAMETERS) &&
              ts_clip_by_norm(gradients.tensors, gradients.count, arg_tensor(call, 1));
    Value clipped = ok ? flat_tree(&gradients) : FAILED;
    flat_free(&gradients);
    return clipped;
}

static const LibraryRow rows[] = {
    {.signature = "optim.sgd(params, lr=0.01, momentum=0, weight_decay=0)",
     .function = builtin_optimiser,
     .data = &kinds[0],
     .doc = "Stochastic gradient descent on a tree of parameters. Like every optimiser it is a record with a field "
            "`params`, which "
            "`save` and `load` keep whole, and `optim.step` gives the next one.",
     .example = "optim.step(optim.sgd([1.0, 2], lr=0.5), [1, 1]).params",
     .result = "[0.5, 1.5]"},
    {.signature = "optim.adagrad(params, lr=0.01, eps=1e-10)",
     .function = builtin_optimiser,
     .data = &kinds[1],
     .doc = "Adagrad: each step is divided by the root of the sum of all squared gradients so far. It suits sparse "
            "gradients.",
     .example = "optim.step(optim.adagrad([1.0, 2], lr=0.5), [10, -0.1]).params",
     .result = "[0.5, 2.5]"},
    {.signature = "optim.adam(params, lr=1e-3, b1=0.9, b2=0.999, eps=1e-8)",
     .function = builtin_optimiser,
     .data = &kinds[2],
     .doc = "Adam: each step is a running mean of the gradient, which decays by `b1`, over the root of one of its "
            "square, which decays by `b2`.",
     .example = "optim.step(optim.adam({w: 1.0}, lr=0.1), {w: 30}).params",
     .result = "{w: 0.9}"},
    {.signature = "optim.adamw(params, lr=1e-3, b1=0.9, b2=0.999, eps=1e-8, weight_decay=0.01)",
     .function = builtin_optimiser,
     .data = &kinds[3],
     .doc = "Adam, with each step also shrinking the parameters by `lr * weight_decay` of themselves.",
     .example = "optim.step(optim.adamw(1.0, lr=0.1, weight_decay=0.5), 30).params",
     .result = "0.85"},
    {.signature = "optim.step(opt, grads, lr=none)",
     .function = builtin_step,
     .doc = "The optimiser after one step, made in place if nothing else holds `opt`. `grads` is a tree like its "
            "parameters; a `none` "
            "leaves a parameter as it is, and a sparse gradient touches only its rows. `lr` holds for this step alone.",
     .example = "opt = optim.sgd(4.0); for _ in range(2) { opt = optim.step(opt, grad(square)(opt.params), lr=0.25) }; "
                "opt.params",
     .result = "1.0"},
    {.signature = "optim.clip_by_norm(grads, limit)",
     .function = builtin_clip_by_norm,
     .doc =
         "Scales a tree of gradients down, all by one factor, so that their joint Euclidean norm is at most `limit`.",
     .example = "optim.clip_by_norm({a: 3.0, b: [4.0]}, 1)",
     .result = "{a: 0.6, b: [0.8]}"},
};

const LibraryTopic optim_topic = LIBRARY_TOPIC("Networks", rows);
