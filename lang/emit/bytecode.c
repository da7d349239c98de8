// Facts about instructions: which registers each reads and writes.
#include "lang/emit/bytecode.h"

const OpcodeInfo opcode_info[OPCODE_COUNT] = {
#define OPCODE(name, a, b, c) {#name, {OPERAND_##a, OPERAND_##b, OPERAND_##c}},
#include "lang/emit/opcodes.inc"
#undef OPCODE
};

static int subscript_registers(const char *form) {
    int count = 0;
    for (; *form; form++) {
        if (*form == SUBSCRIPT_VALUE)
            count++;
        else if (*form == SUBSCRIPT_SLICE)
            count += SLICE_REGISTERS;
    }
    return count;
}

int bytecode_run_length(const Program *program, const VmInstruction *instruction) {
    int c = instruction->c;
    switch (instruction->opcode) {
    case OP_RECORD: return (int)program->constants[c].keys.count;
    case OP_CLOSURE: return program->prototypes[c].capture_count;
    case OP_SUBSCRIPT: return 1 + subscript_registers(program->constants[c].string.bytes);
    case OP_PART: return program->constants[c].path.registers;
    case OP_WITH: return program->constants[c].path.registers + 1;
    default: return c;
    }
}

// How many of a loop's registers an instruction reads.
static int loop_registers_read(const VmInstruction *instruction) {
    switch (instruction->opcode) {
    case OP_ITERATE: return 1;
    case OP_ITERATE_RANGE: return instruction->b;
    default: return LOOP_REGISTERS;
    }
}

RegisterRun bytecode_registers_read(const Program *program, const VmInstruction *instruction, int position) {
    int first = instruction_operand(instruction, position);
    switch (opcode_info[instruction->opcode].operands[position]) {
    case OPERAND_IN:
    case OPERAND_INOUT: return (RegisterRun){first, 1};
    case OPERAND_INDICES:
    case OPERAND_RUN: return (RegisterRun){first, bytecode_run_length(program, instruction)};
    case OPERAND_KILL:
    case OPERAND_ARGUMENTS: return (RegisterRun){first, instruction->b};
    case OPERAND_LOOP: return (RegisterRun){first, loop_registers_read(instruction)};
    case OPERAND_CALLEE:
        if (instruction->opcode == OP_CALL_SIBLING || instruction->opcode == OP_TAIL_CALL_SIBLING)
            return (RegisterRun){first + 1, instruction->b};
        return (RegisterRun){first, instruction->b + 1};
    default: return (RegisterRun){0, 0};
    }
}

RegisterRun bytecode_registers_written(const VmInstruction *instruction) {
    // NEXT also steps its loop's state, but that is no new value: it has read the same registers.
    if (instruction->opcode == OP_NEXT)
        return (RegisterRun){instruction->b, 1};
    switch (opcode_info[instruction->opcode].operands[0]) {
    case OPERAND_OUT:
    case OPERAND_INOUT:
    case OPERAND_INDICES:
    case OPERAND_CALLEE:
    case OPERAND_ARGUMENTS: return (RegisterRun){instruction->a, 1};
    case OPERAND_OUTS: return (RegisterRun){instruction->a, instruction->c};
    case OPERAND_LOOP: return (RegisterRun){instruction->a, LOOP_REGISTERS};
    default: return (RegisterRun){0, 0};
    }
}
