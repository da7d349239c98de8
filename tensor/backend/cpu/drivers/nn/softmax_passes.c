// Each pass is a kernel of the IR, which the block interpreter shares among the threads.
#include "tensor/backend/cpu/drivers/nn/softmax_passes.h"

#include "tensor/backend/cpu/kernels/softmax.h"
#include "tensor/compile/ir/builder.h"

// A row or a band is read three times, which is quick only while it stays in a cache. The rows of a band lie apart, and
// so use the cache less well.
enum { MAX_ROW_ELEMENTS = 1 << 20, MAX_BAND_ELEMENTS = 128 << 10 };

// Fewer columns leave most of a vector idle. Passes take several rows at once, if there are enough.
enum { MIN_BAND_COLUMNS = 8, MIN_NARROW_ELEMENTS = 4096 };

bool ts_softmax_wants_passes(const Shape *shape, int axis) {
    int64_t length = shape->dim[axis];
    int64_t columns = ts_shape_product(shape, axis + 1, shape->rank);
    if (columns == 1)
        return length > MAX_ROW_ELEMENTS;
    if (columns < MIN_BAND_COLUMNS)
        return length * columns >= MIN_NARROW_ELEMENTS;
    return length * ts_min(columns, SOFTMAX_COLUMNS) > MAX_BAND_ELEMENTS;
}

typedef struct {
    Tensor *out;
    Tensor *maxima, *totals; // of the result's shape, but that the axis has length 1
    FoldAxes axes;
    IrBuilder builder;
} Passes;

static void begin(Passes *passes) {
    ts_ir_begin(&passes->builder, &passes->out->shape);
}

static int load(Passes *passes, Tensor *tensor) {
    return ts_ir_load(&passes->builder, tensor);
}

static int unary(Passes *passes, IrOpcode opcode, int a) {
    return ts_ir_step(&passes->builder, opcode, passes->out->dtype, &a);
}

static int binary(Passes *passes, IrOpcode opcode, int a, int b) {
    return ts_ir_step(&passes->builder, opcode, passes->out->dtype, (int[]){a, b});
}

static bool launch(Passes *passes) {
    IrBuilder *builder = &passes->builder;
    Launch run = {.kernel = &builder->kernel, .inputs = builder->inputs, .outputs = builder->outputs};
    return ts_cpu_backend.launch(&ts_cpu_backend, &run);
}

// These two end a pass, whose last value they take.
static bool reduce_into(Passes *passes, FoldId fold, Tensor *target) {
    ts_ir_reduce(&passes->builder, fold, passes->axes, target);
    return launch(passes);
}

static bool store_into(Passes *passes, int value, Tensor *target) {
    ts_ir_store(&passes->builder, value, target);
    return launch(passes);
}

static int shifted(Passes *passes, Tensor *x) {
    int element = load(passes, x);
    return binary(passes, IR_SUB, element, load(passes, passes->maxima));
}

static bool take_logarithms(Passes *passes) {
    ts_ir_begin(&passes->builder, &passes->totals->shape);
    int total = load(passes, passes->totals);
    return store_into(passes, unary(passes, IR_LOG, total), passes->totals);
}

static bool forward(Passes *passes, Tensor *x, bool logarithm) {
    begin(passes);
    load(passes, x);
    if (!reduce_into(passes, FOLD_MAX, passes->maxima))
        return false;

    begin(passes);
    int power = unary(passes, IR_EXP, shifted(passes, x));
    if (!logarithm)
        ts_ir_store(&passes->builder, power, passes->out);
    if (!reduce_into(passes, FOLD_SUM, passes->totals))
        return false;
    if (logarithm && !take_logarithms(passes))
        return false;

    begin(passes);
    int term = logarithm ? shifted(passes, x) : load(passes, passes->out);
    int total = load(passes, passes->totals);
    return store_into(passes, binary(passes, logarithm ? IR_SUB : IR_DIV, term, total), passes->out);
}

// y * (dy - sum(y * dy))
static bool softmax_backward(Passes *passes, Tensor *y, Tensor *dy) {
    begin(passes);
    int probability = load(passes, y);
    binary(passes, IR_MUL, probability, load(passes, dy));
    if (!reduce_into(passes, FOLD_SUM, passes->totals))
        return false;

    begin(passes);
    int gradient = load(passes, dy);
    int centred = binary(passes, IR_SUB, gradient, load(passes, passes->totals));
    return store_into(passes, binary(passes, IR_MUL, load(passes, y), centred), passes->out);
}

// dy - exp(y) * sum(dy)
static bool log_softmax_backward(Passes *passes, Tensor *y, Tensor *dy) {
    begin(passes);
    load(passes, dy);
    if (!reduce_into(passes, FOLD_SUM, passes->totals))
        return false;

    begin(passes);
    int probability = unary(passes, IR_EXP, load(passes, y));
    int share = binary(passes, IR_MUL, probability, load(passes, passes->totals));
    return store_into(passes, binary(passes, IR_SUB, load(passes, dy), share), passes->out);
}

static bool run_passes(Passes *passes, const Call *call, bool logarithm) {
    if (call->count == 1)
        return forward(passes, call->in[0], logarithm);
    if (logarithm)
        return log_softmax_backward(passes, call->in[0], call->in[1]);
    return softmax_backward(passes, call->in[0], call->in[1]);
}

bool ts_softmax_by_passes(const Call *call, Tensor *out, bool logarithm) {
    int axis = *(const int *)call->attrs;
    Shape reduced = out->shape;
    reduced.dim[axis] = 1;
    Passes passes;
    passes.out = out;
    passes.axes = ts_fold_axes(axis, axis + 1);
    passes.maxima = ts_new(ts_strong(out->dtype), &reduced);
    passes.totals = ts_new(ts_strong(out->dtype), &reduced);
    bool ok = passes.maxima && passes.totals && run_passes(&passes, call, logarithm);
    ts_release(passes.maxima);
    ts_release(passes.totals);
    return ok;
}
