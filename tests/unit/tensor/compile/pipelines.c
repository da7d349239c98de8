// Pipelines against the same programs run a kernel at a time, and what they save.
#include <math.h>
#include <stdlib.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/native/units.h"
#include "tensor/compile/plan.h"
#include "tensor/compile/schedule.h"
#include "tensor/core/compiling.h"
#include "tensor/core/pool.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/formula.h"
#include "tests/unit/test.h"

// ---- Counting what the CPU is asked to do

static Backend real_cpu;
static int pipelines, passes;

static bool count_launch(Backend *self, const Launch *launch) {
    passes++;
    return real_cpu.launch(self, launch);
}

static bool count_fold(Backend *self, FoldId fold, FoldAxes axes, const Tensor *x, Tensor *out) {
    passes++;
    return real_cpu.fold(self, fold, axes, x, out);
}

static bool count_run(Backend *self, PrimitiveId primitive, const Call *call, Tensor *out) {
    pipelines += primitive == PRIM_PIPELINE;
    passes += ts_stored_result(out, 0)->size >= DEFER_MIN_SIZE || primitive == PRIM_PIPELINE;
    return real_cpu.run(self, primitive, call, out);
}

static void start_counting(void) {
    if (!real_cpu.run)
        real_cpu = ts_cpu_backend;
    ts_cpu_backend.launch = count_launch;
    ts_cpu_backend.fold = count_fold;
    ts_cpu_backend.run = count_run;
    pipelines = passes = 0;
    ts_memory_reset_peak();
}

static double at(const Tensor *x, int64_t position) {
    return ts_load_f64(x->dtype, ts_element(x, position));
}

static Tensor *pattern(DType dtype, const Shape *shape, uint64_t seed) {
    Tensor *x = ts_new(ts_strong(dtype), shape);
    for (int64_t i = 0; i < x->size; i++)
        ts_store_f64(dtype, ts_element(x, i), (double)(ts_hash_mix(seed, (uint64_t)i) % 7) - 3);
    return x;
}

// ---- Random programs
//
// Their numbers stay small and whole, so every order of summing gives the same.

enum { LIVE = 3, MAX_SIZE = 60000 };

static uint64_t dice;

static int64_t roll(int64_t sides) {
    dice = dice * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(dice >> 33) % sides;
}

static Tensor *tmp_wrapped(Tensor *x) {
    return ts_tmp(ts_mod(x, tmp_int(11)));
}

static Tensor *tmp_random_fold(Tensor *x, bool keepdims) {
    Axes axes = roll(2) ? ts_last_axis(x) : (Axes)roll(ts_all_axes(ts_rank(x))) + 1;
    if (roll(3) == 0)
        return ts_tmp(ts_amax(x, axes, keepdims));
    return tmp_wrapped(tmp_cast(ts_tmp(ts_sum(x, axes, keepdims)), x->dtype));
}

static Tensor *tmp_stencil(Tensor *x, int axis) {
    int64_t reach = 1 + roll(2), length = ts_dim(x, axis) - reach;
    return length > 0 ? tmp_wrapped(tmp_sub(tmp_slice(x, axis, reach, length, 1), tmp_slice(x, axis, 0, length, 1)))
                      : x;
}

static Tensor *tmp_rolled(Tensor *x) {
    int64_t shift = roll(5) - 2;
    return ts_tmp(ts_roll(x, shift, roll(ts_rank(x))));
}

static Tensor *tmp_padded(Tensor *x) {
    Shape before = x->shape, after = x->shape;
    for (int axis = 0; axis < ts_rank(x); axis++) {
        before.dim[axis] = roll(2);
        after.dim[axis] = roll(3);
    }
    return ts_tmp(ts_pad(x, &before, &after, tmp_int(roll(3))));
}

static Tensor *tmp_updated(Tensor *x, int axis) {
    Index box[TS_MAX_RANK];
    for (int i = 0; i < ts_rank(x); i++)
        box[i] = (Index){INDEX_SLICE, true, true, ts_dim(x, i) > 4 ? roll(2) : 0, ts_dim(x, i) - (i == axis), 1, NULL};
    Tensor *part = ts_tmp(ts_index(x, box, ts_rank(x)));
    return ts_tmp(ts_with(x, box, ts_rank(x), tmp_wrapped(tmp_mul(part, part)), false));
}

static Tensor *tmp_pairwise(Tensor *x) {
    Tensor *others = ts_tmp(pattern(x->dtype, TS_SHAPE(16 + roll(30), ts_dim(x, -1)), dice));
    Tensor *d = tmp_sub(tmp_expand_dims(x, -2), others);
    if (roll(2))
        d = tmp_wrapped(d);
    Tensor *squares = tmp_wrapped(tmp_cast(ts_tmp(ts_sum(tmp_square(d), ts_last_axis(d), roll(2))), x->dtype));
    if (ts_rank(squares) < ts_rank(d))
        return squares;
    return tmp_wrapped(tmp_cast(ts_tmp(ts_sum(tmp_mul(d, squares), ts_only_axis(ts_rank(x) - 1), false)), x->dtype));
}

