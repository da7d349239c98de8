// The loops of plans, in each tier: errors, interrupts, calls of the host, threads, and extreme numbers.
#include <math.h>

#include "tensor/backend/cpu/native/units.h"
#include "tensor/core/compiling.h"
#include "tensor/core/pool.h"
#include "tensor/ops/linalg/linalg.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/statistics.h"
#include "tests/unit/tensor/compile/tracing.h"
#include "tests/unit/test.h"

static Block loop_body;

static void loop_program(Variables *variables, Tensor *round, uint64_t rounds) {
    (void)round;
    test_for(variables, (int64_t)rounds, loop_body, 0);
}

static bool run_loop(Tier tier, Variables *variables, Block body, int64_t rounds) {
    loop_body = body;
    return test_run(tier, variables, loop_program, (uint64_t)rounds);
}

static void check_tiers(Variables start, Block body, int64_t rounds, double tolerance) {
    Variables expected = start;
    ASSERT_OK(run_loop(PLAINLY, &expected, body, rounds));
    for (Tier tier = INTERPRETED; tier < TIER_COUNT; tier++) {
        Variables actual = start;
        ASSERT_OK(run_loop(tier, &actual, body, rounds));
        for (int i = 0; i < start.count; i++)
            test_same(actual.at[i], expected.at[i], tolerance);
    }
}

static void check_failure(Variables start, Block body, int64_t rounds, const char *message) {
    for (Tier tier = PLAINLY; tier < TIER_COUNT; tier++) {
        Variables variables = start;
        ASSERT_FAILS(run_loop(tier, &variables, body, rounds), message);
    }
}

static Tensor *tmp_doubles(const Shape *shape, const double *elements) {
    return ts_tmp(ts_from_data(ts_strong(TS_F64), shape, elements));
}

#define BLOCK(name)                                                        \
    static void name##_of(Tensor **v, Tensor *round);                      \
    static void name(Variables *variables, Tensor *round, uint64_t seed) { \
        (void)seed;                                                        \
        name##_of(variables->at, round);                                   \
    }                                                                      \
    static void name##_of(Tensor **v, __attribute__((unused)) Tensor *round)

// ---- Errors

BLOCK(add_element) {
    v[0] = tmp_add(v[0], tmp_at(v[1], tmp_mul(round, v[2])));
}

BLOCK(triple) {
    v[0] = tmp_mul(v[0], tmp_int(3));
}

BLOCK(divide_by_countdown) {
    v[0] = ts_tmp(ts_floor_div(v[0], tmp_sub(tmp_int(9), round)));
}

BLOCK(store_narrowly) {
    v[0] = tmp_with(v[0], tmp_int(0), tmp_mul(round, v[1]));
}

BLOCK(rest) {
    (void)v;
}

static void triple_at_first(Variables *variables, Tensor *round, uint64_t seed) {
    test_if(variables, tmp_less(round, variables->at[1]), round, triple, rest, seed);
}

