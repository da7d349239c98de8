#include "stdlib/transforms/grad.h"

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tuple.h"
#include "stdlib/transforms/recording.h"
#include "stdlib/transforms/transformed.h"
#include "tensor/ops/shape/view.h"

#define FIRST_ARGUMENT value_int(0)

enum { GRAD_FUNCTION, GRAD_WRT, GRAD_AUX, GRAD_HELD };

static bool pick_number(Value result, bool aux, Value *number) {
    if (aux && (result.kind != VALUE_TUPLE || result.as.tuple->count != 2))
        return ts_fail("with aux=true the function must give (number, extra), but gave %s", VALUE_DESCRIBE(result));
    *number = aux ? result.as.tuple->items[0] : result;
    const Tensor *boxed = number->kind == VALUE_TENSOR ? number->as.tensor : NULL;
    if (boxed ? boxed->size == 1 && boxed->dtype <= TS_F64 : value_is_tensor(*number))
        return true;
    const char *hint = boxed && boxed->size != 1             ? HINT "reduce it with `sum` or `mean`, or use `jacobian`"
                       : boxed                               ? ""
                       : number->kind == VALUE_TUPLE && !aux ? HINT "to give (number, extra), pass aux=true"
                                                             : value_hint(*number);
    return ts_fail("the function must give one real number, but gave %s%s", VALUE_DESCRIBE(*number), hint);
}

static Value gradient_of(Recording *recording, bool aux) {
    Value number;
    if (!pick_number(recording->result, aux, &number) || !recording_trace(recording, number))
        return FAILED;
    const Tensor *y = recording->output.tensors[0];
    Tensor *one = y ? ts_full(ts_type(y), &y->shape, 1) : NULL;
    Value gradient = y && !one ? FAILED : recording_backward(recording, &one);
    ts_release(one);
    return gradient;
}

static bool record(Recording *recording, const TransformedCall *call, Value positions) {
    return recording_call(recording, call->vm, call->self->held[0], call->arguments, positions, call->running);
}

static Value differentiate(const TransformedCall *call, bool with_value) {
    bool aux = call->self->held[GRAD_AUX].as.integer;
    Recording recording;
    Value result = FAILED;
    if (record(&recording, call, call->self->held[GRAD_WRT]))
        result = value_is_action(recording.result) && !call->running ? ABSENT : gradient_of(&recording, aux);
    if (result.kind != VALUE_ABSENT && !value_failed(result)) {
        if (with_value)
            result = TUPLE_OF(tree_forget(recording.result), result);
        else if (aux)
            result = TUPLE_OF(result, tree_forget(recording.result.as.tuple->items[1]));
    }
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

// An unboxed integer, or a tuple of distinct ones.
static Value plain_positions(Invocation *call) {
    int64_t position;
    if (value_is_integer(call->args[GRAD_WRT]))
        return arg_int_from(call, GRAD_WRT, 0, &position) ? value_int(position) : FAILED;
    const Tuple *given = arg_sequence(call, GRAD_WRT);
    Value positions = given ? tuple_new(given->count) : FAILED;
    for (size_t i = 0; !value_failed(positions) && i < given->count; i++) {
        bool ok = value_to_int(given->items[i], &position) && position >= 0;
        for (size_t k = 0; ok && k < i; k++)
            ok = positions.as.tuple->items[k].as.integer != position;
        if (ok)
            positions.as.tuple->items[i] = value_int(position);
        else
            value_replace(&positions,
                          value_none_if(arg_fail(call, GRAD_WRT, "a position from 0, or a tuple of different ones")));
    }
    return positions;
}

static Value builtin_grad(Invocation *call) {
    bool aux;
    Value positions = arg_bool(call, GRAD_AUX, &aux) ? plain_positions(call) : FAILED;
    if (value_failed(positions))
        return FAILED;
    value_replace(&call->args[GRAD_WRT], positions);
    value_replace(&call->args[GRAD_AUX], value_bool(aux));
    return transformed_new(call, call->data, GRAD_HELD);
}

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
    bool ok = flat_init_like(&seeds, &recording->output, arguments->values[0], "the gradient for the result");
    Value gradient = ok ? recording_backward(recording, seeds.tensors) : FAILED;
    flat_free(&seeds);
    return gradient;
}

static void pullback_destroy(Native *self) {
    recording_free(&((Pullback *)self)->recording);
}

static const NativeClass pullback_class = {
    .type = "function", .name = "pullback", .names_errors = true, .destroy = pullback_destroy, .call = pullback_call};

// For vjp and jvp. Gives ABSENT if the builtin has to return an action.
static Value record_builtin(Recording *recording, Invocation *call) {
    *recording = (Recording){0};
    if (!arg_function(call, 0) || !recording_call(recording, call->vm, call->args[0],
                                                  &(Arguments){call->args + 1, 1, NONE}, FIRST_ARGUMENT, call->running))
        return FAILED;
    if (value_is_action(recording->result) && !call->running)
        return ABSENT;
    return recording_trace(recording, recording->result) ? tree_forget(recording->result) : FAILED;
}

static Value builtin_vjp(Invocation *call) {
    Pullback *pullback = native_new(&pullback_class, sizeof *pullback, NULL, 0);
    Value y = pullback ? record_builtin(&pullback->recording, call) : FAILED;
    if (y.kind != VALUE_ABSENT)
        return TUPLE_OF(y, value_native(pullback));
    value_release(value_native(pullback));
    return library_defer(call);
}

static Value builtin_jvp(Invocation *call) {
    Recording recording;
    Flat tangents = {0};
    Value result = record_builtin(&recording, call);
    if (result.kind == VALUE_ABSENT) {
        result = library_defer(call);
    } else if (!value_failed(result)) {
        bool ok = flat_init_like(&tangents, &recording.input, call->args[2], "`dx`");
        result = TUPLE_OF(result, ok ? recording_forward(&recording, tangents.tensors) : FAILED);
    }
    flat_free(&tangents);
    recording_free(&recording);
    return result;
}

static Value stop_leaf(void *context, Value leaf) {
    (void)context;
    return leaf.kind == VALUE_TENSOR ? value_tensor(ts_stop_gradient(leaf.as.tensor)) : value_retain(leaf);
}

static Value builtin_stop_gradient(Invocation *call) {
    return tree_map(call->args[0], stop_leaf, NULL);
}

static const LibraryRow rows[] = {
    {.signature = "grad(f, wrt=0, aux=false)",
     .function = builtin_grad,
     .data = &grad_transform,
     .doc = "The function that gives the gradient of `f`, which must give one number. `wrt` is the position of the "
            "argument to "
            "differentiate, or a tuple of positions. That argument may be a tree: each float leaf gets a gradient of "
            "its shape "
            "and dtype, weak integers count as floats, and other leaves get `none`. With `aux`, `f` gives `(number, "
            "extra)` and the "
            "result is `(gradient, extra)`. If `f` returns an action, so does its gradient.",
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
     .function = builtin_vjp,
     .doc = "Reverse mode. Gives `(y, pullback)`, where `y` is `f(x)`, and `pullback(dy)` turns a gradient for `y` "
            "into one for "
            "`x`. Both may be trees, and the pullback may be called many times.",
     .example = "(y, back) = vjp(x => x * x, [1, 2]); (y, back([1, 10]))",
     .result = "([1.0, 4.0], [2.0, 40.0])"},
    {.signature = "jvp(f, x, dx)",
     .effect = EFFECT_DEPENDS,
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
