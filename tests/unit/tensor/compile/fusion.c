// Fused passes against naive loops, on every kernel set, and what they cost in memory.
#include <math.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/native/hot_kernels.h"
#include "tensor/compile/schedule.h"
#include "tensor/core/compiling.h"
#include "tensor/core/pool.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"
#include "tests/unit/test.h"

static double at(const Tensor *x, int64_t position) {
    return ts_load_f64(x->dtype, ts_element(x, position));
}

static Tensor *random_tensor(DType dtype, const Shape *shape) {
    Tensor *x = ts_new(ts_strong(dtype), shape);
    for (int64_t i = 0; i < x->size; i++)
        ts_store_f64(dtype, ts_element(x, i), round(test_uniform(-8, 8)));
    return x;
}

// A temporary that broadcasts to the shape, and is laid out in some odd way.
static Tensor *odd_view(DType dtype, const Shape *shape) {
    Shape stored = *shape;
    int stepped = (int)test_below(shape->rank), moved = (int)test_below(shape->rank);
    for (int axis = 0; axis < stored.rank; axis++)
        if (test_below(4) == 0)
            stored.dim[axis] = 1;
    int64_t length = stored.dim[stepped], step = (int64_t[]){1, 1, 2, -1}[test_below(4)];
    stored.dim[stepped] *= 2;
    int64_t moved_length = stored.dim[moved];
    ts_shape_remove(&stored, moved);
    ts_shape_append(&stored, moved_length);
    Tensor *x = ts_tmp(ts_move_axis(ts_tmp(random_tensor(dtype, &stored)), -1, moved));
    return ts_tmp(ts_slice(x, stepped, step < 0 ? length - 1 : 0, length, step));
}

static Shape odd_shape(void) {
    static const int64_t lengths[] = {1, 2, 3, 7, 17, 64, 129, 600, 1031, 40000};
    Shape shape = {0};
    while (shape.rank == 0 || (shape.rank < 4 && test_below(4) > 0)) {
        int64_t length = lengths[test_below(sizeof lengths / sizeof *lengths)];
        ts_shape_append(&shape, ts_shape_product(&shape, 0, shape.rank) * length <= 100000 ? length : 1);
    }
    return shape;
}

static int64_t reduced_position(const Shape *shape, Axes axes, int64_t position) {
    int64_t reduced = 0, stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; position /= shape->dim[axis--]) {
        if (!(axes >> axis & 1)) {
            reduced += position % shape->dim[axis] * stride;
            stride *= shape->dim[axis];
        }
    }
    return reduced;
}

// The numbers are small and whole, so every order of summing gives the same.
static void check_against_loops(DType dtype) {
    Shape shape = odd_shape();
    Axes axes = (Axes)test_below(ts_all_axes(shape.rank)) + 1;
    Tensor *a = ts_tmp(ts_broadcast_to(odd_view(dtype, &shape), &shape)), *b = odd_view(dtype, &shape);
    Tensor *y = ts_tmp(ts_where(ts_tmp(ts_less(a, b)), tmp_mul(a, b), tmp_sub(a, ts_tmp(ts_int(3)))));
    Tensor *sum = ts_tmp(ts_sum(ts_tmp(ts_cast(y, TS_F64)), axes, false)), *greatest = ts_tmp(ts_amax(y, axes, false));
    Tensor *transposed = ts_tmp(ts_move_axis(ts_tmp(ts_values(ts_tmp(ts_move_axis(y, 0, -1)))), -1, 0));
    Tensor *unfused = ts_tmp(ts_amax(transposed, axes, false));
    ASSERT_OK(ts_force(unfused) && ts_force(sum) && ts_force(greatest) && ts_force(y));
    b = ts_tmp(ts_broadcast_to(b, &shape));
    double *sums = ts_alloc_zeroed((size_t)sum->size, 2 * sizeof(double)), *maxima = sums + sum->size;
    for (int64_t i = 0; i < sum->size; i++)
        maxima[i] = -INFINITY;
    int64_t wrong = 0;
    for (int64_t i = 0; i < y->size; i++) {
        double expected = at(a, i) < at(b, i) ? at(a, i) * at(b, i) : at(a, i) - 3;
        int64_t to = reduced_position(&shape, axes, i);
        wrong += at(y, i) != expected;
        sums[to] += expected;
        maxima[to] = fmax(maxima[to], expected);
    }
    for (int64_t i = 0; i < sum->size; i++)
        wrong += at(sum, i) != sums[i] || at(greatest, i) != maxima[i] || at(unfused, i) != maxima[i];
    ck_assert_msg(wrong == 0, "%s %s%s, axes 0x%x", ts_kernels->isa, ts_dtype_name(dtype), TS_SHOW(&shape), axes);
    ts_free(sums);
}

