// The instructions, as OPCODE(NAME, a, b, c). Each operand is an OperandKind of bytecode.h, without its prefix.
//
// R[x] is a register of the running function and K[x] a constant of the program. R[x..+n] is a run of n registers.
// An instruction always consumes the runs that it reads: they hold no object afterwards. The destination may be any
// register that the instruction reads. An instruction marked "top" may run other code, whose frame overlaps this one:
// no register above its operands may be live.

// R[a] = a value.
OPCODE(MOVE, OUT, IN, UNUSED)            // R[b]
OPCODE(LOAD_NONE, OUT, UNUSED, UNUSED)   // none
OPCODE(LOAD_ABSENT, OUT, UNUSED, UNUSED) // the mark of an argument that was left out
OPCODE(LOAD_BOOL, OUT, NUMBER, UNUSED)   // b != 0
OPCODE(LOAD_INT, OUT, NUMBER, UNUSED)    // b
OPCODE(LOAD_CONSTANT, OUT, CONSTANT, UNUSED)
OPCODE(LOAD_CAPTURE, OUT, NUMBER, UNUSED)    // capture b of the running function or block
OPCODE(TAKE_CAPTURE, OUT, NUMBER, UNUSED)    // likewise, but moved out if nothing else could run the block again
OPCODE(LOAD_SIBLING, OUT, PROTOTYPE, UNUSED) // prototype b, with the running function's captures
OPCODE(LOAD_LIBRARY, OUT, LIBRARY, UNUSED)   // a library function, constant or namespace
OPCODE(LOAD_GLOBAL, OUT, CONSTANT, UNUSED)   // the name K[b], as the host or an earlier REPL entry bound it
OPCODE(IMPORT, OUT, NUMBER, UNUSED)          // the module that the host numbered b, whose top level runs only once

OPCODE(STORE_GLOBAL, IN, CONSTANT, UNUSED) // binds the name K[b] to R[a], for this REPL entry and later ones
OPCODE(CLEAR, KILL, COUNT, UNUSED)         // releases R[a..+b], which also ends a loop's pass over a dataset

// R[a] = R[b] operator R[c].
OPCODE(ADD, OUT, IN, IN)
OPCODE(SUB, OUT, IN, IN)
OPCODE(MUL, OUT, IN, IN)
OPCODE(DIV, OUT, IN, IN)
OPCODE(FLOOR_DIV, OUT, IN, IN)
OPCODE(MOD, OUT, IN, IN)
OPCODE(POW, OUT, IN, IN)
OPCODE(MATMUL, OUT, IN, IN)
OPCODE(AND, OUT, IN, IN) // &
OPCODE(OR, OUT, IN, IN)  // |
OPCODE(EQ, OUT, IN, IN)
OPCODE(NE, OUT, IN, IN)
OPCODE(LT, OUT, IN, IN)
OPCODE(LE, OUT, IN, IN)
OPCODE(GT, OUT, IN, IN)
OPCODE(GE, OUT, IN, IN)

// R[a] = R[b] operator c, in the order of ADD to MOD.
OPCODE(ADD_INT, OUT, IN, NUMBER)
OPCODE(SUB_INT, OUT, IN, NUMBER)
OPCODE(MUL_INT, OUT, IN, NUMBER)
OPCODE(DIV_INT, OUT, IN, NUMBER)
OPCODE(FLOOR_DIV_INT, OUT, IN, NUMBER)
OPCODE(MOD_INT, OUT, IN, NUMBER)

// R[a] = operator R[b].
OPCODE(NEGATE, OUT, IN, UNUSED) // -
OPCODE(INVERT, OUT, IN, UNUSED) // ~
OPCODE(NOT, OUT, IN, UNUSED)    // not

// A target counts from the jump itself. Only JUMP and NEXT may go backwards, since they are what notices an interrupt.
OPCODE(JUMP, UNUSED, UNUSED, TARGET)
OPCODE(JUMP_IF_GIVEN, IN, UNUSED, TARGET) // skips a default's code if parameter R[a] is not absent; it never moves R[a]

// These jump if their condition, which must be one boolean, is false; or true, with the flag BRANCH_IF_TRUE.
OPCODE(BRANCH, IN, UNUSED, TARGET) // R[a]
OPCODE(BRANCH_EQ, IN, IN, TARGET)  // R[a] == R[b], and so on in the order of EQ to GE
OPCODE(BRANCH_NE, IN, IN, TARGET)
OPCODE(BRANCH_LT, IN, IN, TARGET)
OPCODE(BRANCH_LE, IN, IN, TARGET)
OPCODE(BRANCH_GT, IN, IN, TARGET)
OPCODE(BRANCH_GE, IN, IN, TARGET)
OPCODE(BRANCH_EQ_INT, IN, NUMBER, TARGET) // R[a] == b, likewise
OPCODE(BRANCH_NE_INT, IN, NUMBER, TARGET)
OPCODE(BRANCH_LT_INT, IN, NUMBER, TARGET)
OPCODE(BRANCH_LE_INT, IN, NUMBER, TARGET)
OPCODE(BRANCH_GT_INT, IN, NUMBER, TARGET)
OPCODE(BRANCH_GE_INT, IN, NUMBER, TARGET)

