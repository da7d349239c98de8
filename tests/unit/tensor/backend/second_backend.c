// A second backend, whose memory the host cannot address, runs operations, gradients and plans as the CPU does.
//
// It interprets kernels of f64 one element at a time, and borrows the CPU's primitives.
#include <math.h>
#include <stdlib.h>

#include "tensor/compile/plan.h"
#include "tensor/graph/scope.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/linalg/linalg.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/gradient.h"
#include "tests/unit/test.h"

typedef struct {
    DataSource source;
    char *elements;
} DeviceMemory;

static struct { int reads, launches, compilations; } counts;

static bool read_memory(DataSource *source, void *data, size_t bytes) {
    counts.reads++;
    memcpy(data, ((DeviceMemory *)source)->elements, bytes);
    return true;
}

static void release_memory(DataSource *source) {
    ts_free(((DeviceMemory *)source)->elements);
    ts_free(source);
}

static bool device_allocate(Backend *self, Tensor *tensor) {
    DeviceMemory *memory = ts_alloc(sizeof *memory);
    *memory = (DeviceMemory){{.read = read_memory, .release = release_memory}, ts_alloc(ts_bytes(tensor))};
    return ts_attach_source(tensor, &memory->source, self);
}

static size_t device_spare_bytes(Backend *self) {
    (void)self;
    return SIZE_MAX;
}

static double *address_of(const Tensor *x) {
    const Buffer *buffer = x->buffer;
    char *start = buffer->source ? ((DeviceMemory *)buffer->source)->elements : buffer->data;
    return (double *)(void *)(start + x->offset);
}

static double load(const Launch *launch, int input, int64_t position) {
    const Shape *space = &launch->kernel->space;
    int64_t offset = 0;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        offset += position % space->dim[axis] * ts_ir_strides(launch->kernel, input)[axis];
        position /= space->dim[axis];
    }
    return address_of(launch->inputs[input])[offset];
}

static double step(IrOpcode opcode, double a, double b) {
    switch (opcode) {
    case IR_NEG: return -a;
    case IR_ADD: return a + b;
    case IR_SUB: return a - b;
    case IR_MUL:
    case IR_SCALE: return a * b;
    case IR_SQUARE: return a * a;
    case IR_TANH: return tanh(a);
    default: ck_abort_msg("the device has no %s", ts_opcode_name(opcode));
    }
    return NAN;
}

// Gives the last value.
static double run_point(const Launch *launch, int64_t position) {
    const IrKernel *kernel = launch->kernel;
    double values[IR_MAX_VALUES] = {0};
    for (int i = 0; i < kernel->value_count; i++) {
        const uint8_t *operands = kernel->values[i].operands;
        if (kernel->values[i].opcode == IR_LOAD)
            values[i] = load(launch, operands[0], position);
        else
            values[i] = step(kernel->values[i].opcode, values[operands[0]], values[operands[1]]);
    }
    for (int i = 0; i < kernel->store_count; i++)
        address_of(launch->outputs[i])[position] = values[kernel->stores[i]];
    return values[kernel->value_count - 1];
}

static bool device_launch(Backend *self, const Launch *launch) {
    (void)self;
    counts.launches++;
    const IrKernel *kernel = launch->kernel;
    const Shape *space = &kernel->space;
    int64_t length = ts_shape_product(space, kernel->reduction.axes.first, kernel->reduction.axes.end);
    int64_t inner = ts_shape_product(space, kernel->reduction.axes.end, space->rank);
    double *sums = NULL;
    if (kernel->reduction.fold != FOLD_NONE) {
        ck_assert_int_eq(kernel->reduction.fold, FOLD_SUM);
        const Tensor *out = launch->outputs[kernel->store_count];
        sums = memset(address_of(out), 0, ts_bytes(out));
    }
    for (int64_t position = 0; position < ts_shape_product(space, 0, space->rank); position++) {
        double last = run_point(launch, position);
        if (sums)
            sums[position / inner / length * inner + position % inner] += last / kernel->reduction.axes.divisor;
    }
    return true;
}

static Executable *device_compile(Backend *self, const IrKernel *kernel) {
    (void)self, (void)kernel;
    counts.compilations++;
    return ts_alloc(1);
}

static void device_discard(Backend *self, Executable *executable) {
    (void)self;
    ts_free(executable);
}

// A header that the CPU can use.
static Tensor *mapped(const Tensor *x, Tensor *header) {
    *header = *x;
    header->data = (char *)address_of(x);
    return header;
}

static bool device_run(Backend *self, PrimitiveId primitive, const Call *call, Tensor *out) {
    (void)self;
    enum { MAX_TENSORS = 3 };
    Tensor input_headers[MAX_TENSORS], result_headers[MAX_TENSORS];
    Tensor *inputs[MAX_TENSORS], *results[MAX_TENSORS] = {0};
    for (int i = 0; i < call->count; i++)
        inputs[i] = mapped(call->in[i], &input_headers[i]);
    for (int i = 0; i < ts_result_count(out); i++)
        results[i] = mapped(ts_stored_result(out, i), &result_headers[i]);
    Tensor *tuple = ts_tuple(results, ts_result_count(out));
    Call on_host = {call->op, inputs, call->count, call->attrs};
    bool ok = ts_cpu_backend.run(&ts_cpu_backend, primitive, &on_host, out->is_tuple ? tuple : results[0]);
    ts_release(tuple);
    return ok;
}

