// Optimisers. One is a plain record, so that it can be saved, loaded and passed through transforms:
//
//     {params, method: "adam", lr, b1, b2, eps, step, m, v}
//
// Its averages are trees like `params`, with none for the leaves that are not floats. At the first step that a
// parameter sits out, Adam gains `_skipped`: how many steps each has sat out, by its name in `flatten_tree`. That is
// flat so that it comes back from any format as it was. A parameter that is not in it has taken every step.
#include "tensor/ops/nn/optim.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "stdlib/transforms/flat.h"
#include "tensor/ops/elementwise/formula.h"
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
    if (!x)
        return FAILED;
    ElementType type = ts_is_half(x->dtype) ? ts_strong(TS_F32) : ts_type(x);
    return value_tensor(ts_full(type, &x->shape, 0));
}

// Weak integers count as floats, as they do for grad.
static Value as_parameters(const Invocation *call) {
    if (!arg_tensor_tree(call, 0))
        return FAILED;
    Flat flat = {0};
    Value result = FAILED;
    if (flat_init(&flat, call->args[0], FLAT_PARAMETERS))
        result = flat_tree(&flat);
    flat_free(&flat);
    return result;
}

// A setting that is being traced is taken on trust.
static bool check_setting(Invocation *call, int i) {
    Value given = call->args[i];
    if (given.kind == VALUE_TENSOR && given.as.tensor->symbolic && value_is_real(given))
        return true;
    double value;
    if (!arg_float(call, i, &value))
        return false;
    const char *name = arg_name(call, i);
    bool is_decay_rate = strcmp(name, "b1") == 0 || strcmp(name, "b2") == 0;
    if (is_decay_rate && !(value >= 0 && value < 1))
        return arg_fail(call, i, "at least 0 and below 1");
    if (!(value >= 0 && value < INFINITY))
        return arg_fail(call, i, "finite and at least 0");
    return true;
}

// Stores every argument after the first under the name of its parameter.
static bool add_settings(Invocation *call, Value *opt) {
    for (int i = 1; i < call->builtin->info.signature.count; i++)
        if (!check_setting(call, i) || !record_set(opt, arg_name(call, i), value_retain(call->args[i])))
            return false;
    return record_set(opt, "step", value_int(0));
}

// Adds the trees of averages. SGD keeps none if its momentum is a plain 0.
static bool add_state(const OptimiserKind *kind, Value params, Value *opt) {
    const Value *momentum = record_find(opt->as.record, "momentum");
    if (momentum && momentum->kind != VALUE_TENSOR && value_number(*momentum) == 0)
        return true;
    for (int i = 1; i < ts_optim_state_count(kind->method); i++)
        if (!record_set(opt, kind->state[i], tree_map(params, zero_state, NULL)))
            return false;
    return true;
}

static Value builtin_optimiser(Invocation *call) {
    const OptimiserKind *kind = call->data;
    Value params = as_parameters(call);
    Value opt = RECORD_OF({"params", params}, {"method", value_c_text(kind->name)});
    if (value_failed(opt))
        return FAILED;
    if (!add_settings(call, &opt) || !add_state(kind, params, &opt))
        return value_abandon(opt);
    return opt;
}

// NULL if the value is not an optimiser.
static const OptimiserKind *find_kind(Value value) {
    if (value.kind != VALUE_RECORD)
        return NULL;
    Record *opt = value.as.record;
    const Value *method = record_find(opt, "method");
    if (!method || !record_find(opt, "params") || !record_find(opt, "step"))
        return NULL;
    String *name;
    if (!value_is_string(*method) || !value_to_string(*method, &name))
        return NULL;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strcmp(ts_string_bytes(name), kinds[i].name) == 0)
            return &kinds[i];
    return NULL;
}

// It is 0 for a setting that the optimiser lacks.
static Tensor *tmp_setting_from(const Value *value, const char *name) {
    if (!value)
        return ts_tmp(ts_float(0));
    if (!value_is_real(*value))
        return ts_fail_null("`%s` must be a number, got %s", name, VALUE_DESCRIBE(*value));
    return ts_tmp(value_to_tensor(*value));
}

static bool read_setting(Record *opt, const char *name, Tensor **result) {
    *result = tmp_setting_from(record_find(opt, name), name);
    return *result != NULL;
}

// The `lr` of `optim.step`, if it is given, stands in for the optimiser's own.
static bool read_learning_rate(Invocation *call, Record *opt, Tensor **result) {
    if (arg_is_none(call, 2))
        return read_setting(opt, "lr", result);
    if (!check_setting(call, 2))
        return false;
    *result = tmp_setting_from(&call->args[2], "lr");
    return *result != NULL;
}

