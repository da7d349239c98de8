// Every descriptor in the registry is well formed, and every opcode has its loops.
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/graph/node.h"
#include "tensor/graph/profile.h"
#include "tests/unit/test.h"

TEST(names_are_unique) {
    ck_assert_uint_gt(ts_op_count(), 100);
    for (size_t i = 0; i < ts_op_count(); i++)
        ck_assert_msg(ts_op_named(ts_op_at(i)->name) == ts_op_at(i), "two operations are named %s", ts_op_at(i)->name);
    ck_assert_ptr_null(ts_op_named("no such operation"));
    ck_assert_str_eq(ts_op_label(ts_op_named("clip_below")), "clip");
}
END_TEST

TEST(a_profile_has_room_for_every_operation) {
    ck_assert_uint_le(2 * ts_op_count(), MAX_OP_COSTS);
}
END_TEST

static void check_descriptor(const Op *op) {
    int ways = (op->opcode != IR_NONE) + (op->fold != FOLD_NONE) + (op->primitive != PRIM_NONE) + (op->view != NULL) +
               op->identity + (op->control != CONTROL_NONE);
    bool is_never_evaluated = op == &ts_op_result || op == ts_op_named("placeholder");
    ck_assert_msg(ways == !is_never_evaluated, "%s is computed in %d ways", op->name, ways);
    bool describes_primitive = op->strided || op->updates || op->lazy || (op->fallible && !op->control);
    ck_assert_msg(op->primitive || !describes_primitive, "%s has the flags of a primitive", op->name);
    ck_assert_msg(!op->check || op->primitive || op->identity, "%s cannot have a check", op->name);
    ck_assert_msg(!op->results || op->primitive || op->identity || op->control, "%s cannot have several results",
                  op->name);
    ck_assert_msg(!op->chain || op->opcode, "%s is not element-wise", op->name);
    ck_assert_msg(!op->fold || op->attrs_size == sizeof(FoldAxes), "%s has no axes", op->name);
    ck_assert_msg(!op->lazy || (op->keeps & KEEP_INPUTS) == KEEP_INPUTS, "%s may lose its inputs", op->name);
}

TEST(descriptors_are_consistent) {
    for (size_t i = 0; i < ts_op_count(); i++)
        check_descriptor(ts_op_at(i));
}
END_TEST

TEST(every_opcode_and_primitive_belongs_to_an_operation) {
    bool opcodes[IR_OPCODE_COUNT] = {0};
    bool primitives[PRIM_COUNT] = {0};
    bool checks[CHECK_COUNT] = {0};
    for (size_t i = 0; i < ts_op_count(); i++) {
        const Op *op = ts_op_at(i);
        opcodes[op->opcode] = primitives[op->primitive] = checks[op->check] = true;
    }
    for (int opcode = IR_LOAD + 1; opcode < IR_OPCODE_COUNT; opcode++)
        ck_assert_msg(opcodes[opcode], "nothing uses the opcode %s", ts_opcode_name(opcode));
    for (int primitive = PRIM_NONE + 1; primitive < PRIM_COUNT; primitive++)
        ck_assert_msg(primitives[primitive], "nothing uses primitive %d", primitive);
    for (int check = CHECK_NONE + 1; check < CHECK_COUNT; check++)
        ck_assert_msg(checks[check], "nothing uses check %d", check);
}
END_TEST

static void check_loops(const Kernels *kernels, DType dtype) {
    for (IrOpcode opcode = IR_LOAD + 1; opcode < IR_OPCODE_COUNT; opcode++) {
        if (opcode == IR_CAST)
            continue;
        DType computed_in = ts_opcode_widens(opcode, dtype) ? TS_F32 : dtype;
        bool has_loop = kernels->elementwise->loop[computed_in][opcode] != NULL;
        ck_assert_msg(has_loop == ts_opcode_takes(opcode, dtype), "%s: %s of %s", kernels->isa, ts_opcode_name(opcode),
                      ts_dtype_name(dtype));
    }
    for (FoldId fold = FOLD_NONE + 1; fold < FOLD_COUNT; fold++) {
        bool has_loop = kernels->reduce->fold[dtype][fold].rows != NULL;
        if (ts_fold_finds_position(fold))
            has_loop = kernels->reduce->arg_extreme[dtype] != NULL;
        ck_assert_msg(has_loop == ts_fold_takes(fold, dtype), "%s: %s of %s", kernels->isa, ts_fold_name(fold),
                      ts_dtype_name(dtype));
    }
}

TEST(the_cpu_has_a_loop_just_where_an_opcode_has_a_meaning) {
    for (int set = 0; ts_supported_kernels(set); set++)
        for (DType dtype = 0; dtype < TS_DTYPE_COUNT; dtype++)
            check_loops(ts_supported_kernels(set), dtype);
}
END_TEST
