// Small kernels and products in native loops.
#include <math.h>

#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/backend/primitives/products.h"
#include "tensor/compile/native/steps.h"

enum {
    MAX_UNROLLED_TERMS = 128, // of a product
    MAX_UNROLLED_CALLS = 3,   // of one function: more are quicker in a vector
    MAX_SEARCHED = 256,       // for an extreme, which goes one element at a time
};

typedef struct {
    const Step *step;
    const IrKernel *kernel;
    NativeView *views; // the inputs and then the outputs
    Axes folded;
    bool is_product; // its sums are plain ones, in their own dtype

    // For the result that is being made.
    NativeVariable total;
    NativeVariable position;  // of the extreme
    NativeVariable has_terms; // whether any is not 0, if squares may underflow
    // Whether some total has left the range in which it is right.
    NativeVariable is_doubtful;
} KernelCode;

// The operand of a step on i64, if it is one positive constant. Otherwise 0.
static int64_t positive_literal(const Step *step, const IrValue *value, int operand) {
    const IrValue *source = &step->launch.kernel->values[value->operands[operand]];
    if (source->opcode != IR_LOAD || source->dtype != TS_I64 || !ts_is_literal(step->tensors[source->operands[0]]))
        return 0;
    return ts_max(ts_load_i64(TS_I64, step->tensors[source->operands[0]]->data), 0);
}

// Whether it divides by a power of two, or tests a product with a constant. LLVM finds the short way for neither.
static bool has_short_cut(const Step *step, const IrValue *value) {
    if (value->opcode == IR_FLOOR_DIV || value->opcode == IR_MOD)
        return __builtin_popcountll((uint64_t)positive_literal(step, value, 1)) == 1;
    return value->opcode == IR_MUL_OVERFLOWS && (positive_literal(step, value, 0) || positive_literal(step, value, 1));
}

static NativeValue write_short_cut(LoopWriter *writer, const Step *step, const IrValue *value,
                                   const NativeNumber *operands) {
    int known = positive_literal(step, value, 1) ? 1 : 0;
    int64_t constant = positive_literal(step, value, known);
    NativeValue x = operands[1 - known].real;
    if (value->opcode == IR_MOD)
        return ts_write_binary(writer, IR_AND, x, ts_write_integer(writer, x.lanes, constant - 1));
    if (value->opcode == IR_FLOOR_DIV) {
        NativeValue bits = ts_write_integer(writer, x.lanes, __builtin_ctzll((uint64_t)constant));
        x.name = ts_text_value(&writer->text, "ashr %s %%v%d, %%v%d", NATIVE_TYPE(TS_I64, x.lanes), x.name, bits.name);
        return x;
    }
    NativeValue below = ts_write_binary(writer, IR_LESS, x, ts_write_integer(writer, x.lanes, INT64_MIN / constant));
    NativeValue above = ts_write_binary(writer, IR_LESS, ts_write_integer(writer, x.lanes, INT64_MAX / constant), x);
    return ts_write_binary(writer, IR_OR, below, above);
}

// Stores what the kernel stores, and gives its last value.
static NativeValue write_values(NativeSweep *sweep, const KernelCode *code) {
    const IrKernel *kernel = code->kernel;
    NativeNumber values[IR_MAX_VALUES];
    assert(kernel->value_count > 0);
    for (int i = 0; i < kernel->value_count; i++) {
        const IrValue *value = &kernel->values[i];
        if (value->opcode == IR_LOAD) {
            values[i] = ts_load_number_at(sweep, &code->views[value->operands[0]]);
            continue;
        }
        NativeNumber operands[IR_MAX_OPERANDS] = {0};
        for (int k = 0; k < ts_opcode_operands(value->opcode); k++)
            operands[k] = values[value->operands[k]];
        if (has_short_cut(code->step, value))
            values[i] = ts_real_number(write_short_cut(sweep->writer, code->step, value, operands));
        else
            values[i] = ts_write_opcode(sweep->writer, value->opcode, value->dtype, operands);
    }
    for (int i = 0; i < kernel->store_count; i++)
        ts_store_number_at(sweep, &code->views[kernel->input_count + i], values[kernel->stores[i]]);
    return values[kernel->value_count - 1].real;
}

