// The attributes of the primitives of networks.
#ifndef TENSOR_BACKEND_PRIMITIVES_NN_H
#define TENSOR_BACKEND_PRIMITIVES_NN_H

#include "tensor/backend/primitives/index.h"

// How a window moves along one axis. At position p its tap t lies on element `p * stride + t * dilation - padding`.
typedef struct {
    int64_t length, taps, positions;
    int64_t stride, dilation, padding;
} WindowAxis;

typedef struct {
    WindowAxis y, x;
} Window;

// The sum of `output * conv(input, kernel)` is linear in each of the three. Its gradient with respect to the output is
// the convolution, and the other two gradients are what the backward pass needs.
typedef enum { CONV_INPUT, CONV_KERNEL, CONV_OUTPUT, CONV_ROLES } ConvRole;

typedef struct {
    Window window;
    int64_t images, groups;
    int64_t channels, filters; // in each group
} ConvGeometry;

// The role of a primitive's input, given that of its result. The inputs are the other two, in their order.
static inline ConvRole ts_conv_role_of_input(ConvRole unknown, int i) {
    assert(i == 0 || i == 1);
    if (i < (int)unknown)
        return (ConvRole)i;
    return (ConvRole)(i + 1);
}

// What becomes of the losses of the single examples.
typedef enum { TS_LOSS_MEAN, TS_LOSS_SUM, TS_LOSS_EACH } LossReduction;

// Normalising along the last axis. The gain and the bias are vectors.
typedef struct {
    double eps;
    int32_t centred;
    int16_t gain, bias; // their positions among the inputs, or 0
} NormAttrs;

// The inputs of attention, and of its gradient. A mask comes after those that there are.
enum { ATTENTION_Q, ATTENTION_K, ATTENTION_V, ATTENTION_DY };

typedef struct {
    bool causal, masked;
} Masking;

// The operands of attention, or of its gradient.
typedef struct {
    Tensor *q, *k, *v; // the queries are scaled already
    Tensor *dy;        // for the gradient only
    Tensor *mask;      // NULL, or [..., queries, keys]
    bool causal;
} Attention;

static inline Attention ts_attention_of(const Call *call) {
    const Masking *masking = call->attrs;
    Attention attention = {
        .q = call->in[ATTENTION_Q], .k = call->in[ATTENTION_K], .v = call->in[ATTENTION_V], .causal = masking->causal};
    if (call->count - masking->masked > ATTENTION_DY)
        attention.dy = call->in[ATTENTION_DY];
    if (masking->masked)
        attention.mask = call->in[call->count - 1];
    return attention;
}

typedef enum { BAG_SUM, BAG_MEAN, BAG_MAX } BagMode;

// Rows whose norm is above `max_norm` are scaled down to it. Infinity turns that off.
typedef struct {
    double max_norm, order;
} NormLimit;

// The inputs of every operation on bags. The ids are an i64 vector, and the bounds an i64 vector that has the start of
// each bag and then the end of the last. The weights may be absent.
enum { BAG_TABLE, BAG_IDS, BAG_BOUNDS, BAG_WEIGHTS };

typedef struct {
    NormLimit limit;
    int64_t padding; // or NO_ROW
    int32_t mode;
    int16_t sparse, by_frequency;
} BagAttrs;

// For each lookup, these i64 vectors give its id or NO_ROW for padding, its bag, the number of rows that its bag
// reduces, and how often its id occurs in the whole input if that matters.
enum { LINK_ID, LINK_BAG, LINK_BAG_SIZE, LINK_FREQUENCY, LINK_VECTORS };

// The inputs of SPREAD_ROWS and DOT_ROWS that are row numbers.
enum { ROWS_FROM = 2, ROWS_TO = 3 };

typedef enum { OPTIM_SGD, OPTIM_MOMENTUM, OPTIM_ADAGRAD, OPTIM_ADAM, OPTIM_METHOD_COUNT } OptimMethod;

enum { OPTIM_MAX_STATE = 3 };

typedef struct {
    double lr, decay, b1, b2, eps;
    double first_correction, second_correction; // Adam's 1 - b1^step and sqrt(1 - b2^step)
} OptimFactors;

typedef struct {
    OptimMethod method;
    OptimFactors factors;
} OptimAttrs;

#endif
