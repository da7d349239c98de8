#include "tensor/compile/recorder.h"

#include <string.h>

// What a buffer of the recorder has in place of elements.
typedef struct {
    DataSource source;
    Recorder *recorder;
    size_t region;
    size_t counted_bytes; // its share of `live_bytes`
    Slot *last_slot;      // made for a tensor in it, and likely to serve the next step too
} RecordedBuffer;

static bool refuse_read(DataSource *source, void *data, size_t bytes) {
    (void)source, (void)data, (void)bytes;
    return ts_fail("internal error: a value was read while its plan was being made");
}

static void release_buffer(DataSource *source) {
    RecordedBuffer *buffer = (RecordedBuffer *)source;
    buffer->recorder->live_bytes -= buffer->counted_bytes;
    ts_free(buffer);
}

static bool add_region(Recorder *recorder, Tensor *tensor, Home home, size_t place) {
    if (!ts_reserve(&recorder->regions, &recorder->region_capacity, recorder->region_count + 1, sizeof(Region)))
        return false;
    RecordedBuffer *buffer = ts_alloc(sizeof *buffer);
    if (!buffer)
        return false;
    size_t step = recorder->plan->step_count;
    size_t region = recorder->region_count++;
    recorder->regions[region] = (Region){home, place, ts_bytes(tensor), step, step};
    *buffer = (RecordedBuffer){.source = {refuse_read, release_buffer},
                               .recorder = recorder,
                               .region = region,
                               .counted_bytes = home == IN_ARENA ? ts_bytes(tensor) : 0};
    recorder->live_bytes += buffer->counted_bytes;
    return ts_attach_source(tensor, &buffer->source, &recorder->backend);
}

static bool record_allocate(Backend *self, Tensor *tensor) {
    return add_region((Recorder *)self, tensor, IN_ARENA, 0);
}

static size_t record_spare_bytes(Backend *self) {
    const Recorder *recorder = (Recorder *)self;
    Backend *target = recorder->plan->backend;
    size_t spare = target->spare_bytes(target);
    return spare > recorder->live_bytes ? spare - recorder->live_bytes : 0;
}

// NULL for a constant.
static RecordedBuffer *buffer_of(const Recorder *recorder, const Tensor *tensor) {
    return ts_owner(tensor) == &recorder->backend ? (RecordedBuffer *)tensor->buffer->source : NULL;
}

Region *ts_recorder_region(const Recorder *recorder, const Tensor *tensor) {
    const RecordedBuffer *buffer = buffer_of(recorder, tensor);
    return buffer ? &recorder->regions[buffer->region] : NULL;
}

static bool slot_serves(const Slot *slot, const Tensor *tensor) {
    const Tensor *own = &slot->tensor;
    if (slot->offset != tensor->offset || own->dtype != tensor->dtype || own->weak != tensor->weak)
        return false;
    size_t stride_bytes = (size_t)ts_rank(tensor) * sizeof *tensor->strides;
    return ts_shape_equal(&own->shape, &tensor->shape) && memcmp(own->strides, tensor->strides, stride_bytes) == 0;
}

static Slot *add_slot(Plan *plan, const Tensor *tensor, const RecordedBuffer *buffer) {
    if (!ts_reserve(&plan->slots, &plan->slot_capacity, plan->slot_count + 1, sizeof(Slot *)))
        return NULL;
    Slot *slot = ts_alloc(sizeof *slot);
    if (!slot)
        return NULL;
    *slot = (Slot){.tensor = *tensor, .home = IN_ARENA, .offset = tensor->offset};
    slot->tensor.refs = 1;
    slot->tensor.inner_refs = slot->tensor.links = 0;
    slot->tensor.origin = NULL;
    if (buffer) {
        slot->region = buffer->region;
        slot->tensor.buffer = NULL;
    } else {
        slot->home = IN_CONSTANT;
        slot->tensor.buffer->refs++;
    }
    plan->slots[plan->slot_count++] = slot;
    return slot;
}

// The slot through which the step that is added next reads or writes a tensor.
static Tensor *use(Recorder *recorder, const Tensor *tensor) {
    RecordedBuffer *buffer = buffer_of(recorder, tensor);
    Slot *slot = buffer ? buffer->last_slot : NULL;
    if (!slot || !slot_serves(slot, tensor))
        slot = add_slot(recorder->plan, tensor, buffer);
    if (!slot)
        return NULL;
    if (buffer) {
        buffer->last_slot = slot;
        recorder->regions[buffer->region].last_step = recorder->plan->step_count;
    }
    return &slot->tensor;
}

static bool use_all(Recorder *recorder, Tensor *const *tensors, int count, Tensor **slots) {
    for (int i = 0; i < count; i++) {
        slots[i] = use(recorder, tensors[i]);
        if (!slots[i])
            return false;
    }
    return true;
}

// The block for a step's slots and attributes. There is room for the step itself too.
static Tensor **reserve_step(Plan *plan, int tensor_count, size_t attrs_size) {
    if (!ts_reserve(&plan->steps, &plan->step_capacity, plan->step_count + 1, sizeof(Step)))
        return NULL;
    return ts_alloc((size_t)tensor_count * sizeof(Tensor *) + attrs_size);
}

