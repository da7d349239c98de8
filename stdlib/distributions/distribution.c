// Making a distribution, and finding its fields and formulas.
#include "stdlib/distributions/distribution.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "interpreter/display/show.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/native.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "tensor/core/precision.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/view.h"

enum { MAX_NESTING = 32 };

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
    assert(formulas.kind == VALUE_RECORD);
    const Value *found = record_find(formulas.as.record, key);
    Value entry = found ? value_retain(*found) : ABSENT;
    value_release(formulas);
    return entry;
}

Value distribution_call(Vm *vm, Distribution *d, const char *key, Value argument) {
    if (value_failed(argument))
        return FAILED;
    Value function = family_entry(vm, distribution_family(d), key);
    if (function.kind == VALUE_ABSENT)
        return value_fail("`%s` has no formula for `%s`", d->native.class->name, key);
    if (value_failed(function))
        return FAILED;
    size_t count = argument.kind == VALUE_ABSENT ? 1 : 2;
    Value result = vm_call(vm, function, (Value[]){value_native(d), argument}, count);
    value_release(function);
    return result;
}

static Value has_entry(Vm *vm, const Distribution *d, const char *key) {
    Value entry = family_entry(vm, distribution_family(d), key);
    if (value_failed(entry))
        return FAILED;
    bool found = entry.kind != VALUE_ABSENT;
    value_release(entry);
    return value_bool(found);
}

// Beside a 16-bit parameter, another may be kept in f32. Only the formulas see it so.
static Value parameter_value(const Distribution *d, Value kept) {
    bool is_wider = ts_is_half(d->dtype) && kept.kind == VALUE_TENSOR && kept.as.tensor->dtype == TS_F32;
    if (is_wider && !d->widened)
        return value_tensor(ts_cast(kept.as.tensor, d->dtype));
    return value_retain(kept);
}

Value distribution_field(Vm *vm, Native *self, const char *name) {
    Distribution *d = (Distribution *)self;
    const Value *parameter = record_find(self->held[0].as.record, name);
    if (parameter)
        return parameter_value(d, *parameter);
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
            return distribution_compute(vm, d, name, ABSENT);
    return ABSENT;
}

// Finds the float type and, if they broadcast, the shape that the parameters share. Those that are none stay NULL.
static bool common_form(Invocation *call, int count, Tensor **parameters, TensorType *form) {
    const Family *family = call->data;
    *form = (TensorType){.type = {TS_F64, true}};
    for (int i = 0; i < count; i++) {
        bool optional = i >= call->builtin->info.signature.required;
        if (optional && arg_is_none(call, i))
            continue;
        if (!arg_required_tensor(call, i, &parameters[i]))
            return false;
        if (!ts_is_real(parameters[i]->dtype))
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
static bool prepare_parameters(Invocation *call, int count, Distribution *d) {
    const Family *family = call->data;
    Tensor *parameters[SIGNATURE_MAX_PARAMETERS] = {0};
    TensorType form;
    if (!common_form(call, count, parameters, &form))
        return false;
    for (int i = 0; i < count; i++) {
        if (!parameters[i])
            continue;
        // A plain number is not rounded to 16 bits before it is used.
        bool has_dtype = parameters[i]->dtype == form.type.dtype;
        Tensor *x = ts_convert(parameters[i], has_dtype ? form.type : ts_working_type(form.type));
        if (x && family->parameters == PARAMETERS_BROADCAST && !ts_shape_equal(&x->shape, &form.shape))
            x = ts_broadcast_to(ts_tmp(x), &form.shape);
        Value prepared = value_tensor(x);
        if (value_failed(prepared))
            return false;
        value_replace(&call->args[i], prepared);
    }
    d->dtype = ts_strengthened_dtype(form.type);
    d->weak = form.type.weak;
    return true;
}

static bool prepare_wrapped(Invocation *call, Distribution *d) {
    const Distribution *base = arg_distribution(call, 0);
    int64_t count;
    if (!base || !arg_int_from(call, 1, 0, &count))
        return false;
    d->dtype = base->dtype;
    d->depth = base->depth + 1;
    if (d->depth > MAX_NESTING)
        return ts_fail("distributions can be nested at most %d deep", MAX_NESTING);
    return true;
}

// `count` leaves out the last argument, `validate`.
static bool prepare_arguments(Invocation *call, int count, Distribution *d) {
    const Family *family = call->data;
    if (family->parameters == PARAMETERS_WRAPPED)
        return prepare_wrapped(call, d);
    return prepare_parameters(call, count, d);
}

// Takes in what the family's `make` gave.
static bool store_made(Distribution *d, Value made) {
    assert(made.kind == VALUE_TUPLE && made.as.tuple->count == 3);
    const Value *items = made.as.tuple->items;
    assert(items[0].kind == VALUE_RECORD);
    d->native.held[0] = value_retain(items[0]);
    return value_to_shape(items[1], &d->batch) && value_to_shape(items[2], &d->event);
}

static bool make(Invocation *call, Distribution *d) {
    int count = call->builtin->info.signature.count;
    if (!arg_bool(call, count - 1, &d->validate) || !prepare_arguments(call, count - 1, d))
        return false;
    Value function = family_entry(call->vm, call->data, "make");
    Value made = vm_call(call->vm, function, call->args, (size_t)count);
    value_release(function);
    if (value_failed(made))
        return false;
    bool ok = store_made(d, made);
    value_release(made);
    return ok;
}

Value distribution_construct(Invocation *call) {
    const Family *family = call->data;
    Distribution *d = native_new(&family->native, sizeof *d, NULL, 1);
    if (!d)
        return FAILED;
    if (!make(call, d))
        return value_abandon(value_native(d));
    return value_native(d);
}

// Fails, showing the part of x at a row-major position among its first `rank` axes.
static Tensor *fail_at_position(Tensor *x, int rank, int64_t position, const char *claim) {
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
    if (rank > 0)
        ts_error_set(TS_INVALID, "%s, but at %s it is %s", claim, TS_SHOW(&place), SHOW(part));
    else
        ts_error_set(TS_INVALID, "%s, but it is %s", claim, SHOW(part));
    value_release(part);
    return NULL;
}

// The row-major position of the first false among contiguous booleans, or -1.
static int64_t first_false(const Tensor *flags) {
    if (flags->size == 0)
        return -1;
    const char *found = memchr(flags->data, false, (size_t)flags->size);
    if (!found)
        return -1;
    return found - flags->data;
}

static bool shape_starts_with(const Tensor *x, const Tensor *start) {
    if (ts_rank(x) < ts_rank(start))
        return false;
    for (int axis = 0; axis < ts_rank(start); axis++)
        if (ts_dim(x, axis) != ts_dim(start, axis))
            return false;
    return true;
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
    int64_t position = first_false(flags);
    ts_release(flags);
    if (position < 0)
        return ts_retain(x);
    snprintf(claim, sizeof claim, "%s must be %s", subject, requirement);
    // A parameter is checked after broadcasting, but a value may still have fewer axes than `ok`. Then all of it is
    // shown.
    int rank = shape_starts_with(x, ok) ? ts_rank(ok) : 0;
    return fail_at_position(x, rank, position, claim);
}
