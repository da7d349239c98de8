// The gradient of a C function.
#include "tensor/api/convert.h"
#include "tensor/graph/scope.h"
#include "tensor/ops/shape/view.h"
#include "tensor/transforms/gradient.h"

static bool track_parameters(const GradientScope *scope, tsl_tensor *const *parameters, int count, Tensor **roots) {
    for (int i = 0; i < count; i++) {
        Tensor *x = inner(parameters[i]);
        if (x && !ts_is_inexact(x->dtype))
            return ts_fail("parameter %d is %s, which has no gradient", i, ts_dtype_name(x->dtype));
        roots[i] = ts_tmp(ts_scope_root(scope, x));
        if (!roots[i])
            return false;
    }
    return true;
}

static Tensor *call_function(tsl_function *f, void *context, Tensor *const *roots, int count) {
    tsl_tensor **arguments = ts_alloc_array((size_t)count, sizeof(tsl_tensor *));
    if (!arguments)
        return NULL;
    for (int i = 0; i < count; i++)
        arguments[i] = outer(roots[i]);
    size_t mark = tsl_tmp_mark();
    tsl_tensor *y = tsl_tmp_end(mark, f(arguments, context));
    ts_free(arguments);
    return inner(y);
}

// Calls the function with its parameters tracked, and sets `roots` to those.
static Tensor *tmp_record(tsl_function *f, void *context, tsl_tensor *const *parameters, int count, Tensor **roots) {
    GradientScope scope;
    ts_scope_open(&scope);
    Tensor *y = NULL;
    if (track_parameters(&scope, parameters, count, roots))
        y = call_function(f, context, roots, count);
    ts_scope_close(&scope);
    return ts_tmp(y);
}

static bool differentiate(Tensor *y, Tensor *const *roots, int count, Tensor **gradients) {
    if (!y)
        return false;
    if (y->size != 1 || ts_is_complex(y->dtype))
        return ts_fail("the function must give one real number, but gave %s%s", ts_dtype_name(y->dtype),
                       TS_SHOW(&y->shape));
    Tensor *seed = ts_tmp(ts_full(ts_type(y), &y->shape, 1));
    if (!seed)
        return false;
    Tape tape;
    bool ok = ts_tape_record(&tape, TAPE_GRADIENT, roots, (size_t)count, &y, 1);
    if (ok)
        ok = ts_backward(&tape, &seed, gradients);
    ts_tape_free(&tape);
    return ok;
}

// A result keeps its history only for the sake of an outer tsl_grad.
static tsl_tensor *hand_over(Tensor *x) {
    if (ts_is_traced(x))
        return outer(ts_retain(x));
    return outer(ts_detach(x));
}

// A parameter that the function did not use has no gradient in `found`, and gets zeros.
static bool hand_over_results(Tensor *y, Tensor *const *roots, Tensor *const *found, int count, tsl_tensor **value,
                              tsl_tensor **gradients) {
    for (int i = 0; i < count; i++) {
        if (found[i])
            gradients[i] = hand_over(found[i]);
        else
            gradients[i] = outer(ts_zeros_like(roots[i]));
        if (!gradients[i])
            return false;
    }
    if (!value)
        return true;
    *value = hand_over(y);
    return *value != NULL;
}

bool tsl_grad(tsl_function *f, void *context, tsl_tensor *const *parameters, int count, tsl_tensor **value,
              tsl_tensor **gradients) {
    if (value)
        *value = NULL;
    if (!ts_api_array(gradients, count, "gradients"))
        return false;
    for (int i = 0; i < count; i++)
        gradients[i] = NULL;
    if (!f)
        return ts_fail("the function is NULL");
    if (!ts_api_array(parameters, count, "parameters"))
        return false;
    Tensor **roots = ts_alloc_zeroed(2 * (size_t)count, sizeof(Tensor *));
    if (!roots)
        return false;

    Tensor **found = roots + count;
    size_t mark = tsl_tmp_mark();
    Tensor *y = tmp_record(f, context, parameters, count, roots);
    bool ok = differentiate(y, roots, count, found);
    if (ok)
        ok = hand_over_results(y, roots, found, count, value, gradients);
    for (int i = 0; !ok && i < count; i++) {
        tsl_release(gradients[i]);
        gradients[i] = NULL;
    }
    ts_release_all(found, (size_t)count);
    tsl_tmp_end(mark, NULL);
    ts_free(roots);
    return ok;
}
