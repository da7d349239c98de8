#include "stdlib/transforms/grad.h"

#include <assert.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "stdlib/transforms/recording.h"
#include "stdlib/transforms/transformed.h"
#include "tensor/ops/shape/view.h"

#define FIRST_ARGUMENT value_int(0)

enum { GRAD_FUNCTION, GRAD_WRT, GRAD_AUX, GRAD_HELD };

static bool is_one_real_number(Value value) {
    if (value.kind != VALUE_TENSOR)
        return value_is_tensor(value);
    return value.as.tensor->size == 1 && value.as.tensor->dtype <= TS_F64;
}

// For what a function gave in place of one real number.
static const char *hint_for_result(Value given, bool aux) {
    if (given.kind == VALUE_TENSOR && given.as.tensor->size != 1)
        return HINT "reduce it with `sum` or `mean`, or use `jacobian`";
    if (given.kind == VALUE_TENSOR)
        return "";
    if (given.kind == VALUE_TUPLE && !aux)
        return HINT "to give (number, extra), pass aux=true";
    return value_hint(given);
}

// Finds the number to differentiate, which is borrowed from the result.
static bool pick_number(Value result, bool aux, Value *number) {
    if (aux && (result.kind != VALUE_TUPLE || result.as.tuple->count != 2))
        return ts_fail("with aux=true the function must give (number, extra), but gave %s", VALUE_DESCRIBE(result));
    *number = aux ? result.as.tuple->items[0] : result;
    if (!is_one_real_number(*number))
        return ts_fail("the function must give one real number, but gave %s%s", VALUE_DESCRIBE(*number),
                       hint_for_result(*number, aux));
    return true;
}

static Value gradient_of(Recording *recording, bool aux) {
    Value number;
    if (!pick_number(recording->result, aux, &number))
        return FAILED;
    if (!recording_trace(recording, number))
        return FAILED;
    assert(recording->output.count == 1);
    // A number that is not differentiable, such as a boolean, has no tensor. It gets no seed, and the gradient is zero.
    const Tensor *y = recording->output.tensors[0];
    Tensor *one = NULL;
    if (y) {
        one = ts_full(ts_type(y), &y->shape, 1);
        if (!one)
            return FAILED;
    }
    Value gradient = recording_backward(recording, &one);
    ts_release(one);
    return gradient;
}

// The caller frees the recording, whatever the result.
static Value record_and_differentiate(Recording *recording, const TransformedCall *call, bool with_value) {
    const Value *held = call->self->held;
    bool aux = held[GRAD_AUX].as.integer;
    if (!recording_call(recording, call->vm, held[GRAD_FUNCTION], call->arguments, held[GRAD_WRT], call->running))
        return FAILED;
    if (value_is_action(recording->result) && !call->running)
        return ABSENT;
    Value gradient = gradient_of(recording, aux);
    if (value_failed(gradient))
        return FAILED;
    if (with_value)
        return TUPLE_OF(tree_forget(recording->result), gradient);
    if (aux)
        return TUPLE_OF(gradient, tree_forget(recording->result.as.tuple->items[1]));
    return gradient;
}

static Value differentiate(const TransformedCall *call, bool with_value) {
    Recording recording;
    Value result = record_and_differentiate(&recording, call, with_value);
    recording_free(&recording);
    return result;
}

static Value apply_grad(const TransformedCall *call) {
    return differentiate(call, false);
}

static Value apply_value_and_grad(const TransformedCall *call) {
    return differentiate(call, true);
}

static const Transform grad_transform = TRANSFORM("grad", apply_grad);
static const Transform value_and_grad_transform = TRANSFORM("value_and_grad", apply_value_and_grad);

Value grad_unnamed(Value function) {
    static const Transform unnamed = {{.type = "function", .name = "grad", .call = transformed_call}, apply_grad};
    Value held[GRAD_HELD] = {function, FIRST_ARGUMENT, value_bool(false)};
    return value_native(native_new(&unnamed.native, sizeof(Native), held, GRAD_HELD));
}

