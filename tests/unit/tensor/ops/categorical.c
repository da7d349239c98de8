// The categorical sampler, which is given its uniform numbers and so can be checked exactly.
#include <math.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/ops/random/random.h"
#include "tensor/ops/shape/view.h"
#include "tests/unit/test.h"

static const int64_t class_counts[] = {1, 2, 5, 31, 32, 33, 100, 1025, 9001};
// One draw for each row searches the weights, and many search a table of their sums.
static const int64_t draw_counts[] = {1, 3, 20};
enum { ROWS = 7 };

// Small whole weights, so that sums are exact, with impossible classes at both ends and in between.
static Tensor *make_weights(int64_t classes) {
    Tensor *weights = ts_new_zeroed(ts_strong(TS_F64), TS_SHAPE(ROWS, classes));
    for (int64_t r = 0; r < ROWS; r++) {
        double *row = (double *)weights->data + r * classes;
        int64_t first = test_below(classes), last = first + test_below(classes - first);
        for (int64_t c = first; c <= last; c++)
            row[c] = (double)(c == first || c == last ? 1 + test_below(3) : test_below(3));
    }
    return weights;
}

static int64_t naive_choice(const double *weights, int64_t classes, double uniform) {
    double total = 0, sum = 0;
    for (int64_t c = 0; c < classes; c++)
        total += weights[c];
    for (int64_t c = 0; c < classes; c++)
        if ((sum += weights[c]) > uniform * total)
            return c;
    return -1;
}

static void check_choices(Tensor *weights, DType dtype, bool logarithms, Tensor *uniforms) {
    int64_t classes = ts_dim(weights, -1);
    Tensor *given = ts_new(ts_strong(dtype), &weights->shape);
    for (int64_t i = 0; i < weights->size; i++) {
        double weight = ((double *)weights->data)[i];
        ts_store_f64(dtype, ts_element(given, i), logarithms ? log(weight) : weight);
    }
    Tensor *chosen = ts_categorical(given, logarithms, uniforms);
    ASSERT_OK(ts_force(chosen));
    for (int64_t i = 0; i < uniforms->size; i++) {
        const double *row = (double *)weights->data + i % ROWS * classes;
        double uniform = *(double *)ts_element(uniforms, i);
        ck_assert_int_eq(((int64_t *)chosen->data)[i], naive_choice(row, classes, uniform));
    }
    ts_release(given);
    ts_release(chosen);
}

// A NaN stands for random uniforms.
static void check_every_layout(double uniform, bool logarithms) {
    RandomStream random = {.next = ts_random_seeded(1, 0), .seeded = true};
    for (int set = 0; ts_supported_kernels(set); set++) {
        ts_kernels = ts_supported_kernels(set);
        for (size_t c = 0; c < sizeof class_counts / sizeof *class_counts; c++) {
            for (size_t d = 0; d < sizeof draw_counts / sizeof *draw_counts; d++) {
                const Shape *shape = TS_SHAPE(draw_counts[d], ROWS);
                Tensor *weights = make_weights(class_counts[c]);
                Tensor *uniforms = isnan(uniform) ? ts_random_uniform(&random, TS_F64, shape)
                                                  : ts_full(ts_strong(TS_F64), shape, uniform);
                ASSERT_OK(ts_force(uniforms));
                check_choices(weights, TS_F64, logarithms, uniforms);
                // The rounding of f32 logarithms moves the borders between classes, though not the ends.
                if (!logarithms || !isnan(uniform))
                    check_choices(weights, TS_F32, logarithms, uniforms);
                ts_release(weights);
                ts_release(uniforms);
            }
        }
    }
}

TEST(zero_picks_the_first_possible_class) {
    check_every_layout(0, false);
    check_every_layout(0, true);
}
END_TEST

TEST(just_under_one_picks_the_last_possible_class) {
    check_every_layout(nextafter(1, 0), false);
    check_every_layout(nextafter(1, 0), true);
}
END_TEST

TEST(choices_invert_the_running_sum) {
    check_every_layout(NAN, false);
    check_every_layout(NAN, true);
}
END_TEST

TEST(a_rare_class_gets_none_of_its_groups_rounding) {
    // In f32 the first two add up to 1 + 2^-23, which is more than they are.
    float row[64] = {[0] = 1, [1] = 0x1.8p-24F, [31] = 1e-30F, [32] = 1};
    Tensor *weights = ts_from_data(ts_strong(TS_F32), TS_SHAPE(64), row);
    Tensor *uniform = ts_float((1 + 0x1.ep-24) / (2 + 0x1p-23));
    Tensor *chosen = ts_categorical(weights, false, uniform);
    ASSERT_OK(ts_force(chosen));
    ck_assert_int_eq(*(int64_t *)chosen->data, 32);
    ts_release_all((Tensor *[]){weights, uniform, chosen}, 3);
}
END_TEST

TEST(meaningless_weights_still_give_a_class) {
    static const double fillers[] = {0, -1, NAN, INFINITY};
    for (size_t i = 0; i < sizeof fillers / sizeof *fillers; i++) {
        for (int64_t draws = 1; draws < 100; draws *= 20) {
            Tensor *weights = ts_full(ts_strong(TS_F32), TS_SHAPE(70), fillers[i]);
            Tensor *uniforms = ts_full(ts_strong(TS_F64), TS_SHAPE(draws), 0.5);
            Tensor *chosen = ts_categorical(weights, false, uniforms);
            ASSERT_OK(ts_force(chosen));
            ck_assert(*(int64_t *)chosen->data >= 0 && *(int64_t *)chosen->data < 70);
            ts_release_all((Tensor *[]){weights, uniforms, chosen}, 3);
        }
    }
}
END_TEST

TEST(shapes_are_checked) {
    Tensor *weights = ts_full(ts_strong(TS_F32), TS_SHAPE(3, 4), 1);
    Tensor *empty = ts_full(ts_strong(TS_F32), TS_SHAPE(3, 0), 1);
    Tensor *uniforms = ts_full(ts_strong(TS_F64), TS_SHAPE(4), 0.5);
    ASSERT_FAILS(ts_categorical(weights, false, uniforms), "[3, 4]");
    ASSERT_FAILS(ts_categorical(empty, false, uniforms), "at least one class");
    ts_release_all((Tensor *[]){weights, empty, uniforms}, 3);
}
END_TEST
