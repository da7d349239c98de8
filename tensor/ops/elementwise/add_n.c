// The sum of many tensors.
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/sparse.h"

// Up to this many terms are added in a row, which fuses into one pass.
enum { RUN_TERMS = 8 };

// A sparse term is left as it is, since a conversion would make it dense.
static Tensor *convert_term(Tensor *term, ElementType type) {
    if (ts_is_sparse(term) && ts_is_float(term->dtype) && ts_is_float(type.dtype))
        return ts_retain(term);
    return ts_coerce(term, type);
}

// Takes over both.
static Tensor *add_parts(Tensor *a, Tensor *b) {
    Tensor *total = ts_add(a, b);
    ts_release(a);
    ts_release(b);
    return total;
}

// Adding by halves makes the error grow with the logarithm of the count, and not with the count.
static Tensor *add_by_halves(Tensor *const *terms, int count, ElementType type) {
    if (count > RUN_TERMS) {
        int half = count / 2;
        Tensor *first = add_by_halves(terms, half, type);
        if (!first)
            return NULL;
        return add_parts(first, add_by_halves(terms + half, count - half, type));
    }
    Tensor *total = convert_term(terms[0], type);
    for (int i = 1; total && i < count; i++)
        total = add_parts(total, convert_term(terms[i], type));
    return total;
}

// Only the total must fit.
static Tensor *add_weak_integers(Tensor *const *terms, int count) {
    Tensor *total = ts_tmp(add_by_halves(terms, count, ts_strong(TS_I64)));
    Tensor *estimate = ts_tmp(add_by_halves(terms, count, ts_strong(TS_F64)));
    return ts_unless_wrapped(tmp_convert(total, ts_weak(TS_I64)), estimate);
}

Tensor *ts_add_n(Tensor *const *terms, int count) {
    assert(count > 0);
    ElementType type;
    if (!ts_common_type(terms, count, &type))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (type.weak && type.dtype == TS_I64)
        return ts_tmp_end(mark, add_weak_integers(terms, count));
    // Two terms are rounded only once anyway.
    ElementType working = ts_working_type(type);
    if (count > 2 && ts_is_inexact(type.dtype))
        working.dtype = ts_is_complex(type.dtype) ? TS_C128 : TS_F64;
    return ts_tmp_end(mark, ts_convert(ts_tmp(add_by_halves(terms, count, working)), type));
}
