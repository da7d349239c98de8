// The CPU behind the backend interface.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/kernels.h"

// A single step expands an operand that is broadcast into a buffer of this size.
enum { MAX_EXPANDED_BYTES = 4096 };

static bool cpu_allocate(Backend *self, Tensor *tensor) {
    (void)self;
    return ts_allocate(tensor);
}

static size_t cpu_spare_bytes(Backend *self) {
    (void)self;
    size_t live = ts_memory_live();
    size_t limit = ts_memory_limit();
    if (live >= limit)
        return 0;
    return limit - live;
}

static char *host_address(const Tensor *tensor) {
    assert(ts_is_on_host(tensor));
    return tensor->data;
}

static bool run_kernel(FusedRun run, const Launch *launch) {
    const IrKernel *kernel = launch->kernel;
    if (run.code->fold != FOLD_NONE)
        return ts_fused_reduce(run, launch->outputs[kernel->store_count]);
    // Strings are only ever chosen by a single step, and must all be there before they are counted.
    Tensor *first = launch->outputs[0];
    bool chooses_strings = first->dtype == TS_STR;
    assert(!chooses_strings || kernel->store_count == 1);
    if (!ts_fused_map(run, !launch->in_place && !chooses_strings))
        return false;
    if (chooses_strings)
        ts_retain_strings(first);
    return true;
}

static bool execute(const Executable *code, const Launch *launch) {
    const IrKernel *kernel = launch->kernel;
    // Only steps are stored, so no value is both an input and an output.
    char *addresses[IR_MAX_VALUES];
    for (int i = 0; i < kernel->input_count; i++)
        addresses[i] = host_address(launch->inputs[i]);
    for (int i = 0; i < kernel->store_count; i++)
        addresses[kernel->input_count + i] = host_address(launch->outputs[i]);
    FusedRun run = {code, addresses, NULL};
    if (code->size < NATIVE_MIN_SIZE)
        return run_kernel(run, launch);

    NativeKernel native = ts_native_kernel(kernel, 1, ts_fused_bypasses(run));
    if (native.entry)
        run.native = &native;
    bool ok = run_kernel(run, launch);
    ts_native_release(native.unit);
    return ok;
}

// Not inlined, so that the launches of a plan have no storage in their stack frame.
__attribute__((noinline)) static bool lower_and_execute(const Launch *launch) {
    FusedStorage storage;
    return execute(ts_fused_lower(launch->kernel, &storage), launch);
}

static bool cpu_launch(Backend *self, const Launch *launch) {
    (void)self;
    if (launch->executable)
        return execute(launch->executable, launch);
    return lower_and_execute(launch);
}

static Executable *cpu_compile(Backend *self, const IrKernel *kernel) {
    (void)self;
    FusedStorage storage;
    return ts_fused_copy(ts_fused_lower(kernel, &storage));
}

static void cpu_discard(Backend *self, Executable *executable) {
    (void)self;
    ts_free(executable);
}

// An operand as one run of as many elements as the result has. One with a single element, or one that repeats as a bias
// does, is written out in full. Gives NULL for any other.
static const void *operand_run(const Tensor *x, const Tensor *out, void *scratch) {
    if (!x->contiguous)
        return NULL;
    if (x->size == out->size)
        return host_address(x);
    int bytes = ts_dtype_size(x->dtype);
    int extra = ts_rank(out) - ts_rank(x);
    if (out->size * bytes > MAX_EXPANDED_BYTES)
        return NULL;
    if (x->size == 1)
        ts_kernels->cast->gather(scratch, x->data, bytes, 1, 0, out->size, 0);
    else if (x->size > 0 && ts_shape_product(&out->shape, extra, ts_rank(out)) == x->size)
        ts_kernels->cast->gather(scratch, x->data, bytes, ts_shape_product(&out->shape, 0, extra), 0, x->size, 1);
    else
        return NULL;
    return scratch;
}

static bool cpu_try_step(Backend *self, IrOpcode opcode, const Call *call, Tensor *out) {
    (void)self;
    DType operand = call->in[call->count - 1]->dtype;
    if (ts_opcode_widens(opcode, operand))
        return false;
    const void *runs[IR_MAX_OPERANDS] = {0};
    alignas(TS_ALIGNMENT) char scratch[IR_MAX_OPERANDS][MAX_EXPANDED_BYTES];
    for (int i = 0; i < call->count; i++) {
        runs[i] = operand_run(call->in[i], out, scratch[i]);
        if (!runs[i])
            return false;
    }
    Loop loop = ts_loop_of(opcode, operand, out->dtype);
    loop(out->data, runs[0], runs[1], runs[2], out->size);
    ts_cpu_count_strings(out);
    return true;
}

static bool cpu_fold(Backend *self, FoldId fold, FoldAxes axes, const Tensor *x, Tensor *out) {
    (void)self;
    FusedValue load;
    Executable code = ts_fused_lower_fold(fold, axes, x, &load);
    char *address = host_address(x);
    return ts_fused_reduce((FusedRun){&code, &address, NULL}, out);
}

static bool (*const checks[CHECK_COUNT])(const Call *) = {
#define PRIMITIVE(id, name)
#define CHECK(id, name) [CHECK_##id] = ts_cpu_check_##name,
#include "tensor/backend/primitives/primitives.inc"
#undef PRIMITIVE
#undef CHECK
};

static bool (*const drivers[PRIM_COUNT])(const Call *, Tensor *) = {
#define PRIMITIVE(id, name) [PRIM_##id] = ts_cpu_##name,
#define CHECK(id, name)
#include "tensor/backend/primitives/primitives.inc"
#undef PRIMITIVE
#undef CHECK
};

static inline bool inputs_are_on_host(const Call *call) {
    for (int i = 0; i < call->count; i++)
        if (!ts_is_on_host(call->in[i]))
            return false;
    return true;
}

static bool cpu_check(Backend *self, CheckId check, const Call *call) {
    (void)self;
    assert(inputs_are_on_host(call));
    return checks[check](call);
}

static bool cpu_run(Backend *self, PrimitiveId primitive, const Call *call, Tensor *out) {
    (void)self;
    assert(inputs_are_on_host(call));
    assert(ts_is_on_host(ts_stored_result(out, 0)) && ts_stored_result(out, 0)->contiguous);
    return drivers[primitive](call, out);
}

Backend ts_cpu_backend = {
    .allocate = cpu_allocate,
    .spare_bytes = cpu_spare_bytes,
    .launch = cpu_launch,
    .compile = cpu_compile,
    .discard = cpu_discard,
    .try_step = cpu_try_step,
    .fold = cpu_fold,
    .check = cpu_check,
    .run = cpu_run,
};