// Sets an item of `positions`, if the one that was given is a position and not among those before it.
static bool set_position(Tuple *positions, size_t i, Value given) {
    int64_t position;
    if (!value_to_int(given, &position) || position < 0)
        return false;
    for (size_t earlier = 0; earlier < i; earlier++)
        if (positions->items[earlier].as.integer == position)
            return false;
    positions->items[i] = value_int(position);
    return true;
}

// `wrt` as an unboxed integer, or a tuple of distinct ones.
static Value arg_positions(Invocation *call) {
    if (value_is_integer(call->args[GRAD_WRT])) {
        int64_t position;
        if (!arg_int_from(call, GRAD_WRT, 0, &position))
            return FAILED;
        return value_int(position);
    }
    const Tuple *given = arg_sequence(call, GRAD_WRT);
    if (!given)
        return FAILED;
    Value positions = tuple_new(given->count);
    if (value_failed(positions))
        return FAILED;
    for (size_t i = 0; i < given->count; i++) {
        if (!set_position(positions.as.tuple, i, given->items[i])) {
            arg_fail(call, GRAD_WRT, "a position from 0, or a tuple of different ones");
            return value_abandon(positions);
        }
    }
    return positions;
}

// The settings are held unboxed, which is how inputs.c knows them for a part of a call's key.
static Value builtin_grad(Invocation *call) {
    bool aux;
    if (!arg_bool(call, GRAD_AUX, &aux))
        return FAILED;
    Value positions = arg_positions(call);
    if (value_failed(positions))
        return FAILED;
    value_replace(&call->args[GRAD_WRT], positions);
    value_replace(&call->args[GRAD_AUX], value_bool(aux));
    return transformed_new(call, call->data, GRAD_HELD);
}

// The function that `vjp` gives. It keeps the recording, so that it can be called many times.
typedef struct {
    Native native;
    Recording recording;
} Pullback;

static Value pullback_call(Vm *vm, Native *self, Arguments *arguments) {
    (void)vm;
    const Recording *recording = &((Pullback *)self)->recording;
    if (arguments->count != 1 || arguments->named.kind != VALUE_NONE)
        return value_fail("expected one argument, the gradient for the result");
    Flat seeds;
    Value gradient = FAILED;
    if (flat_init_like(&seeds, &recording->output, arguments->values[0], "the gradient for the result"))
        gradient = recording_backward(recording, seeds.tensors);
    flat_free(&seeds);
    return gradient;
}

static void pullback_destroy(Native *self) {
    recording_free(&((Pullback *)self)->recording);
}

static const NativeClass pullback_class = {
    .type = "function", .name = "pullback", .names_errors = true, .destroy = pullback_destroy, .call = pullback_call};

// Records `f(x)` for vjp and jvp, and gives its value, or ABSENT if the builtin has to return an action. The recording
// starts zeroed, and the caller frees it.
static Value record_builtin(Recording *recording, Invocation *call) {
    if (!arg_function(call, 0))
        return FAILED;
    Arguments x = {.values = &call->args[1], .count = 1, .named = NONE};
    if (!recording_call(recording, call->vm, call->args[0], &x, FIRST_ARGUMENT, call->running))
        return FAILED;
    if (value_is_action(recording->result) && !call->running)
        return ABSENT;
    if (!recording_trace(recording, recording->result))
        return FAILED;
    return tree_forget(recording->result);
}

static Value builtin_vjp(Invocation *call) {
    Pullback *pullback = native_new(&pullback_class, sizeof *pullback, NULL, 0);
    if (!pullback)
        return FAILED;
    Value y = record_builtin(&pullback->recording, call);
    if (y.kind == VALUE_ABSENT) {
        value_release(value_native(pullback));
        return library_defer(call);
    }
    return TUPLE_OF(y, value_native(pullback));
}

