// Convolution and pooling against their definitions, on every kernel set.
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/nn/direct_conv.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/window.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"
#include "tests/unit/tensor/ops/samples.h"

static WindowAxis axis_of(int64_t length, int64_t taps, int64_t stride, int64_t dilation, int64_t padding) {
    int64_t reach = (taps - 1) * dilation + 1;
    length = ts_max(length, reach - 2 * padding);
    return (WindowAxis){length, taps, (length + 2 * padding - reach) / stride + 1, stride, dilation, padding};
}

// The place in a plane that a tap sees at a position, or -1 on the padding.
static int64_t element_at(const Window *w, int64_t position, int64_t tap) {
    int64_t y = position / w->x.positions * w->y.stride + tap / w->x.taps * w->y.dilation - w->y.padding;
    int64_t x = position % w->x.positions * w->x.stride + tap % w->x.taps * w->x.dilation - w->x.padding;
    return y < 0 || y >= w->y.length || x < 0 || x >= w->x.length ? -1 : y * w->x.length + x;
}

static void assert_equal(const Tensor *actual, const Tensor *expected, const char *what, int trial) {
    for (int64_t i = 0; i < actual->size; i++) {
        double a = sample_at(actual, i), e = sample_at(expected, i);
        if (!(fabs(a - e) <= 1e-5) && !(isnan(a) && isnan(e)))
            ck_abort_msg("%s: %s of trial %d has %g at %d, not %g", ts_kernels->isa, what, trial, a, (int)i, e);
    }
}

static void sample_operands(DType dtype, const ConvGeometry *g, bool whole, Tensor *x[CONV_ROLES]) {
    const Window *w = &g->window;
    x[CONV_INPUT] =
        sample_tensor(dtype, TS_SHAPE(g->images, g->groups * g->channels, w->y.length * w->x.length), whole);
    x[CONV_KERNEL] = sample_tensor(dtype, TS_SHAPE(g->groups * g->filters, g->channels, w->y.taps * w->x.taps), whole);
    x[CONV_OUTPUT] =
        sample_tensor(dtype, TS_SHAPE(g->images, g->groups * g->filters, w->y.positions * w->x.positions), whole);
}

static Tensor *convolve(const ConvGeometry *g, ConvRole unknown, Tensor *const x[CONV_ROLES]) {
    Tensor *result = sample_tensor(x[0]->dtype, &x[unknown]->shape, true);
    static const PrimitiveId primitives[] = {PRIM_CONV_INPUT_GRAD, PRIM_CONV_KERNEL_GRAD, PRIM_CONV};
    Tensor *known[] = {x[ts_conv_role_of_input(unknown, 0)], x[ts_conv_role_of_input(unknown, 1)]};
    ASSERT_OK(ts_cpu_backend.run(&ts_cpu_backend, primitives[unknown], &(Call){NULL, known, 2, g}, result));
    return result;
}

// The direct way, whether or not it is the quicker.
static Tensor *convolve_directly(const ConvGeometry *g, ConvRole unknown, Tensor *const x[CONV_ROLES]) {
    Tensor *result = sample_tensor(x[0]->dtype, &x[unknown]->shape, true);
    char *data[CONV_ROLES] = {x[0]->data, x[1]->data, x[2]->data};
    data[unknown] = result->data;
    ASSERT_OK(ts_direct_conv(result->dtype, g, unknown, data));
    return result;
}

