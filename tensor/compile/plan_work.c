// Estimating the time that a step takes, from its shapes alone.
#include "tensor/backend/primitives/index.h"
#include "tensor/backend/primitives/products.h"
#include "tensor/compile/plan_parts.h"
#include "tensor/core/work.h"

enum { PRODUCTS_PER_WORK = 16, WORK_OF_HOST_CALL = 1000 };

// What the backend spends on finding out how to do a small step.
enum { OVERHEAD_OF_STEP = 15, OVERHEAD_OF_VALUE = 5, OVERHEAD_OF_DRIVER = 80, OVERHEAD_OF_LAPACK = 600 };

static uint64_t bytes_of_all(Tensor *const *tensors, int count) {
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += ts_bytes(tensors[i]);
    return bytes;
}

static uint64_t work_of_kernel(const IrKernel *kernel) {
    uint64_t size = (uint64_t)ts_shape_product(&kernel->space, 0, kernel->space.rank);
    DType dtype = kernel->values[kernel->value_count - 1].dtype;
    return size * (uint64_t)ts_dtype_size(dtype) / BYTES_PER_WORK;
}

// Of the whole, only the part is touched, unless an update has to copy the rest.
static uint64_t work_of_selection(const Step *step) {
    const Selection *selection = step->call.attrs;
    const Tensor *whole = step->tensors[0];
    if (step->kind == STEP_CHECK)
        return bytes_of_all(ts_keys_of(&step->call), ts_key_inputs(selection)) / BYTES_PER_WORK;
    uint64_t size = (uint64_t)ts_shape_product(&selection->shape, 0, selection->shape.rank);
    if (step->call.op->updates && ts_slot(whole)->region != ts_slot(step->out)->region)
        size += (uint64_t)whole->size;
    return size * (uint64_t)ts_dtype_size(whole->dtype) / BYTES_PER_WORK;
}

static uint64_t work_of_elements(const Step *step) {
    if (step->kind == STEP_LAUNCH)
        return work_of_kernel(step->launch.kernel);
    const Op *op = step->call.op;
    if (op && op->check == CHECK_KEYS)
        return work_of_selection(step);
    if (op && op->check == CHECK_GUARD)
        return 0;
    if (step->kind == STEP_HOST)
        return WORK_OF_HOST_CALL;
    uint64_t read = bytes_of_all(step->tensors, step->input_count);
    uint64_t written = bytes_of_all(ts_step_outputs(step), step->output_count);
    uint64_t work = (read + written) / 2 / BYTES_PER_WORK;
    if (step->kind == STEP_RUN && op->primitive == PRIM_MATMUL) {
        const Transposes *transposes = step->call.attrs;
        uint64_t depth = (uint64_t)ts_columns_of(step->tensors[0], transposes->a);
        work += (uint64_t)step->out->size * depth / PRODUCTS_PER_WORK;
    }
    return work;
}

static uint64_t overhead_of_primitive(PrimitiveId primitive) {
    switch (primitive) {
    case PRIM_MATMUL:
    case PRIM_UNIFORM:
    case PRIM_NORMAL:
    case PRIM_RANDOM_INTEGERS: return OVERHEAD_OF_DRIVER;
    case PRIM_DET:
    case PRIM_SLOGDET:
    case PRIM_CHOLESKY:
    case PRIM_SOLVE:
    case PRIM_INVERSE: return OVERHEAD_OF_LAPACK;
    default: return OVERHEAD_OF_STEP;
    }
}

static uint64_t overhead_of(const Step *step) {
    if (step->kind == STEP_RUN)
        return overhead_of_primitive(step->call.op->primitive);
    if (step->kind != STEP_LAUNCH)
        return OVERHEAD_OF_STEP;
    const IrKernel *kernel = step->launch.kernel;
    uint64_t overhead = kernel->reduction.fold == FOLD_NONE ? OVERHEAD_OF_STEP : OVERHEAD_OF_DRIVER;
    return overhead + (uint64_t)kernel->value_count * OVERHEAD_OF_VALUE;
}

void ts_estimate_step(Step *step) {
    step->work = WORK_OF_STEP + work_of_elements(step);
    step->overhead = overhead_of(step);
}
