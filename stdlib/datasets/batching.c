// Stages that put elements together into batches, and take batches apart.
#include <assert.h>
#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/native.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/rows.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/view.h"

// Forgets the oldest elements in PASS_STATE.
static void drop_front(Pass *pass, size_t count) {
    Tuple *items = pass_buffer(pass);
    assert(count <= items->count);
    value_release_all(items->items, count);
    items->count -= count;
    memmove(items->items, items->items + count, items->count * sizeof(Value));
}

static size_t buffered(Pass *pass) {
    return pass_buffer(pass)->count;
}

static int64_t batch_count(int64_t length, int64_t size, bool drop_last) {
    if (length < 0)
        return length;
    bool has_short_batch = !drop_last && length % size != 0;
    return length / size + has_short_batch;
}

typedef struct {
    Dataset dataset;
    bool drop_last;
} BatchStage;

static Value batch_next(Vm *vm, Pass *pass) {
    const BatchStage *stage = (const BatchStage *)pass->dataset;
    if (!pass_fill(vm, pass, stage->dataset.count))
        return FAILED;
    int64_t size = (int64_t)buffered(pass);
    if (size == 0 || (stage->drop_last && size < stage->dataset.count))
        return ABSENT;
    Value batch = pass_stack(pass, "`padded_batch` takes elements of different lengths");
    drop_front(pass, buffered(pass));
    return batch;
}

static const DatasetClass batch_class = {DATASET_CLASS("batch"), .role = ROLE_GATHERS, .next = batch_next};

static Value builtin_batch(Invocation *call) {
    bool drop_last;
    if (!arg_bool(call, 2, &drop_last))
        return FAILED;
    BatchStage *stage = dataset_counted_stage(&batch_class, sizeof *stage, call, 1);
    if (!stage)
        return FAILED;
    stage->dataset.length = batch_count(dataset_input_length(&stage->dataset), stage->dataset.count, drop_last);
    stage->drop_last = drop_last;
    return value_native(stage);
}

// The matching leaves of a batch's elements, and after them the value to pad with.
typedef struct {
    Tensor **tensors;
    int count;
    Value value; // as the script gave it: one for every leaf, or a tree of them
} PaddedLeaves;

// The shape of the batch: the greatest length of each axis, after one for the elements.
static bool padded_shape(const PaddedLeaves *padding, Shape *shape) {
    ts_shape_copy(shape, &padding->tensors[0]->shape);
    for (int i = 1; i < padding->count; i++) {
        const Shape *other = &padding->tensors[i]->shape;
        if (other->rank != shape->rank)
            return ts_fail("the elements must have one rank, but there are shapes %s and %s",
                           TS_SHOW(&padding->tensors[0]->shape), TS_SHOW(other));
        for (int axis = 0; axis < shape->rank; axis++)
            shape->dim[axis] = ts_max(shape->dim[axis], other->dim[axis]);
    }
    return ts_shape_insert(shape, 0, padding->count);
}

// The type that the first `count` tensors promote to. `[]` has no elements to give it a type, so it goes with any.
static bool padded_type(const PaddedLeaves *padding, int count, ElementType *type) {
    bool found = false;
    *type = ts_type(padding->tensors[0]);
    for (int i = 0; i < count; i++) {
        const Tensor *x = padding->tensors[i];
        if (x->size == 0 && x->weak)
            continue;
        if (!found)
            *type = ts_type(x);
        if (!ts_promote_types(*type, ts_type(x), type))
            return false;
        found = true;
    }
    return true;
}

// A batch of nothing but padding. The default of 0 suits every dtype, as false or as the empty string.
static Tensor *blank_batch(const PaddedLeaves *padding, Value value) {
    Shape shape;
    ElementType type;
    bool is_zero = value.kind == VALUE_INT && value.as.integer == 0;
    if (!padded_shape(padding, &shape) || !padded_type(padding, padding->count + !is_zero, &type))
        return NULL;
    Tensor *filler = padding->tensors[padding->count];
    if (ts_rank(filler) != 0)
        return ts_fail_null("`value` must be a single value, but it has shape %s", TS_SHOW(&filler->shape));
    if (is_zero)
        return ts_new_zeroed(type, &shape);
    return ts_broadcast_to(ts_tmp(ts_coerce(filler, type)), &shape);
}

