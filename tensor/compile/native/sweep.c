#include "tensor/compile/native/sweep.h"

// A last axis up to this length is unrolled even in a large space.
enum { MAX_SHORT_AXIS = 3, MIN_MEMCPY_BYTES = 512 };

static int64_t size_of(const Shape *space) {
    return ts_shape_product(space, 0, space->rank);
}

bool ts_is_for_unrolling(const Shape *space) {
    for (int axis = 0; axis < space->rank; axis++)
        if (space->dim[axis] >= SWEEP_LANES)
            return false;
    return size_of(space) <= MAX_UNROLLED;
}

NativeSweep ts_unrolled_sweep(LoopWriter *writer, const Shape *space) {
    NativeSweep sweep = {.writer = writer, .space = *space, .vector_axis = NO_AXIS, .lanes = writer->lanes};
    for (int axis = 0; axis < space->rank; axis++)
        sweep.at[axis] = ts_known_index(0);
    return sweep;
}

static bool runs_on(const Shape *space, const NativeView *views, int count, int outer, int inner) {
    for (int i = 0; i < count; i++)
        if (views[i].strides[outer] != views[i].strides[inner] * space->dim[inner])
            return false;
    return true;
}

void ts_roll_up(NativeSweep *sweep, const NativeView *views, int count, Axes apart) {
    Shape *space = &sweep->space;
    int last = NO_AXIS;
    int inner = NO_AXIS;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        if (space->dim[axis] == 1)
            continue;
        if (inner != NO_AXIS && ts_has_axis(apart, axis) == ts_has_axis(apart, inner) &&
            runs_on(space, views, count, axis, inner)) {
            space->dim[inner] *= space->dim[axis];
            space->dim[axis] = 1;
            continue;
        }
        inner = axis;
        last = (int)ts_max(last, axis);
    }
    sweep->rolled = ts_all_axes(space->rank);
    if (last != NO_AXIS && space->dim[last] <= MAX_SHORT_AXIS)
        sweep->rolled &= ~ts_only_axis(last);
    else if (!ts_in_group(sweep->writer))
        sweep->vector_axis = last;
}

// What is left to do at each position on an axis.
typedef struct {
    Axes axes;
    Visit visit;
    void *context;
} Rest;

static void visit_at(NativeSweep *sweep, int axis, NativeIndex at, const Rest *rest) {
    sweep->at[axis] = at;
    ts_sweep(sweep, rest->axes, rest->visit, rest->context);
    sweep->at[axis] = ts_known_index(0);
}

static void write_loop(NativeSweep *sweep, int axis, int64_t end, int step, const Rest *rest) {
    LoopWriter *writer = sweep->writer;
    NativeVariable counter = ts_write_variable(writer, ts_write_integer(writer, 1, 0));
    int again = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    ts_write_jump(writer, again);
    ts_write_label(writer, again);
    NativeValue at = ts_write_get(writer, counter);
    visit_at(sweep, axis, (NativeIndex){0, at.name}, rest);
    NativeValue next = ts_index_value(writer, (NativeIndex){step, at.name});
    ts_write_set(writer, counter, next);
    NativeValue more = ts_write_binary(writer, IR_LESS, next, ts_write_integer(writer, 1, end));
    ts_write_branch(writer, more, EITHER_WAY, again, after);
    ts_write_label(writer, after);
}

static void sweep_by_vectors(NativeSweep *sweep, int axis, const Rest *rest) {
    int64_t length = sweep->space.dim[axis];
    int64_t whole = length / SWEEP_LANES * SWEEP_LANES;
    sweep->lanes = SWEEP_LANES;
    if (whole > 2 * (int64_t)SWEEP_LANES)
        write_loop(sweep, axis, whole, SWEEP_LANES, rest);
    else
        for (int64_t at = 0; at < whole; at += SWEEP_LANES)
            visit_at(sweep, axis, ts_known_index(at), rest);
    sweep->lanes = (int)(length - whole);
    if (sweep->lanes > 0)
        visit_at(sweep, axis, ts_known_index(whole), rest);
    sweep->lanes = 1;
}

void ts_sweep(NativeSweep *sweep, Axes axes, Visit visit, void *context) {
    if (axes == 0) {
        visit(sweep, context);
        return;
    }
    int axis = __builtin_ctz(axes);
    int64_t length = sweep->space.dim[axis];
    Rest rest = {axes & ~ts_only_axis(axis), visit, context};
    if (axis == sweep->vector_axis)
        sweep_by_vectors(sweep, axis, &rest);
    else if (length > 1 && ts_has_axis(sweep->rolled, axis))
        write_loop(sweep, axis, length, 1, &rest);
    else
        for (int64_t at = 0; at < length; at++)
            visit_at(sweep, axis, ts_known_index(at), &rest);
}

