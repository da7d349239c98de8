// The element-wise opcodes of the kernel IR, as OPCODE(NAME, name, operands, dtypes).
//
// `dtypes` are those that the last operand may have. Unless a comment says otherwise, the other operands and the result
// have that dtype too. Integers wrap. No opcode can fail.
OPCODE(NEG, "neg", 1, OF_INTEGERS | OF_FLOATS | OF_COMPLEX)
OPCODE(ABS, "abs", 1, OF_ORDERED | OF_COMPLEX) // complex gives real
OPCODE(SIGN, "sign", 1, OF_ORDERED | OF_COMPLEX)
OPCODE(SQUARE, "square", 1, OF_ORDERED | OF_COMPLEX)
OPCODE(SQRT, "sqrt", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(RSQRT, "rsqrt", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(HALF_POWER, "half_power", 1, OF_FLOATS) // SQRT, but as POW has it: inf at -inf, and 0 at -0
OPCODE(EXP, "exp", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(EXPM1, "expm1", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(LOG, "log", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(LOG1P, "log1p", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(LOG2, "log2", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(LOG10, "log10", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(SIN, "sin", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(COS, "cos", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(TAN, "tan", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(ASIN, "asin", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(ACOS, "acos", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(ATAN, "atan", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(SINH, "sinh", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(COSH, "cosh", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(TANH, "tanh", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(ERF, "erf", 1, OF_FLOATS)
OPCODE(ERFINV, "erfinv", 1, OF_FLOATS)
OPCODE(NORMAL_CDF, "normal_cdf", 1, OF_FLOATS)
OPCODE(LGAMMA, "lgamma", 1, OF_FLOATS)
OPCODE(DIGAMMA, "digamma", 1, OF_FLOATS)
OPCODE(FLOOR, "floor", 1, OF_ORDERED)
OPCODE(CEIL, "ceil", 1, OF_ORDERED)
OPCODE(ROUND, "round", 1, OF_ORDERED) // ties to even
OPCODE(RELU, "relu", 1, OF_ORDERED)
OPCODE(SIGMOID, "sigmoid", 1, OF_FLOATS | OF_COMPLEX)
OPCODE(SILU, "silu", 1, OF_FLOATS)
OPCODE(SOFTPLUS, "softplus", 1, OF_FLOATS)
OPCODE(GELU, "gelu", 1, OF_FLOATS)
OPCODE(GELU_TANH, "gelu_tanh", 1, OF_FLOATS)
OPCODE(REAL, "real", 1, OF_ORDERED | OF_COMPLEX) // complex gives real
OPCODE(IMAG, "imag", 1, OF_ORDERED | OF_COMPLEX) // complex gives real
OPCODE(CONJ, "conj", 1, OF_ORDERED | OF_COMPLEX)
// To any numeric dtype. Float to integer truncates and saturates, and NaN gives 0. Complex to real drops a part.
OPCODE(CAST, "cast", 1, OF_ORDERED | OF_COMPLEX | OF_TIMES) // datetime only to and from i64, bit for bit
OPCODE(NOT, "not", 1, OF_BOOLS | OF_INTEGERS)               // logical on bool, bitwise on integers, as are AND and OR
OPCODE(ADD, "add", 2, OF_ORDERED | OF_COMPLEX)              // `or` on bool
OPCODE(SUB, "sub", 2, OF_INTEGERS | OF_FLOATS | OF_COMPLEX)
OPCODE(MUL, "mul", 2, OF_ORDERED | OF_COMPLEX) // `and` on bool
OPCODE(DIV, "div", 2, OF_FLOATS | OF_COMPLEX)
OPCODE(FLOOR_DIV, "floor_div", 2, OF_INTEGERS | OF_FLOATS) // an integer divided by 0 gives 0, as in MOD
OPCODE(MOD, "mod", 2, OF_INTEGERS | OF_FLOATS)
// An integer to a negative power gives 0, unless it is 1 or -1.
OPCODE(POW, "pow", 2, OF_INTEGERS | OF_FLOATS | OF_COMPLEX)
OPCODE(MAXIMUM, "maximum", 2, OF_ORDERED | OF_TIMES) // NaN wins, as in MINIMUM
OPCODE(MINIMUM, "minimum", 2, OF_ORDERED | OF_TIMES)
OPCODE(ATAN2, "atan2", 2, OF_FLOATS)
OPCODE(AND, "and", 2, OF_BOOLS | OF_INTEGERS)
OPCODE(OR, "or", 2, OF_BOOLS | OF_INTEGERS)
OPCODE(COMPLEX, "complex", 2, OF_FLOATS)                   // two reals give a complex
OPCODE(SCALE, "scale", 2, OF_ORDERED | OF_COMPLEX)         // a * b, but 0 wherever a is 0
OPCODE(UNSCALE, "unscale", 2, OF_FLOATS | OF_COMPLEX)      // a / b, but 0 wherever a is 0
OPCODE(RELU_GRAD, "relu_grad", 2, OF_INTEGERS | OF_FLOATS) // a where b > 0, else 0
OPCODE(POLYGAMMA, "polygamma", 2, OF_FLOATS)               // the b-th derivative of digamma at a, for a whole b >= 1
OPCODE(WHERE, "where", 3, OF_ANY)                          // a is bool, and chooses b or else c

// The rest give bool.
OPCODE(IS_NAN, "is_nan", 1, OF_ORDERED | OF_COMPLEX | OF_TIMES)
OPCODE(IS_INF, "is_inf", 1, OF_ORDERED | OF_COMPLEX)
OPCODE(IS_FINITE, "is_finite", 1, OF_ORDERED | OF_COMPLEX)
OPCODE(EQUAL, "equal", 2, OF_ANY)
OPCODE(NOT_EQUAL, "not_equal", 2, OF_ANY)
OPCODE(LESS, "less", 2, OF_ORDERED | OF_STRINGS | OF_TIMES)
OPCODE(LESS_EQUAL, "less_equal", 2, OF_ORDERED | OF_STRINGS | OF_TIMES)
OPCODE(ADD_OVERFLOWS, "add_overflows", 2, OF_I64)
OPCODE(SUB_OVERFLOWS, "sub_overflows", 2, OF_I64)
OPCODE(MUL_OVERFLOWS, "mul_overflows", 2, OF_I64)
OPCODE(POW_OVERFLOWS, "pow_overflows", 2, OF_I64)
