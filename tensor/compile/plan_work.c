// Estimating the time that a step takes, from its shapes alone.
#include <math.h>

#include "tensor/backend/primitives/index.h"
#include "tensor/backend/primitives/products.h"
#include "tensor/compile/plan_parts.h"
#include "tensor/compile/plan_swaps.h"
#include "tensor/core/work.h"

enum { PRODUCTS_PER_WORK = 16, WORK_OF_HOST_CALL = 1000 };

// One amount dwarfs another if it is this many times as large.
enum { MOSTLY = 8 };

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
    if (op && step->kind == STEP_RUN && op->primitive == PRIM_MATMUL) {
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

// ---- Loops that mostly copy

// The work in a round that is sure to go into copies of whole tensors, and the most that may go into all else.
typedef struct {
    double copies, rest;
} RoundCost;

static void add_step_cost(RoundCost *cost, const Step *step, const PlanLoop *closed) {
    uint64_t copied = 0;
    bool copies_whole = step->kind == STEP_RUN && step->call.op->check == CHECK_KEYS && step->call.op->updates &&
                        ts_slot(step->tensors[0])->region != ts_slot(step->out)->region;
    if (copies_whole && step->tensors[1]->size < step->out->size / MOSTLY)
        copied = ts_bytes(step->out) / BYTES_PER_WORK;
    for (int i = 0; step->kind >= STEP_REPEAT && i < step->input_count; i++)
        if (!closed || !ts_is_swap(closed, i))
            copied += ts_bytes(step->tensors[i]) / BYTES_PER_WORK;
    cost->copies += (double)copied;
    cost->rest += copied > 0 ? WORK_OF_STEP : (double)step->work;
}

static RoundCost cost_of_body(const Plan *plan, size_t opening) {
    RoundCost cost = {0};
    size_t closing = plan->steps[opening].partner;
    for (size_t i = opening + 1; i < closing; i++) {
        const Step *step = &plan->steps[i];
        if (step->kind == STEP_LOOP) {
            cost.rest = INFINITY;
            break;
        }
        if (step->kind != STEP_IF) {
            add_step_cost(&cost, step, NULL);
            continue;
        }
        RoundCost sides[] = {cost_of_body(plan, i), cost_of_body(plan, step->partner)};
        cost.copies += fmin(sides[0].copies, sides[1].copies);
        cost.rest += fmax(sides[0].rest, sides[1].rest);
        i = plan->steps[step->partner].partner;
    }
    add_step_cost(&cost, &plan->steps[closing], plan->steps[opening].loop);
    return cost;
}

bool ts_some_loop_mostly_copies(const Plan *plan) {
    for (size_t i = 0; i < plan->step_count; i++) {
        if (plan->steps[i].kind != STEP_LOOP)
            continue;
        RoundCost cost = cost_of_body(plan, i);
        if (cost.copies > MOSTLY * cost.rest)
            return true;
    }
    return false;
}