TEST(a_side_that_is_not_taken_does_not_fail) {
    TmpMark mark = ts_tmp_mark();
    check_tiers((Variables){{tmp_int(1), tmp_int(39)}, 2}, triple_at_first, 50, 0);
    check_failure((Variables){{tmp_int(1), tmp_int(40)}, 2}, triple_at_first, 50, "overflow");
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(a_check_that_fails_gives_its_own_error) {
    TmpMark mark = ts_tmp_mark();
    Tensor *row = tmp_range(0, 10, 1);
    check_tiers((Variables){{tmp_int(0), row, tmp_int(-1)}, 3}, add_element, 11, 0);
    check_failure((Variables){{tmp_int(0), row, tmp_int(-1)}, 3}, add_element, 50, "index -11 is out of range");
    check_failure((Variables){{tmp_int(0), row, tmp_int(1)}, 3}, add_element, 50, "index 10 is out of range");
    check_tiers((Variables){{tmp_int(1)}, 1}, triple, 39, 0);
    check_failure((Variables){{tmp_int(1)}, 1}, triple, 40, "overflow");
    check_failure((Variables){{tmp_int(1)}, 1}, divide_by_countdown, 10, "by zero");
    Tensor *bytes = tmp_zeros(ts_strong(TS_I8), TS_SHAPE(2));
    check_tiers((Variables){{bytes, tmp_int(-1)}, 2}, store_narrowly, 129, 0);
    check_failure((Variables){{bytes, tmp_int(-1)}, 2}, store_narrowly, 130, "-129 does not fit");
    check_failure((Variables){{bytes, tmp_int(1)}, 2}, store_narrowly, 130, "128 does not fit");
    ts_tmp_end(mark, NULL);
}
END_TEST

// ---- Calls of the host

enum { LAST_HEARD = 20 };

static int64_t heard;
static bool interrupts;

static bool listen_to_rounds(HostCall *self, Tensor *const *inputs, int count) {
    (void)self;
    ck_assert_int_eq(count, 1);
    ck_assert_int_eq(ts_load_i64(TS_I64, inputs[0]->data), heard * heard);
    if (heard++ < LAST_HEARD)
        return true;
    ts_interrupt(interrupts);
    return interrupts || ts_fail("heard enough");
}

static HostCall listener = {{.refs = 1}, listen_to_rounds};

BLOCK(tell_square) {
    Tensor *square = tmp_mul(round, round);
    ASSERT_OK(ts_call_host(&listener, &square, 1));
    v[0] = square;
}

TEST(the_host_is_called_in_order_and_can_stop_the_loop) {
    TmpMark mark = ts_tmp_mark();
    for (int test = 0; test < 2 * (TIER_COUNT - INTERPRETED); test++) {
        heard = 0;
        interrupts = test % 2;
        ASSERT_FAILS(run_loop(INTERPRETED + test / 2, &(Variables){{tmp_int(0)}, 1}, tell_square, 100),
                     interrupts ? "interrupted" : "heard enough");
        ts_interrupt(false);
        ck_assert_int_eq(heard, LAST_HEARD + 1);
    }
    ts_tmp_end(mark, NULL);
}
END_TEST

// ---- Numbers near the ends of their range

static Tensor *(*binary)(Tensor *, Tensor *);

BLOCK(apply_binary) {
    Tensor *result = ts_tmp(binary(tmp_at(v[0], round), tmp_at(v[1], round)));
    v[2] = tmp_with(v[2], round, tmp_cast(result, v[2]->dtype));
}

TEST(arithmetic_on_single_numbers_is_that_of_the_kernels) {
    static Tensor *(*const functions[])(Tensor *, Tensor *) = {
        ts_add,     ts_sub,     ts_mul,   ts_div,       ts_floor_div, ts_mod,       ts_scale,
        ts_maximum, ts_minimum, ts_equal, ts_not_equal, ts_less,      ts_less_equal};
    static const double numbers[] = {-INFINITY, -7, -1, 0, 2, 7, NAN, INFINITY};
    enum { COUNT = sizeof numbers / sizeof *numbers, PAIRS = COUNT * COUNT };
    TmpMark mark = ts_tmp_mark();
    for (int test = 0; test < 3 * (int)(sizeof functions / sizeof *functions); test++) {
        binary = functions[test / 3];
        DType dtype = (DType[]){TS_I64, TS_F32, TS_F64}[test % 3];
        Variables start = {.count = 3};
        for (int k = 0; k < start.count; k++)
            start.at[k] = ts_tmp(ts_new_zeroed(ts_strong(dtype), TS_SHAPE(PAIRS)));
        bool avoids_zero = dtype == TS_I64 && (binary == ts_floor_div || binary == ts_mod);
        for (int i = 0; i < PAIRS; i++) {
            double b = numbers[i % COUNT];
            ts_store_f64(dtype, ts_element(start.at[0], i), numbers[i / COUNT]);
            ts_store_f64(dtype, ts_element(start.at[1], i), avoids_zero && (b == 0 || isnan(b)) ? 1 : b);
        }
        check_tiers(start, apply_binary, PAIRS, 0);
    }
    ts_tmp_end(mark, NULL);
}
END_TEST

BLOCK(sum_and_norm) {
    Tensor *x = tmp_at(v[0], round);
    v[1] = tmp_with(v[1], round, ts_tmp(ts_mean(x, TS_EVERY_AXIS, false)));
    v[2] = tmp_with(v[2], round, ts_tmp(ts_norm(x, 2, TS_EVERY_AXIS, false)));
}

TEST(sums_neither_overflow_nor_underflow_on_the_way) {
    TmpMark mark = ts_tmp_mark();
    const double rows[][3] = {{1, 2, 3}, {1e308, 1e308, -1e308}, {3e-200, 4e-200, 0}, {0, 0, 0}, {1, NAN, 2},
                              {4, 5, 6}};
    Tensor *results = tmp_zeros(ts_strong(TS_F64), TS_SHAPE(6));
    check_tiers((Variables){{tmp_doubles(TS_SHAPE(6, 3), rows[0]), results, results}, 3}, sum_and_norm, 6, 1e-15);
    ts_tmp_end(mark, NULL);
}
END_TEST

BLOCK(solve_systems) {
    Tensor *a = tmp_at(v[0], round);
    v[1] = tmp_with(v[1], round, ts_tmp(ts_solve(a, tmp_at(v[1], round))));
    v[2] = tmp_with(v[2], round, a ? ts_tmp(ts_inverse(a)) : NULL);
    v[3] = tmp_with(v[3], round, ts_tmp(ts_solve_triangular(tmp_plus(3, a), tmp_at(v[3], round), true)));
}

static Tensor *tmp_uniform(const Shape *shape) {
    Tensor *x = ts_tmp(ts_new(ts_strong(TS_F64), shape));
    for (int64_t i = 0; i < x->size; i++)
        ts_store_f64(TS_F64, ts_element(x, i), test_uniform(-1, 1));
    return x;
}

TEST(small_systems_are_solved_as_the_backend_solves_them) {
    TmpMark mark = ts_tmp_mark();
    for (int64_t n = 1; n <= 4; n++) {
        Tensor *a = tmp_uniform(TS_SHAPE(8, n, n));
        Tensor *b = tmp_uniform(TS_SHAPE(8, n, 2));
        check_tiers((Variables){{a, b, a, b}, 4}, solve_systems, 8, 1e-9);
    }
    const double hard[][4] = {{0, 1, 1, 0}, {1e308, 1e308, -1e308, 1e308}, {1e-305, 0, 0, 1}, {1, 2, 2, 4}};
    Tensor *a = tmp_doubles(TS_SHAPE(4, 2, 2), hard[0]);
    Tensor *b = tmp_uniform(TS_SHAPE(4, 2, 2));
    check_tiers((Variables){{a, b, a, b}, 4}, solve_systems, 3, 1e-9);
    check_failure((Variables){{a, b, a, b}, 4}, solve_systems, 4, "singular");
    ts_tmp_end(mark, NULL);
}
END_TEST

// ---- Independent loops

BLOCK(halve_or_triple) {
    Tensor *is_even = tmp_equal(ts_tmp(ts_mod(v[0], tmp_int(2))), tmp_int(0));
    v[0] = tmp_where(is_even, ts_tmp(ts_floor_div(v[0], tmp_int(2))), tmp_add(tmp_mul(v[0], tmp_int(3)), tmp_int(1)));
}

// The sum is too long to be inlined, and reads memory that each thread needs for itself.
static void example(Variables *variables, Tensor *round, uint64_t seed) {
    Tensor **v = variables->at;
    v[0] = tmp_at(v[1], tmp_mul(round, v[2]));
    if (!v[0])
        return;
    test_for(variables, 10, halve_or_triple, seed);
    v[0] = ts_tmp(ts_amax(tmp_with(v[1], round, tmp_mul(v[0], v[0])), TS_EVERY_AXIS, false));
}

static void map_examples(Variables *variables, Tensor *round, uint64_t rounds) {
    (void)round;
    Tensor *results = tmp_test_map(variables, variables->at[0], (int64_t)rounds, example);
    variables->at[0] = results ? ts_tmp(ts_sum(tmp_mul(results, tmp_range(0, (int64_t)rounds, 1)), 1, false)) : NULL;
}

static void map_in_loop(Variables *variables, Tensor *round, uint64_t seed) {
    (void)seed;
    variables->at[2] = tmp_add(round, tmp_int(1));
    map_examples(variables, round, 100);
}

TEST(independent_rounds_run_on_all_threads) {
    TmpMark mark = ts_tmp_mark();
    Variables start = {{tmp_int(0), tmp_range(1, 3001, 1), tmp_int(5)}, 3};
    Variables expected = start;
    ASSERT_OK(test_run(PLAINLY, &expected, map_examples, 600));
    for (int threads = 1; threads <= 5; threads += 2) {
        ts_set_threads(threads);
        for (Tier tier = INTERPRETED; tier < TIER_COUNT; tier++) {
            uint64_t before = ts_native_loops.parallel;
            Variables actual = start;
            ASSERT_OK(test_run(tier, &actual, map_examples, 600));
            test_same(actual.at[0], expected.at[0], 0);
            ck_assert_int_eq(ts_native_loops.parallel > before, threads > 1 && tier != INTERPRETED && ts_native_load());
            actual = start;
            ASSERT_FAILS(test_run(tier, &actual, map_examples, 2000), "index 3000 is out of range");
        }
    }
    uint64_t before = ts_native_loops.parallel;
    check_tiers(start, map_in_loop, 3, 0);
    ck_assert_int_eq(ts_native_loops.parallel > before, ts_native_load());
    ts_tmp_end(mark, NULL);
}
END_TEST

static Tensor *factors;

BLOCK(shrink) {
    v[0] = tmp_mul(v[0], tmp_at(factors, v[1]));
    v[1] = tmp_add(v[1], tmp_int(1));
}

BLOCK(grow) {
    v[0] = tmp_add(v[0], ts_tmp(ts_sum(tmp_mul(v[0], v[0]), TS_EVERY_AXIS, false)));
}

static void step_by_size(Variables *variables, Tensor *round, uint64_t seed) {
    Tensor *largest = ts_tmp(ts_amax(variables->at[0], TS_EVERY_AXIS, false));
    test_if(variables, tmp_less(tmp_float(0.5), largest), round, shrink, grow, seed);
}

static void wander(Variables *variables, Tensor *round, uint64_t seed) {
    (void)round;
    test_for(variables, 6, step_by_size, seed);
}

static void diverging_example(Variables *variables, Tensor *round, uint64_t seed) {
    Tensor **v = variables->at;
    Variables own = {{tmp_at(v[0], round), tmp_add(round, v[1])}, 2};
    test_if(&own, tmp_less(tmp_at(factors, round), tmp_float(0.4)), round, wander, rest, seed);
    v[0] = own.at[1] ? own.at[0] : NULL;
}

static void map_diverging(Variables *variables, Tensor *round, uint64_t seed) {
    (void)seed;
    Tensor *rows = variables->at[0];
    variables->at[0] = tmp_test_map(variables, tmp_at(rows, round), ts_dim(rows, 0), diverging_example);
}

TEST(rounds_that_part_give_the_same_in_vectors) {
    TmpMark mark = ts_tmp_mark();
    factors = tmp_uniform(TS_SHAPE(210));
    Variables start = {{tmp_uniform(TS_SHAPE(203, 3)), tmp_int(0)}, 2};
    // The sum in this round makes its group give up.
    memcpy(ts_element(start.at[0], 300), (double[]){-1e200, -1e200, 0}, 3 * sizeof(double));
    ts_store_f64(TS_F64, ts_element(factors, 100), 0);
    Variables expected = start;
    ASSERT_OK(test_run(PLAINLY, &expected, map_diverging, 0));
    for (int test = 0; test < 4; test++) {
        ts_set_threads(1 + test / 2);
        uint64_t before = ts_native_loops.grouped;
        Variables actual = start;
        ASSERT_OK(test_run(NATIVELY + test % 2, &actual, map_diverging, 0));
        test_same(actual.at[0], expected.at[0], 1e-9);
        ck_assert_int_eq(ts_native_loops.grouped > before, ts_native_load() && ts_native_vector_bytes() >= 32);
        actual = start;
        actual.at[1] = tmp_int(100);
        ASSERT_FAILS(test_run(NATIVELY + test % 2, &actual, map_diverging, 0), "is out of range");
    }
    ts_tmp_end(mark, NULL);
}
END_TEST

// ---- Tiers

BLOCK(add_round) {
    v[0] = tmp_add(v[0], round);
}

// A loop whose values are all known is run at once, by a plan.
static int64_t sum_below(int64_t rounds) {
    TmpMark mark = ts_tmp_mark();
    Variables variables = {{tmp_int(0)}, 1};
    Trace trace;
    ts_trace_begin(&trace);
    test_for(&variables, rounds, add_round, 0);
    ts_trace_end(&trace);
    ts_trace_free(&trace);
    int64_t sum;
    ASSERT_OK(ts_read_int(variables.at[0], &sum));
    ts_tmp_end(mark, NULL);
    return sum;
}

TEST(only_a_long_loop_loads_llvm) {
    ck_assert_int_eq(sum_below(2000), 1999000);
    ts_set_compiling(false);
    ck_assert_int_eq(sum_below(3000000), 4499998500000);
    ts_set_compiling(true);
    ck_assert_int_eq(ts_native_version(), 0);
    ck_assert_int_eq(sum_below(10000000), 49999995000000);
    ck_assert_int_eq(ts_native_loops.all, ts_native_load());
    // An equal loop finds the code.
    ck_assert_int_eq(sum_below(10000000), 49999995000000);
    ck_assert_int_eq(ts_native_compiled_count(), ts_native_load());
}
END_TEST
