// Native code for single steps, against the loops; and the cache of units. Without LLVM there is nothing to compare.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/native/elements.h"
#include "tensor/backend/cpu/native/units.h"
#include "tensor/core/compiling.h"
#include "tests/unit/test.h"

enum { LANES = 4, MAX_STEPS = IR_OPCODE_COUNT + TS_DTYPE_COUNT, ROUNDS = 200 };

typedef struct {
    IrOpcode opcode;
    DType result;
} Case;

typedef int64_t Lanes[LANES];
typedef void (*Entry)(Lanes *results, const void *a, const void *b, const void *condition);

static int list_cases(DType dtype, Case *cases) {
    int count = 0;
    for (IrOpcode opcode = IR_NEG; opcode < IR_OPCODE_COUNT; opcode++) {
        DType result = opcode >= IR_IS_NAN ? TS_BOOL : dtype;
        if (opcode != IR_CAST && opcode != IR_COMPLEX && opcode != IR_POLYGAMMA &&
            ts_native_supports(opcode, dtype, result))
            cases[count++] = (Case){opcode, result};
    }
    for (DType result = TS_BOOL; result <= TS_F64; result++)
        cases[count++] = (Case){IR_CAST, result};
    return count;
}

static NativeUnit *finish(NativeText *text) {
    size_t length;
    const char *module = ts_text_finish(text, &length);
    NativeUnit *unit = ts_native_unit(module, length);
    ts_text_free(text);
    ck_assert_ptr_nonnull(unit);
    return unit;
}

static NativeUnit *write_cases(DType dtype, int lanes, const Case *cases, int count) {
    NativeText text = {.names = 4};
    ts_text_printf(&text, "define void @entry(ptr %%v0, ptr %%v1, ptr %%v2, ptr %%v3) {\n");
    NativeValue values[3];
    values[0] = ts_emit_load(&text, TS_BOOL, lanes, 3);
    values[1] = ts_emit_load(&text, dtype, lanes, 1);
    values[2] = ts_emit_load(&text, dtype, lanes, 2);
    for (int i = 0; i < count; i++) {
        NativeValue result =
            ts_emit_step(&text, cases[i].opcode, cases[i].result, values + (cases[i].opcode != IR_WHERE));
        ts_emit_store(&text, result, ts_text_value(&text, "getelementptr [%d x i64], ptr %%v0, i64 %d", LANES, i));
    }
    ts_text_printf(&text, "  ret void\n}\n");
    return finish(&text);
}

static void fill(char *elements, DType dtype) {
    static const double extremes[] = {-0.0, INFINITY, -INFINITY, NAN, 0x1p31, -0x1p63, 0x1p64, 0.5, 2.5, -1.5, 1e-40};
    for (int i = 0; i < LANES; i++, elements += ts_dtype_size(dtype)) {
        int64_t kind = test_below(3);
        if (kind == 0)
            ts_store_i64(dtype, elements, test_below(7) - 3);
        else if (kind == 1)
            ts_store_f64(dtype, elements, extremes[test_below(sizeof extremes / sizeof *extremes)]);
        else if (ts_is_integer(dtype))
            ts_store_i64(dtype, elements, (int64_t)test_random());
        else
            ts_store_f64(dtype, elements, test_uniform(-30, 30));
    }
}

static void compare(Case step, DType dtype, int lanes, const char *got, const char *wanted) {
    size_t bytes = (size_t)ts_dtype_size(step.result);
    for (int i = 0; i < lanes; i++, got += bytes, wanted += bytes) {
        double x = ts_load_f64(step.result, got);
        double y = ts_load_f64(step.result, wanted);
        bool may_round = lanes == 1 && ts_is_float(step.result) && !ts_native_inlines(step.opcode, dtype, step.result);
        bool close = may_round && fabs(x - y) <= 8 * ts_dtype_epsilon(step.result) * fabs(y) + 1e-44;
        if (memcmp(got, wanted, bytes) != 0 && !(isnan(x) && isnan(y)) && !close)
            ck_abort_msg("%s of %s to %s on %d lanes: %g, not %g", ts_opcode_name(step.opcode), ts_dtype_name(dtype),
                         ts_dtype_name(step.result), lanes, x, y);
    }
}

static void check_steps(DType dtype, int lanes) {
    Case cases[MAX_STEPS];
    int count = list_cases(dtype, cases);
    NativeUnit *unit = write_cases(dtype, lanes, cases, count);
    Entry entry = (Entry)ts_native_entry(unit, lanes == 1 ? "default<O2>" : NULL);
    ck_assert_msg(entry, "the steps of %s did not compile", ts_dtype_name(dtype));
    for (int round = 0; round < ROUNDS; round++) {
        Lanes a, b, condition, got[MAX_STEPS], wanted;
        fill((char *)a, dtype);
        fill((char *)b, dtype);
        fill((char *)condition, TS_BOOL);
        entry(got, a, b, condition);
        for (int i = 0; i < count; i++) {
            Loop loop = ts_loop_of(cases[i].opcode, dtype, cases[i].result);
            if (cases[i].opcode == IR_WHERE)
                loop(wanted, condition, a, b, lanes);
            else
                loop(wanted, a, b, NULL, lanes);
            compare(cases[i], dtype, lanes, (char *)got[i], (char *)wanted);
        }
    }
    ts_native_release(unit);
}

TEST(native_steps_give_what_the_loops_give) {
    for (int isa = 0; ts_native_load() && ts_supported_kernels(isa); isa++) {
        ts_kernels = ts_supported_kernels(isa);
        for (DType dtype = TS_BOOL; dtype <= TS_F64; dtype++) {
            check_steps(dtype, 1);
            check_steps(dtype, LANES);
        }
    }
}

static NativeUnit *unit_that_gives(int64_t number) {
    NativeText text = {0};
    ts_text_printf(&text, "define i64 @entry() {\n");
    ts_text_printf(&text, "  ret i64 %%v%d\n}\n", ts_emit_constant(&text, TS_I64, 1, &number).name);
    return finish(&text);
}

TEST(a_unit_is_compiled_once_and_kept_while_it_is_held) {
    if (!ts_native_load())
        return;
    uint64_t before = ts_native_compiled_count();
    NativeUnit *held = unit_that_gives(-7);
    NativeUnit *dropped = unit_that_gives(-8);
    ck_assert(!ts_native_ready(held) && ts_native_entry(dropped, NULL));
    int64_t (*entry)(void) = (int64_t(*)(void))ts_native_entry(held, NULL);
    ts_native_heat(held, 5);
    ts_native_release(dropped);
    for (int i = 0; i < 3000; i++)
        ts_native_release(unit_that_gives(i));

    ck_assert_int_eq(entry(), -7);
    ck_assert_ptr_eq(unit_that_gives(-7), held);
    ck_assert_uint_eq(ts_native_heat(held, 1), 6);
    ck_assert(ts_native_entry(held, NULL) && !ts_native_ready(unit_that_gives(-8)));
    ck_assert_uint_eq(ts_native_compiled_count(), before + 2);
}

TEST(a_unit_that_cannot_be_linked_has_no_entry) {
    const char *text = "declare void @nowhere()\ndefine void @entry() {\n  call void @nowhere()\n  ret void\n}\n";
    NativeUnit *unit = ts_native_unit(text, strlen(text));
    ck_assert(!unit || !ts_native_entry(unit, NULL));
    ck_assert_int_eq(ts_error_status(), TS_OK);
    ts_set_compiling(false);
    ck_assert(!ts_native_enabled() && !ts_native_unit(text, strlen(text)));
    ts_set_compiling(true);
}