// A real input cannot move in an imaginary direction, and converting would drop that part unseen.
static bool check_tangents(const Flat *tangents, const Flat *input) {
    for (size_t i = 0; i < tangents->count; i++) {
        const Tensor *d = tangents->tensors[i];
        if (d && ts_is_complex(d->dtype) && !ts_is_complex(input->tensors[i]->dtype))
            return ts_fail("`dx` is complex where `x` is real" HINT "make `x` complex too, as in `x + 0j`");
    }
    return true;
}

static Value builtin_jvp(Invocation *call) {
    Recording recording = {0};
    Flat tangents = {0};
    Value y = record_builtin(&recording, call);
    Value result = FAILED;
    if (y.kind == VALUE_ABSENT) {
        result = library_defer(call);
    } else if (!value_failed(y)) {
        Value dy = FAILED;
        if (flat_init_like(&tangents, &recording.input, call->args[2], "`dx`") &&
            check_tangents(&tangents, &recording.input))
            dy = recording_forward(&recording, tangents.tensors);
        result = TUPLE_OF(y, dy);
    }
    flat_free(&tangents);
    recording_free(&recording);
    return result;
}

static Value stop_leaf(void *context, Value leaf) {
    (void)context;
    if (leaf.kind != VALUE_TENSOR)
        return value_retain(leaf);
    return value_tensor(ts_stop_gradient(leaf.as.tensor));
}

static Value builtin_stop_gradient(Invocation *call) {
    return tree_map(call->args[0], stop_leaf, NULL);
}

static const LibraryRow rows[] = {
    {.signature = "grad(f, wrt=0, aux=false)",
     .function = builtin_grad,
     .data = &grad_transform,
     .doc = "The function that gives the gradient of `f`, which must give one number. `wrt` is the position of the "
            "argument to differentiate, or a tuple of positions. That argument may be a tree: each float leaf gets a "
            "gradient of its shape and dtype, weak integers count as floats, and other leaves get `none`. With `aux`, "
            "`f` gives `(number, extra)` and the result is `(gradient, extra)`. If `f` returns an action, so does its "
            "gradient.",
     .example = "grad(p => sum(p.w * p.w) + p.b)({w: [1, 2], b: 5})",
     .result = "{w: [2.0, 4.0], b: 1.0}"},
    {.signature = "value_and_grad(f, wrt=0, aux=false)",
     .function = builtin_grad,
     .data = &value_and_grad_transform,
     .doc = "As `grad`, but the function gives `(what f gave, gradient)`, for the cost of the gradient alone.",
     .example = "value_and_grad(x => x ** 3)(2)",
     .result = "(8.0, 12.0)"},
    {.signature = "vjp(f, x)",
     .effect = EFFECT_DEPENDS,
     .tracing = TRACING_RUNS,
     .function = builtin_vjp,
     .doc = "Reverse mode. Gives `(y, pullback)`, where `y` is `f(x)`, and `pullback(dy)` turns a gradient for `y` "
            "into one for `x`. Both may be trees, and the pullback may be called many times.",
     .example = "(y, back) = vjp(x => x * x, [1, 2]); (y, back([1, 10]))",
     .result = "([1.0, 4.0], [2.0, 40.0])"},
    {.signature = "jvp(f, x, dx)",
     .effect = EFFECT_DEPENDS,
     .tracing = TRACING_RUNS,
     .function = builtin_jvp,
     .doc = "Forward mode. Gives `(y, dy)`, where `y` is `f(x)` and `dy` is its derivative in the direction `dx`, "
            "which is shaped as `x`.",
     .example = "jvp(x => x * x, [1, 2], [1, 10])",
     .result = "([1.0, 4.0], [2.0, 40.0])"},
    {.signature = "stop_gradient(x)",
     .function = builtin_stop_gradient,
     .doc = "The same tensor or tree, as a constant for every derivative.",
     .example = "grad(x => x * stop_gradient(x))(3)",
     .result = "3.0"},
};

const LibraryTopic grad_topic = LIBRARY_TOPIC("Gradients", rows);
