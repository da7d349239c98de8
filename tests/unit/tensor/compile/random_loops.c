// Random programs with loops and branches give the same plainly, in the interpreter of plans, and in native code.
//
// Their numbers stay small and whole, so every order of summing gives the same.
#include <stdlib.h>

#include "tensor/ops/index/index.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/sort.h"
#include "tests/unit/tensor/compile/tracing.h"
#include "tests/unit/test.h"

// Two of each: weak integers, numbers, vectors, square matrices, and vectors too long for native code to sweep.
enum { INTEGER = 0, NUMBER = 2, VECTOR = 4, MATRIX = 6, LONG = 8, VARIABLE_COUNT = 10 };
enum { LONG_LENGTH = 2100, SWAPPED_LENGTH = 40000, MODULUS = 7, PROGRAMS = 12 };

// The low bits of a seed say how deep a block lies.
enum { DEPTH_MASK = 3 };

typedef struct {
    Variables *variables;
    Tensor *round;
    uint64_t state;
} Author;

static int choose(Author *author, int limit) {
    author->state = author->state * 6364136223846793005U + 1442695040888963407U;
    return (int)(author->state >> 33) % limit;
}

static Tensor **variable(Author *author, int kind) {
    return &author->variables->at[kind + choose(author, 2)];
}

static Tensor *any(Author *author, int kind) {
    return *variable(author, kind);
}

static Tensor *position(Author *author, int64_t length) {
    Tensor *sum = tmp_add(any(author, INTEGER), author->round);
    Tensor *wrapped = ts_tmp(ts_mod(sum, tmp_int(length)));
    return choose(author, 3) ? wrapped : tmp_sub(wrapped, tmp_int(length));
}

static Tensor *reduce(Author *author, Tensor *x, Axes axes) {
    switch (choose(author, 4)) {
    case 0: return ts_tmp(ts_amax(x, axes, false));
    case 1: return ts_tmp(ts_amin(x, axes, false));
    case 2: return ts_tmp(ts_sum(tmp_square(x), axes, false));
    default: return ts_tmp(ts_sum(x, axes, false));
    }
}

static Tensor *new_number(Author *author) {
    Tensor *x = any(author, VECTOR + 2 * choose(author, 3));
    if (choose(author, 2) == 0 && ts_rank(x) == 1)
        return tmp_at(x, position(author, ts_dim(x, 0)));
    return reduce(author, x, TS_EVERY_AXIS);
}

static Tensor *new_vector(Author *author) {
    Tensor *v = any(author, VECTOR);
    Tensor *m = any(author, MATRIX);
    int64_t n = ts_dim(v, 0);
    Tensor *ids = ts_tmp(ts_mod(tmp_mul(tmp_range(0, n, 1), any(author, INTEGER)), tmp_int(n)));
    Tensor *parts[] = {ts_tmp(ts_slice(v, 0, 1, n - 1, 1)), tmp_expand_dims(any(author, NUMBER), 0)};
    switch (choose(author, 9)) {
    case 0: return tmp_at(m, position(author, n));
    case 1: return ts_tmp(ts_matmul(m, v));
    case 2: return reduce(author, m, ts_only_axis(choose(author, 2)));
    case 3: return ts_tmp(ts_concat(parts, 2, 0));
    case 4: return tmp_at(any(author, LONG), ids);
    case 5: return ts_tmp(ts_scatter_add(v, tmp_expand_dims(ids, 1), any(author, VECTOR), false));
    case 6: return ts_tmp(ts_gather(m, position(author, n), 1));
    case 7: return tmp_convert(ts_tmp(ts_argmax(m, choose(author, 2))), ts_type(v));
    default: return tmp_add(v, ts_tmp(ts_slice(any(author, VECTOR), 0, n - 1, n, -1)));
    }
}

static Tensor *new_matrix(Author *author) {
    Tensor *a = any(author, MATRIX);
    Tensor *b = any(author, MATRIX);
    bool transposes = choose(author, 2);
    switch (choose(author, 4)) {
    case 0: return ts_tmp(ts_matmul_transposed(a, b, transposes, choose(author, 2)));
    case 1: return tmp_add(a, ts_tmp(ts_mat_transpose(b)));
    case 2: return tmp_where(tmp_less(a, b), a, any(author, VECTOR));
    default: return tmp_mul(a, tmp_expand_dims(any(author, VECTOR), transposes));
    }
}

static void assign(Author *author, int kind, Tensor *value) {
    ASSERT_OK(value);
    Tensor **x = variable(author, kind);
    *x = tmp_convert(ts_tmp(ts_mod(value, tmp_int(MODULUS))), ts_type(*x));
}

static void update(Author *author, int kind, int part) {
    Tensor **x = variable(author, kind);
    Tensor *i = position(author, ts_dim(*x, 0));
    *x = tmp_with(*x, i, any(author, part));
    ASSERT_OK(*x);
}

