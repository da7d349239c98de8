// Whole matrices of derivatives: `jacobian` and `hessian`.
#include <assert.h>

#include "interpreter/trace/setback.h"
#include "interpreter/values/convert.h"
#include "stdlib/transforms/grad.h"
#include "stdlib/transforms/recording.h"
#include "stdlib/transforms/transformed.h"
#include "stdlib/transforms/vmap.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/custom.h"

// A sweep gives one row or one column of a Jacobian: forwards from the input of a recording, or backwards from its
// output.
static const Flat *sweep_start(const Recording *recording, bool forward) {
    return forward ? &recording->input : &recording->output;
}

// A function from a direction in one leaf at the start of a sweep to the tree of derivatives at its end. It is a value
// so that `vmap` can call it.
typedef struct {
    Native native;
    const Recording *recording; // borrowed, since the function never reaches a script
    bool forward;
    size_t leaf;
} LeafSweep;

// `directions` is empty, and is given the one for the sweep's leaf.
static Value sweep_along(const LeafSweep *sweep, Flat *directions, Value direction) {
    assert(sweep->leaf < directions->count);
    directions->tensors[sweep->leaf] = value_to_tensor(direction);
    if (!directions->tensors[sweep->leaf])
        return FAILED;
    if (sweep->forward)
        return recording_forward(sweep->recording, directions->tensors);
    return recording_backward(sweep->recording, directions->tensors);
}

static Value sweep_call(Vm *vm, Native *self, Arguments *arguments) {
    (void)vm;
    assert(arguments->count == 1);
    const LeafSweep *sweep = (LeafSweep *)self;
    Flat directions;
    Value result = FAILED;
    if (flat_init_empty(&directions, sweep_start(sweep->recording, sweep->forward)))
        result = sweep_along(sweep, &directions, arguments->values[0]);
    flat_free(&directions);
    return result;
}

static const NativeClass sweep_class = {.type = "function", .name = "jacobian", .call = sweep_call};

// The direction of each element of `x`, or of its imaginary part, stacked into `shape`.
static Tensor *basis_of(const Tensor *x, bool imaginary, const Shape *shape) {
    TmpMark mark = ts_tmp_mark();
    Tensor *identity = ts_tmp(ts_eye(ts_type(x), x->size));
    if (imaginary)
        identity = tmp_complex(tmp_imag(identity), tmp_real(identity));
    return ts_tmp_end(mark, ts_reshape(identity, shape));
}

// Sweeps from every element of one leaf at once. The results have those elements along their first axis.
static bool sweep_leaf(Vm *vm, const Recording *recording, bool forward, size_t leaf, bool imaginary,
                       Flat *derivatives) {
    const Tensor *x = sweep_start(recording, forward)->tensors[leaf];
    Shape shape = x->shape;
    if (!ts_shape_insert(&shape, 0, x->size))
        return false;
    LeafSweep *sweep = native_new(&sweep_class, sizeof *sweep, NULL, 0);
    if (!sweep)
        return false;
    sweep->recording = recording;
    sweep->forward = forward;
    sweep->leaf = leaf;
    Value basis = value_tensor(basis_of(x, imaginary, &shape));
    Value mapped = FAILED;
    if (!value_failed(basis))
        mapped = vmap_call(vm, value_native(sweep), value_int(0), &(Arguments){&basis, 1, NONE}, false);
    bool ok = flat_init(derivatives, mapped, FLAT_ALL);
    value_release(mapped);
    value_release(basis);
    value_release(value_native(sweep));
    return ok;
}

// A reverse sweep gives the gradient of a real part. A complex output needs another, for its imaginary part.
typedef struct {
    Flat real, imaginary;
} LeafDerivatives;

static bool sweep_parts(Vm *vm, const Recording *recording, bool forward, size_t leaf, LeafDerivatives *derivatives) {
    if (!sweep_leaf(vm, recording, forward, leaf, false, &derivatives->real))
        return false;
    if (forward || !ts_is_complex(recording->output.tensors[leaf]->dtype))
        return true;
    return sweep_leaf(vm, recording, forward, leaf, true, &derivatives->imaginary);
}

// The results of all sweeps, while they are put together as a tree of blocks.
typedef struct {
    const Recording *recording;
    bool forward;
    LeafDerivatives *sweeps; // one for each leaf of the end that they start from
    size_t next_output;
} JacobianBuilder;

// The derivatives of one leaf of the output by one of the input, with the output's axes first. Those of a complex
// output are along the real axis, as forward mode gives them.
static Tensor *jacobian_block(const JacobianBuilder *builder, size_t output, size_t input) {
    const Tensor *y = builder->recording->output.tensors[output];
    const Tensor *x = builder->recording->input.tensors[input];
    Shape shape = y->shape;
    for (int axis = 0; axis < ts_rank(x); axis++)
        if (!ts_shape_append(&shape, ts_dim(x, axis)))
            return NULL;
    ElementType type = ts_type(x);
    if (ts_is_complex(y->dtype))
        type.dtype = ts_complex_dtype(x->dtype);
    TmpMark mark = ts_tmp_mark();
    Tensor *swept;
    if (builder->forward) {
        swept = ts_tmp(ts_move_axis(builder->sweeps[input].real.tensors[output], 0, -1));
    } else {
        swept = builder->sweeps[output].real.tensors[input];
        if (ts_is_complex(y->dtype))
            swept = tmp_complex(tmp_real(swept), tmp_real(builder->sweeps[output].imaginary.tensors[input]));
    }
    Tensor *block = ts_tmp(ts_reshape(swept, &shape));
    return ts_tmp_end(mark, ts_convert(block, type));
}

