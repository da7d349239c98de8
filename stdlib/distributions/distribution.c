// Making a distribution, and finding its fields and formulas.
#include "stdlib/distributions/distribution.h"

#include <stdio.h>
#include <string.h>

#include "interpreter/display/show.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/native.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/view.h"

enum { MAX_WRAPPING = 32 };

Distribution *arg_distribution(const Invocation *call, int i) {
    Value value = call->args[i];
    if (value.kind == VALUE_NATIVE && value.as.native->class->field == distribution_field)
        return (Distribution *)value.as.native;
    arg_fail_kind(call, i, "a distribution");
    return NULL;
}

Value family_entry(Vm *vm, const Family *family, const char *key) {
    Value formulas = library_script_get(vm, family->script, family->native.name + strlen(FAMILY_PREFIX));
    if (value_failed(formulas))
        return FAILED;
    const Value *found = record_find(formulas.as.record, key);
    Value entry = found ? value_retain(*found) : ABSENT;
    value_release(formulas);
    return entry;
}

Value distribution_call(Vm *vm, Distribution *d, const char *key, Value argument) {
    Value function = value_failed(argument) ? FAILED : family_entry(vm, distribution_family(d), key);
    if (function.kind == VALUE_ABSENT)
        return value_fail("`%s` has no formula for `%s`", d->native.class->name, key);
    if (value_failed(function))
        return FAILED;
    Value result = vm_call(vm, function, (Value[]){value_native(d), argument}, argument.kind == VALUE_ABSENT ? 1 : 2);
    value_release(function);
    return result;
}

static Value has_entry(Vm *vm, const Distribution *d, const char *key) {
    Value entry = family_entry(vm, distribution_family(d), key);
    value_release(entry);
    return value_failed(entry) ? FAILED : value_bool(entry.kind != VALUE_ABSENT);
}

Value distribution_field(Vm *vm, Native *self, const char *name) {
    Distribution *d = (Distribution *)self;
    const Value *parameter = record_find(self->held[0].as.record, name);
    if (parameter)
        return value_retain(*parameter);
    if (strcmp(name, "batch_shape") == 0)
        return value_shape(&d->batch);
    if (strcmp(name, "event_shape") == 0)
        return value_shape(&d->event);
    if (strcmp(name, "has_rsample") == 0)
        return has_entry(vm, d, "rsample");
    if (strcmp(name, "has_enumerate_support") == 0)
        return has_entry(vm, d, "enumerate");
    if (strcmp(name, "_dtype") == 0)
        return value_dtype(d->dtype);
    if (strcmp(name, "_noise") == 0)
        return value_dtype(d->dtype == TS_F64 ? TS_F64 : TS_F32);
    for (const char *const *field = self->class->fields; *field; field++)
        if (strcmp(name, *field) == 0)
            return distribution_call(vm, d, name, ABSENT);
    return ABSENT;
}

// Finds the float type and, if they broadcast, the shape that the parameters share. Those that are none are NULL.
static bool common_form(Invocation *call, int count, Tensor **parameters, TensorType *form) {
    const Family *family = call->data;
    *form = (TensorType){.type = {TS_F64, true}};
    for (int i = 0; i < count; i++) {
        bool optional = i >= call->builtin->info.signature.required;
        if (optional ? !arg_optional_tensor(call, i, &parameters[i]) : !(parameters[i] = arg_tensor(call, i)))
            return false;
        if (!parameters[i])
            continue;
        if (ts_is_complex(parameters[i]->dtype) || parameters[i]->dtype == TS_STR)
            return arg_fail(call, i, "real numbers");
        if (!ts_promote_types(form->type, ts_inexact_type(ts_type(parameters[i])), &form->type))
            return false;
        if (family->parameters == PARAMETERS_BROADCAST &&
            !ts_shape_broadcast(&form->shape, &parameters[i]->shape, &form->shape))
            return false;
    }
    return true;
}