static Tensor *tmp_random_step(Tensor *x, Tensor *y) {
    if (ts_rank(x) == 0 || x->size == 0)
        return y;
    int axis = (int)roll(ts_rank(x));
    bool may_grow = x->size < MAX_SIZE;
    switch (roll(16)) {
    case 0: return tmp_random_fold(x, roll(2));
    case 1:
    case 2: return tmp_wrapped(tmp_sub(x, tmp_random_fold(x, true)));
    case 3: return tmp_stencil(x, axis);
    case 4: return may_grow ? tmp_padded(x) : x;
    case 5: return tmp_wrapped(tmp_add(x, tmp_rolled(roll(2) ? tmp_rolled(x) : x)));
    case 6: return tmp_updated(x, axis);
    case 7: return may_grow ? tmp_concat_pair(tmp_add(x, tmp_int(1)), x, axis) : x;
    case 8: return roll(2) ? tmp_move_axis(x, axis, -1) : ts_tmp(ts_flip(x, ts_only_axis(axis)));
    case 9: return roll(2) ? ts_tmp(ts_flatten(x, axis)) : ts_tmp(ts_stop_gradient(x));
    case 10: return x->size < MAX_SIZE / 8 && ts_dim(x, -1) < 20 && ts_rank(x) < 4 ? tmp_pairwise(x) : x;
    case 11:
        return tmp_wrapped(ts_tmp(ts_matmul(x, ts_tmp(pattern(x->dtype, TS_SHAPE(ts_dim(x, -1), 1 + roll(9)), dice)))));
    case 12: return tmp_wrapped(tmp_cast(ts_tmp(ts_argmax(x, -1)), x->dtype));
    case 13: return tmp_move_axis(tmp_wrapped(tmp_add(x, tmp_slice(x, axis, 0, 1, 1))), axis, 0);
    default: return tmp_wrapped(tmp_mul(x, ts_shape_equal(&x->shape, &y->shape) ? y : x));
    }
}

// Values that are replaced in `live` die, and the others are wanted.
static void run_program(uint64_t seed, Tensor *input, Tensor **live) {
    dice = seed;
    for (int i = 0; i < LIVE; i++)
        live[i] = ts_retain(input);
    int latest = 0;
    for (int64_t steps = 2 + roll(12); steps > 0; steps--) {
        TmpMark mark = ts_tmp_mark();
        Tensor *y = live[roll(LIVE)];
        Tensor *made = ts_tmp_end(mark, ts_retain(tmp_random_step(live[latest], y)));
        ASSERT_OK(made);
        latest = roll(3) ? latest : (int)roll(LIVE);
        ts_release(live[latest]);
        live[latest] = made;
    }
}

static void run_as_plan(uint64_t seed, Tensor *input, Tensor **results) {
    Tensor *placeholder = ts_placeholder(ts_type(input), &input->shape, NULL), *outputs[LIVE];
    run_program(seed, placeholder, outputs);
    Plan *plan = ts_plan_required(&(Graph){&placeholder, outputs, 1, LIVE, NULL});
    ASSERT_OK(plan && ts_plan_run(plan, &input, results));
    ts_plan_free(plan);
    ts_release_all(outputs, LIVE);
    ts_release(placeholder);
}

// Releases the results.
static void compare(uint64_t seed, Tensor *const *expected, Tensor **results) {
    for (int i = 0; i < LIVE; i++) {
        ASSERT_OK(ts_force(results[i]) && ts_force(expected[i]));
        int64_t wrong = !ts_shape_equal(&results[i]->shape, &expected[i]->shape);
        for (int64_t k = 0; k < results[i]->size && !wrong; k++)
            wrong += at(results[i], k) != at(expected[i], k);
        ck_assert_msg(!wrong, "%s: result %d of program %llu differs", ts_kernels->isa, i, (unsigned long long)seed);
        ts_release(results[i]);
    }
}

