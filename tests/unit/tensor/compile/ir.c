// Building, printing, hashing and comparing kernels.
#include <stdlib.h>

#include "tensor/compile/ir/builder.h"
#include "tests/unit/test.h"

typedef struct {
    DType dtype;
    int64_t rows;
    IrOpcode opcode;
    FoldId fold;
    bool stores, swaps, transposes;
} Recipe;

static const Recipe usual = {TS_F32, 2, IR_SUB, FOLD_SUM, true, false, false};

// fold(opcode(matrix, row)) along the rows, on tensors of its own.
static IrKernel *kernel_of(Recipe recipe) {
    const Shape *space = TS_SHAPE(recipe.rows, 3);
    Tensor *matrix = ts_new(ts_strong(recipe.dtype), space);
    Tensor *row = ts_new(ts_strong(recipe.dtype), TS_SHAPE(3));
    Tensor *sums = ts_new(ts_strong(TS_F32), TS_SHAPE(recipe.rows));
    Tensor *stored = ts_new(ts_strong(recipe.dtype), space);
    if (recipe.transposes) {
        matrix->strides[0] = 1;
        matrix->strides[1] = recipe.rows;
    }
    IrBuilder *builder = malloc(sizeof *builder);
    memset(builder, (int)test_below(256), sizeof *builder); // What is unused must not matter.
    ts_ir_begin(builder, space);
    int operands[2];
    operands[recipe.swaps] = ts_ir_load(builder, matrix);
    operands[!recipe.swaps] = ts_ir_load(builder, row);
    int value = ts_ir_step(builder, recipe.opcode, recipe.dtype, operands);
    if (recipe.stores)
        ts_ir_store(builder, value, stored);
    if (recipe.fold != FOLD_NONE)
        ts_ir_reduce(builder, recipe.fold, ts_fold_axes(1, 2), sums);
    IrKernel *kernel = ts_ir_copy(&builder->kernel);
    free(builder);
    ts_release_all((Tensor *[]){matrix, row, sums, stored}, 4);
    return kernel;
}

static void check_listing(Recipe recipe, const char *expected) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    IrKernel *kernel = kernel_of(recipe);
    ts_ir_print(kernel, "", out);
    fclose(out);
    ck_assert_str_eq(text, expected);
    free(text);
    ts_free(kernel);
}

TEST(a_kernel_is_listed) {
    check_listing(usual, "%0 = load.f32 in0, strides [3, 1]\n"
                         "%1 = load.f32 in1, strides [0, 1]\n"
                         "%2 = sub.f32 %0 %1\n"
                         "out0 = %2\n"
                         "out1 = sum.f32 %2, axes 1:2\n");
}
END_TEST

TEST(a_kernel_spells_out_the_rounding_of_f16) {
    Recipe half = {TS_F16, 1, IR_MUL, FOLD_NONE, true, false, false};
    check_listing(half, "%0 = load.f16 in0, strides [0, 1]\n"
                        "%1 = load.f16 in1, strides [0, 1]\n"
                        "%2 = cast.f32 %0\n"
                        "%3 = cast.f32 %1\n"
                        "%4 = mul.f32 %2 %3\n"
                        "%5 = cast.f16 %4\n"
                        "out0 = %5\n");
    ck_assert_int_eq(ts_ir_step_cost(IR_MUL, TS_F16), 4);
}
END_TEST

TEST(the_axes_of_a_fold_are_gathered_before_its_last_run) {
    Tensor *x = ts_new(ts_strong(TS_F32), TS_SHAPE(2, 3, 5, 7));
    IrBuilder *builder = malloc(sizeof *builder);
    ts_ir_begin(builder, &x->shape);
    ts_ir_load(builder, x);
    FoldAxes axes = ts_fold_axes(2, 3);
    axes.earlier = ts_only_axis(0);
    axes = ts_ir_gather_axes(&builder->kernel, axes);
    ck_assert(axes.first == 1 && axes.end == 3 && !axes.earlier);
    ck_assert(ts_shape_equal(&builder->kernel.space, TS_SHAPE(3, 2, 5, 7)));
    const int64_t *strides = ts_ir_strides(&builder->kernel, 0);
    ck_assert(strides[0] == 35 && strides[1] == 105 && strides[2] == 7 && strides[3] == 1);
    free(builder);
    ts_release(x);
}
END_TEST

TEST(kernels_are_equal_and_hash_alike_just_if_they_do_the_same) {
    enum { COUNT = 8 };
    Recipe recipes[COUNT];
    for (int i = 0; i < COUNT; i++)
        recipes[i] = usual;
    recipes[1].dtype = TS_F64;
    recipes[2].rows = 4;
    recipes[3].opcode = IR_ADD;
    recipes[4].fold = FOLD_MAX;
    recipes[5].stores = false;
    recipes[6].swaps = true;
    recipes[7].transposes = true;
    for (int i = 0; i < COUNT; i++) {
        for (int k = 0; k < COUNT; k++) {
            IrKernel *a = kernel_of(recipes[i]);
            IrKernel *b = kernel_of(recipes[k]);
            ck_assert_msg(ts_ir_equal(a, b) == (i == k), "%d and %d", i, k);
            ck_assert_msg((ts_ir_hash(a) == ts_ir_hash(b)) == (i == k), "%d and %d", i, k);
            ts_free(a);
            ts_free(b);
        }
    }
}
END_TEST
