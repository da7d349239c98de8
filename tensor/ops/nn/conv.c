#include "tensor/ops/nn/conv.h"

#include <inttypes.h>

#include "tensor/backend/primitives/nn.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

// It keeps all arithmetic on positions far from overflow.
enum { MAX_OPTION = INT32_MAX };

// Three operations share every rule. Each gives one role's tensor from the other two, which it takes in their order.
static const Op input_op, kernel_op, output_op;
static const Op *const conv_ops[CONV_ROLES] = {&input_op, &kernel_op, &output_op};

static ConvRole unknown_of(const Call *call) {
    if (call->op == &input_op)
        return CONV_INPUT;
    if (call->op == &kernel_op)
        return CONV_KERNEL;
    assert(call->op == &output_op);
    return CONV_OUTPUT;
}

static Tensor *solve_for(ConvRole unknown, Tensor *const known[CONV_ROLES], const ConvGeometry *geometry) {
    return TS_APPLY(conv_ops[unknown], geometry, known[ts_conv_role_of_input(unknown, 0)],
                    known[ts_conv_role_of_input(unknown, 1)]);
}

static Shape shape_of(const ConvGeometry *g, ConvRole role) {
    const WindowAxis *y = &g->window.y;
    const WindowAxis *x = &g->window.x;
    switch (role) {
    case CONV_INPUT: return *TS_SHAPE(g->images, g->groups * g->channels, y->length, x->length);
    case CONV_KERNEL: return *TS_SHAPE(g->groups * g->filters, g->channels, y->taps, x->taps);
    default: return *TS_SHAPE(g->images, g->groups * g->filters, y->positions, x->positions);
    }
}

static bool conv_infer(const Call *call, TensorType *out) {
    out->shape = shape_of(call->attrs, unknown_of(call));
    if (!ts_is_float(out->type.dtype))
        return ts_fail("cannot convolve %s", ts_dtype_name(out->type.dtype));
    return true;
}

static Tensor *conv_reverse(Tensor *y, Tensor *dy, int i) {
    ConvRole unknown = unknown_of(ts_call(y));
    Tensor *known[CONV_ROLES] = {0};
    known[unknown] = dy;
    known[ts_conv_role_of_input(unknown, 1 - i)] = ts_input(y, 1 - i);
    return solve_for(ts_conv_role_of_input(unknown, i), known, ts_attrs(y));
}

static Tensor *conv_forward(Tensor *y, Tensor *d, int i) {
    Tensor *in[] = {ts_input(y, 0), ts_input(y, 1)};
    in[i] = d;
    return ts_apply(ts_call(y)->op, in, 2, ts_attrs(y));
}

// Whether the kernel is an input, and the same for all the examples.
static bool shares_kernel(const Call *call, const bool *batched) {
    for (int i = 0; i < 2; i++)
        if (ts_conv_role_of_input(unknown_of(call), i) == CONV_KERNEL)
            return !batched[i];
    return false;
}

// The axis of a role's tensor that the examples are merged into: that of the images, or that of the groups.
static int merged_axis(ConvRole role, bool as_images) {
    if (as_images || role == CONV_KERNEL)
        return 0;
    return 1;
}

// With one kernel for all, the examples are just more images. Otherwise each is a set of groups of its own.
static Tensor *conv_batch(const Call *call, const bool *batched, const Tensor *y) {
    ConvRole unknown = unknown_of(call);
    bool as_images = shares_kernel(call, batched);
    int64_t examples = ts_batch_length(call, batched);
    ConvGeometry merged = *(const ConvGeometry *)call->attrs;
    if (as_images)
        merged.images *= examples;
    else
        merged.groups *= examples;

    Tensor *in[2] = {call->in[0], call->in[1]};
    for (int i = 0; i < 2; i++) {
        ConvRole role = ts_conv_role_of_input(unknown, i);
        if (as_images && role == CONV_KERNEL)
            continue;
        Shape shape = shape_of(&merged, role);
        in[i] = tmp_batched_input(call, batched, i, 4);
        in[i] = tmp_move_axis(in[i], 0, merged_axis(role, as_images));
        in[i] = tmp_reshape(in[i], &shape);
    }
    int axis = merged_axis(unknown, as_images);
    Shape split = y->shape;
    if (!ts_shape_insert(&split, axis, examples))
        return NULL;
    Tensor *result = ts_tmp(ts_apply(call->op, in, 2, &merged));
    return ts_move_axis(tmp_reshape(result, &split), axis, 0);
}

#define CONV_OP                                                                                                 \
    .attrs_size = sizeof(ConvGeometry), .promotion = PROMOTE_KERNEL, .infer = conv_infer, .keeps = KEEP_INPUTS, \
    .reverse = conv_reverse, .forward = conv_forward, .batch = conv_batch
TS_OP(input_op) = {.name = "conv2d_input_grad", CONV_OP, .primitive = PRIM_CONV_INPUT_GRAD};
TS_OP(kernel_op) = {.name = "conv2d_kernel_grad", CONV_OP, .primitive = PRIM_CONV_KERNEL_GRAD};
TS_OP(output_op) = {.name = "conv2d", CONV_OP, .primitive = PRIM_CONV};

static bool check_option(const char *name, int64_t value, int least) {
    if (value < least || value > MAX_OPTION)
        return ts_fail("`%s` must be from %d to %d, got %" PRId64, name, least, MAX_OPTION, value);
    return true;
}