static void map_point(NativeSweep *sweep, void *context) {
    write_values(sweep, context);
}

// ---- Folds

static DType term_dtype(const IrKernel *kernel) {
    return kernel->values[kernel->value_count - 1].dtype;
}

static const NativeView *result_view(const KernelCode *code) {
    return &code->views[code->kernel->input_count + code->kernel->store_count];
}

static IrOpcode combining_opcode(FoldId fold) {
    switch (fold) {
    case FOLD_PROD: return IR_MUL;
    case FOLD_MAX:
    case FOLD_ARGMAX: return IR_MAXIMUM;
    case FOLD_MIN:
    case FOLD_ARGMIN: return IR_MINIMUM;
    default: return IR_ADD;
    }
}

static NativeValue write_identity(LoopWriter *writer, IrOpcode opcode, DType dtype, int lanes) {
    double identity = opcode == IR_MUL;
    if (opcode == IR_MINIMUM)
        identity = INFINITY;
    else if (opcode == IR_MAXIMUM && dtype != TS_BOOL)
        identity = -INFINITY;
    return ts_write_number(writer, dtype, lanes, identity);
}

// The last vector of a row may have fewer lanes than the variable.
static void accumulate(LoopWriter *writer, NativeVariable variable, IrOpcode opcode, NativeValue term) {
    int lanes = variable.address.lanes;
    if (term.lanes < lanes) {
        NativeValue padded = write_identity(writer, opcode, term.dtype, lanes);
        for (int lane = 0; lane < term.lanes; lane++)
            padded = ts_write_with_lane(writer, padded, lane, ts_write_lane(writer, term, lane));
        term = padded;
    }
    ts_write_update(writer, variable, opcode, term);
}

static NativeValue write_half(LoopWriter *writer, NativeValue vector, int half) {
    int lanes = vector.lanes / 2;
    if (lanes == 1)
        return ts_write_lane(writer, vector, half);
    NativeValue part = {ts_text_name(&writer->text), vector.dtype, lanes};
    NativeType type = ts_native_type(vector.dtype, vector.lanes);
    ts_text_printf(&writer->text, "  %%v%d = shufflevector %s %%v%d, %s poison, <%d x i32> ", part.name, type.text,
                   vector.name, type.text, lanes);
    for (int lane = 0; lane < lanes; lane++)
        ts_text_printf(&writer->text, "%si32 %d", lane == 0 ? "<" : ", ", half * lanes + lane);
    ts_text_printf(&writer->text, ">\n");
    return part;
}

// Combines the lanes of a variable by halves, until there are as many as the sweep has.
static NativeValue conclude(const NativeSweep *sweep, NativeVariable variable, IrOpcode opcode) {
    NativeValue total = ts_write_get(sweep->writer, variable);
    while (total.lanes > sweep->lanes) {
        NativeValue low = write_half(sweep->writer, total, 0);
        total = ts_write_binary(sweep->writer, opcode, low, write_half(sweep->writer, total, 1));
    }
    return total;
}

// Totals of f32 are doubles, which their terms cannot take out of range. Nor can one addition, if its result fits.
static bool may_leave_range(const KernelCode *code) {
    const IrKernel *kernel = code->kernel;
    const IrReduction *reduction = &kernel->reduction;
    if (code->is_product || !ts_fold_adds(reduction->fold) || term_dtype(kernel) != TS_F64)
        return false;
    int64_t length = ts_shape_product(&kernel->space, reduction->axes.first, reduction->axes.end);
    return length > 2 || reduction->fold != FOLD_SUM || reduction->axes.divisor != 1;
}

static bool may_underflow(const KernelCode *code) {
    return may_leave_range(code) && ts_fold_squares(code->kernel->reduction.fold);
}

