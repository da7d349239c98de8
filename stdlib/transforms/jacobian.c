// Whole matrices of derivatives: `jacobian` and `hessian`.
#include "interpreter/values/convert.h"
#include "stdlib/transforms/grad.h"
#include "stdlib/transforms/recording.h"
#include "stdlib/transforms/setback.h"
#include "stdlib/transforms/transformed.h"
#include "stdlib/transforms/vmap.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/custom.h"

// A function from a direction in one leaf of one end of a recording to the tree of derivatives at the other end.
typedef struct {
    Native native;
    const Recording *recording;
    bool forward;
    size_t leaf;
} Sweep;

static Value sweep_call(Vm *vm, Native *self, Arguments *arguments) {
    (void)vm;
    const Sweep *sweep = (Sweep *)self;
    Flat from;
    Value result = FAILED;
    if (flat_init_empty(&from, sweep->forward ? &sweep->recording->input : &sweep->recording->output) &&
        (from.tensors[sweep->leaf] = value_to_tensor(arguments->values[0])))
        result = (sweep->forward ? recording_forward : recording_backward)(sweep->recording, from.tensors);
    flat_free(&from);
    return result;
}

static const NativeClass sweep_class = {.type = "function", .name = "jacobian", .call = sweep_call};

// Sweeps from every element of one leaf at once. The results have those elements along their first axis.
static bool sweep_leaf(Vm *vm, const Recording *recording, bool forward, size_t leaf, Flat *derivatives) {
    const Tensor *x = (forward ? &recording->input : &recording->output)->tensors[leaf];
    Shape shape = x->shape;
    Sweep *sweep = ts_shape_insert(&shape, 0, x->size) ? native_new(&sweep_class, sizeof *sweep, NULL, 0) : NULL;
    if (!sweep)
        return false;
    sweep->recording = recording;
    sweep->forward = forward;
    sweep->leaf = leaf;
    TmpMark mark = ts_tmp_mark();
    Value basis = value_tensor(ts_tmp_end(mark, ts_reshape(ts_tmp(ts_eye(ts_type(x), x->size)), &shape)));
    Value mapped = value_failed(basis)
                       ? FAILED
                       : vmap_call(vm, value_native(sweep), value_int(0), &(Arguments){&basis, 1, NONE}, false);
    bool ok = flat_init(derivatives, mapped, FLAT_ALL);
    value_release(mapped);
    value_release(basis);
    value_release(value_native(sweep));
    return ok;
}

typedef struct {
    const Recording *recording;
    bool forward;
    Flat *sweeps; // one for each leaf of the end that they start from
    size_t next_output;
} Jacobian;

static Tensor *jacobian_block(const Jacobian *jacobian, size_t output, size_t input) {
    const Tensor *y = jacobian->recording->output.tensors[output], *x = jacobian->recording->input.tensors[input];
    Shape shape = y->shape;
    for (int axis = 0; axis < ts_rank(x); axis++)
        if (!ts_shape_append(&shape, ts_dim(x, axis)))
            return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *block = jacobian->forward ? ts_tmp(ts_move_axis(jacobian->sweeps[input].tensors[output], 0, -1))
                                      : jacobian->sweeps[output].tensors[input];
    return ts_tmp_end(mark, ts_convert(ts_tmp(ts_reshape(block, &shape)), ts_type(x)));
}

static Value jacobian_row(void *context, Value leaf) {
    (void)leaf;
    Jacobian *jacobian = context;
    const Flat *input = &jacobian->recording->input;
    size_t output = jacobian->next_output++;
    if (!jacobian->recording->output.tensors[output])
        return NONE;
    Flat blocks;
    bool ok = flat_init_empty(&blocks, input);
    for (size_t i = 0; ok && i < input->count; i++)
        ok = !input->tensors[i] || (blocks.tensors[i] = jacobian_block(jacobian, output, i));
    Value row = ok ? flat_derivative(&blocks, input) : FAILED;
    flat_free(&blocks);
    return row;
}