// Each term of the convolution links one element of each role, and adds the product of any two to the third.
static void add_terms(const ConvGeometry *g, Tensor *const x[CONV_ROLES], Tensor *const sums[CONV_ROLES]) {
    int64_t taps = ts_dim(x[CONV_KERNEL], 2), positions = ts_dim(x[CONV_OUTPUT], 2), filters = g->groups * g->filters;
    int64_t plane = ts_dim(x[CONV_INPUT], 2);
    Tensor *wide[CONV_ROLES];
    const double *values[CONV_ROLES];
    double *totals[CONV_ROLES];
    for (int role = 0; role < CONV_ROLES; role++) {
        wide[role] = ts_new(ts_strong(TS_F64), &x[role]->shape);
        for (int64_t i = 0; i < x[role]->size; i++)
            ts_f64_elements(wide[role])[i] = sample_at(x[role], i);
        values[role] = ts_f64_elements(wide[role]);
        totals[role] = ts_f64_elements(sums[role]);
    }
    for (int64_t out = 0; out < x[CONV_OUTPUT]->size; out++) {
        int64_t image = out / positions / filters, filter = out / positions % filters;
        int64_t first_plane = (image * g->groups + filter / g->filters) * g->channels;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t element = element_at(&g->window, out % positions, tap);
            for (int64_t channel = 0; channel < g->channels && element >= 0; channel++) {
                int64_t in = (first_plane + channel) * plane + element;
                int64_t weight = (filter * g->channels + channel) * taps + tap;
                totals[CONV_INPUT][in] += values[CONV_KERNEL][weight] * values[CONV_OUTPUT][out];
                totals[CONV_KERNEL][weight] += values[CONV_INPUT][in] * values[CONV_OUTPUT][out];
                totals[CONV_OUTPUT][out] += values[CONV_INPUT][in] * values[CONV_KERNEL][weight];
            }
        }
    }
    ts_release_all(wide, CONV_ROLES);
}

static void check_convolution(const ConvGeometry *g, int trial) {
    Tensor *x[CONV_ROLES], *expected[CONV_ROLES];
    sample_operands(trial % 3 ? TS_F32 : TS_F64, g, true, x);
    for (int role = 0; role < CONV_ROLES; role++)
        expected[role] = ts_new_zeroed(ts_strong(TS_F64), &x[role]->shape);
    add_terms(g, x, expected);
    for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
        for (ConvRole role = 0; role < CONV_ROLES; role++) {
            const char *name = (const char *[]){"the input", "the kernel", "the output"}[role];
            Tensor *actual = convolve(g, role, x);
            assert_equal(actual, expected[role], name, trial);
            ts_release(actual);
            bool has_strides = g->window.y.stride > 1 || g->window.x.stride > 1;
            if ((role == CONV_INPUT && has_strides) || ts_suits_direct_conv(x[0]->dtype, g, role))
                continue;
            actual = convolve_directly(g, role, x);
            assert_equal(actual, expected[role], name, trial);
            ts_release(actual);
        }
    }
    ts_release_all(x, CONV_ROLES);
    ts_release_all(expected, CONV_ROLES);
}

static WindowAxis any_axis(int64_t longest) {
    int64_t length = 1 + test_below(longest), taps = 1 + test_below(4), stride = 1 + test_below(3);
    return test_below(4) == 0 ? axis_of(length, 1, 1, 1, 0)
                              : axis_of(length, taps, stride, 1 + test_below(2), test_below(5));
}

TEST(convolutions_with_any_options) {
    for (int trial = 0; trial < 300; trial++) {
        Window window = {any_axis(9), any_axis(trial % 2 ? 70 : 12)};
        if (trial % 25 == 0)
            window = (Window){window.x, axis_of(1, 1, 1, 1, 0)};
        ConvGeometry g = {window, 1 + test_below(3), 1 + test_below(3), 1 + test_below(4),
                          1 + test_below(trial % 8 ? 3 : 20)};
        check_convolution(&g, trial);
    }
}
END_TEST

enum { LARGE_CASES = 9 };

// These are cut into bands of rows, bands within a row, chunks of filters and of channels, and many parts. The
// last three are depthwise.
static ConvGeometry large_geometry(int index) {
    const ConvGeometry cases[LARGE_CASES] = {
        {{axis_of(37, 3, 1, 1, 1), axis_of(29, 3, 1, 1, 1)}, 1, 1, 33, 5},
        {{axis_of(2, 2, 1, 1, 0), axis_of(1500, 9, 2, 1, 3)}, 2, 1, 17, 3},
        {{axis_of(5, 3, 1, 1, 1), axis_of(6, 3, 1, 1, 1)}, 1, 2, 19, 200},
        {{axis_of(25, 1, 1, 1, 0), axis_of(23, 1, 1, 1, 0)}, 1, 1, 300, 7},
        {{axis_of(8, 3, 1, 1, 1), axis_of(8, 3, 1, 1, 1)}, 45, 1, 3, 14},
        {{axis_of(40, 3, 3, 1, 1), axis_of(900, 3, 3, 1, 1)}, 1, 1, 9, 8},
        {{axis_of(7, 3, 1, 1, 1), axis_of(7, 3, 1, 1, 1)}, 19, 40, 1, 1},
        {{axis_of(70, 5, 2, 1, 2), axis_of(75, 5, 2, 1, 2)}, 1, 3, 1, 1},
        {{axis_of(9, 3, 1, 2, 2), axis_of(700, 3, 1, 2, 2)}, 1, 2, 1, 2},
    };
    return cases[index];
}