static void add_term(NativeSweep *sweep, void *context) {
    const KernelCode *code = context;
    LoopWriter *writer = sweep->writer;
    FoldId fold = code->kernel->reduction.fold;
    NativeValue term = ts_write_cast(writer, write_values(sweep, code), code->total.address.dtype);
    if (may_underflow(code))
        accumulate(writer, code->has_terms, IR_OR, ts_write_cast(writer, term, TS_BOOL));
    if (ts_fold_squares(fold))
        term = ts_write_unary(writer, IR_SQUARE, term);
    accumulate(writer, code->total, combining_opcode(fold), term);
}

static void test_total(const NativeSweep *sweep, const KernelCode *code, NativeValue total) {
    LoopWriter *writer = sweep->writer;
    NativeValue doubt = ts_write_unary(writer, IR_NOT, ts_write_unary(writer, IR_IS_FINITE, total));
    if (may_underflow(code)) {
        NativeValue least = ts_write_number(writer, TS_F64, total.lanes, MAX_SWEPT * ts_least_safe_square(TS_F64));
        NativeValue is_small = ts_write_binary(writer, IR_LESS, total, least);
        NativeValue lost = ts_write_binary(writer, IR_AND, is_small, conclude(sweep, code->has_terms, IR_OR));
        doubt = ts_write_binary(writer, IR_OR, doubt, lost);
    }
    ts_write_update(writer, code->is_doubtful, IR_OR, ts_write_any(writer, doubt));
}

static void fold_point(NativeSweep *sweep, void *context) {
    KernelCode *code = context;
    LoopWriter *writer = sweep->writer;
    const IrReduction *reduction = &code->kernel->reduction;
    IrOpcode opcode = combining_opcode(reduction->fold);
    DType dtype = term_dtype(code->kernel);
    if (!code->is_product)
        dtype = ts_accumulator_dtype(reduction->fold, dtype);
    bool folds_vectors = sweep->vector_axis != NO_AXIS && ts_has_axis(code->folded, sweep->vector_axis);
    int lanes = folds_vectors ? SWEEP_LANES : sweep->lanes;
    code->total = ts_write_variable(writer, write_identity(writer, opcode, dtype, lanes));
    if (may_underflow(code))
        code->has_terms = ts_write_variable(writer, ts_write_number(writer, TS_BOOL, lanes, false));
    ts_sweep(sweep, code->folded, add_term, code);

    NativeValue total = conclude(sweep, code->total, opcode);
    if (may_leave_range(code))
        test_total(sweep, code, total);
    if (reduction->axes.divisor != 1)
        total = ts_write_binary(writer, IR_DIV, total,
                                ts_write_number(writer, dtype, total.lanes, reduction->axes.divisor));
    if (ts_fold_takes_root(reduction->fold))
        total = ts_write_unary(writer, IR_SQRT, total);
    ts_store_at(sweep, result_view(code), ts_write_cast(writer, total, reduction->dtype));
}

// The first NaN wins, and otherwise the first extreme.
static void compare_term(NativeSweep *sweep, void *context) {
    const KernelCode *code = context;
    LoopWriter *writer = sweep->writer;
    NativeValue term = write_values(sweep, code);
    NativeValue best = ts_write_get(writer, code->total);
    NativeValue loses = code->kernel->reduction.fold == FOLD_ARGMAX
                            ? ts_write_binary(writer, IR_LESS_EQUAL, term, best)
                            : ts_write_binary(writer, IR_LESS_EQUAL, best, term);
    loses = ts_write_binary(writer, IR_OR, loses, ts_write_unary(writer, IR_IS_NAN, best));

    NativeView positions = {.start = ts_known_index(0)};
    ts_lay_out(&positions, &sweep->space, code->folded);
    NativeValue here = ts_emit_splat(&writer->text, ts_index_value(writer, ts_index_at(sweep, &positions)), term.lanes);
    ts_write_set(writer, code->position, ts_write_where(writer, loses, ts_write_get(writer, code->position), here));
    ts_write_set(writer, code->total, ts_write_where(writer, loses, best, term));
}

