// The families of distributions. Their formulas are in the scripts beside this file.
#include "stdlib/distributions/distribution.h"

extern const LibraryScript categorical_script, families_script, gamma_script, multivariate_script;

// A family's class, from its name and those of its parameters.
#define FAMILY_CLASS(family, ...)            \
    .native = {.type = "distribution",       \
               .name = FAMILY_PREFIX family, \
               .field = distribution_field,  \
               .fields = (const char *const[]){__VA_ARGS__, COMMON_FIELDS, NULL}}
#define COMMON_FIELDS "batch_shape", "event_shape", "mean", "variance", "mode", "has_rsample", "has_enumerate_support"

static const Family one_hot_categorical_family = {FAMILY_CLASS("one_hot_categorical", "probs", "logits"),
                                                  .script = &categorical_script, .parameters = PARAMETERS_CONVERTED};
static const Family straight_through_family = {FAMILY_CLASS("one_hot_categorical_straight_through", "probs", "logits"),
                                               .script = &categorical_script, .parameters = PARAMETERS_CONVERTED,
                                               .variant_of = &one_hot_categorical_family};
static const Family categorical_family = {FAMILY_CLASS("categorical", "probs", "logits"), .script = &categorical_script,
                                          .parameters = PARAMETERS_CONVERTED};
static const Family bernoulli_family = {FAMILY_CLASS("bernoulli", "probs", "logits"), .script = &categorical_script,
                                        .parameters = PARAMETERS_CONVERTED};
static const Family relaxed_family = {FAMILY_CLASS("relaxed_one_hot_categorical", "temperature", "probs", "logits"),
                                      .script = &families_script, .parameters = PARAMETERS_CONVERTED};
static const Family normal_family = {FAMILY_CLASS("normal", "loc", "scale"), .script = &families_script,
                                     .parameters = PARAMETERS_BROADCAST};
static const Family uniform_family = {FAMILY_CLASS("uniform", "low", "high"), .script = &families_script,
                                      .parameters = PARAMETERS_BROADCAST};
static const Family exponential_family = {FAMILY_CLASS("exponential", "rate"), .script = &families_script,
                                          .parameters = PARAMETERS_BROADCAST};
static const Family gamma_family = {FAMILY_CLASS("gamma", "concentration", "rate"), .script = &gamma_script,
                                    .parameters = PARAMETERS_BROADCAST, .in_f64 = true};
static const Family beta_family = {FAMILY_CLASS("beta", "a", "b"), .script = &gamma_script,
                                   .parameters = PARAMETERS_BROADCAST, .in_f64 = true};
static const Family dirichlet_family = {FAMILY_CLASS("dirichlet", "concentration"), .script = &gamma_script,
                                        .parameters = PARAMETERS_CONVERTED, .in_f64 = true};
static const Family poisson_family = {FAMILY_CLASS("poisson", "rate"), .script = &gamma_script,
                                      .parameters = PARAMETERS_BROADCAST, .in_f64 = true};
static const Family multivariate_normal_family = {
    FAMILY_CLASS("multivariate_normal", "loc", "covariance", "scale_tril"), .script = &multivariate_script,
    .parameters = PARAMETERS_CONVERTED};
static const Family independent_family = {FAMILY_CLASS("independent", "base"), .script = &families_script,
                                          .parameters = PARAMETERS_WRAPPED};