static bool find_window_axis(const Tensor *x, const Tensor *kernel, const ConvOptions *options, int axis,
                             WindowAxis *along) {
    *along = (WindowAxis){.length = ts_dim(x, axis - 2),
                          .taps = ts_dim(kernel, axis - 2),
                          .stride = options->stride[axis],
                          .dilation = options->dilation[axis]};
    if (!options->same_size)
        along->padding = options->padding[axis];
    if (!check_option("stride", along->stride, 1) || !check_option("dilation", along->dilation, 1) ||
        !check_option("padding", along->padding, 0))
        return false;
    if (along->taps == 0 || along->taps > MAX_OPTION)
        return ts_fail("the kernel %s must have a height and a width from 1 to %d", TS_SHOW(&kernel->shape),
                       MAX_OPTION);
    if (options->same_size && along->stride != 1)
        return ts_fail("padding \"same\" needs a stride of 1, got %" PRId64, along->stride);

    int64_t span = (along->taps - 1) * along->dilation + 1;
    int64_t padded = along->length + 2 * along->padding;
    if (options->same_size) {
        padded += span - 1;
        along->padding = (span - 1) / 2;
    }
    if (span > padded)
        return ts_fail("the kernel %s spans a %s of %" PRId64 ", but the input %s has only %" PRId64
                       " with its padding",
                       TS_SHOW(&kernel->shape), axis == 0 ? "height" : "width", span, TS_SHOW(&x->shape), padded);
    along->positions = (padded - span) / along->stride + 1;
    return true;
}

static bool find_geometry(const Tensor *x, const Tensor *kernel, const ConvOptions *options, ConvGeometry *g) {
    if (ts_rank(x) != 3 && ts_rank(x) != 4)
        return ts_fail("the input must be [batch, channels, height, width] or one image, got %s", TS_SHOW(&x->shape));
    if (ts_rank(kernel) != 4)
        return ts_fail("the kernel must be [filters, channels, height, width], got %s", TS_SHOW(&kernel->shape));
    int64_t groups = options->groups;
    int64_t channels = ts_dim(x, -3);
    int64_t filters = ts_dim(kernel, 0);
    if (!check_option("groups", groups, 1))
        return false;
    if (channels % groups != 0 || filters % groups != 0)
        return ts_fail("%" PRId64
                       " groups must divide both the channels of the input %s and the filters of the kernel %s",
                       groups, TS_SHOW(&x->shape), TS_SHOW(&kernel->shape));
    if (channels / groups != ts_dim(kernel, 1))
        return ts_fail("the input %s has %" PRId64 " channels%s, but the kernel %s expects %" PRId64,
                       TS_SHOW(&x->shape), channels / groups, groups > 1 ? " in each group" : "",
                       TS_SHOW(&kernel->shape), ts_dim(kernel, 1));
    g->images = ts_rank(x) == 4 ? ts_dim(x, 0) : 1;
    g->groups = groups;
    g->channels = channels / groups;
    g->filters = filters / groups;
    if (!find_window_axis(x, kernel, options, 0, &g->window.y))
        return false;
    return find_window_axis(x, kernel, options, 1, &g->window.x);
}

static Tensor *tmp_convolve_real(Tensor *x, Tensor *kernel, const ConvGeometry *geometry) {
    return ts_tmp(TS_APPLY(conv_ops[CONV_OUTPUT], geometry, x, kernel));
}

// (a + bi)(c + di) = ac - bd + (ad + bc) i
static Tensor *tmp_convolve_complex(Tensor *x, Tensor *kernel, const ConvGeometry *g) {
    Tensor *a = tmp_real(x);
    Tensor *b = tmp_imag(x);
    Tensor *c = tmp_real(kernel);
    Tensor *d = tmp_imag(kernel);
    Tensor *real = tmp_sub(tmp_convolve_real(a, c, g), tmp_convolve_real(b, d, g));
    Tensor *imaginary = tmp_add(tmp_convolve_real(a, d, g), tmp_convolve_real(b, c, g));
    return tmp_complex(real, imaginary);
}

Tensor *ts_conv2d(Tensor *x, Tensor *kernel, const ConvOptions *options) {
    ConvGeometry geometry;
    if (!x || !kernel || !find_geometry(x, kernel, options, &geometry))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    bool one_image = ts_rank(x) == 3;
    Tensor *images = one_image ? tmp_expand_dims(x, 0) : x;
    Tensor *y;
    if (ts_is_complex(x->dtype) || ts_is_complex(kernel->dtype))
        y = tmp_convolve_complex(images, kernel, &geometry);
    else
        y = tmp_convolve_real(images, kernel, &geometry);
    if (one_image)
        return ts_tmp_end(mark, ts_select(y, 0, 0));
    return ts_tmp_end(mark, ts_retain(y));
}

Tensor *ts_add_channel_bias(Tensor *x, Tensor *bias) {
    if (!x || !bias)
        return NULL;
    if (ts_rank(x) < 3 || ts_rank(bias) != 1 || bias->size != ts_dim(x, -3))
        return ts_fail_null("the bias must have one number for each channel of the result %s, got %s",
                            TS_SHOW(&x->shape), TS_SHOW(&bias->shape));
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_add(x, tmp_reshape(bias, TS_SHAPE(bias->size, 1, 1))));
}