// Replaces the arguments as the family wants them, and finds the dtype of its samples.
static bool prepare_parameters(Invocation *call, int count, DType *dtype) {
    const Family *family = call->data;
    Tensor *parameters[SIGNATURE_MAX_PARAMETERS] = {0};
    TensorType form;
    if (!common_form(call, count, parameters, &form))
        return false;
    for (int i = 0; i < count; i++) {
        if (!parameters[i])
            continue;
        Tensor *x = ts_convert(parameters[i], form.type);
        if (x && family->parameters == PARAMETERS_BROADCAST && !ts_shape_equal(&x->shape, &form.shape))
            x = ts_broadcast_to(ts_tmp(x), &form.shape);
        Value prepared = value_tensor(x);
        if (value_failed(prepared))
            return false;
        value_replace(&call->args[i], prepared);
    }
    *dtype = form.type.weak ? TS_F32 : form.type.dtype;
    return true;
}

static bool prepare_wrapped(Invocation *call, Distribution *d) {
    const Distribution *base = arg_distribution(call, 0);
    int64_t count;
    if (!base || !arg_int_from(call, 1, 0, &count))
        return false;
    d->dtype = base->dtype;
    d->depth = base->depth + 1;
    return d->depth <= MAX_WRAPPING || ts_fail("distributions can be nested at most %d deep", MAX_WRAPPING);
}

static bool make(Invocation *call, Distribution *d) {
    const Family *family = call->data;
    int count = call->builtin->info.signature.count;
    if (!arg_bool(call, count - 1, &d->validate) ||
        !(family->parameters == PARAMETERS_WRAPPED ? prepare_wrapped(call, d)
                                                   : prepare_parameters(call, count - 1, &d->dtype)))
        return false;
    Value made = family_entry(call->vm, family, "make");
    if (!value_failed(made))
        value_replace(&made, vm_call(call->vm, made, call->args, (size_t)count));
    if (value_failed(made))
        return false;
    const Value *items = made.as.tuple->items;
    d->native.held[0] = value_retain(items[0]);
    bool ok = value_to_shape(items[1], &d->batch) && value_to_shape(items[2], &d->event);
    value_release(made);
    return ok;
}

Value distribution_construct(Invocation *call) {
    const Family *family = call->data;
    Distribution *d = native_new(&family->native, sizeof *d, NULL, 1);
    if (d && !make(call, d)) {
        value_release(value_native(d));
        return FAILED;
    }
    return value_native(d);
}

// Fails, showing the part of x at a row-major position among its first `rank` axes.
static Tensor *refuse(Tensor *x, int rank, int64_t position, const char *claim) {
    Shape place = {.rank = rank};
    for (int axis = rank - 1; axis >= 0; axis--) {
        place.dim[axis] = position % ts_dim(x, axis);
        position /= ts_dim(x, axis);
    }
    TmpMark mark = ts_tmp_mark();
    for (int axis = 0; axis < rank; axis++)
        x = ts_tmp(ts_select(x, 0, place.dim[axis]));
    Value part = value_tensor(ts_tmp_end(mark, ts_retain(x)));
    if (value_failed(part))
        return NULL;
    ts_error_set(TS_INVALID, "%s, but %s%s%sit is %s", claim, rank ? "at " : "", rank ? TS_SHOW(&place) : "",
                 rank ? " " : "", SHOW(part));
    value_release(part);
    return NULL;
}

Tensor *distribution_require(Tensor *x, Tensor *ok, const char *subject, const char *requirement) {
    if (!x || !ok)
        return NULL;
    char claim[160];
    if (ok->symbolic) {
        snprintf(claim, sizeof claim, "%s must be %s", subject, requirement);
        TmpMark mark = ts_tmp_mark();
        return ts_tmp_end(mark, ts_unless(x, ts_tmp(ts_not(ok)), claim));
    }
    Tensor *flags = ts_values(ok);
    if (!flags)
        return NULL;
    const char *wrong = flags->size ? memchr(flags->data, false, (size_t)flags->size) : NULL;
    int64_t position = wrong ? wrong - flags->data : -1;
    ts_release(flags);
    if (position < 0)
        return ts_retain(x);
    snprintf(claim, sizeof claim, "%s must be %s", subject, requirement);
    // A parameter is checked after broadcasting, but a value may still have fewer axes than the verdict on it.
    bool aligned = ts_rank(x) >= ts_rank(ok);
    for (int axis = 0; aligned && axis < ts_rank(ok); axis++)
        aligned = ts_dim(x, axis) == ts_dim(ok, axis);
    return refuse(x, aligned ? ts_rank(ok) : 0, position, claim);
}
