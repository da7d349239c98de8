// Gathers, puts and checks in native loops.
#include "tensor/backend/primitives/index.h"
#include "tensor/backend/primitives/shape.h"
#include "tensor/compile/native/steps.h"

static_assert((int)MAX_SWEPT < (int)MIN_NARROW_KEY_SIZE, "the keys that are inlined are i64");

// The positions of key k, over the axes of the part.
static NativeView view_of_key(LoopWriter *writer, const Call *call, int k) {
    const Selection *selection = call->attrs;
    const Tensor *key = ts_keys_of(call)[selection->packed ? 0 : k];
    NativeView view = ts_broadcast_view(writer, key, ts_rank(key) - selection->packed, selection->key_rank);
    if (selection->packed)
        view.start.known += k * key->strides[ts_rank(key) - 1];
    return view;
}

// The views of a selection, over the axes of its part.
enum { WHOLE, PART, FIRST_KEY };

typedef struct {
    const Selection *selection;
    const Tensor *whole;
    PrimitiveId primitive;
    NativeView views[FIRST_KEY + TS_MAX_RANK];
} SelectionCode;

// The keys have been checked. Outside a group, they are the same in every lane.
static NativeView view_at_keys(const NativeSweep *sweep, const SelectionCode *code) {
    LoopWriter *writer = sweep->writer;
    int lanes = writer->lanes;
    NativeView view = code->views[WHOLE];
    NativeValue zero = ts_write_integer(writer, lanes, 0);
    NativeValue offsets = zero;
    for (int k = 0; k < code->selection->key_count; k++) {
        const NativeView *key = &code->views[FIRST_KEY + k];
        int axis = code->selection->key_axis[k];
        NativeValue position = ts_write_load(writer, key, ts_index_at(sweep, key), 0, lanes);
        if (!code->selection->from_start) {
            NativeValue length = ts_write_integer(writer, lanes, ts_dim(code->whole, axis));
            NativeValue is_negative = ts_write_binary(writer, IR_LESS, position, zero);
            position = ts_write_where(writer, is_negative, ts_write_binary(writer, IR_ADD, position, length), position);
        }
        int64_t stride = code->whole->strides[axis];
        if (ts_in_group(writer)) {
            NativeValue offset = ts_write_binary(writer, IR_MUL, position, ts_write_integer(writer, lanes, stride));
            offsets = ts_write_binary(writer, IR_ADD, offsets, offset);
            view.lane_offsets = offsets.name;
        } else {
            view.start = ts_index_plus(writer, view.start, (NativeIndex){0, position.name}, stride);
        }
    }
    return view;
}

static void move_point(NativeSweep *sweep, void *context) {
    const SelectionCode *code = context;
    NativeView whole = view_at_keys(sweep, code);
    if (code->primitive == PRIM_GATHER) {
        ts_store_number_at(sweep, &code->views[PART], ts_load_number_at(sweep, &whole));
        return;
    }
    NativeNumber terms[] = {ts_load_number_at(sweep, &code->views[PART]), {0}};
    if (code->primitive == PRIM_PUT_ADD) {
        terms[1] = ts_load_number_at(sweep, &whole);
        terms[0] = ts_write_opcode(sweep->writer, IR_ADD, whole.dtype, terms);
    }
    ts_store_number_at(sweep, &whole, terms[0]);
}

// Weak integers can overflow, and many terms for one float are summed with more precision.
static bool adds_plainly(const Step *step, int64_t size) {
    const Tensor *out = step->out;
    if (ts_is_weak_integer(out) || ts_is_half(out->dtype) || step->tensors[1]->dtype != out->dtype)
        return false;
    return !ts_is_inexact(out->dtype) || size <= MAX_UNROLLED || !ts_selection_may_repeat(step->call.attrs);
}

static bool suits_vectors(const SelectionCode *code, int axis) {
    for (int k = 0; k < code->selection->key_count; k++)
        if (code->views[FIRST_KEY + k].strides[axis] != 0)
            return false;
    return code->views[WHOLE].strides[axis] != 0;
}

static void write_selection(LoopWriter *writer, const Step *step, const Tensor *whole, const Tensor *part) {
    const Selection *selection = step->call.attrs;
    const Shape *space = &selection->shape;
    SelectionCode code = {.selection = selection, .whole = whole, .primitive = step->call.op->primitive};
    code.views[WHOLE] = ts_view_of(writer, whole);
    code.views[WHOLE].start.known += ts_selection_offset(selection, whole);
    for (int axis = 0; axis < space->rank; axis++)
        code.views[WHOLE].strides[axis] = ts_selection_stride(selection, whole, axis);
    code.views[PART] = ts_broadcast_view(writer, part, ts_rank(part), space->rank);
    for (int k = 0; k < selection->key_count; k++)
        code.views[FIRST_KEY + k] = view_of_key(writer, &step->call, k);

    NativeSweep sweep = ts_unrolled_sweep(writer, space);
    if (!ts_is_for_unrolling(space))
        ts_roll_up(&sweep, code.views, FIRST_KEY + selection->key_count, 0);
    if (sweep.vector_axis != NO_AXIS && !suits_vectors(&code, sweep.vector_axis))
        sweep.vector_axis = NO_AXIS;
    ts_sweep(&sweep, ts_all_axes(space->rank), move_point, &code);
}

