// Loss functions.
#include "interpreter/library/arguments.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/nn/loss.h"

static Value builtin_softmax_cross_entropy_with_logits(Invocation *call) {
    Tensor *logits, *labels;
    if (!arg_required_tensor(call, 0, &logits) || !arg_required_tensor(call, 1, &labels))
        return FAILED;
    Tensor *losses, *backprop;
    if (!ts_softmax_cross_entropy(logits, labels, &losses, &backprop))
        return FAILED;
    return TUPLE_OF(value_tensor(losses), value_tensor(backprop));
}

typedef struct {
    Tensor *(*function)(Tensor *prediction, Tensor *target, LossReduction reduction);
} LossFunction;

#define LOSS(function) (&(const LossFunction){function})

static Value builtin_loss(Invocation *call) {
    static const char *const reductions[] = {
        [TS_LOSS_MEAN] = "mean", [TS_LOSS_SUM] = "sum", [TS_LOSS_EACH] = "none", NULL};
    const LossFunction *loss = call->data;
    Tensor *prediction, *target;
    int reduction;
    if (!arg_required_tensor(call, 0, &prediction) || !arg_required_tensor(call, 1, &target) ||
        !arg_choice(call, 2, reductions, &reduction))
        return FAILED;
    return value_tensor(loss->function(prediction, target, (LossReduction)reduction));
}

static const LibraryRow rows[] = {
    {.signature = "softmax_cross_entropy_with_logits(logits, labels)",
     .function = builtin_softmax_cross_entropy_with_logits,
     .doc = "For labels that are probabilities along the last axis, gives `(the loss of each row, softmax(logits) - "
            "labels)`. A label of 0 adds nothing, even where its logit is `-inf`.",
     .example = "softmax_cross_entropy_with_logits([[0.0, 0.0]], [[1.0, 0.0]])",
     .result = "([0.693147], [[-0.5, 0.5]])"},
    {.signature = "cross_entropy(logits, labels, reduction=\"mean\")",
     .function = builtin_loss,
     .data = LOSS(ts_cross_entropy),
     .doc = "Minus the logarithm of the probability that `softmax(logits)` gives to the labels. The classes lie along "
            "the last axis. The labels are class ids, one for each row, or probabilities in the shape of the logits. "
            "`reduction` is `\"mean\"` or `\"sum\"` over the rows, or `\"none\"`.",
     .example = "cross_entropy([[0.0, log(3)], [0.0, 0.0]], [1, 0], reduction=\"none\")",
     .result = "[0.287682, 0.693147]"},
    {.signature = "binary_cross_entropy_with_logits(logits, labels, reduction=\"mean\")",
     .function = builtin_loss,
     .data = LOSS(ts_binary_cross_entropy),
     .doc = "The cross-entropy of `sigmoid(logits)` against labels from 0 to 1, which have the shape of the logits or "
            "are one number. It stays accurate for large logits. `reduction` is `\"mean\"`, `\"sum\"` or `\"none\"`.",
     .example = "binary_cross_entropy_with_logits([0.0, 100.0], [1, 0], reduction=\"none\")",
     .result = "[0.693147, 100.0]"},
    {.signature = "mse(a, b, reduction=\"mean\")",
     .function = builtin_loss,
     .data = LOSS(ts_mse),
     .doc = "The mean of `(a - b) ** 2`; with `reduction`, its `\"sum\"`, or `\"none\"` for each element. One operand "
            "may broadcast to the other's shape, but a pair such as `[n, 1]` and `[n]` is an error.",
     .example = "mse([1.0, 2.0], [1.0, 5.0])",
     .result = "4.5"},
};

const LibraryTopic losses_topic = LIBRARY_TOPIC("Networks", rows);