// The tensors of the result are temporaries. Its step is the one about to be taken.
static bool read_optimiser(Invocation *call, const OptimiserKind *kind, Optimiser *result) {
    Record *opt = call->args[0].as.record;
    bool is_sgd = kind->method == OPTIM_MOMENTUM;
    result->method = kind->method;
    if (is_sgd && !record_find(opt, kind->state[1]))
        result->method = OPTIM_SGD;
    if (!read_learning_rate(call, opt, &result->lr) || !read_setting(opt, "weight_decay", &result->decay))
        return false;
    if (!read_setting(opt, is_sgd ? "momentum" : "b1", &result->b1) || !read_setting(opt, "b2", &result->b2))
        return false;
    Tensor *steps_taken;
    if (!read_setting(opt, "eps", &result->eps) || !read_setting(opt, "step", &steps_taken))
        return false;
    result->step = ts_tmp(ts_add(steps_taken, ts_tmp(ts_int(1))));
    return result->step != NULL;
}

// The place in each tree of the part that is being updated.
typedef struct {
    Value *state[OPTIM_MAX_STATE];
} StatePlaces;

typedef struct {
    Optimiser optimiser;
    int state_count;
    // In the order of the parameters. `skipped` is empty if all have taken every step, or the method does not care.
    Leaves gradients, skipped;
    size_t leaf;
} OptimiserUpdate;

// `next` is the position of the tree's first leaf, and moves on with the search.
static bool lacks_a_gradient(Value params, const Leaves *gradients, size_t *next) {
    if (tree_is_leaf(params))
        return gradients->items[(*next)++].kind == VALUE_NONE && is_parameter(params);
    size_t count;
    const Value *children = tree_children(params, &count);
    for (size_t i = 0; i < count; i++)
        if (lacks_a_gradient(children[i], gradients, next))
            return true;
    return false;
}

// Lists the count in `skipped`, which may be NULL, for each of the named parameters, or none where it has none.
static bool match_skipped(const Value *skipped, const Record *named, Leaves *counts) {
    if (skipped && skipped->kind != VALUE_RECORD)
        return ts_fail("`" OPTIONAL_KEY "` must be a record of counts, got %s", VALUE_DESCRIBE(*skipped));
    for (size_t i = 0; i < named->count; i++) {
        int64_t position = skipped ? layout_find_key(skipped->as.record->layout, &named->layout->keys[i]) : -1;
        if (!leaves_push(counts, position < 0 ? NONE : skipped->as.record->values[position]))
            return false;
    }
    return true;
}

// How many steps a parameter has sat out. That is at most all of them, also after a program has set `step` back.
static Tensor *tmp_skipped(const OptimiserUpdate *update, size_t leaf) {
    assert(leaf < update->skipped.count);
    const Value *skipped = &update->skipped.items[leaf];
    if (skipped->kind == VALUE_NONE)
        return tmp_int(0);
    Tensor *steps_taken = tmp_sub(update->optimiser.step, tmp_int(1));
    return ts_tmp(ts_minimum(tmp_setting_from(skipped, OPTIONAL_KEY), steps_taken));
}

static Value next_skipped(void *context, Value parameter) {
    OptimiserUpdate *update = context;
    size_t leaf = update->leaf++;
    bool sits_out = is_parameter(parameter) && update->gradients.items[leaf].kind == VALUE_NONE;
    return value_tensor(ts_add(tmp_skipped(update, leaf), tmp_int(sits_out)));
}

// Fills in `skipped`, and gives the record for after this step, or none if the optimiser can still do without.
static Value count_skipped(OptimiserUpdate *update, Record *opt, Value params) {
    const Value *skipped = record_find(opt, OPTIONAL_KEY);
    if (update->optimiser.method != OPTIM_ADAM)
        return NONE;
    if (!skipped && !lacks_a_gradient(params, &update->gradients, &(size_t){0}))
        return NONE;
    Value named = tree_flatten_named(params);
    if (value_failed(named) || !match_skipped(skipped, named.as.record, &update->skipped))
        return value_abandon(named);
    Value next = tree_map(named, next_skipped, update);
    value_release(named);
    update->leaf = 0;
    return next;
}

// Moves each tensor out of its tree, so that it is unique and the step can overwrite it.
static bool take_state(const OptimiserUpdate *update, StatePlaces places, Tensor **state) {
    for (int i = 0; i < update->state_count; i++) {
        state[i] = value_to_tensor(*places.state[i]);
        value_replace(places.state[i], NONE);
        if (!state[i])
            return false;
    }
    return true;
}

static bool update_leaf(OptimiserUpdate *update, StatePlaces places) {
    assert(update->leaf < update->gradients.count);
    Value gradient = update->gradients.items[update->leaf];
    if (gradient.kind == VALUE_NONE || !is_parameter(*places.state[0]))
        return true;
    TmpMark mark = ts_tmp_mark();
    Tensor *state[OPTIM_MAX_STATE] = {0};
    Tensor *g = ts_tmp(value_to_tensor(gradient));
    Optimiser own = update->optimiser;
    if (update->skipped.count > 0)
        own.step = tmp_sub(own.step, tmp_skipped(update, update->leaf));
    bool ok = false;
    if (g && own.step && take_state(update, places, state))
        ok = ts_optim_step(&own, state, g);
    for (int i = 0; i < update->state_count; i++)
        if (state[i])
            *places.state[i] = value_tensor(state[i]);
    ts_tmp_end(mark, NULL);
    return ok;
}