// Takes the batch over, and writes an element into a corner of its place.
static Tensor *place_element(Tensor *batch, int position, Tensor *element) {
    if (element->size == 0)
        return batch;
    Index where[TS_MAX_RANK] = {{.kind = INDEX_POSITION, .start = position}};
    for (int axis = 0; axis < ts_rank(element); axis++)
        where[axis + 1] = (Index){.kind = INDEX_SLICE, .has_stop = true, .stop = ts_dim(element, axis), .step = 1};
    Tensor *result = ts_with(batch, where, ts_rank(batch), element, true);
    ts_release(batch);
    return result;
}

// It leaves temporaries.
static Tensor *pad_and_stack(const PaddedLeaves *padding, const Value *leaves, Value value) {
    for (int i = 0; i <= padding->count; i++) {
        padding->tensors[i] = ts_tmp(value_to_tensor(i < padding->count ? leaves[i] : value));
        if (!padding->tensors[i])
            return NULL;
    }
    Tensor *batch = blank_batch(padding, value);
    for (int i = 0; batch && i < padding->count; i++)
        batch = place_element(batch, i, padding->tensors[i]);
    return batch;
}

static Value pad_leaves(void *context, const Value *leaves) {
    const PaddedLeaves *padding = context;
    if (leaves[0].kind == VALUE_NONE)
        return tree_stack(leaves, (size_t)padding->count);
    Value value = padding->value;
    if (!tree_is_leaf(value))
        value = leaves[padding->count];
    TmpMark mark = ts_tmp_mark();
    Tensor *batch = pad_and_stack(padding, leaves, value);
    return value_tensor(ts_tmp_end(mark, batch));
}

static Value pad_buffer(Pass *pass, PaddedLeaves *padding) {
    // A tree of values to pad with joins the elements as one more, so that its leaves are matched with theirs.
    if (!tree_is_leaf(padding->value) && !tuple_push(pass_state(pass), value_retain(padding->value)))
        return FAILED;
    return tree_map_many(pass_buffer(pass)->items, buffered(pass), pad_leaves, padding);
}

static Value padded_batch_next(Vm *vm, Pass *pass) {
    if (!pass_fill(vm, pass, pass->dataset->count))
        return FAILED;
    size_t count = buffered(pass);
    if (count == 0)
        return ABSENT;
    if (count >= INT32_MAX)
        return value_fail("a padded batch must have fewer than %d elements", INT32_MAX);
    PaddedLeaves padding = {.count = (int)count, .value = pass_argument(pass, 1)};
    padding.tensors = ts_alloc_array(count + 1, sizeof(Tensor *));
    if (!padding.tensors)
        return FAILED;
    Value batch = pad_buffer(pass, &padding);
    ts_free(padding.tensors);
    drop_front(pass, buffered(pass));
    return batch;
}

static const DatasetClass padded_batch_class = {DATASET_CLASS("padded_batch"), .role = ROLE_READS,
                                                .next = padded_batch_next};

static Value builtin_padded_batch(Invocation *call) {
    int64_t size;
    if (!arg_dataset(call, 0) || !arg_int_from(call, 1, 1, &size))
        return FAILED;
    Dataset *stage = dataset_new(&padded_batch_class, sizeof *stage, (Value[]){call->args[0], call->args[2]}, 2);
    if (stage) {
        stage->count = size;
        stage->length = batch_count(dataset_input_length(stage), size, false);
    }
    return value_native(stage);
}

// The state is the batch that is being taken apart.
typedef struct {
    Pass pass;
    int64_t position, length;
} UnbatchPass;