static void check_random_programs(int count) {
    static const Shape shapes[] = {{2, {300, 40}},   {2, {1000, 3}}, {2, {37, 301}},    {3, {3, 130, 17}},
                                   {3, {50, 20, 4}}, {1, {20000}},   {3, {1, 200, 30}}, {4, {2, 3, 100, 9}}};
    static const DType dtypes[] = {TS_F32, TS_F32, TS_F64, TS_I32, TS_BF16};
    const char *effort = getenv("TSL_EFFORT");
    count *= effort ? (int)strtol(effort, NULL, 10) : 1;
    start_counting();
    for (int round = 0; round < count; round++) {
        uint64_t seed = test_random();
        const Shape *shape = &shapes[test_below(sizeof shapes / sizeof *shapes)];
        Tensor *input = pattern(dtypes[test_below(sizeof dtypes / sizeof *dtypes)], shape, seed);
        Tensor *expected[LIVE], *results[LIVE];
        int before = pipelines;
        ts_min_tiled_bytes = SIZE_MAX;
        run_program(seed, input, expected);
        ck_assert_int_eq(pipelines, before);
        ts_min_tiled_bytes = 4096;
        run_program(seed, input, results);
        compare(seed, expected, results);
        run_as_plan(seed, input, results);
        compare(seed, expected, results);
        ts_release_all(expected, LIVE);
        ts_release(input);
    }
    ck_assert_int_gt(pipelines, count);
    ts_pool_stop();
}

TEST(random_programs_give_what_single_kernels_do) {
    ts_set_compiling(false);
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        check_random_programs(100);
    }
}
END_TEST

TEST(random_programs_give_the_same_in_native_code) {
    ts_set_native_after(0);
    check_random_programs(12);
    ck_assert(!ts_native_load() || ts_native_compiled_count() > 12);
}
END_TEST

// ---- What they save

enum { ROWS = 2000, COLUMNS = 500, BYTES = ROWS * COLUMNS * sizeof(float) };

// Computes the result of a formula, of which nothing else is left, and checks that it took one pass.
static Tensor *in_one_pass(Tensor *(*formula)(Tensor *), Tensor *x, size_t most_bytes) {
    ts_set_threads(2);
    start_counting();
    size_t before = ts_memory_live();
    TmpMark mark = ts_tmp_mark();
    Tensor *y = ts_tmp_end(mark, ts_retain(formula(x)));
    ASSERT_OK(ts_force(y));
    ck_assert_int_eq(pipelines, 1);
    ck_assert_int_eq(passes, 1);
    ck_assert_uint_le(ts_memory_peak() - before, most_bytes + (700 << 10));
    ts_pool_stop();
    return y;
}

static Tensor *tmp_softmax(Tensor *x) {
    Tensor *e = tmp_exp(tmp_sub(x, ts_tmp(ts_amax(x, ts_last_axis(x), true))));
    return tmp_div(e, ts_tmp(ts_sum(e, ts_last_axis(x), true)));
}

TEST(a_softmax_that_is_written_out_is_one_pass) {
    Tensor *x = pattern(TS_F32, TS_SHAPE(ROWS, COLUMNS), 1), *y = in_one_pass(tmp_softmax, x, BYTES);
    double total = 0;
    for (int64_t i = x->size - COLUMNS; i < x->size; i++)
        total += exp(at(x, i));
    ck_assert_double_eq_tol(at(y, x->size - 1), exp(at(x, x->size - 1)) / total, 1e-8);
    ts_release(x);
    ts_release(y);
}
END_TEST

static Tensor *tmp_farthest(Tensor *x) {
    Tensor *d = tmp_sub(tmp_expand_dims(x, 1), x);
    return ts_tmp(ts_amax(ts_tmp(ts_sum(tmp_square(d), ts_last_axis(d), false)), ts_only_axis(1), false));
}

TEST(pairwise_distances_are_never_stored) {
    Tensor *x = pattern(TS_F32, TS_SHAPE(ROWS, 3), 2), *y = in_one_pass(tmp_farthest, x, 0);
    double expected = 0;
    for (int64_t i = 0; i < 3; i++)
        expected += pow(fabs(at(x, i)) + 3, 2);
    ck_assert_double_eq(at(y, 0), expected);
    ts_release(x);
    ts_release(y);
}
END_TEST

static Tensor *tmp_roughness(Tensor *x) {
    Tensor *padded = ts_tmp(ts_pad(x, TS_SHAPE(1, 0), TS_SHAPE(0, 0), tmp_int(0)));
    Tensor *down = tmp_sub(x, tmp_slice(padded, 0, 0, ROWS, 1));
    Tensor *across = tmp_sub(x, ts_tmp(ts_roll(x, 1, 1)));
    return tmp_add(tmp_square(down), tmp_square(across));
}

TEST(padding_and_rolling_make_no_tensor) {
    Tensor *x = pattern(TS_F32, TS_SHAPE(ROWS, COLUMNS), 3), *y = in_one_pass(tmp_roughness, x, BYTES);
    ck_assert_double_eq(at(y, 0), pow(at(x, 0), 2) + pow(at(x, 0) - at(x, COLUMNS - 1), 2));
    ck_assert_double_eq(at(y, COLUMNS + 1),
                        pow(at(x, COLUMNS + 1) - at(x, 1), 2) + pow(at(x, COLUMNS + 1) - at(x, COLUMNS), 2));
    ts_release(x);
    ts_release(y);
}
END_TEST

