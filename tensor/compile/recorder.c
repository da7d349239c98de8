#include "tensor/compile/recorder.h"

#include "tensor/graph/node.h"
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

bool ts_recorder_add_region(Recorder *recorder, size_t bytes, size_t step, size_t *region) {
    Plan *plan = recorder->plan;
    if (!ts_reserve(&plan->regions, &plan->region_capacity, plan->region_count + 1, sizeof(Region)))
        return false;
    *region = plan->region_count++;
    plan->regions[*region] =
        (Region){.home = IN_ARENA, .bytes = bytes, .first_step = step, .last_step = step, .merged_into = *region};
    return true;
}

static bool attach_region(Recorder *recorder, Tensor *tensor, size_t region) {
    RecordedBuffer *buffer = ts_alloc(sizeof *buffer);
    if (!buffer)
        return false;
    *buffer = (RecordedBuffer){
        .source = {.read = refuse_read, .release = release_buffer}, .recorder = recorder, .region = region};
    if (recorder->plan->regions[region].home == IN_ARENA)
        buffer->counted_bytes = ts_bytes(tensor);
    recorder->live_bytes += buffer->counted_bytes;
    return ts_attach_source(tensor, &buffer->source, &recorder->backend);
}

Tensor *ts_recorder_claim(Recorder *recorder, size_t region, const Tensor *like) {
    assert(ts_bytes(like) == recorder->plan->regions[region].bytes);
    Tensor *tensor = ts_header(ts_type(like), &like->shape);
    if (tensor && !attach_region(recorder, tensor, region)) {
        ts_release(tensor);
        return NULL;
    }
    return tensor;
}

static bool record_allocate(Backend *self, Tensor *tensor) {
    Recorder *recorder = (Recorder *)self;
    size_t region;
    if (!ts_recorder_add_region(recorder, ts_bytes(tensor), recorder->plan->step_count, &region))
        return false;
    return attach_region(recorder, tensor, region);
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
    return buffer ? &recorder->plan->regions[buffer->region] : NULL;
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
static Tensor *recorder_use(Recorder *recorder, const Tensor *tensor) {
    RecordedBuffer *buffer = buffer_of(recorder, tensor);
    Slot *slot = buffer ? buffer->last_slot : NULL;
    if (!slot || !slot_serves(slot, tensor))
        slot = add_slot(recorder->plan, tensor, buffer);
    if (!slot)
        return NULL;
    if (buffer) {
        buffer->last_slot = slot;
        recorder->plan->regions[buffer->region].last_step = recorder->plan->step_count;
    }
    return &slot->tensor;
}

Tensor *ts_recorder_slot_in(Recorder *recorder, size_t region, const Tensor *like, size_t step) {
    Tensor *tensor = ts_recorder_claim(recorder, region, like);
    if (!tensor)
        return NULL;
    Slot *slot = add_slot(recorder->plan, tensor, buffer_of(recorder, tensor));
    ts_release(tensor);
    Region *used = &recorder->plan->regions[region];
    assert(used->first_step <= step);
    if (used->last_step < step)
        used->last_step = step;
    return slot ? &slot->tensor : NULL;
}

static bool use_all(Recorder *recorder, Tensor *const *tensors, int count, Tensor **slots) {
    for (int i = 0; i < count; i++) {
        slots[i] = recorder_use(recorder, tensors[i]);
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

static void add_step(Plan *plan, Step step) {
    ts_estimate_step(&step);
    if (!step.place)
        step.place = ts_current_place;
    plan->steps[plan->step_count++] = step;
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
    ProfilePlace place = ts_place_of(launch->outputs[output_count - 1]);
    add_step(plan, (Step){STEP_LAUNCH, input_count, output_count, inputs, .place = place, .launch = recorded});
    return true;
}

bool ts_recorder_add(Recorder *recorder, StepKind kind, const Call *call, const Tensor *out) {
    assert(out || kind != STEP_RUN);
    const Op *op = call->op;
    size_t attrs_size = op ? op->attrs_size : 0;
    Step step = {.kind = kind, .input_count = call->count, .output_count = out ? ts_result_count(out) : 0};
    step.tensors = reserve_step(recorder->plan, step.input_count + step.output_count, attrs_size);
    if (!step.tensors)
        return false;
    Tensor **outputs = ts_step_outputs(&step);
    bool ok = use_all(recorder, call->in, call->count, step.tensors);
    for (int i = 0; ok && i < step.output_count; i++) {
        outputs[i] = recorder_use(recorder, ts_stored_result(out, i));
        ok = outputs[i] != NULL;
    }
    if (ok && kind == STEP_RUN) {
        step.out = out->is_tuple ? ts_tuple(outputs, step.output_count) : ts_retain(outputs[0]);
        ok = step.out != NULL;
    }
    if (!ok) {
        ts_free(step.tensors);
        return false;
    }
    void *attrs = outputs + step.output_count;
    if (attrs_size > 0)
        memcpy(attrs, call->attrs, attrs_size);
    if (op && op->hold)
        op->hold(attrs, true);
    step.call = (Call){op, step.tensors, call->count, attrs};
    add_step(recorder->plan, step);
    return true;
}

static bool record_check(Backend *self, CheckId check, const Call *call) {
    (void)check;
    return ts_recorder_add((Recorder *)self, STEP_CHECK, call, NULL);
}

static bool record_run(Backend *self, PrimitiveId primitive, const Call *call, Tensor *out) {
    (void)primitive;
    Recorder *recorder = (Recorder *)self;
    if (call->op->updates) {
        const Region *updated = ts_recorder_region(recorder, call->in[0]);
        if (updated && updated->home == IN_INPUT)
            recorder->copied_bytes += ts_bytes(out);
    }
    return ts_recorder_add(recorder, STEP_RUN, call, out);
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
    ts_free(recorder);
}

Tensor *ts_recorder_input(Recorder *recorder, const Tensor *like, size_t index) {
    size_t region;
    if (!ts_recorder_add_region(recorder, ts_bytes(like), 0, &region))
        return NULL;
    recorder->plan->regions[region].home = IN_INPUT;
    recorder->plan->regions[region].place = index;
    return ts_recorder_claim(recorder, region, like);
}
