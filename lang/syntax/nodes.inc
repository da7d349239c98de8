// The kinds of syntax node: NODE(name, as a listing shows it). Each comment gives the node's value and its children.

NODE(NONE, "none")
NODE(BOOLEAN, "boolean")     // integer
NODE(INTEGER, "integer")     // integer
NODE(FLOAT, "float")         // real
NODE(IMAGINARY, "imaginary") // real
NODE(STRING, "string")       // symbol
NODE(FORMAT, "format")       // STRINGs and HOLEs
NODE(HOLE, "hole")           // symbol: the format spec; the expression
NODE(NAME, "name")           // symbol

NODE(TENSOR, "tensor") // expressions and SPREADs
NODE(TUPLE, "tuple")   // expressions and SPREADs
NODE(RECORD, "record") // FIELDs and SPREADs
NODE(FIELD, "field")   // symbol: the key; the expression
NODE(SPREAD, "spread") // the expression
NODE(NAMED, "named")   // an argument's name and its expression, or a parameter's pattern and its default

// A run of operators is one node, so that a long sum is not a deep tree.
NODE(CHAIN, "chain")         // the first operand, then the OPERATIONs to apply in turn
NODE(OPERATION, "operation") // op; the right operand
NODE(AND, "and")             // operands
NODE(OR, "or")               // operands
NODE(NOT, "not")             // the operand
NODE(NEGATE, "negate")       // the operand
NODE(INVERT, "invert")       // the operand
NODE(RUN, "run")             // the operand of `!`

NODE(CALL, "call")     // the callee, then expressions, SPREADs and NAMEDs
NODE(MEMBER, "member") // symbol; the operand
NODE(INDEX, "index")   // the operand, then expressions, SLICEs and ELLIPSISes
NODE(WITH, "with")     // the operand, a path, and the new part, or for `+=` and the like an OPERATION on the old one
NODE(WHOLE, "whole")   // where a path starts: a path is MEMBERs and INDEXes of this
NODE(SLICE, "slice")   // start, stop and step, each NONE if it was left out
NODE(ELLIPSIS, "ellipsis")
NODE(MATCHED, "matched") // what a pattern gives to a path in it; integer: the code generator's register for that

NODE(FUNCTION, "function") // parameters (patterns, NAMEDs and a SPREAD), then the body
NODE(DO, "do")             // a BLOCK
NODE(IF, "if")             // a condition and a BLOCK for each branch, then the BLOCK of `else`, if there is one
NODE(BLOCK, "block")       // statements

// The statements that are not expressions. A pattern is a NAME, a TUPLE or a RECORD.
// `x[i] = v` is read as the BIND `x = x with [i] = v`, and `x += v` as `x = x + v`.
// A path in the pattern of a BIND is read as such a BIND too, whose new part is MATCHED.
NODE(BIND, "bind")       // a pattern and an expression
NODE(PERFORM, "perform") // a pattern and the expression after `<-`
NODE(DEFINE, "define")   // a NAME and a FUNCTION
NODE(IMPORT, "import")   // a NAME and the path, a STRING
NODE(FOR, "for")         // a pattern, an expression and a BLOCK
NODE(WHILE, "while")     // a condition and a BLOCK
NODE(BREAK, "break")
NODE(CONTINUE, "continue")
NODE(RETURN, "return") // the expression, which is NONE if it was left out