static Tensor *tmp_turned_product(Tensor *x) {
    Tensor *turned = tmp_move_axis(tmp_square(tmp_add(x, tmp_slice(x, 0, 0, 1, 1))), 0, 1);
    return tmp_mul(ts_tmp(ts_flip(turned, ts_only_axis(0))), tmp_int(2));
}

TEST(a_transposed_chain_is_never_stored) {
    ts_set_threads(1);
    Tensor *x = pattern(TS_F32, TS_SHAPE(ROWS, COLUMNS), 5);
    start_counting();
    TmpMark mark = ts_tmp_mark();
    Tensor *y = ts_tmp_end(mark, ts_retain(tmp_turned_product(x)));
    ASSERT_OK(ts_force(y));
    ck_assert_int_eq(passes, 1);
    ck_assert_uint_lt(ts_memory_peak(), 2 * BYTES + BYTES / 2);
    for (int64_t i = 0; i < ROWS; i++)
        ck_assert(at(y, i) == 2 * pow(at(x, i * COLUMNS + COLUMNS - 1) + at(x, COLUMNS - 1), 2));
    ts_release(x);
    ts_release(y);
}
END_TEST

static Tensor *tmp_best_score(Tensor *x) {
    Tensor *scores = ts_tmp(ts_matmul(x, ts_tmp(ts_ones(ts_type(x), TS_SHAPE(4, COLUMNS)))));
    return ts_tmp(ts_amax(tmp_add(ts_tmp(ts_relu(scores)), tmp_int(1)), ts_only_axis(1), false));
}

TEST(a_product_takes_an_epilogue) {
    Tensor *x = pattern(TS_F32, TS_SHAPE(ROWS, 4), 4), *y = in_one_pass(tmp_best_score, x, 0);
    for (int64_t i = 0; i < ROWS; i++)
        ck_assert(at(y, i) == fmax(at(x, 4 * i) + at(x, 4 * i + 1) + at(x, 4 * i + 2) + at(x, 4 * i + 3), 0) + 1);
    ts_release(x);
    ts_release(y);
}
END_TEST

TEST(sums_that_wait_hold_few_of_their_inputs) {
    enum { COUNT = 12 };
    ts_set_threads(1);
    Tensor *sums[COUNT];
    ts_memory_reset_peak();
    for (int i = 0; i < COUNT; i++) {
        Tensor *x = ts_ones(ts_strong(TS_F32), TS_SHAPE(ROWS, COLUMNS));
        sums[i] = ts_sum(x, ts_only_axis(1), false);
        ck_assert(ts_is_staged(sums[i]));
        ts_release(x);
    }
    ck_assert_uint_lt(ts_memory_peak(), 2 * BYTES + BYTES / 2);
    for (int i = 0; i < COUNT; i++)
        ck_assert(ts_force(sums[i]) && at(sums[i], 7) == COLUMNS);
    ts_release_all(sums, COUNT);
}
END_TEST

TEST(a_total_that_overflows_within_a_tile_is_found) {
    for (DType dtype = TS_F32; dtype <= TS_F64; dtype++) {
        TmpMark mark = ts_tmp_mark();
        Tensor *x = ts_tmp(ts_ones(ts_strong(dtype), TS_SHAPE(ROWS, COLUMNS)));
        double huge = dtype == TS_F32 ? 0x1p127 : 0x1p1023;
        start_counting();
        Tensor *y = tmp_mul(x, tmp_times(huge, ts_tmp(ts_amax(x, ts_only_axis(1), true))));
        Tensor *mean = ts_tmp(ts_mean(y, TS_EVERY_AXIS, false));
        ck_assert(ts_force(mean) && at(mean, 0) == huge && pipelines == 1);
        ts_tmp_end(mark, NULL);
    }
    ts_pool_stop();
}
END_TEST

TEST(an_interrupted_pipeline_can_be_run_again) {
    ts_set_threads(1);
    TmpMark mark = ts_tmp_mark();
    Tensor *y = tmp_softmax(ts_tmp(ts_ones(ts_strong(TS_F32), TS_SHAPE(ROWS, COLUMNS))));
    ts_interrupt(true);
    ASSERT_FAILS(ts_force(y), "interrupted");
    ts_interrupt(false);
    ck_assert(ts_is_staged(y));
    ck_assert(ts_force(y) && at(y, 5) == 1.0F / COLUMNS);
    ts_tmp_end(mark, NULL);
}
END_TEST