static void swap(Author *author) {
    Tensor **pair = &author->variables->at[2 * (size_t)choose(author, VARIABLE_COUNT / 2)];
    Tensor *first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

// These leave a variable as a view of another, or as the same tensor.
static void share(Author *author) {
    Tensor *x = any(author, VECTOR + 2 * choose(author, 3));
    int kind = ts_rank(x) == 2 ? MATRIX : x->size >= LONG_LENGTH ? LONG : VECTOR;
    switch (choose(author, 3)) {
    case 0: *variable(author, kind) = x; break;
    case 1: *variable(author, kind) = ts_tmp(ts_slice(x, 0, ts_dim(x, 0) - 1, ts_dim(x, 0), -1)); break;
    default: *variable(author, kind == MATRIX ? VECTOR : NUMBER) = ts_tmp(ts_select(x, 0, 0)); break;
    }
}

static void random_block(Variables *variables, Tensor *round, uint64_t seed);

static void other_block(Variables *variables, Tensor *round, uint64_t seed) {
    random_block(variables, round, seed ^ 0x5555555555555500U);
}

static void random_statement(Author *author, int depth) {
    int kind = choose(author, depth < DEPTH_MASK ? 15 : 12);
    uint64_t seed = (author->state & ~(uint64_t)DEPTH_MASK) + (uint64_t)depth + 1;
    Tensor *a = any(author, INTEGER);
    Tensor *x = any(author, NUMBER);
    switch (kind) {
    case 0: assign(author, INTEGER, tmp_add(tmp_mul(a, tmp_int(3)), tmp_convert(x, ts_type(a)))); break;
    case 1: assign(author, NUMBER, tmp_add(new_number(author), tmp_convert(author->round, ts_type(x)))); break;
    case 2:
    case 3: assign(author, VECTOR, tmp_add(new_vector(author), x)); break;
    case 4: assign(author, MATRIX, tmp_add(new_matrix(author), x)); break;
    case 5: assign(author, LONG, tmp_add(any(author, LONG), x)); break;
    case 6: update(author, VECTOR, NUMBER); break;
    case 7: update(author, MATRIX, choose(author, 2) ? VECTOR : NUMBER); break;
    case 8: update(author, LONG, NUMBER); break;
    case 9: swap(author); break;
    case 10:
    case 11: share(author); break;
    case 12: test_for(author->variables, choose(author, 4), random_block, seed); break;
    default: test_if(author->variables, tmp_less(a, x), author->round, random_block, other_block, seed); break;
    }
}

static void random_block(Variables *variables, Tensor *round, uint64_t seed) {
    Author author = {variables, round, seed};
    int depth = seed & DEPTH_MASK;
    for (int left = depth == 0 ? 8 : choose(&author, 5); left > 0; left--)
        random_statement(&author, depth);
}

static void random_program(Variables *variables, Tensor *round, uint64_t seed) {
    (void)round;
    test_for(variables, 5, random_block, seed & ~(uint64_t)DEPTH_MASK);
}

static Variables random_variables(int64_t long_length) {
    static const int64_t lengths[] = {2, 3, 4, 5, 8, 11, 27};
    DType dtype = (DType[]){TS_F64, TS_F32, TS_I32}[test_below(3)];
    int64_t n = lengths[test_below(sizeof lengths / sizeof *lengths)];
    const Shape shapes[] = {{0}, {0}, {1, {n}}, {2, {n, n}}, {1, {long_length}}};
    Variables variables = {.count = VARIABLE_COUNT};
    for (int i = 0; i < VARIABLE_COUNT; i++) {
        Tensor *x = ts_tmp(ts_new(i < NUMBER ? (ElementType){TS_I64, true} : ts_strong(dtype), &shapes[i / 2]));
        for (int64_t k = 0; k < x->size; k++)
            ts_store_f64(x->dtype, ts_element(x, k), (double)test_below(MODULUS));
        variables.at[i] = x;
    }
    return variables;
}

TEST(random_programs_agree_in_every_tier) {
    const char *wanted = getenv("TSL_EFFORT");
    for (long left = PROGRAMS * (wanted ? strtol(wanted, NULL, 10) : 1); left > 0; left--) {
        TmpMark mark = ts_tmp_mark();
        // A loop that swaps its values is not compiled.
        bool may_swap = left % 3 == 0;
        Variables start = random_variables(may_swap ? SWAPPED_LENGTH : LONG_LENGTH);
        uint64_t seed = test_random();
        Variables expected = start;
        ASSERT_OK(test_run(PLAINLY, &expected, random_program, seed));
        for (Tier tier = INTERPRETED; tier < TIER_COUNT; tier++) {
            if (may_swap && tier == NATIVELY)
                continue;
            Variables actual = start;
            ASSERT_OK(test_run(tier, &actual, random_program, seed));
            for (int i = 0; i < VARIABLE_COUNT; i++)
                test_same(actual.at[i], expected.at[i], 0);
        }
        ts_tmp_end(mark, NULL);
    }
}
END_TEST