bool ts_inline_selection(LoopWriter *writer, const Step *step) {
    const Selection *selection = step->call.attrs;
    PrimitiveId primitive = step->call.op->primitive;
    int64_t size = ts_shape_product(&selection->shape, 0, selection->shape.rank);
    if (size == 0 || size > MAX_SWEPT || (primitive == PRIM_PUT_ADD && !adds_plainly(step, size)))
        return false;
    if (primitive == PRIM_GATHER) {
        write_selection(writer, step, step->tensors[0], step->out);
        return true;
    }
    if (!ts_same_region(step->out, step->tensors[0]) && !ts_inline_copy(writer, step))
        return false;
    write_selection(writer, step, step->out, step->tensors[1]);
    return true;
}

// ---- Checks

typedef struct {
    NativeView view;
    int64_t least, most;
    NativeVariable is_wrong;
} RangeTest;

static void test_point(NativeSweep *sweep, void *context) {
    const RangeTest *test = context;
    LoopWriter *writer = sweep->writer;
    NativeValue x = ts_load_at(sweep, &test->view);
    NativeValue below = ts_write_binary(writer, IR_LESS, x, ts_write_integer(writer, x.lanes, test->least));
    NativeValue above = ts_write_binary(writer, IR_LESS, ts_write_integer(writer, x.lanes, test->most), x);
    ts_write_update(writer, test->is_wrong, IR_OR, ts_write_any(writer, ts_write_binary(writer, IR_OR, below, above)));
}

static void test_range(LoopWriter *writer, Shape space, RangeTest *test) {
    for (int axis = 0; axis < space.rank; axis++)
        if (test->view.strides[axis] == 0)
            space.dim[axis] = 1;
    NativeSweep sweep = ts_unrolled_sweep(writer, &space);
    if (!ts_is_for_unrolling(&space))
        ts_roll_up(&sweep, &test->view, 1, 0);
    ts_sweep(&sweep, ts_all_axes(space.rank), test_point, test);
}

static NativeVariable new_flag(LoopWriter *writer) {
    return ts_write_variable(writer, ts_write_number(writer, TS_BOOL, 1, false));
}

static bool check_keys(LoopWriter *writer, const Call *call) {
    const Selection *selection = call->attrs;
    int64_t size = ts_shape_product(&selection->shape, 0, selection->key_rank);
    if (size == 0 || size > MAX_SWEPT)
        return false;
    Shape space = selection->shape;
    space.rank = selection->key_rank;
    RangeTest test = {.is_wrong = new_flag(writer)};
    for (int k = 0; k < selection->key_count; k++) {
        int64_t length = ts_dim(call->in[0], selection->key_axis[k]);
        test.view = view_of_key(writer, call, k);
        test.least = selection->from_start ? 0 : -length;
        test.most = length - 1;
        test_range(writer, space, &test);
    }
    ts_write_failure(writer, ts_write_get(writer, test.is_wrong), ts_keys_of(call), ts_key_inputs(selection));
    return true;
}

// The ends of a dtype's range are where a cast to it saturates.
static int64_t end_of_range(DType dtype, double infinity) {
    int64_t element;
    ts_store_f64(dtype, &element, infinity);
    return ts_load_i64(dtype, &element);
}

static bool check_fits(LoopWriter *writer, const Call *call) {
    DType dtype = ((const CastAttrs *)call->attrs)->dtype;
    if (call->in[0]->size > MAX_SWEPT || !ts_is_integer(dtype))
        return false;
    int64_t most = dtype == TS_U64 ? INT64_MAX : end_of_range(dtype, INFINITY);
    RangeTest test = {ts_view_of(writer, call->in[0]), end_of_range(dtype, -INFINITY), most, new_flag(writer)};
    test_range(writer, call->in[0]->shape, &test);
    ts_write_failure(writer, ts_write_get(writer, test.is_wrong), call->in, 1);
    return true;
}

static bool check_guard(LoopWriter *writer, const Call *call) {
    ts_write_failure(writer, ts_write_any(writer, ts_write_scalar(writer, call->in[1])), &call->in[1], 1);
    return true;
}

bool ts_inline_check(LoopWriter *writer, const Step *step) {
    const Call *call = &step->call;
    switch (call->op->check) {
    case CHECK_GUARD: return check_guard(writer, call);
    case CHECK_KEYS: return check_keys(writer, call);
    case CHECK_FITS: return check_fits(writer, call);
    default: return false;
    }
}