TEST(passes_agree_with_naive_loops) {
    static const DType dtypes[] = {TS_F32, TS_F64, TS_F16, TS_BF16, TS_I8, TS_I32, TS_I64};
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        for (int round = 0; round < 42; round++) {
            TmpMark mark = ts_tmp_mark();
            check_against_loops(dtypes[round % (sizeof dtypes / sizeof *dtypes)]);
            ts_tmp_end(mark, NULL);
        }
    }
    ts_pool_stop();
}
END_TEST

TEST(native_passes_agree_with_naive_loops) {
    static const DType dtypes[] = {TS_F32, TS_F64, TS_F16, TS_I8, TS_I64};
    ts_set_native_after(0);
    for (int set = 0; ts_native_load() && ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        uint64_t compiled = ts_native_compiled_count();
        for (int round = 0; round < 40; round++) {
            TmpMark mark = ts_tmp_mark();
            check_against_loops(dtypes[round % (sizeof dtypes / sizeof *dtypes)]);
            ts_tmp_end(mark, NULL);
        }
        ck_assert_uint_gt(ts_native_compiled_count(), compiled + 10);
    }
    ts_pool_stop();
}
END_TEST

enum { LARGE = 1 << 18, LARGE_BYTES = LARGE * sizeof(float) };

static Tensor *large(void) {
    return random_tensor(TS_F32, TS_SHAPE(LARGE));
}

TEST(sums_do_not_depend_on_the_thread_count) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = ts_tmp(ts_sin(ts_tmp(large())));
    double sums[2];
    for (int i = 0; i < 2; i++) {
        ts_set_threads(1 + 2 * i);
        sums[i] = at(ts_tmp(ts_sum(ts_tmp(ts_exp(ts_tmp(ts_cast(x, TS_F64)))), TS_EVERY_AXIS, false)), 0);
    }
    ck_assert_double_eq(sums[0], sums[1]);
    ts_tmp_end(mark, NULL);
    ts_pool_stop();
}
END_TEST

TEST(a_chain_takes_over_the_memory_of_an_input_that_nothing_else_holds) {
    ts_set_threads(1);
    Tensor *x = large(), *once = ts_add_number(x, 1), *twice = ts_add_number(once, 1), *other = ts_neg(x);
    const char *memory = x->data;
    double first = at(x, 0);
    ts_release(x);
    ts_release(once);
    ASSERT_OK(ts_force(twice) && ts_force(other));
    ck_assert_ptr_ne(twice->data, memory);
    ck_assert_ptr_eq(other->data, memory);
    ck_assert_double_eq(at(twice, 0), first + 2);
    ck_assert_double_eq(at(other, 0), -first);
    ts_release(twice);
    ts_release(other);
}
END_TEST

// Whether a function of a million complex zeros, which nothing else holds, takes their place.
static bool overwrites(Tensor *(*function)(Tensor *)) {
    Tensor *z = ts_new(ts_strong(TS_C64), TS_SHAPE(1 << 20));
    const char *memory = memset(z->data, 0, ts_bytes(z));
    Tensor *y = function(z);
    ts_release(z);
    ASSERT_OK(ts_force(y));
    bool is_in_place = y->data == memory;
    ts_release(y);
    return is_in_place;
}

TEST(a_slow_chain_stays_interruptible_unless_memory_is_short) {
    ts_set_threads(1);
    ck_assert(overwrites(ts_neg));
    ck_assert(!overwrites(ts_exp));
    ts_memory_set_limit(12 << 20);
    ck_assert(overwrites(ts_exp));
}
END_TEST

TEST(a_running_total_holds_only_a_few_terms) {
    ts_set_threads(1);
    Tensor *total = large();
    ts_memory_reset_peak();
    for (int i = 0; i < 20; i++) {
        Tensor *term = large(), *next = ts_add(total, term);
        ts_release(term);
        ts_release(total);
        total = next;
    }
    ck_assert_uint_lt(ts_memory_peak(), (size_t)5 * LARGE_BYTES);
    ts_release(total);
}
END_TEST

TEST(an_interrupted_pass_can_be_run_again) {
    ts_set_threads(1);
    Tensor *x = large(), *y = ts_neg(x);
    ts_interrupt(true);
    ASSERT_FAILS(ts_force(y), "interrupted");
    ts_interrupt(false);
    ck_assert(ts_is_deferred(y));
    ASSERT_OK(ts_force(y));
    ck_assert_double_eq(at(y, LARGE - 1), -at(x, LARGE - 1));
    ts_release(x);
    ts_release(y);
}
END_TEST
