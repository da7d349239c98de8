// The loops of simple arithmetic on the 16-bit type HALF. Each gives what the loop of f32 does between two casts.

#define H(name) ISA_PASTE(HALF, name)

// From an expression in the vectors x and y, of f32.
#define HALF_LOOP(name, operands, expression)                                                \
    ALWAYS_INLINE VecF32 H(name)(VecF32 x, MAYBE_UNUSED VecF32 y) {                          \
        return expression;                                                                   \
    }                                                                                        \
    LOOP_FUNCTION(H(name##_loop)) {                                                          \
        const uint16_t *left = a;                                                            \
        const uint16_t *right = (operands) == 2 ? b : a;                                     \
        int64_t i = 0;                                                                       \
        for (; i + HALF_LANES <= n; i += HALF_LANES) {                                       \
            WidenedHalves x = H(load_widened)(left + i);                                     \
            WidenedHalves y = H(load_widened)(right + i);                                    \
            WidenedHalves result = {H(name)(x.first, y.first), H(name)(x.second, y.second)}; \
            H(store_narrowed)((uint16_t *)out + i, result);                                  \
        }                                                                                    \
        if (i < n)                                                                           \
            finish_halves(H(name##_loop), (uint16_t *)out + i, left + i, right + i, n - i);  \
    }

HALF_LOOP(neg, 1, -x)
HALF_LOOP(abs, 1, f32_abs(x))
HALF_LOOP(square, 1, (x * x))
HALF_LOOP(relu, 1, f32_relu(x))
HALF_LOOP(add, 2, x + y)
HALF_LOOP(sub, 2, x - y)
HALF_LOOP(mul, 2, (x * y))
HALF_LOOP(div, 2, x / y)
HALF_LOOP(maximum, 2, f32_maximum(x, y))
HALF_LOOP(minimum, 2, f32_minimum(x, y))

static const Loop H(loops)[IR_OPCODE_COUNT] = {
    [IR_NEG] = H(neg_loop),         [IR_ABS] = H(abs_loop),         [IR_SQUARE] = H(square_loop),
    [IR_RELU] = H(relu_loop),       [IR_ADD] = H(add_loop),         [IR_SUB] = H(sub_loop),
    [IR_MUL] = H(mul_loop),         [IR_DIV] = H(div_loop),         [IR_MAXIMUM] = H(maximum_loop),
    [IR_MINIMUM] = H(minimum_loop), [IR_WHERE] = bits16_where_loop,
};

#undef H
#undef HALF
#undef HALF_LOOP