TEST(large_convolutions) {
    for (int trial = 0; trial < LARGE_CASES; trial++) {
        ConvGeometry g = large_geometry(trial);
        check_convolution(&g, trial);
    }
}
END_TEST

TEST(direct_convolutions) {
    int direct[CONV_ROLES] = {0};
    for (int trial = 0; trial < 16; trial++) {
        Window window = {
            axis_of(22 + test_below(trial % 4 ? 8 : 30), 2 + test_below(2), 1, 1 + test_below(2), test_below(3)),
            axis_of(22 + test_below(20), 2 + test_below(3), 1, 1 + test_below(2), test_below(3))};
        ConvGeometry g = {window, 4, 1 + test_below(2), trial % 10 ? 11 + test_below(3) : 60, 9 + test_below(4)};
        for (ConvRole role = 0; role < CONV_ROLES; role++)
            direct[role] += ts_suits_direct_conv(TS_F32, &g, role);
        check_convolution(&g, trial);
    }
    for (ConvRole role = 0; role < CONV_ROLES; role++)
        ck_assert_int_ge(direct[role], 5);
    ts_pool_stop();
}
END_TEST

TEST(an_element_that_no_window_sees_has_no_part_in_the_kernel) {
    ConvGeometry g = {{axis_of(20, 3, 2, 1, 0), axis_of(20, 3, 2, 1, 0)}, 1, 1, 2, 4};
    ck_assert(ts_suits_direct_conv(TS_F32, &g, CONV_KERNEL));
    Tensor *x[CONV_ROLES];
    sample_operands(TS_F32, &g, true, x);
    Tensor *expected = convolve(&g, CONV_KERNEL, x);
    ts_store_f64(TS_F32, ts_element(x[CONV_INPUT], 19), NAN);
    Tensor *actual = convolve(&g, CONV_KERNEL, x);
    assert_equal(actual, expected, "the kernel", 0);
    ts_release_all(x, CONV_ROLES);
    ts_release_all((Tensor *[]){expected, actual}, 2);
}
END_TEST

TEST(convolutions_do_not_depend_on_threads) {
    for (int trial = 0; trial < LARGE_CASES * CONV_ROLES; trial++) {
        ConvGeometry g = large_geometry(trial / CONV_ROLES);
        Tensor *x[CONV_ROLES], *results[2];
        sample_operands(TS_F32, &g, false, x);
        for (int i = 0; i < 2; i++) {
            ts_set_threads(1 + 2 * i);
            results[i] = convolve(&g, (ConvRole)(trial % CONV_ROLES), x);
        }
        ck_assert(memcmp(results[0]->data, results[1]->data, ts_bytes(results[0])) == 0);
        ts_release_all(x, CONV_ROLES);
        ts_release_all(results, 2);
    }
}
END_TEST

enum { MAXIMUM, PICKED, AVERAGE, UNPOOLED, AVERAGE_GRAD, POOLINGS };

static void expect_poolings(const Window *w, const Tensor *x, const Tensor *values, const Tensor *dy,
                            Tensor *const *expected) {
    int64_t taps = w->y.taps * w->x.taps, positions = w->y.positions * w->x.positions;
    double *sums[POOLINGS];
    for (int kind = 0; kind < POOLINGS; kind++)
        sums[kind] = (double *)expected[kind]->data;
    for (int64_t out = 0; out < dy->size; out++) {
        int64_t argmax = -1;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t at = out / positions * w->y.length * w->x.length + element_at(w, out % positions, tap);
            if (tap == 0 || sample_at(x, at) > sample_at(x, argmax) || isnan(sample_at(x, at)))
                argmax = at;
            sums[AVERAGE][out] += sample_at(x, at) / (double)taps;
            sums[AVERAGE_GRAD][at] += sample_at(dy, out) / (double)taps;
        }
        sums[MAXIMUM][out] = sample_at(x, argmax);
        sums[PICKED][out] = sample_at(values, argmax);
        sums[UNPOOLED][argmax] += sample_at(dy, out);
    }
}

