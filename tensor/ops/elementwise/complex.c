// Taking complex numbers apart and putting them together.
//
// As in PyTorch, the gradient for a complex input holds the derivatives by its real and by its imaginary part.
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/view.h"

static bool is_real(const Tensor *x) {
    return x && ts_is_real(x->dtype);
}

bool ts_infer_real(const Call *call, TensorType *out) {
    out->type.dtype = ts_real_dtype(call->in[0]->dtype);
    return true;
}

static bool complex_infer(const Call *call, TensorType *out) {
    out->type.dtype = ts_complex_dtype(call->in[0]->dtype);
    return true;
}

static Tensor *complex_reverse(Tensor *y, Tensor *dy, int i) {
    (void)y;
    if (i == 0)
        return ts_real(dy);
    return ts_imag(dy);
}

TS_OP(complex_op) = {.name = "complex",
                     .promotion = PROMOTE_KERNEL,
                     .infer = complex_infer,
                     .opcode = IR_COMPLEX,
                     .reverse = complex_reverse,
                     .linear = true};

Tensor *ts_complex(Tensor *real, Tensor *imaginary) {
    return TS_APPLY(&complex_op, NULL, real, imaginary);
}

static Tensor *real_reverse(Tensor *y, Tensor *dy, int i) {
    (void)y, (void)i;
    return ts_complex(dy, tmp_number(dy, 0));
}

TS_OP(real_op) = {.name = "real", .infer = ts_infer_real, .opcode = IR_REAL, .reverse = real_reverse, .linear = true};

Tensor *ts_real(Tensor *x) {
    if (is_real(x))
        return ts_retain(x);
    return TS_APPLY(&real_op, NULL, x);
}

static Tensor *imag_reverse(Tensor *y, Tensor *dy, int i) {
    (void)y, (void)i;
    return ts_complex(tmp_number(dy, 0), dy);
}

TS_OP(imag_op) = {.name = "imag", .infer = ts_infer_real, .opcode = IR_IMAG, .reverse = imag_reverse, .linear = true};

Tensor *ts_imag(Tensor *x) {
    if (is_real(x))
        return ts_zeros_like(x);
    return TS_APPLY(&imag_op, NULL, x);
}

static Tensor *conj_reverse(Tensor *y, Tensor *dy, int i) {
    (void)y, (void)i;
    return ts_conj(dy);
}

TS_OP(conj_op) = {.name = "conj", .opcode = IR_CONJ, .reverse = conj_reverse, .linear = true};

Tensor *ts_conj(Tensor *x) {
    if (is_real(x))
        return ts_retain(x);
    return TS_APPLY(&conj_op, NULL, x);
}