static void search_point(NativeSweep *sweep, void *context) {
    KernelCode *code = context;
    LoopWriter *writer = sweep->writer;
    IrOpcode opcode = combining_opcode(code->kernel->reduction.fold);
    code->total = ts_write_variable(writer, write_identity(writer, opcode, term_dtype(code->kernel), sweep->lanes));
    code->position = ts_write_variable(writer, ts_write_integer(writer, sweep->lanes, 0));
    ts_sweep(sweep, code->folded, compare_term, code);
    ts_store_at(sweep, result_view(code), ts_write_get(writer, code->position));
}

static void write_fold(NativeSweep *sweep, KernelCode *code) {
    LoopWriter *writer = sweep->writer;
    Axes kept = ts_all_axes(sweep->space.rank) & ~code->folded;
    if (ts_fold_finds_position(code->kernel->reduction.fold)) {
        sweep->vector_axis = NO_AXIS;
        ts_sweep(sweep, kept, search_point, code);
        return;
    }
    if (may_leave_range(code))
        code->is_doubtful = ts_write_variable(writer, ts_write_number(writer, TS_BOOL, 1, false));
    ts_sweep(sweep, kept, fold_point, code);
    if (may_leave_range(code))
        ts_write_fallback(writer, ts_write_get(writer, code->is_doubtful));
}

// ---- Kernels

static void write_kernel(LoopWriter *writer, const Step *step, const IrKernel *kernel, bool unrolls) {
    const IrReduction *reduction = &kernel->reduction;
    const Shape *space = &kernel->space;
    NativeView views[IR_MAX_VALUES + 1];
    KernelCode code = {.step = step, .kernel = kernel, .views = views, .is_product = step->kind == STEP_RUN};
    if (reduction->fold != FOLD_NONE)
        code.folded = ts_all_axes(reduction->axes.end) & ~ts_all_axes(reduction->axes.first);
    Axes all = ts_all_axes(space->rank);
    int count = step->input_count + step->output_count;
    assert(count <= IR_MAX_VALUES + 1);
    for (int i = 0; i < count; i++) {
        views[i] = ts_view_of(writer, step->tensors[i]);
        if (i >= kernel->input_count)
            ts_lay_out(&views[i], space, &views[i] == result_view(&code) ? all & ~code.folded : all);
        for (int axis = 0; i < kernel->input_count && axis < space->rank; axis++)
            views[i].strides[axis] = ts_ir_strides(kernel, i)[axis];
    }
    NativeSweep sweep = ts_unrolled_sweep(writer, space);
    if (!unrolls)
        ts_roll_up(&sweep, views, count, code.folded);
    if (reduction->fold == FOLD_NONE)
        ts_sweep(&sweep, all, map_point, &code);
    else
        write_fold(&sweep, &code);
}

static bool is_supported_fold(const IrKernel *kernel, int64_t size) {
    FoldId fold = kernel->reduction.fold;
    if (fold == FOLD_NONE)
        return true;
    if (ts_fold_centres(fold) || ts_is_half(term_dtype(kernel)) || ts_is_complex(term_dtype(kernel)))
        return false;
    return !ts_fold_finds_position(fold) || size <= MAX_SEARCHED;
}

// Processors have no vector instructions for these.
static bool is_slow_in_vectors(IrOpcode opcode, DType operand) {
    return ts_is_integer(operand) &&
           (opcode == IR_FLOOR_DIV || opcode == IR_MOD || opcode == IR_MUL_OVERFLOWS || opcode == IR_POW);
}

