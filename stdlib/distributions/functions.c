// The functions that take a distribution of any family.
#include "interpreter/values/convert.h"
#include "stdlib/distributions/distribution.h"
#include "tensor/ops/shape/view.h"

static bool append_axes(Shape *shape, const Shape *more) {
    for (int i = 0; i < more->rank; i++)
        if (!ts_shape_append(shape, more->dim[i]))
            return false;
    return true;
}

// Takes the argument over.
static Value call_with(Invocation *call, Distribution *d, const char *key, Value argument) {
    Value result = distribution_call(call->vm, d, key, argument);
    value_release(argument);
    return result;
}

// A field that is true or false.
static bool read_flag(Vm *vm, Distribution *d, const char *field, bool *truth) {
    Value value = distribution_field(vm, &d->native, field);
    if (value_failed(value))
        return false;
    return value_to_bool(value, truth);
}

static bool shape_ends_with(const Shape *shape, const Shape *end) {
    int leading = shape->rank - end->rank;
    if (leading < 0)
        return false;
    for (int i = 0; i < end->rank; i++)
        if (shape->dim[leading + i] != end->dim[i])
            return false;
    return true;
}

// Whether a value ends with the event's axes, and has others that broadcast with the batch.
static bool check_value_shape(const Distribution *d, const Shape *shape) {
    if (!shape_ends_with(shape, &d->event))
        return ts_fail("`x` has shape %s, which does not end with the event shape %s", TS_SHOW(shape),
                       TS_SHOW(&d->event));
    Shape leading = *shape;
    leading.rank -= d->event.rank;
    if (!ts_shape_broadcast(&leading, &d->batch, &leading))
        return ts_fail("`x` has shape %s, which does not broadcast with the batch shape %s", TS_SHOW(shape),
                       TS_SHOW(&d->batch));
    return true;
}

// The second argument as floats. Integers become weak, so that they take the parameters' dtype.
static Tensor *arg_value(Invocation *call, const Distribution *d) {
    Tensor *x = arg_tensor(call, 1);
    if (!x)
        return NULL;
    if (!ts_is_real(x->dtype)) {
        arg_fail(call, 1, "real numbers");
        return NULL;
    }
    if (distribution_family(d)->parameters != PARAMETERS_WRAPPED && !check_value_shape(d, &x->shape))
        return NULL;
    if (ts_is_float(x->dtype))
        return x;
    return ts_tmp(ts_convert(x, (ElementType){TS_F64, true}));
}

// Gives x if it is in the support. A family that does not say what its support is checks x in its `log_prob`.
static Tensor *tmp_require_support(Invocation *call, Distribution *d, Tensor *x) {
    Value support = family_entry(call->vm, distribution_family(d), "support");
    if (support.kind == VALUE_ABSENT)
        return x;
    if (value_failed(support))
        return NULL;
    Tensor *checked = NULL;
    String *words;
    if (value_to_string(support, &words)) {
        Tensor *ok = tmp_tensor_of(call_with(call, d, "contains", value_tensor(ts_retain(x))));
        checked = ts_tmp(distribution_require(x, ok, "`x`", ts_string_bytes(words)));
    }
    value_release(support);
    return checked;
}

static Value builtin_log_prob(Invocation *call) {
    Distribution *d = arg_distribution(call, 0);
    if (!d)
        return FAILED;
    Tensor *x = arg_value(call, d);
    if (x && d->validate)
        x = tmp_require_support(call, d, x);
    if (!x)
        return FAILED;
    Value value = value_tensor(ts_retain(x));
    Value result = distribution_compute(call->vm, d, "log_prob", value);
    value_release(value);
    return result;
}

static Value builtin_in_support(Invocation *call) {
    Distribution *d = arg_distribution(call, 0);
    if (!d)
        return FAILED;
    Tensor *x = arg_value(call, d);
    if (!x)
        return FAILED;
    return call_with(call, d, "contains", value_tensor(ts_retain(x)));
}

static Value builtin_entropy(Invocation *call) {
    Distribution *d = arg_distribution(call, 0);
    if (!d)
        return FAILED;
    return distribution_compute(call->vm, d, "entropy", ABSENT);
}

static const Family *root_family(const Distribution *d) {
    const Family *family = distribution_family(d);
    return family->variant_of ? family->variant_of : family;
}

static Value builtin_kl(Invocation *call) {
    Distribution *p = arg_distribution(call, 0);
    if (!p)
        return FAILED;
    Distribution *q = arg_distribution(call, 1);
    if (!q)
        return FAILED;
    if (root_family(p) != root_family(q))
        return value_fail("the distributions must be of one family, but they are `%s` and `%s`", p->native.class->name,
                          q->native.class->name);
    if (!ts_shape_equal(&p->event, &q->event))
        return value_fail("the event shapes %s and %s differ", TS_SHOW(&p->event), TS_SHOW(&q->event));
    Shape batch;
    if (!ts_shape_broadcast(&p->batch, &q->batch, &batch))
        return value_fail("the batch shapes %s and %s do not broadcast", TS_SHOW(&p->batch), TS_SHOW(&q->batch));
    return distribution_compute(call->vm, p, "kl", call->args[1]);
}

