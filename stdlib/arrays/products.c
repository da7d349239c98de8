// Products of tensors.
#include "interpreter/library/arguments.h"
#include "tensor/ops/products/einsum.h"
#include "tensor/ops/products/matmul.h"

static Value builtin_matmul(Invocation *call) {
    Tensor *a, *b;
    bool transpose_a, transpose_b;
    if (!arg_required_tensor(call, 0, &a) || !arg_required_tensor(call, 1, &b) || !arg_bool(call, 2, &transpose_a) ||
        !arg_bool(call, 3, &transpose_b))
        return FAILED;
    return value_tensor(ts_matmul_transposed(a, b, transpose_a, transpose_b));
}

static Value builtin_einsum(Invocation *call) {
    const char *spec = arg_text(call, 0);
    Tensor *const *operands;
    int count;
    if (!spec || !arg_tensors(call, 1, &operands, &count))
        return FAILED;
    return value_tensor(ts_einsum(spec, operands, count));
}

static const LibraryRow rows[] = {
    {.signature = "matmul(a, b, transpose_a=false, transpose_b=false)",
     .function = builtin_matmul,
     .doc = "The matrix product, also written `a @ b`. The last two axes are multiplied and the others broadcast. A "
            "vector is a row on the left and a column on the right. `transpose_a` and `transpose_b` first exchange an "
            "operand's last two axes, without a copy. It takes every numeric dtype. Factors of `f16` or `bf16` are "
            "read as they are, also beside `f32`, and their terms are summed in `f32`.",
     .example = "matmul([[1, 2], [3, 4]], [[1, 0], [1, 1]], transpose_b=true)",
     .result = "[[1, 3], [3, 7]]"},
    {.signature = "dot(a, b)",
     .function = builtin_binary,
     .data = BINARY(ts_dot),
     .doc = "The inner product of two vectors, without conjugation. In general it sums over the last axis of `a` and "
            "the last but one of `b`, and the result has the other axes of both. With a scalar it multiplies.",
     .example = "dot([1, 2, 3], [4, 5, 6])",
     .result = "32"},
    {.signature = "outer(a, b)",
     .function = builtin_binary,
     .data = BINARY(ts_outer),
     .doc = "The matrix of each element of `a` times each element of `b`. Both are flattened first.",
     .example = "outer([1, 2], [1, 10, 100])",
     .result = "[[1, 10, 100], [2, 20, 200]]"},
    {.signature = "einsum(spec, ...xs)",
     .function = builtin_einsum,
     .doc = "Einstein summation. `spec` names each operand's axes with letters, and after `->` those of the result; "
            "the product is summed over all other letters. Without `->`, the result has the letters that occur once, "
            "in alphabetical order. A letter repeated within an operand takes a diagonal, and `...` stands for the "
            "axes that have no letter, which broadcast. Operands are multiplied in pairs as matrices, in an order that "
            "keeps the work and the intermediate results small.",
     .example = "einsum(\"ij,j->i\", [[1, 2], [3, 4]], [1, 10])",
     .result = "[21, 43]"},
};

const LibraryTopic products_topic = LIBRARY_TOPIC("Linear algebra", rows);