NativeIndex ts_index_at(const NativeSweep *sweep, const NativeView *view) {
    NativeIndex index = view->start;
    for (int axis = 0; axis < sweep->space.rank; axis++)
        index = ts_index_plus(sweep->writer, index, sweep->at[axis], view->strides[axis]);
    return index;
}

static int64_t lane_stride(const NativeSweep *sweep, const NativeView *view) {
    return sweep->vector_axis == NO_AXIS ? 0 : view->strides[sweep->vector_axis];
}

NativeValue ts_load_at(const NativeSweep *sweep, const NativeView *view) {
    return ts_write_load(sweep->writer, view, ts_index_at(sweep, view), lane_stride(sweep, view), sweep->lanes);
}

void ts_store_at(const NativeSweep *sweep, const NativeView *view, NativeValue value) {
    ts_write_store(sweep->writer, view, ts_index_at(sweep, view), lane_stride(sweep, view), value);
}

// The real parts of a complex view, or for 1 the imaginary ones.
static NativeView view_of_part(LoopWriter *writer, NativeView view, int part) {
    view.dtype = ts_real_dtype(view.dtype);
    view.start = ts_index_plus(writer, ts_known_index(part), view.start, 2);
    for (int axis = 0; axis < TS_MAX_RANK; axis++)
        view.strides[axis] *= 2;
    if (view.address == NO_NAME)
        view.constant += (ptrdiff_t)part * ts_dtype_size(view.dtype);
    if (view.lane_offsets) {
        NativeValue offsets = {view.lane_offsets, TS_I64, writer->lanes};
        view.lane_offsets = ts_write_binary(writer, IR_ADD, offsets, offsets).name;
    }
    return view;
}

NativeNumber ts_load_number_at(const NativeSweep *sweep, const NativeView *view) {
    if (!ts_is_complex(view->dtype))
        return ts_real_number(ts_load_at(sweep, view));
    NativeValue parts[2];
    for (int part = 0; part < 2; part++) {
        NativeView reals = view_of_part(sweep->writer, *view, part);
        parts[part] = ts_load_at(sweep, &reals);
    }
    return (NativeNumber){view->dtype, parts[0], parts[1]};
}

void ts_store_number_at(const NativeSweep *sweep, const NativeView *view, NativeNumber number) {
    if (!ts_is_complex(view->dtype)) {
        ts_store_at(sweep, view, number.real);
        return;
    }
    for (int part = 0; part < 2; part++) {
        NativeView reals = view_of_part(sweep->writer, *view, part);
        ts_store_at(sweep, &reals, part == 0 ? number.real : number.imaginary);
    }
}

// The views are the target and the source.
static void copy_point(NativeSweep *sweep, void *context) {
    const NativeView *views = context;
    NativeNumber number = ts_load_number_at(sweep, &views[1]);
    if (number.dtype != views[0].dtype)
        number = ts_write_opcode(sweep->writer, IR_CAST, views[0].dtype, &number);
    ts_store_number_at(sweep, &views[0], number);
}

static bool is_long_run(const NativeSweep *sweep, const NativeView *to, const NativeView *from) {
    int axis = sweep->vector_axis;
    if (axis == NO_AXIS || to->dtype != from->dtype || ts_is_complex(to->dtype) || to->strides[axis] != 1 ||
        from->strides[axis] != 1)
        return false;
    int64_t length = sweep->space.dim[axis];
    return length == size_of(&sweep->space) && length * ts_dtype_size(to->dtype) >= MIN_MEMCPY_BYTES;
}

void ts_write_copy(LoopWriter *writer, const Shape *space, const NativeView *to, const NativeView *from) {
    NativeView views[] = {*to, *from};
    NativeSweep sweep = ts_unrolled_sweep(writer, space);
    if (!ts_is_for_unrolling(space))
        ts_roll_up(&sweep, views, 2, 0);
    if (is_long_run(&sweep, to, from))
        ts_write_memcpy(writer, to, from, (size_t)(size_of(space) * ts_dtype_size(to->dtype)));
    else
        ts_sweep(&sweep, ts_all_axes(space->rank), copy_point, views);
}
