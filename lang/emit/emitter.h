// The code generator's state, shared by its parts.
//
// Registers are used as a stack. A variable takes the lowest free one when it is first bound, and gives it up with its
// block. An expression works in the registers from `top` up, and leaves `top` as it was. It writes its destination
// last, so that may be a variable that it reads, or `top` itself. The generator marks no moves: liveness.c does.
//
// The tree has passed the checker, and lang/check/scope.h says what that guarantees.
//
// Nothing here returns a failure. When memory runs out the job has failed, and what follows is harmless.
#ifndef LANG_EMIT_EMITTER_H
#define LANG_EMIT_EMITTER_H

#include "lang/check/scope.h"

// The program that is being made.
typedef struct {
    Arena arena; // holds all that the program points to
    Prototype *prototypes;
    size_t prototype_count, prototype_capacity;
    Constant *constants;
    size_t constant_count, constant_capacity;
    int exports;
    const uint32_t *exports_at;
} ProgramBuilder;

// An instruction, or a mark after the binding of a name whose value must then be read.
typedef struct {
    VmInstruction instruction; // a jump's target is an index, until liveness.c is done with the code
    SourceSpan span;
    const AstNode *binding; // of a mark: the NAME; the instruction is a MOVE of its register to itself
} DraftInstruction;

// Jumps that wait for the same target are chained through their target operands.
typedef int JumpList;
enum { NO_JUMPS = -1 };

typedef struct {
    JumpList breaks, continues;
} LoopJumps;

// One function's code.
typedef struct {
    CompileJob *job;
    ProgramBuilder *builder;
    FunctionScope *function;
    DraftInstruction *drafts;
    size_t count, capacity;
    int top, register_count;
    LoopJumps *loop;
} Emitter;

bool emit_top_level(CompileJob *job, ProgramBuilder *builder, const AstNode *program, TopLevel *top);

// emitter.c

int builder_add_prototype(ProgramBuilder *builder);

void emit(Emitter *emitter, SourceSpan span, VmOpcode opcode, int a, int b, int c);
void emit_move(Emitter *emitter, SourceSpan span, int to, int from);
// Sets a flag of the last instruction.
void emitter_flag(Emitter *emitter, int flag);
// Makes the last instruction, which is a jump, wait in a list.
void emitter_defer_jump(Emitter *emitter, JumpList *list);
void emit_jump(Emitter *emitter, SourceSpan span, JumpList *list);
void emitter_land_at(Emitter *emitter, JumpList list, int target);
void emitter_land(Emitter *emitter, JumpList list);
// Takes registers, and gives the first.
int emitter_reserve(Emitter *emitter, int count);
// Gives back the registers above one, and gives that.
int emitter_keep(Emitter *emitter, int last);

// Each of these gives the index of a constant.
int emitter_constant(Emitter *emitter, Constant constant);
int emitter_string(Emitter *emitter, Symbol *symbol);
int emitter_keys(Emitter *emitter, Symbol *const *keys, size_t count);
// Gives -1 if the TENSOR is not a rectangle of plain numbers.
int emitter_array(Emitter *emitter, const AstNode *tensor);

// expression.c

void emit_into(Emitter *emitter, const AstNode *node, int destination);
// Evaluates into a register that it takes, and gives that.
int emit_push(Emitter *emitter, const AstNode *node);
// As emit_push, but a variable is left in its own register.
int emit_operand(Emitter *emitter, const AstNode *node);
// Applies an OPERATION to a register.
void emit_operation(Emitter *emitter, const AstNode *operation, int left, int destination);
void emit_variable(Emitter *emitter, const Variable *variable, SourceSpan span, int destination);
// Jumps if the condition has the given value, and otherwise goes on.
void emit_branch(Emitter *emitter, const AstNode *condition, bool value, JumpList *jumps);

// path.c

// For a MEMBER or an INDEX.
void emit_part(Emitter *emitter, const AstNode *node, int destination);
void emit_with(Emitter *emitter, const AstNode *node, int destination);

// lists.c. Each pushes its result. The items run from `first` up to `end`, which may be NULL.

int emit_tuple(Emitter *emitter, SourceSpan span, const AstNode *first, const AstNode *end);
int emit_record(Emitter *emitter, SourceSpan span, const AstNode *first);
// For a TUPLE or a RECORD.
int emit_container(Emitter *emitter, const AstNode *literal);
int emit_tensor(Emitter *emitter, const AstNode *tensor);
int emit_format(Emitter *emitter, const AstNode *format);

// call.c. Each pushes its result.

int emit_call(Emitter *emitter, const AstNode *call, bool is_tail);
// Evaluates an action and runs it, with OP_RUN or OP_RUN_STATEMENT.
int emit_run(Emitter *emitter, const AstNode *action, VmOpcode opcode, SourceSpan span);

// statement.c

// What is done with the value of an expression, if not to put it in a register.
enum { TO_DROP = -1, TO_RETURN = -2 };
void emit_block(Emitter *emitter, const AstNode *block, int destination);
void emit_if(Emitter *emitter, const AstNode *node, int destination);
// As emit_into, but the destination may also be one of those two.
void emit_result(Emitter *emitter, const AstNode *node, int destination);
void emit_statements(Emitter *emitter, const AstNode *block, int destination);
// Gives a register to each variable that a pattern binds for the first time.
void emit_pattern_variables(Emitter *emitter, const AstNode *pattern);
// Binds a pattern to the value in a register that holds no variable.
void emit_pattern(Emitter *emitter, const AstNode *pattern, int value);

// function.c

void emit_closure(Emitter *emitter, const AstNode *node, int destination);
// Compiles a run of definitions, and gives its last.
const AstNode *emit_definitions(Emitter *emitter, const AstNode *first);

// liveness.c

// Marks last uses, clears the values that die without one, reports the bindings that are never read, and stores the
// code.
bool liveness_finish(Emitter *emitter, Prototype *prototype);

#endif
