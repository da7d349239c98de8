// The VM checks none of this as it runs, so a fault of the code generator is caught here, once for each program.
#include "lang/emit/verify.h"

#include <assert.h>

#ifdef NDEBUG

void bytecode_verify(const Program *program) {
    (void)program;
}

#else

static bool is_inside_frame(const Prototype *prototype, RegisterRun run) {
    return run.count == 0 || (run.count > 0 && run.first >= 0 && run.first + run.count <= prototype->register_count);
}

static bool suits_constant(VmOpcode opcode, ConstantKind kind) {
    if (opcode == OP_LOAD_CONSTANT)
        return kind != CONSTANT_KEYS && kind != CONSTANT_PATH;
    if (opcode == OP_PART || opcode == OP_WITH)
        return kind == CONSTANT_PATH;
    if (opcode == OP_RECORD)
        return kind == CONSTANT_KEYS;
    return kind == CONSTANT_STRING;
}

static void verify_operand(const Program *program, const Prototype *prototype, int index, int position) {
    const VmInstruction *instruction = &prototype->code[index];
    OperandKind kind = opcode_info[instruction->opcode].operands[position];
    int operand = instruction_operand(instruction, position);
    assert(is_inside_frame(prototype, bytecode_registers_read(program, instruction, position)));
    assert(kind == OPERAND_IN || !(instruction->flags & MOVE_A << position));
    if (kind == OPERAND_CONSTANT) {
        assert(operand >= 0 && operand < program->constant_count);
        assert(suits_constant(instruction->opcode, program->constants[operand].kind));
    } else if (kind == OPERAND_PROTOTYPE) {
        assert(operand > 0 && operand < program->prototype_count);
    } else if (kind == OPERAND_TARGET) {
        assert(index + operand >= 0 && index + operand < prototype->length);
        assert(operand > 0 || instruction->opcode == OP_JUMP || instruction->opcode == OP_NEXT);
    }
}

// If two operands are one register, only the later may move it.
static void verify_moves(const VmInstruction *instruction) {
    const OperandKind *kinds = opcode_info[instruction->opcode].operands;
    for (int earlier = 0; earlier < INSTRUCTION_OPERANDS; earlier++) {
        if (!(instruction->flags & MOVE_A << earlier))
            continue;
        for (int later = earlier + 1; later < INSTRUCTION_OPERANDS; later++)
            assert(kinds[later] != OPERAND_IN ||
                   instruction_operand(instruction, later) != instruction_operand(instruction, earlier));
    }
}

static void verify_instruction(const Program *program, const Prototype *prototype, int index) {
    const VmInstruction *instruction = &prototype->code[index];
    assert(instruction->opcode < OPCODE_COUNT);
    for (int position = 0; position < INSTRUCTION_OPERANDS; position++)
        verify_operand(program, prototype, index, position);
    assert(is_inside_frame(prototype, bytecode_registers_written(instruction)));
    verify_moves(instruction);
    assert(!instruction_falls_through(instruction) || index + 1 < prototype->length);

    bool may_run_actions = prototype->kind == PROTOTYPE_PROGRAM || prototype->kind == PROTOTYPE_BLOCK;
    switch (instruction->opcode) {
    case OP_LOAD_CAPTURE: assert(instruction->b >= 0 && instruction->b < prototype->capture_count); break;
    case OP_TAKE_CAPTURE:
        assert(prototype->kind == PROTOTYPE_BLOCK);
        assert(instruction->b >= 0 && instruction->b < prototype->capture_count);
        break;
    case OP_JUMP_IF_GIVEN: assert(instruction->a < prototype->parameter_count && instruction->flags == 0); break;
    case OP_WITH_ITEM: assert(instruction->a != instruction->b && instruction->a != instruction->c); break;
    case OP_TAIL_CALL:
    case OP_TAIL_CALL_SIBLING:
    case OP_TAIL_CALL_SPREAD: assert(instruction[1].opcode == OP_RETURN && instruction[1].a == instruction->a); break;
    case OP_RUN:
    case OP_RUN_STATEMENT:
    case OP_RUN_LIBRARY:
    case OP_RETURN_RUN: assert(may_run_actions); break;
    case OP_ITERATE: assert(may_run_actions || !instruction->b); break;
    default: break;
    }
}

void bytecode_verify(const Program *program) {
    assert(program->prototype_count > 0);
    for (int p = 0; p < program->prototype_count; p++) {
        const Prototype *prototype = &program->prototypes[p];
        assert(prototype->length > 0 && prototype->parameter_count <= prototype->register_count);
        for (int index = 0; index < prototype->length; index++)
            verify_instruction(program, prototype, index);
    }
}

#endif