static WindowAxis pooling_axis(int64_t longest, bool halving) {
    int64_t length = 1 + test_below(longest), taps = 1 + test_below(4);
    return halving ? axis_of(length, 2, 2, 1, 0) : axis_of(length, taps, 1 + test_below(4), 1, 0);
}

static Tensor *pool_by(PrimitiveId primitive, const Window *w, Tensor *first, Tensor *second, const Tensor *like) {
    Tensor *result = sample_tensor(first->dtype, &like->shape, true);
    Tensor *in[] = {first, second};
    ASSERT_OK(ts_cpu_backend.run(&ts_cpu_backend, primitive, &(Call){NULL, in, second ? 2 : 1, w}, result));
    return result;
}

static void check_poolings(const Window *w, int64_t planes, int trial) {
    DType dtype = trial % 2 ? TS_F32 : TS_F64;
    Tensor *x = sample_tensor(dtype, TS_SHAPE(planes, w->y.length, w->x.length), true);
    Tensor *values = sample_tensor(dtype, &x->shape, false);
    Tensor *dy = sample_tensor(dtype, TS_SHAPE(planes, w->y.positions, w->x.positions), false);
    ts_store_f64(dtype, ts_element(x, test_below(x->size)), NAN);
    Tensor *expected[POOLINGS];
    for (int kind = 0; kind < POOLINGS; kind++)
        expected[kind] = ts_new_zeroed(ts_strong(TS_F64), kind < UNPOOLED ? &dy->shape : &x->shape);
    expect_poolings(w, x, values, dy, expected);
    for (int set = 0; (ts_kernels = ts_supported_kernels(set)); set++) {
        Tensor *actual[POOLINGS];
        actual[MAXIMUM] = pool_by(PRIM_MAX_POOL, w, x, NULL, dy);
        actual[PICKED] = pool_by(PRIM_MAX_POOL, w, x, values, dy);
        actual[AVERAGE] = pool_by(PRIM_AVG_POOL, w, x, NULL, dy);
        actual[UNPOOLED] = pool_by(PRIM_MAX_POOL_GRAD, w, x, dy, x);
        actual[AVERAGE_GRAD] = pool_by(PRIM_AVG_POOL_GRAD, w, dy, NULL, x);
        for (int kind = 0; kind < POOLINGS; kind++)
            assert_equal(actual[kind], expected[kind],
                         (const char *[]){"max", "pick", "average", "unpool", "average gradient"}[kind], trial);
        ts_release_all(actual, POOLINGS);
    }
    ts_release_all(expected, POOLINGS);
    ts_release_all((Tensor *[]){x, values, dy}, 3);
}

TEST(poolings_with_ties_and_nan) {
    for (int trial = 0; trial < 300; trial++) {
        Window w = {pooling_axis(9, trial % 3 == 0), pooling_axis(80, trial % 3 == 0)};
        check_poolings(&w, 1 + test_below(3), trial);
    }
}
END_TEST

TEST(poolings_across_planes) {
    for (int trial = 0; trial < 60; trial++) {
        int64_t taps = 1 + test_below(7);
        int64_t stride = 3 + test_below(3);
        Window w = {axis_of(1 + test_below(9), 1 + test_below(7), 1 + test_below(3), 1, 0),
                    axis_of(taps + test_below(3 * stride), taps, stride, 1, 0)};
        if (trial < 8) // planes whose lanes are one or two elements apart
            w = (Window){axis_of(1, 1, 1, 1, 0), axis_of(1 + trial / 4, 1 + trial / 6, 3, 1, 0)};
        int64_t planes = 16 + test_below(20);
        ck_assert(ts_pools_across_planes(&w, planes, 2));
        check_poolings(&w, planes, trial);
    }
}
END_TEST

// Windows that touch, that overlap, and that leave gaps, with rows to spare at the end.
TEST(poolings_of_planes_that_are_cut_into_bands) {
    const int64_t taps_and_strides[][2] = {{2, 2}, {3, 2}, {2, 3}};
    for (int trial = 0; trial < 3; trial++) {
        const int64_t *given = taps_and_strides[trial];
        Window w = {axis_of(121, given[0], given[1], 1, 0), axis_of(150, given[0], given[1], 1, 0)};
        check_poolings(&w, 2, trial);
    }
}
END_TEST