bool ts_inline_kernel(LoopWriter *writer, const Step *step) {
    const IrKernel *kernel = step->launch.kernel;
    int64_t size = ts_shape_product(&kernel->space, 0, kernel->space.rank);
    if (size == 0 || size > MAX_SWEPT || !is_supported_fold(kernel, size))
        return false;
    bool calls = false;
    for (const IrValue *value = kernel->values; value < kernel->values + kernel->value_count; value++) {
        if (value->opcode == IR_LOAD)
            continue;
        DType operand = ts_ir_operand_dtype(kernel, value);
        if (ts_is_complex(operand) || ts_is_complex(value->dtype) || has_short_cut(step, value))
            continue;
        if (!ts_native_supports(value->opcode, operand, value->dtype))
            return false;
        writer->refuses_group |= ts_in_group(writer) && is_slow_in_vectors(value->opcode, operand);
        calls |= !ts_native_inlines(value->opcode, operand, value->dtype);
    }
    bool unrolls = calls && !ts_in_group(writer) ? size <= MAX_UNROLLED_CALLS : ts_is_for_unrolling(&kernel->space);
    write_kernel(writer, step, kernel, unrolls);
    return true;
}

// ---- Products, as kernels over [batch..., rows, depth, columns]

// The factor's own rows and columns run along the axis `rows` of the space, and the next.
static void set_factor_strides(IrKernel *kernel, int input, const Tensor *factor, bool transposed, int rows) {
    int rank = ts_rank(factor);
    int batch_rank = kernel->space.rank - 3;
    int64_t *strides = &kernel->strides[(size_t)input * (size_t)kernel->space.rank];
    for (int axis = 0; axis < rank; axis++) {
        int in_space = axis + batch_rank - (rank - 2);
        if (axis >= rank - 2)
            in_space = rows + ((axis == rank - 1) != transposed);
        strides[in_space] = ts_dim(factor, axis) > 1 ? factor->strides[axis] : 0;
    }
}

// Gives the value that holds the factor's elements, as f32 if they have 16 bits.
static uint8_t add_factor(IrKernel *kernel, uint8_t input, DType dtype) {
    uint8_t loaded = (uint8_t)kernel->value_count++;
    kernel->values[loaded] = (IrValue){IR_LOAD, (uint8_t)dtype, {input}};
    if (!ts_is_half(dtype))
        return loaded;
    kernel->values[kernel->value_count] = (IrValue){IR_CAST, TS_F32, {loaded}};
    return (uint8_t)kernel->value_count++;
}

static bool can_read_factor(const Tensor *x) {
    return !ts_is_half(x->dtype) || ts_native_inlines(IR_CAST, x->dtype, TS_F32);
}

bool ts_inline_product(LoopWriter *writer, const Step *step) {
    const Tensor *a = step->tensors[0];
    const Tensor *b = step->tensors[1];
    const Tensor *out = step->out;
    const Transposes *transposes = step->call.attrs;
    int64_t depth = ts_columns_of(a, transposes->a);
    uint8_t dtype = (uint8_t)out->dtype;
    if (step->input_count != 2 || ts_rank(out) == TS_MAX_RANK || depth > MAX_SWEPT / out->size)
        return false;
    if (!can_read_factor(a) || !can_read_factor(b))
        return false;
    assert(ts_rank(a) >= 2 && ts_rank(b) >= 2);
    int rows = ts_rank(out) - 2;
    IrKernel kernel = {
        .space = out->shape, .input_count = 2, .reduction = {FOLD_SUM, ts_fold_axes(rows + 1, rows + 2), dtype}};
    uint8_t left = add_factor(&kernel, 0, a->dtype);
    uint8_t right = add_factor(&kernel, 1, b->dtype);
    kernel.values[kernel.value_count++] = (IrValue){IR_MUL, dtype, {left, right}};
    kernel.space.dim[rows + 1] = depth;
    ts_shape_append(&kernel.space, ts_dim(out, -1));
    set_factor_strides(&kernel, 0, a, transposes->a, rows);
    set_factor_strides(&kernel, 1, b, transposes->b, rows + 1);
    bool unrolls = ts_is_for_unrolling(&out->shape) && depth < SWEEP_LANES && out->size * depth <= MAX_UNROLLED_TERMS;
    write_kernel(writer, step, &kernel, unrolls);
    return true;
}