static Value builtin_enumerate_support(Invocation *call) {
    Distribution *d = arg_distribution(call, 0);
    bool expand, can;
    if (!d || !arg_bool(call, 1, &expand) || !read_flag(call->vm, d, "has_enumerate_support", &can))
        return FAILED;
    if (!can)
        return value_fail("the values of this `%s` cannot be listed", d->native.class->name);
    Tensor *values = tmp_tensor_of(distribution_call(call->vm, d, "enumerate", ABSENT));
    if (!values)
        return FAILED;
    Shape expanded = {1, {ts_dim(values, 0)}};
    if (!append_axes(&expanded, &d->batch) || !append_axes(&expanded, &d->event))
        return FAILED;
    for (int i = 0; i < d->batch.rank; i++)
        values = ts_tmp(ts_expand_dims(values, 1));
    if (expand)
        return value_tensor(ts_broadcast_to(values, &expanded));
    return value_tensor(ts_retain(values));
}

// Runs the family's `sample` or `rsample`, for the shape in the second argument.
static Tensor *tmp_draw(Invocation *call, Distribution *d, const char *key) {
    Shape extent;
    if (!arg_shape(call, 1, &extent) || !append_axes(&extent, &d->batch))
        return NULL;
    // A sample that is too large is refused here, and not somewhere inside a formula.
    Shape whole = extent;
    int64_t size;
    if (!append_axes(&whole, &d->event) || !ts_shape_size(&whole, &size))
        return NULL;
    Value wide = distribution_widened(d);
    if (value_failed(wide))
        return NULL;
    Value action = call_with(call, (Distribution *)wide.as.native, key, value_shape(&extent));
    value_release(wide);
    Tensor *x = tmp_tensor_of(vm_resolve(call->vm, action));
    if (!x || !ts_is_float(x->dtype))
        return x;
    return ts_tmp(ts_cast(x, d->dtype));
}

// A family with no `sample` of its own uses its `rsample`.
static Value builtin_sample(Invocation *call) {
    Distribution *d = arg_distribution(call, 0);
    if (!d)
        return FAILED;
    Value own = family_entry(call->vm, distribution_family(d), "sample");
    if (value_failed(own))
        return FAILED;
    const char *key = own.kind == VALUE_ABSENT ? "rsample" : "sample";
    value_release(own);
    return value_tensor(ts_stop_gradient(tmp_draw(call, d, key)));
}

static Value builtin_rsample(Invocation *call) {
    Distribution *d = arg_distribution(call, 0);
    bool can;
    if (!d || !read_flag(call->vm, d, "has_rsample", &can))
        return FAILED;
    if (!can)
        return value_fail("a sample of this `%s` has no gradient" HINT
                          "use `sample`, or a straight-through or relaxed family",
                          d->native.class->name);
    return value_tensor(ts_retain(tmp_draw(call, d, "rsample")));
}

static const LibraryRow rows[] = {
    {.signature = "log_prob(d, x)",
     .function = builtin_log_prob,
     .doc = "The logarithm of the probability or density of `x`, whose last axes are an event and whose others "
            "broadcast with the batch. A value outside the support is an error, unless `d` was made with "
            "`validate=false`. An impossible class gives `-inf`. Like `entropy` and `kl`, it stays accurate at very "
            "large and very small parameters, as do its gradients.",
     .example = "log_prob(dist.categorical(probs=[0.25, 0.75, 0]), [0, 2])",
     .result = "[-1.3863, -inf]"},
    {.signature = "entropy(d)",
     .function = builtin_entropy,
     .doc = "The entropy of each distribution of the batch, in nats.",
     .example = "entropy(dist.bernoulli(probs=[0.5, 1]))",
     .result = "[0.6931, 0.0]"},
    {.signature = "kl(p, q)",
     .function = builtin_kl,
     .doc = "The Kullback-Leibler divergence of `p` from `q`, which are of one family: the mean under `p` of "
            "`log_prob(p, x) - log_prob(q, x)`. It is never negative. Between nearly equal choices among classes it is "
            "accurate only to about the dtype's epsilon. Their batches broadcast.",
     .example = "kl(dist.normal(1, 1), dist.normal(0, 1))",
     .result = "0.5"},
    {.signature = "enumerate_support(d, expand=true)",
     .function = builtin_enumerate_support,
     .doc = "Every value of a distribution that has finitely many, along a new first axis. Without `expand`, the "
            "batch's axes have length 1.",
     .example = "enumerate_support(dist.bernoulli(probs=[0.1, 0.9]))",
     .result = "[[0.0, 0.0], [1.0, 1.0]]"},
    {.signature = "in_support(d, x)",
     .function = builtin_in_support,
     .doc = "For each event in `x`, whether it is a value that `log_prob` accepts.",
     .example = "in_support(dist.poisson(3), [2, 2.5, -1])",
     .result = "[true, false, false]"},
    {.signature = "sample(d, shape=[])",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_sample,
     .doc = "Draws values, with no gradient. Their shape is `shape`, then the batch shape, then the event shape. "
            "Floats have the parameters' dtype, or the default float if those are weak.",
     .example = "shape(sample(dist.dirichlet(ones([2, 3])), [5])!)",
     .result = "[5, 2, 3]"},
    {.signature = "rsample(d, shape=[])",
     .effect = EFFECT_ACTION,
     .tracing = TRACING_RUNS,
     .function = builtin_rsample,
     .doc = "Like `sample`, but the values have a gradient with respect to the parameters. It needs `d.has_rsample`. "
            "For `gamma`, `beta` and `dirichlet` there is only a first derivative.",
     .example = "grad(loc => do { rsample(dist.normal(loc, 1))! })(3.0)!",
     .result = "1.0"},
};

const LibraryTopic distribution_functions_topic = LIBRARY_TOPIC(DISTRIBUTIONS_TITLE, rows);
