// The `linalg` namespace.
#include "tensor/ops/linalg/linalg.h"

#include "interpreter/library/arguments.h"
#include "interpreter/values/tuple.h"

enum { MAX_FACTORS = 3 };

typedef struct {
    bool (*decompose)(Tensor *a, Tensor **results);
    size_t count;
} Decomposition;

static Value builtin_decompose(Invocation *call) {
    const Decomposition *decomposition = call->data;
    Tensor *factors[MAX_FACTORS];
    if (!decomposition->decompose(arg_tensor(call, 0), factors))
        return FAILED;
    Value items[MAX_FACTORS];
    for (size_t i = 0; i < decomposition->count; i++)
        items[i] = value_tensor(factors[i]);
    return tuple_of(items, decomposition->count);
}

static Value builtin_solve_triangular(Invocation *call) {
    Tensor *a, *b;
    bool lower;
    if (!arg_required_tensor(call, 0, &a) || !arg_required_tensor(call, 1, &b) || !arg_bool(call, 2, &lower))
        return FAILED;
    return value_tensor(ts_solve_triangular(a, b, lower));
}

static const LibraryRow rows[] = {
    {.signature = "linalg.solve(a, b)",
     .function = builtin_binary,
     .data = BINARY(ts_solve),
     .doc = "The `x` for which `a @ x` is `b`. `a` is `[..., n, n]`, and `b` is a vector `[n]` or matrices "
            "`[..., n, k]`; the leading axes broadcast. A singular matrix is an error. Like all of `linalg`, it takes "
            "real and complex numbers, and gives NaN rather than an error for a matrix that holds NaN.",
     .example = "linalg.solve([[2, 1], [1, 3]], [4, 7])",
     .result = "[1.0, 2.0]"},
    {.signature = "linalg.solve_triangular(a, b, lower=true)",
     .function = builtin_solve_triangular,
     .doc = "As `linalg.solve`, by substitution. It reads only the lower triangle of `a`, or the upper one. A zero on "
            "the diagonal is an error.",
     .example = "linalg.solve_triangular([[2, 0], [1, 4]], [2, 9])",
     .result = "[1.0, 2.0]"},
    {.signature = "linalg.inv(a)",
     .function = builtin_unary,
     .data = UNARY(ts_inverse),
     .doc = "The inverse of each square matrix. A singular matrix is an error. To multiply by an inverse, "
            "`linalg.solve` is faster and more accurate.",
     .example = "linalg.inv([[2, 1], [1, 1]])",
     .result = "[[1.0, -1.0], [-1.0, 2.0]]"},
    {.signature = "linalg.det(a)",
     .function = builtin_unary,
     .data = UNARY(ts_det),
     .doc = "The determinant of each square matrix. Its derivatives hold at singular matrices too: the first three "
            "always, and all of them where the rank falls short by at most 3.",
     .example = "linalg.det([[1, 2], [3, 4]])",
     .result = "-2.0"},
    {.signature = "linalg.slogdet(a)",
     .function = builtin_decompose,
     .data = &(const Decomposition){ts_slogdet, 2},
     .doc = "`(sign, logarithm)` of each determinant, for those too large or small to hold. The logarithm is of the "
            "magnitude, and a complex sign has magnitude 1. A singular matrix gives `(0, -inf)`.",
     .example = "linalg.slogdet([[1, 2], [3, 4]])",
     .result = "(-1.0, 0.6931)"},
    {.signature = "linalg.cholesky(a)",
     .function = builtin_unary,
     .data = UNARY(ts_cholesky),
     .doc = "The lower triangular matrix that gives `a` when multiplied by its own conjugate transpose. It reads only "
            "the lower triangle of `a`, but the gradient is symmetric. A matrix that is not positive definite is an "
            "error.",
     .example = "linalg.cholesky([[4, 2], [2, 10]])",
     .result = "[[2.0, 0.0], [1.0, 3.0]]"},
    {.signature = "linalg.qr(a)",
     .function = builtin_decompose,
     .data = &(const Decomposition){ts_qr, 2},
     .doc = "`(q, r)` with `q @ r` equal to `a`. For `a` of shape `[..., m, n]` and `k` the lesser of `m` and `n`, `q` "
            "is `[..., m, k]` with orthonormal columns, and `r` is `[..., k, n]` and upper triangular. The gradient "
            "needs the first `k` columns of `a` to be independent, and is NaN if they are not.",
     .example = "linalg.qr([[3], [4]])",
     .result = "([[-0.6], [-0.8]], [[-5.0]])"},
    {.signature = "linalg.svd(a)",
     .function = builtin_decompose,
     .data = &(const Decomposition){ts_svd, 3},
     .doc =
         "The reduced singular value decomposition `(u, s, vt)`, with `u @ diag(s) @ vt` equal to `a`. `s` is real "
         "and falls. Where singular values repeat, a gradient through their vectors is NaN, but the values have one.",
     .example = "linalg.svd([[0, 2, 0], [3, 0, 0]])[1]",
     .result = "[3.0, 2.0]"},
    {.signature = "linalg.eigh(a)",
     .function = builtin_decompose,
     .data = &(const Decomposition){ts_eigh, 2},
     .doc = "`(values, vectors)` of each symmetric or Hermitian matrix: the eigenvalues rise, and the eigenvectors are "
            "columns, of either sign. It reads only the lower triangle, but the gradient is symmetric. Where "
            "eigenvalues repeat, a "
            "gradient through their vectors is NaN, but the values have one.",
     .example = "linalg.eigh([[2, 1], [1, 2]])[0]",
     .result = "[1.0, 3.0]"},
    {.signature = "linalg.lstsq(a, b)",
     .function = builtin_binary,
     .data = BINARY(ts_least_squares),
     .doc = "The `x` that brings `a @ x` nearest to `b`, and the shortest if there are several. `a` is `[..., m, n]`, "
            "of any rank, and `b` is `[m]` or `[..., m, k]`. It is computed in double precision, where singular values "
            "below `2.2e-16 * max(m, n)` of the largest count as zero. Its derivatives are those among matrices of the "
            "same rank.",
     .example = "linalg.lstsq([[1, 0], [1, 1], [1, 2]], [1, 2, 6])",
     .result = "[0.5, 2.5]"},
};

const LibraryTopic linalg_topic = LIBRARY_TOPIC("Linear algebra", rows);