// A `for` loop keeps its state in R[a..+LOOP_REGISTERS], which it must CLEAR at its end and on `break`:
//     ITERATE a; JUMP test; body: …; test: NEXT a x body; CLEAR a LOOP_REGISTERS
OPCODE(ITERATE, LOOP, NUMBER, UNUSED)       // starts on the sequence R[a]; a dataset is allowed if b != 0
OPCODE(ITERATE_RANGE, LOOP, COUNT, LIBRARY) // starts on the library's range (which is c) of 1 to 3 arguments R[a..+b]
OPCODE(NEXT, LOOP, OUT, TARGET)             // if there is another item, R[b] = it, and jumps

// As CALL_LIBRARY of `zip` or `enumerate` (which is c), for an ITERATE or an ENUMERATE that follows: of tensors, these
// make no tuple of all the items. b is 1.
OPCODE(ZIP, ARGUMENTS, COUNT, LIBRARY)
OPCODE(ENUMERATE, ARGUMENTS, COUNT, LIBRARY)

// Making values.
OPCODE(TUPLE, OUT, RUN, COUNT)     // R[a] = (R[b..+c])
OPCODE(APPEND, INOUT, RUN, COUNT)  // R[a] = (...R[a], R[b..+c]), where R[a] is a tuple
OPCODE(SPREAD, INOUT, IN, UNUSED)  // R[a] = (...R[a], ...R[b]), likewise; in place in R[b] if R[a] is empty
OPCODE(RECORD, OUT, RUN, CONSTANT) // R[a] = a record with the keys K[c], and a value for each from R[b] on
OPCODE(MERGE, INOUT, IN, UNUSED)   // R[a] = {...R[a], ...R[b]}, where R[a] is a record; in place as SPREAD is
OPCODE(TENSOR, OUT, RUN, COUNT)    // R[a] = [R[b..+c]]
OPCODE(CONCAT, OUT, RUN, COUNT)    // R[a] = [...R[b], ...R[b+1], and so on for c]; TENSOR makes the parts not spread
OPCODE(FORMAT, OUT, IN, CONSTANT)  // R[a] = R[b] as a string, by the format spec K[c], which may be empty
OPCODE(JOIN_TEXT, OUT, RUN, COUNT) // R[a] = the strings R[b..+c], joined

// Adjacent definitions share one list of captures: CLOSURE makes one of them, and SIBLING each of the others.
OPCODE(CLOSURE, OUT, RUN, PROTOTYPE) // R[a] = function or `do` block c, with its capture_count captures from R[b] on
OPCODE(SIBLING, OUT, IN, PROTOTYPE)  // R[a] = prototype c, with the captures of the function R[b]

// Taking values apart. A subscript's form is a string constant with a character for each item: see bytecode.h.
// FIELD, INDEX and PART may have the flag TAKES_PART.
OPCODE(FIELD, OUT, IN, CONSTANT)      // R[a] = R[b].K[c]; also for record patterns
OPCODE(INDEX, OUT, IN, IN)            // R[a] = R[b][R[c]]
OPCODE(SUBSCRIPT, OUT, RUN, CONSTANT) // R[a] = R[b][the items from R[b+1] on, of the form K[c]]
OPCODE(PART, INDICES, IN, CONSTANT)   // R[a] = the part of R[b] at the path K[c], whose items are from R[a] on
OPCODE(UNPACK, OUTS, IN, COUNT)       // R[a..+c] = the items of R[b], which must have c

// Replacing a part of R[a], which is none of the other operands.
OPCODE(WITH, INOUT, RUN, CONSTANT) // at the path K[c], whose items are from R[b] on, by the register after those
OPCODE(WITH_ITEM, INOUT, IN, IN)   // at [R[b]], by R[c]

// Calls (top). R[a] = the result, and the arguments are consumed.
OPCODE(CALL, CALLEE, COUNT, UNUSED)            // R[a](R[a+1..+b])
OPCODE(CALL_SIBLING, CALLEE, COUNT, PROTOTYPE) // as CALL of LOAD_SIBLING c, but R[a] is not read
OPCODE(CALL_SPREAD, CALLEE, COUNT, UNUSED)     // b is 2: a tuple of positional arguments, and a record of named or none

// The same in tail position. Follow each with RETURN a, which is reached if the function is not written in tsl.
OPCODE(TAIL_CALL, CALLEE, COUNT, UNUSED)
OPCODE(TAIL_CALL_SIBLING, CALLEE, COUNT, PROTOTYPE)
OPCODE(TAIL_CALL_SPREAD, CALLEE, COUNT, UNUSED)

// Direct calls of library function c (top), with the arguments R[a..+b] checked and put in the order of its parameters.
// Those left out are absent, or past b. A rest parameter is one tuple. R[a] = the result.
OPCODE(CALL_LIBRARY, ARGUMENTS, COUNT, LIBRARY)
OPCODE(RUN_LIBRARY, ARGUMENTS, COUNT, LIBRARY) // CALL_LIBRARY and RUN in one, with no action object, for an action

// Running actions (top).
OPCODE(RUN, INOUT, UNUSED, UNUSED) // `!` and `<-`: R[a] = the result of the action or the value of the Ref R[a]
OPCODE(RUN_STATEMENT, INOUT, NUMBER, UNUSED) // as RUN of an action; other values but none fail, unless b != 0
OPCODE(DISCARD, IN, UNUSED, UNUSED) // a statement outside an effect context: fails unless R[a] is none (not top)

// Leaving. Both release every register of the frame, so R[a] may be any register.
OPCODE(RETURN, IN, UNUSED, UNUSED)
OPCODE(RETURN_RUN, IN, UNUSED, UNUSED) // ends a `do` block or a program: runs R[a] in its place if that is an action