static const LibraryRow rows[] = {
    {.signature = "dist.one_hot_categorical(*, probs=none, logits=none, validate=true)",
     .function = distribution_construct,
     .data = &one_hot_categorical_family,
     .doc = "A choice of one class, as a vector with a single 1. The classes are on the last axis of `probs` or of "
            "`logits`, exactly one of which is given; they need not be normalised, and the fields of those names are. "
            "A class of probability 0 is never drawn, and makes no NaN in a value or a gradient. Every distribution "
            "has the fields `batch_shape`, `event_shape`, `mean`, `variance`, `mode`, `has_rsample` and "
            "`has_enumerate_support`, and checks its parameters and values unless `validate` is false.",
     .example = "dist.one_hot_categorical(probs=[1, 3]).mean",
     .result = "[0.25, 0.75]"},
    {.signature = "dist.one_hot_categorical_straight_through(*, probs=none, logits=none, validate=true)",
     .function = distribution_construct,
     .data = &straight_through_family,
     .doc = "Like `dist.one_hot_categorical`, but with `rsample`: a sample is exactly one-hot, and has the gradient of "
            "`probs`.",
     .example =
         "draw(z) = do { rsample(dist.one_hot_categorical_straight_through(logits=z))![0] }\ngrad(draw)([0.0, 0])!",
     .result = "[0.25, -0.25]"},
    {.signature = "dist.categorical(*, probs=none, logits=none, validate=true)",
     .function = distribution_construct,
     .data = &categorical_family,
     .doc = "A choice of one class, as its `i64` position. The parameters are as for `dist.one_hot_categorical`. "
            "Classes are not quantities, so `mean` and `variance` are NaN.",
     .example = "sample(dist.categorical(probs=[0, 1, 0]), [2])!",
     .result = "[1, 1]"},
    {.signature = "dist.bernoulli(*, probs=none, logits=none, validate=true)",
     .function = distribution_construct,
     .data = &bernoulli_family,
     .doc = "1 with probability `probs`, or `sigmoid(logits)`, and otherwise 0. Exactly one of the two is given.",
     .example = "dist.bernoulli(logits=0).variance",
     .result = "0.25"},
    {.signature = "dist.relaxed_one_hot_categorical(temperature, *, probs=none, logits=none, validate=true)",
     .function = distribution_construct,
     .data = &relaxed_family,
     .doc = "The Gumbel-softmax or concrete distribution: points of the simplex that come nearer to one-hot samples as "
            "`temperature` falls, and have a gradient. It has no formula for its moments, entropy or `kl`.",
     .example = "sum(rsample(dist.relaxed_one_hot_categorical(0.5, logits=[1.0, 2, 3]))!)",
     .result = "1.0"},
    {.signature = "dist.normal(loc, scale, validate=true)",
     .function = distribution_construct,
     .data = &normal_family,
     .doc = "The normal distribution with mean `loc` and standard deviation `scale`. The parameters broadcast to the "
            "batch shape.",
     .example = "log_prob(dist.normal(0, 1), 0)",
     .result = "-0.9189"},
    {.signature = "dist.uniform(low, high, validate=true)",
     .function = distribution_construct,
     .data = &uniform_family,
     .doc = "The uniform distribution from `low` up to but not including `high`.",
     .example = "dist.uniform(2, 4).mean",
     .result = "3.0"},
    {.signature = "dist.exponential(rate, validate=true)",
     .function = distribution_construct,
     .data = &exponential_family,
     .doc = "The exponential distribution, whose mean is `1 / rate`.",
     .example = "dist.exponential(4).mean",
     .result = "0.25"},
    {.signature = "dist.gamma(concentration, rate, validate=true)",
     .function = distribution_construct,
     .data = &gamma_family,
     .doc = "The gamma distribution, whose mean is `concentration / rate`. `rsample` has a gradient by implicit "
            "reparameterisation.",
     .example = "dist.gamma(3, 2).mode",
     .result = "1.0"},
    {.signature = "dist.beta(a, b, validate=true)",
     .function = distribution_construct,
     .data = &beta_family,
     .doc = "The beta distribution between 0 and 1, whose mean is `a / (a + b)`.",
     .example = "dist.beta(1, 3).mean",
     .result = "0.25"},
    {.signature = "dist.dirichlet(concentration, validate=true)",
     .function = distribution_construct,
     .data = &dirichlet_family,
     .doc = "The Dirichlet distribution over vectors that sum to 1, along the last axis of `concentration`.",
     .example = "dist.dirichlet([1, 1, 2]).mean",
     .result = "[0.25, 0.25, 0.5]"},
    {.signature = "dist.poisson(rate, validate=true)",
     .function = distribution_construct,
     .data = &poisson_family,
     .doc = "The Poisson distribution of counts, which are whole floats, with mean `rate`.",
     .example = "exp(log_prob(dist.poisson(1), 0))",
     .result = "0.3679"},
    {.signature = "dist.multivariate_normal(loc, covariance, validate=true)",
     .function = distribution_construct,
     .data = &multivariate_normal_family,
     .doc = "The normal distribution of vectors. `covariance` is symmetric and positive definite, and the field "
            "`scale_tril` is its Cholesky factor.",
     .example = "dist.multivariate_normal([0, 0], [[4, 1], [1, 9]]).variance",
     .result = "[4.0, 9.0]"},
    {.signature = "dist.independent(d, count, validate=true)",
     .function = distribution_construct,
     .data = &independent_family,
     .doc = "The distribution `d` with its last `count` batch axes taken as part of the event, so that `log_prob`, "
            "`entropy` and `kl` sum over them. It is `d`, the field `base`, that checks values.",
     .example = "dist.independent(dist.normal(zeros([5, 3]), 1), 1).event_shape",
     .result = "[3]"},
};

const LibraryTopic distribution_families_topic = LIBRARY_TOPIC(DISTRIBUTIONS_TITLE, rows);