static Value unbatch_next(Vm *vm, Pass *pass) {
    UnbatchPass *state = (UnbatchPass *)pass;
    while (state->position == state->length) {
        Value batch = pass_pull(vm, pass);
        if (!is_element(batch))
            return batch;
        value_replace(pass_state(pass), batch);
        state->position = 0;
        if (!rows_count(batch, &state->length))
            return FAILED;
    }
    return rows_at(*pass_state(pass), state->position++);
}

static const DatasetClass unbatch_class = {DATASET_CLASS("unbatch"), .role = ROLE_READS,
                                           .pass_bytes = sizeof(UnbatchPass), .next = unbatch_next};

static Value builtin_unbatch(Invocation *call) {
    if (!arg_dataset(call, 0))
        return FAILED;
    return value_native(dataset_new(&unbatch_class, sizeof(Dataset), call->args, 1));
}

typedef struct {
    Dataset dataset;
    int64_t step;
} WindowStage;

static Value window_next(Vm *vm, Pass *pass) {
    const WindowStage *stage = (const WindowStage *)pass->dataset;
    int64_t size = stage->dataset.count;
    // A step that is longer than a window skips the elements between two windows.
    int64_t gap = pass->given > 0 ? stage->step - size : 0;
    for (; gap > 0; gap--) {
        Value element = pass_pull(vm, pass);
        if (!is_element(element))
            return element;
        value_release(element);
    }
    if (!pass_fill(vm, pass, size))
        return FAILED;
    if ((int64_t)buffered(pass) < size)
        return ABSENT;
    Value window = pass_stack(pass, "a window is stacked, so `map` the elements to one shape first");
    drop_front(pass, (size_t)ts_min(stage->step, size));
    return window;
}

static const DatasetClass window_class = {DATASET_CLASS("window"), .role = ROLE_GATHERS, .next = window_next};

static int64_t window_count(int64_t length, int64_t size, int64_t step) {
    if (length < 0)
        return length;
    if (length < size)
        return 0;
    return (length - size) / step + 1;
}

static Value builtin_window(Invocation *call) {
    int64_t step;
    if (!arg_int_from(call, 2, 1, &step))
        return FAILED;
    WindowStage *stage = dataset_counted_stage(&window_class, sizeof *stage, call, 1);
    if (!stage)
        return FAILED;
    stage->dataset.length = window_count(dataset_input_length(&stage->dataset), stage->dataset.count, step);
    stage->step = step;
    return value_native(stage);
}

static const LibraryRow rows[] = {
    {.signature = "batch(ds, n, drop_last=false)",
     .function = builtin_batch,
     .doc = "Stacks each `n` elements, leaf by leaf. The last batch may be shorter, unless `drop_last` leaves it out.",
     .example = "dataset.range(5) |> batch(2) |> to_tuple!",
     .result = "([0, 1], [2, 3], [4])"},
    {.signature = "padded_batch(ds, n, value=0)",
     .function = builtin_padded_batch,
     .doc = "Like `batch`, for elements of different shapes: each leaf is padded at the end of every axis to the "
            "longest in its batch. `value` is one value, or a tree with one for each leaf; 0 pads strings with empty "
            "ones.",
     .example = "dataset.of(([1], [2, 3])) |> padded_batch(2, value=-1) |> first!",
     .result = "[[1, -1], [2, 3]]"},
    {.signature = "unbatch(ds)",
     .function = builtin_unbatch,
     .doc = "The slices of each element along its first axis, leaf by leaf.",
     .example = "dataset.of(([1], [2, 3])) |> unbatch |> collect!",
     .result = "[1, 2, 3]"},
    {.signature = "window(ds, n, step=1)",
     .function = builtin_window,
     .doc = "Every full run of `n` consecutive elements, stacked leaf by leaf. The runs start `step` apart.",
     .example = "dataset.range(4) |> window(3) |> collect!",
     .result = "[[0, 1, 2], [1, 2, 3]]"},
};

const LibraryTopic dataset_batching_topic = LIBRARY_TOPIC(DATASETS_TITLE, rows);
