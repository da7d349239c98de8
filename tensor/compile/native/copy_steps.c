// The steps of native loops that only move whole tensors.
#include "tensor/backend/primitives/shape.h"
#include "tensor/compile/native/steps.h"

enum { MAX_PARTS = 64 };

static bool are_small(Tensor *const *tensors, int count) {
    for (int i = 0; i < count; i++)
        if (tensors[i]->size > MAX_SWEPT)
            return false;
    return true;
}

static void copy_slot(LoopWriter *writer, const Tensor *to, const Tensor *from) {
    assert(to->contiguous && to->size == from->size);
    NativeView source = ts_view_of(writer, from);
    NativeView target = ts_view_of(writer, to);
    ts_lay_out(&target, &from->shape, ts_all_axes(ts_rank(from)));
    ts_write_copy(writer, &from->shape, &target, &source);
}

bool ts_inline_copy(LoopWriter *writer, const Step *step) {
    if (step->out->size > MAX_SWEPT)
        return false;
    copy_slot(writer, step->out, step->tensors[0]);
    return true;
}

bool ts_inline_moves(LoopWriter *writer, const Step *step) {
    if (!are_small(step->tensors, step->input_count))
        return false;
    for (int i = 0; i < step->input_count; i++)
        copy_slot(writer, ts_step_outputs(step)[i], step->tensors[i]);
    return true;
}

// The parts are contiguous. Each is a matrix, whose rows run over the axes before the joined one.
bool ts_inline_concat(LoopWriter *writer, const Step *step) {
    const Tensor *out = step->out;
    if (out->size > MAX_SWEPT || step->input_count > MAX_PARTS)
        return false;
    int64_t rows = ts_shape_product(&out->shape, 0, ((const ConcatAttrs *)step->call.attrs)->axis);
    NativeView target = ts_view_of(writer, out);
    ts_lay_out(&target, TS_SHAPE(rows, out->size / rows), ts_all_axes(2));
    for (int i = 0; i < step->input_count; i++) {
        const Tensor *part = step->tensors[i];
        assert(part->contiguous);
        Shape matrix = {2, {rows, part->size / rows}};
        NativeView source = ts_view_of(writer, part);
        ts_lay_out(&source, &matrix, ts_all_axes(2));
        ts_write_copy(writer, &matrix, &target, &source);
        target.start.known += matrix.dim[1];
    }
    return true;
}

// ---- Frames, whose handles are their addresses

static NativeView view_in_frame(int frame, size_t *end, const Tensor *value) {
    int64_t start = (int64_t)ts_frame_place(end, value) / ts_dtype_size(value->dtype);
    NativeView view = {.dtype = value->dtype, .address = frame, .area = FRAME_AREA, .start = ts_known_index(start)};
    ts_lay_out(&view, &value->shape, ts_all_axes(ts_rank(value)));
    return view;
}

bool ts_inline_push(LoopWriter *writer, const Step *step) {
    if (ts_in_group(writer) || !are_small(step->tensors, step->input_count))
        return false;
    int frame = ts_write_new_frame(writer, ts_frame_bytes(step->tensors, step->input_count));
    size_t end = 0;
    for (int i = 0; i < step->input_count; i++) {
        NativeView source = ts_view_of(writer, step->tensors[i]);
        NativeView target = view_in_frame(frame, &end, step->tensors[i]);
        ts_write_copy(writer, &step->tensors[i]->shape, &target, &source);
    }
    NativeValue handle = {ts_text_value(&writer->text, "ptrtoint ptr %%v%d to i64", frame), TS_I64, 1};
    NativeView result = ts_view_of(writer, ts_step_outputs(step)[0]);
    ts_write_store(writer, &result, result.start, 0, handle);
    return true;
}

bool ts_inline_pop(LoopWriter *writer, const Step *step) {
    Tensor *const *values = ts_step_outputs(step);
    if (ts_in_group(writer) || !are_small(values, step->output_count))
        return false;
    NativeValue handle = ts_write_scalar(writer, step->tensors[0]);
    int frame = ts_text_value(&writer->text, "inttoptr i64 %%v%d to ptr", handle.name);
    size_t end = 0;
    for (int i = 0; i < step->output_count; i++) {
        NativeView source = view_in_frame(frame, &end, values[i]);
        NativeView target = ts_view_of(writer, values[i]);
        ts_write_copy(writer, &values[i]->shape, &target, &source);
    }
    return true;
}
