// The short cuts of the block interpreter: each is taken where it should be, and changes no result.
#include <math.h>

#include "tensor/backend/cpu/fused/bypass.h"
#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/native/llvm.h"
#include "tensor/compile/ir/builder.h"
#include "tensor/core/compiling.h"
#include "tensor/core/pool.h"
#include "tensor/ops/shape/view.h"
#include "tests/unit/test.h"

static IrBuilder builder;
static FusedStorage storage;

static double at(const Tensor *x, int64_t position) {
    return ts_load_f64(x->dtype, ts_element(x, position));
}

static Tensor *random_tensor(DType dtype, const Shape *shape) {
    Tensor *x = ts_tmp(ts_new(ts_strong(dtype), shape));
    for (int64_t i = 0; i < x->size; i++)
        ts_store_f64(dtype, ts_element(x, i), test_below(50) == 0 ? NAN : test_uniform(-50, 50));
    return x;
}

// Lowers out = opcode(a, b), and gives the kernel with its memory.
static FusedRun lower(IrOpcode opcode, Tensor *a, Tensor *b, Tensor *out) {
    static char *addresses[3];
    ts_ir_begin(&builder, &out->shape);
    int operands[2];
    operands[0] = ts_ir_load(&builder, a);
    operands[1] = ts_ir_load(&builder, b);
    ts_ir_store(&builder, ts_ir_step(&builder, opcode, out->dtype, operands), out);
    addresses[0] = a->data;
    addresses[1] = b->data;
    addresses[2] = out->data;
    return (FusedRun){ts_fused_lower(&builder.kernel, &storage), addresses, NULL};
}

static int count_of(const Executable *code, FusedKind kind) {
    int count = 0;
    for (int i = 0; i < code->count; i++)
        count += code->values[i].kind == kind;
    return count;
}

static double apply(IrOpcode opcode, double x, double y) {
    switch (opcode) {
    case IR_ADD: return x + y;
    case IR_SUB: return x - y;
    case IR_MUL: return x * y;
    default: return x / y;
    }
}

// One operation in f64, rounded again, gives what one in a narrower dtype does.
static void check_results(IrOpcode opcode, Tensor *a, Tensor *b, Tensor *out) {
    b = ts_tmp(ts_broadcast_to(b, &out->shape));
    int64_t wrong = 0;
    for (int64_t i = 0; i < out->size; i++) {
        double rounded;
        ts_store_f64(out->dtype, &rounded, apply(opcode, at(a, i), at(b, i)));
        double expected = ts_load_f64(out->dtype, &rounded);
        wrong += isnan(expected) ? !isnan(at(out, i)) : at(out, i) != expected;
    }
    ck_assert_msg(wrong == 0, "%s %s%s", ts_kernels->isa, ts_dtype_name(out->dtype), TS_SHOW(&out->shape));
}

static void check_repeated(DType dtype, const Shape *space, const Shape *repeated, bool is_periodic) {
    TmpMark mark = ts_tmp_mark();
    Tensor *a = random_tensor(dtype, space), *b = random_tensor(dtype, repeated);
    Tensor *out = ts_tmp(ts_new(ts_strong(dtype), space));
    FusedRun run = lower(IR_SUB, a, b, out);
    ck_assert_int_eq(count_of(run.code, FUSED_PERIODIC), is_periodic);
    ASSERT_OK(ts_fused_map(run, true));
    check_results(IR_SUB, a, b, out);
    ts_tmp_end(mark, NULL);
}

TEST(an_input_that_repeats_within_a_block_is_copied_once) {
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        check_repeated(TS_F32, TS_SHAPE(6001, 3), TS_SHAPE(3), true);
        check_repeated(TS_F32, TS_SHAPE(5, 511), TS_SHAPE(511), true);
        check_repeated(TS_F32, TS_SHAPE(5, 512), TS_SHAPE(512), true);
        check_repeated(TS_F32, TS_SHAPE(5, 513), TS_SHAPE(513), false);
        check_repeated(TS_F64, TS_SHAPE(9, 255), TS_SHAPE(255), true);
        check_repeated(TS_F64, TS_SHAPE(70, 5, 7), TS_SHAPE(5, 1), true);
        check_repeated(TS_F32, TS_SHAPE(70, 5, 7), TS_SHAPE(70, 1, 7), false);
        check_repeated(TS_F32, TS_SHAPE(700, 3), TS_SHAPE(700, 1), false);
        check_repeated(TS_BF16, TS_SHAPE(300, 7), TS_SHAPE(7), true);
    }
    ts_pool_stop();
}
END_TEST

// As a reduction does, this lets blocks run on from one row into the next.
static void run_whole_blocks(const void *context, int64_t task, FusedFrame *frame) {
    const Executable *code = context;
    for (int64_t start = task; start < code->size; start += code->block)
        ts_fused_block(frame, start, ts_min(code->block, code->size - start));
}

