// Compiled programs: register code for the VM. opcodes.inc lists the instructions.
//
// A function's arguments arrive in its first registers, one for each parameter; its code fills in defaults and takes
// patterns apart. Writing a register releases what it held, and returning releases them all, so no program can leak.
// What the compiler adds is promptness: it marks each last use of a register as a move, and CLEARs a value that dies
// without one. That frees large values early, and lets `x = x with [i] = v` find x unique and update it in place.
//
// The VM does not check its code. It relies on these guarantees. verify.c asserts those that can be read off the code,
// and the VM asserts what its registers hold.
//   - Every register, constant, prototype, capture and target is in range, and a constant is of the kind that its
//     instruction needs. Control never runs off the end.
//   - No register is read after it has been moved, consumed or cleared, until it is written again.
//   - At a call, no register above the operands holds anything counted, so the callee's frame may overlap them.
//   - ABSENT is only in a parameter before its default is filled in, and among the arguments of a library call.
//   - A library call has the arguments that the function's signature requires.
//   - APPEND, SPREAD, MERGE, SIBLING and NEXT find in their registers what the instructions before them put there.
//   - Only JUMP and NEXT go backwards, so those and calls are all that must look for an interrupt.
//   - Only a program's top level and a `do` block run actions.
#ifndef LANG_EMIT_BYTECODE_H
#define LANG_EMIT_BYTECODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "lang/source.h"

typedef enum {
#define OPCODE(name, a, b, c) OP_##name,
#include "lang/emit/opcodes.inc"
#undef OPCODE
    OPCODE_COUNT
} VmOpcode;

typedef enum {
    OPERAND_UNUSED,
    OPERAND_IN,        // a register that is read, and may be moved
    OPERAND_OUT,       // a register that is written
    OPERAND_INOUT,     // a register that is consumed and then written
    OPERAND_RUN,       // the first of a run that is consumed
    OPERAND_OUTS,      // the first of a run that is written
    OPERAND_KILL,      // the first of a run that is released
    OPERAND_LOOP,      // the first register of a loop's state
    OPERAND_CALLEE,    // a call's function and result, followed by its arguments
    OPERAND_ARGUMENTS, // a call's first argument and its result
    OPERAND_INDICES,   // the first of a run that is consumed, which may be empty, and the result
    OPERAND_COUNT,     // the length of the run
    OPERAND_NUMBER,
    OPERAND_TARGET,    // a distance in instructions
    OPERAND_CONSTANT,  // an index into Program.constants
    OPERAND_PROTOTYPE, // an index into Program.prototypes
    OPERAND_LIBRARY,   // the id of a LibraryName
} OperandKind;

enum { INSTRUCTION_OPERANDS = 3 };

typedef struct {
    const char *name;
    OperandKind operands[INSTRUCTION_OPERANDS];
} OpcodeInfo;

extern const OpcodeInfo opcode_info[OPCODE_COUNT];

// Flags. MOVE_A, MOVE_B and MOVE_C say that this is the last use of that IN operand, so the VM releases the register
// or takes its value. If two operands are one register, only the later may have the flag.
//
// TAKES_PART says that this part of R[b] is never read from there again. If nothing else can reach it either, the VM
// may leave none in its place, so that the part can be updated in place too.
//
// COPIES_PART says that the tensor which an INDEX or a SUBSCRIPT reads is likely to be updated while the part is held.
// A small part should then be a copy, since a view would make the update copy the whole.
//
// ASSIGNS says that the instruction was written as `x[i] = v`, `x += v` or the like. It changes only its errors.
enum { MOVE_A = 1, MOVE_B = 2, MOVE_C = 4, BRANCH_IF_TRUE = 8, TAKES_PART = 16, COPIES_PART = 32, ASSIGNS = 64 };

// Wide operands cost no decoding, and put no limit on registers, constants or jumps that a script could meet.
typedef struct {
    uint16_t opcode, flags;
    int32_t a, b, c;
} VmInstruction;

// Operand a, b or c, by its position from 0.
static inline int instruction_operand(const VmInstruction *instruction, int position) {
    const int operands[INSTRUCTION_OPERANDS] = {instruction->a, instruction->b, instruction->c};
    return operands[position];
}

static inline bool instruction_is_jump(const VmInstruction *instruction) {
    return opcode_info[instruction->opcode].operands[2] == OPERAND_TARGET;
}