static bool make_blocks(Flat *blocks, const JacobianBuilder *builder, size_t output) {
    const Flat *input = &builder->recording->input;
    if (!flat_init_empty(blocks, input))
        return false;
    for (size_t i = 0; i < input->count; i++) {
        if (!input->tensors[i])
            continue;
        blocks->tensors[i] = jacobian_block(builder, output, i);
        if (!blocks->tensors[i])
            return false;
    }
    return true;
}

// The next leaf of the output becomes a tree like the input.
static Value jacobian_row(void *context, Value leaf) {
    (void)leaf;
    JacobianBuilder *builder = context;
    const Recording *recording = builder->recording;
    size_t output = builder->next_output++;
    assert(output < recording->output.count);
    if (!recording->output.tensors[output])
        return NONE;
    Flat blocks;
    Value row = FAILED;
    if (make_blocks(&blocks, builder, output))
        row = flat_derivative(&blocks, &recording->input);
    flat_free(&blocks);
    return row;
}

static Value jacobian_by_sweeps(Vm *vm, const Recording *recording, bool forward) {
    const Flat *start = sweep_start(recording, forward);
    LeafDerivatives *sweeps = ts_alloc_zeroed(start->count, sizeof *sweeps);
    if (!sweeps)
        return FAILED;
    bool ok = true;
    for (size_t i = 0; ok && i < start->count; i++)
        if (start->tensors[i])
            ok = sweep_parts(vm, recording, forward, i, &sweeps[i]);
    JacobianBuilder builder = {.recording = recording, .forward = forward, .sweeps = sweeps};
    Value result = ok ? tree_map(recording->output.tree, jacobian_row, &builder) : FAILED;
    for (size_t i = 0; i < start->count; i++) {
        flat_free(&sweeps[i].real);
        flat_free(&sweeps[i].imaginary);
    }
    ts_free(sweeps);
    return result;
}

// The number of elements, or -1 if some are complex or there are too many to count.
static int64_t real_size(const Flat *flat) {
    int64_t size = 0;
    for (size_t i = 0; i < flat->count; i++) {
        const Tensor *x = flat->tensors[i];
        if (!x)
            continue;
        if (ts_is_complex(x->dtype) || x->size > INT64_MAX - size)
            return -1;
        size += x->size;
    }
    return size;
}

// There is a sweep for each element of the end that they start from, so that is the smaller one, unless forward mode is
// declined.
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

// The caller frees the recording, whatever the result.
static Value record_and_sweep(Recording *recording, const TransformedCall *call) {
    if (!recording_call(recording, call->vm, call->self->held[0], call->arguments, value_int(0), call->running))
        return FAILED;
    if (value_is_action(recording->result) && !call->running)
        return ABSENT;
    if (!recording_trace(recording, recording->result))
        return FAILED;
    return jacobian_of(call->vm, recording);
}

static Value apply_jacobian(const TransformedCall *call) {
    Recording recording;
    Value result = record_and_sweep(&recording, call);
    recording_free(&recording);
    return result;
}

static const Transform jacobian_transform = TRANSFORM("jacobian", apply_jacobian);
static const Transform hessian_transform = TRANSFORM("hessian", apply_jacobian);

static Value builtin_jacobian(Invocation *call) {
    return transformed_new(call, &jacobian_transform, 1);
}

static Value builtin_hessian(Invocation *call) {
    if (!arg_function(call, 0))
        return FAILED;
    Value gradient = grad_unnamed(call->args[0]);
    if (value_failed(gradient))
        return FAILED;
    value_replace(&call->args[0], gradient);
    return transformed_new(call, &hessian_transform, 1);
}

static const LibraryRow rows[] = {
    {.signature = "jacobian(f)",
     .function = builtin_jacobian,
     .doc = "The function that gives the derivative of each element of `f`'s result by each element of its first "
            "argument, with the result's axes first. For trees, each leaf of the result becomes a tree like the "
            "argument. A complex result is differentiated along the real axis, which gives the complex derivative "
            "where there is one. A real result has its gradient by a complex argument.",
     .example = "jacobian(x => [x[0] * x[1], x[1]])([2, 5])",
     .result = "[[5.0, 2.0], [0.0, 1.0]]"},
    {.signature = "hessian(f)",
     .function = builtin_hessian,
     .doc = "The function that gives the second derivatives of `f` by its first argument: `jacobian(grad(f))`.",
     .example = "hessian(x => x[0] ** 2 * x[1])([3, 4])",
     .result = "[[8.0, 6.0], [6.0, 0.0]]"},
};

const LibraryTopic jacobian_topic = LIBRARY_TOPIC("Gradients", rows);