static Value jacobian_by_sweeps(Vm *vm, const Recording *recording, bool forward) {
    const Flat *from = forward ? &recording->input : &recording->output;
    Jacobian jacobian = {recording, forward, ts_alloc_zeroed(from->count, sizeof(Flat)), 0};
    bool ok = jacobian.sweeps;
    for (size_t i = 0; ok && i < from->count; i++)
        ok = !from->tensors[i] || sweep_leaf(vm, recording, forward, i, &jacobian.sweeps[i]);
    Value result = ok ? tree_map(recording->output.tree, jacobian_row, &jacobian) : FAILED;
    for (size_t i = 0; jacobian.sweeps && i < from->count; i++)
        flat_free(&jacobian.sweeps[i]);
    ts_free(jacobian.sweeps);
    return result;
}

// The number of real elements, or -1 if some are complex.
static int64_t real_size(const Flat *flat) {
    int64_t size = 0;
    for (size_t i = 0; i < flat->count; i++) {
        if (flat->tensors[i] &&
            (ts_is_complex(flat->tensors[i]->dtype) || __builtin_add_overflow(size, flat->tensors[i]->size, &size)))
            return -1;
    }
    return size;
}

// It sweeps from the smaller end, unless forward mode is declined.
static Value jacobian_of(Vm *vm, const Recording *recording) {
    int64_t inputs = real_size(&recording->input);
    if (inputs < 0 || inputs >= real_size(&recording->output))
        return jacobian_by_sweeps(vm, recording, false);
    if (ts_has_forward_rules(&recording->tape)) {
        Value result = jacobian_by_sweeps(vm, recording, true);
        if (!value_failed(result) || !setback_is_decline())
            return result;
    }
    vm_profile_note(vm, "jacobian used reverse mode");
    vm_clear_error(vm);
    return jacobian_by_sweeps(vm, recording, false);
}

static Value apply_jacobian(const TransformedCall *call) {
    Recording recording;
    Value result = FAILED;
    if (recording_call(&recording, call->vm, call->self->held[0], call->arguments, value_int(0), call->running)) {
        if (value_is_action(recording.result) && !call->running)
            result = ABSENT;
        else if (recording_trace(&recording, recording.result))
            result = jacobian_of(call->vm, &recording);
    }
    recording_free(&recording);
    return result;
}

static const Transform jacobian_transform = TRANSFORM("jacobian", apply_jacobian);

static const Transform hessian_transform = TRANSFORM("hessian", apply_jacobian);

static Value builtin_jacobian(Invocation *call) {
    return transformed_new(call, &jacobian_transform, 1);
}

static Value builtin_hessian(Invocation *call) {
    Value gradient = arg_function(call, 0) ? grad_unnamed(call->args[0]) : FAILED;
    if (value_failed(gradient))
        return FAILED;
    value_replace(&call->args[0], gradient);
    return transformed_new(call, &hessian_transform, 1);
}

static const LibraryRow rows[] = {
    {.signature = "jacobian(f)",
     .function = builtin_jacobian,
     .doc = "The function that gives the derivative of each element of `f`'s result by each element of its first "
            "argument, "
            "with the result's axes first. For trees, each leaf of the result becomes a tree like the argument.",
     .example = "jacobian(x => [x[0] * x[1], x[1]])([2, 5])",
     .result = "[[5.0, 2.0], [0.0, 1.0]]"},
    {.signature = "hessian(f)",
     .function = builtin_hessian,
     .doc = "The function that gives the second derivatives of `f` by its first argument: `jacobian(grad(f))`.",
     .example = "hessian(x => x[0] ** 2 * x[1])([3, 4])",
     .result = "[[8.0, 6.0], [6.0, 0.0]]"},
};

const LibraryTopic jacobian_topic = LIBRARY_TOPIC("Gradients", rows);
