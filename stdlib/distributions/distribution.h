// Distributions as values.
//
// A family's formulas are written in tsl, as a record of functions that its script binds to the family's name. Each
// but `make` takes the distribution `d` first, and one that has no closed form is left out.
//
//     make(parameters…, validate)   gives (record of parameters, batch shape, event shape)
//     support                       what a value must be, in words; without it, `log_prob` is left to check its value
//     contains(d, x), log_prob(d, x), entropy(d), kl(p, q)
//     rsample(d, extent) or sample(d, extent)   an action; `extent` is the wanted shape and then the batch shape
//     enumerate(d)                  every value, along the first axis, with no axes for the batch
//     mean(d), variance(d), mode(d), probs(d), logits(d)   fields that are computed when they are used
//
// The parameters are fields too. So are `_dtype`, that of a sample of floats, and `_noise`, the one to draw it in.
//
// A formula sees 16-bit parameters and values as f32, or all as f64 if its family says so, and its result is rounded
// once. Only `make`, `contains` and `enumerate` see them as they are.
#ifndef STDLIB_DISTRIBUTIONS_DISTRIBUTION_H
#define STDLIB_DISTRIBUTIONS_DISTRIBUTION_H

#include "interpreter/library/arguments.h"
#include "interpreter/vm/vm.h"

#define DISTRIBUTIONS_TITLE "Distributions"

// What is done to a constructor's arguments before `make` gets them. Those that are none stay so.
typedef enum {
    PARAMETERS_BROADCAST, // converted to one float type, and broadcast to one shape
    PARAMETERS_CONVERTED, // only converted
    PARAMETERS_WRAPPED,   // nothing: the first is another distribution
} ParameterUse;

typedef struct Family {
    NativeClass native; // its name is the constructor's
    const LibraryScript *script;
    ParameterUse parameters;
    bool in_f64;                     // its formulas subtract large terms, so they are computed in f64
    const struct Family *variant_of; // a family whose members have the same densities, so that `kl` can mix the two
} Family;

Value distribution_field(Vm *vm, Native *self, const char *name);

#define FAMILY_PREFIX "dist."

// It holds one value, the record of its parameters.
typedef struct {
    Native native;
    Shape batch, event;
    DType dtype;  // of a sample of floats
    int depth;    // how many distributions it wraps
    bool weak;    // the parameters are
    bool widened; // it is the copy that a formula sees, whose parameters are wider than `dtype`
    bool validate;
} Distribution;

static inline const Family *distribution_family(const Distribution *d) {
    return (const Family *)d->native.class;
}

// NULL on failure.
Distribution *arg_distribution(const Invocation *call, int i);

// The builtin of every constructor. Its row's data is the family, and its last parameter is `validate`.
Value distribution_construct(Invocation *call);

// An entry of the family's record, or ABSENT.
Value family_entry(Vm *vm, const Family *family, const char *key);

// Calls a function of the family with the distribution, and with `argument` unless that is ABSENT.
Value distribution_call(Vm *vm, Distribution *d, const char *key, Value argument);

// The distribution as its formulas see it (precision.c).
Value distribution_widened(Distribution *d);

// Calls a formula in its working precision. `argument` is ABSENT, floats or a distribution. The result is rounded to
// the type that it and the parameters promote to.
Value distribution_compute(Vm *vm, Distribution *d, const char *key, Value argument);

// Gives x if `ok` is true everywhere. Otherwise it fails with "SUBJECT must be REQUIREMENT", and shows the first part
// of x that is not, if the shape of `ok` is the start of that of x. If `ok` is symbolic, the graph checks when it runs.
Tensor *distribution_require(Tensor *x, Tensor *ok, const char *subject, const char *requirement);

#endif