static const CompiledKernel *compile_kernel(Recorder *recorder, const IrKernel *kernel) {
    uint64_t hash = ts_ir_hash(kernel);
    CompiledKernel **bucket = &recorder->buckets[hash % KERNEL_BUCKETS];
    for (const CompiledKernel *known = *bucket; known; known = known->next_in_bucket)
        if (known->hash == hash && ts_ir_equal(known->kernel, kernel))
            return known;

    Plan *plan = recorder->plan;
    CompiledKernel *compiled = ts_alloc(sizeof *compiled);
    if (!compiled)
        return NULL;
    *compiled = (CompiledKernel){.hash = hash, .next = plan->kernels, .next_in_bucket = *bucket};
    plan->kernels = compiled;
    compiled->kernel = ts_ir_copy(kernel);
    if (!compiled->kernel)
        return NULL;
    compiled->executable = plan->backend->compile(plan->backend, kernel);
    if (!compiled->executable)
        return NULL;
    *bucket = compiled;
    return compiled;
}

// A plan overwrites only its own memory, which an interrupt discards. So no launch of it has to run to its end.
static bool record_launch(Backend *self, const Launch *launch) {
    Recorder *recorder = (Recorder *)self;
    Plan *plan = recorder->plan;
    const CompiledKernel *compiled = compile_kernel(recorder, launch->kernel);
    if (!compiled)
        return false;
    int input_count = launch->kernel->input_count;
    int output_count = ts_ir_output_count(launch->kernel);
    Tensor **inputs = reserve_step(plan, input_count + output_count, 0);
    if (!inputs)
        return false;
    Tensor **outputs = inputs + input_count;
    if (!use_all(recorder, launch->inputs, input_count, inputs) ||
        !use_all(recorder, launch->outputs, output_count, outputs)) {
        ts_free(inputs);
        return false;
    }
    Launch recorded = {.kernel = compiled->kernel,
                       .executable = compiled->executable,
                       .inputs = inputs,
                       .outputs = outputs,
                       .op = launch->op,
                       .fused = launch->fused};
    plan->steps[plan->step_count++] = (Step){.kind = STEP_LAUNCH, .tensors = inputs, .launch = recorded};
    return true;
}

// Takes over `out`, which is NULL for a check.
static bool add_call(Recorder *recorder, StepKind kind, const Call *call, Tensor *out) {
    Plan *plan = recorder->plan;
    const Op *op = call->op;
    Tensor **inputs = reserve_step(plan, call->count, op->attrs_size);
    if (!inputs || !use_all(recorder, call->in, call->count, inputs)) {
        ts_free(inputs);
        ts_release(out);
        return false;
    }
    void *attrs = inputs + call->count;
    if (op->attrs_size > 0)
        memcpy(attrs, call->attrs, op->attrs_size);
    if (op->hold)
        op->hold(attrs, true);
    plan->steps[plan->step_count++] =
        (Step){.kind = kind, .tensors = inputs, .call = {op, inputs, call->count, attrs}, .out = out};
    return true;
}

static bool record_check(Backend *self, CheckId check, const Call *call) {
    (void)check;
    return add_call((Recorder *)self, STEP_CHECK, call, NULL);
}

// A reference to the slot of a result, or to a tuple of slots.
static Tensor *use_results(Recorder *recorder, const Tensor *out) {
    if (!out->is_tuple)
        return ts_retain(use(recorder, out));
    Tensor *tuple = ts_tuple_new((int)out->size);
    for (int i = 0; tuple && i < out->size; i++) {
        ts_parts(tuple)[i] = ts_retain(use(recorder, ts_part(out, i)));
        if (!ts_part(tuple, i)) {
            ts_release(tuple);
            return NULL;
        }
    }
    return tuple;
}

static bool record_run(Backend *self, PrimitiveId primitive, const Call *call, Tensor *out) {
    (void)primitive;
    Recorder *recorder = (Recorder *)self;
    if (call->op->updates) {
        const Region *updated = ts_recorder_region(recorder, call->in[0]);
        if (updated && updated->home == IN_INPUT)
            recorder->copied_bytes += ts_bytes(out);
    }
    Tensor *slots = use_results(recorder, out);
    return slots && add_call(recorder, STEP_RUN, call, slots);
}

Recorder *ts_recorder_new(Plan *plan) {
    Recorder *recorder = ts_alloc_zeroed(1, sizeof *recorder);
    if (!recorder)
        return NULL;
    recorder->plan = plan;
    recorder->backend = (Backend){.records = true,
                                  .allocate = record_allocate,
                                  .spare_bytes = record_spare_bytes,
                                  .launch = record_launch,
                                  .check = record_check,
                                  .run = record_run};
    return recorder;
}

void ts_recorder_free(Recorder *recorder) {
    assert(recorder->live_bytes == 0);
    ts_free(recorder->regions);
    ts_free(recorder);
}

Tensor *ts_recorder_input(Recorder *recorder, const Tensor *like, size_t index) {
    Tensor *input = ts_header(ts_type(like), &like->shape);
    if (input && !add_region(recorder, input, IN_INPUT, index)) {
        ts_release(input);
        return NULL;
    }
    return input;
}