// Walks the trees together, and makes each node unique on the way down, so that its children may be replaced. Matching
// the gradients has checked the depth of the parameters.
static bool update_tree(OptimiserUpdate *update, StatePlaces places) {
    assert(update->state_count > 0);
    if (tree_is_leaf(*places.state[0])) {
        if (!update_leaf(update, places))
            return false;
        update->leaf++;
        return true;
    }
    for (int k = 0; k < update->state_count; k++)
        if (!tree_is_leaf(*places.state[k]) && !tree_own(places.state[k]))
            return false;
    size_t count;
    tree_children(*places.state[0], &count);
    for (size_t i = 0; i < count; i++) {
        StatePlaces child = {{0}};
        for (int k = 0; k < update->state_count; k++) {
            child.state[k] = tree_matching_child(*places.state[k], *places.state[0], i);
            if (!child.state[k])
                return ts_fail("the optimiser has no state for this parameter");
            assert(value_is_unique(*places.state[k]));
        }
        if (!update_tree(update, child))
            return false;
    }
    return true;
}

static bool update_parameters(OptimiserUpdate *update, StatePlaces places) {
    const Value *params = places.state[0];
    if (update_tree(update, places))
        return true;
    if (!tree_is_leaf(*params) && ts_error_status() == TS_INVALID)
        ts_error_prefix("at %s: ", tree_path(*params, update->leaf).text);
    return false;
}

// The places lie in `opt`, whose fields may move when it gains one, so that comes last.
static bool apply_gradients(OptimiserUpdate *update, Value *opt, StatePlaces places, Value gradients) {
    if (!tree_flatten_like(gradients, *places.state[0], &update->gradients)) {
        ts_error_prefix("the gradients do not match the parameters: ");
        return false;
    }
    Value skipped = count_skipped(update, opt->as.record, *places.state[0]);
    if (value_failed(skipped) || !update_parameters(update, places)) {
        value_release(skipped);
        return false;
    }
    return skipped.kind == VALUE_NONE || record_set(opt, OPTIONAL_KEY, skipped);
}

static Value builtin_step(Invocation *call) {
    Value *opt = &call->args[0];
    const OptimiserKind *kind = find_kind(*opt);
    if (!kind)
        return arg_reject(call, 0, "an optimiser, as optim.adam(params) gives");
    OptimiserUpdate update = {0};
    if (!read_optimiser(call, kind, &update.optimiser) || !record_own(opt))
        return FAILED;
    update.state_count = ts_optim_state_count(update.optimiser.method);
    StatePlaces places = {{0}};
    for (int k = 0; k < update.state_count; k++) {
        places.state[k] = record_find(opt->as.record, kind->state[k]);
        if (!places.state[k])
            return value_fail("the optimiser has lost its field `%s`", kind->state[k]);
    }
    leaves_init(&update.gradients);
    leaves_init(&update.skipped);
    bool updated = apply_gradients(&update, opt, places, call->args[1]);
    leaves_free(&update.skipped);
    leaves_free(&update.gradients);
    if (!updated || !record_set(opt, "step", value_tensor(ts_retain(update.optimiser.step))))
        return FAILED;
    return value_take(opt);
}

static Value builtin_clip_by_norm(Invocation *call) {
    if (!arg_tensor_tree(call, 0) || !check_setting(call, 1))
        return FAILED;
    Flat gradients = {0};
    Value clipped = FAILED;
    if (flat_init(&gradients, call->args[0], FLAT_PARAMETERS)) {
        if (ts_clip_by_norm(gradients.tensors, gradients.count, arg_tensor(call, 1)))
            clipped = flat_tree(&gradients);
    }
    flat_free(&gradients);
    return clipped;
}

static const LibraryRow rows[] = {
    {.signature = "optim.sgd(params, lr=0.01, momentum=0, weight_decay=0)",
     .function = builtin_optimiser,
     .data = &kinds[0],
     .doc = "Stochastic gradient descent on a tree of parameters. Like every optimiser it is a record with a field "
            "`params`, which `save` and `load` keep whole, and `optim.step` gives the next one.",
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
            "square, which decays by `b2`. Each parameter's means are corrected by its own count of steps: after a "
            "gradient of `none`, the field `_skipped` has how many each has sat out.",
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
            "parameters; a `none` leaves a parameter as it is, and a sparse gradient touches only its rows. `lr` holds "
            "for this step alone.",
     .example = "opt = optim.sgd(4.0); for _ in range(2) { opt = optim.step(opt, grad(square)(opt.params), lr=0.25) }; "
                "opt.params",
     .result = "1.0"},
    {.signature = "optim.clip_by_norm(grads, limit)",
     .function = builtin_clip_by_norm,
     .doc = "Scales a tree of gradients down, all by one factor, so that their joint Euclidean norm is at most "
            "`limit`.",
     .example = "optim.clip_by_norm({a: 3.0, b: [4.0]}, 1)",
     .result = "{a: 0.6, b: [0.8]}"},
};

const LibraryTopic optim_topic = LIBRARY_TOPIC("Networks", rows);