static inline bool instruction_is_return(const VmInstruction *instruction) {
    return instruction->opcode == OP_RETURN || instruction->opcode == OP_RETURN_RUN;
}

// Whether the next instruction can be the one that runs after it.
static inline bool instruction_falls_through(const VmInstruction *instruction) {
    return instruction->opcode != OP_JUMP && !instruction_is_return(instruction);
}

enum { LOOP_REGISTERS = 3, SLICE_REGISTERS = 3 };

// The characters of a subscript's form: `x[i, 1:, ...]` has the form "i:.".
enum {
    SUBSCRIPT_VALUE = 'i',    // one register
    SUBSCRIPT_SLICE = ':',    // three registers: start, stop and step, each none if it is left out
    SUBSCRIPT_ELLIPSIS = '.', // no register
};

// One step of a path: a subscript or a field.
typedef struct {
    const char *form; // NULL for a field
    int registers;    // how many the subscript's items take
    int key;          // a field's name, as a string constant
} ConstantStep;

typedef struct {
    const ConstantStep *steps;
    int count;
    int registers; // of all the steps
} ConstantPath;

typedef enum {
    CONSTANT_INT,
    CONSTANT_FLOAT,
    CONSTANT_IMAGINARY,
    CONSTANT_STRING,
    CONSTANT_KEYS,
    CONSTANT_PATH,
    CONSTANT_INT_ARRAY,
    CONSTANT_FLOAT_ARRAY,
} ConstantKind;

// The bytes are followed by a NUL that `length` does not count.
typedef struct {
    const char *bytes;
    size_t length;
} ConstantString;

enum { CONSTANT_MAX_RANK = 8 };

typedef struct {
    ConstantKind kind;
    union {
        int64_t integer;
        double number; // also the imaginary part
        ConstantString string;
        ConstantPath path;
        struct {
            const ConstantString *names; // distinct
            size_t count;
        } keys;
        // A rectangular tensor literal of plain numbers, which is built once.
        struct {
            const void *elements; // int64_t or double, row-major
            const int64_t *shape;
            int rank;
        } array;
    };
} Constant;

typedef struct {
    const char *name; // NULL for a pattern, which cannot be passed by name
    bool has_default; // if so, it arrives absent when it is left out
    SourceSpan span;  // all of its text, with its default
} Parameter;

typedef enum {
    PROTOTYPE_PROGRAM,  // ends with RETURN_RUN
    PROTOTYPE_MODULE,   // ends with RETURN of a record of its public names
    PROTOTYPE_FUNCTION, // ends with RETURN
    PROTOTYPE_BLOCK,    // a `do` block, which has no parameters; ends with RETURN_RUN
} PrototypeKind;

typedef struct {
    PrototypeKind kind;
    const char *name;    // a definition's, else NULL
    uint32_t defined_at; // with a name: where that is in the source
    const VmInstruction *code;
    const SourceSpan *spans; // for each instruction, the token or statement that its errors point to
    int length;
    int register_count;
    int capture_count;
    // For a named function of an entry: the global that each capture was taken from, or NULL if it does not use that
    // one.
    const char *const *captured_globals;
    const Parameter *parameters;
    int parameter_count;
    bool has_rest; // the last parameter takes the remaining arguments, as a tuple
} Prototype;

// What a source's first statement says the default float is.
typedef enum { DEFAULT_UNSTATED, DEFAULT_F32, DEFAULT_F64 } DefaultFloat;

// A script, a REPL entry or a module. It owns all that it points to, but for the source.
typedef struct {
    const Prototype *prototypes; // the first is the top level
    int prototype_count;
    const Constant *constants;
    int constant_count;
    int exports;                // of a module: the constant that lists its public names
    const uint32_t *exports_at; // and where each of those is last bound in the source
    DefaultFloat default_float;
    const Source *source;
    void *storage; // the compiler's, for freeing the program
} Program;

// The length of the run at an instruction's RUN or INDICES operand.
int bytecode_run_length(const Program *program, const VmInstruction *instruction);

// Consecutive registers. There may be none.
typedef struct {
    int first, count;
} RegisterRun;

// The registers that an instruction reads through the operand at a position, and those that it writes.
RegisterRun bytecode_registers_read(const Program *program, const VmInstruction *instruction, int position);
RegisterRun bytecode_registers_written(const VmInstruction *instruction);

#endif