static void check_column(DType dtype, IrOpcode opcode, bool comes_first, int64_t width, bool cuts_rows) {
    TmpMark mark = ts_tmp_mark();
    const Shape *space = TS_SHAPE(3, 4, width);
    Tensor *x = random_tensor(dtype, space), *out = ts_tmp(ts_new(ts_strong(dtype), space));
    Tensor *column = ts_tmp(ts_broadcast_to(random_tensor(dtype, TS_SHAPE(4, 1)), space));
    Tensor *a = comes_first ? column : x, *b = comes_first ? x : column;
    FusedRun run = lower(opcode, a, b, out);
    ck_assert_int_eq(count_of(run.code, FUSED_COLUMN), width >= FUSED_MIN_ROW);
    if (cuts_rows)
        ASSERT_OK(ts_fused_map(run, true));
    else
        ts_fused_enter(run, 0, run_whole_blocks, run.code, 0);
    check_results(opcode, a, b, out);
    ts_tmp_end(mark, NULL);
}

TEST(arithmetic_with_a_column_goes_by_rows) {
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        for (DType dtype = TS_F32; dtype <= TS_F64; dtype++) {
            for (IrOpcode opcode = IR_ADD; opcode <= IR_DIV; opcode++) {
                check_column(dtype, opcode, false, FUSED_MIN_ROW + test_below(500), true);
                check_column(dtype, opcode, true, FUSED_MIN_ROW + test_below(100), false);
            }
            check_column(dtype, IR_SUB, true, FUSED_MIN_ROW - 1, true);
        }
    }
}
END_TEST

TEST(arithmetic_on_16_bits_takes_in_its_casts) {
    static const DType halves[] = {TS_F16, TS_BF16};
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        for (int k = 0; k < 2; k++) {
            TmpMark mark = ts_tmp_mark();
            Tensor *a = random_tensor(halves[k], TS_SHAPE(2051)), *b = random_tensor(halves[k], &a->shape);
            Tensor *out = ts_tmp(ts_new(ts_strong(halves[k]), &a->shape));
            FusedRun run = lower(IR_SUB, a, b, out);
            ck_assert_int_eq(count_of(run.code, FUSED_STEP), 1);
            ASSERT_OK(ts_fused_map(run, true));
            check_results(IR_SUB, a, b, out);
            ts_tmp_end(mark, NULL);
        }
    }
}
END_TEST

TEST(a_bypassing_copy_writes_just_its_bytes) {
    alignas(TS_ALIGNMENT) char from[400], to[400], expected[400];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)(i % 100 + 1);
    for (int round = 0; round < 500; round++) {
        int64_t start = test_below(70), bytes = test_below(300);
        memset(to, 0, sizeof to);
        memset(expected, 0, sizeof expected);
        bypass_copy(to + start, from + 1, bytes);
        bypass_fence();
        memcpy(expected + start, from + 1, (size_t)bytes);
        ck_assert_mem_eq(to, expected, sizeof to);
    }
}
END_TEST

static void check_counts_from(FusedRun run, Tensor *out, double first) {
    ASSERT_OK(ts_fused_map(run, true));
    int64_t wrong = 0;
    for (int64_t i = 0; i < out->size; i++)
        wrong += ((const double *)(void *)out->data)[i] != first + (double)i;
    ck_assert_int_eq(wrong, 0);
}

TEST(a_large_result_bypasses_the_caches_unless_it_replaces_an_input) {
    TmpMark mark = ts_tmp_mark();
    Tensor *a = ts_tmp(ts_new(ts_strong(TS_F64), TS_SHAPE((4 << 20) + 3))), *b = random_tensor(TS_F64, TS_SHAPE(1));
    Tensor *out = ts_tmp(ts_new(ts_strong(TS_F64), &a->shape));
    for (int64_t i = 0; i < a->size; i++)
        ((double *)(void *)a->data)[i] = (double)i;
    ts_store_f64(TS_F64, b->data, 1);
    FusedRun run = lower(IR_ADD, a, b, out);
    ck_assert(ts_fused_bypasses(run) == CAN_BYPASS);
    check_counts_from(run, out, 1);

    ts_set_native_after(0);
    if (ts_native_load()) {
        NativeKernel native = ts_native_kernel(&builder.kernel, 1, ts_fused_bypasses(run));
        ck_assert(native.entry != NULL);
        run.native = &native;
        ts_store_f64(TS_F64, b->data, 2);
        check_counts_from(run, out, 2);
        ts_native_release(native.unit);
    }
    ts_store_f64(TS_F64, b->data, 3);
    run = lower(IR_ADD, a, b, a);
    ck_assert(!ts_fused_bypasses(run));
    check_counts_from(run, a, 3);
    ts_tmp_end(mark, NULL);
    ts_pool_stop();
}
END_TEST

static int64_t computed;

static void interrupting_loop(void *out, const void *a, const void *b, const void *c, int64_t n) {
    ts_loop_of(IR_ADD, TS_F32, TS_F32)(out, a, b, c, n);
    computed += n;
    ts_interrupt(true);
}

TEST(an_interrupt_is_noticed_after_a_block_unless_it_must_wait) {
    ts_set_threads(1);
    TmpMark mark = ts_tmp_mark();
    Tensor *a = random_tensor(TS_F32, TS_SHAPE(40000)), *b = random_tensor(TS_F32, TS_SHAPE(1));
    FusedRun run = lower(IR_ADD, a, b, a);
    run.code->values[run.code->count - 1].loop = interrupting_loop;
    ASSERT_FAILS(ts_fused_map(run, true), "interrupted");
    ck_assert_int_eq(computed, run.code->block);
    computed = 0;
    ASSERT_OK(ts_fused_map(run, false));
    ck_assert_int_eq(computed, a->size);
    ts_interrupt(false);
    ts_tmp_end(mark, NULL);
}
END_TEST