// These functions index with no keys, so there is nothing to check.
static bool device_check(Backend *self, CheckId check, const Call *call) {
    (void)self;
    ck_assert(check == CHECK_KEYS && call->count == 2);
    return true;
}

static Backend device = {.allocate = device_allocate,
                         .spare_bytes = device_spare_bytes,
                         .launch = device_launch,
                         .compile = device_compile,
                         .discard = device_discard,
                         .check = device_check,
                         .run = device_run};

static Tensor *tmp_matrix(int64_t n) {
    Tensor *steps = ts_tmp(ts_float_range(0, (double)(n * n), 1));
    return ts_tmp(ts_reshape(ts_tmp(ts_tanh(tmp_times(1 / (double)(n * n), steps))), TS_SHAPE(n, n)));
}

// It has views, a broadcast, a primitive, fused chains and reductions.
static Tensor *tmp_model(Tensor *w) {
    Tensor *bias = ts_tmp(ts_select(w, 0, 1));
    Tensor *hidden = ts_tmp(ts_tanh(tmp_sub(tmp_times(0.01, ts_tmp(ts_matmul(w, ts_tmp(ts_mat_transpose(w))))), bias)));
    Tensor *columns = ts_tmp(ts_sum(tmp_square(hidden), 1U << 0, false));
    return ts_tmp(ts_sum(tmp_mul(columns, bias), TS_EVERY_AXIS, false));
}

static Tensor *tmp_gradient(Tensor *w) {
    GradientScope scope;
    ts_scope_open(&scope);
    Tensor *root = ts_tmp(ts_scope_root(&scope, w));
    Tensor *loss = tmp_model(root);
    ts_scope_close(&scope);
    Tape tape;
    Tensor *gradient = NULL;
    ASSERT_OK(ts_tape_record(&tape, TAPE_GRADIENT, &root, 1, &loss, 1));
    ASSERT_OK(ts_backward(&tape, (Tensor *[]){ts_tmp(ts_float(1))}, &gradient));
    ts_tape_free(&tape);
    return ts_tmp(gradient);
}

static Tensor *tmp_singular_values(Tensor *w) {
    Tensor *usv[3];
    ASSERT_OK(ts_svd(w, usv));
    ts_release(usv[0]);
    ts_release(usv[2]);
    return tmp_plus(1, ts_tmp(usv[1]));
}

static Tensor *tmp_by_plan(Tensor *(*function)(Tensor *), Tensor *w) {
    Tensor *placeholder = ts_tmp(ts_placeholder(ts_type(w), &w->shape, NULL));
    Tensor *output = function(placeholder);
    Plan *plan = ts_plan_new(&(Graph){&placeholder, &output, 1, 1, NULL});
    ASSERT_OK(plan);
    Tensor *result;
    ASSERT_OK(ts_compute(w) && ts_plan_run(plan, &w, &result));
    ts_plan_free(plan);
    return ts_tmp(result);
}

static void check_on_device(Tensor *(*function)(Tensor *), int64_t n, bool planned) {
    TmpMark mark = ts_tmp_mark();
    Tensor *expected = ts_tmp(ts_values(function(tmp_matrix(n))));
    counts.reads = counts.launches = 0;
    ts_backend_switch(&device);
    Tensor *result = planned ? tmp_by_plan(function, tmp_matrix(n)) : function(tmp_matrix(n));
    ASSERT_OK(ts_compute(result));
    ck_assert(!ts_is_on_host(result) && ts_owner(result) == &device);
    ck_assert(counts.reads == 0 && counts.launches > 0);

    result = ts_tmp(ts_values(result));
    ck_assert_int_eq(counts.reads, 1);
    ts_backend_switch(&ts_cpu_backend);
    ck_assert(ts_shape_equal(&result->shape, &expected->shape));
    for (int64_t i = 0; i < result->size; i++)
        ck_assert_double_eq_tol(address_of(result)[i], address_of(expected)[i], 1e-9);
    ts_tmp_end(mark, NULL);
}

// The larger size is deferred and fused, and the smaller one is not.
TEST(values_stay_on_the_device_until_they_are_read) {
    Tensor *(*const functions[])(Tensor *) = {tmp_model, tmp_gradient, tmp_singular_values};
    for (int i = 0; i < 3; i++) {
        for (int planned = 0; planned < 2; planned++) {
            check_on_device(functions[i], 4, planned);
            check_on_device(functions[i], 100, planned);
        }
    }
}
END_TEST

static Tensor *tmp_rounds(Tensor *x) {
    for (int round = 0; round < 10; round++)
        x = ts_tmp(ts_tanh(tmp_plus(round, ts_tmp(ts_matmul(x, x)))));
    return x;
}

TEST(a_plan_compiles_equal_kernels_once) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = tmp_matrix(3);
    ts_backend_switch(&device);
    counts.launches = counts.compilations = 0;
    tmp_by_plan(tmp_rounds, x);
    ts_backend_switch(&ts_cpu_backend);
    ck_assert_int_eq(counts.launches, 10);
    ck_assert_int_eq(counts.compilations, 1);
    ts_tmp_end(mark, NULL);
}
END_TEST
